"""The VOC segmentation task: a class for every pixel, scored by IoU."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...findings import Findings, Notice, Phrase, Place, shown, warn
from ...formats.options import PathLike, ReadOptions, accepted_kinds, bad_option
from ...io.files import File
from ...io.masks import read_mask
from ...io.spool import Spool
from ...loading.class_lists import VOC_CLASSES, read_class_list
from ...loading.folders import open_source, real_path
from ...output import SCHEMA, Tabular, counted, jsonable
from ...progress import track
from ...scoring.classes import chosen_classes, labels_of
from .classes import MOST_NUMBERS, VOC_NUMBERS, VOID, MaskClasses
from .folders import pair_masks


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation(Tabular):
    """The result of `segment`, counted over the pixels of all images together.

    Metrics are fractions, and an undefined metric is NaN.

    Attributes:
        class_names: The name of each class, by its number in the masks.
        confusion: The pixel counts, with a row per true class and a column per predicted class.
        void_pixels: The number of ground-truth pixels that were ignored.
        images: The number of images that were scored.
        inputs: A description of the ground truth and the results that were read.
        warnings: The warnings about the inputs.
        only_classes: The selected classes, if any. `confusion` and `pixel_accuracy` still cover all
            classes.
    """

    class_names: Mapping[int, str]
    confusion: NDArray[np.int64]
    void_pixels: int
    images: int
    inputs: Mapping[str, str]
    warnings: tuple[Notice, ...]
    only_classes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Segmentation: mIoU {self.miou:.4f}, {counted(self.images, 'image')}>"

    @property
    def classes(self) -> dict[str, dict[str, Any]]:
        """Each class's `number` and `iou`, and its counts of true `pixels`, `tp`, `fp` and `fn`."""
        table, rows = self.confusion, {}
        columns = (table.diagonal().tolist(), table.sum(1).tolist(), table.sum(0).tolist())
        for (number, name), tp, true, found in zip(self.class_names.items(), *columns, strict=True):
            counts = {"pixels": true, "tp": tp, "fp": found - tp, "fn": true - tp}
            rows[name] = {"number": number, "iou": _ratio(tp, true + found - tp), **counts}
        return {name: rows[name] for name in self.only_classes or rows}

    @property
    def iou(self) -> dict[str, float]:
        """The intersection over union of each class: `tp / (tp + fp + fn)`, in pixels."""
        return {name: row["iou"] for name, row in self.classes.items()}

    @property
    def miou(self) -> float:
        """The mean IoU over the classes that occur in either input, including the background."""
        defined = [iou for iou in self.iou.values() if not math.isnan(iou)]
        return _ratio(math.fsum(defined), len(defined))

    @property
    def pixel_accuracy(self) -> float:
        """The share of the non-void pixels whose predicted class is correct."""
        return _ratio(int(self.confusion.trace()), int(self.confusion.sum()))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        names = list(self.class_names.values())
        report = {
            "schema": SCHEMA,
            "inputs": {**self.inputs, "images": self.images},
            "miou": self.miou,
            "pixel_accuracy": self.pixel_accuracy,
            "pixels": int(self.confusion.sum()),
            "void_pixels": self.void_pixels,
            "classes": self.classes,
            "confusion": {
                name: {names[column]: row[column] for column in np.flatnonzero(row)}
                for name, row in zip(names, self.confusion, strict=True)
                if row.any()
            },
            "warnings": [notice.to_dict() for notice in self.warnings],
        }
        return dict(jsonable(report))


def segment(
    truth: PathLike,
    results: PathLike,
    *,
    image_set: PathLike | Sequence[str | int] | None = None,
    classes: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    only_classes: PathLike | Sequence[str | int] | None = None,
    void: int | None = None,
    competition: Literal["comp5", "comp6"] | None = None,
    encoding: str | None = None,
    accept: str | Sequence[str] | None = None,
) -> Segmentation:
    """Score semantic segmentation masks with the rules of the VOC devkit's VOCevalseg.

    The masks are PNG files. A pixel's class is its palette index or its grey value, never its
    colour.

    Args:
        truth: A VOC folder, a VOCdevkit or a folder of masks named ID.png, or an archive of one.
        results: A folder or an archive of predicted masks, flat or in the devkit's layout.
        image_set: The images to score: a name such as "val", a file that lists them, or their ids.
            By default the set in the name of the results folder, otherwise every ground-truth mask.
        classes: The class names: a file, a list that starts at number 0, or a dict by number. By
            default VOC's 21 classes, where 0 is the background.
        only_classes: The names or numbers of the classes to average over, or a file that lists
            them. Confusion with the other classes still counts as an error.
        void: The ground-truth value of pixels to ignore. By default 255.
        competition: Which results to score if both are present.
        encoding: The encoding of lists that are not Unicode, such as "cp1252".
        accept: The kinds of refusal to override, and the kinds of warning to silence.

    Returns:
        The `miou`, the `iou` of each class, and the `confusion` matrix of pixels.

    Raises:
        InputError: If a mask is missing, damaged, in colour or of the wrong size, or has a value
            that is not a class number.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.segment("fixtures/segmentation", "fixtures/segmentation/results")
        >>> round(result.miou, 4), result.iou["person"]
        (0.4554, 0.75)
    """
    options, findings = ReadOptions(image_set=image_set, encoding=encoding), Findings()
    findings.accepted = accepted_kinds(accept)
    if competition not in (None, "comp5", "comp6"):
        raise bad_option("competition", competition, "Use comp5 or comp6.")
    known = _mask_classes(classes, void, encoding, findings)
    names = list(known.names.values())
    chosen = labels_of(chosen_classes(only_classes, encoding), names, list(known.names))
    with Spool() as spool:
        sides = open_source(truth, findings, spool), open_source(results, findings, spool)
        pairs = pair_masks(*sides, competition, options, findings)
        table = _count(pairs.files, known, findings)
    if len({real_path(f.label) or f.label for pair in pairs.files[:1] for f in pair}) == 1:
        cause, remedy = (
            "it is given as both the ground truth and the results",
            "Give the ground truth first and the results second.",
        )
        findings.refuse(Place(sides[0].name).error("detections-as-truth", cause, remedy))
    confusion = table[:-1]
    present = (confusion.sum(0) + confusion.sum(1)).tolist()
    if absent := [names[k] for k in chosen or range(len(names)) if not present[k]]:
        message = (
            "Classes that are in neither the ground truth nor the results have no IoU, and are "
            "left out of the mean. The devkit would report NaN"
        )
        findings.warn("absent-class", message, absent, len(absent))
    if void is None and table[-1].any() and np.count_nonzero(confusion.sum(1)) == 1:
        message = (
            f"The ground-truth masks contain only one class and the value {VOID}, which is "
            "ignored as void"
        )
        advice = Phrase(
            "If it is a class, use that number in {classes} and in the results, and give "
            "{void:65535}."
        )
        findings.warn("only-void", message, advice=advice)
    inputs = {"ground_truth": pairs.truth, "results": "; ".join([pairs.results, *findings.remarks])}
    warn(findings.notices)
    return Segmentation(
        dict(known.names),
        confusion,
        int(table[-1].sum()),
        len(pairs.files),
        inputs,
        findings.notices,
        tuple(names[k] for k in chosen),
    )


def _mask_classes(
    classes: PathLike | Sequence[str] | Mapping[int, str] | None,
    void: int | None,
    encoding: str | None,
    findings: Findings,
) -> MaskClasses:
    names = dict(VOC_NUMBERS if classes is None else read_class_list(classes, encoding))
    where = os.fspath(classes) if isinstance(classes, str | os.PathLike) else "classes"
    if void is None:
        if VOID in names:
            cause = (
                f"{VOID} is the class {shown(names[VOID])}, but also the usual value of void pixels"
            )
            remedy = Phrase(
                "Give {void:255} to ignore those pixels. To score them, give another value, such "
                "as {void:65535}."
            )
            raise Place(where).error("class-list", cause, remedy)
        void = VOID
    elif void not in range(MOST_NUMBERS):
        raise bad_option("void", void, f"Give a number from 0 to {MOST_NUMBERS - 1}.")
    names.pop(void, None)
    if names == dict(enumerate(VOC_CLASSES)):
        message = (
            f"{where} has no background class, so 0 is aeroplane. In VOC's own masks, aeroplane "
            "is 1"
        )
        findings.warn("class-list", message)
    return MaskClasses(names, int(void), where)


def _count(
    pairs: Sequence[tuple[File, File]], classes: MaskClasses, findings: Findings
) -> NDArray[np.int64]:
    """Return the pixels by truth and result, with void as the last row."""
    size = len(classes.names)
    table = np.zeros((size + 1) * size, np.int64)
    for true_file, file in track(pairs, "Scoring masks", len(pairs)):
        truth = read_mask(true_file)
        result = read_mask(file, truth.size, true_file.label)
        sides = classes.positions(truth, true_file, truth=True), classes.positions(result, file)
        for rows, columns in zip(*sides, strict=True):
            np.add.at(table, rows * size + columns, 1)
        classes.check_palette(truth, true_file, findings)
        classes.check_palette(result, file, findings, truth)
    return table.reshape(size + 1, size)


def _ratio(part: float, whole: int) -> float:
    return part / whole if whole else math.nan
