"""A `Diagnosis` as terminal tables, and its boxes and confusion matrix as CSV."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..analysis.confusion import Confusion
from ..analysis.diagnosis import Diagnosis
from ..analysis.mistakes import KINDS, NO_ERROR
from ..analysis.subsets import Subset
from ..boxes import to_corners
from ..kernels.matching import NOBODY
from ..progress import track
from ..scoring.matching import Outcome
from ..scoring.result import Result
from .heading import heading_text
from .table import WIDTH, Table, as_csv, as_text, paragraph, percent

MEANINGS = {
    "class": "fits an object of another class",
    "location": "right class, loose box",
    "both": "wrong class and loose box",
    "duplicate": "its object was already found",
    "background": "near no object",
    "missed": "no loose or misnamed box on it",
}
_OUTCOMES = {
    Outcome.TRUE_POSITIVE.value: "tp",
    Outcome.FALSE_POSITIVE.value: "fp",
    Outcome.IGNORED.value: "ignored",
    Outcome.CAPPED.value: "capped",
}
_SHORT_KINDS = ("class", "loc.", "both", "dupl.", "backg.", "missed")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_BACKGROUND = "(background)"
_MOST_PAIRS = 10


def kinds_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [kind, MEANINGS[kind], f"{error.count:,}", f"{error.misses:,}", percent(error.cost)]
        for kind, error in diagnosis.errors.items()
    ]
    return Table(["kind", "meaning", "count", "misses", "cost"], rows, text_columns=2)


def costs_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [name, row.confused_with or "", *(percent(value, 1) for value in (row.ap, *costs))]
        for name, row in diagnosis.classes.items()
        for costs in [[error.cost for error in row.errors.values()]]
    ]
    return Table(["", "confused with", "AP", *_SHORT_KINDS], rows, text_columns=2)


def counts_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [name, *(f"{error.count:,}" for error in row.errors.values())]
        for name, row in diagnosis.classes.items()
    ]
    return Table(["", *_SHORT_KINDS], rows)


def confusion_table(confusion: Confusion) -> Table:
    """The whole matrix, with numbers for the columns' classes."""
    marks = [*map(str, range(1, len(confusion.classes) + 1)), "bg"]
    names = [*confusion.classes, _BACKGROUND]
    rows = [
        [mark, name, *(str(count or ".") for count in counts)]
        for mark, name, counts in zip(marks, names, confusion.matrix.tolist(), strict=True)
    ]
    return Table(["", "true class", *marks], rows, text_columns=2)


def pairs_table(confusion: Confusion) -> Table:
    """The largest cells of the matrix in which one class is taken for another."""
    between, names = confusion.between_classes(), confusion.classes
    objects = np.bincount(confusion.cells[:, 0], confusion.cells[:, 2])
    largest = between[np.argsort(-between[:, 2], kind="stable")[:_MOST_PAIRS]].tolist()
    rows = [
        [names[true], names[called], f"{count:,}", percent(count / objects[true], 1)]
        for true, called, count in largest
    ]
    return Table(["true class", "detected as", "objects", "% of class"], rows, text_columns=2)


def subsets_table(title: str, subsets: Mapping[str, Subset]) -> Table:
    rows = [
        [name, f"{part.objects:,}", str(np.isfinite([*part.ap.values()]).sum()), percent(part.map)]
        for name, part in subsets.items()
    ]
    return Table([title, "objects", "classes", "mAP"], rows)


def images_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [row.image, f"{row.objects:,}", f"{row.false_positives:,}", f"{row.misses:,}"]
        for row in diagnosis.worst_images
    ]
    return Table(["image", "objects", "false positives", "misses"], rows)


def to_text(result: Result, diagnosis: Diagnosis, width: int = WIDTH) -> str:
    several = ", over all IoU thresholds" if len(result.protocol.iou) > 1 else ""
    above = f"from a score of {diagnosis.score_threshold:g} up"
    sections = {
        f"Errors at IoU {diagnosis.iou:g}. A cost is the mAP that fixing that kind alone would"
        " gain; misses are the objects lost to it.": kinds_table(diagnosis),
        "Costs by class": costs_table(diagnosis),
        "Counts by class. A false positive counts for the class it names.": counts_table(diagnosis),
        **_confusion_section(diagnosis.confusion, above, width),
        f"By object size{several}": subsets_table("size", diagnosis.sizes),
        f"By group of images{several}": subsets_table("group", diagnosis.groups),
        f"Worst images, {above}": images_table(diagnosis),
    }
    blocks = [
        f"{paragraph(title, width)}\n\n{as_text(table, width)}"
        for title, table in sections.items()
        if table.rows
    ]
    return "\n\n".join([heading_text(result, width), *blocks, paragraph(finding(diagnosis), width)])


def _confusion_section(confusion: Confusion, above: str, width: int) -> dict[str, Table]:
    if 3 * len(confusion.classes) < width:
        whole = confusion_table(confusion)
        if max(map(len, as_text(whole, 10 * width).splitlines())) <= width:
            return {f"Confusion, {above}. Columns are the detected classes.": whole}
    title = f"Most confused classes, {above}. --confusion FILE writes the whole matrix."
    return {title: pairs_table(confusion)}


def finding(diagnosis: Diagnosis) -> str:
    return f"mAP {percent(diagnosis.map)} at IoU {diagnosis.iou:g}. {costliest(diagnosis)}".strip()


def costliest(diagnosis: Diagnosis) -> str:
    """Name the costliest kind of error, and the class where it costs most."""
    kind = max(KINDS, key=lambda kind: diagnosis.errors[kind].cost)
    if not diagnosis.errors[kind].cost > 1e-12:
        return ""
    costs = {name: row.errors[kind].cost for name, row in diagnosis.classes.items()}
    name = max((name for name, cost in costs.items() if cost > 0), key=costs.__getitem__)
    what = "Missed objects" if kind == "missed" else f"Errors of the kind '{kind}'"
    return (
        f"{what} cost most: {percent(diagnosis.errors[kind].cost)} points, and"
        f" {percent(costs[name])} for {name}."
    )


def confusion_csv(confusion: Confusion) -> str:
    names = [*confusion.classes, _BACKGROUND]
    start = np.searchsorted(confusion.cells[:, 0], range(len(names) + 1))

    def row(true: int) -> list[object]:
        counts, (_, called, count) = (
            np.zeros(len(names), int),
            confusion.cells[start[true] : start[true + 1]].T,
        )
        counts[called] = count
        return [names[true], *counts.tolist()]

    rows = map(row, range(len(names)))
    return as_csv(["true class", *names], rows)


def boxes_csv(result: Result, diagnosis: Diagnosis) -> str:
    """A row for each detection, in the order that they were read, then one for each miss."""
    header = ["image", "class", "outcome", "kind", "score", *_CORNERS, "iou", "object_class"]
    total = len(result.detections) + sum(error.misses for error in diagnosis.errors.values())
    rows = track(_box_rows(result, diagnosis), "Writing boxes", total)
    return as_csv([*header, *(f"object_{corner}" for corner in _CORNERS)], rows)


def _box_rows(result: Result, diagnosis: Diagnosis) -> Iterator[Sequence[object]]:
    truth, detections, mistakes = result.truth, result.detections, diagnosis._mistakes
    images, names = truth.image_ids, truth.class_names
    kinds = {NO_ERROR: None, **dict(enumerate(KINDS))}
    corners = to_corners(truth.boxes, truth.frame).tolist()
    objects = [[names[label], *box] for label, box in zip(truth.label, corners, strict=True)]
    columns = (
        detections.image,
        detections.label,
        result.matches(diagnosis.iou).outcome,
        mistakes.kind,
        detections.score,
        to_corners(detections.boxes, detections.frame),
        mistakes.overlap,
        mistakes.object,
    )
    for image, label, outcome, kind, score, box, overlap, target in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        about = [None] * 6 if target == NOBODY else [overlap, *objects[target]]
        yield [images[image], names[label], _OUTCOMES[outcome], kinds[kind], score, *box, *about]
    for row in np.flatnonzero(mistakes.object_kind != NO_ERROR):
        start = [
            images[truth.image[row]],
            objects[row][0],
            "miss",
            KINDS[mistakes.object_kind[row]],
        ]
        yield [*start, *[None] * 6, *objects[row]]
