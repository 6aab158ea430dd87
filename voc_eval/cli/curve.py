"""voc-eval curve"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import click

from ..findings import Notice
from ..output import SCHEMA
from ..protocol import SWITCHES
from .destinations import destinations
from .options import SectionedCommand
from .outputs import Plot, deliver, output_options, plot_option, write_plots

if TYPE_CHECKING:
    from ..curves import Counts


def _four_counts(context: click.Context, option: click.Parameter, text: str | None) -> list[int]:
    if text is None:
        return []
    cells = [cell.strip() for cell in text.split(",")]
    if len(cells) != 4 or not all(map(str.isdecimal, cells)):
        raise click.BadParameter("Give four whole numbers, as in 90,10,10,999890.")
    return list(map(int, cells))


@click.command("curve", cls=SectionedCommand)
@click.argument("scores", required=False)
@click.option("--threshold", type=float, metavar="S", help="Count the items that score S or more.")
@click.option("--top", type=click.IntRange(0), metavar="N", help="Count the best N items.")
@click.option("--table", is_flag=True, help="Show the counts from top-1 to the end, or to --top.")
@click.option(
    "--counts",
    metavar="TP,FP,FN,TN",
    callback=_four_counts,
    help="Give the rates of this confusion matrix, in place of reading SCORES.",
)
@click.option("--beta", type=float, default=1.0, metavar="B", help="Of the F-score. Default: 1.")
@click.option(
    "--points",
    type=click.Choice(["per-item", "per-score"]),
    default="per-score",
    help="Whether AP, --table and --csv have a point for each score (the default) or each item.",
)
@click.option(
    "--recall-grid",
    type=click.Choice(list(SWITCHES["recall_grid"])),
    default="exact",
    help="The 11 recall levels: as NumPy and Octave, as MATLAB, or k/10 (the default).",
)
@click.option("--positive", metavar="LABEL", help="The positive label; all others are negative.")
@click.option("--encoding", metavar="NAME", help="Of a file that is not UTF-8, such as cp1252.")
@output_options(csv="the curve's points as CSV")
@plot_option(roc="ROC beside PR", pr="PR alone", f1="the F-score against the threshold")
def command(
    scores: str | None,
    threshold: float | None,
    top: int | None,
    table: bool,
    counts: list[int],
    beta: float,
    points: Literal["per-score", "per-item"],
    recall_grid: str,
    positive: str | None,
    encoding: str | None,
    plots: list[Plot],
) -> None:
    """PR and ROC of any ranked list.

    SCORES is a table with the columns score and label. A label is 1 or 0, 1 or -1, true or false,
    or yes or no.

    \b
      voc-eval curve scores.csv --top 5 --plot curves.png
      voc-eval curve --counts 90,1910,10,997990
    """
    from ..curves import Counts, RankedList
    from ..curves.score_table import read_score_table
    from ..report import curves as report

    Counts(0, 0, 0).f_beta(beta)  # a bad beta is refused before the file is read
    if scores is None or counts:
        of_a_list = {scores, threshold, top} != {None} or table or plots or "csv" in destinations()
        if not counts or of_a_list:
            raise click.UsageError("Give either SCORES, or --counts with only --beta and --json.")
        return _bare_counts(Counts(*counts), beta)

    given = read_score_table(scores, positive, encoding)
    ranked = RankedList(given.score, given.label, recall_grid=recall_grid, points=points)
    curve, notices = ranked._points, [*given.warnings, *ranked.warnings]
    kept: dict[str, Counts] = {}
    more: dict[str, Any] = {"beta": beta}
    if threshold is not None:
        kept[f"score >= {threshold}"] = at = ranked.at(threshold)
        more["at_threshold"] = {"threshold": threshold, **_rates(at, beta)}
    if top is not None:
        kept[f"top {top:,}"] = at = ranked.top(top)
        more["at_top"] = {"top": top, **_rates(at, beta)}
        notices += ranked._cut_tie(top)
    listed = None
    if table:
        listed = curve if top is None else curve._take(curve.tp + curve.fp <= top)
    notices += write_plots(plots, ranked, beta=beta, threshold=threshold)

    def json() -> dict[str, Any]:
        rows = {} if listed is None else {"table": listed.to_dict()}
        return ranked.to_dict() | more | rows | _warnings(notices)

    deliver(
        report.blocks(ranked, scores, kept, listed, beta),
        notices,
        json=json,
        csv=lambda: report.points_csv(curve, beta),
    )


def _bare_counts(counts: "Counts", beta: float) -> None:
    from ..report.curves import counts_table

    report = {"schema": SCHEMA, "beta": beta, **_rates(counts, beta), **_warnings(counts.warnings)}
    table = counts_table({f"{counts.tp + counts.fp:,}": counts}, beta)
    deliver([table], counts.warnings, json=lambda: report)


def _rates(counts: "Counts", beta: float) -> dict[str, Any]:
    return counts.to_dict() | {"f_beta": counts.f_beta(beta)}


def _warnings(notices: Iterable[Notice]) -> dict[str, Any]:
    return {"warnings": [notice.to_dict() for notice in notices]}
