"""Word's own bullets and numbering for list items, set so that each shows the number that the page has."""

import re
from itertools import count
from string import ascii_lowercase
from typing import NamedTuple

from docx.shared import Twips
from docx.text.paragraph import Paragraph

from ocrcli.core.document import Block
from ocrcli.writers.office.word.template import WordFile, element

_LEVELS = 9  # Word has no more
_STYLED_LEVELS = 3  # its list styles go no deeper
_INDENT = 425  # twentieths of a point, for each level
_FIRST_ID = 100  # above those that the library's template uses
_LABEL = re.compile(r"([(\[]?)([1-9][0-9]{0,3}|[a-z]|[ivx]{2,5})([.)\]])\s+(?=\S)")
_ROMAN = [
    tens + ones
    for tens in ("", "x", "xx")
    for ones in ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
]


class _Label(NamedTuple):
    kind: str  # Word's name for its numerals
    pattern: str  # with {} for the numeral
    value: int


_BULLET = _Label("bullet", "•", 1)


class Lists:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._ids = count(_FIRST_ID)
        self._bullets = self._define(_BULLET, 0)
        self._open: dict[
            int, tuple[_Label, int]
        ] = {}  # by depth: the label that comes next, and its list's id

    def begin_item(self, item: Block) -> tuple[Paragraph, str]:
        """Add an item's paragraph, and return it with the text that follows the item's bullet or number."""
        depth = min(max(item.level or 1, 1), _LEVELS) - 1
        self._open = {outer: state for outer, state in self._open.items() if outer <= depth}
        expected, list_id = self._open.get(depth, (None, 0))
        box = "" if item.checked is None else "☒ " if item.checked else "☐ "
        text = f"{item.marker or ''} {item.content}".strip()
        if (match := _LABEL.match(text)) and (label := _label(match, expected)):
            list_id = list_id if label == expected else self._define(label, depth)
            self._open[depth] = (label._replace(value=label.value + 1), list_id)
            return self._numbered("List Number", list_id, depth), box + text[match.end() :]
        if not (box or item.marker):
            return self._numbered("List Bullet", self._bullets, depth), text
        paragraph = self._file.paragraph("List Paragraph")
        paragraph.paragraph_format.left_indent = Twips(_INDENT * depth)
        return paragraph, box + text

    def _numbered(self, style: str, list_id: int, depth: int) -> Paragraph:
        paragraph = self._file.paragraph(f"{style} {min(depth + 1, _STYLED_LEVELS)}" if depth else style)
        numbering = element("w:numPr", element("w:ilvl", val=depth), element("w:numId", val=list_id))
        paragraph._p.get_or_add_pPr().append(numbering)
        return paragraph

    def _define(self, first: _Label, depth: int) -> int:
        """Define a list that begins with this label, and return its id."""
        levels = (
            element(
                "w:lvl",
                element("w:start", val=first.value if level == depth else 1),
                element("w:numFmt", val=first.kind),
                element("w:lvlText", val=first.pattern.format(f"%{level + 1}")),
                element("w:pPr", element("w:ind", left=_INDENT * (level + 1), hanging=_INDENT)),
                ilvl=level,
            )
            for level in range(_LEVELS)
        )
        list_id, definitions = next(self._ids), self._file.docx.part.numbering_part.element
        definitions.insert(0, element("w:abstractNum", *levels, abstractNumId=list_id))
        definitions.append(element("w:num", element("w:abstractNumId", val=list_id), numId=list_id))
        return list_id


def _label(printed: re.Match[str], expected: _Label | None) -> _Label | None:
    """Return how Word would count to a printed label. An "i" is a letter only where one is expected."""
    opening, numeral, closing = printed.groups()
    pattern = f"{opening}{{}}{closing}"
    if numeral.isdecimal():
        return _Label("decimal", pattern, int(numeral))
    letter = _Label("lowerLetter", pattern, ascii_lowercase.index(numeral) + 1) if len(numeral) == 1 else None
    if numeral in _ROMAN and not (letter and letter == expected):
        return _Label("lowerRoman", pattern, _ROMAN.index(numeral))
    return letter
