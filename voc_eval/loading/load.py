"""Loading ground truth and detections: the stages, in order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..dataset import Detections, GroundTruth, Origin, frozen
from ..dataset.boxes import MIXED_FRAMES, has_corners
from ..findings import Findings, InputError, Notice, Place, within_memory
from ..formats.context import ReadContext
from ..formats.options import ReadOptions, flag_of
from ..formats.raw import RawAnnotations
from ..formats.results_names import named_set
from ..io.files import File, Source
from ..kernels.arrays import Floats2D, Indices
from ..output import counted
from ..protocol import RULES
from ..protocol.keywords import IouType, PathLike, Readable, ReadKeywords, Unpack, spelled_out
from .box_checks import validate_boxes
from .classes import detection_classes, name_by_files, truth_classes
from .folders import list_images, opened, real_path
from .images import detection_images
from .nearest import misnumbering
from .pair_checks import note_same_source, note_scored_truth
from .selection import detected_split
from .sources import LoadedSource, read_detections, read_truth
from .text_files import TruthNames
from .units import assume_idle_sizes, image_sizes, settle_units, validate_numbers

Truth = Readable | GroundTruth
Found = Readable | Detections

UNDETECTED = "class-without-detections"
OF_THE_TRUTH = ("image_set", "image_labels", "hierarchy")

# The other options say what to do if need be, and a script may well give them in any case.
_IDLE_IN_TRUTH = {
    "classes": "no class number needs a name (for a subset, give --only-classes)",
    "gt_columns": "the format has no columns",
    "image_size": "the files give every size",
}
_IDLE = {
    "det_columns": "the format has no columns",
    "category_offset": "the detections name their classes",
    "class_numbers": "the classes are not numbered in that way",
}


@spelled_out
def load_ground_truth(
    source: Readable,
    *,
    image_set: PathLike | Sequence[str | int] | None = None,
    **options: Unpack[ReadKeywords],
) -> GroundTruth:
    """Read ground truth once, to score many models against it.

    Args:
        source: A folder, a file or an archive in any format; parsed COCO JSON, a
            `pycocotools.COCO` or a pandas DataFrame.
        image_set: A set's name, a file that lists the images, or their ids. By default all.
        **options: The command's reading flags, such as `classes="data.yaml"`. Masks, keypoints and
            rotated boxes are kept only with their `iou_type`.

    Returns:
        A `GroundTruth`. Doubts are in its `warnings`; bad input raises `InputError`.

    Example:
        >>> import voc_eval
        >>> voc_eval.load_ground_truth("fixtures/demo/dataset", image_set="test").class_names[:2]
        ('circle', 'diamond')
    """
    return truth_from(source, ReadOptions(image_set=image_set, **options), Findings())


@spelled_out
def load_detections(
    source: Readable, truth: GroundTruth, **options: Unpack[ReadKeywords]
) -> Detections:
    """Read detections onto the images and classes of a ground truth.

    Args:
        source: As for `load_ground_truth`, or Ultralytics' `Results`.
        truth: What `load_ground_truth` returns.
        **options: The command's reading flags. `iou_type` is by default that of `truth`.

    Returns:
        `Detections`. Classes that only they have come last.

    Example:
        >>> import voc_eval
        >>> truth = voc_eval.load_ground_truth("fixtures/demo/dataset")
        >>> voc_eval.load_detections("fixtures/demo/good", truth)
        <Detections: 338 boxes, 60 images, 6 classes>
    """
    if truth.shapes is not None and not options.get("iou_type"):
        options["iou_type"] = cast(IouType, truth.shapes.iou_types[0])
    detections = detections_from(source, truth, ReadOptions(**options), Findings())
    if len(detections.image_ids) > len(truth.image_ids):
        raise InputError(
            "unknown_images='background' would add images to a ground truth that is already loaded",
            remedy="Pass the detections' path and this option to evaluate().",
            kind="bad-option",
        )
    return detections


def load_pair(truth: Any, detections: Any, **options: Any) -> tuple[GroundTruth, Detections]:
    """Read both sides, or pass them through if they are loaded.

    Without `image_set`, the set that the results files name is taken if the VOC folder has it.
    """
    return read_pair(truth, detections, ReadOptions(**options), [Findings(), Findings()])


def read_pair(
    truth: Any, detections: Any, options: ReadOptions, findings: Sequence[Findings]
) -> tuple[GroundTruth, Detections]:
    """`load_pair`, reporting to one `Problems` for each side."""
    for name in OF_THE_TRUTH if isinstance(truth, GroundTruth) else ():
        if getattr(options, name) is not None:
            cause = f"{name} cannot {'narrow' if name == 'image_set' else 'change'} loaded data"
            raise InputError(cause, remedy="Pass it to load_ground_truth().", kind="bad-option")
    if isinstance(truth, GroundTruth) and isinstance(detections, Detections):
        if given := [
            n for n, value in vars(options).items() if value is not None and n not in RULES
        ]:
            cause = f"{given[0]} is about reading files, and both sides are already loaded"
            raise InputError(cause, remedy="Pass it to the loading functions.", kind="bad-option")
        return truth, detections
    gt, det = ReadContext("gt", options, findings[0]), ReadContext("det", options, findings[1])
    if isinstance(truth, GroundTruth):
        detections = detections_from(detections, truth, options, findings[1])
        return _on_more_images(truth, detections.image_ids), detections
    if isinstance(detections, Detections):
        return truth_from(truth, options, findings[0]), detections
    found = None
    try:
        source = opened(detections, det.findings)
        suggested = named_set(source.files) if isinstance(source, Source) else None
    except InputError:
        if gt.findings.keep_going:
            truth_from(truth, options, gt.findings)
        raise
    with within_memory(truth):
        annotated = read_truth(truth, gt, suggested)
    det.poses = bool(annotated.raw.declared.pose_width) or None  # a data.yaml speaks for both sides
    names = TruthNames(annotated.raw.images, annotated.raw.file_names, annotated.raw.classes)
    try:
        with within_memory(source):
            found = read_detections(source, names, det)
    finally:  # the ground truth's own faults are reported first
        truth = _truth(annotated, gt, found)
    packed = () if annotated.image_folder else annotated.pictures()
    detections = _detections(found, truth, det, gt, packed)
    truth = _on_more_images(truth, detections.image_ids)
    return (
        (truth, detections) if gt.findings.keep_going else _one_notice_per_kind(truth, detections)
    )


def _one_notice_per_kind(
    truth: GroundTruth, detections: Detections
) -> tuple[GroundTruth, Detections]:
    shared = {n.kind for n in truth.warnings} & {n.kind for n in detections.warnings}
    if not shared:
        return truth, detections
    both = Findings()
    both.add([*truth.warnings, *(n for n in detections.warnings if n.kind in shared)])
    rest = tuple(notice for notice in detections.warnings if notice.kind not in shared)
    return replace(truth, warnings=both.notices), replace(detections, warnings=rest)


def truth_from(
    source: Any, options: ReadOptions, findings: Findings, suggested: str | None = None
) -> GroundTruth:
    context = ReadContext("gt", options, findings)
    with within_memory(source):
        return _truth(read_truth(source, context, suggested), context)


def detections_from(
    source: Any, truth: GroundTruth, options: ReadOptions, findings: Findings
) -> Detections:
    context = ReadContext("det", options, findings)
    names = TruthNames(truth.image_ids, truth.file_names, truth.class_names)
    with within_memory(source):
        return _detections(read_detections(source, names, context), truth, context)


def _truth(
    loaded: LoadedSource, context: ReadContext, found: LoadedSource | None = None
) -> GroundTruth:
    """Join and check the ground truth. The detections only say which of its splits is meant."""
    _choose_split(loaded, found, context)
    options = context.options
    raw = validate_numbers(truth_classes(loaded.raw, loaded.class_list, context), context)
    if not raw.images:
        raise Place(loaded.name).error("empty", "the ground truth has no images", "Check the path.")
    note_scored_truth(raw, loaded.name, context)
    if unlabelled := sorted({*loaded.unlabelled}.intersection(raw.file_names or ())):
        message = "Pictures without labels count as having no objects"
        context.findings.warn("unlabelled-picture", message, unlabelled, len(unlabelled))
    pictures = (
        loaded.pictures() if raw.normalised or options.images or _lacks_sizes(raw, context) else ()
    )
    sizes = image_sizes(raw, raw.file_names, None, pictures, context)
    raw, frame = validate_boxes(raw, sizes, context, once=loaded.by_data_yaml)
    shapes = None
    if context.iou_type != "bbox":
        from .shapes import scored_shapes

        raw, shapes, sizes, _ = scored_shapes(raw, frame, sizes, None, context)

    given = {name: getattr(raw, name) for name in ("difficult", "crowd", "area")}
    given["_marks"] = raw.marks
    flags: dict[str, Any] = {name: frozen(c) for name, c in given.items() if c is not None}
    context.findings.finished = True
    count, folder = counted(len(raw.images), "image"), loaded.image_folder
    return GroundTruth(
        **_table(raw, context.findings),
        **flags,
        frame="voc" if frame == "xyxy" and raw.declared.one_based else frame,
        image_sizes=sizes,
        source=f"{raw.declared.format} in {loaded.name}: {loaded.selection} ({count})",
        file_names=None if raw.file_names is None else tuple(raw.file_names),
        category_ids=raw.category_ids,
        image_folder=folder if folder and folder.is_dir() else None,
        year=loaded.year,
        shapes=shapes,
        _labels=raw.labels,
        _origin=Origin(
            loaded.left_out,
            raw.declared.former_names,
            raw.declared.root_category,
            real_path(loaded.name),
        ),
    )


def _lacks_sizes(raw: RawAnnotations, context: ReadContext) -> bool:
    return context.iou_type == "segm" and (raw.sizes is None or bool(np.isnan(raw.sizes).any()))


def _choose_split(loaded: LoadedSource, found: LoadedSource | None, context: ReadContext) -> None:
    if len(splits := sorted({*loaded.raw.declared.splits.values()} - {""})) < 2:
        return
    if found and (split := detected_split(loaded.raw, found.raw, context)):
        loaded.take_split(split)
        if (
            raw := loaded.raw
        ).declared.classes_are != "table":  # other splits may have more classes
            loaded.raw = raw.without_unused_classes()
        message = f"All detections are in the split {split}, so only that is scored"
        context.findings.warn("several-splits", message)
    else:
        message = f"{loaded.name} holds several splits, and all are scored (see --image-set)"
        context.findings.warn("several-splits", message, splits, len(splits))


def _detections(
    loaded: LoadedSource,
    truth: GroundTruth,
    context: ReadContext,
    gt: ReadContext | None = None,
    packed: Sequence[File] = (),
) -> Detections:
    """Join the detections to the ground truth, and check them.

    `gt` is how that was just read, and `packed` are the pictures in its archive.
    """
    raw, options, findings = loaded.raw, context.options, context.findings
    if raw.declared.classes_are == "files":
        raw = name_by_files(raw, loaded.files, truth, context)
    raw = detection_images(raw, truth, context)
    raw, numbers = detection_classes(raw, truth, loaded.class_list, context)
    raw = validate_numbers(raw, context, truth.shapes)
    raw = settle_units(raw, truth, context)
    known = _on_more_images(truth, raw.images)
    sizes = _detection_sizes(raw, known, packed, context)
    raw, frame = validate_boxes(raw, sizes, context)
    if sizes is not None and raw.normalised != (truth.frame == "unit"):
        assume_idle_sizes(sizes, known, raw, context)
    shapes, area = None, raw.area
    if context.iou_type != "bbox":
        from .shapes import scored_shapes

        raw, shapes, _, area = scored_shapes(raw, frame, sizes, truth.shapes, context)
    note_same_source(raw, loaded.name, truth, context)
    if not len(raw) and not findings.errors:
        findings.warn("no-detections", f"{loaded.name} holds no detections")
    if len(raw) and len(truth) and not shapes and has_corners(frame) != has_corners(truth.frame):
        findings.warn("mixed-frames", MIXED_FRAMES)
    findings.add(absent := undetected_classes(truth, raw.label))
    if len(raw):
        _note_idle_options(context, gt)
    assert raw.score is not None
    detections = Detections(
        **_table(raw, findings),
        score=frozen(raw.score),
        frame="voc" if frame == "xyxy" and raw.declared.one_based else frame,
        image_sizes=sizes,
        source=f"{raw.declared.format} in {loaded.name}",
        area=area,
        shapes=shapes,
    )
    settled = options.category_offset is not None or options.class_numbers
    if numbers and absent and not settled and (fault := misnumbering(known, detections, numbers)):
        findings.refuse(Place(loaded.name).error("shifted-classes", *fault))
    return detections


def undetected_classes(truth: GroundTruth, label: Indices) -> list[Notice]:
    count = len(truth.class_names)
    annotated, detected = (np.bincount(k, minlength=count)[:count] for k in (truth.label, label))
    if not len(label) or not (absent := np.flatnonzero((annotated > 0) & (detected == 0)).tolist()):
        return []
    message = "Annotated classes have no detections at all, and score 0 (see --only-classes)"
    return [Notice.about(UNDETECTED, message, (truth.class_names[k] for k in absent), len(absent))]


def _detection_sizes(
    raw: RawAnnotations, truth: GroundTruth, packed: Sequence[File], context: ReadContext
) -> Floats2D | None:
    folder = truth.image_folder if context.options.images is None else Path(context.options.images)
    unsized = truth.image_sizes is None or bool(np.isnan(truth.image_sizes).any())
    # The truth's own folder was measured with it, if it needed that.
    needed = raw.normalised or (truth.frame == "unit" and folder != truth.image_folder)
    needed |= context.iou_type == "segm" and (raw.shapes is None or not raw.shapes.size.all())
    pictures = (list_images(folder) if folder else packed) if unsized and needed else []
    return image_sizes(raw, truth.file_names, truth.image_sizes, pictures, context)


def _note_idle_options(det: ReadContext, gt: ReadContext | None) -> None:
    """Without `gt`, the options that serve both sides may have had their effect there."""
    used, options = det.used | (gt.used if gt else set()), det.options
    idle = [
        f"{flag_of(name)}, as {reason}"
        for name, reason in (_IDLE_IN_TRUTH | _IDLE if gt else _IDLE).items()
        for value in [getattr(options, name)]
        if name not in used and not (value is None or (type(value) is int and not value))
    ]
    unmatched = (old for old in options.new_names() if gt and f"rename {old}" not in used)
    idle += [f"--rename {old}=..., as no class has that name" for old in unmatched]
    if idle:
        det.findings.warn("unused-option", "Options have no effect", idle, len(idle))


def _table(raw: RawAnnotations, findings: Findings) -> dict[str, Any]:
    return {
        "image_ids": raw.images,
        "class_names": raw.classes,
        "image": frozen(raw.image),
        "label": frozen(raw.label),
        "boxes": frozen(raw.values),
        "_rounding": raw.rounding,
        "warnings": findings.notices,
        "skipped": dict(findings.skipped),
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
