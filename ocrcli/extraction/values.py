"""Gives the model's strings the types that the schema asks for, and flags those that the page lacks."""

from typing import Any

from ocrcli.extraction.evidence import Evidence
from ocrcli.extraction.form import Form
from ocrcli.extraction.replies import Flag, Place, is_empty

_TRUTHS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}


def checked(fields: dict[str, Any], form: Form, evidence: Evidence) -> tuple[dict[str, Any], list[Flag]]:
    flags: list[Flag] = []

    def typed(value: Any, schema: Any, place: Place) -> Any:
        schema = form.plain(schema)
        if isinstance(value, dict) or (is_empty(value) and schema["properties"]):
            given = dict.fromkeys(schema["properties"]) | (value if isinstance(value, dict) else {})
            return {
                name: typed(inner, schema["properties"].get(name), (*place, name))
                for name, inner in given.items()
                if not is_empty(inner)
                or may_be_empty(schema["properties"].get(name), name in schema.get("required", ()))
            }
        if isinstance(value, list) or (is_empty(value) and "array" in schema["type"]):
            items = [item for item in value or () if not is_empty(item)]
            return [typed(item, schema.get("items"), (*place, index)) for index, item in enumerate(items)]
        if is_empty(value):
            return None
        result = _scalar(value, schema["type"], evidence)
        if isinstance(result, bool):
            flags.append(Flag.at(place, "a yes or no cannot be looked for in the page's text", result))
        elif not (evidence.has(value) or evidence.has(result)):
            flags.append(Flag.at(place, "it is not in the page's text", value))
        elif isinstance(value, str) and not isinstance(result, str) and evidence.is_ambiguous(value):
            flags.append(Flag.at(place, "nothing shows whether it has thousands or decimals", value))
        return result

    def may_be_empty(schema: Any, is_required: bool) -> bool:
        """A field that the model left blank is left out, so that a schema which requires it says so."""
        kinds = form.plain(schema)["type"]
        return "null" in kinds or (is_required and bool(kinds & {"object", "array"}))

    return typed(fields, form.schema, ()), flags


def _scalar(value: str | float, kinds: set[str], evidence: Evidence) -> str | float:
    if not isinstance(value, str):
        return str(value) if "string" in kinds and not kinds & {"number", "integer", "boolean"} else value
    if "string" in kinds or not kinds:
        return value.strip()
    if kinds & {"number", "integer"} and (number := evidence.number(value)) is not None:
        return int(number) if number == int(number) else float(number)
    return _TRUTHS.get(value.strip().casefold(), value) if "boolean" in kinds else value
