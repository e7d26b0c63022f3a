"""A pool of workers on a Ray cluster: one for each GPU, or for each machine where there are none.

Ray places an actor for each worker. The actor starts the worker's process there, and relays its messages.
"""

import logging
import math
import socket
import time
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import ray

from ocrcli.batch.workers.connection import Message, Order, WorkerProcess
from ocrcli.batch.workers.hub_settings import adopt_hub_settings, hub_settings
from ocrcli.batch.workers.pool import Pool
from ocrcli.batch.workers.worker import FIRST_CAPACITY, Worker
from ocrcli.catalog.checkpoints import Checkpoint
from ocrcli.core.errors import ModelError, first_line
from ocrcli.core.events import Observer
from ocrcli.core.options import Options

_CONNECT_SECONDS = 10  # Ray itself would try for minutes
_RECOUNT_SECONDS = 1.0  # between looks for machines that have joined or left
_PLACEMENT_SECONDS = 30  # an actor that has not started by then is probably kept out by another job


def connect(address: str, device: str) -> str:
    """Join the cluster, and return the kind of device that its workers are to use."""
    try:
        if not ray.is_initialized():
            if address != "auto":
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


class Actor:
    """The relay that Ray runs on a worker's machine."""

    def __init__(
        self, checkpoint: Checkpoint, options: Options, cores: int, settings: dict[str, str]
    ) -> None:
        adopt_hub_settings(settings)
        self._process = WorkerProcess(checkpoint, options, options.device, cores)
        self._turn = 0
        self._reply: list[Message] = [("capacity", FIRST_CAPACITY)]  # to turn 0: it has a machine

    def exchange(self, turn: int, orders: list[Order]) -> list[Message]:
        """Pass the orders on, and return the worker's messages. A repeated turn gets the same reply."""
        if turn != self._turn:
            for order in orders:
                self._process.send(order)
            self._turn, self._reply = turn, self._process.poll()
        return self._reply


class _ActorConnection:
    """The Connection to a worker through an Actor. One call to it is always under way."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor
        self._turn = 0
        self._call = actor.exchange.remote(self._turn, [])
        self._unsent: list[Order] = []

    def send(self, order: Order) -> None:
        self._unsent.append(order)

    def poll(self) -> list[Message]:
        try:
            messages = ray.get(self._call, timeout=0)
        except ray.exceptions.GetTimeoutError:
            return []
        except ray.exceptions.RayError as error:
            return [("died", first_line(error))]
        self._turn += 1
        self._call, self._unsent = self._actor.exchange.remote(self._turn, self._unsent), []
        return messages

    def kill(self) -> None:
        ray.kill(self._actor)


class Cluster(Pool):
    """A Pool that grows with the cluster. Its workers start ahead of their pages, to be placed by Ray."""

    _ADVICE_ON_DEATHS = "Check that every machine has the same ocr installed, and enough memory."

    def __init__(self, checkpoint: Checkpoint, options: Options, observer: Observer) -> None:
        super().__init__([], observer)
        self._device = options.device
        self._start_worker = partial(self._start_actor, checkpoint, options)
        self._slots = _slots(options.device)
        self._recount_at = 0.0
        self._warn_at = math.inf
        if not self._slots:
            raise ModelError("The Ray cluster has no machine to read on. Check `ray status`.")

    def _hand_out(self) -> None:
        if time.monotonic() > self._recount_at or not all(worker.connection for worker in self._active):
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
            self._follow_cluster()
        super()._hand_out()

    def _follow_cluster(self) -> None:
        """Have a worker started for each slot, and warn of lost machines and of workers left waiting."""
        before, self._slots = len(self._slots), _slots(self._device)
        if len(self._slots) < before:
            self._observer.warned(
                f"The Ray cluster has lost a machine. It has room for {len(self._slots)} of {before} actors."
            )
        while len(self._workers) < len(self._slots):
            self._workers.append(Worker("a machine of the Ray cluster", self._start_worker))
        for worker in self._active:
            if not worker.connection:
                worker.connection, worker.capacity = worker.start(), 0
                self._warn_at = time.monotonic() + _PLACEMENT_SECONDS
        if time.monotonic() > self._warn_at and (waiting := sum(not w.capacity for w in self._active)):
            self._warn_at = math.inf
            self._observer.warned(
                f"{waiting} of {len(self._active)} actors wait for a place. See `ray status`."
            )

    def _start_actor(self, checkpoint: Checkpoint, options: Options) -> _ActorConnection:
        cores = max(int(min(self._slots, default=1)), 1)  # the same for all, so that each fits any slot
        on_gpu = options.device == "cuda"
        actor_class = ray.remote(Actor).options(
            num_gpus=int(on_gpu),
            num_cpus=0 if on_gpu else cores,
            scheduling_strategy="SPREAD",
            max_task_retries=-1,  # a break in the network is no death
            enable_task_events=False,  # or Ray would keep a record of every poll
        )
        return _ActorConnection(actor_class.remote(checkpoint, options, cores, hub_settings()))


def _slots(device: str) -> list[float]:
    """Return the number of cores for each worker that the cluster has room for."""
    machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if device == "cuda":
        return [m.get("CPU", 0) / m["GPU"] for m in machines for _ in range(int(m.get("GPU", 0)))]
    return [machine["CPU"] for machine in machines if machine.get("CPU", 0) >= 1]
