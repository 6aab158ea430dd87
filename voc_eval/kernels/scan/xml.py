"""XML documents that each list the objects in one image: VOC's annotations.

The plain form has no prolog, attributes, comments, entities or namespaces. The caller checks UTF-8.
"""

from typing import NamedTuple

from ..arrays import Bytes, Indices, Longs, Longs2D
from ..runtime import kernel
from .numbers import is_digit, read_number
from .text import (
    BOX_SIDE,
    FAILED,
    GROUP,
    IGNORED,
    LOWER_CASE,
    NOT_PLAIN,
    RECORD,
    SMALL_A,
    SMALL_Z,
    SPACE,
    TOKEN,
    UNDERSCORE,
    Rows,
    byte,
    clear_row,
    expect,
    skip_name,
    skip_space,
    word,
)

OPEN, CLOSE, SLASH, AMPERSAND, HYPHEN = b"<>/&-"
OBJ = int.from_bytes(b"obj", "little")
LONGEST_TAG = 100
OUTSIDE = 0  # the element that stands for what is around the root


class Elements(NamedTuple):
    """The elements that may occur, as a tree of at most 63. Any other one is not plain."""

    names: Longs2D  # a name table
    parents: Longs
    kinds: Longs
    columns: Longs


@kernel
def scan_documents(
    text: Bytes,
    starts: Indices,
    elements: Elements,
    images: Rows,
    objects: Rows,
    counts: Indices,
    stack: Longs,
) -> int:
    """Read documents, each from its start up to the NUL before the next, and count their objects.

    Each gets its own count in `counts`, or NOT_PLAIN. `stack` is scratch space, and its length is
    the deepest nesting within an ignored element.
    """
    total = 0
    for image in range(len(counts)):
        at, end = read_document(text, starts[image], elements, images, image, objects, total, stack)
        if at == starts[image + 1] - 1:
            counts[image], total = end - total, end
        else:
            counts[image] = NOT_PLAIN
            clear_row(images, image)
    return total


def read_document(
    text: Bytes,
    at: int,
    elements: Elements,
    images: Rows,
    image: int,
    objects: Rows,
    count: int,
    stack: Longs,
) -> tuple[int, int]:
    clear_row(images, image)
    rows, row = images, image
    inside = OUTSIDE
    seen = seen_in_image = 0  # one bit for each element, since none but a record may repeat
    while at != FAILED:
        at = skip_space(text, at)
        if inside != OUTSIDE and byte(text, at) == OPEN and byte(text, at + 1) == SLASH:
            at = skip_end_tag(text, at, elements.names, inside)
            if elements.kinds[inside] == RECORD:
                rows, row, seen = images, image, seen_in_image
            inside = elements.parents[inside]
            if inside == OUTSIDE:
                return skip_space(text, at), count
            continue
        content, element = read_start_tag(text, at, elements, inside)
        kind = elements.kinds[element]
        if kind == IGNORED:
            at = skip_element(text, at, stack)
            continue
        if seen >> element & 1 or (kind == RECORD and count == len(objects.boxes)):
            break
        at = expect(text, content, CLOSE)
        if kind == RECORD:
            clear_row(objects, count)
            rows, row, count, seen_in_image = objects, count, count + 1, seen
        seen |= 1 << element
        if kind == RECORD or kind == GROUP:
            inside = element
        elif at != FAILED:
            at = read_field(text, at, kind, elements.columns[element], rows, row)
            at = skip_end_tag(text, at, elements.names, element)
    return FAILED, count


def read_start_tag(text: Bytes, at: int, elements: Elements, parent: int) -> tuple[int, int]:
    """Return the end of the tag's name, and which child of `parent` it is."""
    at = expect(text, at, OPEN)
    for element in range(parent + 1, len(elements.parents)):
        if elements.parents[element] == parent:
            end = skip_name(text, at, elements.names, element)
            if byte(text, end) == CLOSE or byte(text, end) == SLASH:
                return end, element
    return FAILED, OUTSIDE


def skip_end_tag(text: Bytes, at: int, names: Longs2D, element: int) -> int:
    at = expect(text, expect(text, at, OPEN), SLASH)
    return expect(text, skip_name(text, at, names, element), CLOSE)


def read_field(text: Bytes, at: int, kind: int, column: int, rows: Rows, row: int) -> int:
    start = skip_space(text, at)
    if kind == TOKEN:
        at = skip_words(text, start)
        rows.spans[column, row, 0], rows.spans[column, row, 1] = start, at
        if at == start:
            return FAILED  # it would pass for a missing one
    else:
        at, value = read_number(text, start)
        if kind == BOX_SIDE:
            rows.boxes[row, column] = value
        else:
            rows.numbers[column, row] = value
    return skip_space(text, at)


def skip_words(text: Bytes, at: int) -> int:
    """Skip text up to any markup or control character."""
    while True:
        c = byte(text, at)
        if c < SPACE or c == OPEN or c == CLOSE or c == AMPERSAND:
            return at
        at += 1


def skip_element(text: Bytes, at: int, stack: Longs) -> int:
    """Skip an element with all that it holds, checking that its tags match."""
    depth = 0
    while at != FAILED and depth < len(stack):
        if byte(text, at) != OPEN:
            end = skip_space(text, skip_words(text, at))
            at = end if end > at else FAILED
            continue
        if byte(text, at + 1) == SLASH:
            depth -= 1
            at, name = at + 2, stack[depth]
            while byte(text, name) != CLOSE:
                at, name = expect(text, at, byte(text, name)), name + 1
        else:
            stack[depth] = at + 1
            at = skip_tag_name(text, at + 1)
            if byte(text, at) == SLASH:
                at += 1
            else:
                depth += 1
        at = expect(text, at, CLOSE)
        if depth == 0:
            return at
    return FAILED


def skip_tag_name(text: Bytes, start: int) -> int:
    """Skip the name of an ignored element, which must not be an object in some wrapper."""
    if (word(text, start) | LOWER_CASE * 0x010101) & 0xFFFFFF == OBJ:
        return FAILED
    at = start
    while True:
        c = byte(text, at)
        opens = SMALL_A <= c | LOWER_CASE <= SMALL_Z or c == UNDERSCORE
        if not (opens or (at > start and (is_digit(c) or c == HYPHEN))):
            return at if 0 < at - start <= LONGEST_TAG else FAILED
        at += 1
