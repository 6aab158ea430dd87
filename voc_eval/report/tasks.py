"""The reports of the classification and segmentation tasks, of submissions, and of file checks."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..output import counted
from ..protocol import rule_in_words
from .blocks import Blocks, Bullets, Facts, Headline, Table, percent
from .data_files import class_csv

if TYPE_CHECKING:
    from ..loading.inspection import Inspection
    from ..tasks.classification import Classification
    from ..tasks.segmentation import Segmentation
    from ..tasks.submission.writing import Submission

_PIXEL_COUNTS = ("pixels", "tp", "fp", "fn")


def classification_blocks(result: "Classification") -> Blocks:
    from ..curves.counts import balance

    def metrics(row: Mapping[str, float]) -> list[str]:
        return [percent(row[key]) for key in ("ap_11_point", "ap_all_point", "roc_auc")]

    protocol = result.protocol
    rule = rule_in_words("ap", protocol.ap)
    if protocol.recall_grid != "step":
        rule += f", {rule_in_words('recall_grid', protocol.recall_grid)}"
    yield Headline(f"mAP {percent(result.map)}")
    yield Facts(
        {
            "Protocol": f"{protocol.name}{', changed' if protocol.departures else ''}: {rule}",
            "Labels": result.inputs["ground_truth"],
            "Results": result.inputs["detections"],
        }
    )
    yield Table(
        header=["class", "positives", "scored", "11-point AP", "all-point AP", "ROC-AUC"],
        rows=[
            [name, f"{row.objects:,}", f"{row.detections:,}", *metrics(vars(row))]
            for name, row in result.classes.items()
        ],
        footer=[["mean", "", "", *metrics(result.means)]],
    )
    scored = [row for row in result.classes.values() if row.objects]
    overall = balance(sum(row.objects for row in scored), sum(row.negatives for row in scored))
    yield from (notice.message for notice in overall if notice.kind == "imbalanced")


def classification_csv(result: "Classification") -> str:
    classes = {name: row.to_dict() for name, row in result.classes.items()}
    return class_csv(list(next(iter(classes.values()))), classes, result.means)


def segmentation_blocks(result: "Segmentation") -> Blocks:
    rows = [
        [name, str(row["number"]), *(f"{row[key]:,}" for key in _PIXEL_COUNTS), percent(row["iou"])]
        for name, row in result.classes.items()
    ]
    mean = ["mean", "", *[""] * len(_PIXEL_COUNTS), percent(result.miou)]
    scored = sum(not math.isnan(iou) for iou in result.iou.values())
    yield Headline(f"mIoU {percent(result.miou)}")
    yield Facts(
        {"Ground truth": result.inputs["ground_truth"], "Results": result.inputs["results"]}
    )
    yield Table(["class", "number", "pixels", "TP", "FP", "FN", "IoU"], rows, [mean])
    yield (
        f"The mean is over {counted(scored, 'class')}. Pixel accuracy is "
        f"{percent(result.pixel_accuracy)}, not counting "
        f"{counted(result.void_pixels, 'void pixel')}."
    )


def segmentation_csv(result: "Segmentation") -> str:
    return class_csv(["iou", "number", *_PIXEL_COUNTS], result.classes, {"iou": result.miou})


def submission_blocks(submission: "Submission", archive: str) -> Blocks:
    files = submission.files
    first = next(iter(files))
    held = f"{len(files):,} files such as" if len(files) > 1 else "the file"
    text = (
        f"Wrote {archive}: {counted(sum(files.values()), 'result')} for "
        f"{counted(submission.images, 'image')}, in {held} {first}"
    )
    if Path(first).suffix == ".json" and Path(first).stem != Path(archive).stem:
        text += f". COCO recommends the name {Path(first).stem}.zip for the archive"
    yield text


def inspection_blocks(inspection: "Inspection") -> Blocks:
    """List the problems in a set of files, grouped by kind."""
    yield Bullets([f"Read {words}" for words in inspection.read])
    for refusal in inspection.refusals:
        items = [error.statement for error in refusal.errors]
        if more := refusal.count - len(refusal.errors):
            items.append(f"and {more:,} more")
        items += dict.fromkeys(f"> {error.remedy}" for error in refusal.errors if error.remedy)
        yield Bullets(items, f"error: {refusal.kind} ({refusal.count:,})")
    for notice in inspection.warnings:
        yield Bullets([str(notice)], f"warning: {notice.kind} ({notice.count:,})")
    errors = sum(refusal.count for refusal in inspection.refusals)
    totals = f"{counted(errors, 'error')}, {counted(len(inspection.warnings), 'warning')}."
    yield Headline(totals if errors or inspection.warnings else "No problems found.")
