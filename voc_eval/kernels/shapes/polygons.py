"""Filling polygons to pycocotools' pixel, straight into run lengths.

Each side is traced on a grid five times finer, and marks the pixel where it crosses the middle of
a column. A pixel is set if an odd number of marks lie at or before it.
"""

import math
from typing import NamedTuple

from ..arrays import Bytes, Codes, Floats, Floats2D, Longs, Longs2D
from ..runtime import kernel
from .run_lengths import encode

FINE = 5
MIDDLE = 2  # the fine column whose right side is the middle of a pixel
DIGITS = 256  # of the sort by rows
_FEW = 32  # marks in a column, which are sorted by insertion

# The forms in which a file gives a shape.
NOTHING, STRING, COUNTS, POINTS = range(4)


class Numbers(NamedTuple):
    """Shapes as written: run lengths, or x and y with a NaN between one polygon and the next."""

    form: Codes
    values: Floats
    span: Longs2D
    size: Longs2D  # height, width


class Room(NamedTuple):
    """Each has room for a mask's marks, and `columns` for two more than it spans or DIGITS."""

    marks: Longs
    columns: Longs
    part: Longs
    whole: Longs


@kernel
def find_extents(shapes: Numbers, stride: int, corners: Floats2D) -> None:
    """Take in every point, each of which has `stride` numbers. `corners` come in as NaN."""
    for row in range(len(corners)):
        values, start = shapes.values[shapes.span[row, 0] : shapes.span[row, 1]], 0
        while shapes.form[row] == POINTS and start < len(values):
            points = values[start : polygon_end(values, start)]
            for point in range((len(points) + stride - 2) // stride):
                at = point * stride
                for axis in range(2):
                    if not corners[row, axis] <= points[at + axis]:
                        corners[row, axis] = points[at + axis]
                    if not corners[row, axis + 2] >= points[at + axis]:
                        corners[row, axis + 2] = points[at + axis]
            start += len(points) + 1


@kernel
def count_marks(shapes: Numbers, most: Longs) -> None:
    """Give a bound on each shape's edges."""
    for row in range(len(most)):
        values, width = (
            shapes.values[shapes.span[row, 0] : shapes.span[row, 1]],
            shapes.size[row, 1],
        )
        most[row], start = len(values), 0
        while start < len(values) and shapes.form[row] == POINTS:
            points = values[start : polygon_end(values, start)]
            corners = len(points) // 2
            for corner in range(corners):
                across = abs(points[2 * corner] - points[2 * ((corner + 1) % corners)])
                most[row] += int(min(across, width))
            start += len(points) + 1


@kernel
def compress(shapes: Numbers, room: Room, text: Bytes, ends: Longs) -> None:
    """Write the masks' strings, one after another."""
    at = 0
    for row in range(len(ends)):
        values = shapes.values[shapes.span[row, 0] : shapes.span[row, 1]]
        height, width = shapes.size[row, 0], shapes.size[row, 1]
        if shapes.form[row] == POINTS:
            count = fill(values, height, width, room)
            at = encode(room.whole, count, height * width, text, at)
        elif len(values):
            position = 0
            for run in range(len(values)):
                room.whole[run] = position = position + int(values[run])
            at = encode(room.whole, len(values), position, text, at)
        ends[row] = at


def polygon_end(values: Floats, start: int) -> int:
    end = start
    while end < len(values) and not math.isnan(values[end]):
        end += 1
    return end


def fill(values: Floats, height: int, width: int, room: Room) -> int:
    """Leave the edges of the polygons' union in `room.whole`, and return their number."""
    count = start = parts = 0
    while start < len(values):
        points = values[start : polygon_end(values, start)]
        count += fill_one(points, height, width, room, room.whole[count:])
        start, parts = start + len(points) + 1, parts + 1
    while parts > 1:  # two at a time, as in a merge sort; one by one would be quadratic
        count, parts = unite_in_twos(room.whole, count, room.part)
    return count


def fill_one(points: Floats, height: int, width: int, room: Room, edges: Longs) -> int:
    corners, marks = len(points) // 2, 0
    for corner in range(corners):
        after = (corner + 1) % corners
        x, y = fine(points[2 * corner]), fine(points[2 * corner + 1])
        marks = trace(
            x, y, fine(points[2 * after]), fine(points[2 * after + 1]), height, width, room, marks
        )
    sort_marks(room, marks, height)
    count = 0
    for mark in range(marks):
        position = (room.part[mark] >> 32) * height + (room.part[mark] & 0xFFFFFFFF)
        if count and edges[count - 1] == position:
            count -= 1  # equal marks cancel
        else:
            edges[count] = position
            count += 1
    return count - count % 2


def fine(coordinate: float) -> int:
    return int(FINE * coordinate + 0.5)


def along(start: int, slope: float, step: int) -> int:
    return int((start + slope * step) + 0.5)


def trace(x: int, y: int, x2: int, y2: int, height: int, width: int, room: Room, marks: int) -> int:
    """Add a side's marks, each as its column and row in one number. Only those are visited."""
    first = max((min(x, x2) - MIDDLE + FINE - 1) // FINE, 0)
    last = min((max(x, x2) - MIDDLE - 1) // FINE, width - 1)
    wide = abs(x2 - x) >= abs(y2 - y)
    if (x > x2) if wide else (y > y2):
        x, y, x2, y2 = x2, y2, x, y
    slope = (y2 - y) / (x2 - x) if wide else (x2 - x) / (y2 - y)
    for column in range(first, last + 1):
        middle = FINE * column + MIDDLE
        if wide:
            v = min(along(y, slope, middle - x), along(y, slope, middle + 1 - x))
        else:
            # The last step on this side of the middle. Rounding may move it from the estimate.
            step = min(max(int((middle + 0.5 - x) / slope), 0), y2 - y - 1)
            while step > 0 and (along(x, slope, step) > middle) == (slope > 0):
                step -= 1
            while step < y2 - y - 1 and (along(x, slope, step + 1) > middle) != (slope > 0):
                step += 1
            v = y + step
        room.marks[marks] = column << 32 | min(max((v + MIDDLE) // FINE, 0), height)
        marks += 1
    return marks


def sort_marks(room: Room, count: int, height: int) -> None:
    """Sort `room.marks` into `room.part`, in linear time whatever the polygon."""
    marks, part, first, last = room.marks[:count], room.part[:count], 2**62, -1
    for mark in marks:
        first, last = min(first, mark >> 32), max(last, mark >> 32)
    columns = room.columns[: max(last - first + 2, 0)]
    if spread(marks, part, 32, first, -1, columns) > _FEW:
        digits = room.columns[: DIGITS + 1]
        for shift in range(0, 32 if height >> 16 else 16, 16):
            spread(marks, part, shift, 0, DIGITS - 1, digits)
            spread(part, marks, shift + 8, 0, DIGITS - 1, digits)
        spread(marks, part, 32, first, -1, columns)
    for at in range(1, count):
        while at and part[at - 1] > part[at]:
            part[at - 1], part[at] = part[at], part[at - 1]
            at -= 1


def spread(marks: Longs, into: Longs, shift: int, first: int, mask: int, start: Longs) -> int:
    """Sort stably by some bits, by counting. Returns the most marks that have the same bits."""
    for key in range(len(start)):
        start[key] = 0
    for mark in marks:
        start[((mark >> shift) - first & mask) + 1] += 1
    most = 0
    for key in range(1, len(start)):
        most = max(most, start[key])
        start[key] += start[key - 1]
    for mark in marks:
        key = (mark >> shift) - first & mask
        into[start[key]] = mark
        start[key] += 1
    return most


def unite_in_twos(edges: Longs, count: int, spare: Longs) -> tuple[int, int]:
    """Unite each ascending stretch of runs with the next. Returns the edges and stretches left."""
    kept = start = parts = 0
    while start < count:
        middle = stretch_end(edges, start, count)
        end = stretch_end(edges, middle, count)
        united, a, b = 0, start, middle
        while a < middle or b < end:
            if b == end or (a < middle and edges[a] <= edges[b]):
                on, off, a = edges[a], edges[a + 1], a + 2
            else:
                on, off, b = edges[b], edges[b + 1], b + 2
            if united and on <= spare[united - 1]:
                spare[united - 1] = max(spare[united - 1], off)
            else:
                spare[united], spare[united + 1] = on, off
                united += 2
        for edge in range(united):
            edges[kept + edge] = spare[edge]
        kept, start, parts = kept + united, end, parts + 1
    return kept, parts


def stretch_end(edges: Longs, start: int, count: int) -> int:
    end = min(start + 2, count)
    while end < count and edges[end] > edges[end - 1]:
        end += 2
    return end
