"""KITTI: `class truncated occluded alpha x1 y1 x2 y2 h w l x y z rotation`, and any score."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..dataset import OUTSIDE_LEVEL
from ..dataset.boxes import MOST_NORMALISED
from ..dataset.declared import Aside
from ..io.files import File
from ..io.text import count_numbers, number
from .context import ReadContext
from .lines import LineReader, columns_named
from .raw import RawAnnotations
from .sample import Claim, Sample
from .tables import finite_rows

_COLUMNS = "class - - - xmin ymin xmax ymax - - - - - - -"
_NAMES = {
    *("car", "van", "truck", "pedestrian", "person_sitting", "cyclist", "tram", "misc", "dontcare")
}
_LEVELS = {"easy": (0, 0.15), "moderate": (1, 0.3), "hard": (2, 0.5)}  # occlusion, truncation


def accept(sample: Sample) -> Claim:
    rows = sample.box_rows
    return Claim.when(rows and all(map(_is_kitti, rows)) and not sample.context.column_order)


def _is_kitti(row: list[str]) -> bool:
    """A polygon of seven points has as many numbers, but no small whole one for `occluded`."""
    if len(row) not in (15, 16) or count_numbers(row[1:]) < len(row) - 1:
        return False
    truncated, occluded, _, *box = (number(cell) or 0 for cell in row[1:8])
    in_pixels = max(box) > 2 * MOST_NORMALISED or (max(box) <= 0 and number(row[0]) is None)
    return -1 <= truncated <= 2 and occluded in (-1, 0, 1, 2, 3) and in_pixels


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    if context.is_detections:
        columns = columns_named(f"{_COLUMNS} score", context, optional=1)
    else:
        columns = replace(columns_named(_COLUMNS, context), more=[1, 2])
    reader = LineReader(list(files.values()), columns, context)
    table = reader.read(lambda row: row[:15] if len(row) == 16 and columns.more else row)
    raw = reader.per_image(table, list(files), "KITTI")
    if len(raw) and raw.values[:, :4].max() <= 0:
        cause = "these KITTI lines have no 2D boxes, and 3D boxes cannot be scored"
        raise raw.place(0).error("no-box", cause, "Project the boxes into the images.")
    raw = finite_rows(raw, context)
    new = context.options.new_names()
    context.used.update(f"rename {name}" for name in new.keys() & raw.classes)
    names = np.array([new.get(name, name).lower() for name in raw.classes], str)
    regions = (names == "dontcare")[raw.label]
    if not context.is_detections:
        boxes, (truncated, occluded) = raw.values[:, :4].copy(), raw.values[:, 4:].T
        marks = np.zeros(len(raw), np.int8)
        for level, (most_occluded, most_truncated) in _LEVELS.items():
            marks[(occluded > most_occluded) | (truncated > most_truncated)] |= OUTSIDE_LEVEL[level]
        raw = replace(raw, values=boxes, marks=marks).declaring(
            benchmark="kitti" if {*names} <= _NAMES else "",
            levels_of="kitti"
            if {*names} & {"car", "pedestrian", "cyclist"} or {*names} <= _NAMES
            else "",
            regions=Aside(raw.images, raw.image[regions], boxes[regions])
            if regions.any()
            else None,
        )
    return raw.keep(~regions).without_unused_classes() if regions.any() else raw
