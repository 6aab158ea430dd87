"""What a file can hold in place of an upright box, or beside one. Angles are in radians."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ELLIPSE_CORNERS = 64


@dataclass
class Polygon:
    points: Sequence[float]  # x, y, x, y, ...

    def bounds(self) -> list[float]:
        xs, ys = self.points[::2], self.points[1::2]
        if math.isnan(sum(self.points)):  # min and max would hide it
            return [math.nan] * 4
        return [min(xs), min(ys), max(xs), max(ys)]

    def polygons(self) -> list[list[float]]:
        return [list(self.points)]


class RotatedCorners(Polygon):
    """A rotated box, given by its four corners."""


@dataclass
class RotatedBox:
    x: float  # of its centre
    y: float
    width: float
    height: float
    angle: float

    @classmethod
    def of(cls, corners: Sequence[float], angle: float) -> "RotatedBox":
        """Turn an upright box about its centre."""
        left, top, right, bottom = corners
        return cls((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, angle)

    def bounds(self) -> list[float]:
        cos, sin = map(abs, _direction(self.angle))
        across, down = self.width * cos + self.height * sin, self.width * sin + self.height * cos
        return _around(self.x, self.y, across / 2, down / 2)

    def polygons(self) -> list[list[float]]:
        signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
        return _turned(self, [(a * self.width / 2, b * self.height / 2) for a, b in signs])


@dataclass
class Ellipse:
    x: float
    y: float
    rx: float
    ry: float
    angle: float = 0.0

    def bounds(self) -> list[float]:
        (cos, sin), rx, ry = _direction(self.angle), self.rx, self.ry
        return _around(
            self.x, self.y, math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
        )

    def polygons(self) -> list[list[float]]:
        turns = (math.tau * k / _ELLIPSE_CORNERS for k in range(_ELLIPSE_CORNERS))
        return _turned(self, [(self.rx * math.cos(t), self.ry * math.sin(t)) for t in turns])


@dataclass
class Mask:
    corners: Sequence[float]
    bitmap: Callable[[], NDArray[Any]]  # decodes the pixels from the top left corner on

    def bounds(self) -> list[float]:
        return list(self.corners)

    def polygons(self) -> list[list[float]]:
        """Return one polygon, which goes round each run down a column and then retraces its way.

        Sides that are drawn twice cancel, so it fills just the mask's pixels.
        """
        column, row = np.nonzero(np.diff(self.bitmap().T != 0, prepend=False, append=False))
        x, y = column[::2] + int(self.corners[0]), row.reshape(-1, 2).T + int(self.corners[1])
        loops = np.column_stack([x, y[0], x + 1, y[0], x + 1, y[1], x, y[1], x, y[0]])
        return [np.append(loops, loops[::-1, :2]).tolist() or [0.0] * 6]


@dataclass
class Pieces:
    """The visible parts of one object."""

    parts: Sequence["Outline"]

    def bounds(self) -> list[float]:
        return Polygon([edge for part in self.parts for edge in part.bounds()]).bounds()

    def polygons(self) -> list[list[float]]:
        return [polygon for part in self.parts for polygon in part.polygons()]


@dataclass
class Pose:
    """Keypoints stand beside a box, and never in its place."""

    numbers: Sequence[float]  # x, y and perhaps a visibility, for each

    def triples(self, flagged: bool, width: float, height: float) -> list[float]:
        """Scale them, and add the flags if there are none."""
        numbers = list(self.numbers)
        if not flagged and len(numbers) % 2 == 0:
            pairs = zip(numbers[::2], numbers[1::2], strict=True)
            numbers = [value for x, y in pairs for value in (x, y, float(x >= 0 and y >= 0))]
        return [value * (width, height, 1)[n % 3] for n, value in enumerate(numbers)]


Outline = Polygon | RotatedBox | Ellipse | Mask | Pieces
Shape = Outline | Pose


def is_rotated(shape: Shape) -> bool:
    return isinstance(shape, RotatedBox | RotatedCorners) or (
        isinstance(shape, Ellipse) and shape.angle != 0
    )


def _direction(angle: float) -> tuple[float, float]:
    return (math.cos(angle), math.sin(angle)) if math.isfinite(angle) else (math.nan, math.nan)


def _turned(shape: RotatedBox | Ellipse, steps: list[tuple[float, float]]) -> list[list[float]]:
    (cos, sin), x, y = _direction(shape.angle), shape.x, shape.y
    return [[v for a, b in steps for v in (x + a * cos - b * sin, y + a * sin + b * cos)]]


def _around(x: float, y: float, across: float, down: float) -> list[float]:
    return [x - across, y - down, x + across, y + down]
