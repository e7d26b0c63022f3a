"""`--quant`, through our int8 kernel and through bitsandbytes."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from decoders import CONFIGS, ROOMY, family, run
from stand_ins import make_noise

from ocrcli import ModelError
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.options import resolve_options
from ocrcli.engine import linear, memory
from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.engine.loop import Engine
from ocrcli.readers import loading


@pytest.mark.parametrize(("quant", "least", "most"), [("8bit", 0.002, 0.02), ("4bit", 0.05, 0.12)])
def test_a_layer_is_as_close_as_its_bits_allow(either_kernels, quant, least, most):
    generator = torch.Generator().manual_seed(0)
    weight, bias, x = (torch.randn(shape, generator=generator) for shape in [(96, 128), (96,), (2, 5, 128)])
    weight[3] = 0
    placement, expected = replace(CPU_FLOAT32, quant=quant), torch.nn.functional.linear(x, weight, bias)
    layer = linear.make_linear(weight, bias, placement, quantise=True)
    found = layer(x)
    torch.testing.assert_close(layer(x[:1, :1]), found[:1, :1], atol=1e-4, rtol=0)
    assert least < (found - expected).norm() / expected.norm() < most
    torch.testing.assert_close(linear.make_linear(weight, bias, placement)(x), expected)


@pytest.mark.parametrize("name", CONFIGS)
def test_an_8_bit_decoder_mostly_chooses_as_the_reference_does(either_kernels, name):
    kind = family(name)
    sequence = kind.sequence(20, 60)
    run(Engine(kind.build(replace(CPU_FLOAT32, quant="8bit")), ROOMY), sequence)
    best, choices = kind.reference_logits(sequence).log_softmax(-1).max(-1)
    assert (choices == torch.tensor(sequence.token_ids)).float().mean() > 0.7
    assert 1e-3 < (best - torch.tensor(sequence.logprobs)).abs().median() < 0.1


def test_every_layer_of_deepseeks_decoder_is_quantised_but_not_its_vocabulary():
    from ocrcli.engine.quantised import QuantisedLinear

    def layers(quant):
        decoder = family("deepseek-ocr").build(replace(CPU_FLOAT32, quant=quant))
        return {name: type(layer) for name, layer in decoder.named_modules()}

    plain, quantised = layers("none"), layers("4bit")
    linears = {name for name, kind in plain.items() if kind is plain["head"]}
    assert len(linears) > 2 * 2 * 12
    assert {name for name, kind in quantised.items() if kind is QuantisedLinear} == linears - {"head"}


@pytest.mark.parametrize("model", ["deepseek-ocr", "deepseek-ocr-2"])
def test_deepseek_is_admitted_to_what_an_8_gb_card_leaves_only_when_quantised(monkeypatch, model):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 6))
    monkeypatch.setattr(memory, "free_bytes", lambda device: 7e9)
    checkpoint = find_checkpoint(model)
    assert loading.fitting_placement(checkpoint, resolve_options(device="cuda", quant="4bit")).quant == "4bit"
    with pytest.raises(ModelError, match=r"Too little memory.*--quant"):
        loading.fitting_placement(checkpoint, resolve_options(device="cuda"))


@pytest.mark.parametrize("quant", ["8bit", "4bit"])
def test_the_flag_reads_a_page(ocr, tiny, quant):
    arguments = ("-m", tiny("deepseek-ocr"), "--resolution", "tiny", "--max-tokens", 6, "-f", "json", "-v")
    outcome = ocr("run", make_noise("a.png", (64, 64)), *arguments, "--quant", quant)
    assert outcome.code == 0
    assert f"with {quant} weights" in outcome.err
    assert json.loads(Path("output/a.json").read_bytes())["stats"]["generated_tokens"] == 6


@pytest.mark.parametrize(("quant", "warns"), [("8bit", False), ("4bit", True)])
def test_a_format_that_ruins_the_model_is_warned_of(ocr, tiny_granite, quant, warns):
    outcome = ocr(
        "run", make_noise("a.png", (64, 64)), "-m", tiny_granite, "--max-tokens", 2, "--quant", quant
    )
    assert ("misreads most pages" in outcome.err) == warns


def test_bitsandbytes_cannot_fetch_code_from_the_hub():
    Path("bitsandbytes.py").write_text("try:\n import kernels\nexcept ImportError:\n print('hidden')")
    Path("kernels.py").write_text("print('found')")
    script = "import ocrcli.engine.quantised, kernels"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["hidden", "found"]


def test_the_reference_engine_is_not_quantised_in_silence(ocr):
    outcome = ocr("run", "a.png", "--quant", "8bit", "--engine", "transformers")
    assert outcome.code == 2
    assert "--quant needs the native engine" in outcome.err
