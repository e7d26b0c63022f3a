"""Parses a model's reply into blocks. The module that a card names has `parse(reply, task, width, height)`.

A reply may be cut off or malformed, so no parser raises, and what is not plainly markup is kept as text.
"""

from collections.abc import Callable
from importlib import import_module

from ocrcli.core.document import Block
from ocrcli.readers.base import Reply


def parser_for(markup: str) -> Callable[[Reply, str, float, float], list[Block]]:
    return import_module(f"ocrcli.readers.markup.{markup}").parse
