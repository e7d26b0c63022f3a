"""Reads the words scattered over a map or a diagram, by stacking them like the lines of a page."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy
from PIL import Image, ImageOps

from ocrcli.core.document import Block
from ocrcli.pipeline.checks.amount import Amount
from ocrcli.pipeline.checks.legibility import GUESS
from ocrcli.pipeline.checks.readings import Reading, confidence_of
from ocrcli.pipeline.checks.scripts import expected_letters, is_alphabetic
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.queries import Query, Response
from ocrcli.sources.ink.cutting import box_of, crop_of, lines_of
from ocrcli.sources.ink.runs import InkRun, typical_height

_LETTER_HEIGHT, _WIDEST_STROKE, _WIDEST_LABEL = 18, 9, 1400  # pixels, once a label is scaled
_WIDEST_SPACE = 7  # heights of a letter: two spaces and a word too short to be seen as writing
_LABELS_A_QUERY = 20
_TOKENS_A_BLOCK = 24  # for its tags
_INK_SHARE = 0.02  # of a label's pixels, the darkest or the lightest, that are surely its ink
_LEAST_CONTRAST = 8  # of its ink, over the grain of what lies round it
_CUTOFF = (60, 1)  # percent of its pixels that become pure paper, and pure ink
_LENGTH_ERROR = 0.2  # of the ink's letters


def label_queries(context: PageContext, runs: Sequence[InkRun]) -> list[Query]:
    """Return the queries that read these runs, which are the writing on a picture."""
    labels: list[list[InkRun]] = []
    for line in lines_of(runs):
        line.sort(key=lambda run: run.box[0])
        labels.append(line[:1])
        for before, run in pairwise(line):
            low, high = sorted((before.height, run.height))
            if run.box[0] - before.box[2] > _WIDEST_SPACE * low or high > 2 * low:
                labels.append([])
            labels[-1].append(run)
    shown = [(label, crop) for label in labels if (crop := _black_on_white(context.sheet.image, label))]
    return [_stacked(context, shown[i : i + _LABELS_A_QUERY]) for i in range(0, len(shown), _LABELS_A_QUERY)]


def with_labels(picture: Reading, responses: list[Response]) -> Reading:
    """Return the picture with the labels that were read off it.

    A model is always unsure of a word with no context, so a guess is kept if the ink bears its length out.
    """
    labels = []
    for response in responses:
        blocks = [block for block in response.blocks() if block.content]
        blocks = blocks if response.reply.stopped else blocks[:-1]
        text, ink = "".join(block.content for block in blocks), Amount.of_ink(response.query.runs)
        letters = ink.marks if is_alphabetic(text) else ink.letters
        if abs(expected_letters(text) - letters) > _LENGTH_ERROR * letters:
            blocks = [block for block in blocks if confidence_of(block) >= GUESS]
        if blocks and not response.looped:
            box, content = response.query.box or picture.box, "\n".join(block.content for block in blocks)
            confidence = min(map(confidence_of, blocks))
            labels.append(Block(type="text", bbox=box, content=content, confidence=confidence))
    return replace(picture, labels=labels)


def _black_on_white(image: Image.Image, label: list[InkRun]) -> Image.Image | None:
    """Return a label's strokes without their background, or None if they may be a photograph's grain."""
    crop, _ = crop_of(image, label, [])
    zoom = min(_LETTER_HEIGHT / typical_height(label), _WIDEST_LABEL / crop.width)
    size = (round(crop.width * zoom) or 1, round(crop.height * zoom) or 1)
    grey = np.asarray(crop.convert("L").resize(size))
    rim = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    paper = np.median(rim)
    darker, lighter = paper - np.quantile(grey, _INK_SHARE), np.quantile(grey, 1 - _INK_SHARE) - paper
    if max(darker, lighter) <= _LEAST_CONTRAST * np.median(np.abs(rim - paper)):
        return None
    thin_parts = scipy.ndimage.black_tophat if darker > lighter else scipy.ndimage.white_tophat
    strokes = Image.fromarray(thin_parts(grey, (_WIDEST_STROKE, _WIDEST_STROKE)))
    return ImageOps.invert(ImageOps.autocontrast(strokes, _CUTOFF))


def _stacked(context: PageContext, shown: list[tuple[list[InkRun], Image.Image]]) -> Query:
    """Return a query for an image that has these labels' crops one under another."""
    labels, crops = zip(*shown, strict=True)
    stack = Image.new("RGB", (max(crop.width for crop in crops), sum(crop.height for crop in crops)), "white")
    top, placed = 0, []
    for label, crop in shown:
        stack.paste(crop, (0, top))
        box = (0, top, crop.width, top + crop.height)
        placed += [replace(run, box=box, height=_LETTER_HEIGHT) for run in label]
        top += crop.height
    most_tokens = _TOKENS_A_BLOCK * (len(labels) + 2) + sum(run.marks for run in placed)
    return context.image_query(stack, box_of([run for label in labels for run in label]), placed, most_tokens)
