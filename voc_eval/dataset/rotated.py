"""Rotated boxes, as any four corners: overlapped by their areas (obb) or as Gaussians (probiou)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from ..kernels.arrays import Flags, Floats, Floats2D, Floats3D
from ..kernels.shapes.quadrilaterals import MOST_CORNERS, put_in_order, shared_areas
from ..lazy import cached_property
from ..protocol import Protocol
from . import GroundTruth, Rows, Shapes, is_column
from .boxes import Boxes

ROUND = [0, 1, 0, 3, 2, 3, 2, 1]  # an upright box's corners as a polygon, as pycocotools has it
_EPSILON = np.float32(1e-7)
_REACH = 70  # in variances; beyond it, probiou is 0 in float32


@dataclass(frozen=True, eq=False, repr=False)
class RotatedBoxes(Shapes):
    corners: Floats3D  # [row, corner, axis], going round the way that gives a positive area
    enclosed: Floats

    iou_types = ("obb", "probiou")

    @staticmethod
    def of(points: Floats2D) -> "RotatedBoxes":
        return RotatedBoxes.untangled(points)[0]

    @staticmethod
    def untangled(points: Floats2D) -> "tuple[RotatedBoxes, Flags]":
        """Also marks the rows whose sides crossed, and whose corners were put in order."""
        corners = points.reshape(-1, 4, 2).astype(np.float64, order="C")
        area, crossed = np.empty(len(corners)), np.empty(len(corners), bool)
        put_in_order(corners, area, crossed)
        return RotatedBoxes(corners, area), crossed

    @staticmethod
    def from_records(records: Sequence[bytes]) -> "RotatedBoxes":
        return RotatedBoxes.of(np.frombuffer(b"".join(records), "<f8").reshape(-1, 8))

    def records(self) -> list[bytes]:
        return list(self.corners.astype("<f8").reshape(-1, 8).view("V64")[:, 0].tolist())

    def _is_sound(self) -> bool:
        rows = np.size(self.enclosed)
        has_areas = is_column(self.enclosed, np.float64, rows)
        return has_areas and is_column(self.corners, np.float64, rows, 4, 2)

    def __len__(self) -> int:
        return len(self.corners)

    def take(self, rows: Rows) -> "RotatedBoxes":
        return RotatedBoxes(self.corners[rows], self.enclosed[rows])

    @property
    def area(self) -> Floats:
        return self.enclosed

    def bounds(self, rows: Rows, protocol: Protocol) -> Boxes:
        if protocol.iou_type == "obb":
            return hull(self.corners.take(rows, axis=0))
        x, y, a, b, c = self._gaussians[:, rows].astype(np.float64)
        reach = np.where(a * b - c * c < 1e-3, np.inf, np.sqrt(_REACH * np.array([a, b])))
        return np.column_stack([x - reach[0], y - reach[1], x + reach[0], y + reach[1]])

    def overlaps(
        self, rows: Rows, truth: GroundTruth, objects: Rows, protocol: Protocol
    ) -> tuple[Floats, Floats]:
        other = truth.shapes
        assert isinstance(other, RotatedBoxes)
        if protocol.iou_type == "probiou":
            overlap = _probiou(other._gaussians[:, objects], self._gaussians[:, rows])
            return overlap, overlap
        common, area, object_area = np.empty(len(rows)), self.area[rows], other.area[objects]
        sides = self.corners.take(rows, axis=0), other.corners.take(objects, axis=0)
        shared_areas(*sides, np.empty((2, MOST_CORNERS, 2)), common)
        meet = (area > 0) & (object_area > 0) & (common > 0)
        # A shape covers itself exactly, whatever the rounding of the cuts.
        common = np.where((sides[0] == sides[1]).all(axis=(1, 2)), area, common)
        common = np.minimum(common, np.minimum(area, object_area))  # and never covers more
        with np.errstate(divide="ignore", invalid="ignore"):
            overlap, cover = common / (area + object_area - common), common / area
        return np.where(meet, overlap, 0.0), np.where(meet, cover, 0.0)

    def lines(self, row: int) -> list[Floats2D]:
        return [self.corners[row, [0, 1, 2, 3, 0]]]

    @cached_property
    def _gaussians(self) -> Floats2D:
        """Return the centres and covariances of the smallest rectangles around them, by column."""
        points = self.corners[..., 0].T + 1j * self.corners[..., 1].T
        best, least = np.zeros((3, len(self)), complex), np.full(len(self), np.inf)
        for a, b in combinations(range(4), 2):  # one of its sides lies along a side of the hull
            direction = np.exp(1j * np.angle(points[b] - points[a]))
            turned = (points - points[0]) / direction
            low = turned.real.min(axis=0) + 1j * turned.imag.min(axis=0)
            size = turned.real.max(axis=0) + 1j * turned.imag.max(axis=0) - low
            better = size.real * size.imag < least
            centre = points[0] + (low + size / 2) * direction
            best[:, better] = np.array([centre, size, direction])[:, better]
            least = np.minimum(least, size.real * size.imag)
        (x, width, cos), (y, height, sin) = (
            part.astype(np.float32) for part in (best.real, best.imag)
        )
        p, q = width**2 / 12, height**2 / 12
        return np.array(
            [x, y, p * cos**2 + q * sin**2, p * sin**2 + q * cos**2, (p - q) * cos * sin]
        )


def hull(corners: Floats3D) -> Boxes:
    """Return the upright boxes around them."""
    ends = (reduce(end, axis) for end in (np.minimum, np.maximum) for axis in corners.T)
    return np.column_stack(list(ends))


def corners_of(boxes: Floats2D) -> Floats2D:
    """From centre, width, height and the radians of the width's side, to x1, y1 ... x4, y4."""
    x, y, width, height, angle = boxes.T[:, :, None]
    across, down = width * [-0.5, 0.5, 0.5, -0.5], height * [-0.5, -0.5, 0.5, 0.5]
    cos, sin = np.cos(angle), np.sin(angle)
    points = x + across * cos - down * sin, y + across * sin + down * cos
    return np.stack(points, axis=2).reshape(-1, 8)


def _probiou(one: Floats2D, other: Floats2D) -> Floats:
    """One less the Hellinger distance, in float32."""
    dx, dy = one[:2] - other[:2]
    a, b, c = one[2:] + other[2:]
    own = [np.maximum(g[2] * g[3] - g[4] ** 2, 0) for g in (one, other)]
    with np.errstate(all="ignore"):
        both = a * b - c**2
        distance = (a * dy**2 + b * dx**2) / (both + _EPSILON) * 0.25
        distance -= c * dx * dy / (both + _EPSILON) * 0.5
        distance += np.log(both / (4 * np.sqrt(own[0] * own[1]) + _EPSILON) + _EPSILON) * 0.5
        overlap = 1 - np.sqrt(1 - np.exp(-distance.clip(_EPSILON, 100)) + _EPSILON)
    return np.asarray(np.nan_to_num(overlap).clip(0), np.float64)
