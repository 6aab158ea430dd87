"""voc-eval segment"""

from typing import Any

import click

from .options import PATH, SectionedCommand, input_option, rule_option
from .outputs import deliver, output_options


@click.command("segment", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("results", type=PATH)
@output_options(csv="each class's metrics as CSV", markdown="the table as Markdown")
@click.option(
    "--image-set",
    type=PATH,
    metavar="FILE|NAME",
    help="The images to score: a file that lists them, or a name such as val. Default: the set in "
    "the name of the results folder, otherwise every ground-truth mask.",
)
@click.option(
    "--classes",
    type=PATH,
    metavar="FILE",
    help="The class names, one per line, starting with pixel value 0 and including the "
    "background. Default: VOC's 21 classes.",
)
@click.option(
    "--void",
    type=int,
    metavar="N",
    help="The ground-truth value of pixels to ignore. Default: 255.",
)
@click.option(
    "--competition",
    type=click.Choice(["comp5", "comp6"], case_sensitive=False),
    help="Which results to score if RESULTS contains both.",
)
@rule_option("only_classes")
@click.option(
    "--encoding", metavar="NAME", help="The encoding of lists that are not UTF-8, such as cp1252."
)
@input_option("accept")
def command(gt: str, results: str, **options: Any) -> None:
    """Score VOC segmentation: the IoU of each class, and the mIoU.

    GT is a VOC folder, a VOCdevkit or a folder of PNG masks. RESULTS contains one PNG per image.
    Either can be an archive. A pixel's class is its palette index or its grey value.

    \b
    Examples:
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
