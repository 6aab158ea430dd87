"""voc-eval diagnose"""

from typing import Any

import click

from .console import width
from .options import SectionedCommand, input_options, rule_options
from .outputs import as_json, deliver, json_option, output_option


@click.command("diagnose", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det")
@click.option(
    "--score-threshold",
    type=float,
    metavar="S",
    help="The least score that the confusion matrix and the worst images count. Default: the one"
    " that gives the highest F1.",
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
@json_option
@output_option("csv", "every detection and missed object, with its outcome, as CSV")
@output_option("confusion", "the confusion matrix as CSV")
@output_option("suspects", "likely faults in the ground truth, likeliest first, as CSV")
@rule_options
@input_options
def command(
    gt: str,
    det: str,
    score_threshold: float | None,
    groups: str | None,
    worst: int,
    json_file: str | None,
    csv_file: str | None,
    confusion_file: str | None,
    suspects_file: str | None,
    **options: Any,
) -> None:
    """Say what each kind of error costs.

    Every false positive and miss gets a kind: class, location, both, duplicate, background or
    missed. Its cost is the AP that fixing it would gain, at the protocol's lowest IoU threshold.
    Also gives the confusion matrix, AP by object size, and the worst images.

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
        lambda: report.to_text(result, found, width()),
        found.warnings,
        (json_file, lambda: as_json(found.to_dict())),
        (csv_file, lambda: report.boxes_csv(result, found)),
        (confusion_file, lambda: report.confusion_csv(found.confusion)),
        (suspects_file, lambda: report.suspects_csv(found)),
    )
