"""Reports for programs to read: CSV and JSON."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from ..output import jsonable
from .render import printable

_LONG_JSON = 200_000


def as_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Write numbers in full, NaN as an empty cell, and text so that no spreadsheet runs it."""
    stream, inert = io.StringIO(), functools.cache(_inert)  # a long table has few distinct words
    # The writer leaves None empty, and only NaN differs from itself.
    csv.writer(stream, lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in row]
        for row in chain([header], rows)
    )
    return stream.getvalue()


def class_csv(
    columns: Sequence[str], classes: Mapping[str, Mapping[str, object]], total: Mapping[str, object]
) -> str:
    """Write a row for each class, then what applies to all in a row whose class is empty."""
    rows = [*classes.items(), ("", total)]
    return as_csv(["class", *columns], ([name, *map(row.get, columns)] for name, row in rows))


def _inert(text: str) -> str:
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
    return re.sub(r'(^|;)(?=[\s"]*[=+\-@])', r"\1'", printable(text))


def as_json(report: object) -> str:
    import json

    try:
        text = json.dumps(report, allow_nan=False)
    except (TypeError, ValueError):  # it holds arrays or NaN
        text = json.dumps(report := jsonable(report))
    if len(text) < _LONG_JSON or "\\ud" in text:  # msgspec refuses a lone surrogate
        return json.dumps(report, indent=2) + "\n"
    import msgspec  # Python indents ten times as slowly

    return msgspec.json.format(text, indent=2) + "\n"
