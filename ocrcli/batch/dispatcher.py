"""The one thread that runs a Converter's executors. The pages of all its conversions share them.

It is always the same thread, because a second thread's team of OpenMP threads slows decoding by 70%.
"""

import atexit
import threading
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from queue import SimpleQueue

from ocrcli.batch.workers.executors import Executors
from ocrcli.core.errors import DeviceError, UsageError
from ocrcli.core.events import Observer
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.tasks import Executor, FinishedPage, PageResult, PageTask

_MOST_CRASHES_IN_A_ROW = 3  # in one file: if every page of a long one hung, it would take days
_NOT_TRIED = "the page was not tried, because those before it hung or crashed; choose pages with --pages"
_EXIT_SECONDS = 10.0  # that Python's exit waits for the thread, which may be deep in a download


@dataclass(frozen=True)
class AllSent:
    """Every page that a conversion has added is with the executor, so it may add more."""


Message = FinishedPage | AllSent | BaseException  # an exception is the last


@dataclass(eq=False)
class Channel:
    """One conversion's connection to the dispatcher."""

    deliver: Callable[[Message], None]  # called on the dispatcher's thread, so it must not wait
    observer: Observer  # told how its pages advance
    on_every_gpu: bool
    conversion: int = field(default_factory=count().__next__)
    has_ended: bool = False
    # Only the dispatcher's thread uses the rest.
    executor: Executor | None = None
    waiting: deque[PageTask] = field(default_factory=deque)
    in_flight: list[PageTask] = field(default_factory=list)
    crashes_in_a_row: Counter[Path] = field(default_factory=Counter)  # by file. Hangs count too
    suspect_pages: set[PageTask] = field(default_factory=set)  # in flight when the executor failed


class Dispatcher:
    """Any thread may call its methods. Its own thread starts for the first page, and ends on `close`."""

    def __init__(self, models: LoadedModels) -> None:
        self._executors = Executors(replace(models, observer=_ModelEvents(models.observer, self._report)))
        self._orders: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._channels: list[Channel] = []  # the one that was served last is at the end
        self._channel_of: dict[tuple[Path, int], Channel] = {}  # for each page in flight
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()  # for starting and ending the thread
        self._closing: threading.Thread | None = None  # the last one that was told to end

    def add(self, channel: Channel, tasks: list[PageTask]) -> None:
        if self._closing:
            self._closing.join()
        with self._lock:
            self._orders.put(partial(self._enqueue, channel, tasks))
            if not self._thread:
                # A daemon, because Python waits for other threads before it runs what would end them.
                self._thread = threading.Thread(target=self._run, name="ocr-dispatcher", daemon=True)
                self._thread.start()

    def end(self, channel: Channel) -> None:
        """Give up a conversion's pages and close its files, after the executor's present step."""
        channel.has_ended = True
        if self._thread:
            self._orders.put(partial(self._drop, channel))

    def close(self, seconds: float | None = None) -> None:
        """Fail every conversion, and close the executors. Wait for that, for this long at most."""
        if thread := self._thread:  # no lock is taken, because the garbage collector may be the caller
            self._closing = thread
            self._orders.put(lambda: None)
            if thread is not threading.current_thread():
                thread.join(seconds)

    def _run(self) -> None:
        atexit.register(at_exit := partial(self.close, _EXIT_SECONDS))
        try:
            while self._closing is not self._thread:
                busy = [channel for channel in self._channels if channel.waiting or channel.in_flight]
                if busy and self._orders.empty():
                    self._step(busy)
                else:
                    self._orders.get()()
        finally:
            with self._lock:
                while not self._orders.empty():
                    self._orders.get()()
                for channel in self._channels:
                    channel.has_ended, channel.executor = True, None
                    channel.deliver(UsageError("The Converter was closed during the conversion."))
                self._channels, self._channel_of, self._thread = [], {}, None
                self._executors.close()
            atexit.unregister(at_exit)

    def _enqueue(self, channel: Channel, tasks: list[PageTask]) -> None:
        if channel.has_ended:
            return
        try:
            channel.executor = channel.executor or self._executors.get(channel.on_every_gpu)
        except Exception as error:
            channel.deliver(error)
            return
        channel.waiting += tasks
        if channel not in self._channels:
            self._channels.append(channel)

    def _step(self, busy: list[Channel]) -> None:
        for executor in {channel.executor for channel in busy}:
            assert executor
            channels = [channel for channel in busy if channel.executor is executor]
            try:
                self._fill(executor, channels)
                for task, result in executor.work():
                    self._finish(next(c for c in channels if c.conversion == task.conversion), task, result)
            except _Closing:
                return
            except DeviceError as error:  # which no conversion caused
                for channel in channels:
                    self._blame([channel], error)
            except BaseException as error:
                self._blame([channel for channel in channels if channel.in_flight] or channels, error)

    def _fill(self, executor: Executor, channels: list[Channel]) -> None:
        """Give each free place to the conversion that holds fewest, so a long one delays no short one.

        One page of each goes in even if there is no room, which may all be taken by a file that hangs.
        """
        allowed = [channel for channel in channels if channel.suspect_pages][:1] or channels
        while ready := [channel for channel in allowed if channel.waiting]:
            channel = min(ready, key=lambda channel: len(channel.in_flight))
            if channel.in_flight and not executor.has_room:
                return
            self._channels.remove(channel)
            self._channels.append(channel)
            channel.in_flight.append(task := channel.waiting.popleft())
            self._channel_of[task.path, task.number] = channel
            if channel.crashes_in_a_row[task.path] >= _MOST_CRASHES_IN_A_ROW:
                self._finish(channel, task, PageResult.failure(task.number, _NOT_TRIED, hung_or_crashed=True))
            else:
                executor.add(task)
            if not channel.waiting:
                channel.deliver(AllSent())

    def _finish(self, channel: Channel, task: PageTask, result: PageResult) -> None:
        channel.in_flight.remove(task)
        channel.suspect_pages.discard(task)
        self._channel_of.pop((task.path, task.number), None)
        if result.hung_or_crashed:
            channel.crashes_in_a_row[task.path] += 1
        else:
            del channel.crashes_in_a_row[task.path]
        channel.deliver((task, result))

    def _blame(self, channels: list[Channel], error: BaseException) -> None:
        """Fail the one conversion that the executor was serving. If there were several, try each alone."""
        for channel in channels:
            if len(channels) == 1 or not channel.in_flight:
                self._drop(channel)
                channel.deliver(error)
            else:
                channel.suspect_pages.update(channel.in_flight)
                channel.waiting.extendleft(reversed(channel.in_flight))
                self._withdraw(channel)

    def _drop(self, channel: Channel) -> None:
        channel.has_ended = True
        channel.waiting.clear()
        self._withdraw(channel)
        channel.executor = None
        self._channels = [other for other in self._channels if other is not channel]

    def _withdraw(self, channel: Channel) -> None:
        for task in channel.in_flight:
            self._channel_of.pop((task.path, task.number), None)
        channel.in_flight.clear()
        if channel.executor:
            with suppress(RuntimeError):  # thread pools refuse work once Python has begun to exit
                channel.executor.end(channel.conversion)

    def _report(self, path: Path, number: int, seen: float, tokens: int) -> None:
        if threading.current_thread() is self._closing:
            raise _Closing  # on a CPU, the rest of an image can take many seconds
        if (channel := self._channel_of.get((path, number))) and not channel.has_ended:
            channel.observer.advanced(path, number, seen, tokens)


class _Closing(BaseException):
    """Ends the executor's step early, as Ctrl-C would on the main thread."""


class _ModelEvents(Observer):
    """Gives a page's progress to `report`, and what concerns the model to the Converter's observer."""

    def __init__(self, observer: Observer, report: Callable[[Path, int, float, int], None]) -> None:
        for event in ("downloading", "loading", "checking", "loaded", "warned"):
            setattr(self, event, getattr(observer, event))
        setattr(self, "advanced", report)  # noqa: B010
