"""The report of a `Result`."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from ..protocol import Protocol
from ..scoring.ranking import reasons
from ..scoring.result import ClassResult, Result
from .blocks import Block, Blocks, Facts, Headline, Notes, Table, percent, warning_notes
from .data_files import class_csv
from .render import as_html

if TYPE_CHECKING:
    from ..analysis.bootstrap import Intervals
    from ..analysis.detection_curves import CutOff

_COUNTS = {"objects": "objects", "detections": "detections", "TP": "tp", "FP": "fp"}


def blocks(
    result: Result,
    intervals: "Intervals | None" = None,
    cut: "CutOff | None" = None,
    name: str | None = None,
) -> Blocks:
    yield _headline(result, intervals)
    yield Facts({"Model": name} | facts(result))
    yield _class_table(result, intervals)
    yield remarks(result)
    yield from mean_tables(result)
    if cut:
        from .thresholds import cut_off_table

        iou = result.protocol.iou_in_words(cut.iou)
        least = "each class's threshold" if isinstance(cut.threshold, Mapping) else cut.threshold
        yield f"With scores of {least} or more, at {iou}:"
        yield cut_off_table(cut)


def to_html(result: Result) -> str:
    """Show a result in a notebook. The summary comes first, since the class table may be long."""
    top: list[Block] = [Headline(f"mAP {percent(result.map)}", result.protocol.describe())]
    if result.protocol.has_own_rules:
        top += mean_tables(result)
    elif summary := result.summary:
        top.append(Table(list(summary), [list(map(percent, summary.values()))], text_columns=0))
    classes = as_html([_class_table(result)._replace(footer=())])
    return (
        f'{as_html(top)}<div style="max-height: 48em; overflow: auto">{classes}</div>'
        f"{as_html([warning_notes(result.warnings)])}"
    )


def facts(result: Result) -> dict[str, str]:
    """Return what was scored and how."""
    return {
        "Protocol": protocol_line(result.protocol, result._chosen_by),
        "Ground truth": result.truth.source,
        "Detections": result.detections.source,
    }


def protocol_line(protocol: Protocol, chosen_by: str) -> str:
    line = protocol.describe() + (f". Chosen by {chosen_by}" if chosen_by else "")
    if protocol.iou_type == "segm" and protocol.arithmetic == "ultralytics":
        line += (
            ". This differs from the mask mAP that Ultralytics prints, which uses quarter-size "
            "masks that hide each other. Those masks are not in its saved files"
        )
    return line


def _headline(result: Result, intervals: "Intervals | None") -> Headline:
    text = f"mAP {percent(result.map)}"
    if intervals:
        ends = f"{percent(intervals.map.low)} to {percent(intervals.map.high)}"
        text += f" (95% interval {ends}; {intervals.resamples:,} resamples, seed {intervals.seed})"
    return Headline(text)


def _class_table(result: Result, intervals: "Intervals | None" = None) -> Table:
    rows = result.classes.values()
    columns = {"class": [*result.classes, "all"]}
    for title, field in _COUNTS.items():
        counts = [getattr(row, field) for row in rows]
        columns[title] = [f"{count:,}" for count in (*counts, sum(counts))]
    columns["recall"] = [*(percent(row.recall) for row in rows), ""]
    columns["AP"] = [*(percent(row.ap) for row in rows), percent(result.map)]
    if intervals:
        ends = [*intervals.classes.values(), intervals.map]
        columns["low"] = [percent(interval.low) for interval in ends]
        columns["high"] = [percent(interval.high) for interval in ends]
    return Table.with_total(columns)


def mean_tables(result: Result) -> list[Table]:
    """Return COCO's summary, or else the mAP at each of several thresholds, in short rows."""
    if result.protocol.has_own_rules:
        from .benchmarks import paper_tables

        return paper_tables(result.protocol, result.summary, list(result.ap))
    if result.summary:
        means, per_row = result.summary, 6
    elif len(result.protocol.iou) > 1:
        means, per_row = {f"@{iou:g}": mean for iou, mean in result.map_by_iou.items()}, 10
    else:
        return []
    names = list(means)
    rows = [names[first : first + per_row] for first in range(0, len(names), per_row)]
    return [Table(row, [[percent(means[name]) for name in row]], text_columns=0) for row in rows]


def remarks(result: Result) -> Notes:
    """Explain what the class table does not show."""
    lines = []
    if len(result.protocol.iou) > 1:
        lowest = result.protocol.iou_in_words(result.protocol.iou[0])
        lines.append(f"TP, FP and recall are at {lowest}; AP is the mean over thresholds.")
    if result.protocol.by_images:
        lines.append("Boxes in ignored regions, and the classes 0 and 11, are left out.")
    if result.protocol.is_kitti:
        lines.append(
            "Other classes are not scored. For AP, detections are matched again at each threshold."
        )
    if ignored := sum(row.ignored for row in result.classes.values()):
        lines.append(f"Neither TP nor FP: {ignored:,} {', or '.join(reasons(result.protocol))}.")
    return Notes(lines)


def to_dict(
    result: Result,
    intervals: "Intervals | None" = None,
    cut: "CutOff | None" = None,
    name: str | None = None,
) -> dict[str, Any]:
    added = {"bootstrap": intervals, "at_threshold": cut}
    report = result.to_dict() | ({"name": name} if name else {})
    return report | {key: part.to_dict() for key, part in added.items() if part}


def to_csv(
    result: Result, intervals: "Intervals | None" = None, cut: "CutOff | None" = None
) -> str:
    classes = {name: dict(vars(row)) for name, row in result.classes.items()}
    total = dict.fromkeys(field.name for field in fields(ClassResult)) | {"ap": result.map}
    rows = [*classes.values(), total]

    def add_column(title: str, values: list[float]) -> None:
        for row, value in zip(rows, values, strict=True):
            row[title] = value

    if len(result.protocol.iou) > 1:
        for iou, ap in result.ap_by_iou.items():
            add_column(f"ap@{iou:g}", [*ap.values(), result.map_by_iou[iou]])
    if intervals:
        ends = [*intervals.classes.values(), intervals.map]
        add_column("low", [interval.low for interval in ends])
        add_column("high", [interval.high for interval in ends])
    if cut:
        kept = [counts.to_dict() for counts in (*cut.classes.values(), cut.total)]
        for key in kept[0]:
            add_column(f"{key}_at_threshold", [counts[key] for counts in kept])
    return class_csv(list(total), classes, total)
