"""One page on its way through a reader: as one request, or as one for each of its regions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from PIL import Image

from ocrcli.cards import Card
from ocrcli.checks.coverage import layout_doubts, picture_doubts
from ocrcli.checks.margins import keep_body_text
from ocrcli.checks.reply import doubts
from ocrcli.document import Block, Box, Page, RawReply
from ocrcli.geometry import clipped, rounded, scaled, share_inside
from ocrcli.layout.blocks import number_formulas, region_blocks
from ocrcli.layout.crops import cut_region
from ocrcli.layout.regions import Region
from ocrcli.options import Options
from ocrcli.readers.base import Reply, Request
from ocrcli.showing import Showing, View, show_crop, show_whole
from ocrcli.sources.base import Line, passages


@dataclass
class _Part:
    region: Region | None  # None for the whole page
    view: View | None = None  # None for a picture, which is not read
    reply: Reply | None = None
    seen: float = 0.0
    tokens: int = 0


class PageReading:
    def __init__(
        self,
        page: Page,
        card: Card,
        options: Options,
        on_progress: Callable[[float, int], None],
        on_done: Callable[[list[Reply]], None],
    ) -> None:
        self._page = page
        self._card = card
        self._options = options
        self._on_progress = on_progress
        self._on_done = on_done
        self._parts: list[_Part] = []
        self._asked: list[_Part] = []
        self._scale = (1.0, 1.0)  # from pixels to the page's units

    def requests(
        self, image: Image.Image, regions: list[Region] | None, lines: Sequence[Line]
    ) -> Iterator[Request]:
        """Each crop is cut when it is asked for. `regions` is None where no layout was looked for."""
        page, card, options = self._page, self._card, self._options
        self._scale = (page.width / image.width, page.height / image.height)
        if not regions:
            if regions is not None and card.layout != "none":
                page.warnings.append("no layout was found, so a model made for regions read the whole page")
            self._parts = self._asked = [_Part(None)]
            frame: Box = (0, 0, page.width, page.height)
            yield self._request(
                self._parts[0], show_whole(card, image, frame, options.task, options.resolution), lines
            )
            return

        page.warnings += layout_doubts(image, regions, *self._scale)
        self._parts = [_Part(region) for region in regions]
        self._asked = [part for part in self._parts if part.region and part.region.task]
        if not self._asked:
            self._finish()
        for part, region in zip(self._parts, regions, strict=True):
            if region.task:
                task = region.task if region.task in card.prompts else "text"
                crop, frame = cut_region(image, region, regions)
                yield self._request(
                    part,
                    show_crop(card, crop, scaled(frame, *self._scale), task, options.resolution),
                    (line for line in lines if share_inside(line.box, region.box) > 0.3),
                )

    def _request(self, part: _Part, showing: Showing, lines: Iterable[Line]) -> Request:
        image, settings, part.view = showing
        return Request(
            image,
            self._card.prompt(part.view.task),
            settings,
            self._options.max_tokens or self._card.max_tokens,
            partial(self._advance, part),
            partial(self._take, part),
            part.view.has_ended,
            passages(lines),
        )

    def _advance(self, part: _Part, seen: float, tokens: int) -> None:
        part.seen, part.tokens = seen, tokens
        asked = self._asked
        self._on_progress(sum(part.seen for part in asked) / len(asked), sum(part.tokens for part in asked))

    def _take(self, part: _Part, reply: Reply) -> None:
        part.reply = reply
        if all(part.reply for part in self._asked):
            self._finish()

    def _finish(self) -> None:
        page = self._page
        found = [(part.region, block) for part in self._parts for block in self._blocks(part)]
        numbers = [block for region, block in found if region and region.label == "formula_number"]
        page.blocks = number_formulas([block for _, block in found], numbers)
        keep_body_text(page)
        page.warnings += picture_doubts(page)

        read = [
            (part.view.task, part.reply, self._box(part)) for part in self._parts if part.view and part.reply
        ]
        failed = any(reply.error for _, reply, _ in read)
        page.status = "failed" if failed else "suspect" if page.warnings else "ok"
        if self._options.raw:
            page.raw = [
                RawReply(task=task, text=reply.text, token_ids=reply.token_ids, bbox=box)
                for task, reply, box in read
            ]
        self._on_done([reply for _, reply, _ in read])

    def _blocks(self, part: _Part) -> list[Block]:
        """It also notes on the page what is wrong with the part's reply."""
        view, reply, box = part.view, part.reply, self._box(part)
        blocks = view.blocks(reply) if view and reply else []
        if part.region and box:
            blocks = region_blocks(part.region, box, view.frame if view else box, blocks, self._page)
        else:
            for block in blocks:  # the frame may reach past the page
                block.bbox = clipped(block.bbox, self._page.width, self._page.height)
        if reply:
            self._page.warnings += doubts(reply, blocks, self._options.max_tokens, box)
        return blocks

    def _box(self, part: _Part) -> Box | None:
        return rounded(scaled(part.region.box, *self._scale)) if part.region else None
