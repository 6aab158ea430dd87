"""COCO JSON: a data set with its tables, or a list of results. Ultralytics writes the latter."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ..findings import Place, shown
from ..io.codes import factorise, merged
from ..io.files import File
from ..io.json_text import id_text, json_number, lower_keys, parse_json
from ..io.text import clean
from ..kernels.arrays import Indices
from .coco_shapes import rotated_box, shape_key, written_in
from .coco_tables import Records, marks_of, repeats_among, with_tables
from .context import ReadContext
from .raw import RawAnnotations, shape_column
from .sample import Claim, Sample
from .shapes import Outline, Pieces, Polygon, RotatedCorners

_PLAIN_KEYS = {
    "image_id",
    "category_id",
    "bbox",
    "score",
    "area",
    "iscrowd",
    "file_name",
    "id",
    "ignore",
    "segmentation",
    "keypoints",
    "num_keypoints",
}
_LOOKED_AT = {
    "filename",
    "categoryname",
    "area",
    "iscrowd",
    "difficult",
    "attributes",
    "rbox",
    "id",
    "ignore",
    "segmentation",
    "keypoints",
    "numkeypoints",
}
_PLAIN_NUMBERS = {int, float, np.float64, np.float32}
_LISTS = ("annotations", "results", "predictions", "detections")
_GEOMETRY = {"bbox", "segmentation", "poly", "rbox", "obb", "keypoints"}
_NO_BOX = [math.nan] * 4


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
        raise Place(file).error("unknown-format", cause, "docs/formats.md lists the formats.")
    if document and not any(map(_has_box, document)):
        cause = "no record of this JSON has a bbox, as those of COCO do"
        raise Place(file).error("unknown-format", cause, "Save the boxes as COCO results or CSV.")
    key = shape_key(first := document[0] if document else None, context.iou_type)
    records = _plain_records(document, key, file, context) or _any_records(
        document, key, file, context
    )
    records.first, records.shape_key = first, key
    return with_tables(records, tables.get("images"), tables.get("categories"), file, context)


def _has_box(item: Any) -> bool:
    """Whether it is meant as a COCO record. What else it may lack is said when it is read."""
    keys = {*_GEOMETRY, "categoryid"}
    return not isinstance(item, Mapping) or not keys.isdisjoint(lower_keys(item))


def record_place(file: str) -> Callable[[int], Place]:
    return lambda row: Place(file, None, f"annotation {row + 1}")


def _plain_records(
    items: Sequence[Any], key: str | None, file: str, context: ReadContext
) -> Records | None:
    """Read whole columns at a time. None means that some record needs a closer look."""
    try:
        images = [item["image_id"] for item in items]
        categories = [item["category_id"] for item in items]
        boxes = [item.get("bbox", _NO_BOX) if key else item["bbox"] for item in items]
        numbers = {"values": list(chain.from_iterable(boxes))}
        if context.is_detections:
            numbers["score"] = [item["score"] for item in items]
        else:
            numbers["area"] = [item.get("area", math.nan) for item in items]
            numbers["crowd"] = [item.get("iscrowd", 0) for item in items]
        keys = set(chain.from_iterable(items))
        files = [item["file_name"] for item in items] if "file_name" in keys else []
        if (
            not _LOOKED_AT.isdisjoint(lower_keys(dict.fromkeys(keys - _PLAIN_KEYS)))
            or not set(map(type, files)) <= {str}
            or not all(files)
            or not set(map(type, chain(images, categories))) <= {int, str}
            or not set(map(len, boxes)) <= {4}
            or not all(set(map(type, column)) <= _PLAIN_NUMBERS for column in numbers.values())
            or not set(numbers.get("crowd", ())) <= {0, 1}
        ):
            return None
        arrays: dict[str, Any] = {
            name: np.array(column, bool if name == "crowd" else np.float64)
            for name, column in numbers.items()
        }
    except (KeyError, AttributeError, TypeError, IndexError, OverflowError):
        return None
    (image_ids, image), (category_ids, label) = factorise(images), factorise(categories)
    image_ids, image = merged([id_text(value) for value in image_ids], image)
    category_ids, label = merged([id_text(value) for value in category_ids], label)
    names = [clean(name) for name in files]
    if names:
        image_ids, image, arrays["file_names"] = _keyed(
            [image_ids[code] for code in image.tolist()], names, context.is_detections
        )
    values = arrays.pop("values").reshape(-1, 4)
    records = Records(image_ids, category_ids, image, label, values, record_place(file), **arrays)
    _add_shapes_and_marks(records, items, key, context)
    return records


def _add_shapes_and_marks(
    records: Records, items: Sequence[Mapping[str, Any]], key: str | None, context: ReadContext
) -> None:
    records.written = written_in(items, key) if key else None
    if not context.is_detections:
        records.repeated_ids = repeats_among(ids := [item.get("id") for item in items])
        flags = [flag_in(item, key) for item in items]
        records.marks = marks_of(flags, slice(None), np.array([n == 0 for n in ids], bool), key)


def flag_in(record: Mapping[str, Any], key: str | None) -> Any:
    """Return the field that may say that an object is ignored."""
    if key == "keypoints":
        return record.get("num_keypoints", record.get("numkeypoints"))
    return record.get("ignore")


def _any_records(items: Sequence[Any], key: str | None, file: str, context: ReadContext) -> Records:
    rows, place = [], record_place(file)
    for position, item in enumerate(items):
        if row := read_record(item, key, place(position), context):
            rows.append((position, *row))
    positions, images, categories, boxes, scores, areas, crowd, difficult, files, names = (
        zip(*rows, strict=True) if rows else [()] * 10
    )
    for field, ids, given in (("file_name", images, files), ("category_name", categories, names)):
        if (n := _needs_name(ids, given)) is not None:
            cause = f"{field} is missing, and the ids will not do: one goes with several names"
            context.findings.refuse(place(positions[n]).error("bad-record", cause, "Add it."))
    image_ids, image, file_names = _keyed(images, files, context.is_detections)
    category_ids, label, category_names = _keyed(categories, names, by_name=True)
    shapes = {row: box for row, box in enumerate(boxes) if not isinstance(box, list)}
    boxes = tuple([math.nan] * 4 if row in shapes else box for row, box in enumerate(boxes))
    records = Records(
        image_ids,
        category_ids,
        image,
        label,
        np.array(boxes, np.float64).reshape(-1, 4),
        lambda row: place(positions[row]),
        np.array(scores, np.float64),
        np.array(areas, np.float64),
        np.array(crowd, bool),
        np.array(difficult, bool),
        file_names,
        category_names,
        shape_column(shapes, len(boxes)),
    )
    if key or not context.is_detections:
        _add_shapes_and_marks(records, [lower_keys(items[n]) for n in positions], key, context)
    return records


def _needs_name(ids: Sequence[str], names: Sequence[str]) -> int | None:
    """Return the first record without a name, if the other records show that ids will not do."""
    if all(names) or not any(names):
        return None
    counts = Counter(key for key, name in set(zip(ids, names, strict=True)) if name)
    return names.index("") if max(counts.values()) > 1 else None


def _keyed(
    ids: Sequence[str], names: Sequence[str], by_name: bool
) -> tuple[list[str], Indices, list[str] | None]:
    """Return the ids, each record's index among them, and their names if every record has one."""
    if not (names and all(names)):
        return *factorise(ids), None
    if not by_name:
        return *factorise(ids), list(dict(zip(ids, names, strict=True)).values())
    # Records that name their pictures or classes may fill in the id with a constant.
    pairs, codes = factorise(list(zip(ids, names, strict=True)))
    return [key for key, _ in pairs], codes, [name for _, name in pairs]


def read_record(
    item: Any, shape_key: str | None, place: Place, context: ReadContext
) -> tuple[Any, ...] | None:
    record = lower_keys(item) if isinstance(item, Mapping) else {}
    file_name = clean(str(record.get("filename") or ""))
    name = clean(str(record.get("categoryname") or ""))
    ids = [record.get("imageid", file_name or None), record.get("categoryid", name or None)]
    for key, value in zip(("image_id", "category_id"), ids, strict=True):
        if (
            value is None
            or isinstance(value, list | tuple | dict | bool)
            or getattr(value, "shape", ()) != ()
        ):
            context.bad_box(
                place, "bad-record", f"{key} is {'missing' if value is None else shown(value)}"
            )
            return None
    extra = lower_keys(record["attributes"]) if isinstance(record.get("attributes"), dict) else {}
    if not (box := _box(record, shape_key, place, context)):
        return None
    score: float | None = 0.0
    if context.is_detections:
        given = next(
            (record[key] for key in ("score", "confidence", "conf") if key in record), None
        )
        given = extra.get("score") if given is None else given
        score = context.missing_score(place) if given is None else json_number(given)
        if score is None:
            context.bad_box(place, "bad-number", f"score is {shown(given)}")
            return None
    area = json_number(record.get("area"))
    crowd, difficult = (
        not context.is_detections
        and context.is_set(key, str(record.get(key, extra.get(key))), place)
        for key in ("iscrowd", "difficult")
    )
    image, category = map(id_text, ids)
    area = math.nan if area is None else area
    return image, category, box, score, area, crowd, difficult, file_name, name


def _box(
    record: dict[str, Any], key: str | None, place: Place, context: ReadContext
) -> list[float] | Outline:
    """If shapes are read, a box may be left to them."""
    given = record.get("bbox")
    given = given.tolist() if given is not None and hasattr(given, "tolist") else given
    if not given and key:
        return _NO_BOX
    if not given:
        if polygons := _polygons(record.get("segmentation") or record.get("poly")):
            return RotatedCorners(polygons[0].points) if "rbox" in record else Pieces(polygons)
        if turned := rotated_box(record):
            return turned
        context.bad_box(place, "no-box", "it has no bbox")
        return []
    numbers = [json_number(value) for value in given] if isinstance(given, list | tuple) else []
    box = [value for value in numbers if value is not None]
    if len(box) == len(numbers) == 5:
        context.bad_box(place, "rotated-box", "bbox has five numbers, as a rotated box does")
    elif not len(box) == len(numbers) == 4:
        context.bad_box(place, "bad-number", f"bbox is {shown(given)}, not four numbers")
    elif not key and (turned := rotated_box({"bbox": box, "attributes": record.get("attributes")})):
        return turned
    else:
        return box
    return []


def _polygons(given: Any) -> list[Polygon]:
    """Read one list of x and y, or a list of such lists. Anything else gives none."""
    if not isinstance(given, list):
        return []
    nested = all(isinstance(part, list) for part in given)
    parts = [[json_number(value) for value in part] for part in (given if nested else [given])]
    if sum(map(len, parts)) < 4 or any(None in part or len(part) % 2 for part in parts):
        return []
    return [Polygon([value or 0.0 for value in part]) for part in parts if part]
