"""A block's content as HTML. Whatever the content holds, it comes out as text or as mathematics."""

import nh3
from markupsafe import Markup, escape

from ocrcli.document import Cell
from ocrcli.letters import right_to_left_share
from ocrcli.review import maths
from ocrcli.writers.escaping import split_maths
from ocrcli.writers.tables import TABLE_ATTRIBUTES, TABLE_TAGS, table_html

_CLEANER = nh3.Cleaner(
    tags={*TABLE_TAGS, "code", *maths.TAGS},
    # nh3 would allow `title` and `lang` on every tag.
    attributes={"*": set(), **TABLE_ATTRIBUTES, **dict.fromkeys(maths.TAGS, maths.ATTRIBUTES)},
)


def prose(text: str) -> Markup:
    return Markup().join(
        formula(part, "inline") if index % 2 else escape(part) for index, part in enumerate(split_maths(text))
    )


def formula(latex: str, display: str = "block") -> Markup:
    if mathml := maths.to_mathml(latex, display):
        return Markup(_CLEANER.clean(mathml))
    return Markup("<code>{}</code>").format(f"${latex}$" if display == "inline" else latex)


def table(cells: list[Cell]) -> Markup:
    return Markup(_CLEANER.clean(table_html(cells, prose)))


def direction(text: str) -> str:
    """That of most letters. A browser goes by the first, and Arabic text may well begin with a Latin name."""
    return "rtl" if right_to_left_share("".join(split_maths(text)[::2])) > 0.5 else "ltr"
