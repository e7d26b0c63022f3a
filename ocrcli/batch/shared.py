"""What the conversions of one Converter have in common, and how they move to the CPU if the GPU fails."""

import threading
from dataclasses import dataclass, replace

from ocrcli.batch.cache_key import CacheKey
from ocrcli.batch.dispatcher import Dispatcher
from ocrcli.catalog.cards import EXTRACT
from ocrcli.core.errors import DeviceError, UsageError
from ocrcli.core.machine import usable_cores
from ocrcli.core.options import Options
from ocrcli.pipeline.loaded import LoadedModels, find_models
from ocrcli.sources.sandbox_pool import SandboxPool


@dataclass(frozen=True)
class Setup:
    """How one conversion's pages are read. All of it follows from the options asked for and the device."""

    asked: Options
    options: Options  # with nothing left for the model to decide
    model: str
    cache_key: CacheKey
    accepted_keys: list[str]  # of earlier runs' pages and files that need not be read again
    dispatcher: Dispatcher


class Shared:
    def __init__(self, models: LoadedModels) -> None:
        self.models = models
        self.sandboxes = SandboxPool(models.checkpoint.card.dpi, usable_cores())
        self._may_fall_back = models.options.device == "auto"
        self._dispatchers = [Dispatcher(models)]  # the last is that of `models`
        self._lock = threading.Lock()

    def setup(self, asked: Options) -> Setup:
        with self._lock:
            models, dispatcher = self.models, self._dispatchers[-1]
        options = options_for_model(asked, models)
        key = CacheKey(models.checkpoint, options, models.served)
        return Setup(asked, options, models.name, key, key.accepted, dispatcher)

    def fall_back(self, failed: Setup, error: DeviceError) -> Setup:
        """Return the setup that `--device cpu` would have had. Raise `error` if the user named the device."""
        if not self._may_fall_back or failed.options.device == "cpu":
            raise error
        with self._lock:
            if is_first := self.models.options.device != "cpu":
                on_cpu = self.models.options.model_copy(update={"device": "cpu"})
                self.models = find_models(on_cpu, self.models.observer)
                self._dispatchers.append(Dispatcher(self.models))
        if is_first:
            self.models.observer.warned(f"Going on with the CPU, which is slower. {error}")
        try:
            setup = self.setup(failed.asked)
        except UsageError as lack:  # of a task or a resolution
            raise DeviceError(f"The GPU failed, and the model for the CPU will not do: {lack}") from error
        # What the GPU read on a better day stays.
        return replace(setup, accepted_keys=setup.accepted_keys + failed.accepted_keys)

    def close(self, seconds: float | None = None) -> None:
        """End their threads and processes. Wait for the model's present step, for this long at most."""
        self.sandboxes.close()
        for dispatcher in self._dispatchers:
            dispatcher.close(seconds)


def options_for_model(options: Options, models: LoadedModels) -> Options:
    """Return the options with `layout` and `ocr_mode` resolved, or raise UsageError."""
    models.check(options)
    if options.task == EXTRACT and not options.template:
        raise UsageError("That task needs a schema. Use `ocr extract FILE --schema FILE`.")
    if options.task == "page":
        layout = models.checkpoint.card.layout if options.layout == "auto" else options.layout
    elif options.layout in ("auto", "none"):
        layout = "none"
    else:
        raise UsageError(f"--task {options.task} takes the image whole. Leave out --layout {options.layout}.")
    # Each of these says how the model is to be shown the page.
    is_for_model = options.task != "page" or options.layout in ("none", "pp-doclayout")
    if is_for_model and options.ocr_mode == "never":
        raise UsageError("--ocr-mode never runs no model. Leave out --task and --layout.")
    ocr_mode = "force" if is_for_model else options.ocr_mode
    model = models.name if is_for_model else options.model  # a VLM that is named reads scans first
    return options.model_copy(
        update={"layout": layout, "ocr_mode": ocr_mode, "model": model, "device": models.options.device}
    )
