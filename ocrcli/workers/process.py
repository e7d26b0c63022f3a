"""The process that a Pool starts for each device. It lives until its stdin ends."""

import os
import pickle
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

from ocrcli.children import pipe_to_parent
from ocrcli.errors import OcrError
from ocrcli.observer import Observer
from ocrcli.workers.serving import Order, Setup, serve

_PROGRESS_SECONDS = 0.25


class _Parent(Observer):
    """Sends each message as the name of what the parent should call, and its arguments."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe
        self._told_at: dict[tuple[Path, int], float] = {}

    def send(self, name: str, *arguments: object) -> None:
        pickle.dump((name, arguments), self._pipe)
        self._pipe.flush()

    def downloading(self, hub_id: str, done: int, total: int) -> None:
        self.send("downloading", hub_id, done, total)

    def loading(self, model: str) -> None:
        self.send("loading", model)

    def checking(self, model: str) -> None:
        self.send("checking", model)

    def loaded(self, description: str) -> None:
        self.send("loaded", description)

    def warned(self, message: str) -> None:
        self.send("warned", message)

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        now = time.monotonic()
        self._told_at = {page: at for page, at in self._told_at.items() if at > now - _PROGRESS_SECONDS}
        if self._told_at.setdefault((path, number), now) == now:
            self.send("advanced", path, number, seen, tokens)


def _listen(pipe: BinaryIO, orders: SimpleQueue[Order]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            orders.put(pickle.load(pipe))
    os._exit(0)  # at once, so that a parent that was killed leaves no GPU taken


def main() -> None:
    pipe, parent = os.fdopen(0, "rb"), _Parent(pipe_to_parent())
    setup: Setup = pickle.load(pipe)
    orders: SimpleQueue[Order] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, orders), daemon=True).start()
    try:
        serve(
            setup,
            parent,
            orders,
            lambda done: parent.send("done", *done),
            lambda n: parent.send("capacity", n),
        )
    except OcrError as error:
        parent.send("unfit", error)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
