"""The CUDA path as far as a CPU can take it: kernels in Triton's interpreter, and traces for graphs."""

import os
import random
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from decoders import CONFIGS, ROOMY, assert_matches_reference, family, run
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import scaled_dot_product_attention

from ocrcli.engine import cpu, gpu
from ocrcli.engine.attention import RowFeed
from ocrcli.engine.cache import KVCache
from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.engine.drafts.sources import KnownText
from ocrcli.engine.linear import make_linear
from ocrcli.engine.loop import Engine
from ocrcli.engine.passes import ForwardPasses, PassResult
from ocrcli.engine.scheduler import Scheduler
from ocrcli.engine.sequence import RepeatRule
from ocrcli.models import glm_ocr

pytest.importorskip("triton")

from stand_ins import REPOSITORY

from ocrcli.engine.gpu import attention, experts, graphs

attend, multiply = attention.attend, experts.multiply


def attend_in_torch(queries, slots, starts, lengths):
    results = torch.zeros_like(queries)
    for token, length in enumerate(lengths.tolist()):
        if length:
            keys, values = slots[starts[token, :, None] + torch.arange(length)].chunk(2)
            results[token] = scaled_dot_product_attention(
                queries[token, :, None], keys, values, enable_gqa=True
            )[:, 0]
    return results


# A kernel launch as a trace sees it: one op, whose result's shape follows from its arguments' shapes.
KERNELS = torch.library.Library("kernels", "DEF")
KERNELS.define("attend(Tensor queries, Tensor slots, Tensor starts, Tensor lengths) -> Tensor")
KERNELS.define(
    "multiply(Tensor x, Tensor bounds, Tensor w, Tensor scales, Tensor table, int bits, int block) -> Tensor"
)
KERNELS.impl("attend", attend_in_torch, "CPU")  # the interpreter is too slow for whole replies
KERNELS.impl("attend", lambda queries, *_: queries.new_empty(queries.shape), "Meta")
KERNELS.impl("multiply", multiply, "CPU")
KERNELS.impl("multiply", lambda x, _, weights, *__: x.new_empty(len(x), weights.shape[1]), "Meta")


def trace(run_step):
    """Like a CUDA graph, it keeps the ops and the addresses. It runs on tensors with no contents to read."""
    traced = make_fx(lambda: tuple(run_step()), tracing_mode="fake", _allow_non_fake_inputs=True)()
    assert not any(
        "_local_scalar" in str(node.target) or "nonzero" in str(node.target) for node in traced.graph.nodes
    )
    return lambda: PassResult(*traced())


def rerun(run_step):
    """Quicker than a trace. Like a CUDA graph, it writes each result over the one before."""
    result = run_step()
    return lambda: PassResult(*(old.copy_(new) for old, new in zip(result, run_step(), strict=True)))


@pytest.fixture(autouse=True)
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr(cpu, "AVAILABLE", False)
    monkeypatch.setattr("ocrcli.engine.linear._can_pack", lambda: False)
    monkeypatch.setattr(gpu, "supports", lambda placement: True)
    torch.manual_seed(0)


def engine_with_graphs(monkeypatch, decoder, scheduler, capture, **options):
    monkeypatch.setattr(gpu, "why_unavailable", lambda *_: None)
    monkeypatch.setattr(graphs, "_Capture", lambda device: capture)
    monkeypatch.setattr(graphs, "SIZES", (2, 8, 48))
    return Engine(decoder, scheduler, graphs=True, **options)


@pytest.fixture
def kernels_as_ops(monkeypatch):
    monkeypatch.setattr(attention, "attend", torch.ops.kernels.attend)
    monkeypatch.setattr(experts, "multiply", torch.ops.kernels.multiply)
    monkeypatch.setattr(experts, "_ON_PLAIN_CORES", 64)  # fewer turns of the interpreter's slow loop


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(
    ("heads", "kv_heads", "size", "programs"), [(9, 3, 64, 1), (8, 1, 128, 12), (2, 2, 24, 24)]
)
def test_the_attention_kernel_reads_each_rows_own_keys_alone(
    monkeypatch, dtype, heads, kv_heads, size, programs
):
    monkeypatch.setattr(attention, "_PROGRAMS", programs)
    lengths, width = torch.tensor([1, 150, 0, 64]), 160
    stored = torch.randn(4, 2 * kv_heads, width, size).to(dtype)
    stored.masked_fill_((torch.arange(width) >= lengths[:, None])[:, None, :, None], torch.nan)
    starts = torch.arange(4 * 2 * kv_heads).view(4, -1) * width
    queries = torch.randn(4, heads + 1, size).to(dtype)[:, :heads]
    arguments = (queries, stored.view(-1, size), starts, lengths)
    tolerance = 1e-5 if dtype == torch.float32 else 3e-3
    torch.testing.assert_close(attend(*arguments), attend_in_torch(*arguments), atol=tolerance, rtol=0)


@pytest.mark.parametrize("quant", ["none", "8bit", "4bit"])
@pytest.mark.parametrize("counts", [(2, 0, 19, 1), (70, 0, 0, 3)])
def test_the_experts_kernel_equals_each_experts_own_layer(quant, counts):
    placement = replace(CPU_FLOAT32, quant=quant)
    layers = [make_linear(torch.randn(70, 192), None, placement, quantise=True) for _ in counts]
    x, bounds = torch.randn(sum(counts), 192), torch.tensor([0, *counts]).cumsum(0)
    expected = torch.cat(
        [layer(part) for layer, part in zip(layers, x.split(counts), strict=True) if len(part)]
    )
    torch.testing.assert_close(experts.StackedExperts(layers)(x, bounds), expected, atol=1e-4, rtol=0)


@pytest.fixture
def unchecked_kernels(monkeypatch):
    monkeypatch.setattr(gpu, "_fault", gpu._fault.__wrapped__)


def test_the_self_test_passes_sound_kernels_and_names_a_wrong_one(monkeypatch, unchecked_kernels):
    assert gpu.why_unavailable(CPU_FLOAT32, has_experts=True) is None
    monkeypatch.setattr(attention, "attend", lambda *arguments: attend(*arguments).flip(1))
    assert "the attention kernel was off" in gpu.why_unavailable(CPU_FLOAT32)


@pytest.mark.parametrize(("name", "has_graphs"), [("granite-docling", True), ("deepseek-ocr", False)])
def test_a_wrong_experts_kernel_costs_only_a_decoder_with_experts_its_graphs(
    monkeypatch, unchecked_kernels, name, has_graphs
):
    monkeypatch.setattr(attention, "attend", attend_in_torch)
    monkeypatch.setattr(experts, "multiply", lambda *arguments: multiply(*arguments).flip(0))
    monkeypatch.setattr(graphs, "_Capture", lambda device: rerun)
    said = []
    assert Engine(family(name).build(), ROOMY, graphs=True, warn=said.append).graphs == has_graphs
    assert ["the experts' kernel was off" in warning for warning in said] == [True] * (not has_graphs)


def test_the_kernels_compile_for_real_cards_and_spill_no_register(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    script = REPOSITORY / "tests/support/compile_kernels.py"
    done = subprocess.run(
        [sys.executable, script],
        env=environment | {"TRITON_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert {line.split()[1] for line in done.stdout.splitlines()} == {
        "attend_share",
        "join_shares",
        "multiply_expert",
    }


@pytest.mark.parametrize("name", CONFIGS)
def test_traced_steps_decode_uneven_rows_and_drafts_as_the_reference_does(monkeypatch, kernels_as_ops, name):
    kind, captured, said = family(name), [], []
    count = 4 if name == "deepseek-ocr" else 14
    sizes = [(9, count), (240, 2 * count), (31, count // 2), (12, count)]
    plain = [kind.sequence(*size, seed=seed) for seed, size in enumerate(sizes)]
    with monkeypatch.context() as eager:
        eager.setattr(gpu, "supports", lambda placement: False)
        run(Engine(kind.build(), ROOMY, drafts=False), *plain)

    def capture(step):
        captured.append(step)
        return trace(step)

    engine = engine_with_graphs(monkeypatch, kind.build(), Scheduler(2048, 3), capture, warn=said.append)
    assert (said, len(captured)) == ([], 3)
    monkeypatch.setattr(ForwardPasses, "forward", None)  # from here on only the traces can decode
    sequences = [kind.sequence(*size, seed=seed) for seed, size in enumerate(sizes)]
    sequences[1].sources.append(KnownText([plain[1].token_ids]))
    run(engine, *sequences)
    assert sequences[1].accepted > 0
    for sequence in sequences:
        assert_matches_reference(kind, sequence)


@torch.inference_mode()
def test_a_padded_step_with_glms_lookahead_equals_an_eager_one_and_touches_no_other_row(monkeypatch, tiny):
    monkeypatch.setattr(graphs, "SIZES", (8,))
    monkeypatch.setattr(attention, "_PROGRAMS", 1)
    model = glm_ocr.load(tiny("glm-ocr"), CPU_FLOAT32)
    cache = KVCache(replace(model.decoder.config, layers=3), CPU_FLOAT32, 96)
    passes = ForwardPasses(model.decoder, cache, model.lookahead, lookahead_limit=8)
    monkeypatch.setattr(graphs, "_Capture", lambda device: lambda step: step)
    padded = graphs.Graphs(passes, 8)
    cache.set_width(32)
    before = cache.layers.normal_().clone()
    feeds = [RowFeed(1, 20, 11, [5, 6, 7]), RowFeed(2, 3, 3, [8])]
    found, written = padded.step(feeds), cache.layers.clone()
    cache.layers.copy_(before)
    torch.testing.assert_close(found, passes.step(feeds), atol=1e-4, rtol=0)
    torch.testing.assert_close(written, cache.layers, atol=1e-4, rtol=0)
    assert found.predictions[:, 2].min() >= 0
    assert (written != before).any(dim=(0, 2, 4)).nonzero().tolist() == [[1, 20], [1, 21], [1, 22], [2, 3]]


def overlapping_engine(monkeypatch, decoder, scheduler, **options):
    monkeypatch.setattr(attention, "attend", attend_in_torch)
    return engine_with_graphs(monkeypatch, decoder, scheduler, rerun, **{"drafts": False} | options)


def test_a_step_is_launched_before_the_one_before_it_is_read(monkeypatch):
    kind, written = family("granite-docling"), []
    engine, sequence = overlapping_engine(monkeypatch, kind.build(), ROOMY), kind.sequence(20, 6)
    engine.decoder.register_forward_hook(lambda *_: written.append(len(sequence.token_ids)))
    run(engine, sequence)
    assert written == [0, 0, 1, 2, 3, 4]  # the prompt, and five steps
    assert_matches_reference(kind, sequence)


def test_overlapped_steps_let_sequences_join_stop_fail_and_lose_their_rows(monkeypatch):
    kind = family("paddleocr-vl")
    for module in ("loop", "scheduler"):
        monkeypatch.setattr(f"ocrcli.engine.{module}.WIDTH_STEP", 16)
    sizes = [(40, 40), (9, 30), (35, 40), (12, 1), (31, 2), (30, 40), (18, 30), (40, 9)]
    sequences = [
        kind.sequence(*size, seed=seed, stop_ids=range(3 * (size[1] == 30)))
        for seed, size in enumerate(sizes)
    ]
    bad, prompts = kind.sequence(30, 30), []
    bad.prompt[3] = torch.nan
    raising = replace(kind.sequence(10, 30), should_stop=lambda reply: 1 / (3 - len(reply)) < 0)
    engine = overlapping_engine(monkeypatch, kind.build(), Scheduler(200, 4))
    usual = ForwardPasses.prompts
    monkeypatch.setattr(ForwardPasses, "prompts", lambda *given: prompts.extend(given[-1]) or usual(*given))
    run(engine, bad, raising, *sequences)
    assert isinstance(bad.error, FloatingPointError)
    assert isinstance(raising.error, ZeroDivisionError)
    assert len(prompts) > len(sizes) + 2  # so one came back
    assert any(sequence.stopped and len(sequence.token_ids) > 1 for sequence in sequences)
    for sequence in sequences:
        assert_matches_reference(kind, sequence)
        assert sequence.stopped or len(sequence.token_ids) == sequence.max_tokens
        assert sequence.stop_ids.isdisjoint(sequence.token_ids[:-1])


def test_a_step_that_was_fed_a_token_which_the_repeat_rule_then_bars_is_run_again(monkeypatch):
    kind = family("granite-docling")
    eager, overlapped = (
        [replace(kind.sequence(20, 70, seed), repeat_rule=RepeatRule(2, 70)) for seed in range(2)]
        for _ in range(2)
    )
    run(Engine(kind.build(), ROOMY, drafts=False), *eager)
    run(overlapping_engine(monkeypatch, kind.build(), ROOMY), *overlapped)
    assert all(sequence.overruled for sequence in overlapped)
    assert [one.token_ids for one in overlapped] == [one.token_ids for one in eager]


def test_a_batch_that_shrinks_goes_from_overlapping_to_drafting(monkeypatch):
    kind = family("granite-docling")
    sequences = [kind.sequence(10 + seed, 4 if seed else 30, seed) for seed in range(14)]
    run(Engine(kind.build(), ROOMY), plain := kind.sequence(10, 30))
    sequences[0].sources.append(KnownText([plain.token_ids]))
    run(overlapping_engine(monkeypatch, kind.build(), Scheduler(8192, 14), drafts=True), *sequences)
    assert [bool(sequence.accepted) for sequence in sequences] == [True] + [False] * 13
    for sequence in sequences:
        assert_matches_reference(kind, sequence)


@pytest.mark.parametrize("seed", range(3))
def test_a_batch_that_grows_and_shrinks_around_drafting_keeps_its_tokens(monkeypatch, seed):
    kind, chooser = family("granite-docling"), random.Random(seed)
    plain = [kind.sequence(10, 40 if number < 2 else 5, number) for number in range(8)]
    run(Engine(kind.build(), ROOMY, drafts=False), *plain)
    engine = overlapping_engine(monkeypatch, kind.build(), Scheduler(8192, 20), drafts=True)
    pairs = []
    for joining in (plain[:2], plain[2:] * 3, plain[:1], plain[2:] * 3):
        for known in joining:
            pairs.append((known, sequence := kind.sequence(10, known.max_tokens, plain.index(known))))
            sequence.sources.append(KnownText([known.token_ids]))
            engine.add(sequence)
        for _ in range(chooser.randint(2, 5)):
            engine.step()
    while engine.sequences:
        engine.step()
    assert [sequence.token_ids for _, sequence in pairs] == [known.token_ids for known, _ in pairs]
    assert pairs[0][1].accepted


def refuse(step):
    raise RuntimeError("operation not permitted when stream is capturing")


def freeze(step):
    outcome = step()
    return lambda: outcome


@pytest.mark.parametrize(
    ("capture", "cause"), [(refuse, "not permitted"), (freeze, "a replayed step was off")]
)
def test_a_failed_capture_or_a_wrong_replay_warns_and_decodes_eagerly(
    monkeypatch, kernels_as_ops, capture, cause
):
    kind, said = family("granite-docling"), []
    engine = engine_with_graphs(monkeypatch, kind.build(), ROOMY, capture, warn=said.append)
    run(engine, sequence := kind.sequence(20, 10))
    assert_matches_reference(kind, sequence)
    assert len(said) == 1
    assert "without CUDA graphs" in said[0]
    assert cause in said[0]
