"""Delimited lines with a fixed number of fields: VOC results, YOLO, text and tables."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Indices, Indices2D, Longs
from ..runtime import kernel
from .numbers import read_number
from .text import (
    BOX_SIDE,
    FAILED,
    LINE_FEED,
    NOT_PLAIN,
    NUMBER,
    RETURN,
    SPACE,
    START,
    TAB,
    TOKEN,
    Rows,
    byte,
    expect,
)

LONGEST_LINE = 4096
MOST_BLANK_LINES = 16  # beyond one for each row
QUOTE, HASH, SLASH = b'"#/'
# Control characters, and the marks that could make the general reader split a line otherwise.
ENDS_TOKEN = np.array([c < SPACE or c in b'",;|`' for c in range(256)])


class Fields(NamedTuple):
    kinds: Longs  # per field: what it holds
    columns: Longs  # per field: where it goes
    separator: int  # SPACE stands for any run of spaces and tabs
    gaps: bool  # a cell may be empty; as a number it is then NaN


@kernel
def scan_lines(
    text: Bytes, ends: Indices, fields: Fields, rows: Rows, lines: Indices, counts: Indices2D
) -> int:
    """Read pieces of text, each up to the NUL at its place in `ends`, and count their rows.

    Each piece gets its rows, or NOT_PLAIN, and its line feeds in `counts`. Each row gets the line
    feeds before it in its piece, in `lines`.
    """
    row, at = 0, START
    for piece in range(len(ends)):
        first, feeds, end = row, 0, ends[piece]
        while FAILED < at < end and feeds <= 2 * (row - first) + MOST_BLANK_LINES:
            line, at = at, skip_blanks(text, at, fields.separator)
            if byte(text, at) != LINE_FEED and byte(text, at) != RETURN and at < end:
                at = read_row(text, at, fields, rows, row) if row < len(lines) else FAILED
                if at != FAILED:
                    lines[row] = feeds
                    row += 1
            if at != end:
                at = expect(text, at + 1 if byte(text, at) == RETURN else at, LINE_FEED)
                feeds += 1
            if at - line > LONGEST_LINE:
                at = FAILED
        counts[piece, 0], counts[piece, 1] = row - first if at == end else NOT_PLAIN, feeds
        row, at = row if at == end else first, end + 1
    return row


def read_row(text: Bytes, at: int, fields: Fields, rows: Rows, row: int) -> int:
    separator, filled = fields.separator, False
    for field in range(len(fields.kinds)):
        kind, column, start = fields.kinds[field], fields.columns[field], at
        if field:
            start = skip_blanks(
                text, at if separator == SPACE else expect(text, at, separator), separator
            )
            start = start if start > at else FAILED
        if kind == BOX_SIDE or kind == NUMBER:
            at, value = read_number(text, start)
            if at == FAILED and fields.gaps:
                at, value = start, np.nan  # if it is not empty, the next step fails
            if kind == NUMBER:
                rows.numbers[column, row] = value
            else:
                rows.boxes[row, column] = value
            filled |= at > start
        else:
            at, first, last = read_token(text, start, separator)
            if kind == TOKEN:
                rows.spans[column, row, 0], rows.spans[column, row, 1] = first, last
            if last == first and not fields.gaps:
                return FAILED
        if separator != SPACE:
            at = skip_blanks(text, at, separator)
    # Without a number it may be a header, a title or a blank row.
    return skip_blanks(text, at, separator) if filled else FAILED


def read_token(text: Bytes, at: int, separator: int) -> tuple[int, int, int]:
    """Return the next position, and the token's start and end without its quotes and padding."""
    quoted = byte(text, at) == QUOTE and separator != SPACE
    at = first = last = at + quoted
    if byte(text, at) in (HASH, SPACE) or byte(text, at) == SLASH == byte(text, at + 1):
        return FAILED, 0, 0
    while not ENDS_TOKEN[byte(text, at)] and byte(text, at) != separator:
        at += 1
        last = last if byte(text, at - 1) == SPACE else at
    return expect(text, at, QUOTE) if quoted else at, first, last


def skip_blanks(text: Bytes, at: int, separator: int) -> int:
    """Only between blanks is a tab one too."""
    while byte(text, at) == SPACE or (byte(text, at) == TAB and separator == SPACE):
        at += 1
    return at
