"""Puts a scan's lines in the order of the blocks that their words make."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box
from ocrcli.core.words import LEVELLING
from ocrcli.layout.regions import Region
from ocrcli.pipeline.scans.turn import DOWNWARDS, is_column
from ocrcli.readers.lines.words import ReadLine


def in_reading_order(lines: Sequence[ReadLine], regions: Sequence[Region]) -> list[ReadLine]:
    """Return the lines in order, each marked if it goes on the paragraph of the one before it."""
    blocks = [block for region in regions for block in region.blocks]
    groups: dict[int, list[ReadLine]] = {id(block): [] for block in (*blocks, None)}
    # Its longest word stands for a line, as a list's mark may be outside the block's box.
    boxes = [max(line.words, key=lambda word: len(word.text)).box for line in lines]
    for line, block in zip(lines, blocks_around(boxes, regions), strict=True):
        groups[id(block)].append(line)
    ordered = []
    for block, group in zip((*blocks, None), groups.values(), strict=True):
        is_paragraph = block is not None and block.type not in ("table", "figure", "code")
        ordered += [replace(own, continues=is_paragraph and n > 0) for n, own in enumerate(_by_rows(group))]
    return ordered


def blocks_around(boxes: Sequence[Box], regions: Sequence[Region]) -> list[Block | None]:
    """Return the smallest of the regions' blocks that holds the middle of each box, if any does."""
    blocks = [block for region in regions for block in region.blocks]
    if not (blocks and boxes):
        return [None] * len(boxes)
    middles = np.array(boxes, float).reshape(-1, 2, 2).mean(axis=1)[:, None]
    starts, ends = np.split(np.array([block.bbox for block in blocks], float), 2, axis=1)
    is_inside = ((starts <= middles) & (middles <= ends)).all(axis=2)
    smallest = np.where(is_inside, (ends - starts).prod(axis=1), np.inf).argmin(axis=1)
    return [blocks[n] if found else None for n, found in zip(smallest, is_inside.any(axis=1), strict=True)]


def _by_rows(lines: list[ReadLine]) -> list[ReadLine]:
    """Return lines from the top down, and those that are level from left to right."""
    boxes = {
        line: LEVELLING[DOWNWARDS if is_column(line) else line.words[0].turn](line.box) for line in lines
    }
    rows: list[list[ReadLine]] = []
    for line in sorted(lines, key=lambda line: boxes[line][1] + boxes[line][3]):
        if not rows or (boxes[line][1] + boxes[line][3]) / 2 > boxes[rows[-1][0]][3]:
            rows.append([])
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda line: boxes[line][0])]
