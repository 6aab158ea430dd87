"""voc-eval thresholds"""

from dataclasses import replace
from typing import Any

import click

from .options import PATH, SectionedCommand, input_options, rule_options
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("thresholds", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det", type=PATH)
@click.option(
    "--beta", type=float, metavar="B", help="Maximise the F-score with this beta. Default: 1."
)
@click.option(
    "--precision",
    type=float,
    metavar="P",
    help="Maximise recall, with a precision of at least P (0 to 1).",
)
@click.option(
    "--recall",
    type=float,
    metavar="R",
    help="Maximise precision, with a recall of at least R (0 to 1).",
)
@click.option(
    "--fppi",
    type=float,
    metavar="N",
    help="Maximise recall, with at most N false positives per image.",
)
@output_options(csv="each threshold and its metrics as CSV")
@plot_option(
    goal="the chosen metric against the threshold",
    f1="the F-score against the threshold",
    froc="recall against false positives per image",
)
@rule_options
@input_options
def command(gt: str, det: str, plots: list[Plot], **options: Any) -> None:
    """Choose confidence thresholds for deployment.

    GT is the ground truth and DET is the detections.

    Finds the best threshold for each class, and the best single threshold for all classes. Keeping
    the detections with a score at or above a threshold gives exactly the counts shown. They are
    counted at the lowest IoU threshold.

    \b
    Examples:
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
