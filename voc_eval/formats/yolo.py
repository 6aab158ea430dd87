"""YOLO: one text file for each image, with a class number and then fractions of the image.

A row is a box `cx cy w h`, a box with keypoints, a polygon, or the four corners of a rotated box.
A detection adds its score, and a tracker its id. What the long rows are is decided once for all.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..dataset.boxes import MOST_NORMALISED
from ..io.files import File
from ..io.text import number, whole_number
from .class_first import Lines, read_listed
from .column_map import given_columns
from .context import ReadContext
from .raw import RawAnnotations
from .results_names import is_results_name
from .sample import Claim, Sample
from .shapes import Outline, empty_mask
from .text_guesses import as_yolo, look_like_poses, resolve_score

Numbers = Mapping[int, list[float]]  # by row: those after the class


def accept(sample: Sample) -> Claim:
    context, rows = sample.context, sample.box_rows
    if context.column_order or context.units == "pixels" or is_results_name(sample.file):
        return Claim.NO
    return Claim.when(2 * sum(map(is_row, rows)) > len(rows))


def is_row(cells: list[str]) -> bool:
    """The score may come second, and may be a percentage."""
    small = [abs(number(cell) or 0) <= MOST_NORMALISED for cell in cells[1:6]]
    fractions = len(small) >= 4 and (all(small[:4]) or (len(cells) == 6 and all(small[1:])))
    return fractions and whole_number(cells[0]) is not None


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    if columns := given_columns(context):
        raw = read_listed(files, columns, context)
        return as_yolo(raw)
    return resolve(Lines(files, context, yolo=True))


def resolve(lines: Lines) -> RawAnnotations:
    context = lines.context
    rows = {row: line.numbers for row, line in lines.odd.items()}
    tracked = _without_tracks(rows, lines) if context.is_detections else None
    _resolve_rows(tracked or rows, lines)
    if tracked:  # only Ultralytics writes tracks, and it writes the score last
        lines.score_last = list(range(len(lines)))
    guess = resolve_score(lines, context.layout, yolo=True)
    raw = lines.finish()
    raw = replace(raw, layout=lines.mapped[0].layout if lines.mapped and not len(raw) else "cxcywh")
    score = lines.last
    whole = context.is_detections and (score > 1).any() and (score == score.round()).all()
    # Percentages are whole numbers too, but no track is twice in one frame.
    if whole and len({*zip(lines.image.tolist(), score.tolist(), strict=True)}) == len(score):
        cause = "every score is a whole number, so these look like Ultralytics' track ids"
        remedy = "Save the scores too, with save_conf=True."
        context.findings.refuse(lines.place(0).error("track-ids", cause, remedy))
    remark = f" with tracks{guess}" if tracked else guess
    longest = max(map(len, rows.values())) if lines.are_poses else 4
    has_polygons = lines.shapes and not any(shape.rotated for shape in lines.shapes.values())
    beside = ["keypoints"] if lines.are_poses else ["segm"] if has_polygons else []
    return as_yolo(lines.with_mapped(raw), remark).declaring(
        pose_width=context.pose_width, pose_numbers=longest - 4, shapes_beside=beside
    )


def _without_tracks(rows: Numbers, lines: Lines) -> Numbers | None:
    """Return the rows without their track ids, if they have any. A frame may lack them."""
    tracks = {row: last for row, (*rest, last) in rows.items() if len(rest) >= 5 and _is_id(last)}
    if not tracks or not (max(tracks.values()) > 1 or _are_all_tracked(rows, tracks, lines)):
        return None
    rest = {row: numbers[: len(numbers) - (row in tracks)] for row, numbers in rows.items()}
    long = [numbers[:-1] for numbers in rest.values() if len(numbers) > 5]
    fits = all(len(numbers) % 2 == 0 for numbers in long) or _are_poses(long, lines.context)
    return rest if fits else None


def _are_all_tracked(rows: Numbers, tracks: Mapping[int, float], lines: Lines) -> bool:
    """A video of one object has only the id 1. On a single row that could be a coordinate."""
    unscored = {row for row, numbers in rows.items() if len(numbers) % 2 == 0}
    poses = _are_poses([n[:-1] for n in rows.values() if len(n) > 6], lines.context)
    return (len(tracks) > 1 or len(lines) == 1) and unscored == tracks.keys() and not poses


def _is_id(value: float) -> bool:
    return value >= 1 and value.is_integer()


def _resolve_rows(rows: Numbers, lines: Lines) -> None:
    context, is_detections = lines.context, lines.context.is_detections
    long = {row: numbers for row, numbers in rows.items() if len(numbers) >= 6 + is_detections}
    polygons = long or context.iou_type == "segm"
    for row in sorted(rows.keys() - long.keys()):
        if len(numbers := rows[row]) < 4 and not (polygons and len(numbers) % 2):
            lines.refuse_short(row)
        elif len(numbers) < 4:  # a mask without an outline
            lines.shapes[row] = Outline([empty_mask(lines.place(row), context)])
            lines.set_box(row, [math.nan] * 4, numbers[-1])
        elif len(numbers) <= 4 + is_detections:
            lines.set_box(row, numbers[:4], numbers[4] if numbers[4:] else None)
        else:
            lines.refuse(row)
    # A pose as long as the ground truth's ends in a keypoint's confidence, and not in a score.
    ends = {
        row: len(n) - (is_detections and len(n) != 4 + context.pose_numbers)
        for row, n in long.items()
    }
    if long and _are_poses([n[: ends[row]] for row, n in long.items()], context):
        for row, numbers in long.items():
            lines.set_box(row, numbers[:4], numbers[-1] if numbers[ends[row] :] else None)
            lines.shapes[row] = Outline([numbers[4 : ends[row]]])
        lines.are_poses = True
        return
    if is_detections and long and context.iou_type == "segm":
        _resolve_specks(rows, lines)
    outlines = {row: numbers[: len(numbers) // 2 * 2] for row, numbers in long.items()}
    rotated = len(long) == len(lines) and _are_rotated_boxes(list(outlines.values()))
    for row, points in outlines.items():
        has_score = len(long[row]) > len(points)
        if max(points) > MOST_NORMALISED or (has_score and not is_detections):
            _refuse_outline(row, max(points) > MOST_NORMALISED, lines)
            continue
        lines.set_box(row, [math.nan] * 4, long[row][-1] if has_score else None)
        lines.shapes[row] = Outline([points], rotated and _is_turned(points))


def _resolve_specks(odd: Numbers, lines: Lines) -> None:
    """Among a model's polygons, a row as short as a box is the outline of a tiny mask."""
    for row in sorted({*range(len(lines))} - odd.keys()):
        lines.shapes[row] = Outline([empty_mask(lines.place(row), lines.context)])
        lines.set_box(row, [math.nan] * 4, lines.last[row])


def _refuse_outline(row: int, pixels: bool, lines: Lines) -> None:
    context = lines.context
    if context.poses is False and context.options.bad_boxes != "skip":
        cause = (
            "the line is not a polygon, and it is read as a pose only if data.yaml has kpt_shape"
        )
        context.findings.refuse(
            lines.place(row).error("bad-line", cause, "Add kpt_shape, or correct the line.")
        )
    elif pixels:
        context.findings.refuse(lines.too_long(row))
    else:
        context.bad_box(lines.place(row), "bad-line", "the polygon has an odd count of numbers")
    lines.refused.append(row)


def _are_poses(rows: Sequence[list[float]], context: ReadContext) -> bool:
    """The rows are long, and have no score."""
    if context.poses is not None:
        return context.poses
    if context.iou_type == "keypoints":
        return True
    flags = {value for numbers in rows for value in numbers[6::3]}
    if rows and all(len(numbers) % 3 == 1 for numbers in rows) and flags <= {0, 1, 2}:
        # A polygon has neither a 2 nor an odd count. Its ones and zeros lie on the image's edge.
        odd = any(len(numbers) % 2 for numbers in rows)
        if odd or 2 in flags or len(rows) > 2 or all(map(_holds_its_keypoints, rows)):
            return True
    if context.iou_type != "bbox" or len({len(numbers) for numbers in rows}) != 1:
        return False
    count = len(rows[0]) - 4  # three more may be a rotated box that lacks its score
    return count > 3 and (count % 6 == 3 or look_like_poses(rows))


def _holds_its_keypoints(numbers: list[float]) -> bool:
    (x, y, width, height), points = numbers[:4], numbers[4:]
    seen = (p for p in zip(points[::3], points[1::3], points[2::3], strict=True) if p[2])
    return all(abs(a - x) <= 0.52 * width and abs(b - y) <= 0.52 * height for a, b, _ in seen)


def _are_rotated_boxes(rows: Sequence[list[float]]) -> bool:
    """Scaled to 0..1, a rotated rectangle is a parallelogram."""
    return all(len(points) == 8 for points in rows) and any(
        _is_turned(p) and all(abs(p[n] + p[n + 4] - p[n + 2] - p[n + 6]) <= 1e-4 for n in (0, 1))
        for p in rows
    )


def _is_turned(points: list[float]) -> bool:
    return min(abs(points[2] - points[0]), abs(points[3] - points[1])) > 1e-4
