"""A lone GPU's worker: what the user sees of it, and what becomes of a run when it fails."""

import os
import platform
from pathlib import Path

import pytest
from gpu_worker import use_stand_in_gpu
from nvidia_driver import CPU_BUILD, install_gpus
from stand_ins import make_image

from ocrcli.batch.workers import worker

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="sends signals"),
    pytest.mark.usefixtures("drawing_here", "without_repair"),
]


@pytest.fixture
def run(ocr, reader):
    """Reads one image. `reader` is the model of this process, which a GPU's pages must not reach."""
    return lambda *flags: ocr("run", make_image("a.png", 70), "-m", "granite-docling", "-o", "-", *flags)


def test_a_macs_gpu_is_read_in_a_worker_that_shows_its_progress(run, reader, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    use_stand_in_gpu(monkeypatch)
    outcome = run("--device", "auto")
    assert (outcome.code, outcome.out.strip(), reader.loads) == (0, "shade 70", 0)
    assert outcome.err.startswith("Downloading maker/model: 5 of 10 MB\nLoading granite-docling\n")


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("wrong line", "It misread the line on cuda:1."),
        ("crash", "The process that was loading and testing the model on cuda:1 died (exit code -9)"),
    ],
)
def test_a_gpu_that_the_user_named_ends_the_run_with_its_own_error(run, reader, monkeypatch, fault, error):
    use_stand_in_gpu(monkeypatch, fault)
    outcome = run("--device", "cuda:1")
    assert (outcome.code, reader.loads, "warning" in outcome.err) == (3, 0, False)
    assert outcome.errors[0].startswith(f"error: {error}")


@pytest.mark.parametrize(
    ("fault", "device", "news"),
    [
        ("exception", "cuda", "died (unexpected RuntimeError: CUDA error: an illegal memory access"),
        ("busy", "cuda", "hung"),
        ("frozen", "cpu,cpu", "hung"),
        ("busy", "cpu,cpu", None),
    ],
)
def test_a_run_outlives_a_fault_after_the_trial(run, monkeypatch, fault, device, news):
    def hurry(self, message):
        note(self, message)
        # Only for the fault: starting a process can take longer than this.
        is_due = message[0] == "loaded" and not Path("hurried").exists()
        if is_due:
            Path("hurried").touch()
            monkeypatch.setitem(worker._PATIENCE, "reading", 1.0)

    def relax(self):
        stop(self)
        monkeypatch.setitem(worker._PATIENCE, "reading", 300.0)

    note, stop = worker.Worker.note, worker.Worker.stop
    monkeypatch.setattr(worker.Worker, "note", hurry)
    monkeypatch.setattr(worker.Worker, "stop", relax)
    use_stand_in_gpu(monkeypatch, fault)
    outcome = run("--device", device)
    assert (outcome.code, outcome.out.strip()) == (0, "shade 70")
    assert [news in line for line in outcome.err.splitlines() if "warning" in line] == [True] * bool(news)


def test_a_run_says_why_it_does_without_the_gpu(run, monkeypatch):
    install_gpus(monkeypatch, "RTX 3060", build=CPU_BUILD)
    outcome = run("--device", "auto")
    assert (outcome.code, outcome.err.count("pip install torch==2.13.0+cu130")) == (0, 1)
    assert "RTX" not in run("--device", "cpu").err
