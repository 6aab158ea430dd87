"""Scoring one pair of inputs under many protocols, sharing the work that they have in common."""

import functools
from dataclasses import replace

import numpy as np

from ..dataset import IGNORE
from ..dataset.boxes import to_corners
from ..kernels.arrays import Codes2D, Floats, Floats2D, Indices
from ..kernels.threads import run_all
from ..protocol import PRESETS, Protocol
from ..scoring.ap import mean_ap, score_classes
from ..scoring.classes import narrowed, pools_by_class
from ..scoring.geometry import is_single
from ..scoring.matching import Matcher
from ..scoring.pairs import find_pairs
from ..scoring.ranking import Ranking
from ..scoring.result import Result
from ..scoring.selection import SELECTING, have_extent, ranking_of


class Variants:
    def __init__(self, result: Result) -> None:
        self._truth, self._detections = truth, detections = result.truth, result.detections
        self._given, pooling = result._given, pools_by_class(result.protocol)
        self._sides = {pooling: (truth, detections)}
        self._rankings: dict[tuple[object, ...], Ranking] = {}
        self._pairs = {(pooling, result.protocol.iou_type): result._pairs}
        self._flagged = truth.difficult.any() or truth.crowd.any() or truth._marked(IGNORE).any()
        self._lowest = float(detections.score.min(initial=np.inf))
        self._most = np.bincount(detections.image).max(initial=0)
        self._flat = not have_extent(to_corners(detections.boxes, detections.frame)).all()
        self._outcomes = functools.lru_cache(maxsize=32)(self._match)
        self._scored: dict[Protocol, Floats2D] = {}
        self._by_threshold: dict[Protocol, dict[float, Floats]] = {}

    def essence(self, protocol: Protocol) -> Protocol:
        """Reset whatever cannot change AP on these inputs, so that like protocols compare equal."""
        truth, plain = self._truth, PRESETS["voc2012"]
        idle = {
            "name": True,
            "recall_grid": protocol.ap == "all-point",
            "difficult": not self._flagged,
            "min_score": protocol.min_score < self._lowest - 1e-6 * abs(self._lowest),
            "max_dets_per_image": protocol.max_dets_per_image >= self._most,
            "flat_dets": not self._flat,
            "width_height": ("voc" if protocol.width_height == "inclusive" else "xywh")
            not in (truth.frame, self._detections.frame),
        }
        reset = {rule: getattr(plain, rule) for rule in idle if idle[rule]}
        return replace(protocol, areas=protocol.areas[:1], max_dets=protocol.max_dets[-1:], **reset)

    def score_all(self, protocols: list[Protocol]) -> None:
        """Score the protocols side by side, so that `ap` and `map` answer at once."""
        run_all(self._score, list(dict.fromkeys(map(self.essence, protocols))))

    def ap(self, protocol: Protocol) -> Floats:
        """Return each class's AP, as the mean over IoU thresholds."""
        return np.asarray(self._score(self.essence(protocol)).mean(axis=0))

    def map(self, protocol: Protocol) -> float:
        return mean_ap(self._score(self.essence(protocol)), protocol)

    def _score(self, protocol: Protocol) -> Floats2D:
        if protocol not in self._scored:
            # Thresholds are independent, so a run at ten of them answers for each one alone.
            known = self._by_threshold.setdefault(replace(protocol, iou=(0.5,)), {})
            if not all(iou in known for iou in protocol.iou):
                matching = replace(protocol, ap="all-point", recall_grid="step", no_gt="skip")
                blocks = [score_classes(*block, protocol).ap for block in self._outcomes(matching)]
                table = np.hstack([np.empty((len(protocol.iou), 0)), *blocks])
                known.update(zip(protocol.iou, table, strict=True))
            self._scored[protocol] = np.array([known[iou] for iou in protocol.iou])
        return self._scored[protocol]

    def _match(self, protocol: Protocol) -> list[tuple[Codes2D, Indices, Floats]]:
        if (pooling := pools_by_class(protocol)) not in self._sides:
            self._sides[pooling] = narrowed(*self._given, protocol)
        sides, shape = self._sides[pooling], (pooling, protocol.iou_type)
        order = (protocol.ties, is_single(protocol), *(getattr(protocol, r) for r in SELECTING))
        if "drop" in (protocol.unverified, protocol.no_area):  # these measure the boxes
            order += protocol.pad, protocol.width_height, protocol.clip_gt, protocol.arithmetic
        if order not in self._rankings:
            self._rankings[order] = ranking_of(*sides, protocol)
        if shape not in self._pairs and protocol.iou_type != "bbox":
            self._pairs[shape] = find_pairs(*sides, protocol)
        matcher = Matcher(*sides, protocol, self._rankings[order], self._pairs.get(shape))

        def outcomes(classes: slice) -> tuple[Codes2D, Indices, Floats]:
            matches = matcher.match_block(classes)
            return matches.ranked[0], matches.start, matcher.counted[0, classes]

        return matcher.ranking.for_each_block(outcomes)
