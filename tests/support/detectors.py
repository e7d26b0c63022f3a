"""A layout model that finds what it is told to."""

import numpy as np

from ocrcli.layout.detections import Detections
from ocrcli.layout.regions import DOCLAYOUT_LABELS
from ocrcli.pipeline import loaded


def detector_of(regions, size):
    """Returns a Detector that finds these regions, in this order, on every page of `size` pixels."""
    found = Detections(
        labels=np.array([list(DOCLAYOUT_LABELS).index(region.label) for region in regions]),
        scores=np.array([region.score for region in regions]),
        boxes=np.reshape([region.box for region in regions], (-1, 4)) / (*size, *size),
        order=np.arange(len(regions)),
    )
    return lambda pages: [found] * len(pages)


def script_layout(monkeypatch, regions, size):
    monkeypatch.setattr(loaded, "load_detector", lambda *_: detector_of(regions, size))
