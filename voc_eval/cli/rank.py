"""voc-eval rank"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from .console import complain
from .destinations import destinations
from .gates import enforce, gate_options
from .options import PATH, SectionedCommand, bootstrap_options, input_options, rule_options
from .outputs import Plot, deliver, output_options, plot_option, unaccepted, write_plots


def _split(text: str) -> tuple[str | None, str]:
    """Split NAME=PATH. Either may hold an equals sign, as in runs/lr=0.1."""
    if "=" not in text or os.path.lexists(text):
        return None, text
    splits = [(text[:at], text[at + 1 :]) for at, char in enumerate(text) if char == "="]
    missing = (None, text) if os.path.dirname(splits[0][0]) else splits[0]  # noqa: PTH120
    return next((split for split in splits if os.path.lexists(split[1])), missing)


def _by_name(context: click.Context, _: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    from ..analysis.compare.model_names import named

    splits = [_split(text) for text in given]
    if not all(path for _, path in splits):  # an empty path would mean the working folder
        raise click.BadParameter("A model's path is empty.")
    return named([path for _, path in splits], [name for name, _ in splits])


@click.command("rank", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument(
    "models", metavar="[NAME=]DET...", nargs=-1, required=True, callback=_by_name, type=PATH
)
@bootstrap_options("The number of bootstrap resamples. Default: 1000.", default=1000)
@output_options(
    csv="a row for each model as CSV",
    markdown="the tables as Markdown",
    latex="a LaTeX table for a paper, with the best values in bold",
)
@click.option(
    "--latex-intervals", is_flag=True, help="Add the 95% confidence intervals to the LaTeX table."
)
@plot_option(pr="each model's PR curve", map="each model's mAP with its confidence interval")
@gate_options(strict="Fail on any warning, including a model that cannot be scored.")
@rule_options
@input_options
def command(
    gt: str,
    models: dict[str, str],
    bootstrap: int,
    seed: int,
    latex_intervals: bool,
    plots: list[Plot],
    strict: bool,
    **options: Any,
) -> None:
    """Rank many models, and test which differences are significant.

    GT is the ground truth, and each DET is the detections of one model. A model without a NAME is
    named after the part of its path that differs from the others.

    All models are scored on the same images, classes and bootstrap resamples. A model that cannot
    be scored is listed with the reason, and the others are still ranked. The exit status is 1 only
    if no model can be scored.

    \b
    Examples:
      voc-eval rank VOCdevkit/VOC2007 runs/*/results --latex table.tex
      voc-eval rank instances.json Baseline=a.json Ours=b.json
    """
    if latex_intervals and "latex" not in destinations():
        raise click.UsageError("--latex-intervals needs --latex.")
    from ..analysis.compare.leaderboard import rank
    from ..analysis.gates import judge
    from ..report.comparison import leaderboard_blocks, leaderboard_csv
    from ..report.latex import leaderboard_table

    board = rank(gt, models, resamples=bootstrap, seed=seed, **options)
    if board.models:
        board = replace(board, warnings=(*board.warnings, *unaccepted(write_plots(plots, board))))
    last = board.models[-1].map if board.models else float("nan")  # undefined if any is
    gates = judge(last, board.warnings, strict=strict)
    deliver(
        leaderboard_blocks(board),
        board.warnings,
        gates=gates,
        json=board.to_dict,
        csv=lambda: leaderboard_csv(board),
        latex=lambda: leaderboard_table(board, latex_intervals),
    )
    if not board.models:
        for name, error in board.refused.items():
            complain("error", f"{name}: {error}")
        click.get_current_context().exit(1)
    enforce(gates)
