"""Finds the characters that a page does not show, and the words that it shows twice in one place."""

from collections import defaultdict
from itertools import accumulate, groupby, product

import pymupdf

from ocrcli.core.words import LEVELLING
from ocrcli.sources.limits import largest_zoom
from ocrcli.sources.pdf.adapter.drawing import Drawing
from ocrcli.sources.pdf.text_ink import TextInk
from ocrcli.sources.pdf.words import PdfWord, part_of

# Of a glyph's ink. A descender or a capital's top that stands out from under a bar has about a quarter.
_LEAST_SHOWN = 0.4
_LEAST_SHOWN_ALONG = 0.3  # if each glyph has this much, the word is cut along its length, as by a small field
_MOST_CROSSED = 2  # letters in a row that one thin line can cover
_DOUBLE_OFFSET = 0.15  # ems. A second copy of a word that is nearer is fake bold or a shadow
_COARSE_EM, _FINE_EM = 9.9, 14  # pixels to the em of the page's smaller type
_FINE_ZOOM = 2.75  # pixels to a point, at the least, at which part of a letter can be judged
_CELL = 8  # points. Words are indexed on a grid, so that few pairs are compared


def mark_hidden(words: list[PdfWord], page: pymupdf.Page, drawn: Drawing | None) -> list[PdfWord]:
    """Return the words with `hidden` set on those that do not show. One that shows in part is split.

    `page` is unrotated. `drawn` is any drawing of it in that state, which saves making one.
    """
    if all(word.hidden for word in words):
        return words
    # Most pages hide nothing, which a coarse drawing is enough to show.
    sizes = sorted(word.size for word in words if not word.hidden)
    small, most = sizes[len(sizes) // 4], largest_zoom(page.rect.width, page.rect.height)
    if not drawn or drawn.zoom < _COARSE_EM / small:
        display_list = drawn.display_list if drawn else page.get_displaylist()
        drawn = Drawing.of(display_list, min(max(_COARSE_EM / small, 1), most))
    ink = TextInk(drawn)
    if ink.is_all_shown and all(ink.shows_any(word.box) for word in words if not word.hidden):
        return words
    ink = TextInk(Drawing.of(drawn.display_list, min(max(_FINE_EM / small, _FINE_ZOOM), most)))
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
    seen: defaultdict[str, dict[tuple[int, int], list[tuple[float, float]]]] = defaultdict(dict)
    kept = []
    for word in words:
        if not word.hidden:
            left, top, right, _ = word.level_box
            down = _DOUBLE_OFFSET * word.size
            across, column, row = min(down, (right - left) / 2), int(left / _CELL), int(top / _CELL)
            if copies := seen[word.text]:
                places = product(range(column - 1, column + 2), range(row - 1, row + 2))
                near = (corner for place in places for corner in copies.get(place, ()))
                if any(abs(x - left) < across and abs(y - top) < down for x, y in near):
                    continue
            copies.setdefault((column, row), []).append((left, top))
        kept.append(word)
    return kept


def _split(word: PdfWord, ink: TextInk) -> list[PdfWord]:
    """Return a word cut into the stretches that show and those that do not."""
    verdicts: list[bool | None] = []
    least = 1.0
    for glyph in word.glyphs:
        box = LEVELLING[word.turn].inverse((glyph.left, glyph.top, glyph.right, glyph.bottom))
        # Equal glyphs in one place cannot be told apart. If they differ, its neighbours decide.
        shares = ink.shares_shown(glyph, box)
        found = {None if share is None else share >= _LEAST_SHOWN for share in shares}
        least = min([least, *(share for share in shares if share is not None)])
        verdicts.append(found.pop() if len(found) == 1 else None)
    # A glyph with no verdict goes with the one before it.
    first = next((verdict for verdict in verdicts if verdict is not None), True)
    shown = [*accumulate(verdicts, lambda before, own: before if own is None else own, initial=first)][1:]
    if len(set(shown)) == 1 or least >= _LEAST_SHOWN_ALONG:
        word.hidden = not any(shown)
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
