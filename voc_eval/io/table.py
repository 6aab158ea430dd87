"""Rows of cells, and the texts and numbers in their columns."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..findings import Place, shown
from ..lazy import cached_property
from .text import number, plain_numbers

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def simple(header: str) -> str:
    """Reduce "X_min (px)" to "xmin"."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", header.casefold())


@dataclass(eq=False, repr=False)
class Table:
    file: str
    header: list[str]  # empty if there is none
    rows: list[list[str]]  # cells are not stripped
    lines: list[int]  # per row
    separator: str | None = ","  # None where rows are the records of JSON

    def find(self, *names: str) -> int | None:
        """Return the column of the first name found, regardless of case and punctuation."""
        header = [simple(cell) for cell in self.header]
        return next((header.index(key) for key in map(simple, names) if key in header), None)

    def place(self, row: int) -> Place:
        if not self.separator:
            return Place(self.file, None, f"record {self.lines[row]}")
        return Place(self.file, self.lines[row])

    def without(self, rows: Collection[int]) -> "Table":
        if not rows:
            return self
        kept = [n for n in range(len(self.rows)) if n not in rows]
        return replace(self, rows=[self.rows[n] for n in kept], lines=[self.lines[n] for n in kept])

    def texts(self, column: int) -> list[str]:
        return [row[column].strip() for row in self.rows]

    def numbers(self, column: int) -> NDArray[np.float64]:
        """Return a column of numbers, which may use decimal commas. "nan" passes as NaN."""
        values, bad = self.try_numbers(column)
        if bad:
            cause = self.describe(bad[0], column)
            raise self.place(bad[0]).error("bad-number", cause, "Correct the cell.")
        return values

    def try_numbers(self, column: int) -> tuple[NDArray[np.float64], list[int]]:
        """Return the column with NaN where a cell is no number, and the rows where that is so."""
        cells = [row[column] for row in self.rows]
        if (plain := plain_numbers(cells)) is not None and not self._decimal_commas:
            return plain, []
        values = [None if self.is_grouped(cell) else number(cell) for cell in cells]
        return np.array(values, np.float64), [n for n, value in enumerate(values) if value is None]

    @cached_property
    def _decimal_commas(self) -> bool:
        """Whether some cell has a comma that cannot be one between thousands."""
        cells = (cell.strip() for row in self.rows[:1000] for cell in row if "," in cell)
        return any(number(cell) is not None and not _THOUSANDS.fullmatch(cell) for cell in cells)

    def is_grouped(self, cell: str, marks: str = ",.") -> bool:
        """1,234 may be a thousand and more, and so may 1.234 among decimal commas."""
        mark = "." if self._decimal_commas else ","
        return mark in marks and mark in cell and bool(_THOUSANDS.fullmatch(cell.strip()))

    def name_of(self, column: int) -> str:
        return shown(self.header[column]) if self.header else f"column {column + 1}"

    def describe(self, row: int, column: int) -> str:
        name, cell = self.name_of(column), self.rows[row][column].strip()
        if self.is_grouped(cell):
            return f"{name} is {shown(cell)}, whose separator could mean thousands or decimals"
        return f"{name} is {shown(cell)}, not a number" if cell else f"{name} is empty"
