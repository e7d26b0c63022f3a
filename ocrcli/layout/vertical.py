"""Finds Chinese and Japanese that is written downwards, and turns it so that it can be read as level text.

A PDF places such text a glyph at a time, or sets a font's vertical mode. Either way a column's glyphs are
drawn one after another, which tells them from a table's cells and from level lines that happen to align.
"""

import re
from dataclasses import replace
from itertools import pairwise

from ocrcli.core.geometry import Size, Transform, grown
from ocrcli.core.lines import Line, words_of
from ocrcli.core.words import ASCENT, PageWords, Word, box_of, by_line, plain, usual_size
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.prose import layer_block
from ocrcli.layout.regions import Region

_SIDEWAYS = 270  # the turn of Latin words in a column, and so of the column itself
_FEWEST_GLYPHS = 10  # in a column, on a page that is mostly level. A table's narrow head has fewer
# In ems.
_WIDEST = 1.6  # a glyph, or two or three digits set upright as one
_OFF_CENTRE = 0.65  # a stop may be drawn in a corner of its square
_TIGHT = 0.4  # between the glyphs of running text
_WIDEST_GAP = 3  # within a column, as between a title and an author's name
_SPACE, _SQUARE_SPACE = 0.2, 0.65  # at the least, between Latin words and beside a square glyph
_NEXT_COLUMN = 1.6  # the widest gap between two columns of one passage

_SAME_SIZE = 1.12  # times another size of type. Larger type than the body's is a heading's
_RUBY = 0.65  # of the body's type, at the most
_LONGEST_HEADING = 40  # characters
_SQUARE = re.compile(
    "[\u2e80-\u9fff\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe4f\uff00-\uffef\U00020000-\U0003ffff]"
)
# Each vertical form of a stop or a bracket, with its ordinary form. NFKC would make ASCII of some.
_LEVEL_FORMS = str.maketrans(
    "\ufe10\ufe11\ufe12\ufe13\ufe14\ufe15\ufe16\ufe17\ufe18\ufe19\ufe30\ufe31\ufe32\ufe35\ufe36\ufe37"
    "\ufe38\ufe39\ufe3a\ufe3b\ufe3c\ufe3d\ufe3e\ufe3f\ufe40\ufe41\ufe42\ufe43\ufe44\ufe47\ufe48",
    "\uff0c\u3001\u3002\uff1a\uff1b\uff01\uff1f\u3016\u3017\u2026\u2025\u2014\u2013\uff08\uff09\uff5b"
    "\uff5d\u3014\u3015\u3010\u3011\u300a\u300b\u3008\u3009\u300c\u300d\u300e\u300f\uff3b\uff3d",
)


def find_columns(page: PageWords) -> list[list[Word]]:
    """Return the page's columns of vertical writing, each from the top down."""
    if not any(not word.text.isascii() and _SQUARE.match(word.text) for word in page.words):
        return []
    # A passage is the columns that are drawn with no level text between them.
    passages: list[list[list[Word]]] = [[]]
    for piece in by_line(page.words):
        (left, _, right, _), columns = box_of(piece), passages[-1]
        if piece[0].turn not in (0, None, _SIDEWAYS) or right - left > _WIDEST * piece[0].size:
            passages.append([])
        elif columns and _is_under(columns[-1][-1], piece[0]):
            columns[-1] += piece
        else:
            columns.append([*piece])
    is_vertical_page = 2 * sum(_stacked(c) for p in passages for c in p) > sum(
        len(w.text) for w in page.words
    )
    fewest = 2 if is_vertical_page else _FEWEST_GLYPHS
    found = []
    for columns in passages:
        if any(_stacked(column) >= fewest for column in columns):
            found += _without_strays(columns)
    return found


def _is_under(above: Word, word: Word) -> bool:
    em = max(above.size, word.size)
    is_centred = abs(word.box[0] + word.box[2] - above.box[0] - above.box[2]) / 2 < _OFF_CENTRE * em
    return is_centred and word.box[3] > above.box[1] and word.box[1] - above.box[3] < _WIDEST_GAP * em


def _stacked(column: list[Word]) -> int:
    """Return how many of a column's characters are square, and stand close under another."""
    within = sum(len(_SQUARE.findall(word.text[1:])) for word in column if word.turn != 0)
    close = (b for a, b in pairwise(column) if b.box[1] - a.box[3] < _TIGHT * b.size)
    return within + sum(bool(_SQUARE.match(word.text)) for word in close)


def _without_strays(columns: list[list[Word]]) -> list[list[Word]]:
    """Drop a page's number and a table's cells. A column of one glyph is kept if it is beside a long one."""
    long = [box_of(column) for column in columns if _stacked(column)]
    reaches = [grown(box_of(column), _NEXT_COLUMN * column[0].size, 0) for column in columns]
    beside = neighbours(reaches, long)
    return [column for column, near in zip(columns, beside, strict=True) if near or _is_spaced_title(column)]


def _is_spaced_title(column: list[Word]) -> bool:
    gaps = [b.box[1] - a.box[3] < b.size and _SQUARE.match(b.text) for a, b in pairwise(column)]
    return bool(gaps) and all(gaps)


def levelling(size: Size) -> Transform:
    """Return the map that makes columns level lines, with the rightmost at the top."""
    return Transform.rotation(_SIDEWAYS, size)


def levelled_regions(columns: list[list[Word]], size: Size) -> list[Region]:
    """Return the columns' passages, headings and ruby, in no order, on the page as `levelling` turns it."""
    lines = [_levelled(column, number, levelling(size)) for number, column in enumerate(columns)]
    lines.sort(key=lambda line: line.baseline)
    body = usual_size(word for line in lines for word in line.words)
    ruby = [line for line in lines if line.size < _RUBY * body]
    lines = [line for line in lines if line.size >= _RUBY * body]
    boxes = [line.box for line in lines]
    above = [(left, top - _NEXT_COLUMN * (bottom - top), right, top) for left, top, right, bottom in boxes]
    passages: list[list[Word]] = []  # for each line, the words of its passage
    for place, (line, near) in enumerate(zip(lines, neighbours(above, boxes), strict=True)):
        like = [n for n in near if n < place and 1 / _SAME_SIZE < lines[n].size / line.size < _SAME_SIZE]
        passages.append(passages[like[-1]] if like else [])
        passages[-1] += line.words
    regions = []
    for words in {id(words): words for words in passages}.values():
        is_heading = usual_size(words) > _SAME_SIZE * body and len(plain(words)) < _LONGEST_HEADING
        regions.append(Region("paragraph_title" if is_heading else "text", box_of(words), words=words))
    if ruby:
        block = layer_block("text", ruby, " ".join(line.text for line in ruby))
        block.running = True
        regions.append(Region("aside_text", block.bbox, words=words_of(ruby), blocks=[block]))
    return regions


def _levelled(column: list[Word], number: int, to_level: Transform) -> Line:
    """Return a column as a level line, whose words all have its size and its baseline."""
    size = usual_size([word for word in column if _SQUARE.match(word.text)] or column)
    _, top, _, bottom = to_level(box_of(column))
    baseline = (top + bottom - size) / 2 + ASCENT * size
    words = []
    for word, spaced in zip(column, [False, *(_is_spaced(*pair) for pair in pairwise(column))], strict=True):
        level = replace(word, box=to_level(word.box), size=size, baseline=baseline, turn=0, line=number)
        level.text, level.spaced = word.text.translate(_LEVEL_FORMS), spaced
        words.append(level)
    return Line(words)


def _is_spaced(above: Word, word: Word) -> bool:
    gap = (word.box[1] - above.box[3]) / word.size
    if _SQUARE.match(word.text) or _SQUARE.match(above.text[-1]):
        return gap > _SQUARE_SPACE
    return word.spaced or gap > _SPACE
