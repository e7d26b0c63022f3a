"""Checkpoints as other people's scripts leave them."""

import json
import shutil

import oracles
import pytest
import torch
import transformers as hf
from random_models import BLUEPRINTS
from safetensors.torch import load_file, save_file
from stand_ins import make_noise

import ocrcli
from ocrcli.models.vocabulary import Vocabulary

pytestmark = pytest.mark.usefixtures("drawing_here")


def tokens(folder, **options):
    page = make_noise("page.png", (120, 90))
    document = ocrcli.convert(page, model=folder, layout="none", raw=True, max_tokens=12, **options)
    return document.pages[0].raw[0].token_ids


def edit_tensors(folder, change):
    (path,) = folder.glob("*.safetensors")
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    change(tensors)
    save_file(tensors, path)


def edit_json(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("vendor_names", [True, False])
@pytest.mark.parametrize("name", BLUEPRINTS)
def test_a_copy_saved_in_shards_by_transformers_reads_the_same(tiny, tmp_path, name, vendor_names):
    folder = tmp_path / "tuned"
    oracles.network(name, tiny(name)).save_pretrained(
        folder, max_shard_size="150KB", save_original_format=vendor_names
    )
    if name == "paddleocr-vl":
        hf.AutoProcessor.from_pretrained(tiny(name), backend="pil").save_pretrained(folder)
    for file in ("tokenizer.json", "chat_template.jinja", "preprocessor_config.json"):
        if name != "paddleocr-vl" and (tiny(name) / file).exists():
            shutil.copy(tiny(name) / file, folder)
    assert len(list(folder.glob("*.safetensors"))) > 1
    assert tokens(folder) == tokens(folder, engine="transformers") == tokens(tiny(name))


def test_paddles_unused_tensors_may_be_absent(tiny, copy):
    folder = copy("paddleocr-vl")
    edit_tensors(
        folder, lambda all: [all.pop(name) for name in list(all) if ".head." in name or "pack" in name]
    )
    assert tokens(folder) == tokens(tiny("paddleocr-vl"))


def test_a_tokenizer_left_by_a_training_script_gives_the_same_prompt(tiny, copy):
    folder = copy("glm-ocr")
    tokenizer = BLUEPRINTS["glm-ocr"](False).tokenizer
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=64)
    tokenizer.save(str(folder / "tokenizer.json"))
    template = (folder / "chat_template.jinja").read_text()
    (folder / "chat_template.jinja").unlink()
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    assert tokens(folder) == tokens(tiny("glm-ocr"))


NAMED = {
    "paddleocr-vl": "mlp_AR.linear_2.weight",
    "glm-ocr": "model.language_model.layers.2.hnorm.weight",
    "deepseek-ocr": "model.layers.1.mlp.experts.10.up_proj.weight",
    "deepseek-ocr-2": "model.qwen2_model.model.model.layers.1.self_attn.k_proj.bias",
}
FAULTS = {
    "missing": (lambda tensors, name: tensors.pop(name), "lacks the tensor {}"),
    "extra": (lambda tensors, name: tensors.update({f"{name}.lora_A": torch.ones(1)}), "first {}.lora_A"),
    "misshapen": (lambda tensors, name: tensors.update({name: torch.ones(5)}), "{} has shape [5]"),
    "quantised": (lambda tensors, name: tensors.update({name: tensors[name].char()}), "{} is quantised"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", NAMED)
def test_a_wrong_tensor_is_named(copy, name, fault):
    folder, (damage, message) = copy(name), FAULTS[fault]
    edit_tensors(folder, lambda tensors: damage(tensors, NAMED[name]))
    with pytest.raises(ocrcli.ModelError) as raised:
        tokens(folder)
    assert message.format(NAMED[name]) in str(raised.value)


def test_the_reference_engine_does_not_make_up_a_missing_tensor(copy):
    folder = copy("glm-ocr")
    edit_tensors(folder, lambda tensors: tensors.pop("model.visual.downsample.bias"))
    with pytest.raises(ocrcli.ModelError, match=r"downsample\.bias is missing"):
        tokens(folder, engine="transformers")


def test_a_missing_shard_is_named(copy):
    folder = copy("deepseek-ocr")
    edit_json(
        folder / "model.safetensors.index.json", lambda index: index["weight_map"].update(x="b.safetensors")
    )
    with pytest.raises(ocrcli.ModelError, match=r"has no b\.safetensors"):
        tokens(folder)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "paddleocr-vl",
            lambda config: config["rope_scaling"].update(rope_type="yarn"),
            "rope_type to 'yarn'",
        ),
        ("glm-ocr", lambda config: config["vision_config"].update(hidden_act="gelu"), "hidden_act to 'gelu'"),
        (
            "deepseek-ocr",
            lambda config: config["language_config"].update(norm_topk_prob=True),
            "norm_topk_prob",
        ),
        (
            "deepseek-ocr",
            lambda config: config["language_config"].update(sliding_window=128),
            "sliding window",
        ),
    ],
)
def test_a_setting_that_we_do_not_implement_is_refused(copy, name, change, message):
    folder = copy(name)
    edit_json(folder / "config.json", change)
    with pytest.raises(ocrcli.ModelError, match=message):
        tokens(folder)


def test_a_stray_byte_after_a_spelt_out_character_loses_nothing_else(tiny):
    vocabulary = Vocabulary(tiny("paddleocr-vl"))
    beyond_the_tokenizer = 380
    ids = [
        *vocabulary.encode("a é"),
        vocabulary.token_id("<0xFF>"),
        beyond_the_tokenizer,
        *vocabulary.encode(" b€"),
    ]
    assert "".join(vocabulary.pieces(ids)) == "a é\ufffd b€"
