"""A model's files: in a folder of the user's, or on the hub and in its cache."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import constants

from ocrcli.core.errors import ModelError, first_line
from ocrcli.core.events import Observer

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"


@dataclass(frozen=True)
class Repository:
    hub_id: str
    revision: str = "main"
    download_mb: int = 0
    files: tuple[str, ...] = ()  # where they are not known, the usual names are tried

    @property
    def folder(self) -> Path:
        # The hub cache's documented layout. Its own look-up would import an HTTP client, which alone
        # takes longer than `ocr models list` may.
        root = Path(constants.HF_HUB_CACHE, f"models--{self.hub_id.replace('/', '--')}")
        branch = root / "refs" / self.revision
        return root / "snapshots" / (branch.read_text().strip() if branch.exists() else self.revision)

    @property
    def downloaded(self) -> bool:
        folder = self.folder
        # Files that may be absent are fetched before the weights, so whole weights mean that all is there.
        names = self.files or ("config.json", "tokenizer.json", *(path.name for path in weight_files(folder)))
        return all((folder / name).exists() for name in names)

    def fetch(self, observer: Observer) -> Path:
        """Return the folder, downloaded if need be. Once it is whole, the network is not touched again."""
        if not self.downloaded:
            from ocrcli.catalog.hub import download_all

            download_all(self, observer)
        return self.folder


def is_hub_id(text: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text, flags=re.ASCII) is not None


def file_stamps(folder: Path, suffixes: Collection[str] = (".json", ".jinja", ".safetensors")) -> str:
    """Return the names, sizes and times of a checkpoint's files. Hashing its weights would take too long."""
    files = sorted(path for path in folder.iterdir() if path.suffix in suffixes)
    return ascii(
        [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.exists()]
    )


def weight_files(folder: Path) -> list[Path]:
    """Return the files of weights that a folder should have. As in transformers, one file beats shards."""
    if (folder / WEIGHTS).exists() or not (folder / INDEX).exists():
        return [folder / WEIGHTS]
    try:
        shards = set(json.loads((folder / INDEX).read_bytes())["weight_map"].values())
        return [folder / Path(name).name for name in sorted(shards)]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(
            f"{folder / INDEX} is damaged ({first_line(error)}). Delete it and download it again."
        ) from error
