"""The map between a flat page and a picture of it that was taken at an angle."""

from dataclasses import dataclass

import numpy as np

from ocrcli.core.geometry import Box, Transform


@dataclass(frozen=True, eq=False)
class Projection:
    """A map that keeps lines straight, but unlike a `Transform` need not keep them parallel.

    Call it on a box to get the upright box around that one's image.
    """

    matrix: np.ndarray  # [3, 3], for points that are columns of x, y and 1

    @classmethod
    def of(cls, transform: Transform) -> "Projection":
        return cls(np.vstack([np.reshape(transform, (3, 2)).T, (0, 0, 1)]).astype(float))

    def points(self, points: np.ndarray) -> np.ndarray:
        """Return the images of points, which are rows of x and y."""
        mapped = points @ self.matrix[:, :2].T + self.matrix[:, 2]
        return mapped[..., :2] / mapped[..., 2:]

    def depths(self, points: np.ndarray) -> np.ndarray:
        """Return what each point's image was divided by. It falls to 0 at the horizon."""
        return points @ self.matrix[2, :2] + self.matrix[2, 2]

    def __call__(self, box: Box) -> Box:
        corners = self.points(np.array([(x, y) for x in box[::2] for y in box[1::2]]))
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        return (left, top, right, bottom)

    def near(self, box: Box) -> Transform:
        """Return the affine map that agrees with it at a box's centre, to take a line or a word across."""
        centre = np.add(box[:2], box[2:]) / 2
        image, depth = self.points(centre), self.depths(centre)
        linear = (self.matrix[:2, :2] - np.outer(image, self.matrix[2, :2])) / depth
        return Transform(*linear.T.ravel().tolist(), *(image - linear @ centre).tolist())

    def then(self, following: Transform) -> "Projection":
        return Projection(Projection.of(following).matrix @ self.matrix)

    @property
    def inverse(self) -> "Projection":
        return Projection(np.linalg.inv(self.matrix))
