"""What `ocr models verify` prints."""

from typing import Any

from ocrcli.cli.display import Display
from ocrcli.cli.messages import failures_as_one_line, printable
from ocrcli.cli.tally import duration
from ocrcli.document import Page
from ocrcli.verification.compare import Comparison, Reading, compare_engines


class _Display(Display):
    def finished(self, path: object, page: Page) -> None:
        self._stop_bar()  # the report says how the page went


def verify(flags: dict[str, Any]) -> int:
    with failures_as_one_line(bool(flags["verbose"])), _Display(verbose=True) as display:
        comparison = compare_engines(display, **flags)
    print(f"native:       {_describe(comparison.native)}")
    print(f"transformers: {_describe(comparison.reference)}")
    print(_verdict(comparison))
    return 0 if comparison.native.is_right and comparison.reference.is_right else 1


def _describe(reading: Reading) -> str:
    if not reading.token_ids and reading.trouble:
        return printable(f"did not read the page: {reading.trouble}")
    facts = f"{reading.likeness:.1%} like the page, {sum(map(len, reading.token_ids))} tokens"
    if reading.is_right:
        return f"right ({facts}, {duration(reading.seconds)})"
    return printable(
        f"WRONG ({facts}): {reading.text[:70]!r}{f'; {reading.trouble}' if reading.trouble else ''}"
    )


def _verdict(comparison: Comparison) -> str:
    ours, theirs = comparison.native.is_right, comparison.reference.is_right
    if not comparison.reference.token_ids:
        outcome = "right" if ours else "wrong"
        return f"transformers did not run, so nothing was compared. The native engine is {outcome}."
    if not comparison.native.token_ids and theirs:
        return "The native engine did not run. Use --engine transformers with this model."
    if comparison.agree:
        fault = (
            ""
            if ours
            else " So the fault lies in the checkpoint, the layout model or --dtype, not the engine."
        )
        return f"The engines agree token for token.{fault}"
    if ours and theirs:
        return "Both are right, but their tokens differ. A near-tie can do that, except with --dtype float32."
    if ours:
        return "The engines differ, and the native one is right."
    if theirs:
        return "The engines differ. Use --engine transformers with this model."
    return "The engines differ, and neither is right. Try --dtype float32, or download the model again."
