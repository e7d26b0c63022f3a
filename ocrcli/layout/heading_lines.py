"""Splits and joins regions so that a heading has all of its own lines, and no others."""

import re
from itertools import pairwise

from ocrcli.core.geometry import Box
from ocrcli.core.lines import Line, find_lines, words_of
from ocrcli.core.words import box_of, plain
from ocrcli.layout.regions import Region
from ocrcli.layout.typefaces import TITLE_SIZE, Typeface, typeface_of

HEADINGS = ("doc_title", "paragraph_title")
PROSE = ("text", "list_item")
MOST_LINES = 3  # of a heading, unless the layout model says otherwise
_MOST_WORDS = 100  # a longer region is a paragraph, which no heading completes
SECTION_NUMBER = re.compile(r"(?:\(?(?:[0-9]{1,2}|[A-Z](?=\.))(?:\.[0-9]{1,2})*[.)]?|[IVX]+\.) (?![a-z\d])")
_SENTENCE_END = re.compile(r"[^\W\d]{3}[.:?!](?:\s|$)|。")

# In ems.
_LINE_GAP = 0.6  # between the boxes of two lines of one paragraph, at the most
_SPARE_ROOM = 1  # a line that wraps may leave this much, beyond what the next word needs
_INDENT = 3  # a heading's second line may hang under its text, past its number


def regroup_lines(regions: list[Region], body: Typeface) -> list[Region]:
    kept: list[Region] = []
    for region in regions:
        if kept and (label := _joint_label(kept[-1], region, body)):
            kept[-1].absorb(region)
            kept[-1].label = label
        else:
            kept.append(region)
    return [part for region in kept for part in _split(region, body)]


def is_level(region: Region) -> bool:
    return bool(region.words) and all(word.turn == 0 for word in region.words)


def are_centred(one: Box, other: Box, size: float) -> bool:
    """Return whether two boxes have the same middle, to within half a letter of this size."""
    return abs(one[0] + one[2] - other[0] - other[2]) < size


def _joint_label(above: Region, region: Region, body: Typeface) -> str | None:
    """Return the label of a heading and its neighbour together, if the lower goes on from the upper."""
    labels = {above.label, region.label}
    if not labels <= {*HEADINGS, "text"} or above.level or region.level:
        return None
    if len(above.words) > _MOST_WORDS or not (is_level(above) and is_level(region)):
        return None
    size = region.words[0].size
    is_prose = labels == {"text"} and not typeface_of(region.words[:1]).is_larger_than(body, TITLE_SIZE)
    if is_prose or abs(region.box[1] - above.box[3]) > _LINE_GAP * size:
        return None
    upper, lower = find_lines(above.words), find_lines(region.words)
    last, first, face = upper[-1], lower[0], typeface_of(upper[-1].words)
    if not (are_centred(last.box, first.box, size) or abs(last.box[0] - first.box[0]) < _INDENT * size):
        return None
    if face != body and all(typeface_of(line.words) == face for line in (*upper, *lower)):
        if SECTION_NUMBER.match(first.text) or not any(map(str.isalnum, first.text)):
            return None
        is_long = "doc_title" not in labels and len(upper) + len(lower) > MOST_LINES
        return "text" if is_long else min(labels, key=[*HEADINGS, "text"].index)
    # The bold words that open a paragraph may fill its first line.
    is_wrapped = first.text[:1].islower() and not _ends_short(last, first, max(region.box[2], last.box[2]))
    is_run_in = above.label in HEADINGS and region.label == "text" and is_wrapped
    return "text" if is_run_in and not face.is_larger_than(typeface_of(first.words)) else None


def _ends_short(line: Line, following: Line, right: float) -> bool:
    """Return whether the next line's first word would have fitted on this one."""
    left, _, end, _ = following.words[0].box
    return right - line.box[2] > end - left + _SPARE_ROOM * line.size


def _split(region: Region, body: Typeface) -> list[Region]:
    if region.level or not is_level(region):
        return [region]
    if region.label in HEADINGS:
        return _split_heading(region)
    if region.label in PROSE and typeface_of(region.words[:2]).is_stronger_than(body):
        return _split_off_heading(region)
    return [region]


def _split_heading(region: Region) -> list[Region]:
    """Cut a heading where its type changes or a new number begins. Plainer lines under it are text."""
    lines = find_lines(region.words)
    parts = [lines[:1]]
    for above, line in pairwise(lines):
        upper, lower = typeface_of(above.words), typeface_of(line.words)
        are_numbered = SECTION_NUMBER.match(parts[-1][0].text) and SECTION_NUMBER.match(line.text)
        # Small capitals, or a name in another font, change the type in the middle of a heading.
        differs = upper.is_stronger_than(lower) or lower.is_stronger_than(upper)
        if are_numbered or (differs and not line.text[:1].islower()):
            parts.append([])
        parts[-1].append(line)
    # A cover may set each line of its title in another size.
    if len(parts) == 1 or (len(parts) > 2 and not SECTION_NUMBER.match(parts[-1][0].text)):
        return [region]
    faces = [typeface_of(words_of(part)) for part in parts]
    pieces = []
    for part, face, above_face in zip(parts, faces, [faces[0], *faces], strict=False):
        is_text = above_face.is_stronger_than(face) and not (face.bold or SECTION_NUMBER.match(part[0].text))
        pieces.append(_part_of(region, part, "text" if is_text else "paragraph_title"))
    return pieces


def _split_off_heading(region: Region) -> list[Region]:
    """Split off a paragraph's first lines if they are wholly in stronger type and do not wrap."""
    lines = find_lines(region.words)
    face = typeface_of(lines[0].words)
    count = next((n for n, line in enumerate(lines) if typeface_of(line.words) != face), 0)
    if not 0 < count <= MOST_LINES:
        return [region]
    head, rest = lines[:count], lines[count:]
    below = typeface_of(words_of(rest))
    is_stronger = all(typeface_of([w]).is_stronger_than(below) for w in words_of(head) if w.text.isalpha())
    ends = face.is_larger_than(below) or _ends_short(head[-1], rest[0], region.box[2])
    text = head[0].text
    is_item = region.label == "list_item" and not SECTION_NUMBER.match(text)
    if not (is_stronger and ends and text[:1].isalnum()) or is_item or rest[0].text[:1].islower():
        return [region]
    # The lines under a name in an address, or under a label in a form, are not sentences.
    if not _SENTENCE_END.search(plain(words_of(rest))):
        return [region]
    return [_part_of(region, head, "paragraph_title"), _part_of(region, rest, "text")]


def _part_of(region: Region, lines: list[Line], label: str) -> Region:
    own = set(words_of(lines))
    words = [word for word in region.words if word in own]
    return Region(label, box_of(words), words=words)
