"""Every class's metrics at every area range and IoU threshold, and their means and summary."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dataset import Detections, GroundTruth
from ..kernels.arrays import Codes, Flags, Floats, Indices
from ..kernels.matching import NO_MATCH, TRUE_POSITIVE
from ..kernels.threads import run_all
from ..protocol import Protocol
from .ap import in_steps, mean_ap, mean_of_defined, rule_of, score_classes
from .matching import BlockMatches, Matcher, sum_runs

_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


class Row(NamedTuple):
    name: str  # it starts with AP or AR
    area: int = 0
    iou: float | None = None
    cap: int | None = None  # an index into max_dets
    frequency: str | None = None


def summary_rows(protocol: Protocol, has_frequencies: bool) -> Iterator[Row]:
    """Yield them in the originals' order, or their like for other caps and area ranges."""

    def by_iou(kind: str) -> Iterator[Row]:
        return (Row(f"{kind}{percent}", iou=percent / 100) for percent in (50, 75))

    def by_size(kind: str) -> Iterator[Row]:
        for area, (name, _, _) in enumerate(protocol.areas[1:], 1):
            yield Row(kind + _SUFFIXES.get(name, f"_{name}"), area)

    yield from (Row("AP"), *by_iou("AP"), *by_size("AP"))
    if has_frequencies and protocol.unverified == "drop":
        yield from (Row(f"AP{frequency}", frequency=frequency) for frequency in "rcf")
    if protocol.iou_type == "keypoints":
        yield from (Row("AR"), *by_iou("AR"))
    elif protocol.max_dets:
        yield from (Row(f"AR{limit}", cap=cap) for cap, limit in enumerate(protocol.max_dets))
    else:
        limited = protocol.max_dets_per_image < math.inf and not protocol.fixed_ap
        yield Row(f"AR{protocol.max_dets_per_image}" if limited else "AR")
    yield from by_size("AR")


class Metrics(NamedTuple):
    protocol: Protocol
    objects: NDArray[np.float64]  # [area range, class]
    ap: NDArray[np.float64]  # [area range, threshold, class]
    true: NDArray[np.float64]  # likewise
    false: NDArray[np.float64]  # likewise
    sampled: list[NDArray[np.float64]]  # by area range: [class with objects, threshold, level]
    true_within: NDArray[np.float64]  # [cap, threshold, class], over all areas
    weights: NDArray[np.float64] | None = None  # of the classes in a mean, if they differ

    def mean_ap(
        self, area: int = 0, iou: slice = slice(None), classes: Flags | None = None
    ) -> float:
        if self._as_pycocotools:
            sampled = self.sampled[area]
            sampled = sampled if classes is None else sampled[classes[self.objects[area] > 0]]
            # The same number, summed in pycocotools' order so that the last digit agrees.
            values = np.moveaxis(sampled[:, iou], 0, -1).ravel()
            return float(values.mean()) if values.size else np.nan
        ap = self.ap[area, iou]
        if area:  # `no_gt` is about a class without any object, not without a small one
            return mean_of_defined(np.where(self.objects[area] > 0, ap, np.nan), self.weights)
        return mean_ap(ap if classes is None else ap[:, classes], self.protocol, self.weights)

    def class_ap(self) -> NDArray[np.float64]:
        """Return each class's mean over the thresholds."""
        ap = np.ascontiguousarray(self.ap[0].T).mean(axis=1)
        if self._as_pycocotools and len(sampled := self.sampled[0]):
            ap[self.objects[0] > 0] = sampled.reshape(len(sampled), -1).mean(axis=1)
        return np.asarray(ap)

    @property
    def _as_pycocotools(self) -> bool:
        return (
            self.protocol.ap == "101-point"
            and self.protocol.no_gt == "skip"
            and self.weights is None
        )

    def precision(self, area: int) -> NDArray[np.float64]:
        """Return [threshold, recall level, class]."""
        sampled = np.moveaxis(self.sampled[area], 0, -1)
        precision = np.full((*sampled.shape[:2], self.objects.shape[1]), np.nan)
        precision[..., self.objects[area] > 0] = sampled
        return precision

    def recall(self, area: int = 0, cap: int | None = None) -> NDArray[np.float64]:
        """Return [threshold, class]."""
        true = self.true[area] if cap is None else self.true_within[cap]
        with np.errstate(invalid="ignore"):
            return np.asarray(true / self.objects[area])

    def value(self, row: Row, frequencies: NDArray[np.str_]) -> float:
        iou = slice(None)
        if row.iou is not None:
            at = np.flatnonzero(np.isclose(self.protocol.iou, row.iou, rtol=0, atol=1e-9))
            iou = slice(at[0], at[0] + 1) if at.size else slice(0)
        if row.name.startswith("AR"):
            return mean_of_defined(self.recall(row.area, row.cap)[iou])
        return self.mean_ap(row.area, iou, frequencies == row.frequency if row.frequency else None)


def accumulate(matcher: Matcher) -> Metrics:
    """Match and count each block of classes in turn, so that only the values outlive it."""
    protocol, objects = matcher.protocol, matcher.counted
    levels = len(rule_of(protocol).levels)
    (areas, classes), thresholds = objects.shape, len(protocol.iou)
    before = np.pad(np.cumsum(objects > 0, axis=1), [(0, 0), (1, 0)])  # classes that have objects
    metrics = Metrics(
        protocol,
        objects=objects,
        ap=np.empty((areas, thresholds, classes)),
        true=np.empty((areas, thresholds, classes)),
        false=np.empty((areas, thresholds, classes)),
        sampled=[np.empty((count, thresholds, levels)) for count in before[:, -1]],
        true_within=np.empty((len(protocol.max_dets), thresholds, classes)),
        weights=class_weights(matcher.truth, protocol),
    )

    def fill(block: slice) -> None:
        matches = matcher.match_block(block)

        def score(area: int) -> None:
            sampled = metrics.sampled[area][before[area, block.start] : before[area, block.stop]]
            outcomes, counted = matches.ranked[area], objects[area, block]
            scores = score_classes(outcomes, matches.start, counted, protocol, precision=sampled)
            for whole, part in zip((metrics.ap, metrics.true, metrics.false), scores, strict=False):
                whole[area, :, block] = part
            if protocol.score_steps:
                kept = matcher.detections.score[matches.detections]
                metrics.ap[area, :, block] = [
                    stepped_ap(row, kept, matches.start, counted, matcher.detections, protocol)
                    for row in outcomes
                ]

        run_all(score, range(areas))
        _count_within_caps(matches, metrics, block)

    matcher.ranking.for_each_block(fill)
    return metrics


def stepped_ap(
    outcome: Codes,
    score: Floats,
    start: Indices,
    objects: Floats,
    detections: Detections,
    protocol: Protocol,
) -> Floats:
    """Return the AP of each class's part of a ranked list, under `score_steps`."""
    lists = [
        outcome[a:b][
            in_steps(score[a:b], outcome[a:b], score_span(detections), protocol.score_steps)
        ]
        for a, b in pairwise(start.tolist())
    ]
    start = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    joined = np.concatenate([outcome[:0], *lists])[None]
    return np.asarray(score_classes(joined, start, objects, protocol).ap[0])


def score_span(detections: Detections) -> tuple[float, float]:
    return detections.score.min(initial=np.inf), detections.score.max(initial=-np.inf)


def class_weights(
    truth: GroundTruth, protocol: Protocol, copies: NDArray[np.int64] | None = None
) -> NDArray[np.float64] | None:
    """Count the images that have each class: in the whole, or in each row of `copies`."""
    if not protocol.by_images:
        return None
    present = np.zeros((len(truth.image_ids), len(truth.class_names)))
    present[truth.image, truth.label] = 1
    return np.asarray(present.sum(axis=0) if copies is None else copies @ present)


def _count_within_caps(matches: BlockMatches, metrics: Metrics, block: slice) -> None:
    """A lower cap changes no match above it, so it needs no matching of its own."""
    if matches.depth is None:
        return
    caps = metrics.protocol.max_dets
    metrics.true_within[-1, :, block] = metrics.true[0, :, block]
    within = matches.depth < max(caps[:-1], default=0)
    rows = np.flatnonzero(within & (matches.output.object != NO_MATCH))
    true = matches.output.outcome[0].take(rows, axis=1) == TRUE_POSITIVE
    start = rows.searchsorted(matches.start).astype(np.int32)
    for cap, limit in enumerate(caps[:-1]):
        metrics.true_within[cap, :, block] = sum_runs(true & (matches.depth[rows] < limit), start)
