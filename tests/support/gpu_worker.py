"""A real worker whose model is a stand-in. The variable STAND_IN_GPU names the fault that it has."""

import os
import signal
import sys
import time
from pathlib import Path

from stand_ins import ScriptedReader

from ocrcli.batch.workers import connection, process
from ocrcli.core.children import ChildProcess
from ocrcli.core.errors import DeviceError
from ocrcli.pipeline import loaded
from ocrcli.sources import open_file
from ocrcli.sources.sandbox import Sandbox


def use_stand_in_gpu(monkeypatch, fault=""):
    monkeypatch.setenv("STAND_IN_GPU", fault)
    monkeypatch.setattr(
        connection, "ChildProcess", lambda _, *rest, **more: ChildProcess(__name__, *rest, **more)
    )


def load_reader(checkpoint, options, observer):
    fault, reader = os.environ["STAND_IN_GPU"], ScriptedReader()
    if fault == "crash":  # before any event, as when torch or the driver cannot start
        os.kill(os.getpid(), signal.SIGKILL)
    observer.downloading("maker/model", 5 * 10**6, 10**7)
    observer.loading(checkpoint.name)
    if fault == "wrong line":
        raise DeviceError(f"It misread the line on {options.device}.")
    if not Path("has failed").exists():  # the faults of a step strike once
        Path("has failed").touch()
        script = reader.script
        reader.script = lambda request: fail(fault) or script(request)
    return reader


def fail(fault):
    if fault == "exception":
        raise RuntimeError("a kernel failed")
    if fault == "frozen":
        os.kill(os.getpid(), signal.SIGSTOP)
    deadline = time.monotonic() + 2 * (fault == "busy")
    while time.monotonic() < deadline:
        pass


def main(parent):
    sys.modules["ocrcli.readers.loading"] = sys.modules[__name__]  # for `load_reader`, without torch
    loaded.load_detector, process._PULSE_SECONDS = lambda *_: None, 0.05
    # Drawn in this process, since starting another takes as long as all the rest.
    file, open_file._take_printed = open_file.OpenFile(), str
    Sandbox._ask = lambda _, function, arguments, seconds: function(file, *arguments)
    process.main(parent)
