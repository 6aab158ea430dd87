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


class RunLengths(NamedTuple):
    size: Any
    counts: Any


Given = RunLengths | Sequence[Sequence[Any]] | None  # the second: lists of x and y


@dataclass(frozen=True, eq=False)
class RawShapes:
    form: Codes
    span: Longs2D  # in `text` for a STRING, and otherwise in `values`
    size: Longs2D  # height and width of run lengths; 0 if they are unusable
    text: Bytes
    values: Floats

    def __len__(self) -> int:
        return len(self.form)

    def __getitem__(self, rows: Rows | slice) -> "RawShapes":
        return replace(self, form=self.form[rows], span=self.span[rows], size=self.size[rows])

    @property
    def lengths(self) -> Longs:
        return np.asarray(self.span[:, 1] - self.span[:, 0])

    @property
    def absurd(self) -> Flags:
        return np.asarray((self.count(np.abs(self.values) > FARTHEST) > 0) & (self.form == POINTS))

    def content(self, row: int) -> bytes:
        source = self.text if self.form[row] == STRING else self.values
        return source[slice(*self.span[row])].tobytes()

    def count(self, marked: Flags) -> Longs:
        """Count the marked values of each shape."""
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
        return RawShapes(shapes.form, span, size, strings, shapes.values[: used[0]].copy())

    @staticmethod
    def of_table(values: Floats2D) -> "RawShapes":
        """Take each row as one list of points."""
        rows, width = values.shape
        span = (np.arange(rows)[:, None] + np.arange(2)) * width
        form, size = np.full(rows, POINTS, np.int8), np.zeros((rows, 2), np.int64)
        return RawShapes(form, span, size, np.zeros(0, np.uint8), _finite(values.ravel()))

    @staticmethod
    def of(shapes: Sequence[Given]) -> "RawShapes":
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
        return RawShapes(form_of, np.column_stack([end - length, end]), size, text, values)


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
    form, size, numbers = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("form", "size", "values")
    )
    return RawShapes(form, np.concatenate(spans), size, text, numbers)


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
