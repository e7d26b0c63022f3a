"""Reads the first page of real files with published weights, timed from the start of the process."""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import llama_peer
from timing import Timing, apart, print_heading, print_row

import ocrcli
from ocrcli.batch.workers import executors
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.events import Observer
from ocrcli.sources.sandbox import Sandbox

# Keeps a page that loops from taking the whole run.
MAX_TOKENS = 2200


class _Clock(Observer):
    def __init__(self, timing: Timing) -> None:
        self._timing = timing

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        self._timing.note(path, tokens)


def compare(files: list[Path], options: dict[str, Any], contenders: dict[str, dict[str, Any]]) -> bool:
    """The first contender is the reference. Returns whether all that share its arithmetic gave its tokens."""
    floor = apart(_floor, files, options)
    print(f"\n{', '.join(path.name for path in files)}: real weights, whole processes.\n{floor}")
    print_heading()
    reference, all_same = None, True
    for name, own in contenders.items():
        if "llama_cpp" in own:
            run = apart(llama_peer.read, own["llama_cpp"], options["model"], own["type"], *files, MAX_TOKENS)
        else:
            run = apart(_read, files, options | own, time.time())
        reference = reference or run
        if "llama_cpp" in own or "dtype" in own:  # in other arithmetic than the floor's and the reference's
            print_row(name, run, reference, None)
            continue
        batch = 1 if own.get("engine") == "transformers" else len(files)
        all_same &= print_row(name, run, reference, floor.seconds(run.replies, run.steps, batch))
    return all_same


def as_scan(pdf: Path, folder: Path) -> Path:
    with closing(Sandbox(None, 200)) as sandbox:
        sandbox.open(pdf)
        sandbox.render(1).image.save(scan := folder / f"{pdf.stem}.png")
    return scan


def _floor(files: list[Path], options: dict[str, Any]) -> Any:
    from floor import measure_floor

    checkpoint = find_checkpoint(options["model"])
    with closing(Sandbox(None, checkpoint.card.dpi)) as sandbox:
        images = [sandbox.render(1).image for path in files if sandbox.open(path)]
    return measure_floor(
        checkpoint.card, checkpoint.fetch(Observer()), images, options["device"], options["dtype"]
    )


def _read(files: list[Path], options: dict[str, Any], began: float) -> Timing:
    executors.may_be_gpu = lambda device: False  # so that the model runs here, where it is measured
    timing = Timing(began)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TESSDATA_PREFIX"] = empty  # so that Tesseract, if installed, gives no drafts
        fixed = {"pages": "1", "layout": "none", "ocr_mode": "force", "max_tokens": MAX_TOKENS, "raw": True}
        options = {"line_model": "none"} | options
        skipped = dict.fromkeys(("no_cache", "no_repair", "no_verify"), True)
        for result in ocrcli.Converter(observer=_Clock(timing), **fixed, **skipped, **options).convert_many(
            files
        ):
            if result.document is None:
                raise result.error or AssertionError
            timing.replies += [reply.token_ids for reply in result.document.pages[0].raw or []]
            timing.steps += result.document.stats.decode_steps
    return timing.end(options["device"])
