"""Times our engine beside transformers, on a CPU or a GPU. Exits with 1 if float32 tokens differ.

python benchmarks/speed.py [FILE...]           Granite-Docling's real weights, on first pages
python benchmarks/speed.py --case scan|pdf|eight   the same on the pages that the docs use
python benchmarks/speed.py --case scan --llama-cpp FOLDER   beside llama.cpp too
python benchmarks/speed.py --random MODEL      any model at full size, with random weights
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import line_reader_copy
import llama_peer
from runs import DENSE_PAGE, EIGHT_PAGES, EXAMPLES, describe_machine


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="read together, by one process")
    parser.add_argument("--case", choices=["scan", "pdf", "eight"])
    parser.add_argument("--model", default="granite-docling", help="whose real weights to use")
    parser.add_argument("--llama-cpp", type=Path, metavar="FOLDER", help=f"which holds {llama_peer.PROGRAM}")
    parser.add_argument("--random", metavar="MODEL")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32", help="of transformers, and of ours beside the default")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8], help="with --random")
    parser.add_argument("--tokens", type=int, default=128, help="a reply, with --random")
    arguments = parser.parse_args()
    if arguments.case and not DENSE_PAGE.exists():
        parser.error(f"--case needs {DENSE_PAGE} and its neighbours. Name files of your own.")
    if arguments.llama_cpp and arguments.case != "scan":
        parser.error("--llama-cpp needs --case scan.")
    if arguments.llama_cpp and not shutil.which(llama_peer.PROGRAM, path=arguments.llama_cpp):
        parser.error(f"{arguments.llama_cpp} has no {llama_peer.PROGRAM}.")

    describe_machine(arguments.device, arguments.dtype)
    is_same = _random(arguments) if arguments.random else _real(arguments)
    return 0 if is_same or arguments.dtype != "float32" else 1


def _real(arguments: argparse.Namespace) -> bool:
    from real_runs import as_scan, compare

    options = {"model": arguments.model, "device": arguments.device, "dtype": arguments.dtype}
    contenders: dict[str, dict[str, Any]] = {"transformers": {"engine": "transformers"}}
    ours: dict[str, dict[str, Any]] = {"": {"dtype": "auto"}, f" --dtype {arguments.dtype}": {}}
    with tempfile.TemporaryDirectory() as folder:
        # As users run it: the line reader's words are the drafts, and its time is counted.
        if line_reader_copy.is_installed():
            lines = {"line_model": line_reader_copy.lay_out(Path(folder, "lines"))}
            contenders |= {f"`ocr{flags}`": own | lines for flags, own in ours.items()}
        contenders |= {f"`ocr{flags} --line-model none`": own for flags, own in ours.items()}
        if arguments.llama_cpp:
            for kind in ("bf16", "q8_0"):  # the published weights, and the smallest that we export
                contenders[f"llama.cpp, {kind}"] = {"llama_cpp": arguments.llama_cpp, "type": kind}
        else:
            contenders["The same, with `--no-drafts`"] = {"no_drafts": True}
        files = {"pdf": [DENSE_PAGE], "eight": EIGHT_PAGES}.get(arguments.case, arguments.files)
        if arguments.case == "scan":
            files = [as_scan(DENSE_PAGE, Path(folder))]
        return compare(files or [EXAMPLES / "scan.pdf"], options, contenders)


def _random(arguments: argparse.Namespace) -> bool:
    from random_runs import PAGE, PARAGRAPH, Job, compare, random_checkpoint

    with random_checkpoint(arguments.random) as (card, folder):
        size = PAGE if card.layout == "none" else PARAGRAPH
        jobs = [
            Job(card, folder, arguments.device, arguments.dtype, size, batch, batch, arguments.tokens)
            for batch in arguments.batches
        ]
        return compare(jobs, jobs)


if __name__ == "__main__":
    sys.exit(main())
