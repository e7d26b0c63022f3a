"""`-m pp-ocr` from end to end: in its own processes, in workers, and in the other commands."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import ocrcli
from ocrcli.readers.self_check import LINE, line_picture


def write_line():
    Path("in").mkdir()
    line_picture().save("in/line.png")
    return Path("in/line.png")


def test_no_process_imports_torch_even_beside_a_cuda_driver(line_model):
    Path("trap").mkdir()
    Path("trap/torch.py").write_text(f"open({str(Path('imported').absolute())!r}, 'w'); raise ImportError")
    program = (
        "import sys; sys.path.insert(0, 'trap');"  # which child processes inherit
        "from ocrcli.core import nvidia; nvidia._examine_gpus = lambda: [None];"
        "from ocrcli.cli.main import main; main()"
    )
    flags = ["-m", "pp-ocr", "--device", "auto", "--line-model", line_model, "-o", "-"]
    command = [sys.executable, "-c", program, "batch", write_line().parent, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.strip(), Path("imported").exists()) == (0, LINE, False), done.stderr


def test_a_worker_that_starts_elsewhere_finds_the_folder(line_model, monkeypatch):
    path = write_line().absolute()
    with ocrcli.Converter(
        model="pp-ocr", line_model=os.path.relpath(line_model), device="cpu,cpu"
    ) as converter:
        monkeypatch.chdir(path.parent)
        document = converter.convert(path)
    assert (document.model, document.to_text().strip()) == ("pp-ocr", LINE)


def test_a_network_that_the_sandbox_cannot_load_ends_the_run_with_one_line(ocr, line_model):
    shutil.copytree(line_model, "lines")
    os.truncate("lines/det/inference.onnx", 1000)
    outcome = ocr("run", write_line(), "--line-model", "lines", "-q")
    (line,) = outcome.err.splitlines()
    assert (outcome.code, f"Cannot load the model in {Path('lines/det').absolute()}" in line) == (3, True)


def test_eval_and_verify_take_it(ocr, line_model, drawing_here):
    write_line().with_suffix(".txt").write_text(LINE)
    assert "Word errors: 0.00%" in ocr("eval", "in", "-m", "pp-ocr", "--line-model", line_model).out
    outcome = ocr("models", "verify", "pp-ocr", "--line-model", line_model)
    assert (outcome.code, outcome.out.startswith("pp-ocr: right")) == (0, True)
