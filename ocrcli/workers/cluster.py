"""Reads pages on a Ray cluster: an actor for each GPU, or for each machine where there are none.

Ray places the actors, starts dead ones again and repeats their calls.
"""

import logging
import math
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from ocrcli.checkpoints import Checkpoint
from ocrcli.errors import ModelError, OcrError, first_line
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.tasks import Done, PageRead, PageTask
from ocrcli.workers.actor import Actor, Answer
from ocrcli.workers.serving import FIRST_CAPACITY, Setup

_WAIT_SECONDS = 0.02
_LOOK_SECONDS = 1.0
_CONNECT_SECONDS = 10
_MOST_CALLS = 256  # more than any actor's capacity
# Calls are repeated without limit, because Ray counts each try made before it knows that a machine is gone.
# So it is the restarts that stop a page which kills its actor.
_RESTARTS = 5
_MOST_LOST_FILES = 3  # with no page read in between
_PATIENCE_SECONDS = 30


def connect(address: str, device: str) -> str:
    """Returns the kind of device that the actors are to use."""
    try:
        if not ray.is_initialized():
            if address != "auto":
                # Ray would try for minutes.
                parts = urlsplit(f"//{address}")
                socket.create_connection((parts.hostname, parts.port or 0), _CONNECT_SECONDS).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            # Even so it prints its retries on stdout, among the results, and has no public switch for that.
            vars(ray._private.worker)["_worker_logs_enabled"] = False
    except (OSError, ValueError, RuntimeError) as error:
        raise ModelError(
            f"Cannot join the Ray cluster at {address}: {first_line(error)}. "
            "Check `ray status`, and run ocr on one of the cluster's machines."
        ) from error
    has_gpus = bool(ray.cluster_resources().get("GPU"))
    if device == "cuda" and not has_gpus:
        raise ModelError(f"The Ray cluster at {address} has no GPU. Use --device auto.")
    return device if device != "auto" else "cuda" if has_gpus else "cpu"


@dataclass(eq=False)
class _Member:
    handle: Any
    starting: Any  # a call that ends once Ray has found it a place, and then None
    in_hand: int = 0
    capacity: int = FIRST_CAPACITY


class Cluster:
    def __init__(self, checkpoint: Checkpoint, options: Options, observer: Observer) -> None:
        self._checkpoint = checkpoint
        self._options = options
        self._observer = observer
        self._members: list[_Member] = []
        self._calls: dict[Any, tuple[_Member, PageTask]] = {}
        self._seats: list[dict[str, float]] = []  # for each actor that there is room for, its machine's means
        self._looked_at = 0.0
        self._lost: set[Path] = set()
        self._warn_at = math.inf

    def begin(self, options: Options) -> None:
        if options.layout_model and Path(options.layout_model).is_dir():
            options = options.model_copy(update={"layout_model": str(Path(options.layout_model).absolute())})
        self._options = options
        self._warn_at = time.monotonic() + _PATIENCE_SECONDS
        self._follow_cluster()
        if not self._seats:
            raise ModelError("The Ray cluster has no machine to read on. Check `ray status`.")

    @property
    def has_room(self) -> bool:
        # With too few seats, work runs down until an actor is idle and can give up its own.
        return len(self._members) <= len(self._seats) and any(m.in_hand < m.capacity for m in self._running)

    @property
    def _running(self) -> list[_Member]:
        return [member for member in self._members if member.starting is None]

    def add(self, task: PageTask) -> None:
        member = min(self._running, key=lambda member: member.in_hand / member.capacity)
        member.in_hand += 1
        self._calls[member.handle.read.remote(self._options, task)] = (member, task)

    def work(self) -> list[Done]:
        if time.monotonic() > self._looked_at + _LOOK_SECONDS:
            self._follow_cluster()
        starting = {member.starting: member for member in self._members if member.starting is not None}
        if not (starting or self._calls):
            time.sleep(_WAIT_SECONDS)
            return []
        for call in ray.wait([*starting, *self._calls], timeout=_WAIT_SECONDS)[0]:
            if call not in starting:
                return [self._take(call)]
            try:
                ray.get(call)
            except ray.exceptions.RayError as error:
                raise _cannot_keep(error) from error
            starting[call].starting = None
        return []

    def end(self) -> None:
        self._release([member for member in self._members if member.in_hand])
        self._calls.clear()

    def close(self) -> None:
        self._release([*self._members])

    def _follow_cluster(self) -> None:
        before, self._looked_at = len(self._seats), time.monotonic()
        machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if self._options.device == "cuda":
            self._seats = [means for means in machines for _ in range(int(means.get("GPU", 0)))]
        else:
            self._seats = [means for means in machines if means.get("CPU", 0) >= 1]
        if len(self._seats) < before:
            self._observer.warned(
                f"The Ray cluster has lost a machine, and has room for {len(self._seats)} of its {before} "
                "actors. Its pages will be read again as soon as one is free."
            )
        # An actor whose machine died waits for a seat, with its calls. So an idle one makes way for it.
        idle = sorted((m for m in self._members if not m.in_hand), key=lambda m: m.starting is None)
        self._release(idle[: max(len(self._members) - len(self._seats), 0)])
        while len(self._members) < len(self._seats):
            handle = self._start_actor()
            self._members.append(_Member(handle, handle.__ray_ready__.remote()))
        if self._looked_at > self._warn_at and (waiting := len(self._members) - len(self._running)):
            self._warn_at = math.inf
            self._observer.warned(
                f"{waiting} of {len(self._members)} actors wait for a place. See `ray status`."
            )

    def _start_actor(self) -> Any:
        # All ask for the same, so that any can be started again in another's place.
        cores = max(
            int(min(means.get("CPU", 0) / _sharing(means, self._options) for means in self._seats)), 1
        )
        on_gpu = self._options.device == "cuda"
        actor = ray.remote(Actor).options(
            num_gpus=int(on_gpu),
            num_cpus=0 if on_gpu else cores,
            scheduling_strategy="SPREAD",
            max_concurrency=_MOST_CALLS,
            max_restarts=_RESTARTS,
            max_task_retries=-1,
        )
        return actor.remote(Setup(self._checkpoint, self._options, cores))

    def _take(self, call: Any) -> Done:
        member, task = self._calls.pop(call)
        member.in_hand -= 1
        try:
            answer: Answer = ray.get(call)
        except ray.exceptions.RayError as error:
            if member in self._members:
                self._release([member])
                self._lost.add(task.path)
            if len(self._lost) >= _MOST_LOST_FILES:
                raise _cannot_keep(error) from error
            return task, PageRead.failure(task.number, f"Ray gave up on its actor: {first_line(error)}", True)
        if isinstance(answer.read, OcrError):
            raise type(answer.read)(f"On a machine of the Ray cluster: {answer.read}")
        self._lost, member.capacity = set(), answer.capacity
        for warning in answer.warnings:
            self._observer.warned(warning)
        return task, answer.read

    def _release(self, members: list[_Member]) -> None:
        for member in members:
            self._members.remove(member)
            ray.kill(member.handle)


def _cannot_keep(error: Exception) -> ModelError:
    return ModelError(
        f"Ray cannot keep an actor alive: {first_line(error)}. "
        "Check that every machine has the same ocr installed, and enough memory."
    )


def _sharing(means: dict[str, float], options: Options) -> float:
    return means["GPU"] if options.device == "cuda" else 1
