"""Finds the line numbers in the margin of a pleading, a bill or a manuscript.

A table's rows and a list's items are numbered too. So there must be evidence: sentences run on from one
numbered line to the next, or the page is pleading paper.
"""

import re
from bisect import bisect_left
from itertools import pairwise

from ocrcli.core.document import Block
from ocrcli.core.geometry import grown
from ocrcli.core.lines import Line, find_lines
from ocrcli.core.words import PageWords, Word, box_of, by_line
from ocrcli.layout.neighbours import neighbours

_LEFT, _RIGHT = 0, 2  # places in a box
_NUMBER = re.compile("[0-9]{1,5}")
_STOP = re.compile(r"[.;:](?!\w)|[\u3002\uff0c]")
_STEPS = (1, 5, 10)  # lines from one number to the next
_FEWEST = 3  # numbers
_MOST_SERIES = 8  # that are tried. Text has a few at the most, and a table may have hundreds
_FEWEST_WORDS = 5  # of a line that shows where the margin ends
# In ems.
_CLEAR = 2  # above and below the numbers, where no such line may cross their column
_ALIGNED = 1.0  # between the middles of two numbers, one of which may have another digit
_REACH = 12  # from the numbers to an indented line
_SAME_BASELINE = 0.4
_TAB = 2.5  # no space in prose is this wide
_SHORTEST_FULL_LINE = 14

_FULL = 0.8  # of the longest line's length
_LEAST_RUNNING = 0.25  # of the numbered lines, which must begin in mid-sentence
_LEAST_STOPPED = 0.1  # of the lines, in which a sentence or a clause must end
_PLEADING_LINES = range(24, 33)  # on a sheet, as courts prescribe
_LEAST_HEIGHT = 0.65  # of the page's, that a pleading's numbers and the rule beside them span


def find_line_numbers(page: PageWords) -> list[list[Word]]:
    """Return each series of line numbers, from the top down."""
    lines = [line for line in by_line(page.words) if line[0].turn == 0]
    ends = dict.fromkeys(w for line in lines for w in (line[0], line[-1]) if _NUMBER.fullmatch(w.text))
    candidates = sorted(_series([*ends]), key=len, reverse=True)[:_MOST_SERIES]
    if not candidates:
        return []
    numbers = {word for series in candidates for word in series}
    texts = [text for line in lines if (text := [word for word in line if word not in numbers])]
    return [
        series
        for series in candidates
        if not _numbers_rows(series, texts, page)
        and (_is_pleading_paper(series, page) or _is_beside_prose(series, texts))
    ]


def line_numbers_block(series: list[Word]) -> Block:
    """Return a margin block with a number on each line, which is how `margins` knows it again."""
    content = "\n".join(word.text for word in series)
    return Block(type="header", bbox=box_of(series), content=content, source="text-layer")


def _series(numbers: list[Word]) -> list[list[Word]]:
    """Return the stretches of numbers that stand one under another and count up in even steps."""
    columns: list[list[Word]] = []
    for word in sorted(numbers, key=_middle):
        if not columns or _middle(word) - _middle(columns[-1][0]) > _ALIGNED * word.size:
            columns.append([])
        columns[-1].append(word)
    found: list[list[Word]] = []
    for column in columns:
        found.append([])
        for word in sorted(column, key=lambda word: word.baseline):
            last = found[-1]
            steps = _STEPS if len(last) < 2 else (_step(last),)
            if last and int(word.text) - int(last[-1].text) not in steps:
                found.append([])
            found[-1].append(word)
    return [series for series in found if len(series) >= _FEWEST]


def _middle(word: Word) -> float:
    return (word.box[0] + word.box[2]) / 2


def _step(series: list[Word]) -> int:
    return int(series[1].text) - int(series[0].text)


def _numbers_rows(series: list[Word], texts: list[list[Word]], page: PageWords) -> bool:
    """Return whether numbers are a table's: rules run between them, or most have cells beside them."""
    left, top, right, bottom = box_of(series)
    if any(rule[0] < left and rule[2] > right and top < rule[1] < bottom for rule in page.rules):
        return True
    boxes = [*map(box_of, texts)]
    rows = neighbours([(0, word.box[1], page.size[0], word.baseline) for word in series], boxes)
    narrow = _SHORTEST_FULL_LINE * series[0].size / 2
    with_cells = sum(len(row) > 1 and any(boxes[n][2] - boxes[n][0] < narrow for n in row) for row in rows)
    return 2 * with_cells > len(series)


def _is_pleading_paper(series: list[Word], page: PageWords) -> bool:
    """Return whether numbers run down the page's edge beside a rule, whatever is typed next to them."""
    if series[0].text != "1" or int(series[-1].text) != len(series) or len(series) not in _PLEADING_LINES:
        return False
    (left, top, right, bottom), em, least = box_of(series), series[0].size, _LEAST_HEIGHT * page.size[1]
    has_rule = any(rule[3] - rule[1] > least and 0 < rule[0] - right < _TAB * em for rule in page.rules)
    is_outermost = not any(w.box[2] < left and w.turn == 0 and top < w.baseline < bottom for w in page.words)
    return bottom - top > least and has_rule and is_outermost


def _is_beside_prose(series: list[Word], texts: list[list[Word]]) -> bool:
    """Return whether numbers count lines from a margin. A list's stand under the text that leads in to it."""
    left, top, right, bottom = grown(box_of(series), 0, _CLEAR * series[0].size)
    long = (box_of(text) for text in texts if len(text) >= _FEWEST_WORDS)
    is_in_text = any(
        box[0] < left + 1 and box[2] > right and box[3] > top and box[1] < bottom for box in long
    )
    return not is_in_text and any(_counts_prose(series, texts, side) for side in (_LEFT, _RIGHT))


def _counts_prose(series: list[Word], texts: list[list[Word]], side: int) -> bool:
    """Return whether numbers count the lines of running prose. `side` is the text's edge that faces them."""
    lines, step = _lines_beside(series, texts, side), _step(series)
    baselines = [line.baseline for line in lines]
    places = [bisect_left(baselines, word.baseline - _SAME_BASELINE * word.size) for word in series]
    longest = max((line.box[2] - line.box[0] for line in lines), default=0)
    running = sum(
        place - before == step and place < len(lines) and _runs_on(lines[place - 1], lines[place], longest)
        for before, place in pairwise(places)
    )
    has_sentences = sum(bool(_STOP.search(line.text)) for line in lines) >= _LEAST_STOPPED * len(lines)
    return has_sentences and running >= max(
        _FEWEST - (step > 1), _LEAST_RUNNING * min(len(series), len(lines))
    )


def _lines_beside(series: list[Word], texts: list[list[Word]], side: int) -> list[Line]:
    left, top, right, bottom = box_of(series)
    words: list[Word] = []
    for text in texts:
        gap, em = text[0].box[0] - right if side == _LEFT else left - text[-1].box[2], text[0].size
        if top < text[0].baseline < bottom + em and 0 < gap < _REACH * em:
            words += text
    return find_lines(words)


def _runs_on(above: Line, line: Line, longest: float) -> bool:
    """Return whether a line goes on with a sentence that filled the line above it."""
    width, first = above.box[2] - above.box[0], line.words[0].text[0]
    is_full = width > max(_FULL * longest, _SHORTEST_FULL_LINE * above.size)
    has_cells = len(above.split_at_gaps(_TAB)) > 1
    return is_full and not (has_cells or above.text.endswith(".")) and first.isalpha() and not first.isupper()
