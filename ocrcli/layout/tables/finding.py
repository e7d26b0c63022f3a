"""Gives each of a page's tables its true extent. The layout model misses, splits and merges some."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

from ocrcli.core.words import PageWords, Word, box_of, by_line
from ocrcli.layout.regions import Region
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.frames import find_frames
from ocrcli.layout.tables.free_words import FreeWords
from ocrcli.layout.tables.growing import count_level, grown_table
from ocrcli.layout.tables.lookalikes import is_chart, is_index, is_prose
from ocrcli.layout.tables.phrases import phrase_lines
from ocrcli.layout.tables.printed_table import lay_out
from ocrcli.layout.tables.rows import is_record
from ocrcli.layout.tables.side_by_side import tables_side_by_side
from ocrcli.layout.tables.trimming import is_row, trimmed
from ocrcli.layout.tables.unlabelled import aligned, between_rules, is_table

_FEWEST_WORDS = 3  # in a frame
_FEWEST_RECORDS = 3  # rows of a label and several figures. A chart's scales make one or two
_LEAST_LEVEL = 2 / 3  # of the words beside a frame. A chart's labels are seldom level with its rows


@dataclass(eq=False, kw_only=True)
class TableRegion(Region):
    """A table's region, with the index of its page's drawings, which all the page's tables share."""

    drawn: Drawn


def find_tables(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions with the layout model's tables corrected. Each word stays in one region."""
    free = FreeWords(regions, page)
    for region in regions if page.is_scanned else ():
        # On a scan, the model may take a table that has few lines for a picture.
        if region.label == "image" and _is_all_records(region.words) and not free.has_drawing(region.words):
            region.label = "table"
    framed = _framed(free)
    frames_of: defaultdict[Region, list[int]] = defaultdict(list)
    for number, words in framed.items():
        for region in {free.region_of[word] for word in words}:
            frames_of[region].append(number)
    tables = []
    for region in sorted((r for r in regions if r.label == "table"), key=lambda region: region.box[1]):
        rest, own = [word for word in region.words if word in free], frames_of[region]
        if not rest:
            continue
        if not own and is_chart(rest, free.drawn):
            region.label = "image"
        elif not own:
            tables += _take(free.within(region.box), free)
        elif all(n in framed for n in own) and _goes_on_from([framed[n] for n in own], rest):
            tables += _take(free.in_order(chain(rest, *map(framed.pop, own))), free)
        elif _has_rows(rest) and not free.has_drawing(rest):
            tables += _take(rest, free)
    for words in framed.values():
        tables += _take(words, free, is_framed=True)
    for words in chain(between_rules(free), aligned(free)):
        tables += _take([word for word in words if word in free], free)
    found = [TableRegion("table", box_of(own), words=own, drawn=free.drawn) for own in tables]
    return [*found, *_rest(regions, tables)]


def _take(words: list[Word], free: FreeWords, is_framed: bool = False) -> list[list[Word]]:
    """Take a table's words and those that go on with them, and return the words of each table among them."""
    if not (table := lay_out(words, free.drawn)):
        return []
    free.take(words)
    if is_index(table):
        return []
    parts = [words] if is_framed else tables_side_by_side(table, free.drawn)
    if len(parts[0]) < len(words):
        return [own for part in parts for own in _take(part, free)]
    return [] if is_prose(table) else trimmed(grown_table(table, free, is_framed), is_framed)


def _framed(free: FreeWords) -> dict[int, list[Word]]:
    """Take the words of each grid of drawn lines that holds a table."""
    tables = []
    for frame in find_frames(free.drawn, free.level):
        words = free.within(frame)
        if len(words) < _FEWEST_WORDS:
            continue
        is_labelled = free.share_labelled(words, "table") > 1 / 2 and not free.has_drawing(words)
        if is_labelled or is_table(words, free, is_framed=True):
            free.take(words)
            tables.append(words)
    return dict(enumerate(tables))


def _is_all_records(words: list[Word]) -> bool:
    lines = phrase_lines(words)
    records = [line for line in lines if line[2:] and is_record(line)]
    return len(records) >= max(_FEWEST_RECORDS, len(lines) / 2)


def _has_rows(words: list[Word]) -> bool:
    return sum(map(is_row, phrase_lines(words))) > 1


def _goes_on_from(frames: list[list[Word]], rest: list[Word]) -> bool:
    """Return whether the words outside some frames are more columns, or more rows of a single one."""
    framed = [*chain(*frames)]
    left, top, right, bottom = box_of(framed)
    baselines = sorted({word.baseline for word in framed})
    beside = [word for word in rest if top < word.baseline < bottom]
    if beside:
        level = count_level([word.baseline for word in beside], baselines, beside[0].size)
        return level > _LEAST_LEVEL * len(beside)
    lines = phrase_lines(rest) if len(frames) == 1 else []
    return any(is_row(line) and left < line[-1].centre and line[0].centre < right for line in lines)


def _rest(regions: list[Region], tables: list[list[Word]]) -> list[Region]:
    """Return what the tables leave of the regions. What is above a table is parted from what is below it."""
    taken = {word for words in tables for word in words}
    tops = sorted(box_of(words)[1] for words in tables)
    kept = []
    for region in regions:
        words = [word for word in region.words if word not in taken]
        was_table = region.label == "table"
        if len(words) == len(region.words) and not was_table:
            kept.append(region)
            continue
        parts: defaultdict[tuple[int, int, int | None], list[Word]] = defaultdict(list)
        for line in by_line(words):
            above = bisect(tops, line[0].box[1]) if line[0].turn == 0 else 0
            parts[above, line[0].block * was_table, line[0].turn] += line
        kept += [
            Region("text" if was_table else region.label, box_of(own), words=own) for own in parts.values()
        ]
    return kept
