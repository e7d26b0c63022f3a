"""A real worker whose model is a stand-in. The variable STAND_IN_GPU names the fault that it has."""

import os
import signal
import time
from functools import cached_property
from pathlib import Path

from stand_ins import ScriptedReader

from ocrcli.batch.workers import connection, process
from ocrcli.core.children import ChildProcess
from ocrcli.core.errors import DeviceError
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.sources import open_file
from ocrcli.sources.sandbox import Sandbox


def use_stand_in_gpu(monkeypatch, fault=""):
    monkeypatch.setenv("STAND_IN_GPU", fault)
    monkeypatch.setattr(
        connection, "ChildProcess", lambda _, *rest, **more: ChildProcess(__name__, *rest, **more)
    )


def compute(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        pass


class StandInModels(LoadedModels):
    detector = None

    @cached_property
    def reader(self):
        fault, reader = os.environ["STAND_IN_GPU"], ScriptedReader()
        self.observer.downloading("maker/model", 5 * 10**6, 10**7)
        self.observer.loading(self.name)
        if fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "wrong line":
            raise DeviceError(f"It misread the line on {self.options.device}.")
        self.observer.loaded(reader.description)
        if not Path("has failed").exists():  # the faults below strike once
            Path("has failed").touch()
            if fault == "exception":
                raise RuntimeError("a kernel failed")
            if fault == "frozen":
                os.kill(os.getpid(), signal.SIGSTOP)
            if fault == "busy":
                compute(2)
        return reader


def main(parent):
    process.LoadedModels, process._PULSE_SECONDS = StandInModels, 0.05
    # Drawn in this process, since starting another takes as long as all the rest.
    file, open_file._take_printed = open_file.OpenFile(), str
    Sandbox._ask = lambda _, function, arguments, seconds: function(file, *arguments)
    process.main(parent)
