"""Cutting files into pieces that threads scan, and joining what they found."""

import os
import re
import stat
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Bytes, Floats2D, Indices, Indices2D
from ..kernels.scan.text import NOT_PLAIN, PADDING, START, Rows
from ..kernels.scan.tokens import number_tokens
from .files import File

PIECE_BYTES = 1 << 20  # it stays in the processor's cache from reading to scanning
WINDOW_BYTES = 1 << 12  # in which a place to cut is sought
LEAST_BYTES = 1 << 16  # a smaller file is not worth cutting
_MOST_PIECE_BYTES = 1 << 26
_SPARE = 1.25  # times the rows that a file is expected to have
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class NeedsGeneralReader(Exception):
    """Leaves the input to the general reader."""


class Tokens(NamedTuple):
    """A column of ids or names. The empty one stands for a missing field."""

    packed: Bytes  # the distinct ones in order of appearance, each followed by a NUL
    codes: Indices

    def distinct(self) -> list[str]:
        return self.packed.tobytes().decode().split("\0")[:-1]


class Scanned(NamedTuple):
    boxes: Floats2D
    numbers: Floats2D  # column, row
    tokens: list[Tokens]


def size_of(file: File) -> int | None:
    """Return the size of a file that can be read in pieces."""
    if file.data is not None:
        size = len(file.data)
    else:
        try:
            status = os.stat(file.label)  # noqa: PTH116 (Path is slow)
        except OSError:
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        size = status.st_size
    return size


def read_small(file: File) -> bytes | None:
    """Return a small file with the fewest system calls: they are most of the time that it takes."""
    if (data := file.data) is None:
        try:
            descriptor = os.open(file.label, _READ_ONLY)
            try:
                data = os.read(descriptor, LEAST_BYTES)
            finally:
                os.close(descriptor)
        except OSError:
            return None
    return data if len(data) < LEAST_BYTES else None


def read_padded(file: File, start: int, end: int) -> Bytes:
    """Return part of a file as scanners take it, or raise OSError."""
    if end - start > _MOST_PIECE_BYTES:
        raise NeedsGeneralReader
    text = _blank_text(end - start)
    if file.data is not None:
        text[START:-PADDING] = np.frombuffer(file.data, np.uint8)[start:end]
        return text
    with open(file.label, "rb") as stream:  # noqa: PTH123
        stream.seek(start)
        if stream.readinto(text[START:-PADDING].data) != end - start:
            raise OSError("the file changed while it was read")
    return text


def read_bytes(file: File, start: int, end: int) -> bytes:
    if file.data is not None:
        return file.data[start:end]
    with open(file.label, "rb") as stream:  # noqa: PTH123
        stream.seek(start)
        if len(data := stream.read(end - start)) != end - start:
            raise OSError("the file changed while it was read")
    return data


def as_text(data: bytes) -> Bytes:
    text = _blank_text(len(data))
    text[START:-PADDING] = np.frombuffer(data, np.uint8)
    return text


def _blank_text(size: int) -> Bytes:
    text = np.empty(START + size + PADDING, np.uint8)
    text[:START] = text[-PADDING:] = 0
    return text


def is_utf8(text: Bytes) -> bool:
    """Say whether the text is UTF-8 without byte order marks, or what XML forbids."""
    try:
        return text.max() < 0x80 or not re.search("[\ufeff\ufffe\uffff]", str(text.data, "utf-8"))
    except UnicodeDecodeError:
        return False


def cut(
    file: File, start: int, end: int, boundary: re.Pattern[bytes], size: int = 0, first: int = 0
) -> list[tuple[int, int]]:
    """Return pieces of about `size`. Each but the last ends where a match of `boundary` does."""
    cuts, size = {start, end}, size or PIECE_BYTES
    for near in range(start + min(first or size, size), end, size):
        if found := boundary.search(read_bytes(file, near, min(near + WINDOW_BYTES, end))):
            cuts.add(near + found.end())
    return list(pairwise(sorted(cuts))) or [(start, end)]


def room_for(rows: int, numbers: int, tokens: int) -> Rows:
    spans = np.empty((tokens, rows, 2), np.int32)
    return Rows(np.empty((rows, 4)), np.empty((numbers, rows)), spans)


def collect(text: Bytes, rows: Rows, count: int) -> Scanned:
    """Keep the first rows, in a form that no longer needs the text."""
    if count == NOT_PLAIN:
        raise NeedsGeneralReader
    tokens = [_numbered(text, spans[:count]) for spans in rows.spans]
    return Scanned(rows.boxes[:count], rows.numbers[:, :count], tokens)


def _numbered(text: Bytes, spans: Indices2D) -> Tokens:
    if len(spans) and not spans[0, 1] and not spans.any():  # a field that no record has
        return Tokens(np.zeros(1, np.uint8), np.broadcast_to(np.int32(0), len(spans)))
    slots = np.full(1 << (3 * len(spans) // 2).bit_length(), -1, np.int32)
    codes, packed = np.empty(len(spans), np.int32), np.empty(len(text) + 1, np.uint8)
    seed = abs(hash("varies between processes, so that no file can be made to collide"))
    return Tokens(packed[: number_tokens(text, spans, seed, slots, codes, packed)].copy(), codes)


class Joined:
    """The rows of all pieces. Each is copied in at once, so that the next can reuse its memory."""

    def __init__(self, numbers: int, tokens: int) -> None:
        self._boxes, self._numbers = np.empty((0, 4)), np.empty((numbers, 0))
        self._codes = np.zeros((tokens, 0), np.int32)  # each piece's own, until `finish`
        self._tables: list[list[Bytes]] = [[] for _ in range(tokens)]
        self._starts = [0]

    def __len__(self) -> int:
        return self._starts[-1]

    def add(self, part: Scanned, share: float) -> None:
        """`share` of the input has been read with this part. It says how much room to make."""
        start, end = len(self), len(self) + len(part.boxes)
        if end > len(self._boxes):
            rows = int(_SPARE * end / share)  # what stays untouched of it costs no memory
            self._boxes = _longer(self._boxes[:start], (rows, 4))
            self._numbers = _longer(self._numbers[:, :start], (len(self._numbers), rows))
            self._codes = _longer(self._codes[:, :start], (len(self._codes), rows))
        self._boxes[start:end], self._numbers[:, start:end] = part.boxes, part.numbers
        for codes, tables, tokens in zip(self._codes, self._tables, part.tokens, strict=True):
            tables.append(tokens.packed)
            if len(tokens.packed) > 1:  # or else no record has the field
                codes[start:end] = tokens.codes
        self._starts.append(end)

    def finish(self) -> Scanned:
        whole = Scanned(self._boxes[: len(self)], self._numbers[:, : len(self)], [])
        for codes, tables in zip(self._codes[:, : len(self)], self._tables, strict=True):
            packed, renumbered = _merged(tables)
            whole.tokens.append(Tokens(packed, codes))
            if len(packed) > 1:
                for own, new in zip(np.split(codes, self._starts[1:-1]), renumbered, strict=True):
                    own[:] = new.take(own)
        return whole


def _longer(columns: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    longer = np.zeros(shape, columns.dtype)
    longer[: columns.shape[0], : columns.shape[1]] = columns
    return longer


def join(parts: Sequence[Scanned]) -> Scanned:
    joined = Joined(len(parts[0].numbers), len(parts[0].tokens))
    for done, part in enumerate(parts, 1):
        joined.add(part, done / len(parts))
    return joined.finish()


def _merged(tables: Sequence[Bytes]) -> tuple[Bytes, list[Indices]]:
    """Return one table of tokens for several, and the new codes of each one's entries."""
    text = np.concatenate([*tables, np.ones(PADDING, np.uint8)])
    ends = np.flatnonzero(text == 0)
    spans = np.zeros((len(ends), 2), np.int32)
    spans[1:, 0], spans[:, 1] = ends[:-1] + 1, ends
    merged = _numbered(text, spans)
    borders = np.searchsorted(ends, np.cumsum([len(table) for table in tables]))
    return merged.packed, np.split(merged.codes, borders[:-1])
