"""The images and categories of a COCO file, and its records joined to them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import ID_ZERO, IGNORE, ImageLabels
from ..dataset.boxes import Boxes
from ..dataset.declared import Declared
from ..findings import Option, Phrase, Place, shown
from ..io.json_text import id_text, json_number, lower_keys
from ..io.text import clean, whole_number
from ..kernels.arrays import Codes, Flags, Indices
from .coco_shapes import listed
from .context import ReadContext
from .raw import COUNTED_KEYPOINTS, RawAnnotations

if TYPE_CHECKING:
    from ..dataset.raw_shapes import RawShapes

Entries = Mapping[str, Mapping[str, Any]]  # a table, by id


@dataclass(eq=False, repr=False)
class Records:
    """The annotations or results of a file, as columns."""

    image_ids: Sequence[str]  # distinct
    category_ids: Sequence[str]  # distinct
    image: Indices
    label: Indices
    values: Boxes
    place: Callable[[int], Place]
    score: NDArray[np.float64] | None = None
    area: NDArray[np.float64] | None = None
    crowd: NDArray[np.bool_] | None = None
    difficult: NDArray[np.bool_] | None = None
    file_names: Sequence[str] | None = None  # per image id, where results give them
    category_names: Sequence[str] | None = None  # per category id, likewise
    shapes: "RawShapes | None" = None
    first: Any = None  # the first record, whole
    repeated_ids: int = 0
    shape_key: str | None = None
    marks: Codes | None = None


def marks_of(flags: Sequence[Any], codes: Indices | slice, zero: Flags, key: str | None) -> Codes:
    """`flags` are the values of `num_keypoints` for keypoints, and otherwise those of `ignore`."""
    if key == "keypoints":
        marks = [0 if n is None else COUNTED_KEYPOINTS | IGNORE * (n == 0) for n in flags]
    else:
        marks = [IGNORE * (flag == 1) for flag in flags]
    return np.asarray(np.array(marks, np.int8)[codes] | zero * np.int8(ID_ZERO))


def repeats_among(ids: Sequence[Any]) -> int:
    """Count the annotation ids that an earlier annotation has too."""
    given = [value for value in ids if type(value) in (int, float, str)]
    return len(given) - len(set(given))


def with_tables(
    records: Records, images: Any, categories: Any, file: str, context: ReadContext
) -> RawAnnotations:
    """Join records to the parsed `images` and `categories` of their file, where it has them."""
    raw = RawAnnotations(
        declared=Declared(
            "COCO JSON" if images or not context.is_detections else "COCO results",
            benchmark="coco",
            is_results=not images
            and isinstance(records.first, Mapping)
            and "score" in records.first,
            counts_from_one=isinstance(records.first, Mapping)
            and [*records.first][:3] == ["image_id", "file_name", "category_id"],
            images_are_ids=True,
            lists_empty_images=bool(images),
            classes_are="names" if records.category_names else "ids",
            shapes_in_pixels=True,
            shapes_beside=("keypoints", "segm", "obb"),
            sized_by_shape=bool(np.isnan(records.values[:1]).all()),
            pose_width=3 if context.iou_type == "keypoints" else 0,
        ),
        images=records.image_ids,
        classes=records.category_names or records.category_ids,
        image=records.image,
        label=records.label,
        values=records.values,
        place=records.place,
        score=records.score,
        difficult=records.difficult,
        crowd=records.crowd,
        area=None if context.is_detections else records.area,
        shapes=records.shapes,
        marks=records.marks if records.marks is not None and records.marks.any() else None,
        layout="xywh",
        file_names=records.file_names,
    )
    raw = raw.renamed(raw.classes)
    image_table = _table(images, "images", file, context) if images else {}
    if images:
        raw = _with_images(raw, image_table, context)
    if categories:
        table = _table(categories, "categories", file, context)
        ids = {key: whole_number(key) for key in table}
        raw = raw.declaring(category_order=list(table))
        table = {k: table[k] for k in sorted(ids, key=lambda k: (ids[k] is None, ids[k] or 0, k))}
        raw = _with_categories(raw, records, table, file, context)
        if any("neg_category_ids" in entry for entry in image_table.values()):
            labels = _lvis_labels(image_table, table, raw.classes, file)
            raw = replace(raw, labels=labels).declaring(benchmark="lvis")
    _note_unscored(records, file, context)
    if len(raw) and min(raw.image.min(), raw.label.min()) < 0:
        raw = raw.keep((raw.image >= 0) & (raw.label >= 0))
    if raw.shapes is not None and (empty := raw.boxless & (raw.shapes.form == 0)).any():
        for place in raw.places(empty):
            context.bad_box(place, "no-box", "it has no bbox, and no shape")
        raw = raw.keep(~empty)
    return raw


def _with_images(raw: RawAnnotations, table: Entries, context: ReadContext) -> RawAnnotations:
    sizes: list[Any] = [entry.get(key) for entry in table.values() for key in ("width", "height")]
    if not set(map(type, sizes)) <= {int} or max(sizes, default=0) > 1e15:
        sizes = [json_number(size) for size in sizes]
    former = {key: name for key, entry in table.items() if (name := _former_name(entry))}
    return replace(
        raw.declaring(former_names=former),
        images=list(table),
        image=_join(raw.images, raw.image, table, "image", raw, context),
        file_names=[_file_name(entry) for entry in table.values()],
        sizes=np.array(sizes, np.float64).reshape(-1, 2),
    )


def _with_categories(
    raw: RawAnnotations, records: Records, table: Entries, file: str, context: ReadContext
) -> RawAnnotations:
    used = records.category_ids
    if context.is_detections and (offset := context.options.category_offset):
        context.used.add("category_offset")
        used = [key if (n := whole_number(key)) is None else str(n - offset) for key in used]
    skeleton = _skeleton(table) if records.shape_key == "keypoints" else ()
    return replace(
        raw.declaring(classes_are="table", root_category=_root(table, used), skeleton=skeleton),
        label=_join(used, records.label, table, "category", raw, context),
        classes=_class_names(table, used, file, context),
        category_ids=tuple(key if (n := whole_number(key)) is None else n for key in table),
    )


def _lvis_labels(
    images: Entries, categories: Entries, names: Sequence[str], file: str
) -> ImageLabels:
    name_of: dict[Any, str] = dict(zip(categories, names, strict=True))
    name_of |= {whole_number(key): name for key, name in name_of.items() if key.isdigit()}

    def pairs(key: str) -> list[tuple[str, str]]:
        try:
            return [
                (image, name_of[n])
                for image, entry in images.items()
                for n in entry.get(key) or ()
                if n in name_of
            ]
        except TypeError:
            cause = f"an image's {key} is not a list of ids"
            raise Place(file).error("bad-record", cause, "Correct it.") from None

    frequency = {
        name_of[key]: str(c["frequency"]) for key, c in categories.items() if "frequency" in c
    }
    return ImageLabels(
        "lvis", pairs("neg_category_ids"), pairs("not_exhaustive_category_ids"), frequency
    )


def _skeleton(categories: Entries) -> list[list[int]]:
    """It is only drawn, so one that makes no sense is left out. COCO counts from 1."""
    limbs = next(filter(None, (entry.get("skeleton") for entry in categories.values())), None)
    try:
        first = min(1, *map(min, limbs or ()))
        return [[int(point) - first for point in limb] for limb in limbs or ()]
    except (TypeError, ValueError, OverflowError):
        return []


def _note_unscored(records: Records, file: str, context: ReadContext) -> None:
    findings = context.findings
    first = records.first if isinstance(records.first, Mapping) and not records.shape_key else {}
    masks = first.get("segmentation")
    for given, what, iou_type in (
        (context.is_detections and masks and not _repeats_box(first), "masks", "segm"),
        (context.is_detections and len(listed(first.get("keypoints"))), "keypoints", "keypoints"),
        ("bbox" in first and first.keys() & {"obb", "rbox", "poly"}, "rotated boxes", "obb"),
    ):
        if given and "bbox" in first and context.options.iou_type is None:
            findings.unscored(
                f"the {what} in {file}", Phrase("To score them, give {iou_type:{}}.", iou_type)
            )
    if records.repeated_ids:
        message = (
            "Several annotations have the same id, and all of them count. pycocotools would "
            "replace them with copies of the last one, and so give a different result"
        )
        findings.warn("repeated-id", message, [file], records.repeated_ids)


def _repeats_box(record: Mapping[str, Any]) -> bool:
    """As does the polygon that pycocotools' loadRes adds."""
    try:
        x, y, w, h = record["bbox"]
        return np.allclose(record["segmentation"], [[x, y, x, y + h, x + w, y + h, x + w, y]])
    except (KeyError, TypeError, ValueError, OverflowError):
        return False


def _table(items: Any, name: str, file: str, context: ReadContext) -> dict[str, Mapping[str, Any]]:
    if not isinstance(items, list | tuple):
        raise Place(file).error("bad-record", f"{name} is not a list", "Export the file again.")
    entries: dict[str, Mapping[str, Any]] = {}
    for position, item in enumerate(items, 1):
        if not (type(item) is dict and "id" in item and ("file_name" in item or "name" in item)):
            item = lower_keys(item) | dict(item) if isinstance(item, Mapping) else {}
        key = str(value) if type(value := item.get("id")) is int else id_text(value)
        if value is None or entries.setdefault(key, item) != item:
            cause = "it has no id" if value is None else f"the id {key} is used twice"
            place = Place(file, None, f"entry {position} of {name}")
            context.findings.refuse(place.error("bad-record", cause, "Give each its own id."))
    return entries


def _file_name(image: Mapping[str, Any]) -> str:
    if name := image.get("file_name") or image.get("filename"):
        return clean(str(name))
    url = image.get("coco_url") or image.get("cocourl") or ""  # all that LVIS gives
    return clean(str(url).rpartition("/")[2])


def _former_name(image: Mapping[str, Any]) -> str:
    """Roboflow renames the images, and keeps what they were called."""
    return str(extra.get("name") or "") if type(extra := image.get("extra")) is dict else ""


def _root(entries: Mapping[str, Mapping[str, Any]], used: Sequence[str]) -> str:
    """Roboflow's root is the parent of the others, and often has the name of one of them."""
    parents = {str(entry.get("supercategory")) for entry in entries.values()}
    roots = (key for key, entry in entries.items() if entry.get("supercategory") == "none")
    return next((k for k in roots if str(entries[k].get("name")) in parents and k not in used), "")


def _class_names(
    entries: Mapping[str, Mapping[str, Any]], used: Sequence[str], file: str, context: ReadContext
) -> list[str]:
    given = {key: entry.get("name") for key, entry in entries.items()}
    names = {key: key if name in (None, "") else id_text(name) for key, name in given.items()}
    if nameless := [key for key, name in given.items() if name in (None, "")]:
        message = f"Categories in {file} have no name, so their id is used as the name"
        context.findings.warn("nameless-class", message, nameless, len(nameless))
    root = _root(entries, used)
    if root and sum(name == names[root] for name in names.values()) > 1:
        names[root] += f" ({root})"
    counts = Counter(names.values())
    for name in (name for name, count in counts.items() if count > 1):
        message = f"Categories in {file} have the same name, so their id is added to it"
        context.findings.warn("repeated-class", message, [name])
    return [f"{name} ({key})" if counts[name] > 1 else name for key, name in names.items()]


def _join(
    used: Sequence[str],
    codes: Indices,
    entries: Mapping[str, Any],
    what: str,
    raw: RawAnnotations,
    context: ReadContext,
) -> Indices:
    """Return each record's position in the file's own table, or -1."""
    index = {key: position for position, key in enumerate(entries)}
    positions = np.array([index.get(key, -1) for key in used], np.int32)
    if missing := np.flatnonzero(positions < 0).tolist():
        kind, flag = (
            ("unknown-image", "images") if what == "image" else ("unknown-class", "classes")
        )
        if getattr(context.options, f"unknown_{flag}") == "skip":
            count = int((positions[codes] < 0).sum())
            context.findings.skip(
                kind, f"boxes with an unlisted {what}_id", (used[n] for n in missing), count
            )
        else:
            place = raw.first_places(codes)
            remedy = Phrase("Add it to the table, or give {:skip}.", Option(f"unknown_{flag}"))
            errors = (
                place(n).error(
                    kind, f"{what}_id {shown(used[n])} is not in the file's table", remedy
                )
                for n in missing
            )
            context.findings.refuse_all(errors, len(missing))
    return positions[codes]
