"""voc-eval explain"""

from typing import Any

import click

from .options import SectionedCommand, input_options, rule_options
from .outputs import deliver, output_options


@click.command("explain", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det")
@click.option(
    "--target",
    metavar="NUMBER|FILE",
    help="Find the rules that give this: a number as a paper prints it (72.1, 0.7214), or a JSON"
    " or CSV file of per-class APs.",
)
@output_options()
@rule_options
@input_options
def command(gt: str, det: str, target: str | None, **options: Any) -> None:
    """Show why evaluators disagree on these detections.

    Gives the mAP under every preset, what each single rule is worth, and how far the order of tied
    scores can move it.

    \b
      voc-eval explain VOCdevkit/VOC2007 results/ --target 67.98
    """
    from ..analysis.explain import explain
    from ..report.explanation import blocks
    from ..scoring.evaluation import evaluate

    explanation = explain(evaluate(gt, det, **options), target, encoding=options["encoding"])
    deliver(blocks(explanation), explanation.warnings, json=explanation.to_dict)
