"""Finds the listings on a scan. A fixed pitch is not enough there, as tills and typewriters have one."""

import re
from itertools import groupby
from operator import attrgetter

from ocrcli.core.lines import Line, words_of
from ocrcli.core.words import PageWords, box_of, by_line
from ocrcli.layout.prose import is_fixed_pitch, looks_like_code
from ocrcli.layout.regions import Region

_SURE_SIGN = re.compile(r"</\w|<\w[^<>]*>$|[{}]$|[)\]];$|=.*;$|[a-z]_[a-z]+\(|\w\(\)|[a-z]{2}\.[a-z]+\(")
_FEWEST_LINES = 3
_SENTENCE = 6  # words on a line


def find_listings(page: PageWords) -> list[Region]:
    """Return a region for each run of paragraphs that may be code, if it is so as a whole."""
    level = (word for word in page.words if word.turn == 0)
    paragraphs = [[*map(Line, by_line(own))] for _, own in groupby(level, attrgetter("block"))]
    runs = (
        [line for own in run for line in own] for may_be, run in groupby(paragraphs, _may_be_code) if may_be
    )
    found = (
        words_of(lines) for lines in map(_trimmed, runs) if len(lines) >= _FEWEST_LINES and _is_code(lines)
    )
    return [Region("algorithm", box_of(words), words=words) for words in found]


def _may_be_code(lines: list[Line]) -> bool:
    return is_fixed_pitch(words_of(lines)) or _has_sure_signs(lines)


def _trimmed(lines: list[Line]) -> list[Line]:
    """Return the lines without the sentences that stand close above or below, in another type."""
    places = [n for n, line in enumerate(lines) if len(line.words) < _SENTENCE or _may_be_code([line])]
    return lines[places[0] : places[-1] + 1] if places else []


def _is_code(lines: list[Line]) -> bool:
    has_small_letters = 2 * sum(not line.text.isupper() for line in lines) > len(lines)
    has_statements = any(line.words[1:] for line in lines)  # a chart's labels may be names from code
    return _has_sure_signs(lines) or (has_small_letters and has_statements and looks_like_code(lines))


def _has_sure_signs(lines: list[Line]) -> bool:
    return 2 * sum(bool(_SURE_SIGN.search(line.text)) for line in lines) >= len(lines)
