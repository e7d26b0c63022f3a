"""Chooses who reads the pages: this process, a process for each device, or a Ray cluster."""

import platform
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

from ocrcli.batch.workers.connection import WorkerProcess
from ocrcli.batch.workers.pool import Pool
from ocrcli.batch.workers.worker import Worker
from ocrcli.core.errors import ModelError, UsageError
from ocrcli.core.machine import usable_cores
from ocrcli.core.nvidia import gpu_troubles, torch_build, usable_gpus
from ocrcli.core.options import LINE_READER, Options
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.tasks import Executor


def resolve_device(options: Options) -> Options:
    """Check the options that choose workers. With --ray, join the cluster and let it decide `auto`."""
    if options.model == LINE_READER and not options.device.startswith("cpu"):
        options = options.model_copy(update={"device": "cpu"})  # it has no use for a GPU or a worker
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
        if devices == ("auto",) and not self._models.servers and (gpus := usable_gpus()):
            devices = tuple(f"cuda:{index}" for index in (gpus if on_every_gpu else gpus[:1]))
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
        if options.device == "auto" and options.has_vlm and not self._models.servers:
            for trouble in dict.fromkeys(gpu_troubles().values()):
                observer.warned(trouble)
        cores, is_alone = max(usable_cores() // len(devices), 1), len(devices) == 1
        on_gpu = not self._models.servers and may_be_gpu(devices[0])
        # Even a lone GPU gets a worker. Writing results then takes no time from the thread that feeds it,
        # and the run outlives a crash or a hang in its driver.
        if is_alone and not on_gpu:
            from ocrcli.pipeline.runner import Pipeline  # a run that finds every page stored needs none of it

            return Pipeline(replace(self._models), cores)  # a copy, so that what it loads goes when it does
        workers = [
            Worker(
                "the GPU" if each == "auto" else each,
                partial(WorkerProcess, checkpoint, options, each, cores, is_alone),
                on_gpu=on_gpu,
            )
            for each in devices
        ]
        return Pool(workers, observer)


def may_be_gpu(device: str) -> bool:
    if device != "auto":
        return device != "cpu"
    # It stays `auto` where there is no NVIDIA GPU to use. Of Apple's and AMD's, only torch can tell for sure.
    return (platform.system(), platform.machine()) == ("Darwin", "arm64") or torch_build().is_for_amd


def _import_cluster() -> ModuleType:
    try:
        from ocrcli.batch.workers import cluster
    except ModuleNotFoundError as error:
        raise ModelError(
            f"--ray needs {error.name}, which is not installed. In ocr's folder, run: pip install '.[ray]'"
        ) from error
    return cluster
