"""Scores and times `ocr` beside its peers, on real documents with other people's ground truth.

    python benchmarks/yardstick.py [--sets NAME...] [--contenders NAME...] [--peers PYTHON] [--keep FOLDER]
    python benchmarks/yardstick.py --floors

Each contender reads a set as one process, loading included, and writes Markdown. The yardstick's own score.py
scores that. `--floors` scores the text-layer path alone, and exits with 1 if a figure is under its floor.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

from runs import REPOSITORY, describe_machine

from ocrcli.core.telemetry import turn_off_telemetry

HERE = Path(__file__).resolve().parent
TEXT_LAYER = "ocr-never"
OUR_FLAGS = {"ocr": ["-f", "md", "-f", "json", "--raw"], TEXT_LAYER: ["--ocr-mode", "never"]}
CONTENDERS = {
    "digital": [*OUR_FLAGS, "pymupdf4llm", "liteparse"],
    "tables": [*OUR_FLAGS, "pymupdf4llm", "liteparse"],
    "scans": ["ocr", "rapidocr", "tesseract"],
}


@dataclass(frozen=True)
class Outcome:
    scores: dict[str, float]
    seconds: float
    flagged: str  # pages, of which only `ocr` tells
    for_model: str = ""  # likewise, the pages of which the model read any part


def run(contender: str, documents: Path, output: Path, peers: str) -> Outcome | str:
    """Returns the reason if the contender could not run."""
    if contender in OUR_FLAGS:
        command = [sys.executable, "-m", "ocrcli", "batch", str(documents), "-o", f"{output}/", "--no-cache"]
        command += ["-q", *OUR_FLAGS[contender]]
    else:
        command = [peers, str(HERE / "yardstick_peers.py"), contender, str(documents), str(output)]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - began
    if not any(output.glob("*.md")):
        return (done.stderr.strip().splitlines() or ["it wrote nothing"])[-1]
    flagged = for_model = ""
    if contender in OUR_FLAGS:
        files = json.loads((output / ".ocr/report.json").read_bytes())["files"]
        doubted = sum(len(file["suspect_pages"]) + len(file["failed_pages"]) for file in files)
        flagged = f"{doubted} of {sum(file['pages'] for file in files)}"
        pages = [page for path in output.glob("*.json") for page in json.loads(path.read_bytes())["pages"]]
        for_model = str(sum(bool(page["raw"]) for page in pages))
    scorer = runpy.run_path(str(documents.parent / "score.py"))
    return Outcome(scorer["summary"](scorer["score_set"](documents, output)), seconds, flagged, for_model)


def print_table(name: str, outcomes: dict[str, Outcome | str]) -> None:
    """Times are also given as ratios to the first peer's, since seconds vary with the machine's load."""
    scored = {contender: each for contender, each in outcomes.items() if isinstance(each, Outcome)}
    kinds = [*dict.fromkeys(kind for outcome in scored.values() for kind in outcome.scores)]
    peer = next((contender for contender in scored if contender not in OUR_FLAGS), None)
    head = [
        f"`{name}`",
        *map(str.title, kinds),
        "Pages flagged",
        "Pages for the model",
        "Seconds",
        *[f"Times {peer}'s"] * bool(peer),
    ]
    rows = [head, ["---"] * len(head)]
    for contender, outcome in scored.items():
        ratio = [f"{outcome.seconds / scored[peer].seconds:.2f}"] if peer else []
        scores = (f"{outcome.scores[kind]:.3f}" for kind in kinds)
        rows.append(
            [contender, *scores, outcome.flagged, outcome.for_model, f"{outcome.seconds:.1f}", *ratio]
        )
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines += [
        f"{contender} did not run: {why}" for contender, why in outcomes.items() if isinstance(why, str)
    ]
    print("", *lines, sep="\n", flush=True)


def shortfalls(name: str, outcome: Outcome | str, floors: dict[str, float]) -> list[str]:
    if isinstance(outcome, str):
        return [f"{name} was not read"]
    return [
        f"{name}: {kind} is {outcome.scores[kind]:.4f}, under its floor of {floor}"
        for kind, floor in floors.items()
        if outcome.scores[kind] < floor
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--yardstick", type=Path, default=REPOSITORY.parent / "shared" / "yardstick")
    parser.add_argument("--sets", nargs="+", choices=CONTENDERS, default=[*CONTENDERS])
    everyone = sorted({contender for names in CONTENDERS.values() for contender in names})
    parser.add_argument("--contenders", nargs="+", choices=everyone, default=everyone)
    parser.add_argument("--peers", default=sys.executable, help="the Python in which the peers are installed")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the Markdown")
    parser.add_argument("--floors", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.yardstick / "score.py").is_file():
        sys.exit(f"{arguments.yardstick} has no score.py. Give --yardstick the folder of the documents.")
    if arguments.keep and arguments.keep.exists():
        sys.exit(f"{arguments.keep} is there already, and a batch would skip its files. Give --keep another.")
    floors = tomllib.loads((HERE / "yardstick_floors.toml").read_text()) if arguments.floors else {}
    turn_off_telemetry()  # for the peers, which inherit it
    describe_machine()
    fallen = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in floors or arguments.sets:
            chosen = [TEXT_LAYER] if floors else [c for c in CONTENDERS[name] if c in arguments.contenders]
            outputs = (arguments.keep or Path(scratch)) / name
            outcomes = {c: run(c, arguments.yardstick / name, outputs / c, arguments.peers) for c in chosen}
            print_table(name, outcomes)
            fallen += shortfalls(name, outcomes[TEXT_LAYER], floors[name]) if floors else []
    sys.exit("\n".join(fallen) or None)


if __name__ == "__main__":
    main()
