"""voc-eval submit"""

from typing import Any

import click

from .destinations import note_destination
from .options import PATH, SectionedCommand, detection_options, unlisted_images_option
from .outputs import deliver, output_options


@click.command("submit", cls=SectionedCommand)
@click.argument("det", type=PATH)
@click.option(
    "--image-set",
    type=PATH,
    metavar="FILE",
    required=True,
    help="The benchmark's images: a list such as test.txt, or a COCO image-info JSON file.",
)
@click.option(
    "-o",
    "--output",
    callback=note_destination,
    type=PATH,
    metavar="ARCHIVE",
    required=True,
    help="The archive to write: NAME.tar.gz for VOC, or NAME.zip for COCO.",
)
@click.option(
    "--year",
    type=click.IntRange(1000, 9999),
    metavar="YEAR",
    help="The benchmark's year. Default: the year in the names of the inputs, otherwise 2012 for "
    "VOC and 2017 for COCO.",
)
@click.option(
    "--competition",
    type=click.Choice(["comp1", "comp2", "comp3", "comp4", "comp5", "comp6"], case_sensitive=False),
    help="comp1 and comp2 are classification, comp3 and comp4 detection, comp5 and comp6 "
    "segmentation. Odd numbers are for models trained only on VOC trainval. Default: the one "
    "in the names of the results, otherwise comp4.",
)
@click.option(
    "--set",
    "set_name",
    metavar="NAME",
    help="The name of the image set. Default: the one in the names of the inputs, otherwise test "
    "for VOC and test-dev for COCO.",
)
@click.option(
    "--width-height",
    type=click.Choice(["continuous", "corner-difference"]),
    default="continuous",
    help="Whether a width is the true size of the bounding box (the default) or xmax - xmin.",
)
@click.option(
    "--iou-type",
    type=click.Choice(["bbox", "segm", "keypoints"]),
    help="The shapes to write in COCO results. Default: bounding boxes, with any masks or "
    "keypoints that DET contains.",
)
@output_options()
@unlisted_images_option
@click.option(
    "--unknown-classes",
    type=click.Choice(["skip"]),
    help="Skip classes that are not in the benchmark.",
)
@detection_options
def command(det: str, output: str, **options: Any) -> None:
    """Write an archive for an evaluation server.

    DET contains detections in any supported format, classification results for comp1 and comp2, or
    PNG masks for comp5 and comp6. No ground truth is needed.

    \b
    Examples:
      voc-eval submit results/ --image-set test.txt -o results.tar.gz
      voc-eval submit results.json --image-set image_info_test-dev2017.json \\
        -o detections_test-dev2017_mine_results.zip
      voc-eval submit masks/ --competition comp6 --image-set test.txt -o results.tar.gz
    """
    from ..report.tasks import submission_blocks
    from ..tasks.submission.writing import write_submission

    submission = write_submission(det, output, **options)
    deliver(submission_blocks(submission, output), submission.warnings, json=submission.to_dict)
