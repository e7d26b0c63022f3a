"""The models of one Converter. Each is loaded when it is first needed, and then kept."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ocrcli.checkpoints import Checkpoint, find_checkpoint
from ocrcli.layout.loading import Detector, load_detector
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.readers.base import Reader

if TYPE_CHECKING:
    from ocrcli.readers.server.fleet import Fleet


@dataclass
class LoadedModels:
    checkpoint: Checkpoint
    options: Options
    observer: Observer
    fleet: "Fleet | None" = None  # the servers that read in place of a model here

    @property
    def served(self) -> str | None:
        """What the servers serve, the same from run to run and free of credentials. None without servers."""
        return self.fleet.identity if self.fleet else None

    def check(self, options: Options) -> None:
        """Refuses a task or a resolution that cannot be had."""
        self.checkpoint.card.prompt(options.task)
        self.checkpoint.card.image_settings(options.task, options.resolution)
        if self.fleet:
            self.fleet.check_resolution(options.resolution)

    @cached_property
    def detector(self) -> Detector:
        return load_detector(self.options.layout_model, self.options.device, self.observer)

    @cached_property
    def reader(self) -> Reader:
        reader: Reader
        if self.fleet:
            from ocrcli.readers.server.reader import ServerReader

            reader = ServerReader(self.fleet, self.observer)
        else:
            from ocrcli.readers.loading import load_reader

            reader = load_reader(self.checkpoint, self.options, self.observer)
        self.observer.loaded(reader.description)
        return reader


def find_models(options: Options, observer: Observer) -> LoadedModels:
    """Nothing is loaded yet, but servers are asked what they serve."""
    if not options.server:
        return LoadedModels(find_checkpoint(options.model, options.device), options, observer)
    from ocrcli.readers.server.fleet import Fleet

    fleet = Fleet(options, observer)
    return LoadedModels(fleet.checkpoint, options, observer, fleet)
