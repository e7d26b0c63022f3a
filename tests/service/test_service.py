import io
import os
import signal
import socket
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import get_args

import httpx2
import pymupdf
import pytest
from batch_inputs import write_prose
from services import KEY, hold, serving
from stand_ins import EXAMPLES, element, make_image, make_pdf, reply_of, shade_of
from waiting import open_files, wait_until

import ocrcli
from ocrcli.core.options import Format
from ocrcli.readers.base import Reply

TABLE = "<ched>Item<ched>Price<nl><fcel>Rope<fcel>4.50<nl>"
FORM_HEAD = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files, which must end up empty."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert not [*folder.iterdir()]


@pytest.fixture
def client(reader, drawing_here, without_repair):
    with serving(max_pages=3, max_upload_mb=1, max_queue=2, silence_seconds=1) as client:
        yield client


def post(client, file, headers=None, data=None, **parameters):
    files = {"file": (Path(file).name, Path(file).read_bytes())}
    return client.post("/convert", files=files, params=parameters, headers=headers, data=data)


def begin_upload(client, framing, body=b""):
    """Returns a connection on which a request has been begun by hand."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    head = f"POST /convert HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n"
    connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode() + body)
    return closing(connection)


def queued(client):
    return client.get("/health").json()["queued"]


def test_every_format_is_served_and_is_in_the_schema(client, reader):
    reader.script = lambda _: reply_of(element("otsl", TABLE))
    answers = {format: post(client, make_image("Käse 1.png"), format=format) for format in get_args(Format)}
    documented = client.get("/openapi.json").json()["paths"]["/convert"]["post"]
    assert "multipart/form-data" in documented["requestBody"]["content"]
    for answer in answers.values():
        assert answer.headers["content-type"].split(";")[0] in documented["responses"]["200"]["content"]
    assert answers["csv"].text.split() == ["Item,Price", "Rope,4.50"]
    assert answers["json"].json()["source"]["name"] == "Käse 1.png"
    assert answers["md"].headers["content-disposition"].endswith("K%C3%A4se%201.md")
    assert "Rope" in pymupdf.open(stream=answers["pdf"].content)[0].get_text()
    assert b"Rope" in zipfile.ZipFile(io.BytesIO(answers["docx"].content)).read("word/document.xml")
    assert client.get("/docs").status_code == 404


def test_a_zip_holds_the_figures_or_each_table_and_a_plain_answer_links_to_nothing(client, reader):
    reader.script = lambda _: reply_of(element("picture", "") + element("otsl", TABLE, (50, 200, 450, 300)))
    assert "![" not in post(client, make_image("a.png")).text
    markdown, tables = (post(client, "a.png", format=format, zip=True).content for format in ("md", "csv"))
    with zipfile.ZipFile(io.BytesIO(markdown)) as archive:
        assert archive.namelist() == ["a.md", "a_figures/page-1-figure-1.png"]
        assert b"(a_figures/page-1-figure-1.png)" in archive.read("a.md")
    assert "table-1.csv" in zipfile.ZipFile(io.BytesIO(tables)).namelist()


def test_each_refusal_names_its_cause_and_no_path(client):
    Path("empty.pdf").touch()
    locked = make_pdf("locked.pdf", [10], encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret")
    long = make_pdf("long.pdf", [10, 20, 30, 40])
    for file, parameters, code, cause in [
        ("empty.pdf", {}, 422, "empty.pdf: The file is empty"),
        (EXAMPLES / "output/scan.json", {}, 422, "not a PDF"),
        (locked, {}, 422, "Give its password with `password`."),
        (long, {}, 413, "4 pages are over the limit of 3"),
        (long, {"pages": "1", "format": "pdf"}, 413, "searchable PDF"),
        (long, {"pages": "1", "format": "xlsx"}, 422, "No table"),
        (long, {"pages": "x"}, 400, "Bad `pages`"),
        (long, {"format": "exe"}, 400, "'md'"),
        *((long, {name: "a"}, 400, f"no parameter `{name}`") for name in ("model", "url", "path", "output")),
    ]:
        answer = post(client, file, **parameters)
        assert (answer.status_code, cause in answer.json()["detail"]) == (code, True), answer.text
        assert str(Path.cwd()) not in answer.text
    assert client.post("/convert", data={"file": "long.pdf"}).status_code == 400
    assert post(client, locked, data={"password": "secret"}).text == "shade 10\n"
    assert post(client, locked).status_code == 422
    assert post(client, long, pages="4").text == "shade 40\n"


def test_the_services_own_password_and_pages_apply_to_no_request(reader, drawing_here, monkeypatch):
    monkeypatch.setenv("OCR_PASSWORD", "secret")
    monkeypatch.setenv("OCR_PAGES", "1")
    locked = make_pdf("locked.pdf", [10, 20], encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret")
    with serving() as client:
        assert "is encrypted" in post(client, locked).json()["detail"]
        assert post(client, locked, data={"password": "secret"}).text == "shade 10\n\nshade 20\n"


def test_failed_pages_are_told_and_so_is_a_model_that_fails(client, reader):
    usual = reader.script
    reader.script = lambda request: Reply(error="it broke") if shade_of(request) == 20 else usual(request)
    headers = post(client, make_pdf("a.pdf")).headers
    assert (headers["ocr-status"], headers["ocr-failed-pages"]) == ("failed", "2")
    assert "it broke" in post(client, "a.pdf", pages="2").json()["detail"]

    def run_out(_):
        raise ocrcli.ModelError("No memory.")

    reader.script = run_out
    assert post(client, "a.pdf").status_code == 503
    reader.script = usual
    assert post(client, "a.pdf").headers["ocr-status"] == "ok"


def test_a_body_that_is_too_large_or_stalls_is_refused_before_it_ends(client):
    chunk = FORM_HEAD + bytes(1_100_000)
    for framing, body, code in [
        ("Content-Length: 2000000", b"", b"413"),
        ("Transfer-Encoding: chunked", b"%x\r\n%b\r\n" % (len(chunk), chunk), b"413"),
        ("Content-Length: 5000", FORM_HEAD, b"408"),
    ]:
        with begin_upload(client, framing, body) as connection:
            assert connection.recv(100).split()[1] == code
    wait_until(lambda: queued(client) == 0)


def test_requests_share_the_batch_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place(
    client, reader
):
    released = hold(reader)
    body = FORM_HEAD + make_image("leaves.png", 1).read_bytes() + b"\r\n--x--\r\n"
    with ThreadPoolExecutor(1) as pool:
        staying = pool.submit(post, client, make_image("stays.png", 2), ticket="t" * 16)
        with begin_upload(client, f"Content-Length: {len(body)}", body):
            wait_until(lambda: reader.in_flight == 2)
            refused = post(client, "stays.png")
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
        wait_until(lambda: (queued(client), reader.in_flight) == (1, 1))
        assert client.get(f"/progress/{'t' * 16}").json() == {"pages": 1, "pages_done": 0}
        released.set()
        assert staying.result().text == "shade 2\n"
    assert client.get(f"/progress/{'t' * 16}").status_code == 404


def test_a_foreign_host_or_origin_is_refused(client):
    own = str(client.base_url).rstrip("/")
    for headers, code in [
        ({"Origin": own}, 200),
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert post(client, make_image("a.png"), headers).status_code == code, headers


def test_a_key_guards_all_but_the_page_the_schema_and_health(reader, drawing_here):
    with serving(key=KEY, allow_host=("ocr.example",)) as client:
        for given, code in [
            ("", 401),
            (f"Bearer {KEY}x", 401),
            (f"Basic {KEY}", 401),
            (f"Bearer {KEY}", 200),
        ]:
            headers = {"Authorization": given, "Host": "ocr.example", "Origin": "https://ocr.example"}
            assert post(client, make_image("a.png"), headers).status_code == code
        paths = ("/", "/health", "/openapi.json", "/progress/x")
        assert [client.get(path).status_code for path in paths] == [200, 200, 200, 401]


@pytest.mark.parametrize(
    ("flags", "key"), [("--host 0.0.0.0", ""), ("--allow-host ocr.example", ""), ("--port 0", "short")]
)
def test_it_does_not_start_for_other_machines_without_a_good_key(ocr, monkeypatch, flags, key):
    monkeypatch.setenv("OCR_SERVE_KEY", key)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it went on to listen"))
    outcome = ocr("serve", *flags.split())
    assert (outcome.code, "OCR_SERVE_KEY" in outcome.errors[0]) == (2, True)


def test_a_port_in_use_is_one_line(ocr):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = ocr("serve", "--port", taken.getsockname()[1])
    assert (outcome.code, "Give another --host or --port" in outcome.errors[0]) == (2, True)


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
def test_nothing_of_an_upload_is_kept_and_sigterm_finishes_what_is_in_hand(storing, temporary, monkeypatch):
    monkeypatch.setenv("OCR_OUTPUT", "output")
    monkeypatch.setenv("OCR_REPORT", "report.json")
    command = [sys.executable, "-m", "ocrcli", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[2].rstrip(".")
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                assert post(client, write_prose(Path("a.pdf"), 1), format="html").status_code == 200
                wait_until(lambda: not open_files(temporary))
                assert sorted(path.name for path in Path().rglob("*")) == ["a.pdf", "temporary"]
                body = FORM_HEAD + Path("a.pdf").read_bytes() + b"\r\n--x--\r\n"
                with begin_upload(client, f"Content-Length: {len(body)}", body[:-9]) as connection:
                    wait_until(lambda: queued(client) == 1)
                    process.send_signal(signal.SIGTERM)
                    connection.sendall(body[-9:])
                    assert connection.recv(100).split()[1] == b"200"
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()
