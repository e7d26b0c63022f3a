"""Settles each word that the two readings spell differently, and takes out the VLM's surplus text."""

import re
from collections.abc import Sequence

from ocrcli.core.geometry import grown
from ocrcli.core.spellings import LINE_END
from ocrcli.core.words import GAP
from ocrcli.pipeline.checks.readings import NUMBER
from ocrcli.pipeline.cross_check.comparison import SURE, Comparison, Extra
from ocrcli.pipeline.cross_check.evidence import PLAUSIBLE, Sureness, agree, core, weigh
from ocrcli.pipeline.cross_check.pairs import Pair, joined
from ocrcli.pipeline.cross_check.tokens import (
    Printed,
    Written,
    by_passage,
    letters,
    printed_box,
    printed_text,
    written_text,
)

_QUOTED = 40  # characters
_FEWEST_CAPITALS = 4  # fewer may be letters whose two cases look alike, as in "cow"
_LONGEST_SLIP = 2  # tokens that the line reader may have passed over within a line


def quoted(text: str) -> str:
    text = " ".join(text.replace(LINE_END, "").split())
    return f'"{text}"' if len(text) <= _QUOTED else f'"{text[:_QUOTED]}..."'


def settle_words(comparison: Comparison, sureness: Sureness) -> None:
    pairs: list[Pair] = []
    for pair in comparison.pairing.pairs:
        if pairs and _has_slip_between(comparison, last := pairs[-1], pair):
            pairs[-1] = joined(last, pair)
            slip = comparison.written[last.written.stop]
            comparison.extras = [extra for extra in comparison.extras if extra.tokens[0] is not slip]
        else:
            pairs.append(pair)
    for pair in pairs:
        _settle(comparison, *comparison.pairing.sides(pair), sureness)
    for extra in comparison.extras:
        _settle_extra(comparison, extra, sureness)


def remove(tokens: Sequence[Written]) -> None:
    for own in by_passage(tokens):
        own[0].passage.edits.append((own[0].start, own[-1].stop, ""))


def check_figures(comparison: Comparison, printed: Sequence[Printed], written: Sequence[Written]) -> None:
    """Doubt each plainly printed number that a formula, or text in another script, lacks."""
    digits = letters(written)
    for token in printed:
        number = NUMBER.fullmatch(core(token.word.text))
        if number and len(token.key) > 1 and token.key not in digits and (token.word.confidence or 0) > SURE:
            reason = f"a number differs: the line reader has {quoted(number[0])}"
            comparison.doubts.append(
                comparison.problem(reason, token.word.box, written[0].passage.block, "number")
            )


def _has_slip_between(comparison: Comparison, first: Pair, second: Pair) -> bool:
    """Return whether the VLM has a word or two between neighbours in one printed line.

    The line's box covers any ink there, so only the line reader's own chances can speak for them.
    """
    if not 0 < second.written.start - first.written.stop <= _LONGEST_SLIP:
        return False
    written = comparison.written[first.written.start : second.written.stop]
    before, after = comparison.printed[first.printed.stop - 1], comparison.printed[second.printed.start]
    is_one_text = written[0].passage is written[-1].passage and not any(t.is_opaque for t in written)
    are_neighbours = before.line is after.line and before.stop == after.start
    return is_one_text and are_neighbours and GAP not in before.text[before.end : before.stop]


def _settle_extra(comparison: Comparison, extra: Extra, sureness: Sureness) -> None:
    passage = extra.tokens[0].passage
    if extra.stands:
        words = (core(written_text([token])) for token in extra.tokens if not token.is_opaque)
        if unsure := next((word for word in words if (sureness(word) or 1) < PLAUSIBLE), None):
            reason = f"only the VLM has {quoted(unsure)}, and it is unsure of it"
            comparison.doubts.append(comparison.problem(reason, extra.place, passage.block, "unsure", unsure))
    elif not passage.is_marker:  # a model numbers a list whose marks are letters or bullets
        remove(extra.tokens)
        reason = f"{quoted(written_text(extra.tokens))} is not printed here, or not so often"
        comparison.changes.append(comparison.problem(reason, extra.place, passage.block, "surplus"))


def _settle(
    comparison: Comparison, printed: Sequence[Printed], written: Sequence[Written], sureness: Sureness
) -> None:
    first = written[0]
    if (
        len(printed) == len(written) == 1
        and printed[0].word.text == first.passage.text[first.start : first.end]
    ):
        return
    if any(token.is_opaque for token in written):
        check_figures(comparison, printed, written)
    elif agree(printed, written):
        _restore_capitals(printed, written)
    elif not _runs_past_line(comparison, printed, written):
        verdict = weigh(printed, written, sureness)
        kind = "number" if verdict.is_number else "word"
        readings = f"the VLM has {quoted(verdict.written)} and the line reader {quoted(verdict.printed)}"
        texts = (verdict.printed, verdict.written)[:: 1 if verdict.is_printed else -1]
        problem = comparison.problem(
            f"a {kind} differs: {readings}", printed_box(printed), first.passage.block, kind, *texts
        )
        if verdict.is_printed:
            _replace(written, verdict.printed)
        if verdict.is_printed or not verdict.is_settled:
            (comparison.changes if verdict.is_settled else comparison.doubts).append(problem)


def _replace(written: Sequence[Written], text: str) -> None:
    """Put a text in place of the tokens, and keep the punctuation around them."""
    first, *others = by_passage(written)
    old = written_text(first)
    start = first[0].start + old.index(core(old))
    first[0].passage.edits.append((start, start + len(core(old)), text))
    remove([token for own in others for token in own])


def _restore_capitals(printed: Sequence[Printed], written: Sequence[Written]) -> None:
    """Put back the capitals that a model wrote in lower case, as it most often does small capitals."""
    text, old = printed_text(printed), core(written_text(written))
    is_capitals = text.isupper() and len(re.findall("[A-Z]", text)) >= _FEWEST_CAPITALS
    is_sure = all((token.word.confidence or 0) > SURE for token in printed)
    if is_capitals and is_sure and old.islower() and written[0].passage is written[-1].passage:
        _replace(written, old.upper())


def _runs_past_line(comparison: Comparison, printed: Sequence[Printed], written: Sequence[Written]) -> bool:
    """Return whether the VLM's word goes on into ink that the line left out, as a drop capital is."""
    ours, theirs, last = letters(printed), letters(written), printed[-1]
    is_at_start = printed[0].is_first and theirs.endswith(ours)
    is_at_end = last.stop == len(last.text) and theirs.startswith(ours)
    if ours == theirs or not (is_at_start or is_at_end):
        return False
    return comparison.has_ink_for(len(theirs) - len(ours), grown(printed_box(printed), last.word.size, 0))
