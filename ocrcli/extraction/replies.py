"""One object out of the model's replies to each page."""

import json
from typing import Any

from pydantic import BaseModel

Place = tuple[str | int, ...]


class Flag(BaseModel):
    path: str  # a JSON Pointer into the fields
    reason: str
    value: Any = None

    @classmethod
    def at(cls, place: Place, reason: str, value: Any = None) -> "Flag":
        path = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in place)
        return cls(path=path, reason=reason, value=value)


def merge_replies(replies: dict[int, list[str]]) -> tuple[dict[str, Any], list[Flag], list[Flag]]:
    """The fields, the pages that gave none, and the values on which a later page disagrees."""
    merged: dict[str, Any] = {}
    unanswered: list[Flag] = []
    disputed: list[Flag] = []
    for page, texts in replies.items():
        for text in texts or [""]:
            if (fields := _parsed(text)) is None:
                reason = f"the reply for page {page} is missing, cut off or not a JSON object"
                unanswered.append(Flag.at((), reason, text))
            else:
                merged = _merged(merged, fields, (), page, disputed)
    return merged, unanswered, disputed


def is_empty(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(is_empty, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, str) and not value.strip())


def _parsed(text: str) -> dict[str, Any] | None:
    """From its first brace: it may stand in a fence, or after an empty thought."""
    try:
        fields, _ = json.JSONDecoder(strict=False, parse_constant=str).raw_decode(text, text.index("{"))
        json.dumps(fields, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError):
        return None
    return fields


def _merged(first: Any, later: Any, place: Place, page: int, disputed: list[Flag]) -> Any:
    """Lists run on from page to page. Of other values, the first stands."""
    if isinstance(first, dict) and isinstance(later, dict):
        return {
            key: _merged(first.get(key), later.get(key), (*place, key), page, disputed)
            for key in first | later
        }
    if is_empty(first) or is_empty(later):
        return later if first is None or not is_empty(later) else first
    if isinstance(first, list) and isinstance(later, list):
        return first + later
    if first != later:
        disputed.append(Flag.at(place, f"page {page} gives another value", later))
    return first
