"""The protocols that `explain` tries on a pair of inputs, and scoring them with shared work."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...dataset import ID_ZERO, IGNORE, GroundTruth
from ...dataset.boxes import to_corners
from ...kernels.arrays import Codes2D, Floats, Floats2D, Indices
from ...kernels.threads import run_all
from ...protocol import OFFERED, PRESETS, SUBJECT, Protocol
from ...protocol.presets import SHAPE_ROWS
from ...scoring.ap import mean_ap, score_classes
from ...scoring.classes import narrowed, pools_by_class
from ...scoring.geometry import is_single
from ...scoring.matching import Matcher
from ...scoring.pairs import find_pairs
from ...scoring.ranking import SELECTING, Ranking, have_extent, ranking_of
from ...scoring.result import Result

Rules = Mapping[str, Any]  # keywords of `evaluate`: changes to the base, or to a named "protocol"

_OF_BOXES = ("pad", "gt_offset", "width_height", "flat_dets", "clip_gt")


class Changes:
    def __init__(self, truth: GroundTruth, base: Protocol) -> None:
        self._base = base
        # Rotated boxes have two measures. Otherwise the kind of shape is not in question.
        self._iou_types: tuple[str, ...] = (base.iou_type,)
        if truth.shapes and base.iou_type != "bbox":
            self._iou_types = truth.shapes.iou_types
        self._benchmarks = {base.name, truth._labels.benchmark if truth._labels else ""}
        federated = (truth._labels or base.unverified == "drop") and not base.class_agnostic
        self._benchmarks = self._benchmarks if federated else set()
        applies: dict[Any, Any] = {
            **dict.fromkeys(_OF_BOXES, base.iou_type == "bbox"),
            **dict.fromkeys(("unverified", "no_area", "fixed_ap"), federated),
            "det_area": False,  # it moves only the values by size
            "class_agnostic": False,
            "id_zero": truth._marked(ID_ZERO).any(),
            ("difficult", "group"): truth.crowd.any(),
            ("difficult", "marked"): truth._marked(IGNORE).any(),
        }
        values = {name: rule.values for name, rule in OFFERED.items()} | {
            "iou_type": self._iou_types
        }
        self._all = [
            (rule, value)
            for rule in values
            for value in values[rule]
            if applies.get((rule, value), applies.get(rule, True))
        ]

    def of(self, protocol: Protocol) -> list[tuple[str, Any]]:
        """Return the changes of one rule."""
        own = {**vars(protocol), "max_dets": protocol.max_dets[-1:]}
        return [(rule, value) for rule, value in self._all if value != own[rule]]

    def presets(self, own_thresholds: bool = False) -> dict[str, Rules]:
        """Return the rules that give each preset for this shape, at the base's IoU thresholds."""
        base, found = self._base, dict[str, Rules]()
        wanted = tuple(round(iou, 12) for iou in base.iou)
        for name, preset in PRESETS.items():
            known = [t for t in self._iou_types if t == preset.iou_type or (name, t) in SHAPE_ROWS]
            known = known or ([base.iou_type] if name == base.name else [])
            if (
                known
                and not preset.has_own_rules
                and (preset.unverified == "count" or name in self._benchmarks)
            ):
                rules: dict[str, Any] = {"protocol": name}
                rules |= {"iou_type": known[0]} if known[0] != preset.iou_type else {}
                rules |= {rule: value for rule in SUBJECT[1:] if (value := getattr(base, rule))}
                if not own_thresholds and tuple(round(iou, 12) for iou in preset.iou) != wanted:
                    rules["iou"] = wanted
                found[name] = rules
        return found


def protocol_of(rules: Rules, base: Protocol) -> Protocol:
    changes = dict(rules)
    return Protocol.named(changes.pop("protocol", base), **changes)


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
