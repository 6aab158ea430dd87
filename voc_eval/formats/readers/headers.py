"""Choosing among the columns of a header where several could have one role."""

import re

import numpy as np

from ..column_map import KNOWN, ROLES, ColumnMap, columns_remedy, map_columns, own_names
from ..context import ReadContext
from ..image_names import is_picture
from ..io.table import Table, simple
from ..io.text import clean, number
from ..problems import Place, shown
from ..sample import Sample

_VIDEO = re.compile(r"(?i)\.(mp4|m4v|avi|mov|mkv|webm|mpe?g|wmv|ts)$")


def is_of_one_image(sample: Sample) -> bool:
    """Whether the header has a box, and no column that could be its image."""
    columns, names = (
        map_columns(sample.header, sample.context.scored),
        [*map(simple, sample.header)],
    )
    if not columns or columns.image or not {*names} <= {*KNOWN, "", "unnamed0"} or "id" in names:
        return False
    # `name` is the class in YOLOv5's tables, and beside a class elsewhere the image.
    classes = [name for name in names if name in ROLES["class"]]
    of_yolov5 = names[-3:] == ["confidence", "class", "name"]
    pictures = any(is_picture(cell) for row in sample.rows for cell in row)
    return not pictures and (of_yolov5 or "name" not in classes or len(classes) == 1)


def by_header(table: Table, context: ReadContext, one_image: bool = False) -> ColumnMap:
    columns = map_columns(table.header, context.scored)
    assert columns is not None
    at, names = columns.at, own_names(table.header, context.scored)
    classes = [names.index(name) for name in ROLES["class"] if name in names]
    if columns.image:
        columns.image = _id_columns(table, columns)
    elif not one_image:
        spare = table.find("name") if len(classes) > 1 else None
        if (column := table.find("id") if spare is None else spare) is not None:
            columns.image, classes = [column], [n for n in classes if n != column]
    if classes:
        at["class"] = _class_column(table, classes, names)
        _check_other_classes(table, at["class"], classes, context)
    if context.scored and "score" in at:
        scores = [n for n, name in enumerate(names) if name in ROLES["score"]]
        _note_other_scores(table, at["score"], scores, context)
    for column in {*columns.box, *columns.image, at.get("class", 0), at.get("score", 0)}:
        twins = [n for n, name in enumerate(names) if name == names[column] and name in KNOWN]
        if any(table.texts(n) != table.texts(column) for n in twins[1:]):
            cause = f"two columns are called {shown(table.header[column])}"
            raise Place(table.file).error("columns", cause, columns_remedy(context))
    return columns


def _id_columns(table: Table, columns: ColumnMap) -> list[int]:
    """Return the columns that it takes to tell the frames of videos apart."""
    at, parts = columns.at, list(columns.image)
    names = table.texts(parts[0])
    if "image" in at and "frame" in at:
        frames = set(zip(names, table.texts(at["frame"]), strict=True))
        if len(frames) > len(set(names)) or any(_VIDEO.search(name) for name, _ in frames):
            parts.append(at["frame"])
    if "video" in at:
        pairs = set(zip(table.texts(at["video"]), names, strict=True))
        if not all(f"/{video}/" in "/" + name.replace("\\", "/") for video, name in pairs):
            parts.insert(0, at["video"])
    return parts


def _class_column(table: Table, classes: list[int], names: list[str]) -> int:
    """pandas output has both a class's number and its name. The name is taken."""
    first = table.texts(classes[0])
    if any(number(cell) is None for cell in set(first) - {""}):
        return classes[0]
    for other in classes[1:]:
        pairs = set(zip(first, map(clean, table.texts(other)), strict=True))
        is_name = (names[classes[0]], names[other]) == ("class", "name") or any(
            number(name) is None for _, name in pairs if name
        )
        if is_name and len(pairs) == len(set(first)) == len({name for _, name in pairs}):
            return other
    return classes[0]


def _check_other_classes(table: Table, used: int, classes: list[int], context: ReadContext) -> None:
    """Refuse a second column that deals out the same names differently, as a prediction would."""
    for other in (n for n in classes if n != used):
        rows = list(zip(table.texts(used), table.texts(other), strict=True))
        ours, theirs = ({row[n] for row in rows if row[n]} for n in (0, 1))
        vague = simple(table.header[other]) in ("object", "type", "tag", "name")  # may count rows
        shared = [name for name in ours & theirs if not vague or number(name) is None]
        # A column of wider groups is no rival: there, one class always goes with one group.
        pairs = {row for row in rows if all(row)}
        if 2 * len(shared) > len(theirs) and len(pairs) > max(len(ours), len(theirs)):
            row = next(n for n, (a, b) in enumerate(rows) if a and b and a != b)
            one, two = (shown(table.header[n]) for n in (used, other))
            cause = f"the columns {one} and {two} could each be the class, and they differ"
            remedy = f"{columns_remedy(context)} A - passes one over."
            raise table.place(row).error("columns", cause, remedy)


def _note_other_scores(table: Table, used: int, scores: list[int], context: ReadContext) -> None:
    for other in (n for n in scores if n != used):
        ours, theirs = (table.try_numbers(n)[0] for n in (used, other))
        ranked = theirs[np.lexsort((theirs, ours))]
        if (ranked[1:] < ranked[:-1]).any() or len(set(ours)) == 1 < len(set(table.texts(other))):
            message = f"Several columns could be the score (see {context.flag('columns')})"
            choice = f"{shown(table.header[used])} was read, not {shown(table.header[other])}"
            context.problems.note("score-column", message, [choice])
