"""The page store: what is read again, and what is not."""

import os
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pymupdf
import pytest
from huggingface_hub import constants
from stand_ins import element, make_image, make_pdf, reply_of, shade_of

import ocrcli
from ocrcli.batch import store
from ocrcli.batch.cache_key import READING_OPTIONS, CacheKey
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.errors import ModelError
from ocrcli.core.options import Options, resolve_options
from ocrcli.readers.base import Reply
from ocrcli.sources.sandbox import Sandbox

pytestmark = pytest.mark.usefixtures("drawing_here", "storing")
STORE = Path("store/pages.sqlite3")


def test_a_second_format_and_a_renamed_copy_cost_no_model_time(ocr, reader, asked):
    ocr("run", make_pdf("a.pdf"))
    outcome = ocr("run", "a.pdf", shutil.copy("a.pdf", "b.pdf"), "-f", "json", "-f", "md")
    assert (sorted(asked), reader.loads) == ([10, 20, 30], 1)
    assert "6 pages from the page store" in outcome.err
    assert Path("output/b.md").read_text() == "shade 10\n\nshade 20\n\nshade 30\n"


def test_a_stored_document_equals_a_fresh_one(reader):
    first, second = (ocrcli.convert(make_image("a.png"), raw=True) for _ in range(2))
    first.stats.seconds = 0
    assert (second, reader.loads) == (first, 1)


def test_a_book_resumes_where_its_run_died(ocr, reader, asked):
    usual = reader.script

    def die_at_the_fifth(request):
        if len(asked) == 4:
            raise ModelError("The power went.")
        return usual(request)

    reader.script = die_at_the_fifth
    assert ocr("run", make_pdf("a.pdf", range(1, 10))).code == 3
    reader.script = usual
    assert ocr("run", "a.pdf").code == 0
    assert sorted(asked) == [*range(1, 10)]
    assert Path("output/a.md").read_text().split()[1::2] == [*"123456789"]


def test_only_failed_pages_are_tried_again_and_doubts_are_told_again(ocr, reader, asked):
    usual = reader.script
    bad_replies = {20: Reply(error="it broke"), 30: reply_of(element("text", "cut"), stopped=False)}
    reader.script = lambda request: bad_replies.get(shade_of(request)) or usual(request)
    assert ocr("batch", make_pdf("a.pdf").parent).code == 1
    reader.script = usual
    outcome = ocr("batch", ".", "-q")
    assert (outcome.code, asked) == (0, [10, 20])
    assert "a.pdf page 3 suspect, from the store" in outcome.err


@pytest.mark.parametrize(
    ("flags", "is_read_again"),
    [
        ("--max-tokens 99", True),
        ("--task table", True),
        ("--raw", True),
        ("--quant 8bit", True),
        ("-m deepseek-ocr", True),
        ("--device cuda:0 -m granite-docling", True),
        ("--redo", True),
        ("--no-cache", True),
        ("--no-drafts --max-batch 2 --strict -o elsewhere --pages 1", False),
    ],
)
def test_which_settings_make_a_stored_page_stale(ocr, reader, asked, monkeypatch, flags, is_read_again):
    monkeypatch.setattr("ocrcli.batch.workers.executors.may_be_gpu", lambda _: False)  # so `reader` reads
    ocr("run", make_image("a.png"))
    ocr("run", "a.png", *flags.split())
    assert bool(asked[1:]) == is_read_again


def test_every_option_is_known_to_change_a_reading_or_not_to():
    in_the_key_otherwise = {"model", "layout_model", "line_model", "lang", "device", "server", "server_model"}
    how_fast = {"ray", "max_batch", "no_drafts", "server_timeout", "draw_timeout"}
    which_pages = {"pages", "password", "include", "exclude", "redo", "no_cache", "cache_dir", "cache_gb"}
    afterwards = {"output", "format", "overwrite", "report", "strict", "quiet", "verbose", "config"}
    afterwards |= {"page_markers", "chunk_size"}
    assert (
        Options.model_fields.keys() - READING_OPTIONS
        == in_the_key_otherwise | how_fast | which_pages | afterwards
    )


def test_a_file_changed_behind_its_old_size_and_time_is_noticed(ocr, reader):
    before = make_image("in/a.bmp", 1).stat()
    ocr("batch", "in")
    os.utime(make_image("in/a.bmp", 2), ns=(before.st_atime_ns, before.st_mtime_ns))
    ocr("batch", "in")
    assert Path("output/a.md").read_text() == "shade 2\n"


def test_a_file_that_changes_while_it_is_read_is_flagged_and_not_stored(ocr, reader):
    usual = reader.script
    reader.script = lambda request: make_image("a.png", 2) and usual(request)
    assert "the file changed while it was being read" in ocr("run", make_image("a.png", 1)).err
    assert not STORE.exists()


def test_a_page_whose_text_layer_crashed_is_not_kept(ocr, reader, asked, monkeypatch):
    ask = Sandbox._ask

    def crash_on_the_layer(sandbox, function, arguments, seconds):
        if function.__name__ == "_prepare":
            sandbox._child = None
            raise ocrcli.InputError("It died.")
        return ask(sandbox, function, arguments, seconds)

    with monkeypatch.context() as patch:
        patch.setattr(Sandbox, "_ask", crash_on_the_layer)
        assert ocr("batch", make_pdf("a.pdf", [10]).parent).code == 0
        assert "the text layer could not be read" in Path("output/a.md").read_text()
        assert "failed: It died" in ocr("run", "a.pdf", "--ocr-mode", "never", "-o", "-").err
    ocr("batch", ".")
    assert asked == [10, 10]


def test_new_weights_in_a_folder_are_noticed(ocr, reader, asked, tiny_granite):
    folder = shutil.copytree(tiny_granite, "tuned")
    for _ in range(2):
        ocr("run", make_image("a.png"), "-m", folder)
    os.utime("tuned/model.safetensors", (1, 1))
    ocr("run", "a.png", "-m", folder)
    assert len(asked) == 2


def test_a_branch_counts_as_its_commit_once_it_is_downloaded(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    branch = tmp_path / "models--PaddlePaddle--PaddleOCR-VL-1.5/refs/main"
    branch.parent.mkdir(parents=True)

    def cache_key():
        return CacheKey(find_checkpoint("paddleocr-vl-1.5"), resolve_options())

    running = cache_key()
    before_download = running.key()
    branch.write_text("a" * 40)
    first_commit = running.key()
    assert before_download != first_commit
    assert {before_download, first_commit} <= set(cache_key().accepted)
    branch.write_text("b" * 40)
    assert first_commit not in cache_key().accepted


def test_what_a_server_read_is_kept_apart():
    checkpoint, options = find_checkpoint("granite-docling"), resolve_options()
    assert (
        len({CacheKey(checkpoint, options, served).key() for served in (None, "a-q8.gguf", "a-f16.gguf")})
        == 3
    )


def test_no_cache_and_locked_files_leave_no_copy(ocr, reader):
    locked = make_pdf("locked.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="open", owner_pw="own")
    assert ocr("run", make_image("a.png"), "--no-cache").code == 0
    assert ocr("run", locked, "--password", "open").code == 0
    assert not STORE.parent.exists()
    ocr("run", locked, "a.png", "--password", "open")
    assert ": 1 pages in" in ocr("cache").out


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions")
def test_the_store_is_private_and_can_be_cleared(ocr, reader, asked):
    ocr("run", make_pdf("a.pdf"))
    assert [path.stat().st_mode & 0o777 for path in (STORE.parent, STORE)] == [0o700, 0o600]
    assert "Deleted 3 pages" in ocr("cache", "clear").err
    assert not [*STORE.parent.iterdir()]


@pytest.mark.usefixtures("without_repair")
def test_past_its_cap_the_store_drops_what_was_used_longest_ago(ocr, reader, asked):
    usual = reader.script
    reader.script = lambda request: usual(request) and reply_of(element("text", os.urandom(30_000).hex()))
    for shade in (1, 2, 3, 1, 4, 1, 3, 2):
        ocrcli.convert(make_image(f"{shade}.png", shade), cache_gb=0.00014)
        assert STORE.stat().st_size <= 140_000
    assert asked == [1, 2, 3, 4, 2]


@pytest.mark.parametrize("fault", ["junk", "later format", "not a folder"])
def test_a_store_that_cannot_be_used_costs_one_warning(ocr, reader, fault):
    if fault == "not a folder":
        STORE.parent.touch()
    else:
        STORE.parent.mkdir()
        with closing(sqlite3.connect(STORE)) as database:
            database.execute("PRAGMA user_version = 2")
        if fault == "junk":
            STORE.write_bytes(b"junk" * 999)
    outcome = ocr("run", make_pdf("a.pdf"), "-o", "-", "-q")
    assert (outcome.code, outcome.out.count("shade"), outcome.err.count("cannot be used")) == (0, 3, 1)


@pytest.mark.parametrize(
    "damage",
    [
        "data = substr(data, 1, 40)",
        "data = packed('not JSON')",
        """data = packed('{"page": {"number": 2}}')""",
        "data = packed('[]')",
        "data = NULL",
        "data = 7",
        "data = CAST(x'ff' AS TEXT)",
        "number = CAST(x'ff' AS TEXT)",
        "data = (SELECT data FROM pages WHERE number = 1)",
    ],
)
def test_a_bad_row_costs_its_own_page_once(ocr, reader, asked, damage):
    ocr("run", make_pdf("a.pdf"))
    with closing(sqlite3.connect(STORE)) as database, database:
        database.create_function("packed", 1, lambda text: zlib.compress(text.encode()))
        database.execute(f"UPDATE pages SET {damage} WHERE number = 2")
    for _ in range(2):
        assert (ocr("run", "a.pdf").code, asked[3:]) == (0, [20])
        assert Path("output/a.md").read_text().split()[1::2] == ["10", "20", "30"]


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_stuck_lock_costs_one_wait_and_pages_are_stored_once_it_goes(monkeypatch, lock):
    warnings, timeouts, connect = [], [], sqlite3.connect
    monkeypatch.setattr(store, "_LOCK_SECONDS", 0.01)
    with closing(store.PageStore(resolve_options(), warnings.append)) as pages:
        pages.keep("file", "key", 1, b"")
        pages.close()
        with closing(connect(STORE)) as other:
            other.execute(f"BEGIN {lock}")
            monkeypatch.setattr(
                sqlite3,
                "connect",
                lambda file, **how: timeouts.append(how["timeout"]) or connect(file, **how),
            )
            for number in (2, 3, 4):
                pages.find("file", ["key"])
                pages.keep("file", "key", number, b"")
        assert [seconds for seconds in timeouts if seconds] == [0.01]
        pages.keep("file", "key", 5, b"")
        assert (pages.count_pages(), timeouts[-1]) == (2, 0.01)
    assert ["End the program that holds it" in warning for warning in warnings] == [True]


def test_newer_rules_read_a_stored_page_again(ocr, reader, asked, monkeypatch):
    ocr("run", make_image("a.png", 1))
    monkeypatch.setattr(store, "RULES_VERSION", store.RULES_VERSION + 1)
    for _ in range(2):
        ocr("run", "a.png")
    assert asked == [1, 1]


@pytest.mark.usefixtures("without_repair")
def test_a_store_of_format_1_opens(reader, monkeypatch):
    """Written out in full, so that a change to the schema, the key or the record shows here."""
    monkeypatch.setattr(store, "RULES_VERSION", 2)
    Path("a.bmp").write_bytes(bytes.fromhex("424d1e000000000000001a0000000c000000010001000100180010101000"))
    page = b"""{"page": {"number": 1, "width": 1, "height": 1, "status": "ok", "blocks":
        [{"type": "text", "bbox": [0, 0, 1, 1], "content": "kept"}]}, "stats": {"generated_tokens": 7}}"""
    STORE.parent.mkdir()
    with closing(sqlite3.connect(STORE)) as database, database:
        database.executescript("""
            PRAGMA user_version = 1;
            CREATE TABLE documents (id INTEGER PRIMARY KEY, sha256 TEXT, recipe TEXT, used REAL);
            CREATE TABLE pages (document INTEGER, number INTEGER, data BLOB);
            INSERT INTO documents VALUES (1,
                'edb07e7e2e6d0cb2737d8bd04b6da118467a9982d7583e575e15513237fb4f3e',
                '28a42a552ccedf9aa4803f15c6cf0234fe12d5662c814cd8964d04a2ed74722f rules 2', 0);
        """)
        database.execute("INSERT INTO pages VALUES (1, 1, ?)", [zlib.compress(page)])
    document = ocrcli.convert("a.bmp")
    assert (document.to_markdown(), document.stats.generated_tokens, reader.loads) == ("kept\n", 7, 0)
