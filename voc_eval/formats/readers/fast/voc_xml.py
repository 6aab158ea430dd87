"""VOC annotations in UTF-8, with the usual elements, and one name and one box to an object."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ....kernels.arrays import Indices
from ....kernels.scan.rows import BOX_SIDE, GROUP, IGNORED, NUMBER, RECORD, TOKEN
from ....kernels.scan.text import name_table
from ....kernels.scan.xml import OUTSIDE, Elements, scan_documents
from ....kernels.threads import run_all
from ....progress import track
from ...context import ReadContext
from ...image_names import picture_name
from ...io import limits
from ...io.files import File
from ...io.text import clean, truth_value
from ...problems import Place
from ...raw import RawAnnotations, merged
from . import pieces
from .pieces import NotPlain, Scanned

LEAST_FILES = 200
# No limit of the general reader or of its parser applies yet. The first is on the number of tags.
_MOST_BYTES = limits.FREE_ITEMS * len("<a>")
_FIRST_READ = 1 << 16
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_DEEPEST = 8
_SHORTEST_OBJECT = len("<object><name>a</name><bndbox></bndbox></object>") + 4 * len(
    "<xmin>1</xmin>"
)

_ROOT = b"<annotation>"
_PROLOG = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?:<\?xml version=(["'])1\.0\1(?: encoding=(["'])(?i:utf-8)\2)? ?\?>)?"""
    rb'[ \t\r\n]*<annotation(?: verified="(?:yes|no)")?>'
)

# Each element's kind, and its column or its children.
_UNREAD = (IGNORED, 0)
_OBJECT = {
    "name": (TOKEN, 0),
    "difficult": (TOKEN, 1),
    "bndbox": (GROUP, {n: (BOX_SIDE, s) for s, n in enumerate(["xmin", "ymin", "xmax", "ymax"])}),
    **dict.fromkeys(["pose", "truncated", "occluded", "part", "actions", "point"], _UNREAD),
}
_ANNOTATION = {
    "object": (RECORD, _OBJECT),
    "filename": (TOKEN, 0),
    "size": (GROUP, {"width": (NUMBER, 0), "height": (NUMBER, 1), "depth": _UNREAD}),
    **dict.fromkeys(["folder", "path", "source", "owner", "segmented"], _UNREAD),
}


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations | None:
    """Read the files, which are keyed by image id."""
    ids, listed = list(map(clean, files)), list(files.values())
    if context.scored or len(listed) < LEAST_FILES or len(set(ids)) < len(ids):
        return None
    elements = _elements()
    try:
        parts = run_all(lambda batch: _scan(batch, elements), list(_batches(listed)))
    except (OSError, NotPlain):
        return None
    per_image, per_object, counts = zip(*parts, strict=True)
    images, objects = pieces.join(per_image), pieces.join(per_object)
    names = list(map(clean, objects.tokens[0].distinct()))
    meanings = list(map(truth_value, objects.tokens[1].distinct()))
    if not all(names) or None in meanings or np.isnan(objects.boxes).any():
        return None

    image = np.repeat(np.arange(len(ids), dtype=np.int32), np.concatenate(counts))
    classes, label = merged(names, objects.tokens[0].codes)
    written = map(images.tokens[0].distinct().__getitem__, images.tokens[0].codes.tolist())
    return RawAnnotations(
        what="VOC XML",
        images=ids,
        classes=classes,
        image=image,
        label=label,
        values=objects.boxes,
        place=lambda row: _place(listed[image[row]], row - int(image.searchsorted(image[row]))),
        difficult=np.array(meanings, bool)[objects.tokens[1].codes],
        file_names=list(map(picture_name, files, written)),
        sizes=np.where(images.numbers == 0, np.nan, images.numbers).T.copy(),
        voc=True,
    )


def _elements() -> Elements:
    rows = [("", OUTSIDE, GROUP, 0)]

    def add(children: Mapping[str, tuple[int, Any]], parent: int) -> None:
        first = len(rows)  # siblings stay together, and are found sooner
        for name, (kind, detail) in children.items():
            rows.append((name, parent, kind, 0 if kind in (GROUP, RECORD) else detail))
        for element, (kind, detail) in enumerate(children.values(), first):
            if kind in (GROUP, RECORD):
                add(detail, element)

    add({"annotation": (GROUP, _ANNOTATION)}, OUTSIDE)
    names, *columns = zip(*rows, strict=True)
    return Elements(name_table(names), *(np.array(column, np.int64) for column in columns))


def _batches(files: Sequence[File]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for file in track(files, "Reading annotations", len(files)):
        data = _from_disk(file.label) if file.data is None else file.data
        if len(data) > _MOST_BYTES:
            raise NotPlain
        if not data.startswith(_ROOT) and (prolog := _PROLOG.match(data)):
            data = _ROOT + data[prolog.end() :]
        batch.append(data)
        size += len(data)
        if size > pieces.PIECE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _from_disk(path: str) -> bytes:
    """Read with the fewest system calls: they are most of the time that annotations take."""
    descriptor = os.open(path, _READ_ONLY)
    try:
        data = os.read(descriptor, _FIRST_READ)
        return data + os.read(descriptor, _MOST_BYTES) if len(data) == _FIRST_READ else data
    finally:
        os.close(descriptor)


def _scan(documents: list[bytes], elements: Elements) -> tuple[Scanned, Scanned, Indices]:
    """Return the images, the objects, and how many objects each image has."""
    text = pieces.as_text(b"\0".join(documents))
    images = pieces.room_for(len(documents), numbers=2, tokens=1)
    objects = pieces.room_for(len(text) // _SHORTEST_OBJECT, numbers=0, tokens=2)
    ends = np.empty(len(documents), np.int32)
    count = scan_documents(text, elements, images, objects, ends, np.empty(_DEEPEST, np.int64))
    found = pieces.collect(text, objects, count)
    return pieces.collect(text, images, len(ends)), found, np.diff(ends, prepend=0)


def _place(file: File, position: int) -> Place:
    from ...io.xml_tree import Parser, children, line

    return Place(file.label, line(children(Parser(None).parse(file))["object"][position]))
