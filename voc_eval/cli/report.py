"""voc-eval report"""

from typing import Any

import click

from ..progress import announce
from .destinations import note_destination
from .options import PATH, SectionedCommand, bootstrap_options, input_options, rule_options
from .outputs import deliver, output_options


@click.command("report", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det", type=PATH)
@click.argument("det_b", required=False, type=PATH)
@click.option(
    "-o",
    "--output",
    callback=note_destination,
    default="report.html",
    type=PATH,
    metavar="FILE|-",
    help="The HTML file to write. Default: report.html.",
)
@click.option(
    "--no-gallery",
    is_flag=True,
    help="Leave out the gallery, so that the page contains no part of any image.",
)
@bootstrap_options(
    "The number of bootstrap resamples for the comparison with DET_B. Default: 1000.", default=1000
)
@output_options()
@rule_options
@input_options
def command(
    gt: str,
    det: str,
    det_b: str | None,
    output: str,
    no_gallery: bool,
    bootstrap: int,
    seed: int,
    **options: Any,
) -> None:
    """Write an HTML page with every metric and analysis.

    GT is the ground truth and DET is the detections. Give DET_B to add a comparison with a second
    model.

    The page is one file that works offline. It shows each class's curves, thresholds and error
    costs, the confusion matrix, and the mAP under other protocols. If the images are available, it
    also shows the worst errors.

    \b
    Examples:
      voc-eval report VOCdevkit/VOC2007 results/ -o report.html
      voc-eval report instances.json a.json b.json --images val2017/
    """
    from ..analysis.compare import evaluate_both
    from ..report.page import html_report
    from ..scoring.evaluation import evaluate

    if det_b is None:
        a, b = evaluate(gt, det, **options), None
    else:
        a, b = evaluate_both(gt, det, det_b, **options)
    report = html_report(a, b, gallery=not no_gallery, resamples=bootstrap, seed=seed)
    deliver(
        report._analyses.blocks(), report.warnings, json=report.to_dict, output=lambda: report.html
    )
    if output != "-":
        announce(f"Wrote {output} ({len(report.html) / 1e6:.2f} MB)")
