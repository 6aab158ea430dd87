"""Decimal numbers, to the same bits that `float()` gives."""

import numpy as np

from ..arrays import Bytes
from .text import FAILED, byte, word

PLUS, MINUS, POINT, ZERO, NINE, SMALL_E, CAPITAL_E = b"+-.09eE"

MOST_DIGITS = 18  # so many fit an int64
MOST_EXPONENT = 200  # nothing on the way to a result then overflows or underflows
EXACT_INTEGERS = 2**53
EXACT_EXPONENTS = 22
EACH_BYTE = 0x0101010101010101


def _power_of_ten(exponent: int) -> tuple[float, float]:
    """Return the nearest double, and the nearest to what that leaves."""
    top, bottom = (10**exponent, 1) if exponent >= 0 else (1, 10**-exponent)
    near_top, near_bottom = (top / bottom).as_integer_ratio()
    return top / bottom, (top * near_bottom - near_top * bottom) / (bottom * near_bottom)


POWERS = np.array([_power_of_ten(e) for e in range(-MOST_EXPONENT, MOST_EXPONENT + 1)])


def is_digit(c: int) -> bool:
    return ZERO <= c <= NINE


def read_digits(text: Bytes, at: int, value: int) -> tuple[int, int]:
    """Append any digits to `value`, which wraps around if they are too many."""
    while is_digit(byte(text, at)):
        value = 10 * value + byte(text, at) - ZERO
        at += 1
    return at, value


def read_eights(text: Bytes, at: int, value: int) -> tuple[int, int]:
    """The same, while eight digits follow. Frameworks write some 14 after the point."""
    while True:
        digits = word(text, at) ^ ZERO * EACH_BYTE
        if (digits + 6 * EACH_BYTE | digits) & ~(15 * EACH_BYTE):
            return at, value
        digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF  # pairs, fours, and all eight
        digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF
        at, value = at + 8, value * 10**8 + (digits * 10000 + (digits >> 32) & 0xFFFFFFFF)


def read_number(text: Bytes, at: int) -> tuple[int, float]:
    """Read `-12.5e-3`. Only the first digits are required, and a point needs more after it."""
    negative = byte(text, at) == MINUS
    first = at + 1 if negative else at
    point, digits = read_digits(text, first, 0)
    end, exponent = point, 0
    if byte(text, point) == POINT:
        end, digits = read_eights(text, point + 1, digits)
        end, digits = read_digits(text, end, digits)
        exponent = point + 1 - end
    if point == first or end == point + 1:
        return FAILED, 0.0
    at = end
    if byte(text, at) == SMALL_E or byte(text, at) == CAPITAL_E:
        at, written = read_exponent(text, at + 1)
        exponent += written

    if (
        end - first <= MOST_DIGITS
        and digits <= EXACT_INTEGERS
        and -EXACT_EXPONENTS <= exponent <= 0
    ):
        # Both numbers are exact, so the division rounds once, and rightly.
        value = digits / POWERS[MOST_EXPONENT - exponent, 0]
    else:
        dropped = 0
        if end - first > MOST_DIGITS:
            digits, dropped = leading_digits(text, first, end)
        value = nearest_double(digits, exponent + dropped, dropped > 0)
        if value < 0:
            return FAILED, 0.0
    return at, -value if negative else value


def read_exponent(text: Bytes, at: int) -> tuple[int, int]:
    sign = byte(text, at)
    first = at + 1 if sign == PLUS or sign == MINUS else at
    end, exponent = read_digits(text, first, 0)
    if not 1 <= end - first <= 4:
        return FAILED, 0
    return end, -exponent if sign == MINUS else exponent


def leading_digits(text: Bytes, first: int, end: int) -> tuple[int, int]:
    """Return the first significant digits as an integer, and how many more there are."""
    digits = dropped = 0
    for at in range(first, end):
        if byte(text, at) == POINT:
            continue
        if digits < 10 ** (MOST_DIGITS - 1):
            digits = 10 * digits + byte(text, at) - ZERO
        else:
            dropped += 1
    return digits, dropped


def nearest_double(digits: int, exponent: int, cut_short: bool) -> float:
    """Return `digits * 10**exponent` rightly rounded, or -1 if that is too close to call.

    The product is taken with twice a double's precision, as a head and a tail. It is decided when
    both ends of its range of error round alike. That holds for any digits printed from a double.
    """
    if abs(exponent) > MOST_EXPONENT:
        return -1.0
    power, power_tail = POWERS[MOST_EXPONENT + exponent, 0], POWERS[MOST_EXPONENT + exponent, 1]
    rounded = float(digits)
    head = rounded * power
    a, a_low = halves(rounded)
    b, b_low = halves(power)
    tail = a * b - head + a * b_low + a_low * b + a_low * b_low  # Dekker: all that `head` lost
    tail += rounded * power_tail + (digits - int(rounded)) * power
    error = head * 2.0**-95
    low = head + (tail - error)
    high = head + (tail + error + (power if cut_short else 0.0))
    return float(low) if low == high else -1.0


def halves(value: float) -> tuple[float, float]:
    """Split a double into two of 26 bits each, whose products are exact."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
