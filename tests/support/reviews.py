"""Made-up documents for the review page."""

from pathlib import Path

from ocrcli import Block, Document, Page
from ocrcli.core.document import Cell, Source, table_text

HOSTILE = [
    "<script>document.title = 'ran'</script>",
    "</script></style></title></svg><img src=x onerror=\"document.title = 'ran'\">",
    "\" onmouseover=\"document.title = 'ran'\" x='",
    '<a href="other.html">link</a> [link](other.html)',
    "<!-- &amp; &#60;b&#62; {{ 7 * 7 }}",
    r"\href{other.html}{x}",
    r"\text{<b>bold</b><img src=x>}",
    r"\text{</mtext></math><script>document.title = 'ran'</script>}",
    r"\style{position:fixed}{x} \class{page}{y}",
    r'\color{red" onclick="alert(1)}{x}',
    r"\unicode{3C}b\unicode{3E} \unicode{D800}",
]


def block(type="text", content="words", bbox=(10, 10, 90, 30), **fields):
    return Block(type=type, content=content, bbox=bbox, **fields)


def page(*blocks, number=1, **fields):
    return Page(**{"number": number, "width": 200, "height": 300, "blocks": list(blocks), **fields})


def document(*pages, name="a.pdf", model="m"):
    return Document(
        source=Source(name=name, sha256="", page_count=len(pages)), model=model, pages=list(pages)
    )


def everywhere(text):
    """A document with `text` in each field that is shown."""
    sheet = page(
        *(block(type, text) for type in ("text", "title", "code", "figure", "table", text)),
        block("text", f"${text}$"),
        block("list_item", text, marker=text),
        block("formula", rf"{text} \tag{{a{text.replace('{', '').replace('}', '')}}}"),
        block(
            "table", text, cells=[Cell(row=0, column=0, text=text), Cell(row=0, column=1, text=f"${text}$")]
        ),
    )
    sheet.doubt(text, (10, 10, 90, 30))
    return document(sheet, name=text, model=text)


def lines(count, number=1, **fields):
    blocks = [block(content=f"line {row}", bbox=(10, 5 * row, 190, 5 * row + 4)) for row in range(count)]
    return page(*blocks, number=number, **fields)


def table(*rows, **fields):
    cells = [Cell(row=r, column=c, text=text) for r, row in enumerate(rows) for c, text in enumerate(row)]
    return block("table", table_text(cells), cells=cells, **fields)


def can_be_seen(locator):
    """Whether a browser shows the middle of an element, with nothing over it."""
    return locator.evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def saved(tab, file="a.json"):
    """Save from the review page by its key, and return the result."""
    with tab.expect_download() as download:
        tab.keyboard.press("s")
    download.value.save_as(file)
    return Document.model_validate_json(Path(file).read_bytes())
