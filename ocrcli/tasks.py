"""The unit of work is a page: it is what is handed out, sent back and stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, Field

from ocrcli.document import Page, Stats
from ocrcli.options import Options


@dataclass(frozen=True)
class PageTask:
    path: Path  # as the user gave it
    location: Path  # absolute, for a process with another working folder
    sha256: str
    number: int


class PageRead(BaseModel):
    """Its JSON form is what the page store holds, so fields are only ever added."""

    page: Page
    stats: Stats = Stats()
    is_final: bool = True  # if not, something failed that another run should try again
    was_costly: bool = Field(False, exclude=True)  # it hung a process, or killed a worker

    @classmethod
    def failure(cls, number: int, reason: str, was_costly: bool = False) -> "PageRead":
        page = Page(number=number, width=0, height=0, status="failed")
        page.doubt(reason)
        return cls(page=page, is_final=False, was_costly=was_costly)


Done = tuple[PageTask, PageRead]


class Crew(Protocol):
    """Reads pages: in this process, in a process for each device, or on a Ray cluster."""

    def begin(self, options: Options) -> None:
        """Starts a conversion. `options.layout` must have been settled: not `auto`."""

    @property
    def has_room(self) -> bool: ...

    def add(self, task: PageTask) -> None: ...

    def work(self) -> list[Done]:
        """Works or waits for a moment. Returns the pages that ended, in any order."""

    def end(self) -> None:
        """Gives up any page that is left. The models stay loaded where they can."""

    def close(self) -> None: ...
