"""`ocr extract`: fields as JSON, each checked against the schema and looked for in the page's text."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ocrcli.cards import EXTRACT, all_cards
from ocrcli.converter import Converter, PathLike
from ocrcli.document import Source
from ocrcli.errors import UsageError
from ocrcli.extraction.evidence import Evidence
from ocrcli.extraction.form import Form, read_form
from ocrcli.extraction.replies import Flag, merge_replies
from ocrcli.extraction.values import checked
from ocrcli.observer import Observer
from ocrcli.options import resolve_options
from ocrcli.sources.saved import is_saved_result


class Extraction(BaseModel):
    schema_version: Literal[1] = 1
    source: Source
    model: str
    fields: dict[str, Any]
    valid: bool  # every page gave JSON, and the fields fit the schema
    flags: list[Flag]


def extract(
    path: PathLike, schema: PathLike | dict[str, Any], *, observer: Observer | None = None, **options: Any
) -> Extraction:
    """`schema` is a JSON Schema or a template to fill in, or a file that holds one."""
    form = Form(schema) if isinstance(schema, dict) else read_form(Path(schema))
    if is_saved_result(Path(path)):
        raise UsageError(f"{path} is a saved result, and the model has to see the page. Give the document.")
    able = [card.name for card in all_cards().values() if EXTRACT in card.prompts]
    given = resolve_options(**options)
    if given.model == "auto" and not given.server:
        options["model"] = able[0]
    with Converter(observer=observer, **options) as converter:
        if EXTRACT not in converter.card.prompts:
            raise UsageError(f"{converter.card.name} cannot extract fields. Use -m {' or -m '.join(able)}.")
        document = converter.read_only(path, task="page")
        answers = converter.read_only(path, task=EXTRACT, layout="none", template=form.prompt, raw=True)
    replies = {
        page.number: [reply.text for reply in page.raw or [] if reply.task == EXTRACT]
        for page in answers.pages
        if page.status != "blank"
    }
    merged, unanswered, disputed = merge_replies(replies)
    fields, unfound = checked(merged, form, Evidence(document))
    unfit = form.faults(fields)
    return Extraction(
        source=document.source,
        model=document.model,
        fields=fields,
        valid=not (unanswered or unfit),
        flags=[*unanswered, *unfit, *disputed, *unfound],
    )
