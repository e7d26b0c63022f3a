"""Gives blocks and cells the styles of the words that they were made from."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise, starmap
from operator import attrgetter
from typing import NamedTuple

from ocrcli.core.document import REDACTED, Block, Cell
from ocrcli.core.lines import find_lines, is_spaced
from ocrcli.core.runs import TOKEN, carried, common, filled, runs_of
from ocrcli.core.words import GAP, LEVELLING, PLAIN, Style, Word, by_line
from ocrcli.layout.pictures.labels import find_labels, in_reading_order
from ocrcli.layout.regions import Region

_MOST_CODE = 0.7  # of a region's characters. With more in a fixed pitch, that is only its type
_SAME_BASELINE = 0.1  # ems. A word that is farther from its neighbour's is a script


def add_styles(region: Region) -> None:
    """Record on a region's finished blocks how its words are set."""
    words = region.words
    # A scan's bold type is told well enough to find headings by, but not word by word.
    if all(word.is_scanned or (word.style == PLAIN and not word.fixed_pitch) for word in words):
        return
    styles = _meant_styles(words, is_table=region.label == "table")
    if region.is_picture:  # whose labels are set in any type, and stress nothing by it
        styles = {word: Style(struck=style.struck, link=style.link) for word, style in styles.items()}
    places = sorted(range(len(words)), key=lambda place: _middle(words[place]))
    middles = [_middle(words[place]) for place in places]
    for block in region.blocks:
        left, top, right, bottom = block.bbox
        level = (words[n] for n in sorted(places[bisect_left(middles, top) : bisect_right(middles, bottom)]))
        own = [word for word in level if left <= (word.box[0] + word.box[2]) / 2 <= right]
        if all(styles[word] == PLAIN for word in own):
            continue
        if block.cells:
            _style_cells(block.cells, own, styles)
        else:
            _style_text(block, own, styles)


def _middle(word: Word) -> float:
    return (word.box[1] + word.box[3]) / 2


def _meant_styles(words: list[Word], is_table: bool) -> dict[Word, Style]:
    """Return each word's style, with what only its neighbours show: that it is code, or its link secret."""
    fixed = sum(len(word.text) for word in words if word.fixed_pitch)
    has_code = fixed < _MOST_CODE * sum(len(word.text) for word in words)
    # A target may spell out the words that were blacked out, and a link may cover those and its neighbours.
    secret = {
        w.style.link for pair in pairwise(words) if REDACTED in (pair[0].text, pair[1].text) for w in pair
    }
    styles = {}
    for word in words:
        style = word.style
        if style.link and style.link in secret:
            style = style._replace(link=None)
        if word.fixed_pitch and has_code and word.field is None and word.text.isascii():
            # A table's figures are given a fixed pitch only so that they line up.
            style = style._replace(code=not is_table or any(map(str.isalpha, word.text)))
        styles[word] = style
    return styles


def _printed_lines(block: Block, words: list[Word]) -> list[Sequence[Word]]:
    if block.type == "figure":
        return [line.words for label in in_reading_order(find_labels(words)) for line in label.lines]
    level = [line.words for line in find_lines([word for word in words if word.turn == 0])]
    return [*level, *by_line(word for word in words if word.turn != 0)]


def _text_of(word: Word) -> str:
    return GAP if word.bad_encoding else word.text


def _style_text(block: Block, words: list[Word], styles: dict[Word, Style]) -> None:
    if len({styles[word] for word in words}) == 1:
        block.runs = runs_of(block.content, [styles[words[0]]] * len(block.content))
        return
    text, found = list[str](), list[Style]()
    for line in _printed_lines(block, words):
        for word, has_space in zip(line, [bool(text), *starmap(is_spaced, pairwise(line))], strict=True):
            style = styles[word]
            if has_space:
                text.append(" ")
                found.append(style if found[-1:] == [style] else common([*found[-1:], style]))
            text.append(_text_of(word))
            found += [style] * len(text[-1])
    block.runs = runs_of(block.content, carried("".join(text), found, block.content))


class _Printed(NamedTuple):
    """A token as it is printed in a table."""

    bottom: float  # of the first word of its line, as the boxes of a line's words are uneven
    left: float
    place: int  # in its word
    styles: list[Style]  # of each character


def _style_cells(cells: list[Cell], words: list[Word], styles: dict[Word, Style]) -> None:
    """Give each token of the cells the style of the printed one that it must be. Cells have no boxes."""
    printed: defaultdict[str, list[_Printed]] = defaultdict(list)
    for text, token in _printed_tokens(words, styles):
        printed[text].append(token)
    found: list[list[Style | None]] = [[None] * len(cell.text) for cell in cells]
    wanted: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)  # a cell, and a place in its text
    for number in sorted(range(len(cells)), key=lambda number: (cells[number].row, cells[number].column)):
        for match in TOKEN.finditer(cells[number].text):
            wanted[match[0]].append((number, match.start()))
    for text, places in wanted.items():
        matches = _matched([cells[number] for number, _ in places], printed[text])
        for (number, start), own in zip(places, matches, strict=False):
            found[number][start : start + len(text)] = own
    for cell, cell_styles in zip(cells, found, strict=True):
        cell.runs = runs_of(cell.text, filled(cell_styles))


def _printed_tokens(words: list[Word], styles: dict[Word, Style]) -> Iterator[tuple[str, _Printed]]:
    """Yield a table's tokens, with their places when it is turned so that most of its words are level."""
    level = LEVELLING[Counter(word.turn for word in words).most_common(1)[0][0]]
    for line in by_line(words):
        are_apart = (
            is_spaced(a, b) or abs(a.baseline - b.baseline) > _SAME_BASELINE * a.size
            for a, b in pairwise(line)
        )
        bottom = level(line[0].box)[3]
        starts = [place for place, is_apart in enumerate(are_apart, 1) if is_apart]
        for start, end in pairwise([0, *starts, len(line)]):
            own = [styles[word] for word in line[start:end] for _ in _text_of(word)]
            left = level(line[start].box)[0]
            for match in TOKEN.finditer("".join(map(_text_of, line[start:end]))):
                yield match[0], _Printed(bottom, left, match.start(), own[match.start() : match.end()])


def _matched(cells: list[Cell], printed: list[_Printed]) -> list[list[Style]]:
    """Return the styles of each use of one token, given the cell of each use. Return none if in doubt.

    If a row uses it n times, those are the next n from the top. Within the row, the same holds from the left.
    """
    if all(token.styles == printed[0].styles for token in printed):
        return [token.styles for token in printed[:1]] * len(cells)
    by_rows = all(cell.row_span == 1 for cell in cells)  # if not, the same is done by columns
    if len(cells) != len(printed) or not (by_rows or all(cell.column_span == 1 for cell in cells)):
        return []
    band_of = attrgetter("row" if by_rows else "column")
    down, across = attrgetter("bottom", "left", "place"), attrgetter("left", "bottom", "place")
    tokens = iter(sorted(printed, key=down if by_rows else across))
    of_cell: dict[int, list[_Printed]] = {}
    for _, group in groupby(sorted(cells, key=band_of), key=band_of):
        band = [*group]
        in_band = iter(sorted(islice(tokens, len(band)), key=across if by_rows else down))
        for key, uses in groupby(band, key=id):
            of_cell[key] = sorted(islice(in_band, len([*uses])), key=down, reverse=True)
    return [of_cell[id(cell)].pop().styles for cell in cells]
