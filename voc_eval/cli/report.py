"""voc-eval report"""

from typing import Any

import click

from ..progress import announce
from .console import width
from .destinations import OutputOption
from .options import SectionedCommand, input_options, rule_options
from .outputs import as_json, deliver, json_option
from .resampling import bootstrap_options


@click.command("report", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det")
@click.argument("det_b", required=False)
@click.option(
    "-o",
    "--output",
    cls=OutputOption,
    default="report.html",
    metavar="FILE|-",
    help="Where the page goes. Default: report.html.",
)
@click.option("--no-gallery", is_flag=True, help="Put no part of any picture into the page.")
@bootstrap_options("The number of resamples that compare DET_B. Default: 1000.", default=1000)
@json_option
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
    json_file: str | None,
    **options: Any,
) -> None:
    """Put every figure and analysis on one HTML page.

    The file needs no network or server. It has each class's curves, thresholds and error costs,
    the confusion matrix, what other evaluators would say and, where the pictures are at hand, the
    worst mistakes. It is about DET; DET_B adds the comparison of the two.

    \b
      voc-eval report VOCdevkit/VOC2007 results/ -o report.html
      voc-eval report instances.json a.json b.json --protocol coco --images val2017/
    """
    from ..analysis.compare import evaluate_both
    from ..report.page import html_report
    from ..scoring.evaluation import evaluate

    a, b = (
        (evaluate(gt, det, **options), None)
        if det_b is None
        else evaluate_both(gt, det, det_b, **options)
    )
    report = html_report(a, b, gallery=not no_gallery, resamples=bootstrap, seed=seed)
    deliver(
        lambda: report._findings.to_text(width()),
        report.warnings,
        (output, lambda: report.html),
        (json_file, lambda: as_json(report.to_dict())),
    )
    if output != "-":
        announce(f"Wrote {output} ({len(report.html) / 1e6:.2f} MB)")
