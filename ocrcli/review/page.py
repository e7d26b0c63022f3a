"""Puts the review page together, under a policy that lets it load nothing and run only its own script."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from ocrcli.checks.legibility import UNSURE
from ocrcli.document import Document
from ocrcli.markup.latex import split_tag
from ocrcli.review.marks import block_marks, doubt_marks, stacked
from ocrcli.review.scans import scans_of
from ocrcli.review.text import direction, formula, prose, table
from ocrcli.sources.rasteriser import Rasteriser


def review_page(document: Document, origin: Path, rasteriser: Rasteriser | None) -> str:
    """`origin` is the file that was read. Without a `rasteriser`, the boxes lie on blank sheets."""
    scans = scans_of(document.pages, origin, rasteriser)
    return _template().render(
        document=document,
        pages=(
            (page, scan, doubt_marks(page), block_marks(page))
            for page, scan in zip(document.pages, scans, strict=True)
        ),
    )


@cache
def _template() -> Template:
    style, script = _asset("review.css"), _asset("review.js")
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hashed(style)}; script-src {_hashed(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(direction=direction, formula=formula, prose=prose, stacked=stacked, table=table)
    templates.filters.update(split_tag=split_tag)
    templates.globals.update(policy=policy, style=Markup(style), script=Markup(script), unsure_below=UNSURE)
    return templates.from_string(_asset("review.html"))


def _asset(name: str) -> str:
    return files("ocrcli.review").joinpath(name).read_text(encoding="utf-8")


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
