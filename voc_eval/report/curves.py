"""Ranked lists and the classification task, as terminal tables and CSV."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..curves import Counts, Curve, RankedList
from ..curves.counts import balance
from ..protocol import rule_in_words
from ..tasks.classification import Classification
from .heading import labelled
from .table import WIDTH, Table, as_csv, as_text, paragraph, percent

_GRIDS = {"exact": "exact tenths", "step": "the step grid", "two-ended": "the two-ended grid"}


def list_text(ranked: RankedList, source: str, width: int = WIDTH) -> str:
    items = f"{len(ranked):,} items: {ranked.positives:,} positive, {ranked.negatives:,} negative"
    rows = [
        [f"11-point AP, on {_GRIDS[ranked.recall_grid]}", percent(ranked.ap_11_point)],
        ["all-point AP", percent(ranked.ap_all_point)],
        ["PR-AUC", percent(ranked.pr_auc)],
        ["ROC-AUC", percent(ranked.roc_auc)],
    ]
    heading = labelled({"Scores": f"{source}, {items}"}, width)
    return f"{heading}\n\n{as_text(Table(['figure', '%'], rows), width)}"


def counts_text(rows: Mapping[str, Counts], beta: float, width: int = WIDTH) -> str:
    """One confusion matrix in each row, with its rates."""
    cells = [[name, *_cells(counts, beta)] for name, counts in rows.items()]
    return as_text(Table(["kept", *_header(beta)], cells), width)


def top_table(curve: Curve, beta: float) -> str:
    """The counts after each point, beside how many items it keeps and the lowest score of those."""
    points = zip((curve.tp + curve.fp).tolist(), curve.threshold.tolist(), strict=True)
    rows = [
        [f"{kept:,}", repr(score), *_cells(curve._after(n), beta)]
        for n, (kept, score) in enumerate(points, 1)
    ]
    return as_text(Table(["top", "score", *_header(beta)], rows, text_columns=0))


def _header(beta: float) -> list[str]:
    return ["TP", "FP", "FN", "TN", "precision", "recall", "FPR", f"F{beta:g}"]


def _cells(c: Counts, beta: float) -> list[str]:
    rates = percent(c.precision), percent(c.recall), _small(c.fpr), percent(c.f_beta(beta))
    return [*(f"{count:,}" for count in (c.tp, c.fp, c.fn, c.tn)), *rates]


def _small(fraction: float) -> str:
    """A percentage with three digits even if it is tiny, as a rate among many negatives is."""
    if not 0 < fraction < 0.01:
        return percent(fraction)
    return percent(fraction, -int(f"{fraction:.2e}".partition("e")[2]))


def points_csv(curves: Mapping[str, Curve] | Curve, beta: float = 1) -> str:
    """One row for each point, after a column with the class if there are classes."""
    header: list[str] = []
    rows: list[Iterable[Any]] = []
    for name, curve in curves.items() if isinstance(curves, Mapping) else [(None, curves)]:
        columns = curve.columns() | ({} if beta == 1 else {"f_beta": curve.f_beta(beta)})
        cells = {} if name is None else {"class": [name] * len(curve)}
        cells |= {key: column.tolist() for key, column in columns.items()}
        header = list(cells)
        rows.append(zip(*cells.values(), strict=True))
    return as_csv(header or ["class"], (row for part in rows for row in part))


def classification_text(result: Classification, width: int = WIDTH) -> str:
    def figures(row: Mapping[str, float]) -> list[str]:
        return [percent(row[key]) for key in ("ap_11_point", "ap_all_point", "roc_auc")]

    protocol, rows = result.protocol, result.classes
    rule = rule_in_words("ap", protocol.ap)
    if protocol.recall_grid != "step":
        rule += f", {rule_in_words('recall_grid', protocol.recall_grid)}"
    heading = {
        "Protocol": f"{protocol.name}{', changed' if protocol.departures else ''}: {rule}",
        "Labels": result.inputs["ground_truth"],
        "Results": result.inputs["detections"],
    }
    table = Table(
        header=["class", "positives", "scored", "11-point AP", "all-point AP", "ROC-AUC"],
        rows=[
            [name, f"{row.objects:,}", f"{row.detections:,}", *figures(vars(row))]
            for name, row in rows.items()
        ],
        footer=[["mean", "", "", *figures(result.means)]],
    )
    scored = [row for row in rows.values() if row.objects]
    overall = balance(sum(row.objects for row in scored), sum(row.negatives for row in scored))
    blocks = [
        labelled(heading, width),
        as_text(table, width),
        *(paragraph(notice.message, width) for notice in overall if notice.kind == "imbalanced"),
        f"mAP {percent(result.map)}",
    ]
    return "\n\n".join(blocks)


def classification_csv(result: Classification) -> str:
    """One row for each class, then the means in a row whose class is empty."""
    rows = [{"class": name, **row.to_dict()} for name, row in result.classes.items()]
    rows.append({key: result.means.get(key, "") for key in rows[0]})
    return as_csv(list(rows[0]), (list(row.values()) for row in rows))
