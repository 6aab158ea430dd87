"""Where a COCO record keeps its mask, its keypoints or its rotated box."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..io.json_text import json_number, lower_keys
from . import shapes
from .shapes import Outline

if TYPE_CHECKING:
    from ..dataset.raw_shapes import RawShapes

ROTATED = "poly"  # Ultralytics' key for the corners; it stands for every way to write them
_ROTATED_KEYS = (ROTATED, "rbox", "obb")
_KEYS = {"segm": "segmentation", "keypoints": "keypoints", "obb": ROTATED, "probiou": ROTATED}


def shape_key(first: Any, iou_type: str) -> str | None:
    """Return the key of the shapes to read. For boxes that is needed only if there are none."""
    if iou_type != "bbox":
        return _KEYS[iou_type]
    if not isinstance(first, Mapping) or len(listed(lower_keys(first).get("bbox"))):
        return None
    if isinstance(first.get("segmentation"), Mapping):
        return "segmentation"
    # Results with polygons alone are masks too, and may then be scanned.
    if "score" in first and first.get("segmentation") and first.keys().isdisjoint(_ROTATED_KEYS):
        return "segmentation"
    return "keypoints" if "keypoints" in first and not first.get("segmentation") else None


def listed(given: Any) -> Sequence[Any]:
    given = given.tolist() if hasattr(given, "tolist") else given
    return given if isinstance(given, list | tuple) else () if given is None else [given]


def shapes_in(records: Sequence[Mapping[str, Any]], key: str) -> "RawShapes":
    """What is wrong with a shape is said later, as for any format."""
    from ..dataset.raw_shapes import Given, RawShapes, RunLengths

    def shape(given: Any) -> Given:
        if isinstance(given, Mapping):
            return RunLengths(given.get("size"), given.get("counts"))
        if not (parts := given if type(given) is list else listed(given)):
            return None
        return _polygons(parts, may_be_pairs=key != "keypoints")

    values = map(_corners, records) if key == ROTATED else (record.get(key) for record in records)
    column = RawShapes.of(list(map(shape, values)), key == "keypoints")
    if key == ROTATED:  # the other records have a polygon in its place
        column.rotated[:] = [any(r.get(k) is not None for k in _ROTATED_KEYS) for r in records]
    return column


def _polygons(given: Sequence[Any], may_be_pairs: bool = True) -> list[Sequence[Any]]:
    """Take one polygon or a list of them, each as a flat list of numbers or a list of [x, y]."""
    if not _is_nested(given):
        return [given]
    parts = [part if type(part) is list else listed(part) for part in given]
    if may_be_pairs and _is_nested(parts[0]):
        return [[*chain(*part)] if _are_pairs(part) else part for part in parts]
    if may_be_pairs and len(parts[0]) == 2 and _are_pairs(parts):
        return [[*chain(*parts)]]
    return parts


def _is_nested(given: Sequence[Any]) -> bool:
    first = given[0] if given else None
    return isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0


def _are_pairs(given: Sequence[Any]) -> bool:
    return all(len(listed(point)) == 2 for point in given)


def angle_in(record: Mapping[str, Any]) -> float:
    """Return the angle of a rotated box that has no corners written beside it, or 0."""
    values = listed(record.get("rbox", record.get("obb")) if record.get("poly") is None else None)
    return (json_number(values[4]) or 0.0) if len(values) == 5 else 0.0


def _corners(record: Mapping[str, Any]) -> Any:
    if (corners := record.get("poly")) is not None:
        return corners
    if box := rotated_box(record):
        return box.polygons
    return record.get("rbox", record.get("obb", record.get("segmentation")))


def outline_of(record: Mapping[str, Any]) -> Outline | None:
    """Return what stands in for a missing bbox: polygons, or a rotated box."""
    given = record.get("segmentation") or record.get("poly")
    given = _polygons(given if isinstance(given, list) else [])
    parts = [[json_number(value) for value in part] for part in given]
    if sum(map(len, parts)) < 4 or any(None in part or len(part) % 2 for part in parts):
        return rotated_box(record)
    polygons = [[value or 0.0 for value in part] for part in parts if part]
    rotated = "rbox" in record or (not record.get("segmentation") and len(polygons[0]) == 8)
    return Outline(polygons[:1], rotated=True) if rotated else Outline(polygons)


def rotated_box(record: Mapping[str, Any]) -> Outline | None:
    """Read Ultralytics' `rbox`, hotcoco's `obb`, or a bbox with CVAT's `rotation` in degrees."""
    given, extra = record.get("rbox", record.get("obb")), record.get("attributes")
    degrees = json_number(lower_keys(extra).get("rotation")) if isinstance(extra, dict) else 0
    values = listed(record.get("bbox") if given is None else given)
    numbers = [math.nan if n is None else n for n in map(json_number, values)]
    if given is not None:
        return shapes.rotated_box(*numbers) if len(numbers) == 5 else None
    if len(numbers) != 4 or not (degrees or 0) % 180:
        return None
    x, y, width, height = numbers
    return shapes.rotated_about_centre([x, y, x + width, y + height], math.radians(degrees or 0))
