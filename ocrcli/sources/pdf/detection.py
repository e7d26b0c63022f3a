"""Finds a PDF page's regions."""

import pymupdf

from ocrcli.core.words import PageWords
from ocrcli.sources.base import Detection
from ocrcli.sources.pdf.adapter.layout_model import detect_on_page


def detect_regions(page: pymupdf.Page, turn: int, words: PageWords) -> list[Detection]:
    """Return the regions on the stored page turned by `turn`, whose words are given."""
    return detect_on_page(page, turn)
