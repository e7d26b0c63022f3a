"""The regions and blocks that a text layer gives a page."""

import pymupdf
import pytest
from layer_pages import (
    PROSE,
    SENTENCE,
    add_field,
    blocks,
    new_page,
    read,
    reopened,
    said,
    sound,
    with_prose,
    write_runs,
)

from ocrcli.core.geometry import Transform
from ocrcli.layout import structure
from ocrcli.sources.pdf.adapter import layout_model
from ocrcli.sources.pdf.forms import refresh_fields


def two_columns():
    page = new_page(600, 500)
    for name, left, top in [("Four", 320, 250), ("Two", 50, 250), ("Three", 320, 80), ("One", 50, 80)]:
        page.insert_textbox((left, top, left + 230, top + 150), f"{name}. {PROSE}", fontsize=10)
    return page


@pytest.mark.parametrize(("stored", "rotate"), [(0, 0), (90, 90), (0, 90), (180, 0), (270, 180)])
@pytest.mark.parametrize("unit", [1, 4])
def test_columns_are_read_upright_however_the_page_is_turned(stored, rotate, unit):
    page = new_page(800, 800)
    visible = pymupdf.Rect(30, 70, 530, 670) if stored % 180 else pymupdf.Rect(30, 70, 630, 570)
    page.show_pdf_page(visible, two_columns().parent, rotate=stored)
    page.insert_text((40, 40), "Outside the crop box")
    page.set_cropbox(visible)
    page.set_rotation(rotate)
    page.parent.xref_set_key(page.xref, "UserUnit", str(unit))
    layer = read(page, zoom=2 / unit)
    assert said(layer) == [f"{name}. {PROSE}" for name in ("One", "Two", "Three", "Four")]
    assert layer.turn == (stored - rotate) % 360
    shown = Transform.rotation(-layer.turn % 360, (1200, 1000))
    assert shown.inverse(blocks(layer)[0].bbox)[:2] == pytest.approx((100, 166), abs=4)


def test_if_the_layout_model_fails_the_layers_own_blocks_serve_and_the_page_says_so(monkeypatch):
    monkeypatch.setattr(layout_model, "_model", None)
    layer = read(two_columns())
    assert [text.split(".")[0] for text in said(layer)] == ["One", "Two", "Three", "Four"]
    assert [warning.split(",")[0] for warning in layer.warnings] == ["the layout model failed"]


def test_headings_lists_code_and_page_numbers(labelled):
    page = new_page(400, 500)
    page.insert_text((40, 80), "2.1 Soundings", fontsize=12)
    page.insert_text((40, 100), "The lead was low-\nered near Saint-\nMalo.", fontsize=10)
    page.insert_text((40, 160), "1. Arm the lead\n2. Cast it", fontsize=10)
    page.insert_text((60, 188), "- well forward", fontsize=10)
    page.insert_text((40, 240), "if depth < 3:\n    turn()\n\nlog(depth)", fontname="cour", fontsize=10)
    page.insert_text((200, 480), "17", fontsize=10)
    labelled(("section-header", (30, 65, 300, 85)), ("list-item", (30, 145, 300, 195)))
    assert [(b.type, b.level, b.marker, b.content) for b in blocks(read(page))] == [
        ("heading", None, None, "2.1 Soundings"),
        ("text", None, None, "The lead was low-\u200bered near Saint-\u200bMalo."),
        ("list_item", 1, "1.", "Arm the lead"),
        ("list_item", 1, "2.", "Cast it"),
        ("list_item", 1, None, "well forward"),
        ("code", None, None, "if depth < 3:\n    turn()\n\nlog(depth)"),
        ("footer", None, None, "17"),
    ]


@pytest.mark.parametrize("places", [(0, 1, 2, 3), (0, 2, 1, 3)])
def test_cards_are_read_in_the_order_that_their_headings_are_drawn(labelled, places):
    page, regions = new_page(600, 500), []
    page.insert_text((200, 70), "A centred line over the cards")
    for name, place in zip("ABCD", places, strict=True):
        left, top = 50 + 270 * (place % 2), 120 + 160 * (place // 2)
        page.insert_text((left, top), f"Card {name}")
        page.insert_textbox((left, top + 20, left + 230, top + 90), SENTENCE, fontsize=10)
        regions.append(("section-header", (left, top - 12, left + 60, top + 4)))
    labelled(*regions)
    cards = [text for name in "ABCD" for text in (f"Card {name}", SENTENCE)]
    assert said(read(page)) == ["A centred line over the cards", *cards]


def test_numbers_on_cards_count_before_the_order_of_drawing(labelled):
    page, regions = new_page(600, 500), []
    for place, number in enumerate("1324"):
        left, top = 50 + 270 * (place % 2), 120 + 160 * (place // 2)
        page.insert_text((left, top), f"{number}. Card")
        regions.append(("section-header", (left, top - 12, left + 60, top + 4)))
    labelled(*regions)
    assert [text[0] for text in said(read(page))] == [*"1234"]


def test_a_note_at_the_foot_is_not_dropped_as_a_footer(labelled):
    page = with_prose(new_page())
    page.insert_text((40, 380), "* Measured at neaps.", fontsize=8)
    labelled(("page-footer", (30, 370, 300, 385)))
    assert blocks(read(page))[-1].type == "footnote"


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        (["The pilot found a mean of 5 ± 2% (n = 12) within 3 µm of the mark."], None),
        (
            ["The pilot found that the law x", ("2", 7, 4, "helv"), " + y = 1 held in every harbour."],
            structure.MATHS,
        ),
        (["x", ("2", 7, 4, "helv"), " + y = 1"], structure.FORMULA),
    ],
)
def test_mathematics_is_left_to_the_model(labelled, runs, reason):
    labelled()
    write_runs(page := new_page(), 40, 200, runs)
    (region,) = read(with_prose(page)).regions[1:]
    assert (region.needs_model, region.task) == (reason, "formula" if reason == structure.FORMULA else "text")


def test_a_watermark_stays_out_of_the_paragraphs():
    page = two_columns()
    slant = (pymupdf.Point(120, 400), pymupdf.Matrix(40))
    page.insert_text(slant[0], "DRAFT COPY", fontsize=70, color=(0.8, 0.8, 0.8), morph=slant)
    assert said(read(page)) == [*said(read(two_columns())), "DRAFT COPY"]


@pytest.mark.parametrize("rotate", [0, 90])
def test_a_filled_form(rotate):
    page = new_page()
    for left, baseline, label in [
        (40, 100, "Name:"),
        (40, 130, "Port:"),
        (58, 160, "Sail"),
        (158, 160, "Steam"),
    ]:
        page.insert_text((left, baseline), label, fontsize=10)
    add_field(page, pymupdf.PDF_WIDGET_TYPE_CHECKBOX, (140, 150, 152, 162), True)
    add_field(page, pymupdf.PDF_WIDGET_TYPE_CHECKBOX, (40, 150, 52, 162), False)
    add_field(
        page, pymupdf.PDF_WIDGET_TYPE_COMBOBOX, (100, 118, 250, 134), "Oban", choice_values=["Ayr", "Oban"]
    )
    add_field(page, pymupdf.PDF_WIDGET_TYPE_TEXT, (100, 88, 250, 104), "Ada Marsh")
    page.add_freetext_annot((40, 250, 300, 280), "Checked by the pilot")
    page.set_rotation(rotate)
    layer = read(page)
    assert [(block.content, block.checked) for block in blocks(layer)] == [
        ("Name: Ada Marsh", None),
        ("Port: Oban", None),
        ("Sail", False),
        ("Steam", True),
        ("Checked by the pilot", None),
    ]
    assert {"Ada Marsh", "Oban"} <= {*sound(layer)}


def test_printed_tick_boxes_take_the_labels_on_their_side():
    page = new_page()
    page.insert_htmlbox((40, 100, 360, 200), "<p>☑ Sail ☐ Steam</p><p>Day ☐ Night ☒</p>")
    ticks = [(block.content, block.checked) for block in blocks(read(page))]
    assert ticks == [("Sail", True), ("Steam", False), ("Day", False), ("Night", True)]


def test_a_field_whose_stored_look_is_stale_is_drawn_anew():
    page = new_page()
    field = add_field(page, pymupdf.PDF_WIDGET_TYPE_TEXT, (100, 88, 250, 104), "Old")
    page.parent.xref_set_key(field, "V", "(New)")
    page.parent.need_appearances(True)
    refresh_fields(page := reopened(page))
    assert page.get_text().split() == ["New"]
