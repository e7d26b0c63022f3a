"""Checks in olmOCR-bench's JSONL form, one a line."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    field_validator,
)

from ocrcli.errors import InputError
from ocrcli.evaluation.transcripts import read_utf8


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("It should not be empty")
    return text


Phrase = Annotated[str, AfterValidator(_not_blank)]


class Check(BaseModel):
    """What all checks have. One of an unknown type has no more."""

    model_config = ConfigDict(extra="allow", frozen=True)

    pdf: Phrase
    page: PositiveInt
    id: str
    type: Phrase
    max_diffs: NonNegativeInt = 0
    # The benchmark's record of where a check came from. Neither changes the score.
    checked: Any = None
    url: Any = None

    @field_validator("id", mode="before")
    @classmethod
    def _number_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, int) else value


class TextCheck(Check):
    text: Phrase
    case_sensitive: bool = True
    first_n: NonNegativeInt = 0
    last_n: NonNegativeInt = 0


class OrderCheck(Check):
    before: Phrase
    after: Phrase


class TableCheck(Check):
    cell: Phrase
    up: str = ""
    down: str = ""
    left: str = ""
    right: str = ""
    top_heading: str = ""
    left_heading: str = ""


class MathCheck(Check):
    math: Phrase

    @field_validator("math")
    @classmethod
    def _backslashes_are_doubled(cls, value: str) -> str:
        # With one backslash, JSON takes the start of \frac or \beta for a control character.
        if "\f" in value or "\b" in value:
            raise ValueError("Write each backslash twice")
        return value


class BaselineCheck(Check):
    max_length: NonNegativeInt | None = None
    max_repeats: PositiveInt = 30
    check_disallowed_characters: bool = True
    max_length_skips_image_alt_tags: bool = True  # figure links are never counted


CHECK_TYPES: dict[str, type[Check]] = {
    "present": TextCheck,
    "absent": TextCheck,
    "order": OrderCheck,
    "table": TableCheck,
    "math": MathCheck,
    "baseline": BaselineCheck,
}


def read_checks(path: Path) -> list[Check]:
    checks = []
    # Not splitlines, which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(read_utf8(path).split("\n"), start=1):
        if line.strip():
            try:
                checks.append(_parse(line, fallback_id=f"{path.name}:{number}"))
            except InputError as error:
                raise InputError(f"{path} line {number}: {error}") from error
    return checks


def _parse(line: str, fallback_id: str) -> Check:
    remedy = "Write each check as a JSON object on one line."
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"Bad JSON at column {error.colno} ({error.msg}). {remedy}") from error
    if not isinstance(fields, dict):
        raise InputError(f"This is not a check. {remedy}")
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        return CHECK_TYPES.get(str(given.get("type")), Check).model_validate({"id": fallback_id} | given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            raise InputError(f'The check has no "{name}". Add it.') from error
        advice = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        raise InputError(f'Bad "{name}" {problem["input"]!r}. {advice}.') from error
