"""Judges by its text and its type alone whether a region could be a heading."""

import re
from dataclasses import dataclass
from functools import cached_property

from ocrcli.core.lines import Line, find_lines, joined_text
from ocrcli.layout.captions import CAPTION
from ocrcli.layout.heading_lines import HEADINGS, SECTION_NUMBER, is_level
from ocrcli.layout.prose import LEADER
from ocrcli.layout.regions import Region
from ocrcli.layout.typefaces import TITLE_SIZE, Typeface, typeface_of

_MOST_WORDS = 40  # of a heading
_SENTENCE_WORDS = 12  # a shorter heading may end in a full stop
_TAB = 1.5  # ems
_BLANK = "_____"  # to fill in, on a form

_DATE = re.compile(r"[0-9]{1,2}\.? [^\W\d]+,? [12][0-9]{3}")
_REMARK = re.compile(r"(?i:notes?|sources?): .*\.$")


@dataclass(eq=False)
class Candidate:
    """A region, with what is measured of it only when that is needed."""

    region: Region

    @property
    def is_heading(self) -> bool:
        return self.region.label in HEADINGS

    @cached_property
    def is_short(self) -> bool:
        """Whether it is level, and has few enough words for a heading."""
        words = self.region.words
        return is_level(self.region) and sum(word.spaced for word in words) <= _MOST_WORDS

    @cached_property
    def face(self) -> Typeface:
        return typeface_of(self.region.words)

    @cached_property
    def lines(self) -> list[Line]:
        return find_lines(self.region.words)

    @cached_property
    def text(self) -> str:
        return joined_text(self.lines)

    @property
    def is_numbered(self) -> bool:
        return bool(SECTION_NUMBER.match(self.text)) and not _DATE.fullmatch(self.text)

    def is_caption(self, has_owner: bool) -> bool:
        """Return whether it names a table or a figure. `has_owner` says that one of those is next to it."""
        found = CAPTION.match(self.text)
        return found is not None and (has_owner or not found["doubtful"])

    def reads_as_heading(self, body: Typeface) -> bool:
        """Return False for a sentence, a form's value, a table's head or an entry in the contents."""
        if not self.is_short or any(word.field is not None for word in self.region.words):
            return False
        text = self.text
        has_letters = any(word.bad_encoding for word in self.region.words) or any(map(str.isalnum, text))
        if not has_letters or text.upper() == "N/A" or _BLANK in text or text.endswith((",", ";")):
            return False
        if text.endswith(".") and not self.is_numbered:
            is_long = len(text.split()) > _SENTENCE_WORDS and not self.face.is_larger_than(body, TITLE_SIZE)
            if is_long or text[0].islower():
                return False
        cells = self.lines[-1].split_at_gaps(_TAB)
        if len(cells) > 1 and self.is_numbered:  # its number may be set apart
            del cells[0]
        has_page_number = len(cells) > 1 and cells[-1][0].text.isdecimal() and len(cells[-1]) == 1
        return len(cells) <= 2 and not has_page_number and not (LEADER.search(text) or _REMARK.match(text))
