"""voc-eval show"""

import os
from typing import Any

import click

from ..progress import track
from ..report.blocks import Block, Table
from .console import flag_of
from .options import PATH, SectionedCommand, input_options, rule_options, score_threshold_option
from .outputs import deliver


@click.command("show", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("det", required=False, type=PATH)
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=PATH,
    metavar="DIR",
    help="The folder for the PNG files.",
)
@click.option(
    "--image",
    "names",
    multiple=True,
    metavar="ID",
    help="Draw the image with this id or file name. Can be repeated.",
)
@click.option(
    "--worst",
    type=click.IntRange(1),
    metavar="N",
    help="Draw the N images with the most false positives and missed objects. Without DET, draw "
    "those with the most objects. Default: 10, unless --image is given.",
)
@score_threshold_option(
    "Draw only detections with at least this confidence score. Default: the threshold with the "
    "highest F1."
)
@rule_options
@input_options
def command(
    gt: str,
    det: str | None,
    folder: str,
    names: tuple[str, ...],
    worst: int | None,
    score_threshold: float | str | None,
    protocol: str | None,
    **options: Any,
) -> None:
    """Draw images with their ground truth and detections.

    GT is the ground truth and DET is the detections. Each box is marked as a true positive (TP),
    false positive (FP), missed or ignored, with its class and confidence score. Ground-truth boxes
    are dashed and detections are solid.

    Without DET, only the ground truth is drawn, so you can check that it was read correctly.

    \b
    Examples:
      voc-eval show VOCdevkit/VOC2007 results/ -o worst/ --worst 20
      voc-eval show instances.json results.json --images val2017/ -o shown/ --image 139
      voc-eval show data.yaml -o labels/ --iou-type segm
    """
    # Notebooks name their own backend here, and matplotlib will not load if it is not installed.
    os.environ.pop("MPLBACKEND", None)
    from ..loading.load import load_ground_truth
    from ..report.show import Painter
    from ..report.show.saving import destinations, save
    from ..scoring.evaluation import evaluate, split_options

    rules, reading = split_options(protocol, options)
    unused = [name for name, value in rules.items() if value is not None and name != "iou_type"]
    if det is None and (protocol or unused):
        raise click.UsageError(f"{flag_of(unused[0] if unused else 'protocol')} needs DET.")
    subject = evaluate(gt, det, protocol, **options) if det else load_ground_truth(gt, **reading)
    painter = Painter(subject, score_threshold)
    named = [*map(painter.find, names)]
    others = painter.worst(worst or 10) if worst or not named else []
    targets = destinations(folder, painter.files, dict.fromkeys([*named, *others]))
    rows = []
    for image, target in track(targets.items(), "Drawing images", len(targets)):
        if drawn := painter.paint(image):
            save(drawn, target)
            rows.append([painter.truth._image_name(image), target.name])
        elif image in named:
            raise painter.unreadable(image)

    blocks: list[Block] = []
    if result := painter.result:
        least = painter.score_threshold
        least_words = (
            "at or above each class's threshold"
            if isinstance(least, dict)
            else f"of {least:g} or more"
        )
        blocks.append(
            f"Under {result.protocol.name} at "
            f"{result.protocol.iou_in_words(result.matches().iou)}, with scores {least_words}. TP "
            "is blue, FP red, missed yellow and ignored grey. Ground-truth boxes are dashed."
        )
    table = Table(["image", f"file in {folder}"], rows, text_columns=2)
    blocks.append(table if rows else "No image has an error, so none was drawn.")
    deliver(blocks, (*subject.warnings, *painter.findings.notices), json=dict)
