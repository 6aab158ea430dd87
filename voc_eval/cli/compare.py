"""voc-eval compare"""

from typing import Any

import click

from .gates import enforce, gate_options
from .options import PATH, SectionedCommand, bootstrap_options, input_options, rule_options
from .outputs import deliver, output_options


@click.command("compare", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det_a", type=PATH)
@click.argument("det_b", type=PATH)
@bootstrap_options("The number of bootstrap resamples. Default: 1000.", default=1000)
@output_options(csv="each class's metrics as CSV", markdown="the table as Markdown")
@gate_options(
    fail_under="Fail if B's mAP is below this value.",
    max_drop="Fail if B's mAP is more than this many points below A's.",
    strict="Fail on any warning.",
)
@rule_options
@input_options
def command(
    gt: str,
    det_a: str,
    det_b: str,
    bootstrap: int,
    seed: int,
    fail_under: float | None,
    max_drop: float | None,
    strict: bool,
    **options: Any,
) -> None:
    """Test whether model B is better than model A.

    GT is the ground truth. DET_A and DET_B are the detections of the two models.

    Reports B minus A for the mAP and for each class, with 95% confidence intervals from a paired
    bootstrap over the images. The verdict is corrected for testing many classes.

    \b
    Example:
      voc-eval compare VOCdevkit/VOC2007 baseline/ candidate/
    """
    from ..analysis.compare import compare, evaluate_both
    from ..analysis.gates import check_limits, judge
    from ..report.comparison import comparison_blocks, comparison_csv, comparison_facts

    check_limits(fail_under, max_drop)
    a, b = evaluate_both(gt, det_a, det_b, **options)
    found = compare(a, b, resamples=bootstrap, seed=seed)
    before = None if max_drop is None else a.map
    gates = judge(b.map, found.warnings, fail_under, before, max_drop, strict)
    deliver(
        comparison_blocks(found, comparison_facts(a, b, found)),
        found.warnings,
        gates=gates,
        json=found.to_dict,
        csv=lambda: comparison_csv(found),
    )
    enforce(gates)
