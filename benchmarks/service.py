"""A warm Converter beside a cold `ocr run`, and `ocr serve` under load beside `ocr batch`.

    python benchmarks/service.py [warm] [load] [--files 200] [--clients 20] [--rounds 2]

It exits with 1 if an answer is wrong or a target is missed. It needs the extra `serve`, and no download.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import httpx2
import line_reader_copy
import psutil
import pymupdf
from batch_inputs import write_prose, write_scan
from runs import REPOSITORY

import ocrcli

_OCR = [sys.executable, "-m", "ocrcli"]
_TEXT_PAGE = REPOSITORY / "tests/documents/invoice.pdf"
_REPEATS = 5
_MOST_WARM_SHARE = 0.2  # of a cold run's time
_LEAST_THROUGHPUT = 0.8  # of a batch's
_MOST_GROWTH = 1.1  # of the memory, from the first round to the last
_CAUSES = {"empty": "is empty", "noise": "not a PDF", "cut": "truncated", "locked": "encrypted"}


def warm_against_cold() -> bool:
    """Both read the page afresh and write its Markdown."""
    command = [*_OCR, "run", str(_TEXT_PAGE), "--no-cache", "-q", "-o", "cold"]
    cold, warm = [], []
    with ocrcli.Converter(no_cache=True, output="warm") as converter:
        converter.convert(_TEXT_PAGE)
        for _ in range(_REPEATS):
            began = time.perf_counter()
            subprocess.run(command, check=True)
            between = time.perf_counter()
            converter.convert(_TEXT_PAGE)
            cold.append(between - began)
            warm.append(time.perf_counter() - between)
    cold_seconds, warm_seconds = statistics.median(cold), statistics.median(warm)
    share = warm_seconds / cold_seconds
    print(
        f"One text page: `ocr run` {cold_seconds:.2f} s, a warm Converter {warm_seconds:.3f} s: {share:.2f}"
    )
    is_same = Path("cold/invoice.md").read_text() == Path("warm/invoice.md").read_text()
    return is_same and share <= _MOST_WARM_SHARE


def write_files(folder: Path, count: int) -> list[Path]:
    """Of every 20, four are bad, one is a scan, and the rest have one to three pages of text."""
    for number in range(count):
        kind = [*_CAUSES, "scan", *["text"] * 15][number % 20]
        path = folder / f"{number:04}-{kind}.pdf"
        if kind == "scan":
            write_scan(path, 1)
            continue
        data = write_prose(path, 1 + number % 3, paragraphs=4).read_bytes()
        with pymupdf.open(stream=data) as pdf:
            replacements = {
                "empty": b"",
                "noise": random.Random(number).randbytes(200_000),
                "cut": pdf[0].get_pixmap().tobytes("png")[:2000],
                "locked": pdf.tobytes(encryption=pymupdf.mupdf.PDF_ENCRYPT_AES_256, user_pw="secret"),
            }
        path.write_bytes(replacements.get(kind, data))
    return sorted(folder.iterdir())


def is_answered_rightly(client: httpx2.Client, file: Path) -> bool:
    """A good file must get what the batch wrote for it, and a bad one a 422 with its name and its cause."""
    answer = client.post("/convert", files={"file": (file.name, file.read_bytes())})
    if cause := _CAUSES.get(file.stem.partition("-")[2]):
        is_right = answer.status_code == 422 and file.name in answer.text and cause in answer.text
    else:
        is_right = (
            answer.status_code == 200 and answer.text == Path(f"output/{file.stem}.md").read_text() != ""
        )
    if not is_right:
        print(f"{file.name}: {answer.status_code} {answer.text[:200]}")
    return is_right


def megabytes(server: psutil.Process) -> float:
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def cpu_seconds() -> float:
    """Return what this process, which is the clients, and all that it started have used so far."""
    total, own = 0.0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # its own, and that of its children which have ended
    return total


def load_trial(count: int, clients: int, rounds: int) -> bool:
    """The batch's time and the first round's both include starting the program."""
    files = write_files(Path("in"), count)
    flags = ["-m", "pp-ocr", "--line-model", str(line_reader_copy.lay_out(Path("lines").absolute()))]
    began, used = time.perf_counter(), [cpu_seconds()]
    subprocess.run([*_OCR, "batch", "in", "--no-cache", *flags], capture_output=True, check=False)
    batch_seconds = time.perf_counter() - began
    used.append(cpu_seconds())
    print(f"`ocr batch`: {count} files in {batch_seconds:.1f} s ({used[-1] - used[-2]:.1f} s of CPU)")

    (temporary := Path("temporary").absolute()).mkdir()
    command = [*_OCR, "serve", "--port", "0", "--max-queue", str(2 * clients), *flags]
    environment = os.environ | {"TMPDIR": str(temporary), "OCR_SERVE_KEY": ""}
    wrong, shares, sizes, began = 0, [], [], time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            assert server.stderr
            url = server.stderr.readline().split()[2].rstrip(".")
            with httpx2.Client(base_url=url, timeout=300, trust_env=False) as client:
                for number in range(1, rounds + 1):
                    with ThreadPoolExecutor(clients) as pool:
                        right = sum(pool.map(partial(is_answered_rightly, client), files))
                    seconds, began = time.perf_counter() - began, time.perf_counter()
                    used.append(cpu_seconds())
                    wrong += count - right
                    shares.append(batch_seconds / seconds)
                    sizes.append(megabytes(psutil.Process(server.pid)))
                    print(
                        f"`ocr serve`, {clients} clients, round {number}: {right} right in {seconds:.1f} s "
                        f"({used[-1] - used[-2]:.1f} s of CPU), "
                        f"{shares[-1]:.2f} of the batch's throughput; then {sizes[-1]:,.0f} MB in all"
                    )
            left = [*temporary.iterdir()]
        finally:
            server.terminate()
    print(f"Temporary files left: {len(left)}. Exit code after SIGTERM: {server.returncode}")
    is_clean = not (wrong or left or server.returncode)
    return is_clean and shares[0] >= _LEAST_THROUGHPUT and sizes[-1] <= _MOST_GROWTH * sizes[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["warm", "load"])
    for name, default in (("files", 200), ("clients", 20), ("rounds", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    parts: dict[str, Callable[[], bool]]
    parts = {"warm": warm_against_cold, "load": partial(load_trial, given.files, given.clients, given.rounds)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        missed = [name for name in given.parts if not parts[name]()]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
