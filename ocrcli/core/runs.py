"""Keeps styles on their words while a text changes, by aligning its runs with what the text has become."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from urllib.parse import quote

from rapidfuzz.distance import Indel, Levenshtein

from ocrcli.core.document import Run
from ocrcli.core.text import UNSPACED
from ocrcli.core.words import GAP, PLAIN, Style

# A word, a number or a sign.
TOKEN = re.compile(rf"{UNSPACED}|\d+|(?:(?!{UNSPACED})[^\W\d_])+|\S")

_SAFE_SCHEME = re.compile(r"(?:https?://|mailto:|tel:)[^\s/]", re.IGNORECASE | re.ASCII)
# What stands before the "@" may be a password, or may pose as the name of another site.
_HAS_LOGIN = re.compile(r"https?://[^/?#]*@", re.IGNORECASE)
_LONGEST_TARGET = 2048  # characters. A longer one carries data, and browsers may refuse it
_LEAST_ALIKE = 0.5  # of two texts' letters, for one to be a correction of the other and not new words
_HINT = 32  # edits. rapidfuzz searches a band this wide and widens it as needed, so like texts align quickly


def safe_target(address: str) -> str | None:
    """Return a web, mail or phone address, with nothing in it that is markup. Return None for any other."""
    address = address.strip(" \t\r\n\0")
    if not _SAFE_SCHEME.match(address) or _HAS_LOGIN.match(address) or len(address) > _LONGEST_TARGET:
        return None
    return quote(address, safe=":/?#@!&=+,;%", errors="replace")


def common(styles: Iterable[Style]) -> Style:
    """Return what all the styles share."""
    distinct = set(styles)
    if len(distinct) < 2:
        return distinct.pop() if distinct else PLAIN
    bold, italic, struck, links, code = zip(*distinct, strict=True)
    return Style(all(bold), all(italic), all(struck), links[0] if len(set(links)) == 1 else None, all(code))


def runs_of(text: str, styles: Sequence[Style]) -> list[Run] | None:
    """Return a text in runs, given the style of each character. Return None if it is all plain."""
    stretches = [(style, len([*group])) for style, group in groupby(styles)]
    if all(style == PLAIN for style, _ in stretches):
        return None
    runs, start = [], 0
    for style, length in stretches:
        fields = {name: value for name, value in style._asdict().items() if value}
        runs.append(Run(text=text[start : start + length], **fields))
        start += length
    return runs


def joined_runs(parts: Sequence[tuple[str, list[Run] | None]], separator: str = " ") -> list[Run] | None:
    """Return the runs of several texts, each given with its own, that are written one after another."""
    if not any(runs for _, runs in parts):
        return None
    return [run for text, runs in parts for run in (*(runs or [Run(text=text)]), Run(text=separator))][:-1]


def styles_of(text: str, runs: Sequence[Run] | None) -> list[Style]:
    """Return the style of each character of a text, which may have changed since its runs were made."""
    if not runs:
        return [PLAIN] * len(text)
    styles = []
    for run in runs:
        link = safe_target(run.link) if run.link else None  # a saved result may have been edited
        styles += [Style(bool(run.bold), bool(run.italic), bool(run.struck), link, bool(run.code))] * len(
            run.text
        )
    return carried("".join(run.text for run in runs), styles, text)


def carried(old: str, styles: list[Style], new: str) -> list[Style]:
    """Return a style for each character of `new`, given one for each of `old`.

    A word keeps its style if it is only joined, parted or corrected. One that is new has what its
    neighbours share.
    """
    if old == new:
        return styles
    before, after = [*TOKEN.finditer(old)], [*TOKEN.finditer(new)]
    found: list[Style | None] = [None] * len(new)
    done = new_done = 0
    edits = Levenshtein.editops([t[0] for t in before], [t[0] for t in after], score_hint=_HINT)
    for start, new_start, count in edits.as_matching_blocks():
        if start > done and new_start > new_done:
            _carry_changed(before[done:start], styles, after[new_done:new_start], found)
        done, new_done = start + count, new_start + count
        for was, token in zip(before[start:done], after[new_start:new_done], strict=True):
            found[token.start() : token.end()] = styles[was.start() : was.end()]
    return filled(found)


def filled(styles: list[Style | None]) -> list[Style]:
    """Return the styles, with each stretch that has none given what those on both its sides share."""
    whole: list[Style] = []
    waiting = 0
    for style in styles:
        if style is None:
            waiting += 1
            continue
        if waiting:
            before = whole[-1] if whole else PLAIN
            whole += [style if style == before else common([before, style])] * waiting
            waiting = 0
        whole.append(style)
    return whole + [PLAIN] * waiting


def trimmed(text: str, styles: list[Style]) -> list[Style]:
    """Return the styles of a text's characters, such that none begins or ends on a space."""
    return filled([None if sign.isspace() else style for sign, style in zip(text, styles, strict=True)])


def _carry_changed(
    before: list[re.Match[str]], styles: list[Style], after: list[re.Match[str]], found: list[Style | None]
) -> None:
    """Set in `found` the styles of tokens that stand where others stood."""
    old, new = (
        [place for token in tokens if token[0].isalnum() or token[0] == GAP for place in range(*token.span())]
        for tokens in (before, after)
    )
    was, now = "".join(before[0].string[n] for n in old), "".join(after[0].string[n] for n in new)
    own = [styles[place] for place in old]
    if was == now:
        for place, style in zip(new, own, strict=True):
            found[place] = style
    elif len(set(own)) > 1 and len(before) == len(after) > 1:
        for one, other in zip(before, after, strict=True):
            _carry_changed([one], styles, [other], found)
    else:
        is_alike = GAP in was or Indel.normalized_similarity(was.casefold(), now.casefold()) >= _LEAST_ALIKE
        style = common(own) if is_alike else PLAIN
        for place in new:
            found[place] = style
