"""The models of one Converter. Each is loaded when it is first needed, and then kept."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from ocrcli.catalog.cards import ADAPTIVE
from ocrcli.catalog.checkpoints import Checkpoint, find_checkpoint
from ocrcli.catalog.line_models import LineModel, fetch_line_model
from ocrcli.core.errors import UsageError
from ocrcli.core.events import Observer
from ocrcli.core.options import LINE_READER, Options
from ocrcli.layout.loading import Detector, load_detector
from ocrcli.readers.base import Reader

if TYPE_CHECKING:
    from ocrcli.readers.server.pool import ServerPool


@dataclass
class LoadedModels:
    checkpoint: Checkpoint
    options: Options
    observer: Observer
    servers: "ServerPool | None" = None  # the servers that read in place of a model here

    @property
    def served(self) -> str | None:
        """The name of the servers' model, if any: free of credentials, and the same in each run."""
        return self.servers.identity if self.servers else None

    def check(self, options: Options) -> None:
        """Raise UsageError if the model lacks the task or the resolution."""
        if options.model == LINE_READER and (flag := _flag_for_vlm(options)):
            raise UsageError(f"-m {LINE_READER} runs no vision-language model. Leave out {flag}.")
        self.checkpoint.card.prompt(options.task)
        self.checkpoint.card.image_settings(options.task, options.resolution)
        if self.servers:
            self.servers.check_resolution(options.resolution)

    @property
    def name(self) -> str:
        """The model's name, as results and reports give it."""
        return LINE_READER if self.options.model == LINE_READER else self.checkpoint.name

    @cached_property
    def line_model(self) -> LineModel | None:
        """The line reader's files, or None if they cannot be had."""
        return fetch_line_model(self.options, self.observer)

    @cached_property
    def detector(self) -> Detector:
        options, card = self.options, self.checkpoint.card
        return load_detector(options.layout_model, options.device, self.observer, card.layout_model)

    def import_reader(self) -> None:
        """Import torch and the engine, which takes a second or more. Nothing is downloaded or loaded."""
        if not self.servers:
            import_module("ocrcli.readers.loading")

    @cached_property
    def reader(self) -> Reader:
        reader: Reader
        if self.servers:
            from ocrcli.readers.server.reader import ServerReader

            reader = ServerReader(self.servers, self.observer)
        else:
            from ocrcli.readers.loading import load_reader

            reader = load_reader(self.checkpoint, self.options, self.observer)
        self.observer.loaded(reader.description)
        return reader


def find_models(options: Options, observer: Observer) -> LoadedModels:
    """Choose the model that the options name. Nothing is loaded, but servers are asked what they serve."""
    if options.model == LINE_READER:  # the VLM is never loaded, but its card says how pages are drawn
        return LoadedModels(find_checkpoint("auto", "cpu"), options, observer)
    if not options.server:
        return LoadedModels(find_checkpoint(options.model, options.device), options, observer)
    from ocrcli.readers.server.pool import ServerPool

    servers = ServerPool(options, observer)
    return LoadedModels(servers.checkpoint, options, observer, servers)


def _flag_for_vlm(options: Options) -> str | None:
    """Return a flag that asks for what only a VLM does. Those that only tune one, as presets do, may stay."""
    is_given = {
        "--server": bool(options.server),
        f"--task {options.task}": options.task != "page",
        f"--layout {options.layout}": options.layout in ("none", "pp-doclayout"),
        f"--resolution {options.resolution}": options.resolution not in (None, ADAPTIVE),
        f"--engine {options.engine}": options.engine != "native",
    }
    return next(filter(is_given.get, is_given), None)
