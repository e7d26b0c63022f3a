"""The whole model path on a small random checkpoint, against transformers."""

import json
import shutil

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from stand_ins import make_image, make_noise, noise
from transformers import AutoModelForImageTextToText, AutoProcessor

import ocrcli
from ocrcli.engine import cpu, linear, memory
from ocrcli.engine.device import CPU_FLOAT32, Placement
from ocrcli.models import granite_docling
from ocrcli.models.vocabulary import Vocabulary, conversation

pytestmark = pytest.mark.usefixtures("drawing_here")


@pytest.mark.parametrize("long_side", [128, 70, 32])
@pytest.mark.parametrize("size", [(170, 220), (220, 170), (50, 50), (300, 7), (1, 900), (129, 65), (33, 131)])
def test_pixels_and_prompt_are_the_processors(tiny_granite, size, long_side):
    image = Image.open(make_noise("page.png", size))
    settings = {"size": {"longest_edge": long_side}}
    processor = AutoProcessor.from_pretrained(tiny_granite, backend="pil")
    text = processor.apply_chat_template(conversation("Read."), add_generation_prompt=True)
    expected = processor(
        text=text, images=[image], return_tensors="pt", input_data_format="channels_last", **settings
    )

    model = granite_docling.load(tiny_granite, CPU_FLOAT32)
    prompt = model.prepare(image, "Read.", settings)
    assert prompt.token_ids == expected["input_ids"][0].tolist()
    tiles = torch.cat([grid.flatten(0, 1) for grid in prompt.views])
    torch.testing.assert_close(model.normalise(tiles).permute(0, 3, 1, 2), expected["pixel_values"][0])


@pytest.mark.parametrize("kernels", ["ours", "FBGEMM", "dense"])
@pytest.mark.usefixtures("without_repair")
def test_tokens_equal_generates_alone_and_batched(tiny_granite, ocr, tmp_path, monkeypatch, kernels):
    monkeypatch.setattr(cpu, "AVAILABLE", cpu.AVAILABLE and kernels == "ours")
    if kernels == "dense":  # as on a processor without FBGEMM
        monkeypatch.setattr(linear, "_can_pack", lambda: False)
    sizes = [(170, 220), (300, 40), (64, 64)]
    files = [make_noise(f"{seed}.png", size, seed) for seed, size in enumerate(sizes)]

    def read(files, *flags):
        common = ["-m", tiny_granite, "--device", "cpu", "--max-tokens", 40, "--raw", "-f", "json"]
        assert ocr("run", *files, *common, "--dtype", "float32", *flags).code == 0
        return [
            json.loads((tmp_path / f"output/{file.stem}.json").read_bytes())["pages"][0] for file in files
        ]

    expected = read(files, "--engine", "transformers")
    assert len({page["raw"][0]["text"] for page in expected}) == 3
    for pages in (read(files), [read([file])[0] for file in files], read(files, "--no-drafts")):
        assert [page["raw"] for page in pages] == [page["raw"] for page in expected]
        confidences = [[page["blocks"][0]["confidence"] for page in run] for run in (pages, expected)]
        assert confidences[0] == pytest.approx(confidences[1], abs=2e-4)


def test_a_checkpoint_saved_again_by_transformers_reads_the_same(tiny_granite, tmp_path):
    model = AutoModelForImageTextToText.from_pretrained(tiny_granite, dtype=torch.float32)
    model.save_pretrained(tmp_path / "tuned", max_shard_size="200KB")
    AutoProcessor.from_pretrained(tiny_granite).save_pretrained(tmp_path / "tuned")
    page = make_noise("page.png", (90, 60))
    first, second = (
        ocrcli.convert(page, model=folder, device="cpu", raw=True, max_tokens=20)
        for folder in (tiny_granite, tmp_path / "tuned")
    )
    assert second.model == "tuned"
    assert first.pages[0].raw == second.pages[0].raw


def test_encoding_leaves_no_tensor_behind_on_the_cpu(tiny_granite):
    model = granite_docling.load(tiny_granite, Placement(torch.device("meta"), torch.bfloat16))
    prompt = model.prepare(Image.new("RGB", (100, 100)), "Read.", {})
    embeddings = torch.cat(list(model.encode([prompt])))
    assert (embeddings.device.type, embeddings.dtype, embeddings.shape) == (
        "meta",
        torch.bfloat16,
        (17 * 4, 48),
    )


def test_a_character_split_over_tokens_belongs_to_its_last(tiny_granite):
    vocabulary = Vocabulary(tiny_granite)
    assert vocabulary.pieces(vocabulary.encode("é€<image>")) == ["", "é", "", "", "€", "<image>"]


NORM = "model.text_model.norm.weight"


def edit_tensors(change):
    def edit(folder):
        tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
        change(tensors)
        save_file(tensors, folder / "model.safetensors")

    return edit


def cut(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:200])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (edit_tensors(lambda tensors: tensors.pop(NORM)), f"lacks the tensor {NORM}"),
        (edit_tensors(lambda tensors: tensors.update(spare=torch.ones(1))), "no place for, first spare"),
        (edit_tensors(lambda tensors: tensors.update({NORM: torch.ones(5)})), f"{NORM} has shape [5]"),
        (cut("model.safetensors"), "model.safetensors is damaged"),
        (cut("tokenizer.json"), "Cannot load the model"),
        (cut("config.json"), "Cannot read"),
        (lambda folder: (folder / "chat_template.jinja").unlink(), "chat_template.jinja"),
        (lambda folder: (folder / "config.json").write_text('{"architectures": ["Bert"]}'), "describes Bert"),
    ],
)
def test_a_damaged_checkpoint_is_one_line(tiny_granite, ocr, tmp_path, damage, message):
    folder = shutil.copytree(tiny_granite, tmp_path / "damaged")
    damage(folder)
    outcome = ocr("run", make_image("a.png"), "-m", folder, "-q")
    assert outcome.code == 3
    assert outcome.err.splitlines() == outcome.errors
    assert message in outcome.errors[0]


@pytest.mark.parametrize("engine", ["native", "transformers"])
def test_overflow_fails_the_page_and_names_the_remedy(tiny_granite, tmp_path, engine):
    folder = shutil.copytree(tiny_granite, tmp_path / "hot")
    edit_tensors(lambda tensors: tensors[NORM].mul_(1e5))(folder)
    (page,) = ocrcli.convert(
        make_image("a.png"), model=folder, device="cpu", dtype="float16", engine=engine
    ).pages
    assert page.status == "failed"
    assert "--dtype float32" in page.warnings[0]


def test_too_little_memory_is_refused_before_loading(tiny_granite, ocr, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda device: 300_000_000)
    outcome = ocr("run", make_image("a.png"), "-m", tiny_granite, "--device", "cpu")
    assert outcome.code == 3
    assert "0.3 GB is free" in outcome.errors[0]


def test_running_out_of_memory_midway_is_one_line(tiny_granite, ocr, monkeypatch):
    monkeypatch.setattr(granite_docling.Siglip, "forward", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    outcome = ocr("run", make_image("a.png"), "-m", tiny_granite, "--device", "cpu")
    assert outcome.code == 3
    assert outcome.errors[0].startswith("error: Ran out of memory on cpu.")


@torch.inference_mode()
def test_a_tile_that_recurs_is_encoded_once(tiny_granite, monkeypatch):
    model = granite_docling.load(tiny_granite, CPU_FLOAT32)
    tile, seen, tower = model.vision.side * model.vision.patch, [], model._encode_tiles
    monkeypatch.setattr(model, "_encode_tiles", lambda tiles: seen.append(len(tiles)) or tower(tiles))
    pages = [Image.new("RGB", (3 * tile, 3 * tile), "white") for _ in range(2)]
    for seed, page in enumerate(pages):
        page.paste(noise((tile, tile), seed), (tile, tile))
    for page, distinct in zip(pages, (3, 2), strict=True):  # the middle, the whole, and at first a blank one
        seen.clear()
        prompt = model.prepare(page, "Read.", {"size": {"longest_edge": 3 * tile}})
        tiles = torch.cat([grid.flatten(0, 1) for grid in prompt.views])
        torch.testing.assert_close(torch.stack(list(model.encode([prompt]))), tower(model.normalise(tiles)))
        assert (len(tiles), sum(seen)) == (10, distinct)
