"""An empty Word file with our styles and the source's paper size, to which paragraphs are added."""

import io
from datetime import UTC, datetime
from functools import cache
from typing import Any

import docx
from docx.enum.section import WD_ORIENTATION
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from ocrcli.core.document import DocumentRecord
from ocrcli.writers.inline.plain import plain_line
from ocrcli.writers.office.text import legal

TABLE_SIZES = {"Table Text": 10, "Table Text Small": 8, "Table Text Tiny": 6}  # styles, and their points
CODE_STYLE, LINK_STYLE = "InlineCode", "Hyperlink"  # ids of character styles
_PAPERS = ((Mm(210), Mm(297)), (Inches(8.5), Inches(11)))  # A4 and US Letter
_MARGIN = Mm(20)
_FIXED_PITCH, _TABLE_FONT = "Courier New", "Arial"  # every system has these, or their equals in width
_LINK_BLUE = RGBColor(0x05, 0x63, 0xC1)
_LONGEST_PROPERTY = 255  # characters
# Of each paragraph style that is added: the size of its type, and the space above and below it, in points.
_ADDED = {"Source Code": (9, 6, 6), "Footnote Text": (9, 2, 2), "Figure Text": (9, 0, 6)}
_ADDED |= {"Figure": (11, 6, 6), "Formula": (11, 6, 6)}
_ADDED |= {name: (size, 1, 1) for name, size in TABLE_SIZES.items()}


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """Return an XML element such as `w:ind`, for what python-docx has no method for."""
    prefix = tag.partition(":")[0]
    made = OxmlElement(tag, {qn(f"{prefix}:{name}"): str(value) for name, value in attributes.items()})
    made.extend(children)
    return made


class WordFile:
    def __init__(self, document: DocumentRecord) -> None:
        self.docx: Any = docx.Document()
        self._set_paper(document)
        self._add_styles()
        self._set_properties(document)
        # The library searches all styles for each name, and the whole body for its end.
        self.style_id = cache(lambda name: self.docx.styles[name].style_id)
        self._end = self.docx.add_paragraph()

    def paragraph(self, style: str) -> Paragraph:
        paragraph = self._end.insert_paragraph_before()
        paragraph._p.style = self.style_id(style)
        return paragraph

    def table(self, rows: int, columns: int) -> Any:
        if self._ends_in_table():  # Word makes one table of two that touch
            self.paragraph("Body Text")
        table = self.docx.add_table(rows, columns, "Table Grid")
        self._end._p.addprevious(table._tbl)
        return table

    def save(self) -> bytes:
        if self._end._p.getprevious() is not None and not self._ends_in_table():
            self.docx.element.body.remove(self._end._p)
        self.docx.save(file := io.BytesIO())
        return file.getvalue()

    def _ends_in_table(self) -> bool:
        return getattr(self._end._p.getprevious(), "tag", None) == qn("w:tbl")

    def _set_paper(self, document: DocumentRecord) -> None:
        """Take the paper that is nearest in shape to the usual page, and turn it as that is."""
        shapes = sorted(page.height / page.width for page in document.pages if page.width > 0 < page.height)
        shape = shapes[len(shapes) // 2] if shapes else 2**0.5
        papers = (*_PAPERS, *(paper[::-1] for paper in _PAPERS))
        width, height = min(papers, key=lambda paper: abs(paper[1] / paper[0] - shape))
        section = self.docx.sections[0]
        section.page_width, section.page_height = width, height
        section.orientation = WD_ORIENTATION.LANDSCAPE if width > height else WD_ORIENTATION.PORTRAIT
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = _MARGIN
        self.page_width, self.text_width, self.text_height = width, width - 2 * _MARGIN, height - 2 * _MARGIN

    def _add_styles(self) -> None:
        styles = self.docx.styles
        for name, (size, above, below) in _ADDED.items():
            style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name == "Footnote Text")
            style.base_style, style.font.size = styles["Normal"], Pt(size)
            style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(above), Pt(below)
            style.paragraph_format.line_spacing = 1
        for name in ("Body Text", "Caption"):  # either may follow a table, which has no space of its own
            styles[name].paragraph_format.space_before = styles[name].paragraph_format.space_after = Pt(6)
        for name in TABLE_SIZES:
            styles[name].font.name = _TABLE_FONT
        for style in (
            style for style in styles if style.name.startswith(("List Bullet", "List Number", "List Para"))
        ):
            style.paragraph_format.space_after = Pt(0)
        styles["Figure"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
        stops = styles["Formula"].paragraph_format.tab_stops
        stops.add_tab_stop(Emu(self.text_width // 2), WD_TAB_ALIGNMENT.CENTER)
        stops.add_tab_stop(Emu(self.text_width), WD_TAB_ALIGNMENT.RIGHT)
        code = styles.add_style(CODE_STYLE, WD_STYLE_TYPE.CHARACTER)
        code.font.name = styles["Source Code"].font.name = _FIXED_PITCH
        link = styles.add_style(LINK_STYLE, WD_STYLE_TYPE.CHARACTER, builtin=True)
        link.font.color.rgb, link.font.underline = _LINK_BLUE, True

    def _set_properties(self, document: DocumentRecord) -> None:
        """Replace what the library's template says of itself: its author, dates, picture and Word version."""
        titles = (block for page in document.pages for block in page.blocks if block.type == "title")
        title = next((plain_line(block.content, block.runs) for block in titles), "")
        properties = self.docx.core_properties
        properties.title, properties.author, properties.comments = legal(title)[:_LONGEST_PROPERTY], "", ""
        properties.created = properties.modified = datetime.now(UTC)
        relations = self.docx.part.package.rels
        for key in [key for key, to in relations.items() if to.reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
            del relations[key]
        for setting in self.docx.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
            setting.set(qn("w:val"), "15")  # below this, Word opens the file in compatibility mode
