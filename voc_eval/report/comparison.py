"""A `Comparison` as a terminal table, Markdown and CSV."""

from dataclasses import astuple

from ..analysis.bootstrap import FEWEST_IMAGES
from ..analysis.compare import Comparison, Difference
from ..scoring.result import Result
from .heading import labelled, markdown_heading, markdown_warnings
from .table import WIDTH, Table, as_csv, as_markdown, as_text, markdown_text, paragraph, percent


def heading(a: Result, b: Result, comparison: Comparison) -> dict[str, str]:
    """Return what was compared and how, as labelled lines."""
    lines = {
        "Protocol": comparison.protocol.describe(),
        "Ground truth": a.truth.source,
        "A": a.detections.source,
        "B": b.detections.source,
        "Bootstrap": f"{comparison.resamples:,} resamples of the images, seed {comparison.seed}",
    }
    return {label: text for label, text in lines.items() if text}


def class_table(comparison: Comparison) -> Table:
    def cells(row: Difference) -> list[str]:
        changes = (percent(value, signed=True) for value in (row.map, row.low, row.high))
        return [percent(row.a), percent(row.b), *changes, row.winner or ""]

    return Table(
        header=["class", "A", "B", "B - A", "low", "high", "better"],
        rows=[[name, *cells(row)] for name, row in comparison.classes.items()],
        footer=[["all", *cells(comparison.difference)]],
    )


REMARK = (
    "Low and high bound a 95% interval for that row alone. Among many classes, some exclude 0 by"
    " chance, so a class is marked only if its difference allows for that, and if it has objects"
    f" in {FEWEST_IMAGES} images or more."
)


def to_text(a: Result, b: Result, comparison: Comparison, width: int = WIDTH) -> str:
    blocks = [
        labelled(heading(a, b, comparison), width),
        as_text(class_table(comparison), width),
        paragraph(REMARK, width),
        paragraph(comparison.verdict, width),
    ]
    return "\n\n".join(blocks)


def to_markdown(a: Result, b: Result, comparison: Comparison) -> str:
    lines = heading(a, b, comparison)
    blocks = [
        f"**{markdown_text(comparison.verdict)}**\n",
        markdown_heading(lines),
        as_markdown(class_table(comparison)),
        f"{REMARK}\n",
        *markdown_warnings(comparison.warnings),
    ]
    return "\n".join(blocks)


def to_csv(comparison: Comparison) -> str:
    """One row for each class, then the mean in a row whose class is empty."""
    rows = [*comparison.classes.items(), ("", comparison.difference)]
    header = ["class", "a", "b", "difference", "low", "high", "winner"]
    return as_csv(header, ([name, *astuple(row)] for name, row in rows))
