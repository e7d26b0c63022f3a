"""DocTags, Granite-Docling's markup: `<text><loc_60><loc_40><loc_300><loc_52>words</text>`.

A page may itself print things like `<title>`, so a tag counts as markup only where it fits.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ocrcli.core.document import Block, table_text
from ocrcli.core.geometry import Box, around_points
from ocrcli.readers.base import Reply
from ocrcli.readers.markup.latex import closed_up, display_formula, join_scripts
from ocrcli.readers.markup.lists import split_markers
from ocrcli.readers.markup.tables import OTSL_TAG, parse_otsl

_TYPES = {
    "title": "title",
    "section_header_level": "heading",
    "text": "text",
    "paragraph": "text",
    "key": "text",
    "value": "text",
    "smiles": "text",
    "list_item": "list_item",
    "checkbox_selected": "checkbox",
    "checkbox_unselected": "checkbox",
    "otsl": "table",
    "document_index": "table",
    "formula": "formula",
    "code": "code",
    "picture": "figure",
    "chart": "figure",
    "caption": "caption",
    "footnote": "footnote",
    "page_header": "header",
    "page_footer": "footer",
}
_LISTS = ("ordered_list", "unordered_list")
_GROUPS = (*_LISTS, "doctag", "group", "inline", "form", "key_value_region", "references", "page_break")

_TAG = re.compile(rf"<(?P<close>/?)(?P<name>{'|'.join([*_TYPES, *_GROUPS])})(?:_(?P<number>[0-9]{{1,4}}))?>")
_LOC = re.compile(r"<loc_([0-9]{1,4})>")
_LOCS = re.compile(rf"\s*(?:{_LOC.pattern})+")
# What comes after an element: the end, an element with a box, or a group's tag.
_AFTER_ELEMENT = re.compile(rf"\s*(?:\Z|<\w+><loc_|</?(?:{'|'.join(_GROUPS)})>)")
_BOXED_IN_CELL = re.compile(rf"<(\w+)>{_LOCS.pattern}(?P<text>[^\n]*?)</\1>(?=\s*<[a-z])(?!\n)")
_STRAY_TAGS = re.compile(r"<(?:loc|link)_[0-9]{1,4}>|<loc(?:_[0-9]*)?\Z")
_PICTURE_CLASSES = re.compile(rf"(?:(?!{OTSL_TAG.pattern})<[a-z_]+>)+")
_LANGUAGE = re.compile(r"<_([^<>\s]*)_>")
# A line that begins as a sentence does, and has words, figures and the marks of prose but no sign of code.
_PROSE_LINE = re.compile(r"[A-Z][a-z]*(?:,? [^\W_]+(?:[.,'/-][^\W_]+)*)+[.?!]? *")
_SCALE = 500  # a position runs from 0 to this across the image


@dataclass(eq=False)
class _List:
    ordered: bool
    level: int


@dataclass
class _Element:
    name: str
    start: int  # of what stands between its tags
    end: int
    number: int = 1  # a heading's level
    in_list: _List | None = None
    printed: list[str] = field(default_factory=list)  # tags on the page that it has opened and not closed


def parse(reply: Reply, task: str, width: float, height: float) -> list[Block]:
    text = reply.text
    blocks: list[Block] = []
    items: dict[_List | None, list[Block]] = {}
    for element in _elements(text):
        locs = _LOCS.match(text, element.start, element.end)
        start = locs.end() if locs else element.start
        body = text[start : element.end]
        if _TYPES[element.name] == "table":
            body = _BOXED_IN_CELL.sub(r"\g<text>", body)
        body = _STRAY_TAGS.sub("", body)
        if element.name != "code":
            body = join_scripts(body)
        if not locs and not body.strip():
            continue
        block = Block(
            type=_TYPES[element.name],
            bbox=_box(_LOC.findall(locs[0]) if locs else [], width, height),
            content=body.strip(),
            # The digits of a box are never certain, so they count only where there is nothing else.
            confidence=reply.confidence(start, element.end) or reply.confidence(element.start, element.end),
        )
        blocks += _refine(block, element, body)
        if block.type == "list_item":
            items.setdefault(element.in_list, []).append(block)
    for in_list, siblings in items.items():
        split_markers(siblings, ordered=bool(in_list and in_list.ordered))
    return blocks


def _elements(text: str) -> Iterator[_Element]:
    """Yield the elements in order. A nested one, such as a table's caption, follows the one that holds it."""
    lists: list[_List] = []
    current: _Element | None = None
    position = 0
    for tag in _TAG.finditer(text):
        name = tag["name"]
        if current and not _is_markup(tag, current):
            if not tag["close"]:
                current.printed.append(name)
            elif name in current.printed:
                current.printed.remove(name)
            continue
        yield _close(current, text, position, tag.start())
        current, position = None, tag.end()
        if name in _LISTS and not tag["close"]:
            lists.append(_List(name == "ordered_list", len(lists) + 1))
        elif name in _LISTS and lists:
            lists.pop()
        elif name in _TYPES and not tag["close"]:
            current = _Element(
                name, position, position, int(tag["number"] or 1), lists[-1] if lists else None
            )
        elif name in _GROUPS and (locs := _LOCS.match(text, position)):
            position = locs.end()
    yield _close(current, text, position, len(text))


def _close(element: _Element | None, text: str, start: int, end: int) -> _Element:
    """Return the open element with its end set, or else make one of the text that is outside any."""
    if element is None:
        return _Element("otsl" if OTSL_TAG.search(text, start, end) else "text", start, end)
    element.end = end
    return element


def _is_markup(tag: re.Match[str], inside: _Element) -> bool:
    """Return whether a tag inside an element is the model's, rather than something printed on the page."""
    text, name, kind = tag.string, tag["name"], _TYPES[inside.name]
    if not tag["close"]:
        boxed = bool(_LOCS.match(text, tag.end()))
        if kind == "table":  # an element within a row is part of its cell
            return name in ("caption", "footnote") or (boxed and not _BOXED_IN_CELL.match(text, tag.start()))
        return boxed or kind == "figure" or (name in _LISTS and kind != "code")
    at_end = bool(_AFTER_ELEMENT.match(text, tag.end()))
    if name in inside.printed:
        return name == inside.name and at_end
    if kind == "code":
        return name in ("code", "doctag") and at_end
    return name == inside.name or at_end


def _box(locs: list[str], width: float, height: float) -> Box:
    return around_points(locs[:4], _SCALE, width, height) if len(locs) >= 4 else (0.0, 0.0, width, height)


def _refine(block: Block, element: _Element, body: str) -> list[Block]:
    """Fill in what is particular to the block's type, and return it. A chart also gives a table."""
    match block.type:
        case "heading":
            block.level = max(element.number, 1)
        case "list_item":
            block.level = element.in_list.level if element.in_list else 1
        case "formula":
            block.content = display_formula(closed_up(block.content))
        case "checkbox":
            block.checked = element.name == "checkbox_selected"
        case "code":
            if language := _LANGUAGE.match(body):
                block.language = None if language[1].lower() in ("", "unknown") else language[1].lower()
                body = body[language.end() :]
            block.content = body.strip("\n").rstrip()  # the first line keeps its indent
            if lines := _lines_of_prose(block.content):
                as_text = {"type": "text", "language": None}
                return [block.model_copy(update={**as_text, "content": line}) for line in lines]
        case "table":
            block.cells = parse_otsl(body)
            block.content = table_text(block.cells)
        case "figure":
            if classes := _PICTURE_CLASSES.match(block.content):
                block.content = block.content[classes.end() :]
            if OTSL_TAG.search(block.content):  # a chart, with the values that the model read off it
                table = block.model_copy(update={"type": "table"})
                return [block.model_copy(update={"content": ""}), *_refine(table, element, block.content)]
    return [block]


def _lines_of_prose(code: str) -> list[str]:
    """Return the lines if all are plainly prose. The model takes a stack of short lines for a listing."""
    lines = [line for line in code.splitlines() if line.strip()]
    return [line.rstrip() for line in lines] if all(map(_PROSE_LINE.fullmatch, lines)) else []
