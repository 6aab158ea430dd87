"""The reports of score cut-offs, chosen or given."""

import math
from collections.abc import Mapping

from ..analysis.detection_curves import CutOff
from ..analysis.thresholds import Choice, Thresholds
from ..curves import Counts
from .blocks import Blocks, Facts, Fitted, Table, percent
from .data_files import class_csv

_WIDEST = 96  # the width that thresholds of 17 digits need beside all other columns


def _header(beta: float) -> list[str]:
    """Detections have no true negatives, so their tables lack TN and FPR."""
    return ["TP", "FP", "FN", "precision", "recall", f"F{beta:g}"]


def _cells(counts: Counts, beta: float) -> list[str]:
    rates = (counts.precision, counts.recall, counts.f_beta(beta))
    return [f"{counts.tp:,}", f"{counts.fp:,}", f"{counts.fn:,}", *map(percent, rates)]


def cut_off_table(cut: CutOff) -> Table:
    rows = [[name, *_cells(counts, 1)] for name, counts in cut.classes.items()]
    table = Table(["class", *_header(1)], rows, [["all", *_cells(cut.total, 1)]])
    if not isinstance(cut.threshold, Mapping):
        return table
    own = (repr(least) if least < math.inf else "keeps none" for least in cut.threshold.values())
    rows = [[*row, least] for row, least in zip(rows, own, strict=True)]
    return Table([*table.header, "threshold"], rows, [[*table.footer[0], ""]])


def blocks(chosen: Thresholds, facts: Mapping[str, str]) -> Blocks:
    yield Facts({**facts, "Goal": f"{chosen.goal}, at {chosen.protocol.iou_in_words(chosen.iou)}"})
    yield Fitted(lambda width: [_choices_table(chosen, width)])
    yield (
        "Keep the detections whose score is at or above the threshold. The shared threshold is "
        "chosen from the counts of all classes together. Their combined curve has a log-average "
        f"miss rate of {percent(chosen.shared.log_average_miss_rate)}."
    )


def _choices_table(chosen: Thresholds, width: int | None) -> Table:
    """Thresholds have every digit, since a rounded one would keep other detections."""
    beta = chosen.goal.beta

    def cells(name: str, choice: Choice) -> list[str]:
        if choice.counts is None:
            return [name, "not met" if choice.objects else "no objects", *["-"] * 7]
        return [name, repr(choice.threshold), *_cells(choice.counts, beta), f"{choice.fppi:.3f}"]

    rows = [cells(*item) for item in (*chosen.classes.items(), ("shared", chosen.shared))]
    header = ["class", "threshold", *_header(beta), "FP/image"]
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    if width and width < _WIDEST and max(map(len, columns["threshold"])) > 12:
        del columns["F1" if chosen.goal.kind == "fppi" else "FP/image"]
    return Table.with_total(columns)


def to_csv(chosen: Thresholds) -> str:
    report = chosen.to_dict()
    columns = [key for key in report["shared"] if key != "classes"]
    return class_csv(columns, report["classes"], report["shared"])
