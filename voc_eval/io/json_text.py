"""JSON as Python writes it: with NaN, in any encoding, or with one record on each line."""

import json
import math
import re
from collections.abc import Mapping
from types import GenericAlias
from typing import Any, TypeVar

from ..findings import Place
from . import limits
from .files import File
from .limits import screen_json
from .text import clean, decode, number

Record = TypeVar("Record")
_VALUE = re.compile(r"[^ \t\r\n]")


def parse_json(data: bytes, file: str, encoding: str | None = None) -> Any:
    import msgspec  # the scanner does without it

    screen_json(data, file)
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, ValueError):  # msgspec is strict, and gives no line
            return _parse_leniently(decode(data, file, encoding), file)
    except RecursionError:
        cause = "the JSON is nested too deeply"
        raise Place(file).error("limit", cause, "Is it the right file?") from None


def read_as(
    file: File, kind: type[Record], encoding: str | None, limit: int = limits.FILE_BYTES
) -> list[Record]:
    """Read a list of records of one kind. A record that stands alone is a list of one."""
    return records_of(parse_json(file.read(limit), file.label, encoding), kind, file.label)


def records_of(document: Any, kind: type[Record], file: str | Place) -> list[Record]:
    import msgspec

    listed = isinstance(document, list)
    try:
        # Not strict, so that "640" is a number too.
        found: Any = msgspec.convert(
            document, GenericAlias(list, kind) if listed else kind, strict=False
        )
    except msgspec.ValidationError as error:
        cause = f"a record does not match this format ({error})"
        place = file if isinstance(file, Place) else Place(file)
        raise place.error("bad-record", cause, "Correct it, or export it again.") from None
    return list(found) if listed else [found]


def _parse_leniently(text: str, file: str) -> Any:
    decoder, records, end = json.JSONDecoder(), list[Any](), 0
    try:
        if not text.lstrip().startswith("{"):
            return json.loads(text)
        while start := _VALUE.search(text, end):  # JSON Lines has more than one
            record, end = decoder.raw_decode(text, start.start())
            records.append(record)
        return records if len(records) > 1 else records[0]
    except ValueError as error:
        place = Place(file, getattr(error, "lineno", None))
        reason = getattr(error, "msg", "a number is too long")
        cause = f"the JSON is damaged ({reason})" if text.strip() else "the file is empty"
        raise place.error("bad-json", cause, "Correct the file, or export it again.") from None


def plain_key(key: object) -> str:
    """Spell a key so that case, `_` and spaces make no difference."""
    return str(key).lower().replace("_", "").replace(" ", "")


def lower_keys(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {plain_key(key): value for key, value in record.items()}


def id_text(value: Any) -> str:
    """Spell an id, so that 7, 7.0 and "7" are the same."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return clean(str(value))


def json_number(value: Any) -> float | None:
    """Return a number that may be written as a string, or be a NumPy or torch scalar."""
    if isinstance(value, str):
        return number(value)
    try:
        return None if isinstance(value, bool) else float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError, RuntimeError):
        return None
