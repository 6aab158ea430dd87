"""COCO's `segmentation` and `keypoints`. The scan of the records has shown them to be JSON."""

import numpy as np

from ..arrays import Bytes, Indices2D, Longs
from ..runtime import kernel
from ..shapes.polygons import COUNTS, NOTHING, POINTS, STRING, Numbers
from ..shapes.run_lengths import MOST_PIXELS
from .json_records import read_json_number
from .json_values import (
    BACKSLASH,
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    skip_characters,
    skip_mark,
)
from .text import FAILED, byte, expect, name_table, skip_name, skip_space

KEYS = name_table(['"size"', '"counts"'])
SIZE, RUNS = range(2)


@kernel
def scan_shapes(
    text: Bytes, spans: Indices2D, shapes: Numbers, strings: Bytes, used: Longs
) -> bool:
    """Read the value in each span, and say whether all were plain.

    `used` has where the next value and the next byte of a string go. The sizes come in as zeros.
    """
    for row in range(len(spans)):
        at, values, characters = int(spans[row, 0]), used[0], used[1]
        shapes.form[row] = NOTHING
        if at == spans[row, 1]:
            at = 1
        elif byte(text, at) == OPEN_OBJECT:
            at = read_run_lengths(text, at, shapes, row, strings, used)
        else:
            at = read_points(text, at, shapes, used)
            shapes.form[row] = POINTS if used[0] > values else NOTHING
        if at == FAILED:
            return False
        is_string = shapes.form[row] == STRING
        shapes.span[row, 0] = characters if is_string else values
        shapes.span[row, 1] = used[1] if is_string else used[0]
    return True


def read_points(text: Bytes, at: int, shapes: Numbers, used: Longs) -> int:
    inner = skip_mark(text, at, OPEN_LIST)
    if byte(text, inner) != OPEN_LIST:
        return read_list(text, at, shapes, used)
    start, at = used[0], read_list(text, inner, shapes, used)
    if used[0] == start + 2:  # a list of points, and not of polygons
        return FAILED
    while byte(text, at) == COMMA:
        shapes.values[used[0]] = np.nan
        used[0] += 1
        at = read_list(text, at + 1, shapes, used)
    return skip_mark(text, at, CLOSE_LIST)


def read_list(text: Bytes, at: int, shapes: Numbers, used: Longs) -> int:
    at, count = skip_mark(text, at, OPEN_LIST), used[0]
    while at != FAILED and byte(text, at) != CLOSE_LIST:
        at, shapes.values[count] = read_json_number(text, at)
        at, count = skip_space(text, at), count + 1
        at = skip_space(text, at + 1) if byte(text, at) == COMMA else at
    used[0] = count
    return skip_mark(text, at, CLOSE_LIST)


def read_run_lengths(
    text: Bytes, at: int, shapes: Numbers, row: int, strings: Bytes, used: Longs
) -> int:
    sized = False
    for key in range(2):
        at = skip_mark(text, at, COMMA if key else OPEN_OBJECT)
        end = skip_name(text, at, KEYS, SIZE)
        if end != FAILED:
            at, sized = skip_mark(text, end, COLON), True
            for axis in range(2):
                at, side = read_json_number(text, skip_mark(text, at, COMMA if axis else OPEN_LIST))
                if not 0 <= side <= MOST_PIXELS or side != int(side):
                    return FAILED
                shapes.size[row, axis] = int(side)
            at = skip_mark(text, at, CLOSE_LIST)
            continue
        at = skip_mark(text, skip_name(text, at, KEYS, RUNS), COLON)
        if byte(text, at) == QUOTE:
            at, shapes.form[row] = read_string(text, at + 1, strings, used), STRING
        else:
            at, shapes.form[row] = read_list(text, at, shapes, used), COUNTS
    return skip_mark(text, at, CLOSE_OBJECT) if sized and shapes.form[row] != NOTHING else FAILED


def read_string(text: Bytes, at: int, strings: Bytes, used: Longs) -> int:
    """Copy it. Of the escapes, run lengths need only that of the backslash."""
    while True:
        end = skip_characters(text, at)
        is_escaped = byte(text, end) == BACKSLASH == byte(text, end + 1)
        characters, into = text[at : end + is_escaped], strings[used[1] :]
        for n in range(len(characters)):
            into[n] = characters[n]
        used[1] += len(characters)
        if not is_escaped:
            return expect(text, end, QUOTE)
        at = end + 2
