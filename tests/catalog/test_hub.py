"""What `ocr` says when the hub refuses a download."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub.utils import _http
from mock_hub import MockHub

from ocrcli.catalog.hub import why_unavailable
from ocrcli.catalog.repository import Repository

GATED = {"X-Error-Code": "GatedRepo"}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    Path("config.json").write_text("{}")
    with MockHub(tmp_path) as hub:
        hub.serve_this_process(monkeypatch, tmp_path)
        # The client tries again after 429 and 5xx, and would wait for 23 seconds in all.
        monkeypatch.setattr(_http, "time", SimpleNamespace(sleep=lambda _: None))
        yield hub


@pytest.mark.parametrize(
    ("status", "headers", "token", "said"),
    [
        (429, {}, "", "too many requests (429). Wait a few minutes, or set HF_TOKEN"),
        (429, {}, "sesame", "too many requests (429). Wait a few minutes, and"),
        (401, GATED, "", "it is gated. Ask for access at {hub}/some/model, and set HF_TOKEN"),
        (403, GATED, "sesame", "it is gated, and your token has no access. Ask for it at {hub}/some/model"),
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "sesame", "Renew HF_TOKEN"),
        (403, {"X-Error-Message": "Access to this resource is disabled."}, "", "has been disabled"),
        (403, {}, "sesame", "refused access (403). Check your token's permissions"),
        (402, {"X-Error-Code": "EgressLimitReached"}, "sesame", "allowance"),
        (500, {}, "", "has a fault of its own (500). Try again later"),
        (503, {}, "", "has a fault of its own (503). Try again later"),
        (401, {}, "", "Check the id, and set HF_TOKEN if the model is private"),
        (404, {"X-Error-Code": "RepoNotFound"}, "sesame", "Check the id"),
        (418, {}, "", "answered 418"),
        (200, {}, "", "does not answer as a hub does. Check HF_ENDPOINT"),
    ],
)
def test_a_refusal_is_reported_with_its_own_cause(ocr, hub, monkeypatch, status, headers, token, said):
    hub.refusal = status, headers
    monkeypatch.setenv("HF_TOKEN", token)
    outcome = ocr("models", "pull", "some/model")
    assert outcome.code == 3
    assert said.format(hub=hub.url) in outcome.errors[0]
    assert "sesame" not in outcome.err


def test_a_refusal_of_the_file_itself_and_of_the_doctors_question(ocr, hub):
    hub.refusal, hub.refused_methods = (429, {}), ["GET"]
    assert "too many requests" in ocr("models", "pull", "some/model").errors[0]
    hub.refused_methods = ["HEAD"]
    assert "too many requests" in why_unavailable(Repository("some/model"))


@pytest.mark.parametrize(
    ("status", "said"),
    [
        ("client error (429 Too Many Requests)", "too many requests"),
        ("server error (503 Service Unavailable)", "a fault of its own (503)"),
    ],
)
def test_a_refusal_that_the_native_downloader_met(ocr, hub, monkeypatch, status, said):
    def download(*_, **__):
        # As hf_xet 1.8 words it.
        raise RuntimeError(
            f"Task error: CAS Client Error: Request error: HTTP status {status}, domain: {hub.url}"
        )

    monkeypatch.setattr("ocrcli.catalog.hub.hf_hub_download", download)
    assert said in ocr("models", "pull", "some/model").errors[0]


def test_a_download_asks_only_for_its_files_and_does_not_describe_the_machine(ocr, hub):
    ocr("models", "pull", "some/model")
    assert {path.rpartition("/")[2] for path, _ in hub.requests} == {"config.json"}
    assert not any("torch" in headers["User-Agent"] for _, headers in hub.requests)
