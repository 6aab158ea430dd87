"""Numbering the distinct ids and names in a text, so that Python sees each of them once."""

import numpy as np

from ..arrays import Bytes, Indices, Indices2D
from ..runtime import kernel
from .text import byte, word

SPREAD = np.uint64(0x9E3779B97F4A7C15)  # an odd number with well-mixed bits
HALF = np.uint64(32)


@kernel
def number_tokens(
    text: Bytes, spans: Indices2D, seed: int, slots: Indices, codes: Indices, distinct: Bytes
) -> int:
    """Give each span a code, counting up in the order in which the tokens first appear.

    The distinct tokens are written to `distinct`, each followed by a NUL; their size is returned.
    `slots` is a hash table of rows: all -1, and a power of two that is larger than `spans`.
    """
    count = size = 0
    for row in range(len(spans)):
        if row and same_token(text, spans, row, row - 1):
            codes[row] = codes[row - 1]
            continue
        start, end = spans[row, 0], spans[row, 1]
        digest = np.uint64(seed)
        for at in range(start, end, 8):
            digest = (digest ^ (digest >> HALF) ^ up_to_eight(text, at, end)) * SPREAD
        digest = (digest ^ (digest >> HALF)) * SPREAD
        slot = np.int64(digest >> HALF) & (len(slots) - 1)
        while slots[slot] >= 0 and not same_token(text, spans, row, slots[slot]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] >= 0:
            codes[row] = codes[slots[slot]]
            continue
        slots[slot], codes[row] = row, count
        count += 1
        for at in range(start, end):
            distinct[size] = byte(text, at)
            size += 1
        distinct[size] = 0
        size += 1
    return size


def same_token(text: Bytes, spans: Indices2D, row: int, other: int) -> bool:
    start, end, shift = spans[row, 0], spans[row, 1], spans[other, 0] - spans[row, 0]
    if spans[other, 1] != end + shift:
        return False
    while start < end:
        if up_to_eight(text, start, end) != up_to_eight(text, start + shift, end + shift):
            return False
        start += 8
    return True


def up_to_eight(text: Bytes, at: int, end: int) -> np.uint64:
    """Return the next bytes in one number, without those from `end` on."""
    return np.uint64(np.int64(word(text, at))) << np.uint64(8 * max(at + 8 - end, 0))
