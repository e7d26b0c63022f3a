"""Drafts save steps, and whatever they say, change no token."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from decoders import CONFIGS, ROOMY, assert_matches_reference, family, run
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins import make_noise

from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.engine.drafts.policy import LONGEST_DRAFT, Drafter, step_cost
from ocrcli.engine.drafts.sources import Guess, KnownText, ReplySoFar
from ocrcli.engine.loop import Engine
from ocrcli.engine.sequence import Sequence
from ocrcli.models import glm_ocr

ON_CPU = step_cost(CPU_FLOAT32, has_experts=False)


def proposed(source, reply, most=4):
    return [guess.token for guess in source.propose(reply, most)]


def plain_reply(kind, seed=0, tokens=120):
    run(Engine(kind.build(), ROOMY, drafts=False), sequence := kind.sequence(20, tokens, seed))
    return sequence.token_ids


def test_the_reply_so_far_proposes_what_followed_before():
    assert proposed(ReplySoFar(), [1, 2, 3, 4, 5, 6, 9, 1, 2]) == [3, 4, 5, 6]
    assert proposed(ReplySoFar(), [1, 2, 3]) == []


def test_known_text_is_followed_past_markup_a_misreading_and_a_jump():
    first, second, third = list(range(10, 20)), list(range(20, 30)), list(range(30, 60))
    source, markup = KnownText([first, second, third]), [900, 901]
    assert proposed(source, reply := [*markup]) == [10, 11, 12, 13]
    assert proposed(source, reply := [*reply, *first[:8]]) == [18, 19]  # a passage's end is the draft's
    assert proposed(source, reply := [*reply, 18, 19, *markup, 20]) == [21, 22, 23, 24]
    assert proposed(source, reply := [*reply, 777, 22]) == [23, 24, 25, 26]
    assert proposed(source, [*reply, 50, 51, 52]) == [53, 54, 55, 56]


def test_of_two_like_places_the_next_one_is_taken():
    source = KnownText([[1, 2, 3, 40, 41, 42, 1, 2, 3, 50, 51]])
    assert proposed(source, [1, 2, 3], 1) == [40]
    assert proposed(source, [1, 2, 3, 40, 41, 42, 1, 2, 3], 1) == [50]


@pytest.mark.parametrize("name", CONFIGS)
def test_a_true_text_saves_most_steps(name, either_kernels):
    kind = family(name)
    sequence = kind.sequence(20, 120)
    sequence.sources.append(KnownText([plain_reply(kind)]))
    run(Engine(kind.build(), ROOMY), sequence)
    assert_matches_reference(kind, sequence)
    assert sequence.steps < 40
    assert sequence.steps + sequence.accepted == 120
    assert sequence.accepted <= sequence.drafted


@settings(max_examples=25)
@given(st.data())
def test_a_text_with_any_mistakes_changes_no_token(data):
    kind = family("granite-docling")
    sequences = [kind.sequence(20, 40, seed) for seed in range(data.draw(st.integers(1, 3)))]
    edits = st.tuples(st.integers(0, 40), st.integers(0, 5), st.lists(st.integers(0, 96), max_size=4))
    for seed, sequence in enumerate(sequences):
        text = plain_reply(kind, seed, 40)
        for start, removed, added in data.draw(st.lists(edits, max_size=6)):
            text[start : start + removed] = added
        sequence.sources.append(KnownText([text[:15], text[15:]]))
    run(Engine(kind.build(), ROOMY), *sequences)
    for sequence in sequences:
        assert_matches_reference(kind, sequence)


def test_a_draft_does_not_run_past_a_stop_token():
    kind = family("granite-docling")
    text = plain_reply(kind)
    for stop in set(text[30:60]):
        sequence = kind.sequence(20, 120, stop_ids=[stop])
        sequence.sources.append(KnownText([text]))
        run(Engine(kind.build(), ROOMY), sequence)
        assert sequence.token_ids == text[: text.index(stop) + 1]


class Constant:
    def propose(self, reply, most):
        return [Guess(7, "constant")] * most


def draft_lengths(right_of_ten, rows, drafter=None):
    """After 300 steps in which each guess was right so often."""
    drafter = drafter or Drafter(ON_CPU)
    sequences = [
        Sequence(None, 1, 999, frozenset(), sources=[Constant()], token_ids=[1]) for _ in range(rows)
    ]
    outcomes = iter([7 if turn % 10 < right_of_ten else 8 for turn in range(4000 * rows)])
    for _ in range(300):
        drafter.choose(sequences)
        for sequence in sequences:
            drafter.learn(sequence, [next(outcomes)])
    return [len(draft) for draft in drafter.choose(sequences)]


def test_drafts_shorten_as_acceptance_falls():
    lengths = [draft_lengths(right, rows=1)[0] for right in (10, 7, 3, 0)]
    assert lengths == sorted(set(lengths), reverse=True)
    assert lengths[0] == LONGEST_DRAFT
    assert lengths[-1] == 0


def test_drafts_shorten_as_the_batch_grows():
    lengths = [max(draft_lengths(7, rows)) for rows in (1, 8, 16)]
    assert lengths[0] > lengths[1] > lengths[2] == 0


def test_a_source_that_was_given_up_is_taken_up_again():
    drafter = Drafter(ON_CPU)
    assert draft_lengths(0, 1, drafter) == [0]
    assert draft_lengths(10, 1, drafter) > [1]


@torch.inference_mode()
def test_glms_prediction_layer_drafts_as_it_would_in_one_uncached_pass(tiny):
    model = glm_ocr.load(tiny("glm-ocr"), CPU_FLOAT32)
    decoder = model.decoder
    prompt = decoder.embed(torch.arange(30, 50))

    def decode(x, tokens, **options):
        engine, guesses = Engine(decoder, ROOMY, **options), {}
        engine.add(sequence := Sequence(x.clone, len(x), tokens, frozenset()))
        while engine.sequences:
            engine.step()
            guesses[len(sequence.token_ids)] = replace(sequence, max_tokens=99).propose_drafts(1)[-1:]
        return sequence, guesses

    plain, _ = decode(prompt, 30, drafts=False)
    drafted, guesses = decode(prompt, 30, lookahead=model.lookahead)
    assert drafted.token_ids == plain.token_ids
    assert drafted.drafted > drafted.accepted  # so its cache has had to forget wrong tokens
    for length, ((guess,),) in guesses.items():
        whole = torch.cat([prompt, decoder.embed(torch.tensor(plain.token_ids[: length - 1], dtype=int))])
        assert guess.kind == ("model",)
        assert [[guess]] == decode(whole, 1, lookahead=model.lookahead)[1][1]


@torch.inference_mode()
def test_glms_prediction_layer_guesses_the_same_for_prompts_in_one_pass(tiny, either_kernels):
    model = glm_ocr.load(tiny("glm-ocr"), CPU_FLOAT32)
    prompts = [model.decoder.embed(torch.arange(first, 50)) for first in (30, 44, 9)]

    def guesses(prompts):
        engine, made = Engine(model.decoder, ROOMY, lookahead=model.lookahead), []
        engine._drafter.choose = lambda sequences: [[]] * len(sequences)
        for x in prompts:
            engine.add(Sequence(x.clone, len(x), 9, frozenset()))
        for _ in range(8):
            engine.step()
            made.append([sequence._guess for sequence in engine.sequences])
        return list(zip(*made, strict=True))

    assert guesses(prompts) == [guesses([x])[0] for x in prompts]


def test_stats_count_steps_and_acceptance(ocr, tiny_granite):
    def read(*flags):
        arguments = ("-m", tiny_granite, "--max-tokens", 200, "--raw", "-f", "json", *flags)
        assert ocr("run", make_noise("a.png", (64, 64)), *arguments).code == 0
        document = json.loads(Path("output/a.json").read_bytes())
        return document["pages"][0]["raw"], document["stats"]

    (reply, stats), (plain_reply, plain) = read(), read("--no-drafts")
    assert reply == plain_reply
    assert 0 < stats["accepted_tokens"] < stats["drafted_tokens"]
    assert stats["decode_steps"] + stats["accepted_tokens"] == stats["generated_tokens"]
    assert (plain["drafted_tokens"], plain["decode_steps"]) == (0, plain["generated_tokens"])
