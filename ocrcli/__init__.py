"""Document OCR on your own machine: `ocrcli.convert("scan.pdf").to_markdown()`."""

from importlib import import_module
from typing import TYPE_CHECKING

from ocrcli.core.errors import InputError, ModelError, OcrError, OutputError, UsageError
from ocrcli.core.telemetry import turn_off_telemetry

if TYPE_CHECKING:
    from ocrcli.converter import Converter, convert
    from ocrcli.core.document import Block
    from ocrcli.results import Chunk, Document, Page, Result
    from ocrcli.tools.extraction import extract
    from ocrcli.writers.tables import Table

# Here, because every process of ours imports this package before it loads a library that could report.
turn_off_telemetry()

__all__ = [
    "Block",
    "Chunk",
    "Converter",
    "Document",
    "InputError",
    "ModelError",
    "OcrError",
    "OutputError",
    "Page",
    "Result",
    "Table",
    "UsageError",
    "convert",
    "extract",
]

# Imported on first use, so that `ocr --help` and `ocr models list` answer at once.
_MODULES = {
    "Block": "core.document",
    "Chunk": "results",
    "Converter": "converter",
    "Document": "results",
    "Page": "results",
    "Result": "results",
    "Table": "writers.tables",
    "convert": "converter",
    "extract": "tools.extraction",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
