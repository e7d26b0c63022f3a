"""PaddleOCR-VL, GLM-OCR and DeepSeek-OCR 1 and 2 against transformers, on tiny random checkpoints."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import oracles
import psutil
import pytest
import torch
from random_models import BLUEPRINTS
from stand_ins import noise

from ocrcli.catalog.cards import all_cards
from ocrcli.engine.attention import CausalAttention
from ocrcli.engine.cache import KVCache
from ocrcli.engine.device import CPU_FLOAT32, Placement
from ocrcli.models import base, decoder, deepseek_ocr, layers, patches
from ocrcli.models.deepseek_ocr import checkpoint, sam, second_stage
from ocrcli.models.weights import Weights
from ocrcli.readers.vision_queue import VisionQueue

pytestmark = pytest.mark.usefixtures("drawing_here")

TOLERANCE = 1e-4
# For DeepSeek it makes a grid of 2 x 1 tiles, and leaves a gap of 3 modulo 4 around the overview.
PAGE = (800, 410)


def load(name, folder, placement=CPU_FLOAT32):
    return import_module(f"ocrcli.models.{all_cards()[name].family}").load(folder, placement)


def prepare(model, name, size, mode=None):
    return model.prepare(noise(size), "Read it:", all_cards()[name].image_settings("page", mode))


@torch.inference_mode()
def our_logits(model, prompt):
    """At every place of the prompt, so that a fault in one image token shows."""
    x = VisionQueue(model).add(prompt, lambda _: None)()
    positions = torch.arange(len(x))[:, None] if prompt.positions is None else prompt.positions
    cache = KVCache(model.decoder.config, CPU_FLOAT32, len(x))
    cache.set_width(len(x))
    return model.decoder.logits(
        model.decoder(x[None], positions[None], CausalAttention(cache, [0], [len(x)]))
    )


@cache
@torch.inference_mode()
def their_logits(name, folder, size, mode):
    return oracles.network(name, folder)(**oracles.inputs(name, folder, noise(size), "Read it:", mode)).logits


def logit_error(name, folder, size=PAGE, mode=None):
    model = load(name, folder)
    ours, theirs = our_logits(model, prepare(model, name, size, mode)), their_logits(name, folder, size, mode)
    return ((ours - theirs).abs().max() / theirs.abs().max()).item()


@pytest.mark.parametrize("size", [PAGE, (170, 220), (900, 11), (13, 30), (42, 70), (1000, 1400)])
@pytest.mark.parametrize("name", BLUEPRINTS)
def test_pixels_and_prompt_are_those_of_transformers(tiny, name, size):
    model = load(name, tiny(name))
    prompt = prepare(model, name, size)
    expected = oracles.inputs(name, tiny(name), noise(size), "Read it:")
    assert prompt.token_ids == expected["input_ids"][0].tolist()

    if name.startswith("deepseek"):
        ours = [model.normalise(view).flatten(0, 1).permute(0, 3, 1, 2) for view in prompt.views]
        theirs = [expected[key] for key in ("pixel_values_local", "pixel_values") if key in expected]
    elif name == "glm-ocr":
        ours = (
            patches.PackedImages([prompt], model.normalise, 2, 4, CPU_FLOAT32.device)
            .patches.view(-1, 3, 1, 196)
            .expand(-1, -1, 2, -1)
        )
        theirs = expected["pixel_values"].view(-1, 3, 2, 196)
    else:
        image = prompt.views[0].transpose(1, 2).flatten(2, 3).flatten(0, 1)
        ours = model.normalise(image).unfold(0, 14, 14).unfold(1, 14, 14).flatten(0, 1)
        theirs = expected["pixel_values"]
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("name", "size", "mode"),
    [
        *((name, PAGE, None) for name in BLUEPRINTS),
        *((name, (60, 200), None) for name in BLUEPRINTS),
        ("deepseek-ocr", (700, 1050), None),  # tiles in several rows and columns
        *(("deepseek-ocr", PAGE, mode) for mode in ("tiny", "small", "base", "large")),
    ],
)
def test_logits_are_those_of_transformers(tiny, name, size, mode):
    assert logit_error(name, tiny(name), size, mode) < TOLERANCE


def wrap(owner, name, wrapper):
    return lambda patch: patch.setattr(owner, name, partial(wrapper, getattr(owner, name)))


def method(owner, name, wrapper):
    original = getattr(owner, name)
    return lambda patch: patch.setattr(owner, name, lambda *given: wrapper(original, *given))


def decoder_with(**changes):
    return method(
        decoder.Decoder,
        "__init__",
        lambda init, self, w, config, head: init(self, w, replace(config, **changes), head),
    )


def stored_as(change):
    return method(
        Weights, "stored", lambda stored, self, name, *shape: change(self.prefix + name, stored, self, shape)
    )


def swapped(a, b):
    def read(name, stored, weights, shape):
        stored(replace(weights, prefix=""), name, *shape)
        return stored(
            replace(weights, prefix=""), name.replace(a, b) if a in name else name.replace(b, a), *shape
        )

    return stored_as(read)


def altered(part, change):
    def read(name, stored, weights, shape):
        tensor = stored(replace(weights, prefix=""), name, *shape)
        return change(tensor) if part in name else tensor

    return stored_as(read)


def sampling(**changes):
    return wrap(
        torch.nn.functional, "grid_sample", lambda sample, *given, **named: sample(*given, **named | changes)
    )


def interpolating(**changes):
    def interpolate(original, *given, **named):
        return original(*given, **named | (changes if named.get("mode") != "linear" else {}))

    return wrap(torch.nn.functional, "interpolate", interpolate)


def renormalised(forward, self, x):
    shares = (x @ self.router.T).softmax(dim=-1).topk(self.per_token).values.sum(dim=-1, keepdim=True)
    return (forward(self, x) - self.shared(x)) / shares + self.shared(x)


def zero_padding(attend, self, qkv):
    self.qkv_bias.zero_()
    return attend(self, qkv)


CLIP_COLOURS = {"image_mean": [0.481, 0.458, 0.408], "image_std": [0.269, 0.261, 0.276]}
OVERVIEW_FIRST = wrap(deepseek_ocr, "cut_views", lambda cut, *given: cut(*given)[::-1])
TRAPS = {
    "paddleocr-vl": {
        "the head tied": method(
            decoder.Decoder,
            "__init__",
            lambda init, self, w, config, head: (head.ignore(""), init(self, w, config, None))[1],
        ),
        "interleaved RoPE": decoder_with(rope_pairs_neighbours=True),
        "M-RoPE's sections in another order": decoder_with(mrope_sections=(6, 6, 4)),
        "CLIP's mean and deviation": wrap(base, "image_settings", lambda read, f: read(f) | CLIP_COLOURS),
        "corners aligned": sampling(align_corners=True),
        "positions not interpolated": sampling(mode="nearest"),
        "a block's patches by column": altered(
            "linear_1.weight", lambda w: w.unflatten(1, (2, 2, -1)).transpose(1, 2).flatten(1)
        ),
    },
    "glm-ocr": {
        "half-split RoPE in the decoder": decoder_with(rope_pairs_neighbours=False),
        "two norms swapped": swapped("post_attention_layernorm", "post_self_attn_layernorm"),
        "q and k norms swapped": swapped("q_norm", "k_norm"),
        "up before gate": altered("gate_up_proj", lambda w: w.roll(len(w) // 2, 0)),
        "downsampling over patches end to end": altered(
            "downsample.weight", lambda w: w.reshape(len(w), 2, 2, -1).permute(0, 3, 1, 2)
        ),
    },
    "deepseek-ocr": {
        "the overview first": OVERVIEW_FIRST,
        "exact GELU in CLIP": lambda patch: patch.setattr(
            second_stage, "quick_gelu", torch.nn.functional.gelu
        ),
        "the router's shares scaled to one": method(layers.MixtureOfExperts, "forward", renormalised),
        "positions not antialiased": interpolating(antialias=False),
        "windows padded after the projection": method(sam.SamLayer, "_attend_windows", zero_padding),
        "row and column biases swapped": swapped("rel_pos_h", "rel_pos_w"),
    },
    "deepseek-ocr-2": {
        "the overview first": OVERVIEW_FIRST,
        "the decoder's theta in the tower": wrap(
            checkpoint, "_qwen2", lambda read, *given: replace(read(*given), rope_theta=1e4)
        ),
        "a plain causal mask": method(
            deepseek_ocr.QueryEncoder,
            "_attend",
            lambda attend, self, seen, *rest: attend(self, seen.tril(), *rest),
        ),
        "DeepSeek-V2's interleaved RoPE": decoder_with(rope_pairs_neighbours=True),
    },
}


@pytest.mark.parametrize(("name", "trap"), [(name, trap) for name in TRAPS for trap in TRAPS[name]])
def test_a_planted_mistake_is_caught(tiny, monkeypatch, name, trap):
    their_logits(name, tiny(name), PAGE, None)  # before the trap, which may be laid in torch itself
    TRAPS[name][trap](monkeypatch)
    assert logit_error(name, tiny(name)) > 10 * TOLERANCE


@pytest.mark.parametrize("name", BLUEPRINTS)
@pytest.mark.usefixtures("without_repair")
def test_tokens_equal_generates_alone_and_batched(tiny, ocr, name):
    files = [Path(f"{seed}.png") for seed in range(3)]
    for seed, size in enumerate([PAGE, (150, 60), (90, 200)]):
        noise(size, seed).save(files[seed])

    def read(files, *flags):
        common = ["-m", tiny(name), "--layout", "none", "--max-tokens", 24, "--raw", "-f", "json"]
        assert ocr("run", *files, *common, *flags).code == 0
        return [
            json.loads(Path(f"output/{file.stem}.json").read_bytes())["pages"][0]["raw"] for file in files
        ]

    expected = read(files, "--engine", "transformers")
    assert len({tuple(raw[0]["token_ids"]) for raw in expected}) == 3
    assert len({token for raw in expected for token in raw[0]["token_ids"]}) > 20
    assert read(files) == expected
    assert [read([file])[0] for file in files] == expected


@pytest.mark.parametrize("name", ["paddleocr-vl", "glm-ocr"])
def test_crops_of_different_sizes_share_one_pass_and_do_not_mix(tiny, monkeypatch, name, either_kernels):
    model = load(name, tiny(name))
    prompts = [prepare(model, name, size) for size in [(300, 40), (64, 64), (90, 200), PAGE, PAGE]]
    alone = [VisionQueue(model).add(prompt, lambda _: None)() for prompt in prompts]

    packs, encode = [], model.encode
    monkeypatch.setattr(model, "encode", lambda pack, _: packs.append(len(pack)) or encode(pack))
    queue = VisionQueue(model)
    embedders = [queue.add(prompt, lambda _: None) for prompt in prompts]
    torch.testing.assert_close([embed() for embed in embedders], alone, rtol=1e-4, atol=1e-4)
    assert packs == [4, 1]


@pytest.mark.parametrize("name", BLUEPRINTS)
def test_encoding_leaves_no_tensor_behind_on_the_cpu(tiny, name):
    model = load(name, tiny(name), Placement(torch.device("meta"), torch.bfloat16))
    prompt = prepare(model, name, PAGE)
    embeddings = torch.cat(list(model.encode([prompt])))
    assert (embeddings.device.type, embeddings.dtype) == ("meta", torch.bfloat16)
    assert embeddings.shape == (prompt.token_ids.count(model.image_token_id), 48)


@torch.inference_mode()
def test_glms_lookahead_layer_is_a_decoder_layer_over_token_and_state(tiny):
    """transformers drops this layer, so the oracle is put together from its parts."""
    folder = tiny("glm-ocr")
    model, stored = load("glm-ocr", folder), Weights.from_folder(folder, CPU_FLOAT32).loaders
    prefix = "model.language_model.layers.2."
    tensors = {name.removeprefix(prefix): read().float() for name, read in stored.items() if prefix in name}
    text = oracles.network("glm-ocr", folder).model.language_model
    layer = type(text.layers[0])(text.config, 0)
    assert not layer.load_state_dict(tensors, strict=False).missing_keys

    def norm(x, name):
        return torch.rms_norm(x, (48,), tensors[f"{name}.weight"], 1e-5)

    following, states = torch.randn(2, 1, 9, 48, generator=torch.Generator().manual_seed(0))
    x = torch.cat([norm(following, "enorm"), norm(states, "hnorm")], dim=-1) @ tensors["eh_proj.weight"].T
    expected = layer(x, position_embeddings=text.rotary_emb(x, torch.arange(9).expand(3, 1, -1)))

    cache = KVCache(replace(model.decoder.config, layers=3), CPU_FLOAT32, 9)
    cache.set_width(9)
    cos, sin = model.decoder.rotary(torch.arange(9)[None, :, None], torch.float32)
    ours = model.lookahead(following, states, cos, sin, CausalAttention(cache, [0], [9]))
    torch.testing.assert_close(ours, norm(expected, "shared_head.norm"), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", [*BLUEPRINTS, "granite-docling"])
def test_resizing_starts_no_second_team_of_threads(tiny, name):
    model, threads = load(name, tiny(name)), torch.get_num_threads()

    def threads_started():
        torch.set_num_threads(2)
        before = {thread.id for thread in psutil.Process().threads()}
        model.prepare(noise((1700, 2200)), "Read.", all_cards()[name].image_settings("page", None))
        return {thread.id for thread in psutil.Process().threads()} - before

    prepare(model, name, (64, 64))  # the tokenizer's own threads sleep, and do no harm
    try:
        with ThreadPoolExecutor(1) as resizer:
            assert not resizer.submit(threads_started).result()
    finally:
        torch.set_num_threads(threads)
