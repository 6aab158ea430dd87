"""voc-eval segment"""

from typing import Any

import click

from .options import SectionedCommand, input_option, rule_option
from .outputs import deliver, output_options


@click.command("segment", cls=SectionedCommand)
@click.argument("gt")
@click.argument("results")
@output_options(csv="each class's metrics as CSV", markdown="the table as Markdown")
@click.option(
    "--image-set",
    metavar="FILE|NAME",
    help="The images to score: a list, or a name such as val. Default: the set that the results "
    "folder names, else every true mask.",
)
@click.option(
    "--classes",
    metavar="FILE",
    help="Names for the masks' numbers, one on each line from 0, background included. Default: "
    "VOC's 21.",
)
@click.option(
    "--void", type=int, metavar="N", help="The value that marks pixels to leave out. Default: 255."
)
@click.option(
    "--competition",
    type=click.Choice(["comp5", "comp6"], case_sensitive=False),
    help="Which results to score, if RESULTS holds both.",
)
@rule_option("only_classes")
@click.option("--encoding", metavar="NAME", help="Of lists that are not UTF-8, such as cp1252.")
@input_option("accept")
def command(gt: str, results: str, **options: Any) -> None:
    """Score the VOC segmentation task: IoU for each class, and mIoU.

    GT is a VOC folder, a VOCdevkit or a folder of PNG masks, and RESULTS holds a PNG for each
    image. Either may be an archive. A pixel's class is its palette index or its grey value.

    \b
      voc-eval segment VOCdevkit/VOC2012 results.tar.gz
      voc-eval segment masks/ predictions/ --classes classes.txt
    """
    from ..report.tasks import segmentation_blocks, segmentation_csv
    from ..tasks.segmentation import segment

    result = segment(gt, results, **options)
    deliver(
        segmentation_blocks(result),
        result.warnings,
        json=result.to_dict,
        csv=lambda: segmentation_csv(result),
    )
