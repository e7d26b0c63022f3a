"""Gives each input's results a name that no other input has, and names files in the manifest."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote_to_bytes

# File systems allow 255 bytes, and a number and a suffix such as `_figures` are still to come.
_LONGEST_STEM = 235
TABLES_SUFFIX, TABLE_INDEX = "_tables", "index.csv"  # of the folder of a document's CSV files, and their list

Owner = Literal["itself", "another"] | None  # whose results have a name already


@dataclass(frozen=True)
class Name:
    folder: Path  # under the output folder
    stem: str

    @property
    def key(self) -> str:
        # Many file systems ignore case, and whether an accent is a character of its own.
        return unicodedata.normalize("NFC", f"{self.folder.as_posix()}/{self.stem}").casefold()


class Names:
    """Gives out names: `a` for `a.pdf`, or `a.pdf` beside an `a.png`, or `a.pdf-2` after another `a.pdf`."""

    def __init__(self, paths: list[Path], root: Path | None) -> None:
        """With a `root`, the names mirror the tree under it."""
        self._root = root
        self._stems = Counter(self.name(path, path.stem).key for path in paths)
        self._given: dict[str, Path] = {}

    def choose(self, path: Path, owner_of: Callable[[Name], Owner], stem: str | None = None) -> Name:
        """Return the name that `path` has already, or else the first that is free, starting with `stem`."""
        chosen, stem = None, stem or path.stem
        for index, name in enumerate(self._candidates(path, stem)):
            if self._given.get(name.key, path) != path or (owner := owner_of(name)) == "another":
                continue
            if owner == "itself":
                chosen = name
                break
            is_stem_of_another = self._stems[name.key] > (index == 0 and stem == path.stem)
            chosen = chosen or (None if is_stem_of_another else name)
            if chosen and index:
                break
        assert chosen
        self._given[chosen.key] = path
        return chosen

    def choose_for_part(self, path: Path, whole: Name, label: str, owner_of: Callable[[Name], Owner]) -> Name:
        """Return a name for some pages of `path`: `a.LABEL`, or `a-2.LABEL` if another input has that."""
        stems = chain([whole.stem], (f"{whole.stem}-{copy}" for copy in count(2)))
        for name in (self.name(path, f"{stem}.{label}") for stem in stems):
            is_free = self._given.get(name.key, path) == path and not self._stems[name.key]
            if is_free and owner_of(name) != "another":
                break
        self._given[name.key] = path
        return name

    def _candidates(self, path: Path, stem: str) -> Iterator[Name]:
        yield self.name(path, stem)
        yield (whole := self.name(path, stem + path.suffix))
        yield from (Name(whole.folder, f"{whole.stem}-{copy}") for copy in count(2))

    def name(self, path: Path, stem: str) -> Name:
        if len(encoded := os.fsencode(stem)) > _LONGEST_STEM:
            ending = f"~{fingerprint(stem)[:8]}"
            stem = encoded[: _LONGEST_STEM - len(ending)].decode(errors="ignore") + ending
        return Name(path.parent.relative_to(self._root) if self._root else Path(), stem)


def is_table_file(path: Path) -> bool:
    return path.parent.name.endswith(TABLES_SUFFIX) and bool(re.fullmatch(r"table-[0-9]+\.csv", path.name))


def real_location(path: Path) -> str:
    """Return the absolute path, with links followed in its folders but not in its last part."""
    return os.path.join(os.path.realpath(path.parent), path.name)  # noqa: PTH118


def file_label(file: Path, folder: Path) -> str:
    """Return how an entry names a file under `folder`. Escaped, because a name need not be valid UTF-8."""
    return quote(os.fsencode(file.relative_to(folder).as_posix()))


def labelled_file(label: str, folder: Path) -> Path:
    return folder / os.fsdecode(unquote_to_bytes(label))


def fingerprint(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
