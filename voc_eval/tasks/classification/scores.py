"""VOC classification results: one file for each class, with lines of `id score`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...curves.score_table import LABEL_NAMES, SCORE_NAMES, scores_in
from ...findings import Findings, Phrase, Place, Words, shown
from ...formats.column_map import IMAGE_NAMES
from ...formats.options import ReadOptions
from ...formats.results_names import CLASSIFIER_NAME
from ...io import limits
from ...io.delimited import read_table
from ...io.files import File, Source
from ...io.table import Table
from ...io.text import clean, number, peek
from ...loading.image_index import AMBIGUOUS, Index
from ...loading.images import note_inexact
from ...output import counted

_DECIMAL_COMMA = re.compile(r"(?P<id>[^,;|\t]+ [-+]?\d+),\d+([eE][-+]?\d+)?")
_HEAD = 8192
_IMAGE_NAMES = ["id", *IMAGE_NAMES]


@dataclass
class ImageValues:
    """A file with an image and a number on each line."""

    table: Table
    images: list[str]
    column: int  # of the numbers


def files_by_class(
    source: Source, classes: Sequence[str], image_set: str | None, findings: Findings
) -> dict[str, File]:
    """Key results files by class. `classes` are the names to look for in an unusual file name."""
    texts = source.files if source.single else source.having(".txt", ".csv", ".tsv")
    chosen = [file for file in texts if CLASSIFIER_NAME.fullmatch(file.stem)] or texts
    chosen = [file for file in chosen if f"cls_{image_set}_" in file.stem] or chosen
    if not chosen:
        remedy: Words = "Give a folder of files such as comp1_cls_test_car.txt."
        findings.refuse(Place(source.name).error("empty", "it contains no results files", remedy))
    if unread := [file.label for file in texts if file not in chosen]:
        findings.warn("unread-file", "Some files were not read", unread, len(unread))
    keyed: dict[str, File] = {}
    for file in chosen:
        name = _class_in(clean(file.stem), classes, image_set)
        if keyed.setdefault(name, file) is not file:
            cause = f"this file and {keyed[name].label} both contain the class {shown(name)}"
            remedy = Phrase(
                "Keep only the results of one run in each folder, or choose a set with {image_set}."
            )
            findings.refuse(Place(file.label).error("repeated-class", cause, remedy))
    return keyed


def _class_in(stem: str, classes: Sequence[str], image_set: str | None) -> str:
    if match := CLASSIFIER_NAME.fullmatch(stem):
        return stem.partition(f"cls_{image_set}_")[2] or match["name"]  # a set may hold "_" too
    words = [
        name for name in classes if re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stem)
    ]
    longest = max(words, key=len, default=stem)
    return longest if all(word in longest for word in words) else stem


def read_values(
    file: File, what: str, encoding: str | None, findings: Findings, separator: str | None = None
) -> ImageValues:
    """Read lines of `id score` or `id label`, with or without a header."""
    names = SCORE_NAMES if what == "score" else LABEL_NAMES
    table = read_table(
        file,
        names,
        encoding=encoding,
        findings=findings,
        separator=separator,
        numbers=1,
        lines_per_row=limits.LINES_PER_BOX,
    )
    image, value = table.find(*_IMAGE_NAMES), table.find(*names)
    if image is not None and value is not None:
        return ImageValues(table, list(map(clean, table.texts(image))), value)
    if value == 0 and len(table.header) == 2:
        return ImageValues(table, list(map(clean, table.texts(1))), 0)
    # Blanks may stand within an id as well as after it.
    rows = [[cell for cell in map(str.strip, row) if cell] for row in table.rows]
    for n, row in enumerate(rows):
        if len(row) < 2 or (len(row) > 3 and None not in map(number, row[-3:])):
            cause = (
                f"the line has {counted(len(row), 'field')} instead of the two fields `id {what}`"
            )
            remedy = "To score detections, use voc-eval evaluate." if row[5:] else "Correct it."
            raise table.place(n).error("bad-line", cause, remedy)
    table = Table(table.file, ["id", what], [[" ".join(r[:-1]), r[-1]] for r in rows], table.lines)
    return ImageValues(table, list(map(clean, table.texts(0))), 1)


def _has_decimal_commas(file: File, index: Index) -> bool:
    """`b 0,5` gives the image `b` a half, unless there is an image `b 0`."""
    lines = peek(file, _HEAD).replace("\ufeff", "").splitlines()
    whole = lines[:-1] if len(file.head(_HEAD + 1)) > _HEAD else lines  # the last may be cut off
    matches = [_DECIMAL_COMMA.fullmatch(line.strip()) for line in whole if "," in line]
    ids = [clean(match["id"]) for match in matches if match]
    return bool(ids) and all(matches) and len(index.find_all(ids).missing) == len(ids)


def read_scores(
    file: File, images: Sequence[str], options: ReadOptions, findings: Findings
) -> NDArray[np.float64]:
    """Return each image's score as the devkit reads it: its last one, or minus infinity."""
    index = Index(images)
    separator = " " if _has_decimal_commas(file, index) else None
    given = read_values(file, "score", options.encoding, findings, separator)
    values = scores_in(given.table, given.column)
    found = index.find_all(given.images)
    note_inexact(found, given.images, findings)
    if (missing := found.missing) and options.unknown_images == "skip":
        places = map(given.table.place, missing)
        findings.skip("unknown-image", "results on images outside the set", places, len(missing))
    elif missing:
        errors = (
            given.table.place(n).error(
                "unknown-image",
                f"the image {shown(given.images[n])} "
                + (
                    "matches several ids"
                    if found.positions[n] == AMBIGUOUS
                    else "is not in the set"
                ),
                Phrase("Choose the set with {image_set}, or give {unknown_images:skip}."),
            )
            for n in missing
        )
        findings.refuse_all(errors, len(missing))

    last = {position: n for n, position in enumerate(found.positions) if position >= 0}
    if replaced := [n for n, at in enumerate(found.positions) if at >= 0 and last[at] != n]:
        message = "Some images have several scores, and the last one counts, as in the devkit"
        findings.warn("repeated-score", message, map(given.table.place, replaced), len(replaced))
    if len(last) < len(images):
        message = (
            "Some images have no score, so they are ranked last, in the order of the image list"
        )
        findings.warn("unscored-image", message, [f"{len(images) - len(last):,} in {file.label}"])
    score = np.full(len(images), -np.inf)
    score[list(last)] = values[list(last.values())]
    return score
