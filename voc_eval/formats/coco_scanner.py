"""COCO JSON whose records all have ids and a box or a shape, and results a score.

Only the list of records is scanned. The rest of a data set goes to the general reader, and so do
the few records around one that the scanner gives up on.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..findings import Findings, Place
from ..io import limits, pieces
from ..io.codes import factorise, merged
from ..io.files import File
from ..io.json_text import id_text, lower_keys
from ..io.limits import most_items
from ..io.pieces import NeedsGeneralReader, Scanned, Tokens
from ..io.text import truth_value
from ..kernels.arrays import Bytes, Indices, Longs
from ..kernels.scan.json_records import Keys, count_brackets, opening_of, scan_records
from ..kernels.scan.text import BOX, IGNORED, NOT_PLAIN, NUMBER, PADDING, START, TOKEN, name_table
from ..kernels.threads import run_in_order
from .coco import Fields, flag_in, read_fields, record_place
from .coco_shapes import ROTATED, shape_key, shapes_in
from .coco_tables import Records, marks_of, repeats_among, with_tables
from .context import ReadContext
from .raw import RawAnnotations

if TYPE_CHECKING:
    from ..dataset.raw_shapes import RawShapes

_SPACE = rb"[ \t\r\n]*"
_FIRST_KEY = re.compile(rb'%s(\{%s"\w+")' % (_SPACE, _SPACE))
_NEXT = re.compile(r"[^ \t\r\n]")
_RESULTS = re.compile(rb"%s\[" % _SPACE)
_SECOND_LINE = re.compile(rb"%s\{.*\}[ \t\r]*\n%s\{" % (_SPACE, _SPACE))
_ANNOTATIONS = re.compile(rb'"annotations"%s:%s\[' % (_SPACE, _SPACE))
_SHORTEST_RECORD = len('{"image_id":1,"category_id":1,"poly":[]}')
_LONGEST_RECORD = 1 << 18
_LONGEST_HEAD = 1 << 28
_SMALL_PIECES = 64  # into which an odd piece is cut again

_RESULT_TOKENS = ("image_id", "category_id", "file_name", "category_name", "attributes")
_OBJECT_TOKENS = (*_RESULT_TOKENS, "iscrowd", "difficult", "id", "ignore")
# Every key that the general reader looks at, in any spelling.
_RESERVED = (*_OBJECT_TOKENS, "bbox", "score", "area", "rbox")
_FLAG_TYPES = (int, float, bool, type(None))
_ID_TYPES = (int, float, str, type(None))


class _List(NamedTuple):
    """The list of records, or a piece of it."""

    scanned: Scanned | None  # None if the scanner gave up
    brackets: Longs
    piece: tuple[int, int]
    end: int  # the position in the file of the bracket that closes the list; 0 if it goes on
    shapes: "RawShapes | None" = None


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations | None:
    (file,) = files.values()
    size = pieces.size_of(file)
    if size is None or size < pieces.LEAST_BYTES:
        return None
    trial = replace(context, findings=Findings(keep_going=True))
    try:
        head = _up_to_records(file, size)
        key = shape_key(first := _first_record(file, len(head), size), context.iou_type)
        if (key == ROTATED and key not in first) or (
            "score" in first and not context.is_detections
        ):
            return None
        scanner = _Scanner(file, len(head), size, key, trial)
        scanned, end = scanner.scan()
        tail = pieces.read_bytes(file, end, size) if size - end < _LONGEST_HEAD else b"too long"
        _screen(scanner.brackets + _brackets(np.frombuffer(head + tail, np.uint8)), size)
        tables = _tables(head, tail) if head else {}
        records = _records(scanned, scanner.place(), key, context.is_detections)
        records.first, records.shape_key, records.shapes = first, key, scanner.shapes()
    except (OSError, NeedsGeneralReader, ValueError, TypeError, RecursionError):
        return None
    context.findings.absorb(trial.findings)
    return with_tables(records, tables.get("images"), tables.get("categories"), file.label, context)


def _up_to_records(file: File, size: int) -> bytes:
    """Return the file up to the bracket that seems to open its list of records. Lines have none."""
    head = bytearray()
    while (start := len(head)) < min(size, _LONGEST_HEAD):
        head += pieces.read_bytes(file, start, min(2 * start + pieces.WINDOW_BYTES, size))
        if start < _LONGEST_RECORD and b"\n" in head and _SECOND_LINE.match(head):
            return b""
        if found := _RESULTS.match(head) or _ANNOTATIONS.search(head, max(start - 100, 0)):
            return bytes(head[: found.end()])
    raise NeedsGeneralReader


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
        raise NeedsGeneralReader


def _tables(head: bytes, tail: bytes) -> dict[str, Any]:
    """Parse what is around the records. A marker in their place shows that it was the right one."""
    marker = os.urandom(16).hex()
    document = json.loads(f'{head.decode()}"{marker}"{tail.decode()}')
    if document == [marker]:
        return {}
    tables = lower_keys(document) if isinstance(document, dict) else {}
    if tables.get("annotations") != [marker]:
        raise NeedsGeneralReader
    return tables


class _Scanner:
    """Scans the list of records, in pieces.

    The cuts are guesses. Each is proven by the piece before it, which must end between records.
    """

    def __init__(
        self, file: File, start: int, size: int, key: str | None, context: ReadContext
    ) -> None:
        self._key, self._shapes = key, list[Any]()
        # Each piece leaves its masks at its own place here. Pages that stay untouched cost nothing.
        self._strings = np.zeros(size if key else 0, np.uint8)
        self._file, self._start, self._size, self._context = file, start, size, context
        if not (first := _FIRST_KEY.match(pieces.read_bytes(file, start, min(start + 1000, size)))):
            raise NeedsGeneralReader
        comma = b"," if start else b""
        self._between = re.compile(
            rb"\}%s%s%s(?=%s)" % (_SPACE, comma, _SPACE, re.escape(first[1]))
        )
        self._tokens = _RESULT_TOKENS if context.is_detections else _OBJECT_TOKENS
        self._keys = _keys(self._tokens, key, context.is_detections, commas=bool(start))
        self._closed_at = size  # later pieces do not matter
        self._records, self._end = pieces.Joined(1, len(self._tokens)), 0
        self._count = self._odd_bytes = 0  # of the records so far, and of the pieces parsed here
        self._dropped: list[int] = []  # the positions of those that were refused or skipped
        self.brackets = np.zeros(2, np.int64)

    def scan(self) -> tuple[Scanned, int]:
        """Return the records, and where their list ends."""
        cut = pieces.cut(self._file, self._start, self._size, self._between)
        run_in_order(self._scan, cut, self._add)
        if (self._start and not self._end) or not len(self._records):
            raise NeedsGeneralReader
        return self._records.finish(), self._end or self._size

    def shapes(self) -> "RawShapes | None":
        if not self._key:
            return None
        from ..dataset.raw_shapes import concatenate

        return replace(concatenate(self._shapes), are_keypoints=self._key == "keypoints")

    def place(self) -> Callable[[int], Place]:
        of_position = record_place(self._file.label)
        rows = np.array(self._dropped) - np.arange(len(self._dropped))
        return lambda row: of_position(row + int(np.searchsorted(rows, row, "right")))

    def _add(self, part: _List, may_cut: bool = True) -> None:
        if self._end:
            return
        if part.scanned:
            self._records.add(part.scanned, self._share(part.piece))
            self._shapes.append(part.shapes)
            self.brackets += part.brackets
            self._count += len(part.scanned.boxes)
            self._end = part.end
        elif may_cut:
            size = pieces.PIECE_BYTES // _SMALL_PIECES or 1
            for piece in pieces.cut(self._file, *part.piece, self._between, size):
                self._add(self._scan(piece), may_cut=False)
        else:
            self._end = self._parse(part.piece)

    def _share(self, piece: tuple[int, int]) -> float:
        return (piece[1] - self._start) / (self._size - self._start)

    def _scan(self, piece: tuple[int, int]) -> _List:
        if piece[0] > self._closed_at:
            return _List(None, self.brackets, piece, 0)
        text, list_end = pieces.read_padded(self._file, *piece), np.zeros(1, np.int64)
        rows = pieces.room_for(
            len(text) // _SHORTEST_RECORD + 1, 1, len(self._tokens) + bool(self._key)
        )
        count = scan_records(text, self._keys, rows, list_end)
        needed = [
            *rows.boxes.T[: not self._key, :count],
            *rows.numbers[: self._context.is_detections, :count],
        ]
        if count == NOT_PLAIN or not pieces.is_utf8(text) or any(np.isnan(c).any() for c in needed):
            return _List(None, self.brackets, piece, 0)
        shapes = None
        if self._key:
            from ..dataset.raw_shapes import RawShapes

            shapes = RawShapes.scan(text, rows.spans[-1, :count], self._strings, piece[0])
            # A record without corners may have its rotated box under another key.
            if shapes is None or (self._key == ROTATED and not shapes.form.all()):
                return _List(None, self.brackets, piece, 0)
            shapes.rotated[:] = self._key == ROTATED
            rows = rows._replace(spans=rows.spans[:-1])
        end = int(list_end[0])
        self._closed_at = min(self._closed_at, piece[0]) if end else self._closed_at
        brackets = _brackets(text[:end] if end else text)
        scanned = pieces.collect(text, rows, count)
        return _List(scanned, brackets, piece, end and piece[0] + end - START, shapes)

    def _parse(self, piece: tuple[int, int]) -> int:
        """Read a piece in the general way. Returns where the list ends, if it does so here."""
        self._odd_bytes += piece[1] - piece[0]
        if self._odd_bytes > max(self._size // 4, pieces.WINDOW_BYTES):
            raise NeedsGeneralReader  # it is then as fast, and knows how to refuse junk
        data = pieces.read_padded(self._file, *piece)
        if not pieces.is_utf8(data):
            raise NeedsGeneralReader
        items, length = _items(data[START:-PADDING].tobytes().decode(), commas=bool(self._start))
        self.brackets += _brackets(data[: START + length] if length else data)
        first, place = self._count, record_place(self._file.label)
        fields = read_fields(items, self._key, lambda row: place(first + row), self._context)
        self._dropped += sorted(first + n for n in {*range(len(items))} - {*fields.positions})
        self._count += len(items)
        scanned = _as_scanned(fields, self._key, self._context.is_detections)
        self._records.add(scanned, self._share(piece))
        self._shapes.append(self._key and shapes_in(fields.items, self._key))
        return length and piece[0] + length


def _items(text: str, commas: bool) -> tuple[list[Any], int]:
    """Parse a piece's records. If the list ends in it, also returns the bytes before that."""
    decoder, items, at = json.JSONDecoder(), [], 0
    while found := _NEXT.search(text, at):
        item, at = decoder.raw_decode(text, found.start())
        if (
            not isinstance(item, dict)
            or "image_id" not in item
            or len(lower_keys(item)) < len(item)
        ):
            raise NeedsGeneralReader
        items.append(item)
        if commas:
            if not (mark := _NEXT.search(text, at)) or mark[0] not in ",]":
                raise NeedsGeneralReader
            if mark[0] == "]":
                return items, len(text[: mark.start()].encode())
            at = mark.end()
    return items, 0


def _as_scanned(fields: Fields, key: str | None, is_detections: bool) -> Scanned:
    """Put records that the general reader has read into the form that the scanner gives."""
    if fields.outlines:
        raise NeedsGeneralReader

    def tokens(values: list[Any]) -> Tokens:
        texts = ["" if value is None else json.dumps(value, allow_nan=False) for value in values]
        distinct, codes = factorise(texts)
        return Tokens(np.frombuffer("".join(f"{t}\0" for t in distinct).encode(), np.uint8), codes)

    items, names = fields.items, (fields.file_names, fields.category_names)
    columns: list[list[Any]] = [fields.image_ids, fields.category_ids]
    columns += [[name or None for name in column] for column in names]
    columns.append([None] * len(items))  # the attributes have been read
    if not is_detections:
        columns += [fields.crowd.tolist(), fields.difficult.tolist()]
        columns += [[item.get("id") for item in items], [flag_in(item, key) for item in items]]
    return Scanned(fields.boxes, fields.number[None], list(map(tokens, columns)))


def _keys(tokens: tuple[str, ...], key: str | None, is_detections: bool, commas: bool) -> Keys:
    number, unread = (
        ("score", ["area", "iscrowd", "id", "ignore"]) if is_detections else ("area", ["score"])
    )
    if key == "keypoints" and not is_detections:
        tokens, unread = (*tokens[:-1], "num_keypoints"), [*unread, "ignore"]
    shapes = [key] if key else []
    if key == ROTATED:
        unread.append("rbox")
    fields = [(name, TOKEN, column) for column, name in enumerate([*tokens, *shapes])]
    fields[2:2] = [("bbox", BOX, 0), (number, NUMBER, 0)]  # the commonest are tried first
    fields += [(name, IGNORED, 0) for name in unread]
    names, kinds, raw = zip(*fields, strict=True)
    return Keys(
        name_table(f'{name}"' for name in names),
        np.array(kinds, np.int64),
        np.array(raw, np.int64),
        np.array([opening_of(name) for name in [*_RESERVED, *tokens, *shapes]], np.int64),
        commas,
    )


def _records(
    scanned: Scanned, place: Callable[[int], Place], key: str | None, is_detections: bool
) -> Records:
    images, categories, file_names, category_names, attributes, *flags = scanned.tokens
    number = scanned.numbers[0]
    for extra in map(lower_keys, filter(None, _values(attributes, dict, type(None)))):
        if extra.get("rotation") or not extra.keys().isdisjoint(("iscrowd", "difficult")):
            raise NeedsGeneralReader
    (image_ids, image), (category_ids, label) = _ids(images), _ids(categories)
    records = Records(image_ids, category_ids, image, label, scanned.boxes, place)
    records.file_names = _name_per_id(file_names, image, len(image_ids))
    records.category_names = _name_per_id(category_names, label, len(category_ids))
    if is_detections:
        records.score = number
    else:
        crowd, difficult, ids, ignore = flags
        records.area, records.crowd, records.difficult = number, _flags(crowd), _flags(difficult)
        records.repeated_ids = _repeats(ids)
        zero = np.isin(ids.codes, _codes_of_zero(ids))
        records.marks = marks_of(_values(ignore, *_FLAG_TYPES), ignore.codes, zero, key)
    return records


def _are_whole(ids: Tokens) -> bool:
    """Such ids have one spelling each, so they need not be parsed."""
    return not ids.packed.tobytes().translate(None, b"\x000123456789")


def _codes_of_zero(ids: Tokens) -> list[int]:
    if not _are_whole(ids):
        return [code for code, n in enumerate(_values(ids, *_ID_TYPES)) if n == 0]
    before, zero, _ = (b"\0" + ids.packed.tobytes()).partition(b"\x000\0")
    return [before.count(0)] if zero else []


def _repeats(ids: Tokens) -> int:
    distinct = np.count_nonzero(ids.packed == 0)
    if distinct == len(ids.codes) and _are_whole(ids):
        return 0
    values = _values(ids, *_ID_TYPES)
    given = np.bincount(ids.codes)[[value is not None for value in values]]
    return int((given - 1).sum()) + repeats_among(values)


def _values(tokens: Tokens, *types: type) -> list[Any]:
    """Parse the distinct tokens. A missing field is None."""
    values: list[Any] = json.loads(f"[{','.join(t or 'null' for t in tokens.distinct())}]")
    if not set(map(type, values)) <= set(types):
        raise NeedsGeneralReader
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
        raise NeedsGeneralReader
    return [names[code] for code in chosen.tolist()]


def _flags(tokens: Tokens) -> NDArray[np.bool_]:
    meanings = [truth_value(str(value)) for value in _values(tokens, *_FLAG_TYPES)]
    if None in meanings:
        raise NeedsGeneralReader
    return np.array(meanings, bool)[tokens.codes]
