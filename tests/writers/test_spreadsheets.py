"""A document's tables as values, as a workbook and as CSV, and the CSV files over several runs."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
from assembled_pages import HEAD, assembled, block, crates, table
from stand_ins import element, make_image, reply_of, shade_of, tree

from ocrcli.core.document import Cell
from ocrcli.readers.markup.prose import table_block
from ocrcli.writers.office.csv import to_csv
from ocrcli.writers.office.xlsx import to_xlsx
from ocrcli.writers.tables import tables_of

pytestmark = pytest.mark.usefixtures("drawing_here")
FORMULAS = ["=1+2", "+1+2", "-1+2", "@SUM(A1)", "\t=1+2", "{=1+2}", "<r><t>a</t></r>", "https://example.org"]


def workbook(document):
    return openpyxl.load_workbook(io.BytesIO(to_xlsx(document)))


def values(sheet):
    return [[cell.value for cell in row] for row in sheet.iter_rows(min_row=4)]


def fields(text):
    return [*csv.reader(io.StringIO(text))]


def one_column(*texts):
    return assembled([table([["Value"], *([text] for text in texts)])])


@pytest.fixture
def long_table():
    caption = block("Table 1: Crates [net/gross] in the years since the war", 40, "caption")
    return assembled([caption, table([HEAD, *crates(1, 2)])], [table([HEAD, *crates(3, 44)], bottom=200)])


def test_a_table_is_joined_across_pages_with_its_caption(long_table):
    (joined,) = tables_of(long_table)
    assert (joined.rows, joined.pages, joined.header_rows) == ([HEAD, *crates(1, 2, 3, 44)], [1, 2], 1)
    (sheet,) = workbook(long_table)
    assert sheet.title == "1. Table 1 Crates net gross in"
    assert (sheet["A1"].value, sheet["A2"].value) == (joined.caption, "a, pages 1-2")
    assert values(sheet) == [HEAD, ["Crate", 1], ["Crate", 2], ["Crate", 3], ["Crate", 44]]


def test_each_table_has_its_own_caption_or_the_heading_above_it():
    small = [table([HEAD, *crates(1)], top, top + 50) for top in (100, 300, 500, 700)]
    first, second = block("Table 1: Boats", 155, "caption"), block("Table 2: Men", 280, "caption")
    document = assembled([small[0], first, second, small[1], block("Sails", 480, "heading"), *small[2:]])
    assert [t.caption for t in tables_of(document)] == ["Table 1: Boats", "Table 2: Men", "Sails", None]


def test_a_doubt_marks_its_cell_or_else_its_table_or_page(long_table):
    long_table.pages[1].doubt("a number differs", (400, 170, 420, 180), "44")
    long_table.pages[1].doubt("smudged", (60, 700, 540, 720))
    long_table.pages[0].doubt("a row may be missing", (60, 60, 540, 740))
    long_table.pages += assembled([], numbers=[3]).pages
    long_table.pages[2].doubt("it could not be drawn")
    sheet, pages = workbook(long_table)
    marked = [cell for row in sheet for cell in row if cell.fill.fgColor.rgb == "FFFFE699"]
    assert [cell.coordinate for cell in marked] == ["A2", "B8"]
    assert (sheet["B8"].value, sheet["B8"].comment.text) == (44, "a number differs")
    assert sheet["A2"].value.endswith("Check page 1: a row may be missing")
    assert pages["A1"].value == "Page 3 suspect: it could not be drawn"


def test_spans_are_merged_unless_they_would_hide_a_cell():
    places = [(0, 0, 1, 2, "wide"), (1, 0, 2, 1, "5"), (1, 1, 2, 1, "tall"), (2, 1, 1, 1, "under")]
    cells = [Cell(row=r, column=c, row_span=h, column_span=w, text=text) for r, c, h, w, text in places]
    sheet = workbook(assembled([block("x", type="table", cells=cells)])).active
    assert {*map(str, sheet.merged_cells.ranges)} == {"A1:B1", "A2:B2", "A4:B4", "A5:A6"}
    assert values(sheet) == [["wide", None], [5, "tall"], [None, "under"]]


def test_no_text_becomes_a_formula_or_a_link_in_a_workbook():
    cells = [row[0] for row in workbook(one_column(*FORMULAS)).active.iter_rows(min_row=5)]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [(t.strip(), "s", None) for t in FORMULAS]


def test_awkward_text_is_kept():
    long = "".join(f"{number}," for number in range(9000))
    sheet = workbook(one_column("a\x00b\uffff", "10$^{3}$", "H$_{2}$O x$^{Q1}$", long)).active
    *short, last = values(sheet)[1:]
    assert [row[0] for row in short] == ["a\ufffdb\ufffd", "10³", "H₂O x^(Q1)"]
    assert "".join(filter(None, last)) == long


def test_a_sheet_says_why_figures_stayed_text():
    sheet = workbook(assembled([table([HEAD, *crates("1,234")])])).active
    assert (sheet["B5"].value, "Figures such as 1,234 are text" in sheet["A2"].value) == ("1,234", True)


def test_a_table_too_wide_for_excel_is_refused(ocr):
    Path("a.json").write_text(
        assembled([table_block([Cell(row=0, column=2**14, text="x")], (0, 0, 9, 9))]).to_json()
    )
    outcome = ocr("run", "a.json", "-f", "md,xlsx")
    assert (outcome.code, "too large for Excel" in outcome.errors[0], tree()) == (1, True, [])


def test_csv_keeps_figures_and_disarms_formulas():
    kept = ["-5", "-1,234.50", "+3.2%", "-$7", "-1.2e-05", "-", "007", 'a "b", c']
    changed = {text: f"'{text.strip()}" for text in FORMULAS[:5]} | {"\u22125": "-5", "a;=1+2": "a;'=1+2"}
    written = fields(to_csv(one_column(*kept, *changed), is_file=False, is_alone=True))
    assert [text for (text,) in written[1:]] == [*kept, *changed.values()]


def test_one_csv_output_holds_a_lone_table_bare_and_several_under_their_captions(ocr, long_table):
    Path("a.json").write_text(long_table.to_json())
    Path("b.json").write_text(one_column("é").to_json())
    assert fields(ocr("run", "b.json", "-f", "csv", "-o", "-").out) == [["Value"], ["é"]]
    ocr("run", "b.json", "-o", "t.csv")
    assert Path("t.csv").read_bytes() == "Value\r\né\r\n".encode("utf-8-sig")
    both = fields(ocr("run", "a.json", "b.json", "-f", "csv", "-o", "-").out)
    assert (both[0][1], both[6:]) == ("a, pages 1-2", [[], ["Table", "a, page 1"], ["Value"], ["é"], []])


def test_a_folder_gets_an_index_and_a_file_for_each_table(ocr, long_table):
    long_table.pages[1].doubt("a number differs", (400, 170, 420, 180), "44")
    Path("a.json").write_text(long_table.to_json())
    Path("a.json").chmod(0o600)
    assert "Wrote output/a_tables/index.csv and 1 table" in ocr("run", "a.json", "-f", "csv").err
    index, rows = (fields(Path("output", name).read_text("utf-8-sig")) for name in tree())
    caption = long_table.pages[0].blocks[0].content
    assert index[1] == ["table-1.csv", caption, "pages 1-2", "row 5, column 2: a number differs"]
    assert rows == [HEAD, *crates(1, 2, 3, 44)]
    assert {Path("output", name).stat().st_mode & 0o777 for name in tree()} == {0o600}


def test_a_document_with_no_table_says_so(ocr):
    Path("a.json").write_text(assembled([block("=1+2")]).to_json())
    outcome = ocr("run", "a.json", "-f", "xlsx,csv", "-q")
    assert (outcome.code, outcome.err) == (0, "warning: No table was found in a.json.\n")
    (sheet,) = openpyxl.load_workbook("output/a.xlsx")
    assert (sheet["A1"].value[:18], sheet["A3"].value, sheet["A3"].data_type) == (
        "No table was found",
        "=1+2",
        "s",
    )


def test_stdout_takes_one_workbook(ocr):
    outcome = ocr("run", make_image("a.png"), make_image("b.png"), "-f", "xlsx", "-o", "-")
    assert (outcome.code, "cannot share stdout" in outcome.errors[0]) == (2, True)


@pytest.fixture
def batch(ocr, reader, without_repair):
    """Runs a batch over one image, which has as many tables as asked for."""

    def reply(request):
        otsl = "<ched>Item<ched>Count<nl><fcel>Crate<fcel>{}<nl>"
        tables = range(shade_of(request))
        return reply_of(
            "".join(element("otsl", otsl.format(n), (50, 99 * n, 450, 99 * n + 50)) for n in tables)
        )

    def run(tables, *flags):
        make_image("in/a.png", tables)
        return ocr("batch", "in", *(flags or ("-f", "csv")))

    reader.script = reply
    return run


def names():
    return [Path(name).stem for name in tree()]


def test_a_rerun_skips_finished_tables_and_writes_a_missing_one(batch):
    batch(2)
    assert "1 file finished earlier" in batch(2).err
    assert len(json.loads(Path("output/.ocr/report.json").read_text())["files"][0]["outputs"]) == 3
    Path("output/a_tables/table-2.csv").unlink()
    batch(2)
    assert names() == ["index", "table-1", "table-2"]


def test_tables_that_are_gone_lose_their_files_unless_those_are_someones_work(batch):
    batch(3)
    Path("output/a_tables/table-3.csv").write_text("edited")
    Path("output/a_tables/table-4.csv").write_text("mine")
    assert "table-3.csv is no longer one of the document's tables" in batch(1).err
    assert names() == ["index", "table-1", "table-3", "table-4"]
    assert "1 file finished earlier" in batch(1).err


def test_a_foreign_file_in_the_way_stops_the_whole_document(batch):
    batch(1)
    before = Path("output/a_tables/index.csv").read_bytes()
    Path("output/a_tables/table-2.csv").write_text("mine")
    assert "table-2.csv is there already, and not by ocr" in batch(2).errors[0]
    assert Path("output/a_tables/index.csv").read_bytes() == before
    assert Path("output/a_tables/table-2.csv").read_text() == "mine"


def test_tables_made_from_the_folders_own_json_stay(ocr, batch):
    batch(2, "-f", "json")
    ocr("run", "output/a.json", "-f", "csv")
    assert names() == ["a", "index", "table-1", "table-2"]


def test_a_table_removed_from_the_json_stays_removed(ocr, batch):
    batch(2, "-f", "csv,json")
    saved = json.loads(Path("output/a.json").read_text())
    del saved["pages"][0]["blocks"][1]
    Path("output/a.json").write_text(json.dumps(saved))
    assert ocr("run", "output/a.json", "-f", "csv").code == 0
    assert names() == ["a", "index", "table-1"]
    ocr("run", "in/a.png", "-f", "csv")
    assert names() == ["a", "index", "table-1"]


def test_a_run_says_which_formats_it_leaves_stale(ocr, batch):
    batch(2, "-f", "md,csv,json")
    assert "out of date" not in batch(2, "-f", "txt", "--page-markers").err
    Path("output/a.json").write_text(Path("output/a.json").read_text().replace("Crate", "Box"))
    stale = [line for line in ocr("run", "output/a.json", "-f", "md,txt").err.splitlines() if "date" in line]
    assert stale == [
        "warning: output/a_tables/index.csv is from an earlier run, and is now out of date. "
        "Add -f csv to write it again."
    ]
    assert batch(1, "-f", "xlsx").err.count("out of date") == 4


def test_a_named_file_leaves_its_neighbour_stale_too(ocr, reader):
    ocr("run", make_image("a.png", 1), "-o", "r.md", "-f", "md,txt")
    assert "out of date" not in ocr("run", "a.png", "-o", "r.md").err
    assert "r.txt is from an earlier run" in ocr("run", make_image("a.png", 2), "-o", "r.md").err
