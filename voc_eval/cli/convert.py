"""voc-eval convert"""

from typing import Any

import click

from ..output import counted
from .options import SectionedCommand, input_options, rule_option
from .outputs import deliver


@click.command("convert", cls=SectionedCommand)
@click.argument("source")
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
    metavar="PATH",
    required=True,
    help="A file for coco and csv, and a new folder for the others.",
)
@click.option("--truth", metavar="GT", help="The ground truth, if SOURCE holds detections.")
@rule_option("iou_type")
@input_options
def command(source: str, to: str, path: str, truth: str | None, **options: Any) -> None:
    """Write ground truth or detections in another format.

    The converted files score the same. What the format cannot hold is refused.

    \b
      voc-eval convert VOCdevkit/VOC2007 --image-set test --to coco -o gt.json
      voc-eval convert results/ --truth VOCdevkit/VOC2007 --to coco -o results.json
    """
    from ..conversion import converted

    side, warnings = converted(source, to, path, truth, options)
    words = f"Wrote {path}: {len(side):,} boxes in {counted(len(side.image_ids), 'image')}."
    deliver([words], warnings, json=dict)
