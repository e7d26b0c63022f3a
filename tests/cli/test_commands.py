from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("typed", "hint"), [("a.pdf", "`ocr run a.pdf`"), ("in", "`ocr batch in`"), ("rnu", "'run'")]
)
def test_a_missing_command_is_suggested(ocr, typed, hint):
    Path("in").mkdir()
    outcome = ocr(typed, "-f", "md")
    assert (outcome.code, f"Did you mean {hint}?" in outcome.err) == (2, True)


@pytest.mark.parametrize("command", ["", "run", "models export", "cache"])
def test_the_help_shows_no_python_types(ocr, command):
    shown = ocr(*command.split(), "--help").out
    assert ("--help" in shown, "<" in shown) == (True, False)
