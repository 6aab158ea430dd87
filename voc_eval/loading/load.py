"""The one way in: read both sides, choose the images, join, and check.

Files, archives, DataFrames, loaded data, arrays and batches all take this line.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from ..dataset import Detections, GroundTruth
from ..dataset.declared import ImageChoice
from ..dataset.pairing import on_tables
from ..findings import Findings, InputError, Option, Phrase
from ..formats.context import ReadContext
from ..formats.options import ReadOptions
from ..io.files import Source
from ..kernels.threads import run_all
from ..protocol.keywords import IouType, PathLike, Readable, ReadKeywords, Unpack, spelled_out
from .data_sets import context_for, is_loaded
from .detections import begin_detections, named_set_of
from .folders import opened
from .iou_type import on_one_shape
from .join import checked_truth, joined_detections
from .selection import detected_images, with_images
from .truth import read_truth

Truth = Readable | GroundTruth
Found = Readable | Detections

_FOR_CHOOSING = ("accept", "iou_type", "image_set", "unknown_images")
_FOR_FILES_ALONE = ("gt_format", "det_format", "gt_columns", "det_columns", "default_score")
# What `load_detections` passes on to the ground truth, which it must not change.
_FOR_CHECKING = (*_FOR_CHOOSING, "encoding", "bad_boxes", "similar_classes", "gt_box", "gt_units")


@spelled_out
def load_ground_truth(
    source: Truth,
    *,
    image_set: PathLike | Sequence[str | int] | None = None,
    **options: Unpack[ReadKeywords],
) -> GroundTruth:
    """Read ground truth once, to score many models against it.

    Args:
        source: A folder, a file or an archive in any format; parsed COCO JSON, a
            `pycocotools.COCO` or a pandas DataFrame.
        image_set: The name of an image set, a file that lists the images, or their ids. By default
            all images are loaded, and `evaluate` chooses among them as it does for a path.
        **options: The command's options for reading, such as `classes="data.yaml"`. Masks and
            keypoints are loaded only if you give their `iou_type`.

    Returns:
        A `GroundTruth`, with its `warnings`. Bad input raises `InputError`.

    Examples:
        >>> import voc_eval
        >>> voc_eval.load_ground_truth("fixtures/demo/dataset", image_set="test").class_names[:2]
        ('circle', 'diamond')
    """
    return truth_from(source, ReadOptions(image_set=image_set, **options), Findings())


@spelled_out
def load_detections(
    source: Readable, truth: GroundTruth, **options: Unpack[ReadKeywords]
) -> Detections:
    """Read detections, and match their images and classes to those of a ground truth.

    Args:
        source: Anything that `load_ground_truth` takes, or Ultralytics' `Results`.
        truth: The result of `load_ground_truth`.
        **options: The command's options for reading. By default, `iou_type` is the same as for
            `truth`.

    Returns:
        The `Detections`. Classes that the ground truth lacks come last in `class_names`.

    Examples:
        >>> import voc_eval
        >>> truth = voc_eval.load_ground_truth("fixtures/demo/dataset")
        >>> voc_eval.load_detections("fixtures/demo/good", truth)
        <Detections: 338 boxes, 60 images, 6 classes>
    """
    chosen_by_files = truth._origin.declared.only_shape
    if truth.shapes is not None and not (options.get("iou_type") or chosen_by_files):
        options["iou_type"] = cast(IouType, truth.shapes.iou_types[0])
    checking = {name: value for name, value in options.items() if name in _FOR_CHECKING}
    gt = context_for("gt", truth, ReadOptions(**checking), Findings())
    det = context_for("det", source, ReadOptions(**options), Findings())
    chosen, found = read_pair(truth, source, gt, det)
    if not {*chosen.image_ids} <= {*truth.image_ids}:
        cause = Phrase("{unknown_images:background} would add images to loaded ground truth")
        remedy = "Pass the detections' path and this option to evaluate()."
        raise InputError(cause, remedy=remedy, kind="bad-option")
    origin = found._origin
    if len(chosen.image_ids) < len(truth.image_ids) or chosen._origin.declared.named_set:
        seen = ImageChoice(chosen._origin.selection, chosen.image_ids, truth.image_ids)
        origin = origin._replace(declared=origin.declared._replace(seen=seen))
    gone = {*truth.class_names} - {*found.class_names}
    borrowed = [*origin.declared.borrowed_classes, *gone]
    origin = origin._replace(declared=origin.declared._replace(borrowed_classes=borrowed))
    detections = on_tables(replace(found, _origin=origin), truth)
    if is_loaded(truth):
        object.__setattr__(detections, "_loaded_with", (truth, chosen, found))
    return detections


def load_pair(truth: Any, detections: Any, **options: Any) -> tuple[GroundTruth, Detections]:
    """Return both sides on the images that are scored, with their warnings."""
    settings = ReadOptions(**options)
    if isinstance(truth, GroundTruth) and isinstance(detections, Detections):
        truth, detections = truth._checked(), detections._checked()
        given = [name for name, value in vars(settings).items() if value is not None]
        _refuse_reading_options(given, is_loaded(truth) and is_loaded(detections))
        # `load_detections` has been down the line with these two.
        if (known := detections._loaded_with) and known[0] is truth and {*given} <= {"iou_type"}:
            return known[1], known[2]
    gt = context_for("gt", truth, settings, Findings())
    return read_pair(truth, detections, gt, context_for("det", detections, settings, Findings()))


def read_pair(
    truth: Any, detections: Any, gt: ReadContext, det: ReadContext
) -> tuple[GroundTruth, Detections]:
    """The ground truth's own faults are reported first, whatever is wrong with the detections."""
    try:
        source = opened(detections, det.findings)
    except InputError:
        if gt.findings.keep_going:
            truth_from(truth, gt.options, gt.findings)
        raise
    truth = opened(truth, gt.findings)
    read = partial(read_truth, truth, named=named_set_of(source))
    # Side by side, so that one side's kernels run during the other's Python. The thread that
    # reads the ground truth then helps with the detections, which are usually more.
    tasks: list[Callable[[], Any]] = [partial(begin_detections, source, det), partial(read, gt)]
    if isinstance(source, Source) and isinstance(truth, Source) and not gt.findings.keep_going:
        finish, annotated = run_all(lambda task: task(), tasks)
    else:
        annotated, finish = (task() for task in tasks[::-1])
    choice = found = None
    try:
        found = finish(annotated.raw)
        annotated, found = on_one_shape(annotated, found, read, gt, det)
        choice = detected_images(annotated, found.raw, gt)
    finally:
        if found is None:  # rotated boxes are no fault, if the detections could not be read
            annotated, _ = on_one_shape(annotated, None, read, gt, gt)
        truth = checked_truth(with_images(annotated, choice, gt), gt)
    return joined_detections(truth, found, det)


def truth_from(
    source: Any, options: ReadOptions, findings: Findings, named_set: str | None = None
) -> GroundTruth:
    """The line for the ground truth alone."""
    gt = context_for("gt", source, options, findings)
    read = partial(read_truth, opened(source, findings), named=named_set)
    annotated, _ = on_one_shape(read(gt), None, read, gt, gt)
    return checked_truth(with_images(annotated, None, gt), gt)


def _refuse_reading_options(given: Sequence[str], both_loaded: bool) -> None:
    for name in given:
        if name in _FOR_FILES_ALONE or (both_loaded and name not in _FOR_CHOOSING):
            cause = Phrase(
                "{} applies to reading files, but both sides are already loaded", Option(name)
            )
            raise InputError(cause, remedy="Pass it to the loading functions.", kind="bad-option")
