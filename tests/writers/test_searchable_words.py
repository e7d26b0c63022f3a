"""The searchable PDF's words, where the line reader has boxes for them. Only those say where the print is."""

import shutil
import subprocess

import pymupdf
import pytest
from PIL import Image
from typeset import LEFT, Typeset

from ocrcli.core.document import Block, Cell, Page, ScanLine, ScanWord, table_text
from ocrcli.core.geometry import Transform
from ocrcli.sources.base import Picture
from ocrcli.writers.searchable.invisible_text import InvisibleText
from ocrcli.writers.searchable.old_text import OldText
from ocrcli.writers.searchable.placing import place_words

SIZE = (1400, 1000)
WHOLE = (0, 0, *SIZE)


def line(text, left, top, skew=0):
    """Each character is 10 wide, and each word 19 high."""
    words, leaning = [], Transform.rotation(-skew, SIZE, SIZE)
    for word in text.split():
        words.append(ScanWord(word, leaning((left, top, left + 10 * len(word), top + 19)), 1))
        left += 10 * len(word) + 10
    return ScanLine(size=20, angle=-skew, words=words)


def placed(text, lines, image=None, skew=None, **fields):
    block = Block(**{"type": "text", "bbox": WHOLE, "content": text} | fields)
    page = Page(number=1, width=SIZE[0], height=SIZE[1], blocks=[block], lines=lines, skew=skew)
    picture = Picture(image or Image.new("RGB", SIZE, "white"), *SIZE)
    (words,) = place_words(page, picture, OldText())
    return words


def places(words):
    """The text, left and right of each word, and the top of its line, to the nearest character."""
    return [(w.text, *(round(place, -1) for place in (*w.box[::2], w.baseline - 15))) for w in words]


def test_a_corrected_joined_or_parted_word_takes_the_place_of_the_printed_one():
    lines = [line("• the depths were a11 re ckon-", 100, 100), line("ed bythe pilot of 1O ships", 100, 130)]
    assert places(placed("the depths were all reckoned by the pilot of 10 ships", lines)) == [
        ("the", 120, 150, 100),
        ("depths", 160, 220, 100),
        ("were", 230, 270, 100),
        ("all", 280, 310, 100),
        ("reckoned", 320, 390, 100),
        ("by", 130, 150, 130),
        ("the", 150, 180, 130),
        ("pilot", 190, 240, 130),
        ("of", 250, 270, 130),
        ("10", 280, 300, 130),
        ("ships", 310, 360, 130),
    ]


def test_cells_of_several_lines_and_equal_cells_each_find_their_own():
    columns = [["The harbour was", "sounded at noon", "0"], ["The tender was", "moored at dusk", "0"]]
    lines = [line(columns[c][row], 100 + 400 * c, 100 + 30 * row) for row in range(3) for c in range(2)]
    cells = [Cell(row=0, column=c, text=" ".join(columns[c][:2])) for c in range(2)]
    cells += [Cell(row=1, column=c, text="0") for c in range(2)]
    words = places(placed(table_text(cells), lines, type="table", cells=cells))
    assert [(left >= 500, top) for _, left, _, top in words] == [
        *[(is_right, top) for is_right in (False, True) for top in (100, 130) for _ in range(3)],
        (False, 160),
        (True, 160),
    ]


def test_a_word_that_is_not_printed_is_kept_and_one_that_was_not_read_is_passed_over():
    words = places(
        placed("one two three indeed four five", [line("one two three four stray five", 100, 100)])
    )
    assert [text for text, *_ in words] == ["one", "two", "three", "indeed", "four", "five"]
    assert words[-2:] == [("four", 240, 280, 100), ("five", 350, 390, 100)]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
def test_a_correction_far_longer_than_the_printed_word_keeps_its_doubled_letters():
    text = "Please see http://www.harbour.example/soundings/1100 before mooring the tender at dusk today"
    words = placed(text, [line("Please see it before mooring the tender at dusk today", 100, 100)])
    with pymupdf.open() as pdf:
        layer = InvisibleText(pdf)
        layer.write_words(pdf.new_page(width=SIZE[0], height=SIZE[1]), words, Transform(d=-1, f=SIZE[1]))
        layer.write_font()
        found = subprocess.run(["pdftotext", "-", "-"], input=pdf.tobytes(), capture_output=True, check=True)
    assert found.stdout.decode().split() == text.split()


def test_words_outside_the_block_are_not_taken():
    lines = [line("Total 40", 100, 100), line("Total 40", 100, 500)]
    assert places(placed("Total 40", lines, bbox=(95, 495, 200, 525)))[0] == ("Total", 100, 150, 500)


def test_a_leaning_word_keeps_its_length_and_its_centre():
    leaning = line("the harbourmaster", 100, 100, skew=20)
    left, top, right, bottom = placed("the harbourmaster", [leaning], skew=20)[1].box
    box = leaning.words[1].bbox
    assert (left + right, top + bottom) == pytest.approx((box[0] + box[2], box[1] + box[3]), abs=4)
    assert right - left == pytest.approx(130, abs=1)


def test_a_line_that_was_found_too_low_takes_its_size_from_its_width():
    low = line(LEFT[0], 100, 100).model_copy(update={"size": 17})
    sizes = [placed(LEFT[0], [own])[0].size for own in (line(LEFT[0], 100, 100), low)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.1)


def test_a_column_runs_down_the_page():
    column = ScanLine(size=20, angle=90, words=[ScanWord("港口的水探", (400, 100, 419, 200), 1)])
    (word,) = placed("港口的水深", [column])
    assert (word.text, word.turn) == ("港口的水深", 270)
    assert word.box == pytest.approx((400, 100, 420, 200), abs=3)


@pytest.mark.parametrize("read", [["xq zz 7"], LEFT[:2]], ids=["as nonsense", "without a line"])
def test_the_ink_places_a_block_that_the_line_reader_could_not_read(read):
    typeset = Typeset().add(LEFT[:3])
    lines = [line(text, 700, 700 + 30 * row) for row, text in enumerate(read)]
    last = placed(" ".join(LEFT[:3]), lines, typeset.image)[-1]
    assert last.box[2:] == pytest.approx(typeset.lines[2].box[2:], abs=11)
