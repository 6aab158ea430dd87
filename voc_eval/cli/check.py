"""voc-eval check"""

from typing import Any

import click

from .options import SectionedCommand, input_options, rule_option
from .outputs import deliver, output_options


@click.command("check", cls=SectionedCommand)
@click.argument("gt")
@click.argument("det", required=False)
@output_options()
@rule_option("iou_type")
@input_options
def command(gt: str, det: str | None, **options: Any) -> None:
    """List every problem in the files.

    The exit status is 1 if there is one that would stop `evaluate`. Warnings alone give 0.
    Given a submission and its --image-set, it finds what would waste an upload.

    \b
      voc-eval check Annotations/
      voc-eval check VOCdevkit/VOC2007 results/
      voc-eval check results.tar.gz --image-set test.txt
    """
    from ..loading.inspection import inspect
    from ..report.tasks import inspection_blocks
    from ..scoring.evaluation import protocol_for, score
    from ..tasks.submission.checking import check_submission, is_submission

    if det is None and is_submission(gt):
        given = {name: value for name, value in options.items() if value is not None}
        if "image_set" not in given or given.keys() - {"image_set", "classes", "images"}:
            raise click.UsageError(
                f"{gt} holds results. To check it as a submission, give --image-set FILE, and no "
                "reading flag but --classes and --images. Otherwise name the ground truth first."
            )
        inspection = check_submission(gt, **given)
    else:

        def score_by_default(truth: Any, detections: Any) -> None:
            chosen = protocol_for(truth, detections, None, {"iou_type": options["iou_type"]})
            score(truth, detections, *chosen, tolerated=())

        inspection = inspect(gt, det, score_by_default, **options)
    deliver(inspection_blocks(inspection), (), json=inspection.to_dict)
    if inspection.refusals:
        click.get_current_context().exit(1)
