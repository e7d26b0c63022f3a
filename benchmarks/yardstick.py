"""Scores and times `ocr` beside its peers, on real documents with other people's ground truth.

    python benchmarks/yardstick.py [--sets NAME...] [--contenders NAME...] [--peers PYTHON] [--keep FOLDER]
    python benchmarks/yardstick.py --floors

Each contender reads a set as one process, loading included, and writes Markdown. The yardstick's own score.py
scores that. `--floors` runs what yardstick_floors.toml lists, and exits with 1 if a figure is under a floor.

Ours are `ocr` (the defaults), `pp-ocr` (the line reader alone), `ocr-no-lines` (the VLM alone) and
`ocr-never` (the text layer alone). The line reader is the test copy.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from line_reader_copy import lay_out
from runs import REPOSITORY, describe_machine
from yardstick_sets import PRINTED, make_set

from ocrcli.core.telemetry import turn_off_telemetry

HERE = Path(__file__).resolve().parent
_WITH_REPLIES = ["-f", "md", "-f", "json", "--raw"]
OUR_FLAGS = {
    "ocr": _WITH_REPLIES,
    "pp-ocr": [*_WITH_REPLIES, "-m", "pp-ocr"],
    "ocr-no-lines": [*_WITH_REPLIES, "--line-model", "none"],
    "ocr-never": ["--ocr-mode", "never"],
}
CONTENDERS = {
    "digital": ["ocr", "ocr-no-lines", "ocr-never", "pymupdf4llm", "liteparse"],
    "tables": ["ocr", "ocr-no-lines", "ocr-never", "pymupdf4llm", "liteparse"],
    "scans": ["ocr", "pp-ocr", "ocr-no-lines", "rapidocr", "tesseract"],
    PRINTED: ["ocr", "pp-ocr", "rapidocr"],
}
# In the score for words. A poor page must never pass as `ok`, and a good one should seldom be flagged.
_POOR, _GOOD = 0.85, 0.95

Scores = dict[str, float]


@dataclass(frozen=True)
class Outcome:
    scores: Scores
    seconds: float
    counts: dict[str, str] = field(default_factory=dict)  # of pages, by a column's title. Only ours tell them


def run(contender: str, documents: Path, output: Path, peers: str, scorer: Path) -> Outcome | str:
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
    functions = runpy.run_path(str(scorer))
    scores = functions["score_set"](documents, output)
    return Outcome(
        functions["summary"](scores), seconds, count_pages(output, scores) if contender in OUR_FLAGS else {}
    )


def count_pages(output: Path, scores: dict[str, Scores]) -> dict[str, str]:
    """Counts the pages that were flagged, and rightly or not, and those of which the VLM read any part."""
    files = json.loads((output / ".ocr/report.json").read_bytes())["files"]
    flagged = sum(len(file["suspect_pages"]) + len(file["failed_pages"]) for file in files)
    counts = {"Pages flagged": f"{flagged} of {sum(file['pages'] for file in files)}"}
    # The documents that are scored in words have one page each.
    is_ok = {Path(file["path"]).stem: file["status"] == "ok" for file in files}
    if words := [(own["words"], is_ok.get(name, False)) for name, own in scores.items() if "words" in own]:
        poor_passed = [passed for score, passed in words if score < _POOR]
        good_flagged = [not passed for score, passed in words if score > _GOOD]
        counts[f"Passed under {_POOR}"] = f"{sum(poor_passed)} of {len(poor_passed)}"
        counts[f"Flagged over {_GOOD}"] = f"{sum(good_flagged)} of {len(good_flagged)}"
    pages = [page for path in output.glob("*.json") for page in json.loads(path.read_bytes())["pages"]]
    return counts | {"Pages for the VLM": str(sum(bool(page["raw"]) for page in pages))}


def print_table(name: str, outcomes: dict[str, Outcome | str]) -> None:
    """Times are also given as ratios to the first peer's, since seconds vary with the machine's load."""
    scored = {contender: each for contender, each in outcomes.items() if isinstance(each, Outcome)}
    kinds = [*dict.fromkeys(kind for outcome in scored.values() for kind in outcome.scores)]
    titles = [*dict.fromkeys(title for outcome in scored.values() for title in outcome.counts)]
    peer = next((contender for contender in scored if contender not in OUR_FLAGS), None)
    head = [f"`{name}`", *map(str.title, kinds), *titles, "Seconds", *[f"Times {peer}'s"] * bool(peer)]
    rows = [head, ["---"] * len(head)]
    for contender, outcome in scored.items():
        ratio = [f"{outcome.seconds / scored[peer].seconds:.2f}"] if peer else []
        scores = (f"{outcome.scores[kind]:.3f}" for kind in kinds)
        counts = (outcome.counts.get(title, "") for title in titles)
        rows.append([contender, *scores, *counts, f"{outcome.seconds:.1f}", *ratio])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines += [
        f"{contender} did not run: {why}" for contender, why in outcomes.items() if isinstance(why, str)
    ]
    print("", *lines, sep="\n", flush=True)


def shortfalls(name: str, outcome: Outcome | str, floors: Scores) -> list[str]:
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
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--files", type=int, help="read only the first so many of each set, as a trial")
    extent.add_argument("--floors", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.yardstick / "score.py").is_file():
        sys.exit(f"{arguments.yardstick} has no score.py. Give --yardstick the folder of the documents.")
    if arguments.keep and arguments.keep.exists():
        sys.exit(f"{arguments.keep} is there already, and a batch would skip its files. Give --keep another.")
    floors = tomllib.loads((HERE / "yardstick_floors.toml").read_text()) if arguments.floors else {}
    turn_off_telemetry()  # for the peers, which inherit it
    describe_machine()
    fallen = []
    with tempfile.TemporaryDirectory() as folder:
        scratch, scorer = Path(folder), arguments.yardstick / "score.py"
        os.environ["OCR_LINE_MODEL"] = str(lay_out(scratch / "line-reader"))
        for name in floors or arguments.sets:
            chosen = floors.get(name) or [each for each in CONTENDERS[name] if each in arguments.contenders]
            documents = make_set(arguments.yardstick, name, scratch / "sets" / name, arguments.files)
            outputs = (arguments.keep or scratch) / name
            outcomes = {
                each: run(each, documents, outputs / each, arguments.peers, scorer) for each in chosen
            }
            print_table(name, outcomes)
            for contender, least in floors.get(name, {}).items():
                fallen += shortfalls(f"{name} by {contender}", outcomes[contender], least)
    sys.exit("\n".join(fallen) or None)


if __name__ == "__main__":
    main()
