"""A list of JSON objects that each hold a box: COCO's results and annotations."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Longs, Longs2D
from ..runtime import kernel
from .json_values import (
    BACKSLASH,
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    LONGEST_NUMBER,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    has_leading_zero,
    skip_mark,
    skip_number,
    skip_value,
)
from .numbers import MINUS, POINT, is_digit, read_number
from .text import (
    BOX,
    DELETE,
    FAILED,
    IGNORED,
    LOWER_CASE,
    NOT_PLAIN,
    NUMBER,
    SPACE,
    START,
    TOKEN,
    UNDERSCORE,
    Rows,
    at_end,
    byte,
    clear_row,
    expect,
    skip_name,
    skip_space,
)

UNKNOWN = -1


class Keys(NamedTuple):
    names: Longs2D  # a name table; each name ends with its closing quote
    kinds: Longs
    columns: Longs
    reserved: Longs  # `opening_of` the keys that make a record not plain, unless they are named
    commas: bool  # between the records; JSON Lines has none


@kernel
def scan_records(text: Bytes, keys: Keys, rows: Rows, list_end: Longs) -> int:
    """Read the objects of a list, or of a piece of it that ends after a comma, and count them.

    If the list's closing bracket is met, its position goes to `list_end[0]`.
    """
    at = skip_space(text, START)
    for row in range(len(rows.boxes)):
        clear_row(rows, row)
        at = skip_space(text, read_record(text, at, keys, rows, row))
        if byte(text, at) == CLOSE_LIST and keys.commas:
            list_end[0] = at
            return row + 1
        at = skip_mark(text, at, COMMA) if keys.commas else at
        if at_end(text, at):
            return row + 1
        if at == FAILED:
            break
    return NOT_PLAIN


def read_record(text: Bytes, at: int, keys: Keys, rows: Rows, row: int) -> int:
    at = skip_mark(text, at, OPEN_OBJECT)
    seen, key = 0, UNKNOWN  # one bit for each key
    while at != FAILED:
        at, key = read_key(text, at, keys, key + 1)
        start = skip_mark(text, at, COLON)
        kind, column = IGNORED, 0
        if key != UNKNOWN:
            if seen >> key & 1:
                return FAILED
            seen |= 1 << key
            kind, column = keys.kinds[key], keys.columns[key]
        if kind == NUMBER:
            at, rows.numbers[column, row] = read_json_number(text, start)
        elif kind == BOX:
            at = start
            for side in range(4):
                at = skip_mark(text, at, COMMA if side else OPEN_LIST)
                at, rows.boxes[row, side] = read_json_number(text, at)
            at = skip_mark(text, at, CLOSE_LIST)
        else:
            at = (
                skip_number(text, start) if is_digit(byte(text, start)) else skip_value(text, start)
            )
            if kind == TOKEN:
                rows.spans[column, row, 0], rows.spans[column, row, 1] = start, at
        at = skip_space(text, at)
        if byte(text, at) == CLOSE_OBJECT:
            return at + 1
        at = skip_mark(text, at, COMMA)
    return FAILED


def read_key(text: Bytes, at: int, keys: Keys, likeliest: int) -> tuple[int, int]:
    """Return the key's place in the table, or UNKNOWN for one that can safely be ignored."""
    at = expect(text, at, QUOTE)
    if likeliest < len(keys.names):
        end = skip_name(text, at, keys.names, likeliest)
        if end != FAILED:
            return end, likeliest
    for key in range(len(keys.names)):
        end = skip_name(text, at, keys.names, key)
        if end != FAILED:
            return end, key
    opening = letters = 0
    while SPACE <= byte(text, at) < DELETE and byte(text, at) not in (QUOTE, BACKSLASH):
        if byte(text, at) not in (UNDERSCORE, SPACE) and letters < 8:
            opening = opening << 7 | byte(text, at) | LOWER_CASE
            letters += 1
        at += 1
    for reserved in keys.reserved:
        if opening == reserved:
            return FAILED, UNKNOWN
    return expect(text, at, QUOTE), UNKNOWN


def opening_of(key: str) -> int:
    """Pack a key's first letters as `read_key` does: case, `_` and spaces make no difference."""
    letters = key.replace("_", "").replace(" ", "").encode()[:8]
    return sum((c | LOWER_CASE) << 7 * place for place, c in enumerate(reversed(letters)))


def read_json_number(text: Bytes, at: int) -> tuple[int, float]:
    end, value = read_number(text, at)
    # "-0" is an integer, and parsers differ on whether it keeps its sign.
    signed_zero = value == 0 and byte(text, at) == MINUS and byte(text, at + 2) != POINT
    unusual = signed_zero or has_leading_zero(text, at) or end - at > LONGEST_NUMBER
    return FAILED if unusual else end, value


@kernel
def count_brackets(text: Bytes, counts: Longs) -> None:
    """Count the lists and the objects as `size_guards.screen_json` does: in strings too."""
    counts[0] = counts[1] = 0
    for start in range(0, len(text), 128):
        block = text[start : start + 128]
        lists = objects = np.uint8(0)  # as narrow as the text, so that many bytes go at a time
        for at in range(len(block)):
            lists = np.uint8(lists + (block[at] == OPEN_LIST))
            objects = np.uint8(objects + (block[at] == OPEN_OBJECT))
        counts[0] += lists
        counts[1] += objects
