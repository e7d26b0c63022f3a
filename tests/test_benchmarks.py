"""The GPU check, on a CPU and a small network, so that it works when a card is at hand; and the floors."""

import json
import os
import subprocess
import sys

from stand_ins import REPOSITORY
from yardstick import Outcome, count_pages, shortfalls


def test_the_gpu_check_runs_without_pymupdf(tmp_path):
    (tmp_path / "pymupdf.py").write_text("raise ImportError('PyMuPDF is not installed')")
    script = REPOSITORY / "benchmarks/gpu_check.py"
    command = [
        sys.executable,
        script,
        "glm-ocr",
        "--tiny",
        "--device",
        "cpu",
        "--pages",
        "2",
        "--tokens",
        "8",
    ]
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{REPOSITORY}", "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "random weights" in done.stdout
    assert done.stdout.count(", equal |") == 2


def test_a_score_under_its_floor_or_a_set_that_was_not_read_is_a_shortfall():
    floors = {"overall": 0.9, "tables": 0.7}
    assert shortfalls("digital", Outcome({"overall": 0.9, "tables": 0.7}, 1), floors) == []
    (fallen,) = shortfalls("digital", Outcome({"overall": 0.95, "tables": 0.699}, 1), floors)
    assert "tables is 0.6990" in fallen
    assert shortfalls("digital", "it crashed", floors) == ["digital was not read"]


def test_poor_pages_that_passed_and_good_ones_that_were_flagged_are_counted(tmp_path):
    pages = {"a": (0.5, "ok"), "b": (0.8, "suspect"), "c": (0.9, "ok"), "d": (0.97, "ok"), "e": (0.99, "ok")}
    pages["f"] = (1.0, "suspect")
    files = [
        {"path": f"in/{name}.png", "status": status, "pages": 1, "failed_pages": []}
        | {"suspect_pages": [1] * (status == "suspect")}
        for name, (_, status) in pages.items()
    ]
    (tmp_path / ".ocr").mkdir()
    (tmp_path / ".ocr/report.json").write_text(json.dumps({"files": files}))
    counts = count_pages(tmp_path, {name: {"words": score} for name, (score, _) in pages.items()})
    assert (counts["Passed under 0.85"], counts["Flagged over 0.95"]) == ("1 of 2", "1 of 3")
