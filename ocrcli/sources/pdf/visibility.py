"""Finds the characters that a page does not show, and the words that it shows twice in one place."""

from collections import defaultdict
from itertools import accumulate, groupby

import pymupdf

from ocrcli.core.geometry import Box
from ocrcli.core.words import LEVELLING
from ocrcli.sources.pdf.text_ink import TextInk
from ocrcli.sources.pdf.words import PdfWord, part_of

# Of a glyph's ink. A descender or a capital's top that stands out from under a bar has about a quarter.
_LEAST_SHOWN = 0.4
_MOST_CROSSED = 2  # letters in a row that one thin line can cover
_DOUBLE_OFFSET = 0.15  # ems. A second copy of a word that is nearer is fake bold or a shadow
_ROW_HEIGHT = 8  # points. Words are indexed by row, so that few pairs are compared


def mark_hidden(words: list[PdfWord], page: pymupdf.Page, zoom: float) -> list[PdfWord]:
    """Return the words with `hidden` set on those that do not show. One that shows in part is split.

    `page` is unrotated, and `zoom` is the pixels to a point at which its smallest type can be read.
    """
    if all(word.hidden for word in words):
        return words
    ink = TextInk(page, zoom)
    judged: list[PdfWord] = []
    for word in words:
        before = judged[-1] if judged and judged[-1].line == word.line else None
        # Where one glyph stands for several words, all but the first have no width.
        if before and all(glyph.is_filler for glyph in word.glyphs):
            word.hidden |= before.hidden
            judged.append(word)
            continue
        word.hidden = word.hidden or not ink.shows_any(word.box)
        is_whole = word.hidden or ink.shows_all(word.box)
        parts = [word] if is_whole else _split(word, ink)
        # Only amid text that shows: the letters of a scan would pass for thin lines over its old OCR layer.
        if parts[1:] or (before and not before.hidden):
            for part in parts:
                part.hidden = part.hidden and not _is_crossed(part, ink)
        judged += [word] if parts[1:] and not any(part.hidden for part in parts) else parts
    return judged


def without_doubles(words: list[PdfWord]) -> list[PdfWord]:
    """Return the words without the copies that are drawn a little to one side, for bold or a shadow."""
    seen: defaultdict[tuple[str, int], list[Box]] = defaultdict(list)
    kept = []
    for word in words:
        if not word.hidden:
            left, top, right, _ = word.level_box
            row, down = int(top / _ROW_HEIGHT), _DOUBLE_OFFSET * word.size
            across = min(down, (right - left) / 2)
            near = (box for step in (-1, 0, 1) for box in seen.get((word.text, row + step), ()))
            if any(abs(box[0] - left) < across and abs(box[1] - top) < down for box in near):
                continue
            seen[word.text, row].append(word.level_box)
        kept.append(word)
    return kept


def _split(word: PdfWord, ink: TextInk) -> list[PdfWord]:
    """Return a word cut into the stretches that show and those that do not."""
    verdicts: list[bool | None] = []
    for glyph in word.glyphs:
        box = LEVELLING[word.turn].inverse((glyph.left, glyph.top, glyph.right, glyph.bottom))
        # Equal glyphs in one place cannot be told apart. If they differ, its neighbours decide.
        found = {None if share is None else share >= _LEAST_SHOWN for share in ink.shares_shown(glyph, box)}
        verdicts.append(found.pop() if len(found) == 1 else None)
    # A glyph with no verdict goes with the one before it.
    first = next((verdict for verdict in verdicts if verdict is not None), True)
    shown = [*accumulate(verdicts, lambda before, own: before if own is None else own, initial=first)][1:]
    if len(set(shown)) == 1:
        word.hidden = not shown[0]
        return [word]
    parts = []
    for is_shown, stretch in groupby(zip(shown, word.glyphs, strict=True), key=lambda pair: pair[0]):
        parts.append(part := part_of(word, [glyph for _, glyph in stretch]))
        part.hidden |= not is_shown
    return [part for part in parts if part.text]


def _is_crossed(word: PdfWord, ink: TextInk) -> bool:
    """Return whether a sign or a narrow letter is covered only by accident, by a rule or a stamp."""
    is_short = sum(map(str.isalnum, word.text)) <= _MOST_CROSSED
    return word.painted and is_short and ink.is_only_crossed(word.box, word.size)
