"""The steps of one page's reading, in order: a first reading, the checks and repairs, and the result."""

from collections.abc import Sequence

from ocrcli.catalog.cards import Card
from ocrcli.core.document import Page, RawReply
from ocrcli.core.geometry import Box, clipped, rounded, turned_size
from ocrcli.core.lines import Line
from ocrcli.core.options import Options
from ocrcli.layout.margins import keep_body_text
from ocrcli.pipeline.analysis import PageAnalysis
from ocrcli.pipeline.checks.checker import prepare_checks
from ocrcli.pipeline.checks.corrections import restore_capitals, without_invented
from ocrcli.pipeline.checks.doubts import merged_doubts
from ocrcli.pipeline.checks.legibility import HOPELESS, illegible, nothing_read
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.reading.against_lines import LineCheck
from ocrcli.pipeline.reading.checked_against import checked_against
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.from_layer import read_from_layer
from ocrcli.pipeline.reading.from_lines import read_from_lines, unread_writing
from ocrcli.pipeline.reading.from_model import lone_reader_doubts, read_by_regions, read_page_image
from ocrcli.pipeline.reading.missing_words import mark_redactions, with_missing_words
from ocrcli.pipeline.reading.orientation import confirm_turn
from ocrcli.pipeline.reading.queries import Steps
from ocrcli.pipeline.reading.repair import repair
from ocrcli.pipeline.reading.strikes import mark_strikes
from ocrcli.pipeline.scans.record import recorded_line
from ocrcli.readers.base import Reply

_ALL_TEXT_TASKS = ("page", "text")  # any other asks for one thing in the image, and leaves the rest unread


class PageReading:
    """Reads one page. When `steps` has run to its end, `page` is the result."""

    def __init__(self, number: int, analysis: PageAnalysis, card: Card, options: Options) -> None:
        self.page = Page(number=number, width=analysis.width, height=analysis.height)
        self._analysis = analysis
        self._checked_lines: Sequence[Line] | None = None  # the checker's reference text, once it has run
        self._context = PageContext(
            analysis.sheet, card, options, analysis.lines, analysis.reference_text, analysis.scan
        )

    @property
    def replies(self) -> list[Reply]:
        return [response.reply for response in self._context.responses]

    def steps(self) -> Steps[None]:
        context, analysis, readings = self._context, self._analysis, []
        if analysis.is_blank:
            self.page.status = "blank"
        elif context.options.ocr_mode == "never" and not analysis.uses_layer:
            context.doubt("the page was not read: it has no usable text layer, and --ocr-mode is never")
        else:
            if analysis.uses_lines and analysis.scan:
                readings = [*(yield from read_from_lines(context, analysis.scan)).values()]
                context.doubts += unread_writing(context.sheet, analysis.scan.lines, readings)
                context.doubt(nothing_read(readings, context.sheet.image.size, by_model=True))
                self._checked_lines = ()
            else:
                readings = yield from self._first_reading()
                readings = yield from self._check_and_repair(readings)
            if context.options.task in _ALL_TEXT_TASKS:
                mark_redactions(context, readings)
                mark_strikes(context, readings)
            if context.options.ocr_mode != "force":
                readings = with_missing_words(readings, context.reference_text)
        self._fill_page(readings)

    def _first_reading(self) -> Steps[list[Reading]]:
        context, analysis = self._context, self._analysis
        if analysis.uses_layer:
            of_parts = (yield from read_from_lines(context, analysis.parts)) if analysis.parts else {}
            return (yield from read_from_layer(context, analysis.regions, of_parts))
        if analysis.regions:
            return (yield from read_by_regions(context, [*analysis.regions]))
        yield from confirm_turn(context)
        return (yield from read_page_image(context))

    def _check_and_repair(self, readings: list[Reading]) -> Steps[list[Reading]]:
        context, options, sheet = self._context, self._context.options, self._context.sheet
        if not options.no_repair:
            readings = without_invented(readings, sheet.runs)
        line_check = LineCheck(context, options.task in _ALL_TEXT_TASKS)
        readings = line_check.settled(readings)
        # Where the reading as a whole is in doubt, its details are not worth reading again or listing.
        layer = () if self._analysis.uses_layer else self._analysis.lines
        context.doubt(reason := illegible(readings, layer, context.card, HOPELESS))
        if reason or any(response.is_final for response in context.responses if response.query.box is None):
            return readings
        if options.task in _ALL_TEXT_TASKS:
            checker, readings = prepare_checks(
                readings, line_check.open_runs(readings), context.reference_text
            )
            if not options.no_repair and options.has_vlm:
                readings = line_check.settled((yield from repair(context, checker, readings)))
                restore_capitals(readings, checker.runs)
            context.doubts += checker.doubts(readings, context.card, context.doubts) + line_check.doubts
            self._checked_lines = checker.reference_text
            if not (context.scan or self._analysis.uses_layer):
                context.doubts += lone_reader_doubts(context, readings)
        else:
            for reading in readings:
                context.doubt(reading.reply_problem)
        context.doubt(nothing_read(readings, sheet.image.size, by_model=bool(context.responses)))
        return readings

    def _fill_page(self, readings: list[Reading]) -> None:
        context, page, orientation = self._context, self.page, self._context.sheet.orientation
        page.rotation, page.skew = orientation.turn, orientation.skew or None
        page.width, page.height = size = turned_size((page.width, page.height), orientation.turn)
        to_page = orientation.to_page(self._analysis.drawn_size, context.sheet.image.size, size)
        if context.scan and context.scan.lines:
            page.lines = [recorded_line(line, to_page, size) for line in context.scan.lines]

        def on_page(box: Box) -> Box:
            return rounded(clipped(to_page(box), *size))

        page.blocks = [block for reading in readings for block in (*reading.blocks, *reading.labels)]
        for block in page.blocks:
            block.bbox = on_page(block.bbox)
        keep_body_text(page)
        page.checked_against = checked_against(context, self._analysis, self._checked_lines)
        if context.has_failed:
            page.status = "failed"
        for warning in self._analysis.warnings:
            page.doubt(warning)
        for doubt in merged_doubts(context.doubts, context.sheet.image.size):
            page.doubt(doubt.reason, doubt.bbox and on_page(doubt.bbox), doubt.text, doubt.other)
        if context.options.raw:
            page.raw = [
                RawReply(
                    task=response.parser.task,
                    text=response.reply.text,
                    token_ids=response.reply.token_ids,
                    bbox=response.query.box and on_page(response.query.box),
                )
                for response in context.responses
            ]
