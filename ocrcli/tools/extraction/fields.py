"""Merges the model's reply for each page into one set of fields, with the schema's types."""

import json
from typing import Any

from ocrcli.catalog.cards import EXTRACT
from ocrcli.core.document import Page
from ocrcli.tools.extraction.page_text import PageText
from ocrcli.tools.extraction.schema import FieldPath, FieldSchema, Flag

_BOOLEANS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}


def merge_replies(pages: list[Page]) -> tuple[dict[str, Any], list[Flag], list[Flag]]:
    """Return the merged fields, a flag for each page with no usable reply, and one for each conflict."""
    merged: dict[str, Any] = {}
    unanswered: list[Flag] = []
    conflicts: list[Flag] = []
    for page in (page for page in pages if page.status != "blank"):
        texts = [reply.text for reply in page.raw or [] if reply.task == EXTRACT]
        for text in texts or [""]:
            if (fields := _parsed(text)) is None:
                reason = f"the reply for page {page.number} is missing, cut off or not a JSON object"
                unanswered.append(Flag.at((), reason, text))
            else:
                merged = _merged(merged, fields, (), page.number, conflicts)
    return merged, unanswered, conflicts


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_empty, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, str) and not value.strip())


def _parsed(text: str) -> dict[str, Any] | None:
    """Return the JSON object at the reply's first brace. A code fence or an empty thought may precede it."""
    try:
        fields, _ = json.JSONDecoder(strict=False, parse_constant=str).raw_decode(text, text.index("{"))
        json.dumps(fields, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError):
        return None
    return fields


def _merged(first: Any, later: Any, place: FieldPath, page: int, conflicts: list[Flag]) -> Any:
    """Merge two pages' values. Lists are joined, and of other values the first is kept."""
    if isinstance(first, dict) and isinstance(later, dict):
        return {
            key: _merged(first.get(key), later.get(key), (*place, key), page, conflicts)
            for key in first | later
        }
    if _is_empty(first) or _is_empty(later):
        return later if first is None or not _is_empty(later) else first
    if isinstance(first, list) and isinstance(later, list):
        return first + later
    if first != later:
        conflicts.append(Flag.at(place, f"page {page} gives another value", later))
    return first


def typed_fields(
    fields: dict[str, Any], wanted: FieldSchema, page_text: PageText
) -> tuple[dict[str, Any], list[Flag]]:
    """Return the fields with the schema's types, and a flag for each value that the text does not confirm."""
    flags: list[Flag] = []

    def typed(value: Any, schema: Any, place: FieldPath) -> Any:
        schema = wanted.flattened(schema)
        if isinstance(value, dict) or (_is_empty(value) and schema["properties"]):
            given = dict.fromkeys(schema["properties"]) | (value if isinstance(value, dict) else {})
            return {
                name: typed(inner, schema["properties"].get(name), (*place, name))
                for name, inner in given.items()
                if not _is_empty(inner)
                or may_be_empty(schema["properties"].get(name), name in schema.get("required", ()))
            }
        if isinstance(value, list) or (_is_empty(value) and "array" in schema["type"]):
            items = [item for item in value or () if not _is_empty(item)]
            return [typed(item, schema.get("items"), (*place, index)) for index, item in enumerate(items)]
        if _is_empty(value):
            return None
        result = _scalar(value, schema["type"], page_text)
        if isinstance(result, bool):
            flags.append(Flag.at(place, "a yes or no cannot be looked for in the page's text", result))
        elif not (page_text.has(value) or page_text.has(result)):
            flags.append(Flag.at(place, "it is not in the page's text", value))
        elif isinstance(value, str) and not isinstance(result, str) and page_text.is_ambiguous(value):
            flags.append(Flag.at(place, "its separator could mark thousands or decimals", value))
        return result

    def may_be_empty(schema: Any, is_required: bool) -> bool:
        """Return whether to keep a blank field. If it is dropped, a schema that requires it says so."""
        kinds = wanted.flattened(schema)["type"]
        return "null" in kinds or (is_required and bool(kinds & {"object", "array"}))

    return typed(fields, wanted.schema, ()), flags


def _scalar(value: str | float, kinds: set[str], page_text: PageText) -> str | float:
    if not isinstance(value, str):
        return str(value) if "string" in kinds and not kinds & {"number", "integer", "boolean"} else value
    if "string" in kinds or not kinds:
        return value.strip()
    if kinds & {"number", "integer"} and (number := page_text.number(value)) is not None:
        return int(number) if number == int(number) else float(number)
    return _BOOLEANS.get(value.strip().casefold(), value) if "boolean" in kinds else value
