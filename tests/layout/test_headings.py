"""The layout model's labels are corrected by a region's type, its text and what follows it."""

import pytest

from ocrcli.core.words import PageWords, Style, Word, box_of, plain
from ocrcli.layout.headings import correct_headings
from ocrcli.layout.regions import Region

HEADING, TITLE = "paragraph_title", "doc_title"
LINE = "The harbour was sounded at low water and the depths were logged by the pilot."


def words(text, top, size=10, bold=False, left=60, font="Serif"):
    found = []
    for each in text.split(" "):
        right = left + size / 2 * max(len(each), 1)
        if each:
            found.append(
                Word(each, (left, top, right, top + size), size, top + 0.8 * size, line=top, font=font)
            )
            found[-1].style = Style(bold=bold)
        left = right + size / 4
    return found


def region(label, *lines):
    own = [word for line in lines for word in line]
    return Region(label, box_of(own), words=own)


def line(label, text, top, size=10, bold=False, **more):
    return region(label, words(text, top, size, bold, **more))


def prose(top):
    return region("text", *(words(LINE, top + 12 * n) for n in range(4)))


def corrected(*regions, is_first=False, size=(600, 800)):
    page = PageWords([word for each in regions for word in each.words], size, is_first=is_first)
    return correct_headings([*regions], page)


def headings(*regions, **more):
    return [plain(each.words) for each in corrected(*regions, **more) if each.label in (HEADING, TITLE)]


def labels(*regions, **more):
    return [each.label for each in corrected(*regions, **more)]


@pytest.mark.parametrize(
    "text",
    [
        "N/A",
        "------",
        "Signed ________",
        "Dear Mrs Roe,",
        "cropping.",
        LINE,
        "Item        Count        Price",
        "Soundings        17",
    ],
)
def test_what_does_not_read_as_a_heading_is_text(text):
    assert headings(line(HEADING, text, 200, bold=True), prose(220)) == []


@pytest.mark.parametrize(
    "text", ["Q&A", "2020", "pH", "Activity 4. Sounding.", f"3. {LINE}", "2        Tides"]
)
def test_unusual_headings_stay(text):
    assert len(headings(line(HEADING, text, 200, bold=True), prose(220))) == 1


def test_a_line_in_the_bodys_type_must_head_something():
    assert headings(line(HEADING, "Tides", 200), prose(220)) == ["Tides"]
    assert headings(line(HEADING, "Blue", 200), line("text", "Colour of hull", 220), prose(300)) == []


def test_a_caption_is_no_heading_and_an_exhibit_is_one_only_without_a_table():
    table = line("table", "1 2", 230)
    assert labels(line(HEADING, "TABLE 4: DEPTHS", 200, 12, True), prose(300))[0] == "figure_title"
    assert labels(line(HEADING, "Exhibit 2", 200, 12, True), table, prose(300))[0] == "figure_title"
    assert labels(line(HEADING, "Exhibit 2", 200, 12, True), prose(300))[0] == HEADING


def test_a_running_head_in_small_type_is_a_header():
    assert labels(line(HEADING, "The River Trade", 50, 8), prose(80)) == ["header", "text"]


def test_a_line_that_is_set_like_a_heading_is_one():
    first, second = line(HEADING, "Tides", 100, bold=True), line("text", "Winds", 200, bold=True)
    other = line("text", "Keep off", 300, bold=True, font="Sans")
    assert headings(first, prose(120), second, prose(220), other, prose(320)) == ["Tides", "Winds"]


def test_a_bold_numbered_item_over_prose_is_a_heading():
    assert headings(line("list_item", "2. Winds", 200, bold=True), prose(220)) == ["2. Winds"]
    assert headings(line("list_item", "2. Winds", 200), prose(220)) == []


@pytest.mark.parametrize("label", [HEADING, "text"])
def test_a_heading_on_two_lines_is_one(label):
    lines = line(label, "Tides of the", 200, 14), line("text", "Northern Shore", 216, 14)
    assert headings(*lines, prose(240)) == ["Tides of the Northern Shore"]


@pytest.mark.parametrize(("size", "texts"), [(14, ["2 Tides", "2.1 Neaps"]), (11, ["Tides", "Neaps"])])
def test_two_stacked_headings_are_two(size, texts):
    both = region(HEADING, words(texts[0], 200, 14, True), words(texts[1], 216, size, True))
    assert headings(both, prose(240)) == texts


def test_a_heading_is_split_off_its_paragraph_but_not_off_an_address():
    paragraph = region("text", words("Tides", 200, bold=True), prose(212).words)
    address = region("text", words("Ann Roe", 300, bold=True), words("4 Quay Street, Saltmarsh", 312))
    assert labels(paragraph, address) == [HEADING, "text", "text"]


def test_bold_words_that_run_into_a_paragraph_stay_in_it():
    opening = line(HEADING, LINE[:-6], 200, bold=True)
    rest = region("text", words("pilot. " + LINE[:65], 212), prose(224).words)
    assert labels(opening, rest) == ["text"]


def test_the_lines_around_a_title_are_not_headings():
    above, title = line(HEADING, "Harbour Papers", 150, 12), line(HEADING, "Silt", 170, 20, True)
    author, date = line(HEADING, "Ann Roe", 210, 12), line(HEADING, "May 2031", 240, 12)
    found = labels(
        above, title, author, date, line(HEADING, "Tides", 280, 12, True), prose(300), is_first=True
    )
    assert found == ["text", TITLE, "text", "text", HEADING, "text"]


def test_a_chapters_number_is_no_page_number():
    assert headings(line("header", "2", 80, 30), line(HEADING, "Tides", 120, 24), prose(180)) == [
        "2",
        "Tides",
    ]


def test_a_slides_title_is_found_and_the_line_over_it_is_not_one():
    slide = line("header", "Harbour Papers", 30, 13), line("text", "Silt is winning", 60, 22), prose(120)
    header, title, _ = corrected(*slide, size=(960, 540))
    assert (header.may_be_heading, title.label) == (False, HEADING)


@pytest.mark.parametrize(("top", "expected"), [(90, True), (140, False)])
def test_a_bold_header_just_over_the_text_may_be_a_heading(top, expected):
    assert corrected(line("header", "Tides", 70, bold=True), prose(top))[0].may_be_heading is expected


def test_a_tagged_heading_is_left_alone():
    tagged = line(HEADING, "Table 4", 200)
    tagged.level = 2
    assert headings(tagged, line("text", "Ebb", 212), prose(300)) == ["Table 4"]


def test_a_line_in_italics_is_a_heading_if_another_like_it_is():
    first, second = line(HEADING, "1. Tides", 200), line("list_item", "2. Buoys", 300)
    for word in first.words + second.words:
        word.style = Style(italic=True)
    assert headings(first, prose(220), second, prose(320)) == ["1. Tides", "2. Buoys"]


def test_a_date_under_the_title_is_no_numbered_heading():
    lines = [
        line(TITLE, "Tides", 100, 20),
        line(HEADING, "17 May 1987", 140, 12),
        line(HEADING, "1 Buoys", 180, 14),
    ]
    assert headings(*lines, prose(200), is_first=True) == ["Tides", "1 Buoys"]
