"""The steps of one page's reading, in order."""

from collections.abc import Callable

from ocrcli.cards import Card
from ocrcli.checks.audit import begin_audit
from ocrcli.checks.capitals import restore_capitals
from ocrcli.checks.claims import Claim
from ocrcli.checks.invented import without_invented
from ocrcli.checks.legibility import HOPELESS, UNSURE, barely_read, illegible
from ocrcli.checks.margins import keep_body_text
from ocrcli.document import Box, Page, RawReply
from ocrcli.geometry import area, clipped, rounded, scaled
from ocrcli.ink.pose import rotated
from ocrcli.layout.loading import Detector
from ocrcli.options import Options
from ocrcli.readers.base import Reply
from ocrcli.reading.asking import Steps
from ocrcli.reading.desk import Desk
from ocrcli.reading.first import read_regions, read_whole
from ocrcli.reading.from_layer import read_layer_parts, with_missing_lines
from ocrcli.reading.mending import mend
from ocrcli.reading.turning import confirm_turn
from ocrcli.sources.survey import Survey


class PageReading:
    def __init__(self, number: int, survey: Survey, card: Card, options: Options) -> None:
        self.page = Page(number=number, width=survey.width, height=survey.height)
        self._survey = survey
        self._desk = Desk(survey.sheet, card, options, survey.lines, survey.witness)

    @property
    def replies(self) -> list[Reply]:
        return [answer.reply for answer in self._desk.answers]

    def steps(self, detector: Callable[[], Detector | None]) -> Steps[None]:
        desk, survey, options = self._desk, self._survey, self._desk.options
        if survey.is_blank:
            self.page.status = "blank"
            self._fill_in([])
            return
        if survey.parts:
            claims = yield from read_layer_parts(desk, survey.parts)
        elif options.ocr_mode == "never":
            desk.doubt("the page was not read: it has no sound text layer, and --ocr-mode is never")
            self._fill_in([])
            return
        elif survey.regions:
            claims = yield from read_regions(desk, [[*survey.regions]])
        else:
            yield from confirm_turn(desk)
            claims = yield from read_whole(desk, detector())

        if not options.no_repair:
            claims = without_invented(claims, desk.sheet.runs)
        # Where the reading as a whole is in doubt, its details are not worth reading again or listing.
        if reason := illegible(claims, () if survey.parts else survey.lines, desk.card, HOPELESS):
            desk.doubt(reason)
        elif not any(desk.met_limit(a) or a.reply.error for a in desk.answers if a.box is None):
            claims = yield from self._check(claims)
        self._fill_in(claims)

    def _check(self, claims: list[Claim]) -> Steps[list[Claim]]:
        desk, options = self._desk, self._desk.options
        if options.task not in ("page", "text"):  # what else is on the image was not asked for
            for claim in claims:
                if claim.trouble:
                    desk.doubt(claim.trouble)
        else:
            audit, claims = begin_audit(claims, desk.sheet.runs, desk.witness)
            if not options.no_repair and options.ocr_mode != "never":
                claims = yield from mend(desk, audit, claims)
                restore_capitals(claims, desk.sheet.runs)
            if reason := illegible(claims, (), desk.card, UNSURE):
                desk.doubt(reason)
            faults = audit.faults(claims)
            if faults and (reason := barely_read(claims, desk.sheet.writing, desk.card)):
                desk.doubt(reason)
            for fault in faults:
                desk.doubt(fault.reason, fault.box)
            if self._survey.parts:
                claims = with_missing_lines(claims, desk.witness)
        pictured = sum(area(claim.box) for claim in claims if claim.is_picture and not claim.text)
        page_area = desk.sheet.image.width * desk.sheet.image.height
        if not claims:
            desk.doubt("the model found nothing on this page")
        elif pictured > 0.4 * page_area and not any(claim.text for claim in claims):
            desk.doubt("most of the page was taken for a picture, so any text in it was not read")
        return claims

    def _fill_in(self, claims: list[Claim]) -> None:
        desk, page, pose = self._desk, self.page, self._desk.sheet.pose
        page.rotation, page.skew = pose.turn, pose.skew or None
        page.width, page.height = pose.upright(page.width, page.height)
        page.blocks = [block for claim in claims for block in (*claim.blocks, *claim.labels)]
        for block in page.blocks:
            block.bbox = self._on_page(block.bbox)
        keep_body_text(page)
        page.blocks.sort(key=lambda block: (block.type == "footer") - (block.type == "header"))
        if desk.has_failed:
            page.status = "failed"
        for warning in self._survey.warnings:
            page.doubt(warning)
        for doubt in desk.doubts:
            page.doubt(doubt.reason, doubt.bbox and self._on_page(doubt.bbox))
        if desk.options.raw:
            page.raw = [
                RawReply(
                    task=answer.view.task,
                    text=answer.reply.text,
                    token_ids=answer.reply.token_ids,
                    bbox=answer.box and self._on_page(answer.box),
                )
                for answer in desk.answers
            ]

    def _on_page(self, box: Box) -> Box:
        """From the sheet's pixels to the upright page's units."""
        sheet, page = self._desk.sheet, self.page
        width, height = sheet.pose.upright(*self._survey.drawn_size)
        box = rotated(box, -sheet.pose.skew, sheet.image.size, (width, height))
        return rounded(
            clipped(scaled(box, page.width / width, page.height / height), page.width, page.height)
        )
