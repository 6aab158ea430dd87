"""What every reader returns: the annotations as written, with names not yet joined to anything."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import ImageLabels, Shapes
from ..dataset.boxes import Boxes, Frame, Layout
from ..dataset.declared import Declared
from ..findings import InputError, Place
from ..io.codes import factorise, merged
from ..io.images import short_ids
from ..kernels.arrays import Codes, Flags, Floats, Floats2D, Indices

if TYPE_CHECKING:
    from ..dataset.raw_shapes import RawShapes

COUNTED_KEYPOINTS = 4  # a mark of the readers: a field says how many keypoints are labelled

_PER_BOX = ("image", "label", "values", "score", "difficult", "crowd", "area")
_PER_BOX_LATER = (
    "shapes",
    "scored_shapes",
    "marks",
    "rounding",
)  # `concatenate` takes only the first
_PER_IMAGE = ("images", "file_names")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RawAnnotations:
    """The later steps own the arrays, and may freeze them without a copy."""

    declared: Declared
    images: Sequence[str]  # distinct; also those without a box
    file_names: Sequence[str] | None = None  # per image
    sizes: Floats2D | None = None  # per image: width, height; NaN if unknown
    classes: Sequence[str]  # distinct
    category_ids: Sequence[int | str] | None = None  # per class
    labels: ImageLabels | None = None

    image: Indices  # per box: an index into images
    label: Indices  # per box: an index into classes
    values: Boxes  # per box: the four numbers as written; NaN where there is only a shape
    layout: Layout = "xyxy"  # of `values`
    normalised: bool = False  # likewise
    place: Callable[[int], Place]  # of a box; called only when there is something to report
    score: Floats | None = None
    difficult: Flags | None = None
    crowd: Flags | None = None
    area: Floats | None = None  # of a detection only where its mask gives it
    marks: Codes | None = None  # see `dataset.IGNORE`
    shapes: "RawShapes | None" = None
    scored_shapes: Shapes | None = None  # in pixels and checked, as a data set has them
    rounding: Floats2D | None = None

    # Whether these are errors depends on the names that the ground truth has.
    unread: Mapping[str, InputError] = field(default_factory=dict)  # files without boxes, by name
    # Names that may have swallowed a field: each with the name it would be without, and the error.
    suspect_classes: Mapping[str, tuple[str, InputError]] = field(default_factory=dict)

    def declaring(self, **facts: Any) -> "RawAnnotations":
        return replace(self, declared=self.declared._replace(**facts))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def frame(self) -> Frame:
        """That of the boxes, once they are as a data set stores them."""
        if self.normalised:
            return "unit"
        if self.layout != "xyxy":
            return "xywh"
        return "voc" if self.declared.one_based else "xyxy"

    @property
    def boxless(self) -> Flags:
        """Mark the rows in which all four numbers are NaN."""
        # Four flags are read as one number, as NumPy is slow on short rows.
        flags = np.ascontiguousarray(np.isnan(self.values))
        return np.asarray(flags.view(np.uint32)[:, 0] == 0x01010101)

    def with_short_ids(self) -> "RawAnnotations":
        """Take ids from the paths that name the images."""
        return replace(self, images=short_ids(self.images))

    def keep(self, mask: Flags) -> "RawAnnotations":
        return self.take(np.flatnonzero(mask))

    def take(self, rows: NDArray[np.intp]) -> "RawAnnotations":
        place = self.place
        kept: dict[str, Any] = {
            name: column[rows]
            for name in (*_PER_BOX, *_PER_BOX_LATER)
            if (column := getattr(self, name)) is not None
        }
        return replace(self, place=lambda row: place(int(rows[row])), **kept)

    def on_images(self, chosen: Sequence[int]) -> "RawAnnotations":
        """Keep these images, in this order, and their boxes."""
        positions = np.full(len(self.images), -1, np.int32)
        positions[list(chosen)] = np.arange(len(chosen))
        tables: dict[str, Any] = {
            name: [table[n] for n in chosen]
            for name in _PER_IMAGE
            if (table := getattr(self, name)) is not None
        }
        sizes = None if self.sizes is None else self.sizes[list(chosen)]
        narrowed = replace(self, image=positions[self.image], sizes=sizes, **tables)
        return narrowed.keep(narrowed.image >= 0)

    def places(self, mask: Flags) -> Iterator[Place]:
        return (self.place(int(row)) for row in np.flatnonzero(mask))

    def renamed(self, names: Sequence[str]) -> "RawAnnotations":
        """Give each class a new name. Those that get the same one are merged."""
        classes, label = merged(names, self.label)
        return replace(self, classes=classes, label=label)

    def on_classes(self, names: Sequence[str]) -> "RawAnnotations":
        """Take this table of classes. A box whose class is not in it gets the label -1."""
        index = {name: position for position, name in enumerate(names)}
        positions = [index.get(name, -1) for name in self.classes]
        if positions == list(range(len(positions))):
            return replace(self, classes=names)
        return replace(self, classes=names, label=np.array(positions, np.int32).take(self.label))

    def without_unused_classes(self) -> "RawAnnotations":
        used, ids = np.flatnonzero(np.bincount(self.label)).tolist(), self.category_ids
        raw = self.on_classes([self.classes[n] for n in used])
        return replace(raw, category_ids=ids and [ids[n] for n in used])

    def first_places(self, codes: Indices) -> Callable[[int], Place]:
        """Return a function that finds the first box with a given image or class code."""
        return lambda code: self.place(int((codes == code).argmax()))


def no_boxes(what: str, images: Sequence[str]) -> RawAnnotations:
    none = np.zeros(0, np.int32)
    return RawAnnotations(
        declared=Declared(what),
        images=images,
        classes=[],
        image=none,
        label=none,
        values=np.zeros((0, 4)),
        score=np.zeros(0),
        place=lambda _: Place(""),
    )


def concatenate(parts: Sequence[RawAnnotations]) -> RawAnnotations:
    """Put the boxes of several files together. What they are is as the first with boxes says."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if other := next((part for part in filled if part.layout != filled[0].layout), None):
        cause = f"its header has a different box layout from {filled[0].place(0).file}"
        raise Place(other.place(0).file).error("box-layout", cause, "Use one layout throughout.")
    if other := next(
        (part for part in filled if part.declared.classes_are != filled[0].declared.classes_are),
        None,
    ):
        cause = f"this file and {filled[0].place(0).file} differ: only one has a class column"
        raise Place(other.place(0).file).error("columns", cause, "Give both the same columns.")
    joined: dict[str, Any] = {}
    for table, codes in (("images", "image"), ("classes", "label")):
        joined[table], new = factorise(list(chain.from_iterable(getattr(p, table) for p in parts)))
        starts = np.cumsum([0, *(len(getattr(part, table)) for part in parts)]).tolist()
        joined[codes] = new[
            np.concatenate([getattr(p, codes) + n for p, n in zip(parts, starts, strict=False)])
        ]
    for name in _PER_BOX[2:]:
        columns = [getattr(part, name) for part in filled]
        if (given := next((column for column in columns if column is not None), None)) is not None:
            joined[name] = np.concatenate(
                [
                    np.zeros(len(part), given.dtype) if column is None else column
                    for part, column in zip(filled, columns, strict=True)
                ]
            )
    if any(part.shapes is not None for part in filled):
        from ..dataset import raw_shapes

        none = raw_shapes.RawShapes.none
        joined["shapes"] = raw_shapes.concatenate([p.shapes or none(len(p)) for p in filled])
    firsts, places = np.cumsum([0, *map(len, filled)]), [part.place for part in filled]

    def place(row: int) -> Place:
        n = int(np.searchsorted(firsts, row, "right")) - 1
        return places[n](row - int(firsts[n]))

    return replace(filled[0], place=place, **joined)
