"""A document has at most one title, and like headings get like levels."""

from assembled_pages import assembled, block

from ocrcli.core.document import Run


def heading(content, size=12.0, type="heading", level=None, **style):
    runs = [Run(text=content, **style)] if style else None
    return block(content, type=type, level=level, type_size=size, runs=runs, source="text-layer")


def marks(*pages):
    """Return how many marks each heading has in Markdown. A paragraph is put under the last of each page."""
    lines = assembled(*([*page, block("Body.")] for page in pages)).to_markdown().splitlines()
    return [line.index(" ") for line in lines if line.startswith("#")]


def sections(*headings):
    return marks([each for one in headings for each in (block("Body."), one)])


def test_a_small_heading_that_opens_the_document_is_its_title():
    assert marks([heading("Boats"), block("Body."), heading("Sails", 14)], [heading("Oars", 14)]) == [1, 2, 2]


def test_a_title_that_has_a_like_is_a_heading():
    assert marks([heading("Boats", 20, "title")], [heading("Men", 20), heading("Pay")]) == [2, 2, 3]


def test_a_cover_keeps_its_title_though_chapters_are_as_large():
    document = assembled([heading("Boats", 20, "title"), block("Ann Roe")], [heading("Sails", 20)])
    assert [page.blocks[0].type for page in document.pages] == ["title", "heading"]


def test_a_title_on_a_later_page_is_a_heading():
    assert marks([heading("Boats", 24, "title")], [heading("Sails", 18, "title")]) == [1, 2]


def test_a_chapters_label_has_the_level_of_its_name():
    assert marks([heading("Chapter 4", 20), heading("Sails", 24, "title"), heading("4.1 Jibs")]) == [2, 2, 3]


def test_capitals_weight_and_italics_rank_headings_of_one_size():
    styles = [heading("BOATS", bold=True), heading("Sails", bold=True), heading("Jibs", italic=True)]
    assert sections(*styles, heading("Oars", bold=True)) == [2, 3, 4, 3]


def test_no_level_is_skipped():
    assert sections(heading("8.6.2 Coffee"), heading("8.6.3 Butter")) == [2, 2]
    assert (
        sections(heading("Boats", 18), heading("Sails", 10), heading("Men", 18), heading("Pay", 14))
        == [2, 3] * 2
    )


def test_numbered_steps_in_small_type_are_under_their_section():
    assert sections(heading("Boats", 18), heading("1. Caulk"), heading("2. Paint")) == [2, 3, 3]


def test_one_series_of_numbers_has_one_level_whatever_its_type():
    assert sections(heading("1 Boats", 14), heading("1.1 Sails", 16), heading("2 Men", 12)) == [2, 3, 2]


def test_levels_from_tags_outrank_type():
    assert sections(heading("Boats", level=2), heading("Sails", 14, level=4), heading("Men", level=2)) == [
        2,
        3,
        2,
    ]


def test_a_section_is_not_put_under_a_numbered_question():
    assert sections(heading("3.2 Boats", 18), heading("Sails", 14), heading("1. Why?", 11)) == [2, 3, 4]
