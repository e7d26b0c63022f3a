"""The decoder, cache and loop together, for every family, against transformers' uncached pass."""

from dataclasses import replace

import pytest
import torch
from decoders import CONFIGS, ROOMY, assert_matches_reference, family, run

from ocrcli.engine.attention import MaskedAttention, RowFeed
from ocrcli.engine.cache import KVCache
from ocrcli.engine.device import Placement
from ocrcli.engine.loop import Engine
from ocrcli.engine.passes import ForwardPasses
from ocrcli.engine.scheduler import Scheduler

every_family = pytest.mark.parametrize("name", CONFIGS)


@every_family
@pytest.mark.parametrize("drafts", [False, True])
def test_one_sequence_matches_the_reference(name, drafts, either_kernels):
    kind = family(name)
    sequence = kind.sequence(length=20, max_tokens=150)
    run(Engine(kind.build(), ROOMY, drafts), sequence)
    assert_matches_reference(kind, sequence)
    assert len(sequence.token_ids) == 150
    assert len(set(sequence.token_ids)) > 5
    assert sequence.steps < 150 if drafts else sequence.steps == 150


@every_family
def test_sequences_of_mixed_sizes_join_and_leave_a_running_batch(name, either_kernels):
    kind = family(name)
    engine = Engine(kind.build(), Scheduler(budget=4096, max_rows=3))
    sizes = [(9, 40), (70, 6), (31, 25), (12, 1), (50, 33), (18, 12)]
    sequences = [kind.sequence(*size, seed=seed) for seed, size in enumerate(sizes)]
    ended = []
    for sequence in sequences:
        engine.add(sequence)
        for _ in range(3):
            ended += engine.step()
    while engine.sequences:
        ended += engine.step()
    assert ended[0] is sequences[1]
    assert len(ended) == len(sequences)
    for sequence in sequences:
        assert_matches_reference(kind, sequence)


@pytest.mark.parametrize("name", ["granite-docling", "glm-ocr"])
def test_a_sequence_that_loses_its_row_goes_on_where_it_was(name):
    kind = family(name)
    engine = Engine(kind.build(), Scheduler(budget=1600, max_rows=4))
    sequences = [kind.sequence(230 + 10 * seed, 320, seed=seed) for seed in range(3)]
    embedded = []
    last = sequences[-1]
    last.embed_prompt = lambda embed=last.embed_prompt: embedded.append(1) or embed()
    for sequence in sequences:
        engine.add(sequence)
    paused = False
    while engine.sequences:
        before = (len(sequences[0].token_ids), len(last.token_ids))
        engine.step()
        paused |= len(sequences[0].token_ids) > before[0] and 0 < before[1] == len(last.token_ids) < 320
    assert paused
    assert embedded == [1]
    for sequence in sequences:
        assert_matches_reference(kind, sequence)


@pytest.mark.parametrize(
    ("name", "mistake"),
    [
        ("granite-docling", {"rope_theta": 1e5}),
        ("granite-docling", {"norm_eps": 1e-1}),
        ("paddleocr-vl", {"rope_pairs_neighbours": True}),
        ("paddleocr-vl", {"mrope_sections": (6, 6, 4)}),
        ("glm-ocr", {"rope_pairs_neighbours": False}),
        ("glm-ocr", {"norms_after": False}),
        ("deepseek-ocr", {"experts": replace(CONFIGS["deepseek-ocr"].experts, per_token=2)}),
    ],
)
def test_the_comparison_notices_a_wrong_switch(name, mistake):
    kind = family(name)
    sequence = kind.sequence(20, 20)
    run(Engine(kind.build(**mistake), ROOMY), sequence)
    with pytest.raises(AssertionError):
        assert_matches_reference(kind, sequence)


def test_a_stop_token_ends_the_reply_wherever_it_falls():
    kind = family("granite-docling")
    engine = Engine(kind.build(), ROOMY)
    whole = kind.sequence(20, 60)
    run(engine, whole)
    for stop in set(whole.token_ids):
        sequence = kind.sequence(20, 60, stop_ids=[stop])
        run(engine, sequence)
        assert sequence.stopped
        assert sequence.token_ids == whole.token_ids[: whole.token_ids.index(stop) + 1]


@pytest.mark.parametrize(
    ("embed", "error"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: torch.zeros(50, 63), RuntimeError | ValueError),
        (lambda: torch.full((50, 64), torch.nan), FloatingPointError),
    ],
)
def test_a_failed_sequence_harms_neither_its_neighbours_nor_its_rows_next_user(embed, error, either_kernels):
    kind = family("granite-docling")
    first, bad, third, after = (kind.sequence(length, 30, seed=length) for length in (60, 50, 21, 10))
    bad.embed_prompt = embed
    run(Engine(kind.build(), Scheduler(budget=4096, max_rows=3)), first, bad, third, after)
    assert isinstance(bad.error, error)
    for sequence in (first, third, after):
        assert_matches_reference(kind, sequence)


@every_family
def test_waiting_prompts_share_one_pass(name, either_kernels):
    kind, passes = family(name), []
    engine = Engine(kind.build(), ROOMY, drafts=False)
    engine.decoder.register_forward_hook(lambda _, given, __: passes.append(given[0].shape[1]))
    run(engine, *(sequences := [kind.sequence(length, 3, seed=length) for length in (9, 70, 31, 12)]))
    assert passes == [122, 4, 4]
    for sequence in sequences:
        assert_matches_reference(kind, sequence)


def test_a_large_batch_starts_its_prompts_many_at_a_time():
    kind, packs = family("granite-docling"), []
    engine = Engine(kind.build(), Scheduler(budget=64 * 256, max_rows=64), drafts=False)
    engine.decoder.register_forward_hook(lambda _, given, __: packs.append(given[0].shape[1] // 65))
    run(engine, *(sequences := [kind.sequence(65, 2 + seed % 40, seed) for seed in range(120)]))
    assert sum(packs) == 120
    assert sum(map(bool, packs)) <= 20  # seven fit a pack, and one or two rows fall free in each step
    for sequence in sequences[::17]:
        assert_matches_reference(kind, sequence)


def test_rows_that_overflow_in_the_same_step_leave_nothing_behind(either_kernels):
    kind = family("granite-docling")
    engine = Engine(kind.build(), Scheduler(budget=4096, max_rows=2))
    doomed = [kind.sequence(40, 30, seed=seed) for seed in range(2)]
    for sequence in doomed:
        engine.add(sequence)
        engine.step()
    hook = engine.decoder.register_forward_pre_hook(lambda _, given: (given[0] * torch.nan, *given[1:]))
    assert engine.step() == doomed
    hook.remove()
    long, short = kind.sequence(60, 5), kind.sequence(10, 5)
    run(engine, long, short)
    assert_matches_reference(kind, short)


def test_a_reply_may_fill_the_context_but_not_pass_it():
    kind = family("granite-docling")
    engine = Engine(kind.build(), Scheduler(budget=300, max_rows=2))
    with pytest.raises(ValueError, match="no room"):
        engine.add(kind.sequence(250, 51))
    sequence = kind.sequence(250, 50)
    run(engine, sequence)
    assert_matches_reference(kind, sequence)


@every_family
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_stays_close(name, dtype):
    kind = family(name)
    sequence = kind.sequence(20, 10)
    prompt = sequence.prompt
    sequence.prompt = prompt.to(dtype)
    run(Engine(kind.build(Placement(torch.device("cpu"), dtype)), ROOMY), sequence)
    sequence.prompt = prompt
    expected = kind.reference_logits(sequence).log_softmax(-1)[range(10), sequence.token_ids]
    assert sequence.logprobs == pytest.approx(expected.tolist(), abs=0.25)


@pytest.mark.parametrize("name", ["granite-docling", "paddleocr-vl", "glm-ocr"])
def test_a_step_leaves_no_tensor_behind_on_the_cpu(name):
    """The meta device refuses to mix with the CPU as a GPU does. Routing experts needs real values."""
    placement = Placement(torch.device("meta"), torch.bfloat16)
    decoder = family(name).build(placement)
    cache = KVCache(decoder.config, placement, 1024)
    cache.set_width(256)
    passes = ForwardPasses(decoder, cache, None, 0)
    prompts = torch.zeros(14, dtype=torch.long, device="meta")
    passes.prompts(decoder.embed(prompts), prompts[:, None], [0, 1], [9, 5])
    predictions = passes.step([RowFeed(0, 9, 9, [1, 2, 3]), RowFeed(1, 5, 5, [4])]).predictions
    assert (predictions.device.type, predictions.dtype, predictions.shape) == ("meta", torch.float32, (4, 3))


def test_off_the_cpu_a_growing_row_is_attended_to_in_few_shapes():
    cache = KVCache(CONFIGS["granite-docling"], Placement(torch.device("meta"), torch.float32), 700)
    cache.set_width(700)
    steps = (MaskedAttention(cache, [RowFeed(0, cached, cached, [1])]) for cached in range(0, 700, 20))
    assert {step._keys[0].shape[2] for step in steps} == {256, 512, 700}
