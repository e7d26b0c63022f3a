"""Runs each large model once at full size with random weights: memory, and tokens against transformers.

    python benchmarks/large_models.py [MODEL...]

It needs 7 GB of disk. transformers takes up to 25 GB of memory to load DeepSeek-OCR in float32.
"""

import sys
import tempfile
from pathlib import Path

from runs import EXAMPLES, describe_machine, measure, run_ocr
from timing import apart

from ocrcli.catalog.cards import all_cards

MODELS = ("paddleocr-vl", "glm-ocr", "deepseek-ocr", "deepseek-ocr-2")
_LOAD = """
import importlib, pathlib, sys
from ocrcli.engine.device import CPU_FLOAT32
importlib.import_module(f"ocrcli.models.{sys.argv[1]}").load(pathlib.Path(sys.argv[2]), CPU_FLOAT32)
"""


def write(model: str, folder: Path) -> None:
    from random_models import write_checkpoint
    from random_models.layout import write_layout_model

    write_checkpoint(model, folder / "model", full_size=True)
    write_layout_model(folder / "layout", full_size=True, queries=8)


def main() -> None:
    describe_machine()
    print("| Model | Weights | Peak while loading | Peak for a page | Seconds | transformers | Tokens |")
    for model in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # In another process, because a child's peak memory starts from its parent's.
            apart(write, model, folder)
            size = sum(path.stat().st_size for path in folder.glob("model/*.safetensors")) / 1e9
            _, loading = measure(
                [sys.executable, "-c", _LOAD, all_cards()[model].family, str(folder / "model")]
            )
            flags = [
                "-m",
                str(folder / "model"),
                "--layout-model",
                str(folder / "layout"),
                "--max-tokens",
                "24",
            ]
            ours, theirs = (
                run_ocr([EXAMPLES / "scan.pdf"], *flags, "--device", "cpu", "--engine", engine)
                for engine in ("native", "transformers")
            )
        tokens = f"{ours.tokens}, {'equal' if ours.token_ids == theirs.token_ids else 'DIFFERENT'}"
        print(
            f"| {model} | {size:.2f} GB | {loading:.2f} GB | {ours.peak_gb:.2f} GB | {ours.seconds:.0f} "
            f"| {theirs.peak_gb:.2f} GB, {theirs.seconds:.0f} s | {tokens} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
