"""Reads made-up pages with random weights and a fixed reply length. It needs no PyMuPDF."""

import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from floor import measure_floor
from PIL import Image, ImageDraw, ImageFont
from random_models import write_checkpoint
from timing import Timing, apart, print_heading, print_row

from ocrcli.catalog.cards import Card, all_cards
from ocrcli.core.errors import first_line
from ocrcli.engine.device import choose_placement
from ocrcli.engine.loop import Engine, size_scheduler
from ocrcli.readers.base import Reply, Request
from ocrcli.readers.native import NativeReader

PAGE = (1275, 1650)
PARAGRAPH = (1000, 250)


@dataclass(frozen=True)
class Job:
    card: Card
    folder: Path
    device: str
    dtype: str
    size: tuple[int, int]
    images: int
    batch: int
    tokens: int
    quant: str = "none"
    seed: int = 0

    @property
    def warm_up(self) -> "Job":
        return replace(self, images=1, tokens=3, seed=self.seed + 1)

    def pictures(self) -> list[Image.Image]:
        """Written from edge to edge, so that no two tiles are alike."""
        rng, (width, height) = random.Random(self.seed), self.size
        strip = Image.new("RGB", (2 * width, 2 * height), "white")
        lines = ("".join(rng.choices("etaoinshr  dlu", k=width // 3)) for _ in range(height // 10))
        ImageDraw.Draw(strip).multiline_text((0, 0), "\n".join(lines), "black", ImageFont.load_default(18))
        corners = ((rng.randrange(width), rng.randrange(height)) for _ in range(self.images))
        return [strip.crop((left, top, left + width, top + height)) for left, top in corners]

    def load(self) -> Any:
        placement = choose_placement(self.device, self.dtype, self.quant)
        return import_module(f"ocrcli.models.{self.card.family}").load(self.folder, placement)


@contextmanager
def random_checkpoint(model: str, full_size: bool = True) -> Iterator[tuple[Card, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        yield all_cards()[model], apart(write_checkpoint, model, Path(folder), full_size)


def compare(ours: list[Job], theirs: list[Job]) -> bool:
    """Prints each of our jobs beside its counterpart, or their last. Returns whether tokens are equal."""
    job = max(ours, key=lambda job: job.images)
    floor = apart(measure_floor, job.card, job.folder, job.pictures()[:1], job.device, job.dtype)
    print(f"\n{job.card.name}: random weights, {job.tokens} tokens a reply, no drafts. Loading is not timed.")
    print(f"An image has {floor.prompt_lengths[0]:,} prompt tokens. {floor}")
    floor = replace(
        floor, image_flops=floor.image_flops * job.images, prompt_lengths=floor.prompt_lengths * job.images
    )
    our_runs = apart(time_ours, ours)
    try:
        their_runs = apart(time_transformers, theirs)
    except Exception as error:
        print(f"transformers cannot run it here, so the ratios are to the first row: {first_line(error)}")
        theirs, their_runs = [], []

    def row(name: str, job: Job, run: Timing, reference: Timing) -> bool:
        label = f"{name}, {job.images} at batch {job.batch}"
        return print_row(label, run, reference, floor.seconds(run.replies, run.steps, job.batch))

    print_heading()
    reference, all_same = our_runs[0], True
    for index, (job, run) in enumerate(zip(ours, our_runs, strict=True)):
        if index < len(theirs):
            row("transformers", theirs[index], reference := their_runs[index], reference)
        all_same &= row("`ocr`", job, run, reference)
    return all_same


def time_ours(jobs: list[Job]) -> list[Timing]:
    return [_time(job) for job in jobs]


def _time(job: Job) -> Timing:
    model = job.load()  # afresh, so that it remembers no tile of another job
    model.stop_ids, model.repeat_rule = frozenset(), None
    working_bytes, faults = int(job.card.working_gb * 1e9), list[str]()
    scheduler = size_scheduler(model.decoder, working_bytes, job.batch)
    reader = NativeReader(
        model, Engine(model.decoder, scheduler, drafts=False, warn=faults.append), working_bytes
    )
    if faults:
        raise RuntimeError(faults[0])
    _read(reader, job.warm_up)
    return _read(reader, job)


def _read(reader: NativeReader, job: Job) -> Timing:
    pictures, replies = job.pictures(), dict[int, Reply]()
    prompt, settings, timing = job.card.prompt("text"), job.card.image_settings("text", None), Timing()

    def note(index: int, _: float, tokens: int) -> None:
        timing.note(index, tokens)

    for index, picture in enumerate(pictures):
        on_reply = partial(replies.__setitem__, index)
        reader.submit(Request(picture, prompt, settings, job.tokens, partial(note, index), on_reply))
    while reader.in_flight:
        reader.step()
    if error := next((reply.error for reply in replies.values() if reply.error), None):
        raise RuntimeError(error)
    timing.replies = [replies[index].token_ids for index in range(job.images)]
    timing.steps = sum(reply.steps for reply in replies.values())
    timing.end(job.device)
    if not timing.decode_tokens:  # it ended between two reports of progress
        timing.decode_tokens, timing.decode_seconds = timing.tokens, timing.seconds
    return timing


def time_transformers(jobs: list[Job]) -> list[Timing]:
    from ocrcli.readers.reference import ADAPTERS
    from ocrcli.readers.reference.adapters import AutoAdapter

    first = jobs[0]
    adapter = ADAPTERS.get(first.card.family, AutoAdapter)(
        first.folder, choose_placement(first.device, first.dtype)
    )
    adapter.model.generation_config.eos_token_id = None
    _generate(adapter, first.warm_up)
    return [_generate(adapter, job) for job in jobs]


def _generate(adapter: Any, job: Job) -> Timing:
    pictures, timing, network = job.pictures(), Timing(), adapter.model
    for start in range(0, job.images, job.batch):
        timing.note(start, 0)
        each = [
            adapter.inputs(picture, job.card.prompt("text"), job.card.image_settings("text", None))
            for picture in pictures[start : start + job.batch]
        ]
        inputs = {name: _joined([one[name] for one in each], network) for name in each[0]}
        rows, length = inputs["input_ids"].shape

        def note(
            ids: torch.Tensor, scores: torch.Tensor, key: int = start, prompt: int = length
        ) -> torch.Tensor:
            timing.note(key, len(ids) * (ids.shape[1] - prompt + 1))
            return scores

        output = network.generate(
            **{"attention_mask": torch.ones_like(inputs["input_ids"])} | inputs,
            max_new_tokens=job.tokens,
            do_sample=False,
            use_cache=True,
            logits_processor=[note],
        )
        timing.replies += output[:, length:].tolist()
        timing.steps += rows * job.tokens
    return timing.end(job.device)


def _joined(values: list[Any], network: Any) -> Any:
    if not isinstance(values[0], torch.Tensor):
        return [item for value in values for item in value]
    return torch.cat(values).to(network.device, network.dtype if values[0].is_floating_point() else None)
