"""Which cells become numbers in a workbook, and with what value and format."""

import re
from decimal import Decimal

import pytest
from assembled_pages import assembled, table
from hypothesis import given
from hypothesis import strategies as st

from ocrcli.writers.office.numbers import numbers_in
from ocrcli.writers.tables import tables_of


def numbers(rows):
    return numbers_in(*tables_of(assembled([table(rows)])))


def column(*texts, title="Amount"):
    found = numbers([["Item", title], *(["Crate", text] for text in texts)]).by_place
    return [float(found[row, 1].value) if (row, 1) in found else None for row in range(1, len(texts) + 1)]


@pytest.mark.parametrize(
    "cells",
    [
        {"1,234": 1234, "2.5": 2.5},
        {"1,234": 1.234, "2,5": 2.5},
        {"1.234": 1234, "1.234,50": 1234.5},
        {"1.234": 1.234, "0.125": 0.125},
        {"1,234": None, "5,678": None, "12": 12},
        {"1,234": 1234, "567": 567},
        {"1.234": 1234, "567": 567, "890": 890},
        {"12.345": None, "1.234": None, "250": 250},  # a mean, a deviation and a count
        {"33,333": None, "66,667": None, "100": 100},
        {"$1,234": 1234, "5,678": 5678},
        {"1\u2009234": 1234, "12\u202f345,6": 12345.6, "1\u00a0000\u00a0000": 1e6},
        {"1'234.50": 1234.5, "12,34,567": 1234567, "₹1,00,000.00": 1e5},
        {"100 200": None, "1,234.5": 1234.5},
        {"1.5": None, "2,5": None, "1,234": None, "1,234.56": 1234.56},
        {"1.5": 1.5, "2.5": 2.5, "3.5": 3.5, "4.5": 4.5, "1,2": None, "1,234": None},
        {"-5": -5, "\u22126.5": -6.5, "\u2013 7": -7, "+8": 8, "-$9": -9, "$-10": -10, ".5": 0.5},
        {"(1,200.00)": -1200, "300.00": 300, "$(5)": -5, "(7%)": -0.07},
        {"(0.5)": None, "-1.5": -1.5},
        {"(0.5)": None, "(0.7)": None},
        {"7%": 0.07, "12,5 %": 0.125, "3,10 €": 3.1, "CHF 20": 20},
        {"12.5*": 12.5, "125$^{1}$": 125, "3.5$^{a,b}$": 3.5, "10$^{3}$": None, "12a": None},
        {"007": None, "120": None},
        {"08": None, "12.5": 12.5, "7": 7},
        {"4.107": None, "24,137": 24137, "2.5": 2.5},
        {"123456789": 123456789, "4915112345678": None, "1,234,567,890,123,456": None},
        {"0.1234567890123456": None, "999,999,999,999,999": 999_999_999_999_999},
        dict.fromkeys(
            ["12.03.2020", "2020-03-12", "3/4", "1-2", "1E5", "<5", "12:30", "1.", "(5", "--5", "-"]
        ),
    ],
    ids=" ".join,
)
def test_a_figure_is_a_number_only_where_its_table_leaves_no_doubt(cells):
    assert column(*cells) == [*cells.values()]


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("2019", "0"),
        ("1,234.50", "#,##0.00"),
        ("12.0%", "0.0%"),
        ("$1,200.00", '"$"#,##0.00'),
        ("($5)", '"$"0;"($"0")"'),
        ("0.45***", '0.00"***"'),
        ("-0.0", '0.0;"-"0.0;"-"0.0'),
    ],
)
def test_the_format_shows_what_was_printed(text, format):
    assert numbers([["Item", "Sum"], ["Crate", text], ["Box", "5"]]).by_place[1, 1].format == format


def test_codes_and_a_header_of_years_stay_text():
    assert column("10115", title="Zip code") == column("10115", title="Invoice no.") == [None]
    assert column("10115", title="Number of invoices") == [10115]
    assert [*numbers([["", "2023", "2024"], ["Sales", "5", "6"]]).by_place] == [(1, 1), (1, 2)]


def test_a_first_row_of_figures_is_summed_with_the_rest():
    assert [*numbers([["Tea", "2.50"], ["Cake", "3.00"]]).by_place] == [(0, 1), (1, 1)]


def test_numbered_rows_say_nothing_of_the_separators():
    found = numbers([["Nr", "Betrag"], ["1.1", "1.234"], ["1.2", "5.678"]])
    assert [*found.unclear] == [(1, 1), (2, 1)]


def test_standard_errors_are_not_negative():
    found = numbers([["", "Wage"], ["Age", "0.45"], ["", "(0.05)"], ["Height", "0.10"], ["", "(0.02)"]])
    assert [*found.unclear] == [(2, 1), (4, 1)]


@given(st.lists(st.text("0123456789" * 2 + ".,' -(%)$", min_size=1, max_size=20), min_size=1, max_size=3))
def test_no_digit_changes(texts):
    for (row, _), number in numbers([["Item", "Sum"], *(["Crate", t] for t in texts)]).by_place.items():
        kept = Decimal(repr(float(number.value))).normalize().as_tuple().digits
        assert "".join(map(str, kept)).strip("0") == re.sub(r"\D", "", texts[row - 1]).strip("0")
