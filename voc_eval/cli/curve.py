"""voc-eval curve"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import click

from ..findings import Notice
from ..output import SCHEMA
from ..protocol import SWITCHES
from .destinations import destinations
from .options import PATH, SectionedCommand
from .outputs import Plot, deliver, output_options, plot_option, write_plots

if TYPE_CHECKING:
    from ..curves import Counts


def _four_counts(context: click.Context, option: click.Parameter, text: str | None) -> list[int]:
    if text is None:
        return []
    cells = [cell.strip() for cell in text.split(",")]
    if len(cells) != 4 or not all(map(str.isdecimal, cells)):
        raise click.BadParameter("Give four whole numbers, such as 90,10,10,999890.")
    return list(map(int, cells))


@click.command("curve", cls=SectionedCommand)
@click.argument("scores", required=False, type=PATH)
@click.option(
    "--threshold",
    type=float,
    metavar="S",
    help="Show the confusion matrix when items with a score of S or more are kept.",
)
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help="Show the confusion matrix when the N highest-scoring items are kept.",
)
@click.option(
    "--table", is_flag=True, help="Show the counts at every rank, down to --top if it is given."
)
@click.option(
    "--counts",
    metavar="TP,FP,FN,TN",
    callback=_four_counts,
    help="Compute the metrics of this confusion matrix instead of reading SCORES.",
)
@click.option(
    "--beta", type=float, default=1.0, metavar="B", help="The beta of the F-score. Default: 1."
)
@click.option(
    "--points",
    type=click.Choice(["per-item", "per-score"]),
    default="per-score",
    help="Whether AP, --table and --csv use one point per distinct score (the default) or one per "
    "item.",
)
@click.option(
    "--recall-grid",
    type=click.Choice(list(SWITCHES["recall_grid"])),
    default="exact",
    help="How the 11 recall levels are rounded: as in NumPy and Octave (step), as in MATLAB "
    "(two-ended), or as k/10 (exact, the default).",
)
@click.option(
    "--positive",
    metavar="LABEL",
    help="The label of the positive items. All other labels are negative.",
)
@click.option(
    "--encoding", metavar="NAME", help="The encoding of SCORES if it is not UTF-8, such as cp1252."
)
@output_options(csv="the curve's points as CSV")
@plot_option(
    roc="the ROC and PR curves side by side",
    pr="the PR curve",
    f1="the F-score against the threshold",
)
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
    """Compute precision-recall (PR) and ROC curves from scores.

    SCORES is a table with the columns score and label. The labels can be 1 and 0, 1 and -1, true
    and false, or yes and no.

    \b
    Examples:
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
            raise click.UsageError(
                "Give either SCORES or --counts. With --counts, only --beta and --json are allowed."
            )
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
