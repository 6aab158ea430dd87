"""Per-image text whose lines are a class and then numbers, before the numbers are identified."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..dataset.declared import Declared
from ..findings import InputError, Phrase, Place, shown
from ..io.codes import merged
from ..io.columns import from_rows
from ..io.files import File
from ..io.scanning import scan_files
from ..io.table import Table
from ..io.text import all_numbers, clean, count_numbers, number, plain_numbers
from .column_map import FOUR_CORNERS, ColumnMap, columns_remedy, map_columns
from .context import ReadContext
from .lines import LineReader, aligned, columns_named, common_separator
from .raw import RawAnnotations, concatenate
from .shapes import Outline, shape_column
from .tables import boxes_in, wanted_by

WHAT = "per-image text"


class Line(NamedTuple):
    """A line that is not just a class and as many numbers as a box and any score have."""

    cells: list[str]
    numbers: list[float]  # those that end the line

    @property
    def words(self) -> list[str]:
        return self.cells[: len(self.cells) - len(self.numbers)]


class Lines:
    """The lines of all files. A reader resolves those in `odd`, and then calls `finish`."""

    def __init__(self, files: Mapping[str, File], context: ReadContext, yolo: bool) -> None:
        self._centred = yolo  # its x and y are the centre's, whatever a header calls them
        self._layout_is_known = yolo or bool(context.layout)
        self.context, self._images, self._count = context, list(files), 4 + context.is_detections
        self.mapped: list[RawAnnotations] = []  # files with a header
        self.score_last: list[int] = []  # the rows of which that is known
        self.shapes: dict[int, Outline] = {}
        self.are_poses = False
        self.refused: list[int] = []
        self.suspect_classes: dict[str, tuple[str, InputError]] = {}
        self._renamed: dict[int, str] = {}
        self._marked: dict[tuple[int, int], tuple[Line, bool]] = {}  # by file and row within it

        columns = columns_named(
            "class xmin ymin xmax ymax" + (" score" if context.is_detections else ""), context
        )
        self._reader = LineReader(list(files.values()), columns, context)
        separator = common_separator(self._reader.files)
        table = scan_files(self._reader.files, wanted_by(columns), separator, self._split)
        self.image, self._line, (self.classes, self.label) = table.file, table.line, table.texts[0]
        # The numbers in their written order. A detection's score may be the first, or the last.
        self.box, self.last = table.boxes, table.numbers.get(5, np.zeros(len(table)))
        first = np.searchsorted(self.image, np.arange(len(files), dtype=np.int32)).tolist()
        marked = {first[file] + row: mark for (file, row), mark in self._marked.items()}
        self.odd = {
            row: line for row, (line, _) in marked.items() if len(line.numbers) != self._count
        }
        self.difficult = [row for row, (_, difficult) in marked.items() if difficult]
        self._check_fractional_classes()

    def __len__(self) -> int:
        return len(self.label)

    def place(self, row: int) -> Place:
        return self._reader.place(self.image[row], int(self._line[row]))

    def set_line(self, row: int, name: str, numbers: list[float]) -> None:
        self._renamed[row], self.box[row], self.last[row] = name, numbers[:4], numbers[-1]

    def set_box(self, row: int, box: list[float], score: float | None) -> None:
        """Resolve a line whose score is known to be the last number, or to be missing."""
        self.box[row] = box
        if self.context.is_detections:
            self.last[row] = self.context.missing_score(self.place(row)) if score is None else score
            self.score_last.append(row)

    def too_long(self, row: int) -> InputError:
        context, count = self.context, len(self.odd[row].numbers)
        expected = 4 + context.is_detections
        cause = f"the line has {count} numbers after its class, but {expected} are expected"
        remedy = Phrase(
            "Name the columns with {}, and use - to skip a column.", context.option("columns")
        )
        if count in (8, 9):
            remedy = columns_remedy(context, f"class,{','.join(FOUR_CORNERS)}")
        if not context.is_detections and count == 5:
            remedy = Phrase(
                "If one of them is a confidence score, give the ground truth first and the "
                "detections second. {}",
                remedy,
            )
        return self.place(row).error("bad-line", cause, remedy)

    def refuse(self, row: int) -> None:
        self.context.findings.refuse(self.too_long(row))
        self.refused.append(row)

    def refuse_short(self, row: int) -> None:
        _refuse_short(self.odd[row], self.place(row), self.context)
        self.refused.append(row)

    def finish(self) -> RawAnnotations:
        """Return the lines, with the score last. Those in `mapped` are not among them."""
        names, label = [*self.classes, *map(clean, self._renamed.values())], self.label
        label[list(self._renamed)] = np.arange(len(self.classes), len(names))
        classes, label = merged(names, label)
        difficult = np.zeros(len(label), bool)
        difficult[self.difficult] = True
        raw = RawAnnotations(
            declared=Declared(WHAT),
            images=self._images,
            classes=classes,
            image=self.image,
            label=label,
            values=self.box,
            score=self.last if self.context.is_detections else None,
            difficult=difficult,
            shapes=shape_column(self.shapes, len(label), self.are_poses),
            place=self.place,
            suspect_classes=self.suspect_classes,
        )
        raw = raw.take(np.delete(np.arange(len(raw)), self.refused)) if self.refused else raw
        return raw.without_unused_classes() if self.refused or self._renamed else raw

    def with_mapped(self, raw: RawAnnotations) -> RawAnnotations:
        if self.mapped:
            raw = concatenate([raw, *self.mapped])
            raw = replace(
                raw.take(np.argsort(raw.image, kind="stable")), suspect_classes=self.suspect_classes
            )
        return self._reader.without_prose(raw)

    def _split(self, file: int) -> Table:
        """Return a file's lines in the usual width. Those of another width are marked."""
        table = Table("", [], [], [])
        with self.context.findings.attempt():
            table = self._reader.split(file)
        headed = table.header and table.rows
        columns = map_columns(table.header, self.context.is_detections) if headed else None
        unnamed = columns and "class" not in columns.at and len(table.rows[0]) > columns.width
        if columns and unnamed and columns.layout != "xyxy" and not self._layout_is_known:
            table.header = ["class", *table.header]  # it still says that these are no corners
            columns = map_columns(table.header, self.context.is_detections)
        if columns and self._centred and columns.at.get("x") == columns.box[0]:
            columns.layout = "cxcywh" if columns.layout == "xywh" else columns.layout
        if columns and ("class" in columns.at or len(table.rows[0]) == columns.width):
            self.mapped.append(_mapped(table, columns, self._images[file], self.context))
            return Table("", [], [], [])
        rows, lines = list[list[str]](), []
        for n, cells in enumerate(table.rows):
            difficult = len(cells) > 1 and cells[-1].lower() == "difficult"
            line = parse_line(cells[: len(cells) - difficult])
            may_be_a_speck = self.context.is_detections and line.numbers
            if len(line.numbers) < 4 and not (may_be_a_speck and all_numbers(line.words)):
                _refuse_short(line, table.place(n), self.context)
                continue
            numbers = range(len(line.words), len(line.cells))
            if grouped := [k for k in numbers if table.is_grouped(cells[k], ",")]:
                self.context.bad_box(table.place(n), "bad-number", table.describe(n, grouped[0]))
                continue
            if difficult or len(line.numbers) != self._count:
                self._marked[file, len(rows)] = line, difficult
            usual = line.numbers if len(line.numbers) == self._count else [0] * self._count
            rows.append([" ".join(line.words), *map(repr, usual)])
            lines.append(table.lines[n])
        return Table(table.file, [], rows, lines)

    def _check_fractional_classes(self) -> None:
        """A line that starts with 0.9 more likely has its score there than a class of that name."""
        context = self.context
        for code in (n for n, name in enumerate(self.classes) if (number(name) or 0) % 1 > 0):
            row = int((self.label == code).argmax())
            cause = f"the line starts with {self.classes[code]}, which does not look like a class"
            example = (
                ", such as score,xmin,ymin,xmax,ymax"
                if context.is_detections and row in self.odd
                else ""
            )
            remedy = Phrase(
                "Give the order of the fields with {}{}.", context.option("columns"), example
            )
            error = self.place(row).error("columns", cause, remedy)
            if not context.is_detections or row in self.odd or len(self.suspect_classes) > 100:
                raise error
            self.suspect_classes[self.classes[code]] = "", error


def read_listed(
    files: Mapping[str, File], columns: ColumnMap, context: ReadContext
) -> RawAnnotations:
    """Read files whose columns a flag lists."""
    listed, columns = (
        list(files.values()),
        _of_one_image(columns, Place(f"{context.option('columns')}")),
    )
    reader, width = LineReader(listed, columns, context), columns.width
    if "difficult" in columns.at or context.is_detections:
        table = reader.read(
            lambda row: row[:-1] if row[width:] and row[-1].lower() == "difficult" else row
        )
    else:  # the word may end any line, so those with it are read with one more column
        reader.columns = _with_difficult(columns)
        table = reader.read(partial(_padded, width))
    return reader.per_image(table, list(files), WHAT)


def _of_one_image(columns: ColumnMap, place: Place) -> ColumnMap:
    if len(columns.box) != 4:
        cause = "per-image text needs four columns for the bounding box"
        raise place.error("bad-option", cause, "List them, for example class,x,y,w,h.")
    return replace(columns, image=[])


def _with_difficult(columns: ColumnMap) -> ColumnMap:
    return replace(columns, at=columns.at | {"difficult": columns.width}, width=columns.width + 1)


def _padded(width: int, row: list[str]) -> list[str]:
    return (
        row if len(row) < width or (row[width:] and row[-1].lower() == "difficult") else [*row, ""]
    )


def _mapped(table: Table, columns: ColumnMap, image: str, context: ReadContext) -> RawAnnotations:
    columns = _of_one_image(columns, table.place(0))
    if "difficult" not in columns.at:
        table.rows = [_padded(columns.width, row) for row in table.rows]
        columns = _with_difficult(columns)
    cells = from_rows(aligned(table, columns, context), wanted_by(columns))
    return boxes_in(cells, columns, context, WHAT, lambda _, line: Place(table.file, line), [image])


def parse_line(cells: list[str]) -> Line:
    if (plain := plain_numbers(cells[1:])) is not None:
        return Line(cells, plain.tolist())
    numbers: list[float] = []
    while len(numbers) < len(cells) - 1 and (value := number(cells[-1 - len(numbers)])) is not None:
        numbers.append(value)
    return Line(cells, numbers[::-1])


def _refuse_short(line: Line, place: Place, context: ReadContext) -> None:
    cause = f"{shown(' '.join(line.cells))} does not end in four numbers"
    if count_numbers(line.cells[:4]) == 4 and context.options.bad_boxes != "skip":
        has_corners = count_numbers(line.cells[:8]) == 8
        box = ",".join(FOUR_CORNERS) if has_corners else "xmin,ymin,xmax,ymax"
        remedy = columns_remedy(context, f"{box},class")
        context.findings.refuse(place.error("bad-line", cause, remedy))
    else:
        context.bad_box(place, "bad-line", cause)
