"""Holds the layout model's regions to a scan's own paragraphs, which it breaks up or lumps together."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise
from operator import attrgetter

from ocrcli.core.words import PageWords, Word, box_of, by_line, plain
from ocrcli.layout.heading_lines import HEADINGS, PROSE
from ocrcli.layout.regions import Region

_SURE = 0.5  # confidence, of a heading's best word. Less is a logo, a stamp or handwriting
_FULL_LINE = 7  # words. A shorter line did not wrap
_FEWEST_WRAPPED = 2  # lines of a paragraph that begin in mid-sentence
_FEWEST_WORDS = 20  # of a paragraph. A chart's title or a diagram's box has fewer
_FEWEST_LABELS = 6  # short texts among such paragraphs, for them to be a chart's
_SMALL_START = re.compile(r"\(?[a-z]+\)?[ ,]|[a-z]+$")  # which "a) Scope" and "iPhone" lack


def with_whole_paragraphs(regions: list[Region], page: PageWords) -> list[Region]:
    prose = {words[0].block for words in _paragraphs(page.words) if _is_prose(words)}
    return _without_stray_headings([part for region in regions for part in _apart(region, prose)])


def _paragraphs(words: Iterable[Word]) -> list[list[Word]]:
    return [[*own] for _, own in groupby(words, attrgetter("block"))]


def _apart(region: Region, prose: set[int]) -> list[Region]:
    """Take the `prose` paragraphs out of a picture, and out of a region in which they stand side by side."""
    paragraphs = _paragraphs(region.words)
    own = [words for words in paragraphs if words[0].block in prose]
    if region.label == "table" or not own:
        return [region]
    boxes = sorted(map(box_of, own), key=lambda box: box[1])
    if region.label != "image" and all(a[3] < b[1] + own[0][0].size / 2 for a, b in pairwise(boxes)):
        return [region]
    others = [words for words in paragraphs if words[0].block not in prose]
    if len(others) < (1 if region.label == "image" else _FEWEST_LABELS):
        return [*map(_text, paragraphs)]
    labels = [word for words in others for word in words]
    return [Region("image", box_of(labels), words=labels), *map(_text, own)]


def _text(words: list[Word]) -> Region:
    return Region("text", box_of(words), words=words)


def _is_prose(words: list[Word]) -> bool:
    wrapped = sum(_is_small(plain(line)) for line in by_line(words))
    return len(words) >= _FEWEST_WORDS and wrapped >= _FEWEST_WRAPPED


def _without_stray_headings(regions: list[Region]) -> list[Region]:
    """Return the regions with each heading that is a part of a paragraph put back into that."""
    prose = {word.line: region for region in regions if region.label in PROSE for word in region.words}
    lines = {line[0].line: line for region in regions for line in by_line(region.words)}
    kept = []
    for region in regions:
        first, last, host = region.words[0], region.words[-1], None
        if region.label in HEADINGS:
            above, below = (lines.get(number, [first]) for number in (first.line - 1, last.line + 1))
            if (
                above[0].block == first.block
                and above[0].size == first.size
                and _is_small(plain(region.words))
            ):
                host = prose.get(first.line - 1)
            elif below[0].block == last.block and _is_small(plain(below)) and lines[last.line][_FULL_LINE:]:
                host = prose.get(last.line + 1)
            if all((word.confidence or 0) < _SURE for word in region.words):
                region.label = "text"
        if host:
            host.absorb(region)
            host.words.sort(key=lambda word: word.line)
        else:
            kept.append(region)
    return kept


def _is_small(text: str) -> bool:
    return bool(_SMALL_START.match(text))
