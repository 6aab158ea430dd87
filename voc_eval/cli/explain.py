"""voc-eval explain"""

from typing import Any

import click

from .options import PATH, SectionedCommand, input_options, rule_options
from .outputs import deliver, output_options


@click.command("explain", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det", type=PATH)
@click.option(
    "--target",
    type=PATH,
    metavar="NUMBER|FILE",
    help="Find the rules that reproduce this result: an mAP as printed in a paper (72.1, 0.7214), "
    "or a JSON or CSV file of per-class APs.",
)
@output_options()
@rule_options
@input_options
def command(gt: str, det: str, target: str | None, **options: Any) -> None:
    """Show why evaluators give different mAPs.

    GT is the ground truth and DET is the detections.

    Reports the mAP under every preset protocol, how much each rule changes it, and how much the
    order of equal scores can change it.

    \b
    Example:
      voc-eval explain VOCdevkit/VOC2007 results/ --target 67.98
    """
    from ..analysis.explain import explain
    from ..report.explanation import blocks
    from ..scoring.evaluation import evaluate

    explanation = explain(evaluate(gt, det, **options), target, encoding=options["encoding"])
    deliver(blocks(explanation), explanation.warnings, json=explanation.to_dict)
