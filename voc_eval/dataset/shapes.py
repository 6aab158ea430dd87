"""Masks, keypoints and rotated boxes: a file for each, with its area, bounds and overlaps."""

from collections.abc import Sequence

from . import Shapes
from .keypoints import Keypoints
from .masks import Masks
from .rotated import RotatedBoxes

_KINDS: tuple[type[Masks | Keypoints | RotatedBoxes], ...] = (Masks, Keypoints, RotatedBoxes)


def from_records(iou_type: str, records: Sequence[bytes]) -> Shapes:
    return next(kind for kind in _KINDS if iou_type in kind.iou_types).from_records(records)
