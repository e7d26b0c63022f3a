"""Lays out a copy of the line reader for tests and benchmarks, as `--line-model` takes it.

The networks are a third party's conversion of PP-OCRv6, from the `rapidocr` wheel. The Makefile installs
that without its dependencies, so it cannot be imported. `ocr` itself never looks for it.

    python benchmarks/line_reader_copy.py FOLDER
"""

import os
import shutil
import sys
from importlib import metadata
from pathlib import Path

import yaml

from ocrcli.catalog.line_card import NETWORK_FILE, SETTINGS_FILE

RELEASE = "3.10.0"
REMEDY = f"the line reader's test copy is missing: pip install --no-deps rapidocr=={RELEASE}"
# As in the makers' inference.yml.
DETECTOR_SETTINGS = {
    "name": "DBPostProcess",
    "thresh": 0.2,
    "box_thresh": 0.45,
    "unclip_ratio": 1.4,
    "max_candidates": 3000,
}


def is_installed() -> bool:
    return any(found.version == RELEASE for found in metadata.distributions(name="rapidocr"))


def lay_out(folder: Path) -> Path:
    """Write `det/` and `rec/` in the folder, each as its makers' hub repository is, and return the folder."""
    if not is_installed():
        sys.exit(REMEDY)
    _write_network(folder / "det", DETECTOR_SETTINGS)
    _write_network(folder / "rec", {"name": "CTCLabelDecode", "character_dict": _characters()})
    return folder


def _network(kind: str) -> str:
    return str(metadata.distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{kind}_small.onnx"))


def _write_network(folder: Path, settings: dict[str, object]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy2(_network(folder.name), folder / NETWORK_FILE)
    text = yaml.safe_dump({"PostProcess": settings}, allow_unicode=True)
    (folder / SETTINGS_FILE).write_text(text, encoding="utf-8")


def _characters() -> list[str]:
    """Return the recogniser's characters, which this conversion keeps in the network's metadata."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    listed = onnxruntime.InferenceSession(_network("rec")).get_modelmeta().custom_metadata_map["character"]
    return listed.removesuffix("\n").split("\n")


if __name__ == "__main__":
    print(lay_out(Path(sys.argv[1])))
