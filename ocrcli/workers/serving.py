"""What a worker does, be it a child process or a Ray actor: it reads the pages that it is sent."""

from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from ocrcli.checkpoints import Checkpoint
from ocrcli.loaded import LoadedModels
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.pipeline import Pipeline
from ocrcli.tasks import Done, PageTask

# A worker is sent this many pages until it has said how many it can hold.
FIRST_CAPACITY = 2

Order = tuple[Options, PageTask]


@dataclass(frozen=True)
class Setup:
    checkpoint: Checkpoint
    options: Options
    cores: int


def serve(
    setup: Setup,
    observer: Observer,
    orders: SimpleQueue[Order],
    deliver: Callable[[Done], None],
    tell_capacity: Callable[[int], None],
) -> None:
    """Ends only by raising. Orders with new options come once all earlier ones are done."""
    pipeline = Pipeline(LoadedModels(setup.checkpoint, setup.options, observer), setup.cores)
    current, in_hand, capacity = None, 0, FIRST_CAPACITY
    try:
        while True:
            while not in_hand or (pipeline.has_room and not orders.empty()):
                options, task = orders.get()
                if options != current:
                    pipeline.end()
                    pipeline.begin((current := options).model_copy(update={"device": setup.options.device}))
                pipeline.add(task)
                in_hand += 1
            if pipeline.capacity != capacity:
                tell_capacity(capacity := pipeline.capacity)
            for done in pipeline.work():
                in_hand -= 1
                deliver(done)
    finally:
        pipeline.close()
