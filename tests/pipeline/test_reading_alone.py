"""The checks of a VLM that reads a scan with no line reader."""

from dataclasses import replace
from math import log

import pytest
from PIL import Image, ImageDraw
from stand_ins import element, reply_of
from typeset import LEFT, Typeset, doctags, font, read_page, texts, unsure

from ocrcli.catalog.cards import all_cards
from ocrcli.core.geometry import area, share_inside
from ocrcli.core.lines import Line
from ocrcli.core.options import Options
from ocrcli.core.words import Word
from ocrcli.pipeline import drawing
from ocrcli.pipeline.analysis import PageAnalysis
from ocrcli.pipeline.reading.checked_against import checked_against
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.orientation import confirm_turn
from ocrcli.pipeline.reading.queries import Response
from ocrcli.pipeline.scans.scan import Scan
from ocrcli.readers.base import Reply
from ocrcli.readers.markup import doctags as markup
from ocrcli.readers.model_input import ReplyParser
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.sheet import sheet_of

pytestmark = pytest.mark.usefixtures("drawing_here")

CARD = all_cards()["granite-docling"]
SIZE = (1400, 500)


def box_in_doctags(box, size=SIZE):
    return [round(500 * side / whole) for side, whole in zip(box, size * 2, strict=True)]


@pytest.fixture(scope="module")
def sheet():
    return sheet_of(Typeset(SIZE).add(LEFT).image, Orientation())


def response(reply, query=None):
    return Response(query, ReplyParser(CARD, "text", (0, 0, 100, 100)), reply, False, False)


@pytest.mark.parametrize(
    ("guess", "legible", "turn", "is_flagged"),
    [
        (0, [0], 0, False),
        (0, [None], 0, False),
        (0, [180, 0, 0], 0, False),  # a fax's header may be upside down
        (0, [180, None, None], 0, True),
        (0, [180, 180], 180, False),
        (180, [0], 0, False),  # faded capitals mislead the ink
        (180, [180, 0, 180], 0, True),
        (180, [None, None, None], 0, False),
        (180, [180, None, 180], 180, False),
        (90, [90], 90, False),
        (90, [270, 270], 270, False),
        (90, [None, None, None], 0, True),
    ],
)
def test_a_page_is_turned_only_if_its_lines_agree(sheet, guess, legible, turn, is_flagged):
    guessed = replace(sheet, orientation=Orientation(guess), is_surely_upright=False)
    context = PageContext(guessed, CARD, Options(), (), ())
    steps, reply, boxes = confirm_turn(context), reply_of(element("text", LEFT[0])), set()
    queries = next(steps)
    with pytest.raises(StopIteration):
        for best in legible:
            boxes.add(queries[0].box)
            ways = sorted([guess, (guess + 180) % 360])
            queries = steps.send(
                [response(reply if way == best else unsure(reply), queries[0]) for way in ways]
            )
    assert (context.sheet.orientation.turn, bool(context.doubts)) == (turn, is_flagged)
    assert len(boxes) == len(legible)


@pytest.mark.parametrize(("guess", "turn"), [(90, 90), (180, 0)])
def test_without_probabilities_only_a_sideways_page_is_turned(sheet, guess, turn):
    guessed = replace(sheet, orientation=Orientation(guess), is_surely_upright=False)
    context = PageContext(guessed, CARD, Options(), (), ())
    steps, reply = confirm_turn(context), replace(reply_of(element("text", LEFT[0])), logprobs=())
    queries = next(steps)
    with pytest.raises(StopIteration):
        while queries := steps.send([response(reply, query) for query in queries]):
            pass
    assert (context.sheet.orientation.turn, len(context.doubts)) == (turn, bool(turn))


def test_a_sure_reading_in_a_script_that_the_model_lacks_turns_no_page(sheet):
    context = PageContext(replace(sheet, is_surely_upright=False), CARD, Options(), (), ())
    faint, foreign = unsure(reply_of(element("text", LEFT[0]))), reply_of(element("text", "التعدرة " * 5))
    steps = confirm_turn(context)
    with pytest.raises(StopIteration):
        steps.send([*map(response, (faint, foreign), next(steps))])
    assert (context.sheet.orientation.turn, context.doubts) == (0, [])


def test_the_model_is_not_asked_which_way_is_up_after_the_line_reader(sheet):
    context = PageContext(replace(sheet, is_surely_upright=False), CARD, Options(), (), (), Scan((), ()))
    assert not [*confirm_turn(context)]


def doubting(reply, word, probability):
    logprobs = [*reply.logprobs]
    logprobs[reply.text.index(word) + 1] = log(probability)
    return replace(reply, logprobs=logprobs)


def words_of(page):
    """Its lines as Tesseract gives them, with a box for each word."""
    lines = []
    for line in page.lines:
        left, top, _, bottom = line.box
        words = []
        for text in line.text.split():
            words.append(Word(text, (left, top, left + font(26).getlength(text), bottom), line=len(lines)))
            left += font(26).getlength(f"{text} ")
        lines.append(Line(words, line.continues))
    return lines


@pytest.mark.parametrize(
    ("written", "probability", "has_tesseract", "reason"),
    [
        ("buoys", 0.2, False, 'the model was unsure of "buoys"'),
        ("buoys", 0.2, True, None),
        ("buoys", 0.6, False, None),
        ("busys", 0.2, True, 'the model was unsure of "busys", which may be "buoys"'),
    ],
)
def test_an_unsure_word_is_quoted_and_boxed(
    ocr, reader, monkeypatch, written, probability, has_tesseract, reason
):
    page = Typeset(SIZE).add(LEFT)
    lines = words_of(page)
    monkeypatch.setattr(drawing, "read_with_tesseract", lambda *_: lines * has_tesseract)
    reader.script = page.model(
        lambda blocks: doubting(reply_of(doctags(blocks).replace("buoys", written)), written, probability)
    )
    result = read_page(ocr, page.save())
    assert result["checked_against"] == ["ink", "tesseract"][: 1 + has_tesseract]
    assert [doubt["reason"] for doubt in result["doubts"]] == [reason] * bool(reason)
    for doubt in result["doubts"]:
        assert share_inside(lines[3].words[1].box, doubt["bbox"]) > 0.9
        assert area(doubt["bbox"]) < area(lines[3].box)


def test_a_passage_that_is_written_twice_in_one_place_is_kept_once(ocr, reader):
    page = Typeset(SIZE)
    for row, line in enumerate(LEFT):
        page.add([line], top=60 + 60 * row)

    def twice(blocks):
        return blocks + [[text.replace("buoys", "boys"), box] for text, box in blocks[1:]]

    reader.script = page.model(twice)
    result = read_page(ocr, page.save())
    assert (result["status"], texts(result), len(page.shown)) == ("ok", LEFT, 1)


@pytest.mark.parametrize(("count", "is_flagged"), [(8, False), (9, True), (12, True)])
def test_equal_lines_are_counted(ocr, reader, count, is_flagged):
    line = "total += price * 25"
    page = Typeset(SIZE).add([line] * 8, top=100)
    code = element("code", "\n".join([line] * count), box_in_doctags((95, 100, 340, 400)))
    reader.script = lambda _: reply_of(code)
    reasons = [doubt["reason"] for doubt in read_page(ocr, page.save(), "--no-repair")["doubts"]]
    assert reasons == ["a passage is written more often than it is printed"] * is_flagged


@pytest.mark.parametrize(
    ("code", "types"),
    [
        ("Club ledger for June\n\nLocker rent 2500.00 received", ["text", "text"]),
        ("pip install ocrcli", ["code"]),
        ("SELECT name FROM members", ["code"]),
        ("Dim total As Integer\nLet total = 1", ["code"]),
    ],
)
def test_lines_of_prose_are_no_listing(code, types):
    blocks = markup.parse(reply_of(element("code", f"<_SQL_>{code}")), "page", 100, 100)
    assert [block.type for block in blocks] == types


GRID = [["Harbour", "North", "South"], ["Monday", "36", ""], ["Tuesday", "", "87"], ["Friday", "21", "55"]]


@pytest.mark.parametrize(
    ("rows", "reasons"),
    [
        (GRID, []),
        (GRID[:3], ["a table has 3 rows, but its rules make 4"]),
        ([[a, f"{b} {c}".strip()] for a, b, c in GRID], ["a table has 2 columns, but its rules make 3"]),
        ([*GRID[:2], ["Tuesday", "87", ""], GRID[3]], ["a table's cell has writing, but was read as empty"]),
    ],
)
def test_a_table_is_compared_with_its_rules(ocr, reader, rows, reasons):
    image = Image.new("RGB", SIZE, "white")
    draw = ImageDraw.Draw(image)
    for row, cells in enumerate([*GRID, [""] * 3]):  # an empty row may be left out
        for column, text in enumerate(cells):
            left, top = 100 + 200 * column, 100 + 50 * row
            draw.rectangle((left, top, left + 200, top + 50), outline="black")
            draw.text((left + 12, top + 12), text, "black", font(26))
    image.save("a.png")
    cells = "".join("".join(f"<fcel>{text}" if text else "<ecel>" for text in row) + "<nl>" for row in rows)
    table = element("otsl", cells, box_in_doctags((100, 100, 700, 100 + 50 * len(rows))))
    reader.script = lambda _: reply_of(table)
    found = [doubt["reason"] for doubt in read_page(ocr, "a.png", "--no-repair")["doubts"]]
    assert [reason for reason in found if "table" in reason] == reasons


LAYER_LINE, OTHER_LINE = (Line([Word("tide", (0, 0, 40, 10))], usable=usable) for usable in (True, False))
ANSWERED, FAILED = [Reply()], [Reply(error="no server")]


@pytest.mark.parametrize(
    ("page", "replies", "lines", "names"),
    [
        ("blank", [], None, ["ink"]),
        ("layer", [], [LAYER_LINE], ["ink"]),
        ("layer", ANSWERED, [LAYER_LINE], ["ink", "text-layer"]),
        ("alone", ANSWERED, [OTHER_LINE], ["ink", "tesseract"]),
        ("alone", FAILED, None, []),
        ("VLM first", ANSWERED, [], ["ink", "pp-ocr"]),
        ("lines first", [], [], ["ink"]),
        ("lines first", FAILED, [], ["ink"]),
        ("lines first", ANSWERED, [], ["ink", "granite-docling"]),
    ],
)
def test_a_page_names_only_what_it_was_checked_against(sheet, page, replies, lines, names):
    scan = Scan((OTHER_LINE,), ()) if "first" in page else None
    kind = {"uses_layer": page == "layer", "is_blank": page == "blank", "uses_lines": page == "lines first"}
    context = PageContext(sheet, CARD, Options(), (), (), scan, responses=[*map(response, replies)])
    assert checked_against(context, PageAnalysis(sheet, SIZE, *SIZE, (), **kind), lines) == names
