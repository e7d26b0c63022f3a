"""The state that the steps of one page's reading share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from PIL.Image import Image

from ocrcli.catalog.cards import Card
from ocrcli.core.document import Doubt
from ocrcli.core.geometry import Box, share_inside
from ocrcli.core.lines import Line
from ocrcli.core.options import Options
from ocrcli.pipeline.checks.coverage import PARTLY_INSIDE
from ocrcli.pipeline.reading.queries import Query, Response, Steps
from ocrcli.pipeline.scans.scan import Scan
from ocrcli.readers.model_input import ModelInput, show_crop
from ocrcli.sources.ink.runs import InkRun, typical_height
from ocrcli.sources.ink.sheet import Sheet


@dataclass
class PageContext:
    """A page's image and ink, its reference text, and the responses so far. Boxes are in its pixels."""

    sheet: Sheet
    card: Card
    options: Options
    draft_lines: Sequence[Line]
    reference_text: Sequence[Line]
    scan: Scan | None = None  # what the line reader made of the page
    responses: list[Response] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    has_failed: bool = False  # a part of its first reading got no reply

    def ask(self, queries: Sequence[Query]) -> Steps[list[Response]]:
        """Return the model's response to each query, in order."""
        responses = (yield queries) if queries else []
        self.responses += responses
        for response in responses:
            self.doubt(response.reply.warning, response.query.box)
        return responses

    def doubt(self, reason: str | None, box: Box | None = None) -> None:
        """Make the page suspect, if there is a reason."""
        if reason:
            self.doubts.append(Doubt(reason=reason, bbox=box))

    @property
    def layer_lines(self) -> Sequence[Line]:
        """The text layer's lines, which have its strikes and redactions. Tesseract's may be among them."""
        return self.reference_text if self.scan else self.draft_lines

    def runs_in(self, box: Box) -> list[InkRun]:
        return [run for run in self.sheet.runs if share_inside(run.box, box) > PARTLY_INSIDE]

    def draft_lines_in(self, box: Box) -> list[Line]:
        return [line for line in self.draft_lines if share_inside(line.box, box) > PARTLY_INSIDE]

    def crop_query(
        self,
        crop: Callable[[], tuple[Image, Box]],
        task: str,
        box: Box,
        runs: Sequence[InkRun],
        zoom: float = 1,
    ) -> Query:
        """Return a query for a crop of `box` that holds `runs`. `zoom` shows its type larger than usual."""

        def show() -> ModelInput:
            writing = [run for run in runs if run.is_writing]
            height = typical_height(writing) / zoom if writing else None
            known_task = task if task in self.card.prompts else "text"
            return show_crop(self.card, *crop(), known_task, self.options.resolution, height)

        return Query(show, task, box, runs, self.draft_lines_in(box))

    def image_query(self, image: Image, box: Box, runs: Sequence[InkRun], max_tokens: int) -> Query:
        """Return a query for the text of an image that was made from `box`, but is not a plain crop of it."""
        query = self.crop_query(lambda: (image, (0, 0, *image.size)), "text", box, runs)
        return replace(query, draft_lines=(), max_tokens=max_tokens)
