"""What a run may replace: files beside a named one, fuller results, and results made from corrections."""

import json
from pathlib import Path

import pytest
from stand_ins import element, make_image, make_pdf, reply_of, shade_of, tree

import ocrcli

pytestmark = pytest.mark.usefixtures("drawing_here")
FIGURE = "report_figures/page-1-figure-1.png"


@pytest.fixture
def with_figures(reader):
    reader.script = lambda request: reply_of(element("picture", "") + element("text", shade_of(request)))


def contents(folder="output"):
    return {name: Path(folder, name).read_bytes() for name in tree(folder)}


def correct(file, old="shade 20", new="corrected"):
    Path(file).write_text(Path(file).read_text().replace(old, new))


@pytest.mark.parametrize("theirs", ["report.pdf", FIGURE])
def test_only_the_named_file_is_replaced_unasked(ocr, reader, with_figures, theirs):
    command = ("run", make_image("a.png"), "-o", "report.md", "-f", "md", "-f", "pdf")
    Path(theirs).parent.mkdir(exist_ok=True)
    Path(theirs).write_bytes(b"mine")
    outcome = ocr(*command)
    assert (outcome.code, reader.loads, Path(theirs).read_bytes()) == (1, 0, b"mine")
    assert f"{theirs} is there already, and not by ocr. Move it, or give --overwrite" in outcome.errors[0]
    assert ocr(*command, "--overwrite").code == 0
    assert Path(theirs).read_bytes() != b"mine"


@pytest.mark.parametrize("edited", ["report.txt", FIGURE])
def test_a_rerun_replaces_its_own_files_beside_a_named_one_until_they_are_edited(ocr, with_figures, edited):
    Path("report.md").write_text("named")
    for shade in (1, 2):
        assert ocr("run", make_image("a.png", shade), "-o", "report.md", "-f", "md,txt").code == 0
        assert (
            Path("report.md").read_text().split()[-1] == Path("report.txt").read_text().strip() == str(shade)
        )
    Path(edited).write_text("edited")
    assert "was changed" in ocr("run", "a.png", "-o", "report.md", "-f", "md,txt").errors[0]
    assert Path(edited).read_text() == "edited"


def test_a_file_that_appears_beside_the_named_one_during_the_reading_is_safe(ocr, reader):
    reader.script = lambda _: Path("r.txt").write_text("mine") and reply_of(element("text", "ours"))
    assert ocr("run", make_image("a.png"), "-o", "r.md", "-f", "md,txt").code == 1
    assert (Path("r.txt").read_text(), Path("r.md").exists()) == ("mine", False)


def test_a_named_file_alone_leaves_no_record_and_takes_any_pages(ocr, reader):
    for flags in ([], ["--pages", "2"]):
        ocr("run", make_pdf("a.pdf"), "-o", "out/r.md", *flags)
    assert [(file.name, file.read_text()) for file in Path("out").iterdir()] == [("r.md", "shade 20\n")]


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_part_gets_its_own_name_and_figures(ocr, with_figures, flags):
    ocr("run", make_pdf("a.pdf"), "-f", "md,json")
    whole = contents()
    for _ in range(2):
        outcome = ocr("run", "a.pdf", "--pages", "2", "-q", *flags)
        assert (outcome.code, "The result is in output/a.pages-2.md" in outcome.err) == (0, True)
    assert contents().items() >= whole.items()
    assert contents().keys() - whole.keys() == {"a.pages-2.md", "a.pages-2_figures/page-2-figure-1.png"}
    assert "(a.pages-2_figures/page-2-figure-1.png)" in Path("output/a.pages-2.md").read_text()


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (["2", "2", "1-2", "1-"], {"a.md": "10 20 30"}),
        (["1-", "3,1-2", "1-9"], {"a.md": "10 20 30"}),
        (["1-2", "2-"], {"a.md": "10 20", "a.pages-2-end.md": "20 30"}),
        (["1-", "3, 1", "1,3"], {"a.md": "10 20 30", "a.pages-1,3.md": "10 30"}),
    ],
)
def test_a_result_is_replaced_only_by_one_with_all_its_pages(ocr, reader, runs, expected):
    make_pdf("a.pdf")
    for pages in runs:
        assert ocr("run", "a.pdf", "--pages", pages).code == 0
    assert {name: " ".join(text.decode().split()[1::2]) for name, text in contents().items()} == expected


def test_a_part_of_a_saved_result_gets_its_own_name(ocr, reader):
    ocr("run", make_pdf("a.pdf"), "-f", "md,json")
    whole = contents()
    assert ocr("run", "output/a.json", "--pages", "2", "-f", "md,json").code == 0
    assert contents().items() >= whole.items()
    assert Path("output/a.pages-2.md").read_text() == "shade 20\n"
    for flags in ([], ["--pages", "2"]):
        ocr("run", "output/a.json", "-o", "later", *flags)
    assert tree("later") == ["a.md", "a.pages-2.md"]


def test_a_saved_part_does_not_replace_the_whole_either(ocr, reader):
    ocr("run", make_pdf("a.pdf"))
    ocr("run", "a.pdf", "--pages", "2", "-f", "json")
    ocr("run", "output/a.json")
    assert tree() == ["a.json", "a.md", "a.pages-2.md"]
    assert Path("output/a.md").read_text().count("shade") == 3


def test_a_batch_of_parts_and_the_whole_batch_are_both_skipped_next_time(ocr, reader):
    make_pdf(make_image("in/a.pages-2.png", 7).with_name("a.pdf"))
    ocr("batch", "in")
    part = ("batch", "in", "--include", "*.pdf", "--pages", "2")
    assert ocr(*part, "--dry-run").out == "read\tin/a.pdf\toutput/a-2.pages-2.md\n"
    ocr(*part)
    assert "1 file finished earlier" in ocr(*part).err
    assert "2 files finished earlier" in ocr("batch", "in").err
    assert Path("output/a.pages-2.md").read_text() == "shade 7\n"


@pytest.fixture
def corrected(ocr, reader):
    """The output folder's contents, after its JSON was corrected and the other formats made from that."""
    Path("in").mkdir()
    ocr("batch", make_pdf("in/a.pdf").parent, "-f", "md,json")
    correct("output/a.json")
    assert ocr("run", "output/a.json", "-f", "md,txt,chunks,html").code == 0
    assert all(b"corrected" in text for text in contents().values())
    return contents()


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("run in/a.pdf", 1),
        ("run in/a.pdf -f txt", 1),
        ("run in/a.pdf -f html", 1),
        ("batch in --redo", 1),
        ("batch in --max-tokens 99", 1),
        ("batch in -f chunks", 0),
        ("batch in -f md,pdf", 0),
    ],
)
def test_a_rerun_never_undoes_corrections(ocr, corrected, command, code):
    outcome = ocr(*command.split())
    assert (outcome.code, outcome.err.count("may hold corrections")) == (code, code)
    assert contents().items() >= corrected.items()


def test_corrections_give_way_to_further_ones_and_to_overwrite(ocr, corrected):
    correct("output/a.json", "corrected", "twice")
    assert (ocr("run", "output/a.json").code, b"twice" in contents()["a.md"]) == (0, True)
    Path("output/a.json").unlink()
    assert ocr("batch", "in", "-f", "md,json").code == 0
    assert (ocr("run", "output/a.json").code, b"twice" in contents()["a.md"]) == (1, True)
    assert (ocr("batch", "in", "--overwrite").code, b"shade 20" in contents()["a.md"]) == (0, True)
    assert ocr("run", "in/a.pdf").code == 0


def test_what_was_made_from_an_unedited_result_is_replaced_freely(ocr, reader):
    ocr("run", make_image("a.png", 1), "-f", "json")
    ocr("run", "output/a.json")
    assert (ocr("run", make_image("a.png", 2)).code, contents()["a.md"]) == (0, b"shade 2\n")


def test_corrections_beside_a_named_file_are_kept_too(ocr, reader):
    ocr("run", make_pdf("a.pdf"), "-o", "r.md", "-f", "md,txt,json")
    correct("r.json")
    assert ocr("run", "r.json", "-o", "r.md", "-f", "md,txt").code == 0
    for formats in ("md,txt", "md,json"):
        assert ocr("run", "a.pdf", "-o", "r.md", "-f", formats).code == 1
    assert all("corrected" in Path(name).read_text() for name in ("r.md", "r.txt", "r.json"))


def test_figures_that_a_new_reading_lacks_are_not_waited_for(ocr, reader, with_figures):
    ocr("batch", make_image("in/a.png").parent)
    reader.script = lambda _: reply_of(element("text", "words"))
    ocr("batch", "in", "--redo")
    assert tree() == ["a.md"]
    ocr("batch", "in")
    assert json.loads(Path("output/.ocr/report.json").read_bytes())["files"][0]["skipped"]


def test_python_is_told_where_a_part_went(reader):
    ocrcli.convert(make_pdf("a.pdf"), output="output")
    with pytest.warns(UserWarning, match="output/a.md has pages that this run left out"):
        (result,) = ocrcli.Converter().convert_many(["a.pdf"], output="output", pages="2")
    assert (result.written, result.fuller_result) == ([Path("output/a.pages-2.md")], Path("output/a.md"))
