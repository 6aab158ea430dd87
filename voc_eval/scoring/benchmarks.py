"""What KITTI, VisDrone, WIDER FACE and CrowdHuman do before the matching, and their summaries."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..dataset import Detections, GroundTruth, Side, frozen
from ..dataset.boxes import to_corners, to_layout, to_xywh
from ..dataset.declared import KITTI_CLASSES, KITTI_NEIGHBOURS, VISDRONE_UNSCORED
from ..dataset.pairing import positions_in
from ..findings import InputError, Notice, Phrase
from ..kernels.arrays import Flags, Floats2D, Indices
from ..protocol import LEVELS, Protocol
from .ap import mean_of_defined
from .matching import Outcome
from .metrics import accumulate
from .ranking import group

if TYPE_CHECKING:
    from .result import Result

# CrowdDet's rounded powers of ten. The exact ones would take another point.
_MISS_RATE_FPPI = (0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1.0)


def prepared(
    truth: GroundTruth, detections: Detections, protocol: Protocol
) -> tuple[GroundTruth, Detections]:
    """Return paired sides as the benchmark scores them. Doing so again changes nothing."""
    if truth.frame == "unit":
        cause = f"{protocol.name} measures boxes in pixels, but the image sizes are unknown"
        raise InputError(cause, remedy=Phrase("Give {images:DIR}."), kind="unknown-size")
    if detections._line is not None or not (protocol.is_kitti or protocol.first_dets):
        return truth, detections
    if protocol.is_kitti:
        spelt = {name.lower(): name for name in KITTI_CLASSES}
        spare = np.isin([name.lower() for name in truth.class_names], list(KITTI_NEIGHBOURS))
        truth = replace(truth, difficult=truth.difficult | spare[truth.label])
        # The detections of other classes stay until the matcher has had the short ones.
        names = [*KITTI_CLASSES, "other"]
        truth = _renamed(truth, spelt | KITTI_NEIGHBOURS, names, category_ids=None)
        return truth, _with_lines(_renamed(detections, spelt, names))
    truth = _with_unfindable(truth)
    truth, detections = (s._take(np.flatnonzero(~_painted(s, truth))) for s in (truth, detections))  # type: ignore[assignment]
    return truth, _with_lines(replace(detections, class_names=truth.class_names))


def scored_classes(names: Sequence[str], protocol: Protocol) -> list[str]:
    if protocol.is_kitti:
        return [name for name in names if name in KITTI_CLASSES]
    return [name for name in names if not (protocol.first_dets and name in VISDRONE_UNSCORED)]


def _renamed(side: Side, new: dict[str, str], names: list[str], **changes: Any) -> Side:
    codes = positions_in(names, [new.get(name.lower(), names[-1]) for name in side.class_names])
    return replace(side, class_names=names, label=frozen(codes[side.label]), **changes)


def _with_lines(detections: Detections) -> Detections:
    rows = np.arange(len(detections), dtype=np.int32)
    rows, start = group(rows, detections.image, len(detections.image_ids))
    line = np.empty_like(rows)
    line[rows] = np.arange(len(rows)) - start[:-1].repeat(np.diff(start))
    return replace(detections, _line=frozen(line))


def _with_unfindable(truth: GroundTruth) -> GroundTruth:
    """Add VisDrone's objects of flag 0 as crowds. No other protocol has them."""
    declared = truth._origin.declared
    if not (extra := declared.unfindable):
        return truth
    image = positions_in(truth.image_ids, extra.images)[extra.image]
    kept, names = image >= 0, list(dict.fromkeys([*truth.class_names, *extra.classes]))
    more = {
        "image": image[kept],
        "label": positions_in(names, extra.classes)[kept],
        "boxes": to_layout(extra.boxes[kept], "xywh"),
        "difficult": np.zeros(kept.sum(), bool),
        "crowd": np.ones(kept.sum(), bool),
    }
    columns: dict[str, Any] = {k: np.concatenate([getattr(truth, k), more[k]]) for k in more}
    origin = truth._origin._replace(declared=declared._replace(unfindable=None))
    return replace(truth, class_names=names, **columns, _origin=origin)


def _painted(side: GroundTruth | Detections, truth: GroundTruth) -> Flags:
    """Mark the boxes of which the regions cover half or more. Pixel k is the span (k - 1, k]."""
    painted = np.zeros(len(side), bool)
    if not (regions := truth._origin.declared.regions):
        return painted
    boxes = np.maximum(np.floor(to_xywh(side.boxes, side.frame) + 0.5), 1)
    spans = to_corners(np.maximum(to_layout(regions.boxes, "xywh"), 1), "xywh") - [1, 1, 0, 0]
    owner = positions_in(truth.image_ids, regions.images)[regions.image]
    if truth.image_sizes is not None:
        spans = np.fmin(spans, np.tile(truth.image_sizes[owner], 2))
    rows, start = group(np.arange(len(side), dtype=np.int32), side.image, len(side.image_ids))
    for image in set(owner.tolist()) - {-1}:
        own = rows[start[image] : start[image + 1]]
        covered = _covered(to_corners(boxes[own], "xywh"), spans[owner == image])
        painted[own] = 2 * covered >= boxes[own, 2] * boxes[own, 3]
    return painted


def _covered(corners: Floats2D, regions: Floats2D) -> Any:
    """Return each box's area within the union of the regions, whose edges make a grid."""
    inside, shares = [], []
    for axis in (0, 1):
        edges = np.sort(regions[:, axis::2], axis=None)
        low, high = edges[:-1], edges[1:]
        inside.append((regions[:, [axis]] <= low) & (high <= regions[:, [axis + 2]]))
        ends = np.minimum(corners[:, [axis + 2]], high) - np.maximum(corners[:, [axis]], low)
        shares.append(ends.clip(0))
    return ((shares[0] @ (inside[0].T @ inside[1])) * shares[1]).sum(axis=1)


def summary_of(result: "Result") -> dict[str, float]:
    protocol, metrics = result.protocol, result._metrics
    levels = [(name, protocol.levels.index(name)) for name in LEVELS if name in protocol.levels]
    if protocol.is_kitti:
        from .kitti import ap11_of, ap_of

        rows = {
            f"{rule}_{name}": mean(metrics.precision(level)[0].T)
            for rule, mean in (("AP", ap_of), ("AP11", ap11_of))
            for name, level in levels
        }
        return {key: mean_of_defined(ap) for key, ap in rows.items()} | {
            f"{name}_{key}": float(ap[label])
            for label, name in enumerate(result.ap)
            for key, ap in rows.items()
        }
    if levels:
        return {f"AP_{name}": metrics.mean_ap(level) for name, level in levels}
    if protocol.first_dets:
        at = {round(iou, 9): ap for iou, ap in result.map_by_iou.items()}
        summary = {"AP": result.map, "AP50": at.get(0.5, math.nan), "AP75": at.get(0.75, math.nan)}
        for cap in protocol.first_dets:  # a lower one may drop a better detection, and keep a worse
            last = cap == protocol.first_dets[-1]
            recall = (metrics if last else accumulate(result._matcher(first_dets=(cap,)))).recall()
            summary[f"AR{cap}"] = mean_of_defined(recall, metrics.weights)
        return summary
    miss_rates = [_miss_rate(result, label) for label in range(len(result.ap))]
    means = map(mean_of_defined, (np.array(miss_rates), metrics.recall()[0]))
    return dict(zip(("AP", "MR", "recall"), (result.map, *means), strict=True))


def _miss_rate(result: "Result", label: int) -> float:
    """Return the geometric mean of 1 - recall, at the first point that reaches each rate."""
    if not (objects := result._metrics.objects[0, label]):
        return math.nan
    outcome = result.matches().outcome[result.matches().ranked(label)]
    if not len(hit := outcome[outcome <= Outcome.TRUE_POSITIVE] == Outcome.TRUE_POSITIVE):
        return 1.0
    rate = (~hit).cumsum() / len(result.truth.image_ids)
    missed = 1 - hit.cumsum()[rate.searchsorted(_MISS_RATE_FPPI).clip(max=len(hit) - 1)] / objects
    return math.exp(np.log(missed).mean()) if missed.all() else 0.0


def benchmark_warnings(result: "Result") -> Iterator[Notice | InputError]:
    truth, protocol, declared = result.truth, result.protocol, result.truth._origin.declared
    if protocol.levels and declared.levels_of != protocol.name:
        yield InputError(
            f"{protocol.name} needs each object's difficulty level from the benchmark's own "
            "labels. This ground truth has no levels, so too many objects would count",
            remedy="Use those labels as the ground truth. For the training metric, pass them as "
            "truth=.",
            kind="no-levels",
        )
    if protocol.is_kitti:
        annotated, found = result._given
        known = {name.lower() for name in (*annotated.class_names, *KITTI_CLASSES)}
        named = (found.class_names[n] for n in np.flatnonzero(np.bincount(found.label)).tolist())
        if strange := [name for name in named if name.lower() not in known]:
            message = (
                "Some detections are not scored, because their classes are not in the ground truth"
            )
            advice = Phrase("If they are KITTI's classes under other names, give {rename}.")
            yield Notice.about("class-without-objects", message, strange, advice=advice)
        counts = zip(truth.class_names, result._metrics.objects.T, strict=True)
        if few := [name for name, objects in counts if ((objects > 0) & (objects <= 40)).any()]:
            message = (
                "With 40 objects or fewer at a difficulty level, even a perfect detector scores "
                "below 100"
            )
            yield Notice.about("few-objects", message, few)
    if declared.regions and protocol.first_dets and _lacks_sizes(truth):
        message = (
            "Some images have no known size, so an ignored region may extend outside its image"
        )
        yield Notice("unclipped", message, advice=Phrase("Give {images:DIR}."))
    if protocol.score_steps and len(images := _unsorted(result.detections, 0)):
        message = (
            "Some files are not sorted by score, so WIDER FACE's Python port gives a different "
            "result"
        )
        yield Notice.about("unsorted", message, [truth.image_ids[n] for n in images])
    if protocol.first_dets and len(images := _unsorted(result.detections, protocol.first_dets[0])):
        message = (
            "Some files are not sorted by score, and VisDrone's detection limits keep the first "
            "lines"
        )
        yield Notice.about("unsorted", message, [truth.image_ids[n] for n in images])


def _lacks_sizes(truth: GroundTruth) -> bool:
    return truth.image_sizes is None or bool(np.isnan(truth.image_sizes).any())


def _unsorted(detections: Detections, cap: int) -> Indices:
    """Return the images whose scores rise somewhere, if they have more detections than that."""
    rows = np.arange(len(detections), dtype=np.int32)
    rows, start = group(rows, detections.image, len(detections.image_ids))
    image = detections.image[rows]
    rising = image[1:][(np.diff(detections.score[rows]) > 0) & (np.diff(image) == 0)]
    counts = np.bincount(rising, minlength=len(start) - 1)
    return np.flatnonzero((counts > 0) & (np.diff(start) > cap)).astype(np.int32)
