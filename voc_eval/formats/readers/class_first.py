"""Per-image text whose lines are a class and then numbers, before it is settled what those are."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ...kernels.arrays import Floats2D
from ...progress import track
from ..column_map import ColumnMap, columns_remedy, given_columns, map_columns
from ..context import ReadContext
from ..io.files import File
from ..io.table import Table
from ..io.text import clean, count_numbers, number, plain_numbers
from ..problems import Place, shown
from ..raw import RawAnnotations, coded, concatenate, shape_column
from ..shapes import Shape
from .lines import aligned, is_prose, split_lines
from .tables import boxes_in

WHAT = "per-image text"


@dataclass
class Line:
    """A line that is not just a class and as many numbers as a box and any score have."""

    cells: list[str]
    numbers: list[float]  # those that end the line

    @property
    def words(self) -> list[str]:
        return self.cells[: len(self.cells) - len(self.numbers)]


@dataclass
class Lines:
    """The lines of all files. A reader settles those in `odd`, and then calls `finish`."""

    context: ReadContext
    images: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # per image
    image: list[int] = field(default_factory=list)  # per line, as are the next three
    line: list[int] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    numbers: Floats2D = field(default_factory=lambda: np.zeros((0, 0)))  # in their written order
    odd: dict[int, Line] = field(default_factory=dict)
    difficult: list[int] = field(default_factory=list)
    score_last: list[int] = field(default_factory=list)  # the rows of which that is known
    shapes: dict[int, Shape] = field(default_factory=dict)
    refused: list[int] = field(default_factory=list)
    doubtful: dict[str, tuple[str, InputError]] = field(default_factory=dict)
    unread: dict[str, InputError] = field(default_factory=dict)
    mapped: list[RawAnnotations] = field(default_factory=list)  # files whose columns are named

    def place(self, row: int) -> Place:
        return Place(self.files[self.image[row]], self.line[row])

    def set_box(self, row: int, box: list[float], score: float | None) -> None:
        """Settle a line whose score is known to be the last number, or to be missing."""
        if self.context.scored:
            box = [*box, self.context.missing_score(self.place(row)) if score is None else score]
            self.score_last.append(row)
        self.numbers[row] = box

    def too_long(self, row: int) -> InputError:
        context, count = self.context, len(self.odd[row].numbers)
        cause = (
            f"the line has {count} numbers after its class, where {4 + context.scored} are expected"
        )
        remedy = f"Say what they are with {context.flag('columns')}, with - for one to pass over."
        if not context.scored and count == 5:
            remedy = f"Is one a score? The ground truth comes first. If not: {remedy.lower()}"
        return self.place(row).error("bad-line", cause, remedy)

    def refuse(self, row: int) -> None:
        self.context.problems.refuse(self.too_long(row))
        self.refused.append(row)

    def finish(self) -> RawAnnotations:
        """Return the lines, with the score last. Those in `mapped` are not among them."""
        classes, label = coded(self.names)
        difficult = np.zeros(len(label), bool)
        difficult[self.difficult] = True
        raw = RawAnnotations(
            what=WHAT,
            images=self.images,
            classes=classes,
            image=np.array(self.image, np.int32),
            label=label,
            values=np.ascontiguousarray(self.numbers[:, :4]),
            score=self.numbers[:, -1].copy(),
            difficult=difficult,
            shapes=shape_column(self.shapes, len(label)),
            place=self.place,
            doubtful_classes=self.doubtful,
            unread=self.unread,
        )
        return raw.take(np.delete(np.arange(len(raw)), self.refused)) if self.refused else raw

    def with_mapped(self, raw: RawAnnotations) -> RawAnnotations:
        if not self.mapped:
            return raw
        raw = concatenate([raw, *self.mapped])
        raw.sizes, raw.unread = None, self.unread
        return raw.take(np.argsort(raw.image, kind="stable"))


def read_lines(files: Mapping[str, File], context: ReadContext) -> Lines:
    lines, given, count = Lines(context), given_columns(context), 4 + context.scored
    tables = [np.zeros((0, count))]
    for image, file in track(files.items(), "Reading labels", len(files)):
        table = Table(file.label, [], [], [])
        with context.problems.attempt():
            table = split_lines(file, context)
        if is_prose(table.rows):
            cause = f"{shown(' '.join(table.rows[0]))} is no box"
            lines.unread[image] = table.place(0).error("bad-line", cause, "Correct the file.")
            continue
        lines.images.append(image)
        lines.files.append(file.label)
        if table.rows and (columns := given or _header(table, context)):
            lines.mapped.append(_mapped(table, columns, image, context))
        elif table.rows:
            tables.append(_add_file(table, lines, count))
    lines.numbers = np.concatenate(tables)
    _doubt_fractions(lines)
    return lines


def _header(table: Table, context: ReadContext) -> ColumnMap | None:
    columns = map_columns(table.header, context.scored) if table.header else None
    whole = columns and ("class" in columns.at or len(table.rows[0]) == columns.width)
    return columns if whole else None


def _mapped(table: Table, columns: ColumnMap, image: str, context: ReadContext) -> RawAnnotations:
    if len(columns.box) != 4:
        cause = "per-image text needs four columns for the box"
        raise table.place(0).error("bad-option", cause, f"Correct {context.flag('columns')}.")
    at = {"difficult": columns.width} | columns.at  # the word may end any line
    if "difficult" not in columns.at:
        table.rows = [row if row[-1].lower() == "difficult" else [*row, ""] for row in table.rows]
    width = max(columns.width, at["difficult"] + 1)
    columns = ColumnMap(at, columns.box, columns.layout, width, [])
    return boxes_in(aligned(table, columns, context), columns, context, WHAT, image)


def _add_file(table: Table, lines: Lines, count: int) -> Floats2D:
    rows, image = table.rows, len(lines.images) - 1
    if all(len(cells) == count + 1 for cells in rows):
        plain = plain_numbers([cell for cells in rows for cell in cells[1:]])
        if plain is not None:
            lines.image += [image] * len(rows)
            lines.line += table.lines
            lines.names += [cells[0] for cells in rows]
            return plain.reshape(-1, count)
    numbers = []
    for n, cells in enumerate(rows):
        row, difficult = len(lines.names), len(cells) > 1 and cells[-1].lower() == "difficult"
        if len((line := parse_line(cells[: len(cells) - difficult])).numbers) < 4:
            _refuse_short(line, table.place(n), lines.context)
            continue
        if len(line.numbers) != count:
            lines.odd[row] = line
        lines.difficult += [row] * difficult
        lines.image.append(image)
        lines.line.append(table.lines[n])
        lines.names.append(" ".join(line.words))
        numbers.append([0.0] * count if row in lines.odd else line.numbers)
    return np.array(numbers, np.float64).reshape(-1, count)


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
        remedy = columns_remedy(context, "xmin,ymin,xmax,ymax,class")
        context.problems.refuse(place.error("bad-line", cause, remedy))
    else:
        context.bad_box(place, "bad-line", cause)


def _doubt_fractions(lines: Lines) -> None:
    """A line that starts with 0.9 more likely has its score there than a class of that name."""
    context = lines.context
    for name in (name for name in dict.fromkeys(lines.names) if (number(name) or 0) % 1 > 0):
        row = lines.names.index(name)
        cause = f"the line starts with {name}, which does not look like a class"
        remedy = f"Give the order of the fields with {context.flag('columns')}"
        if context.scored and row in lines.odd:
            remedy += ", as in score,xmin,ymin,xmax,ymax"
        error = lines.place(row).error("columns", cause, f"{remedy}.")
        if not context.scored or row in lines.odd or len(lines.doubtful) > 100:
            raise error
        lines.doubtful[clean(name)] = "", error
