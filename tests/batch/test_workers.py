"""Real child processes: workers that die, a PDF that hangs, and batches that are killed."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pymupdf
import pytest
from batch_inputs import documents, pages_read, pages_stored, write_prose
from nvidia_driver import install_gpus
from stand_ins import make_noise, write_endless

import ocrcli
from ocrcli.batch import dispatcher
from ocrcli.batch.workers import connection
from ocrcli.core.children import ChildProcess
from ocrcli.core.events import Observer

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kills processes")


def workers():
    children = psutil.Process().children()
    return [
        child
        for child in children
        if child.status() != "zombie" and "ocrcli.batch.workers.process" in child.cmdline()
    ]


class Listener(Observer):
    def __init__(self, on_page=lambda count: None):
        self.pages, self.warnings, self.loads, self._on_page = [], [], 0, on_page

    def finished(self, path, page):
        self.pages.append(page.number)
        self._on_page(len(self.pages))

    def warned(self, message):
        self.warnings.append(message)

    def loaded(self, description):
        self.loads += 1


@pytest.mark.usefixtures("without_repair")
def test_two_workers_share_one_file_and_give_the_tokens_of_one_process(tiny_granite):
    with pymupdf.open() as pdf:
        for seed in range(4):
            pdf.insert_file(make_noise("page.png", (90, 60), seed))
        pdf.save("a.pdf")
    options = {"model": tiny_granite, "max_tokens": 12, "raw": True}
    listener = Listener()
    with ocrcli.Converter(observer=listener, device="cpu,cpu", **options) as converter:
        shared = converter.convert("a.pdf")
        assert converter.convert("a.pdf", pages="2", max_tokens=5).stats.generated_tokens == 5
    assert (listener.loads, workers()) == (2, [])
    tokens = [
        [page.raw[0].token_ids for page in d.pages] for d in (shared, ocrcli.convert("a.pdf", **options))
    ]
    assert tokens[0] == tokens[1]
    assert len(set(map(tuple, tokens[0]))) > 1


def test_a_dead_workers_pages_go_to_the_others():
    listener = Listener(lambda count: count == 2 and workers()[0].kill())
    with ocrcli.Converter(observer=listener, device="cpu,cpu") as converter:
        document = converter.convert(write_prose(Path("a.pdf"), 12))
    assert sorted(listener.pages) == [*range(1, 13)]
    assert ["died (exit code -9)" in warning for warning in listener.warnings] == [True]
    with pymupdf.open("a.pdf") as pdf:
        assert [page.blocks[0].content.split() for page in document.pages] == [
            p.get_text().split() for p in pdf
        ]


@pytest.fixture
def scripted_workers(monkeypatch):
    """Gives the pool's processes a body that starts at once, in place of the pipeline."""

    def use(body):
        Path("scripted.py").write_text(
            "import os\n"
            "from ocrcli.core.document import Page\n"
            "from ocrcli.core.errors import ModelError\n"
            "from ocrcli.pipeline.tasks import PageResult\n"
            "print('A library prints this as it loads.', flush=True)\n"
            "def main(parent):\n"
            "    send, gpu = parent.send, os.environ.get('CUDA_VISIBLE_DEVICES')\n"
            "    where = f'{parent.receive()[1].device} {gpu}'\n"
            "    for task in (order for order in parent if not isinstance(order, int)):\n"
            f"        {body}\n"
            "        page = Page(number=task.number, width=1, height=1, warnings=[where])\n"
            "        send(('finished', task, PageResult(page=page)))\n"
        )
        monkeypatch.syspath_prepend(Path.cwd())
        monkeypatch.setattr(
            connection, "ChildProcess", lambda _, *rest, **more: ChildProcess("scripted", *rest, **more)
        )

    return use


def test_a_file_whose_every_page_kills_a_worker_costs_only_itself(ocr, scripted_workers, drawing_here):
    scripted_workers("task.path.name == 'bad.pdf' and os._exit(7)")
    outcome = ocr(
        "run", write_prose(Path("bad.pdf"), 40), write_prose(Path("good.pdf"), 2), "--device", "cpu,cpu"
    )
    assert (outcome.code, len(outcome.errors), Path("output/good.md").exists()) == (1, 40, True)
    assert "page 40 failed: the page was not tried" in outcome.err


def test_a_page_that_kills_every_worker_fails_alone(scripted_workers, drawing_here):
    scripted_workers("task.number == 3 and os._exit(7)")
    with ocrcli.Converter(observer=Listener(), device="cpu,cpu") as converter:
        pages = converter.convert(write_prose(Path("a.pdf"), 8)).pages
    assert [page.number for page in pages if page.status == "failed"] == [3]
    assert "exit code 7" in pages[2].warnings[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [("os._exit(7)", "again and again"), ("send(('unfit', ModelError('No room.')))", "No room")],
)
def test_with_no_worker_left_the_run_ends_with_the_cause(ocr, scripted_workers, drawing_here, body, message):
    scripted_workers(body)
    outcome = ocr("run", *(write_prose(Path(f"{n}.pdf"), 1) for n in range(12)), "--device", "cpu,cpu")
    assert outcome.code == 3
    assert message in outcome.errors[-1]


def test_a_batch_takes_every_gpu_and_goes_on_without_an_unfit_one(
    ocr, scripted_workers, drawing_here, monkeypatch
):
    scripted_workers("gpu == '6' and (send(('unfit', ModelError('No room.'))), os._exit(1))")
    install_gpus(monkeypatch, "T4", "T4", "T4")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    write_prose(Path("in/a.pdf"), 9)
    outcome = ocr("batch", "in", "--device", "auto", "-m", "granite-docling", "-f", "json", "-o", "-")
    assert {page["warnings"][0] for page in json.loads(outcome.out)["pages"]} == {"cuda 4", "cuda 7"}
    assert "Going on without the worker on cuda:1: No room." in outcome.err


def test_a_file_that_hangs_the_pdf_library_costs_only_itself(ocr, monkeypatch):
    monkeypatch.setattr(dispatcher, "_MOST_CRASHES_IN_A_ROW", 1)
    write_prose(Path("in/b.pdf"), 1)
    write_endless("in/a.pdf", 50)
    outcome = ocr("batch", "in", "--draw-timeout", 3, "--ocr-mode", "never")
    assert "Drawing it took over 3 s" in outcome.err
    assert "page 50 failed: the page was not tried" in outcome.err
    assert [row["status"] for row in json.loads(Path("output/.ocr/report.json").read_bytes())["files"]] == [
        "failed",
        "ok",
    ]


def test_killed_batches_end_as_an_unbroken_one_and_leave_no_process(ocr, storing, drawing_here):
    for name, pages in {"a": 7, "b": 1, "sub/c": 2, "sub/d": 5}.items():
        write_prose(Path(f"in/{name}.pdf"), pages)
    command = ["batch", "in", "-f", "md", "-f", "json"]
    for devices, last_line in [("cpu", "page"), ("cpu,cpu", "Wrote")]:
        stored, printed = pages_stored(Path("store"), Path("in")), ""
        arguments = [sys.executable, "-m", "ocrcli", *command, "--device", devices]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
            while last_line not in printed:
                printed += process.stderr.readline() or pytest.fail(printed)
            descendants = psutil.Process(process.pid).children(recursive=True)
            process.kill()
        assert pages_read(printed) and not stored & set(pages_read(printed))
        deadline = time.monotonic() + 60
        while any(child.is_running() and child.status() != "zombie" for child in descendants):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    stored = pages_stored(Path("store"), Path("in"))
    last = pages_read(ocr(*command).err)
    assert (len(stored) + len(last), stored & set(last)) == (15, set())
    ocr(*command, "--no-cache", "-o", "unbroken")
    assert documents(Path("output")) == documents(Path("unbroken"))
