"""Results are open to nobody who could not read their source."""

import os
import struct
from pathlib import Path

import pymupdf
import pytest
from stand_ins import element, make_image, make_pdf, reply_of

pytestmark = [
    pytest.mark.usefixtures("drawing_here"),
    pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions"),
]


@pytest.fixture(autouse=True)
def usual_umask_and_a_figure(reader):
    reader.script = lambda _: reply_of(element("picture", "") + element("text", "words"))
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def other_group():
    """A group that a new file does not get, and that this user may give one."""
    groups = {1} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    return min(groups) if groups else pytest.skip("the user has only one group")


def mode(path):
    return Path(path).stat().st_mode & 0o777


def modes(folder="output"):
    """Of all the files under it, hidden ones too, except the locks, which are empty."""
    return {mode(file) for file in Path(folder).rglob("*") if file.is_file() and file.suffix != ".lock"}


def source(bits, name="in/a.png", group=-1):
    os.chown(path := make_image(name), -1, group)
    path.chmod(bits)
    return path


@pytest.mark.parametrize(
    ("bits", "expected"),
    [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640), (0o604, 0o600), (0o444, 0o644), (0o777, 0o644)],
)
def test_every_file_of_a_batch_follows_the_source(ocr, bits, expected):
    assert ocr("batch", source(bits).parent, "-f", "md,json,html").code == 0
    assert modes() == {expected}


def test_so_do_a_named_file_its_record_and_a_report_elsewhere(ocr):
    assert ocr("run", source(0o600), "-o", "out/r.md", "-f", "md,pdf", "--report", "out/x.json").code == 0
    assert modes("out") == {0o600}


def test_a_temporary_file_is_private_from_its_first_moment(ocr, monkeypatch):
    seen, chmod, fsync = [], Path.chmod, os.fsync
    path = source(0o600)
    monkeypatch.setattr(Path, "chmod", lambda file, bits: seen.append(mode(file)) or chmod(file, bits))
    monkeypatch.setattr(os, "fsync", lambda file: seen.extend(modes()) or fsync(file))
    ocr("run", path)
    assert set(seen) == {0o600}


def test_a_password_makes_results_private_and_the_report_of_a_later_batch(ocr):
    make_image("in/open.png")
    make_pdf("in/a.pdf", [10], encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="tide", owner_pw="own")
    ocr("batch", "in", "--password", "tide")
    ocr("batch", "in", "--report", "later.json")
    private = ("output/a.md", "output/a_figures/page-1-figure-1.png", "output/.ocr/report.json", "later.json")
    assert ({*map(mode, private)}, mode("output/open.md")) == ({0o600}, 0o644)


def test_what_is_made_from_a_private_saved_result_is_private(ocr):
    ocr("run", source(0o644), "-f", "json")
    Path("output/a.json").chmod(0o600)
    ocr("run", "output/a.json", "-o", "later")
    assert modes("later") == {0o600}


def test_a_replaced_file_is_narrowed_and_never_widened(ocr):
    ocr("batch", source(0o644).parent)
    ocr("batch", source(0o600).parent, "--redo")
    assert modes() == {0o600}
    ocr("batch", source(0o644).parent, "--redo")
    assert modes() == {0o600}


@pytest.mark.parametrize(("output", "expected"), [("output", 0o600), ("in/output", 0o644)])
def test_a_private_folder_counts_where_results_leave_it(ocr, output, expected):
    Path("link.png").symlink_to(source(0o644, "in/deep/a.png"))
    Path("in").chmod(0o700)
    ocr("run", "link.png", "-o", output)
    assert modes(output) == {expected}


def test_the_group_that_may_read_is_the_sources(ocr, other_group):
    os.umask(0o002)
    ocr("run", source(0o640, group=other_group))
    assert (mode("output/a.md"), Path("output/a.md").stat().st_gid) == (0o640, other_group)


def test_a_replaced_file_keeps_its_group(ocr, other_group):
    source(0o640, "out.png", other_group).rename("r.md")
    ocr("run", source(0o644), "-o", "r.md")
    assert (mode("r.md"), Path("r.md").stat().st_gid) == (0o640, other_group)


def test_no_group_may_read_where_two_differ(ocr, other_group):
    source(0o640), source(0o640, "in/b.png", other_group)
    ocr("batch", "in")
    assert [mode(f"output/{name}") for name in ("a.md", "b.md", ".ocr/report.json")] == [0o640, 0o640, 0o600]


def test_no_group_may_read_where_the_sources_cannot_be_given(ocr, monkeypatch):
    def refuse(*_):
        raise PermissionError

    path = source(0o640)
    monkeypatch.setattr(os, "chown", refuse)
    assert (ocr("run", path).code, modes()) == (0, {0o600})


@pytest.mark.parametrize(("path", "kind"), [("in/a.png", "access"), ("output", "default")])
def test_an_access_list_is_not_taken_for_the_group(ocr, path, kind):
    source(0o640), Path("output").mkdir()
    # Linux's form of the list: the owner, the user 1, the group, the mask and others, with their rights.
    entries = [(0x01, 7, -1), (0x02, 4, 1), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    packed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", packed)
    except (AttributeError, OSError):
        pytest.skip("needs POSIX access lists")
    ocr("run", "in/a.png")
    assert modes() == {0o600}
