"""A block's content as HTML: escaped text, and LaTeX as the MathML that browsers draw.

Whatever the content holds, it comes out as text or as mathematics. Only its runs add styles and links.
"""

from markupsafe import Markup

from ocrcli.core.document import Cell, Run
from ocrcli.core.text import right_to_left_share, split_maths
from ocrcli.writers.inline.html import inline_html
from ocrcli.writers.inline.mathml import to_mathml
from ocrcli.writers.inline.tree import inline_tree
from ocrcli.writers.markdown import table_html


def prose(text: str, runs: list[Run] | None = None, is_head: bool = False) -> Markup:
    return Markup(inline_html(inline_tree(text, runs, is_head), _inline_formula))


def _inline_formula(latex: str) -> str:
    return str(formula(latex, "inline"))


def formula(latex: str, display: str = "block") -> Markup:
    """Return a formula as MathML, or as its LaTeX source if it cannot be drawn."""
    if mathml := to_mathml(latex, display):
        return Markup(mathml)
    return Markup("<code>{}</code>").format(f"${latex}$" if display == "inline" else latex)


def table(cells: list[Cell]) -> Markup:
    return Markup(table_html(cells, _inline_formula))


def direction(text: str) -> str:
    """Return the direction of most letters. A browser goes by the first, which may begin a foreign name."""
    return "rtl" if right_to_left_share("".join(split_maths(text)[::2])) > 0.5 else "ltr"
