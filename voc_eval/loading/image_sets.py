"""Image sets: the list of the images that are scored."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..findings import Findings, Place
from ..formats.column_map import IMAGE_NAMES
from ..formats.options import PathLike
from ..io.files import IMAGE_SUFFIXES, File
from ..io.table import simple
from ..io.text import clean, read_lines

_FLAG = re.compile(r"[\s,;]+[-+]?[01]$")  # the devkit's per-class lists


class ImageSet(NamedTuple):
    name: str  # as messages show it
    ids: list[str]  # distinct, as written: they may be paths, with extensions
    lines: Sequence[int | None]

    def place(self, position: int) -> Place:
        return Place(self.name, self.lines[position])


def read_image_set(
    source: File | PathLike | Iterable[str | int],
    *,
    encoding: str | None = None,
    findings: Findings | None = None,
) -> ImageSet:
    """Read one id on each line, or take the given ids. An id that is repeated counts once."""
    entries: list[tuple[int | None, str]]
    if isinstance(source, File | str | os.PathLike):
        file = source if isinstance(source, File) else File.at(source)
        name, entries = file.label, [*_entries(read_lines(file, encoding))]
    else:
        name, entries = "image_set", [(None, clean(str(image))) for image in source]
    first: dict[str, int | None] = {}
    for line, image in entries:
        if image not in first:
            first[image] = line
        elif findings:
            message = f"{name} lists images more than once, and each counts once"
            findings.warn("repeated-image", message, [image])
    if not first:
        raise Place(name).error("empty", "the image set is empty", "List one image on each line.")
    return ImageSet(name, list(first), list(first.values()))


def _entries(lines: Sequence[str]) -> list[tuple[int, str]]:
    entries = [(line, clean(text).rstrip(",;")) for line, text in enumerate(lines, 1)]
    entries = [(line, text) for line, text in entries if text and not text.startswith("# ")]
    if entries and _is_header(entries[0][1]):
        del entries[0]
    if all(_FLAG.search(text) for _, text in entries):  # not just the id "photo 1"
        entries = [(line, _FLAG.sub("", text)) for line, text in entries]
    if all(map(_is_image_and_annotation, (text for _, text in entries))):
        entries = [(line, text.split()[0]) for line, text in entries]
    return [(line, text.strip('"')) for line, text in entries]


def _is_header(text: str) -> bool:
    is_name = re.search(r"\.|[(\[]\d+[)\]]", text)  # such as image.jpg, or "image (1)"
    return simple(re.split(r"[,;\t]", text)[0]) in ("id", *IMAGE_NAMES) and not is_name


def _is_image_and_annotation(text: str) -> bool:
    """Caffe and PaddleDetection list `JPEGImages/1.jpg Annotations/1.xml`."""
    paths = text.lower().split() if text.lower().endswith(".xml") else []
    return len(paths) == 2 and paths[0].endswith(tuple(IMAGE_SUFFIXES))
