"""COCO JSON whose records all have ids and a box of four numbers, and results a score.

Only the list of records is scanned. The rest of a data set goes to the general reader.
"""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....kernels.arrays import Bytes, Indices, Longs
from ....kernels.scan.json_records import Keys, count_brackets, opening_of, scan_records
from ....kernels.scan.rows import BOX, IGNORED, NUMBER, TOKEN
from ....kernels.scan.text import START, name_table
from ....kernels.threads import run_all
from ...context import ReadContext
from ...io import limits
from ...io.files import File
from ...io.json_text import id_text, lower_keys
from ...io.size_guards import most_items
from ...io.text import truth_value
from ...raw import RawAnnotations, merged
from ..coco import record_place
from ..coco_tables import Records, repeats_among, with_tables
from . import pieces
from .pieces import NotPlain, Scanned, Tokens

_SPACE = rb"[ \t\r\n]*"
_FIRST_KEY = re.compile(rb'%s(\{%s"\w+")' % (_SPACE, _SPACE))
_RESULTS = re.compile(rb"%s\[" % _SPACE)
_ANNOTATIONS = re.compile(rb'"annotations"%s:%s\[' % (_SPACE, _SPACE))
_SHORTEST_RECORD = len('{"image_id":1,"category_id":1,"bbox":[1,1,1,1]}')
_LONGEST_RECORD = 1 << 18

_RESULT_TOKENS = ("image_id", "category_id", "file_name", "category_name", "attributes")
_OBJECT_TOKENS = (*_RESULT_TOKENS, "iscrowd", "difficult", "id", "ignore")
# Every key that the general reader looks at, in any spelling.
_RESERVED = (*_OBJECT_TOKENS, "bbox", "score", "area", "rbox")
_FLAG_TYPES = (int, float, bool, type(None))


class _List(NamedTuple):
    """The list of records, or a piece of it."""

    scanned: Scanned
    brackets: Longs
    end: int  # the position in the file of the bracket that closes the list; 0 if it goes on


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations | None:
    (file,) = files.values()
    size = pieces.size_of(file)
    if size is None or size < pieces.LEAST_BYTES:
        return None
    try:
        head = _up_to_records(file, size)
        scanned, brackets, end = _scan_list(file, len(head), size, context.scored)
        tail = pieces.read_bytes(file, end, size)
        _screen(brackets + _brackets(np.frombuffer(head + tail, np.uint8)), size)
        tables = _tables(head, tail)
        records = _records(scanned, file.label, context.scored)
        records.first = _first_record(file, len(head), size)
    except (OSError, NotPlain, msgspec.DecodeError, ValueError, RecursionError):
        return None
    return with_tables(records, tables.get("images"), tables.get("categories"), file.label, context)


def _up_to_records(file: File, size: int) -> bytes:
    """Return the file up to the bracket that seems to open its list of records."""
    head = bytearray()
    while (start := len(head)) < size:
        head += pieces.read_bytes(file, start, min(2 * start + pieces.WINDOW_BYTES, size))
        if found := _RESULTS.match(head) or _ANNOTATIONS.search(head, max(start - 100, 0)):
            return bytes(head[: found.end()])
    raise NotPlain


def _first_record(file: File, start: int, size: int) -> Any:
    text = pieces.read_bytes(file, start, min(start + _LONGEST_RECORD, size))
    return json.JSONDecoder().raw_decode(text.decode(errors="replace").lstrip())[0]


def _brackets(text: Bytes) -> Longs:
    counts = np.empty(2, np.int64)
    count_brackets(text, counts)
    return counts


def _screen(brackets: Longs, size: int) -> None:
    """Parse nothing of a file that the general reader refuses as junk."""
    most = [most_items(size, least) for least in (limits.BYTES_PER_LIST, limits.BYTES_PER_OBJECT)]
    if (brackets > most).any():
        raise NotPlain


def _tables(head: bytes, tail: bytes) -> dict[str, Any]:
    """Parse what is around the records. A marker in their place shows that it was the right one."""
    marker = os.urandom(16).hex()
    document = msgspec.json.decode(b'%s"%s"%s' % (head, marker.encode(), tail))
    if document == [marker]:
        return {}
    tables = lower_keys(document) if isinstance(document, dict) else {}
    if tables.get("annotations") != [marker]:
        raise NotPlain
    return tables


def _scan_list(file: File, start: int, size: int, scored: bool) -> _List:
    """Scan the list of records, in pieces.

    The cuts are guesses. Each is proven by the piece before it, which must end between records.
    """
    first = _FIRST_KEY.match(pieces.read_bytes(file, start, min(start + 1000, size)))
    if not first:
        raise NotPlain
    between = re.compile(rb"\}%s,%s(?=%s)" % (_SPACE, _SPACE, re.escape(first[1])))
    tokens = _RESULT_TOKENS if scored else _OBJECT_TOKENS
    keys = _keys(tokens, scored)
    last: list[int] = []  # once a piece is the last or is not plain, later ones do not matter

    def scan(piece: tuple[int, int]) -> _List | None:
        if last and piece[0] > last[0]:
            return None
        text, list_end = pieces.read_text(file, *piece), np.zeros(1, np.int64)
        rows = pieces.room_for(len(text) // _SHORTEST_RECORD + 1, 1, len(tokens))
        try:
            scanned = pieces.collect(text, rows, scan_records(text, keys, rows, list_end))
        except NotPlain:
            last.append(piece[0])
            return None
        if not (end := int(list_end[0])):
            return _List(scanned, _brackets(text), 0)
        last.append(piece[0])
        return _List(scanned, _brackets(text[:end]), piece[0] + end - START)

    parts, brackets = [], np.zeros(2, np.int64)
    for part in run_all(scan, pieces.cut(file, start, size, between)):
        if part is None:
            break
        parts.append(part.scanned)
        brackets += part.brackets
        if part.end:
            return _List(pieces.join(parts), brackets, part.end)
    raise NotPlain


def _keys(tokens: tuple[str, ...], scored: bool) -> Keys:
    number, unread = (
        ("score", ["area", "iscrowd", "id", "ignore"]) if scored else ("area", ["score"])
    )
    fields = [(name, TOKEN, column) for column, name in enumerate(tokens)]
    fields[2:2] = [("bbox", BOX, 0), (number, NUMBER, 0)]  # the commonest are tried first
    fields += [(name, IGNORED, 0) for name in unread]
    names, kinds, raw = zip(*fields, strict=True)
    return Keys(
        name_table(f'{name}"' for name in names),
        np.array(kinds, np.int64),
        np.array(raw, np.int64),
        np.array([opening_of(key) for key in _RESERVED], np.int64),
    )


def _records(scanned: Scanned, file: str, scored: bool) -> Records:
    images, categories, file_names, category_names, attributes, *flags = scanned.tokens
    number = scanned.numbers[0]
    if np.isnan(scanned.boxes[:, 0]).any() or (scored and np.isnan(number).any()):
        raise NotPlain
    for extra in map(lower_keys, filter(None, _values(attributes, dict, type(None)))):
        if extra.get("rotation") or not extra.keys().isdisjoint(("iscrowd", "difficult")):
            raise NotPlain
    (image_ids, image), (category_ids, label) = _ids(images), _ids(categories)
    records = Records(image_ids, category_ids, image, label, scanned.boxes, record_place(file))
    records.file_names = _name_per_id(file_names, image, len(image_ids))
    records.category_names = _name_per_id(category_names, label, len(category_ids))
    if scored:
        records.score = number
    else:
        crowd, difficult, ids, ignore = flags
        records.area, records.crowd, records.difficult = number, _flags(crowd), _flags(difficult)
        distinct = _values(ids, int, float, str, type(None))
        given = np.bincount(ids.codes)[[value is not None for value in distinct]]
        records.repeated_ids = int((given - 1).sum()) + repeats_among(distinct)
        ignored = np.array([value == 1 for value in _values(ignore, *_FLAG_TYPES)])[ignore.codes]
        records.ignored = int((ignored & ~records.crowd).sum())
    return records


def _values(tokens: Tokens, *types: type) -> list[Any]:
    """Parse the distinct tokens. A missing field is None."""
    values: list[Any] = msgspec.json.decode(f"[{','.join(t or 'null' for t in tokens.distinct())}]")
    if not set(map(type, values)) <= set(types):
        raise NotPlain
    return values


def _ids(tokens: Tokens) -> tuple[list[str], Indices]:
    values = _values(tokens, int, float, str)
    return merged([str(v) if type(v) is int else id_text(v) for v in values], tokens.codes)


def _name_per_id(tokens: Tokens, codes: Indices, count: int) -> list[str] | None:
    if tokens.distinct() == [""]:
        return None
    names = list(map(id_text, _values(tokens, str)))
    chosen = np.empty(count, np.int32)
    chosen[codes] = tokens.codes
    if not all(names) or (chosen[codes] != tokens.codes).any():
        raise NotPlain
    return [names[code] for code in chosen.tolist()]


def _flags(tokens: Tokens) -> NDArray[np.bool_]:
    meanings = [truth_value(str(value)) for value in _values(tokens, *_FLAG_TYPES)]
    if None in meanings:
        raise NotPlain
    return np.array(meanings, bool)[tokens.codes]
