"""What a file can hold in place of an upright box, or beside one. Angles are in radians."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class Polygon:
    points: Sequence[float]  # x, y, x, y, ...

    def bounds(self) -> list[float]:
        xs, ys = self.points[::2], self.points[1::2]
        if math.isnan(sum(self.points)):  # min and max would hide it
            return [math.nan] * 4
        return [min(xs), min(ys), max(xs), max(ys)]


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


@dataclass
class Mask:
    corners: Sequence[float]
    pixels: str  # within those corners, in the file's own encoding

    def bounds(self) -> list[float]:
        return list(self.corners)


@dataclass
class Pieces:
    """The visible parts of one object."""

    parts: Sequence["Outline"]

    def bounds(self) -> list[float]:
        return Polygon([edge for part in self.parts for edge in part.bounds()]).bounds()


@dataclass
class Keypoints:
    """They stand beside a box, and never in its place."""

    numbers: Sequence[float]  # x, y and perhaps a visibility, for each


Outline = Polygon | RotatedBox | Ellipse | Mask | Pieces
Shape = Outline | Keypoints


def is_rotated(shape: Shape) -> bool:
    return isinstance(shape, RotatedBox | RotatedCorners) or (
        isinstance(shape, Ellipse) and shape.angle != 0
    )


def _direction(angle: float) -> tuple[float, float]:
    return (math.cos(angle), math.sin(angle)) if math.isfinite(angle) else (math.nan, math.nan)


def _around(x: float, y: float, across: float, down: float) -> list[float]:
    return [x - across, y - down, x + across, y + down]
