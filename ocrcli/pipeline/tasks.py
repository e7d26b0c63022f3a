"""The unit of work, which is one page, and the interface of whatever reads pages."""

from dataclasses import dataclass, field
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
    conversion: int  # tells apart the conversions that share an executor
    options: Options = field(compare=False, repr=False)  # its conversion's. `layout` is not `auto`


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
    """Reads pages: in this process, in a process for each device, or on a Ray cluster.

    Pages of several conversions may be in it at once. Only one thread may call it.
    """

    @property
    def has_room(self) -> bool: ...

    def add(self, task: PageTask) -> None: ...

    def work(self) -> list[FinishedPage]:
        """Work or wait for a moment, and return the pages that ended, in any order."""

    def end(self, conversion: int) -> None:
        """Give up a conversion's remaining pages, and close its files. Models and processes stay ready."""

    def close(self) -> None: ...
