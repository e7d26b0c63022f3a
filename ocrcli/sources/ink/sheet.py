"""A page's picture as it is given to a model, upright and level, with the writing that is on it."""

from dataclasses import dataclass

from PIL import Image

from ocrcli.sources.ink.marks import Marks, find_marks
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.runs import InkRun, find_runs
from ocrcli.sources.ink.upright import guess_orientation

_SMALLEST_LONE_LETTER = 9  # pixels. A lower mark is taken for dirt
_SPECKS_TO_A_CLUMP = 25  # among this many, one is bound to have run into its neighbour and look like a letter


@dataclass(frozen=True)
class Sheet:
    image: Image.Image
    runs: tuple[InkRun, ...]
    orientation: Orientation
    is_blank: bool = False
    is_surely_upright: bool = True  # if not, its turn is a guess for a model to confirm

    @property
    def writing(self) -> list[InkRun]:
        return [run for run in self.runs if run.is_writing]


def oriented_sheet(image: Image.Image, orientation: Orientation) -> Sheet:
    """Turn a page's picture as told, and find its writing."""
    return sheet_of(orientation.applied(image), orientation)


def sheet_of(image: Image.Image, orientation: Orientation) -> Sheet:
    """Find the writing on a picture that has already been turned."""
    marks = find_marks(image)
    runs = tuple(find_runs(marks))
    return Sheet(image, runs, orientation, _is_blank(marks, runs))


def upright_sheet(image: Image.Image) -> Sheet:
    """Turn a page's picture as its marks suggest, and find its writing."""
    marks = find_marks(image)
    orientation, is_surely_upright = guess_orientation(marks)
    if orientation != Orientation():
        image = orientation.applied(image)
        marks = find_marks(image)
    runs = tuple(find_runs(marks))
    return Sheet(image, runs, orientation, _is_blank(marks, runs), is_surely_upright)


def _is_blank(marks: Marks, runs: tuple[InkRun, ...]) -> bool:
    if marks.has_shapes or any(run.is_writing for run in runs):
        return False
    heights = marks.boxes[:, 3] - marks.boxes[:, 1]
    lone_letters = int((~marks.is_blob & ~marks.is_pale & (heights >= _SMALLEST_LONE_LETTER)).sum())
    return lone_letters * _SPECKS_TO_A_CLUMP <= marks.specks + int((~marks.is_pale).sum()) - lone_letters
