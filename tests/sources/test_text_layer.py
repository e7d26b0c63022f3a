"""Which lines of a text layer are sound, and what they say."""

import subprocess
import sys

import pymupdf
import pytest
from layer_pages import (
    PROSE,
    SENTENCE,
    new_page,
    noise,
    read,
    said,
    sound,
    with_prose,
    write_mapped,
    write_runs,
)

from ocrcli.core.geometry import union
from ocrcli.core.lines import find_lines, paragraph_texts
from ocrcli.core.words import Word
from ocrcli.layout.structure import MATHS
from ocrcli.pipeline.analysis import LayerAnalysis
from ocrcli.sources.pdf import encoding
from ocrcli.sources.pdf.glyphs import Glyph, repaired
from ocrcli.sources.pdf.words import PdfWord


@pytest.mark.parametrize("font", ["helv", "tiro", "tibi", "cour", "hebo"])
def test_plain_text_is_sound_in_a_font_that_is_not_embedded(font):
    page, text = new_page(700), f"{SENTENCE} (Fig. 12; 3.5%, Q&A, utf8mb)"
    page.insert_text((10, 50), text, fontname=font, fontsize=9)
    layer = read(page, with_regions=False)
    assert (sound(layer), layer.regions) == ([text], [])


@pytest.mark.parametrize(
    "text", ["Съешь ещё этих мягких булок", "Ξεσκεπάζω την ψυχοφθόρα", "港の水深を測った。", "한국어 문서"]
)
def test_other_scripts_are_sound(text):
    page = new_page()
    writer = pymupdf.TextWriter(page.rect)
    writer.append((20, 50), text, pymupdf.Font("tiro" if text[0] < "\u1000" else "cjk"))
    writer.write_text(page)
    assert sound(read(page, with_regions=False)) == [text]


@pytest.mark.parametrize("style", [{"render_mode": 3}, {"fill_opacity": 0}, {"color": (1, 1, 1)}])
@pytest.mark.parametrize("baseline", [62, 300])
def test_hidden_text_is_in_no_line_and_spoils_nothing(style, baseline):
    page = with_prose(new_page())
    page.insert_text((60, baseline), "Pay nothing", **style)
    layer = read(page)
    assert " ".join(line.text for line in layer.lines) == PROSE
    assert said(layer) == [PROSE]
    assert not any(part.needs_model for part in layer.regions)


def test_white_on_black_is_sound():
    page = new_page()
    page.draw_rect((30, 38, 120, 54), fill=(0, 0, 0))
    page.insert_text((40, 50), "High water", color=(1, 1, 1))
    assert sound(read(page)) == ["High water"]


def test_an_old_layer_under_a_scan_is_not_used_and_a_stamp_over_it_is():
    page = with_prose(new_page())
    page.insert_image(page.rect, stream=noise())
    assert read(page) == LayerAnalysis([], [])
    page.insert_text((40, 380), "Received 3 May", color=(1, 0, 0))
    assert said(read(page)) == ["Received 3 May"]


def test_text_shows_through_a_translucent_picture():
    page = with_prose(new_page())
    page.insert_image(page.rect, stream=noise(alpha=40))
    assert all(line.usable for line in read(page).lines)


@pytest.mark.parametrize("correction", ["", "Total 950"])
def test_what_was_painted_out_is_left_out(correction):
    page = new_page()
    page.insert_text((40, 30), "Invoice")
    page.insert_text((40, 50), "Total 120")
    page.draw_rect((38, 38, 120, 54), fill=(1, 1, 1), color=None)
    page.insert_text((40, 50), correction)
    assert " ".join(said(read(page))) == f"Invoice {correction}".strip()


@pytest.mark.parametrize(
    "claim",
    [
        lambda c: "\ufffd",
        lambda c: chr(0xE000 + ord(c)),
        lambda c: chr(ord(c) + 1),
        lambda c: chr(ord(c) - 29),
        lambda c: chr(ord(c) << 8),
        lambda c: chr(ord(c) + 0x3CF),
    ],
)
def test_a_missing_or_wrong_map_is_left_to_the_model(claim):
    page = with_prose(new_page(500))
    write_mapped(page, (40, 300), SENTENCE, {c: claim(c) for c in SENTENCE if c.isalpha()})
    layer = read(page)
    assert [line for line in layer.lines if line.usable and line.box[1] > 500] == []
    assert layer.regions[0].needs_model is None
    assert layer.regions[-1].needs_model in (encoding.NO_MAP, encoding.WRONG_MAP)
    assert layer.regions[-1].blocks == []


@pytest.mark.parametrize("claim", ["fi", "\ufb01", "f", "i", " ", "Ɵ", "\0", "(", "5", "\uf001"])
def test_a_ligature_is_spelt_out_whatever_it_claims_to_be(claim):
    write_mapped(page := new_page(), (40, 50), "We de#ne the 1234 depths of a harbour", {"#": claim})
    assert sound(read(page, with_regions=False)) == ["We define the 1234 depths of a harbour"]


def test_what_a_ligature_is_in_one_word_it_is_in_a_name():
    write_mapped(page := new_page(), (40, 50), "We de#ne the depths at Bram#eldt", {"#": "i"})
    assert sound(read(page, with_regions=False)) == ["We define the depths at Bramfieldt"]


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("\u0378", "We de#ne the depths"),
        ("i", "Wir #nden den Hafen"),
        ("f", "The boat has a #at bottom"),  # flat or fiat
        ("\ue001", "Wir k#nnen #ber den Hafen f#hren"),  # one word of three is English by chance
    ],
)
def test_a_ligature_that_cannot_be_settled_is_not_sound(claim, text):
    write_mapped(page := new_page(), (40, 50), text, {"#": claim})
    assert sound(read(page, with_regions=False)) == []


def test_a_wide_letter_is_no_ligature_in_small_capitals_or_in_a_stretched_word():
    page = new_page()
    capitals = {"L": "l", "E": "e", "T": "t"}
    write_mapped(page, (40, 50), "LET us sound our harbour", capitals)
    page.insert_text((40, 90), SENTENCE[:40])
    page.insert_text((40, 120), "low", morph=(pymupdf.Point(40, 120), pymupdf.Matrix(2.4, 1)))
    assert [line.text for line in read(page).lines][::2] == ["let us sound our harbour", "low"]


def word_in(font, text, left=0, line=0, ink=(7, 0)):
    glyph = Glyph(text, left, 10 - ink[0], left + 5, 10 - ink[1], 10, {}, (left, 10))
    return PdfWord(text, (left, 2, left + 5, 12), 10, 10, line=line, font=font, glyphs=[glyph])


@pytest.mark.parametrize(
    ("font", "claim", "text"),
    [
        ("ABCDEF+SymbolMT", "\uf0b3", "≥"),
        ("Symbol", "\uf062", "β"),
        ("Symbol", "b", "β"),
        ("SegoeUISymbol", "b", "b"),
        ("Wingdings-Regular", "\uf0fb", "✗"),
        ("Wingdings", "\uf0e0", "→"),
        ("Wingdings", "\uff6f", "☐"),
        ("Unknown", "\uf0b3", None),
    ],
)
def test_a_symbol_fonts_codes_are_known(font, claim, text):
    words = [word_in("Times", "A"), word_in(font, claim, left=9)]
    encoding.mark_bad_encoding(words)
    assert (None if words[1].bad_encoding == encoding.NO_MAP else words[1].text) == text


@pytest.mark.parametrize(
    ("ink", "following", "is_bullet"),
    [((5, 1), "A", True), ((5, 1), "5", False), ((3, 2.5), "A", False), ((5, -2), "A", False)],
)
@pytest.mark.parametrize("claim", ["\x02", "\uff72"])
def test_a_glyph_with_the_shape_and_the_place_of_a_bullet_is_one(claim, ink, following, is_bullet):
    words = [word_in("Unknown", claim, ink=ink), word_in("Times", following, left=18, line=1)]
    encoding.mark_bad_encoding(words)
    assert words[0].text == ("•" if is_bullet else claim)


@pytest.mark.parametrize(("font", "first"), [("ArialMT", "◦"), ("CourierNewPSMT", "o")])
def test_an_o_in_courier_is_a_bullet_before_text_in_another_font(font, first):
    words = [word_in("CourierNewPSMT", "o", ink=(4.5, 0)), word_in(font, "A", left=18)]
    encoding.mark_bad_encoding(words)
    assert words[0].text == first


@pytest.mark.parametrize(
    ("placed", "text"),
    [
        ([("\u2212", 0, 7), ("m", 9, 17)], "\u2212 m"),
        ([("o", 0, 5), ("\ufb00", 5, 11), ("(", 14, 17), ("a", 17, 22)], "o\ufb00 (a"),
        ([("v", 0, 5), ("\u1ec1", 5, 10), ("n", 13, 18), ("\u1ecd", 18, 23)], "v\u1ec1 n\u1ecd"),
        ([("n", 0, 5), ("\u0338", 5, 5), (" ", 5, 8), ("=", 8, 15)], "n ≠"),
        ([("\U0001d707", 0, 5), ("\U0001d707", 5, 5), ("L", 5, 10)], "\U0001d707L"),
    ],
)
def test_signs_are_spaced_and_composed_as_they_are_printed(placed, text):
    glyphs = [Glyph(sign, left, 0, right, 0, 0, {"size": 10}, (left, 0)) for sign, left, right in placed]
    assert "".join(glyph.text for glyph in repaired(glyphs)) == text


@pytest.mark.parametrize(
    ("runs", "is_maths"),
    [
        (["The fit was good (R", ("2", 7, 4, "helv"), " = 0.9, p < 0.05) in all ports"], False),
        (["Most were pilots (n = 270).", ("29", 7, 4, "helv"), " The others rowed"], False),
        (["The depth is d", ("2", 7, 4, "helv"), " = 2 + x in all ports"], True),
    ],
)
def test_a_statistic_needs_no_model(runs, is_maths):
    write_runs(page := new_page(), 40, 50, runs)
    assert read(page, with_regions=False).lines[0].usable != is_maths


@pytest.mark.parametrize(
    ("first", "whole"), [("A tide data-", "A tide dataset"), ("A two-way data-", "A two-way data-set")]
)
def test_a_soft_hyphen_is_real_in_a_font_that_maps_all_hyphens_so(first, whole):
    page = new_page()
    write_mapped(page, (40, 50), first, {"-": "\xad"})
    page.insert_text((40, 63), "set", fontname="tiro")
    assert paragraph_texts(read(page).lines) == (whole,)


def test_right_to_left_text_is_only_a_best_effort():
    page = new_page()
    page.insert_htmlbox((40, 40, 360, 100), "<p dir='rtl'>שלום עולם</p>")
    layer = read(page)
    assert not sound(layer)
    assert ["right to left" in part.needs_model for part in layer.regions] == [True]
    assert "שלום" in said(layer)[0]


def test_fake_bold_appears_once():
    page = new_page()
    for shift in (0, 0.3):
        page.insert_text((40 + shift, 50), "Tide table 11")
    for place, letter in enumerate("Hull"):
        for shift in (0, 0.3):
            page.insert_text((40 + 6.6 * place + shift, 90), letter, fontname="cour")
    assert sound(read(page)) == ["Tide table 11", "Hull"]


def test_separate_accents_are_composed():
    page = new_page()
    page.insert_text((40, 50), "x")
    shown = rb"[(G) -110 (\250) 443 (odel, caf) -110 (\264) 443 (e ) -110 (`) 443 (a la x^2)]"
    page.parent.update_stream(page.get_contents()[0], b"BT /helv 11 Tf 40 350 Td %s TJ ET" % shown)
    assert sound(read(page)) == ["Gödel, café à la x^2"]


def test_narrow_spaces_part_words_and_letter_spacing_does_not():
    page = new_page()
    page.insert_text((40, 50), "x")
    stream = b"BT /helv 11 Tf 40 350 Td [(Depth) -130 (of) -130 (water)] TJ 0 -40 Td 1.4 Tc (HARBOUR) Tj ET"
    page.parent.update_stream(page.get_contents()[0], stream)
    assert sound(read(page)) == ["Depth of water", "HARBOUR"]


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (b"3.3 Tc (HARBOUR WORKS 2031) Tj", "HARBOUR WORKS 2031"),
        (b"2 Tc [(HAFENW) 80 (ACHE) -300 (KIEL)] TJ", "HAFENWACHE KIEL"),
        (b"1 Tc [(Ha) -30 (rbour)] TJ", "Harbour"),
        (b"(It is ) Tj 3 Tc (never) Tj 0 Tc ( shut) Tj", "It is never shut"),
        (b"(T I D E   T A B L E) Tj", "TIDE TABLE"),
        (b"(Take x y z or a b c d) Tj", "Take x y z or a b c d"),
        (b"[(Play) -300 (C) -300 (A) -300 (G) -300 (E) -300 (now)] TJ", "Play C A G E now"),
        (b"3 Tc (TEL 0123 456) Tj", "TEL 0123 456"),
        (b"4 Tc (ABCDE) Tj", "A B C D E"),
        (b"4 Tc (YNYYN) Tj", "Y N Y Y N"),
        (b"4 Tc (12345) Tj", "1 2 3 4 5"),
    ],
)
def test_letter_spaced_words_are_closed_up_and_lone_letters_are_not(shown, text):
    (page := new_page()).insert_text((40, 50), "x")
    page.parent.update_stream(page.get_contents()[0], b"BT /helv 11 Tf 40 350 Td %s ET" % shown)
    assert sound(read(page, with_regions=False)) == [text]


@pytest.mark.parametrize(
    ("capital", "rest", "whole"),
    [
        ("T", "he", "The"),
        ("A", "fter", "After"),
        ("A", "cross", "Across"),
        ("A", "harbour", "A harbour"),
        ("I", "walked", "I walked"),
        ("\u201cW", "hen", "\u201cWhen"),
    ],
)
def test_a_drop_capital_begins_the_first_line(capital, rest, whole):
    words = [
        Word(capital, (0, 0, 28, 34), 40, 34, line=0, spaced=False),
        Word(rest, (31, 2, 60, 12), 10, 10, line=1, spaced=False),
        Word("tide", (31, 26, 60, 36), 10, 34, line=2, spaced=False),
    ]
    assert [line.text for line in find_lines(words)] == [whole, "tide"]


def test_a_decimal_point_with_a_replacement_text_does_not_part_its_number():
    def glyphs(*placed):
        span = {"size": 6, "char_flags": 0, "ascender": 1}
        return [Glyph(text, left, 0, right, 0, 0, span, (left, 0)) for text, left, right in placed]

    for space_end, said_as in [(5, "2.6"), (7, "2. 6")]:
        line = glyphs(
            ("2", 0, 3.3), (".", 3.3, 3.3), (" ", 3.3, space_end), ("6", space_end, space_end + 3.3)
        )
        assert "".join(glyph.text for glyph in repaired(line)) == said_as


def test_an_underscore_drawn_as_a_rule_is_kept():
    page = new_page()
    page.insert_text((40, 50), "tide", fontsize=10)
    page.draw_rect((56.6, 49.8, 59.6, 50.2), fill=(0, 0, 0), color=None)
    page.insert_text((59.8, 50), "table", fontsize=10)
    assert sound(read(page)) == ["tide_table"]


def test_scripts_do_not_fuse_into_numbers():
    page = new_page()
    up, down = (7, 4, "helv"), (7, -2, "helv")
    runs = [
        "In 1999",
        ("4", *up),
        " some 10",
        ("3", *up),
        " tons of CO",
        ("2", *down),
        " on the 5",
        ("th", *up),
    ]
    write_runs(page, 40, 50, runs)
    layer = read(page)
    assert sound(layer) == said(layer) == ["In 1999$^{4}$ some 10$^{3}$ tons of CO$_{2}$ on the 5th"]
    assert layer.regions[0].needs_model is None


def test_a_raised_digit_of_full_size_does_not_join_the_figure_before_it():
    page = new_page()
    write_runs(page, 40, 50, ["The fee was 120", ("3", 10, 4, "helv"), " in that year"])
    assert said(read(page)) == ["The fee was 120$^{3}$ in that year"]


@pytest.mark.parametrize(("ink", "raised"), [((6.8, 2.6), "84"), ((6.8, 0), ""), ((6.8, 4), "")])
def test_a_fonts_own_raised_figures_are_a_superscript(ink, raised):
    span, inks = {"size": 10}, [(6.8, 0)] * 4 + [ink] * 2
    glyphs = [
        Glyph(text, 5 * n, 100 - top, 5 * n + 5, 100 - bottom, 100, span, (5 * n, 100))
        for n, (text, (top, bottom)) in enumerate(zip("179684", inks, strict=True))
    ]
    assert "".join(g.text for g in repaired(glyphs) if g.baseline < 99 and g.span["size"] < 8) == raised


def test_the_text_after_a_large_low_bullet_is_no_superscript():
    write_runs(page := new_page(), 40, 100, [("*", 12, -2, "helv"), " Mind the tide"])
    assert sound(read(page, with_regions=False)) == ["* Mind the tide"]


def test_a_space_that_takes_no_room_parts_nothing():
    words = [
        Word(text, (left, 0, left + 20, 10), line=left, font="Serif")
        for text, left in (("fees", 0), (".", 20))
    ]
    assert find_lines(words)[0].text == "fees."


def test_a_small_fraction_is_mathematics():
    write_runs(page := new_page(), 40, 100, ["The tide fell by ", ("3", 7, 4, "helv")])
    write_runs(
        page,
        40 + pymupdf.get_text_length("The tide fell by ", fontsize=10),
        100,
        [("4", 7, -3, "helv"), " of a fathom."],
    )
    assert [region.needs_model for region in read(page).regions] == [MATHS]


def test_it_needs_no_torch():
    script = "import sys, layer_pages as p; assert p.read(p.with_prose(p.new_page())).regions"
    here = f"import sys; sys.path[:0] = {sys.path!r}"
    subprocess.run([sys.executable, "-c", f"{here}; {script}; assert 'torch' not in sys.modules"], check=True)


def test_vertical_writing_mode_has_boxes_on_its_ink_and_does_not_turn_the_page():
    (page := new_page()).insert_text((300, 50), "朝早く港へ行くと漁師たちは網を直していた", fontname="japan")
    page.parent.xref_set_key(page.get_fonts()[0][0], "Encoding", "/UniJIS-UTF16-V")
    page.insert_text((100, 50), "Oban", rotate=270)
    layer = read(page, zoom=1)
    column = union(line.box for line in layer.lines if line.text != "Oban")
    assert layer.turn == 0
    assert column[1::2] == pytest.approx((50, 50 + 20 * 11), abs=3)
