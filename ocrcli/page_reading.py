"""One page on its way through a reader: as one request, or as one for each of its regions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from PIL import Image

from ocrcli.cards import Card
from ocrcli.checks.coverage import layout_doubts
from ocrcli.checks.margins import keep_body_text
from ocrcli.checks.reply import doubts
from ocrcli.document import Block, Box, Page, RawReply
from ocrcli.geometry import rounded, scaled
from ocrcli.layout.blocks import number_formulas, region_blocks
from ocrcli.layout.crops import cut_region
from ocrcli.layout.regions import Region
from ocrcli.markup import parser_for
from ocrcli.options import Options
from ocrcli.readers.base import Reply, Request
from ocrcli.showing import show_crop, show_whole


@dataclass
class _Part:
    task: str | None  # None for a picture, which is not read
    region: Region | None  # None for the whole page
    frame: Box  # what the model was shown, in the page's units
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

    def requests(self, image: Image.Image, regions: list[Region] | None) -> Iterator[Request]:
        """Each crop is cut when it is asked for. `regions` is None where no layout was looked for."""
        page, card, options = self._page, self._card, self._options
        self._scale = (page.width / image.width, page.height / image.height)
        if not regions:
            if regions is not None and card.layout != "none":
                page.warnings.append("no layout was found, so a model made for regions read the whole page")
            self._parts = self._asked = [_Part(options.task, None, (0, 0, page.width, page.height))]
            yield self._request(self._parts[0], *show_whole(card, image, options.task, options.resolution))
            return

        page.warnings += layout_doubts(image, regions, *self._scale)
        self._parts = [_Part(self._task_for(region), region, region.box) for region in regions]
        self._asked = [part for part in self._parts if part.task]
        if not self._asked:
            self._finish()
        for part in self._asked:
            assert part.region and part.task
            crop, frame = cut_region(image, part.region, regions)
            crop, frame, settings = show_crop(card, crop, frame, part.task, options.resolution)
            part.frame = scaled(frame, *self._scale)
            yield self._request(part, crop, settings)

    def _task_for(self, region: Region) -> str | None:
        return region.task if region.task is None or region.task in self._card.prompts else "text"

    def _request(self, part: _Part, image: Image.Image, settings: dict[str, object]) -> Request:
        assert part.task
        return Request(
            image,
            self._card.prompt(part.task),
            settings,
            self._options.max_tokens or self._card.max_tokens,
            partial(self._advance, part),
            partial(self._take, part),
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

        replies = [(part, part.reply) for part in self._asked if part.reply]
        failed = any(reply.error for _, reply in replies)
        page.status = "failed" if failed else "suspect" if page.warnings else "ok"
        if self._options.raw:
            page.raw = [
                RawReply(
                    task=part.task or "", text=reply.text, token_ids=reply.token_ids, bbox=self._box(part)
                )
                for part, reply in replies
            ]
        self._on_done([reply for _, reply in replies])

    def _blocks(self, part: _Part) -> list[Block]:
        """It also notes on the page what is wrong with the part's reply."""
        left, top, right, bottom = part.frame
        reply, box = part.reply, self._box(part)
        parse = parser_for(self._card.markup)
        blocks = parse(reply, part.task, right - left, bottom - top) if reply and part.task else []
        if part.region and box:
            blocks = region_blocks(part.region, box, part.frame, blocks, self._page)
        if reply:
            self._page.warnings += doubts(reply, blocks, self._options.max_tokens, box)
        return blocks

    def _box(self, part: _Part) -> Box | None:
        return rounded(scaled(part.region.box, *self._scale)) if part.region else None
