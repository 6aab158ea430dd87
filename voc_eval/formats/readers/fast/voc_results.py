"""VOC results with six fields to a line, between spaces or tabs, and nothing else in the file."""

import re
from collections.abc import Mapping

import numpy as np

from ....kernels.scan.results import scan_results
from ....kernels.threads import run_all
from ...context import ReadContext
from ...io.files import File
from ...io.text import clean
from ...problems import Place
from ...raw import RawAnnotations, merged
from . import pieces

_LINE_END = re.compile(rb"[0-9][ \t]*\r?\n")  # never of a blank line, which would go uncounted
_SHORTEST_LINE = len("a 1 1 1 1 1\n")
# Other marks in an id may mean a comment, a quotation or several fields to the general reader.
_DOUBTFUL_ID = re.compile(r"[^\w\0./\\:@+=()#\u0300-\u036f-]|\0(?:#|//)")


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations | None:
    """Read the files, which are keyed by class."""
    listed = list(files.values())
    sizes = [size for file in listed if (size := pieces.size_of(file)) is not None]
    if context.column_order is not None or len(sizes) < len(listed):
        return None
    if sum(sizes) < pieces.LEAST_BYTES:
        return None
    try:
        tasks = [
            (label, start, end)
            for label, size in enumerate(sizes)
            for start, end in pieces.cut(listed[label], 0, size, _LINE_END)
        ]
        parts = run_all(lambda task: _scan(listed[task[0]], *task[1:]), tasks)
    except (OSError, pieces.NotPlain):
        return None
    counts = [len(part.boxes) for part in parts]
    label = np.repeat(np.array([task[0] for task in tasks], np.int32), counts)
    whole = pieces.join(parts)
    ids = whole.tokens[0].distinct()
    if _DOUBTFUL_ID.search("\0".join(["", *ids])):
        return None
    images, image = merged(list(map(clean, ids)), whole.tokens[0].codes)

    def place(row: int) -> Place:
        first = np.searchsorted(label, label[row])
        return Place(listed[label[row]].label, int(row - first) + 1)

    return RawAnnotations(
        what="VOC results",
        images=images,
        classes=list(files),
        image=image,
        label=label,
        values=whole.boxes,
        score=whole.numbers[0],
        place=place,
        voc=True,
        classes_are="files",
    )


def _scan(file: File, start: int, end: int) -> pieces.Scanned:
    text = pieces.read_text(file, start, end)
    rows = pieces.room_for(len(text) // _SHORTEST_LINE + 1, numbers=1, tokens=1)
    return pieces.collect(text, rows, scan_results(text, rows))
