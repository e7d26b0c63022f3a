"""Decode steps as CUDA graphs. These decoders are so small that launching their kernels is most of a step.

A step is a flat list of tokens, padded to one of a few sizes. A drafted token is one more entry in that
list, so decoding and verifying share their graphs.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ocrcli.engine.attention import RowFeed
from ocrcli.engine.device import pinned
from ocrcli.engine.gpu.attention import DeviceAttention
from ocrcli.engine.gpu.self_test import require_close
from ocrcli.engine.passes import ForwardPasses, PassResult

SIZES = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256)  # tokens in a step. Each size has its own graph
_PADDING = (0, 0, 0, -1, 0)  # token, position, row, place in the row, and the cache's width

Pass = Callable[[], PassResult]


class Graphs:
    def __init__(self, passes: ForwardPasses, most_tokens: int) -> None:
        """Capture over an empty cache. Raise if that fails, or if a replay differs from an eager pass."""
        self._passes = passes
        self._device = passes.decoder.placement.device
        self._graphs: dict[int, tuple[Tensor, Pass]] = {}
        capture = _Capture(self._device)
        largest = next(size for size in SIZES if size >= most_tokens)
        # The largest first, so that the others fit in the memory that it leaves in their pool.
        for size in reversed(SIZES[: SIZES.index(largest) + 1]):
            self._graphs[size] = self._captured(size, capture)

    def step(self, feeds: list[RowFeed], unread: PassResult | None = None) -> PassResult:
        """Replay a step, which may take its tokens from an `unread` one. The next overwrites its result."""
        width = self._passes.cache.width
        entries = [
            (token, feed.position + offset, feed.row, feed.cached + offset, width)
            for feed in feeds
            for offset, token in enumerate(feed.tokens)
        ]
        inputs, replay = self._graphs[min(size for size in self._graphs if size >= len(entries))]
        self._fill(inputs, entries)
        if unread:
            tokens = inputs[:, 0]
            tokens.copy_(torch.where(tokens < 0, unread.predictions[tokens.clamp(max=0), 0].long(), tokens))
        return PassResult(*(part[: len(entries)] for part in replay()))

    def _captured(self, size: int, capture: Callable[[Pass], Pass]) -> tuple[Tensor, Pass]:
        inputs = torch.tensor([_PADDING] * size, device=self._device)
        replay = capture(lambda: static_step(self._passes, inputs))
        # Other inputs than were captured, so that a value frozen into the graph shows.
        vocabulary = self._passes.decoder.config.vocabulary
        self._fill(inputs, [((7 + 31 * n) % vocabulary, n, 0, n, size) for n in range(size)])
        replayed = replay().hidden.clone()
        require_close("a replayed step", replayed, static_step(self._passes, inputs).hidden)
        return inputs, replay

    def _fill(self, inputs: Tensor, entries: list[tuple[int, int, int, int, int]]) -> None:
        # Through numpy, which reads Python's numbers several times as fast.
        padded = np.fromiter(chain(*entries, _PADDING * (len(inputs) - len(entries))), np.int64)
        inputs.copy_(pinned(torch.from_numpy(padded).view_as(inputs), self._device), non_blocking=True)


def static_step(passes: ForwardPasses, inputs: Tensor) -> PassResult:
    """Run a step whose ops and shapes depend on nothing but the number of inputs."""
    tokens, positions, rows, places, widths = inputs.unbind(1)
    return passes.forward(tokens, positions, DeviceAttention(passes.cache, rows, places, widths))


class _Capture:
    def __init__(self, device: torch.device) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream(device)

    def __call__(self, run: Pass) -> Pass:
        # Kernels are compiled and cuBLAS gets its workspace on a first run, and neither can be captured.
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            run()
        torch.cuda.current_stream().wait_stream(self._stream)

        graph = torch.cuda.CUDAGraph()
        try:
            # The outer context restores the stream if the capture fails. Other threads may be pinning pixels.
            with (
                torch.cuda.stream(self._stream),
                torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"),
            ):
                result = run()
        except Exception:
            # Or torch 2.11's allocator goes on waiting for the capture's end, and frees no uploaded pixels.
            with suppress(Exception):
                torch._C._cuda_endAllocateToPool(self._stream.device_index, self._pool)
            raise

        def replay() -> PassResult:
            graph.replay()
            return result

        return replay
