"""A published result to account for: one mAP, or an AP for each class, with its digits."""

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
from ...output import counted

FINEST = 1e-12  # below this, the order of a sum decides
_AP_COLUMNS = ("ap", "averageprecision", "ap50", "map", "map50", "value")
_CLASS_COLUMNS = ("class", "classname", "name", "category", "label")
_NOT_CLASSES = ("", "map", "mean", "meanap", "all", "average", "method", "model")
_BLANKS = ("", "-", "--", "nan", "none", "null", "n/a")

_Entry = tuple[Place, str, str]  # where, the class, and its value as written


@dataclass(frozen=True)
class Target:
    words: str
    classes: tuple[str, ...]  # none for an mAP
    values: tuple[float, ...]  # as fractions
    tolerances: tuple[float, ...]  # half a unit of each one's last digit
    warnings: tuple[Notice, ...] = ()


def read_target(given: Any, classes: Sequence[str], encoding: str | None = None) -> Target:
    """Read a number, a mapping or a file. Of per-class values, only `classes` are kept."""
    findings = Findings()
    if isinstance(given, Mapping):
        whole = Place("the target")
        return _per_class(_from_mapping(given, whole), classes, whole, findings)
    if not isinstance(given, os.PathLike) and _digits(str(given)) is not None:
        return Target(f"mAP {given}", (), *_fractions([(Place("the target"), "", str(given))]))
    if not os.path.exists(str(given)):  # noqa: PTH110 (Path raises on a long text)
        raise InputError(
            f"the target {shown(str(given))} is neither a number nor a file",
            remedy="Give a value such as 72.1, or a JSON or CSV file of per-class APs.",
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


def _from_mapping(values: Mapping[Any, Any], place: Place) -> list[_Entry]:
    if isinstance(values.get("classes"), Mapping):  # a report of ours
        values = values["classes"]
    return [
        (place, str(name), str(value.get("ap") if isinstance(value, Mapping) else value))
        for name, value in values.items()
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
            raise Place(file.label).error(
                "bad-target", cause, "Keep only the row that you want to reproduce."
            )
        return [(table.place(0), *cell) for cell in zip(table.header, table.rows[0], strict=True)]
    name, value = table.find(*_CLASS_COLUMNS) or 0, table.find(*_AP_COLUMNS)
    if value is None and any(len(row) != 2 for row in table.rows):
        remedy = "Give the columns class and ap."
        raise Place(file.label).error("bad-target", "no column is called ap", remedy)
    value = 1 - name if value is None else value
    return [(table.place(n), row[name], row[value]) for n, row in enumerate(table.rows)]


def _spellings(classes: Sequence[str]) -> dict[str, str]:
    short = {SHORT_NAMES[name]: name for name in classes if name in SHORT_NAMES}
    return short | {name.casefold(): name for name in classes} | {name: name for name in classes}


def _per_class(
    entries: list[_Entry], classes: Sequence[str], whole: Place, findings: Findings
) -> Target:
    spellings, unused = _spellings(classes), []
    kept: dict[str, _Entry] = {}
    for place, written, value in entries:
        name = spellings.get(clean(written)) or spellings.get(clean(written).casefold())
        if name in kept:
            raise place.error("bad-target", f"{shown(name)} is listed twice", "Keep one value.")
        if name and value.strip().lower() not in _BLANKS:
            kept[name] = (place, name, value)
        elif name or simple(written) not in _NOT_CLASSES:
            unused.append(written)
    if not kept:
        example = json.dumps({classes[0] if classes else "cat": 0.721}, ensure_ascii=False)
        cause = "it gives no AP for any class that has objects and detections"
        raise whole.error("bad-target", cause, f"Name each class, as in {example}.")
    if unused:
        message = "Skipped classes in the target that have no value, no objects or no detections"
        findings.warn("unused-target", message, unused, len(unused))
    words = f"the AP of {counted(len(kept), 'class')} in {whole}"
    return Target(words, tuple(kept), *_fractions(list(kept.values())), findings.notices)


def _fractions(entries: list[_Entry]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the values and their tolerances. If any is above 1, all are percentages."""
    values = []
    for place, name, text in entries:
        value = _digits(text)
        if value is None or not 0 <= value <= 100.000001:
            cause = f"{name or 'the value'} is {shown(text.strip())}"
            raise place.error("bad-target", cause, "Give a number from 0 to 1, or a percentage.")
        values.append(value)
    percentages = max(values) > 1.000001 or any("%" in text for _, _, text in entries)
    values = [value.scaleb(-2) if percentages else value for value in values]
    # Spreadsheets and JSON drop trailing zeros, so no value is coarser than most of the others.
    lasts = [min(int(value.as_tuple().exponent), 0) for value in values]
    halves = [0.5 * 10.0 ** min(last, statistics.median_low(lasts)) for last in lasts]
    return tuple(map(float, values)), tuple(max(half + 1e-15, FINEST) for half in halves)


def _digits(text: str) -> Decimal | None:
    text = text.strip().removesuffix("%").strip()
    try:
        value = Decimal(text.replace(",", "."))
    except InvalidOperation:
        return None
    return value if value.is_finite() and number(text) is not None else None
