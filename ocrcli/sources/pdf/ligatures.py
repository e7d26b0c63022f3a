"""Finds the ligatures whose Unicode map gives the wrong letters, and restores those that spell a word."""

import re
from collections import Counter, defaultdict
from itertools import product
from statistics import median

from ocrcli.core.word_list import is_english
from ocrcli.sources.pdf.glyph_shapes import FontCheck, Shape, usual_advance
from ocrcli.sources.pdf.glyphs import Glyph
from ocrcli.sources.pdf.words import PdfWord, spelt_out

_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl", "ft", "ti", "tt", "tf", "tti", "ttf", "fj", "Th")
# In ems of a font as wide as Times. A letter that is wider than this is all that is left of a ligature.
_WIDEST = {"f": 0.49, "t": 0.49, "i": 0.43, "l": 0.43, "h": 0.85, "T": 0.9} | dict.fromkeys("!()[]", 0.49)
# What office programs leave of the ligatures ti, tt, ft, tf and tti.
_ODD_LETTER = re.compile("(?<=[a-z])[ƟƩŌƞƫĬİ]|[ƟƩƫ](?=[a-z])")
_NON_LETTER_IN_WORD = re.compile(r"(?<=[a-z])[!-&(-+0-Z\[-^{-~](?=[a-z])")
_LETTERS = re.compile(r"[^\W\d_]+")
_SHORT_LETTERS = frozenset("acemnorsuvwxz")
_LEAST_ASCENDER = 0.06  # ems above the short letters. Every ligature has one, and a small capital has none
_SAME_ADVANCE = 0.02  # ems, which allows for rounding
_WIDTH_RANGE = (0.65, 1.3)  # of its letters' advances in Times, which allows for other designs
_MOST_LIGATURES = 2  # in one word
_LEAST_ENGLISH = 0.5  # of a font's words with a doubtful glyph. If fewer spell English, they do so by chance


def broken_ligatures(word: PdfWord, font: FontCheck, shapes: dict[str, Shape]) -> list[int]:
    """Return the places of the glyphs that look like ligatures, but claim to be one character."""
    odd = [] if word.text.isascii() else _ODD_LETTER.findall(word.text)
    places = [place for place, glyph in enumerate(word.glyphs) if glyph.text in odd] if odd else []
    if word.turn is None or font.fixed_pitch:
        return places
    em, signs = (
        font.stretch * word.size,
        [] if word.text.isalpha() else _NON_LETTER_IN_WORD.findall(word.text),
    )
    for place, glyph in enumerate(word.glyphs):
        if (text := glyph.text) not in _WIDEST and not signs:
            continue
        is_wide = text in _WIDEST and glyph.right - glyph.left > _WIDEST[text] * em
        if (is_wide and (text.isalpha() or text in signs) and _is_too_wide(place, word, shapes)) or (
            text in signs and _is_out_of_place(glyph, word, font, shapes)
        ):
            places.append(place)
    return places


def restore_ligatures(doubtful: dict[PdfWord, list[int]], font: FontCheck) -> None:
    """Put right the words of one font whose glyphs at these places prove to be ligatures."""
    spellings = {word: _english_spellings(word, places, font) for word, places in doubtful.items()}
    if sum(map(bool, spellings.values())) < _LEAST_ENGLISH * len(spellings):
        return
    # What a glyph stands for in one word settles it in names, and where two ligatures would make a word.
    known: defaultdict[tuple[str, float], set[str]] = defaultdict(set)
    for word, places in doubtful.items():
        if len(spellings[word]) == 1:
            for place, letters in zip(places, spellings[word][0], strict=True):
                known[_identity(word, place)] |= _look_alikes(letters, word.glyphs[place])
    for word, places in doubtful.items():
        found = spellings[word]
        if len(found) != 1 and len(places) <= _MOST_LIGATURES:
            found = [*product(*(known[_identity(word, place)] for place in places))]
        if len(found) == 1:
            word.text, word.bad_encoding = spelt_out(_with_letters(word, places, found[0])), None


def _identity(word: PdfWord, place: int) -> tuple[str, float]:
    return word.glyphs[place].text, round(_advance(word.glyphs[place], word), 2)


def _look_alikes(letters: str, glyph: Glyph) -> set[str]:
    """Return a ligature, with any other that a glyph of the same width and the same claim may be."""
    is_either = letters[0] == "f" and letters[-1] in "il" and glyph.text != letters[-1]
    return {f"{letters[:-1]}i", f"{letters[:-1]}l"} if is_either else {letters}


def _english_spellings(word: PdfWord, places: list[int], font: FontCheck) -> list[tuple[str, ...]]:
    """Return each choice of letters for the glyphs at these places that makes a word English."""
    if len(places) > _MOST_LIGATURES or word.turn is None:
        return []
    choices = product(*(_fitting(word.glyphs[place], font.stretch * word.size) for place in places))
    found = [letters for letters in choices if _is_english_with(word, places, letters)]
    capital = (word.glyphs[0].text.upper(),)  # a font with small capitals may map a capital to lower case
    is_capital = places == [0] and capital in (("F",), ("T",)) and _is_english_with(word, places, capital)
    return found or [capital] * is_capital


def _fitting(glyph: Glyph, em: float) -> list[str]:
    """Return the ligatures that are about as wide as a glyph, and that hold the letter it claims to be."""
    letter = glyph.text if glyph.text in _WIDEST and glyph.text.isalpha() else ""
    advance, (least, most) = (glyph.right - glyph.left) / em, _WIDTH_RANGE
    return [text for text in _LIGATURES if letter in text and least < advance / usual_advance(text) < most]


def _with_letters(word: PdfWord, places: list[int], letters: tuple[str, ...]) -> list[str]:
    changes = dict(zip(places, letters, strict=True))
    return [changes.get(place, glyph.text) for place, glyph in enumerate(word.glyphs)]


def _is_english_with(word: PdfWord, places: list[int], letters: tuple[str, ...]) -> bool:
    """Return whether these letters make English of the parts of a word that they stand in."""
    texts = _with_letters(word, places, letters)
    starts = [len("".join(texts[:place])) for place in places]
    parts = _LETTERS.finditer("".join(texts))
    return all(is_english(part[0]) for part in parts if any(part.start() <= at < part.end() for at in starts))


def _is_too_wide(place: int, word: PdfWord, shapes: dict[str, Shape]) -> bool:
    """Return False for a wide letter that is a small capital, or whose whole word is stretched."""
    glyph, others = word.glyphs[place], word.glyphs[:place] + word.glyphs[place + 1 :]
    if not others or any(following.is_filler for following in others[place : place + 1]):
        return False
    tops = [(other.baseline - other.top) / word.size for other in others if other.text in _SHORT_LETTERS]
    tops = tops or [shape.top for text, shape in shapes.items() if text in _SHORT_LETTERS]
    if tops and (glyph.baseline - glyph.top) / word.size < median(tops) + _LEAST_ASCENDER:
        return False
    letters = [other for other in others if other.text.isascii() and other.text.isalpha()]
    stretches = [_advance(other, word) / usual_advance(other.text) for other in letters]
    return bool(letters) and _advance(glyph, word) > _WIDEST[glyph.text] * min(stretches)


def _is_out_of_place(glyph: Glyph, word: PdfWord, font: FontCheck, shapes: dict[str, Shape]) -> bool:
    """Return whether a digit or sign has the wrong shape, as where it stands for "ti" in "informa5on"."""
    peers = "0123456789" if glyph.text.isdecimal() else glyph.text
    advances = Counter(round(shapes[text].advance, 2) for text in peers if text in shapes)
    usual, count = advances.most_common(1)[0] if advances else (0, 0)
    is_tabular = count > advances.total() / 2  # most digits have one width
    has_odd_width = is_tabular and abs(_advance(glyph, word) - usual) > _SAME_ADVANCE
    return has_odd_width or glyph.text in font.doubtful_characters


def _advance(glyph: Glyph, word: PdfWord) -> float:
    return (glyph.right - glyph.left) / word.size
