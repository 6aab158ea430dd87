"""Masks. They stay COCO's compressed strings, and are never expanded to bitmaps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError
from ..kernels.arrays import Bytes, Floats, Floats2D, Indices, Longs, Longs2D
from ..kernels.shapes import polygons, run_lengths
from ..kernels.shapes.run_lengths import BROKEN, MOST_DIGITS, MOST_PIXELS, Strings
from ..kernels.threads import run_all, shares_by_cost
from ..protocol import Protocol
from . import GroundTruth, Rows, Shapes, is_column
from .boxes import Boxes
from .raw_shapes import RawShapes, RunLengths

_MOST_EDGES = 1 << 22  # of one mask: a few kilobytes of zigzag could ask for gigabytes
_AT_A_TIME = 1 << 20  # edges in one call of a kernel, which nothing interrupts
_DRAWN = 160  # samples along each side of an outline


@dataclass(frozen=True, eq=False, repr=False)
class Masks(Shapes):
    strings: Strings
    pixels: Longs  # BROKEN where the runs do not add up to the size
    corners: Boxes

    iou_types = ("segm",)

    @staticmethod
    def of(written: RawShapes, size: Longs2D) -> "Masks":
        """`size` is each mask's height and width. Polygons must lie within reason."""
        usable = (size.min(axis=1, initial=1) > 0) & (size.prod(axis=1, dtype=float) <= MOST_PIXELS)
        size = np.ascontiguousarray(size * usable[:, None])
        text, span = written.text, written.span * (written.form == polygons.STRING)[:, None]
        values, wanted = written.values, usable & (written.form == polygons.POINTS)
        if (listed := written.form == polygons.COUNTS).any():
            odd = (values < 0) | (values > MOST_PIXELS) | (values != np.floor(values))
            wanted |= listed & (written.count(odd) == 0)
        if len(rows := np.flatnonzero(wanted)):
            most = most_edges(written[rows], size[rows])
            rows, most = rows[most <= _MOST_EDGES], most[most <= _MOST_EDGES]  # or else broken
            parts = run_all(
                lambda share: _compress(written[rows[share]], size[rows[share]], most[share]),
                shares_by_cost(most, _AT_A_TIME),
            )
            lengths = np.concatenate([lengths for _, lengths in parts])
            span[rows, 1] = len(text) + lengths.cumsum()
            span[rows, 0] = span[rows, 1] - lengths
            text = np.concatenate([text, *(part for part, _ in parts)])
        pixels, corners = np.empty(len(span), np.int64), np.zeros((len(span), 4))

        def measure(share: slice) -> None:
            part = Strings(text, span[share], size[share])
            run_lengths.measure(part, _room(part), pixels[share], corners[share])

        run_all(measure, shares_by_cost(span[:, 1] - span[:, 0], 8 * _AT_A_TIME))
        pixels[~usable] = BROKEN
        return Masks(Strings(text, span, size), pixels, corners)

    @staticmethod
    def of_run_lengths(given: Sequence[RunLengths]) -> "Masks":
        written = RawShapes.of(given)
        return Masks.of(written, written.size)

    @staticmethod
    def of_bitmaps(bitmaps: NDArray[Any]) -> "Masks":
        """Take [mask, row, column], in which anything but 0 is set."""
        given = []
        for bitmap in bitmaps:
            down = np.zeros(bitmap.size + 1, bool)
            down[1:].reshape(bitmap.shape[::-1])[:] = bitmap.T
            edges = np.flatnonzero(down[1:] != down[:-1])
            given.append(RunLengths(bitmap.shape, np.diff(edges, prepend=0, append=bitmap.size)))
        return Masks.of_run_lengths(given)

    @staticmethod
    def from_records(records: Sequence[bytes]) -> "Masks":
        fields = (record.split(b" ") for record in records)
        return Masks.of_run_lengths([RunLengths((int(h), int(w)), runs) for h, w, runs in fields])

    def records(self) -> list[bytes]:
        text, span, size = self.strings
        rows = zip(size.tolist(), span.tolist(), strict=True)
        return [b"%d %d %s" % (h, w, text[start:end].tobytes()) for (h, w), (start, end) in rows]

    def as_coco(self) -> tuple[str, Iterable[Any]]:
        fields = (record.decode().split(" ") for record in self.records())
        return "segmentation", ({"size": [int(h), int(w)], "counts": c} for h, w, c in fields)

    def _is_sound(self) -> bool:
        (text, span, size), rows = self.strings, np.size(self.pixels)
        return (
            is_column(self.pixels, np.int64, rows)
            and is_column(self.corners, np.float64, rows, 4)
            and is_column(span, np.int64, rows, 2)
            and is_column(size, np.int64, rows, 2)
            and 0 <= span.min(initial=0) <= span.max(initial=0) <= len(text)
            and bool((span[:, 0] <= span[:, 1]).all())
        )

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, rows: Rows) -> "Masks":
        text, span, size = self.strings
        return Masks(Strings(text, span[rows], size[rows]), self.pixels[rows], self.corners[rows])

    @property
    def area(self) -> Floats:
        return self.pixels.astype(np.float64)

    @property
    def costs(self) -> Longs:
        return 1 + (self.strings.span[:, 1] - self.strings.span[:, 0]) // 256

    def corners_by_rows(self) -> Boxes:
        """Return the boxes that they would have if their runs went along the rows."""
        turned = self.strings._replace(size=np.ascontiguousarray(self.strings.size[:, ::-1]))
        corners = np.zeros((len(self), 4))
        run_lengths.measure(turned, _room(turned), np.empty(len(self), np.int64), corners)
        return corners[:, [1, 0, 3, 2]]

    def require_alike(self, image: Indices, truth: GroundTruth, protocol: Protocol) -> None:
        assert isinstance(truth.shapes, Masks)
        images = np.append(image, truth.image)
        for axis in (0, 1):
            side = np.append(self.strings.size[:, axis], truth.shapes.strings.size[:, axis])
            last = np.empty(len(truth.image_ids), np.int64)
            last[images] = side
            if (differ := last[images] != side).any():
                name = truth.image_ids[images[differ.argmax()]]
                remedy = "Give every mask the height and width of its image."
                cause = f"the masks of image {name!r} differ in size"
                raise InputError(cause, remedy=remedy, kind="mask-size")

    def bounds(self, rows: Rows, protocol: Protocol) -> Boxes:
        return self.corners.take(rows, axis=0)

    def overlaps(
        self, rows: Rows, truth: GroundTruth, objects: Rows, protocol: Protocol
    ) -> tuple[Floats, Floats]:
        assert isinstance(truth.shapes, Masks)
        # An object meets many detections, and is decoded once for those that follow each other.
        order = np.argsort(objects, kind="stable")
        ours, theirs = self.take(rows[order]), truth.shapes.take(objects[order])
        common, (overlap, cover) = np.empty(len(rows), np.int64), np.empty((2, len(rows)))
        sides = theirs.strings, ours.strings
        run_lengths.count_common(*sides, _room(theirs.strings), _room(ours.strings), common)
        overlap[order] = common / (ours.pixels + theirs.pixels - common)
        cover[order] = common / ours.pixels
        return overlap, cover

    def lines(self, row: int) -> list[Floats2D]:
        from contourpy import contour_generator

        one = self.take(np.array([row])).strings
        edges = _room(one)
        edges = edges[: run_lengths.edges_of(one, 0, edges)]
        (height, width), (left, top, right, bottom) = one.size[0], self.corners[row]
        step = max((right - left) / _DRAWN, (bottom - top) / _DRAWN, 1)
        x, y = (np.arange(a - step / 2, b + step, step) for a, b in ((left, right), (top, bottom)))
        inside = ((y >= 0) & (y < height))[:, None] & (x >= 0) & (x < width)
        position = np.floor(x) * height + np.floor(y)[:, None]
        is_set = inside & (edges.searchsorted(position, "right") % 2 == 1)
        return [np.asarray(line) for line in contour_generator(x, y, is_set * 1.0).lines(0.5)]


def _room(strings: Strings) -> Longs:
    return np.empty((strings.span[:, 1] - strings.span[:, 0]).max(initial=0) + 1, np.int64)


def most_edges(written: RawShapes, size: Longs2D) -> Longs:
    """Return a bound on each mask's edges. Filling it takes time in proportion."""
    most = np.empty(len(written), np.int64)
    polygons.count_marks(polygons.Numbers(written.form, written.values, written.span, size), most)
    return most


def _compress(written: RawShapes, size: Longs2D, most: Longs) -> tuple[Bytes, Longs]:
    """Return the strings of polygons and of listed runs, and their lengths."""
    shapes = polygons.Numbers(written.form, written.values, written.span, size)
    marks, part, whole = np.empty((3, most.max(initial=0) + 1), np.int64)
    columns = np.empty(min(size.max(initial=0), len(marks)) + polygons.DIGITS + 2, np.int64)
    room, ends = polygons.Room(marks, columns, part, whole), np.empty(len(most), np.int64)
    text = np.empty(MOST_DIGITS * (most + 1).sum(), np.uint8)  # what is never touched is free
    polygons.compress(shapes, room, text, ends)
    return text[: ends.max(initial=0)].copy(), np.diff(ends, prepend=0)
