"""How much a value depends on which images are in the test set: a bootstrap over images."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..findings import InputError, Notice, warn
from ..kernels.arrays import Floats, Floats2D, Longs, Longs2D
from ..kernels.threads import run_all, thread_count
from ..output import Tabular, jsonable
from ..progress import track
from ..scoring.ap import mean_ap
from ..scoring.metrics import class_weights
from ..scoring.result import Result, takes_results
from .samples import SampleScorer

LEVEL = 0.95
FEWEST_RESAMPLES = 100  # with fewer, an end of the interval rests on one or two of them
FEWEST_IMAGES = 20  # with objects in fewer, resamples vary much less than test sets do
ROUNDING = 1e-12  # a difference this small comes from the order of a sum
_MOST_VARIANCE_LOST = 0.15  # with more, a 95% interval is wrong over 7% of the time
_ENDS = (1 - LEVEL) / 2, (1 + LEVEL) / 2
_BATCH = 50  # resamples that one thread scores at a time


class Resampled(NamedTuple):
    map: Floats  # per resample
    ap: Floats2D  # [resample, class]


@dataclass(frozen=True)
class Interval:
    """The range that holds a value with 95% confidence. NaN where there is no value."""

    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Intervals(Tabular):
    """95% confidence intervals for one model, as returned by `confidence_intervals`.

    Attributes:
        map: The interval of the mAP, with its ends `low` and `high`.
        classes: The interval of each class's AP.
        resamples: The number of bootstrap resamples.
        seed: The random seed of the bootstrap.
        warnings: Reasons why the intervals may be unreliable.
    """

    map: Interval
    classes: dict[str, Interval]
    resamples: int
    seed: int
    warnings: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Intervals: mAP {self.map.low:.4f} to {self.map.high:.4f}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the intervals, as in the JSON report."""
        report = {
            **settings(self.resamples, self.seed),
            "map": vars(self.map),
            "classes": {name: vars(interval) for name, interval in self.classes.items()},
        }
        return dict(jsonable(report))


@takes_results
def confidence_intervals(result: Result, *, resamples: int = 1000, seed: int = 0) -> Intervals:
    """Return 95% confidence intervals for the mAP and each class's AP, by bootstrap.

    The images are resampled with replacement. An interval runs from the 2.5th to the 97.5th
    percentile of the resampled values, shifted so that their median lies on the measured value.

    Args:
        result: The result of `evaluate`.
        resamples: The number of bootstrap resamples, at least 100.
        seed: The random seed. The same seed gives the same intervals on any number of threads.

    Returns:
        The `low` and `high` ends of the intervals, under `map` and `classes`.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> interval = voc_eval.confidence_intervals(result).map
        >>> interval.low < result.map < interval.high
        True
    """
    (drawn,) = resample([result], resamples, seed)
    classes = {
        name: interval_of(drawn.ap[:, label], ap)
        for label, (name, ap) in enumerate(result.ap.items())
    }
    warnings = tuple(sampling_caveats(result, drawn.map, *images_with_objects(result)))
    warn(warnings)
    return Intervals(interval_of(drawn.map, result.map), classes, resamples, seed, warnings)


def settings(resamples: int, seed: int) -> dict[str, Any]:
    return {"resamples": resamples, "seed": seed, "level": LEVEL}


def check_settings(resamples: int, seed: int) -> None:
    for name, value, least in (("resamples", resamples, FEWEST_RESAMPLES), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(
                f"{name} is {value!r}", remedy=f"Give a whole number of {least} or more."
            )


def draw(images: int, seed: int, numbers: Sequence[int]) -> Longs2D:
    """Return how often each image occurs in the resamples with these numbers.

    Each has a generator of its own, so it is the same however the work is shared out.
    """
    copies = np.zeros((len(numbers), images), np.int64)
    for row, number in enumerate(numbers if images else ()):
        drawn = np.random.default_rng([seed, number]).integers(images, size=images)
        copies[row] = np.bincount(drawn, minlength=images)
    return copies


def resample(results: Sequence[Result], resamples: int, seed: int) -> list[Resampled]:
    """Score each result on the same resamples of their images."""
    check_settings(resamples, seed)
    scorers, images = run_all(SampleScorer, results), len(results[0].truth.image_ids)
    ap = [np.empty((resamples, len(result.ap))) for result in results]

    means = np.empty((len(results), resamples))

    def score(first: int) -> None:
        copies = draw(images, seed, range(resamples)[first : first + _BATCH])
        for result, scorer, table, mean in zip(results, scorers, ap, means, strict=True):
            table[first : first + _BATCH], _ = scorer.score(copies)
            weights = class_weights(result.truth, result.protocol, copies)
            for n in range(len(copies)):
                own = None if weights is None else weights[n]
                mean[first + n] = mean_ap(table[first + n], result.protocol, own)

    batches, step = range(0, resamples, _BATCH), 4 * thread_count()
    rounds = [batches[first : first + step] for first in range(0, len(batches), step)]
    for some in track(rounds, "Resampling", len(rounds)):
        run_all(score, some)
    return list(map(Resampled, means, ap))


def interval_of(values: Floats, estimate: float) -> Interval:
    """Return the middle 95% of one model's defined resampled values, centred on its value.

    Repeats make a curve more jagged, and interpolation rewards that: resamples score too high on
    average. So the interval is moved until their median lies on the value, within their range.
    """
    defined = values[~np.isnan(values)]
    if math.isnan(estimate) or not defined.size:
        return Interval(math.nan, math.nan)
    low, high = np.quantile(defined, _ENDS) - np.median(defined) + estimate
    least, most = min(defined.min(), estimate), max(defined.max(), estimate)
    return Interval(*np.clip([low, high], least, most).tolist())


def interval_of_difference(values: Floats, difference: float) -> Interval:
    """Return the middle 95% of the defined resampled differences, stretched to the observed one.

    It is not moved. The excess that both models have cancels; and where they differ in a few
    images only, a move would carry the many resamples that show no difference away from 0.
    """
    defined = values[~np.isnan(values)]
    if math.isnan(difference) or not defined.size:
        return Interval(math.nan, math.nan)
    low, high = np.quantile(defined, _ENDS).tolist()
    return Interval(min(low, difference), max(high, difference))


def deviations(drawn: Floats2D) -> tuple[Floats, Floats]:
    """Return each column's standard error, and each resample's largest deviation in those."""
    deviation, error = np.abs(drawn - np.nanmean(drawn, axis=0)), np.nanstd(drawn, axis=0)
    return error, np.nanmax(deviation / np.maximum(error, ROUNDING), axis=1, initial=0)


def chance_bar(largest: Floats, images: Floats) -> Floats:
    """Return how many standard errors a difference must exceed, given the largest deviations."""
    bar = np.quantile(largest, LEVEL)
    # The error is itself estimated from the images: widen as Student's t, to first order.
    return np.asarray(bar * (1 + (bar**2 + 3) / (4 * (images - 1))))


def images_with_objects(result: Result) -> tuple[int, Longs]:
    """Count the images that hold an object that counts: of any class, and of each."""
    truth, counted = result.truth, result.matches().counted
    label, image = np.unique(np.stack([truth.label[counted], truth.image[counted]]), axis=1)
    return len(np.unique(image)), np.bincount(label, minlength=len(truth.class_names))


def rests_on_rare_classes(images: Longs) -> bool:
    """Tell, from each class's images with objects, whether the mAP's interval is too narrow.

    A class in n images adds about 1/n to the mean's variance, and resamples lose 1/n of that.
    """
    share = 1 / images[images > 0]
    return bool((share**2).sum() > _MOST_VARIANCE_LOST * share.sum())


def sampling_caveats(
    result: Result, means: Floats, overall: int, by_class: Longs
) -> Iterator[Notice]:
    """Say where an interval is less sure than it looks, given `images_with_objects`."""
    rare = [name for name, n in zip(result.ap, by_class, strict=True) if 0 < n < FEWEST_IMAGES]
    if overall < FEWEST_IMAGES:
        yield Notice(
            "few-images",
            f"Only {overall} of the images contain objects. With fewer than {FEWEST_IMAGES}, "
            "bootstrap confidence intervals are too narrow to trust.",
        )
    elif rare:
        message = (
            f"Some classes have objects in fewer than {FEWEST_IMAGES} images, so their confidence "
            "intervals are too narrow to trust"
        )
        if rests_on_rare_classes(by_class):
            message += ", and so is the interval of the mAP"
        yield Notice.about("few-images", message, rare)
    if (undefined := int(np.isnan(means).sum())) and not math.isnan(result.map):
        yield Notice(
            "undefined-resamples",
            f"The mAP is undefined in {undefined:,} of {len(means):,} resamples, because a class "
            "had no objects in them. The interval is computed from the other resamples.",
            undefined,
        )
