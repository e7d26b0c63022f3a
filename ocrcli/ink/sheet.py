"""A page's picture as it is given to a model, upright and level, with the writing that is on it."""

from dataclasses import dataclass

from PIL import Image

from ocrcli.ink.marks import Marks, find_marks
from ocrcli.ink.pose import Pose
from ocrcli.ink.runs import Run, find_runs
from ocrcli.ink.upright import is_sideways, letter_boxes, skew_of, uprightness

_PLAINLY_UPRIGHT = 1.9
_SMALLEST_LONE_LETTER = 9
# Among this many specks, one is bound to have run into its neighbour and look like a letter.
_SPECKS_TO_A_CLUMP = 25


@dataclass(frozen=True)
class Sheet:
    image: Image.Image
    runs: tuple[Run, ...]
    pose: Pose
    is_blank: bool = False
    is_surely_upright: bool = True  # if not, its turn is a guess for a model to confirm

    @property
    def writing(self) -> list[Run]:
        return [run for run in self.runs if run.is_writing]


def posed_sheet(image: Image.Image, pose: Pose) -> Sheet:
    image = pose.applied(image)
    marks = find_marks(image)
    runs = tuple(find_runs(marks))
    return Sheet(image, runs, pose, _is_blank(marks, runs))


def upright_sheet(image: Image.Image) -> Sheet:
    """With the pose that its marks suggest."""
    marks = find_marks(image)
    boxes, turn = letter_boxes(marks), 0
    if is_sideways(boxes):
        boxes, turn = boxes[:, [3, 0, 1, 2]] * (-1, 1, -1, 1), 90
    evidence = uprightness(boxes)
    pose = Pose(turn + 180 * (evidence < 0), skew_of(boxes))
    if pose.turn == 180 and evidence > -_PLAINLY_UPRIGHT:
        pose = Pose(0, pose.skew)
    if pose != Pose():
        image = pose.applied(image)
        marks = find_marks(image)
    runs = tuple(find_runs(marks))
    return Sheet(image, runs, pose, _is_blank(marks, runs), not turn and evidence >= _PLAINLY_UPRIGHT)


def _is_blank(marks: Marks, runs: tuple[Run, ...]) -> bool:
    if marks.has_shapes or any(run.is_writing for run in runs):
        return False
    heights = marks.boxes[:, 3] - marks.boxes[:, 1]
    lone_letters = int((~marks.is_blob & ~marks.is_pale & (heights >= _SMALLEST_LONE_LETTER)).sum())
    return lone_letters * _SPECKS_TO_A_CLUMP <= marks.specks + int((~marks.is_pale).sum()) - lone_letters
