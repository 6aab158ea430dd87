"""The steps that all scanners share, and the rows that they fill."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Floats2D, Indices3D, Longs2D

FAILED = 0
START = 1
LONGEST_NAME = 16
PADDING = LONGEST_NAME + 1  # a name is compared whole, even at the very end

TAB, LINE_FEED, RETURN, SPACE, UNDERSCORE, SMALL_A, SMALL_Z, DELETE = b"\t\n\r _az\x7f"
LOWER_CASE = 0x20  # the bit that makes a letter small
NOT_PLAIN = -1  # what a scanner returns in place of a count when it gives up

# What a field holds, and so where it goes.
TOKEN, NUMBER, BOX_SIDE, BOX, IGNORED, GROUP, RECORD = range(7)


def byte(text: Bytes, at: int) -> int:
    # An unsigned index spares the test for one that counts from the end.
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]


def word(text: Bytes, at: int) -> int:
    """Return eight bytes, the first one lowest. This compiles to one load."""
    packed = 0
    for i in range(8):
        packed |= byte(text, at + i) << (8 * i)
    return packed


def at_end(text: Bytes, at: int) -> bool:
    return at == len(text) - PADDING


def expect(text: Bytes, at: int, wanted: int) -> int:
    return at + 1 if byte(text, at) == wanted else FAILED


def skip_space(text: Bytes, at: int) -> int:
    """Skip white space as JSON and XML define it."""
    while True:
        c = byte(text, at)
        if c > SPACE or not (c == SPACE or c == LINE_FEED or c == TAB or c == RETURN):
            return at
        at += 1


def name_table(names: Iterable[str]) -> Longs2D:
    """Prepare names for `skip_name`. A row has two words, their two masks and the length."""
    rows = []
    for name in map(str.encode, names):
        if len(name) > LONGEST_NAME:
            raise ValueError(f"{name!r} is too long for a name table")
        packed = b"".join(part.ljust(LONGEST_NAME, b"\0") for part in (name, b"\xff" * len(name)))
        rows.append([*np.frombuffer(packed, "<i8"), len(name)])
    return np.array(rows, np.int64)


def skip_name(text: Bytes, at: int, names: Longs2D, which: int) -> int:
    row = np.uint64(which)
    first = (word(text, at) ^ names[row, 0]) & names[row, 2]
    second = (word(text, at + 8) ^ names[row, 1]) & names[row, 3]
    return FAILED if first | second else at + names[row, 4]


class Rows(NamedTuple):
    boxes: Floats2D  # row, side
    numbers: Floats2D  # column, row; NaN where the field is missing
    spans: Indices3D  # column, row: the start and end of a token; empty where it is missing


def clear_row(rows: Rows, row: int) -> None:
    for side in range(4):
        rows.boxes[row, side] = np.nan
    for column in range(len(rows.numbers)):
        rows.numbers[column, row] = np.nan
    for column in range(len(rows.spans)):
        rows.spans[column, row, 0] = rows.spans[column, row, 1] = 0
