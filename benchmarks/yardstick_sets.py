"""Makes the folder of documents, with their truth, that the yardstick's contenders read."""

import shutil
from pathlib import Path

import pymupdf

PRINTED = "printed"  # the set `digital`, as images
_PRINTED_DPI = 200
_TRUTH = ".truth.json"


def make_set(yardstick: Path, name: str, folder: Path, most_files: int | None) -> Path:
    """Fill the folder with a set, or with its first few documents, and return it."""
    source = yardstick / ("digital" if name == PRINTED else name)
    documents = sorted(path for path in source.iterdir() if not path.name.endswith(_TRUTH))
    folder.mkdir(parents=True)
    for path in documents[:most_files]:
        shutil.copy(source / f"{path.stem}{_TRUTH}", folder)
        if name == PRINTED:
            with pymupdf.open(path) as pdf:  # each has one page
                pdf[0].get_pixmap(dpi=_PRINTED_DPI).save(folder / f"{path.stem}.png")
        else:
            shutil.copy(path, folder)
    return folder
