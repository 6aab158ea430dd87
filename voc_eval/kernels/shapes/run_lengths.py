"""Masks as COCO compresses them: the lengths of runs down the columns, background first.

Decoded, a mask is its *edges*: the ascending positions at which it turns on, off, on and so on.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Bytes, Floats2D, Longs, Longs2D
from ..runtime import kernel
from ..scan.text import byte

FIRST_DIGIT = 48
MORE = 0x20  # another digit follows
NEGATIVE = 0x10  # in a number's last digit
MOST_DIGITS = 7
MOST_PIXELS = 2**32 - 1
BROKEN = -1


class Strings(NamedTuple):
    text: Bytes
    span: Longs2D  # per mask: the start and end of its string
    size: Longs2D  # per mask: height, width


def decode(masks: Strings, row: int, edges: Longs) -> int:
    """Fill in the edges and return their even number, or BROKEN unless the runs fill the mask.

    `edges` has room for one more than the string has bytes.
    """
    text = masks.text[masks.span[row, 0] : masks.span[row, 1]]
    pixels = masks.size[row, 0] * masks.size[row, 1]
    runs = position = last = before_last = at = faults = 0
    while at < len(text):
        digit = byte(text, at) - FIRST_DIGIT
        if 0 <= digit < MORE:  # nearly all numbers have one digit
            length, at = signed(digit), at + 1
        else:
            length, at = read_digits(text, at)
            if at == BROKEN:
                return BROKEN
        length += before_last if runs > 2 else 0
        position += length
        faults |= length | (pixels - position)  # negative if either is
        edges[np.uint64(runs)] = position
        runs, last, before_last = runs + 1, length, last
    return BROKEN if faults < 0 or position != pixels else runs - runs % 2


def read_digits(text: Bytes, at: int) -> tuple[int, int]:
    """Return a number of any length, and where it ends or BROKEN."""
    number = 0
    for place in range(min(MOST_DIGITS, len(text) - at)):
        digit = byte(text, at + place) - FIRST_DIGIT
        if not 0 <= digit < 2 * MORE:
            break
        if digit < MORE:
            return number + (signed(digit) << 5 * place), at + place + 1
        number += (digit - MORE) << 5 * place
    return 0, BROKEN


def signed(last_digit: int) -> int:
    return (last_digit ^ NEGATIVE) - NEGATIVE


def encode(edges: Longs, count: int, pixels: int, text: Bytes, at: int) -> int:
    """Write the string of so many edges, and return its end. Each takes at most MOST_DIGITS."""
    position = last = before_last = 0
    for run in range(count + 1):
        if run == count and position == pixels and run:
            break
        length = (edges[run] if run < count else pixels) - position
        number, more = length - (before_last if run > 2 else 0), True
        while more:
            digit, number = number & (MORE - 1), number >> 5
            more = number != (-1 if digit & NEGATIVE else 0)
            text[at] = FIRST_DIGIT + digit + MORE * more
            at += 1
        position, last, before_last = position + length, length, last
    return at


@kernel
def edges_of(masks: Strings, row: int, edges: Longs) -> int:
    return decode(masks, row, edges)


@kernel
def measure(masks: Strings, edges: Longs, area: Longs, corners: Floats2D) -> None:
    """Find each mask's pixels, or BROKEN, and the tightest box, which comes in as zeros."""
    for row in range(len(area)):
        count, height = decode(masks, row, edges), masks.size[row, 0]
        pixels, left, right, top, bottom, column = 0, MOST_PIXELS, 0, height, 0, 0
        for edge in range(0, count, 2):
            on, off = edges[np.uint64(edge)], edges[np.uint64(edge + 1)]
            if on == off:
                continue
            column += height  # as the position of its top; it is mostly the next one
            if not 0 <= on - column < height:
                column = on - on % height
            top, bottom = min(top, on - column), max(bottom, off - column)
            pixels, left, right = pixels + off - on, min(left, on), off
        if bottom > height:  # a run goes over the bottom, and on from the top
            top, bottom = 0, height
        area[row] = BROKEN if count == BROKEN else pixels
        if pixels:
            corners[row, 0], corners[row, 1] = left // height, top
            corners[row, 2], corners[row, 3] = (right - 1) // height + 1, bottom


@kernel
def count_common(
    masks: Strings, others: Strings, edges: Longs, other_edges: Longs, common: Longs
) -> None:
    """Count the pixels that the masks in the same row of both share."""
    count = 0
    for pair in range(len(common)):
        if pair == 0 or masks.span[pair, 0] != masks.span[pair - 1, 0]:
            count = decode(masks, pair, edges)
        other_count = decode(others, pair, other_edges)
        edges[max(count, 0)] = other_edges[max(other_count, 0)] = MOST_PIXELS + 1
        shared = a = b = 0
        while a < count and b < other_count:
            on, off = edges[np.uint64(a)], edges[np.uint64(a + 1)]
            other_on, other_off = other_edges[np.uint64(b)], other_edges[np.uint64(b + 1)]
            shared += max(min(off, other_off) - max(on, other_on), 0)
            # A run is done with unless the other mask's next run starts within it.
            next_on, other_next_on = edges[np.uint64(a + 2)], other_edges[np.uint64(b + 2)]
            if other_next_on < off:
                b += 2
            elif next_on < other_off:
                a += 2
            else:
                a, b = a + 2, b + 2
        common[pair] = shared
