"""The report of a ranked list, and the points of curves as CSV."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from ..curves import Counts, Curve, RankedList
from .blocks import Blocks, Facts, Table, percent
from .data_files import as_csv

_GRIDS = {"exact": "exact tenths", "step": "the step grid", "two-ended": "the two-ended grid"}


def blocks(
    ranked: RankedList, source: str, kept: Mapping[str, Counts], points: Curve | None, beta: float
) -> Blocks:
    """Report the list's metrics, the counts of what is `kept`, and those after each point."""
    items = f"{len(ranked):,} items: {ranked.positives:,} positive, {ranked.negatives:,} negative"
    metrics = {
        f"11-point AP, on {_GRIDS[ranked.recall_grid]}": ranked.ap_11_point,
        "all-point AP": ranked.ap_all_point,
        "PR-AUC": ranked.pr_auc,
        "ROC-AUC": ranked.roc_auc,
    }
    yield Facts({"Scores": f"{source}, {items}"})
    yield Table(["metric", "%"], [[name, percent(value)] for name, value in metrics.items()])
    if kept:
        yield counts_table(kept, beta)
    if points is not None:
        tops = zip((points.tp + points.fp).tolist(), points.threshold.tolist(), strict=True)
        rows = [
            [f"{top:,}", repr(score), *_cells(points._after(n), beta)]
            for n, (top, score) in enumerate(tops, 1)
        ]
        yield Table(["top", "score", *_header(beta)], rows, text_columns=0)


def counts_table(kept: Mapping[str, Counts], beta: float) -> Table:
    """Return one confusion matrix in each row, with its rates."""
    rows = [[name, *_cells(counts, beta)] for name, counts in kept.items()]
    return Table(["kept", *_header(beta)], rows)


def _header(beta: float) -> list[str]:
    return ["TP", "FP", "FN", "TN", "precision", "recall", "FPR", f"F{beta:g}"]


def _cells(c: Counts, beta: float) -> list[str]:
    rates = percent(c.precision), percent(c.recall), _small(c.fpr), percent(c.f_beta(beta))
    return [*(f"{count:,}" for count in (c.tp, c.fp, c.fn, c.tn)), *rates]


def _small(fraction: float) -> str:
    """Show three digits even of a tiny percentage, as a rate among many negatives is."""
    if not 0 < fraction < 0.01:
        return percent(fraction)
    return percent(fraction, -int(f"{fraction:.2e}".partition("e")[2]))


def points_csv(curves: Mapping[str, Curve] | Curve, beta: float = 1) -> str:
    """Write a row for each point, after a column with the class if there are classes."""
    header = ["class"]
    parts: list[Iterable[Any]] = []
    for name, curve in curves.items() if isinstance(curves, Mapping) else [(None, curves)]:
        columns = curve.columns() | ({} if beta == 1 else {"f_beta": curve.f_beta(beta)})
        cells = {} if name is None else {"class": [name] * len(curve)}
        cells |= {key: column.tolist() for key, column in columns.items()}
        header = list(cells)
        parts.append(zip(*cells.values(), strict=True))
    return as_csv(header, chain(*parts))
