"""From a table with a row for each box, once it is known which column holds what."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..dataset.declared import Declared
from ..findings import Place, shown
from ..io.codes import merged
from ..io.columns import ColumnTable, Texts, Wanted
from ..io.text import truth_value
from ..kernels.arrays import Flags, Floats2D, Indices
from .column_map import ColumnMap
from .context import ReadContext
from .raw import RawAnnotations

EMPTY = frozenset({"", "nan", "na", "n/a", "none", "null", "[]"})
Places = Callable[[int, int], Place]  # of a file's number and a line


def wanted_by(columns: ColumnMap, numbers: Iterable[int] = (), texts: Iterable[int] = ()) -> Wanted:
    def at(*roles: str) -> list[int]:
        return [columns.at[role] for role in roles if role in columns.at]

    numbers = {*numbers, *columns.more, *at("score", "angle", "image_width", "image_height")}
    numbers -= {*columns.box}
    texts = {*texts, *columns.image, *at("class", "difficult", "crowd")} - numbers - {*columns.box}
    return Wanted(columns.width, columns.box, sorted(numbers), sorted(texts))


def boxes_in(
    table: ColumnTable,
    columns: ColumnMap,
    context: ReadContext,
    what: str,
    places: Places,
    images: Sequence[str] | None = None,
    background_rows: bool = False,
) -> RawAnnotations:
    """`images` are those of the files, if each is of one. A background row has no numbers."""
    names, image = (images, table.file) if images is not None else image_ids(table, columns.image)
    file, line = table.file, table.line

    def place(row: int) -> Place:
        return places(int(file[row]), int(line[row]))

    named = "class" in columns.at
    classes, label = table.texts[columns.at["class"]] if named else ([""], np.zeros_like(image))
    more = [table.numbers[column] for column in columns.more]
    raw = RawAnnotations(
        declared=Declared(what, classes_are="names" if named else "none"),
        images=names,
        classes=classes if len(table) else [],
        image=image,
        label=label,
        values=np.column_stack([table.boxes, *more]) if more else table.boxes,
        score=table.numbers.get(columns.at.get("score", -1), np.zeros(len(table))),
        place=place,
        layout=columns.layout,
        sizes=None if images is not None else _sizes(table, columns, image, len(names)),
    )
    kept = ~_background(table, raw, context) if background_rows else np.ones(len(table), bool)
    _refuse_bad_rows(table, columns, raw, kept, context)
    for role in ("difficult", "crowd"):
        if role in columns.at and not context.is_detections:
            flags: Any = _flags(table.texts[columns.at[role]], role, raw, kept, context)
            raw = replace(raw, **{role: flags})
    if not kept.all():
        raw = raw.keep(kept).without_unused_classes()
    if "x3" in columns.at and columns.more:
        raw = with_corners(raw, context)
    return raw.on_images([n for n, name in enumerate(names) if name]) if "" in names else raw


def finite_rows(raw: RawAnnotations, context: ReadContext) -> RawAnnotations:
    """For ground truth with numbers that are set aside before the boxes are checked."""
    if context.is_detections or np.isfinite(raw.values).all():
        return raw
    finite = np.asarray(np.isfinite(raw.values).all(axis=1))
    for place in raw.places(~finite):
        context.bad_box(place, "not-finite", "the line contains NaN or infinity")
    return raw.keep(finite)


def with_corners(raw: RawAnnotations, context: ReadContext) -> RawAnnotations:
    """Turn rows of eight numbers into shapes. Those that stand upright are boxes too."""
    from ..dataset.raw_shapes import RawShapes
    from ..dataset.rotated import hull

    points, boxes = raw.values, hull(raw.values.reshape(-1, 4, 2))
    shapes = RawShapes.of_table(points)
    if context.iou_type == "bbox":
        on_edge = (points == np.tile(boxes[:, :2], 4)) | (points == np.tile(boxes[:, 2:], 4))
        shapes = replace(shapes, rotated=~on_edge.all(axis=1))
        boxes[shapes.rotated] = np.nan
    raw = replace(raw, values=boxes, shapes=shapes)
    return raw.declaring(sized_by_shape=True, shapes_beside=())


def image_ids(table: ColumnTable, parts: Sequence[int]) -> tuple[list[str], Indices]:
    """Several columns make a path, such as clip/17, which its last part still finds."""
    names, codes = table.texts[parts[0]]
    for part in parts[1:]:
        pairs, codes = pairs_of(Texts(names, codes), table.texts[part])
        names, codes = merged([f"{a}/{b}" if a and b else b for a, b in pairs], codes)
    return names, codes


def pairs_of(one: Texts, other: Texts) -> tuple[list[tuple[str, str]], Indices]:
    """Return the distinct pairs of two columns in order of appearance, and their codes."""
    keys = one.codes.astype(np.int64) * len(other.distinct) + other.codes
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.sort(first)
    pairs = zip(one.codes[rows].tolist(), other.codes[rows].tolist(), strict=True)
    new = np.searchsorted(rows, first).astype(np.int32)
    return [(one.distinct[a], other.distinct[b]) for a, b in pairs], new[codes]


def _background(table: ColumnTable, raw: RawAnnotations, context: ReadContext) -> Flags:
    """Mark the rows that only say that an image has no objects."""
    blank = np.isnan(table.boxes[:, 0])
    blank[blank] = np.isnan(table.boxes[blank]).all(axis=1)
    for row in (row for row in table.faults if blank[row]):
        blank[row] = all(fault.cell.lower() in EMPTY for fault in table.faults[row].values())
    if not blank.any():
        return blank
    # A label such as "No finding" is no class if it never has a box.
    boxed = np.bincount(raw.label[~blank], minlength=len(raw.classes)) > 0
    unnamed = np.array([name.lower() in EMPTY for name in raw.classes])
    if labels := [raw.classes[code] for code in np.flatnonzero(~boxed & ~unnamed).tolist()]:
        context.findings.remark(f"{', '.join(map(shown, labels[:3]))} marks images without objects")
    return np.asarray(blank & (unnamed | ~boxed)[raw.label])


def _refuse_bad_rows(
    table: ColumnTable, columns: ColumnMap, raw: RawAnnotations, kept: Flags, context: ReadContext
) -> None:
    """Clear `kept` for each."""
    bad: dict[int, tuple[str, str]] = {}

    def mark(rows: Flags, kind: str, cause: str) -> None:
        bad.update((row, (kind, cause)) for row in np.flatnonzero(rows).tolist())

    score, unscored = columns.at.get("score"), []
    for row in (row for row in sorted(table.faults) if kept[row]):
        faults = table.faults[row]
        read = [
            *columns.box,
            *columns.more,
            *([score] if context.is_detections and score is not None else []),
        ]
        if fault := next(
            (faults[n] for n in read if n in faults and (faults[n].cell or n != score)), None
        ):
            bad[row] = "bad-number", fault.cause
        elif context.is_detections and score in faults:
            unscored.append(row)
    if "angle" in columns.at:
        turned = np.nan_to_num(table.numbers[columns.at["angle"]]) != 0
        mark(kept & turned, "rotated-box", "the box is rotated")
    if "class" in columns.at and "" in raw.classes:
        mark(kept & (raw.label == raw.classes.index("")), "no-class", "the row has no class")
    if "" in raw.images:
        mark(raw.image == raw.images.index(""), "bad-line", "the row has no image name")
    for row in sorted(bad):
        context.bad_box(raw.place(row), *bad[row])
        kept[row] = False
    assert raw.score is not None
    for row in (
        np.flatnonzero(kept).tolist() if context.is_detections and score is None else unscored
    ):
        raw.score[row] = context.missing_score(raw.place(row)) if kept[row] else 0


def _flags(
    cells: Texts, role: str, raw: RawAnnotations, kept: Flags, context: ReadContext
) -> Flags:
    unset = EMPTY | {"-1"}  # Open Images writes -1 for unknown
    meanings = [text.lower() not in unset and truth_value(text) for text in cells.distinct]
    for row in np.flatnonzero(kept & np.array([m is None for m in meanings], bool)[cells.codes]):
        context.is_set(role, cells.distinct[cells.codes[row]], raw.place(int(row)))
    return np.array(meanings, bool)[cells.codes]


def _sizes(table: ColumnTable, columns: ColumnMap, image: Indices, count: int) -> Floats2D | None:
    if not {"image_width", "image_height"} <= columns.at.keys():
        return None
    width, height = (table.numbers[columns.at[f"image_{axis}"]] for axis in ("width", "height"))
    sizes = np.full((count, 2), np.nan)
    sizes[image, 0], sizes[image, 1] = width, height
    # Beside corners, `width` and `height` may be the box's own.
    differs = np.abs(table.boxes[:, 2] - table.boxes[:, 0] - width) > 1.01
    return sizes if columns.layout != "xyxy" or differs.any() else None
