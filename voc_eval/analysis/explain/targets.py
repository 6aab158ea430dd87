"""A published figure to account for: one mAP, or an AP for each class, with its digits."""

import json
import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from ...findings import Findings, InputError, Notice, Place, shown
from ...io.delimited import read_table
from ...io.files import File
from ...io.table import simple
from ...io.text import clean, decode, number, peek
from ...loading.class_lists import SHORT_NAMES

FINEST = 1e-12  # below this, the order of a sum decides
_AP_COLUMNS = ("ap", "averageprecision", "ap50", "map", "map50", "value")
_CLASS_COLUMNS = ("class", "classname", "name", "category", "label")
_NOT_CLASSES = ("", "map", "mean", "meanap", "all", "average", "method", "model")
_BLANKS = ("", "-", "--", "nan", "none", "null", "n/a")

_Entry = tuple[Place, str, str]  # where, the class, and its figure as written


@dataclass(frozen=True)
class Target:
    words: str
    classes: tuple[str, ...]  # none for an mAP
    values: tuple[float, ...]  # as fractions
    tolerances: tuple[float, ...]  # half a unit of each one's last digit
    warnings: tuple[Notice, ...] = ()


def read_target(given: Any, classes: Sequence[str], encoding: str | None = None) -> Target:
    """Read a number, a mapping or a file. Of per-class figures, only `classes` are kept."""
    findings = Findings()
    if isinstance(given, Mapping):
        whole = Place("the target")
        return _per_class(_from_mapping(given, whole), classes, whole, findings)
    if not isinstance(given, os.PathLike) and _digits(str(given)) is not None:
        return Target(f"mAP {given}", (), *_fractions([(Place("the target"), "", str(given))]))
    if not os.path.exists(str(given)):  # noqa: PTH110 (Path raises on a long text)
        raise InputError(
            f"the target {shown(str(given))} is neither a number nor a file",
            remedy="Give a figure such as 72.1, or a JSON or CSV file of per-class APs.",
            kind="bad-target",
        )
    file = File.at(given)
    if peek(file).lstrip().startswith(("{", "[")):
        entries = _from_json(file, encoding)
    else:
        entries = _from_table(file, classes, encoding, findings)
    return _per_class(entries, classes, Place(file.label), findings)


def _from_json(file: File, encoding: str | None) -> list[_Entry]:
    text = decode(file.read(), file.label, encoding)
    try:
        document = json.loads(text, parse_float=str, parse_int=str)  # the digits matter
    except (ValueError, RecursionError) as error:
        place = Place(file.label, getattr(error, "lineno", None))
        cause = f"the JSON is damaged ({getattr(error, 'msg', 'nested too deeply')})"
        raise place.error("bad-json", cause, "Correct the file.") from None
    return _from_mapping(document if isinstance(document, dict) else {}, Place(file.label))


def _from_mapping(figures: Mapping[Any, Any], place: Place) -> list[_Entry]:
    if isinstance(figures.get("classes"), Mapping):  # a report of ours
        figures = figures["classes"]
    return [
        (place, str(name), str(value.get("ap") if isinstance(value, Mapping) else value))
        for name, value in figures.items()
    ]


def _from_table(
    file: File, classes: Sequence[str], encoding: str | None, findings: Findings
) -> list[_Entry]:
    names = _spellings(classes)

    def is_header(cells: Sequence[str]) -> bool:
        words = [cell.strip().casefold() for cell in cells]
        if any(_digits(word) is not None for word in words if word not in names):
            return False
        headings = set(map(simple, words)) & {*_CLASS_COLUMNS, *_AP_COLUMNS}
        return len(words) > 1 and (bool(headings) or sum(word in names for word in words) > 1)

    table = read_table(file, is_header, encoding=encoding, findings=findings)
    if sum(cell.casefold() in names for cell in table.header) > 1:  # a paper's row
        if len(table.rows) != 1:
            cause = f"the table has a column for each class, and {len(table.rows)} rows"
            raise Place(file.label).error("bad-target", cause, "Keep the one row to account for.")
        return [(table.place(0), *cell) for cell in zip(table.header, table.rows[0], strict=True)]
    name, figure = table.find(*_CLASS_COLUMNS) or 0, table.find(*_AP_COLUMNS)
    if figure is None and any(len(row) != 2 for row in table.rows):
        remedy = "Give the columns class and ap."
        raise Place(file.label).error("bad-target", "no column is called ap", remedy)
    figure = 1 - name if figure is None else figure
    return [(table.place(n), row[name], row[figure]) for n, row in enumerate(table.rows)]


def _spellings(classes: Sequence[str]) -> dict[str, str]:
    short = {SHORT_NAMES[name]: name for name in classes if name in SHORT_NAMES}
    return short | {name.casefold(): name for name in classes} | {name: name for name in classes}


def _per_class(
    entries: list[_Entry], classes: Sequence[str], whole: Place, findings: Findings
) -> Target:
    spellings, unused = _spellings(classes), []
    kept: dict[str, _Entry] = {}
    for place, written, figure in entries:
        name = spellings.get(clean(written)) or spellings.get(clean(written).casefold())
        if name in kept:
            raise place.error("bad-target", f"{shown(name)} is listed twice", "Keep one figure.")
        if name and figure.strip().lower() not in _BLANKS:
            kept[name] = (place, name, figure)
        elif name or simple(written) not in _NOT_CLASSES:
            unused.append(written)
    if not kept:
        example = json.dumps({classes[0] if classes else "cat": 0.721}, ensure_ascii=False)
        cause = "it gives no AP for any class that has objects and detections"
        raise whole.error("bad-target", cause, f"Name each class, as in {example}.")
    if unused:
        message = "Target classes without a figure, objects or detections are not used"
        findings.warn("unused-target", message, unused, len(unused))
    words = f"the AP of {len(kept)} class{'es' * (len(kept) > 1)} in {whole}"
    return Target(words, tuple(kept), *_fractions(list(kept.values())), findings.notices)


def _fractions(entries: list[_Entry]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the figures and their tolerances. If any is above 1, all are percentages."""
    figures = []
    for place, name, text in entries:
        figure = _digits(text)
        if figure is None or not 0 <= figure <= 100.000001:
            cause = f"{name or 'the figure'} is {shown(text.strip())}"
            raise place.error("bad-target", cause, "Give a number from 0 to 1, or a percentage.")
        figures.append(figure)
    percentages = max(figures) > 1.000001 or any("%" in text for _, _, text in entries)
    figures = [figure.scaleb(-2) if percentages else figure for figure in figures]
    # Spreadsheets and JSON drop trailing zeros, so no figure is coarser than most of the others.
    lasts = [min(int(figure.as_tuple().exponent), 0) for figure in figures]
    halves = [0.5 * 10.0 ** min(last, statistics.median_low(lasts)) for last in lasts]
    return tuple(map(float, figures)), tuple(max(half + 1e-15, FINEST) for half in halves)


def _digits(text: str) -> Decimal | None:
    text = text.strip().removesuffix("%").strip()
    try:
        figure = Decimal(text.replace(",", "."))
    except InvalidOperation:
        return None
    return figure if figure.is_finite() and number(text) is not None else None
