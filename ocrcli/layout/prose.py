"""Makes the blocks of a region of text: paragraphs, headings, list items, tick boxes and code."""

import re
from itertools import groupby, pairwise
from statistics import median

from ocrcli.core.document import MARGIN_TYPES, Block
from ocrcli.core.geometry import union
from ocrcli.core.lines import Line, is_spaced, joined_text, words_of
from ocrcli.core.words import GAP, TICK_BOXES, Word, box_of
from ocrcli.layout.lists import BULLET, has_markers, is_item, mark_items, starts_item
from ocrcli.readers.markup.labels import apply_label

# In ems.
_BLANK_LINE = 1.7  # between baselines. Ordinary leading is less
_SPARE_ROOM = 2  # a ragged line may leave this much, beyond what the next word needs
_TAB = 4  # no space in prose is this wide, and a note's text stands nearer to its number
_INDENT = (0.7, 7)  # of a paragraph's first line. A typist's may be an inch
_GAP_IN_A_MARGIN = 0.9  # a page number stands a quad or more from its running head

_WIDER_SPACING = 1.35  # times the region's closest lines, so that double-spaced prose is not cut up
_OTHER_SIZE = 1.25  # times the type of the next line. A smaller step may be only a change of font
_LEAST_FIXED_PITCH = 0.9  # of the characters. A listing may have a few from another font
_LEAST_CODE_LINES = 1 / 3  # that must have a sign of code, on a typewritten page
_NARROWEST_PITCH = 0.1  # points. Glyphs with no width would make an indent endless
_FEWEST_VERSES, _FEWEST_EVEN_VERSES = 3, 5  # lines, if ragged and if not. Fewer may have capitals by chance
_LEAST_VERSE = 0.85  # of its lines that begin with a capital, since a long one may be turned over
_LONGEST_VERSE = 60  # characters
_STOPS = tuple(".:?!\u201d\u3002\u300d\uff01\uff1f")
_NOTE_MARK = re.compile(r"[*†‡]+ ?\w|\$\^\{[^}]{1,3}\}\$ ?[A-Z]")
_CODE_SIGN = re.compile(r"[{}=<>_#\\]|\w\(|;$|--\w")
LEADER = re.compile(r"(?:\. ?){4}\s*\w{1,5}$")
_INDEXED = re.compile(r", [0-9]{1,4}(?:[-\u2013][0-9]{1,4})?$")  # the last of an entry's pages


def text_blocks(lines: list[Line], kind: str) -> list[Block]:
    """Return the blocks of a region whose block type is `kind`."""
    if any(map(_has_tick_box, lines)) and kind != "list_item":
        kind = "text"
    is_heading = kind in ("title", "heading")
    blocks = [
        _with_tick_box(layer_block("text" if is_heading else kind, part))
        for paragraph in (_margin_pieces(lines) if kind in MARGIN_TYPES else _paragraphs(lines, kind))
        for part in _at_tick_boxes(paragraph)
        if any(line.text for line in part)
    ]
    if is_heading:
        for block in blocks:
            block.type_size = round(max(line.size for line in lines), 1)
        return apply_label(blocks, kind)
    if kind == "list_item" and blocks and blocks[0].content.endswith(":") and not is_item(lines[0]):
        blocks[0].type = "text"  # it leads in to the list
    mark_items(blocks)
    return blocks


def layer_block(kind: str, lines: list[Line], content: str | None = None) -> Block:
    """Return a block around these lines. Its content is their joined text unless another is given."""
    content = joined_text(lines) if content is None else content
    return Block(type=kind, bbox=box_of(words_of(lines)), content=content, source="text-layer")


def is_fixed_pitch(words: list[Word]) -> bool:
    fixed = sum(len(word.text) for word in words if word.fixed_pitch and word.field is None)
    return fixed > _LEAST_FIXED_PITCH * sum(len(word.text) for word in words)


def looks_like_code(lines: list[Line]) -> bool:
    return sum(bool(_CODE_SIGN.search(line.text)) for line in lines) > _LEAST_CODE_LINES * len(lines)


def code_block(lines: list[Line]) -> Block:
    """Return a listing, with its indents, alignment and blank lines."""
    widths = [(word.box[2] - word.box[0]) / len(word.text) for word in words_of(lines)]
    pitch = max(median(widths), _NARROWEST_PITCH)
    margin = min(line.box[0] for line in lines)
    step = min((b.baseline - a.baseline for a, b in pairwise(lines)), default=0)
    texts = []
    for above, line in pairwise([lines[0], *lines]):
        if line.baseline - above.baseline > _BLANK_LINE * max(step, line.size):
            texts.append("")
        text = " " * round((line.box[0] - margin) / pitch)
        for before, word in zip([None, *line.words], line.words, strict=False):
            if before and is_spaced(before, word):
                text += " " * max(round((word.box[0] - before.box[2]) / pitch), 1)
            text += GAP if word.bad_encoding else word.text
        texts.append(text.rstrip())
    return layer_block("code", lines, "\n".join(texts))


def _paragraphs(lines: list[Line], kind: str) -> list[list[Line]]:
    left, _, right, _ = union(line.box for line in lines)
    step = min((b.baseline - a.baseline for a, b in pairwise(lines)), default=0)
    is_list = kind == "list_item" or has_markers(lines)
    tabbed = {line for line in lines if len(line.split_at_gaps(_TAB)) > 1}
    is_index = sum(bool(_INDEXED.search(line.text)) for line in lines) > max(len(lines) / 2, 2)
    paragraphs = [lines[:1]]
    for above, line, below in zip(lines, lines[1:], [*lines[2:], lines[-1]], strict=False):
        first, room = paragraphs[-1][0], right - above.box[2]
        smaller, larger = sorted((line.size, above.size))
        # Had the line above been full, this one's first word would not have fitted on it.
        ends_short = room > line.words[0].box[2] - line.words[0].box[0] + _SPARE_ROOM * line.size
        ends_sentence = above.text.endswith(_STOPS)
        is_half_empty = room > (right - left) / 2
        has_tab = above in tabbed or line in tabbed
        breaks_prose = (
            larger > _OTHER_SIZE * smaller
            or (ends_short and (ends_sentence or (is_half_empty and line.text[:1].isupper())))
            or (has_tab and not is_item(first))
            or (ends_sentence and not is_list and _opens_paragraph(above, line, below, ends_short))
        )
        if (
            line.baseline - above.baseline > max(_WIDER_SPACING * step, _BLANK_LINE * larger)
            or (kind == "text" and breaks_prose)
            or BULLET.match(line.text)
            or (is_list and starts_item(line, first, after_break=ends_short or ends_sentence))
            or LEADER.search(above.text)
            or (is_index and _INDEXED.search(above.text))
            or (ends_sentence and _NOTE_MARK.match(line.text))
            or _starts_form_row(above, line, ends_short)
        ):
            paragraphs.append([])
        paragraphs[-1].append(line)
    if kind == "text" and lines[0].words[0].is_scanned:
        return [
            part for own in paragraphs for part in ([[line] for line in own] if _is_verse(own) else [own])
        ]
    return paragraphs


def _is_verse(lines: list[Line]) -> bool:
    """Return whether lines each begin anew, as those of a poem, an address or a ledger do."""
    starts = [next(filter(str.isalnum, line.text), "") for line in lines]
    are_new = sum(start.isupper() or start.isdecimal() for start in starts) >= _LEAST_VERSE * len(lines)
    are_short = all(len(line.text) < _LONGEST_VERSE and not line.text.isupper() for line in lines[1:])
    is_ragged = any(abs(a.box[2] - b.box[2]) > a.size for a, b in pairwise(lines[:-1]))
    return are_new and are_short and len(lines) >= (_FEWEST_VERSES if is_ragged else _FEWEST_EVEN_VERSES)


def _opens_paragraph(above: Line, line: Line, below: Line, ends_short: bool) -> bool:
    """Return whether a line is indented, or begins with a bold label. `below` is itself if it is the last."""
    least, most = (ems * line.size for ems in _INDENT)
    # In a list of references the later lines are the indented ones, and the last of them ends with a stop.
    runs_to_margin = (below is line or line.box[0] - below.box[0] > least) and not line.text.endswith(_STOPS)
    is_indented = least < line.box[0] - above.box[0] < most and (runs_to_margin or ends_short)
    has_label = line.words[0].style.bold and not above.words[-1].style.bold
    return is_indented or (has_label and line.box[2] - above.box[2] > line.size)


def _margin_pieces(lines: list[Line]) -> list[list[Line]]:
    """Part a page number, a running head and a note that share a margin, so that each is judged alone."""
    is_note = lines[0].words[0].text.isdecimal() and any(line.text.endswith(".") for line in lines)
    cut = [[*map(Line, line.split_at_gaps(_TAB if is_note else _GAP_IN_A_MARGIN))] for line in lines]
    pieces: list[list[Line]] = []
    for is_prose, group in groupby(cut, lambda parts: len(parts) == 1 and not parts[0].text.isdecimal()):
        parts = [part for line in group for part in line]
        pieces += _paragraphs(parts, "text") if is_prose else [[part] for part in parts]
    return pieces


def _has_tick_box(line: Line) -> bool:
    return any(word.text[0] in TICK_BOXES for word in line.words)


def _starts_form_row(above: Line, line: Line, ends_short: bool) -> bool:
    """Return whether a line is a new row of a form, and not the rest of a value or of a tick box's label."""
    if _has_tick_box(line):
        return True
    if _has_tick_box(above):  # a label that runs on is indented past its box
        return ends_short or line.box[0] < above.box[0] + 1
    fields_above, fields = ({word.field for word in each.words} - {None} for each in (above, line))
    return bool(fields_above or fields) and not fields_above & fields


def _at_tick_boxes(lines: list[Line]) -> list[list[Line]]:
    """Cut a paragraph so that each tick box has the words after it, or before it if a box ends the line."""
    words = lines[0].words
    boxes = [place for place, word in enumerate(words) if word.text[0] in TICK_BOXES]
    if not boxes:
        return [lines]
    labels_lead = boxes[0] > 0 and words[-1].text in TICK_BOXES
    cuts = sorted({0, *(place + labels_lead for place in boxes), len(words)})
    parts = [[Line(words[start:end])] for start, end in pairwise(cuts)]
    return [*parts[:-1], parts[-1] + lines[1:]]


def _with_tick_box(block: Block) -> Block:
    """Return the block, as a checkbox if a tick box begins or ends it."""
    text = block.content
    if text[0] in TICK_BOXES:
        block.type, block.checked, block.content = "checkbox", TICK_BOXES[text[0]], text[1:].strip()
    elif text[-1] in TICK_BOXES:
        block.type, block.checked, block.content = "checkbox", TICK_BOXES[text[-1]], text[:-1].strip()
    return block
