"""voc-eval report"""

from typing import Any

import click

from ..progress import announce
from .destinations import note_destination
from .options import SectionedCommand, bootstrap_options, input_options, rule_options
from .outputs import deliver, output_options


@click.command("report", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det")
@click.argument("det_b", required=False)
@click.option(
    "-o",
    "--output",
    callback=note_destination,
    default="report.html",
    metavar="FILE|-",
    help="Where the page goes. Default: report.html.",
)
@click.option("--no-gallery", is_flag=True, help="Put no part of any image into the page.")
@bootstrap_options("The number of resamples that compare DET_B. Default: 1000.", default=1000)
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
    """Put every metric and analysis on one HTML page.

    The file needs no network or server. It has each class's curves, thresholds and error costs,
    the confusion matrix, what other evaluators would say and, where the images are available, the
    worst mistakes. It is about DET; DET_B adds the comparison of the two.

    \b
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
