"""`rank`: many models in one table, and which of their differences are more than chance."""

import gc
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import harmonic_mean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...findings import InputError, Notice, warn, within_memory
from ...kernels.arrays import Floats, Longs
from ...loading.load import Found, Truth
from ...output import SCHEMA, Tabular, counted, jsonable
from ...progress import track
from ...protocol import Protocol
from ...protocol.keywords import Keywords, Unpack, spelled_out
from ...scoring.result import Result
from ..bootstrap import (
    FEWEST_IMAGES,
    ROUNDING,
    Interval,
    chance_bar,
    check_settings,
    deviations,
    images_with_objects,
    interval_of,
    interval_of_difference,
    resample,
    rests_on_rare_classes,
    sampling_caveats,
    settings,
)
from ..detection_curves import class_curves
from ..shared_truth import SharedGroundTruth
from . import check_comparable
from .model_names import attributed, named

if TYPE_CHECKING:
    import pandas

RECALL = np.linspace(0, 1, 201)
_FEWEST_DEFINED = 50  # resamples in which both of a pair have an mAP, for it to have a winner


@dataclass(frozen=True)
class RankedModel:
    """One model's values. Low and high bound the mAP's 95% interval."""

    name: str
    map: float
    low: float
    high: float
    rank: int | None  # by mAP, from 1; equal values share one, and an undefined mAP has none
    summary: dict[str, float]
    ap: dict[str, float]
    ap_intervals: dict[str, Interval]
    source: str
    # At each of RECALL: the mean over the classes of interpolated precision, at the lowest IoU.
    precision: Floats = field(repr=False, compare=False)

    @property
    def interval(self) -> Interval:
        return Interval(self.low, self.high)

    def to_dict(self) -> dict[str, Any]:
        main = {key: getattr(self, key) for key in ("name", "map", "low", "high", "rank", "source")}
        classes = {c: {"ap": ap, **vars(self.ap_intervals[c])} for c, ap in self.ap.items()}
        return main | ({"summary": self.summary} if self.summary else {}) | {"classes": classes}


@dataclass(frozen=True)
class Pair:
    """The mAP of `b` minus that of `a`, as `compare` gives it. `b` stands higher in the table."""

    a: str
    b: str
    difference: float
    low: float  # these two bound a 95% interval for this pair alone
    high: float
    winner: str | None  # a name, after allowing for the number of pairs


@dataclass(frozen=True, repr=False)
class Leaderboard(Tabular):
    """The result of `rank`. Metrics are fractions, and an undefined metric is NaN.

    Attributes:
        models: The scored models, best first. Each has a `name`, a `rank`, its `map`, the ends
            `low` and `high` of the mAP's 95% confidence interval, and each class's `ap`.
        pairs: For each pair of models `a` and `b`, their `difference` in mAP, its interval, and the
            `winner` if the difference is significant.
        refused: The name of each model that could not be scored, with the reason.
        verdict: The conclusion, in words.
        protocol: The scoring rules.
        ground_truth: A description of the ground truth that was read.
        resamples: The number of bootstrap resamples.
        seed: The random seed of the bootstrap.
        warnings: The warnings about the models and the ranking.
    """

    models: tuple[RankedModel, ...]
    pairs: tuple[Pair, ...]
    refused: dict[str, str]
    verdict: str
    protocol: Protocol
    ground_truth: str
    resamples: int
    seed: int
    warnings: tuple[Notice, ...]
    _chosen_by: str = ""

    def __repr__(self) -> str:
        return f"<Leaderboard: {counted(len(self.models), 'model')}. {self.verdict}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        report = {
            "schema": SCHEMA,
            "protocol": self.protocol.to_dict(),
            "ground_truth": self.ground_truth,
            "bootstrap": settings(self.resamples, self.seed),
            "verdict": self.verdict,
            "models": [model.to_dict() for model in self.models],
            "pairs": [vars(pair) for pair in self.pairs],
            "refused": [{"name": name, "error": error} for name, error in self.refused.items()],
            "warnings": [notice.to_dict() for notice in self.warnings],
        }
        return dict(jsonable(report))

    def to_pandas(self) -> "pandas.DataFrame":
        """Return a row for each scored model, by name and best first. It needs pandas.

        The columns are `rank`, `map`, `low`, `high`, the protocol's summary, and `ap:CLASS`.
        """
        import pandas

        columns, rows = self._records()
        return pandas.DataFrame(rows, columns=columns).set_index("name")

    def _records(self) -> tuple[list[str], list[list[Any]]]:
        columns = ["name", "rank", "map", "low", "high"]
        rows = [
            [*(getattr(m, key) for key in columns), *m.summary.values(), *m.ap.values()]
            for m in self.models
        ]
        for model in self.models[:1]:
            columns += [*model.summary, *(f"ap:{name}" for name in model.ap)]
        return columns, rows


class _Entry(NamedTuple):
    """All that is kept of a model. Nothing here grows with its detections."""

    model: RankedModel
    drawn: Floats  # its mAP in each resample
    warnings: tuple[Notice, ...]
    images: int  # that hold an object that counts
    by_class: Longs  # the same, for each class


@spelled_out
def rank(
    truth: Truth | Mapping[str, Result] | Sequence[Result],
    models: Mapping[str, Found] | Sequence[Found] | None = None,
    protocol: str | Protocol | None = None,
    *,
    resamples: int = 1000,
    seed: int = 0,
    **options: Unpack[Keywords],
) -> Leaderboard:
    """Rank many models by mAP, and test which differences are significant.

    All models are scored on the same images, classes and bootstrap resamples. The ground truth is
    read once, and the models one at a time. A model that cannot be scored is listed in `refused`
    with a warning, and the others are still ranked.

    Args:
        truth: The ground truth, in any form that `evaluate` takes. To rank existing results, give a
            list or dict of `Result`s here, and no `models`, `protocol` or options.
        models: A dict from model name to detections, in any form that `evaluate` takes. If it is a
            list of paths, each model is named after the part of its path that differs.
        protocol: A preset's name or a `Protocol`. The default is the same as for `evaluate`.
        resamples: The number of bootstrap resamples, at least 100.
        seed: The random seed of the bootstrap.
        **options: The rules and reading options of `evaluate`. They apply to every model.

    Returns:
        The models, best first, and the significance of each pair's difference, corrected for the
        number of pairs.

    Raises:
        InputError: If the ground truth or an option cannot be used.

    Examples:
        >>> from voc_eval import Detections, GroundTruth
        >>> cats = dict(image_ids=range(40), class_names=["cat"], image=range(40), label=[0] * 40)
        >>> hit, miss = [10, 10, 50, 50], [60, 60, 90, 90]
        >>> truth = GroundTruth(**cats, boxes=[hit] * 40)
        >>> def model(hits):
        ...     boxes = [hit] * hits + [miss] * (40 - hits)
        ...     return Detections(**cats, boxes=boxes, score=[0.1] * 40)
        >>> board = rank(truth, {"old": model(20), "new": model(38), "best": model(39)}, "voc2012")
        >>> [(row.rank, row.name, round(row.map, 3)) for row in board.models]
        [(1, 'best', 0.975), (2, 'new', 0.95), (3, 'old', 0.5)]
        >>> [(pair.b, pair.a) for pair in board.pairs if pair.winner]
        [('best', 'old'), ('new', 'old')]
    """
    given: Any = truth if models is None else models
    if isinstance(given, str | os.PathLike) or not isinstance(given, Mapping | Sequence):
        raise TypeError("models must be a list of detections, or a dict of them by name")
    if not given:
        raise InputError("there is no model to rank", remedy="Give at least one.")
    check_settings(resamples, seed)
    sources = dict(given) if isinstance(given, Mapping) else named(given)
    if models is None and not isinstance(given, Mapping):
        paths = [isinstance(one, Result) and (one.detections._origin.path or None) for one in given]
        sources = dict(zip(named(paths), given, strict=True))
    are_results = {isinstance(source, Result) for source in sources.values()}
    if are_results != {models is None} or (models is None and (protocol or options)):
        raise TypeError(
            "call either rank(truth, models) with detections, or rank(results) with no other inputs"
        )
    shared = (
        _Scored(sources) if models is None else SharedGroundTruth(truth, sources, protocol, options)
    )
    entries, refused = [], {}
    for name in track(sources, "Scoring models", len(sources)):
        try:
            with within_memory(sources[name]):
                entries.append(_entry(shared, name, resamples, seed))
        except InputError as error:
            refused[str(name)] = str(error)
        gc.collect(0)  # the command turns the collector off, and a cycle may hold a model's boxes

    # Sorted by name too, so that the order of the arguments changes nothing.
    entries.sort(key=lambda e: (-np.nan_to_num(e.model.map, nan=-1), e.model.name))
    maps = np.array([entry.model.map for entry in entries])
    ranked = tuple(
        replace(e.model, rank=None if np.isnan(own) else 1 + int((maps > own + ROUNDING).sum()))
        for e, own in zip(entries, maps, strict=True)
    )
    pairs = _pairs([entry for entry in entries if not math.isnan(entry.model.map)])
    accepted = shared.truth._origin.accepted
    warnings = tuple(n for n in _warnings(entries, refused) if n.kind not in accepted)
    warn(warnings)
    return Leaderboard(
        models=ranked,
        pairs=pairs,
        refused=refused,
        verdict=_verdict(entries, pairs),
        protocol=shared.protocol,
        ground_truth=shared.truth.source,
        resamples=resamples,
        seed=seed,
        warnings=warnings,
        _chosen_by=shared.chosen_by,
    )


class _Scored:
    """Results, in the place of a `SharedGroundTruth`."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        first, *others = results.values()
        self.score, self.truth, self.protocol = results.__getitem__, first.truth, first.protocol
        self.chosen_by, self.classes = first._chosen_by, list(first.ap)
        for other in others:
            check_comparable(first, other)
            self.classes = [a for a, b in zip(self.classes, other.ap, strict=False) if a == b]
        for result in results.values():
            if any(not math.isnan(result.ap[name]) for name in result.ap.keys() - {*self.classes}):
                cause = "the mAPs of the results are averaged over different classes"
                remedy = "Evaluate all models with no_gt='skip'."
                raise InputError(cause, remedy=remedy, kind="not-comparable")


def _entry(shared: SharedGroundTruth | _Scored, name: str, resamples: int, seed: int) -> _Entry:
    result = shared.score(name)
    (drawn,) = resample([result], resamples, seed)
    ap, ends = {c: result.ap[c] for c in shared.classes}, interval_of(drawn.map, result.map)
    model = RankedModel(
        name=str(name),
        map=result.map,
        low=ends.low,
        high=ends.high,
        rank=None,
        summary=result.summary,
        ap=ap,
        ap_intervals={c: interval_of(drawn.ap[:, label], ap[c]) for label, c in enumerate(ap)},
        source=result.detections.source,
        precision=_mean_precision(result),
    )
    images, by_class = images_with_objects(result)
    warnings = (*result.warnings, *sampling_caveats(result, drawn.map, images, by_class))
    return _Entry(model, drawn.map, warnings, images, by_class)


def _mean_precision(result: Result) -> Floats:
    rows = [
        np.append(np.nan_to_num(curve.interpolated), 0)[
            curve.recall.searchsorted(RECALL - ROUNDING)
        ]
        for curve in class_curves(result).values()
        if curve.positives
    ]
    return np.asarray(np.mean(rows, axis=0)) if rows else np.full(len(RECALL), np.nan)


def _pairs(entries: Sequence[_Entry]) -> tuple[Pair, ...]:
    """Test all pairs at once, as `compare` does classes: against the largest deviation of any."""
    if len(entries) < 2:
        return ()
    drawn = np.column_stack([entry.drawn for entry in entries])
    drawn = drawn[np.count_nonzero(~np.isnan(drawn), axis=1) > 1]
    largest, errors = np.zeros(len(drawn)), []
    for b in range(len(entries) - 1):  # in rows, as hundreds of models make too many pairs to hold
        leads = drawn[:, [b]] - drawn[:, b + 1 :]
        tested = np.count_nonzero(~np.isnan(leads), axis=0) >= _FEWEST_DEFINED
        errors.append(np.full(len(tested), np.nan))
        if tested.any():
            errors[b][tested], most = deviations(leads[:, tested])
            largest = np.maximum(largest, most)
    images, by_class = entries[0].images, entries[0].by_class
    # An AP's error is estimated from the images that hold its class, not from all of them.
    typical = max(harmonic_mean(by_class[by_class > 0].tolist() or [1]), FEWEST_IMAGES)
    # With one pair there is nothing to allow for, and its interval decides, as in `compare`.
    several = len(entries) > 2 and len(drawn) > 0
    bar = chance_bar(largest, np.array(typical)) if several else 0
    pairs = []
    for b, row in enumerate(errors):
        for a, error in enumerate(row, b + 1):
            lower, higher = entries[a].model, entries[b].model
            lead = higher.map - lower.map
            ends = interval_of_difference(drawn[:, b] - drawn[:, a], lead)
            clear = images >= FEWEST_IMAGES and ends.low > ROUNDING and lead > bar * error
            winner = higher.name if clear else None
            pairs.append(Pair(lower.name, higher.name, lead, ends.low, ends.high, winner))
    return tuple(pairs)


def _verdict(entries: Sequence[_Entry], pairs: Sequence[Pair]) -> str:
    if not entries:
        return "No model could be scored."
    if not pairs:
        return "Fewer than two models have an mAP, so there is nothing to compare."
    if entries[0].images < FEWEST_IMAGES:
        return "There are too few images to name a winner."
    if not (clear := sum(pair.winner is not None for pair in pairs)):
        return "These images do not show that any model is better than another."
    best = entries[0].model.name
    if level := [pair.a for pair in pairs if pair.b == best and pair.winner is None]:
        listed = ", ".join(level[:5]) + (f" and {len(level) - 5} more" if len(level) > 5 else "")
        verdict = f"{best} leads, but these images do not show that it is better than {listed}."
    else:
        verdict = f"{best} beats {'every other model' if pairs[1:] else pairs[0].a}."
    if pairs[1:]:
        verdict += f" The difference is clear in {clear:,} of the {len(pairs):,} pairs."
    if rests_on_rare_classes(entries[0].by_class):
        verdict += (
            " But rare classes make the intervals too narrow, so do not trust a small difference."
        )
    return verdict


def _warnings(entries: Sequence[_Entry], refused: Mapping[str, str]) -> Iterator[Notice]:
    yield from attributed({entry.model.name: entry.warnings for entry in entries})
    if refused:
        yield Notice.about(
            "refused-model", "Some models could not be scored, and have no rank", refused
        )
