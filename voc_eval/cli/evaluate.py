"""voc-eval evaluate"""

from typing import Any

import click

from .gates import enforce, gate_options
from .options import (
    SectionedCommand,
    bootstrap_options,
    input_options,
    rule_options,
    score_threshold_option,
)
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("evaluate", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det")
@click.option("--name", metavar="TEXT", help="The model's name in tables. Default: that of DET.")
@bootstrap_options("Add 95% intervals, from N resamples of the images; 1000 is usual.")
@score_threshold_option(
    "Add precision, recall and F1 of the detections that score S or more. AP does not change."
)
@output_options(
    csv="each class's metrics as CSV",
    markdown="the table as Markdown",
    latex="a row for a paper's VOC table",
    curves="each class's PR curve as CSV",
)
@plot_option(
    pr="each class's PR curve",
    ap="AP as bars",
    f1="F1 against the score threshold",
    froc="recall against false positives per image",
)
@gate_options(
    fail_under="Fail if the mAP is lower.",
    baseline="The --json report of an earlier run, on the same ground truth and protocol.",
    max_drop="Fail if the mAP is further below the baseline's. Default: 0.",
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
    """Score detections: AP for each class, and mAP.

    GT is the ground truth and DET the detections: each a folder, a file or an archive, in any
    supported format.

    \b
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
