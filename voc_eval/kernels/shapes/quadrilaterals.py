"""The order of a quadrilateral's corners, and the area that two share, concave ones too."""

from ..arrays import Flags, Floats, Floats2D, Floats3D
from ..runtime import kernel

MOST_CORNERS = 64  # a cut at most doubles them


@kernel
def put_in_order(corners: Floats3D, area: Floats, crossed: Flags) -> None:
    """Make the corners go round without crossing sides, the way that gives a positive area."""
    for row in range(len(area)):
        own = corners[row]
        a, b, c, d = bend(own, 0), bend(own, 1), bend(own, 2), bend(own, 3)
        # The outline bends one way at the two corners of one lobe, and the other way at the others.
        crossed[row] = a * c < 0 and b * d < 0
        if crossed[row]:
            swap(own, 2, 3 if a == b else 1)
        signed = (own[2, 0] - own[0, 0]) * (own[3, 1] - own[1, 1])
        signed -= (own[2, 1] - own[0, 1]) * (own[3, 0] - own[1, 0])
        area[row] = abs(signed / 2)
        if signed < 0:
            swap(own, 0, 3)
            swap(own, 1, 2)


def bend(points: Floats2D, at: int) -> int:
    """Return 1 or -1 for the way that the outline turns at a corner, and 0 if it does not."""
    x, y, before, after = points[at, 0], points[at, 1], points[(at + 3) % 4], points[(at + 1) % 4]
    sense = (x - before[0]) * (after[1] - y) - (y - before[1]) * (after[0] - x)
    return int(sense > 0) - int(sense < 0)


def swap(points: Floats2D, a: int, b: int) -> None:
    for axis in range(2):
        points[a, axis], points[b, axis] = points[b, axis], points[a, axis]


@kernel
def shared_areas(ours: Floats3D, theirs: Floats3D, room: Floats3D, common: Floats) -> None:
    """The corners, as [pair, corner, axis], go round so that each shoelace area is positive.

    `room` is [2, MOST_CORNERS, 2].
    """
    for pair in range(len(common)):
        one, other = ours[pair], theirs[pair]
        least = min(turn(other, 0, 1, 2), turn(other, 1, 2, 3))
        if min(least, turn(other, 2, 3, 0), turn(other, 3, 0, 1)) >= 0:
            common[pair] = within(one, other, 0, 4, False, room)
            continue
        common[pair] = 0.0
        for first in (0, 2):  # of two triangles, one of which may count against the other
            sense = turn(other, first, first + 1, (first + 2) % 4)
            if sense != 0:
                area = within(one, other, first, 3, sense < 0, room)
                common[pair] += area if sense > 0 else -area


def turn(points: Floats2D, a: int, b: int, c: int) -> float:
    x, y = points[a, 0], points[a, 1]
    return float((points[b, 0] - x) * (points[c, 1] - y) - (points[b, 1] - y) * (points[c, 0] - x))


def within(
    shape: Floats2D, window: Floats2D, first: int, sides: int, backwards: bool, room: Floats3D
) -> float:
    """Return the shape's area inside a convex run of the window's corners (Sutherland-Hodgman)."""
    count, x0, y0 = 4, window[0, 0], window[0, 1]  # an origin nearby keeps the digits
    for corner in range(count):
        room[0, corner, 0], room[0, corner, 1] = shape[corner, 0] - x0, shape[corner, 1] - y0
    for side in range(sides):
        a, b = (first + side) % 4, (first + (side + 1) % sides) % 4
        a, b = (b, a) if backwards else (a, b)
        x, y = window[a, 0] - x0, window[a, 1] - y0
        dx, dy = window[b, 0] - window[a, 0], window[b, 1] - window[a, 1]
        count = cut(room[side % 2], count, x, y, dx, dy, room[(side + 1) % 2])
    area = 0.0
    for corner in range(2, count):
        area += turn(room[sides % 2], 0, corner - 1, corner)
    return area / 2


def cut(
    points: Floats2D, count: int, x: float, y: float, dx: float, dy: float, kept: Floats2D
) -> int:
    """Keep what lies to the left of a line, and return its number of corners."""
    corners = 0
    for corner in range(count):
        before = corner - 1 if corner else count - 1
        px, py, qx, qy = points[before, 0], points[before, 1], points[corner, 0], points[corner, 1]
        p, q = dx * (py - y) - dy * (px - x), dx * (qy - y) - dy * (qx - x)
        if p * q < 0:
            kept[corners, 0] = px + (qx - px) * p / (p - q)
            kept[corners, 1] = py + (qy - py) * p / (p - q)
            corners += 1
        if q >= 0:
            kept[corners, 0], kept[corners, 1] = qx, qy
            corners += 1
    return corners
