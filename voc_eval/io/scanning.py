"""Reading delimited text with the scanner, in pieces and on threads.

A piece that the scanner gives up on is split by the general reader, so one odd line costs little.
The scanner takes only lines on which the two agree.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Indices
from ..kernels.scan.fields import Fields, scan_lines
from ..kernels.scan.rows import BOX_SIDE, IGNORED, NOT_PLAIN, NUMBER, TOKEN
from ..kernels.scan.text import START
from ..kernels.threads import run_all
from ..progress import track
from . import pieces
from .codes import merged
from .columns import ColumnTable, Fault, Texts, Wanted, from_rows, in_file_order
from .files import File
from .table import Table
from .text import clean, line_feeds

_LINE_END = re.compile(rb"\n")
_PROBE_BYTES = 1 << 12  # a large file's first piece: if it is odd, it may hold a header
_MOST_FILES = 400  # in a batch
_ODD_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]")
_DECIMAL_COMMA = re.compile(rb"\d,\d")
_QUOTED_DECIMAL_COMMA = re.compile(rb'"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*"')

SplitPiece = Callable[[str, int], Table]  # is given a piece's text, and its first line


class _Piece(NamedTuple):
    file: int
    start: int
    end: int
    data: bytes | None = None  # of a small file, which is one piece


class _Batch(NamedTuple):
    pieces: Sequence[_Piece]
    scanned: pieces.Scanned
    lines: Indices  # per row, from 0 within its piece
    counts: list[list[int]]  # per piece: its rows or NOT_PLAIN, and its line feeds


def scan_files(
    files: Sequence[File],
    wanted: Wanted,
    separator: str,
    whole: Callable[[int], Table],
    split: Callable[[int, str, int], Table] | None = None,
) -> ColumnTable:
    """Read files without headers. `whole` splits an odd file, `split` a piece of a large one."""
    small, large = list[_Piece](), list[_Piece]()
    for n, file in track(enumerate(files), "Reading files", len(files)):
        if (data := pieces.read_small(file)) is not None:
            small.append(_Piece(n, 0, len(data), data))
        elif size := pieces.size_of(file):
            large += _cut(file, n, 0, size)
    tasks = [*_batches(small), *([piece] for piece in large)]
    batches = run_all(lambda task: _scan(task, files, wanted, separator, gaps=False), tasks)
    of_large: dict[int, list[_Batch]] = {}
    for piece in reversed(large):
        of_large.setdefault(piece.file, []).insert(0, batches.pop())
    done = {p.file for b in batches for p, c in zip(b.pieces, b.counts, strict=True) if c[0] >= 0}
    first_lines, parts = [1] * len(batches), []
    for n in (n for n in range(len(files)) if n not in done):
        own = of_large.pop(n, [])
        # An odd start may be a header, and that speaks for the whole file.
        odd = _odd_texts(files[n], own, separator) if own and own[0].counts[0][0] > 0 else None
        if odd is None or (odd and not split):
            tables = [whole(n)]
        else:
            tables, lines = _split_odd(own, odd, 1, split and partial(split, n))
            batches, first_lines = batches + own, first_lines + lines
        parts += [from_rows(table, wanted, n) for table in tables if table.rows]
    return in_file_order([_table(batches, first_lines, wanted), *parts])


def scan_rest(
    file: File, start: int, line: int, wanted: Wanted, head: Table, split: SplitPiece
) -> list[ColumnTable] | None:
    """Read a table on from its `head`. None means that the general reader must have all of it."""
    if len(wanted.box) != 4 or not head.separator or not (size := pieces.size_of(file)):
        return None
    separator = head.separator
    tasks = [[piece] for piece in _cut(file, 0, start, size)]
    batches = run_all(lambda task: _scan(task, [file], wanted, separator, separator != " "), tasks)
    if (odd := _odd_texts(file, batches, separator)) is None:
        return None
    tables, first_lines = _split_odd(batches, odd, line, split)
    scanned = _table(batches, first_lines, wanted)
    columns = dict(zip(wanted.box, scanned.boxes.T, strict=True)) | scanned.numbers
    for column, values in columns.items():
        fault = Fault("", f"{head.name_of(column)} is empty")
        for row in np.flatnonzero(np.isnan(values)).tolist():
            scanned.faults.setdefault(row, {})[column] = fault
    return [scanned, *(from_rows(table, wanted) for table in tables)]


def _cut(file: File, n: int, start: int, size: int) -> list[_Piece]:
    cut = pieces.cut(file, start, size, _LINE_END, first=_PROBE_BYTES)
    return [_Piece(n, *ends) for ends in cut]


def _batches(small: Sequence[_Piece]) -> Iterator[list[_Piece]]:
    batch, size = [], 0
    for piece in small:
        batch.append(piece)
        if (size := size + piece.end) > pieces.PIECE_BYTES or len(batch) == _MOST_FILES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _scan(
    task: Sequence[_Piece], files: Sequence[File], wanted: Wanted, separator: str, gaps: bool
) -> _Batch:
    if task[0].data is not None:
        text = pieces.as_text(b"\0".join([piece.data or b"" for piece in task]))
    else:
        try:
            text = pieces.read_padded(files[task[0].file], task[0].start, task[0].end)
        except (OSError, pieces.NeedsGeneralReader):
            task, text = [task[0]._replace(start=0, end=1)], pieces.as_text(b"\0")
    ends = (np.cumsum([piece.end - piece.start + 1 for piece in task]) - 1 + START).astype(np.int32)
    for piece, end in zip(task, ends.tolist(), strict=True) if text.max() >= 0x80 else ():
        own = text[end - (piece.end - piece.start) : end]
        if _as_plain_text(own.tobytes()) is None:
            own[:] = 0  # the scanner gives up on it
    kinds, columns = np.full(wanted.width, IGNORED), np.zeros(wanted.width, np.int64)
    for kind, chosen in ((BOX_SIDE, wanted.box), (NUMBER, wanted.numbers), (TOKEN, wanted.texts)):
        kinds[list(chosen)], columns[list(chosen)] = kind, range(len(chosen))
    most = int(np.count_nonzero(text == ord("\n"))) + len(task)
    most = min(most, len(text) // wanted.width + 1)
    rows = pieces.room_for(most, len(wanted.numbers), len(wanted.texts))
    lines, counts = np.empty(len(rows.boxes), np.int32), np.empty((len(task), 2), np.int32)
    fields = Fields(kinds, columns, ord(separator), gaps)
    count = scan_lines(text, ends, fields, rows, lines, counts)
    task = [piece._replace(data=None) for piece in task]
    return _Batch(task, pieces.collect(text, rows, count), lines[:count], counts.tolist())


def _as_plain_text(data: bytes) -> str | None:
    """Return UTF-8 whose only blanks are those that the scanner knows."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return None if "\0" in text or _ODD_SPACE.search(text) else text


def stands_alone(data: bytes, separator: str) -> bool:
    """Say whether a piece is split as it would be within its file."""
    commas = _QUOTED_DECIMAL_COMMA if separator == "," else _DECIMAL_COMMA
    unclosed = any(line.count(b'"') % 2 for line in data.split(b"\n")) if b'"' in data else False
    return _as_plain_text(data) is not None and not (
        unclosed or commas.search(data) or b"```" in data or b"\x1a" in data
    )


def _odd_texts(file: File, batches: Sequence[_Batch], separator: str) -> dict[int, str] | None:
    """Return the texts of a file's odd pieces, unless the general reader should have all of it."""
    sizes = [batch.pieces[0].end - batch.pieces[0].start for batch in batches]
    odd = [n for n, batch in enumerate(batches) if batch.counts[0][0] == NOT_PLAIN]
    if 2 * sum(sizes[n] for n in odd) > sum(sizes) or any(sizes[n] == 1 for n in odd):
        return None
    texts = {}
    for n in odd:
        data = pieces.read_bytes(file, *batches[n].pieces[0][1:3])
        if len(data) > 2 * pieces.PIECE_BYTES or not stands_alone(data, separator):
            return None
        texts[n] = line_feeds(data.decode())
    return texts


def _split_odd(
    batches: Sequence[_Batch], odd: dict[int, str], line: int, split: SplitPiece | None
) -> tuple[list[Table], list[int]]:
    """Also returns the first line of every piece."""
    tables, first_lines = [], []
    for n, batch in enumerate(batches):
        first_lines.append(line)
        tables += [split(odd[n], line)] if split and n in odd else []
        line += odd[n].count("\n") if n in odd else batch.counts[0][1]
    return tables, first_lines


def _table(batches: list[_Batch], first_lines: Sequence[int], wanted: Wanted) -> ColumnTable:
    """Join what was scanned. The batches are used up."""
    if not batches:
        return from_rows(Table("", [], [], []), wanted)
    files = np.array([piece.file for batch in batches for piece in batch.pieces], np.int32)
    file = files.repeat([max(rows, 0) for batch in batches for rows, _ in batch.counts])
    line = np.concatenate([b.lines + first for b, first in zip(batches, first_lines, strict=True)])
    parts = [batch.scanned for batch in batches]
    batches.clear()
    whole = pieces.join(parts)
    texts = (Texts(*merged([*map(clean, t.distinct())], t.codes)) for t in whole.tokens)
    table = ColumnTable(
        whole.boxes,
        dict(zip(wanted.numbers, whole.numbers, strict=True)),
        dict(zip(wanted.texts, texts, strict=True)),
        file,
        line,
    )
    return table if (file[1:] >= file[:-1]).all() else table.take(np.argsort(file, kind="stable"))
