"""Stable sorts and groupings, all in linear time."""

import numpy as np

from .arrays import Floats, Floats2D, Indices, Words
from .runtime import kernel

DIGIT_BITS = 8
DIGITS = 1 << DIGIT_BITS
HALF = 32  # of the bits of a score
SHORT = 48  # up to this many items, insertion beats four passes over the digits


@kernel
def group(items: Indices, key: Indices, start: Indices, grouped: Indices) -> None:
    """Order items by `key[item]`, stably. `start` comes in as zeros, two more than there are keys.

    Afterwards key k has `grouped[start[k]:start[k + 1]]`.
    """
    for item in items:  # an unsigned index spares the test for one that counts from the end
        start[np.uint32(key[np.uint32(item)] + 2)] += 1
    for k in range(2, len(start)):
        start[k] += start[k - 1]
    for item in items:
        own = np.uint32(key[np.uint32(item)] + 1)
        slot = start[own]
        grouped[np.uint32(slot)], start[own] = item, slot + 1


@kernel
def number_within_groups(key: Indices, start: Indices, seen: Indices, place: Indices) -> None:
    """Count, for each item, the earlier items of its run that have its key.

    Run r has the items start[r] .. start[r + 1] - 1. `seen` comes in as zeros, one for each key.
    """
    for run in range(len(start) - 1):
        for item in range(start[run], start[run + 1]):
            place[item] = seen[key[item]]
            seen[key[item]] += 1
        for item in range(start[run], start[run + 1]):
            seen[key[item]] = 0


@kernel
def find_within_runs(
    key: Indices, start: Indices, table: Indices, table_start: Indices, at: Indices, found: Indices
) -> None:
    """Find each item's key in the same run of a table, or else give it the table's length.

    `at` comes in filled with that length, one for each key.
    """
    for run in range(len(start) - 1):
        for entry in range(table_start[run], table_start[run + 1]):
            at[table[entry]] = entry
        for item in range(start[run], start[run + 1]):
            found[item] = at[key[item]]
        for entry in range(table_start[run], table_start[run + 1]):
            at[table[entry]] = len(table)


@kernel
def hash_rows(image: Indices, label: Indices, boxes: Floats2D, score: Floats, key: Indices) -> None:
    """Give equal rows equal keys, and other rows nearly always different ones."""
    for row in range(len(key)):
        mixed = (image[row] * 61 + label[row]) * 17.7182818 + (score[row] if len(score) else 0.0)
        mixed += boxes[row, 0] + boxes[row, 1] * 0.00141421356 + boxes[row, 3] * 0.0314159265
        bits = np.float64(mixed).view(np.int64)
        key[row] = (bits ^ bits >> HALF) & 0x7FFFFFFF


@kernel
def running_maximum(values: Floats, run: Indices) -> None:
    """Raise each value to the largest one before it in the same run."""
    for item in range(1, len(values)):
        if run[item] == run[item - 1] and values[item - 1] > values[item]:
            values[item] = values[item - 1]


@kernel
def sort_runs(
    bits: Words, items: Indices, start: Indices, spare_bits: Words, spare: Indices, slots: Indices
) -> None:
    """Sort each run of items by descending score, stably, given the bits of the float64 scores.

    `bits` is overwritten. `slots` has room for DIGITS counts.
    """
    for run in range(len(start) - 1):
        first, end = start[run], start[run + 1]
        sort_descending(bits[first:end], items[first:end], spare_bits, spare, slots)


def sort_descending(
    bits: Words, items: Indices, spare_bits: Words, spare_items: Indices, slots: Indices
) -> None:
    sign = np.uint64(1) << np.uint64(63)
    for i in range(len(bits)):
        # As integers, negative floats already descend. The others are flipped and put first,
        # -0.0 among them, since it equals 0.0.
        if bits[i] <= sign:
            bits[i] = ~bits[i] & ~sign
    if len(bits) <= SHORT:
        sort_by_insertion(bits, items)
        return
    # The upper half of the bits settles nearly every pair, so the lower is read only where needed.
    sort_by_half(bits, items, HALF, spare_bits, spare_items, slots)
    half, end = np.uint64(HALF), 1
    while end < len(bits):
        if bits[end - 1] > bits[end]:
            start, upper = end - 1, bits[end] >> half
            while start > 0 and bits[start - 1] >> half == upper:
                start -= 1
            while end < len(bits) and bits[end] >> half == upper:
                end += 1
            if end - start <= SHORT:
                sort_by_insertion(bits[start:end], items[start:end])
            else:
                sort_by_half(bits[start:end], items[start:end], 0, spare_bits, spare_items, slots)
        end += 1


def sort_by_insertion(bits: Words, items: Indices) -> None:
    for i in range(1, len(bits)):
        while i > 0 and bits[i - 1] > bits[i]:
            bits[i - 1], bits[i] = bits[i], bits[i - 1]
            items[i - 1], items[i] = items[i], items[i - 1]
            i -= 1


def sort_by_half(
    bits: Words,
    items: Indices,
    lowest: int,
    spare_bits: Words,
    spare_items: Indices,
    slots: Indices,
) -> None:
    for shift in range(lowest, lowest + HALF, 2 * DIGIT_BITS):
        sort_by_digit(bits, items, shift, slots, spare_bits, spare_items)
        sort_by_digit(spare_bits[: len(bits)], spare_items, shift + DIGIT_BITS, slots, bits, items)


def sort_by_digit(
    bits: Words, items: Indices, shift: int, slots: Indices, to_bits: Words, to_items: Indices
) -> None:
    by, mask = np.uint64(shift), np.uint64(DIGITS - 1)
    for digit in range(DIGITS):
        slots[digit] = 0
    for i in range(len(bits)):
        slots[(bits[i] >> by) & mask] += 1
    total = 0
    for digit in range(DIGITS):
        slots[digit], total = total, total + slots[digit]
    for i in range(len(bits)):
        slot = np.uint32(slots[(bits[i] >> by) & mask])
        slots[(bits[i] >> by) & mask] += 1
        to_bits[slot], to_items[slot] = bits[i], items[i]
