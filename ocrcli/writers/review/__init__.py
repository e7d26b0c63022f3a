"""The review page: one HTML file that shows each scan beside its text.

Its Content-Security-Policy lets it load nothing, and run only its own script.
"""

import base64
import hashlib
import io
import math
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup
from PIL import Image

from ocrcli.core.document import DocumentRecord, Page, storable_name
from ocrcli.core.errors import InputError
from ocrcli.pipeline.checks.legibility import UNSURE
from ocrcli.readers.markup.latex import split_tag
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.inline.plain import plain_block
from ocrcli.writers.review.content import direction, formula, prose, table
from ocrcli.writers.review.marks import block_marks, doubt_marks, largest_first

_MOST_PIXELS = 2_000_000  # in a scan: about 145 dpi on A4, at which footnotes can still be read
_LONGEST_WEBP_SIDE = 16_383  # pixels: the format's limit
_WEBP_QUALITY = 40  # of 100. Low, because every page's scan is in the one file
_WEBP_METHOD = 2  # the default takes twice as long to save a few percent


def review_page(document: DocumentRecord, origin: Path, sandbox: Sandbox | None) -> str:
    """Return the page's HTML. The scans are drawn from `origin`, or are blank if there is no `sandbox`."""
    scans = zip(document.pages, _scans(document.pages, origin, sandbox), strict=True)
    pages = ((page, scan, doubt_marks(page), block_marks(page)) for page, scan in scans)
    return _template().render(document=document, pages=pages)


@cache
def _template() -> Template:
    style, script = _asset("review.css"), _asset("review.js")
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hashed(style)}; script-src {_hashed(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(direction=direction, formula=formula, prose=prose, table=table)
    templates.filters.update(largest_first=largest_first, plain_block=plain_block, split_tag=split_tag)
    templates.globals.update(policy=policy, style=Markup(style), script=Markup(script), unsure_below=UNSURE)
    return templates.from_string(_asset("review.html"))


def _asset(name: str) -> str:
    return files("ocrcli.writers.review").joinpath(name).read_text(encoding="utf-8")


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


class _Scan(NamedTuple):
    url: str | None = None
    why_missing: str | None = None


def _scans(pages: list[Page], origin: Path, sandbox: Sandbox | None) -> Iterable[_Scan]:
    if sandbox is None:
        return [_Scan(why_missing="a saved result holds no images of its pages")] * len(pages)
    try:
        sandbox.open(origin)
    except InputError as error:
        return [_Scan(why_missing=storable_name(str(error)))] * len(pages)  # the message may name the file
    return (_scan(page, sandbox) for page in pages)


def _scan(page: Page, sandbox: Sandbox) -> _Scan:
    """Return a page's image, upright and small enough to embed."""
    if not page.width:  # drawing it failed before, perhaps after minutes
        return _Scan()
    try:
        image = sandbox.render(page.number).image
    except InputError as error:
        return _Scan(why_missing=storable_name(str(error)))
    zoom = min(1, math.sqrt(_MOST_PIXELS / math.prod(image.size)), _LONGEST_WEBP_SIDE / max(image.size))
    size = (max(int(image.width * zoom), 1), max(int(image.height * zoom), 1))
    upright = Orientation(page.rotation).applied(image.resize(size, Image.Resampling.HAMMING))
    webp = io.BytesIO()
    upright.save(webp, "WEBP", quality=_WEBP_QUALITY, method=_WEBP_METHOD)
    return _Scan(url=f"data:image/webp;base64,{base64.b64encode(webp.getvalue()).decode()}")
