"""What per-image text leaves open when not every line fits just one reading.

These are the only guesses about boxes. Each gives a warning, or is named in the line above the
table. Add none: a new layout gets a reader, or a refusal.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..dataset.boxes import Layout, looks_normalised, overruns
from ..findings import Phrase, Place
from ..io.text import whole_number
from ..kernels.arrays import Floats2D
from .class_first import Lines
from .context import ReadContext
from .raw import RawAnnotations

_SAMPLE = 5000


def resolve_score(lines: Lines, layout: Layout | None, yolo: bool) -> str:
    """Move the score to the end of every line. Returns any guess, to follow the format's name."""
    rows = np.delete(np.arange(len(lines)), np.array([*lines.score_last, *lines.refused], int))
    some = rows[:: len(rows) // _SAMPLE + 1]
    table = _sample(np.column_stack([lines.box[some], lines.last[some]]))
    if not lines.context.is_detections or not len(table):
        return ""
    layouts: list[Layout] = [layout] if layout else ["cxcywh"] if yolo else ["cxcywh", "xyxy"]
    by_last = partial(_sorted_by_last, lines, rows)
    place = lines.place(int(rows[0]))
    second, guess = _score_is_second(table, layouts, yolo, by_last, place, lines.context)
    if second:
        score = lines.box[rows, 0]
        lines.box[rows] = np.column_stack([lines.box[rows, 1:], lines.last[rows]])
        lines.last[rows] = score
    return f" (score assumed to be {'second' if second else 'last'}: {guess})" if guess else ""


def resolve_layout(raw: RawAnnotations, context: ReadContext, named: bool) -> RawAnnotations:
    """Numbers in 0..1 are YOLO's if they are a centre and a size, or their classes numbers."""
    values = _sample(raw.values)
    if not looks_normalised(values) or context.units == "pixels":
        return raw
    guess = ""
    if layout := context.layout or (raw.layout if named else None):
        numbered = raw.declared.classes_are != "none" and None not in map(whole_number, raw.classes)
        if layout != "cxcywh" and not (numbered and context.format is None):
            return raw
    elif overruns(values, "cxcywh", 1.0).mean() < overruns(values, "xyxy", 1.0).mean() / 2:
        guess = " (read as centres and sizes, because more boxes then fit the image)"
    else:
        return raw
    return as_yolo(replace(raw, layout=layout or "cxcywh"), guess)


def as_yolo(raw: RawAnnotations, remark: str = "") -> RawAnnotations:
    raw = replace(raw, normalised=True)
    return raw.declaring(format=f"YOLO text{remark}", lists_empty_images=False)


def look_like_poses(rows: Sequence[Sequence[float]]) -> bool:
    """Tell keypoints from polygons that all have as many points. Either gets a warning."""
    sample = rows[:300]
    return sum(map(_fills_its_box, sample)) > max(len(sample) / 2, 1)


def _fills_its_box(numbers: Sequence[float]) -> bool:
    """Keypoints lie in their box, around its centre. A polygon's first point is on its edge."""
    box, rest = numbers[:4], numbers[4:]
    for step in (step for step in (2, 3) if len(rest) % step == 0):
        # A keypoint that was not seen is at 0, 0.
        seen = [point for point in zip(rest[::step], rest[1::step], strict=True) if any(point)]
        if seen and all(
            centre - 0.6 * size <= min(axis) < centre < max(axis) <= centre + 0.6 * size
            and size / 4 < max(axis) - min(axis) < 10 * min(centre - min(axis), max(axis) - centre)
            for axis, centre, size in zip(zip(*seen, strict=True), box[:2], box[2:], strict=True)
        ):
            return True
    return False


def _sample(table: Floats2D) -> Floats2D:
    sample = table[:: len(table) // _SAMPLE + 1]
    return np.asarray(sample[np.isfinite(sample).all(axis=1)])


def _sorted_by_last(lines: Lines, rows: NDArray[np.intp]) -> bool:
    """Ultralytics sorts each file by score. A weak model's low scores would also do as heights."""
    last, image = lines.last[rows], lines.image[rows]
    if not np.isfinite(last).all():
        return False
    steps = np.diff(last)[image[1:] == image[:-1]]
    rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
    return min(rising, falling) == 0 and rising + falling >= 20


def _score_is_second(
    table: Floats2D,
    layouts: list[Layout],
    yolo: bool,
    sorted_by_last: Callable[[], bool],
    place: Place,
    context: ReadContext,
) -> tuple[bool, str]:
    """Also returns the reason, if it is a guess and no warning says so."""
    before, after = table[:, :4], table[:, 1:]  # the box, if the score is last or second
    if looks_normalised(before) != looks_normalised(after):
        return looks_normalised(after), ""
    if not looks_normalised(after):
        first, last = ((table[:, n] >= 0) & (table[:, n] <= 1) for n in (0, 4))
        return bool(first.all() or not last.all()), ""
    if_last, if_second = (
        min(overruns(box, layout, 1.0).mean() for layout in layouts) for box in (before, after)
    )
    if if_last < if_second / 3:
        return False, "more boxes then fit the image" if if_last else ""
    second_fits = if_second < if_last / 3
    if (yolo or not second_fits) and sorted_by_last():  # corners may be sorted from the top down
        return False, "every file is sorted by it"
    if second_fits and not yolo:
        return True, "more boxes then fit the image" if if_second else ""
    if second_fits:
        message = (
            "The score was read from the second column, because otherwise the boxes fall outside "
            "the image"
        )
    elif yolo:
        cause = "the score could be the second or the last number of a line"
        remedy = Phrase(
            "Give {det_columns:class,cx,cy,w,h,score} or {det_columns:class,score,cx,cy,w,h}."
        )
        context.findings.refuse(place.error("score-column", cause, remedy))
        return False, ""
    else:
        message = "The score was read from the second column, but it could also be the last column"
    context.findings.warn(
        "score-column", message, [place], advice=Phrase("To be sure, give {det_columns}.")
    )
    return True, ""
