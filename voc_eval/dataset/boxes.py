"""Box layouts and pixel frames. Every conversion between them happens here.

A *layout* is how a file or an array orders the four numbers. A *frame* is what the stored numbers
mean:

- ``voc``: corners from VOC files, where pixels count from 1 and both corners lie inside the box.
- ``xyxy``: corners from anywhere else. They are taken as written.
- ``xywh``: continuous left, top, width and height, in pixels.
- ``unit``: the same as fractions of an image whose size is not known.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..protocol.keywords import Layout as Layout

Frame = Literal["voc", "xyxy", "xywh", "unit"]
Boxes = NDArray[np.float64]  # shape (N, 4)

MOST_NORMALISED = 1.5  # detections overrun their image a little
SAMPLE = 2000  # boxes that answer a question about a whole file
_SLACK = 0.02  # of the image, by which a box may overrun it and still fit


def has_corners(frame: Frame) -> bool:
    return frame in ("voc", "xyxy")


def from_layout(values: Boxes, layout: Layout, normalised: bool = False) -> tuple[Boxes, Frame]:
    """Return boxes as they are stored, and their frame. Given numbers are kept where possible."""
    if layout == "cxcywh":
        values = values.copy()
        for axis in (0, 1):  # by column: NumPy is slow on rows of two
            values[:, axis] -= values[:, axis + 2] / 2
    if normalised:
        return (to_xywh(values, "xyxy") if layout == "xyxy" else values), "unit"
    return values, "xyxy" if layout == "xyxy" else "xywh"


def to_layout(corners: Boxes, layout: Layout) -> Boxes:
    low, high = corners[:, :2], corners[:, 2:]
    if layout == "xyxy":
        return corners
    return np.hstack([low if layout == "xywh" else (low + high) / 2, high - low])


def rounding_of(corners: Boxes, boxes: Boxes) -> NDArray[np.float64]:
    """Return what x + w and y + h lack of the corners that ``unit`` boxes were made from.

    It is one bit at most, and decides an overlap that lies exactly on a threshold.
    """
    return corners[:, 2:] - (boxes[:, :2] + boxes[:, 2:])


def to_pixels(boxes: Boxes, sizes: NDArray[np.float64]) -> Boxes:
    """Turn ``unit`` boxes into ``xywh``, given one (width, height), or that of each box."""
    scaled = np.empty_like(boxes)
    for side in range(4):
        np.multiply(boxes[:, side], sizes[..., side % 2], out=scaled[:, side])
    return scaled


def to_corners(boxes: Boxes, frame: Frame, pad: int = 0) -> Boxes:
    """Return corners whose width is `xmax - xmin + pad`, so that overlaps do not change.

    Corners stay as written, and no pixel is added to a fraction of an image.
    """
    if has_corners(frame):
        return boxes
    corners = boxes.copy()
    for axis in (0, 1):
        corners[:, axis + 2] += boxes[:, axis]
        if pad and frame == "xywh":
            corners[:, axis] += pad
    return corners


def to_xywh(boxes: Boxes, frame: Frame, inclusive: bool = False) -> Boxes:
    """Return left, top, width and height. `inclusive` reads corners as VOC's 1-based pixels."""
    if not has_corners(frame):
        return boxes
    sized = boxes.copy()
    for axis in (0, 1):
        sized[:, axis + 2] -= boxes[:, axis]
        if inclusive:
            sized[:, axis] -= 1
            sized[:, axis + 2] += 1
    return sized


def is_inverted(boxes: Boxes, frame: Frame) -> NDArray[np.bool_]:
    """Mark the boxes that end before they begin."""
    left, top = (boxes[:, 0], boxes[:, 1]) if has_corners(frame) else (0.0, 0.0)
    return (boxes[:, 2] < left) | (boxes[:, 3] < top)


def are_fractions(values: Boxes) -> bool:
    head = values[:SAMPLE]
    return bool(
        head.max() <= MOST_NORMALISED and (head % 1).any() and values.max() <= MOST_NORMALISED
    )


def looks_normalised(values: Boxes) -> bool:
    """Judge by most of the boxes, since a detector's can reach far outside the image."""
    return bool(
        2 * np.count_nonzero(values.max(axis=1, initial=0) <= MOST_NORMALISED) > len(values)
    )


def overruns(
    values: Boxes, layout: Layout, sizes: Boxes | float, slack: float = _SLACK
) -> NDArray[np.bool_]:
    """Mark the boxes that, in this layout, are inverted or reach outside their image."""
    corners = to_corners(*from_layout(values, layout))
    outside = is_inverted(corners, "xyxy")
    for axis, size in enumerate(np.broadcast_to(sizes, (len(values), 2)).T):
        outside |= (corners[:, axis] < -slack * size) | (corners[:, axis + 2] > (1 + slack) * size)
    return outside
