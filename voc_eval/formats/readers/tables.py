"""From a table with a row for each box, once it is known which column holds what."""

import re
from dataclasses import replace

import numpy as np

from ...kernels.arrays import Flags, Floats2D, Indices
from ..column_map import ColumnMap
from ..context import ReadContext
from ..io.table import Table
from ..io.text import number
from ..problems import Place
from ..raw import RawAnnotations, coded

_EMPTY = frozenset({"", "nan", "na", "n/a", "none", "null", "[]"})


def boxes_in(
    table: Table, columns: ColumnMap, context: ReadContext, what: str, image: str = ""
) -> RawAnnotations:
    """`image` is that of every row, in a table without a column for it."""
    if image:
        images, codes = [image], np.zeros(len(table.rows), np.int32)
    else:
        images, codes = coded(image_ids(table, columns))
    sizes = _sizes(table, columns, codes, len(images))
    if passed := _rows_without_boxes(table, columns, context):
        table, codes = table.without(passed), np.delete(codes, list(passed))
    values, sound = _numbers(table, columns, context)
    named = "class" in columns.at
    classes, label = coded(table.texts(columns.at["class"]) if named else [""] * len(codes))
    places = replace(table, rows=[])  # the cells are large, and are no longer needed
    raw = RawAnnotations(
        what=what,
        images=images,
        classes=classes,
        image=codes,
        label=label,
        values=np.ascontiguousarray(values[:, :4]),
        score=values[:, -1].copy(),
        difficult=_flags(table, columns, "difficult", context),
        crowd=_flags(table, columns, "crowd", context),
        place=places.place,
        layout=columns.layout,
        sizes=sizes,
        classes_are="names" if named else "none",
    )
    if "" in images:  # its rows were refused or skipped
        return raw.keep(sound).on_images([n for n, name in enumerate(images) if name])
    return raw if sound.all() else raw.keep(sound)


def image_ids(table: Table, columns: ColumnMap) -> list[str]:
    """Several columns make a path, such as clip/17, which its last part still finds."""
    first, *others = (table.texts(column) for column in columns.image)
    if not others:
        return first
    return ["/".join(filter(None, p)) if p[-1] else "" for p in zip(first, *others, strict=True)]


def no_boxes(what: str, images: list[str]) -> RawAnnotations:
    none = np.zeros(0, np.int32)
    return RawAnnotations(
        what=what,
        images=images,
        classes=[],
        image=none,
        label=none,
        values=np.zeros((0, 4)),
        score=np.zeros(0),
        place=lambda _: Place(""),
    )


def _rows_without_boxes(table: Table, columns: ColumnMap, context: ReadContext) -> set[int]:
    """Return the bad rows, and those that only say that an image has no objects."""
    at, box, passed = columns.at, columns.box, set()
    image = columns.image[-1] if columns.image else None
    label, angle = at.get("class"), at.get("angle")
    blank = []
    for n, row in enumerate(table.rows):
        if image is not None and not row[image].strip():
            context.bad_box(table.place(n), "bad-line", "the row names no image")
        elif row[box[0]].strip().lower() in _EMPTY and _all_empty(row, box):
            blank.append(n)
            continue
        elif label is not None and not row[label].strip():
            context.bad_box(table.place(n), "no-class", "the row has no class")
        elif angle is not None and number(row[angle]):
            context.bad_box(table.place(n), "rotated-box", "the box is rotated")
        else:
            continue
        passed.add(n)
    if not blank or not table.background_rows:
        return passed
    if label is None:
        return passed | set(blank)
    # A label such as "No finding" is no class if it never has a box.
    boxed = {row[label].strip() for row in table.rows if not _all_empty(row, box)}
    names = ((n, table.rows[n][label].strip()) for n in blank)
    empty = {n: name for n, name in names if name.lower() in _EMPTY or name not in boxed}
    if labels := sorted({name for name in empty.values() if name.lower() not in _EMPTY}):
        message = "Labels that never have a box mark images without objects, and are no classes"
        context.problems.note("background-label", message, labels, len(labels))
    return passed | empty.keys()


def _all_empty(row: list[str], columns: list[int]) -> bool:
    return all(row[column].strip().lower() in _EMPTY for column in columns)


def _numbers(table: Table, columns: ColumnMap, context: ReadContext) -> tuple[Floats2D, Flags]:
    """Return each row's box and score, and which rows could be read."""
    count = len(table.rows)
    values, sound = np.zeros((count, 5)), np.ones(count, bool)
    box, box_table = columns.box, table
    if len(box) == 1:
        cells = [re.split(r"[\s,;]+", cell.strip("[]() ")) for cell in table.texts(box[0])]
        rows = [row if len(row) == 4 else [" ".join(row) + " ?"] * 4 for row in cells]
        box, box_table = [0, 1, 2, 3], replace(table, header=["the box"] * 4, rows=rows)
    wanted = [(box_table, column) for column in box]
    if context.scored and "score" in columns.at:
        wanted.append((table, columns.at["score"]))
    elif context.scored:
        values[:, 4] = [context.missing_score(table.place(row)) for row in range(count)]
    for target, (source, column) in enumerate(wanted):
        values[:, target], bad = source.try_numbers(column)
        for row in bad:
            if target == 4 and not source.rows[row][column].strip():
                values[row, 4] = context.missing_score(table.place(row))
            elif sound[row]:
                sound[row] = False
                context.bad_box(table.place(row), "bad-number", source.describe(row, column))
    return values, sound


def _flags(table: Table, columns: ColumnMap, role: str, context: ReadContext) -> Flags | None:
    if context.scored or role not in columns.at:
        return None
    cells = enumerate(table.texts(columns.at[role]))
    unset = _EMPTY | {"0", "-1"}  # Open Images writes -1 for unknown
    flags = [c.lower() not in unset and context.is_set(role, c, table.place(n)) for n, c in cells]
    return np.array(flags, bool)


def _sizes(table: Table, columns: ColumnMap, image: Indices, count: int) -> Floats2D | None:
    if not {"image_width", "image_height"} <= columns.at.keys():
        return None
    axes = (columns.at[f"image_{axis}"] for axis in ("width", "height"))
    given = np.stack([table.try_numbers(column)[0] for column in axes], 1)
    sizes = np.full((count, 2), np.nan)
    sizes[image] = given
    if columns.layout == "xyxy" and len(columns.box) == 4:
        # Beside corners, `width` and `height` may be the box's own.
        left, right = (table.try_numbers(columns.box[n])[0] for n in (0, 2))
        if not (np.abs(right - left - given[:, 0]) > 1.01).any():
            return None
    return sizes
