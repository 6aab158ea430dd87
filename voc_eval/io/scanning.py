"""Reading delimited text with the scanner, in pieces and on threads.

A piece that the scanner gives up on is split by the general reader, so one odd line costs little.
The scanner takes only lines on which the two agree.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Indices
from ..kernels.scan.fields import Fields, scan_lines
from ..kernels.scan.text import BOX_SIDE, IGNORED, NOT_PLAIN, NUMBER, START, TOKEN
from ..kernels.threads import run_in_order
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


class _Piece(NamedTuple):
    file: int
    start: int
    end: int
    data: bytes | None = None  # of a small file, which is one piece


class _Batch(NamedTuple):
    pieces: Sequence[_Piece]
    lines: Indices  # per row, from 1: at first within its piece, and then within its file
    counts: list[list[int]]  # per piece: its rows or NOT_PLAIN, and its line feeds


class Rest(NamedTuple):
    """What follows the head of a table, which has been read."""

    start: int
    line: int
    head: Table


def scan_files(
    files: Sequence[File],
    wanted: Wanted,
    separator: str,
    whole: Callable[[int], Table],
    split: Callable[[int, str, int], Table] | None = None,
    rest: Rest | None = None,
) -> ColumnTable:
    """`whole` splits an odd file, and `split` a piece of a large one.

    The files have no header, unless there is one file and its `rest` is to be read.
    """
    small, large = list[_Piece](), list[_Piece]()
    for n, file in track(enumerate(files), "Reading files", len(files)):
        if not rest and (data := pieces.read_small(file)) is not None:
            small.append(_Piece(n, 0, len(data), data))
        elif size := pieces.size_of(file):
            cut = pieces.cut(file, rest.start if rest else 0, size, _LINE_END, first=_PROBE_BYTES)
            large += (_Piece(n, *ends) for ends in cut)
    tasks = [*_batches(small), *([piece] for piece in large)]
    gaps = bool(rest) and separator != " "
    read = np.cumsum([sum(piece.end - piece.start + 1 for piece in task) for task in tasks])
    rows, batches = pieces.Joined(len(wanted.numbers), len(wanted.texts)), list[_Batch]()

    def add(scanned: tuple[_Batch, pieces.Scanned]) -> None:
        rows.add(scanned[1], read[len(batches)] / read[-1])
        batches.append(scanned[0])

    run_in_order(lambda task: _scan(task, files, wanted, separator, gaps), tasks, add)
    of_small, of_large = batches[: len(tasks) - len(large)], dict[int, list[_Batch]]()
    for batch in batches[len(of_small) :]:
        of_large.setdefault(batch.pieces[0].file, []).append(batch)
    done = {p.file for b in of_small for p, c in zip(b.pieces, b.counts, strict=True) if c[0] >= 0}
    parts, read_whole = [], []
    for n in (n for n in range(len(files)) if n not in done):
        own = of_large.pop(n, [])
        # An odd start may be a header, and that speaks for the whole file.
        plain_start = own and (rest or own[0].counts[0][0] > 0)
        odd = _odd_texts(files[n], own, separator) if plain_start else None
        if odd is None or (odd and not split):
            tables = [whole(n)]
            read_whole += [n] if own else []
        else:
            tables, line = [rest.head] if rest else [], rest.line if rest else 1
            for k, batch in enumerate(own):
                if split and k in odd:
                    tables.append(split(n, odd[k], line))
                batch.lines[:] += line - 1
                line += odd[k].count("\n") if k in odd else batch.counts[0][1]
        parts += [from_rows(table, wanted, n) for table in tables if table.rows]
    scanned = _table(batches, rows, wanted)
    if read_whole:
        scanned = scanned.take(np.flatnonzero(~np.isin(scanned.file, read_whole)))
    if rest:
        columns = dict(zip(wanted.box, scanned.boxes.T, strict=True)) | scanned.numbers
        for column, values in columns.items():
            fault = Fault("", f"{rest.head.name_of(column)} is empty")
            for row in np.flatnonzero(np.isnan(values)).tolist():
                scanned.faults.setdefault(row, {})[column] = fault
    return in_file_order([*parts[:1], scanned, *parts[1:]])  # a head comes first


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
) -> tuple[_Batch, pieces.Scanned]:
    if task[0].data is not None:
        text = pieces.as_text(b"\0".join([piece.data or b"" for piece in task]))
    else:
        try:
            text = pieces.read_padded(files[task[0].file], task[0].start, task[0].end)
        except (OSError, pieces.NeedsGeneralReader):
            task, text = [task[0]._replace(start=0, end=1)], pieces.as_text(b"\0")
    ends = (np.cumsum([piece.end - piece.start + 1 for piece in task]) - 1 + START).astype(np.int32)
    if text.max() >= 0x80:
        for piece, end in zip(task, ends.tolist(), strict=True):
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
    return _Batch(task, lines[:count] + 1, counts.tolist()), pieces.collect(text, rows, count)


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


def _table(batches: list[_Batch], rows: pieces.Joined, wanted: Wanted) -> ColumnTable:
    if not batches:
        return from_rows(Table("", [], [], []), wanted)
    files = np.array([piece.file for batch in batches for piece in batch.pieces], np.int32)
    file = files.repeat([max(count, 0) for batch in batches for count, _ in batch.counts])
    line, whole = np.concatenate([batch.lines for batch in batches]), rows.finish()
    texts = (Texts(*merged([*map(clean, t.distinct())], t.codes)) for t in whole.tokens)
    table = ColumnTable(
        whole.boxes,
        dict(zip(wanted.numbers, whole.numbers, strict=True)),
        dict(zip(wanted.texts, texts, strict=True)),
        file,
        line,
    )
    return table if (file[1:] >= file[:-1]).all() else table.take(np.argsort(file, kind="stable"))
