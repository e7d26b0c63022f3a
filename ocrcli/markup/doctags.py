"""DocTags, Granite-Docling's markup: `<text><loc_60><loc_40><loc_300><loc_52>words</text>`.

A reply may be cut off or malformed, and a page may itself print things like `<title>`. So this never
raises, and whatever is not plainly markup is kept as text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ocrcli.document import Block, Box
from ocrcli.markup import otsl
from ocrcli.readers.base import Reply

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
_NOISE = re.compile(r"<(?:loc|link)_[0-9]{1,4}>|<loc(?:_[0-9]*)?\Z")
_PICTURE_CLASSES = re.compile(rf"(?:(?!{otsl.TAG.pattern})<[a-z_]+>)+")
_LANGUAGE = re.compile(r"<_([^<>\s]*)_>")
_BULLET = re.compile(r"[·•▪◦‣●○■□∙][ \t]*|[-*\u2013\u2014][ \t]+")
_NUMBER = re.compile(r"([0-9]{1,9}[.)])\s+")
_SCALE = 500


@dataclass
class _Element:
    name: str
    number: int
    start: int  # of what stands between its tags
    end: int
    lists: tuple[str, ...]  # the lists that it is in, outermost first
    place: int  # among the innermost list's items, from 1


def parse(reply: Reply, width: float, height: float) -> list[Block]:
    text = reply.text
    blocks: list[Block] = []
    for element in _elements(text):
        locs = _LOCS.match(text, element.start, element.end)
        start = locs.end() if locs else element.start
        body = _NOISE.sub("", text[start : element.end])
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
    return blocks


def _elements(text: str) -> Iterator[_Element]:
    """In order and flat: a nested element, such as a table's caption, follows the one that holds it."""
    lists: list[str] = []
    places = [0]
    current: _Element | None = None
    position = 0
    for tag in _TAG.finditer(text):
        if current and not _is_markup(tag, current.name):
            continue
        yield _ended(current, position, tag.start())
        current, position, name = None, tag.end(), tag["name"]
        if name in _LISTS and not tag["close"]:
            lists.append(name)
            places.append(0)
        elif name in _LISTS and lists:
            lists.pop()
            places.pop()
        elif name in _TYPES and not tag["close"]:
            if name == "list_item" and _LOCS.match(text, position):
                places[-1] += 1
            current = _Element(name, int(tag["number"] or 1), position, position, tuple(lists), places[-1])
        elif name in _GROUPS and (locs := _LOCS.match(text, position)):
            position = locs.end()
    yield _ended(current, position, len(text))


def _ended(element: _Element | None, start: int, end: int) -> _Element:
    if element is None:  # what stands outside every element
        return _Element("text", 1, start, end, (), 0)
    element.end = end
    return element


def _is_markup(tag: re.Match[str], inside: str) -> bool:
    """Whether a tag inside an element is the model's, rather than something printed on the page."""
    text, after = tag.string, tag.end()
    if not tag["close"]:
        opens_list = tag["name"] in _LISTS and inside != "code"
        return opens_list or _TYPES[inside] == "figure" or bool(_LOCS.match(text, after))
    if tag["name"] == inside and inside != "code":
        return True
    rest = text[after : after + 80].lstrip()
    following = _TAG.match(rest)
    if inside == "code":
        return tag["name"] in ("code", "doctag") and (not rest or following is not None)
    return not rest or following is not None


def _box(locs: list[str], width: float, height: float) -> Box:
    if len(locs) < 4:
        return (0.0, 0.0, width, height)
    x0, y0, x1, y1 = (min(int(loc), _SCALE) / _SCALE for loc in locs[:4])
    left, right = sorted((round(x0 * width, 2), round(x1 * width, 2)))
    top, bottom = sorted((round(y0 * height, 2), round(y1 * height, 2)))
    return (left, top, right, bottom)


def _refine(block: Block, element: _Element, body: str) -> list[Block]:
    """Fill in what is particular to the block's type."""
    match block.type:
        case "heading":
            block.level = max(element.number, 1)
        case "list_item":
            _split_marker(block, element)
        case "checkbox":
            block.checked = element.name == "checkbox_selected"
        case "code":
            if language := _LANGUAGE.match(body):
                block.language = None if language[1].lower() in ("", "unknown") else language[1].lower()
                body = body[language.end() :]
            block.content = body.strip("\n").rstrip()  # the first line keeps its indent
        case "table":
            block.cells = otsl.parse_cells(body)
            block.content = otsl.plain_text(block.cells)
        case "figure":
            if classes := _PICTURE_CLASSES.match(block.content):
                block.content = block.content[classes.end() :]
            if otsl.TAG.search(block.content):  # a chart, with the values that the model read off it
                table = block.model_copy(update={"type": "table"})
                return [block.model_copy(update={"content": ""}), *_refine(table, element, block.content)]
    return [block]


def _split_marker(block: Block, element: _Element) -> None:
    block.level = max(len(element.lists), 1)
    if number := _NUMBER.match(block.content):
        block.marker, block.content = number[1], block.content[number.end() :]
    elif (bullet := _BULLET.match(block.content)) and bullet.end() < len(block.content):
        block.content = block.content[bullet.end() :]
    # A label of another kind, such as "(a)" or "[12]", stays in the text and gets no second one.
    elif element.lists[-1:] == ("ordered_list",) and not re.match(
        r"[(\[]?\w{1,4}[.)\]]|[0-9]", block.content
    ):
        block.marker = f"{max(element.place, 1)}."
