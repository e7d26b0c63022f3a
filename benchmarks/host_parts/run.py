"""One measured run of whichever `ocrcli` is on the path: today's, or the baseline's. It prints JSON.

Usage: python -m host_parts.run FOLDER PAGES CORES [LINE_MODEL]
"""

import gc
import json
import os
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial, partialmethod
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from tokenizers import Tokenizer

import ocrcli
from host_parts.device import DEVICE, StandInDevice

IS_BASELINE = not Path(ocrcli.__file__).with_name("core").exists()
_CARD_BYTES = 70 * 10**9  # free on an H100
_WARM_UP_PAGES = 16
_FIRST_LIMIT = 4000  # tokens. A request's limit is this and its region's number, so that its row can be known
_GRID, _QUERIES = 200, 300  # the layout model's cells across a page, and its guesses
_SCORES = (0.95, 0.5)  # of a region's detection, and of a double that the filtering must remove


def patch(module: str, name: str, value: object) -> None:
    owner, _, attribute = name.rpartition(".")
    found = import_module(f"ocrcli.{module}")
    setattr(getattr(found, owner) if owner else found, attribute, value)


def use_stand_in_device(folder: Path, device: StandInDevice) -> None:
    """Have the models load on the stand-in, and take the paths that they would on CUDA."""
    patch("engine.memory", "free_bytes", lambda _: _CARD_BYTES)
    patch("engine.device", "_choose_device", lambda _: DEVICE)
    patch("pipeline" if IS_BASELINE else "pipeline.runner", "is_cuda", lambda _: True)
    from ocrcli.engine.loop import Engine
    from ocrcli.layout.doclayout import DocLayout
    from ocrcli.models.weights import Weights
    from ocrcli.readers.native import NativeReader

    def captured(graphs: Any, size: int, _: object) -> object:
        result = [torch.empty(size, width, device=DEVICE) for width in (1024, 3)]
        return torch.empty(size, 5, dtype=torch.long, device=DEVICE), lambda: result

    shapes = json.loads((folder / "vlm/shapes.json").read_text())
    loaders = {n: partial(torch.empty, s, dtype=torch.bfloat16, device=DEVICE) for n, s in shapes.items()}
    patch("models.weights", "Weights.from_folder", lambda _, placement: Weights(loaders, placement))
    patch("engine.gpu", "fault" if IS_BASELINE else "why_unavailable", lambda *_: None)
    patch("engine.gpu.graphs", "_Capture", lambda _: None)
    patch("engine.gpu.graphs", "Graphs._captured", captured)
    patch("engine.loop", "Engine.__init__", partialmethod(Engine.__init__, graphs=True))
    patch("readers.native", "NativeReader.step", device.running(NativeReader.step))
    patch("layout.doclayout", "DocLayout.__call__", device.running(DocLayout.__call__))
    if IS_BASELINE:  # whose way of loading needs a package that we no longer install
        patch("layout.doclayout", "load_network", lambda kind, at, _: kind.from_pretrained(at).to(DEVICE))
    else:
        from ocrcli.engine.gpu import varlen
        from ocrcli.layout import doclayout

        patch("engine.gpu.varlen", "find_kernel", lambda *_: varlen._flash)

        def move_as_to_cuda(layout: DocLayout) -> None:
            layout._network.to(DEVICE)
            layout._most_pages = doclayout._MOST_PAGES

        patch("layout.doclayout", "DocLayout._try_device", move_as_to_cuda)


def script_layout(page: dict[str, Any]) -> None:
    """Have the layout model find the page's regions, each of them twice."""
    from ocrcli.layout import doclayout
    from ocrcli.layout.regions import DOCLAYOUT_LABELS

    regions = page["regions"] * len(_SCORES)
    labels = np.array([list(DOCLAYOUT_LABELS).index(region["label"]) for region in regions])
    scores = np.repeat(_SCORES, len(page["regions"]))
    boxes = np.array([region["box"] for region in regions]) / (page["size"] * 2)
    masks = np.zeros((len(regions), _GRID, _GRID), bool)
    for mask, (left, top, right, bottom) in zip(masks, (boxes * _GRID).round().astype(int), strict=True):
        mask[top:bottom, left:right] = True
    if IS_BASELINE:
        logits = torch.full((_QUERIES, len(DOCLAYOUT_LABELS)), -9.0)
        logits[range(len(regions)), labels] = torch.tensor(scores).logit().float()
        centres = torch.tensor(np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]))
        found = (logits, centres, torch.full((_QUERIES, _QUERIES), 9.0), torch.tensor(masks) * 18.0 - 9)
        to_regions = vars(doclayout)["to_regions"]
        patch("layout.doclayout", "to_regions", lambda *given: to_regions(*found, *given[-2:]))
    else:
        from ocrcli.layout.detections import Detections

        confident, order = doclayout.confident, np.arange(len(regions))
        scripted = Detections(labels, scores, boxes, order, np.packbits(masks, axis=-1))
        patch("layout.doclayout", "confident", lambda found: [scripted for _ in confident(found)])


def script_replies(folder: Path, page: dict[str, Any], device: StandInDevice) -> None:
    """Have the engine choose, token by token, the text of the region that each crop shows."""
    from ocrcli.engine.sequence import Sequence
    from ocrcli.readers.native import NativeReader

    tokenizer, submit, record = (
        Tokenizer.from_file(str(folder / "vlm/tokenizer.json")),
        NativeReader.submit,
        Sequence.record,
    )
    read = [region for region in page["regions"] if region["reply"]]
    replies = [tokenizer.encode(region["reply"] + "</s>").ids for region in read]
    # Pages are drawn at two pixels a point, and the paragraphs' crops differ in size.
    sizes = np.array([np.subtract(region["box"][2:], region["box"][:2]) * 2 for region in read])

    def submit_numbered(reader: Any, request: Any) -> None:
        with device.uncounted():
            number = int(abs(sizes - request.image.size).sum(axis=1).argmin())
            request = replace(request, max_tokens=_FIRST_LIMIT + number)
        submit(reader, request)

    def record_scripted(sequence: Any, _: object, draft: list[int], logits: Callable[..., Any]) -> None:
        reply, done = replies[sequence.max_tokens - _FIRST_LIMIT], len(sequence.token_ids)
        tokens = reply[done : done + 1 + len(draft)]
        record(sequence, [[token, -0.01, -1] for token in tokens], draft[: len(tokens) - 1], logits)

    patch("readers.native", "NativeReader.submit", submit_numbered)
    patch("engine.sequence", "Sequence.record", record_scripted)


def children_seconds() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = [child.cpu_times() for child in psutil.Process().children()]
    return ended.ru_utime + ended.ru_stime + sum(times.user + times.system for times in running)


def main(folder: Path, pages: int, cores: int, line_model: str = "none") -> None:
    torch.set_num_threads(1)
    os.cpu_count, os.sched_getaffinity = lambda: cores, lambda _: {*range(cores)}
    device, page = StandInDevice(), json.loads((folder / "page.json").read_text())
    use_stand_in_device(folder, device)
    script_layout(page)
    script_replies(folder, page, device)
    options: dict[str, Any] = {"model": folder / "vlm", "layout_model": folder / "layout"}
    options |= {"device": "cpu", "dtype": "bfloat16", "no_verify": True, "no_cache": True, "verbose": True}
    options |= {"output": f"{folder}/output/", "overwrite": True, "format": "md,json"}
    options |= {} if IS_BASELINE else {"line_model": line_model}

    def counters() -> np.ndarray:
        others = time.process_time() - device.real_seconds()
        return np.array([device.seconds() * 1e3, others * 1e3, children_seconds() * 1e3, device.launches])

    with ocrcli.Converter(**options) as converter:
        converter.convert(folder / "scan.pdf", pages=f"1-{min(_WARM_UP_PAGES, pages)}")
        gc.freeze()  # or each full collection would walk the stand-in's own cache
        before = counters()
        document = converter.convert(folder / "scan.pdf", pages=f"1-{pages}")
        spent = (counters() - before) / pages
    gc.unfreeze()
    names = ["decode_thread_ms", "other_threads_ms", "other_processes_ms", "launches"]
    result = dict(zip(names, spent.round(1).tolist(), strict=True))
    result["tokens"] = document.stats.generated_tokens / pages
    result["suspect_pages"] = sum(page.status != "ok" for page in document.pages)
    print(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:])
