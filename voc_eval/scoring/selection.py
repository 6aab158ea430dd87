"""The detections and objects that a protocol leaves out before any matching."""

import math
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from ..dataset import Detections, GroundTruth, Rows, positions_in
from ..dataset.boxes import to_corners
from ..kernels.arrays import Flags, Indices, Longs
from ..protocol import FIXED_AP_CAP, Protocol
from .geometry import Measure
from .ranking import Ranking, as_ranked, group, rank_detections, sort_runs

# The rules that `ranking_of` reads, beside `ties` and the float width.
SELECTING = ("min_score", "flat_dets", "max_dets_per_image", "fixed_ap", "unverified", "no_area")


def ranking_of(truth: GroundTruth, detections: Detections, protocol: Protocol) -> Ranking:
    """Rank the detections that are scored."""
    rows, score = np.arange(len(detections), dtype=np.int32), as_ranked(detections.score, protocol)
    if protocol.min_score > -math.inf:
        rows = rows[score > as_ranked(np.array([protocol.min_score]), protocol)]
    if protocol.flat_dets == "drop" and protocol.iou_type == "bbox":
        rows = rows[have_extent(to_corners(detections.boxes, detections.frame))[rows]]
    if protocol.fixed_ap:
        rows = _best_of_each(rows, detections.label, detections, FIXED_AP_CAP)
    elif protocol.max_dets_per_image < len(rows):
        rows = _best_of_each(rows, detections.image, detections, int(protocol.max_dets_per_image))
    if protocol.unverified == "drop":
        objects = scored_objects(truth, Measure(truth, detections, protocol), protocol)
        known = np.append(
            keys_of(truth, objects),
            _named_keys(truth, truth._labels.checked if truth._labels else ()),
        )
        rows = rows[np.isin(keys_of(detections, slice(None)), known)[rows]]
    if protocol.no_area == "drop":
        measure = Measure(truth, detections, protocol)
        rows = rows[measure.sizes(detections, rows, measure.detections(rows)[1]) > 0]
    return rank_detections(detections, protocol, rows)


def scored_objects(truth: GroundTruth, measure: Measure, protocol: Protocol) -> Indices:
    rows = np.arange(len(truth), dtype=np.int32)
    if protocol.no_area == "drop":
        rows = rows[measure.sizes(truth, rows, measure.objects(rows)[1]) > 0]
    if measure.clips:
        rows = rows[have_extent(measure.objects(rows)[0])]
    return rows


def incomplete_keys(truth: GroundTruth, protocol: Protocol) -> Longs:
    """Return the keys at which a class was only partly annotated."""
    labels = truth._labels if protocol.unverified == "drop" else None
    return _named_keys(truth, labels.incomplete if labels else ())


def reasons(protocol: Protocol) -> Iterator[str]:
    """Say where a detection that is neither TP nor FP may be."""
    yield "on difficult objects or crowds"
    if protocol.max_dets or protocol.max_dets_per_image < math.inf or protocol.fixed_ap:
        yield f"beyond the limit per {'class' if protocol.fixed_ap else 'image'}"
    if protocol.areas:
        yield "outside the area range"
    if protocol.min_score > -math.inf:
        yield f"with a score of {protocol.min_score:g} or less"
    if "drop" in (protocol.flat_dets, protocol.no_area):
        yield "without area"
    if protocol.unverified == "drop":
        yield "of a class that was not checked in full in their image"


def have_extent(corners: np.ndarray) -> Flags:
    return np.asarray((corners[:, 2] > corners[:, 0]) & (corners[:, 3] > corners[:, 1]))


def _best_of_each(rows: Indices, key: Indices, detections: Detections, most: int) -> Indices:
    """Keep the best rows of each key. Equal scores keep file order."""
    counts = np.bincount(key)
    if counts.max(initial=0) <= most:
        return rows
    ranked, start = group(rows, key, len(counts))
    sort_runs(detections.score, ranked, slice(None), start)
    kept = np.zeros(len(key), bool)
    kept[ranked] = np.arange(len(ranked)) - start[:-1].repeat(np.diff(start)) < most
    return np.flatnonzero(kept).astype(np.int32)


def keys_of(side: GroundTruth | Detections, rows: Rows | slice) -> Longs:
    """Return one number for the image and the class of each row."""
    return np.asarray(side.image[rows] * np.int64(len(side.class_names)) + side.label[rows])


def _named_keys(truth: GroundTruth, pairs: Sequence[tuple[str, str]]) -> Longs:
    if not pairs:
        return np.zeros(0, np.int64)
    images, classes = (list(map(itemgetter(side), pairs)) for side in (0, 1))
    image, label = positions_in(truth.image_ids, images), positions_in(truth.class_names, classes)
    return np.asarray(
        (image * np.int64(len(truth.class_names)) + label)[(image >= 0) & (label >= 0)]
    )
