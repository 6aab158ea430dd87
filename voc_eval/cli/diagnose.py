"""voc-eval diagnose"""

from typing import Any

import click

from .options import SectionedCommand, input_options, rule_options, score_threshold_option
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("diagnose", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det")
@score_threshold_option(
    "The least score that the confusion matrix and the images' errors count. Default: the one"
    " that gives the highest F1."
)
@click.option(
    "--groups", metavar="FILE", help="A table of images and their groups: each gets its own AP."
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
    suspects="likely faults in the ground truth, likeliest first, as CSV",
    images_csv="a row for every image, with its errors, as CSV",
)
@plot_option(
    errors="the cost of each kind of error",
    confusion="the confusion matrix",
    calibration="precision against the score",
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
    """Say what each kind of error costs.

    Every false positive and miss gets a kind: class, location, both, duplicate, background or
    missed. Its cost is the AP that fixing it would gain, at the protocol's lowest IoU threshold.
    Also gives the confusion matrix, calibration, AP by object size, and the worst images.

    \b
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
