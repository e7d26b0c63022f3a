"""Exports on the real llama-server, against transformers."""

import json

import oracles
import pytest
import torch
import transformers as hf
from llama_cpp import llama_server, needs_llama_server
from PIL import Image
from safetensors.torch import load_file, save_file
from stand_ins import PUBLISHED, needs_shared, noise
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from ocrcli.catalog.cards import all_cards
from ocrcli.readers.self_check import LINE, PAGE, line_picture

pytestmark = [pytest.mark.llama_cpp, needs_llama_server]

# Its cache and its fused attention are otherwise in 16 bits, which flips near-ties.
EXACT = ("--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32")
PROMPT = [40, 50, 60, 70, 80, 90, 30, 45, 55]
STEPS = 24
AWKWARD = "  Passengers'  bicycles\tarrive 2048 times, naïve 生甘草 🙂\n\nthe morning boat . "
# llama-server hands a template the image as a part of the text.
PADDLE_TEMPLATE = (
    "<|begin_of_sentence|>User: {% for part in messages[0]['content'] %}"
    "{{ part['text'] if part['type'] == 'text' else '<|IMAGE_START|><|IMAGE_PLACEHOLDER|><|IMAGE_END|>' }}"
    "{% endfor %}{{ '\\nAssistant:\\n' }}"
)


@pytest.fixture
def serve(ocr):
    def start(model, *options, flags=EXACT):
        outcome = ocr("models", "export", model, "-o", "gguf", *options)
        assert outcome.code == 0, outcome.err
        return llama_server(outcome.out, *flags)

    return start


def network(name, folder):
    auto = hf.AutoModelForCausalLM if name.startswith("ernie") else hf.AutoModelForImageTextToText
    return auto.from_pretrained(folder, dtype="float32")


def barred(folder):
    """All but ASCII's characters. Random weights write stray bytes, on which llama-server answers 500."""
    vocabulary = Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab()
    allowed = {index for token, index in vocabulary.items() if len(token) == 1 and token.isascii()}
    config = json.loads((folder / "config.json").read_bytes())
    return [index for index in range(config.get("text_config", config)["vocab_size"]) if index not in allowed]


def bias(folder):
    return [[index, False] for index in barred(folder)]


def expected(model, folder, **inputs):
    """Each greedy token, with its log-probability."""
    output = model.generate(
        **inputs,
        max_new_tokens=STEPS,
        do_sample=False,
        use_cache=True,
        suppress_tokens=barred(folder),
        output_logits=True,
        return_dict_in_generate=True,
    )
    tokens = output.sequences[0, -STEPS:].tolist()
    return tokens, [step[0].log_softmax(-1)[i].item() for step, i in zip(output.logits, tokens, strict=True)]


def chosen(steps):
    return [step["id"] for step in steps], [step["logprob"] for step in steps]


def continued(server, folder):
    request = {"prompt": PROMPT, "n_predict": STEPS, "n_probs": 1, "logit_bias": bias(folder)}
    return chosen(server.ask("/completion", request)["completion_probabilities"])


def read(server, folder, image):
    reply = server.chat(image, "OCR:", max_tokens=STEPS, logprobs=True, logit_bias=bias(folder))
    return chosen(reply["choices"][0]["logprobs"]["content"])


def close(reference, tolerance):
    return reference[0], pytest.approx(reference[1], abs=tolerance)


@pytest.mark.parametrize("name", ["paddleocr-vl", "granite-docling", "ernie", "ernie-moe"])
def test_greedy_tokens_equal_those_of_transformers(serve, tiny, name):
    folder = tiny(name)
    reference = expected(network(name, folder), folder, input_ids=torch.tensor([PROMPT]))
    assert len(set(reference[0])) > 5
    with serve(folder, "--type", "f32") as server:
        assert continued(server, folder) == close(reference, 1e-4)


def test_ernie_may_tie_its_head_and_have_no_shared_experts(serve, copy):
    folder = copy("ernie-moe")
    config = json.loads((folder / "config.json").read_bytes())
    config |= {"tie_word_embeddings": True, "moe_num_shared_experts": 0}
    (folder / "config.json").write_text(json.dumps(config))
    tensors = load_file(folder / "model.safetensors")
    kept = {name: t.clone() for name, t in tensors.items() if "lm_head" not in name and "shared" not in name}
    kept["model.embed_tokens.weight"] /= 8  # or the head would only ever repeat the last token
    save_file(kept, folder / "model.safetensors")
    reference = expected(network("ernie-moe", folder), folder, input_ids=torch.tensor([PROMPT]))
    with serve(folder, "--type", "f32") as server:
        assert continued(server, folder) == close(reference, 1e-4)


@pytest.mark.parametrize(
    "template",
    [None, *(pytest.param(f"chat_template{end}.jinja", marks=needs_shared) for end in ("", "-1.0"))],
)
def test_paddles_tokens_for_an_image_equal_those_of_transformers(serve, copy, template):
    folder = copy("paddleocr-vl")
    text = (PUBLISHED / "paddleocr-vl" / template).read_text() if template else PADDLE_TEMPLATE
    (folder / "chat_template.jinja").write_text(text)
    model = network("paddleocr-vl", folder)
    # Sizes that neither side resizes, with at least the 27 patches a side that the positions were learnt for.
    images = [noise((392, 448), seed=1), noise((476, 392), seed=2)]
    references = [
        expected(model, folder, **oracles.inputs("paddleocr-vl", folder, i, "OCR:")) for i in images
    ]
    assert references[0][0] != references[1][0]
    with serve(folder, "--type", "f32") as server:
        # llama.cpp's GELU is a 16-bit table, and serves the projector too.
        assert [read(server, folder, image) for image in images] == [close(r, 0.01) for r in references]


def test_a_low_image_differs_from_transformers_at_most_by_smoothed_positions(serve, copy):
    folder = copy("paddleocr-vl")
    (folder / "chat_template.jinja").write_text(PADDLE_TEMPLATE)
    model, image = network("paddleocr-vl", folder), noise((448, 56))
    inputs = oracles.inputs("paddleocr-vl", folder, image, "OCR:")
    plain = expected(model, folder, **inputs)

    embeddings = model.model.visual.vision_model.embeddings
    learnt = embeddings.position_embedding.weight.T.reshape(1, -1, 27, 27)
    sharp, smooth = (
        torch.nn.functional.interpolate(learnt, (4, 32), mode="bilinear", antialias=on)[0].flatten(1).T
        for on in (False, True)
    )
    embeddings.register_forward_hook(lambda _, __, output: output - sharp + smooth)
    smoothed = expected(model, folder, **inputs)
    with serve(folder, "--type", "f32") as server:
        assert read(server, folder, image) in (close(smoothed, 0.01), close(plain, 0.01))


@pytest.mark.parametrize("file_type", ["f16", "bf16", "q8_0"])
@pytest.mark.parametrize("name", ["paddleocr-vl", "granite-docling", "ernie", "ernie-moe"])
def test_the_smaller_types_load_and_stay_near_transformers(serve, tiny, name, file_type):
    with torch.no_grad():
        logits = network(name, tiny(name))(input_ids=torch.tensor([PROMPT])).logits[0, -1]
    with serve(tiny(name), "--type", file_type, flags=()) as server:
        tokens, log_probabilities = continued(server, tiny(name))
        assert server.ask("/props")["modalities"]["vision"] == (not name.startswith("ernie"))
    assert log_probabilities[0] == pytest.approx(logits.log_softmax(-1)[tokens[0]].item(), abs=0.2)


def test_merges_become_scores_that_cut_text_the_same_way(serve, copy):
    folder = copy("ernie")
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre_tokenizers.Metaspace()
    trained.train_from_iterator([PAGE], trainers.BpeTrainer(vocab_size=110, show_progress=False))
    learnt = json.loads(trained.to_str())["model"]
    described = json.loads((folder / "tokenizer.json").read_bytes())
    specials = [added["content"] for added in described["added_tokens"]]
    # Sorted, so that the ids do not give the order away.
    tokens = [*specials, *sorted(learnt["vocab"]), *(f"<0x{byte:02X}>" for byte in range(256))]
    described["model"] |= {"vocab": {t: index for index, t in enumerate(tokens)}, "merges": learnt["merges"]}
    (folder / "tokenizer.json").write_text(json.dumps(described))

    text = f"<|begin_of_sentence|>{PAGE}{AWKWARD}</s>{LINE}"
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    assert len(ids) < 0.8 * len(text)
    with serve(folder) as server:
        assert server.ask("/tokenize", {"content": text, "add_special": True})["tokens"] == ids


@pytest.mark.real_weights
def test_granite_docling_reads_a_line_through_ocr_run(serve, ocr):
    sheet = Image.new("RGB", (1024, 512), "white")  # two tiles, which llama-server neither scales nor pads
    sheet.paste(line_picture(), (100, 100))
    sheet.save("line.png")
    card, text = all_cards()["granite-docling"], f"<doctag><text><loc_12>{AWKWARD}{PAGE}</text>"
    # A build without vector instructions is many times slower in the other types.
    with serve("granite-docling", "--type", "f32", "--resolution", "small") as server:
        flags = ["--resolution", "small", "--server-timeout", 900, "-f", "json", "-o", "-"]
        outcome = ocr("run", "line.png", "--server", server.url, *flags)
        ids = server.ask("/tokenize", {"content": text, "add_special": True})["tokens"]
    (page,) = json.loads(outcome.out)["pages"]
    assert (outcome.code, page["status"], [block["content"] for block in page["blocks"]]) == (0, "ok", [LINE])
    assert ids == Tokenizer.from_file(str(card.repository.folder / "tokenizer.json")).encode(text).ids
