import os
import shutil
import threading
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

# Triton reads this when it is imported, as it is by transformers.
os.environ["TRITON_INTERPRET"] = "1"

import line_reader_copy
import pytest
from huggingface_hub import constants
from hypothesis import settings
from random_models import write_checkpoint
from stand_ins import ScriptedReader, shade_of
from tiny_model import write_tiny_granite
from typer.testing import CliRunner

from ocrcli.cli.app import app
from ocrcli.engine import cpu
from ocrcli.readers import loading
from ocrcli.sources import open_file
from ocrcli.sources.sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=300)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_surroundings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("OCR_") or name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OCR_DEVICE", "cpu")
    monkeypatch.setenv("OCR_NO_CACHE", "1")  # many tests read one page twice, with other replies
    monkeypatch.setenv("OCR_CACHE_DIR", str(tmp_path / "store"))
    monkeypatch.setenv("OCR_LINE_MODEL", "none")  # whatever is in the hub's cache. See `line_model`
    monkeypatch.setenv("OCR_NO_VERIFY", "1")  # random weights cannot read the test line
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))  # Tesseract, if installed, finds no language
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.fixture
def drawing_here(monkeypatch):
    """Draws pages in this process. Starting another takes longer than most tests do."""
    one_at_a_time = threading.Lock()

    def ask(sandbox, function, arguments, seconds):
        with one_at_a_time:
            if not sandbox._child:
                sandbox._child = SimpleNamespace(file=open_file.OpenFile(), kill=int)
            return function(sandbox._child.file, *arguments)

    monkeypatch.setattr(Sandbox, "_ask", ask)
    monkeypatch.setattr(open_file, "_take_printed", str)


@pytest.fixture
def storing(monkeypatch):
    monkeypatch.delenv("OCR_NO_CACHE")


@pytest.fixture
def without_repair(monkeypatch):
    """For tests of one request and its reply: no page is skipped as blank, turned, or read again."""
    monkeypatch.setenv("OCR_NO_REPAIR", "1")


@pytest.fixture(scope="session")
def line_model(tmp_path_factory):
    """A folder for `--line-model`, with the line reader's test copy."""
    if not line_reader_copy.is_installed():
        pytest.skip(line_reader_copy.REMEDY)
    return line_reader_copy.lay_out(tmp_path_factory.mktemp("line-model"))


@pytest.fixture(scope="session")
def tiny_granite(tmp_path_factory):
    return write_tiny_granite(tmp_path_factory.mktemp("tiny-granite"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A model's name to the folder of a tiny random checkpoint in its vendor's layout."""
    return cache(lambda name: write_checkpoint(name, tmp_path_factory.mktemp(name), full_size=False))


@pytest.fixture
def copy(tiny, tmp_path):
    """The same, for a test that changes the checkpoint."""
    return lambda name: shutil.copytree(tiny(name), tmp_path / "tuned")


@pytest.fixture(params=["our kernels", "torch's ops"])
def either_kernels(request, monkeypatch):
    if request.param == "torch's ops":
        monkeypatch.setattr(cpu, "AVAILABLE", False)
    elif not cpu.AVAILABLE:
        pytest.skip("the CPU kernels are not built")


@pytest.fixture
def reader(monkeypatch):
    """Stands in for the model behind the real pipeline and command line."""
    scripted = ScriptedReader()

    def load(*_):
        scripted.loads += 1
        return scripted

    monkeypatch.setattr(loading, "load_reader", load)
    return scripted


@pytest.fixture
def asked(reader):
    """The shade of each page that the reader's usual script has answered."""
    shades, usual = [], reader.script
    reader.script = lambda request: shades.append(shade_of(request)) or usual(request)
    return shades


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def errors(self):
        return [line for line in self.err.splitlines() if line.startswith("error: ")]


@pytest.fixture
def ocr():
    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run
