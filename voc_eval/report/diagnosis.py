"""A `Diagnosis` as terminal tables, and its boxes, suspects and confusion matrix as CSV."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from ..analysis.diagnose import ClassDiagnosis, Diagnosis
from ..analysis.diagnose.confusion import Confusion, largest_first
from ..analysis.diagnose.mistakes import KINDS
from ..analysis.diagnose.subsets import Subset
from ..progress import track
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
_SHORT_KINDS = ("class", "loc.", "both", "dupl.", "backg.", "missed")
_BACKGROUND = "(background)"
MOST_PAIRS = 10


def kinds_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [kind, MEANINGS[kind], f"{error.count:,}", f"{error.misses:,}", percent(error.cost)]
        for kind, error in diagnosis.errors.items()
    ]
    return Table(["kind", "meaning", "count", "misses", "cost"], rows, text_columns=2)


def costs_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [name, _partner(name, row), *(percent(value, 1) for value in (row.ap, *costs))]
        for name, row in diagnosis.classes.items()
        for costs in [[error.cost for error in row.errors.values()]]
    ]
    return Table(["", "confused with", "AP", *_SHORT_KINDS], rows, text_columns=2)


def _partner(name: str, row: ClassDiagnosis) -> str:
    if row.confused is None:
        return ""
    count, direction = row.confused.objects, "out" if row.confused.true_class == name else "in"
    return f"{row.confused_with} ({count:,} {direction})" if count else f"{row.confused_with} (0)"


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


def pair_rows(confusion: Confusion) -> Iterator[list[str]]:
    """Yield the cells of the matrix in which one class is taken for another, largest first."""
    names, objects = confusion.classes, np.bincount(confusion.cells[:, 0], confusion.cells[:, 2])
    for true, called, count in largest_first(confusion.between_classes()).tolist():
        yield [names[true], names[called], f"{count:,}", percent(count / objects[true], 1)]


def pairs_table(confusion: Confusion) -> Table:
    rows = list(islice(pair_rows(confusion), MOST_PAIRS))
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
        "Costs by class. 'Confused with' is its largest cell of the confusion matrix: 'out' counts"
        " its objects detected as the other class, 'in' the reverse, and 0 means that only weaker"
        " guesses confuse them.": costs_table(diagnosis),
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
        f"{what} cost most: {percent(diagnosis.errors[kind].cost)} points of mAP, and"
        f" {percent(costs[name])} points of AP for {name}."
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
    header, rows = diagnosis._listing("boxes")
    total = len(result.detections) + sum(error.misses for error in diagnosis.errors.values())
    return as_csv(header, track(rows, "Writing boxes", total))


def suspects_csv(diagnosis: Diagnosis) -> str:
    header, rows = diagnosis._listing("suspects")
    return as_csv(header, track(rows, "Writing suspects", len(diagnosis._suspects.kind)))
