"""A VLM's reading of a scan is settled against the line reader's words, or its word is doubted."""

import random

import pytest
from scanned import PAGE, box, grid, line, paragraph, scanned, with_reply, written

from ocrcli.core.document import rows_of
from ocrcli.core.lines import paragraph_texts
from ocrcli.core.spellings import LINE_END
from ocrcli.core.words import GAP
from ocrcli.pipeline.cross_check.page import cross_check, settle_reading

FIRST = ["The harbour was sounded at low tide", "and the depths were all entered in", "the pilot's own log."]
SECOND = ["Both buoys had drifted to the north", "of their marks by about 140 metres."]
ONE, TWO = " ".join(FIRST), " ".join(SECOND)
ROWS = [["Tank", "Apple", "Litres"], ["One", "Russet", "640"], ["Two", "", "415"], ["Three", "Codlin", "980"]]


def check(context, *readings, **options):
    return cross_check(context, readings, context.scan.lines, **options)


def outcome(context, *readings, **options):
    checked = check(context, *readings, **options)
    return [reading.text for reading in checked.readings], [doubt.reason for doubt in checked.doubts]


def two_paragraphs(**options):
    return scanned(paragraph(FIRST), paragraph(SECOND, 4), **options)


def rows_in(reading):
    return [[cell.text for cell in row] for row in rows_of(reading.blocks[0].cells)]


@pytest.mark.parametrize(
    ("printed", "text"),
    [
        (['"Fine," he said - twice'], "\u201c\ufb01ne,\u201d he said\u2014twice"),
        (["an exam-", "ple of it"], "an example of it"),
        (["DIV.NAME/NO:107 Total:9.00"], "DIV. NAME / NO: 107 Total : 9.00"),
        (["Balance - 12.50 on 3-4 May"], "Balance \u221212.50 on 3\u20134 May"),
        (["It cost 12 500 in all"], "It cost 12,500 in all"),
        (["where x2 + y2 is even"], "where $x^{2} + y^{2}$ is even"),
        (["so that Ea3b holds"], r"so that $\sum_i \alpha_i \beta$ holds"),
        (["港口的船只在", "清晨出发"], "港口的船只在清晨出发\u3002"),
    ],
)
def test_a_difference_of_style_changes_nothing(printed, text):
    checked = check(scanned(paragraph(printed)), written(text))
    assert ([(r.text, r.is_confirmed) for r in checked.readings], checked.doubts) == ([(text, True)], [])


@pytest.mark.parametrize(
    ("printed", "text", "settled"),
    [
        ("sur une île déserte", "sur une « âle » déserte", "sur une « île » déserte"),
        ("Total 1,250.00 due", "Total 1,280.00 due", None),
        ("Total 12.50 due", "Total 1250 due", None),
        ("Total 112.50 due", "Total 12.50 due", None),
        ("Rate .75 today", "Rate 75 today", None),
        ("Visa -538.00 paid", "Visa 538.00 paid", None),
        ("Paid £40 in cash", "Paid $40 in cash", None),
        ("He shall not be liable", "He shall be liable", None),
        ("He shall be liable", "He shall not be liable", None),
        ("NOTICE TO MARINERS", "notice TO mariners", None),
        ("港口的船只在清晨出发", "港口的船只在青晨出发", None),
        ("In 168o the S1ip was built", "In 1680 the Slip was built", "In 1680 the Slip was built"),
        ("a TAX INV[IO]ICE here", "a TAX INVOICE here", "a TAX INVOICE here"),
    ],
)
def test_evidence_settles_a_word(printed, text, settled):
    assert outcome(scanned(line(printed, 0)), written(text)) == ([settled or printed], [])


def test_a_number_that_evidence_leaves_open_is_doubted_with_its_box_and_both_readings():
    printed = line("Pay 1[38]0.00 by Friday", 0)
    (doubt,) = check(scanned(printed), written("Pay 180.00 by Friday")).doubts
    assert doubt.reason == 'a number differs: the VLM has "180.00" and the line reader "130.00"'
    assert (doubt.bbox, doubt.text, doubt.other) == (printed.words[1].box, "180.00", "130.00")


@pytest.mark.parametrize(("logprob", "number"), [(-0.001, "180.00"), (-3, "130.00")])
def test_the_vlms_own_confidence_counts(logprob, number):
    context = with_reply(scanned(line("Pay 1[38]0.00 by Friday", 0)), "Pay 180.00 by Friday", logprob)
    assert outcome(context, written("Pay 180.00 by Friday"))[0] == [f"Pay {number} by Friday"]


@pytest.mark.parametrize("places", [(box(0, 2), box(4, 5)), (box(20, 22), box(30, 31)), (PAGE, PAGE)])
def test_order_is_the_vlms_and_boxes_may_be_off_or_missing(places):
    checked = check(two_paragraphs(), written(TWO.replace("140", "190"), places[1]), written(ONE, places[0]))
    assert ([reading.text for reading in checked.readings], checked.doubts) == ([TWO, ONE], [])
    assert checked.readings[0].blocks[0].bbox[1] == box(4)[1]


@pytest.mark.parametrize(
    "texts",
    [
        [ONE, TWO, TWO],
        [ONE, f"{SECOND[0]} {TWO}"],
        [ONE, TWO, "Printed by order of the council"],
        [f"{FIRST[0]} {FIRST[2]}", TWO],
        [f"{FIRST[1]} {FIRST[2]}", SECOND[0]],
        [ONE],
        [TWO],
        [],
    ],
)
def test_doubled_invented_and_skipped_text_is_mended(texts):
    assert outcome(two_paragraphs(), *map(written, texts)) == ([ONE, TWO], [])


def test_a_reading_stands_for_the_ink_of_the_lines_that_it_took_in():
    context = scanned(paragraph(FIRST))
    (reading,) = check(context, written(FIRST[0], box(0))).readings
    assert sorted(reading.parts) == sorted(own.box for own in context.scan.lines)


def test_each_printed_line_is_claimed_once():
    rent = "Locker rent 2500.00 received"
    context = scanned(*(paragraph([rent], row) for row in range(8)))
    assert outcome(context, *(written(rent) for _ in range(12))) == ([rent] * 8, [])


def test_an_amount_is_settled_against_the_one_in_its_place_and_not_against_its_double():
    context = scanned(line("Total", 0), line("8.00", 0, 30), line("Cash", 1), line("9.00", 1, 30))
    amounts = written("9.00", box(0, left=30)), written("9.00", box(1, left=30))
    labels = written("Total", box(0, right=9)), written("Cash", box(1, right=9))
    assert outcome(context, *labels, *amounts) == (["Total", "Cash", "8.00", "9.00"], [])


def test_a_word_that_is_broken_across_a_footnote_stays_whole():
    parts = (
        paragraph(["It was an exam-"]),
        paragraph(["1 See the appendix."], 9),
        paragraph(["ple to all."], 0, 40),
    )
    texts = ["It was an example to all.", "1 See the appendix."]
    assert outcome(scanned(*parts), *map(written, texts)) == (texts, [])


def test_a_skipped_line_that_ends_in_a_hyphen_is_joined_to_the_next():
    context = scanned(paragraph(["The harbour was sounded", "by the harbour pi-", "lot at low tide."]))
    (text,), _ = outcome(context, written("The harbour was sounded lot at low tide."))
    assert text == f"The harbour was sounded by the harbour pi-{LINE_END}lot at low tide."


@pytest.mark.parametrize("place", [box(8), PAGE])
@pytest.mark.parametrize(
    ("seen", "text", "kind"),
    [
        (None, "Call the harbour master", "text"),
        (line("Cnll tn hvrbr mstv", 8, chance=0.4), "Call the harbour master", "text"),
        (
            line("PECTOPAH OTKPbIT", 8),
            "\u0420\u0435\u0441\u0442\u043e\u0440\u0430\u043d \u0436\u0434\u0451\u0442",
            "text",
        ),
        (line("E=Jf(x)dx", 8), r"E = \int_a^b f(t) \, dt", "formula"),
    ],
)
def test_what_the_line_reader_cannot_read_stands_as_the_vlm_has_it(seen, text, kind, place):
    context = scanned(paragraph(FIRST), *[seen] * bool(seen), unread=[box(8, right=22)] * (not seen))
    readings = check(context, written(ONE, box(0, 2)), written(text, place, kind)).readings
    assert [reading.text for reading in readings] == [ONE, text]
    assert readings[0].is_confirmed
    assert seen or not readings[1].is_confirmed


def test_writing_that_the_line_reader_passed_over_is_the_vlms_or_else_reported():
    printed = line(f"Signed on Monday by {GAP} for the harbour board", 0)
    text = printed.text.replace(GAP, "Ann")
    assert outcome(scanned(printed, unread=[printed.words[4].box] * 3), written(text)) == ([text], [])
    assert check(scanned(printed), written(text.replace("Ann ", ""))).illegible == [printed.words[4].box]


def test_a_formula_keeps_no_prose_out_and_its_numbers_are_checked():
    context = scanned(line("y = 250 x", 0), line("toutes choses restant égales", 1))
    texts, doubts = outcome(context, written(r"y = 280 \, x", box(0, 1), "formula"))
    assert texts == [r"y = 280 \, x", "toutes choses restant égales"]
    assert doubts == ['a number differs: the line reader has "250"']


def test_a_skipped_line_that_is_illegible_is_reported_and_not_brought_in():
    scrawl = line("Cnll tn hvrbr", 8, chance=0.4)
    checked = check(scanned(paragraph(FIRST), scrawl), written(ONE))
    assert ([reading.text for reading in checked.readings], checked.illegible) == ([ONE], [scrawl.box])


def test_a_diagrams_words_are_kept_with_its_figure():
    context = scanned(paragraph(FIRST), paragraph(["Pump", "Valve"], 6, kind="figure"))
    _, figure = check(context, written(ONE, box(0, 2)), written("", box(5, 9), "figure")).readings
    assert [(block.type, block.content) for block in figure.blocks] == [("figure", "Pump Valve")]


@pytest.mark.parametrize(
    ("lines", "kind"),
    [(["Club ledger (June)", "Rent 25.00"], "text"), (["Total = rent(june);", "Show(Total);"], "code")],
)
def test_a_listing_of_prose_is_text(lines, kind):
    (reading,) = check(scanned(paragraph(lines)), written("\n".join(lines), kind="code")).readings
    assert (reading.blocks[0].type, reading.text.split()) == (kind, " ".join(lines).split())


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [*ROWS[:3], ["Three", "Codlin", "930"]],
        [*ROWS, ROWS[-1]],
        [*ROWS[:2], ROWS[3]],
        ROWS[:3],
        [row[::2] for row in ROWS],
        [*ROWS[:2], ["Two", "415", ""], ROWS[3]],
        [ROWS[0], ["One", "Russet", "415"], ["Two", "", "640"], ROWS[3]],
        [["", ""]],
    ],
)
def test_a_table_comes_out_as_it_is_printed(rows):
    checked = check(scanned(grid(ROWS)), written(rows, box(0, 3)))
    assert ([*map(rows_in, checked.readings)], checked.doubts) == ([ROWS], [])


def test_a_table_with_no_grid_of_its_own_is_refilled():
    rows = [*ROWS[:2], ["Two", "", ""], ROWS[3]]
    (table,) = check(scanned((grid(ROWS)[0], None)), written(rows, box(0, 3))).readings
    assert rows_in(table) == ROWS


def test_a_table_that_cannot_be_mended_keeps_its_words_and_is_doubted():
    texts, doubts = outcome(scanned((grid(ROWS)[0], None)), written([*ROWS[:2], ROWS[3]], box(0, 3)))
    assert texts == [" ".join(filter(None, row)) for row in ROWS]
    assert doubts == ["a table's rows and columns do not match its words"]


def test_a_cell_that_the_line_reader_missed_stands():
    missed = [*ROWS[:2], ["Two", "7", "415"], ROWS[3]]
    (table,) = check(
        scanned(grid(ROWS), unread=[box(2, left=12, right=13)]), written(missed, box(0, 3))
    ).readings
    assert rows_in(table) == missed


def test_no_repair_reports_and_changes_nothing():
    texts = [ONE.replace("low", "high"), "Printed by order of the council"]
    kept, doubts = outcome(two_paragraphs(no_repair=True), *map(written, texts))
    assert kept == texts
    assert [doubt[:22] for doubt in doubts] == [
        "a word differs: the VL",
        '"Printed by order of t',
        "text is missing that t",
    ]


def test_a_task_that_asks_for_a_table_does_not_miss_the_rest():
    context = scanned(paragraph(FIRST), grid(ROWS, 5))
    checked = check(context, written([*ROWS[:2], ROWS[3]]), adds_lines=False)
    assert [*map(rows_in, checked.readings)] == [ROWS]


def test_a_region_is_settled_alone():
    context = two_paragraphs()
    lines = context.scan.lines[3:]
    reading, doubts = settle_reading(context, written(SECOND[1].replace("140", "190"), box(4, 5)), lines)
    assert (reading.text, doubts) == (TWO, [])


def test_the_lines_are_a_draft_in_paragraphs():
    context = scanned(paragraph(FIRST), paragraph(SECOND, 0, 50), grid(ROWS[:2], 5))
    assert paragraph_texts(context.draft_lines) == (ONE, TWO, *ROWS[0], *ROWS[1])


@pytest.mark.parametrize("seed", range(20))
def test_whatever_goes_wrong_each_printed_word_comes_out_once(seed):
    chance = random.Random(seed)
    words = f"{ONE} {TWO} 9.00 12 12 0.50".lower().replace(".", "", 2).split()
    printed = [[" ".join(chance.choices(words, k=7)) for _ in range(4)] for _ in range(6)]
    texts = []
    for lines in chance.sample(printed, len(printed)):
        copies = [own for own in lines for _ in range(chance.choice([0, 1, 1, 1, 1, 2]))]
        texts.append(
            " ".join(w.replace("e", "c") if chance.random() < 0.1 else w for w in " ".join(copies).split())
        )
    context = scanned(*(paragraph(lines, 5 * number) for number, lines in enumerate(printed)))
    settled, _ = outcome(context, *map(written, filter(None, texts)))
    assert sorted(" ".join(settled).split()) == sorted(" ".join(map(" ".join, printed)).split())


def test_a_number_that_the_vlm_split_between_blocks_is_made_whole():
    context = scanned(line("Total", 0), line("74.06", 0, 30))
    assert outcome(context, written("Total"), written("74"), written("06")) == (["Total", "74.06"], [])


def test_a_notes_mark_that_the_line_reader_dropped_is_kept():
    context = with_reply(scanned(line("as the survey shows", 0)), "as the survey2 shows", -0.001)
    assert outcome(context, written("as the survey2 shows"))[0] == ["as the survey2 shows"]
