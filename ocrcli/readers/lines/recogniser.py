"""Reads the image of one line."""

from pathlib import Path

import numpy as np

from ocrcli.core.errors import ModelError, explain_load_failure
from ocrcli.readers.lines.lattice import BLANK, LEAST_CHANCE, Step
from ocrcli.readers.lines.network import Network

HEIGHT = 48  # pixels of its input
STEP = 8  # pixels along the line, for each of its outputs
_MEAN = _DEVIATION = 0.5
_PADDING = 128  # the grey that it was trained to see after a line's end
_NARROWEST = 64  # pixels
_WIDEST, _OVERLAP = 3200, 160  # pixels. A longer line is read in parts, as attention grows with its square


class LineRecogniser:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._network = Network(folder, "CTCLabelDecode", threads=1)
        with explain_load_failure(folder):
            self.characters = [BLANK, *map(str, self._network.settings["character_dict"]), " "]
        self.alphabet = "".join(self.characters)

    def __call__(self, rgb: np.ndarray) -> list[Step]:
        """Return the steps of a line that is HEIGHT high, and a whole number of steps wide."""
        steps: list[Step] = []
        while (done := STEP * len(steps)) < rgb.shape[1]:
            start = max(done - _OVERLAP, 0)
            part = self._read(rgb[:, start : start + _WIDEST])[(done - start) // STEP :]
            steps += part if start + _WIDEST >= rgb.shape[1] else part[: -_OVERLAP // STEP]
        return steps

    def _read(self, rgb: np.ndarray) -> list[Step]:
        width = rgb.shape[1]
        padded = np.pad(rgb, [(0, 0), (0, max(_NARROWEST - width, 0)), (0, 0)], constant_values=_PADDING)
        chances = self._network(padded, _MEAN, _DEVIATION)[: width // STEP]
        if chances.shape[1] != len(self.characters):
            raise ModelError(
                f"The recogniser in {self._folder} has {chances.shape[1]} characters, but its settings list "
                f"{len(self.characters)}. Use the two files of one model."
            )
        steps: list[Step] = [{} for _ in chances]
        likely = np.flatnonzero(chances > LEAST_CHANCE)
        for place, chance in zip(likely.tolist(), chances.ravel()[likely].tolist(), strict=True):
            step, character = divmod(place, len(self.characters))
            steps[step][self.characters[character]] = chance
        return steps
