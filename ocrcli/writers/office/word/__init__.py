"""A document as a Word file, with real styles, lists, tables and equations, and its doubts as comments."""

import io
from itertools import zip_longest

from docx.shared import Emu
from docx.text.paragraph import Paragraph

from ocrcli.core.document import Block, DocumentRecord
from ocrcli.pipeline.assemble.captions import FLOATS, is_above
from ocrcli.pipeline.assemble.passages import Passage, passages_by_page
from ocrcli.readers.markup.latex import split_tag
from ocrcli.writers.inline.plain import plain_block
from ocrcli.writers.markdown import is_item
from ocrcli.writers.office.text import legal
from ocrcli.writers.office.word.comments import Comments, doubted_words
from ocrcli.writers.office.word.inline import write_formula, write_text
from ocrcli.writers.office.word.lists import Lists
from ocrcli.writers.office.word.pictures import Pictures
from ocrcli.writers.office.word.tables import write_table
from ocrcli.writers.office.word.template import WordFile
from ocrcli.writers.tables import is_table, table_of

_STYLES = {"title": "Title", "caption": "Caption", "footnote": "Footnote Text", "figure": "Figure Text"}
_DEEPEST_HEADING = 9  # Word has no style for a deeper one
_TALLEST_FIGURE = 0.85  # of the room on a page, which leaves some for its caption


def to_docx(document: DocumentRecord, pictures: Pictures) -> bytes:
    file = WordFile(document)
    writer = _Writer(file, Comments(file), pictures)
    for page, passages in passages_by_page(document):
        for passage, following in zip_longest(passages, [later.block for later in passages[1:]]):
            writer.write(passage, following)
        writer.comments.end_page(page)
    return file.save()


class _Writer:
    def __init__(self, file: WordFile, comments: Comments, pictures: Pictures) -> None:
        self.comments = comments
        self._file = file
        self._lists = Lists(file)
        self._pictures = pictures

    def write(self, passage: Passage, following: Block | None) -> None:
        block = passage.block
        if is_table(block):
            table = table_of(passage)
            self.comments.note_table(passage, table, write_table(self._file, table))
            return
        paragraphs = [self._figure(passage)] if block.type == "figure" else []
        if block.content.strip() or is_item(block):
            paragraphs.append(self._paragraph(block, doubted_words(passage)))
        # A figure stays with its labels or caption, and a caption with the figure or table under it.
        pair = {block.type, following.type} if following and is_above(block, following) else set()
        for paragraph in paragraphs if "caption" in pair and pair & {*FLOATS} else paragraphs[:-1]:
            paragraph.paragraph_format.keep_with_next = True
        self.comments.note(passage, paragraphs)

    def _paragraph(self, block: Block, doubted: list[str]) -> Paragraph:
        text = block.content
        if block.type == "code":
            paragraph = self._file.paragraph("Source Code")
            paragraph.add_run(legal(plain_block(block)))
            return paragraph
        if block.type == "formula":
            write_formula(paragraph := self._file.paragraph("Formula"), *split_tag(text))
            return paragraph
        if is_item(block):
            paragraph, text = self._lists.begin_item(block)
        elif block.type == "heading":
            paragraph = self._file.paragraph(f"Heading {min(max(block.level or 1, 1), _DEEPEST_HEADING)}")
        else:
            paragraph = self._file.paragraph(_STYLES.get(block.type, "Body Text"))
        write_text(paragraph, text, block.runs, block.type in ("title", "heading"), doubted)
        return paragraph

    def _figure(self, passage: Passage) -> Paragraph:
        """Add a figure at the share of the page's width that it has in the source."""
        paragraph, (page, box, *_) = self._file.paragraph("Figure"), passage.parts[0]
        if not (png := self._pictures.png_of(page, passage.parts[0].block)):
            paragraph.add_run(f"[Figure on page {page.number}, whose image was not available]")
            return paragraph
        picture = paragraph.add_run().add_picture(io.BytesIO(png))
        share = (box[2] - box[0]) / page.width if page.width and box[2] > box[0] else 1
        width = min(share * self._file.page_width, self._file.text_width)
        zoom = min(width / picture.width, _TALLEST_FIGURE * self._file.text_height / picture.height)
        picture.width, picture.height = Emu(int(picture.width * zoom)), Emu(int(picture.height * zoom))
        return paragraph
