"""The fields to extract, given as a JSON Schema or as a template to fill in."""

import json
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from pydantic import BaseModel
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ocrcli.core.errors import UsageError, first_line

Schema = dict[str, Any]
FieldPath = tuple[str | int, ...]
_MAX_DEPTH = 12  # levels of nesting. It also stops a schema that refers to itself
_MAX_FIELDS = 1000  # references can make a short schema stand for a huge prompt


class Flag(BaseModel):
    """A problem with one field, or with all of them if its path is empty."""

    path: str  # a JSON Pointer into the fields
    reason: str
    value: Any = None

    @classmethod
    def at(cls, place: FieldPath, reason: str, value: Any = None) -> "Flag":
        path = "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in place)
        return cls(path=path, reason=reason, value=value)


def read_schema(path: Path) -> "FieldSchema":
    try:
        given = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read --schema {path}: {first_line(error)}. Give a JSON file.") from error
    return FieldSchema(given)


class FieldSchema:
    """A checked schema, and the `prompt`: the JSON template that the model is asked to fill in."""

    def __init__(self, given: Any) -> None:
        if not (isinstance(given, dict) and given):
            raise UsageError('--schema must be a JSON object with some fields, as in {"total": ""}.')
        # A template may have a field called "type" or "properties", but not as a schema has them.
        is_template = not (
            given.keys() & {"$schema", "$ref", "$defs"}
            or given.get("type") in ("object", "array")
            or _are_schemas(given.get("properties"))
        )
        self.schema: Schema = _schema_of(given, 0) if is_template else given
        self._fields = 0
        kind = validators.validator_for(self.schema, default=Draft202012Validator)
        try:
            kind.check_schema(self.schema)
            self._resolver = Registry().resolver_with_root(Resource.from_contents(self.schema, DRAFT202012))
            template = self._template(self.schema, 0)
        except SchemaError as error:
            raise UsageError(f"--schema is invalid at {error.json_path}: {error.message}.") from error
        except Unresolvable as error:
            raise UsageError(f"--schema's $ref {error.ref} is not in the file. Copy it in.") from error
        if not (isinstance(template, dict) and template):
            raise UsageError('--schema must describe an object with "properties".')
        self.prompt = json.dumps(template, ensure_ascii=False, indent=4)
        # An empty registry, so that no reference is ever fetched.
        self._validator = kind(self.schema, registry=Registry())

    def violations(self, fields: dict[str, Any]) -> list[Flag]:
        try:
            return [Flag.at(tuple(e.absolute_path), e.message) for e in self._validator.iter_errors(fields)]
        except Unresolvable as error:  # in a part that the template did not need
            return [Flag.at((), f"the schema refers to {error.ref}, which is not in its file")]

    def flattened(self, schema: Any, depth: int = 0) -> Schema:
        """Return a part of the schema with its references and branches merged in, and `type` as a set."""
        _check_depth(depth)
        if not isinstance(schema, dict):
            return {"type": set(), "properties": {}}
        branches = [self._resolver.lookup(schema["$ref"]).contents] if "$ref" in schema else []
        branches += [branch for key in ("allOf", "anyOf", "oneOf") for branch in schema.get(key, ())]
        own = schema.get("type", ())
        folded = schema | {
            "type": {own} if isinstance(own, str) else set(own),
            "properties": schema.get("properties", {}),
        }
        for branch in (self.flattened(branch, depth + 1) for branch in branches):
            folded = branch | folded | {key: folded[key] | branch[key] for key in ("type", "properties")}
        return folded

    def _template(self, schema: Any, depth: int) -> Any:
        _check_depth(depth)
        self._fields += 1
        if self._fields > _MAX_FIELDS:
            raise UsageError(f"--schema has over {_MAX_FIELDS:,} fields. Ask for fewer at a time.")
        schema = self.flattened(schema)
        if schema["properties"] or "object" in schema["type"]:
            return {name: self._template(inner, depth + 1) for name, inner in schema["properties"].items()}
        return [self._template(schema.get("items"), depth + 1)] if "array" in schema["type"] else ""


def _are_schemas(properties: Any) -> bool:
    inner = properties.values() if isinstance(properties, dict) else ()
    return any(isinstance(each, dict) and (each.get("type") or each.get("$ref")) for each in inner)


def _schema_of(template: Any, depth: int) -> Schema:
    """Return the JSON Schema that a template stands for."""
    _check_depth(depth)
    if isinstance(template, dict):
        properties = {name: _schema_of(inner, depth + 1) for name, inner in template.items()}
        return {"type": "object", "properties": properties, "required": [*template]}
    if isinstance(template, list):
        return {"type": "array", "items": _schema_of(template[0] if template else "", depth + 1)}
    if isinstance(template, bool):
        return {"type": ["boolean", "null"]}
    return {"type": ["number" if isinstance(template, int | float) else "string", "null"]}


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise UsageError(f"--schema refers to itself, or is over {_MAX_DEPTH} levels deep. Flatten it.")
