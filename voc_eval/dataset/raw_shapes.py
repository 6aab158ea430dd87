"""Shapes as files give them, in columns, before it is known that they are sound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from ..kernels.arrays import Bytes, Codes, Flags, Floats, Floats2D, Indices2D, Longs, Longs2D
from ..kernels.scan.json_shapes import scan_shapes
from ..kernels.shapes.polygons import COUNTS, NOTHING, POINTS, STRING, Numbers, find_extents
from ..kernels.shapes.run_lengths import MOST_PIXELS
from . import Rows

FARTHEST = 1e8  # five times as much still fits pycocotools' integers
ABSURD = 1e300  # stands for whatever is no finite number, so that NaN can part polygons

_PER_ROW = ("form", "span", "size", "rotated")


class RunLengths(NamedTuple):
    size: Any
    counts: Any


Given = RunLengths | Sequence[Sequence[Any]] | None  # the second: lists of x and y


@dataclass(frozen=True, eq=False)
class RawShapes:
    """Masks, polygons, rotated boxes or keypoints. A NaN in `values` parts two polygons."""

    form: Codes  # NOTHING, POINTS, or run lengths as a STRING or as COUNTS
    span: Longs2D  # in `text` for a STRING, and otherwise in `values`
    size: Longs2D  # height and width of run lengths; 0 if they are unusable
    rotated: Flags  # a rotated box or ellipse, which is scored as an upright one only on request
    text: Bytes
    values: Floats
    are_keypoints: bool = False

    def __len__(self) -> int:
        return len(self.form)

    def __getitem__(self, rows: Rows | slice) -> "RawShapes":
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROW})

    @property
    def lengths(self) -> Longs:
        return np.asarray(self.span[:, 1] - self.span[:, 0])

    @property
    def absurd(self) -> Flags:
        far = (self.values > FARTHEST) | (self.values < -FARTHEST)
        return np.asarray((self.count(far) > 0) & (self.form == POINTS))

    @property
    def gaps(self) -> Longs:
        """Count the polygons of each shape after its first."""
        return self.count(np.isnan(self.values))

    def content(self, row: int) -> bytes:
        source = self.text if self.form[row] == STRING else self.values
        return source[slice(*self.span[row])].tobytes()

    def count(self, marked: Flags) -> Longs:
        """Count the marked values of each shape."""
        if not marked.any():
            return np.zeros(len(self), np.int64)
        before = np.flatnonzero(marked).searchsorted(self.span)
        return np.asarray((before[:, 1] - before[:, 0]) * (self.form != STRING))

    def bounds(self, stride: int) -> Floats2D:
        """Return the corners around the points of each, or NaN."""
        corners = np.full((len(self), 4), np.nan)
        find_extents(Numbers(self.form, self.values, self.span, self.size), stride, corners)
        return corners

    def table(self, width: int) -> Floats2D:
        """Return the values of shapes that all have so many."""
        if len(self.values) == width * len(self) and (np.diff(self.span[:, 0]) == width).all():
            return self.values.reshape(len(self), width)
        return np.asarray(self.values[self.span[:, :1] + np.arange(width)])

    def scaled(self, sizes: Floats2D) -> "RawShapes":
        """Multiply the points of each shape's polygons by its width and height."""
        lengths, values = self.lengths * (self.form == POINTS), self.values.copy()
        row = np.arange(len(self)).repeat(lengths)
        at = np.arange(len(row)) + (self.span[:, 1] - lengths.cumsum())[row]
        is_number = ~np.isnan(values[at])
        values[at[is_number]] *= sizes[row[is_number][::2]].ravel()
        return replace(self, values=values)

    @staticmethod
    def scan(text: Bytes, spans: Indices2D, strings: Bytes, at: int) -> "RawShapes | None":
        """Read the JSON value in each span, or give up. Strings go to `strings`, from `at` on."""
        rows, used = len(spans), np.array([0, at], np.int64)
        span, size = np.zeros((2, rows, 2), np.int64)
        shapes = Numbers(np.empty(rows, np.int8), np.empty(len(text) // 2), span, size)
        if not scan_shapes(text, spans, shapes, strings, used):
            return None
        height, width = size.T
        size[(height == 0) | (width == 0) | (1.0 * height * width > MOST_PIXELS)] = 0
        values = shapes.values[: used[0]].copy()
        return RawShapes(shapes.form, span, size, np.zeros(rows, bool), strings, values)

    @staticmethod
    def none(rows: int) -> "RawShapes":
        """Return the column for rows that have no shape."""
        return RawShapes.of([None])[np.zeros(rows, np.int32)]

    @staticmethod
    def of_table(values: Floats2D) -> "RawShapes":
        """Take each row as one list of points."""
        rows, width = values.shape
        span = (np.arange(rows)[:, None] + np.arange(2)) * width
        form, size = np.full(rows, POINTS, np.int8), np.zeros((rows, 2), np.int64)
        text = np.zeros(0, np.uint8)
        return RawShapes(form, span, size, np.zeros(rows, bool), text, _finite(values.ravel()))

    @staticmethod
    def of(shapes: Sequence[Given], are_keypoints: bool = False) -> "RawShapes":
        forms, lengths, sizes = [], [], [(0, 0)] * len(shapes)
        strings: list[bytes] = []
        lists: list[Sequence[Any]] = []
        gaps: list[int] = []  # the lists that a NaN precedes
        for row, shape in enumerate(shapes):
            form, parts = POINTS, shape or ()
            if isinstance(shape, RunLengths):
                sizes[row], counts = _size(shape.size), shape.counts
                if not isinstance(counts, list | tuple | np.ndarray):
                    strings.append(counts if type(counts) is bytes else _encoded(counts))
                    forms.append(STRING)
                    lengths.append(len(strings[-1]))
                    continue
                form, parts = COUNTS, [cast(Sequence[int], counts)]
            gaps += range(len(lists) + 1, len(lists) + len(parts))
            lists += parts
            lengths.append(sum(map(len, parts)) + len(parts) - 1 if parts else 0)
            forms.append(form if lengths[-1] or form == COUNTS else NOTHING)
        starts = np.cumsum([0, *map(len, lists)])
        values = np.insert(_floats(list(chain.from_iterable(lists))), starts[gaps], np.nan)
        form_of, length = np.array(forms, np.int8), np.array(lengths, np.int64)
        is_string = form_of == STRING
        end = np.where(is_string, (length * is_string).cumsum(), (length * ~is_string).cumsum())
        text = np.frombuffer(b"".join(strings), np.uint8)
        size = np.array(sizes, np.int64).reshape(-1, 2)
        span, rotated = np.column_stack([end - length, end]), np.zeros(len(shapes), bool)
        return RawShapes(form_of, span, size, rotated, text, values, are_keypoints)


def concatenate(parts: Sequence[RawShapes]) -> RawShapes:
    """The pieces of a scanned file share one text, which is then not copied."""
    spans, values, texts = [], 0, list[Bytes]()
    starts: dict[int, int] = {}
    for part in parts:
        if (is_string := part.form == STRING).any() and id(part.text) not in starts:
            starts[id(part.text)] = sum(map(len, texts))
            texts.append(part.text)
        spans.append(part.span + np.where(is_string, starts.get(id(part.text), 0), values)[:, None])
        values += len(part.values)
    text = texts[0] if len(texts) == 1 else np.concatenate([np.zeros(0, np.uint8), *texts])
    form, size, rotated, numbers = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("form", "size", "rotated", "values")
    )
    are_keypoints = any(part.are_keypoints for part in parts)
    return RawShapes(form, np.concatenate(spans), size, rotated, text, numbers, are_keypoints)


def _encoded(counts: Any) -> bytes:
    return counts.encode(errors="surrogatepass") if isinstance(counts, str) else b""


def _size(given: Any) -> tuple[int, int]:
    try:
        height, width = given
        if height == int(height) and width == int(width) and min(height, width) > 0:
            return (int(height), int(width)) if int(height) * int(width) <= MOST_PIXELS else (0, 0)
    except (TypeError, ValueError, OverflowError):
        pass
    return 0, 0


def _floats(given: list[Any]) -> Floats:
    def one(value: Any) -> float:
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            return math.nan

    try:
        return _finite(np.fromiter(given, np.float64, len(given)))
    except (TypeError, ValueError, OverflowError):
        return _finite(np.fromiter(map(one, given), np.float64, len(given)))


def _finite(values: Floats) -> Floats:
    return values if (finite := np.isfinite(values)).all() else np.where(finite, values, ABSURD)
