"""The files beside Open Images' boxes: the labels of whole images, and the hierarchy of classes."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..dataset import ImageLabels
from ..findings import Place, shown
from ..formats.context import ReadContext
from ..formats.options import PathLike
from ..formats.raw import RawAnnotations
from ..io.codes import factorise
from ..io.delimited import read_table
from ..io.files import File
from ..io.json_text import parse_json
from ..io.text import clean, number
from .image_index import UNKNOWN, find_images
from .selection import with_background

_COLUMNS = ("ImageID", "LabelName", "Confidence")
Relatives = Mapping[str, list[str]]  # each class, followed by its ancestors or its descendants


def with_labels(raw: RawAnnotations, whole_set: bool, context: ReadContext) -> RawAnnotations:
    """Apply `hierarchy` and `image_labels`. Images that only have labels join a `whole_set`."""
    options = context.options
    up, down = _hierarchy(options.hierarchy, context) if options.hierarchy else (None, None)
    if up is not None:
        raw = _copied_to_ancestors(raw, up, context)
    if options.image_labels is None:
        return raw
    table = read_table(
        options.image_labels, _COLUMNS, encoding=options.encoding, findings=context.findings
    )
    if None in (found := [table.find(name) for name in _COLUMNS]):
        remedy = f"Give a table with the columns {', '.join(_COLUMNS)}."
        cause = f"no column is called {_COLUMNS[found.index(None)]}"
        raise Place(table.file, 1).error("columns", cause, remedy)
    images, classes, flags = (table.texts(column or 0) for column in found)
    names, image = factorise(list(map(clean, images)))
    at = find_images(names, raw.images, raw.file_names, are_ids=False).positions
    boxed = set(raw.image.tolist())
    if 2 * len(unlabelled := boxed.difference(at)) > len(boxed):
        message = (
            f"Most images with boxes have no label in {table.file}, which makes the mAP too high. "
            "Is the file for the same split?"
        )
        examples = (raw.images[n] for n in sorted(unlabelled))
        context.findings.warn("unlabelled-image", message, examples, len(unlabelled))
    if whole_set:
        extra = [name for name, position in zip(names, at, strict=True) if position == UNKNOWN]
        raw = with_background(raw, extra)
        at = find_images(names, raw.images, raw.file_names, are_ids=False).positions
    entries = []
    for row, (code, name, flag) in enumerate(zip(image.tolist(), classes, flags, strict=True)):
        relatives, name = up if number(flag) == 1 else down, clean(name)
        if number(flag) not in (0, 1):
            remedy = "Give the human-verified labels, where 1 is present and 0 absent."
            cause = f"Confidence is {shown(flag)}"
            context.findings.refuse(table.place(row).error("bad-flag", cause, remedy))
        elif relatives is not None and name not in relatives:
            _refuse_stranger(name, table.place(row), context)
        elif at[code] >= 0:
            entries += [(raw.images[at[code]], c) for c in (relatives or {}).get(name, [name])]
    if raw.classes and entries and set(raw.classes).isdisjoint(name for _, name in entries):
        cause, remedy = "none of its classes has a box", "Use the same class names in both files."
        context.findings.refuse(Place(table.file).error("foreign-labels", cause, remedy))
    return replace(raw, labels=ImageLabels("open-images", entries))


def _copied_to_ancestors(
    raw: RawAnnotations, up: Relatives, context: ReadContext
) -> RawAnnotations:
    place: Callable[[int], Place] = raw.first_places(raw.label)
    for code in np.flatnonzero(np.bincount(raw.label)).tolist():
        if raw.classes[code] not in up:
            _refuse_stranger(raw.classes[code], place(code), context)
    lines = [up.get(name, [name]) for name in raw.classes]
    classes, codes = factorise([*raw.classes, *(name for line in lines for name in line)])
    lengths = np.array([len(line) for line in lines], np.int64)
    copies = lengths[raw.label]
    rows = np.arange(len(raw)).repeat(copies)
    nth = np.arange(len(rows)) - (copies.cumsum() - copies)[rows]
    label = codes[len(raw.classes) + (lengths.cumsum() - lengths)[raw.label[rows]] + nth]
    return replace(raw.take(rows), classes=classes, label=label, category_ids=None)


def _refuse_stranger(name: str, place: Place, context: ReadContext) -> None:
    cause = f"the class {shown(name)} is not in {context.options.hierarchy}"
    remedy = "Give the hierarchy that belongs to these files."
    context.findings.refuse(place.error("unknown-class", cause, remedy))


def _hierarchy(path: PathLike, context: ReadContext) -> tuple[Relatives, Relatives]:
    """A class may stand in several places. The root is none, and `Part` lists play no part."""
    file = File.at(path)
    up: dict[str, dict[str, None]] = defaultdict(dict)
    down: dict[str, dict[str, None]] = defaultdict(dict)

    def visit(node: Any, above: list[str], is_root: bool = False) -> None:
        named = isinstance(node, dict) and (is_root or isinstance(node.get("LabelName"), str))
        if not named or not isinstance(children := node.get("Subcategory", []), list):
            cause = "a node does not have the expected LabelName and optional Subcategory list"
            raise Place(file.label).error("bad-record", cause, "Give Open Images' hierarchy JSON.")
        line = [] if is_root else [clean(node["LabelName"]), *above]
        for name in line:
            up[line[0]][name] = down[name][line[0]] = None
        for child in children:
            visit(child, line)

    visit(parse_json(file.read(), file.label, context.options.encoding), [], is_root=True)
    return {name: [*up[name]] for name in up}, {name: [*down[name]] for name in down}
