"""A lone GPU's worker: what the user sees of it, and what becomes of a run when it fails."""

import json
import os
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from gpu_worker import use_stand_in_gpu
from nvidia_driver import CPU_BUILD, install_gpus
from stand_ins import make_image

import ocrcli
from ocrcli.batch.workers import pool, worker
from ocrcli.core.errors import DeviceError
from ocrcli.core.events import Observer

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="sends signals"),
    pytest.mark.usefixtures("drawing_here", "without_repair"),
]


@pytest.fixture
def run(ocr, reader):
    """Reads one image. `reader` is the model of this process, which a GPU's pages must not reach."""
    return lambda *flags: ocr("run", make_image("a.png", 70), "-m", "granite-docling", "-o", "-", *flags)


def test_a_macs_gpu_has_a_worker_that_shows_its_progress_and_is_started_again(run, reader, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    use_stand_in_gpu(monkeypatch, "exception")
    outcome = run("--device", "auto")
    assert (outcome.code, outcome.out.strip(), reader.loads) == (0, "shade 70", 0)
    assert outcome.err.startswith("Downloading maker/model: 5 of 10 MB\nLoading granite-docling\n")
    assert "died (unexpected RuntimeError: a kernel failed" in outcome.err


def test_verify_does_not_let_the_cpu_stand_in_for_a_gpu(ocr, monkeypatch):
    install_gpus(monkeypatch, "T4")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    monkeypatch.setattr(pool.Pool, "add", Mock(side_effect=DeviceError("The GPU fails.")))
    outcome = ocr("models", "verify", "granite-docling", "--device", "auto")
    assert (outcome.code, outcome.errors, "CPU" in outcome.err) == (3, ["error: The GPU fails."], False)


def test_a_gpu_that_the_user_named_ends_the_run_with_its_own_error(run, reader, monkeypatch):
    use_stand_in_gpu(monkeypatch, "wrong line")
    outcome = run("--device", "cuda:1")
    assert (outcome.code, reader.loads, "warning" in outcome.err) == (3, 0, False)
    assert outcome.errors == ["error: It misread the line on cuda:1."]


def test_a_gpu_that_crashes_in_its_trial_leaves_what_the_cpu_would(ocr, asked, storing, monkeypatch):
    install_gpus(monkeypatch, "T4")
    use_stand_in_gpu(monkeypatch, "crash")
    for shade in (70, 80):
        make_image(f"in/{shade}.png", shade)
    outcome = ocr("batch", "in", "--device", "auto", "-f", "json")
    assert (outcome.code, sorted(asked)) == (0, [70, 80])
    assert "Going on with the CPU" in outcome.err and "on cuda:0 died (exit code -9)" in outcome.err
    for file in ("70.json", ".ocr/report.json"):
        assert json.loads(Path("output", file).read_bytes())["model"] == "granite-docling"

    def plan(device):
        lines = ocr("batch", "in", "--device", device, "-f", "json", "--dry-run").out.splitlines()
        return {line.split()[0] for line in lines}

    assert (plan("cpu"), plan("auto")) == ({"skip"}, {"read"})
    again = ocr("run", "in/70.png", "--device", "auto", "-o", "-")
    assert (again.out.strip(), len(asked)) == ("shade 70", 2)


def test_conversions_that_share_a_failed_gpu_move_to_the_cpu_once(reader, monkeypatch):
    install_gpus(monkeypatch, "T4")
    use_stand_in_gpu(monkeypatch, "wrong line")
    observer, warnings = Observer(), []
    observer.warned = warnings.append
    images = [make_image(f"{shade}.png", shade) for shade in (70, 80, 90)]
    with ocrcli.Converter(device="auto", observer=observer) as converter, ThreadPoolExecutor() as threads:
        documents = [*threads.map(converter.convert, images[:2]), converter.convert(images[2])]
    assert [document.to_text().strip() for document in documents] == ["shade 70", "shade 80", "shade 90"]
    assert warnings == ["Going on with the CPU, which is slower. It misread the line on cuda:0."]
    assert reader.loads == 1


@pytest.mark.parametrize(
    ("fault", "device", "news"),
    [
        ("busy", "cuda", "hung"),
        ("frozen", "cpu,cpu", "hung"),
        ("busy", "cpu,cpu", None),
    ],
)
def test_a_worker_that_hangs_is_replaced_and_a_cpu_that_computes_is_not(
    run, monkeypatch, fault, device, news
):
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
