"""`ocr models export`, read back with the gguf library. test_llama_cpp.py runs what it writes."""

import errno
import json
import shlex
import shutil
import subprocess
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from ocrcli.catalog import hub
from ocrcli.models.weights import Weights

gguf = pytest.importorskip("gguf")


@pytest.fixture
def export(ocr):
    def run(model, *options):
        """The text model's file, then the mmproj."""
        outcome = ocr("models", "export", model, "-o", "out", "--overwrite", *options)
        assert outcome.code == 0, outcome.err
        return [contents(word) for word in shlex.split(outcome.out) if word.endswith(".gguf")]

    return run


@pytest.fixture
def refusal(ocr):
    def run(model, *options, code=3):
        outcome = ocr("models", "export", model, "-o", "out", *options)
        assert (outcome.code, outcome.out, len(outcome.errors)) == (code, "", 1), outcome.err
        assert not list(Path("out").rglob("*"))
        return outcome.errors[0]

    return run


def contents(path):
    reader = gguf.GGUFReader(path)
    return SimpleNamespace(
        keys={name: field.contents() for name, field in reader.fields.items()},
        types={tensor.name: tensor.tensor_type.name for tensor in reader.tensors},
        tensors={t.name: np.array(gguf.dequantize(t.data, t.tensor_type)) for t in reader.tensors},
    )


def stored(folder):
    return {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}


def configure(folder, file="config.json", **changes):
    path = folder / file
    path.write_text(json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | changes))


def test_it_writes_two_files_and_prints_only_the_line_that_serves_them(ocr, copy):
    outcome = ocr("models", "export", copy("paddleocr-vl"), "-o", "my models")
    assert outcome.code == 0
    assert outcome.out == (
        "llama-server -m 'my models/tuned-bf16.gguf' --mmproj 'my models/tuned-bf16-mmproj.gguf' "
        "--ctx-size 16384 --temp 0\n"
    )
    assert "Writing tuned-bf16-mmproj.gguf" in outcome.err
    assert {path.name for path in Path("my models").iterdir()} == {
        "tuned-bf16.gguf",
        "tuned-bf16-mmproj.gguf",
    }


def test_paddles_files_have_its_settings_and_none_of_its_unused_tensors(export, tiny):
    text, tower = export(tiny("paddleocr-vl"), "--resolution", "large")
    assert text.keys["paddleocr.rope.dimension_sections"] == [4, 6, 6, 0]
    assert tower.keys["clip.vision.image_max_pixels"] == 1605632
    assert len(text.tensors) + len(tower.tensors) == len(stored(tiny("paddleocr-vl"))) - 12


def test_granites_resolution_is_the_checkpoints_unless_one_is_chosen(export, tiny):
    towers = [export(tiny("granite-docling"), *options)[1] for options in ((), ("--resolution", "small"))]
    assert [tower.keys["clip.vision.preproc_image_size"] for tower in towers] == [128, 1024]


@pytest.mark.parametrize(("file_type", "error"), [("f32", 0), ("bf16", 0), ("f16", 1e-6), ("q8_0", 0.005)])
def test_experts_are_stacked_in_order_in_each_type(export, tiny, monkeypatch, file_type, error):
    monkeypatch.setattr("ocrcli.tools.export.gguf_file._NUMBERS_AT_ONCE", 1000)
    (file,), source = export(tiny("ernie-moe"), "--type", file_type), stored(tiny("ernie-moe"))
    experts = torch.stack([source[f"model.layers.2.mlp.experts.{n}.down_proj.weight"] for n in range(12)])
    np.testing.assert_allclose(
        file.tensors["blk.2.ffn_down_exps.weight"], experts.float(), atol=error, rtol=0
    )
    assert file.types["blk.2.ffn_down_exps.weight"] == file_type.upper()
    assert file.types["blk.2.ffn_gate_inp.weight"] == file.types["blk.2.attn_norm.weight"] == "F32"
    used = sum(tensor.numel() for name, tensor in source.items() if "mtp_" not in name)
    assert sum(tensor.size for tensor in file.tensors.values()) == used


def test_rows_that_are_not_whole_blocks_are_f16_in_a_q8_0_file(export, tiny):
    _, tower = export(tiny("paddleocr-vl"), "--type", "q8_0")
    names = ("mm.1", "v.blk.0.ffn_down", "v.patch_embd", "v.position_embd")
    assert [tower.types[f"{name}.weight"] for name in names] == ["Q8_0", "F16", "F32", "F32"]


@pytest.mark.parametrize("name", ["ernie", "ernie-moe"])
def test_fused_ernie_gives_the_same_tensors(export, tiny, copy, name):
    folder = copy(name)
    tensors = stored(folder)
    for fused, parts in {"qkv_proj": ("q", "k", "v"), "up_gate_proj": ("gate", "up")}.items():
        for first in [key for key in tensors if f".{parts[0]}_proj." in key]:
            pieces = [tensors.pop(first.replace(f"{parts[0]}_proj", f"{part}_proj")) for part in parts]
            tensors[first.replace(f"{parts[0]}_proj", fused)] = torch.cat(pieces)
    save_file({k.replace("model.", "ernie."): t for k, t in tensors.items()}, folder / "model.safetensors")
    np.testing.assert_equal(export(folder)[0].tensors, export(tiny(name))[0].tensors)


def test_one_tensor_is_held_at_a_time(export, tiny, monkeypatch):
    read, seen, held = Weights.stored, [], []

    def watched(*arguments):
        held.append(sum(reference() is not None for reference in seen))
        tensor = read(*arguments)
        seen.append(weakref.ref(tensor))
        return tensor

    monkeypatch.setattr(Weights, "stored", watched)
    export(tiny("ernie-moe"))
    assert len(held) > 90
    assert max(held) <= 1


def test_only_the_tokens_that_start_and_end_a_reply_are_hidden(export, copy):
    folder = copy("paddleocr-vl")
    configure(folder, "generation_config.json", eos_token_id=[2, 5])
    keys = {name.removeprefix("tokenizer.ggml."): value for name, value in export(folder)[0].keys.items()}
    kinds = {
        text: gguf.TokenType(kind).name for text, kind in zip(keys["tokens"], keys["token_type"], strict=True)
    }
    assert len(kinds) == 384
    assert [text for text, kind in kinds.items() if kind == "CONTROL"] == ["<s>", "</s>", "<|IMAGE_END|>"]
    others = ("<|IMAGE_START|>", "<unk>", "<0x0A>", "a", "[PAD383]")
    assert [kinds[text] for text in others] == ["USER_DEFINED", "UNKNOWN", "BYTE", "NORMAL", "UNUSED"]
    assert (keys["eos_token_id"], keys["eot_token_id"]) == (2, 5)
    assert not keys["add_bos_token"] and not keys["add_space_prefix"]


def test_sentencepieces_file_serves_where_there_is_no_tokenizer_json(export, copy):
    from transformers.utils.sentencepiece_model_pb2_new import ModelProto

    folder, model = copy("ernie"), ModelProto()
    for text, kind, score in [("<unk>", 2, 0), ("<s>", 3, 0), ("</s>", 3, 0), ("▁a", 1, -1.5)]:
        model.pieces.add(piece=text, type=kind, score=score)
    (folder / "tokenizer.json").unlink()
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())
    configure(folder, "added_tokens.json", **{"<nl>": 5})
    configure(folder, "tokenizer_config.json", add_prefix_space=False)
    keys = export(folder)[0].keys
    assert keys["tokenizer.ggml.tokens"][2:6] == ["</s>", "▁a", "[PAD4]", "<nl>"]
    assert keys["tokenizer.ggml.scores"][3] == -1.5
    assert keys["tokenizer.ggml.add_space_prefix"] is False


def test_ernie_is_fetched_by_its_hub_id(export, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    snapshot = shutil.copytree(tiny("ernie"), tmp_path / "hub/models--someone--small/snapshots/abc")
    monkeypatch.setattr(hub, "download", lambda hub_id, name: snapshot / name)
    assert export("someone/small")[0].keys["general.architecture"] == "ernie4_5"
    assert Path("out/small-bf16.gguf").exists()


def test_an_earlier_export_is_replaced_only_on_request_and_only_by_a_whole_one(ocr, copy):
    folder = copy("paddleocr-vl")
    command = ("models", "export", folder, "-o", "out")
    earlier = [Path("out/tuned-bf16.gguf"), Path("out/tuned-bf16-mmproj.gguf")]
    Path("out").mkdir()
    for path in earlier:
        path.write_text("mine")
    refused = ocr(*command)
    assert refused.code == 2
    assert "--overwrite" in refused.errors[0]

    whole = stored(folder)
    save_file(whole | {"mlp_AR.linear_2.bias": torch.zeros(3)}, folder / "model.safetensors")  # written last
    assert "mlp_AR.linear_2.bias has shape [3]" in ocr(*command, "--overwrite").errors[0]
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine", "mine"]

    save_file(whole, folder / "model.safetensors")
    assert ocr(*command, "--overwrite").code == 0
    assert [path.read_bytes()[:4] for path in earlier] == [b"GGUF", b"GGUF"]


@pytest.mark.parametrize("model", ["glm-ocr", "deepseek-ocr", "deepseek-ocr-2"])
def test_other_models_are_refused_before_any_download(refusal, monkeypatch, model):
    monkeypatch.setattr(hub, "download", lambda *_: pytest.fail("downloaded"))
    assert "cannot be exported to GGUF. Give granite-docling" in refusal(model)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nonsense", "Unknown model"),
        ("granite-docling --type q4", "f32, f16, bf16, q8_0"),
        ("granite-docling --resolution adaptive", "small, base, large"),
    ],
)
def test_bad_usage_names_the_choices(refusal, arguments, words):
    assert words in refusal(*arguments.split(), code=2)


def test_a_file_is_not_taken_for_the_folder(refusal, tiny):
    Path("out").write_text("mine")
    assert "out is a file" in refusal(tiny("ernie"), code=2)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"architectures": ["BertModel"]}, "(BertModel) cannot be exported"),
        ({"rope_scaling": {"type": "yarn"}}, "'yarn'"),
        ({"use_bias": True}, "use_bias"),
        ({"moe_layer_interval": 2}, "moe_layer_interval"),
        ({"moe_layer_end_index": 1}, "moe_layer_end_index"),
        ({"moe_num_experts": 13}, "lacks the tensor model.layers.1.mlp.experts.12"),
        ({"num_hidden_layers": 2}, "no place for"),
        ({"vocab_size": 300}, "reaches id 354"),
    ],
)
def test_a_checkpoint_that_would_run_wrongly_is_refused(refusal, copy, changes, words):
    folder = copy("ernie-moe")
    configure(folder, **changes)
    assert words in refusal(folder)


@pytest.mark.parametrize(
    "file", ["config.json", "tokenizer.json", "chat_template.jinja", "model.safetensors"]
)
def test_a_missing_file_is_named(refusal, copy, file):
    folder = copy("paddleocr-vl")
    (folder / file).unlink()
    assert file in refusal(folder)


@pytest.mark.parametrize(("value", "words"), [(1e6, "--type bf16"), (float("nan"), "holds nan")])
def test_a_number_that_the_type_cannot_hold_is_refused(refusal, copy, value, words):
    folder = copy("ernie")
    tensors = stored(folder)
    tensors["lm_head.weight"][5, 5] = value
    save_file(tensors, folder / "model.safetensors")
    assert words in refusal(folder, "--type", "f16")


def test_too_little_room_is_found_before_writing(refusal, tiny, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "MB free" in refusal(tiny("ernie"), code=1)


def test_a_disk_that_fills_leaves_nothing(refusal, tiny, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(gguf.GGUFWriter, "write_tensor_data", full)
    assert "Cannot write to out: No space left" in refusal(tiny("ernie"), code=1)


def test_without_the_library_the_error_says_how_to_install_it(refusal, tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "gguf", None)
    assert "pip install gguf" in refusal(tiny("ernie"))


@pytest.mark.parametrize("argument", ["--help", "glm-ocr"])
def test_help_and_refusals_import_neither_torch_nor_gguf(argument):
    command = [sys.executable, "-X", "importtime", "-m", "ocrcli", "models", "export", "-o", "out", argument]
    imported = subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    modules = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "ocrcli.cli.models" in modules
    assert not modules & {"torch", "gguf"}
