"""Downloads from the Hugging Face hub, into its usual cache."""

import errno
import re
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, get_hf_file_metadata, get_token, hf_hub_download, hf_hub_url
from tqdm import tqdm

from ocrcli.catalog.repository import INDEX, WEIGHTS, Repository, weight_files
from ocrcli.core.errors import DownloadError, first_line
from ocrcli.core.events import Observer

_USUAL_FILES = (
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
)
# Weights come through hf_xet, a native downloader whose errors give the status only in their text.
_NATIVE_STATUS = re.compile(r"HTTP status (?:client|server) error \(([0-9]{3})")
_PROBE_SECONDS = 5  # so that a machine with no network is told quickly


def download_all(repository: Repository, observer: Observer) -> None:
    """Download a model's files, one by one on this thread: a pool would keep Ctrl-C waiting."""
    hub_id, revision, finished = repository.hub_id, repository.revision, 0

    def report(done: int) -> None:
        # The card's size is rounded, so only the last report, below, may say that all is done.
        observer.downloading(
            hub_id, finished + done, max(repository.download_mb * 10**6, finished + done + 1)
        )

    def fetch(name: str, may_be_absent: bool = False) -> bool:
        nonlocal finished
        report(0)
        try:
            finished += download(hub_id, name, revision, report).stat().st_size
        except DownloadError as error:
            if may_be_absent and isinstance(error.__cause__, errors.RemoteEntryNotFoundError):
                return False
            raise
        return True

    for name in repository.files or ["config.json"]:
        fetch(name)
        revision = repository.folder.name  # a branch may move while we download
    if not repository.files:
        for name in _USUAL_FILES:
            fetch(name, may_be_absent=True)
        if not fetch(WEIGHTS, may_be_absent=True):
            if not fetch(INDEX, may_be_absent=True):
                raise DownloadError(
                    f"{hub_id} has no {WEIGHTS} and no shards of one. Only safetensors are loaded."
                )
            for shard in weight_files(repository.folder):
                fetch(shard.name)
    observer.downloading(hub_id, finished, finished)


def download(
    hub_id: str, name: str, revision: str | None = None, report: Callable[[int], None] = lambda done: None
) -> Path:
    furthest = 0

    class Reporter(tqdm):  # type: ignore[type-arg]
        """Passes on progress, which the hub's client tells only to a tqdm bar."""

        def __init__(self, **settings: Any) -> None:
            super().__init__(**{**settings, "disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.n += n or 0
            # One file may have two bars, for bytes received and bytes written.
            furthest = max(furthest, int(self.n))
            report(furthest)

    try:
        return Path(hf_hub_download(hub_id, name, revision=revision, tqdm_class=Reporter))
    except Exception as error:  # its HTTP client and its native downloader have no base class in common
        raise DownloadError(f"Cannot download {hub_id}: {_explain(error, hub_id, name)}") from error


def why_unavailable(repository: Repository) -> str | None:
    """Return why this model cannot be downloaded at present, or None if it can."""
    name = next(iter(repository.files), "config.json")
    try:
        url = hf_hub_url(repository.hub_id, name, revision=repository.revision)
        get_hf_file_metadata(url, timeout=_PROBE_SECONDS)
    except Exception as error:
        return _explain(error, repository.hub_id, name)
    return None


def _explain(error: Exception, hub_id: str, name: str) -> str:
    """Return why the file `name` could not be fetched, and the remedy."""
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it for one `ocr models pull`, or use a local folder."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS, errno.ENOTDIR):
        return f"{first_line(error)} in {constants.HF_HUB_CACHE}. Set HF_HOME to a writable folder with room."
    # The client reports a failed look-up as a file missing from the cache, with the real cause behind it.
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    if isinstance(cause, errors.HfHubHTTPError):
        return _explain_refusal(cause, hub_id, name)
    if status := _NATIVE_STATUS.search(str(cause)):
        return _explain_status(int(status[1]), name)
    if isinstance(cause, errors.FileMetadataError):
        return f"{constants.ENDPOINT} does not answer as a hub does. Check HF_ENDPOINT, and any proxy."
    return (
        f"the hub at {constants.ENDPOINT} cannot be reached. Check the network and any proxy, "
        "or run `ocr models pull` where there is one and copy the cache."
    )


def _explain_refusal(refusal: errors.HfHubHTTPError, hub_id: str, name: str) -> str:
    status, page = refusal.response.status_code, f"{constants.ENDPOINT}/{hub_id}"
    if isinstance(refusal, errors.GatedRepoError):
        if get_token():
            return (
                f"it is gated, and your token has no access. Ask for it at {page}, "
                "and check that the token may read gated repositories."
            )
        return f"it is gated. Ask for access at {page}, and set HF_TOKEN to a token of that account."
    if isinstance(refusal, errors.DisabledRepoError):
        return f"it has been disabled on the hub. See {page}, or use another model."
    if isinstance(refusal, errors.EgressLimitError):
        return (
            "your account has used up its allowance of downloads. Raise it, or copy the cache from elsewhere."
        )
    if "Invalid credentials" in (refusal.server_message or ""):
        return f"the hub did not accept your credentials ({status}). Renew HF_TOKEN, or run `hf auth login`."
    return _explain_status(status, name)


def _explain_status(status: int, name: str) -> str:
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        remedy = "and try again" if get_token() else "or set HF_TOKEN, which has a higher limit"
        return f"the hub has had too many requests ({status}). Wait a few minutes, {remedy}."
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return f"the hub at {constants.ENDPOINT} has a fault of its own ({status}). Try again later."
    if status == HTTPStatus.FORBIDDEN:
        return f"the hub refused access ({status}). Check your token's permissions, and any proxy."
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND):
        return (
            f"the hub answered {status} for {name}. Check the id, and set HF_TOKEN if the model is private."
        )
    return f"the hub answered {status} for {name}. Check HF_ENDPOINT, and any proxy."
