"""The line reader's card: what configs/pp-ocr.toml says about its networks and their languages."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any

from ocrcli.catalog.repository import Repository
from ocrcli.core.errors import UsageError

NETWORK_FILE, SETTINGS_FILE = "inference.onnx", "inference.yml"
_COUNTRY = re.compile(r"[-_][a-z]{2}$")  # as in pt-BR


@dataclass(frozen=True)
class Recogniser:
    name: str
    repository: Repository
    scripts: list[str]
    languages: dict[str, list[str]]  # each one's codes, by its name
    in_visual_order: bool = False  # it writes right-to-left text from left to right

    def is_chosen_by(self, lang: str) -> bool:
        """Return whether a value of `--lang` names it, or one of its scripts or languages."""
        names = (self.name, *self.scripts, *self.languages, *chain(*self.languages.values()))
        return _COUNTRY.sub("", lang.lower()) in map(str.lower, names)


@dataclass(frozen=True)
class LineCard:
    name: str
    parameters: str
    memory_gb: float
    licence: str
    detector: Repository
    recognisers: list[Recogniser]  # the first is always used

    @property
    def download_mb(self) -> int:
        return sum(repository.download_mb for repository in self.repositories())

    @property
    def downloaded(self) -> bool:
        return all(repository.downloaded for repository in self.repositories())

    def recognisers_for(self, langs: Iterable[str]) -> list[Recogniser]:
        """Return the first recogniser, and the others that these values of `--lang` need."""
        chosen = [self.recognisers[0], *map(self._recogniser_for, langs)]
        return [recogniser for recogniser in self.recognisers if recogniser in chosen]

    def repositories(self, langs: Iterable[str] = ()) -> list[Repository]:
        """Return the detector's repository, then those of the recognisers for these languages."""
        return [self.detector, *(recogniser.repository for recogniser in self.recognisers_for(langs))]

    def _recogniser_for(self, lang: str) -> Recogniser:
        if found := next((each for each in self.recognisers if each.is_chosen_by(lang)), None):
            return found
        codes = sorted(codes[0] for each in self.recognisers for codes in each.languages.values())
        raise UsageError(
            f"The line reader has no language {lang!r}. Give --lang a language's English name or its code "
            f"({', '.join(codes)}), or a recogniser ({', '.join(r.name for r in self.recognisers[1:])})."
        )


@cache
def line_card() -> LineCard:
    table = tomllib.loads((files("ocrcli.configs") / "pp-ocr.toml").read_text(encoding="utf-8"))
    recognisers = [
        Recogniser(repository=_repository(own.pop("repository")), **own) for own in table.pop("recognisers")
    ]
    return LineCard(detector=_repository(table.pop("detector")), recognisers=recognisers, **table)


def _repository(table: dict[str, Any]) -> Repository:
    return Repository(**table, files=(SETTINGS_FILE, NETWORK_FILE))
