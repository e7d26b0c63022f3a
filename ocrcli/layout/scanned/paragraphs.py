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
# A word in small letters, which is not an item's, as in "a) Scope", or a name, as "iPhone" is.
_SMALL_START = re.compile(r"(?!\(?(?:[a-z]|[ivx]+)[.)] [A-Z])\(?([^\W\d]+)")


def with_whole_paragraphs(regions: list[Region], page: PageWords) -> list[Region]:
    prose = {words[0].block for words in _paragraphs(page.words) if _is_prose(words)}
    return _rejoined([part for region in regions for part in _apart(region, prose)])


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


def _rejoined(regions: list[Region]) -> list[Region]:
    """Join the regions that break a paragraph in mid-sentence. Either may have been taken for a heading."""
    kept: list[Region] = []
    for region in sorted(regions, key=lambda region: region.words[0].line):
        if region.label in HEADINGS and all((word.confidence or 0) < _SURE for word in region.words):
            region.label = "text"
        if kept and _runs_on(kept[-1], region):
            kept[-1].label = "text" if kept[-1].label in HEADINGS else kept[-1].label
            kept[-1].absorb(region)
        else:
            kept.append(region)
    return kept


def _runs_on(above: Region, region: Region) -> bool:
    last, first = above.words[-1], region.words[0]
    labels = {above.label, region.label}
    if (last.block, last.line + 1) != (first.block, first.line) or region.label == "list_item":
        return False
    if not (labels <= {*PROSE, *HEADINGS} and labels.intersection(PROSE) and _is_small(plain(region.words))):
        return False
    return above.label in PROSE or len(by_line(above.words)[-1]) >= _FULL_LINE


def _is_small(text: str) -> bool:
    start = _SMALL_START.match(text)
    return start is not None and start[1].islower()
