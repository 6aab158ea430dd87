"""Text with a box on each line, whose columns are known: from a format, a header or a flag."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..dataset.boxes import Layout
from ..findings import InputError, Phrase, Place, shown
from ..io import limits
from ..io.columns import ColumnTable
from ..io.delimited import BLANKS, separator_of, split_piece, split_text, trimmed
from ..io.files import File
from ..io.limits import screen_boxes
from ..io.scanning import scan_files
from ..io.table import Table
from ..io.text import count_numbers, is_prose, number, peek, read_text
from .column_map import ColumnMap, map_columns, names_a_box
from .context import ReadContext
from .raw import RawAnnotations
from .tables import boxes_in, wanted_by

Mend = Callable[[list[str]], list[str]]


class LineReader:
    """Reads files whose lines have the same columns. With `headers`, a file may name its own."""

    def __init__(
        self, files: Sequence[File], columns: ColumnMap, context: ReadContext, headers: bool = False
    ) -> None:
        self.files, self.columns, self.context, self._headers = files, columns, context, headers
        self.prose: dict[int, InputError] = {}  # files of one image that hold no boxes
        self._headed: set[int] = set()
        self._layouts: dict[Layout, int] = {}  # each with a file that has it

    def place(self, file: int, line: int) -> Place:
        return Place(self.files[file].label, line)

    def read(self, mend: Mend = list) -> ColumnTable:
        """`mend` may change a line that the scanner did not take."""
        separator = common_separator(self.files)

        def whole(n: int) -> Table:
            with self.context.findings.attempt():
                return self._aligned(n, self.split(n), mend)
            return Table("", [], [], [])

        def piece(n: int, text: str, line: int) -> Table:
            head = Table(self.files[n].label, [], [], [], separator)
            return self._aligned(n, _tidied(split_piece(text, line, head, _is_title)), mend)

        large = piece if self.columns.image else None
        table = scan_files(self.files, wanted_by(self.columns), separator, whole, large)
        if self._layouts and np.isin(table.file, list(self._headed), invert=True).any():
            self._layouts.setdefault(self.columns.layout, -1)
        if len(self._layouts) > 1:
            cause = "its header has a different box layout from the other files"
            place = Place(self.files[max(self._layouts.values())].label)
            raise place.error("box-layout", cause, "Use one layout throughout.")
        self.columns = replace(self.columns, layout=next(iter(self._layouts), self.columns.layout))
        return table

    def split(self, n: int) -> Table:
        """Return a file's lines as rows of any width, or none if it is a note."""
        file, is_detections = self.files[n], self.context.is_detections

        def is_header(cells: Sequence[str]) -> bool:
            return _is_title(cells) and names_a_box(cells, is_detections)

        limit = limits.FILE_BYTES if self.columns.image else limits.IMAGE_FILE_BYTES
        text = read_text(file, self.context.options.encoding, limit)
        screen_boxes(text, file.label, limits.LINES_PER_BOX, 4)
        table = _tidied(split_text(text, file.label, self.context.findings, is_header, _is_title))
        if not self.columns.image and is_prose(table.rows):
            cause = f"{shown(' '.join(table.rows[0]))} is not a bounding box"
            self.prose[n] = table.place(0).error("bad-line", cause, "Correct the file.")
            return replace(table, rows=[], lines=[])
        return table

    def _aligned(self, n: int, table: Table, mend: Mend) -> Table:
        ours = self.columns
        own = map_columns(table.header, self.context.is_detections) if self._headers else None
        if not own or not table.rows:
            return aligned(replace(table, rows=list(map(mend, table.rows))), ours, self.context)
        own.image = own.image or [own.at[role] for role in ("id",) if role in own.at]
        if len(own.box) != 4 or len(own.image) != len(ours.image):
            cause = "the header needs an image column and four for the box"
            raise Place(table.file).error("columns", cause, Phrase("Name them with {det_columns}."))
        self._layouts.setdefault(own.layout, n)
        self._headed.add(n)
        source = dict(zip([*ours.box, *ours.image], [*own.box, *own.image], strict=True))
        source |= {at: own.at[role] for role, at in ours.at.items() if role in own.at}
        table = aligned(table, own, self.context)
        rows = [
            [row[source[at]] if at in source else "" for at in range(ours.width)]
            for row in table.rows
        ]
        return replace(table, rows=rows)

    def per_image(self, table: ColumnTable, images: Sequence[str], what: str) -> RawAnnotations:
        raw = boxes_in(table, self.columns, self.context, what, self.place, images)
        return self.without_prose(raw)

    def without_prose(self, raw: RawAnnotations) -> RawAnnotations:
        if not self.prose:
            return raw
        raw = replace(raw, unread={raw.images[n]: error for n, error in self.prose.items()})
        return raw.on_images([n for n in range(len(raw.images)) if n not in self.prose])


def common_separator(files: Sequence[File]) -> str:
    """Return the separator of the first file that has text. Tabs are among the blanks."""
    with suppress(InputError):  # it is refused when it is read
        head = next(filter(str.strip, map(peek, files[:100])), "")
        return separator_of(head).replace("\t", BLANKS)
    return BLANKS


def _tidied(table: Table) -> Table:
    if table.separator == "\t":  # tabs may only align the numbers, or give way to spaces
        rows = ([cell.strip() for cell in row if cell.strip()] for row in table.rows)
        table.rows = [row if len(row) > 1 else row[0].split() for row in rows]
    elif table.separator != BLANKS:
        table.rows = [trimmed([cell.strip() for cell in row]) for row in table.rows]
    return table


def _is_title(cells: Sequence[str]) -> bool:
    """A damaged first line still has numbers, and must be refused rather than skipped."""
    numbers = count_numbers(cells)
    if cells[0].startswith(("#", "//")):
        return cells[0] in ("#", "//") or cells[0].startswith("# ") or numbers < 4
    if len(cells) == 2 and cells[1].isdigit():  # as in "Run 7"
        return numbers == 1
    return not numbers or numbers < min(3, len(cells) - 1)


def aligned(table: Table, columns: ColumnMap, context: ReadContext) -> Table:
    """Give every row the width of the columns. A name with spaces fills several cells."""
    width, rows, bad = columns.width, list(table.rows), set()
    needed = [
        *columns.box,
        *columns.more,
        *columns.image,
        *(n for role, n in columns.at.items() if role != "difficult"),
    ]
    name_at = columns.image[-1] if columns.image else columns.at.get("class")
    for n, cells in enumerate(rows):
        if (extra := len(cells) - width) == 0:
            continue
        spare = cells[name_at : name_at + extra + 1] if name_at is not None else []
        # A class may end in a whole number. An image's name may hold any.
        named = spare and (
            columns.image
            or (number(spare[0]) is None and all(c.isdigit() or number(c) is None for c in spare))
        )
        if extra < 0 and (len(cells) > max(needed) or -extra <= columns.optional):
            rows[n] = cells + [""] * -extra
        elif extra > 0 and name_at is not None and named:
            end = name_at + extra + 1
            rows[n] = [*cells[:name_at], " ".join(cells[name_at:end]), *cells[end:]]
        else:
            bad.add(n)
    for n in sorted(bad):
        cause = f"the line has {len(rows[n])} fields, not {width}"
        if len(bad) == len(rows) > 2:  # skipping them would leave nothing
            remedy = Phrase(
                "List its fields with {}, and write - for a field to skip.",
                context.option("columns"),
            )
            raise table.place(n).error("bad-line", cause, remedy)
        context.bad_box(table.place(n), "bad-line", cause)
    return replace(table, rows=rows, header=[]).without(bad)


def columns_named(names: str, context: ReadContext, optional: int = 0) -> ColumnMap:
    columns = map_columns(names.split(), context.is_detections)
    assert columns is not None
    return replace(columns, optional=optional)
