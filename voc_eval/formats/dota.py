"""DOTA's labels: one text file for each image, with lines of `x1 y1 ... x4 y4 class difficult`."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ..io import limits
from ..io.columns import Texts
from ..io.files import File
from ..io.text import count_numbers, number, read_text, whole_number
from .column_map import ColumnMap
from .context import ReadContext
from .lines import LineReader
from .raw import RawAnnotations
from .sample import Claim, Sample
from .tables import with_corners

_COLUMNS = ColumnMap({"class": 8, "difficult": 9}, [0, 1, 2, 3], "xyxy", 10, [], more=range(4, 8))
_PREAMBLE = re.compile(r"(?i)(\s*(imagesource|gsd|acquisition dates?) *:[^\r\n]*)+")


def accept(sample: Sample) -> Claim:
    if sample.context.column_order:
        return Claim.NO
    if _PREAMBLE.match(sample.text):
        return Claim.DECLARED
    rows = sample.box_rows
    fits = (len(row) > 8 and number(row[8]) is None and count_numbers(row[:8]) == 8 for row in rows)
    return Claim.DECLARED if rows and all(fits) else Claim.NO


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    decoded = []
    for file in files.values():
        decoded.append(File(file.path, file.label, b""))
        with context.findings.attempt():
            decoded[-1] = _without_preamble(file, context.options.encoding)
    options = replace(context.options, encoding=None)  # all is UTF-8 now
    reader = LineReader(decoded, _COLUMNS, replace(context, options=options))
    table = reader.read(_with_flag)
    flags, codes = table.texts[9]  # the tiling tool writes 2 for an object that it has cut
    table.texts[9] = Texts(["1" if whole_number(flag) else flag for flag in flags], codes)
    raw = reader.per_image(table, list(files), "DOTA labels").declaring(benchmark="dota")
    return with_corners(raw, context)


def _without_preamble(file: File, encoding: str | None) -> File:
    """Blank lines take its place, so that the others keep their numbers."""
    text = read_text(file, encoding, limits.IMAGE_FILE_BYTES)
    if found := _PREAMBLE.match(text):
        text = "\n" * found[0].count("\n") + text[found.end() :]
    return File(file.path, file.label, text.encode())


def _with_flag(row: list[str]) -> list[str]:
    """The flag may be missing, also after a name of several words."""
    return [*row, "0"] if len(row) > 8 and (len(row) == 9 or number(row[-1]) is None) else row
