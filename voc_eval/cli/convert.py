"""voc-eval convert"""

from typing import Any

import click

from ..output import counted
from .options import PATH, SectionedCommand, input_options, rule_option
from .outputs import deliver


@click.command("convert", cls=SectionedCommand)
@click.argument("source", type=PATH)
@click.option(
    "--to",
    type=click.Choice(["coco", "voc-xml", "yolo", "csv", "voc-results"]),
    required=True,
    help="The format to write.",
)
@click.option(
    "-o",
    "--output",
    "path",
    type=PATH,
    metavar="PATH",
    required=True,
    help="Where to write: a file for coco and csv, or a new folder for the other formats.",
)
@click.option(
    "--truth",
    type=PATH,
    metavar="GT",
    help="The ground truth. It is needed if SOURCE contains detections.",
)
@rule_option("iou_type")
@input_options
def command(source: str, to: str, path: str, truth: str | None, **options: Any) -> None:
    """Convert ground truth or detections to another format.

    The converted files give the same mAP as SOURCE. If the new format cannot store something that
    affects the mAP, the conversion is refused.

    \b
    Examples:
      voc-eval convert VOCdevkit/VOC2007 --image-set test --to coco -o gt.json
      voc-eval convert results/ --truth VOCdevkit/VOC2007 --to coco -o results.json
    """
    from ..conversion import converted

    side, warnings = converted(source, to, path, truth, options)
    words = f"Wrote {path}: {len(side):,} boxes in {counted(len(side.image_ids), 'image')}."
    deliver([words], warnings, json=dict)
