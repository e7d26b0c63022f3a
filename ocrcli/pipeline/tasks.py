"""The unit of work, which is one page, and the interface of whatever reads pages."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, Field

from ocrcli.core.document import Page, Stats
from ocrcli.core.options import Options

POLL_SECONDS = 0.02  # the longest that an executor waits at a time, so that its caller can hand it more


@dataclass(frozen=True)
class PageTask:
    path: Path  # as the user gave it
    location: Path  # absolute, for a process with another working folder
    sha256: str
    number: int


class PageResult(BaseModel):
    """A page that has been read. The page store holds it as JSON, so fields are only ever added."""

    page: Page
    stats: Stats = Stats()
    is_final: bool = True  # if not, something failed that another run should try again
    lacked_lines: bool = False  # the line reader would have read it, but could not be had
    hung_or_crashed: bool = Field(False, exclude=True)  # it timed out, or killed a worker

    @classmethod
    def failure(cls, number: int, reason: str, hung_or_crashed: bool = False) -> "PageResult":
        page = Page(number=number, width=0, height=0, status="failed")
        page.doubt(reason)
        return cls(page=page, is_final=False, hung_or_crashed=hung_or_crashed)


FinishedPage = tuple[PageTask, PageResult]


class Executor(Protocol):
    """Reads pages: in this process, in a process for each device, or on a Ray cluster."""

    def begin(self, options: Options) -> None:
        """Start a conversion. `options.layout` must not be `auto`."""

    @property
    def has_room(self) -> bool: ...

    def add(self, task: PageTask) -> None: ...

    def work(self) -> list[FinishedPage]:
        """Work or wait for a moment, and return the pages that ended, in any order."""

    def end(self) -> None:
        """End a conversion, and give up any page that is left. The models stay loaded where they can."""

    def close(self) -> None: ...
