"""Fills a Word paragraph: emphasis, links, raised marks, equations and the direction of its writing."""

import re
from collections.abc import Sequence
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph

from ocrcli.core.document import Run
from ocrcli.writers.inline.tree import Marked, Node, Piece, inline_tree
from ocrcli.writers.office.text import is_right_to_left, legal
from ocrcli.writers.office.word.equations import equation
from ocrcli.writers.office.word.template import CODE_STYLE, LINK_STYLE, element

# Word takes the direction from each run, so a stretch that goes against its paragraph's needs its own.
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_OTHER_LETTER = rf"[^\W\d_{_RIGHT_TO_LEFT}]"
_AGAINST_LEFT_TO_RIGHT = re.compile(rf"([{_RIGHT_TO_LEFT}](?:[\W\d]*[{_RIGHT_TO_LEFT}])*)")
_AGAINST_RIGHT_TO_LEFT = re.compile(rf"({_OTHER_LETTER}(?:[^{_RIGHT_TO_LEFT}]*[^\W{_RIGHT_TO_LEFT}])?)")


def write_text(
    paragraph: Paragraph,
    text: str,
    runs: list[Run] | None = None,
    is_head: bool = False,
    apart: Sequence[str] = (),
) -> None:
    """Write a text into a paragraph. Each of the words `apart` gets a run of its own, to take a comment."""
    if is_reversed := is_right_to_left(text):
        paragraph._p.get_or_add_pPr().insert_element_before(element("w:bidi"), "w:spacing", "w:ind", "w:jc")
    words = re.compile(f"({'|'.join(map(re.escape, apart))})") if apart else None

    def write(nodes: list[Node], parent: Any, marks: frozenset[str]) -> None:
        for node in nodes:
            if isinstance(node, Marked):
                inner = _add_link(paragraph, node.target) if node.mark == "link" else parent
                write(node.children, inner, marks | {node.mark})
            # An equation would not show that it is struck out.
            elif (
                node.kind == "maths" and "struck" not in marks and (maths := equation(node.text)) is not None
            ):
                parent.append(maths)
            else:
                whole = f"${node.text}$" if node.kind == "maths" else node.text
                for part in words.split(whole) if words else [whole]:
                    _add_runs(paragraph, parent, Piece(legal(part), node.kind), marks, is_reversed)

    write(inline_tree(text, runs, is_head), paragraph._p, frozenset())


def write_formula(paragraph: Paragraph, latex: str, number: str | None) -> None:
    """Write a formula on a line of its own: as an equation, or as its LaTeX if it cannot be one."""
    maths = equation(latex, "block")
    if maths is not None and not number:
        paragraph._p.append(element("m:oMathPara", maths))
        return
    paragraph.add_run("\t")
    if maths is None:
        paragraph.add_run(legal(latex))._r.style = CODE_STYLE
    else:
        paragraph._p.append(maths)
    if number:
        paragraph.add_run(f"\t{legal(number)}")


def _add_link(paragraph: Paragraph, target: str) -> Any:
    link = element("w:hyperlink")
    link.set(qn("r:id"), paragraph.part.relate_to(target, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
    paragraph._p.append(link)
    return link


def _add_runs(
    paragraph: Paragraph, parent: Any, piece: Piece, marks: frozenset[str], is_reversed: bool
) -> None:
    against = _AGAINST_RIGHT_TO_LEFT if is_reversed else _AGAINST_LEFT_TO_RIGHT
    for place, text in enumerate(against.split(piece.text)):
        if not text:
            continue
        run = paragraph.add_run(text)
        parent.append(run._r)
        if "link" in marks or piece.kind in ("code", "maths"):
            run._r.style = LINK_STYLE if "link" in marks else CODE_STYLE
        wanted = {
            **dict.fromkeys(("bold", "cs_bold"), "bold" in marks),  # the second is for Arabic and the like
            **dict.fromkeys(("italic", "cs_italic"), "italic" in marks),
            "strike": "struck" in marks,
            "superscript": piece.kind == "sup",
            "subscript": piece.kind == "sub",
            "rtl": is_reversed != bool(place % 2),
        }
        for name in filter(wanted.get, wanted):
            setattr(run.font, name, True)
