"""Reads the words scattered over a map or a diagram, set one under another like a page's lines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from ocrcli.checks.claims import Claim, letters_in
from ocrcli.checks.legibility import GUESS
from ocrcli.document import Block
from ocrcli.ink.cutting import box_of, crop_of, lines_of
from ocrcli.ink.runs import Run, typical_height
from ocrcli.reading.asking import Answer, Question
from ocrcli.reading.desk import Desk

_LETTER_HEIGHT = 18
_WIDEST_STROKE = 9
_WIDEST = 1400
_LABELS_A_SHEET = 20
_INK_TO_GRAIN = 8
_TOKENS_A_BLOCK = 24  # for its tags
_WIDEST_SPACE = 7  # in heights of a letter: two spaces and a word too short to be seen as writing


def about_labels(desk: Desk, runs: Sequence[Run]) -> list[Question]:
    labels: list[list[Run]] = []
    for line in lines_of(runs):
        line.sort(key=lambda run: run.box[0])
        labels.append(line[:1])
        for before, run in pairwise(line):
            low, high = sorted((before.height, run.height))
            if run.box[0] - before.box[2] > _WIDEST_SPACE * low or high > 2 * low:
                labels.append([])
            labels[-1].append(run)
    shown = [(label, crop) for label in labels if (crop := _black_on_white(desk.sheet.image, label))]
    return [_about(desk, shown[i : i + _LABELS_A_SHEET]) for i in range(0, len(shown), _LABELS_A_SHEET)]


def with_labels(picture: Claim, questions: list[Question], answers: list[Answer]) -> Claim:
    """A word with no context is always a guess, so one is kept if the ink bears its length out."""
    labels = []
    for question, answer in zip(questions, answers, strict=True):
        blocks = [block for block in answer.blocks() if block.content]
        blocks = blocks if answer.reply.stopped else blocks[:-1]
        letters, marks = (
            len(letters_in("".join(b.content for b in blocks))),
            sum(r.marks for r in question.runs),
        )
        if abs(letters - marks) > 0.2 * marks:
            blocks = [block for block in blocks if (block.confidence or 1) >= GUESS]
        if blocks and not answer.looped:
            content = "\n".join(block.content for block in blocks)
            confidence = min(block.confidence or 1 for block in blocks)
            labels.append(
                Block(type="text", bbox=answer.box or picture.box, content=content, confidence=confidence)
            )
    return replace(picture, labels=labels)


def _black_on_white(image: Image.Image, label: list[Run]) -> Image.Image | None:
    """None where what lies round it varies nearly as much as it does itself, as a photograph's grain will."""
    crop, _ = crop_of(image, label, [])
    zoom = min(_LETTER_HEIGHT / typical_height(label), _WIDEST / crop.width)
    grey = np.asarray(
        crop.convert("L").resize((round(crop.width * zoom) or 1, round(crop.height * zoom) or 1))
    )
    rim = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    paper = np.median(rim)
    darker, lighter = paper - np.quantile(grey, 0.02), np.quantile(grey, 0.98) - paper
    if max(darker, lighter) <= _INK_TO_GRAIN * np.median(np.abs(rim - paper)):
        return None
    # Only what is as thin as a stroke is kept.
    strokes = (ndimage.black_tophat if darker > lighter else ndimage.white_tophat)(
        grey, (_WIDEST_STROKE,) * 2
    )
    return ImageOps.invert(ImageOps.autocontrast(Image.fromarray(strokes), cutoff=(60, 1)))


def _about(desk: Desk, shown: list[tuple[list[Run], Image.Image]]) -> Question:
    labels, crops = zip(*shown, strict=True)
    sheet = Image.new("RGB", (max(crop.width for crop in crops), sum(crop.height for crop in crops)), "white")
    top, placed = 0, []
    for label, crop in zip(labels, crops, strict=True):
        sheet.paste(crop, (0, top))
        box = (0, top, crop.width, top + crop.height)
        placed += [replace(run, box=box, height=_LETTER_HEIGHT) for run in label]
        top += crop.height
    show = partial(desk.show, sheet, (0, 0, *sheet.size), "text", placed)
    most_tokens = _TOKENS_A_BLOCK * (len(labels) + 2) + sum(run.marks for run in placed)
    return Question(show, box_of([run for label in labels for run in label]), placed, (), most_tokens)
