"""The pickled form of a metric: built-in types only, so it outlives any change to our classes.

Users keep these in checkpoints. A change to the form takes a new VERSION, and `restore` goes on
reading the old ones.
"""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..dataset import GroundTruth, ImageLabels, Origin
from ..dataset.declared import Aside, Declared
from ..findings import InputError, Notice
from ..io.files import File
from ..protocol import Protocol
from .settings import Settings
from .state import Image, State

# 2 had no splits, benchmark or accepted kinds, and 1 also no shapes, marks or image labels.
VERSION = 3

# What was not refused when versions 1 and 2 were written.
_ONCE_WARNINGS = (
    *("unread-key", "padded-targets", "missing-reset", "no-image-labels", "units", "false-area"),
)
_TRUTH_COLUMNS = {
    "image": "<i4",
    "label": "<i4",
    "boxes": "<f8",
    "difficult": "?",
    "crowd": "?",
    "area": "<f8",
    "image_sizes": "<f8",
    "_marks": "i1",
    "_rounding": "<f8",
}
_TRUTH_TABLES = ("image_ids", "class_names", "file_names", "category_ids")
_DECLARED = (
    *("format", "benchmark", "splits", "spare", "classes_are", "borrowed_classes"),
    *("repeats_count_once", "is_as_published", "levels_of"),
)


def save(settings: Settings, state: State, options: dict[str, Any]) -> dict[str, Any]:
    images = [*state.named.values(), *state.unnamed]
    return {
        "version": VERSION,
        "protocol": asdict(settings.protocol),
        "box_format": settings.box_format,
        "classes": settings.classes,
        "truth": None if settings.truth is None else _save_truth(settings.truth),
        "options": options,
        "image_ids": list(state.named),
        "images": {field: [getattr(image, field) for image in images] for field in Image._fields},
        "conflicts": sorted(state.conflicts),
        "clashes": sorted(state.clashes),
        "restarted": state.restarted,
        "accept": list(settings.accept),
        "tolerated": list(settings.tolerated),
        "unread_keys": sorted(state.unread_keys),
    }


def restore(saved: dict[str, Any]) -> tuple[Settings, State, dict[str, Any]]:
    _require_known(saved["version"])
    truth = saved["truth"] and _restore_truth(saved["truth"])
    protocol, accept = Protocol(**saved["protocol"]), tuple(saved.get("accept", ()))
    tolerated = tuple(saved.get("tolerated", _ONCE_WARNINGS))
    settings = Settings(protocol, saved["box_format"], saved["classes"], truth, accept, tolerated)
    columns = [saved["images"][field] for field in Image._fields if field in saved["images"]]
    images = [Image(*fields) for fields in zip(*columns, strict=True)]
    state = State(conflicts=set(saved["conflicts"]), unread_keys=set(saved["unread_keys"]))
    state.clashes, state.restarted = set(saved.get("clashes", ())), saved.get("restarted", False)
    if saved["image_ids"]:
        state.named = dict(zip(saved["image_ids"], images, strict=True))
    else:
        state.unnamed = images
    return settings, state, {"safe_keys": False, **saved["options"]}


def pack(states: Mapping[str, State]) -> bytearray:
    """Return one batch for each IoU type as bytes, which say how many they are."""
    data = msgspec.msgpack.encode((VERSION, states))
    return bytearray(len(data).to_bytes(8, "little") + data)


def unpack(data: bytes) -> list[dict[str, State]]:
    """Read any number of batches that follow each other."""
    batches, rest = [], memoryview(data)
    while rest:
        end = 8 + int.from_bytes(rest[:8], "little")
        version, states = msgspec.msgpack.decode(rest[8:end], type=tuple[int, msgspec.Raw])
        _require_known(version)
        batches.append(msgspec.msgpack.decode(states, type=dict[str, State]))
        rest = rest[end:]
    return batches


def _require_known(version: int) -> None:
    if version > VERSION:
        raise InputError(
            f"the metric was saved in format {version}, but this release of voc-eval reads only "
            f"formats up to {VERSION}",
            remedy="Upgrade voc-eval.",
            kind="newer-format",
        )


def _save_truth(truth: GroundTruth) -> dict[str, Any]:
    """Of its origin, what serves only to join files is not saved: a metric is given arrays."""
    origin = truth._origin
    saved: dict[str, Any] = {
        "frame": truth.frame,
        "source": truth.source,
        "year": truth.year,
        "declared": {name: getattr(origin.declared, name) for name in _DECLARED},
        "origin": {
            "name": origin.name,
            "selection": origin.selection,
            "accepted": sorted(origin.accepted),
            "remarks": list(origin.remarks),
        },
        "aside": {
            name: (list(own.images), own.image.tolist(), own.boxes.tolist(), list(own.classes))
            for name in ("regions", "unfindable")
            if (own := getattr(origin.declared, name))
        },
        "image_sets": {name: file.read() for name, file in origin.declared.image_sets.items()},
        "skipped": dict(truth.skipped),
        "warnings": [notice.to_dict() for notice in truth.warnings],
    }
    if truth.shapes is not None:
        saved["shapes"] = truth.shapes.iou_types[0], truth.shapes.records()
    if truth._labels is not None:
        saved["_labels"] = truth._labels._asdict()
    if truth.image_folder is not None:
        saved["image_folder"] = str(truth.image_folder)
    for name in _TRUTH_TABLES:
        if (table := getattr(truth, name)) is not None:
            saved[name] = list(table)
    for name, dtype in _TRUTH_COLUMNS.items():
        if (column := getattr(truth, name)) is not None:
            saved[name] = column.astype(dtype).tobytes()
    return saved


def _restore_truth(saved: dict[str, Any]) -> GroundTruth:
    fields = {**saved, "warnings": tuple(Notice.about(**notice) for notice in saved["warnings"])}
    declared = Declared(**fields.pop("declared", {"format": "Saved data", "classes_are": "table"}))
    for name, (images, image, boxes, classes) in fields.pop("aside", {}).items():
        own: Any = {name: Aside(images, np.array(image, np.int32), np.array(boxes), classes)}
        declared = declared._replace(**own)
    lists = {name: File(name, name, data) for name, data in fields.pop("image_sets", {}).items()}
    origin = Origin(declared._replace(image_sets=lists), loaded=True, **fields.pop("origin", {}))
    fields["_origin"] = origin._replace(accepted=frozenset(origin.accepted))
    for name in _TRUTH_COLUMNS.keys() & saved.keys():
        fields[name] = np.frombuffer(saved[name], _TRUTH_COLUMNS[name])
    for name, width in (("boxes", 4), ("image_sizes", 2), ("_rounding", 2)):
        if name in fields:
            fields[name] = fields[name].reshape(-1, width)
    if "shapes" in saved:
        from ..dataset.shapes import from_records

        fields["shapes"] = from_records(*saved["shapes"])
    if "_labels" in saved:
        fields["_labels"] = ImageLabels(**saved["_labels"])
    if "image_folder" in saved:
        fields["image_folder"] = Path(saved["image_folder"])
    return GroundTruth(**fields)
