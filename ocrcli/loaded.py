"""The models of one Converter. Each is loaded when it is first needed, and then kept."""

from dataclasses import dataclass
from functools import cached_property

from ocrcli.checkpoints import Checkpoint
from ocrcli.layout.loading import Detector, load_detector
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.readers.base import Reader


@dataclass
class LoadedModels:
    checkpoint: Checkpoint
    options: Options
    observer: Observer

    @cached_property
    def detector(self) -> Detector:
        return load_detector(self.options.layout_model, self.options.device, self.observer)

    @cached_property
    def reader(self) -> Reader:
        from ocrcli.readers.loading import load_reader

        reader = load_reader(self.checkpoint, self.options, self.observer)
        self.observer.loaded(reader.description)
        return reader
