"""VOC results: one file for each class, with lines of `id score xmin ymin xmax ymax`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...progress import track
from ..column_map import ColumnMap, given_columns, map_columns
from ..context import ReadContext
from ..io import limits
from ..io.files import File
from ..io.text import count_numbers, number
from ..layouts.results_names import is_results_name
from ..problems import Place
from ..raw import RawAnnotations, concatenate
from ..sample import Claim, Sample
from .lines import aligned, split_lines
from .tables import boxes_in, no_boxes

_WHAT = "VOC results"
_USUAL = ColumnMap({"score": 1}, [2, 3, 4, 5], "xyxy", 6, [0])


def accept(sample: Sample) -> Claim:
    """Under other names these files read like per-image text: see `join.text_files`."""
    return Claim.when(is_results_name(sample.file))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    """The classes are the keys of the files."""
    parts = []
    for name, file in track(files.items(), "Reading results", len(files)):
        part = no_boxes(_WHAT, [])
        with context.problems.attempt():
            part = _read_file(file, context)
        label = np.zeros(len(part), np.int32)
        parts.append(replace(part, classes=[name], label=label, classes_are="files", voc=True))
    return replace(concatenate(parts), sizes=None)


def _read_file(file: File, context: ReadContext) -> RawAnnotations:
    table = split_lines(file, context, limits.FILE_BYTES)
    columns = given_columns(context) or map_columns(table.header, scored=True) or _USUAL
    if not columns.image and "id" in columns.at:
        columns = replace(columns, image=[columns.at["id"]])
    if not columns.image or len(columns.box) != 4:
        cause = "results need an image column and four for the box"
        raise Place(file.label).error("columns", cause, "Name them with --det-columns.")
    if columns is _USUAL:
        table.rows = [[row[0], "", *row[1:]] if _lacks_score(row) else row for row in table.rows]
    return boxes_in(aligned(table, columns, context), columns, context, _WHAT)


def _lacks_score(row: list[str]) -> bool:
    """A line that lost its last number is as short, except that it still has a score."""
    return len(row) == 5 and count_numbers(row[1:]) == 4 and not 0 < (number(row[1]) or 0) < 1
