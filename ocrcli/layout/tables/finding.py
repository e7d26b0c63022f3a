"""Gives each of a page's tables its true extent. The layout model misses, splits and merges some."""

from bisect import bisect
from collections import defaultdict

from ocrcli.core.words import PageWords, Word, box_of
from ocrcli.layout.regions import Region
from ocrcli.layout.tables.frames import find_frames
from ocrcli.layout.tables.free_words import FreeWords
from ocrcli.layout.tables.growing import grown_table
from ocrcli.layout.tables.phrases import phrase_lines
from ocrcli.layout.tables.rulings import Rules
from ocrcli.layout.tables.trimming import is_row, trimmed
from ocrcli.layout.tables.unlabelled import aligned, between_rules, has_drawing, is_table

_FEWEST_WORDS = 3  # in a frame
_SAME_BASELINE = 0.2  # ems


def find_tables(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions with the layout model's tables corrected. Each word stays in one region."""
    free = FreeWords(regions, page)
    labelled = sorted((region for region in regions if region.label == "table"), key=lambda r: r.box[1])
    framed = _framed(free)
    tables = []
    for region in labelled:
        own = [words for words in framed if any(free.region_of[word] is region for word in words)]
        words = [word for word in region.words if word in free] if own else free.within(region.box)
        if not any(free.region_of[word] is region for word in words):
            continue
        if len(own) == 1 and _goes_on_from(own[0], words):
            framed.remove(own[0])
            free.take(words)
            tables += trimmed(grown_table(free.in_order([*own[0], *words]), free), page, is_framed=False)
        elif not own or (_has_rows(words) and not has_drawing(words, page)):
            free.take(words)
            tables += trimmed(grown_table(words, free), page, is_framed=False)
    for finder in (between_rules, aligned):
        for words in finder(free):
            if words := [word for word in words if word in free]:
                free.take(words)
                tables += trimmed(grown_table(words, free), page, is_framed=False)
    tables += [table for words in framed for table in trimmed(words, page, is_framed=True)]
    return [*(Region("table", box_of(words), words=words) for words in tables), *_rest(regions, tables, page)]


def _framed(free: FreeWords) -> list[list[Word]]:
    """Take the words of each grid of drawn lines that holds a table."""
    tables = []
    for frame in find_frames(free.page):
        words = free.within(frame)
        if len(words) < _FEWEST_WORDS:
            continue
        is_labelled = free.share_labelled(words, "table") > 1 / 2 and not has_drawing(words, free.page)
        if is_labelled or is_table(words, free, fewest_rows=2):
            free.take(words)
            tables.append(words)
    return tables


def _has_rows(words: list[Word]) -> bool:
    return sum(map(is_row, phrase_lines([word for word in words if word.turn == 0], Rules([])))) > 1


def _goes_on_from(framed: list[Word], rest: list[Word]) -> bool:
    """Return whether the words outside a frame are more rows or columns of its table."""
    left, top, right, bottom = box_of(framed)
    baselines = sorted({word.baseline for word in framed})
    beside = [word for word in rest if top < word.baseline < bottom]
    level = [
        word
        for word in beside
        if bisect(baselines, word.baseline + _SAME_BASELINE * word.size)
        > bisect(baselines, word.baseline - _SAME_BASELINE * word.size)
    ]
    if beside:
        return 3 * len(level) > 2 * len(beside)
    lines = phrase_lines([word for word in rest if word.turn == 0], Rules([]))
    return any(is_row(line) and left < line[-1].centre and line[0].centre < right for line in lines)


def _rest(regions: list[Region], tables: list[list[Word]], page: PageWords) -> list[Region]:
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
        for word in words:
            parts[bisect(tops, word.box[1]), word.block * was_table, word.turn].append(word)
        kept += [
            Region("text" if was_table else region.label, box_of(own), words=own) for own in parts.values()
        ]
    return kept
