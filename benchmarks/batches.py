"""How batches behave when they are killed, long, repeated or shared out.

python benchmarks/batches.py kills|scale|scans|rerun|same-text [--ray] [--device cpu,cpu]
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, suppress
from pathlib import Path

import psutil
from batch_inputs import documents, pages_read, pages_stored, write_prose, write_scan
from line_reader_copy import lay_out
from ray_nodes import Nodes, two_nodes

_BATCH = [sys.executable, "-m", "ocrcli", "batch", "-f", "md", "-f", "json"]

_BY_MODEL = ["-m", "granite-docling", "--ocr-mode", "force", "--resolution", "small", "--line-model", "none"]
_SCANNED_PAGES = (10, 100)
_KILLS = 20


def _start(folder: str, name: str, *flags: str) -> subprocess.Popen[bytes]:
    with Path("log").open("wb") as log:
        return subprocess.Popen(
            [*_BATCH, folder, "-o", name, "--cache-dir", f"{name}-store", *flags], stderr=log
        )


def _finish(batch: subprocess.Popen[bytes]) -> str:
    batch.wait()
    if batch.returncode:
        raise SystemExit(Path("log").read_text())
    return Path("log").read_text()


def _wait_for(batch: subprocess.Popen[bytes], pages: int) -> None:
    while len(pages_read(Path("log").read_text())) < pages and batch.poll() is None:
        time.sleep(0.05)


def kills(flags: list[str], nodes: Nodes | None) -> None:
    """Each run is killed at a random moment. On Ray, one node is killed halfway too."""
    chooser = random.Random(0)
    for index in range(70):
        write_prose(Path(f"in/{index % 7}/{index}.pdf"), chooser.choice([1, 1, 2, 3, 5, 30]))
    total = len(pages_read(_finish(_start("in", "unbroken", *flags))))
    repeated = landed = 0
    for run in range(_KILLS + 1):
        stored = pages_stored(Path("killed-store"), Path("in"))
        batch = _start("in", "killed", *flags)
        if run < _KILLS:
            # By pages, not by the clock, or on a slow machine every kill would come during the start.
            _wait_for(batch, chooser.randrange(total // 14) * (run % 5 > 0))
            time.sleep(chooser.uniform(0, 0.5 if run % 5 else 4))
            landed += batch.poll() is None
            batch.kill()
            batch.wait()
        else:
            if nodes:
                _wait_for(batch, 40)
                print(f"Killing a node that has {len(nodes.actors(1))} actor(s)")
                nodes.kill(1)
            _finish(batch)
        repeated += len(stored & set(pages_read(Path("log").read_text())))
        print(f"run {run + 1}: {len(stored)} of {total} pages were stored before it", flush=True)
    is_same = documents(Path("killed")) == documents(Path("unbroken"))
    print(f"{landed} kills landed. Same documents: {is_same}. Stored pages read again: {repeated}.")


def _watched(batch: subprocess.Popen[bytes]) -> str:
    """Sampled five times a second, and summed over the batch's processes."""
    began, memory, own, files, parent = time.monotonic(), 0, 0, 0, psutil.Process(batch.pid)
    while batch.poll() is None:
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            memory = max(memory, sum(process.memory_info().rss for process in family))
            own = max(own, parent.memory_info().rss)
            files = max(files, sum(process.num_fds() for process in family))
        time.sleep(0.2)
    _finish(batch)
    seconds = time.monotonic() - began
    return f"{seconds:.1f} s, {memory / 1e6:.0f} MB ({own / 1e6:.0f} in the main process), {files} open files"


def scale(flags: list[str], _: Nodes | None) -> None:
    for files, pages in [(1, 200), (1, 2000), (100, 1), (1000, 1)]:
        name = f"{files}x{pages}"
        for index in range(files):
            write_prose(Path(f"{name}/{index}.pdf"), pages, paragraphs=4)
        print(f"{files} file(s) of {pages}: {_watched(_start(name, f'{name}-out', *flags))}", flush=True)


def scans(flags: list[str], _: Nodes | None) -> None:
    """Peak memory over few and many scanned pages, with the line reader's test copy."""
    flags = ["--line-model", str(lay_out(Path("line-reader"))), *flags]
    for pages in _SCANNED_PAGES:
        write_scan(Path(f"{pages}/scan.pdf"), pages, paragraphs=9)
        print(f"{pages} scanned pages: {_watched(_start(str(pages), f'{pages}-out', *flags))}", flush=True)


def rerun(flags: list[str], _: Nodes | None) -> None:
    # Copies, so that the first run has little to read. The rerun treats each file as it would any other.
    for index in range(100):
        write_prose(Path(f"in/0/{index}.pdf"), 1)
    for copy in range(1, 100):
        shutil.copytree("in/0", f"in/{copy}")
    print(f"first run: {_watched(_start('in', 'out', *flags))}", flush=True)
    print(f"rerun: {_watched(_start('in', 'out', *flags))}")
    os.environ["PYTHONPROFILEIMPORTTIME"] = "1"
    printed = _finish(_start("in", "out", *flags))
    print(f"Pages read again: {len(pages_read(printed))}. torch imported: {' torch' in printed}.")


def same_text(flags: list[str], _: Nodes | None) -> None:
    """On real weights. `flags` name the third way to read."""
    write_prose(Path("in/book.pdf"), 3)
    write_prose(Path("in/sub/note.pdf"), 1)
    for name, own in [("alone", []), ("workers", ["--device", "cpu,cpu"]), ("other", flags)][
        : 2 + bool(flags)
    ]:
        printed = _finish(_start("in", name, "--raw", "--no-repair", *_BY_MODEL, *own))
        is_same = documents(Path(name)) == documents(Path("alone"))
        print(f"{own}: {len(pages_read(printed))} pages. Same text, boxes and tokens: {is_same}", flush=True)
    print(Path("alone/book.md").read_text()[:300])


def main() -> None:
    trials = {"kills": kills, "scale": scale, "scans": scans, "rerun": rerun, "same-text": same_text}
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `ocr batch`.")
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--ray", action="store_true", help="on two nodes, on loopback")
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
        nodes = stack.enter_context(two_nodes()) if arguments.ray else None
        if nodes:
            os.environ.update(nodes.variables)
            flags += ["--ray", nodes.address]
        trials[arguments.trial](flags, nodes)


if __name__ == "__main__":
    main()
