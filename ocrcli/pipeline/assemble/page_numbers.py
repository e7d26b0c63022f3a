"""Finds the page numbers among the blocks in a document's margins, as evidence for `running_heads`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ocrcli.core.document import MARGIN_TYPES, Block, Page
from ocrcli.layout.margins import PAGE_NUMBER, WORDED_NUMBER, is_line_numbers, margin_of
from ocrcli.layout.neighbours import neighbours

FEWEST_PAGES = 3  # that make a pattern, or one fewer if a reader labelled the blocks
_SAME_LINE = 0.4  # between the middles of two blocks, in heights of the shorter one
_NOTE_INDENT = 3  # in heights of a note's number: the widest gap from that to its text
_LARGEST_LONE_NUMBER = 999  # with no other page to bear it out. A larger one may be a year or an amount
_LONGEST_LABEL = 20  # characters, so that a long paragraph is not searched from its start

YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_BARS = "|\u2022\xb7"  # which set nothing but a page's number apart from a title
_SIGN = rf"(?: ?(?P<sign>[{_BARS}/\u2013\u2014]|(?<= )-(?= )) ?| )"
_OPENING_NUMBER = re.compile(rf"(?P<value>\d{{1,4}}){_SIGN}(?=\D)")
_CLOSING_NUMBER = re.compile(rf"(?<=\S){_SIGN}(?P<value>\d{{1,4}})$")
_REFERENCE = re.compile(rf"\b[a-z]+ (?=[a-z])(?i:{WORDED_NUMBER.pattern})")  # "See the terms on page 4"
# A label that shows the figure after it to be data.
_LABEL = re.compile(
    r"(?:[:#$€£¥]|\b(?:no|nr|n°|number|invoice|order|ref|total|subtotal|sum|summe|amount|balance|due|pay)\.?)$",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Candidate:
    """A block that may be a header or a footer, by its place or by its label."""

    page: Page
    block: Block
    edge: str  # "header" or "footer"
    is_labelled: bool  # the reader took it for one
    beside: list[Block] = field(default_factory=list)  # the blocks that are level with some of it
    words: str = ""  # its text without the page's number, once `take_out_page_numbers` has run
    is_numbered: bool = False  # that number is plainly set into it, as in "12 | Title"

    @property
    def text(self) -> str:
        return " ".join(self.block.content.split())

    @property
    def height(self) -> float:
        """The height of its middle, from 0 at the page's top to 1 at its foot."""
        return (self.block.bbox[1] + self.block.bbox[3]) / 2 / (self.page.height or 1)


def candidates(page: Page) -> list[Candidate]:
    lines = []
    for block in page.blocks:
        edge = margin_of(block.bbox, (page.width, page.height))
        if block.type in MARGIN_TYPES and not is_line_numbers(block):
            lines.append(Candidate(page, block, block.type, is_labelled=True))
        elif edge and block.content and block.type in ("text", "heading"):
            lines.append(Candidate(page, block, edge, is_labelled=False))
    bands = [(0, line.block.bbox[1], page.width, line.block.bbox[3]) for line in lines]
    for line, places in zip(lines, neighbours(bands, [block.bbox for block in page.blocks]), strict=True):
        line.beside = [page.blocks[place] for place in places]
    return lines


def page_numbers(lines: list[Candidate]) -> dict[Candidate, int | None]:
    """Return the candidates that are only a page number, each with its value if it has a plain one."""
    found: dict[Candidate, int | None] = {}
    bare: dict[Candidate, int] = {}
    for line in lines:
        number = PAGE_NUMBER.fullmatch(line.text)
        if not number or line.block.type == "heading":
            continue
        if number["bare"]:
            bare[line] = int(number["bare"])
        elif number["worded"]:
            found[line] = int(re.findall(r"\d+", line.text)[0])
        elif line.is_labelled and not _follows_label(line):
            found[line] = None
    worded = {line.page.number: value for line, value in found.items() if value is not None}
    in_step, with_number = defaultdict(set), defaultdict(set)
    for line, value in bare.items():
        in_step[line.edge, value - line.page.number].add(line.page.number)
        with_number[line.edge].add(line.page.number)
    for line, value in bare.items():
        is_data = value != line.page.number and (YEAR.search(line.text) or _follows_label(line))
        if is_data or _opens_note(line) or worded.get(line.page.number, value) != value:
            continue
        pages_in_step = len(in_step[line.edge, value - line.page.number])
        # Where other pages have a number at that edge, and it keeps step with none, it is as likely a total.
        is_alone = len(with_number[line.edge]) == 1 and value <= _LARGEST_LONE_NUMBER
        # So is one that ends a line at the foot.
        is_alone = is_alone and not (line.edge == "footer" and any(_left_of(line)))
        is_plausible = line.is_labelled and (is_alone or value == line.page.number)
        if is_plausible or pages_in_step >= FEWEST_PAGES - line.is_labelled:
            found[line] = value
    return found


def take_out_page_numbers(lines: list[Candidate], numbers: dict[Candidate, int | None]) -> None:
    """Set the `words` of each candidate that is more than a page number. `numbers` are the others."""
    numbered = {line.page.number for line in numbers}
    found = [
        (line, number)
        for line in lines
        if line.page.number not in numbered
        for number in _numbers_at_ends(line.text)
    ]
    # A number that keeps step shows a numbering if it is set apart or opens its line, unlike "Invoice 1001".
    steps = Counter(
        int(number["value"]) - line.page.number
        for line, number in found
        if line.is_labelled and (number["sign"] or not number.start())
    )
    offsets = {0, *(value - line.page.number for line, value in numbers.items() if value is not None)}
    offsets |= {offset for offset, count in steps.items() if count > 1}
    for line in lines:
        line.words = line.text if _REFERENCE.search(line.text) else WORDED_NUMBER.sub("", line.text)
        line.is_numbered = line.words != line.text
    for line, number in found:
        words = line.text[: number.start()] + line.text[number.end() :]
        is_barred = bool(number["sign"] and number["sign"] in _BARS) and not _LABEL.search(words)
        is_in_step = int(number["value"]) - line.page.number in offsets
        # "Order 3" may be on page 3 by chance.
        is_title = " " in words or number["sign"] or not number.start()
        if line.words == line.text and ((is_in_step and is_title) or (is_barred and steps.total() == 1)):
            line.words, line.is_numbered = words, is_barred
    for line in lines:
        line.words = line.words.strip(f" {_BARS}-\u2013\u2014")


def _numbers_at_ends(text: str) -> Iterator[re.Match[str]]:
    return filter(None, (_OPENING_NUMBER.match(text), _CLOSING_NUMBER.search(text)))


def on_one_line(a: Block, b: Block) -> bool:
    (_, top, _, bottom), (_, other_top, _, other_bottom) = a.bbox, b.bbox
    apart = abs(top + bottom - other_top - other_bottom) / 2
    return apart < _SAME_LINE * min(bottom - top, other_bottom - other_top)


def _left_of(line: Candidate) -> Iterator[str]:
    for other in line.beside:
        if other.bbox[2] <= line.block.bbox[0] and on_one_line(other, line.block):
            yield other.content


def _follows_label(line: Candidate) -> bool:
    return any(_LABEL.search(text[-_LONGEST_LABEL:]) for text in _left_of(line))


def _opens_note(line: Candidate) -> bool:
    """Return whether a number has a sentence right after it, as a footnote's has."""
    _, top, right, bottom = line.block.bbox
    return any(
        0 <= other.bbox[0] - right < _NOTE_INDENT * (bottom - top)
        and abs(other.bbox[1] - top) < bottom - top
        and other.content.endswith(".")
        for other in line.beside
    )
