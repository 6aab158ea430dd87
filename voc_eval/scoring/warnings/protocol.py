"""What a reader must know about a result because of the protocol that gave it."""

import math
from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np

from ...dataset import GIVE_SIZES, ID_ZERO, IGNORE
from ...dataset.boxes import has_corners
from ...findings import Findings, InputError, Notice, Phrase
from ...output import counted
from ...protocol import PRESETS, rule_in_words
from ...protocol.rules import ARITHMETICS
from ..geometry import Measure
from ..ranking import scored_objects
from ..result import Result


def protocol_warnings(result: Result) -> Iterator[Notice | InputError]:
    yield from _classes_without_objects(result)
    yield from _box_conventions(result)
    yield from _unscored_fields(result)
    yield from _deleted_objects(result)
    if result.protocol.has_own_rules:
        from ..benchmarks import benchmark_warnings

        yield from benchmark_warnings(result)
    if result.protocol.areas[1:] and result.truth.frame == "unit":
        yield Notice(
            "unknown-areas",
            "The boxes are normalised and the image sizes are unknown, so the metrics by object "
            "size are undefined",
            advice=GIVE_SIZES,
        )


def _unscored_fields(result: Result) -> Iterator[Notice | InputError]:
    """Name what the data holds for another protocol, and what it lacks for this one."""
    truth, protocol, labels = result.truth, result.protocol, result.truth._labels
    unused = Findings()
    if labels and protocol.unverified != "drop":
        unused.unscored(
            "the classes checked in each image", Phrase("Give {protocol:{}}.", labels.benchmark)
        )
    own = PRESETS.get(truth._origin.declared.levels_of or truth._origin.declared.benchmark)
    if own and own.has_own_rules and own.name != protocol.name:
        what = f"the levels, regions or flags that {own.name} uses"
        unused.unscored(what, Phrase("For the benchmark's result, give {protocol:{}}.", own.name))
    elif (regions := truth._origin.declared.regions) and not protocol.has_own_rules:
        unused.unscored(counted(len(regions.image), "DontCare region"))
    if (shapes := result.detections.shapes) and protocol.iou_type == "bbox":
        what = rule_in_words("iou_type", shapes.iou_types[0])
        unused.unscored(what, Phrase("To score them, give {iou_type:{}}.", shapes.iou_types[0]))
    keypoints = truth.shapes and "keypoints" in truth.shapes.iou_types
    if (
        (count := np.count_nonzero(truth._marked(IGNORE) & ~truth.crowd))
        and protocol.difficult != "marked"
        and not keypoints
    ):
        unused.unscored(
            f"`ignore` on {count:,} objects",
            "These objects count, as in pycocotools, although MMDetection drops them. To ignore "
            "them, mark them `iscrowd` or `difficult`.",
        )
    yield from unused.notices
    upright = any(len(side) and side.shapes is None for side in (truth, result.detections))
    if upright and protocol.iou_type != "bbox":
        message = (
            "One input has only axis-aligned boxes. If its files contain rotated boxes, load them "
            "with"
        )
        yield Notice("box-as-shape", f"{message} iou_type={protocol.iou_type!r}")
    if protocol.unverified == "drop" and not (labels and (labels.checked or labels.frequency)):
        yield InputError(
            f"{protocol.name} needs the classes that were verified in each image. Without them, "
            "detections count only where their class has a box, and mAP is too high",
            remedy=Phrase("Give {image_labels:FILE}, or LVIS's own annotations."),
            kind="no-image-labels",
        )
    like_coco = ARITHMETICS[protocol.arithmetic].by_sizes
    if (
        (truth._marked(ID_ZERO) & ~truth.crowd).any()
        and like_coco
        and protocol.areas
        and protocol.id_zero == "ordinary"
    ):
        yield Notice(
            "id-zero",
            "An annotation has the id 0, and counts like any other. pycocotools does not count a "
            "match with it, and gives a lower result",
            advice=Phrase("To do the same, give {id_zero:unmatched}."),
        )


def _deleted_objects(result: Result) -> Iterator[Notice | InputError]:
    truth, protocol = result.truth, result.protocol
    measure = Measure(truth, result.detections, protocol)
    if measure.clips and (
        truth.image_sizes is None or np.isnan(truth.image_sizes[truth.image]).any()
    ):
        message = (
            "Some images have no known size, so objects that extend outside them are not clipped"
        )
        yield Notice("unclipped", message, advice=Phrase("Give {image_size:WxH}."))
    if measure.clips_both and np.isnan(measure.image_sizes[result.detections.image]).any():
        cause = f"{protocol.name} clips boxes to their images, but some image sizes are unknown"
        remedy = Phrase("Read the ground truth with {images:DIR}.")
        yield InputError(cause, remedy=remedy, kind="unclipped")
    if len(kept := scored_objects(truth, measure, protocol)) < len(truth):
        rows = np.delete(np.arange(len(truth)), kept).tolist()
        images = (f"image {truth._image_name(truth.image[row])}" for row in rows)
        message = "Under this protocol, objects without area are deleted"
        yield Notice.about("deleted-object", message, images, len(rows))


def _classes_without_objects(result: Result) -> Iterator[Notice]:
    skips = result.protocol.no_gt == "skip"
    has_objects, detected = result._metrics.objects[0] > 0, np.diff(result._ranking.start) > 0
    empty = list(compress(result.truth.class_names, ~has_objects & (detected | (not skips))))
    if not has_objects.any():
        yield Notice(
            "no-objects",
            "The ground truth has no object that counts towards AP, so the result is meaningless.",
        )
    elif empty and skips:
        message = (
            "Some detected classes have no ground-truth object that counts, so they have no AP "
            "and are left out of the mAP"
        )
        yield Notice.about("class-without-objects", message, empty)
    elif empty:
        effect = "make the mean undefined" if math.isnan(result.map) else "count as 0 in the mean"
        message = f"Under this protocol, classes with no object {effect}"
        yield Notice.about(
            "class-without-objects",
            message,
            empty,
            advice=Phrase("To omit them, give {no_gt:skip}."),
        )


def grid_notice(both: Mapping[str, tuple[float, float]]) -> Iterator[Notice]:
    """Name the classes whose two APs differ: on the two-ended grid, and on the step grid."""
    changes = [
        f"{name} {100 * a:.4f} instead of {100 * b:.4f}"
        for name, (a, b) in both.items()
        if abs(a - b) > 1e-12
    ]
    if changes:
        message = (
            "A recall of exactly 0.6 or 0.7 does not reach its recall level here, because of "
            "rounding as in Octave and NumPy. MATLAB may count it, which gives a different AP"
        )
        yield Notice.about(
            "recall-grid",
            message,
            changes,
            advice=Phrase("To do the same, give {recall_grid:two-ended}."),
        )


def _box_conventions(result: Result) -> Iterator[Notice]:
    truth, detections, protocol = result.truth, result.detections, result.protocol
    inverted = any(notice.kind == "inside-out" for notice in detections.warnings)
    if inverted and ARITHMETICS[protocol.arithmetic].by_sizes and protocol.areas:
        message = (
            "As in pycocotools, a detection with a negative area is ignored, and is not a false "
            "positive."
        )
        yield Notice("negative-area", message)
    mixed = has_corners(truth.frame) != has_corners(detections.frame)
    inclusive = protocol.width_height == "inclusive" and "voc" in (truth.frame, detections.frame)
    # Otherwise the other reading gives the same boxes, or is the one that was taken.
    matters = inclusive or (protocol.pad and protocol.width_height != "corner-difference")
    if mixed and matters and protocol.iou_type == "bbox" and len(truth) and len(detections):
        message = (
            "One input has corners and the other has widths and heights. Tools that convert "
            "between the two differ by one pixel"
        )
        advice = Phrase(
            "If your widths were computed as xmax - xmin, give {width_height:corner-difference}."
        )
        yield Notice("mixed-frames", message, advice=advice)
