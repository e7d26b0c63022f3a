import pytest

from ocrcli.sources.base import Detection
from ocrcli.sources.pdf import text_layer


@pytest.fixture
def labelled(monkeypatch):
    """Stands in for the layout model, with a kind and a box for each region."""

    def label(*regions):
        monkeypatch.setattr(
            text_layer, "detect_regions", lambda *_: [Detection(*region, []) for region in regions]
        )

    return label
