"""Skipping JSON values, as strictly as a parser would read them. The caller checks UTF-8."""

from ..arrays import Bytes
from .numbers import (
    CAPITAL_E,
    EACH_BYTE,
    MINUS,
    POINT,
    SMALL_E,
    ZERO,
    is_digit,
    read_digits,
    read_exponent,
)
from .text import (
    FAILED,
    LOWER_CASE,
    SMALL_A,
    SPACE,
    byte,
    expect,
    name_table,
    skip_name,
    skip_space,
    word,
)

QUOTE, BACKSLASH, COMMA, COLON, SMALL_U = b'"\\,:u'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
ESCAPES = tuple(b'"\\/bfnrt')
SMALL_D, SMALL_F, EIGHT = b"df8"
LITERALS = name_table(["true", "false", "null"])
DEEPEST = 16
LONGEST_NUMBER = 100  # Python refuses integers of some thousand digits


def skip_mark(text: Bytes, at: int, mark: int) -> int:
    """Skip a bracket, comma or colon, with the space on both sides."""
    if byte(text, at) == mark:  # as nearly all writers have it
        if byte(text, at + 1) > SPACE:
            return at + 1
        if byte(text, at + 1) == SPACE and byte(text, at + 2) > SPACE:
            return at + 2
    return skip_space(text, expect(text, skip_space(text, at), mark))


def skip_string(text: Bytes, at: int) -> int:
    at = skip_characters(text, expect(text, at, QUOTE))
    while byte(text, at) == BACKSLASH:
        at = skip_characters(text, skip_escape(text, at + 1))
    return expect(text, at, QUOTE)


def skip_characters(text: Bytes, at: int) -> int:
    """Stop at a quote, a backslash or a control character. A mask's string has hundreds."""
    while True:
        eight = word(text, at)
        quotes, backslashes = eight ^ QUOTE * EACH_BYTE, eight ^ BACKSLASH * EACH_BYTE
        borrows = eight - SPACE * EACH_BYTE | quotes - EACH_BYTE | backslashes - EACH_BYTE
        if (borrows & ~eight) >> 7 & EACH_BYTE:
            break
        at += 8
    while byte(text, at) >= SPACE and byte(text, at) != QUOTE and byte(text, at) != BACKSLASH:
        at += 1
    return at


def skip_escape(text: Bytes, at: int) -> int:
    if byte(text, at) != SMALL_U:
        return at + 1 if byte(text, at) in ESCAPES else FAILED
    for i in range(1, 5):
        c = byte(text, at + i)
        if not (is_digit(c) or SMALL_A <= c | LOWER_CASE <= SMALL_F):
            return FAILED
    surrogate = byte(text, at + 1) | LOWER_CASE == SMALL_D and byte(text, at + 2) >= EIGHT
    return FAILED if surrogate else at + 5


def has_leading_zero(text: Bytes, at: int) -> bool:
    first = at + 1 if byte(text, at) == MINUS else at
    return byte(text, first) == ZERO and is_digit(byte(text, first + 1))


def skip_number(text: Bytes, at: int) -> int:
    first = at + 1 if byte(text, at) == MINUS else at
    if not is_digit(byte(text, first)) or has_leading_zero(text, at):
        return FAILED
    at, _ = read_digits(text, first, 0)
    if byte(text, at) == POINT and is_digit(byte(text, at + 1)):
        at, _ = read_digits(text, at + 1, 0)
    if byte(text, at) == SMALL_E or byte(text, at) == CAPITAL_E:
        at, _ = read_exponent(text, at + 1)
    return at if at - first <= LONGEST_NUMBER else FAILED


def skip_scalar(text: Bytes, at: int) -> int:
    if byte(text, at) == QUOTE:
        return skip_string(text, at)
    if byte(text, at) < SMALL_A:
        return skip_number(text, at)
    end = FAILED
    for literal in range(len(LITERALS)):
        end |= skip_name(text, at, LITERALS, literal)
    return end


def skip_value(text: Bytes, at: int) -> int:
    """Skip any value. Kernels cannot recurse, so the open brackets are the bits of an integer."""
    depth = in_object = 0
    while at != FAILED and depth <= DEEPEST:
        if in_object & 1:
            at = skip_mark(text, skip_string(text, at), COLON)
        c = byte(text, at)
        if c == OPEN_LIST or c == OPEN_OBJECT:
            depth, in_object = depth + 1, 2 * in_object + (c == OPEN_OBJECT)
            at = skip_space(text, at + 1)
            if byte(text, at) != closing_bracket(in_object):
                continue
        else:
            at = skip_space(text, skip_scalar(text, at))
        while depth and byte(text, at) == closing_bracket(in_object):
            depth, in_object = depth - 1, in_object >> 1
            at = skip_space(text, at + 1)
        if not depth:
            return at
        at = skip_mark(text, at, COMMA)
    return FAILED


def closing_bracket(in_object: int) -> int:
    return CLOSE_OBJECT if in_object & 1 else CLOSE_LIST
