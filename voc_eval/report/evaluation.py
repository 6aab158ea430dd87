"""A `Result` as a terminal table, Markdown, CSV and LaTeX."""

from collections.abc import Callable
from dataclasses import astuple, fields
from typing import TYPE_CHECKING, Any

from ..scoring.ranking import reasons
from ..scoring.result import ClassResult, Result
from .heading import heading, labelled, markdown_heading, markdown_warnings
from .table import (
    WIDTH,
    Table,
    as_csv,
    as_markdown,
    as_text,
    paragraph,
    percent,
)

if TYPE_CHECKING:
    from ..analysis.bootstrap import Intervals
    from ..analysis.detection_curves import CutOff


def headline(result: Result, intervals: "Intervals | None" = None) -> str:
    if intervals is None:
        return f"mAP {percent(result.map)}"
    ends = " to ".join(map(percent, astuple(intervals.map)))
    drawn = f"{intervals.resamples:,} resamples, seed {intervals.seed}"
    return f"mAP {percent(result.map)} (95% interval {ends}; {drawn})"


def _interval_columns(intervals: "Intervals | None") -> dict[str, list[float]]:
    """Return the columns that a bootstrap adds: a figure for each class, then the mean's."""
    if intervals is None:
        return {}
    rows = [*intervals.classes.values(), intervals.map]
    return {"low": [row.low for row in rows], "high": [row.high for row in rows]}


def class_table(result: Result, intervals: "Intervals | None" = None) -> Table:
    def counts(*rows: ClassResult) -> list[str]:
        columns = ("objects", "detections", "tp", "fp")
        return [f"{sum(getattr(row, column) for row in rows):,}" for column in columns]

    rows = [
        [name, *counts(row), percent(row.recall), percent(row.ap)]
        for name, row in result.classes.items()
    ]
    rows.append(["all", *counts(*result.classes.values()), "", percent(result.map)])
    ends = _interval_columns(intervals)
    rows = [[*row, *map(percent, more)] for row, *more in zip(rows, *ends.values(), strict=True)]
    header = ["class", "objects", "detections", "TP", "FP", "recall", "AP", *ends]
    return Table(header, rows[:-1], footer=rows[-1:])


def mean_tables(result: Result) -> list[Table]:
    """Return COCO's summary, or else the mAP at each of several thresholds, in short rows."""
    if result.summary:
        means, per_row = result.summary, 6
    elif len(result.protocol.iou) > 1:
        means, per_row = {f"@{iou:g}": mean for iou, mean in result.map_by_iou.items()}, 10
    else:
        return []
    names = list(means)
    rows = [names[first : first + per_row] for first in range(0, len(names), per_row)]
    return [Table(row, [[percent(means[name]) for name in row]], text_columns=0) for row in rows]


def remarks(result: Result) -> list[str]:
    """Explain what the class table does not show."""
    lines = []
    if len(result.protocol.iou) > 1:
        lowest = result.protocol.iou[0]
        lines.append(f"TP, FP and recall are at IoU {lowest:g}; AP is the mean over thresholds.")
    if ignored := sum(row.ignored for row in result.classes.values()):
        lines.append(f"Neither TP nor FP: {ignored:,} {', or '.join(reasons(result.protocol))}.")
    return lines


def _cut_off_blocks(cut: "CutOff | None", render: Callable[[Table], str]) -> list[str]:
    if cut is None:
        return []
    from .thresholds import cut_off_table

    caption = f"Keeping the scores of {cut.threshold} or more, at IoU {cut.iou:g}:"
    return [f"{caption}\n\n{render(cut_off_table(cut))}"]


def _cut_off_columns(cut: "CutOff | None") -> dict[str, list[float]]:
    """Return the columns that a cut-off adds: a figure for each class, then that of all."""
    if cut is None:
        return {}
    rows = [counts.to_dict() for counts in (*cut.classes.values(), cut.total)]
    return {f"{key}_at_threshold": [row[key] for row in rows] for key in rows[0]}


def to_dict(
    result: Result,
    intervals: "Intervals | None" = None,
    cut: "CutOff | None" = None,
    name: str | None = None,
) -> dict[str, Any]:
    added = {"bootstrap": intervals, "at_threshold": cut}
    report = result.to_dict() | ({"name": name} if name else {})
    return report | {key: part.to_dict() for key, part in added.items() if part}


def to_text(
    result: Result,
    width: int = WIDTH,
    intervals: "Intervals | None" = None,
    cut: "CutOff | None" = None,
    name: str | None = None,
) -> str:
    blocks = [
        labelled(heading(result, name), width),
        as_text(class_table(result, intervals), width),
        "\n".join(paragraph(line, width) for line in remarks(result)),
        *(as_text(table, width) for table in mean_tables(result)),
        *_cut_off_blocks(cut, lambda table: as_text(table, width)),
        headline(result, intervals),
    ]
    return "\n\n".join(filter(None, blocks))


def to_markdown(
    result: Result,
    intervals: "Intervals | None" = None,
    cut: "CutOff | None" = None,
    name: str | None = None,
) -> str:
    lines = heading(result, name)
    blocks = [
        f"**{headline(result, intervals)}**\n",
        markdown_heading(lines),
        as_markdown(class_table(result, intervals)),
        *(f"{line}\n" for line in remarks(result)),
        *map(as_markdown, mean_tables(result)),
        *_cut_off_blocks(cut, as_markdown),
        *markdown_warnings(result.warnings),
    ]
    return "\n".join(blocks)


def to_csv(
    result: Result, intervals: "Intervals | None" = None, cut: "CutOff | None" = None
) -> str:
    """One row for each class, then the mean in a row whose class is empty."""
    by_iou = result.ap_by_iou if len(result.protocol.iou) > 1 else {}
    columns = [field.name for field in fields(ClassResult)]
    rows = [
        [name, *astuple(row), *(ap[name] for ap in by_iou.values())]
        for name, row in result.classes.items()
    ]
    mean = ["", result.map, *[""] * (len(columns) - 1), *(result.map_by_iou[t] for t in by_iou)]
    ends = _interval_columns(intervals) | _cut_off_columns(cut)
    rows = [[*row, *more] for row, *more in zip([*rows, mean], *ends.values(), strict=True)]
    return as_csv(["class", *columns, *(f"ap@{iou:g}" for iou in by_iou), *ends], rows)


def to_latex(result: Result, method: str, intervals: "Intervals | None" = None) -> str:
    """The heading and the row of a paper's VOC table: the method, mAP, then each class."""
    from . import latex

    ends = [intervals.map, *intervals.classes.values()] if intervals else []
    row = latex.Row(method, [result.map, *result.ap.values()], ends)
    lines = latex.lines(latex.class_heading(result.ap), [row])
    return "\n".join([latex.comment(result.protocol.describe()), *lines]) + "\n"
