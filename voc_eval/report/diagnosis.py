"""The report of a `Diagnosis`, and its boxes, suspects and confusion matrix as CSV."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from ..analysis.diagnose import ClassDiagnosis, Diagnosis
from ..analysis.diagnose.confusion import Confusion, largest_first
from ..analysis.diagnose.mistakes import KINDS
from ..analysis.diagnose.subsets import Subset
from ..dataset import image_name
from ..output import counted
from ..progress import track
from ..protocol import Protocol
from ..scoring.limits import in_words, limits_of
from ..scoring.result import Result
from .blocks import Block, Blocks, Facts, Fitted, Headline, Table, percent
from .data_files import as_csv
from .evaluation import facts
from .render import WIDTH, as_text

_SHORT_KINDS = ("class", "loc.", "both", "dupl.", "backg.", "missed")
_BACKGROUND = "(background)"
MOST_PAIRS = 10


def blocks(result: Result, diagnosis: Diagnosis) -> Blocks:
    several = f", over all {result.protocol._overlap} thresholds" if result.protocol.iou[1:] else ""
    least = diagnosis.score_threshold
    above = (
        "with scores at or above each class's threshold"
        if isinstance(least, dict)
        else f"with scores of {least:g} or more"
    )
    yield Headline(headline(diagnosis))
    yield Facts(facts(result))
    yield from _section(
        f"Errors at {_iou(diagnosis)}. The cost is the mAP gained by fixing only that kind of "
        "error. Misses are the objects that were not found because of it.",
        _kinds_table(diagnosis),
    )
    if remark := limit_remark(diagnosis):
        yield remark
    yield from _section(
        "Costs by class. 'Confused with' is the class that it is most often confused with. 'Out' "
        "counts its objects that were detected as that class, and 'in' counts the reverse. 0 "
        "means that they are confused only by lower-scoring detections.",
        _costs_table(diagnosis),
    )
    yield from _section(
        "Counts by class. A false positive is counted under its predicted class.",
        _counts_table(diagnosis),
    )
    yield Fitted(lambda width: _confusion_section(diagnosis.confusion, above, width or WIDTH))
    yield from _section(
        "Calibration. If the scores are calibrated, each bin's precision equals its mean score. "
        f"The expected calibration error (ECE) is {percent(diagnosis.calibration.ece)}.",
        _calibration_table(diagnosis),
    )
    yield from _section(f"By object size{several}", _subsets_table("size", diagnosis.sizes))
    yield from _section(f"By group of images{several}", _subsets_table("group", diagnosis.groups))
    yield from _section(f"Worst images, {above}", images_table(diagnosis))


def _section(title: str, table: Table) -> list[Block]:
    return [title, table] if table.rows else []


def _confusion_section(confusion: Confusion, above: str, width: int) -> list[Block]:
    """Show the whole matrix if it fits, or else its largest cells."""
    if 3 * len(confusion.classes) < width:
        whole = _confusion_table(confusion)
        if max(map(len, as_text([whole], 10 * width).splitlines())) <= width:
            return [f"Confusion matrix, {above}. Columns are the detected classes.", whole]
    title = f"Most confused classes, {above}. --confusion FILE writes the whole matrix."
    return _section(title, pairs_table(confusion))


def headline(diagnosis: Diagnosis) -> str:
    return f"mAP {percent(diagnosis.map)} at {_iou(diagnosis)}. {costliest(diagnosis)}".strip()


def meanings(protocol: Protocol) -> dict[str, str]:
    shape = protocol._shape
    return {
        "class": "on an object of another class",
        "location": f"right class, inaccurate {shape}",
        "both": f"wrong class, inaccurate {shape}",
        "duplicate": "its object was already found",
        "background": "not near any object",
        "missed": "no class or location error on it",
    }


def limit_remark(diagnosis: Diagnosis) -> str:
    """Say how many of the misses are not the model's."""
    if not (beyond := diagnosis.beyond_limit).objects:
        return ""
    return (
        f"The misses include {counted(beyond.objects, 'object')} that the model found, but only"
        f" beyond {_limit(diagnosis)}. That limit costs {percent(beyond.cost)} points of mAP."
    )


def _kinds_table(diagnosis: Diagnosis) -> Table:
    meaning = meanings(diagnosis.protocol)
    rows = [
        [kind, meaning[kind], f"{error.count:,}", f"{error.misses:,}", percent(error.cost)]
        for kind, error in diagnosis.errors.items()
    ]
    return Table(["kind", "meaning", "count", "misses", "cost"], rows, text_columns=2)


def _costs_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [name, _partner(name, row), percent(row.ap, 1)]
        + [percent(error.cost, 1) for error in row.errors.values()]
        for name, row in diagnosis.classes.items()
    ]
    return Table(["", "confused with", "AP", *_SHORT_KINDS], rows, text_columns=2)


def _partner(name: str, row: ClassDiagnosis) -> str:
    if row.confused is None:
        return ""
    count, direction = row.confused.objects, "out" if row.confused.true_class == name else "in"
    return f"{row.confused_with} ({count:,} {direction})" if count else f"{row.confused_with} (0)"


def _counts_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [name, *(f"{error.count:,}" for error in row.errors.values())]
        for name, row in diagnosis.classes.items()
    ]
    return Table(["", *_SHORT_KINDS], rows)


def _confusion_table(confusion: Confusion) -> Table:
    """Return the whole matrix, with numbers for the columns' classes."""
    marks = [*map(str, range(1, len(confusion.classes) + 1)), "bg"]
    names = [*confusion.classes, _BACKGROUND]
    rows = [
        [mark, name, *(str(count or ".") for count in counts)]
        for mark, name, counts in zip(marks, names, confusion.matrix.tolist(), strict=True)
    ]
    return Table(["", "true class", *marks], rows, text_columns=2)


def pair_rows(confusion: Confusion) -> Iterator[list[str]]:
    """Yield the cells of the matrix in which one class is taken for another, largest first."""
    names = confusion.classes
    objects = np.bincount(confusion.cells[:, 0], confusion.cells[:, 2])
    for true, called, count in largest_first(confusion.between_classes()).tolist():
        yield [names[true], names[called], f"{count:,}", percent(count / objects[true], 1)]


def pairs_table(confusion: Confusion) -> Table:
    rows = list(islice(pair_rows(confusion), MOST_PAIRS))
    return Table(["true class", "detected as", "objects", "% of class"], rows, text_columns=2)


def _subsets_table(title: str, subsets: Mapping[str, Subset]) -> Table:
    rows = [
        [name, f"{part.objects:,}", str(np.isfinite([*part.ap.values()]).sum()), percent(part.map)]
        for name, part in subsets.items()
    ]
    return Table([title, "objects", "classes", "mAP"], rows)


def images_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [image_name(row.image, row.file)]
        + [f"{count:,}" for count in (row.objects, row.false_positives, row.misses)]
        for row in diagnosis.worst_images
    ]
    return Table(["image", "objects", "false positives", "misses"], rows)


def costliest(diagnosis: Diagnosis) -> str:
    """Name the costliest kind of error, and the class where it costs most."""
    beyond = diagnosis.beyond_limit
    own = {kind: diagnosis.errors[kind].cost for kind in KINDS}
    own["missed"] -= beyond.cost  # the model is not to blame for those
    kind = max(own, key=own.__getitem__)
    if beyond.cost > max(own[kind], 1e-12):
        return (
            f"The largest cost is {_limit(diagnosis)}: {percent(beyond.cost)} points of mAP, for "
            f"{counted(beyond.objects, 'object')} that the model found beyond it."
        )
    if not diagnosis.errors[kind].cost > 1e-12:
        return ""
    costs = {name: row.errors[kind].cost for name, row in diagnosis.classes.items()}
    name = max((name for name, cost in costs.items() if cost > 0), key=costs.__getitem__)
    what = "Missed objects" if kind == "missed" else f"Errors of the kind '{kind}'"
    return (
        f"{what} cost the most: {percent(diagnosis.errors[kind].cost)} points of mAP, and "
        f"{percent(costs[name])} points of AP for {name}."
    )


def confusion_csv(confusion: Confusion) -> str:
    names = [*confusion.classes, _BACKGROUND]
    start = np.searchsorted(confusion.cells[:, 0], range(len(names) + 1))

    def row(true: int) -> list[object]:
        _, called, count = confusion.cells[start[true] : start[true + 1]].T
        counts = np.zeros(len(names), int)
        counts[called] = count
        return [names[true], *counts.tolist()]

    return as_csv(["true class", *names], map(row, range(len(names))))


def boxes_csv(result: Result, diagnosis: Diagnosis) -> str:
    header, rows = diagnosis._listing("boxes")
    total = len(result.detections) + sum(error.misses for error in diagnosis.errors.values())
    return as_csv(header, track(rows, "Writing boxes", total))


def images_csv(diagnosis: Diagnosis) -> str:
    return as_csv(*diagnosis._listing("images"))


def _calibration_table(diagnosis: Diagnosis) -> Table:
    rows = [
        [
            f"{one.low:.1f} to {one.high:.1f}",
            f"{one.count:,}",
            percent(one.score),
            percent(one.precision),
        ]
        for one in diagnosis.calibration.bins
        if one.count
    ]
    return Table(["score", "detections", "mean score", "precision"], rows)


def suspects_csv(diagnosis: Diagnosis) -> str:
    header, rows = diagnosis._listing("suspects")
    return as_csv(header, track(rows, "Writing suspects", len(diagnosis._suspects.kind)))


def _limit(diagnosis: Diagnosis) -> str:
    return in_words(*limits_of(diagnosis.protocol))


def _iou(diagnosis: Diagnosis) -> str:
    return diagnosis.protocol.iou_in_words(diagnosis.iou)
