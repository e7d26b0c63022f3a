"""`ocr models verify`: reads one test page with the native engine and transformers, or the line reader."""

import gc
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ocrcli.converter import Converter
from ocrcli.core.errors import DownloadError, ModelError
from ocrcli.core.events import Observer
from ocrcli.core.options import LINE_READER, NO_LINE_MODEL
from ocrcli.readers.self_check import PAGE, page_picture, similarity

_MAX_TOKENS = 400  # ample for the page, and it soon stops a model that loops
_MIN_SIMILARITY = 0.98  # to the page's text, for a reading to count as right


@dataclass(frozen=True)
class Reading:
    """What one engine made of the test page."""

    text: str
    token_ids: list[list[int]]  # for each region
    seconds: float
    error: str | None = None

    @property
    def similarity(self) -> float:
        return similarity(self.text, PAGE)

    @property
    def is_right(self) -> bool:
        return self.error is None and self.similarity >= _MIN_SIMILARITY


def read_with_both_engines(observer: Observer, **options: Any) -> list[Reading]:
    """Return the native engine's reading, then transformers'. Raise ModelError if neither loads the model."""
    readings, errors = [], []
    alone = {"line_model": NO_LINE_MODEL, "lang": ()}  # the line reader would mend what is being tested
    # A mistyped model is refused here, before torch's slow import.
    if Converter(observer=observer, **options | alone | {"server": ()}).options.device == "auto":
        from ocrcli.engine.device import choose_placement

        options["device"] = str(choose_placement().device)  # or the CPU would stand in for a GPU that fails
    for engine in ("native", "transformers"):
        try:
            readings.append(_read(observer, options | alone | {"engine": engine}))
        except DownloadError:
            raise
        except ModelError as error:
            errors.append(str(error))
            readings.append(Reading("", [], 0.0, str(error)))
        gc.collect()  # so that a machine with room for one copy of the model can run both engines
    if len(errors) == len(readings):
        raise ModelError(errors[0])
    return readings


def read_with_line_reader(observer: Observer, **options: Any) -> Reading:
    return _read(observer, options | {"model": LINE_READER})


def _read(observer: Observer, options: dict[str, Any]) -> Reading:
    began = time.monotonic()
    # These outrank whatever the user's variables and config file say.
    fixed = {"raw": True, "no_verify": True, "task": "page", "pages": "1", "max_tokens": _MAX_TOKENS}
    fixed |= {"no_repair": True, "ocr_mode": "force"}  # a second reading would hide what is being tested
    fixed |= {"no_cache": True, "overwrite": True, "server": ()}
    with tempfile.TemporaryDirectory() as folder:
        page_picture().save(path := Path(folder, "test-page.png"))
        with Converter(observer=observer, **options | fixed | {"output": folder}) as converter:
            (page,) = converter.convert(path).pages
    return Reading(
        " ".join(block.content for block in page.blocks),
        [reply.token_ids for reply in page.raw or []],
        time.monotonic() - began,
        page.warnings[0] if page.status == "failed" else None,
    )
