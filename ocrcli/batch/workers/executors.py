"""Chooses who reads the pages: this process, a process for each device, or a Ray cluster."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

from ocrcli.batch.workers.pool import Pool, Worker, WorkerProcess
from ocrcli.catalog.checkpoints import is_cuda
from ocrcli.core.errors import ModelError, UsageError
from ocrcli.core.options import LINE_READER, Options
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.tasks import Executor


def resolve_device(options: Options) -> Options:
    """Check the options that choose workers. With --ray, join the cluster and let it decide `auto`."""
    if options.model == LINE_READER and not options.device.startswith("cpu"):
        options = options.model_copy(update={"device": "cpu"})  # even to look for a GPU would import torch
    if options.server and (options.ray or "," in options.device):
        raise UsageError("--server needs no workers. Leave out --ray, and give --device one device.")
    if not options.ray:
        return options
    if options.device not in ("auto", "cpu", "cuda"):
        raise UsageError("Ray chooses the devices. With --ray, --device is auto, cpu or cuda.")
    return options.model_copy(update={"device": _import_cluster().connect(options.ray, options.device)})


class Executors:
    """The executors of one Converter. Each is made when it is first needed, and then kept."""

    def __init__(self, models: LoadedModels) -> None:
        # Paths are made absolute, because a worker may have another working folder.
        folder, options = models.checkpoint.local_folder, models.options
        if options.layout_model and Path(options.layout_model).is_dir():
            options = options.model_copy(update={"layout_model": str(Path(options.layout_model).absolute())})
        checkpoint = replace(models.checkpoint, local_folder=folder and folder.absolute())
        self._models = replace(models, checkpoint=checkpoint, options=options)
        self._by_devices: dict[tuple[str, ...], Executor] = {}

    def get(self, on_every_gpu: bool) -> Executor:
        devices = tuple(self._models.options.device.split(","))
        if devices == ("auto",) and on_every_gpu and not self._models.servers and is_cuda("auto"):
            import torch

            if (count := torch.cuda.device_count()) > 1:
                devices = tuple(f"cuda:{index}" for index in range(count))
        if devices not in self._by_devices:
            self._by_devices[devices] = self._make(devices)
        return self._by_devices[devices]

    def close(self) -> None:
        while self._by_devices:
            self._by_devices.popitem()[1].close()

    def _make(self, devices: tuple[str, ...]) -> Executor:
        checkpoint, options, observer = self._models.checkpoint, self._models.options, self._models.observer
        if options.ray:
            return _import_cluster().Cluster(checkpoint, options, observer)
        cores = max((os.cpu_count() or 1) // len(devices), 1)
        if len(devices) == 1:
            from ocrcli.pipeline.runner import Pipeline  # a run that finds every page stored needs none of it

            return Pipeline(replace(self._models), cores)  # a copy, so that what it loads goes when it does
        workers = [Worker(each, partial(WorkerProcess, checkpoint, options, each, cores)) for each in devices]
        return Pool(workers, options, observer)


def _import_cluster() -> ModuleType:
    try:
        from ocrcli.batch.workers import cluster
    except ModuleNotFoundError as error:
        raise ModelError(
            f"--ray needs {error.name}, which is not installed. In ocr's folder, run: pip install '.[ray]'"
        ) from error
    return cluster
