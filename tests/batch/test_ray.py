"""`--ray`, on a real cluster of two nodes on loopback."""

import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE

import pytest
from batch_inputs import documents, pages_read, write_prose
from mock_hub import MockHub
from ray_nodes import two_nodes
from stand_ins import make_noise

from ocrcli.readers.self_check import LINE, line_picture

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs Ray: pip install -e '.[ray]'")
BATCH = ["batch", "in", "-f", "md", "-f", "json"]


def start(nodes, *flags, **variables):
    command = [sys.executable, "-m", "ocrcli", *BATCH, "--ray", nodes.address, *map(str, flags)]
    environment = os.environ | nodes.variables | variables
    return subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, env=environment)


def test_without_ray_the_error_names_the_extra(ocr, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "ocrcli.batch.workers.cluster", raising=False)
    monkeypatch.delattr("ocrcli.batch.workers.cluster", raising=False)
    outcome = ocr("batch", ".", "--ray", "auto")
    assert (outcome.code, "'.[ray]'" in outcome.errors[0]) == (3, True)


@needs_ray
@pytest.mark.ray
def test_a_cluster_that_is_not_there_is_one_line(ocr):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        outcome = ocr("batch", ".", "--ray", f"127.0.0.1:{unheard.getsockname()[1]}")
    assert (outcome.code, "Connection refused" in outcome.errors[0]) == (3, True)


@needs_ray
@pytest.mark.ray
@pytest.mark.parametrize("victim", ["actor", "node"])
def test_a_batch_outlives_a_death(ocr, victim):
    write_prose(Path("in/book.pdf"), 60), write_prose(Path("in/sub/note.pdf"), 2)
    # Ray schedules on the GPUs that a node claims, and text layers never touch them.
    with (
        two_nodes(*["--num-gpus=1"] * (victim == "actor")) as nodes,
        start(nodes, "--device", "auto", "-m", "granite-docling") as batch,
    ):
        printed = ""
        while len(pages_read(printed)) < 10 or not nodes.actors(1):
            printed += batch.stderr.readline() or pytest.fail(printed)
        assert [len(nodes.actors(node)) for node in (0, 1)] == [1, 1]
        nodes.kill(1) if victim == "node" else nodes.actors(1)[0].kill()
        printed += batch.stderr.read()
        assert batch.stdout.read() == ""
    assert batch.returncode == 0, printed
    assert len(pages_read(printed)) == len(set(pages_read(printed))) == 62
    assert ("lost a machine" in printed) == (victim == "node")
    ocr(*BATCH, "-o", "unbroken")
    assert documents(Path("output")) == documents(Path("unbroken"))


@needs_ray
@pytest.mark.ray
def test_actors_give_the_tokens_of_one_process_and_say_why_a_model_does_not_load(ocr, tiny_granite):
    Path("in").mkdir()
    for seed in range(4):
        make_noise(f"in/{seed}.png", (90, 60), seed)
    flags = ["-m", os.path.relpath(tiny_granite), "--max-tokens", 12, "--raw"]
    Path("broken").mkdir()
    Path("broken/config.json").write_bytes((tiny_granite / "config.json").read_bytes())
    with two_nodes() as nodes:
        (printed, code), (refusal, refused) = (
            ((batch := start(nodes, *own)).communicate()[1], batch.returncode)
            for own in (flags, ["-m", "broken"])
        )
    assert code == 0, printed
    assert (refused, "On a machine of the Ray cluster: " in refusal) == (3, True)
    ocr(*BATCH, *flags, "-o", "alone")
    assert documents(Path("output")) == documents(Path("alone"))


@needs_ray
@pytest.mark.ray
def test_actors_find_the_line_reader_in_a_folder_or_on_the_commands_hub(line_model, monkeypatch):
    for name in [name for name in os.environ if name.startswith("HF_") or name == "OCR_LINE_MODEL"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(Path("of-nodes").absolute()))
    with MockHub(line_model / "rec") as hub:
        hub.folders = {"_det_": line_model / "det"}
        monkeypatch.setenv("https_proxy", hub.url)  # so that nothing can reach the real hub
        monkeypatch.setenv("no_proxy", "127.0.0.1,127.0.0.2,127.0.0.3")
        with two_nodes() as nodes:
            Path("elsewhere/in").mkdir(parents=True)
            monkeypatch.chdir("elsewhere")
            line_picture().save("in/a.png")
            for output, own in [("folder", ["--line-model", os.path.relpath(line_model)]), ("hub", [])]:
                assert not hub.requests
                batch = start(nodes, "-m", "pp-ocr", "-o", output, *own, HF_ENDPOINT=hub.url)
                printed = batch.communicate()[1]
                assert batch.returncode == 0, printed
                assert Path(output, "a.md").read_text().strip() == LINE


@needs_ray
@pytest.mark.ray
def test_actors_download_with_the_commands_hub_settings_and_no_log_has_the_token(tiny_granite, monkeypatch):
    Path("in").mkdir()
    make_noise("in/a.png", (90, 60))
    for name in [name for name in os.environ if name.startswith("HF_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(Path("of-nodes").absolute()))
    with MockHub(tiny_granite, token="hf_sesame") as hub:
        # An actor that lacked the settings would ask the real hub. This proxy lets no such request through.
        monkeypatch.setenv("https_proxy", hub.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1,127.0.0.2,127.0.0.3")
        settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": hub.token, "HF_HOME": "of-command"}
        with two_nodes() as nodes:
            batch = start(nodes, "-m", "some/model", "--max-tokens", 4, **settings)
            printed = batch.communicate()[1]
            logs = [path for path in Path(nodes.variables["RAY_TMPDIR"]).rglob("*") if path.is_file()]
            assert logs and not [path for path in logs if b"hf_sesame" in path.read_bytes()]
    assert batch.returncode == 0, printed
    assert [path.parts[0] for path in Path().glob("of-*/**/model.safetensors")] == ["of-nodes"]
