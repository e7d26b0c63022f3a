"""Tells an English compound, which is written with a hyphen, from the syllables of one word."""

import re

from ocrcli.core.word_list import is_english

_PREFIX = re.compile(
    "anti|bi|bio|co|counter|cyber|de|eco|ex|geo|hyper|inter|intra|macro|meta|micro|mid|mini|multi|neo|non"
    "|poly|post|pre|pro|pseudo|quasi|re|semi|socio|sub|trans|tri|ultra|un"
)
# Of the many words of two letters in the list, these are found in compounds.
_SHORT_WORD = re.compile("by|do|go|in|no|of|on|so|to|up")
# These are in the list, but beside a hyphen they are nearly always syllables.
_SYLLABLE = re.compile(
    "ing|ings|able|age|ages|ally|ant|ants|ate|ates|ism|isms|ive|less|ness|ship|ships|hood|ous|ted|ter|tic|tics"
    "|any|com|con|dis|every|for|how|per|some|there|where|with"
)
# These follow any noun, and so also a name or a term that is in no list.
_LAST_PART = re.compile("based|dependent|driven|free|induced|level|like|oriented|related|specific|style|type")


def may_begin_compound(start: str) -> bool:
    return bool(_PREFIX.fullmatch(start)) or _is_part(start)


def may_be_compound(start: str, rest: str) -> bool:
    """Return whether two halves in lower case could stand on either side of a real hyphen."""
    return bool(_LAST_PART.fullmatch(rest)) or (may_begin_compound(start) and _is_part(rest))


def _is_part(word: str) -> bool:
    if len(word) <= 2:
        return bool(_SHORT_WORD.fullmatch(word))
    return is_english(word) and not _SYLLABLE.fullmatch(word)
