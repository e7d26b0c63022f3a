"""Each way in which a model goes quietly wrong is repaired, or else reported with its place."""

from pathlib import Path

import pytest
from detectors import script_layout
from PIL import ImageDraw
from stand_ins import element, noise, reply_of
from typeset import LEFT, RIGHT, Typeset, doctags, font, paragraphs, read_page, texts, two_columns, unsure

from ocrcli.core.geometry import share_inside
from ocrcli.core.lines import Line
from ocrcli.core.words import Word
from ocrcli.layout.regions import Region
from ocrcli.pipeline import drawing

pytestmark = pytest.mark.usefixtures("drawing_here")

WHOLE = paragraphs(LEFT[:3], LEFT[3:], RIGHT)


def rewritten(old, new):
    return lambda blocks: [[text.replace(old, new), box] for text, box in blocks]


def without(start):
    return lambda blocks: [block for block in blocks if not block[0].startswith(start)]


def as_one_picture(_):
    return reply_of(element("picture", "", (25, 90, 440, 265)))


MISTAKES = {
    "a column left out": (without("Work"), "writing was not read", 6),
    "a paragraph left out": (without("Both"), "writing was not read", 3),
    "the first paragraph left out": (without("The"), "writing was not read", 0),
    "a line left out": (rewritten(LEFT[4], ""), "too short for its ink", 4),
    "a line written twice": (rewritten(RIGHT[1], f"{RIGHT[1]} {RIGHT[1]}"), "too long for its ink", 7),
}


def test_a_page_that_is_read_rightly_costs_one_reply(ocr, reader):
    page = two_columns()
    reader.script = page.model()
    result = read_page(ocr, page.save(), "--raw")
    assert (result["status"], texts(result), len(result["raw"])) == ("ok", WHOLE, 1)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_repaired_from_a_crop_of_its_place_alone(ocr, reader, name):
    page = two_columns()
    mistake, _, line = MISTAKES[name]
    reader.script = page.model(mistake)
    result = read_page(ocr, page.save())
    assert (result["status"], texts(result)) == ("ok", WHOLE)
    assert page.shown[1:] == [[line // 3 * 3 + row for row in range(3)]]


@pytest.mark.parametrize("flags", [(), ("--no-repair",)])
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_that_stays_is_reported_everywhere_with_its_box(ocr, reader, name, flags):
    page = two_columns()
    mistake, reason, line = MISTAKES[name]
    reader.script = page.model(mistake, mistake)
    result = read_page(ocr, page.save(), *flags)
    (doubt,) = result["doubts"]
    assert (result["status"], reason in doubt["reason"]) == ("suspect", True)
    assert share_inside(page.lines[line].box, doubt["bbox"]) > 0.8
    assert (len(page.shown) == 1) == bool(flags)
    assert reason in Path("output/a.md").read_text().partition("-->")[0]
    outcome = ocr("run", "a.png", "--strict", *flags)
    assert (outcome.code, reason in outcome.err.partition("1 page suspect")[2]) == (1, True)


def test_a_skipped_column_does_not_part_a_heading_from_what_it_heads(ocr, reader):
    wide = [f"{LEFT[3]} {LEFT[4]}"]
    page = Typeset().add(LEFT[:3]).add(["Buoys and marks"], top=400).add(wide, top=450).add(RIGHT, left=750)

    def skip(blocks):
        return reply_of(
            doctags(blocks[:1]) + element("section_header_level_1", *blocks[1]) + doctags(blocks[2:3])
        )

    reader.script = page.model(skip)
    assert texts(read_page(ocr, page.save())) == paragraphs(LEFT[:3], RIGHT, ["Buoys and marks"], wide)


def test_a_page_of_text_that_is_called_one_picture_is_read(ocr, reader):
    page = two_columns()
    reader.script = page.model(as_one_picture)
    result = read_page(ocr, page.save())
    assert (result["status"], " ".join(texts(result))) == ("ok", " ".join(WHOLE))


def test_a_label_on_a_picture_is_read_and_boxed(ocr, reader):
    page = Typeset().add(["Lighthouse"], left=600, top=800, size=40)
    ImageDraw.Draw(page.image).ellipse((500, 200, 900, 600), "purple")
    whole = reply_of(element("picture", "", (0, 0, 500, 500)))
    label = reply_of(element("text", "Lighthouse", (40, 50, 90, 65)))
    reader.script = lambda request: whole if request.image.size == page.image.size else label
    result = read_page(ocr, page.save())
    assert (result["status"], [block["type"] for block in result["blocks"]]) == ("ok", ["figure", "text"])
    assert share_inside(result["blocks"][1]["bbox"], page.lines[0].box) > 0.9


def test_a_photograph_beside_the_text_stays_a_picture(ocr, reader):
    page = Typeset().add(LEFT)
    page.image.paste(noise((40, 40)).convert("L").resize((420, 400)), (800, 200))
    picture = element("picture", "", (283, 98, 438, 302))
    reader.script = lambda _: reply_of(element("text", " ".join(LEFT), (35, 100, 195, 210)) + picture)
    result = read_page(ocr, page.save(), "--raw")
    assert (result["status"], len(result["raw"])) == ("ok", 1)


def test_a_worse_second_reading_does_not_replace_the_first(ocr, reader):
    page = two_columns()
    reader.script = page.model(rewritten(LEFT[4], ""), lambda blocks: [["Both", blocks[0][1]]])
    assert texts(read_page(ocr, page.save()))[1].split() == f"{LEFT[3]} {LEFT[5]}".split()


def test_a_guess_is_not_put_in_place_of_unread_writing(ocr, reader):
    page = two_columns()
    reader.script = page.model(without("Work"), lambda blocks: unsure(reply_of(doctags(blocks))))
    result = read_page(ocr, page.save())
    assert (result["status"], texts(result)) == ("suspect", WHOLE[:2])


def test_what_a_model_adds_when_its_crop_has_ended_is_dropped(ocr, reader):
    page = two_columns()
    reader.script = page.model(without("Work"), lambda blocks: [*blocks, [RIGHT[2], [*blocks[0][1][:3], 90]]])
    assert texts(read_page(ocr, page.save())) == WHOLE


def test_boxes_that_are_a_line_off_are_no_problem(ocr, reader):
    page = Typeset().add(LEFT[:3]).add(LEFT[3:], top=313)

    def shift(blocks):
        blocks[0][1][3] -= 19
        blocks[1][1][1] -= 19
        return blocks

    reader.script = page.model(shift)
    result = read_page(ocr, page.save())
    assert (result["status"], texts(result), len(page.shown)) == ("ok", WHOLE[:2], 1)


def test_boxes_that_are_all_squeezed_are_moved_on_to_their_ink(ocr, reader):
    page = two_columns()
    reader.script = page.model(
        lambda blocks: [[text, [a, b * 2 // 3, c, d * 2 // 3]] for text, (a, b, c, d) in blocks]
    )
    result = read_page(ocr, page.save())
    assert (result["status"], texts(result), len(page.shown)) == ("ok", WHOLE, 1)
    assert share_inside(page.lines[5].box, result["blocks"][1]["bbox"]) > 0.9


def test_a_block_whose_box_is_astray_is_not_written_a_second_time(ocr, reader):
    page = two_columns()
    reader.script = page.model(lambda blocks: [*blocks[:2], [blocks[2][0], [270, 300, 430, 350]]])
    assert texts(read_page(ocr, page.save())) == WHOLE


def test_a_paragraph_that_stands_twice_and_was_read_once_is_read_again(ocr, reader):
    page = Typeset().add(RIGHT).add(LEFT[:3], top=400).add(RIGHT, left=750)
    reader.script = page.model(lambda blocks: blocks[:2])
    assert texts(read_page(ocr, page.save())) == paragraphs(RIGHT, LEFT[:3], RIGHT)


def test_a_line_between_two_boxes_is_not_doubled_by_a_second_reading(ocr, reader):
    page = Typeset().add(LEFT).add(RIGHT, top=426)

    def overlap(blocks):
        blocks[0][1][3] += 16
        return rewritten(LEFT[2], "")(blocks)

    reader.script = page.model(overlap)
    result = read_page(ocr, page.save())
    assert 6 in page.shown[1]
    assert (result["status"], texts(result)) == ("ok", paragraphs(LEFT, RIGHT))


def test_a_caption_that_two_columns_flow_round_follows_them(ocr, reader):
    narrow = ["sounded at low tide", "and then entered in"]
    page = Typeset().add(LEFT[:3], 200).add(narrow, 200, 350).add(RIGHT, 700).add(narrow, 900, 350)
    page.add(["The outer wall today"], 540, 370)
    reader.script = page.model(without("The outer"))
    assert texts(read_page(ocr, page.save()))[-1] == "The outer wall today"


@pytest.mark.parametrize(
    ("top", "tag", "is_running"),
    [(30, "page_header", True), (30, "text", False), (120, "page_header", False)],
)
def test_a_skipped_line_is_marginal_only_if_the_model_and_its_place_say_so(ocr, reader, top, tag, is_running):
    page = two_columns().add(["Harbour Trust Report"], top=top)
    reader.script = page.model(without("Harbour"), lambda blocks: reply_of(element(tag, *blocks[0])))
    first = read_page(ocr, page.save())["blocks"][0]
    assert (first["type"], first["content"], "running" in first) == (
        "text",
        "Harbour Trust Report",
        is_running,
    )


@pytest.mark.parametrize(
    "in_its_place",
    [element("formula", "x = 1", (265, 100, 432, 155)), element("picture", "", (10, 10, 10, 40))],
    ids=["a short formula", "a picture with no box"],
)
def test_a_column_cannot_hide_under_another_kind_of_block(ocr, reader, in_its_place):
    page = two_columns()
    reader.script = page.model(lambda blocks: reply_of(doctags(blocks[:2]) + in_its_place))
    assert read_page(ocr, page.save(), "--no-repair")["status"] == "suspect"


@pytest.mark.parametrize(("copies", "status"), [(0, "ok"), (1, "suspect")])
def test_a_block_with_no_box_must_fit_the_ink_that_the_others_leave(ocr, reader, copies, status):
    page = two_columns()
    reader.script = page.model(lambda blocks: [*blocks[: 2 + copies], [blocks[2][0], [5, 5, 5, 5]]])
    assert read_page(ocr, page.save(), "--no-repair")["status"] == status


def test_a_skipped_column_of_short_numbers_is_noticed(ocr, reader):
    page = two_columns()
    for row, number in enumerate(range(23, 95, 9)):
        ImageDraw.Draw(page.image).text((1250, 400 + 50 * row), str(number), (0, 120, 0), font(26))
    reader.script = page.model()
    (doubt,) = read_page(ocr, page.save(), "--no-repair")["doubts"]
    assert share_inside((1255, 410, 1275, 770), doubt["bbox"]) == 1


@pytest.mark.parametrize(("logprob", "status", "count"), [(-1.5, "ok", 3), (-0.1, "suspect", 4)])
def test_a_block_on_bare_paper_is_dropped_if_it_is_a_guess(ocr, reader, logprob, status, count):
    page = two_columns()
    invented = element("text", "Signed and dated by the master", (50, 400, 200, 415))

    def invent(blocks):
        reply = reply_of(doctags(blocks) + invented)
        reply.logprobs[-len(invented) :] = [logprob] * len(invented)
        return reply

    reader.script = page.model(invent)
    result = read_page(ocr, page.save())
    assert (result["status"], len(texts(result))) == (status, count)


def test_capitals_that_were_written_in_lower_case_are_restored(ocr, reader):
    page = Typeset().add(["THE HARBOUR LIGHT BY NIGHT"]).add(LEFT, top=300)
    reader.script = page.model(rewritten("HE HARBOUR LIGHT BY NIGHT", "he harbour light by night"))
    assert texts(read_page(ocr, page.save())) == ["THE HARBOUR LIGHT BY NIGHT", " ".join(LEFT)]


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (rewritten("140", "146"), "a number differs: Tesseract has 140"),
        (rewritten("outer ", ""), 'words are missing that Tesseract reads as "outer"'),
    ],
)
def test_tesseract_finds_a_mistake_that_the_ink_cannot_show(ocr, reader, monkeypatch, mistake, reason):
    page = two_columns()
    monkeypatch.setattr(drawing, "read_with_tesseract", lambda *_: page.lines)
    reader.script = page.model(mistake)
    result = read_page(ocr, page.save())
    assert (result["status"], texts(result)) == ("ok", WHOLE)
    reader.script = page.model(mistake, mistake)
    assert reason in read_page(ocr, "a.png")["warnings"][0]


def test_tesseract_checks_a_tables_numbers_in_any_order(ocr, reader, monkeypatch):
    rows = [[f"{row}.{column}7" for column in (1, 4, 8)] for row in (12, 35, 60)]
    page = Typeset().add(["      ".join(row) for row in rows])
    monkeypatch.setattr(drawing, "read_with_tesseract", lambda *_: page.lines[::-1])
    cells = "".join(f"<fcel>{'<fcel>'.join(row)}<nl>" for row in rows)
    reader.script = lambda _: reply_of(element("otsl", cells.replace("35.47", "38.47"), (30, 95, 160, 160)))
    (doubt,) = read_page(ocr, page.save(), "--no-repair")["doubts"]
    assert doubt["reason"] == "a number differs: Tesseract has 35.47"


def test_tesseracts_own_mistakes_flag_nothing(ocr, reader, monkeypatch):
    page = two_columns()
    misread = [line.text.replace("140", "l4O").replace("pilot", "pi1ot") for line in page.lines]
    misread[7] = "wben ibe aufwnn qulcs buvc hlomm oul"
    lines = [
        Line([Word(text, line.box)], line.continues) for text, line in zip(misread, page.lines, strict=True)
    ]
    monkeypatch.setattr(drawing, "read_with_tesseract", lambda *_: lines)
    reader.script = page.model(lambda blocks: unsure(reply_of(doctags(blocks)), -0.01))
    assert read_page(ocr, page.save())["status"] == "ok"


def test_a_page_that_the_model_is_unsure_of_is_flagged(ocr, reader):
    page = two_columns()
    reader.script = page.model(lambda blocks: unsure(reply_of(doctags(blocks)), -0.35))
    assert "unsure of the text" in read_page(ocr, page.save())["warnings"][0]


def test_a_script_that_the_model_lacks_names_one_that_has_it(ocr, reader):
    page = Typeset().add(LEFT[:1])
    reader.script = page.model(lambda blocks: [["Гавань была измерена при отливе", blocks[0][1]]])
    (warning,) = read_page(ocr, page.save())["warnings"]
    assert "Cyrillic script, which granite-docling lacks; --model paddleocr-vl has it" in warning


def test_a_page_of_which_nothing_can_be_read_names_a_model_with_more_scripts(ocr, reader):
    page = two_columns()
    reader.script = page.model(as_one_picture, as_one_picture)
    assert "--model paddleocr-vl reads more" in read_page(ocr, page.save())["warnings"][0]


def test_a_model_made_for_regions_reads_what_its_layout_left_out(ocr, reader, monkeypatch):
    page = two_columns()
    regions = [Region("text", (90, 190, 560, 315)), Region("text", (90, 390, 560, 515))]
    script_layout(monkeypatch, regions, page.image.size)
    reader.script = lambda request: reply_of(page.blocks(request)[0][0])
    result = read_page(ocr, page.save(), "-m", "paddleocr-vl")
    assert (result["status"], texts(result)) == ("ok", WHOLE)
