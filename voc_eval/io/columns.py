"""The columns of a table that are needed, as arrays: the same from rows or from the scanner."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.arrays import Floats, Floats2D, Indices
from .codes import coded, factorise
from .table import Table


class Wanted(NamedTuple):
    """Which of a row's cells are read, and as what."""

    width: int
    box: Sequence[int]  # four cells, or one that holds all four numbers
    numbers: Sequence[int]
    texts: Sequence[int]


class Fault(NamedTuple):
    """A cell that should be a number, and is none."""

    cell: str
    cause: str


class Texts(NamedTuple):
    distinct: list[str]  # cleaned, in the order of their first rows
    codes: Indices


@dataclass(eq=False, repr=False)
class ColumnTable:
    boxes: Floats2D  # NaN where a cell has a fault, as in `numbers`
    numbers: dict[int, Floats]
    texts: dict[int, Texts]
    file: Indices  # per row, among the files that were read together
    line: Indices
    faults: dict[int, dict[int, Fault]] = field(default_factory=dict)  # by row, then by column

    def __len__(self) -> int:
        return len(self.line)

    def take(self, rows: NDArray[np.intp]) -> "ColumnTable":
        position = np.full(len(self), -1)
        position[rows] = np.arange(len(rows))
        return ColumnTable(
            self.boxes[rows],
            {column: values[rows] for column, values in self.numbers.items()},
            {
                column: _in_use(texts.distinct, texts.codes[rows])
                for column, texts in self.texts.items()
            },
            self.file[rows],
            self.line[rows],
            {
                int(position[row]): faults
                for row, faults in self.faults.items()
                if position[row] >= 0
            },
        )


def _in_use(distinct: list[str], codes: Indices) -> Texts:
    first = np.full(len(distinct), len(codes))
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    order = np.argsort(first)[: np.count_nonzero(first < len(codes))]
    new = np.zeros(len(distinct), np.int32)
    new[order] = np.arange(len(order))
    return Texts([distinct[code] for code in order.tolist()], new[codes])


def from_rows(table: Table, wanted: Wanted, file: int = 0) -> ColumnTable:
    """The rows must all have the wanted width."""
    faults: dict[int, dict[int, Fault]] = {}

    def numbers(source: Table, at: int, column: int) -> Floats:
        values, bad = source.try_numbers(at)
        for row in bad:
            fault = Fault(table.rows[row][column].strip(), source.describe(row, at))
            faults.setdefault(row, {}).setdefault(column, fault)
        return values

    if len(wanted.box) == 4:
        sides = [numbers(table, column, column) for column in wanted.box]
    else:
        cells = [re.split(r"[\s,;]+", cell.strip("[]() ")) for cell in table.texts(wanted.box[0])]
        rows = [row if len(row) == 4 else [" ".join(row) + " ?"] * 4 for row in cells]
        apart = replace(table, header=["the box"] * 4, rows=rows)
        sides = [numbers(apart, side, wanted.box[0]) for side in range(4)]
    return ColumnTable(
        np.column_stack(sides),
        {column: numbers(table, column, column) for column in wanted.numbers},
        {column: Texts(*coded([row[column] for row in table.rows])) for column in wanted.texts},
        np.full(len(table.rows), file, np.int32),
        np.array(table.lines, np.int32),
        faults,
    )


def in_file_order(parts: Sequence[ColumnTable]) -> ColumnTable:
    """Put tables together, with their rows by file and then by line."""
    if len(parts := [part for part in parts if len(part)] or parts[:1]) == 1:
        return parts[0]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    whole = ColumnTable(
        np.concatenate([part.boxes for part in parts]),
        {n: np.concatenate([part.numbers[n] for part in parts]) for n in parts[0].numbers},
        {n: _joined([part.texts[n] for part in parts]) for n in parts[0].texts},
        np.concatenate([part.file for part in parts]),
        np.concatenate([part.line for part in parts]),
        {
            n + row: f
            for n, part in zip(starts, parts, strict=False)
            for row, f in part.faults.items()
        },
    )
    key = whole.file.astype(np.int64) << 32 | whole.line
    return whole if (key[1:] > key[:-1]).all() else whole.take(np.argsort(key, kind="stable"))


def _joined(parts: Sequence[Texts]) -> Texts:
    distinct, new = factorise(list(chain.from_iterable(part.distinct for part in parts)))
    tables = np.split(new, np.cumsum([len(part.distinct) for part in parts]))
    return Texts(
        distinct, np.concatenate([t[p.codes] for t, p in zip(tables, parts, strict=False)])
    )
