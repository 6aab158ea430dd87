"""Data sets as one more format, so that loaded data and arrays take the same line as files."""

from dataclasses import replace
from typing import Any

from ..dataset import Detections, GroundTruth
from ..dataset.boxes import Layout, has_corners
from ..dataset.declared import ImageChoice
from ..findings import Findings, Notice, Place
from ..formats.context import ReadContext
from ..formats.options import ReadOptions
from ..formats.raw import RawAnnotations
from ..formats.registry import Side
from ..io.text import whole_number

DataSet = GroundTruth | Detections

# The warnings that depend on the choice of images or on the other side, and are found anew.
_FOUND_AGAIN = {
    *("several-splits", "no-detections", "class-without-detections"),
    *("inside-out", "empty-box", "zero-area", "object-outside-image", "outside-image"),
    *("repeated-object", "repeated-detection", "unused-option", "false-size"),
}


def is_loaded(data: Any) -> bool:
    """Whether it has come down the line before, and was not built by hand."""
    return isinstance(data, DataSet) and data._origin.loaded


def context_for(side: Side, data: Any, options: ReadOptions, findings: Findings) -> ReadContext:
    """What was settled when a data set was loaded is stated, so that it is not checked again."""
    if not is_loaded(data):
        return ReadContext(side, options, findings)
    used = set(data._origin.used_options)
    findings.accepted |= data._origin.accepted
    settled = {
        f"{side}_box": _layout(data),
        f"{side}_units": "normalised" if data.frame == "unit" else "pixels",
        "similar_classes": options.similar_classes or "keep",
        "rename": {a: b for a, b in options.new_names().items() if f"rename {a}" not in used},
    }
    return ReadContext(side, replace(options, **settled), findings, used=used)


def as_raw(data: DataSet, context: ReadContext) -> RawAnnotations:
    """The columns are shared, and not copied."""
    what = "detection" if isinstance(data, Detections) else "object"
    declared = data._origin.declared._replace(
        is_data_set=True, is_results=False, one_based=data.frame == "voc"
    )
    seen, ids = declared.seen, data.image_ids
    if seen and len(seen.among) == len(ids) and {*seen.among} != {*ids}:
        renamed = dict(zip(seen.among, ids, strict=True))
        declared = declared._replace(
            seen=ImageChoice(seen.words, [renamed[image] for image in seen.images], ids)
        )
    if not declared.format:  # built by hand
        numbered = all(str(whole_number(name)) == name for name in data.class_names) and (
            context.is_detections or context.options.classes is not None
        )
        declared = declared._replace(
            format="Arrays",
            images_are_ids=True,
            classes_are="names" if numbered else "table",
        )
    raw = RawAnnotations(
        declared=declared,
        images=data.image_ids,
        sizes=data.image_sizes,
        classes=data.class_names,
        image=data.image,
        label=data.label,
        values=data.boxes,
        layout=_layout(data),
        normalised=data.frame == "unit",
        place=lambda row: Place(
            "", None, f"{what} {row} in image {data.image_ids[data.image[row]]}"
        ),
        area=data.area,
        scored_shapes=data.shapes,
        rounding=data._rounding,
    )
    if isinstance(data, Detections):
        return replace(raw, score=data.score)
    return replace(
        raw,
        file_names=data.file_names,
        category_ids=data.category_ids,
        labels=data._labels,
        difficult=data.difficult,
        crowd=data.crowd,
        marks=data._marks,
    )


def with_earlier(notices: tuple[Notice, ...], data: DataSet | None) -> tuple[Notice, ...]:
    """Keep the warnings of a data set that still hold: they name files and lines."""
    if data is None:
        return notices
    counts = {notice.kind: notice.count for notice in notices}
    declared = data._origin.declared
    again = {*_FOUND_AGAIN, *declared.spare}
    again -= {"repeated-object"} if declared.repeats_count_once else set()
    kept = [n for n in data.warnings if n.kind not in again or counts.get(n.kind) == n.count]
    kinds = {notice.kind for notice in kept}
    return (*kept, *(notice for notice in notices if notice.kind not in kinds))


def _layout(data: DataSet) -> Layout:
    return "xyxy" if has_corners(data.frame) else "xywh"
