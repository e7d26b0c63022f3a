"""Inline text as HTML. Its tags are from a fixed list, and all else is escaped."""

from collections.abc import Callable
from html import escape

from ocrcli.writers.inline.tree import Marked, Node

TAGS = {"bold": "b", "italic": "i", "struck": "del"}


def inline_html(nodes: list[Node], maths: Callable[[str], str]) -> str:
    """Return the HTML. `maths` is given each formula's LaTeX, and must escape it."""
    return "".join(_html(node, maths) for node in nodes)


def _html(node: Node, maths: Callable[[str], str]) -> str:
    if isinstance(node, Marked):
        inner = inline_html(node.children, maths)
        if node.mark == "link":
            return f'<a href="{escape(node.target)}">{inner}</a>'
        return f"<{TAGS[node.mark]}>{inner}</{TAGS[node.mark]}>"
    if node.kind == "maths":
        return maths(node.text)
    text = escape(node.text, quote=False)
    return text if node.kind == "text" else f"<{node.kind}>{text}</{node.kind}>"
