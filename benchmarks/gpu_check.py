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
from typing import Any
from unittest.mock import patch

import torch
from random_runs import PAGE, Job, compare, random_checkpoint, time_ours
from runs import describe_machine
from timing import apart

from ocrcli.core.errors import first_line
from ocrcli.engine.drafts.sources import KnownText
from ocrcli.engine.gpu import varlen
from ocrcli.engine.gpu.self_test import require_close
from ocrcli.engine.loop import Engine, size_scheduler
from ocrcli.engine.scheduler import Scheduler
from ocrcli.engine.sequence import Sequence
from ocrcli.models.base import Model

MODELS = ("granite-docling", "paddleocr-vl", "glm-ocr", "deepseek-ocr", "deepseek-ocr-2")
# The lengths of a prompt and of its reply. A few sequences are drafted for, and many overlap their steps.
_FEW = [(length, 24) for length in (9, 250, 40, 700, 130, 17)]
_MANY = [(5 + 7 * n % 90, 1 + n % 20) for n in range(300)]
_CROPS = [(700, 140), (90, 400), (64, 64), (520, 300)]
_CROPS_PER_PAGE, _CROP_TOKENS = 20, 75
_TIE = 1e-4  # between two tokens' log-probabilities, within which float32's rounding may choose either


def decode(engine: Engine, sizes: list[tuple[int, int]], known: list[Sequence]) -> list[Sequence]:
    """Decode random prompts. Every other one has drafts from its reply in `known`."""
    decoder, generator = engine.decoder, torch.Generator().manual_seed(0)
    for length, tokens in sizes:
        ids = torch.randint(decoder.config.vocabulary, (length,), generator=generator)
        engine.add(
            Sequence(decoder.embed(ids.to(decoder.placement.device)).clone, length, tokens, frozenset())
        )
    sequences = engine.sequences.copy()
    for sequence, other in zip(sequences[::2], known[::2], strict=False):
        sequence.sources.append(KnownText([other.token_ids]))
    while engine.sequences:
        engine.step()
    return sequences


def agree(ours: Sequence, eager: Sequence) -> bool:
    """Return whether the tokens are equal, up to the first tie if there is one."""
    for place, (token, other) in enumerate(zip(ours.token_ids, eager.token_ids, strict=False)):
        if token != other:
            return abs(ours.logprobs[place] - eager.logprobs[place]) < _TIE
    return len(ours.token_ids) == len(eager.token_ids) == ours.max_tokens


def decoding_faults(model: Model) -> list[str]:
    """Compare graphs, with drafts and with a full batch, to torch's ops a token at a time."""
    decoder, faults = model.decoder, list[str]()
    for name, sizes in {"with drafts": _FEW, "in a full batch": _MANY}.items():
        eager = decode(Engine(decoder, Scheduler(8192, 8), drafts=False, graphs=False), sizes, [])
        scheduler = Scheduler(8192, 4) if sizes is _FEW else size_scheduler(decoder)
        ours = decode(Engine(decoder, scheduler, lookahead=model.lookahead, warn=faults.append), sizes, eager)
        if not all(map(agree, ours, eager)):
            faults.append(f"{name} the tokens differ, or a reply failed")
    return faults


@torch.inference_mode()
def packing_faults(model: Model, job: Job) -> list[str]:
    """Compare crops that go through the tower together to each alone, and look for packed attention."""
    faults, find_kernel = list[str](), varlen.find_kernel
    settings, placement = job.card.image_settings("text", None), model.decoder.placement

    def find_or_report(*sizes: Any) -> varlen.Kernel | None:
        if not (kernel := find_kernel(*sizes)) and placement.device.type == "cuda":
            faults.append(f"no kernel for packed attention passed its trial at {sizes}")
        return kernel

    prompts = [model.prepare(replace(job, size=size).pictures()[0], "", settings) for size in _CROPS]
    with patch.object(varlen, "find_kernel", lambda *_: None):
        alone = torch.cat([part for prompt in prompts for part in model.encode([prompt])])
    with patch.object(varlen, "find_kernel", find_or_report):
        together = torch.cat(list(model.encode(prompts)))
        decode(Engine(model.decoder, Scheduler(8192, 4), graphs=False), [(40, 1), (9, 1)], [])
    try:
        require_close(f"on {placement}, a pack of crops", together, alone)
    except ArithmeticError as error:
        faults.append(str(error))
    return list(dict.fromkeys(faults))


def find_faults(job: Job) -> list[str]:
    """Check in float32, and the packs in the job's own format too, which has another kernel."""
    faults = packing_faults(job.load(), job)
    model = replace(job, dtype="float32").load()
    return faults + packing_faults(model, job) + decoding_faults(model)


def check(model: str, arguments: argparse.Namespace) -> list[str]:
    pages, tokens = arguments.pages, arguments.tokens
    with random_checkpoint(model, full_size=not arguments.tiny) as (card, folder):
        lone = Job(card, folder, arguments.device, "auto", PAGE, 1, 1, tokens)
        faults = apart(find_faults, lone)
        print(f"\n{model}: graphs and packs against plain passes: {'; '.join(faults) or 'equal'}", flush=True)
        # transformers reads a page at a time, so one page gives its rate. In 16 bits the tokens will differ.
        compare([lone, replace(lone, images=pages, batch=pages)], [lone])
        if card.layout == "pp-doclayout" and not arguments.tiny:
            count = pages * _CROPS_PER_PAGE
            crops = replace(lone, size=_CROPS[0], images=count, batch=count, tokens=_CROP_TOKENS)
            seconds = apart(time_ours, [crops])[0].seconds
            print(f"{pages / seconds:.2f} pages/s as {_CROPS_PER_PAGE} crops a page", flush=True)
        if model == "deepseek-ocr" and find_spec("bitsandbytes"):
            for quant in ("8bit", "4bit"):
                run = apart(time_ours, [replace(lone, quant=quant)])[0]
                print(
                    f"--quant {quant}: {run.tokens_a_second:.0f} tokens/s, peak {run.peak_gb:.2f} GB",
                    flush=True,
                )
    return [f"{model}: {fault}" for fault in faults]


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
