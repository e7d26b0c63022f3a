import json

from stand_ins import element, make_pdf, reply_of, shade_of

import ocrcli

TABLE = "<ched>Item<ched>Price<nl><fcel>Rope<fcel>4.50<nl>"


def test_a_page_its_tables_and_its_chunks(reader, drawing_here):
    replies = {10: element("text", "First page."), 20: element("otsl", TABLE)}
    reader.script = lambda request: reply_of(replies[shade_of(request)])
    document = ocrcli.convert(make_pdf("a.pdf"), pages=range(1, 3), no_repair=True)
    first, second = document.pages
    assert isinstance(first, ocrcli.Page)
    assert first.to_markdown().endswith("First page.\n")
    assert "| Rope | 4.50 |" in second.to_markdown() and "First" not in second.to_markdown()

    (table,) = document.tables()
    assert (table.rows, table.pages) == ([["Item", "Price"], ["Rope", "4.50"]], [2])
    lines = [json.loads(line) for line in document.to_chunks().splitlines()]
    assert [chunk.model_dump(mode="json") for chunk in document.chunks()] == lines != []
