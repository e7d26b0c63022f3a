"""The test line before a model's first use, and `ocr models verify`."""

import shutil

import pytest
from stand_ins import ScriptedReader, element, make_image, reply_of

from ocrcli.core.errors import ModelError
from ocrcli.readers import loading
from ocrcli.readers.self_check import LINE, PAGE

pytestmark = pytest.mark.usefixtures("drawing_here")


@pytest.fixture(autouse=True)
def verifying(monkeypatch, clean_surroundings):
    monkeypatch.delenv("OCR_NO_VERIFY")


@pytest.mark.parametrize("name", ["paddleocr-vl", "deepseek-ocr-2"])
def test_a_model_that_misreads_the_line_writes_nothing(ocr, tiny, tmp_path, name):
    command = ["run", make_image("a.png"), "-m", tiny(name), "--layout", "none", "--max-tokens", 3]
    for _ in range(2):
        outcome = ocr(*command)
        assert outcome.code == 3
        assert "--engine transformers" in outcome.errors[0]
    assert not (tmp_path / "output").exists()
    assert ocr(*command, "--no-verify").code == 0


def test_the_line_is_read_once_for_each_checkpoint_and_number_format(
    ocr, tiny_granite, tmp_path, monkeypatch
):
    folder, reader = shutil.copytree(tiny_granite, tmp_path / "tuned"), ScriptedReader()
    reader.script = lambda _: reply_of(element("text", LINE.replace("pier", "pler"), (20, 50, 300, 90)))
    monkeypatch.setattr(loading, "NativeReader", lambda *_, **__: reader)

    def checks(*flags):
        outcome = ocr("run", make_image("a.png"), "-m", folder, *flags)
        assert outcome.code == 0
        return "reads a test line" in outcome.err

    assert [checks(), checks(), checks("--dtype", "bfloat16")] == [True, False, True]
    (folder / "config.json").write_text((folder / "config.json").read_text() + " ")
    assert checks()


@pytest.mark.parametrize(
    ("native", "reference", "code", "verdict"),
    [
        (PAGE, PAGE, 0, "agree token for token"),
        (PAGE, PAGE + " ", 0, "near-tie"),
        ("nonsense", PAGE, 1, "Use --engine transformers"),
        (None, PAGE, 1, "Use --engine transformers"),
        (PAGE, None, 1, "nothing was compared"),
        (PAGE, "nonsense", 1, "the native one is right"),
        ("nonsense", "nonsense", 1, "not the engine"),
        (PAGE[:-70], "nonsense", 1, "neither is right"),
    ],
)
def test_verify_says_whether_the_engines_agree_and_are_right(
    ocr, monkeypatch, native, reference, code, verdict
):
    def load(checkpoint, options, observer):
        if (text := native if options.engine == "native" else reference) is None:
            raise ModelError("Too little memory.")
        reader = ScriptedReader()
        reader.script = lambda _: reply_of(element("text", text))
        return reader

    monkeypatch.setattr(loading, "load_reader", load)
    outcome = ocr("models", "verify", "granite-docling")
    assert outcome.code == code
    assert verdict in outcome.out.splitlines()[-1]


def test_verify_on_random_weights_finds_agreement_and_wrong_text(ocr, tiny):
    outcome = ocr("models", "verify", tiny("glm-ocr"), "--layout", "none")
    assert (outcome.code, outcome.out.count("WRONG")) == (1, 2)
    assert "agree token for token" in outcome.out
