"""The review page: one HTML file in which a person checks the text against the scan, and corrects it.

Its Content-Security-Policy lets it load nothing, and run only its own script.
"""

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined, Template
from markupsafe import Markup

from ocrcli.core.document import DocumentRecord
from ocrcli.pipeline.checks.legibility import UNSURE
from ocrcli.readers.markup.latex import split_tag
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.doubts import doubts_on
from ocrcli.writers.inline.plain import plain_block
from ocrcli.writers.review.content import direction, formula, prose, table
from ocrcli.writers.review.marks import PageMarks
from ocrcli.writers.review.scans import scans_of

# They are joined into one script, and share its scope. The last one starts the page.
_SCRIPTS = (
    "diff",
    "pages",
    "tables",
    "changes",
    "work",
    "save",
    "scan",
    "place",
    "doubts",
    "editor",
    "controls",
)
_STYLE_SHEETS = ("frame", "text")


def review_page(document: DocumentRecord, origin: Path, sandbox: Sandbox | None) -> str:
    """Return the page's HTML. The scans are drawn from `origin`, or are blank if there is no `sandbox`."""
    marks = [PageMarks(page) for page in document.pages]
    return _template().render(
        document=document,
        head=document.model_dump(mode="json", exclude={"pages"}, exclude_none=True),
        key=_reading_key(document),
        doubt_count=sum(len(each.page.doubts) for each in marks),
        pages=zip(marks, scans_of(document.pages, origin, sandbox), strict=True),
    )


def _reading_key(document: DocumentRecord) -> str:
    """Return the name under which a browser keeps corrections. They fit only this reading of this file."""
    pages = [
        (page.number, doubts_on(page), [(b.bbox, b.content, b.marker, b.checked) for b in page.blocks])
        for page in document.pages
    ]
    return hashlib.sha256(json.dumps([document.source.sha256, pages], default=str).encode()).hexdigest()[:32]


@cache
def _template() -> Template:
    style = "\n".join(_asset(f"{name}.css") for name in _STYLE_SHEETS)
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hashed(style)}; script-src {_hashed(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    templates = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters.update(direction=direction, formula=formula, prose=prose, table=table)
    templates.filters.update(plain_block=plain_block, split_tag=split_tag)
    templates.globals.update(policy=policy, style=Markup(style), script=Markup(script), unsure_below=UNSURE)
    return templates.get_template("review.html")


def _asset(name: str) -> str:
    return files("ocrcli.writers.review").joinpath(name).read_text(encoding="utf-8")


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
