"""Nothing reports home, whatever the caller's environment says.

A process here either loads no library that could report, or runs under strace, which makes each attempt to
connect or send fail. So nothing leaves the machine even when a test fails.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from batch_inputs import write_prose
from stand_ins import make_noise

from ocrcli.catalog.cards import all_cards
from ocrcli.catalog.line_card import line_card

OFF = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "RAY_USAGE_STATS_ENABLED": "0"}
ON = {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0", "RAY_USAGE_STATS_ENABLED": "1"}
NETWORK_CALLS = "connect,sendto,sendmsg,sendmmsg"
STRACE = [
    *("strace", "--follow-forks", "--seccomp-bpf", "-qq", "--signal=none", "--output=calls.txt"),
    *(f"--trace=execve,{NETWORK_CALLS}", f"--inject={NETWORK_CALLS}:error=ENETUNREACH"),
]


def run(*command, **variables):
    """Returns what the command prints in a new user's environment, without the switches that we export."""
    Path("home").mkdir(exist_ok=True)
    kept = {
        name: os.environ[name] for name in ("PATH", "PYTHONPATH", "OMP_NUM_THREADS") if name in os.environ
    }
    environment = kept | {"HOME": str(Path("home").absolute())} | variables
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("variables", [{}, ON], ids=["unset", "switched on"])
def test_importing_the_package_sets_every_switch(variables):
    program = "import json, os, ocrcli; print(json.dumps(dict(os.environ)))"
    assert json.loads(run(sys.executable, "-c", program, **variables)).items() >= OFF.items()


def test_libraries_that_a_host_program_imported_first_are_switched_off():
    program = """
import sys, types
from huggingface_hub import constants
sys.modules["onnxruntime"] = types.SimpleNamespace(disable_telemetry_events=lambda: print("disabled"))
print(constants.HF_HUB_DISABLE_TELEMETRY)
import ocrcli
print(constants.HF_HUB_DISABLE_TELEMETRY)
"""
    assert run(sys.executable, "-c", program).split() == ["False", "disabled", "True"]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_run_with_its_models_cached_opens_no_connection_in_any_process(tiny_granite, line_model):
    repositories = [all_cards()["granite-docling"].repository, *line_card().repositories()]
    for repository, folder in zip(
        repositories, [tiny_granite, line_model / "det", line_model / "rec"], strict=True
    ):
        root = Path("hub", f"models--{repository.hub_id.replace('/', '--')}")
        shutil.copytree(folder, root / "snapshots" / repository.revision)
    # Both files load onnxruntime in a drawing process, and the image loads the VLM in a worker.
    files = [write_prose(Path("prose.pdf"), 1), make_noise("scan.png", (90, 60))]
    flags = ["-m", "granite-docling", "--device", "cpu,cpu", "--max-tokens", 4, "--no-verify", "--no-repair"]
    run(*STRACE, sys.executable, "-m", "ocrcli", "run", *files, *flags, "--no-cache", HF_HUB_CACHE="hub")

    calls = Path("calls.txt").read_text()
    assert {*re.findall(r'"ocrcli\.([\w.]+)"', calls)} == {
        "core.children",
        "batch.workers.process",
        "sources.open_file",
    }
    # glibc also asks its local daemon for the user's name. A look-up of a host would go on to AF_INET.
    attempts = re.findall(rf"(?:{NETWORK_CALLS.replace(',', '|')})\(.*", calls)
    assert [attempt for attempt in attempts if "/nscd/socket" not in attempt] == []
    # onnxruntime's first upload would come after a run this short. Until then it queues its events here.
    assert [path for path in Path("home").rglob("*") if path.is_file()] == []
