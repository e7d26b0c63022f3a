"""Returns to its line a footnote's mark that is raised so high that it passes for a line of its own."""

import re
from collections.abc import Sequence

from ocrcli.core.geometry import grown
from ocrcli.core.lines import Line
from ocrcli.core.words import Word
from ocrcli.layout.neighbours import neighbours

_MARK = re.compile(r"[0-9]{1,3}|[*†‡]+")
_GAP = 0.5  # ems between a word and its mark, at the most


def marked_words(lone: Sequence[Word], words: Sequence[Word]) -> dict[Word, Word]:
    """Return each of the `lone` words that is a mark, with the one of `words` that it is raised after."""
    marks = [word for word in lone if _MARK.fullmatch(word.text)]
    if not marks:
        return {}
    reaches = [grown(mark.box, _GAP * mark.size, 0) for mark in marks]
    return {
        mark: word
        for mark, near in zip(marks, neighbours(reaches, [word.box for word in words]), strict=True)
        for word in (words[place] for place in near)
        if word.box[0] < mark.box[0] and mark.size < word.size and mark.baseline < word.baseline
    }


def with_marks_in_place(lines: list[Line]) -> list[Line]:
    """Return the lines, with each that is only a mark put into the line below it."""
    kept = lines[:1]
    for line in lines[1:]:
        if len(above := kept[-1].words) == 1 and (word := marked_words(above, line.words).get(above[0])):
            place = line.words.index(word) + 1
            kept[-1] = Line([*line.words[:place], *above, *line.words[place:]])
        else:
            kept.append(line)
    return kept
