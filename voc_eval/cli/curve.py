"""voc-eval curve"""

from typing import TYPE_CHECKING, Any

import click

from ..findings import Notice
from ..output import SCHEMA
from ..protocol import SWITCHES
from .console import width
from .options import SectionedCommand
from .outputs import as_json, deliver, json_option, output_option
from .plots import Plot, plot_option, write_plots

if TYPE_CHECKING:
    from ..curves import Counts


def _four_counts(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    cells = [] if text is None else [cell.strip() for cell in text.split(",")]
    if text is not None and not (len(cells) == 4 and all(map(str.isdecimal, cells))):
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
    default="per-item",
    help="Whether --table and --csv have a point after each item (the default) or each score.",
)
@click.option(
    "--recall-grid",
    type=click.Choice(list(SWITCHES["recall_grid"])),
    default="exact",
    help="The 11 recall levels: as NumPy and Octave, as MATLAB, or k/10 (the default).",
)
@click.option("--positive", metavar="LABEL", help="The positive label; all others are negative.")
@click.option("--encoding", metavar="NAME", help="Of a file that is not UTF-8, such as cp1252.")
@json_option
@output_option("csv", "the curve's points as CSV")
@plot_option(roc="ROC beside PR", pr="PR alone", f1="the F-score against the threshold")
def command(
    scores: str | None,
    threshold: float | None,
    top: int | None,
    table: bool,
    counts: list[int],
    beta: float,
    points: str,
    recall_grid: str,
    positive: str | None,
    encoding: str | None,
    json_file: str | None,
    csv_file: str | None,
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
        if not counts or {scores, threshold, top, csv_file} != {None} or table or plots:
            raise click.UsageError("Give either SCORES, or --counts with only --beta and --json.")
        return _bare_counts(Counts(*counts), beta, json_file)

    given = read_score_table(scores, positive, encoding)
    ranked = RankedList(given.score, given.label, recall_grid=recall_grid)
    curve = ranked.per_item if points == "per-item" else ranked.per_score
    shown = curve if top is None else curve._take(curve.tp + curve.fp <= top)
    notices = [*given.warnings, *ranked.warnings]
    rows: dict[str, Counts] = {}
    more: dict[str, Any] = {"beta": beta}
    if threshold is not None:
        rows[f"score >= {threshold}"] = at = ranked.at(threshold)
        more["at_threshold"] = {"threshold": threshold, **_entry(at, beta)}
    if top is not None:
        rows[f"top {top:,}"] = at = ranked.top(top)
        more["at_top"] = {"top": top, **_entry(at, beta)}

    def text() -> str:
        blocks = [report.list_text(ranked, scores, width())]
        blocks += [report.counts_text(rows, beta, width())] if rows else []
        blocks += [report.top_table(shown, beta)] if table else []
        return "\n\n".join(blocks)

    def json() -> str:
        listed = {"table": shown.to_dict()} if table else {}
        return as_json(ranked.to_dict() | more | listed | _warnings(notices))

    notices += write_plots(plots, ranked, beta=beta, threshold=threshold)
    deliver(text, notices, (json_file, json), (csv_file, lambda: report.points_csv(curve, beta)))


def _bare_counts(counts: "Counts", beta: float, json_file: str | None) -> None:
    from ..report.curves import counts_text

    report = {"schema": SCHEMA, "beta": beta, **_entry(counts, beta), **_warnings(counts.warnings)}
    deliver(
        lambda: counts_text({f"{counts.tp + counts.fp:,}": counts}, beta, width()),
        counts.warnings,
        (json_file, lambda: as_json(report)),
    )


def _entry(counts: "Counts", beta: float) -> Any:
    return counts.to_dict() | {"f_beta": counts.f_beta(beta)}


def _warnings(notices: "list[Notice] | tuple[Notice, ...]") -> dict[str, Any]:
    return {"warnings": [notice.to_dict() for notice in notices]}
