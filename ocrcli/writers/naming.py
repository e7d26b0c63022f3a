"""A name for each input's results that no other input has."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

# File systems allow 255 bytes, and a number and a suffix such as `_figures` are still to come.
_LONGEST_STEM = 235

Holder = Literal["itself", "another"] | None


@dataclass(frozen=True)
class Name:
    folder: Path  # under the output folder
    stem: str

    @property
    def key(self) -> str:
        # Many file systems ignore case, and whether an accent is a character of its own.
        return unicodedata.normalize("NFC", f"{self.folder.as_posix()}/{self.stem}").casefold()


class Names:
    """`a.pdf` gives `a`; beside an `a.png` it gives `a.pdf`; and after another `a.pdf`, `a.pdf-2`."""

    def __init__(self, paths: list[Path], root: Path | None) -> None:
        """With a `root`, the names mirror the tree under it."""
        self._root = root
        self._stems = Counter(self._name(path, path.stem).key for path in paths)
        self._given: dict[str, Path] = {}

    def choose(self, path: Path, holder: Callable[[Name], Holder]) -> Name:
        """`holder` says whose results lie under a name already. A file keeps the name that it once had."""
        chosen = None
        for place, name in enumerate(self._candidates(path)):
            if self._given.get(name.key, path) != path or (held_by := holder(name)) == "another":
                continue
            if held_by == "itself":
                chosen = name
                break
            is_stem_of_another = self._stems[name.key] > (place == 0)
            chosen = chosen or (None if is_stem_of_another else name)
            if chosen and place:
                break
        assert chosen
        self._given[chosen.key] = path
        return chosen

    def _candidates(self, path: Path) -> Iterator[Name]:
        yield self._name(path, path.stem)
        yield (whole := self._name(path, path.name))
        yield from (Name(whole.folder, f"{whole.stem}-{copy}") for copy in count(2))

    def _name(self, path: Path, stem: str) -> Name:
        if len(encoded := os.fsencode(stem)) > _LONGEST_STEM:
            start = encoded[: _LONGEST_STEM - 9].decode(errors="ignore")
            stem = f"{start}~{hashlib.sha256(encoded).hexdigest()[:8]}"
        return Name(path.parent.relative_to(self._root) if self._root else Path(), stem)
