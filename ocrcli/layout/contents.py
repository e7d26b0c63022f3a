"""Finds the entries of a table of contents, and makes a list item of each, without its dots."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from ocrcli.core.lines import Line, find_lines, joined_text, words_of
from ocrcli.core.words import PageWords, Word, box_of, by_line, plain
from ocrcli.layout.margins import margin_of
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.prose import layer_block
from ocrcli.layout.regions import Region
from ocrcli.readers.markup.lists import split_markers

_FEWEST = 3  # entries
_LEAST_RISING = 0.8  # of the steps between page numbers. Lists of figures and of tables each begin anew
_FEWEST_DOTS = 2  # that are left where a title nearly fills its line
_MOST_PIECES = 4  # of an entry on one line: its label, its title, its dots and its page
_MOST_LINES = 4  # of one entry
# In ems.
_GAP = 1.5  # before a page number with no dots, and between columns
_ALIGNED = 1.5  # between the right edges of page numbers
_NEXT_LINE = 1.6  # between the baselines of one entry
_APART = 2.5  # between the baselines of a running head and the nearest entry, at the least
_HANG = 5  # at the most, of an entry's later lines
_LONG = 0.6  # of the way to the page numbers. A shorter line did not wrap

_DOTS = ".\xb7\u2024\u2025\u2026\u22ef\u30fb\uff0e_"
_PAGE = r"(?:[A-Z]{1,2}-|\d\d?-)?\d{1,4}|(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3})"
_ENDING = re.compile(rf"(?:^|(?<=[{_DOTS}]{{2}})|(?<=^[{_DOTS}]))(?:{_PAGE})$", re.IGNORECASE)
_LEADER = re.compile(rf"[{_DOTS}]{{4}}|(?:[{_DOTS}] ){{4}}|\u2026\u2026")
_LABEL = re.compile(r"(?:[^\W\d]+\.? )?(?:[\dIVX]+|[A-Z])(?:[.-]\d+)*[.:)]?")  # "2.1", "Figure 3:", "B."
_TITLE = re.compile(
    r"(?:(?:tableof|brief|detailed)?contents?|listof(?:figures|tables|illustrations)|inhalt(?:sverzeichnis)?"
    r"|sommaire|tabledesmatières|[ií]ndice|contenidos?|sum[aá]rio|inhoud(?:sopgave)?|содержание|目[次录錄]|목차)"
    r"(?:\(?cont\w*\.?\)?)?:?"
)


class _Entry(NamedTuple):
    row: int  # the place of its printed line
    words: list[Word]  # as they are printed, with the dots
    title: list[Word]
    number: Word
    has_dots: bool


def find_contents(page: PageWords) -> tuple[list[Region], set[Word]]:
    """Return a finished region for each entry, and all the words that these stand for."""
    texts = [plain(line) for line in by_line(page.words)]
    has_title = any(_TITLE.fullmatch(text.casefold().replace(" ", "")) for text in texts)
    if not (has_title or any(map(_LEADER.search, texts))):
        return [], set()
    lines = find_lines([word for word in page.words if word.turn == 0])
    columns: list[list[_Entry]] = []
    entries = [entry for row, line in enumerate(lines) for entry in _entries(row, line)]
    entries = [entry for entry in entries if not _is_running_head(entry, lines, page)]
    for entry in sorted(entries, key=lambda entry: entry.number.box[2]):
        if not columns or entry.number.box[2] - columns[-1][-1].number.box[2] > _ALIGNED * entry.number.size:
            columns.append([])
        columns[-1].append(entry)
    regions, taken = [], set[Word]()
    for column in columns:
        column.sort(key=lambda entry: entry.row)
        if _is_contents(column, has_title):
            taken.update(word for entry in column for word in entry.words)
            regions += _regions(column, lines, taken)
    return regions, taken


def _entries(row: int, line: Line) -> Iterator[_Entry]:
    """Yield the entries that end on a line, which may run across several columns."""
    pieces, start = line.split_at_gaps(_GAP), 0
    for end in range(1, len(pieces) + 1):
        following = [*chain(*pieces[end : end + 2])]
        is_in_table = following and not _has_letters(following)  # more figures follow
        if not is_in_table and (entry := _entry(row, pieces[max(start, end - _MOST_PIECES) : end])):
            yield entry
            start = end


def _entry(row: int, pieces: list[list[Word]]) -> _Entry | None:
    """Return the entry that ends these pieces of a line: a title, dots or a gap, and a page's number."""
    *words, last = printed = pieces.pop()
    if not (ending := _ENDING.search(last.text)):
        return None
    is_set_apart = not words or words[-1].text in _DOTS
    if ending.start():
        words.append(replace(last, text=last.text[: ending.start()]))
    while pieces and not _without_dots(words)[0]:
        words, printed = pieces[-1] + words, pieces.pop() + printed
    title, dots = _without_dots(words)
    if not (_has_letters(title) and (is_set_apart or dots >= _FEWEST_DOTS)):
        return None
    label = pieces[-1] if pieces and _LABEL.fullmatch(plain(pieces[-1])) else []
    return _Entry(row, label + printed, label + title, replace(last, text=ending[0]), dots >= _FEWEST_DOTS)


def _is_running_head(entry: _Entry, lines: list[Line], page: PageWords) -> bool:
    """Return whether it is the page's own head or foot and number, which stand apart in the margin."""
    if entry.has_dots or entry.row not in (0, len(lines) - 1) or len(lines) == 1:
        return False
    gap = abs(lines[-2 if entry.row else 1].baseline - entry.number.baseline)
    return gap > _APART * entry.number.size and margin_of(entry.number.box, page.size) is not None


def _has_letters(words: list[Word]) -> bool:
    return any(map(str.isalpha, plain(words)))


def _without_dots(words: list[Word]) -> tuple[list[Word], int]:
    """Return words without the dots that end them, and how many dots there were."""
    title, dots = [*words], 0
    while title and not title[-1].text.strip(_DOTS):
        dots += len(title.pop().text)
    if title:
        text = title[-1].text.rstrip(_DOTS)
        # With no others after it, one stop is the title's own.
        if (dots := dots + len(title[-1].text) - len(text)) >= _FEWEST_DOTS and text != title[-1].text:
            title[-1] = replace(title[-1], text=text)
    return title, dots


def _is_contents(entries: list[_Entry], has_title: bool) -> bool:
    figures = [int(e.number.text) for e in entries if e.number.text.isdecimal()]
    falls = sum(after < before for before, after in pairwise(figures))
    is_dotted = 2 * sum(entry.has_dots for entry in entries) >= len(entries)
    return (
        len(entries) >= _FEWEST and (is_dotted or has_title) and falls <= (1 - _LEAST_RISING) * len(figures)
    )


def _regions(entries: list[_Entry], lines: list[Line], taken: set[Word]) -> list[Region]:
    """Return the regions of a column of entries. The other lines of those that wrap are added to `taken`."""
    left, _, right, _ = box_of(word for entry in entries for word in entry.words)

    def free(row: int) -> Line | None:
        words = lines[row].words if 0 <= row < len(lines) else []
        inside = [word for word in words if word.box[2] > left - word.size and word.box[0] < right]
        return Line(inside) if inside and taken.isdisjoint(inside) else None

    def wraps(above: Line, below: Line) -> bool:
        em, first, last = below.size, below.words[0], above.words[-1]
        is_alike = (first.font, round(first.size)) == (last.font, round(last.size))
        is_under = (
            -em < below.box[0] - above.box[0] < _HANG * em
            and below.baseline - above.baseline < _NEXT_LINE * em
        )
        return is_alike and is_under and above.box[2] - left > _LONG * (right - left)

    regions = []
    for entry in entries:
        title = [Line(entry.title)]
        while len(title) < _MOST_LINES and (above := free(entry.row - len(title))) and wraps(above, title[0]):
            title.insert(0, above)
        # The number may stand on an entry's first line, and then no dots lead to it.
        below = None if entry.has_dots else free(entry.row + 1)
        if below and wraps(title[-1], below) and below.box[2] - left < _LONG * (right - left):
            title.append(below)
        taken.update(words_of(title))
        box = box_of([*words_of(title), *entry.words])
        block = layer_block("list_item", title, f"{joined_text(title)} {entry.number.text}")
        block.bbox, block.level = box, 1
        split_markers([block], ordered=False)
        regions.append(Region("content", box, words=[*words_of(title), entry.number], blocks=[block]))
    return regions


def split_at_entries(regions: list[Region], entries: list[Region]) -> list[Region]:
    """Split each region that has entries between its lines, as where the model joined the names of parts."""
    pieces = []
    for region, near in zip(
        regions, neighbours([r.box for r in regions], [e.box for e in entries]), strict=True
    ):
        tops = sorted(entries[place].box[1] for place in near if not region.is_picture)
        parts: defaultdict[int, list[Word]] = defaultdict(list)
        for word in region.words if tops else ():
            parts[bisect_left(tops, word.box[1])].append(word)
        pieces += [replace(region, box=box_of(words), words=words) for words in parts.values()] or [region]
    return pieces
