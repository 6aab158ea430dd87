"""Score cut-offs, chosen or given, as terminal tables and CSV."""

from ..analysis.detection_curves import CutOff
from ..analysis.thresholds import Choice, Thresholds
from ..curves import Counts
from ..scoring.result import Result
from .heading import heading, labelled
from .table import WIDTH, Table, as_csv, as_text, paragraph, percent

_WIDEST = 96  # columns for thresholds of 17 digits; with fewer, a figure makes room for them


def _header(beta: float) -> list[str]:
    return ["TP", "FP", "FN", "precision", "recall", f"F{beta:g}"]


def _cells(counts: Counts, beta: float) -> list[str]:
    rates = (counts.precision, counts.recall, counts.f_beta(beta))
    return [f"{counts.tp:,}", f"{counts.fp:,}", f"{counts.fn:,}", *map(percent, rates)]


def cut_off_table(cut: CutOff) -> Table:
    rows = [[name, *_cells(counts, 1)] for name, counts in cut.classes.items()]
    return Table(["class", *_header(1)], rows, [["all", *_cells(cut.total, 1)]])


def choices_table(chosen: Thresholds) -> Table:
    """Thresholds have every digit, since one that is rounded keeps other detections."""
    beta = chosen.goal.beta

    def row(name: str, choice: Choice) -> list[str]:
        if choice.counts is None:
            return [name, "not met" if choice.objects else "no objects", *["-"] * 7]
        return [name, repr(choice.threshold), *_cells(choice.counts, beta), f"{choice.fppi:.3f}"]

    return Table(
        header=["class", "threshold", *_header(beta), "FP/image"],
        rows=[row(*item) for item in chosen.classes.items()],
        footer=[row("shared", chosen.shared)],
    )


def to_text(result: Result, chosen: Thresholds, width: int = WIDTH) -> str:
    remark = (
        "Keep the detections whose score is at or above the threshold. The shared one is judged on"
        " the counts of all classes together; that curve has a log-average miss rate of"
        f" {percent(chosen.shared.log_average_miss_rate)}."
    )
    table = choices_table(chosen)
    if max(len(row[1]) for row in [*table.rows, *table.footer]) > 12 and width < _WIDEST:
        table = _without(table, "F1" if chosen.goal.kind == "fppi" else "FP/image")
    blocks = [
        labelled(heading(result) | {"Goal": f"{chosen.goal}, at IoU {chosen.iou:g}"}, width),
        as_text(table, width),
        paragraph(remark, width),
    ]
    return "\n\n".join(blocks)


def _without(table: Table, column: str) -> Table:
    at = table.header.index(column)
    header, *rows, last = (
        [*r[:at], *r[at + 1 :]] for r in [table.header, *table.rows, *table.footer]
    )
    return Table(header, rows, [last])


def to_csv(chosen: Thresholds) -> str:
    """One row for each class, then the shared cut-off in a row whose class is empty."""
    report = chosen.to_dict()
    keys = [key for key in report["shared"] if key != "classes"]
    rows = [*report["classes"].items(), ("", report["shared"])]
    return as_csv(["class", *keys], ([name, *(row[key] for key in keys)] for name, row in rows))
