"""Reads what a tagged PDF says of a page's parts. Only boxes are taken from it, and never any text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any

import pymupdf

from ocrcli.core.geometry import Box, Transform, turned_size
from ocrcli.sources.pdf.rotation import unrotated

# The kinds of element are those of the layout model, and these two.
UNKNOWN = "unknown"  # its tags do not say what it is
UNTAGGED = "untagged"  # it is outside the structure, as running heads should be

_KINDS = {"P": "text", "LI": "list-item", "Caption": "caption", "Note": "footnote", "FENote": "footnote"}
_HEADING = re.compile(r"H(?:eading ?)?([1-6])?")  # LibreOffice may give a style's name, and map it to "P"
_CONTAINERS = ("L", "Table", "TOC", "Sect", "Div")
_NOT_PROSE = ("Figure", "Formula", "Form")
_FLAGS = pymupdf.TEXT_COLLECT_STRUCTURE | pymupdf.TEXT_ACCURATE_BBOXES | pymupdf.TEXT_CLIP

_DEEPEST = 60  # elements within elements. No document needs more
_LINE_GAP = 1.5  # ems between two lines of one paragraph, at the most
# In characters.
_LONGEST_HEADING = 250  # a longer one is a paragraph in a heading's style
_LONGEST_MARKER = 6  # of a list item, as in "(viii)"
_LONGEST_CELL = 500  # a table with a longer one may be there only to lay out the page

_MOST_BROKEN = 0.25  # of the paragraphs. If more begin in mid-sentence, the tags were guessed line by line
_MOST_STACKED = 6  # headings in a row. More are a list, or text that was tagged by its size

_Node = dict[str, Any]


@dataclass(eq=False)
class Element:
    """A paragraph, heading, list item, table, caption or note, or some lines that may be anything."""

    kind: str
    level: int | None = None  # of a heading
    lines: list[Box] = field(default_factory=list)
    text: str = ""  # it may be hidden on the page, so it is only for judging the tags


def read_tags(page: pymupdf.Page, turn: int) -> list[Element]:
    """Return the elements of the stored page turned by `turn`, or none unless its tags are sound."""
    pdf = page.parent
    keys = ((pdf.pdf_catalog(), "StructTreeRoot"), (page.xref, "StructParents"))
    if any(pdf.xref_get_key(*key)[0] == "null" for key in keys):
        return []
    with unrotated(page):
        size = (page.rect.width, page.rect.height)
        clip, upright = (0, 0, *turned_size(size, turn)), pymupdf.Matrix(*Transform.rotation(turn, size))
        root = page.get_textpage(clip, _FLAGS, upright).extractDICT()
    if _depth(root) > _DEEPEST:
        return []
    reader = _Reader()
    for node in root["blocks"]:
        reader.read(node, Element(UNKNOWN) if "blocks" in node else reader.untagged)
    elements = [*reader.elements]
    for element in elements:
        if element.kind in ("title", "section-header") and len(element.text) > _LONGEST_HEADING:
            element.kind, element.level = "text", None
    return elements if _are_sound(elements) else []


class _Reader:
    """Shares out the lines of a page's tree among elements."""

    def __init__(self) -> None:
        self.untagged = Element(UNTAGGED)
        self.elements: dict[Element, None] = {}  # those that have lines, in order
        self._last_lines: dict[Element, Box] = {}  # blank ones included
        self._ended: set[Element] = set()

    def read(self, node: _Node, owner: Element) -> None:
        """Give a node's lines to `owner`, or to new elements within it."""
        for line in node.get("lines", ()):
            self._add(line, owner)
        if owner.kind != "table":
            if "Table" in (node.get("raw"), node.get("std")) and (rows := _data_rows(node)):
                self._read_table(node, rows)
                return
            owner = _owner_within(node, owner)
        for child in node.get("blocks", ()):
            self.read(child, owner)

    def _add(self, line: _Node, owner: Element) -> None:
        # MuPDF puts untagged text in whichever element was drawn before it. Only its place gives it away.
        if (last := self._last_lines.get(owner)) and owner.kind not in (UNKNOWN, UNTAGGED):
            (_, top, _, bottom), size = line["bbox"], line["spans"][0]["size"]
            if top - last[3] > _LINE_GAP * size or last[1] - bottom > size:
                self._ended.add(owner)
        self._last_lines[owner] = line["bbox"]
        if text := _text_of(line):
            owner = self.untagged if owner in self._ended else owner
            owner.lines.append(line["bbox"])
            owner.text = f"{owner.text} {text}".lstrip()
            self.elements[owner] = None

    def _read_table(self, node: _Node, rows: set[int]) -> None:
        table = Element("table")
        for row in _within(node, ("TR", "Caption")):
            if id(row) not in rows:
                self.read(row, Element(UNKNOWN))
                continue
            for cell in row["blocks"]:
                self.read(cell, own := Element("table"))
                self.elements.pop(own, None)
                table.lines += own.lines
        self.elements[table] = None


def _owner_within(node: _Node, owner: Element) -> Element:
    """Return the element that a node's own text belongs to, given that of the text around it."""
    tag = node.get("std", "")
    if "Title" in (tag, node.get("raw")):
        return Element("title", 1)
    if heading := _HEADING.fullmatch(tag) or _HEADING.fullmatch(node.get("raw", "")):
        return Element("section-header", int(heading[1]) if heading[1] else None)
    if tag in _NOT_PROSE and owner.kind == "text" and _text_of(node):
        owner.kind = UNKNOWN  # with the paragraph around it, which would otherwise have a hole
    # An item's first paragraph, after its bullet, is that item. So are all of a note's or a caption's.
    is_part = owner.kind in ("footnote", "caption") or (
        owner.kind == "list-item" and len(owner.text) <= _LONGEST_MARKER
    )
    if tag in _KINDS and not (tag == "P" and is_part):
        return Element(_KINDS[tag])
    return Element(UNKNOWN) if tag in _CONTAINERS and owner.kind == "text" else owner


def _data_rows(table: _Node) -> set[int]:
    """Return the ids of a table's rows, less its title's and notes'. One that lays out the page has none."""
    rows = [*_within(table, ("TR",))]
    cells = [[cell for cell in _within(row, ("TD", "TH")) if _text_of(cell)] for row in rows]
    is_layout = any(len(_text_of(cell)) > _LONGEST_CELL for row in cells if len(row) > 1 for cell in row)
    if (
        is_layout
        or sum(len(row) > 1 for row in cells) < 2
        or any(_within(table, ("Table", "H1", "H2", "H3")))
    ):
        return set()
    filled = [place for place, row in enumerate(cells) if any(cell["index"] for cell in row)]
    return {id(row) for row in rows[filled[0] : filled[-1] + 1]} if filled else set()


def _within(node: _Node, tags: tuple[str, ...]) -> Iterator[_Node]:
    """Yield the outermost nodes under this one that have one of these tags."""
    for child in node.get("blocks", ()):
        if child.get("std") in tags:
            yield child
        else:
            yield from _within(child, tags)


def _text_of(node: _Node) -> str:
    if "spans" in node:
        return "".join(span["text"] for span in node["spans"]).strip()
    return "".join(map(_text_of, node.get("lines") or node.get("blocks", ())))


def _depth(root: _Node) -> int:
    depth, nodes = 0, [root]
    while nodes := [child for node in nodes for child in node.get("blocks", ())]:
        depth += 1
    return depth


def _are_sound(elements: list[Element]) -> bool:
    prose = [element.text for element in elements if element.kind == "text"]
    broken = sum(text[0].islower() and above[-1].isalpha() for above, text in pairwise(prose))
    runs = groupby(element.kind for element in elements)
    stacked = max((len([*run]) for kind, run in runs if kind == "section-header"), default=0)
    return broken <= _MOST_BROKEN * len(prose) and stacked <= _MOST_STACKED
