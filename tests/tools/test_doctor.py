import json

import pytest
from nvidia_driver import CPU_BUILD, install_gpus
from stand_ins import make_pdf

from ocrcli.catalog import hub
from ocrcli.engine import cpu, memory
from ocrcli.tools import doctor


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(hub, "get_hf_file_metadata", refuse)


def test_it_says_which_models_fit_and_which_kernels_run(ocr, monkeypatch, either_kernels):
    for module in (memory, doctor):
        monkeypatch.setattr(module, "free_bytes", lambda device: 7e9)
    device = json.loads(ocr("doctor", "--json").out)["devices"][-1]
    fits = {fit["model"]: fit["fits"] for fit in device["models"]}
    assert (device["name"], device["dtype"], device["free_gb"]) == ("cpu", "float32", 7.0)
    assert (fits["granite-docling"], fits["deepseek-ocr"]) == (True, False)
    assert device["kernels"].startswith("our own") == cpu.AVAILABLE


def test_it_reports_the_store_and_a_hub_that_does_not_answer(ocr, reader, storing, drawing_here, monkeypatch):
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", False)
    ocr("run", make_pdf("a.pdf"))
    outcome = ocr("doctor")
    assert outcome.code == 0
    assert "pages.sqlite3: 3 pages" in outcome.out
    assert "cannot be reached" in outcome.out
    assert "is not a folder" in ocr("doctor", "--cache-dir", "a.pdf/store").out


def test_it_gives_the_command_for_a_gpu_that_torch_cannot_use(ocr, monkeypatch):
    install_gpus(monkeypatch, "RTX 3060", build=CPU_BUILD)
    assert "pip install torch==2.13.0+cu130" in ocr("doctor").out
