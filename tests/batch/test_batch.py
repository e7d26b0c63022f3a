"""`ocr batch` over the real pipeline, with a stand-in for the model: names, reruns, refusals, the report."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import element, make_image, make_pdf, reply_of, shade_of, tree

import ocrcli
from ocrcli.readers.base import Reply
from ocrcli.writers import figures
from ocrcli.writers.files.naming import Names

pytestmark = pytest.mark.usefixtures("drawing_here")


def texts(folder="output"):
    return {name: Path(folder, name).read_text().strip() for name in tree(folder)}


def report(file="output/.ocr/report.json"):
    return json.loads(Path(file).read_bytes())


def test_it_mirrors_the_tree_with_one_model(ocr, reader):
    for name in ("in/a.png", "in/deep/er/B.JPG", "in/deep/a.png", "in/.hidden/c.png", "in/._a.png"):
        make_image(name)
    Path("in/notes.txt").write_text("not a scan")
    assert ocr("batch", "in").code == 0
    assert (tree(), reader.loads) == (["a.md", "deep/a.md", "deep/er/B.md"], 1)


@pytest.mark.parametrize("output", ["in/out", "in"])
def test_it_does_not_read_its_own_figures(ocr, reader, output):
    reader.script = lambda _: reply_of(element("picture", ""))
    make_image("in/a.png")
    ocr("batch", "in", "-o", output)
    assert "Read 1 page of 1 file" in ocr("batch", "in", "-o", output, "--redo").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none", "No such folder"),
        ("empty", "No documents here. ocr looks for"),
        ("in --include *.pdf", "Check --include"),
        ("in --report in/a.png/report.json", "Give another --report"),
        ("in --report in/a.png --overwrite", "is no report"),
        ("in --report empty", "is no report"),
        ("in -f pdf -o in", "would be read as more"),
        ("in --device cpu,cuda:0", "of one kind"),
        ("in --ray ray://head", "HOST:PORT"),
        ("in --ray auto --device cpu,cpu", "Ray chooses the devices"),
    ],
)
def test_bad_usage(ocr, arguments, message):
    make_image("in/a.png")
    Path("empty").mkdir()
    outcome = ocr("batch", *arguments.split())
    assert (outcome.code, Path("output").exists()) == (2, False)
    assert message in outcome.errors[0]


def test_a_rerun_leaves_finished_files_alone_and_redoes_the_rest(ocr, reader, asked):
    for shade in range(1, 6):
        make_image(f"in/{shade}.png", shade)
    ocr("batch", "in")
    asked.clear()
    assert "5 files finished earlier" in ocr("batch", "in").err
    assert (asked, reader.loads) == ([], 1)

    os.utime("in/1.png")
    make_image("in/2.png", 20)
    Path("output/3.md").unlink()
    Path("output/4.md").write_text("")
    Path("output/5.md").write_text("corrected")
    make_image("in/6.png", 6)
    assert ocr("batch", "in").code == 0
    assert sorted(asked) == [3, 4, 6, 20]
    assert [*texts().values()] == ["shade 1", "shade 20", "shade 3", "shade 4", "corrected", "shade 6"]


@pytest.mark.parametrize("flags", ["-f json", "--pages 1", "--max-tokens 99", "--redo"])
def test_a_rerun_that_asks_for_something_else_is_not_skipped(ocr, reader, flags):
    make_image("in/a.png")
    ocr("batch", "in")
    assert "Wrote" in ocr("batch", "in", *flags.split()).err


def test_both_folders_can_be_moved(ocr, reader, asked):
    make_image("old/in/a.png")
    ocr("batch", "old/in", "-o", "old/out")
    shutil.copytree("old", "new", copy_function=shutil.copyfile)
    ocr("batch", "new/in", "-o", "new/out")
    assert len(asked) == 1
    make_image("new/in/a.png", 2)
    ocr("batch", "new/in", "-o", "new/out")
    assert texts("new/out") == {"a.md": "shade 2"}


def test_an_edit_outlives_the_adding_of_a_format(ocr, reader):
    ocr("batch", make_image("in/a.png").parent)
    Path("output/a.md").write_text("corrected")
    assert [ocr("batch", "in", "-f", formats).code for formats in ("txt", "md,json", "md")] == [0, 0, 0]
    assert (tree(), texts()["a.md"]) == (["a.json", "a.md", "a.txt"], "corrected")


def test_lost_figures_are_cut_again_and_old_ones_go(ocr, reader, monkeypatch):
    usual, figure = reader.script, "a_figures/page-1-figure-1.png"
    reader.script = lambda _: reply_of(element("picture", "") + element("text", "words"))

    def fail(*_):
        raise ocrcli.InputError("No memory.")

    with monkeypatch.context() as patch:
        patch.setattr(figures, "crop_as_png", fail)
        assert "figures could not be saved" in ocr("batch", make_image("in/a.png").parent).err
    for _ in range(2):
        ocr("batch", "in")
        Path("output", figure).unlink()
    ocr("batch", "in")
    reader.script = usual
    ocr("batch", make_image("in/a.png", 1).parent)
    assert tree() == ["a.md"]


def test_a_folder_in_a_results_place_is_never_taken_for_it(ocr, reader):
    Path("output/a.md").mkdir(parents=True)
    assert [ocr("batch", make_image("in/a.png").parent, *flags).code for flags in (["--overwrite"], [])] == [
        1,
        1,
    ]


def test_a_death_between_the_manifest_and_the_rename_is_repaired(ocr, reader, monkeypatch):
    ocr("batch", make_image("in/a.png", 1).parent)
    make_image("in/a.png", 2)
    replace = Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda old, new: new.suffix == ".md" or replace(old, new))
        ocr("batch", "in")
    Path("output/.ocr/unfinished/.ocr-0.part").write_text("half")
    assert texts() == {"a.md": "shade 1"}
    assert ocr("batch", "in").code == 0
    assert (texts(), [*Path("output/.ocr/unfinished").iterdir()]) == ({"a.md": "shade 2"}, [])


def test_like_names_never_collide_and_keep_their_places(ocr, reader):
    make_pdf(make_image("in/x.png", 1).with_name("x.pdf"), [2])
    ocr("batch", "in", "--include", "*.pdf")
    make_pdf("in/X.PDF", [3])
    ocr("batch", "in")
    ocr("run", make_pdf("x.pdf", [4]))
    expected = {"x.md": "shade 2", "X.PDF.md": "shade 3", "x.png.md": "shade 1", "x.pdf-2.md": "shade 4"}
    assert texts() == expected
    Path("in/x.pdf").unlink()
    Path("in/X.PDF").unlink()
    ocr("batch", "in", "--redo")
    assert texts() == expected


def test_long_and_foreign_names(ocr, reader):
    reader.script = lambda request: reply_of(element("picture", "") + element("text", shade_of(request)))
    names = ["文" * 83 + "a.png", "文" * 83 + "b.png", "caf\u00e9.png", "cafe\u0301.png", "caf\udce9 2.png"]
    for shade, name in enumerate(names):
        make_image(Path("in", name), shade)
    assert ocr("batch", "in", "-f", "md", "-f", "json").code == 0
    assert sorted(path.read_text().split()[-1] for path in Path("output").glob("*.md")) == [*"01234"]
    assert "5 files finished earlier" in ocr("batch", "in").err
    assert len(report()["files"]) == 5


LIKE_NAMES = ["x.pdf", "X.PDF", "x.png", "x.pdf.png", "x.pdf-2.png", "x.pdf-2", "x"]


@given(st.lists(st.sampled_from(LIKE_NAMES), min_size=1, max_size=8))
def test_names_are_distinct_and_stable(files):
    paths = [Path(str(place), name) for place, name in enumerate(files)]
    names = Names(paths, None)
    first, again = ([names.choose(path, lambda _: None).key for path in paths] for _ in range(2))
    assert (len(set(first)), again) == (len(paths), first)


@pytest.mark.parametrize("is_edit", [False, True])
def test_a_file_that_is_not_ours_is_replaced_only_when_asked(ocr, reader, asked, is_edit):
    make_image("in/a.png", 1)
    if is_edit:
        ocr("batch", "in")
    make_image("in/a.png", 2), make_image("in/b.png", 3), Path("output").mkdir(exist_ok=True)
    Path("output/a.md").write_text("my notes")
    outcome = ocr("batch", "in")
    assert (outcome.code, texts()) == (1, {"a.md": "my notes", "b.md": "shade 3"})
    assert "--overwrite" in outcome.errors[0]
    assert 2 not in asked
    assert ocr("run", "in/a.png").code == 1
    assert (ocr("batch", "in", "--overwrite").code, texts()["a.md"]) == (0, "shade 2")
    Path("output/a.md").write_text("my notes")
    ocr("batch", "in")
    assert texts()["a.md"] == "my notes"


def test_a_file_that_appears_during_the_reading_is_safe_too(ocr, reader):
    Path("output").mkdir()
    reader.script = lambda _: Path("output/a.md").write_text("mine") and reply_of(element("text", "ours"))
    assert (ocr("run", make_image("a.png")).code, texts()) == (1, {"a.md": "mine"})


@pytest.mark.parametrize("link", ["output/sub", "output/sub/a_figures", "output/sub/a.md"])
def test_nothing_is_written_through_a_link_out_of_the_folder(ocr, reader, link):
    reader.script = lambda _: reply_of(element("picture", ""))
    make_image("in/sub/a.png")
    Path("outside").mkdir()
    Path(link).parent.mkdir(parents=True)
    Path(link).symlink_to(Path("outside", "a.md" * link.endswith(".md")).absolute())
    assert ocr("batch", "in").code == 1
    ocr("batch", "in", "--overwrite")
    assert not [*Path("outside").iterdir()]


def test_links_loops_and_pipes_cost_only_themselves(ocr, reader):
    make_image("in/a.png"), make_image("other/b.png")
    Path("in/loop").symlink_to(".")
    Path("in/self.pdf").symlink_to("self.pdf")
    Path("in/away").symlink_to("../other")
    Path("in/linked.png").symlink_to("../other/b.png")
    os.mkfifo("in/pipe.pdf")
    outcome = ocr("batch", "in")
    assert (outcome.code, len(outcome.errors), tree()) == (1, 2, ["a.md", "linked.md"])
    assert "warning: The link to a folder in/away is not followed.\n" in outcome.err


def test_a_folder_that_cannot_be_listed_costs_only_itself(ocr, reader, monkeypatch):
    make_image("in/a.png"), make_image("in/locked/b.png")
    scan = os.scandir

    def scan_unless_locked(path):
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scan(path)

    monkeypatch.setattr(os, "scandir", scan_unless_locked)
    outcome = ocr("batch", "in")
    assert (outcome.code, tree()) == (1, ["a.md"])
    assert "in/locked: Permission denied" in report()["files"][0]["error"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--include *.png", ["a", "old/c", "x/old/d"]),
        ("--include x --include /a.*", ["a", "x/B", "x/old/d"]),
        ("--exclude old", ["a", "x/B"]),
        ("--exclude /old --exclude b.jpg", ["a", "x/old/d"]),
        ("--include x/**/*.png", ["x/old/d"]),
    ],
)
def test_patterns_and_a_dry_run(ocr, flags, expected):
    for name in ("a.png", "old/c.png", "x/B.JPG", "x/old/d.png"):
        make_image(Path("in", name))
    rows = [line.split("\t") for line in ocr("batch", "in", "--dry-run", *flags.split()).out.splitlines()]
    assert [(action, output) for action, _, output in rows] == [("read", f"output/{n}.md") for n in expected]
    assert [*Path().iterdir()] == [Path("in")]


def test_a_dry_run_tells_what_is_finished_and_what_is_in_the_way(ocr, reader):
    ocr("batch", make_image("in/a.png").parent)
    make_image("in/b.png"), make_image("in/c.png"), Path("output/b.md").write_text("mine")
    assert [line.split()[0] for line in ocr("batch", "in", "--dry-run").out.splitlines()] == [
        "skip",
        "refuse",
        "read",
    ]


def test_a_second_batch_on_the_folder_is_refused_and_a_single_run_is_not(ocr, reader):
    make_image("in/a.png"), make_image("in/b.png")
    first = ocrcli.Converter().batch("in", output="output")
    next(first)
    second = ocr("batch", "in")
    assert (second.code, "Another batch" in second.errors[0]) == (2, True)
    assert ocr("run", make_image("c.png")).code == 0
    first.close()
    assert report()["totals"] == {"ok": 1, "suspect": 0, "failed": 0, "not_reached": 1}
    assert (ocr("batch", "in").code, tree()) == (0, ["a.md", "b.md", "c.md"])


@pytest.mark.usefixtures("without_repair")
def test_the_summary_and_the_report_also_cover_what_an_earlier_run_finished(ocr, reader):
    usual = reader.script
    bad_replies = {20: Reply(error="it broke"), 40: reply_of(element("text", "cut"), stopped=False)}
    reader.script = lambda request: bad_replies.get(shade_of(request)) or usual(request)
    make_image("in/a.png"), make_pdf("in/b.pdf"), make_pdf("in/c.pdf", [10, 40]), Path("in/d.pdf").touch()
    for is_rerun in (False, True):
        outcome = ocr("batch", "in")
        assert outcome.code == 1
        assert ["Files", "1", "1", "2", "4"] in map(str.split, outcome.err.splitlines())
        assert ["Pages", "4", "0", "1", "1", "6"] in map(str.split, outcome.err.splitlines())
        assert "  in/c.pdf page 2: the reply was cut off" in outcome.err
        fields = ("path", "status", "skipped", "suspect_pages", "failed_pages", "outputs")
        assert [[row[field] for field in fields] for row in report()["files"]] == [
            ["in/a.png", "ok", is_rerun, [], [], ["output/a.md"]],
            ["in/b.pdf", "failed", False, [], [2], ["output/b.md"]],
            ["in/c.pdf", "suspect", is_rerun, [2], [], ["output/c.md"]],
            ["in/d.pdf", "failed", False, [], [], []],
        ]
    assert ocr("batch", "in", "--include", "c.pdf", "--strict", "--report", "mine.json").code == 1
    assert report("mine.json")["totals"]["suspect"] == 1


def test_a_full_disk_stops_the_batch_and_the_rerun_reads_no_finished_page_again(
    ocr, reader, asked, storing, monkeypatch
):
    for shade in range(40):
        make_image(f"in/{shade:02}.png", shade)

    def fill_up(_):
        if Path("output/01.md").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        outcome = ocr("batch", "in")
    assert (outcome.code, tree()) == (1, ["00.md", "01.md"])
    assert "The disk is full" in outcome.errors[-1]
    assert (ocr("batch", "in").code, len(tree())) == (0, 40)
    assert [asked.count(shade) for shade in range(5)] == [1] * 5  # a later one may have been in the batch


def test_a_bug_on_one_page_costs_that_page(ocr, reader, monkeypatch):
    from ocrcli.pipeline.reading import page

    monkeypatch.setattr(page, "keep_body_text", lambda page: 1 / (page.number - 2))
    outcome = ocr("run", make_pdf("a.pdf"))
    assert (outcome.code, Path("output/a.md").read_text().count("shade")) == (1, 2)
    assert "page 2 failed: unexpected ZeroDivisionError" in outcome.errors[0]
    with pytest.raises(ZeroDivisionError):
        ocr("run", "a.pdf", "-v")


def test_a_bug_on_one_document_costs_that_document(ocr, reader, monkeypatch):
    monkeypatch.setattr(
        "ocrcli.batch.conversion.assemble", lambda document, _: 1 / (document.source.name == "b.png")
    )
    outcome = ocr("run", make_image("a.png"), make_image("b.png"))
    assert (outcome.code, tree()) == (1, ["b.md"])
    assert "a.png: unexpected ZeroDivisionError" in outcome.errors[0]


def test_convert_folder_gives_every_document_even_when_its_files_are_there(reader):
    make_image("in/a.png", 7)
    for _ in range(2):
        (result,) = ocrcli.Converter().convert_folder("in", output="output")
        assert result.document.to_markdown() == "shade 7\n"


def test_bookmarks_that_cannot_be_read_cost_a_warning_and_not_the_file(ocr, reader, monkeypatch):
    def crash(_):
        raise ocrcli.InputError("It died.")

    monkeypatch.setattr("ocrcli.sources.open_file.OpenFile.outline", crash)
    outcome = ocr("run", make_pdf("a.pdf", [10]))
    assert "warning: a.pdf: Its bookmarks could not be read" in outcome.err
    assert (outcome.code, texts()) == (0, {"a.md": "shade 10"})
