"""voc-eval submit"""

from typing import Any

import click

from .destinations import note_destination
from .options import SectionedCommand, detection_options, unlisted_images_option
from .outputs import deliver, output_options


@click.command("submit", cls=SectionedCommand)
@click.argument("det")
@click.option(
    "--image-set",
    metavar="FILE",
    required=True,
    help="The benchmark's images: a list such as test.txt, or a COCO image-info JSON.",
)
@click.option(
    "-o",
    "--output",
    callback=note_destination,
    metavar="ARCHIVE",
    required=True,
    help="NAME.tar.gz for the VOC archive, or NAME.zip for COCO results.",
)
@click.option(
    "--year",
    type=click.IntRange(1000, 9999),
    metavar="YEAR",
    help="Default: the one that the inputs name, or else 2012, or 2017 for COCO.",
)
@click.option(
    "--competition",
    type=click.Choice(["comp1", "comp2", "comp3", "comp4", "comp5", "comp6"], case_sensitive=False),
    help="1 and 2 are classification, 3 and 4 detection, 5 and 6 segmentation; odd means trained "
    "on VOC trainval alone. Default: the one that the results name, or else comp4.",
)
@click.option(
    "--set",
    "set_name",
    metavar="NAME",
    help="Default: the one that the inputs name, or else test, or test-dev for COCO.",
)
@click.option(
    "--width-height",
    type=click.Choice(["continuous", "corner-difference"]),
    default="continuous",
    help="Whether a width is the box's true size (the default), or xmax - xmin.",
)
@click.option(
    "--iou-type",
    type=click.Choice(["bbox", "segm", "keypoints"]),
    help="What COCO results hold beside the boxes. Default: the masks or keypoints that the "
    "results have.",
)
@output_options()
@unlisted_images_option
@click.option(
    "--unknown-classes",
    type=click.Choice(["skip"]),
    help="Leave out classes that the benchmark lacks.",
)
@detection_options
def command(det: str, output: str, **options: Any) -> None:
    """Write an archive for an evaluation server.

    DET holds detections in any format, classification results for comp1 and comp2, or PNG masks
    for comp5 and comp6. No labels are needed.

    \b
      voc-eval submit results/ --image-set test.txt -o results.tar.gz
      voc-eval submit results.json --image-set image_info_test-dev2017.json \\
        -o detections_test-dev2017_mine_results.zip
      voc-eval submit masks/ --competition comp6 --image-set test.txt -o results.tar.gz
    """
    from ..report.tasks import submission_blocks
    from ..tasks.submission.writing import write_submission

    submission = write_submission(det, output, **options)
    deliver(submission_blocks(submission, output), submission.warnings, json=submission.to_dict)
