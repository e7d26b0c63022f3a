"""Puts back what a model's reading of a page lacks and its usable text layer has: words, and redactions."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

from ocrcli.core.document import REDACTED, Block
from ocrcli.core.geometry import area, intersection, union
from ocrcli.core.lines import Line, paragraph_texts
from ocrcli.core.words import Word
from ocrcli.pipeline.checks.readings import NUMBER, Reading, letters_in
from ocrcli.pipeline.checks.reference_text import lines_under
from ocrcli.pipeline.reading.context import PageContext

_CONTEXT = 2  # words on each side of a redaction, by which its place is found
_UNMARKED = "text is blacked out here, and the place is not marked"


def with_missing_words(readings: list[Reading], reference_text: Sequence[Line]) -> list[Reading]:
    """Add the layer's words that were left out, after the reading over them or else at the page's end."""
    page_text = "\n".join(reading.text for reading in readings)
    page_letters, page_numbers = letters_in(page_text), {*NUMBER.findall(page_text)}

    def is_missing(word: str) -> bool:
        # A word counts anywhere and however it is spaced, as boxes may be a line off and hyphens are joined.
        return letters_in(word) not in page_letters or not page_numbers.issuperset(NUMBER.findall(word))

    words = {word for line in reference_text for word in line.text.split()}
    missing_words = {*filter(is_missing, words.difference(page_text.split()))}
    lines = [line for line in reference_text if line.usable and missing_words.intersection(line.text.split())]
    under = lines_under(readings, lines)
    # A formula's numbers were checked when it was read, and its symbols are written otherwise.
    settled = {
        line
        for reading in readings
        if reading.holds("formula") or any(b.source == "text-layer" and b.content for b in reading.blocks)
        for line in under[reading]
    }
    whole: list[Reading] = []
    for reading, own in (*under.items(), (None, lines)):
        whole += [reading] if reading else []
        text = reading.text if reading else ""
        if missing := [_lacking(line, text) for line in own if line not in settled]:
            box = union(line.box for line in missing)
            blocks = [
                Block(type="text", bbox=box, content=t, source="text-layer") for t in paragraph_texts(missing)
            ]
            whole.append(Reading(box, blocks))
        settled.update(own)
    return whole


def _lacking(line: Line, text: str) -> Line:
    """Return the part of a line from the first to the last of its words that the text lacks."""
    words, known = line.text.split(), {*text.split()}
    places = [place for place, word in enumerate(words) if word not in known]
    return Line([Word(" ".join(words[places[0] : places[-1] + 1]), line.box)], line.continues)


def mark_redactions(context: PageContext, readings: Sequence[Reading]) -> None:
    """Put the layer's mark for blacked-out text into the model's text, as a model passes over a black bar."""
    known = dict.fromkeys((*context.reference_text, *context.layer_lines))
    redacted = [line for line in known if REDACTED in line.text]
    under = lines_under([reading for reading in readings if reading.is_from_pixels], redacted)
    placed = {*chain(*under.values())}
    for line in redacted:  # a long bar may part its line between two blocks
        met = [reading for reading in readings if area(intersection(reading.box, line.box))]
        if met and line not in placed and all(reading.is_from_pixels for reading in met):
            context.doubt(_UNMARKED, line.box)
    for reading, lines in under.items():
        for line in lines:
            stretches = re.split(rf"(?:{REDACTED}\s*)+", line.text)
            for before, after in pairwise(stretch.replace(REDACTED[0], " ").split() for stretch in stretches):
                if not _insert_mark(reading.blocks, before[-_CONTEXT:], after[:_CONTEXT]):
                    context.doubt(_UNMARKED, line.box)


def _insert_mark(blocks: list[Block], before: list[str], after: list[str]) -> bool:
    """Insert the mark between these words and return True, if they stand together exactly once."""
    start, end = (r"\s*".join(map(re.escape, words)) for words in (before, after))
    place = re.compile(rf"({start})\s*(?={end})")
    found = [(b, match) for b in blocks if not b.cells for match in place.finditer(b.content)]
    if len(found) != 1 or not (before or after):
        return False
    block, match = found[0]
    block.content = f"{block.content[: match.end(1)]} {REDACTED} {block.content[match.end() :]}".strip()
    return True
