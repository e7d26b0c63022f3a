"""The sandboxes that draw pages, shared among conversions so that a file that hangs holds up no other."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ocrcli.core.errors import InputError
from ocrcli.pipeline.tasks import PageTask
from ocrcli.sources.sandbox import Sandbox

_Result = TypeVar("_Result")

_STUCK_SECONDS = 10.0  # a page that takes longer may be hanging, so other conversions stop waiting behind it
_MOST_SET_ASIDE = 8  # stuck sandboxes. Where pages are slow for want of cores, more would only slow them


@dataclass(eq=False)
class _Slot:
    sandbox: Sandbox
    file: tuple[int, Path, str] | None = None  # that is open, by its conversion, place and hash
    calls: dict[Future[Any], int] = field(default_factory=dict)  # running or queued, with their conversions
    running: tuple[int, float] | None = None  # the present call's conversion, and when it began


class PageSandboxes:
    """Each is started when it is first needed, and then kept."""

    def __init__(self, count: int, dpi: int) -> None:
        self._dpi = dpi
        self._slots = [_Slot(Sandbox(None, dpi)) for _ in range(count)]
        self._set_aside: list[_Slot] = []  # each finishes one conversion's calls, and is then closed

    def replace_stuck(self) -> None:
        """Replace each sandbox that has long kept another conversion waiting. Those calls are cancelled."""
        for slot in self._slots:
            conversion, began = slot.running or (None, time.monotonic())
            has_others = bool({*slot.calls.copy().values()} - {conversion})
            is_stuck = has_others and time.monotonic() - began > _STUCK_SECONDS
            if is_stuck and len(self._set_aside) < _MOST_SET_ASIDE:
                self._replace(slot, conversion)
        self._close_set_aside()

    def end(self, conversion: int) -> None:
        """Close a conversion's files. A sandbox that is still drawing for it may be hanging, and is ended."""

        def close_file(slot: _Slot) -> None:
            if slot.file and slot.file[0] == conversion:
                slot.file = None
                slot.sandbox.close_file()

        for slot in self._slots:
            if (running := slot.running) and running[0] == conversion:
                self._replace(slot, conversion)
        self._close_set_aside(conversion)
        for slot in self._slots:
            slot.sandbox.in_background(close_file, slot)

    def close(self) -> None:
        for slot in self._slots + self._set_aside:
            slot.sandbox.close()

    def _replace(self, slot: _Slot, conversion: int | None) -> None:
        """Leave a sandbox to one conversion, unless another's call has just begun in it."""
        if all(call.cancel() for call, own in slot.calls.copy().items() if own != conversion):
            self._slots[self._slots.index(slot)] = _Slot(Sandbox(None, self._dpi))
            self._set_aside.append(slot)

    def _close_set_aside(self, ended: int | None = None) -> None:
        for slot in [slot for slot in self._set_aside if {*slot.calls.copy().values()} <= {ended}]:
            self._set_aside.remove(slot)
            slot.sandbox.close()

    def submit(
        self,
        task: PageTask,
        among: int,
        call: Callable[[Sandbox], _Result],
        on_error: Callable[[InputError], _Result],
    ) -> Future[_Result]:
        """Run `call` on the least busy of the first `among` sandboxes, once that has the task's file open."""
        slot = min(self._slots[:among], key=lambda slot: len(slot.calls))
        sandbox, file = slot.sandbox, (task.conversion, task.location, task.sha256)

        def run() -> _Result:
            slot.running = (task.conversion, time.monotonic())
            try:
                if slot.file != file:
                    slot.file = None
                    sandbox.password, sandbox.seconds = task.options.password, task.options.draw_timeout
                    sandbox.open(task.location)
                    slot.file = file
                return call(sandbox)
            except InputError as error:
                return on_error(error)
            finally:
                slot.running = None

        future = sandbox.in_background(run)
        slot.calls[future] = task.conversion
        future.add_done_callback(slot.calls.pop)
        return future
