"""A `Segmentation` as a terminal table, Markdown and CSV."""

import math

from ..output import counted
from ..tasks.segmentation import Segmentation
from .heading import labelled, markdown_heading, markdown_warnings
from .table import WIDTH, Table, as_csv, as_markdown, as_text, paragraph, percent

_COUNTS = ("pixels", "tp", "fp", "fn")


def _heading(result: Segmentation) -> dict[str, str]:
    return {"Ground truth": result.inputs["ground_truth"], "Results": result.inputs["results"]}


def _table(result: Segmentation) -> Table:
    rows = [
        [name, str(row["number"]), *(f"{row[key]:,}" for key in _COUNTS), percent(row["iou"])]
        for name, row in result.classes.items()
    ]
    mean = ["mean", "", *[""] * len(_COUNTS), percent(result.miou)]
    return Table(["class", "number", "pixels", "TP", "FP", "FN", "IoU"], rows, [mean])


def _remark(result: Segmentation) -> str:
    scored = sum(not math.isnan(iou) for iou in result.iou.values())
    return (
        f"The mean is over {counted(scored, 'class')}. Pixel accuracy "
        f"{percent(result.pixel_accuracy)}, without {counted(result.void_pixels, 'void pixel')}."
    )


def to_text(result: Segmentation, width: int = WIDTH) -> str:
    blocks = [
        labelled(_heading(result), width),
        as_text(_table(result), width),
        paragraph(_remark(result), width),
        f"mIoU {percent(result.miou)}",
    ]
    return "\n\n".join(blocks)


def to_markdown(result: Segmentation) -> str:
    blocks = [
        f"**mIoU {percent(result.miou)}**\n",
        markdown_heading(_heading(result)),
        as_markdown(_table(result)),
        f"{_remark(result)}\n",
        *markdown_warnings(result.warnings),
    ]
    return "\n".join(blocks)


def to_csv(result: Segmentation) -> str:
    """One row for each class, then the mean in a row whose class is empty."""
    columns = ["iou", "number", *_COUNTS]
    rows = [[name, *(row[key] for key in columns)] for name, row in result.classes.items()]
    return as_csv(["class", *columns], [*rows, ["", result.miou, *[""] * (len(columns) - 1)]])
