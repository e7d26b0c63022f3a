"""Every check and timing of the CUDA path, on random weights at full size. It downloads nothing.

    python benchmarks/gpu_check.py [MODEL...]

It needs no PyMuPDF, 7 GB of disk, and for DeepSeek-OCR in float32 a card of 24 GB. Exits with 1 on a fault.
In a clone that is not installed, put PYTHONPATH=. before it.
"""

import argparse
import sys
import time
from dataclasses import replace
from importlib.util import find_spec

import torch
from random_runs import PAGE, Job, compare, random_checkpoint, time_ours
from runs import describe_machine
from timing import apart

from ocrcli.core.errors import first_line
from ocrcli.engine.drafts.sources import KnownText
from ocrcli.engine.loop import Engine
from ocrcli.engine.scheduler import Scheduler
from ocrcli.engine.sequence import Sequence

MODELS = ("granite-docling", "paddleocr-vl", "glm-ocr", "deepseek-ocr", "deepseek-ocr-2")
_PROMPT_LENGTHS = (9, 250, 40, 700, 130, 17)
_TOKENS = 24


def graphs_equal_eager(job: Job) -> str | None:
    """Uneven rows, with and without drafts, against torch's ops a token at a time. Returns the fault."""
    model = job.load()
    decoder, generator = model.decoder, torch.Generator().manual_seed(0)
    ids = [torch.randint(decoder.config.vocabulary, (n,), generator=generator) for n in _PROMPT_LENGTHS]

    def replies(engine: Engine, known: list[list[int]]) -> list[list[int]]:
        sequences = [
            Sequence(
                decoder.embed(prompt.to(decoder.placement.device)).clone, len(prompt), _TOKENS, frozenset()
            )
            for prompt in ids
        ]
        for sequence, text in zip(sequences[::2], known[::2], strict=False):
            sequence.sources.append(KnownText([text]))
        for sequence in sequences:
            engine.add(sequence)
        while engine.sequences:
            engine.step()
        return [sequence.token_ids for sequence in sequences]

    scheduler, faults = Scheduler(8192, 4), list[str]()
    eager = replies(Engine(decoder, scheduler, drafts=False, graphs=False), [])
    graphed = replies(Engine(decoder, scheduler, lookahead=model.lookahead, warn=faults.append), eager)
    if graphed != eager or any(len(reply) < _TOKENS for reply in eager):
        faults.append("the tokens differ, or a reply failed")
    return "; ".join(faults) or None


def check(model: str, arguments: argparse.Namespace) -> list[str]:
    pages, tokens = arguments.pages, arguments.tokens
    with random_checkpoint(model, full_size=not arguments.tiny) as (card, folder):
        lone = Job(card, folder, arguments.device, "auto", PAGE, 1, 1, tokens)
        fault = apart(graphs_equal_eager, replace(lone, dtype="float32"))
        print(f"\n{model}: graphs against eager decoding in float32: {fault or 'equal'}", flush=True)
        # transformers reads a page at a time, so one page gives its rate. In 16 bits the tokens will differ.
        compare([lone, replace(lone, images=pages, batch=pages)], [lone])
        if model == "deepseek-ocr" and find_spec("bitsandbytes"):
            for quant in ("8bit", "4bit"):
                run = apart(time_ours, [replace(lone, quant=quant)])[0]
                print(
                    f"--quant {quant}: {run.tokens_a_second:.0f} tokens/s, peak {run.peak_gb:.2f} GB",
                    flush=True,
                )
    return [f"{model}: {fault}"] if fault else []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--pages", type=int, default=64)
    parser.add_argument("--tokens", type=int, default=384, help="a reply")
    parser.add_argument("--tiny", action="store_true", help="small networks, to try this script itself")
    arguments = parser.parse_args()
    if arguments.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error(f"torch {torch.__version__} sees no CUDA GPU.")

    began, faults = time.time(), []
    describe_machine(arguments.device, "auto")
    for model in arguments.models:
        try:
            faults += check(model, arguments)
        except Exception as error:
            faults.append(f"{model}: {first_line(error)}")
    print(f"\nTook {time.time() - began:.0f} s.", *faults or ["No faults."], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
