"""voc-eval segment"""

from typing import Any

import click

from .console import width
from .options import SectionedCommand, rule_option
from .outputs import as_json, deliver, json_option, output_option


@click.command("segment", cls=SectionedCommand)
@click.argument("gt")
@click.argument("results")
@json_option
@output_option("csv", "each class's figures as CSV")
@output_option("markdown", "the table as Markdown")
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
def command(
    gt: str,
    results: str,
    json_file: str | None,
    csv_file: str | None,
    markdown_file: str | None,
    **options: Any,
) -> None:
    """Score the VOC segmentation task: IoU for each class, and mIoU.

    GT is a VOC folder, a VOCdevkit or a folder of PNG masks, and RESULTS holds a PNG for each
    image. Either may be an archive. A pixel's class is its palette index or its grey value.

    \b
      voc-eval segment VOCdevkit/VOC2012 results.tar.gz
      voc-eval segment masks/ predictions/ --classes classes.txt
    """
    from ..report import segmentation as report
    from ..tasks.segmentation import segment

    result = segment(gt, results, **options)
    deliver(
        lambda: report.to_text(result, width()),
        result.warnings,
        (json_file, lambda: as_json(result.to_dict())),
        (csv_file, lambda: report.to_csv(result)),
        (markdown_file, lambda: report.to_markdown(result)),
    )
