"""Document OCR on your own machine: `ocrcli.convert("scan.pdf").to_markdown()`."""

from importlib import import_module
from typing import TYPE_CHECKING

from ocrcli.errors import InputError, ModelError, OcrError, OutputError, UsageError

if TYPE_CHECKING:
    from ocrcli.converter import Converter, convert
    from ocrcli.document import Block, Document, Page
    from ocrcli.extraction import extract
    from ocrcli.results import Result

__all__ = [
    "Block",
    "Converter",
    "Document",
    "InputError",
    "ModelError",
    "OcrError",
    "OutputError",
    "Page",
    "Result",
    "UsageError",
    "convert",
    "extract",
]

# Imported on first use, so that `ocr --help` and `ocr models list` answer at once.
_HOMES = {
    "Block": "document",
    "Converter": "converter",
    "Document": "document",
    "Page": "document",
    "Result": "results",
    "convert": "converter",
    "extract": "extraction",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
