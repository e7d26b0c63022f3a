"""How a pool shares pages and treats its workers. Both the workers and the clock are simulated."""

import math
from collections import Counter, deque
from pathlib import Path
from types import SimpleNamespace

import pytest

import ocrcli
from ocrcli.batch.workers import pool
from ocrcli.batch.workers.worker import Worker
from ocrcli.core.document import Page, Stats
from ocrcli.core.events import Observer
from ocrcli.pipeline.tasks import PageResult, PageTask

TICK = 0.25  # seconds that pass in each wait


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda _: setattr(clock, "now", clock.now + TICK)
    monkeypatch.setattr(pool, "time", clock)
    return clock


class Gpu:
    """A connection to a worker that loads, takes 256 pages into its batch, and ends some each second."""

    def __init__(self, name, loads_in=5.0, rate=4.0, fails=lambda task: False, first=("loading", "model")):
        self._name, self._rate, self._fails = name, rate, fails
        self._ready_at, self._done = pool.time.now + loads_in, 0.0
        self._messages, self.tasks, self.is_killed = [first], deque(), False

    def send(self, order):
        self.tasks += [order] * isinstance(order, PageTask)

    def poll(self):
        messages, self._messages = self._messages, []
        if pool.time.now >= self._ready_at and self._rate:
            messages.append(("capacity", min(len(self.tasks), 256) + 16))
            self._done = min(self._done + self._rate * TICK, len(self.tasks))
            while self._done >= 1:
                self._done -= 1
                messages.append(self._finish(self.tasks.popleft()))
        return messages

    def _finish(self, task):
        if self._fails(task):
            return "finished", task, PageResult.failure(task.number, "CUDA error")
        page = Page(number=task.number, width=1, height=1, warnings=[self._name])
        return "finished", task, PageResult(page=page, stats=Stats(generated_tokens=task.number % 2))

    def kill(self):
        self.is_killed = True


class Warnings(Observer, list):
    warned = list.append


def gpu(name, **traits):
    return Worker(name, lambda: Gpu(name, **traits))


def task(number):
    return PageTask(Path("a.pdf"), Path("a.pdf"), "", number, 0, None)


def read(pages, *workers):
    """Return how many pages each worker read, with failed ones under their reason, and the warnings."""
    warnings, unsent, readers = Warnings(), deque(range(pages)), {}
    executor = pool.Pool([*workers], warnings)
    while len(readers) < pages:
        assert pool.time.now < 10_000
        while unsent and executor.has_room:
            executor.add(task(unsent.popleft()))
        for done, result in executor.work():
            assert done not in readers
            readers[done] = result.page.warnings[0]
    return Counter(readers.values()), warnings


@pytest.mark.parametrize("delay", [0, 1, 2])
def test_two_equal_workers_share_120_pages_within_a_fifth(delay):
    shares, _ = read(120, gpu("a"), gpu("b", loads_in=5 + delay))
    assert max(shares.values()) <= 1.2 * min(shares["a"], shares["b"])


@pytest.mark.parametrize(("pages", "other"), [(120, {"loads_in": 20}), (3000, {"rate": 2})])
def test_unequal_workers_end_at_about_the_same_time(clock, pages, other):
    read(pages, gpu("a"), gpu("b", **other))
    traits = {"loads_in": 5, "rate": 4} | other
    soonest = (pages + 5 * 4 + traits["loads_in"] * traits["rate"]) / (4 + traits["rate"])
    assert clock.now < 1.15 * soonest


def test_a_worker_that_is_still_loading_does_not_keep_anothers_batch_small():
    early, late = gpu("early", rate=1), gpu("late", loads_in=math.inf)
    executor, unsent = pool.Pool([early, late], Warnings()), map(task, range(1000))
    for _ in range(100):
        while executor.has_room:
            executor.add(next(unsent))
        executor.work()
    assert len(early.tasks) >= 256


@pytest.mark.parametrize(("fails", "rate"), [(lambda task: True, 100), (lambda task: task.number % 2, 4)])
def test_a_worker_whose_pages_fail_is_dropped_and_they_are_read_elsewhere(fails, rate):
    """The odd pages stand for scans, and the even ones for text layers, which need no GPU."""
    shares, warnings = read(2000, gpu("good"), gpu("bad", fails=fails, rate=rate, loads_in=1))
    assert "CUDA error" not in shares and shares["good"] > 1800
    assert warnings == [
        "Going on without the worker on bad: It fails pages that the others can read: CUDA error"
    ]


def test_several_workers_that_fail_every_page_cost_no_page():
    bad = [gpu(f"bad {n}", fails=lambda task: True, rate=100, loads_in=1) for n in range(4)]
    shares, warnings = read(120, *bad, gpu("good"))
    assert (shares, len(warnings)) == ({"good": 120}, 4)


@pytest.mark.parametrize("count", [1, 2, 8])
def test_pages_that_fail_everywhere_cost_no_worker_and_few_tries(count):
    tries = []

    def fails(task):
        tries.append(task)
        return task.number >= 100

    shares, warnings = read(120, *(gpu(str(n), fails=fails) for n in range(count)))
    assert (shares["CUDA error"], warnings, len(tries)) == (20, [], 100 + 20 * min(count, 2))


@pytest.mark.parametrize(
    ("first", "silent_for", "is_killed"),
    [
        (("loaded", "model"), 400, True),
        (("loading", "model"), 400, False),
        (("loading", "model"), 1000, True),
        (("downloading", "model", 1, 2), 2000, False),
    ],
)
def test_a_silent_worker_is_killed_when_its_stage_should_be_over(first, silent_for, is_killed):
    silent = Gpu("silent", loads_in=silent_for, first=first)
    shares, warnings = read(20, gpu("good"), Worker("silent", lambda: Gpu("restarted"), silent))
    assert (silent.is_killed, "silent" in shares) == (is_killed, not is_killed)
    assert ["hung" in warning for warning in warnings] == [True] * is_killed


def test_a_pause_of_this_process_is_not_a_workers_silence(clock):
    worker = gpu("a", loads_in=math.inf)
    executor = pool.Pool([worker], warnings := Warnings())
    executor.add(task(1))
    executor.work()
    clock.now += 8 * 3600
    executor.work()
    assert warnings == []


class FakeConnection:
    """Gives each order the reply that `answer` returns for its task."""

    def __init__(self, answer, *first_messages):
        self._answer, self._messages = answer, [*first_messages]

    def send(self, order):
        self._messages.append(self._answer(order))

    def poll(self):
        messages, self._messages = self._messages, []
        return messages

    def kill(self):
        pass


def test_a_worker_that_waits_for_a_machine_holds_up_no_page():
    """Not even one that must be read alone, which goes to a worker with the fewest deaths."""
    waiting = Worker("waiting", None, FakeConnection(pytest.fail), capacity=0)
    dying = Worker("dying", lambda: FakeConnection(lambda task: ("died", "exit code 7")))
    workers = pool.Pool([waiting, dying], Warnings())
    workers.add(task(1))
    assert [result.page.status for _ in range(3) for _, result in workers.work()] == ["failed"]


def test_a_warning_that_every_worker_gives_is_passed_on_once():
    warnings = Warnings()
    connections = [FakeConnection(pytest.fail, ("warned", "missing"), ("warned", own)) for own in "ab"]
    pool.Pool([Worker("cpu", None, each) for each in connections], warnings).work()
    assert warnings == ["missing", "a", "b"]


def test_a_worker_that_dies_before_any_page_is_not_started_for_ever():
    worker = Worker("a machine", None)
    workers = pool.Pool([worker], Warnings())
    with pytest.raises(ocrcli.ModelError, match=r"\(no ocr here\).*again and again"):
        for _ in range(10):
            worker.connection = FakeConnection(pytest.fail, ("died", "no ocr here"))
            workers.work()
