"""What a file can hold in place of an upright box, as polygons. Angles are in radians."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError, Place
from .context import ReadContext

if TYPE_CHECKING:
    from ..dataset.raw_shapes import RawShapes

_ELLIPSE_CORNERS = 64
_UPRIGHT = 1e-3  # VIA writes its angles with three decimals
MOST_RADIANS = 6.3  # a full turn, rounded up
IN_RADIANS = "If the angles are in degrees, multiply them by pi / 180."


class Outline(NamedTuple):
    """One row of `RawShapes`, for the readers that go through their objects one by one."""

    polygons: Sequence[Sequence[float]]  # x, y, x, y, ... of each visible part
    rotated: bool = False


def shape_column(
    outlines: Mapping[int, Outline], length: int, are_keypoints: bool = False
) -> "RawShapes | None":
    """Return the column for outlines that are keyed by their rows."""
    if not outlines:
        return None
    from ..dataset.raw_shapes import RawShapes

    rows = [outlines.get(row) for row in range(length)]
    shapes = RawShapes.of([row.polygons if row else None for row in rows], are_keypoints)
    shapes.rotated[list(outlines)] = [outline.rotated for outline in outlines.values()]
    return shapes


def rotated_box(x: float, y: float, width: float, height: float, angle: float) -> Outline:
    """`x` and `y` are its centre."""
    signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    steps = [(a * width / 2, b * height / 2) for a, b in signs]
    return Outline([_rotated_points(x, y, steps, angle)], rotated=True)


def degrees_error(angle: float, place: Place) -> InputError:
    cause = f"the angle is {angle:g}, which is more than a full turn in radians"
    return place.error("angle-unit", cause, IN_RADIANS)


def rotated_about_centre(corners: Sequence[float], angle: float) -> Outline:
    left, top, right, bottom = corners
    return rotated_box((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, angle)


def turned(corners: Sequence[float], degrees: float) -> Sequence[float] | Outline:
    """Turn a box about its centre. After quarter turns it is upright, and still a box."""
    if degrees % 90:
        return rotated_about_centre(corners, math.radians(degrees % 180))
    left, top, right, bottom = corners
    change = (right - left - (bottom - top)) / 2
    return (
        [left + change, top - change, right - change, bottom + change] if degrees % 180 else corners
    )


def empty_mask(place: Place, context: ReadContext) -> list[float]:
    message = "Some polygons have fewer than three points, and count as empty masks"
    context.findings.warn("empty-mask", message, [place])
    return [0.0] * 6


def ellipse(
    x: float, y: float, rx: float, ry: float, angle: float, context: ReadContext
) -> Outline:
    if rx == ry or (angle + _UPRIGHT) % (math.pi / 2) < 2 * _UPRIGHT:
        rx, ry, angle = (ry, rx, 0) if (angle + _UPRIGHT) % math.pi > 1 else (rx, ry, 0)
    if context.iou_type == "bbox":  # a polygon would fall short of the exact bounding box
        cos, sin = _direction(angle)
        across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
        return Outline([[x - across, y - down, x + across, y + down]], rotated=angle != 0)
    turns = (math.tau * k / _ELLIPSE_CORNERS for k in range(_ELLIPSE_CORNERS))
    steps = [(rx * math.cos(turn), ry * math.sin(turn)) for turn in turns]
    return Outline([_rotated_points(x, y, steps, angle)], rotated=angle != 0)


def bitmap(
    corners: Sequence[float], decode: Callable[[], NDArray[Any]], context: ReadContext
) -> Outline:
    """`decode` returns the pixels from the top left corner on. For boxes it is not called.

    The polygon goes round each run down a column, and then retraces its way. Sides that are drawn
    twice cancel, so it fills just the mask's pixels.
    """
    if context.iou_type == "bbox":
        return Outline([corners])
    try:
        column, row = np.nonzero(np.diff(decode().T != 0, prepend=False, append=False))
        x, y = column[::2] + int(corners[0]), row.reshape(-1, 2).T + int(corners[1])
    except (ValueError, OverflowError, OSError):
        return Outline([[math.nan] * 2])  # it is refused as not finite
    loops = np.column_stack([x, y[0], x + 1, y[0], x + 1, y[1], x, y[1], x, y[0]])
    return Outline([np.append(loops, loops[::-1, :2]).tolist() or [*corners[:2]] * 3])


def _direction(angle: float) -> tuple[float, float]:
    return (math.cos(angle), math.sin(angle)) if math.isfinite(angle) else (math.nan, math.nan)


def _rotated_points(
    x: float, y: float, steps: Iterable[tuple[float, float]], angle: float
) -> list[float]:
    cos, sin = _direction(angle)
    return [value for a, b in steps for value in (x + a * cos - b * sin, y + a * sin + b * cos)]
