"""voc-eval evaluate"""

from typing import Any

import click

from .gates import enforce, gate_options
from .options import (
    PATH,
    SectionedCommand,
    bootstrap_options,
    input_options,
    rule_options,
    score_threshold_option,
)
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("evaluate", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det", type=PATH)
@click.option(
    "--name", metavar="TEXT", help="The model's name in tables. Default: the name of DET."
)
@bootstrap_options(
    "Add 95% confidence intervals, from N bootstrap resamples of the images. 1000 is usual."
)
@score_threshold_option(
    "Add precision, recall and F1 for the detections with a confidence score of S or more. AP "
    "does not change."
)
@output_options(
    csv="each class's metrics as CSV",
    markdown="the table as Markdown",
    latex="a LaTeX row for a paper's results table",
    curves="each class's PR curve as CSV",
)
@plot_option(
    pr="each class's PR curve",
    ap="a bar chart of each class's AP",
    f1="F1 against the score threshold",
    froc="recall against false positives per image",
)
@gate_options(
    fail_under="Fail if the mAP is below this value.",
    baseline="The --json report of an earlier run with the same ground truth and protocol. Fail "
    "if the mAP has dropped.",
    max_drop="How many points the mAP may drop below the baseline's. Default: 0.",
    strict="Fail on any warning.",
)
@rule_options
@input_options
def command(
    gt: str,
    det: str,
    name: str | None,
    bootstrap: int | None,
    seed: int,
    score_threshold: float | str | None,
    plots: list[Plot],
    fail_under: float | None,
    baseline: str | None,
    max_drop: float | None,
    strict: bool,
    **options: Any,
) -> None:
    """Score detections: the AP of each class, and the mAP.

    GT is the ground truth and DET is the detections. Each can be a folder, a file or an archive.
    Their formats are detected automatically.

    \b
    Examples:
      voc-eval evaluate VOCdevkit/VOC2007 results/
      voc-eval evaluate instances.json results.json
      voc-eval evaluate data.yaml runs/detect/val
    """
    if max_drop is not None and baseline is None:
        raise click.UsageError("--max-drop needs --baseline REPORT.json.")
    from ..report import evaluation as report
    from ..scoring.evaluation import evaluate

    result = evaluate(gt, det, **options)
    intervals = cut = gates = None
    if bootstrap:
        from ..analysis.bootstrap import confidence_intervals

        intervals = confidence_intervals(result, resamples=bootstrap, seed=seed)
        result.warnings += result._unaccepted(intervals.warnings)
    if score_threshold is not None:
        from ..analysis.detection_curves import counts_at

        cut = counts_at(result, score_threshold)
    marked = score_threshold if isinstance(score_threshold, float) else None
    result.warnings += result._unaccepted(write_plots(plots, result, threshold=marked))
    if strict or fail_under is not None or baseline is not None:
        from ..analysis.gates import check_gates

        gates = check_gates(
            result, fail_under=fail_under, baseline=baseline, max_drop=max_drop, strict=strict
        )

    def latex() -> str:
        from ..analysis.compare.model_names import named
        from ..report.latex import result_rows

        return result_rows(result, next(iter(named([det], [name]))), intervals)

    def curves() -> str:
        from ..analysis.detection_curves import class_curves
        from ..report.curves import points_csv

        return points_csv(class_curves(result))

    deliver(
        report.blocks(result, intervals, cut, name),
        result.warnings,
        gates=gates,
        json=lambda: report.to_dict(result, intervals, cut, name),
        csv=lambda: report.to_csv(result, intervals, cut),
        latex=latex,
        curves=curves,
    )
    enforce(gates)
