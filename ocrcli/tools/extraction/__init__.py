"""`ocr extract`: fields as JSON, each checked against the schema and looked for in the page's text."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ocrcli.catalog.cards import EXTRACT, all_cards
from ocrcli.converter import Converter, PathLike
from ocrcli.core.document import Source
from ocrcli.core.errors import UsageError
from ocrcli.core.events import Observer
from ocrcli.core.options import LINE_READER, resolve_options
from ocrcli.sources.saved import is_saved_result
from ocrcli.tools.extraction.fields import merge_replies, typed_fields
from ocrcli.tools.extraction.page_text import PageText
from ocrcli.tools.extraction.schema import FieldSchema, Flag, read_schema


class Extraction(BaseModel):
    """The fields of one document, and the problems found with them."""

    schema_version: Literal[1] = 1
    source: Source
    model: str
    fields: dict[str, Any]
    valid: bool  # every page gave JSON, and the fields match the schema
    flags: list[Flag]


def extract(
    path: PathLike, schema: PathLike | dict[str, Any], *, observer: Observer | None = None, **options: Any
) -> Extraction:
    """Extract a document's fields. `schema` is a JSON Schema or a template, or a file that holds one."""
    wanted = FieldSchema(schema) if isinstance(schema, dict) else read_schema(Path(schema))
    if is_saved_result(Path(path)):
        raise UsageError(f"{path} is a saved result, but extracting needs the pages. Give the original file.")
    models = [card.name for card in all_cards().values() if EXTRACT in card.prompts]
    given = resolve_options(**options)
    if given.model == "auto" and not given.server:
        options["model"] = models[0]
    with Converter(observer=observer, **options) as converter:
        if EXTRACT not in converter.card.prompts:
            name = LINE_READER if given.model == LINE_READER else converter.card.name
            raise UsageError(f"{name} cannot extract fields. Use -m {' or -m '.join(models)}.")
        document = converter.read_only(path, task="page")
        answers = converter.read_only(path, task=EXTRACT, layout="none", template=wanted.prompt, raw=True)
    merged, unanswered, conflicts = merge_replies([*answers.pages])
    fields, not_found = typed_fields(merged, wanted, PageText(document))
    violations = wanted.violations(fields)
    return Extraction(
        source=document.source,
        model=document.model,
        fields=fields,
        valid=not (unanswered or violations),
        flags=[*unanswered, *violations, *conflicts, *not_found],
    )
