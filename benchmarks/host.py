"""What a page costs the processor beside a GPU, for today's code and for an earlier commit. Linux only.

The real pipeline reads a dense scan with networks of PaddleOCR-VL's and PP-DocLayoutV3's full shapes. A
stand-in for the GPU leaves out the arithmetic, and the replies are the page's true text. It needs no GPU
and no download, but it needs this repository's history.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from host_parts.inputs import write_inputs

BENCHMARKS = Path(__file__).resolve().parent
BASELINE = "b64d36d"
GOAL = 10  # pages a second
_COSTS = ("decode_thread_ms", "other_threads_ms", "other_processes_ms")


def measure(code: Path, *arguments: object) -> dict[str, float]:
    """Return the costs of a page for the `ocrcli` in the folder `code`."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OCR_")}
    variables["PYTHONPATH"] = os.pathsep.join(map(str, (code, BENCHMARKS)))
    command = [sys.executable, "-P", "-m", "host_parts.run", *map(str, arguments)]
    costs = json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)
    return costs | {"cores_for_goal": math.ceil(GOAL * sum(costs[name] for name in _COSTS) / 1000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=64)
    parser.add_argument("--cores", type=int, default=8, help="that the code is told it has")
    parser.add_argument("--line-model", type=Path, help="also run with the line reader in this folder")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, given.pages)
        archive = subprocess.check_output(["git", "archive", BASELINE], cwd=BENCHMARKS.parent)
        (folder / BASELINE).mkdir()
        subprocess.run(["tar", "x"], input=archive, cwd=folder / BASELINE, check=True)
        job = (folder, given.pages, given.cores)
        runs = {"baseline": measure(folder / BASELINE, *job), "today": measure(BENCHMARKS.parent, *job)}
        if given.line_model:
            runs["with_line_reader"] = measure(BENCHMARKS.parent, *job, given.line_model.resolve())
    baseline_ms = runs["baseline"]["decode_thread_ms"]
    speed_up = round(baseline_ms / runs["today"]["decode_thread_ms"], 2)
    if given.json:
        print(json.dumps({"baseline_ms": baseline_ms, **runs.pop("today"), "speed_up": speed_up, **runs}))
        return
    print(f"{'For a page':20}", *(f"{name:>18}" for name in runs))
    for figure in runs["today"]:
        print(f"{figure:20}", *(f"{run[figure]:18,.0f}" for run in runs.values()))
    print(f"The decoding thread takes {speed_up} times less. The goal is {GOAL} pages/s.")


if __name__ == "__main__":
    main()
