"""Documents from real producers, read by the command with its defaults. See documents/README.txt."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import CORPUS, needs_shared

DOCUMENTS = Path(__file__).parent / "documents"
FAULTS = CORPUS.parent / "faults"
FOR_THE_MODEL = ["formula.pdf", "docket.jpg"]
FROM_THE_LAYER = sorted({path.name for path in DOCUMENTS.glob("*.pdf")} - {*FOR_THE_MODEL})


def run(files, *flags):
    """Only the device and the places of the store and the line reader are set, so any machine reads alike."""
    kept = ("OCR_DEVICE", "OCR_CACHE_DIR", "OCR_LINE_MODEL")
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith("OCR_") or name in kept
    }
    command = [sys.executable, "-m", "ocrcli", "run", *files, *flags]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "names",
    [
        pytest.param(FROM_THE_LAYER, id="layer"),
        pytest.param(FOR_THE_MODEL, id="model", marks=pytest.mark.real_weights),
    ],
)
def test_the_defaults_give_the_expected_markdown(names, line_model):
    done = run([DOCUMENTS / name for name in names], "--strict", "--line-model", line_model)
    for name in (Path(name).with_suffix(".md") for name in names):
        assert ("output" / name).read_text() == (DOCUMENTS / name).read_text(), name
    assert done.returncode == 0, done.stderr
    assert ("granite-docling" in done.stderr) == (names is FOR_THE_MODEL)


@needs_shared
def test_hidden_text_and_edge_lines_in_the_shared_faults():
    names = ["hidden.pdf", "edgelines.pdf", "edgelines-invoice.pdf", "detachedminus.pdf"]
    assert run([FAULTS / name for name in names]).returncode == 0
    check = [sys.executable, FAULTS / "check.py", FAULTS, "output"]
    lines = subprocess.run(check, capture_output=True, text=True, check=False).stdout.splitlines()
    assert [line for line in lines[:-1] if "was not written" not in line] == []
    assert lines[-1].startswith(f"{len(names)} of ")
