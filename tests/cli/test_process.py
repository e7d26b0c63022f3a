"""`ocr` as a process of its own: signals, terminals, the hub and the installed package."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from mock_hub import MockHub
from safetensors.torch import load_file, save_file
from stand_ins import REPOSITORY, make_image, make_noise, make_pdf, tree

OCR = [sys.executable, "-m", "ocrcli"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals or terminals")


def run(*arguments, command=OCR, **variables):
    environment = os.environ | variables
    return subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, env=environment, timeout=200
    )


@pytest.mark.parametrize("arguments", ["--help", "run --help", "models list", "run missing.pdf"])
def test_quick_answers_do_not_import_torch(arguments):
    imported = run(*arguments.split(), command=[sys.executable, "-X", "importtime", "-m", "ocrcli"]).stderr
    modules = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "ocrcli.cli.main" in modules
    assert not modules & {"torch", "transformers", "huggingface_hub.file_download"}


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_keeps_finished_files_and_leaves_nothing_else(tiny_granite, stop):
    files = [make_image("first.png"), make_pdf("long.pdf", [9] * 2000)]
    command = [*OCR, "run", *map(str, files), "-m", str(tiny_granite), "--max-tokens", "50"]
    # A shell's background jobs inherit an ignored SIGINT.
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        assert any(line.startswith("Wrote") for line in process.stderr)
        process.send_signal(stop)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert rest.endswith("Interrupted.\n")
    assert "Traceback" not in rest
    assert tree() == ["first.md"]


@posix_only
def test_a_terminal_gets_a_live_bar_and_its_cursor_back(tiny_granite):
    screen, terminal = os.openpty()
    command = [
        *OCR,
        "run",
        str(make_noise("a.png", (90, 90))),
        "-m",
        str(tiny_granite),
        "--max-tokens",
        "3000",
    ]
    drawn = b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"}):
        os.close(terminal)
        while b"Read 1 page" not in drawn:
            drawn += os.read(screen, 4096) or pytest.fail("the terminal closed early")
    os.close(screen)
    assert b"tokens/s" in drawn
    assert drawn.rfind(b"\x1b[?25h") > drawn.rfind(b"\x1b[?25l") >= 0


@pytest.fixture
def hub(tiny_granite, tmp_path):
    """A hub on loopback that serves `folder` under any id but someone/else and the layout model's."""
    with MockHub(tiny_granite, unknown=("someone/else", "DocLayout")) as server:
        server.variables = {
            "HF_ENDPOINT": server.url,
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": "",
        }
        yield server


def test_pull_then_read_with_the_hub_gone(hub):
    def downloaded():
        models = json.loads(run("models", "list", "--json", **hub.variables).stdout)
        return [model["name"] for model in models if model["downloaded"]]

    assert not downloaded()
    pulled = run("models", "pull", "granite-docling", **hub.variables)
    assert (pulled.returncode, pulled.stdout) == (0, "")
    assert "Downloading ibm-granite/granite-docling-258M" in pulled.stderr
    hub.shutdown()
    hub.server_close()
    assert downloaded() == ["granite-docling"]
    assert run("run", make_image("a.png"), "--max-tokens", 3, **hub.variables).returncode == 0


def test_a_sharded_fine_tune_by_its_hub_id(hub, tiny, tmp_path):
    hub.folder = shutil.copytree(tiny("glm-ocr"), tmp_path / "tuned")
    tensors = load_file(hub.folder / "model.safetensors")
    shards = {name: f"part-{place % 2}.safetensors" for place, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file({name: tensors[name] for name in shards if shards[name] == shard}, hub.folder / shard)
    (hub.folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (hub.folder / "model.safetensors").unlink()

    command = ["run", make_image("a.png"), "-m", "team/tuned", "--layout", "none", "--max-tokens", 3]
    for offline in "01":
        result = run(*command, "-f", "json", "-o", "-", **hub.variables | {"HF_HUB_OFFLINE": offline})
        assert result.returncode == 0, result.stderr
        assert json.loads(result.stdout)["model"] == "team/tuned"


def test_an_unpinned_model_is_pulled_and_a_missing_layout_model_names_the_choices(hub, tiny):
    hub.folder = tiny("paddleocr-vl")
    pulled = run("models", "pull", "paddleocr-vl-1.5", **hub.variables)
    assert "paddleocr-vl-1.5 is in" in pulled.stderr
    assert pulled.returncode == 3
    assert all(choice in pulled.stderr for choice in ("--layout builtin", "--layout none", "--layout-model"))
    models = json.loads(run("models", "list", "--json", **hub.variables).stdout)
    assert [model["name"] for model in models if model["downloaded"]] == ["paddleocr-vl-1.5"]


@pytest.mark.parametrize(
    ("failure", "message"),
    [("down", "cannot be reached"), ("offline", "HF_HUB_OFFLINE"), ("unknown", "answered 404")],
)
def test_a_hub_failure_is_one_line(hub, failure, message):
    if failure == "down":
        hub.shutdown()
        hub.server_close()
    variables = hub.variables | {"HF_HUB_OFFLINE": str(int(failure == "offline"))}
    model = "someone/else" if failure == "unknown" else "auto"
    result = run("run", make_image("a.png"), "-q", "-m", model, **variables)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 3
    assert message in line


def test_the_wheel_claims_one_top_level_name_and_runs_beside_a_users_own_models(tiny_granite, tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "dist", "output", "*.egg-info", "__pycache__", "*venv*")
    source = shutil.copytree(REPOSITORY, tmp_path / "source", symlinks=True, ignore=ignored)
    built = run(
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "-w",
        "dist",
        source,
        command=[sys.executable, "-m", "pip"],
    )
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        names = set(wheel.namelist())
        wheel.extractall("site")
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"ocrcli"}
    assert names >= {path.relative_to(source).as_posix() for path in (source / "ocrcli").rglob("*.py")}
    assert "ocrcli/writers/searchable/glyphless.ttf" in names

    for name in ("models", "configs"):
        Path(name).mkdir()
        Path(name, "__init__.py").write_text("raise SystemExit('the wrong package')")
    Path("use.py").write_text(
        "import ocrcli, sys\n"
        "document = ocrcli.convert(sys.argv[1], model=sys.argv[2], max_tokens=3)\n"
        "print(document.stats.generated_tokens, sys.modules['ocrcli.models'].__file__)\n"
    )
    result = run(
        make_image("a.png"),
        tiny_granite,
        command=[sys.executable, "use.py"],
        PYTHONPATH=str(tmp_path / "site"),
    )
    assert result.stdout == f"3 {tmp_path / 'site/ocrcli/models/__init__.py'}\n", result.stderr
