"""From annotations as they were read to data sets on one table of images and of classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset import Detections, GroundTruth, Origin, frozen
from ..findings import Place, within_memory
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.files import File
from ..io.images import bare
from ..output import counted
from .box_checks import check_boxes, check_numbers
from .classes import detection_classes, name_by_files, truth_classes
from .data_sets import with_earlier
from .folders import list_images, real_path
from .images import detection_images
from .pair_checks import check_pair, check_unscored
from .selection import Side
from .units import resolve_units, with_assumed_sizes, with_image_sizes


def checked_truth(side: Side, context: ReadContext) -> GroundTruth:
    findings, folder = context.findings, side.image_folder
    with within_memory(side.name):
        raw = check_numbers(truth_classes(side.raw, side.class_list, context), context)
        if not raw.images and side.data is None:
            cause = "the ground truth has no images"
            raise Place(side.name).error("empty", cause, "Check the path.")
        check_unscored(raw, side.name, context)
        names = (*raw.images, *(raw.file_names or ())) if side.unlabelled else ()
        scored = set(map(bare, names))
        if count := sum(bare(name) in scored for name in side.unlabelled):
            findings.remark(
                f"{counted(count, 'image')} without a label file, and so without objects"
            )
        lacks_sizes = (context.iou_type == "segm" or raw.declared.benchmark == "visdrone") and (
            raw.sizes is None or np.isnan(raw.sizes).any()
        )
        files = side.image_files() if raw.normalised or lacks_sizes else ()
        raw = check_boxes(with_image_sizes(raw, None, files, context), context)
        raw = _with_scored_shapes(raw, None, context)

    findings.finished = True
    given = {"difficult": raw.difficult, "crowd": raw.crowd, "_marks": raw.marks}
    flags: dict[str, Any] = {name: frozen(c) for name, c in given.items() if c is not None}
    source = f"{raw.declared.format} in {side.name}: {side.selection}"
    packed = () if folder else side.image_files()
    return GroundTruth(
        **_fields(raw, side, context, f"{source} ({counted(len(raw.images), 'image')})", packed),
        **flags,
        file_names=None if raw.file_names is None else tuple(raw.file_names),
        category_ids=raw.category_ids,
        image_folder=folder if folder and (side.data is not None or folder.is_dir()) else None,
        year=side.year,
        _labels=raw.labels,
    )


def joined_detections(
    truth: GroundTruth, side: Side, context: ReadContext
) -> tuple[GroundTruth, Detections]:
    """The ground truth is returned too, as the detections may add images to it."""
    context.used |= truth._origin.used_options
    with within_memory(side.name):
        raw = side.raw
        if raw.declared.classes_are == "files":
            raw = name_by_files(raw, side.files, truth, context)
        raw = detection_images(raw, truth, context)
        truth = _on_more_images(truth, raw.images)
        raw, numbers = detection_classes(raw, truth, side.class_list, context)
        truth, raw = resolve_units(check_numbers(raw, context, truth.shapes), truth, context)
        raw = with_image_sizes(raw, truth, _images_to_measure(raw, truth, context), context)
        raw = with_assumed_sizes(check_boxes(raw, context), truth, context)
        raw = _with_scored_shapes(raw, truth, context)

        assert raw.score is not None
        source = f"{raw.declared.format} in {side.name}"
        detections = Detections(**_fields(raw, side, context, source), score=frozen(raw.score))
        check_pair(truth, detections, numbers, context)
    # The checks needed the data set, and nobody else has it yet.
    vars(detections).update(_findings(side, context, source, detections._origin))
    return truth, detections


def _with_scored_shapes(
    raw: RawAnnotations, truth: GroundTruth | None, context: ReadContext
) -> RawAnnotations:
    if context.iou_type == "bbox":
        return raw
    from .shape_checks import check_shapes
    from .shapes import with_scored_shapes

    if not raw.declared.is_data_set:
        raw = with_scored_shapes(raw, None if truth is None else truth.shapes, context)
    check_shapes(raw, truth, context)
    return raw


def _images_to_measure(
    raw: RawAnnotations, truth: GroundTruth, context: ReadContext
) -> Sequence[File]:
    if truth.image_sizes is not None and not np.isnan(truth.image_sizes).any():
        return ()
    folder = truth.image_folder if context.options.images is None else Path(context.options.images)
    # The truth's own folder was measured with it, if it needed that.
    needed = raw.normalised or (truth.frame == "unit" and folder != truth.image_folder)
    needed |= truth._origin.declared.is_as_published and context.options.images is not None
    if context.iou_type == "segm" and not raw.declared.is_data_set:
        needed |= raw.shapes is None or not raw.shapes.size.all()
    if not needed:
        return ()
    return list_images(folder) if folder else truth._origin.packed_images


def _fields(
    raw: RawAnnotations, side: Side, context: ReadContext, source: str, packed: Sequence[File] = ()
) -> dict[str, Any]:
    """Return the fields that both kinds of data set have."""
    data = side.data
    origin = Origin(
        declared=raw.declared._replace(classes_are="table")
        if context.is_detections
        else raw.declared,
        loaded=True,
        name=side.name,
        path=data._origin.path if data is not None else real_path(side.name),
        selection=side.selection,
        left_out=side.left_out,
        packed_images=packed,
        used_options=frozenset(context.used),
    )
    return {
        "image_ids": raw.images,
        "class_names": raw.classes,
        "image": frozen(raw.image),
        "label": frozen(raw.label),
        "boxes": frozen(raw.values),
        "frame": raw.frame,
        "image_sizes": raw.sizes,
        "area": None if raw.area is None else frozen(raw.area),
        "shapes": raw.scored_shapes,
        "_rounding": raw.rounding,
        **_findings(side, context, source, origin),
    }


def _findings(side: Side, context: ReadContext, source: str, origin: Origin) -> dict[str, Any]:
    """Return the fields that hold what was found, now and when the data was first loaded."""
    data, findings, remarks = side.data, context.findings, [*context.findings.remarks]
    before = () if data is None else data._origin.remarks
    if data is not None and side.selection == data._origin.selection:
        source, remarks = data.source, [remark for remark in remarks if remark not in before]
    else:
        remarks = list(dict.fromkeys([*before, *remarks]))
    warnings = with_earlier(findings.notices, data)
    return {
        "source": "; ".join(filter(None, [source, *remarks])),
        "warnings": tuple(notice for notice in warnings if notice.kind not in findings.accepted),
        "skipped": dict(findings.skipped + Counter({} if data is None else data.skipped)),
        "_origin": origin._replace(
            accepted=frozenset(findings.accepted), remarks=[*dict.fromkeys([*before, *remarks])]
        ),
    }


def _on_more_images(truth: GroundTruth, image_ids: Sequence[str]) -> GroundTruth:
    """Extend the ground truth by the images that the detections added as background."""
    if not (extra := len(image_ids) - len(truth.image_ids)):
        return truth
    sizes, names = truth.image_sizes, truth.file_names
    return replace(
        truth,
        image_ids=image_ids,
        image_sizes=None if sizes is None else np.vstack([sizes, np.full((extra, 2), np.nan)]),
        file_names=None if names is None else (*names, *[""] * extra),
    )
