"""Choosing, finding and downloading the line reader, and what a run does when it cannot be had."""

import json
import os
import shutil
from pathlib import Path

import pytest
from batch_inputs import write_prose
from huggingface_hub import constants
from mock_hub import MockHub
from stand_ins import make_image

import ocrcli
from ocrcli.batch.cache_key import CacheKey
from ocrcli.catalog.cards import all_cards
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.catalog.line_card import line_card
from ocrcli.catalog.line_models import local_line_model
from ocrcli.core.options import resolve_options
from ocrcli.readers.self_check import LINE, line_picture

pytestmark = pytest.mark.usefixtures("drawing_here")
MISSING = "The line reader is missing"


def write_folder(name, parts=("det", "rec")):
    """Files of the right names, that are no networks."""
    for part in parts:
        Path(name, part).mkdir(parents=True)
        for file in line_card().detector.files:
            Path(name, part, file).write_text(part)
    return Path(name)


@pytest.fixture
def hub(monkeypatch, tmp_path, clean_surroundings):
    """It has the line reader's repositories, with files that are no networks."""
    monkeypatch.delenv("OCR_LINE_MODEL")
    with MockHub(write_folder(tmp_path / "served") / "rec") as hub:
        hub.serve_this_process(monkeypatch, tmp_path)
        yield hub


def asked_for(hub):
    return {path.split("/")[2] for path, _ in hub.requests}


def listed(ocr):
    return {model["name"]: model for model in json.loads(ocr("models", "list", "--json").out)}


@pytest.mark.parametrize(
    ("lang", "others"),
    [
        ("fr,German,zh-Hans,pt_BR,jpn", []),
        ("ru,uk,eslav,Cyrillic", ["eslav"]),
        (["TH", "ko,en"], ["korean", "th"]),
    ],
)
def test_languages_choose_recognisers_after_the_default_one(lang, others):
    chosen = line_card().recognisers_for(resolve_options(lang=lang).lang)
    assert [recogniser.name for recogniser in chosen] == ["default", *others]


def test_no_value_of_lang_has_two_meanings():
    recognisers = line_card().recognisers
    for own in recognisers:
        for lang in (own.name, *own.scripts, *own.languages, *sum(own.languages.values(), [])):  # noqa: RUF017
            assert [other for other in recognisers if other.is_chosen_by(lang)] == [own]


def test_the_model_has_a_recogniser_for_each_script():
    model = local_line_model(resolve_options(line_model="lines", lang="fa,ru"))
    assert [folder.name for folder in model.folders] == ["det", "rec", "rec-eslav", "rec-arabic"]
    assert model.in_visual_order == {Path("lines/rec-arabic").absolute()}


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        ("--lang vi", 2, "no language 'vi'. Give --lang a language's English name or its code (af, ar, "),
        ("--lang ru", 2, "--lang ru needs the line reader. Leave out --line-model none"),
        ("-m pp-ocr", 2, "-m pp-ocr needs the line reader"),
        ("--line-model absent", 2, "'absent' is not a folder"),
        ("--line-model lines/det", 3, "det/ must hold the files of PaddlePaddle/PP-OCRv6_small_det_onnx"),
        ("--line-model lines --lang ko", 3, "rec-korean/ must hold the files of PaddlePaddle/korean_PP"),
        ("--line-model lines --lang th", 3, "inference.onnx: it is only a Git LFS pointer"),
        *(
            (f"--line-model lines -m pp-ocr {flag}", 2, f"Leave out {flag.partition(' http')[0]}.")
            for flag in (
                *("--server http://127.0.0.1:1", "--task table", "--layout none", "--layout pp-doclayout"),
                *("--resolution small", "--engine transformers"),
            )
        ),
    ],
)
def test_a_wrong_option_or_folder_is_refused_before_a_file_is_opened(ocr, flags, code, said):
    write_folder("lines", ("det", "rec", "rec-th"))
    Path("lines/rec-th/inference.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    outcome = ocr("run", "absent.pdf", *flags.split())
    assert (outcome.code, [said in line for line in outcome.err.splitlines()]) == (code, [True])


@pytest.mark.parametrize("preset", ["fast", "accurate", "low-vram"])
def test_it_takes_every_preset_and_stays_on_the_cpu(preset):
    options = {"line_model": write_folder("lines"), "config": preset, "device": "cuda:0,cuda:1"}
    assert ocrcli.Converter(model="pp-ocr", **options).options.device == "cpu"


def test_it_can_neither_extract_nor_be_exported(ocr):
    Path("schema.json").write_text('{"total": 0}')
    flags = ["--schema", "schema.json", "-m", "pp-ocr", "--line-model", write_folder("lines")]
    assert "pp-ocr cannot extract fields" in ocr("extract", "a.pdf", *flags).errors[0]
    assert "pp-ocr is a line reader" in ocr("models", "export", "pp-ocr", "-o", "gguf").errors[0]


def test_pull_fetches_the_pinned_files_and_the_listing_shows_it(ocr, hub):
    assert not listed(ocr)["pp-ocr"]["downloaded"]
    assert ocr("models", "pull", "pp-ocr", "--lang", "ru").code == 0
    assert {path for path, _ in hub.requests} == {
        f"/PaddlePaddle/{name}_onnx/resolve/{revision}/inference.{suffix}"
        for suffix, branch in [("yml", "main"), ("onnx", "a" * 40)]
        for name, revision in [
            ("PP-OCRv6_small_det", "28fe5895c24fd108c19eb3e8479f4ab385fbfc62"),
            ("PP-OCRv6_small_rec", "b8f84f0b80c529de40b4fbb3544b84fa7233a513"),
            ("eslav_PP-OCRv5_mobile_rec", branch),
        ]
    }
    models = listed(ocr)
    assert models["pp-ocr"].keys() > models["glm-ocr"].keys() and models["pp-ocr"]["downloaded"]
    assert [r["name"] for r in models["pp-ocr"]["recognisers"] if r["downloaded"]] == ["default", "eslav"]


def test_pulling_a_vlm_brings_the_line_reader_or_a_warning(ocr, hub):
    for name in all_cards()["granite-docling"].repository.files:
        (hub.folder / name).write_text("{}")
    hub.unknown = ["small_rec"]
    outcome = ocr("models", "pull", "granite-docling")
    assert (outcome.code, outcome.err.count(MISSING), ocr("models", "pull", "pp-ocr").code) == (0, 1, 3)
    hub.unknown = []
    assert "pp-ocr is in" in ocr("models", "pull", "granite-docling").err


@pytest.mark.parametrize(
    ("status", "cause", "requests"), [(404, "answered 404", 1), (503, "(503)", 1), (None, "OFFLINE", 0)]
)
def test_without_it_a_run_warns_once_with_no_retry(ocr, hub, reader, monkeypatch, status, cause, requests):
    hub.refusal = status, {}
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", not status)
    outcome = ocr("run", make_image("a.png", 1), make_image("b.png", 2), "-q", "-o", "-")
    assert (outcome.code, outcome.out.count("shade"), len(hub.requests)) == (0, 2, requests)
    (warning,) = outcome.err.splitlines()
    assert all(part in warning for part in (MISSING, cause, "reads scans alone", "ocr models pull pp-ocr"))


@pytest.mark.parametrize(("flags", "lacking"), [("-m pp-ocr", "small_det"), ("--lang Tamil", "ta_PP")])
def test_an_option_that_needs_it_fails_without_it(ocr, hub, reader, flags, lacking):
    hub.unknown = [lacking]
    outcome = ocr("run", make_image("a.png"), "-q", *flags.split())
    assert (outcome.code, reader.loads, outcome.err.splitlines()) == (3, 0, outcome.errors)
    assert lacking in outcome.errors[0] and f"{flags} needs" in outcome.errors[0]


def test_a_text_layer_needs_no_connection(ocr, hub):
    for flags in ([], ["-m", "pp-ocr", "--lang", "ru"]):
        outcome = ocr("run", write_prose(Path("a.pdf"), 1), "-q", *flags)
        assert (outcome.code, outcome.err, hub.requests) == (0, "", [])


def test_the_doctor_says_where_it_is_or_why_it_cannot_be_had(ocr, hub):
    (hub.folder / "config.json").write_text("{}")
    assert "the first scan will download it" in ocr("doctor").out
    hub.unknown = ["small_rec"]
    assert "cannot download PaddlePaddle/PP-OCRv6_small_rec_onnx: the hub answered 404" in ocr("doctor").out
    found = json.loads(ocr("doctor", "--json", "--line-model", write_folder("lines")).out)
    assert found["line_reader"] == [str(Path("lines", part).absolute()) for part in ("det", "rec")]


@pytest.mark.usefixtures("storing", "without_repair")
def test_what_was_read_without_it_is_kept_until_it_is_there(ocr, hub, reader, line_model):
    def batch():
        assert ocr("batch", "in").code == 0
        files = json.loads(Path("output/.ocr/report.json").read_bytes())["files"]
        return ["skipped" if f["skipped"] else "stored" if f["reused_pages"] else "read" for f in files]

    write_prose(Path("in/prose.pdf"), 1)
    line_picture().save("in/scan.png")
    hub.folders, hub.refusal = {"_det_": line_model / "det", "_rec_": line_model / "rec"}, (404, {})
    assert (batch(), batch()) == (["read", "read"], ["skipped", "skipped"])
    shutil.rmtree("output")
    assert batch() == ["stored", "stored"]

    hub.refusal = None
    assert ocr("run", "in/scan.png", "--no-cache", "-o", "-").out.strip() == LINE  # which downloads it
    assert (batch(), batch()) == (["skipped", "read"], ["skipped", "skipped"])
    assert Path("output/scan.md").read_text().strip() == LINE


def test_each_way_to_read_a_scan_has_its_own_key(hub):
    def key(**options):
        return CacheKey(find_checkpoint("granite-docling"), resolve_options(**options))

    def shares_pages(one, other):
        return one.key() in other.accepted or other.key() in one.accepted

    lines = write_folder("lines")
    ways = [key(), key(model="granite-docling"), key(model="pp-ocr"), key(lang="ru"), key(line_model=lines)]
    os.utime(lines / "rec/inference.onnx", (1, 1))
    ways.append(key(line_model=lines))
    assert [sum(shares_pages(way, other) for other in ways) for way in ways] == [1] * len(ways)
    assert key(lang="fr").key() == key().key()
    assert key().key(lacked_lines=True) not in key(lang="ru").accepted


def test_what_a_release_with_no_line_reader_finished_is_still_known(hub, without_repair):
    earlier = "28a42a552ccedf9aa4803f15c6cf0234fe12d5662c814cd8964d04a2ed74722f"
    ways = [{}, {"line_model": write_folder("lines")}, {"model": "pp-ocr"}, {"lang": "ru"}]
    keys = [
        CacheKey(find_checkpoint("granite-docling"), resolve_options(layout="none", **way)) for way in ways
    ]
    assert [earlier in key.accepted for key in keys] == [True, True, False, False]
    assert earlier not in [key.key(lacked_lines) for key in keys for lacked_lines in (False, True)]
