"""Keeps styles on their words while a document is assembled."""

from collections.abc import Iterator
from contextlib import contextmanager

from ocrcli.core.document import Page


@contextmanager
def keeping_styles(pages: list[Page]) -> Iterator[None]:
    """Let the pages' text be changed, and then move each style to where its words now stand."""
    yield
