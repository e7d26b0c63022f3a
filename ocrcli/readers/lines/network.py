"""Opens one of the line reader's networks, from a folder that is laid out as its makers publish it."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike

from ocrcli.catalog.line_card import NETWORK_FILE, SETTINGS_FILE
from ocrcli.core.errors import explain_load_failure


class Network:
    """A network with one input and one output, on the CPU. Several threads may run it at once."""

    def __init__(self, folder: Path, decoder: str, threads: int) -> None:
        """`decoder` is the name that its settings must give for the way to decode its output."""
        import onnxruntime  # only a sandbox needs it

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 3
        # Each input has another size, and an idle thread that spins takes a core from another page.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with explain_load_failure(folder):
            settings = yaml.load((folder / SETTINGS_FILE).read_bytes(), yaml.CSafeLoader)
            self.settings: dict[str, Any] = settings["PostProcess"]
            if self.settings["name"] != decoder:
                raise ValueError(f"it is decoded by {self.settings['name']}, and not by {decoder}")
            self._session = onnxruntime.InferenceSession(
                folder / NETWORK_FILE, options, ["CPUExecutionProvider"]
            )
        self._input = self._session.get_inputs()[0].name

    def __call__(self, rgb: np.ndarray, mean: ArrayLike, deviation: ArrayLike) -> np.ndarray:
        """Return the output for one image of bytes. The mean and deviation are for blue, green and red."""
        planes = np.ascontiguousarray(rgb.transpose(2, 0, 1)[::-1], np.float32)
        planes *= np.divide(1 / 255, deviation, dtype=np.float32).reshape(-1, 1, 1)
        planes -= np.divide(mean, deviation, dtype=np.float32).reshape(-1, 1, 1)
        return self._session.run(None, {self._input: planes[None]})[0][0]
