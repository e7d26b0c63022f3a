"""The pool that shares pages among workers, be they this machine's processes or reached through Ray.

Each worker is a process with its own copy of the model.
"""

import time
from collections import Counter, deque
from collections.abc import Iterable

from ocrcli.batch.workers.connection import Message
from ocrcli.batch.workers.worker import Worker
from ocrcli.core.errors import DeviceError, ModelError, OcrError
from ocrcli.core.events import Observer
from ocrcli.pipeline.tasks import POLL_SECONDS, FinishedPage, PageResult, PageTask

_DEATHS_BEFORE_ALONE = 2  # a page that has seen this many may be their cause, and gets a worker to itself
_MOST_DEATHS = 4  # of one worker, with no page read. Then it is dropped, unless the pages may be to blame
_MOST_BAD_FILES = 3  # a worker that dies over this many files cannot blame them all
_MOST_FAILURES = 3  # of pages that others could read. One or two may be chance
_LONGEST_TICK = 1.0  # seconds. After a longer gap it is this process that was paused, or the machine asleep


class Pool:
    """The Executor that feeds workers from one queue. Pages that a worker loses or fails go back into it."""

    _ADVICE_ON_DEATHS = "Add -v to see what it prints."

    def __init__(self, workers: list[Worker], observer: Observer) -> None:
        self._workers = workers
        self._observer = observer
        self._queue: deque[PageTask] = deque()
        self._deaths: Counter[PageTask] = Counter()
        self._failed_by: dict[PageTask, dict[Worker, str]] = {}  # with each one's reason
        self._finished: list[FinishedPage] = []
        self._warnings: set[str] = set()
        self._polled_at = time.monotonic()

    @property
    def has_room(self) -> bool:
        # As if each worker could hold as many as any, so that one which is still loading is left a share.
        capacities = [worker.capacity for worker in self._placed] or [1]
        return self._page_count < len(capacities) * max(capacities)

    def add(self, task: PageTask) -> None:
        self._queue.append(task)
        self._hand_out()

    def work(self) -> list[FinishedPage]:
        time.sleep(POLL_SECONDS)
        before, self._polled_at = self._polled_at, time.monotonic()
        for worker in self._workers:
            worker.silence += min(self._polled_at - before, _LONGEST_TICK) if worker.tasks else 0
            for message in worker.connection.poll() if worker.connection else ():
                if worker.connection:  # or an earlier message stopped it
                    self._handle(worker, message)
            if worker.has_hung:
                self._handle_death(worker, f"hung (no sign of life for {worker.silence:.0f} s)")
        self._hand_out()
        finished, self._finished = self._finished, []
        return finished

    def end(self, conversion: int) -> None:
        def others(tasks: Iterable[PageTask]) -> list[PageTask]:
            return [task for task in tasks if task.conversion != conversion]

        self._queue = deque(others(self._queue))
        self._deaths = Counter(others(self._deaths.elements()))
        self._failed_by = {task: self._failed_by[task] for task in others(self._failed_by)}
        self._finished = [page for page in self._finished if page[0].conversion != conversion]
        for worker in self._workers:
            worker.tasks = others(worker.tasks)
            if worker.connection:
                worker.connection.send(conversion)
        if not self._page_count:
            for worker in self._workers:
                worker.is_dropped = False

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()

    @property
    def _active(self) -> list[Worker]:
        return [worker for worker in self._workers if not worker.is_dropped]

    @property
    def _placed(self) -> list[Worker]:
        """The active workers that have a machine to run on."""
        return [worker for worker in self._active if worker.capacity]

    @property
    def _page_count(self) -> int:
        return len(self._queue) + sum(len(worker.tasks) for worker in self._workers)

    def _hand_out(self) -> None:
        """Send queued pages to the workers that hold fewest. A worker is started for its first page."""
        while self._queue and (offers := {w: task for w in self._placed if (task := self._next_page(w))}):
            worker = min(offers, key=lambda worker: (len(worker.tasks), worker.connection is None))
            worker.connection = worker.connection or worker.start()
            self._queue.remove(task := offers[worker])
            worker.tasks.append(task)
            worker.connection.send(task)

    def _next_page(self, worker: Worker) -> PageTask | None:
        """Return the first queued page that the worker has not failed, if it may take that one now."""
        placed = self._placed
        # No more than an even share of what is left. One GPU's batch could hold the whole of a small job.
        is_full = len(worker.tasks) >= min(worker.capacity, self._page_count / len(placed))
        # Even so it takes a conversion's only page, because those that it holds may be hanging.
        served = {task.conversion for other in placed for task in other.tasks} if is_full else ()
        for task in (task for task in self._queue if task.conversion not in served):
            failed_by = self._failed_by.get(task, ())
            if worker in failed_by and not all(other in failed_by for other in placed):
                continue
            if any(map(self._must_be_alone, (task, *worker.tasks[:1]))):
                rivals = [other for other in placed if other not in failed_by] or placed
                if worker.tasks or len(worker.deaths) > min(len(other.deaths) for other in rivals):
                    return None
            return task
        return None

    def _must_be_alone(self, task: PageTask) -> bool:
        return self._deaths[task] >= _DEATHS_BEFORE_ALONE

    def _handle(self, worker: Worker, message: Message) -> None:
        worker.note(message)
        match message:
            case "finished", task, result:
                if task in worker.tasks:  # or its conversion has ended
                    self._handle_page(worker, task, result)
            case "advanced", reports:
                held = {(task.path, task.number) for task in worker.tasks}
                for report in (report for report in reports if report[:2] in held):
                    self._observer.advanced(*report)
            case "unfit", error:
                self._drop(worker, error)
            case "died", cause:
                self._handle_death(worker, f"died ({cause}), perhaps for lack of memory")
            case "crashed", cause:
                self._handle_death(worker, f"died ({cause})")
            case "warned", warning:
                if warning not in self._warnings:  # each worker meets the same trouble
                    self._warnings.add(warning)
                    self._observer.warned(warning)
            case event, *arguments if event not in ("capacity", "computing", "trial"):
                getattr(self._observer, event)(*arguments)

    def _handle_page(self, worker: Worker, task: PageTask, result: PageResult) -> None:
        worker.tasks.remove(task)
        worker.deaths = []
        failed_by = self._failed_by.pop(task, {})
        if result.is_final:
            worker.has_read = True
            if result.stats.generated_tokens:  # a text layer is read even beside a broken GPU
                worker.failures = 0
            for other, reason in failed_by.items():
                other.failures += 1
                if other.failures >= _MOST_FAILURES and other is not worker and not other.is_dropped:
                    self._drop(other, ModelError(f"It fails pages that the others can read: {reason}"))
        elif not result.hung_or_crashed:  # which would take as long again
            failed_by[worker] = "; ".join(result.page.warnings)
            is_page_at_fault = sum(other.has_read for other in failed_by) > 1
            if not is_page_at_fault and any(other not in failed_by for other in self._placed):
                self._failed_by[task] = failed_by
                return self._queue.appendleft(task)
        self._finished.append((task, result))

    def _handle_death(self, worker: Worker, died: str) -> None:
        if worker.on_gpu and worker.stage == "loading":  # so no page is the cause, and it would happen again
            advice = "Update torch and the driver, or use --device cpu."
            reason = f"The process that was loading and testing the model on {worker.location} {died}."
            return self._drop(worker, DeviceError(f"{reason} {advice}"))
        tasks = worker.tasks
        worker.stop()
        if any(map(self._must_be_alone, tasks)):
            reason = f"each worker that read it {died}"
            failure = PageResult.failure(tasks[0].number, reason, hung_or_crashed=True)
            self._finished.append((tasks[0], failure))
        else:
            self._queue.extendleft(reversed(tasks))
        self._deaths.update(tasks)
        worker.deaths.append(tasks[0].path if tasks else None)
        are_others_well = any(other.has_read for other in self._active)
        is_at_fault = are_others_well or not tasks or len({*worker.deaths} - {None}) >= _MOST_BAD_FILES
        news = f"The worker on {worker.location} {died}"
        if is_at_fault and len(worker.deaths) >= _MOST_DEATHS:
            self._drop(worker, ModelError(f"{news}, again and again. {self._ADVICE_ON_DEATHS}"))
        else:
            sequel = "Its pages go to the others" if self._active[1:] else "It is started again"
            self._observer.warned(f"{news}. {sequel}.")

    def _drop(self, worker: Worker, error: OcrError) -> None:
        self._queue.extendleft(reversed(worker.tasks))
        worker.stop()
        worker.is_dropped = True
        if len(self._workers) == 1:
            raise error
        if not self._active:
            raise type(error)(f"No worker is left. On {worker.location}: {error}")
        self._observer.warned(f"Going on without the worker on {worker.location}: {error}")
