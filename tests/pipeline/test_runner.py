"""The pipeline as an executor: where pages' steps run, how layout is batched, and shared conversions."""

import time
from contextlib import closing
from importlib import import_module
from pathlib import Path

import psutil
import pytest
from detectors import detector_of
from stand_ins import element, make_image, make_pdf, reply_of, shade_of

from ocrcli.core.events import Observer
from ocrcli.core.options import resolve_options
from ocrcli.layout.regions import Region
from ocrcli.pipeline import loaded, paused_pages, runner, step_runners
from ocrcli.pipeline.tasks import PageTask

pytestmark = pytest.mark.usefixtures("drawing_here", "without_repair")


@pytest.fixture
def pipeline(reader, monkeypatch):
    """Returns a function that makes a pipeline, and tasks for the pages of a file."""
    made = []

    def make(on_gpu, cores=4, observer=None, **given):
        monkeypatch.setattr(runner, "is_cuda", lambda _: on_gpu)
        options = resolve_options(**{"model": "granite-docling", "layout": "none"} | given)
        made.append(runner.Pipeline(loaded.find_models(options, observer or Observer()), cores))

        def tasks(path, pages=1, conversion=0):
            return [PageTask(path, path.absolute(), "", n + 1, conversion, options) for n in range(pages)]

        return made[-1], tasks

    yield make
    for each in made:
        each.close()


def read_all(pipeline, tasks=()):
    unsent, results, deadline = [*tasks], {}, time.monotonic() + 60
    while unsent or not pipeline.is_idle:
        while unsent and pipeline.has_room:
            pipeline.add(unsent.pop(0))
        results |= dict(pipeline.work())
        assert time.monotonic() < deadline
    return results


def step_children():
    children = [child for child in psutil.Process().children() if child.status() != "zombie"]
    return [child for child in children if "ocrcli.pipeline.step_runners" in child.cmdline()]


def test_beside_a_gpu_the_steps_run_in_another_process_and_give_the_same_pages(pipeline, monkeypatch):
    here, tasks = pipeline(on_gpu=False)
    expected = read_all(here, tasks(make_pdf("a.pdf"), 3))
    assert sorted(result.page.blocks[0].content for result in expected.values())[0] == "shade 10"
    assert not step_children()

    monkeypatch.setattr(paused_pages, "PageReading", pytest.fail)
    beside, tasks = pipeline(on_gpu=True)
    assert read_all(beside, tasks(Path("a.pdf"), 3)) == expected


@pytest.mark.parametrize(("deaths", "warnings"), [(1, []), (2, [runner._STEPS_DIED])])
def test_a_page_whose_process_dies_is_tried_once_more(pipeline, reader, deaths, warnings):
    usual, left = reader.script, [deaths]

    def kill_and_answer(request):
        if left[0]:
            left[0] -= 1
            step_children()[0].kill()
        return usual(request)

    reader.script = kill_and_answer
    beside, tasks = pipeline(on_gpu=True)
    (result,) = read_all(beside, tasks(make_image("a.png"))).values()
    assert ([w for w in result.page.warnings if "died" in w], result.is_final) == (warnings, not warnings)


def test_pages_share_a_pass_of_the_layout_model_while_the_reader_is_full(pipeline, reader, monkeypatch):
    passes, usual = [], reader.script
    detect = detector_of([Region("text", (0, top, 60, top + 10)) for top in range(0, 80, 20)], (60, 80))
    monkeypatch.setattr(
        loaded, "load_detector", lambda *_: lambda pages: passes.append(len(pages)) or detect(pages)
    )
    beside, tasks = pipeline(on_gpu=True, cores=2, model="paddleocr-vl", layout="pp-doclayout")

    def answer_when_all_are_drawn(request):
        while any(page.call and not page.call.done() for page in beside._pages.values()):
            time.sleep(0.001)
        return usual(request)

    reader.script = answer_when_all_are_drawn
    results = read_all(beside, tasks(make_pdf("a.pdf", [200] * 30, (30, 40)), 30))
    assert {len(result.page.blocks) for result in results.values()} == {4}
    assert sum(passes) == 30
    assert len(passes) <= 7


def test_a_pages_crops_are_made_a_few_at_a_time_and_keep_their_replies(pipeline, reader, monkeypatch):
    regions = [Region("text", (0, top, 20 + top // 2, top + 10)) for top in range(0, 80, 10)]
    monkeypatch.setattr(loaded, "load_detector", lambda *_: detector_of(regions, (60, 80)))
    monkeypatch.setattr(paused_pages, "_MOST_PIXELS", 1)
    make, made, leads = paused_pages.request_for, [], []
    monkeypatch.setattr(paused_pages, "request_for", lambda *given: made.append(1) or make(*given))
    reader.script = lambda request: leads.append(len(made) - len(leads)) or reply_of(f"{request.image.width}")
    here, tasks = pipeline(on_gpu=False, model="paddleocr-vl", layout="pp-doclayout")
    (result,) = read_all(here, tasks(make_image("a.png"))).values()
    assert [block.content for block in result.page.blocks] == [str(n) for n in range(20, 60, 5)]
    assert max(leads) <= reader.capacity + 1


def test_ending_one_conversion_frees_its_requests_and_leaves_the_other(pipeline, reader, monkeypatch):
    here, tasks = pipeline(on_gpu=False)
    kept, ended = tasks(make_image("a.png", 10), conversion=1), tasks(make_image("b.png", 20), conversion=2)
    with monkeypatch.context() as stalled:
        stalled.setattr(reader, "step", lambda: None)
        for task in kept + ended:
            here.add(task)
        while reader.in_flight < 2:
            here.work()
    here.end(2)
    assert [*map(shade_of, reader.requests)] == [10]
    assert [*read_all(here)] == kept


def test_a_pages_progress_ends_with_all_its_tokens(pipeline, reader):
    reports, observer = [], Observer()
    observer.advanced = lambda *report: reports.append(report)
    reader.script = lambda request: request.on_progress(1.0, 7) or reply_of(element("text", "Seven."))
    here, tasks = pipeline(on_gpu=False, observer=observer)
    read_all(here, tasks(make_image("a.png")))
    assert reports[-1] == (Path("a.png"), 1, 1.0, 7)


def test_a_process_whose_steps_hang_ends_itself(monkeypatch):
    Path("hanging.py").write_text("import time\ndef hang(pages): time.sleep(600)")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(step_runners, "_MOST_SECONDS", 0.1)
    with closing(step_runners.StepsInChild(None, False)) as steps:
        assert isinstance(steps.call(import_module("hanging").hang).exception(60), EOFError)


def test_little_memory_bounds_the_sandboxes_and_the_pages_in_flight(pipeline, reader, monkeypatch):
    monkeypatch.setattr(runner, "free_memory", lambda: 10**9)
    monkeypatch.setattr(reader, "step", lambda: None)
    reader.capacity = 256
    here, tasks = pipeline(on_gpu=False, cores=64)
    for task in tasks(make_pdf("a.pdf", range(30), (30, 40)), 30):
        while reader.in_flight < len(here._pages):
            here.work()
        if here.has_room:
            here.add(task)
    assert len(here._pages) == 10 + 2 * 2  # and two pages for each of two sandboxes
