"""The GPU check itself, on a CPU and a small network, so that it works when a card is at hand."""

import os
import subprocess
import sys

from stand_ins import REPOSITORY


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
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "random weights" in done.stdout
    assert done.stdout.count(", equal |") == 2
