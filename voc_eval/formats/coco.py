"""COCO JSON: a data set with its tables, or a list of results. Ultralytics writes the latter."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..dataset.boxes import Boxes
from ..findings import Place, shown
from ..io.codes import factorise, merged
from ..io.files import File
from ..io.json_text import id_text, json_number, lower_keys, parse_json, plain_key
from ..io.text import clean
from ..kernels.arrays import Flags, Floats, Indices
from .coco_shapes import ROTATED, angle_in, listed, outline_of, rotated_box, shape_key, shapes_in
from .coco_tables import Records, marks_of, repeats_among, with_tables
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .shapes import MOST_RADIANS, Outline, degrees_error, shape_column

_LISTS = ("annotations", "results", "predictions", "detections")
_GEOMETRY = {"bbox", "segmentation", "poly", "rbox", "obb", "keypoints"}
_KEYS = (
    *("id", "image_id", "category_id", "file_name", "category_name", "score", "area", "iscrowd"),
    *("difficult", "ignore", "num_keypoints", "attributes", *_GEOMETRY),
)
_USUAL_KEYS = {plain_key(key): key for key in _KEYS} | {"confidence": "score", "conf": "score"}
_NUMBER_TYPES = {int, float, np.float64, np.float32}
_NO_BOX = [math.nan] * 4
_FIVE = "rotated-box", "bbox has five numbers, as a rotated box does"
_AS_RBOX = (
    "Write it as rbox instead of bbox, with the centre's x and y, the width, the height, and the "
    "clockwise angle in radians. Note that detectron2's angle is anticlockwise and in degrees."
)

Faults = dict[int, tuple[str, str]]  # by record: the kind and the cause of its first fault


class Fields(NamedTuple):
    """The usable records of a list, one column for each field."""

    items: Sequence[Mapping[str, Any]]  # under the usual keys
    positions: Sequence[int]  # in the list
    image_ids: list[int | str]
    category_ids: list[int | str]
    file_names: list[str]  # "" where there is none
    category_names: list[str]
    boxes: Boxes
    outlines: dict[int, Outline]  # by row, in place of a box
    number: Floats  # a detection's score, or an object's area
    crowd: Flags
    difficult: Flags


def accept(sample: Sample) -> Claim:
    keys, inner, is_object = sample.keys, sample.inner_keys, sample.text.startswith("{")
    in_list = is_object and keys & {*_LISTS}
    if {"imageid", "categoryid", "bbox"} <= (inner if in_list else keys):
        return Claim.DECLARED
    if is_object and "images" in keys and ("categories" in keys or "id" in inner):
        return Claim.DECLARED
    if keys & _GEOMETRY or not keys - {"imageid", "categoryid", "score", "keypoints", "id"}:
        ids = keys & {"imageid", "filename"} and keys & {"categoryid", "categoryname"}
        return Claim.when(ids, sample.alone and sample.text.startswith("[") and sample.is_blank)
    tables = {"images", "categories", "licenses", "annotations", *["info"] * sample.is_cut}
    empty = sample.alone and not inner and keys <= {*_LISTS}
    wrapped = in_list and inner & {*_GEOMETRY, "imageid", "categoryid"}
    return Claim.when(wrapped, is_object and (keys & tables or empty))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,) = files.values()
    document = parse_json(file.read(), file.label, context.options.encoding)
    return read_document(document, file.label, context)


def read_document(document: Any, file: str, context: ReadContext) -> RawAnnotations:
    """Read parsed JSON, which is left unchanged."""
    tables: dict[str, Any] = {}
    if isinstance(document, Mapping):
        tables = lower_keys(document)
        lists = [key for key in _LISTS if key in tables]
        document = tables[lists[0]] if lists else [document] if "bbox" in tables else None
    if document is None and "images" in tables and not context.is_detections:
        document = []  # the image list of a test set
    if not isinstance(document, list | tuple):
        cause = "this JSON is neither a COCO data set with annotations nor a list of results"
        raise Place(file).error(
            "unknown-format", cause, "docs/reference/formats.md lists the formats."
        )
    if document and not any(map(_has_box, document)):
        cause = "no record in this JSON has a COCO bbox"
        raise Place(file).error("unknown-format", cause, "Save the boxes as COCO results or CSV.")
    key = shape_key(first := document[0] if document else None, context.iou_type)
    records = _records(read_fields(document, key, record_place(file), context), key, file, context)
    records.first, records.shape_key = first, key
    return with_tables(records, tables.get("images"), tables.get("categories"), file, context)


def _has_box(item: Any) -> bool:
    """Whether it is meant as a COCO record. What else it may lack is said when it is read."""
    keys = {*_GEOMETRY, "categoryid"}
    return not isinstance(item, Mapping) or not keys.isdisjoint(lower_keys(item))


def record_place(file: str) -> Callable[[int], Place]:
    return lambda row: Place(file, None, f"annotation {row + 1}")


def read_fields(
    items: Sequence[Any], key: str | None, place: Callable[[int], Place], context: ReadContext
) -> Fields:
    """Read a column at a time, and look at single values only where their types are unusual."""
    items, keys = _with_usual_keys(items)
    faults: Faults = {}

    def column(name: str) -> list[Any]:
        return [item.get(name) for item in items] if name in keys else [None] * len(items)

    def or_attribute(name: str) -> list[Any]:
        if "attributes" not in keys:
            return column(name)
        extras = (lower_keys(one) if isinstance(one, dict) else {} for one in column("attributes"))
        pairs = zip(column(name), extras, strict=True)
        return [extra.get(name) if value is None else value for value, extra in pairs]

    def flags(name: str) -> Flags:
        given = [None] * len(items) if context.is_detections else or_attribute(name)
        if not (set(map(type, given)) <= {int, type(None)} and {*given} <= {0, 1, None}):
            given = [context.is_set(name, str(v), place(row)) for row, v in enumerate(given)]
        return np.array(given, bool)

    files, names = (
        [clean(str(text or "")) for text in column(name)] if name in keys else [""] * len(items)
        for name in ("file_name", "category_name")
    )
    images = _ids(column("image_id"), files, "image_id", faults)
    categories = _ids(column("category_id"), names, "category_id", faults)
    boxes, outlines = _boxes(items, column("bbox"), key, "attributes" in keys, faults)
    numbers = or_attribute("score") if context.is_detections else column("area")
    number = _as_array(numbers)
    if number is None:
        number = np.array([json_number(value) for value in numbers], np.float64)
    unscored = np.flatnonzero(np.isnan(number)).tolist() if context.is_detections else []
    for row in unscored:
        if numbers[row] is not None and json_number(numbers[row]) is None:
            faults.setdefault(row, ("bad-number", f"score is {shown(numbers[row])}"))
    scoreless = {row for row in unscored if numbers[row] is None}
    for row in sorted({*faults, *scoreless}):
        if faults.get(row) == _FIVE and context.options.bad_boxes != "skip":
            context.findings.refuse(place(row).error(*_FIVE, _AS_RBOX))
        elif row in faults:
            context.bad_box(place(row), *faults[row])
        else:
            number[row] = context.missing_score(place(row))
    if faults:
        kept = [row for row in range(len(items)) if row not in faults]
        sound = [{**items[n], "score": number[n]} if n in scoreless else items[n] for n in kept]
        rest = read_fields(sound, key, lambda row: place(kept[row]), context)
        return rest._replace(positions=kept)
    if not keys.isdisjoint(("rbox", "obb")):
        for row in range(len(items)) if key == ROTATED else outlines:
            if abs(angle := angle_in(items[row])) > MOST_RADIANS:
                context.findings.refuse(degrees_error(angle, place(row)))
    marked = flags("iscrowd"), flags("difficult")
    rows = range(len(items))
    return Fields(items, rows, images, categories, files, names, boxes, outlines, number, *marked)


def _with_usual_keys(items: Sequence[Any]) -> tuple[Sequence[Mapping[str, Any]], set[str]]:
    """Return the records with `imageId` as `image_id` and so on, and all the keys that they use."""
    if not set(map(type, items)) <= {dict}:
        items = [item if isinstance(item, Mapping) else {} for item in items]
    keys = set(chain.from_iterable(items))
    usual = {key: _USUAL_KEYS.get(plain_key(key), key) for key in keys}
    if unusual := {key for key in keys if usual[key] != key}:
        items = [{usual[k]: v for k, v in i.items() if k in unusual} | dict(i) for i in items]
    return items, set(usual.values())


def _as_array(numbers: Sequence[Any]) -> Floats | None:
    """NumPy would also take text and booleans, by other rules than ours."""
    with suppress(OverflowError):
        return np.array(numbers, np.float64) if set(map(type, numbers)) <= _NUMBER_TYPES else None
    return None


def _ids(given: list[Any], names: Sequence[str], key: str, faults: Faults) -> list[int | str]:
    """A record without an id goes by its name."""
    if set(map(type, given)) <= {int, str}:
        return given
    ids = [
        name or None if value is None else value for value, name in zip(given, names, strict=True)
    ]
    for row, value in enumerate(ids):
        if value is None:
            faults.setdefault(row, ("bad-record", f"{key} is missing"))
        elif isinstance(value, list | tuple | dict | bool) or getattr(value, "shape", ()) != ():
            faults.setdefault(row, ("bad-record", f"{key} is {shown(value)}"))
    return ["" if row in faults else id_text(value) for row, value in enumerate(ids)]


def _boxes(
    items: Sequence[Mapping[str, Any]],
    given: list[Any],
    key: str | None,
    may_be_rotated: bool,
    faults: Faults,
) -> tuple[Boxes, dict[int, Outline]]:
    """If shapes are read, which `key` says, a box may be left to them."""
    given = [_NO_BOX if box is None else box for box in given] if key else given
    plain = set(map(type, given)) <= {list, tuple} and set(map(len, given)) <= {4}
    if plain and not may_be_rotated and (values := _as_array([*chain(*given)])) is not None:
        return values.reshape(-1, 4), {}
    boxes, outlines = np.full((len(items), 4), np.nan), {}
    for row, (item, box) in enumerate(zip(items, given, strict=True)):
        numbers, outline = [json_number(value) for value in listed(box)], None
        if len(numbers) == 5 and None not in numbers:
            faults.setdefault(row, _FIVE)
        elif numbers and (len(numbers) != 4 or None in numbers):
            box = box.tolist() if hasattr(box, "tolist") else box
            faults.setdefault(row, ("bad-number", f"bbox is {shown(box)}, not four numbers"))
        elif not numbers and not key and not (outline := outline_of(item)):
            faults.setdefault(row, ("no-box", "it has no bbox"))
        elif numbers and not key:
            outline = rotated_box({"bbox": numbers, "attributes": item.get("attributes")})
        if outline:
            outlines[row] = outline
        elif numbers and row not in faults:
            boxes[row] = numbers
    return boxes, outlines


def flag_in(record: Mapping[str, Any], key: str | None) -> Any:
    """Return the field that may say that an object is ignored."""
    return record.get("num_keypoints" if key == "keypoints" else "ignore")


def _records(fields: Fields, key: str | None, file: str, context: ReadContext) -> Records:
    items, positions, of_position = fields.items, fields.positions, record_place(file)

    def place(row: int) -> Place:
        return of_position(positions[row])

    def keyed(
        given: list[int | str], names: list[str], field: str, by_name: bool
    ) -> tuple[list[str], Indices, list[str] | None]:
        """Return the ids, each record's index among them, and their names if all have one."""
        distinct, codes = factorise(given)
        ids, codes = merged([id_text(value) for value in distinct], codes)
        if not any(names):
            return ids, codes, None
        pairs, pair_codes = factorise(list(zip(codes.tolist(), names, strict=True)))
        if all(names) and by_name:  # records with names may fill in the id with a constant
            return [ids[code] for code, _ in pairs], pair_codes, [name for _, name in pairs]
        if all(names):
            return ids, codes, list(dict(pairs).values())
        if max(Counter(code for code, name in pairs if name).values()) > 1:
            cause = (
                f"{field} is missing, and the ids cannot be used instead, because one id has "
                "several names"
            )
            context.findings.refuse(place(names.index("")).error("bad-record", cause, "Add it."))
        return ids, codes, None

    scored = context.is_detections
    images, image, files = keyed(fields.image_ids, fields.file_names, "file_name", scored)
    classes, label, names = keyed(fields.category_ids, fields.category_names, "category_name", True)
    records = Records(images, classes, image, label, fields.boxes, place)
    records.file_names, records.category_names = files, names
    records.shapes = shapes_in(items, key) if key else shape_column(fields.outlines, len(items))
    if scored:
        records.score = fields.number
    else:
        records.area, records.crowd = fields.number, fields.crowd
        records.difficult = fields.difficult
        if items and "score" in items[0]:
            records.score = np.array([json_number(item.get("score")) for item in items], np.float64)
        records.repeated_ids = repeats_among(ids := [item.get("id") for item in items])
        flags = [flag_in(item, key) for item in items]
        records.marks = marks_of(flags, slice(None), np.array([n == 0 for n in ids], bool), key)
    return records
