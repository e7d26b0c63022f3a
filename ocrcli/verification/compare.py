"""`ocr models verify`: one known page through our engine and through transformers."""

import gc
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrcli.converter import Converter
from ocrcli.errors import DownloadError, ModelError
from ocrcli.observer import Observer
from ocrcli.verification.samples import PAGE, likeness, page_picture

_MAX_TOKENS = 400
_GOOD_ENOUGH = 0.98


@dataclass(frozen=True)
class Reading:
    text: str
    token_ids: list[list[int]]  # for each region
    seconds: float
    trouble: str | None = None

    @property
    def likeness(self) -> float:
        return likeness(self.text, PAGE)

    @property
    def is_right(self) -> bool:
        return self.trouble is None and self.likeness >= _GOOD_ENOUGH


@dataclass(frozen=True)
class Comparison:
    native: Reading
    reference: Reading

    @property
    def agree(self) -> bool:
        return any(self.native.token_ids) and self.native.token_ids == self.reference.token_ids


def compare_engines(observer: Observer, **options: Any) -> Comparison:
    """Raises ModelError only if neither engine can load the model."""
    readings, errors = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "test-page.png")
        page_picture().save(path)
        for engine in ("native", "transformers"):
            try:
                readings.append(_read(path, observer, options | {"engine": engine}))
            except DownloadError:
                raise
            except ModelError as error:
                errors.append(str(error))
                readings.append(Reading("", [], 0.0, str(error)))
            _release_memory()
    if len(errors) == len(readings):
        raise ModelError(errors[0])
    return Comparison(*readings)


def _read(path: Path, observer: Observer, options: dict[str, Any]) -> Reading:
    began = time.monotonic()
    # These outrank whatever the user's variables and config file say.
    fixed = {"raw": True, "no_verify": True, "task": "page", "pages": "1", "max_tokens": _MAX_TOKENS}
    fixed |= {"no_repair": True, "ocr_mode": "force"}  # a second reading would hide what is being tested
    fixed |= {"no_cache": True, "overwrite": True, "server": ()}
    converter = Converter(observer=observer, **options | fixed | {"output": str(path.parent)})
    (page,) = converter.convert(path).pages
    return Reading(
        " ".join(block.content for block in page.blocks),
        [reply.token_ids for reply in page.raw or []],
        time.monotonic() - began,
        page.warnings[0] if page.status == "failed" else None,
    )


def _release_memory() -> None:
    """So that a card which holds one copy of the model can run both engines."""
    import torch

    gc.collect()
    torch.cuda.empty_cache()
