"""Several conversions in one Converter, and what goes on beside the model's thread."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from stand_ins import element, make_image, make_pdf, reply_of, shade_of, tree, write_endless
from waiting import open_files, wait_until

import ocrcli
from ocrcli.batch.discovery import Inputs
from ocrcli.core.events import Observer
from ocrcli.pipeline import page_sandboxes
from ocrcli.sources import sandbox_pool
from ocrcli.writers import figures
from ocrcli.writers.files.staging import Staging

SMALL = (30, 300)


def shades(document):
    return [int(page.blocks[0].content.split()[1]) for page in document.pages]


class Overlaps(Observer):
    """Counts the events that began while another was running."""

    def __init__(self):
        self.busy, self.overlaps, self.pages = False, 0, 0

    def advanced(self, *_):
        self.overlaps += self.busy
        self.busy = True
        time.sleep(0.005)
        self.busy = False

    opened = advanced

    def finished(self, *_):
        self.advanced()
        self.pages += 1


def test_threads_get_their_own_pages_from_one_model_on_one_thread(reader, drawing_here):
    threads, usual, observer = set(), reader.script, Overlaps()
    reader.script = lambda request: threads.add(threading.current_thread()) or usual(request)
    files = [make_pdf(f"{first}.pdf", range(first, first + 3), SMALL) for first in range(10, 70, 10)]
    with ocrcli.Converter(observer=observer) as converter, ThreadPoolExecutor(6) as pool:
        documents = [*pool.map(lambda file: converter.convert(file, pages=[1, 3]), files)]
        converter.convert(files[0])
    assert [*map(shades, documents)] == [[first, first + 2] for first in range(10, 70, 10)]
    assert (reader.loads, len(threads), observer.overlaps, observer.pages) == (1, 1, 0, 15)
    assert not threads.pop().is_alive()


def test_a_short_conversion_does_not_wait_for_a_long_one(reader, asked, drawing_here):
    short, long = make_image("short.png", 7), make_pdf("long.pdf", [9] * 500, SMALL)
    with ThreadPoolExecutor(1) as pool:
        with ocrcli.Converter() as converter:
            running = pool.submit(converter.convert, long)
            wait_until(lambda: asked)
            assert shades(converter.convert(short)) == [7]
            assert asked.index(7) < 100
        with pytest.raises(ocrcli.UsageError, match="was closed"):
            running.result()
    assert shades(converter.convert(short)) == [7]


def test_a_failure_of_the_model_fails_only_the_conversion_that_caused_it(reader, drawing_here):
    usual, both_are_in = reader.script, threading.Event()
    step = reader.step

    def step_once_both_are_in():
        if {shade_of(request) for request in reader.requests} == {10, 66}:
            both_are_in.set()
        reader.requests.sort(key=shade_of)  # so that the bad one is answered first
        step() if both_are_in.is_set() else time.sleep(0.001)

    def script(request):
        if shade_of(request) == 66:
            raise ocrcli.ModelError("One image does not fit.")
        return usual(request)

    reader.script, reader.step = script, step_once_both_are_in
    files = [make_image("good.png", 10), make_image("bad.png", 66)]
    with ocrcli.Converter() as converter, ThreadPoolExecutor(2) as pool:
        good, bad = (pool.submit(converter.convert, file) for file in files)
        assert shades(good.result(60)) == [10]
        assert isinstance(bad.exception(60), ocrcli.ModelError)


def test_later_files_are_read_while_one_is_written(reader, asked, drawing_here, monkeypatch):
    write = Staging.write

    def write_once_all_are_read(*arguments):
        wait_until(lambda: len(asked) == 24)
        write(*arguments)

    monkeypatch.setattr(Staging, "write", write_once_all_are_read)
    files = [make_image(f"{shade}.png", shade) for shade in range(24)]
    results = list(ocrcli.Converter().convert_many(files, output="output"))
    assert [(result.error, *shades(result.document)) for result in results] == [(None, n) for n in range(24)]


def test_reading_stops_some_way_ahead_of_a_caller_that_takes_nothing(
    reader, asked, drawing_here, monkeypatch
):
    monkeypatch.setattr("ocrcli.batch.scheduler._MOST_WAITING_PAGES", 2)
    monkeypatch.setattr("ocrcli.batch.conversion.PAGES_AT_A_TIME", 1)
    results = ocrcli.Converter().convert_many([make_image(f"{shade}.png", shade) for shade in range(16)])
    next(results)
    time.sleep(1)
    assert len(asked) <= 11
    assert len(list(results)) == 15


def test_two_sandboxes_cut_the_figures_of_one_document_at_once(ocr, reader, drawing_here, monkeypatch):
    reader.script = lambda _: reply_of(element("picture", ""))
    together, cut = threading.Barrier(2, timeout=30), figures.Figures._cut
    monkeypatch.setattr(figures.Figures, "_cut", lambda *given: (together.wait(), cut(*given))[1])
    assert ocr("run", make_pdf("a.pdf", range(10, 18), SMALL), "--no-repair").code == 0
    assert tree() == ["a.md", *(f"a_figures/page-{number}-figure-1.png" for number in range(1, 9))]


def test_a_file_that_is_slow_to_open_holds_up_no_other_for_long(reader, drawing_here, monkeypatch):
    monkeypatch.setattr(sandbox_pool, "_TURN_SECONDS", 0.1)
    with ocrcli.Converter() as converter:
        while converter._shared.sandboxes.turns.acquire(blocking=False):
            pass
        assert shades(converter.convert(make_image("a.png", 7))) == [7]


def test_a_file_whose_pages_hang_holds_up_no_other_and_is_let_go_when_given_up(reader, monkeypatch):
    monkeypatch.setattr(page_sandboxes, "_STUCK_SECONDS", 0.2)
    monkeypatch.setattr("ocrcli.batch.workers.executors.usable_cores", lambda: 1)
    observer, is_open = Observer(), threading.Event()
    observer.opened = lambda *_: is_open.set()
    with ocrcli.Converter(draw_timeout=600) as converter, ThreadPoolExecutor(2) as pool:
        hanging = converter.prepare(Inputs([write_endless("endless.pdf", 9)]), observer)
        running = pool.submit(list, hanging.run())
        try:
            wait_until(lambda: is_open.is_set() and open_files(Path.cwd()))
            assert shades(pool.submit(converter.convert, make_image("a.png", 7)).result(60)) == [7]
            assert not running.done()
        finally:
            hanging.stop()
        wait_until(lambda: not open_files(Path.cwd()))


def test_the_processes_stay_between_conversions_and_hold_no_file(reader):
    def children():
        return {child.pid for child in psutil.Process().children()} - others

    others = {child.pid for child in psutil.Process().children()}
    with ocrcli.Converter() as converter:
        converter.convert(make_pdf("a.pdf", [10], SMALL))
        first = children()
        converter.convert(make_pdf("b.pdf", [20], SMALL))
        assert children() == first != set()
        wait_until(lambda: not open_files(Path.cwd()))
    assert not children()


def test_python_exits_with_a_conversion_half_done_and_its_converter_open(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path / "temporary"))
    temporary.mkdir()
    make_pdf("a.pdf", [9] * 8, SMALL), make_pdf("long.pdf", [9] * 500, SMALL)
    script = (
        "import ocrcli; converter = ocrcli.Converter(ocr_mode='never')\n"
        "results = converter.convert_many(['a.pdf', open('long.pdf', 'rb')]); print(next(results).path)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr, [*temporary.iterdir()]) == (0, "a.pdf\n", "", [])
