"""Names what a page's text was compared with, for the result's `checked_against`."""

from collections.abc import Sequence

from ocrcli.core.lines import Line
from ocrcli.core.options import LINE_READER
from ocrcli.pipeline.analysis import PageAnalysis
from ocrcli.pipeline.reading.against_lines import QUOTING_TASKS
from ocrcli.pipeline.reading.context import PageContext


def checked_against(context: PageContext, analysis: PageAnalysis, lines: Sequence[Line] | None) -> list[str]:
    """Return the names. `lines` is the reference text that the checker believed, if it ran."""
    has_reply = any(not response.reply.error for response in context.responses)
    has_run, lines = lines is not None, lines or ()
    has_lines = bool(context.scan and context.scan.lines) and context.options.task in QUOTING_TASKS
    was_used = {
        "ink": has_run or analysis.is_blank,
        "text-layer": has_reply and any(line.usable for line in lines),
        "tesseract": not context.scan and any(not line.usable for line in lines),
        LINE_READER: has_reply and has_lines and not analysis.uses_lines,
        context.card.name: has_reply and analysis.uses_lines,
    }
    return [name for name, is_so in was_used.items() if is_so]
