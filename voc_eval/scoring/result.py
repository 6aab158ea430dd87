"""What an evaluation returns."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..dataset import Detections, GroundTruth
from ..dataset.pairing import pair
from ..findings import InputError, Notice
from ..lazy import cached_property
from ..output import SCHEMA, Tabular, data_frame, jsonable
from ..protocol import PRESETS, Protocol
from .ap import rule_of
from .matching import Matcher, Matches
from .metrics import Metrics, accumulate, summary_rows
from .ranking import Ranking

if TYPE_CHECKING:
    from pandas import DataFrame

    from .kitti import KittiMatcher

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class ClassResult:
    """The metrics of one class. The counts and the recall are at the lowest IoU threshold.

    Attributes:
        ap: The average precision, as the mean over the IoU thresholds.
        objects: The number of ground-truth objects, without difficult objects and crowds.
        detections: The number of detections.
        tp: The number of true positives.
        fp: The number of false positives.
        ignored: The number of detections that are neither TP nor FP, because they match a difficult
            object or a crowd, or a limit left them out.
        recall: `tp / objects`.
    """

    ap: float
    objects: int
    detections: int
    tp: int
    fp: int
    ignored: int
    recall: float


class Result(Tabular):
    """The metrics of one evaluation, as returned by `evaluate`.

    Metrics are fractions from 0 to 1, and an undefined metric is NaN.

    Attributes:
        truth: The ground truth that was scored.
        detections: The detections, with the same lists of images and classes as `truth`.
        protocol: The scoring rules that were used.
        warnings: The warnings about the inputs and the result.
    """

    def __init__(self, truth: GroundTruth, detections: Detections, protocol: Protocol) -> None:
        self._given = truth, detections  # with the classes that are left out or pooled
        if protocol.only_classes or protocol.class_agnostic or protocol.has_own_rules:
            from .classes import narrowed

            truth, detections = narrowed(truth, detections, protocol)
        else:
            self._given = truth, detections = pair(truth, detections)
        self._kitti: KittiMatcher | None = None
        if protocol.is_kitti:
            from .kitti import kitti_matcher

            self._kitti = kitti_matcher(truth, detections, self._given, protocol)
        matcher = self._kitti or Matcher(truth, detections, protocol)
        self.truth, self.detections, self.protocol = truth, detections, protocol
        self.warnings: tuple[Notice, ...] = ()
        self._chosen_by = ""  # what picked the protocol, if the caller named none
        self._ranking: Ranking = matcher.ranking
        self._pairs = matcher.pairs
        self._metrics = accumulate(matcher) if isinstance(matcher, Matcher) else matcher.metrics()
        self._matches: dict[float, Matches] = {}

    def __repr__(self) -> str:
        return f"<Result: mAP {self.map:.4f}, {len(self.ap)} classes, {self.protocol.describe()}>"

    @cached_property
    def map(self) -> float:
        """The mean average precision (mAP): the mean AP over classes and IoU thresholds."""
        return self._metrics.mean_ap()

    @cached_property
    def map_by_iou(self) -> dict[float, float]:
        """The mAP at each IoU threshold. Under `coco`, the key for 0.9 is 0.8999999999999999."""
        return {
            threshold: self._metrics.mean_ap(iou=slice(t, t + 1))
            for t, threshold in enumerate(self.protocol.iou)
        }

    @cached_property
    def ap(self) -> dict[str, float]:
        """The average precision (AP) of each class, as the mean over the IoU thresholds.

        Let `p(r)` be the highest precision at a recall of `r` or more. All-point AP is the area
        under `p(r)`. 11-point and 101-point AP are the mean of `p(r)` at that many evenly spaced
        recall levels from 0 to 1. The protocol says which one is used.
        """
        return dict(zip(self.truth.class_names, self._metrics.class_ap().tolist(), strict=True))

    @cached_property
    def ap_by_iou(self) -> dict[float, dict[str, float]]:
        """The AP of each class at each IoU threshold, as `ap_by_iou[iou][name]`."""
        return {
            threshold: dict(zip(self.truth.class_names, row, strict=True))
            for threshold, row in zip(self.protocol.iou, self._metrics.ap[0].tolist(), strict=True)
        }

    @cached_property
    def classes(self) -> dict[str, ClassResult]:
        """The AP, counts and recall of each class, by name."""
        rows = map(ClassResult, *(column.tolist() for column in self._class_columns()))
        return dict(zip(self.truth.class_names, rows, strict=True))

    def _class_columns(self) -> list[NDArray[Any]]:
        """Return the fields of `ClassResult`, each for all classes."""
        metrics, found = self._metrics, np.diff(self._ranking.start)
        if found.sum() < len(self.detections):
            found = np.bincount(self.detections.label, minlength=len(found))
        counts = metrics.objects[0], metrics.true[0, 0], metrics.false[0, 0]
        objects, tp, fp = (n.astype(int) for n in counts)
        return [metrics.class_ap(), objects, found, tp, fp, found - tp - fp, metrics.recall()[0]]

    @cached_property
    def summary(self) -> dict[str, float]:
        """The benchmark's usual metrics, such as COCO's twelve. It is empty under VOC's rules."""
        if self.protocol.has_own_rules:
            from .benchmarks import summary_of

            return summary_of(self)
        ultralytics = PRESETS["ultralytics"]
        own = (self.protocol.arithmetic, self.protocol.iou, self.protocol.areas)
        if own == (ultralytics.arithmetic, ultralytics.iou, ()):
            return {"mAP50": self.map_by_iou[0.5], "mAP50-95": self.map}
        if not self.protocol.areas:
            return {}
        known = self.truth._labels.frequency if self.truth._labels else {}
        frequencies = np.array([known.get(name, "") for name in self.truth.class_names if known])
        rows = summary_rows(self.protocol, bool(known))
        return {row.name: self._metrics.value(row, frequencies) for row in rows}

    @property
    def recall_levels(self) -> NDArray[np.float64]:
        """The recall levels at which `precision` is sampled."""
        return rule_of(self.protocol).levels

    def precision(self, area: str = "all", max_dets: int | None = None) -> NDArray[np.float64]:
        """Return the interpolated precision at each recall level.

        Args:
            area: The name of one of the protocol's area ranges, such as "small".
            max_dets: The limit on detections per image and class. By default the protocol's.

        Returns:
            An array of shape (IoU thresholds, recall levels, classes).
        """
        return self._under_cap(max_dets).precision(self._area_index(area))

    def recall(self, area: str = "all", max_dets: int | None = None) -> NDArray[np.float64]:
        """Return the highest recall that each class reaches.

        Args:
            area: The name of one of the protocol's area ranges, such as "small".
            max_dets: The limit on detections per image and class. By default the protocol's.

        Returns:
            An array of shape (IoU thresholds, classes).
        """
        if area == "all" and max_dets in self.protocol.max_dets:
            return self._metrics.recall(cap=self.protocol.max_dets.index(max_dets))
        return self._under_cap(max_dets).recall(self._area_index(area))

    def matches(self, iou: float | None = None) -> Matches:
        """Return each detection's outcome at one IoU threshold, by default the lowest."""
        threshold = self.protocol.iou[0] if iou is None else iou
        if threshold not in self._matches:
            own = self._kitti if threshold == self.protocol.iou[0] else None
            self._matches[threshold] = (own or self._matcher(iou=(threshold,))).table()
        return self._matches[threshold]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        from .digest import digest

        several = len(self.protocol.iou) > 1
        columns = dict(zip(ClassResult.__annotations__, self._class_columns(), strict=True))
        columns |= {"ap_by_iou": self._metrics.ap[0].T} if several else {}
        rows = zip(*map(jsonable, columns.values()), strict=True)
        report = {
            "schema": SCHEMA,
            "protocol": self.protocol.to_dict(),
            "inputs": {
                "ground_truth": self.truth.source,
                "ground_truth_digest": digest(self.truth, self.protocol),
                "detections": self.detections.source,
                "images": len(self.truth.image_ids),
                "skipped": dict(Counter(self.truth.skipped) + Counter(self.detections.skipped)),
            },
            "map": self.map,
            **({"map_by_iou": list(self.map_by_iou.values())} if several else {}),
            **({"summary": self.summary} if self.summary else {}),
        }
        classes = (dict(zip(columns, row, strict=True)) for row in rows)
        return {
            **jsonable(report),
            "classes": dict(zip(self.truth.class_names, classes, strict=True)),
            "warnings": [jsonable(notice.to_dict()) for notice in self.warnings],
        }

    def to_pandas(self) -> "DataFrame":
        """Return a row for each class, with the columns of `ClassResult` and each `ap@IoU`."""
        by_iou = self.ap_by_iou if len(self.protocol.iou) > 1 else {}
        return data_frame(
            {
                name: vars(row) | {f"ap@{iou:g}": ap[name] for iou, ap in by_iou.items()}
                for name, row in self.classes.items()
            }
        )

    def _unaccepted(self, notices: Iterable[Notice]) -> tuple[Notice, ...]:
        """Drop the warnings of the kinds that were accepted when the data was loaded."""
        return tuple(n for n in notices if n.kind not in self.detections._origin.accepted)

    def _matcher(self, **rules: Any) -> Matcher:
        # Under KITTI, `named` refuses any change.
        protocol = (Protocol.named if self._kitti else replace)(self.protocol, **rules)
        ranking = None if "first_dets" in rules else self._ranking
        return Matcher(self.truth, self.detections, protocol, ranking, self._pairs)

    def _under_cap(self, max_dets: int | None) -> Metrics:
        if max_dets is None or (max_dets,) == self.protocol.max_dets[-1:]:
            return self._metrics
        return accumulate(self._matcher(max_dets=(max_dets,)))

    def _area_index(self, area: str) -> int:
        names = [name for name, _, _ in self.protocol.areas] or ["all", *self.protocol.levels[1:]]
        area = "all" if (area,) == self.protocol.levels[:1] else area
        if area not in names:
            raise InputError(f"no area range is called {area!r}", remedy=f"Use one of {names}.")
        return names.index(area)


def takes_results(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """The commands take files, so it is natural to try them on the functions too."""
    parameters = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        for name, given in (*zip(parameters, arguments, strict=False), *keywords.items()):
            if name in ("result", "a", "b") and not isinstance(given, Result | None):
                raise TypeError(
                    f"{function.__name__} expected a Result, not {type(given).__name__}: pass "
                    "what voc_eval.evaluate(truth, detections) returns"
                )
        return function(*arguments, **keywords)

    return checked
