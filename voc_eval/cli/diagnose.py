"""voc-eval diagnose"""

from typing import Any

import click

from .options import PATH, SectionedCommand, input_options, rule_options, score_threshold_option
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("diagnose", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det", type=PATH)
@score_threshold_option(
    "The confidence threshold for the confusion matrix and the errors per image. Default: the one "
    "with the highest F1."
)
@click.option(
    "--groups",
    type=PATH,
    metavar="FILE",
    help="A table that assigns images to groups. AP is reported for each group.",
)
@click.option(
    "--worst",
    type=click.IntRange(0),
    default=10,
    metavar="N",
    help="How many of the worst images to list. Default: 10.",
)
@output_options(
    csv="every detection and missed object, with its outcome, as CSV",
    confusion="the confusion matrix as CSV",
    suspects="likely label errors in the ground truth, most likely first, as CSV",
    images_csv="the errors of each image as CSV",
)
@plot_option(
    errors="the cost of each kind of error",
    confusion="the confusion matrix",
    calibration="precision against the confidence score",
)
@rule_options
@input_options
def command(
    gt: str,
    det: str,
    score_threshold: float | str | None,
    groups: str | None,
    worst: int,
    plots: list[Plot],
    **options: Any,
) -> None:
    """Show how much mAP each kind of error costs.

    GT is the ground truth and DET is the detections.

    Each false positive and missed object is assigned a kind of error: class, location, both,
    duplicate, background or missed. The cost of a kind is the AP gained by fixing it, at the
    protocol's lowest IoU threshold. Also reports the confusion matrix, calibration, AP by object
    size and the worst images.

    \b
    Examples:
      voc-eval diagnose VOCdevkit/VOC2007 results/ --csv boxes.csv
      voc-eval diagnose data.yaml predictions.json --suspects suspects.csv
      voc-eval diagnose instances.json results.json --protocol coco --iou 0.75
    """
    from ..analysis.diagnose import diagnose
    from ..report import diagnosis as report
    from ..scoring.evaluation import evaluate

    result = evaluate(gt, det, **options)
    found = diagnose(
        result,
        score_threshold=score_threshold,
        groups=groups,
        worst=worst,
        encoding=options["encoding"],
    )
    deliver(
        report.blocks(result, found),
        (*found.warnings, *write_plots(plots, found)),
        json=found.to_dict,
        csv=lambda: report.boxes_csv(result, found),
        confusion=lambda: report.confusion_csv(found.confusion),
        images_csv=lambda: report.images_csv(found),
        suspects=lambda: report.suspects_csv(found),
    )
