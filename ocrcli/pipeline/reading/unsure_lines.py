"""Has the VLM read the lines that the line reader was unsure of, and doubts what is still unsure then."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from PIL import Image
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ocrcli.core.document import table_text
from ocrcli.core.geometry import grown, share_inside, union, whole_pixels
from ocrcli.core.lines import words_of
from ocrcli.core.words import GAP, Word, box_of
from ocrcli.pipeline.checks.doubts import doubts_of
from ocrcli.pipeline.checks.readings import Problem, Reading, letters_in, marked_text
from ocrcli.pipeline.checks.scripts import lacking_script
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.queries import Query, Steps
from ocrcli.readers.lines.spelling import substance
from ocrcli.readers.lines.words import ReadLine

_CAUSES = "as happens with handwriting, and with a script that --lang has not added"
_UNSURE_WORD, _UNSURE_NUMBER = 0.6, 0.4  # confidences. Below them, most readings are wrong
_MOST_UNSURE = 0.05  # of a page's words. So few are stamps, signatures and specks, and flag no page
_ILLEGIBLE = 0.35  # likewise. With more it is the page that is in doubt, and the VLM has no more luck
_FEWEST_UNSURE = 3  # words
_NUMBER = re.compile(r"\d\D?\d")  # a lone digit that is unsure is more often a tick or a speck
# How much likelier a text is for being the VLM's. It knows words better than the line reader, but not digits.
_VLM_WORD, _VLM_NUMBER = math.log(30), math.log(2)
_SAME_LINE, _SAME_WORD = 50, 55  # rapidfuzz's scores, out of 100, for two readings of the same ink
# The lines are shown to the VLM one under another, as a small page.
_MOST_LINES = 12
_TYPE_SIZE, _LINE_STEP = 26, 44  # pixels
_MARGIN = (0.3, 0.15)  # ems, across and down
_TOKENS_A_LINE = 24  # for its tags


def check_unsure_lines(
    context: PageContext, lines: Sequence[ReadLine], readings: list[Reading]
) -> Steps[None]:
    """Correct the readings' unsure words where the VLM's fit the ink, and add a doubt for each other one."""
    figures = [reading.box for reading in readings if reading.is_picture]
    outside = (line for line in lines if not any(share_inside(line.box, box) > 1 / 2 for box in figures))
    body = dict.fromkeys(words_of(outside))
    words = [word for word in words_of(lines) if letters_in(word.text) and (word in body or _is_number(word))]
    unsure = [word for word in words if (word.confidence or 0) < _UNSURE_WORD]
    unread = [word for word in body if word.text == GAP]
    if len(unsure) + len(unread) > max(_ILLEGIBLE * (len(words) + len(unread)), _FEWEST_UNSURE):
        context.doubt(f"the line reader could not read much of the text, {_CAUSES}", box_of(unsure + unread))
        return
    for word in unread:
        context.doubt(f"the line reader could not read some writing, {_CAUSES}", word.box)

    def in_doubt(own: list[Word]) -> list[Word]:
        if len(own) >= max(_MOST_UNSURE * len(words), min(_FEWEST_UNSURE, len(words))):
            return own
        return [word for word in own if _is_number(word) and (word.confidence or 0) < _UNSURE_NUMBER]

    asked = [line for line in lines if not {*line.words}.isdisjoint(in_doubt(unsure))]
    asked = [line for line in asked if not lacking_script(line.text, context.card)]
    others: dict[Word, str] = {}
    if asked and context.options.has_vlm and not context.options.no_repair:
        asked = sorted(asked, key=lambda line: not _NUMBER.search(line.text))[:_MOST_LINES]
        (response,) = yield from context.ask([_stacked(context, asked)])
        blocks = response.blocks()
        text = " ".join(" ".join(map(marked_text, blocks)).split())
        for line in asked:
            for place, other in _counterparts(line, text):
                if (word := line.words[place]) in unsure and fuzz.ratio(word.text, other) >= _SAME_WORD:
                    others[word] = other
                    if _is_settled(line, place, other, readings):
                        unsure.remove(word)
    context.doubts += doubts_of(
        _problem(word, others.get(word), lines, readings) for word in in_doubt(unsure)
    )


def _is_number(word: Word) -> bool:
    return bool(_NUMBER.search(word.text))


def _stacked(context: PageContext, lines: list[ReadLine]) -> Query:
    image, crops = context.sheet.image, []
    for line in lines:
        crop = image.crop(whole_pixels(grown(line.box, *(line.size * ems for ems in _MARGIN)), *image.size))
        crop, zoom = crop.rotate(-(line.words[0].turn or 0), expand=True), _TYPE_SIZE / line.size
        crops.append(crop.resize((math.ceil(zoom * crop.width), math.ceil(zoom * crop.height))))
    tops = [*accumulate((max(crop.height, _LINE_STEP) for crop in crops), initial=0)]
    stack = Image.new("RGB", (max(crop.width for crop in crops), tops[-1]), "white")
    for crop, top in zip(crops, tops, strict=False):
        stack.paste(crop, (0, top))
    most_tokens = sum(_TOKENS_A_LINE + len(line.text) for line in lines)
    return context.image_query(stack, union(line.box for line in lines), [], most_tokens)


def _counterparts(line: ReadLine, text: str) -> Iterator[tuple[int, str]]:
    """Yield the place of each of a line's words, with what the VLM's text has for it."""
    own = " ".join(word.text for word in line.words)
    if not (found := fuzz.partial_ratio_alignment(own, text, score_cutoff=_SAME_LINE)):
        return
    end = text.find(" ", found.dest_end - 1)
    other = text[text.rfind(" ", 0, found.dest_start + 1) + 1 : end if end > 0 else None]
    parts = [""] * len(line.words)
    for edit in Levenshtein.opcodes(own, other):
        for offset, character in enumerate(other[edit.dest_start : edit.dest_end]):
            parts[own.count(" ", 0, min(edit.src_start + offset, edit.src_end))] += character
    yield from ((place, part.strip()) for place, part in enumerate(parts) if part.strip())


def _is_settled(line: ReadLine, place: int, other: str, readings: list[Reading]) -> bool:
    """Return whether the VLM agrees with a word, or has a text that fits well enough and now replaces it."""
    word = line.words[place]
    if substance(other) == substance(word.text):
        return True
    ours, theirs = (line.log_chance(text, place, place + 1) for text in (word.text, other))
    weight = _VLM_NUMBER if _NUMBER.search(f"{word.text}  {other}") else _VLM_WORD
    return theirs + weight > ours and _replace(word, other, readings)


def _replace(word: Word, text: str, readings: list[Reading]) -> bool:
    """Give a word another text, also in its block, and return True. It must occur only once in that block."""
    whole = re.compile(rf"(?<!\S){re.escape(word.text)}(?!\S)")
    blocks = (block for reading in readings for block in reading.blocks if block.is_from_words)
    found = [b for b in blocks if share_inside(word.box, b.bbox) > 1 / 2 and whole.search(b.content)]
    if len(found) != 1 or len(whole.findall(found[0].content)) != 1:
        return False
    block = found[0]
    for cell in block.cells or ():
        cell.text = whole.sub(lambda _: text, cell.text)
    block.content = table_text(block.cells) if block.cells else whole.sub(lambda _: text, block.content)
    word.text = text
    return True


def _problem(word: Word, other: str | None, lines: Sequence[ReadLine], readings: list[Reading]) -> Problem:
    """Return the problem of an unsure word, with the VLM's reading or else the line reader's next best."""
    if other in (None, word.text):
        line, place = next((line, line.words.index(word)) for line in lines if word in line.words)
        rivals = sorted(text for text in line.spellings(place) if substance(text) != substance(word.text))
        other = max(rivals, key=lambda text: line.log_chance(text, place, place + 1), default=None)
    reason = f'the line reader was unsure of "{word.text}"' + (f', which may be "{other}"' if other else "")
    reading = next((each for each in readings if share_inside(word.box, each.box) > 1 / 2), None)
    # Each number keeps its own doubt, however many words about it are unsure.
    kind = None if _is_number(word) else "unsure"
    return Problem(reason, word.box, 1, reading, kind=kind, text=word.text, other=other)
