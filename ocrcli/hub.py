"""Downloads from the Hugging Face hub, into its usual cache."""

import errno
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm

from ocrcli.errors import DownloadError, first_line
from ocrcli.observer import Observer
from ocrcli.repository import INDEX, WEIGHTS, Repository, weight_files

_USUAL_FILES = (
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


def download_all(repository: Repository, observer: Observer) -> None:
    """One by one on this thread: a pool of downloads would keep Ctrl-C waiting."""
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
        """The hub's client tells its progress only to a tqdm bar."""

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
        raise DownloadError(f"Cannot download {hub_id}: {_explain(error, name)}") from error


def hub_trouble(repository: Repository) -> str | None:
    """Why this model could not be downloaded now, if it could not."""
    try:
        url = hf_hub_url(repository.hub_id, "config.json", revision=repository.revision)
        get_hf_file_metadata(url, timeout=5)
    except Exception as error:
        return _explain(error, "config.json")
    return None


def _explain(error: Exception, name: str) -> str:
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it for one `ocr models pull`, or use a local folder."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS, errno.ENOTDIR):
        return f"{first_line(error)} in {constants.HF_HUB_CACHE}. Set HF_HOME to a writable folder with room."
    refusal = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
    if isinstance(refusal, errors.HfHubHTTPError) and (code := refusal.response.status_code) in (
        401,
        403,
        404,
    ):
        return f"the hub answered {code} for {name}. Check the id, and set HF_TOKEN if the model is private."
    return (
        f"the hub at {constants.ENDPOINT} cannot be reached. Check the network and any proxy, "
        "or run `ocr models pull` where there is one and copy the cache."
    )
