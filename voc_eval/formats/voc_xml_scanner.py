"""VOC annotations in UTF-8, with the usual elements, and one name and one box to an object.

Any other file goes to the general reader, by itself.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ..dataset.declared import Declared
from ..findings import Place
from ..io import limits, pieces
from ..io.codes import merged
from ..io.files import File
from ..io.images import image_file_name
from ..io.pieces import Scanned
from ..io.text import clean, truth_value
from ..kernels.arrays import Flags, Indices
from ..kernels.scan.text import (
    BOX_SIDE,
    GROUP,
    IGNORED,
    NOT_PLAIN,
    NUMBER,
    RECORD,
    START,
    TOKEN,
    name_table,
)
from ..kernels.scan.xml import OUTSIDE, Elements, scan_documents
from ..kernels.threads import run_all
from ..progress import track
from .context import ReadContext
from .raw import RawAnnotations, concatenate

# No limit of the general reader or of its parser applies yet. The first is on the number of tags.
_MOST_BYTES = limits.FREE_ITEMS * len("<a>")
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
    if context.is_detections or not listed or len(set(ids)) < len(ids):
        return None
    elements = _elements()
    parts = run_all(lambda batch: _scan(batch, elements), list(_batches(listed)))
    per_image, per_object, per_batch = zip(*parts, strict=True)
    images, objects = pieces.join(per_image), pieces.join(per_object)
    counts = np.concatenate(per_batch)
    image = np.repeat(np.arange(len(ids), dtype=np.int32), np.maximum(counts, 0))
    names = list(map(clean, objects.tokens[0].distinct()))
    meanings = list(map(truth_value, objects.tokens[1].distinct()))
    classes, label = merged(names, objects.tokens[0].codes)
    written = map(images.tokens[0].distinct().__getitem__, images.tokens[0].codes.tolist())
    raw = RawAnnotations(
        declared=Declared("VOC XML", one_based=True),
        images=ids,
        classes=classes,
        image=image,
        label=label,
        values=objects.boxes,
        place=lambda row: _place(listed[image[row]], row - int(image.searchsorted(image[row]))),
        difficult=np.array(meanings, bool)[objects.tokens[1].codes],
        file_names=list(map(image_file_name, files, written)),
        sizes=np.where(images.numbers == 0, np.nan, images.numbers).T.copy(),
    )
    odd = counts == NOT_PLAIN
    odd[image[np.isnan(objects.boxes.sum(axis=1))]] = True
    odd[image[np.array([not name for name in classes], bool)[label]]] = True
    odd[image[np.array([m is None for m in meanings], bool)[objects.tokens[1].codes]]] = True
    return _with_odd_files(raw, odd, files, context) if odd.any() else raw


def _with_odd_files(
    scanned: RawAnnotations, odd: Flags, files: Mapping[str, File], context: ReadContext
) -> RawAnnotations:
    """Read these files in the general way, and put their images in their places."""
    from . import voc_xml as general

    chosen = dict(compress(files.items(), odd.tolist()))
    parts = [scanned.on_images(np.flatnonzero(~odd).tolist()), general.read(chosen, context)]
    raw = replace(
        concatenate(parts),
        file_names=[name for part in parts for name in part.file_names or ()],
        sizes=np.concatenate([part.sizes for part in parts if part.sizes is not None]),
    )
    position = {image: n for n, image in enumerate(raw.images)}
    raw = raw.on_images([position[image] for image in scanned.images if image in position])
    raw = raw.take(np.argsort(raw.image, kind="stable"))
    return raw.on_classes([raw.classes[code] for code in dict.fromkeys(raw.label.tolist())])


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
        if (data := pieces.read_small(file)) is None:
            data = b""  # which is not plain
            with suppress(OSError):
                if 0 < (length := pieces.size_of(file) or 0) <= _MOST_BYTES:
                    data = pieces.read_bytes(file, 0, length)
        if not data.startswith(_ROOT) and (prolog := _PROLOG.match(data)):
            data = _ROOT + data[prolog.end() :]
        batch.append(data)
        size += len(data)
        if size > pieces.PIECE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _scan(documents: list[bytes], elements: Elements) -> tuple[Scanned, Scanned, Indices]:
    """Return the images, the objects, and how many objects each image has, or NOT_PLAIN."""
    if not pieces.is_utf8(text := pieces.as_text(b"\0".join(documents))):
        documents = [data if pieces.is_utf8(pieces.as_text(data)) else b"" for data in documents]
        text = pieces.as_text(b"\0".join(documents))
    starts = np.cumsum([START, *(len(data) + 1 for data in documents)], dtype=np.int32)
    images = pieces.room_for(len(documents), numbers=2, tokens=1)
    objects = pieces.room_for(len(text) // _SHORTEST_OBJECT, numbers=0, tokens=2)
    counts, stack = np.empty(len(documents), np.int32), np.empty(_DEEPEST, np.int64)
    count = scan_documents(text, starts, elements, images, objects, counts, stack)
    return pieces.collect(text, images, len(counts)), pieces.collect(text, objects, count), counts


def _place(file: File, position: int) -> Place:
    from ..io.xml_tree import Parser, children, line

    return Place(file.label, line(children(Parser(None).parse(file))["object"][position]))
