"""Choosing among the columns of a header where several could have one role."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..findings import InputError, Place, joined, shown
from ..io.columns import ColumnTable, Wanted
from ..io.images import is_image_file
from ..io.table import simple
from ..io.text import number
from .column_map import IMAGE_NAMES, KNOWN, ROLES, ColumnMap, columns_remedy, map_columns, own_names
from .context import ReadContext
from .tables import Places, pairs_of, wanted_by

_VIDEO = re.compile(r"(?i)\.(mp4|m4v|avi|mov|mkv|webm|mpe?g|wmv|ts)$")
_PAGES = (".tif", ".tiff", ".gif", ".dcm")
# Columns that say where a frame or an image is from.
_ORIGIN = re.compile(
    r"(video|vid|clip|sequence|seq|camera|cam|scene|folder|dir|directory|split|subset"
    r"|patient|study|series|subject|document)"
    r"(id|no|name|path|file|filename|index)?"
)


def is_of_one_image(
    header: Sequence[str], rows: Sequence[Sequence[str]], is_detections: bool
) -> bool:
    """Whether the header has a box, and no column that could be its image."""
    columns, names = map_columns(header, is_detections), list(map(simple, header))
    if (
        not columns
        or columns.image
        or "id" in names
        or any(is_image_file(c) for r in rows for c in r)
    ):
        return False
    if "name" not in names or sum(name in ROLES["class"] for name in names) == 1:
        return {*names} <= {*KNOWN, "", "unnamed0"}
    # In YOLOv5's tables `name` is that of the numbered `class`. Elsewhere it is the image.
    at = [names.index(name) for name in ("class", "name") if name in names]
    pairs = {(row[at[0]], row[at[-1]]) for row in rows if len(row) == len(names)}
    one_to_one = len(pairs) == len(dict(pairs)) == len({name for _, name in pairs})
    return len(at) == 2 and one_to_one and all(number(label) is not None for label, _ in pairs)


class Header:
    """A header's columns. `wanted` has all that could matter, and `choose` chooses among them."""

    def __init__(self, cells: Sequence[str], context: ReadContext, given: ColumnMap | None) -> None:
        columns = given or map_columns(cells, context.is_detections)
        assert columns is not None
        self._cells, self._context, self._given, self.columns = cells, context, bool(given), columns
        self._names = own_names(cells, context.is_detections)

    def _all(self, *names: str) -> list[int]:
        """Return the columns of these names, the preferred first."""
        return [n for name in names for n, own in enumerate(self._names) if own == name]

    @property
    def wanted(self) -> Wanted:
        columns, names = self.columns, self._names
        twins = self._all(*(names[n] for n in columns.box)) if len(columns.box) == 4 else []
        texts = self._all(*IMAGE_NAMES, *ROLES["class"], "id", names[columns.box[0]])
        texts += [n for n, name in enumerate(names) if _ORIGIN.fullmatch(name)] + self._unread()
        return wanted_by(columns, [*twins, *self._all(*ROLES["score"])], texts)

    def _unread(self) -> list[int]:
        """Where a frame's number is all that names an image, any other column may belong to it."""
        if self._given or "image" in self.columns.at or "frame" not in self.columns.at:
            return []
        names = enumerate(map(simple, self._cells))
        return [n for n, name in names if name and self._names[n] and name not in KNOWN]

    def choose(self, table: ColumnTable, places: Places, one_image: bool = False) -> ColumnMap:
        columns = replace(self.columns, at=dict(self.columns.at))
        classes = [self._all(name)[0] for name in ROLES["class"] if name in self._names]
        if not one_image:
            columns.image = self._image(table, classes, places)
        if self._given:
            return columns
        if classes := [n for n in classes if n not in columns.image]:
            columns.at["class"] = self._class(table, classes)
            self._check_other_classes(table, columns.at["class"], classes, places)
        if self._context.is_detections and "score" in columns.at:
            self._check_other_scores(table, columns.at["score"], places)
        roles = (columns.at[role] for role in ("class", "score") if role in columns.at)
        for column in (*columns.box, *columns.image, *roles):
            if not all(self._same(table, column, n) for n in self._all(self._names[column])[1:]):
                cause = f"two columns are called {shown(self._cells[column])}"
                place = Place(places(0, 0).file)
                raise place.error("columns", cause, columns_remedy(self._context))
        return columns

    def _same(self, table: ColumnTable, column: int, twin: int) -> bool:
        if column in table.texts:
            return all(a == b for a, b in pairs_of(table.texts[column], table.texts[twin])[0])
        box = self.columns.box
        ours = table.boxes[:, box.index(column)] if column in box else table.numbers[column]
        return twin in table.numbers and np.array_equal(ours, table.numbers[twin], equal_nan=True)

    def _image(self, table: ColumnTable, classes: list[int], places: Places) -> list[int]:
        """Return the columns that it takes to tell the images apart."""
        at, parts = self.columns.at, list(self.columns.image)
        origins = [n for n, name in enumerate(self._names) if _ORIGIN.fullmatch(name)]
        spare = [*(self._all("name") if len(classes) > 1 else ()), *self._all("id")]
        by_frame = parts == [at.get("frame")]
        # In supervision's tables the frame is the user's own column, and `name` may be an image's.
        weak = by_frame and not (origins or self._given)
        weak = weak and self._names[parts[0]] not in ("frame", "frameid")
        if spare and (not parts or (weak and not self._is_class_name(table, spare[0]))):
            if parts:
                raise self._rivals("the image", spare[0], parts[0], Place(places(0, 0).file))
            return spare[:1]
        if len(parts) != 1:
            return parts
        names = table.texts[parts[0]].distinct
        stills = any(is_image_file(name) and not name.lower().endswith(_PAGES) for name in names)
        if not by_frame and "frame" in at and not stills:
            frames = pairs_of(table.texts[parts[0]], table.texts[at["frame"]])[0]
            if len(frames) > len(names) or any(map(_VIDEO.search, names)):
                parts.append(at["frame"])
        elif not self._given and any(map(_VIDEO.search, names)):
            cause = (
                f"{shown(self._cells[parts[0]])} contains video names, but there is no column of "
                "frames"
            )
            remedy = (
                "Rename the column of frames to `frame`, or list the columns and use `image` for "
                "each part of the image id."
            )
            raise Place(places(0, 0).file).error("columns", cause, remedy)
        for n in self._unread():
            pairs = pairs_of(table.texts[parts[0]], table.texts[n])[0]
            if n not in origins and len(pairs) > len(names) and number(pairs[0][1]) is None:
                raise self._rivals("part of the image id", parts[0], n, Place(places(0, 0).file))
        return [n for n in origins if self._is_origin(table, n, parts[0], by_frame)] + parts

    def _is_origin(self, table: ColumnTable, column: int, image: int, by_frame: bool) -> bool:
        pairs = pairs_of(table.texts[column], table.texts[image])[0]
        if self._names[column] in ("seq", "sequence") and not by_frame:  # it may count the rows
            return any(number(origin) is None for origin, _ in pairs)
        return not all(f"/{origin}/" in "/" + name.replace("\\", "/") for origin, name in pairs)

    def _is_class_name(self, table: ColumnTable, column: int) -> bool:
        classes = self._all(*ROLES["class"])
        return column in classes and self._class(table, classes) == column

    def _rivals(self, role: str, one: int, other: int, place: Place) -> InputError:
        names = " and ".join(shown(self._cells[n]) for n in (one, other))
        cause = f"the columns {names} could each be {role}, and they differ"
        remedy = joined([columns_remedy(self._context), "Use - to skip a column."])
        return place.error("columns", cause, remedy)

    def _class(self, table: ColumnTable, classes: list[int]) -> int:
        """pandas output has both a class's number and its name. The name is taken."""
        first = table.texts[classes[0]]
        if any(number(name) is None for name in first.distinct if name):
            return classes[0]
        for other in classes[1:]:
            names = table.texts[other].distinct
            is_name = (self._names[classes[0]], self._names[other]) == ("class", "name")
            is_name = is_name or any(number(name) is None for name in names if name)
            pairs = pairs_of(first, table.texts[other])[0]
            if is_name and len(pairs) == len(first.distinct) == len(names):
                return other
        return classes[0]

    def _check_other_classes(
        self, table: ColumnTable, used: int, classes: list[int], places: Places
    ) -> None:
        """Refuse a second column that deals the same names out differently, as predictions do."""
        for other in (n for n in classes if n != used):
            pairs, codes = pairs_of(table.texts[used], table.texts[other])
            ours, theirs = ({pair[n] for pair in pairs if pair[n]} for n in (0, 1))
            vague = simple(self._cells[other]) in ("object", "type", "tag", "name")  # or a count
            shared = [name for name in ours & theirs if not vague or number(name) is None]
            # A column of wider groups is no rival: there, one class always goes with one group.
            if 2 * len(shared) > len(theirs) and sum(map(all, pairs)) > max(len(ours), len(theirs)):
                code = next(n for n, (a, b) in enumerate(pairs) if a and b and a != b)
                line = int(table.line[(codes == code).argmax()])
                raise self._rivals("the class", used, other, places(0, line))

    def _check_other_scores(self, table: ColumnTable, used: int, places: Places) -> None:
        """A second column that ranks the rows in the same way changes nothing."""
        for other in (n for n in self._all(*ROLES["score"]) if n != used and len(table)):
            ours, theirs = table.numbers[used], table.numbers[other]
            ranked = theirs[np.lexsort((theirs, ours))]
            if (ranked[1:] < ranked[:-1]).any() or np.ptp(ours) == 0 < np.ptp(theirs):
                raise self._rivals("the score", used, other, Place(places(0, 0).file))
