"""One tile of the gallery: the surroundings of a mistake, and the shapes to draw on them."""

import base64
import io
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ...analysis.diagnose.mistakes import Mistakes
from ...dataset import Detections, GroundTruth, image_name
from ...dataset.boxes import to_corners
from ...io.files import File
from ...kernels.arrays import Floats, Floats2D
from ...kernels.matching import NO_MATCH
from ...scoring.result import Result
from ..images import View, outer_edges, read_view

_SIZE = np.array([320, 240])
_SHARPEST = 2  # times that size, for the worst of all, which a reader is likeliest to enlarge
_CONTEXT = 1.6  # the crop is this many times as large as the boxes
# In pixels. A tiny box is not enlarged to a blur, but a mask must be larger than its outline.
_NARROWEST, _NARROWEST_FOR_MASKS = 160, 48
_QUALITY = 70
_MOST_BYSTANDERS = 12

Rectangle = list[float]  # left, top, width and height, in the pixels of a crop
Drawing = Rectangle | str  # the second: an SVG path


@dataclass(frozen=True)
class Pick:
    """A false positive, a miss or a suspect that is worth showing."""

    shelf: str
    rank: int  # on that shelf
    turn: int  # earlier turns are cropped first, until the page is full; 0 is for the worst overall
    image: int
    label: int
    kind: str
    detection: int  # rows, or NO_MATCH
    object: int


@dataclass(frozen=True)
class Tile:
    pick: Pick
    name: str  # of the image's file, and its id if that is another
    position: str  # of the object, or else of the detection
    source: str  # a data URL
    size: tuple[int, int]
    detection: Drawing | None
    object: Drawing | None
    bystanders: list[Drawing]  # the image's other objects, from the middle outwards
    overlap: float | None  # of the two


def crop(result: Result, pick: Pick, file: File) -> View | None:
    """Return the surroundings of the pick's boxes. They stay inside the image."""
    sides: list[GroundTruth | Detections] = [result.truth, result.detections]
    rows = ([] if row == NO_MATCH else [row] for row in (pick.object, pick.detection))
    points = np.vstack([*map(outer_edges, sides, rows)]).reshape(-1, 2)
    narrowest = _NARROWEST_FOR_MASKS if result.protocol.iou_type == "segm" else _NARROWEST

    def window(size: Floats, to_pixels: Floats) -> tuple[Floats, Floats, float]:
        inside, shape = (points * to_pixels).clip(0, size), _SIZE / _SIZE[0]
        low, high = inside.min(axis=0), inside.max(axis=0)
        extent = np.minimum(max(_CONTEXT * ((high - low) / shape).max(), narrowest) * shape, size)
        zoom = float((_SIZE / extent).min())
        if pick.turn == 0 and zoom < 1:
            zoom = min(_SHARPEST * zoom, 1)
        return ((low + high - extent) / 2).clip(0, size - extent), extent, zoom

    return read_view(file, pick.image, sides, window)


def make_tile(result: Result, mistakes: Mistakes, pick: Pick, file: File, view: View) -> Tile:
    truth, detections, (width, height) = result.truth, result.detections, view.image.size

    def drawn(side: GroundTruth | Detections, row: int) -> Drawing:
        if side.shapes is None or result.protocol.iou_type == "bbox":
            return _rectangles(side, [row], view)[0]
        return _path(side.shapes.lines(row), view)

    others = [
        row for row in np.flatnonzero(truth.image == pick.image).tolist() if row != pick.object
    ]
    in_view = [
        (abs(2 * x + w - width) + abs(2 * y + h - height), row)
        for row, (x, y, w, h) in zip(others, _rectangles(truth, others, view), strict=True)
        if -w < x < width and -h < y < height
    ]
    has_detection, has_object = pick.detection != NO_MATCH, pick.object != NO_MATCH
    # A misnamed object need not be the one that the detection's error is about.
    is_known = has_detection and has_object and mistakes.object[pick.detection] == pick.object
    name = image_name(truth.image_ids[pick.image], file.path)
    view.image.save(jpeg := io.BytesIO(), "JPEG", quality=_QUALITY, optimize=True)
    return Tile(
        pick,
        name if name != truth.image_ids[pick.image] else file.path,
        _position(truth, pick.object) if has_object else _position(detections, pick.detection),
        f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}",
        (width, height),
        detection=drawn(detections, pick.detection) if has_detection else None,
        object=drawn(truth, pick.object) if has_object else None,
        # With none drawn, a detection in a crowd would seem to lie on an object without a label.
        bystanders=[drawn(truth, row) for _, row in sorted(in_view)[:_MOST_BYSTANDERS]],
        overlap=float(mistakes.overlap[pick.detection]) if is_known else None,
    )


def _position(side: GroundTruth | Detections, row: int) -> str:
    """Give the corners as the CSV files do, so that a reader can find the row."""
    corners = to_corners(side.boxes[[row]], side.frame)[0].round(3 if side.frame == "unit" else 0)
    return "({:g}, {:g}) to ({:g}, {:g})".format(*corners + 0.0)  # adding 0 turns -0 into 0


def _rectangles(side: GroundTruth | Detections, rows: list[int], view: View) -> list[Rectangle]:
    limits = np.tile(view.image.size, 2)
    edges = view.place(outer_edges(side, rows)).clip(-limits, 2 * limits)
    sides = np.maximum(edges[:, 2:] - edges[:, :2], 1)  # a box without area still shows
    return list(np.hstack([edges[:, :2], sides]).round(1).tolist())


def _path(lines: list[Floats2D], view: View) -> str:
    """Whole pixels will do, which also drops most of an outline's points."""
    parts, reach = [], 10 * max(view.image.size)
    radius = max(round(reach / 1000), 2)  # of a keypoint
    for line in lines:
        points = view.place(line).clip(-reach, reach).round().astype(int)
        steps = groupby(filter(any, map(tuple, np.diff(points, axis=0).tolist())))
        runs = (np.multiply(step, len([*same])) for step, same in steps)
        moves = " ".join(f"{x} {y}" for x, y in runs)
        x, y = points[0]
        dot = f"M{x - radius} {y}a{radius} {radius} 0 1 1 0 .1z"
        parts.append(f"M{x} {y}l{moves}" if moves else dot)
    return "".join(parts) or "M0 0"
