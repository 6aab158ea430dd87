"""VOC results: one file for each class, with lines of `id score xmin ymin xmax ymax`."""

from collections.abc import Mapping
from dataclasses import replace

from ..findings import Phrase, Place
from ..io.columns import ColumnTable, Texts
from ..io.files import File
from ..io.text import count_numbers, number
from .column_map import ColumnMap, given_columns
from .context import ReadContext
from .lines import LineReader
from .raw import RawAnnotations
from .results_names import is_results_name
from .sample import Claim, Sample
from .tables import boxes_in

_USUAL = ColumnMap({"score": 1}, [2, 3, 4, 5], "xyxy", 6, [0])


def accept(sample: Sample) -> Claim:
    """Under other names these files read like per-image text: see `join.text_files`."""
    return Claim.DECLARED if is_results_name(sample.file) else Claim.NO


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    """The classes are the keys of the files."""
    listed, given = list(files.values()), given_columns(context)
    if given and not given.image and "id" in given.at:
        given = replace(given, image=[given.at["id"]])
    if given and (not given.image or len(given.box) != 4):
        cause = "results need an image column and four columns for the bounding box"
        raise Place(listed[0].label).error(
            "columns", cause, Phrase("Name them with {det_columns}.")
        )
    columns = (
        replace(given, at={r: n for r, n in given.at.items() if r != "class"}) if given else _USUAL
    )
    reader = LineReader(listed, columns, context, headers=not given)
    table = reader.read(
        lambda row: [row[0], "", *row[1:]] if not given and _lacks_score(row) else row
    )
    return by_class(table, reader, files, "VOC results").declaring(one_based=True)


def by_class(
    table: ColumnTable, reader: LineReader, files: Mapping[str, File], what: str
) -> RawAnnotations:
    """Each file's number is its class, and goes along with its rows."""
    table.texts[-1] = Texts(list(files), table.file)
    columns = replace(reader.columns, at=reader.columns.at | {"class": -1})
    raw = boxes_in(table, columns, reader.context, what, reader.place)
    return replace(raw.on_classes(list(files)), sizes=None).declaring(classes_are="files")


def _lacks_score(row: list[str]) -> bool:
    """A line that lost its last number is as short, except that it still has a score."""
    return len(row) == 5 and count_numbers(row[1:]) == 4 and not 0 < (number(row[1]) or 0) < 1
