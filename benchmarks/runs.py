"""Runs `ocr` as a user would, in a process of its own, and measures it (Linux and macOS)."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from timing import apart

REPOSITORY = Path(__file__).resolve().parent.parent
# Other people's documents, which are not part of the repository. Without them, pass your own.
CORPUS = REPOSITORY.parent / "shared" / "corpus"
DENSE_PAGE = CORPUS / "pages/olmocr-bench/pdfs/olmo2-pg4.pdf"
EXAMPLES = REPOSITORY / "examples"
BORN_DIGITAL = [
    DENSE_PAGE,
    CORPUS / "pages/olmocr-bench/pdfs/earnings.pdf",
    CORPUS / "awkward/multicolumn.pdf",
    CORPUS / "model-outputs/deepseek-ocr/2305.03393v1-pg9.pdf",
]
# And four scans, of which one has an old OCR layer.
EIGHT_PAGES = [
    *BORN_DIGITAL,
    CORPUS / "pages/scans/8087_054.3B.tif",
    CORPUS / "awkward/ccitt.pdf",
    CORPUS / "pages/olmocr-bench/pdfs/small_page_size.pdf",
    EXAMPLES / "scan.pdf",
]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float
    token_ids: dict[str, list[int]]  # by file name

    @property
    def tokens(self) -> int:
        return sum(map(len, self.token_ids.values()))


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    began = time.perf_counter()
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"The run exited with {process.returncode}")
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def run_ocr(files: list[Path], *flags: str) -> Run:
    """Reads the first page of each file in float32, with the VLM alone: Granite-Docling by default."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ocrcli", "run", *map(str, files), "-o", folder, "-f", "json"]
        command += ["-m", "granite-docling", "--pages", "1", "--dtype", "float32", "--raw", "-q"]
        command += ["--line-model", "none"]
        seconds, peak_gb = measure([*command, "--no-cache", "--no-repair", "--no-verify", *flags])
        documents = [json.loads(path.read_bytes()) for path in Path(folder).glob("*.json")]
    replies = {document["source"]["name"]: document["pages"][0]["raw"] for document in documents}
    return Run(
        seconds,
        peak_gb,
        {name: [token for reply in raw for token in reply["token_ids"]] for name, raw in replies.items()},
    )


def prepare() -> None:
    """Keeps the download out of the timings."""
    subprocess.run([sys.executable, "-m", "ocrcli", "models", "pull", "granite-docling"], check=True)
    describe_machine()


def describe_machine(device: str = "cpu", dtype: str = "float32") -> None:
    card = f" and {apart(_card_name, device)}" if device.startswith("cuda") else ""
    libraries = f"torch {version('torch')}, transformers {version('transformers')}"
    print(f"{os.cpu_count()} CPUs{card}, {libraries}, {dtype}")


def _card_name(device: str) -> str:
    import torch

    return torch.cuda.get_device_name(device)
