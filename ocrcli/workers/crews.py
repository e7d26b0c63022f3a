"""Chooses who reads the pages: this process, a process for each device, or a Ray cluster."""

import os
from dataclasses import replace
from types import ModuleType

from ocrcli.checkpoints import is_cuda
from ocrcli.errors import ModelError, UsageError
from ocrcli.loaded import LoadedModels
from ocrcli.options import Options
from ocrcli.tasks import Crew


def settle_device(options: Options) -> Options:
    """With Ray, `auto` is about the cluster's machines and not this one."""
    if options.server and (options.ray or "," in options.device):
        raise UsageError("--server needs no workers. Leave out --ray, and give --device one device.")
    if not options.ray:
        return options
    if options.device not in ("auto", "cpu", "cuda"):
        raise UsageError("Ray chooses the devices. With --ray, --device is auto, cpu or cuda.")
    return options.model_copy(update={"device": _cluster().connect(options.ray, options.device)})


class Crews:
    """Those of one Converter. Each is made when it is first needed, and then kept."""

    def __init__(self, models: LoadedModels) -> None:
        folder = models.checkpoint.local_folder
        self._checkpoint = replace(models.checkpoint, local_folder=folder and folder.absolute())
        self._models = models
        self._options, self._observer = models.options, models.observer
        self._made: dict[tuple[str, ...], Crew] = {}

    def get(self, on_every_gpu: bool) -> Crew:
        devices = tuple(self._options.device.split(","))
        if devices == ("auto",) and on_every_gpu and not self._options.server and is_cuda("auto"):
            import torch

            if (count := torch.cuda.device_count()) > 1:
                devices = tuple(f"cuda:{index}" for index in range(count))
        if devices not in self._made:
            self._made[devices] = self._make(devices)
        return self._made[devices]

    def close(self) -> None:
        while self._made:
            self._made.popitem()[1].close()

    def _make(self, devices: tuple[str, ...]) -> Crew:
        # Imported here, because a run that finds every page stored needs none of them.
        if self._options.ray:
            return _cluster().Cluster(self._checkpoint, self._options, self._observer)
        if len(devices) > 1:
            from ocrcli.workers.pool import Pool

            return Pool(devices, self._checkpoint, self._options, self._observer)
        from ocrcli.pipeline import Pipeline

        # A copy, so that what it loads goes when it does.
        return Pipeline(replace(self._models, checkpoint=self._checkpoint), os.cpu_count() or 1)


def _cluster() -> ModuleType:
    try:
        from ocrcli.workers import cluster
    except ModuleNotFoundError as error:
        raise ModelError(
            f"--ray needs {error.name}, which is not installed. In ocr's folder, run: pip install '.[ray]'"
        ) from error
    return cluster
