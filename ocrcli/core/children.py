"""Child processes that exchange pickled messages with their parent over stdin and stdout."""

import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO, Any


class Pipe:
    """One end of the connection between a parent and its child."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    def send(self, message: object) -> None:
        """Send a message. If the other process has ended, it is `receive` that says so."""
        try:
            pickle.dump(message, self._outgoing)
            self._outgoing.flush()
        except ValueError:
            if not self._outgoing.closed:  # by another thread
                raise
        except OSError:
            pass

    def receive(self) -> Any:
        """Wait for the next message. Raise EOFError if the other process has ended."""
        try:
            return pickle.load(self._incoming)
        except (OSError, ValueError, pickle.UnpicklingError) as error:  # it was closed, or cut short
            raise EOFError from error

    def __iter__(self) -> Iterator[Any]:
        with suppress(EOFError):
            while True:
                yield self.receive()


class ChildProcess(Pipe):
    """A process that runs `main(parent: Pipe)` of a module, with `variables` added to its environment."""

    def __init__(self, module: str, stderr: IO[bytes] | int | None, **variables: str) -> None:
        # Not multiprocessing, which would run the caller's main script a second time.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-W", "ignore", "-m", __name__, module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))} | variables,
            start_new_session=True,  # Ctrl-C is for the parent to handle, and must not look like a crash
        )
        assert self._process.stdout and self._process.stdin
        super().__init__(self._process.stdout, self._process.stdin)
        weakref.finalize(self, self._process.kill)  # or one that nobody closed would wait for ever

    def kill(self) -> int:
        """End the process if it still runs, and return its exit code. Any thread may call this."""
        self._process.kill()
        self._incoming.close()
        with suppress(OSError):
            self._outgoing.close()
        return self._process.wait()


if __name__ == "__main__":
    parent = Pipe(os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # so that nothing a library prints can get into a pickle
    import_module(sys.argv[1]).main(parent)
