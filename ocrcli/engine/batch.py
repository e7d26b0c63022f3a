"""The sequences that hold rows of the cache: their passes are launched, and later read and recorded."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from ocrcli.engine.attention import RowFeed
from ocrcli.engine.device import upload, upload_integers
from ocrcli.engine.drafts.policy import Drafter
from ocrcli.engine.memory import is_out_of_memory
from ocrcli.engine.passes import ForwardPasses, PassResult
from ocrcli.engine.sequence import Sequence

if TYPE_CHECKING:
    from ocrcli.engine.gpu.graphs import Graphs


_Fed = dict[Sequence, tuple[int, list[int]]]  # where each one's predictions start, and its draft


class _Launch(NamedTuple):
    """One step's passes, which the device may still be working on."""

    fed: _Fed
    result: PassResult
    read: Callable[[], list[list[float]]]  # waits for the predictions, and for nothing launched after them


class Batch:
    """With graphs and no drafts, a step is launched before the one before it is read.

    It takes its tokens from that step's choices on the device, so the device never waits for the host.
    The price is one wasted token for each reply that stops.
    """

    def __init__(self, passes: ForwardPasses, graphs: "Graphs | None", drafter: Drafter) -> None:
        self.rows: dict[Sequence, int] = {}  # oldest first
        self.cache = passes.cache
        self._passes = passes
        self._graphs = graphs
        self._drafter = drafter
        self._device = passes.decoder.placement.device
        self._unread: _Launch | None = None

    def release(self, sequence: Sequence) -> None:
        row = self.rows.pop(sequence)
        self._forget_unread(sequence)
        if sequence.error is not None:
            self.cache.clean_row(row)

    def arrange(self, width: int) -> None:
        """Give the rows this width. Close the gaps between them if those are most of the batch."""
        if width != self.cache.width or max(self.rows.values(), default=-1) >= 2 * len(self.rows):
            longest = max((sequence.length for sequence in self.rows), default=0)
            self.cache.set_width(width, list(self.rows.values()), longest)
            self.rows = dict(zip(self.rows, count()))

    def step(self, starting: list[Sequence], advance: bool) -> None:
        """Run these sequences' prompts, and if `advance`, a step of those that were running already."""
        fed, results = self._advance() if advance else ({}, [])
        if starting:
            taken = set(self.rows.values())
            self.rows.update(zip(starting, (row for row in count() if row not in taken), strict=False))
            first = len(results[0].hidden) if results else 0
            results += self._prompts(starting)
            started = (sequence for sequence in starting if sequence.error is None)
            fed.update((sequence, (place, [])) for place, sequence in enumerate(started, first))

        previous, self._unread = self._unread, None
        if results:
            # A copy, even of one result, because a graph writes its next result over it.
            result = PassResult(*map(torch.cat, zip(*results, strict=True)))
            self._unread = _Launch(fed, result, _start_reading(result.predictions))
        if previous:
            self._record(previous)
        # Where a row goes on is unknown until its draft is checked, however many rows have just joined.
        has_drafts = any(draft for _, draft in fed.values())
        if self._unread and (has_drafts or not self._graphs or self._drafter.is_worthwhile(len(self.rows))):
            self._record(self._unread)
            self._unread = None

    def _advance(self) -> tuple[_Fed, list[PassResult]]:
        unread_fed, unread = self._unread[:2] if self._unread else ({}, None)
        unread_count = len(unread.hidden) if unread else 0
        # A draft follows from the newest token, so there is none while that is unread.
        drafts = [[]] * len(self.rows) if unread else self._drafter.choose(list(self.rows))
        fed, feeds, first = {}, [], 0
        for (sequence, row), draft in zip(self.rows.items(), drafts, strict=True):
            place = len(sequence.token_ids)  # in the reply, of the token to feed
            if sequence not in unread_fed:
                place, tokens = place - 1, [sequence.token_ids[-1], *draft]
            elif place + 1 < sequence.max_tokens:
                tokens = [unread_fed[sequence][0] - unread_count]
            else:
                continue
            cached, position = sequence.prompt_length + place, sequence.reply_position + place
            feeds.append(RowFeed(row, cached, position, tokens))
            fed[sequence] = (first, draft)
            first += len(tokens)
        if not feeds:
            return {}, []
        return fed, [self._graphs.step(feeds, unread) if self._graphs else self._passes.step(feeds)]

    def _prompts(self, sequences: list[Sequence]) -> list[PassResult]:
        """Run the prompts in one pass. One that fails gets its error, and the others their results."""
        if not (sound := [sequence for sequence in sequences if _is_embedded(sequence)]):
            return []
        try:
            x = torch.cat([part for sequence in sound for part in self._embedded(sequence)])
            positions = upload(torch.cat([sequence.positions() for sequence in sound]), self._device)
            rows, lengths = [self.rows[one] for one in sound], [one.length for one in sound]
            return [self._passes.prompts(x, positions, rows, lengths)]
        except Exception as error:
            if is_out_of_memory(error):
                raise
            if len(sound) == 1:
                sound[0].fail(error)
                return []
        return [result for sequence in sound for result in self._prompts([sequence])]

    def _embedded(self, sequence: Sequence) -> list[Tensor]:
        if not sequence.token_ids:
            return [sequence.prompt]
        # A sequence that had to give up its row comes back with part of its reply.
        reply = upload_integers(sequence.token_ids, self._device)
        return [sequence.prompt, self._passes.decoder.embed(reply)]

    def _record(self, launch: _Launch) -> None:
        predictions = launch.read()  # the step's one read of the device
        for sequence, (first, draft) in launch.fed.items():
            before, overruled = len(sequence.token_ids), sequence.overruled
            logits = partial(self._logits, launch.result.hidden, first)
            try:
                # A wrong draft stays in the cache, where the next token overwrites it.
                sequence.record(predictions[first : first + 1 + len(draft)], draft, logits)
            except Exception as error:  # from `should_stop`. The others' tokens must not be lost
                if is_out_of_memory(error):
                    raise
                sequence.fail(error)
            if launch is self._unread:  # or else it had no drafts
                self._drafter.learn(sequence, sequence.token_ids[before:])
            elif sequence.ended or sequence.overruled > overruled:
                self._forget_unread(sequence)  # whose next step was launched in vain

    def _logits(self, hidden: Tensor, first: int, offset: int) -> Tensor:
        return self._passes.decoder.logits(hidden[first + offset])

    def _forget_unread(self, sequence: Sequence) -> None:
        if self._unread:
            self._unread.fed.pop(sequence, None)


def _is_embedded(sequence: Sequence) -> bool:
    """Embed a sequence's prompt, or else give it its error."""
    try:
        return sequence.prompt is not None
    except Exception as error:
        if is_out_of_memory(error):
            raise
        sequence.fail(error)
        return False


def _start_reading(predictions: Tensor) -> Callable[[], list[list[float]]]:
    if not predictions.is_cuda:
        return predictions.tolist
    copy = predictions.to("cpu", non_blocking=True)
    arrived = torch.cuda.current_stream(predictions.device).record_event()

    def read() -> list[list[float]]:
        arrived.synchronize()
        return copy.tolist()

    return read
