"""voc-eval check"""

from typing import Any

import click

from .options import PATH, SectionedCommand, input_options, rule_option
from .outputs import deliver, output_options


@click.command("check", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det", required=False, type=PATH)
@output_options()
@rule_option("iou_type")
@input_options
def command(gt: str, det: str | None, **options: Any) -> None:
    """List every problem in the input files.

    GT is the ground truth and DET is the detections. To check a submission before you upload it,
    give the archive as GT, with its --image-set.

    The exit status is 1 if a problem would stop `evaluate`, and 0 if there are only warnings.

    \b
    Examples:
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
                f"{gt} contains results. To check it as a submission, give --image-set FILE; the "
                "only other options allowed are --classes and --images. To check it as "
                "detections, give the ground truth first."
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
