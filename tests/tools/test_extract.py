"""`ocr extract`, with a stand-in for GLM-OCR."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from assembled_pages import assembled, block
from stand_ins import make_image, make_pdf, reply_of, shade_of

import ocrcli
from ocrcli.tools.extraction.page_text import PageText

pytestmark = pytest.mark.usefixtures("drawing_here")

PAGE = "Invoice INV-204 from Ely Rope Ltd\n\nRope 12 at $1,020.50\n\nTotal $12,246.00"
SCHEMA = {
    "type": "object",
    "required": ["number", "total"],
    "properties": {
        "number": {"type": "string"},
        "total": {"type": "number"},
        "due": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "note": {"type": "string"},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
    },
    "$defs": {
        "line": {"type": "object", "properties": {"name": {"type": "string"}, "count": {"type": "integer"}}}
    },
}


@pytest.fixture
def extract(ocr, reader):
    def run(answers, schema=SCHEMA, *flags, encoding="utf-8"):
        def script(request):
            if "JSON" not in request.instruction:
                return reply_of(PAGE)
            run.prompt, answer = request.instruction, answers[shade_of(request)]
            return reply_of(answer if isinstance(answer, str) else f"```json\n{json.dumps(answer)}\n```")

        reader.script = script
        Path("s.json").write_text(schema if isinstance(schema, str) else json.dumps(schema), encoding)
        outcome = ocr(
            "extract",
            make_pdf("a.pdf", range(len(answers))),
            "--schema",
            "s.json",
            "--layout",
            "none",
            *flags,
        )
        outcome.json = json.loads(outcome.out or "{}")
        outcome.flags = {flag["path"]: flag["reason"] for flag in outcome.json.get("flags", ())}
        return outcome

    return run


def test_a_schema_becomes_the_models_template_and_the_answer_gets_its_types(extract):
    lines = [{"name": "Rope", "count": "12"}, {"name": "", "count": ""}]
    outcome = extract([{"number": "INV-204", "total": "$12,246.00", "due": "", "note": "", "lines": lines}])
    template = {"number": "", "total": "", "due": "", "note": "", "lines": [{"name": "", "count": ""}]}
    assert extract.prompt == f"请按下列JSON格式输出图中信息:\n{json.dumps(template, indent=4)}"
    assert outcome.json["fields"] == {
        "number": "INV-204",
        "total": 12246,
        "due": None,
        "lines": [{"name": "Rope", "count": 12}],
    }
    assert (outcome.code, outcome.json["valid"], outcome.flags, Path("output").exists()) == (
        0,
        True,
        {},
        False,
    )


def test_each_value_that_is_not_on_the_page_is_flagged(extract):
    answer = {
        "number": "INV-20",
        "total": 2246,
        "note": "ely rope LTD",
        "lines": [{"name": "Tar", "count": 12}],
    }
    outcome = extract([answer])
    assert (outcome.code, [*outcome.flags]) == (0, ["/number", "/total", "/lines/0/name"])
    assert "warning: /total: it is not in the page's text" in outcome.err
    assert extract([answer], SCHEMA, "--strict").code == 1


@pytest.mark.parametrize(
    ("answer", "path", "reason"),
    [
        ({"number": "INV-204", "total": ""}, "", "'total' is a required property"),
        ({"number": "INV-204", "total": "Total"}, "/total", "not of type 'number'"),
        ({"number": "INV-204", "total": 12, "lines": {"name": "Rope"}}, "/lines", "not of type 'array'"),
    ],
)
def test_an_answer_that_does_not_fit_the_schema(extract, answer, path, reason):
    outcome = extract([answer])
    assert (outcome.code, outcome.json["valid"]) == (1, False)
    assert reason in outcome.flags[path]


def test_pages_are_merged_and_a_cut_reply_or_a_conflict_is_flagged(extract):
    template = {"type": "", "total": 0, "lines": [""]}
    answers = [
        {"type": "Invoice", "total": "", "lines": ["Rope"]},
        {"type": "Rope", "total": "12", "lines": ["Ely"]},
        '{"type": "Inv',
    ]
    outcome = extract(answers, template, encoding="utf-16")
    assert outcome.json["fields"] == {"type": "Invoice", "total": 12, "lines": ["Rope", "Ely"]}
    assert (outcome.code, outcome.flags["/type"]) == (1, "page 2 gives another value")
    assert "page 3 is missing, cut off" in outcome.flags[""]


@pytest.mark.parametrize(
    ("schema", "flags", "message"),
    [
        (SCHEMA, ["-m", "granite-docling"], "granite-docling cannot extract fields. Use -m glm-ocr."),
        ('{"total": "",}', [], "Cannot read --schema s.json"),
        ([], [], "must be a JSON object"),
        ({"type": "array"}, [], 'an object with "properties"'),
        ({"type": "object", "properties": {"a": {"type": "text"}}}, [], "at $.properties.a.type"),
        ({"type": "object", "properties": {"a": {"$ref": "other.json"}}}, [], "not in the file"),
        ({"type": "object", "properties": {"a": {"$ref": "#"}}}, [], "refers to itself"),
    ],
)
def test_bad_usage_loads_no_model(extract, reader, schema, flags, message):
    outcome = extract([{}], schema, *flags)
    assert (outcome.code, reader.loads) == (2, 0)
    assert message in outcome.errors[0]


@pytest.mark.parametrize(
    ("page", "printed", "number"),
    [
        ("9.50", "1,234", "1234"),
        ("9,50", "1,234", "1.234"),
        ("9,50", "1.234", "1234"),
        ("", "1.234,50 EUR", "1234.5"),
        ("", "1 234,5", "1234.5"),
        ("", "Rs. 1,23,456", "123456"),
        ("", "0,125", "0.125"),
        ("", "($12)", "-12"),
        ("", "-$0.50", "-0.5"),
        ("", "12.03.2024", None),
        ("", "1,200.00- EUR", "-1200"),
        ("", "12 kg", "12"),
        *(("", text, None) for text in ("5k", "5K USD", "$5M+", "5 lakh", "10²", "12 (net)", "INV-204")),
        ("", ".5", None),
    ],
)
def test_amounts_as_they_are_printed(page, printed, number):
    assert PageText(assembled([block(page)])).number(printed) == (number and Decimal(number))


def test_signs_endings_and_unsure_separators():
    page_text = PageText(assembled([block("Иванова paid 50 and (7) for INV-204A, 12.500 € in all, for 3kg")]))
    found = [
        value for value in ("Иванов", "иванова", "INV-204", "3", 50, -50, -7, -204) if page_text.has(value)
    ]
    assert (found, page_text.is_ambiguous("12.500 €")) == (["иванова", "3", 50, -7], True)


def test_it_runs_through_the_engine_and_says_when_the_reply_is_no_json(tiny):
    options = {"model": tiny("glm-ocr"), "layout": "none", "max_tokens": 4}
    extraction = ocrcli.extract(make_image("a.png"), {"total": ""}, **options)
    assert (extraction.valid, extraction.fields) == (False, {"total": None})
    assert extraction.flags[0].value
