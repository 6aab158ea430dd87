"""Every class's figures at every area range and IoU threshold, and the means over them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..kernels.matching import COUNTED, TRUE_POSITIVE
from ..protocol import Protocol
from .ap import mean_ap, mean_of_defined, rule_of, score_lists
from .matching import Matcher

_AREA_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


@dataclass(frozen=True)
class Figures:
    protocol: Protocol
    objects: NDArray[np.float64]  # [area range, class]
    ap: NDArray[np.float64]  # [area range, threshold, class]
    true: NDArray[np.float64]  # likewise
    false: NDArray[np.float64]  # likewise
    precision: NDArray[np.float64]  # [area range, threshold, recall level, class]
    true_within: NDArray[np.float64]  # [cap, threshold, class], over all areas
    two_ended_ap: NDArray[np.float64]  # [class]: on that recall grid; NaN where it is not in doubt

    def mean_ap(
        self, area: int = 0, iou: slice = slice(None), classes: slice = slice(None)
    ) -> float:
        if self.protocol.ap == "101-point" and self.protocol.no_gt == "skip":
            # The same number, summed in pycocotools' order so that the last digit agrees.
            return mean_of_defined(self.precision[area, iou, :, classes])
        return mean_ap(self.ap[area, iou, classes], self.protocol)

    def recall(self, area: int = 0, cap: int | None = None) -> NDArray[np.float64]:
        """Return [threshold, class]."""
        true = self.true[area] if cap is None else self.true_within[cap]
        with np.errstate(invalid="ignore"):
            return np.asarray(true / self.objects[area])

    def summary(self) -> dict[str, float]:
        """Return COCO's twelve figures, or their like for other caps and area ranges."""
        protocol = self.protocol
        sizes = {
            _AREA_SUFFIXES.get(name, f"_{name}"): area
            for area, (name, _, _) in enumerate(protocol.areas)
            if area
        }
        summary = {"AP": self.mean_ap()}
        for percent in (50, 75):
            at = np.flatnonzero(np.isclose(protocol.iou, percent / 100, rtol=0, atol=1e-9))
            ap = self.mean_ap(iou=slice(at[0], at[0] + 1)) if at.size else np.nan
            summary[f"AP{percent}"] = ap
        summary |= {f"AP{size}": self.mean_ap(area) for size, area in sizes.items()}
        caps = {str(limit): cap for cap, limit in enumerate(protocol.max_dets)}
        for name, cap in caps.items() or [("", None)]:
            summary[f"AR{name}"] = mean_of_defined(self.recall(cap=cap))
        return summary | {f"AR{size}": mean_of_defined(self.recall(a)) for size, a in sizes.items()}


def accumulate(matcher: Matcher) -> Figures:
    """Match and count each class in turn, so that only the figures outlive it."""
    protocol, classes = matcher.protocol, len(matcher.truth.class_names)
    areas, thresholds = max(len(protocol.areas), 1), len(protocol.iou)
    # Each class's part is kept together, or filling it in would miss the CPU's cache every time.
    precision = np.empty((classes, areas, thresholds, len(rule_of(protocol).levels)))
    figures = Figures(
        protocol,
        objects=np.empty((areas, classes)),
        ap=np.empty((areas, thresholds, classes)),
        true=np.empty((areas, thresholds, classes)),
        false=np.empty((areas, thresholds, classes)),
        precision=np.moveaxis(precision, 0, -1),
        true_within=np.empty((len(protocol.max_dets), thresholds, classes)),
        two_ended_ap=np.full(classes, np.nan),
    )
    as_devkit = (protocol.ap, protocol.recall_grid, protocol.ties) == ("11-point", "step", "file")

    def fill(label: int) -> None:
        matches = matcher.match_class(label)
        figures.objects[:, label] = (matches.role == COUNTED).sum(axis=1)
        outcomes = matches.ranked.reshape(areas * thresholds, len(matches.detections))
        scores = score_lists(outcomes, figures.objects[:, label].repeat(thresholds), protocol)
        figures.ap[..., label] = scores.ap.reshape(areas, thresholds)
        figures.true[..., label] = scores.true.reshape(areas, thresholds)
        figures.false[..., label] = scores.false.reshape(areas, thresholds)
        figures.precision[..., label] = scores.precision.reshape(areas, thresholds, -1)
        # The grids differ only for a recall of exactly 6/10 or 7/10.
        if as_devkit and scores.true[0] and figures.objects[0, label] % 5 == 0:
            other = replace(protocol, recall_grid="two-ended")
            objects = np.full(thresholds, figures.objects[0, label])
            figures.two_ended_ap[label] = score_lists(matches.ranked[0], objects, other).ap.mean()
        if matches.depth is not None:
            # A lower cap changes no match above it, so it needs no matching of its own.
            figures.true_within[-1, :, label] = figures.true[0, :, label]
            for cap, limit in enumerate(protocol.max_dets[:-1]):
                within = matches.output.outcome[0].compress(matches.depth < limit, axis=1)
                figures.true_within[cap, :, label] = (within == TRUE_POSITIVE).sum(axis=1)

    matcher.ranking.for_each_class(fill)
    return figures
