"""Downloads from the Hugging Face hub, into its usual cache."""

import errno
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, hf_hub_download
from tqdm import tqdm

from ocrcli.cards import Card
from ocrcli.errors import ModelError, first_line
from ocrcli.observer import Observer


def download_all(card: Card, observer: Observer, skip_absent: bool) -> None:
    finished = 0

    def report(done: int) -> None:
        # The card's size is rounded, so only the last report, below, may say that all is done.
        observer.downloading(card.hub_id, finished + done, max(card.download_mb * 10**6, finished + done + 1))

    # One by one on this thread: a pool of downloads would keep Ctrl-C waiting.
    for name in card.files:
        report(0)
        try:
            finished += download(card.hub_id, name, card.revision, report).stat().st_size
        except ModelError as error:
            if not (skip_absent and isinstance(error.__cause__, errors.RemoteEntryNotFoundError)):
                raise
    observer.downloading(card.hub_id, finished, finished)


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
        raise ModelError(f"Cannot download {hub_id}: {_explain(error, name)}") from error


def _explain(error: Exception, name: str) -> str:
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it for one `ocr models pull`, or give --model a local folder."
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
