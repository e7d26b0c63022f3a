"""What the pool knows of one worker, across its restarts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ocrcli.batch.workers.connection import Connection, Message
from ocrcli.pipeline.tasks import PageTask

FIRST_CAPACITY = 2  # pages that a worker is sent until it has said how many it can hold

# How long a worker may give no sign of life in each stage, in seconds.
_PATIENCE = {
    "reading": 300.0,  # a GPU's step takes a second or two, and a CPU gives signs for as long as it computes
    "loading": 900.0,  # enough for the largest model at 10 MB a second
    "downloading": math.inf,  # the hub's client has its own timeouts, and may wait for another's download
}


@dataclass(eq=False)
class Worker:
    location: str  # for messages
    start: Callable[[], Connection]
    connection: Connection | None = None
    on_gpu: bool = False  # of this machine
    tasks: list[PageTask] = field(default_factory=list)
    capacity: int = FIRST_CAPACITY  # in pages. 0 while it waits for a machine to run on
    stage: str = "reading"
    silence: float = 0.0  # seconds for which it has held pages and sent nothing
    deaths: list[Path | None] = field(default_factory=list)  # since its last page: the file that it then held
    has_read: bool = False  # a page without fault, since it last died
    failures: int = 0  # pages that it failed and another then read, since its model last read one
    is_dropped: bool = False  # until the pool has no pages left

    @property
    def has_hung(self) -> bool:
        return self.silence > _PATIENCE[self.stage]

    def note(self, message: Message) -> None:
        """Take a message as a sign of life, and as news of the worker's stage."""
        self.silence = 0.0
        match message:
            case "downloading", _, done, total:
                self.stage = "downloading" if done < total else "reading"
            case ("trial",) | ("loading", _):
                self.stage = "loading"
            case "loaded", _:
                self.stage = "reading"
            case "capacity", pages:
                self.stage, self.capacity = "reading", pages

    def stop(self) -> None:
        if self.connection:
            self.connection.kill()
        self.connection, self.tasks, self.capacity = None, [], FIRST_CAPACITY
        self.stage, self.silence, self.has_read = "reading", 0.0, False
