"""Image sets: lists of images, and the splits that folders or files are named after."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..findings import Findings, InputError, Place
from ..formats.column_map import IMAGE_NAMES
from ..formats.options import PathLike, ReadOptions
from ..io.files import IMAGE_SUFFIXES, File, Source, is_file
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


SPLITS = ("train", "val", "valid", "validation", "test", "trainval")
_SAME_SPLIT = ("val", "valid", "validation")


class Selection(NamedTuple):
    """The images that are asked for: those of a list, those of a split, or else all."""

    words: str = "every annotation"
    listed: ImageSet | None = None
    split: str | None = None
    named: str = ""  # the list's name, if the results chose it


def choose_images(
    lists: Callable[[str], File | None], named: str | None, options: ReadOptions, findings: Findings
) -> Selection:
    """Take the images of the option, or else of the set that the results are `named` after.

    `lists` finds a data set's own list by its name.
    """

    def listed(given: File | Sequence[str | int]) -> ImageSet:
        return read_image_set(given, encoding=options.encoding, findings=findings)

    if (wanted := options.image_set) is None:
        if named and (file := lists(named)):
            return Selection(
                f"image set {named}, named by the results files", listed(file), named=named
            )
        return Selection()
    if not isinstance(wanted, str | os.PathLike):
        return Selection("the images given", listed(wanted))
    name = os.fspath(wanted)
    if file := File.at(name) if is_file(name) else lists(name):
        return Selection(f"image set {name}", listed(file))
    return Selection(f"split {name}", split=name)


def no_such_set(source: str, name: str, known: Iterable[str]) -> InputError:
    others = ", ".join(sorted({*known} - {""}))
    remedy = "Give a file that lists the images" + (f", or one of: {others}." if others else ".")
    return Place(source).error("image-set", f"there is no image set or file {name!r}", remedy)


def lists_in(source: Source, folder: str) -> dict[str, File]:
    """Return the text files in a folder by their stems. On disk, it may lie outside the source."""
    if source.folder is None:
        return {file.stem: file for file in source.having(".txt") if file.folder == folder}
    paths = sorted((source.folder / folder).glob("[!.]*.txt"))
    return {path.stem: File.at(path) for path in paths if is_file(path)}


def split_of(folder: str) -> str:
    """Return the split that a path names, or "". A class's folder in it may be called train."""
    parts = folder.lower().split("/")
    return next((part for part in parts if re.sub(r"20\d\d$", "", part) in SPLITS), "")


def spellings(split: str) -> tuple[str, ...]:
    return _SAME_SPLIT if split.lower() in _SAME_SPLIT else (split.lower(),)


def in_split(files: Sequence[File], name: str, per_image: bool) -> list[File]:
    """Return the files under a folder of that name, or else those that have it in their name."""
    names = spellings(name)
    chosen = [file for file in files if any(f"/{n}/" in f"/{file.folder.lower()}/" for n in names)]
    pattern = re.compile(f"({'|'.join(map(re.escape, names))})(20\\d\\d)?")
    return chosen or [f for f in files if any(map(pattern.fullmatch, _words(f, per_image)))]


def names_a_split(file: File, per_image: bool) -> bool:
    return any(map(split_of, _words(file, per_image)))


def _words(file: File, per_image: bool) -> list[str]:
    """Return the words that may name a file's split. A per-image file's own name does not."""
    whole_set = file.suffix in (".json", ".csv", ".tsv") and not file.stem[-1:].isdigit()
    named = whole_set or (re.search(r"20\d\d$", file.stem) and file.suffix == ".json")
    stem = file.stem if named and not per_image else ""
    return re.split(r"[/_.\s-]+", f"{file.folder}/{stem}".lower())


def near(source: Source, path: str) -> File | None:
    """Return a file by its path from the source. On disk, that may lead out of the source."""
    if source.folder is None:
        return next((file for file in source.files if file.path == path), None)
    return File.at(source.folder / path) if is_file(source.folder / path) else None
