"""Closes up letter-spaced words, whose gaps would be taken for spaces."""

import re
from itertools import groupby, pairwise
from statistics import fmean, median_low

from ocrcli.core.word_list import is_english
from ocrcli.sources.pdf.glyphs import Glyph

_LETTER = "[A-Za-z\xc0-\u052f]"  # of the alphabets that part their words with spaces
_TWO_LONE_LETTERS = re.compile(f" {_LETTER} {_LETTER} ")
_ONE_LETTER = re.compile(_LETTER)
_VOWEL = re.compile("[aeiouy]|[^\x00-\x7f]")
# In ems.
_LEAST_SPACING = 0.03  # letters that are nearer on average are set solid
_WIDEST_SPACING = 0.7  # letters that are further apart are a table's cells
_WORD_SPACE = 0.14  # a gap that is this much wider than the others parts two words

_LEAST_LETTERS = 0.55  # of the characters. Fewer make a formula or a row of figures
_SHORTEST_WORD, _SHORTEST_UNKNOWN_WORD = 4, 5  # fewer letters may be variables or initials

_Token = list[Glyph]


def closed_up(glyphs: list[Glyph]) -> list[Glyph]:
    """Return a level line's glyphs without the spaces between the letters of one word."""
    if not _TWO_LONE_LETTERS.search(f" {''.join([glyph.text for glyph in glyphs])} "):
        return glyphs
    runs = [[*run] for _, run in groupby(glyphs, key=lambda glyph: glyph.text.isspace())]
    tokens = [place for place, run in enumerate(runs) if not run[0].text.isspace()]
    for is_loose, group in groupby(tokens, key=lambda place: _is_loose(runs[place])):
        places = [*group]
        if is_loose and places[1:]:
            for space in _false_spaces(runs, places):
                runs[space] = []
    return _in_one_span([glyph for run in runs for glyph in run])


def _false_spaces(runs: list[_Token], places: list[int]) -> list[int]:
    """Return the places of the spaces inside words, among the loosely set runs at `places`."""
    glyphs = [glyph for place in places for glyph in runs[place]]
    spacing = median_low(_gap(*pair) for pair in pairwise(glyphs))
    if spacing > _WIDEST_SPACING:
        return []
    spaces = [place - 1 for place in places[1:]]
    edges = [at for at in (places[0] - 1, places[-1] + 1) if 0 < at < len(runs) - 1]
    guessed = {at for at in (*spaces, *edges) if all(glyph.is_guessed for glyph in runs[at])}
    narrow = {at for at in (*spaces, *edges) if _width(runs, at) < spacing + _WORD_SPACE}
    # Where the file has wide spaces between the words and none between the letters, it is right.
    if narrow.issubset(spaces) and narrow == guessed.intersection(spaces) and 1 < len(narrow) < len(spaces):
        return [*narrow]
    is_typed = len(guessed.intersection(spaces)) <= len(spaces) / 2
    false = narrow if is_typed else narrow & guessed
    # Letters that are spaced just like the words beside them are words too, as in "keys C A G E or D".
    letters = sum(bool(_ONE_LETTER.match(glyph.text)) for glyph in glyphs)
    if not false.isdisjoint(edges) or letters < _LEAST_LETTERS * len(glyphs):
        return []
    text = "".join(
        glyph.text for at in range(places[0], places[-1] + 1) if at not in false for glyph in runs[at]
    )
    return [*false] if _are_words(re.findall(r"[^\W\d_]+", text), is_typed) else []


def _are_words(words: list[str], is_typed: bool) -> bool:
    """Return whether closing up gives words. Spaces that were typed are dropped only for English ones."""
    long = [word for word in words if len(word) >= _SHORTEST_WORD]
    if is_typed:
        return bool(long) and all(map(is_english, long))
    return any(is_english(word) or _may_be_word(word.lower()) for word in long)


def _may_be_word(letters: str) -> bool:
    """Return False for a row of choices, such as "A B C D E" or "Y N Y Y N"."""
    is_varied = len(set(letters)) > 2 and [*letters] != sorted(letters)
    return len(letters) >= _SHORTEST_UNKNOWN_WORD and is_varied and bool(_VOWEL.search(letters))


def _is_loose(token: _Token) -> bool:
    """Return whether a run is one letter, or a few that kerning has only brought nearer."""
    return len(token) == 1 or fmean(_gap(*pair) for pair in pairwise(token)) > _LEAST_SPACING


def _width(runs: list[_Token], space: int) -> float:
    """Return the gap between the runs on either side of a space."""
    return _gap(runs[space - 1][-1], runs[space + 1][0])


def _gap(before: Glyph, glyph: Glyph) -> float:
    return (glyph.left - before.right) / (before.span["size"] or 1)


def _in_one_span(glyphs: list[Glyph]) -> list[Glyph]:
    """Give neighbours of one style the same span. MuPDF begins a new one at each space that it guesses."""
    for place, glyph in enumerate(glyphs[1:], 1):
        span = glyphs[place - 1].span
        if all(span[key] == glyph.span[key] for key in ("font", "size", "color", "alpha", "char_flags")):
            glyphs[place] = glyph._replace(span=span)
    return glyphs
