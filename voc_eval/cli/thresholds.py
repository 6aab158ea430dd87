"""voc-eval thresholds"""

from dataclasses import replace
from typing import Any

import click

from .options import SectionedCommand, input_options, rule_options
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("thresholds", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det")
@click.option("--beta", type=float, metavar="B", help="Seek the best F-beta. Default: F1.")
@click.option(
    "--precision", type=float, metavar="P", help="Seek a precision of P (0 to 1) or more."
)
@click.option("--recall", type=float, metavar="R", help="Seek a recall of R (0 to 1) or more.")
@click.option("--fppi", type=float, metavar="N", help="Allow N false positives per image.")
@output_options(csv="each cut-off and its metrics as CSV")
@plot_option(
    goal="what the goal measures, against the threshold",
    f1="the F-score against the threshold",
    froc="recall against false positives per image",
)
@rule_options
@input_options
def command(gt: str, det: str, plots: list[Plot], **options: Any) -> None:
    """Find the score cut-offs to deploy, per class and shared.

    Keeping the detections with a score at or above a cut-off gives exactly the counts shown. They
    are counted at the lowest IoU threshold.

    \b
      voc-eval thresholds VOCdevkit/VOC2007 results/
      voc-eval thresholds VOCdevkit/VOC2007 results/ --precision 0.9
    """
    from ..analysis.thresholds import Goal, choose_thresholds
    from ..report import thresholds as report
    from ..report.evaluation import facts
    from ..scoring.evaluation import evaluate

    goals = {kind: options.pop(kind) for kind in ("beta", "precision", "recall", "fppi")}
    Goal.among(**goals)  # a bad goal is refused before the files are read
    result = evaluate(gt, det, **options)
    chosen = choose_thresholds(result, **goals)
    drawn = write_plots(plots, result, threshold=chosen.shared.threshold, chosen=chosen)
    chosen = replace(chosen, warnings=(*chosen.warnings, *drawn))
    deliver(
        report.blocks(chosen, facts(result)),
        chosen.warnings,
        json=chosen.to_dict,
        csv=lambda: report.to_csv(chosen),
    )
