"""Keypoints, whose overlap is COCO's object keypoint similarity (OKS)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..findings import InputError, Phrase
from ..kernels.arrays import Flags, Floats, Floats2D, Floats3D, Indices, Longs
from ..protocol import Protocol
from . import GroundTruth, Rows, Shapes, is_column
from .boxes import Boxes, to_xywh

# The nose, then left and right eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
SIGMAS = np.append(0.26, np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)) / 10.0
BOX_FILL = 0.53  # the share of its box that stands for a missing area, as in Ultralytics
_LIMBS = ((3, 1, 0, 2, 4), (9, 7, 5, 6, 8, 10), (15, 13, 11, 12, 14, 16), (5, 11), (6, 12))


@dataclass(frozen=True, eq=False, repr=False)
class Keypoints(Shapes):
    points: Floats3D  # [row, keypoint, x or y or visibility]
    skeleton: Sequence[Sequence[int]] = ()  # the keypoints to join in a drawing

    iou_types = ("keypoints",)

    @staticmethod
    def from_records(records: Sequence[bytes]) -> "Keypoints":
        shape = len(records), len(records[0]) // 24 if records else 0, 3
        return Keypoints(np.frombuffer(b"".join(records), "<f8").reshape(shape))

    def records(self) -> list[bytes]:
        return [row.tobytes() for row in self.points.astype("<f8")]

    def as_coco(self) -> tuple[str, Iterable[list[float]]]:
        return "keypoints", (points.ravel().tolist() for points in self.points)

    def _is_sound(self) -> bool:
        shape = np.shape(self.points)
        return len(shape) == 3 and is_column(self.points, np.float64, *shape[:2], 3)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Rows) -> "Keypoints":
        return replace(self, points=self.points[rows])

    @property
    def area(self) -> None:
        return None

    @property
    def costs(self) -> Longs:
        return np.full(len(self), 1 + self.points.shape[1] // 2)

    @property
    def unlabelled(self) -> Flags:
        return np.asarray(~(self.points[:, :, 2] > 0).any(axis=1))

    def require_alike(self, image: Indices, truth: GroundTruth, protocol: Protocol) -> None:
        for side in (truth.shapes, self):
            assert isinstance(side, Keypoints)
            _sigmas(protocol, side.points.shape[1])

    def bounds(self, rows: Rows, protocol: Protocol) -> Boxes:
        return np.tile([-np.inf, -np.inf, np.inf, np.inf], (len(rows), 1))  # OKS never ends

    def overlaps(
        self, rows: Rows, truth: GroundTruth, objects: Rows, protocol: Protocol
    ) -> tuple[Floats, Floats]:
        assert isinstance(truth.shapes, Keypoints)
        found, wanted = self.points[rows, :, :2], truth.shapes.points[objects]
        boxes = to_xywh(truth.boxes[objects], truth.frame)[:, None]
        start, size, used = boxes[..., :2], boxes[..., 2:], wanted[:, :, 2] > 0
        area = BOX_FILL * size.prod(axis=2)
        if truth.area is not None:
            area = np.where(np.isnan(given := truth.area[objects, None]), area, given)
        area = np.maximum(area, 0)  # a negative one would give an OKS above 1
        # An object without labelled points is measured from its box, grown to three times the size.
        outside = np.maximum(0, (start - size) - found) + np.maximum(0, found - (start + size * 2))
        unlabelled = np.asarray(~used.any(axis=1))
        apart = np.where(unlabelled[:, None, None], outside, found - wanted[:, :, :2]) ** 2
        used[unlabelled] = True
        spread = (_sigmas(protocol, found.shape[1]) * 2) ** 2
        similar = np.exp(-((apart[..., 0] + apart[..., 1]) / spread / (area + 2.0**-52) / 2))
        oks, counts = np.empty(len(rows)), used.sum(axis=1)
        for count in set(counts.tolist()):  # NumPy's order of summing depends on the length
            own = counts == count
            oks[own] = similar[own][used[own]].reshape(-1, count).sum(axis=1) / count
        if protocol.arithmetic == "ultralytics":  # there, such an object is always missed
            oks[unlabelled] = 0
        return oks, oks

    def lines(self, row: int) -> list[Floats2D]:
        points, shown = self.points[row, :, :2], self.points[row, :, 2] > 0
        shown |= not shown.any() and points.any()  # results may leave the flags at 0
        limbs = self.skeleton or (_LIMBS if len(points) == len(SIGMAS) else ())
        joints = [pair for limb in limbs for pair in pairwise(limb)]
        joints += [(k, k) for k in range(len(points))]
        return [
            points[[a, b]] for a, b in joints if max(a, b) < len(points) and shown[[a, b]].all()
        ]


def _sigmas(protocol: Protocol, count: int) -> Floats:
    if len(sigmas := np.array(protocol.sigmas or SIGMAS)) != count:
        have = f"{len(sigmas)} sigmas are given" if protocol.sigmas else "COCO's sigmas are for 17"
        remedy = Phrase("Give {sigmas} with {} numbers, as they are used (0.026, not 0.26).", count)
        raise InputError(f"there are {count} keypoints, and {have}", remedy=remedy, kind="sigmas")
    return sigmas
