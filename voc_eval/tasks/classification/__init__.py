"""The VOC classification task: is there an object of the class anywhere in the image?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...curves.curve import Curve
from ...curves.ranked import curve_of
from ...findings import InputError, Notice, warn
from ...formats.options import PathLike, ReadOptions
from ...kernels.arrays import Codes, Floats
from ...kernels.matching import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE
from ...output import SCHEMA, Tabular, counted, jsonable
from ...protocol import Protocol, default_protocol
from ...scoring.ap import mean_of_defined
from ...scoring.classes import chosen_classes
from ...scoring.warnings.protocol import grid_notice
from .labels import load_classification

_OUTCOMES = np.array([FALSE_POSITIVE, IGNORED, TRUE_POSITIVE], np.int8)  # of the labels -1, 0, 1
_VISIBLE = 0.001  # of AP: the last digit that papers print
METRICS = ("ap", "ap_11_point", "ap_all_point", "roc_auc")


@dataclass(frozen=True)
class ClassifiedClass:
    """One class. Without a results file nothing is ranked: AP is 0, and ROC-AUC that of chance."""

    objects: int  # images that show the class
    negatives: int
    ignored: int  # images whose only objects of the class are difficult
    detections: int  # images that have a score
    ap: float  # under the protocol's rule
    ap_11_point: float
    ap_all_point: float
    roc_auc: float
    curve: Curve  # a point for each image

    def to_dict(self) -> dict[str, Any]:
        return {key: jsonable(value) for key, value in vars(self).items() if key != "curve"}


@dataclass(frozen=True, repr=False)
class Classification(Tabular):
    """The result of `classify`. Metrics are fractions, and an undefined metric is NaN.

    Attributes:
        protocol: The scoring rules.
        classes: For each class, its `ap`, `ap_11_point`, `ap_all_point`, `roc_auc` and counts.
        inputs: A description of the labels and the results that were read.
        warnings: The warnings about the inputs and the result.
    """

    protocol: Protocol
    classes: dict[str, ClassifiedClass]
    inputs: dict[str, str]
    warnings: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Classification: mAP {self.map:.4f}, {counted(len(self.classes), 'class')}>"

    @property
    def ap(self) -> dict[str, float]:
        """The average precision (AP) of each class, under the protocol's rule."""
        return {name: row.ap for name, row in self.classes.items()}

    @property
    def map(self) -> float:
        """The mean AP over the classes."""
        return self.means["ap"]

    @property
    def curves(self) -> dict[str, Curve]:
        """The curve of each class, with a point for each image."""
        return {name: row.curve for name, row in self.classes.items()}

    @property
    def means(self) -> dict[str, float]:
        """Each metric's mean over the classes that have it."""
        rows = self.classes.values()
        return {key: mean_of_defined(np.array([getattr(r, key) for r in rows])) for key in METRICS}

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        report = {
            "schema": SCHEMA,
            "protocol": self.protocol.to_dict(),
            "inputs": self.inputs,
            "map": self.map,
            "means": self.means,
            "classes": {name: row.to_dict() for name, row in self.classes.items()},
            "warnings": [notice.to_dict() for notice in self.warnings],
        }
        return dict(jsonable(report))


def classify(
    truth: PathLike,
    results: PathLike,
    protocol: str | None = None,
    *,
    ap: str | None = None,
    recall_grid: str | None = None,
    only_classes: PathLike | Sequence[str] | None = None,
    image_set: PathLike | None = None,
    rename: Mapping[str, str] | Sequence[str] | None = None,
    unknown_images: Literal["skip"] | None = None,
    unknown_classes: Literal["skip"] | None = None,
    encoding: str | None = None,
) -> Classification:
    """Score the VOC classification task with the rules of the devkit's VOCevalcls.

    Args:
        truth: A VOC folder, or a folder of label files named CLASS_SET.txt.
        results: A folder, an archive or a file of results, with one `id score` line per image.
        protocol: "voc2007" (11-point AP) or "voc2012" (all-point AP). By default it follows the
            year of the VOC folder.
        ap: "11-point" or "all-point", to override the protocol.
        recall_grid: How the 11 recall levels are rounded: "step", "two-ended" or "exact".
        only_classes: The classes to score, or a file that lists them. By default all.
        image_set: The images to score: the name of a set, or a file that lists them. By default the
            set in the names of the results files.
        rename: A mapping from old class names to new ones.
        unknown_images: With "skip", results for images that have no label are skipped.
        unknown_classes: With "skip", results for classes that have no labels are skipped.
        encoding: The encoding of text that is not Unicode, such as "cp1252".

    Returns:
        The `map`, and the metrics and curve of each class.

    Examples:
        >>> 0.5 < classify("fixtures/demo/dataset", "fixtures/demo/classifier").map < 1
        True
    """
    only = chosen_classes(only_classes, encoding)
    data = load_classification(
        truth,
        results,
        ReadOptions(
            image_set=image_set,
            rename=rename,
            unknown_images=unknown_images,
            unknown_classes=unknown_classes,
            encoding=encoding,
        ),
        only,
    )
    protocol = protocol or default_protocol(data.year)
    rules = Protocol.named(protocol, ap=ap, recall_grid=recall_grid, only_classes=only or None)
    if rules.name not in ("voc2007", "voc2012"):
        cause = f"{rules.name} has no classification task"
        raise InputError(cause, remedy="Use voc2007 or voc2012.", kind="bad-rule")
    classes = {
        name: _score(label, data.scores.get(name), rules) for name, label in data.labels.items()
    }
    notices = (*data.warnings, *_caveats(classes, rules))
    warn(notices)
    return Classification(rules, classes, data.inputs, notices)


def _score(label: Codes, score: Floats | None, protocol: Protocol) -> ClassifiedClass:
    negatives, ignored, positives = np.bincount(label + 1, minlength=3).tolist()
    if score is None:
        curve = Curve(np.empty(0), np.empty(0, int), np.empty(0, int), positives, negatives)
    else:
        curve = curve_of(score, _OUTCOMES[label + 1])
    return ClassifiedClass(
        positives,
        negatives,
        ignored,
        detections=int(np.count_nonzero(curve.threshold > -math.inf)),
        ap=curve.ap(protocol.ap, protocol.recall_grid),
        ap_11_point=curve.ap("11-point", protocol.recall_grid),
        ap_all_point=curve.ap("all-point"),
        roc_auc=curve.roc_auc,
        curve=curve,
    )


def _caveats(classes: dict[str, ClassifiedClass], protocol: Protocol) -> Iterator[Notice]:
    curves = {name: row.curve for name, row in classes.items()}
    if lone := [name for name, c in curves.items() if not (c.positives and c.negatives)]:
        message = "Classes without a positive image have no AP, and ROC also needs a negative image"
        yield Notice.about("one-class", message, lone)
    untied = {n: c.per_score().ap(protocol.ap, protocol.recall_grid) for n, c in curves.items()}
    if flattered := [
        f"{name} {100 * ap:.2f}, not {100 * classes[name].ap:.2f}"
        for name, ap in untied.items()
        if classes[name].ap - ap >= _VISIBLE
    ]:
        message = (
            "Equal scores keep the order of the label file, as in the devkit, and that order "
            "raises AP. Treating them as ties gives a lower AP"
        )
        yield Notice.about("tied-scores", message, flattered)
    if (protocol.ap, protocol.recall_grid) == ("11-point", "step"):
        other = {name: c.ap("11-point", "two-ended") for name, c in curves.items() if c.positives}
        yield from grid_notice({name: (ap, classes[name].ap) for name, ap in other.items()})
