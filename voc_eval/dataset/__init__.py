"""Ground truth and detections: read-only columns, with tables of images and classes."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar, get_args
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError, Notice, Phrase
from ..io.files import File
from ..protocol import Protocol
from .boxes import Boxes, Frame
from .declared import Declared

Table = TypeVar("Table", bound="_BoxTable")
Rows = NDArray[np.integer[Any]]

# The marks of an object.
IGNORE = 1  # LVIS's `ignore`, or no labelled keypoint
ID_ZERO = 2
OUTSIDE_LEVEL = {"easy": 8, "moderate": 16, "medium": 16, "hard": 32}

GIVE_SIZES = Phrase("Give the images with {images:DIR}, or one size with {image_size:WxH}.")

# By id. A stranger's array may be read-only, and still change through another view of its memory.
_FROZEN: WeakValueDictionary[int, NDArray[Any]] = WeakValueDictionary()


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Mark an array that nobody will write to again, so that a data set need not copy it."""
    array.flags.writeable = False
    _FROZEN[id(array)] = array
    return array


class ReadOnly:
    """A dataclass whose arrays cannot be written to, as kernels trust them. So is its copy."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            for part in value if hasattr(value, "_fields") else [value]:
                if isinstance(part, np.ndarray):
                    frozen(part)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


def is_column(array: Any, dtype: type, *shape: int) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape


class Shapes(ReadOnly, ABC):
    """A shape beside each box, in pixels. Each kind has a module here."""

    iou_types: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        # Kernels do not check bounds, so no shapes exist without this check.
        if not self._is_sound():
            remedy = "Choose them with shapes.take(rows), where rows has one dimension."
            raise InputError("the shapes' arrays do not have one shape in each row", remedy=remedy)
        super().__post_init__()

    @abstractmethod
    def _is_sound(self) -> bool: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> "Shapes": ...

    def __getitem__(self, rows: Rows) -> "Shapes":
        return self.take(rows)

    @property
    @abstractmethod
    def area(self) -> NDArray[np.float64] | None:
        """None if the shapes enclose nothing."""

    @property
    def costs(self) -> NDArray[np.int64]:
        """The work of overlapping each with another shape, where a rotated box takes 1."""
        return np.ones(len(self), np.int64)

    def require_alike(
        self, image: NDArray[np.int32], truth: "GroundTruth", protocol: Protocol
    ) -> None:
        """Refuse detections, which lie in these images, if they cannot be held to the objects."""

    @abstractmethod
    def bounds(self, rows: Rows, protocol: Protocol) -> Boxes:
        """Return corners such that shapes whose bounds do not meet have no overlap."""

    @abstractmethod
    def overlaps(
        self, rows: Rows, truth: "GroundTruth", objects: Rows, protocol: Protocol
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the overlap of each pair of a row and an object, and that with it as a crowd."""

    @abstractmethod
    def lines(self, row: int) -> list[NDArray[np.float64]]:
        """Return what draws one shape: lists of points to join."""

    def as_coco(self) -> tuple[str, Iterable[Any]] | None:
        """Return the key that a COCO record has for such a shape, and each one's value."""
        return None

    @abstractmethod
    def records(self) -> list[bytes]:
        """Return each shape as it is stored. Saved metrics hold these, so the form must stay."""


class Origin(NamedTuple):
    """Where a data set came from. With it, loaded data is treated as its files would be."""

    declared: Declared = Declared()
    loaded: bool = False  # it has been through the loader's checks
    name: str = "the given data"
    path: str = ""  # with links resolved; empty for data from memory
    selection: str = "every annotation"  # the choice of images, in words
    left_out: Sequence[str] = ()  # ids and file names of the annotated images that are not scored
    packed_images: Sequence[File] = ()  # those in an archive, for their sizes
    used_options: frozenset[str] = frozenset()  # see `ReadContext.used`
    accepted: frozenset[str] = frozenset()  # kinds of finding
    remarks: Sequence[str] = ()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _BoxTable(ReadOnly):
    _COLUMNS: ClassVar[tuple[str, ...]] = ("image", "label", "boxes", "area", "_rounding")

    image_ids: Sequence[str]  # every image that is scored, those without a box too
    class_names: Sequence[str]
    image: NDArray[np.int32]  # per box: an index into image_ids
    label: NDArray[np.int32]  # per box: an index into class_names
    boxes: Boxes
    frame: Frame = "xyxy"
    image_sizes: NDArray[np.float64] | None = None  # per image: width, height; NaN if unknown
    source: str = ""  # what was read, in words
    warnings: tuple[Notice, ...] = ()
    skipped: Mapping[str, int] = field(default_factory=dict)  # boxes left out, by reason
    area: NDArray[np.float64] | None = None  # what sorts a box by size; NaN stands for its own
    shapes: Shapes | None = None  # as the loading functions give them for an `iou_type`
    _rounding: NDArray[np.float64] | None = None  # see `boxes.rounding_of`
    _origin: Origin = Origin()  # noqa: RUF009 (it is immutable)

    def __post_init__(self) -> None:
        # Kernels do not check bounds, so no data set exists without these checks.
        if self.frame not in get_args(Frame):
            raise InputError(f"frame is {self.frame!r}", remedy=f"Use one of {get_args(Frame)}.")
        self._keep_column("boxes", np.float64, (-1, 4), finite=True)
        for codes, table in (("image", "image_ids"), ("label", "class_names")):
            self._keep_table(table)
            self._keep_codes(codes, table)
        if self.image_sizes is not None:
            self._keep_column("image_sizes", np.float64, (len(self.image_ids), 2))
        if self.area is not None:
            self._keep_column("area", np.float64, (len(self),))
        if self.shapes is not None and not (
            isinstance(self.shapes, Shapes) and len(self.shapes) == len(self)
        ):
            remedy = "Keep those that the loading functions gave, or use shapes.take(rows)."
            raise InputError("shapes does not hold a shape for each box", remedy=remedy)
        if self._rounding is not None and len(self._rounding) != len(self):
            object.__setattr__(self, "_rounding", None)

    def _checked(self: Table) -> Table:
        """Return this, or a checked copy if a caller has made a column writable."""
        if self.shapes is not None:
            self.shapes.__post_init__()
        if any(isinstance(c, np.ndarray) and c.flags.writeable for c in vars(self).values()):
            return replace(self)
        self._keep_codes("image", "image_ids")  # it may have been locked again since
        self._keep_codes("label", "class_names")
        return self

    def _take(self: Table, rows: Rows, **changes: Any) -> Table:
        columns = {name: getattr(self, name) for name in self._COLUMNS}
        taken: dict[str, Any] = {
            name: frozen(c[rows]) for name, c in columns.items() if c is not None
        }
        shapes = None if self.shapes is None else self.shapes.take(rows)
        return replace(self, **taken | changes, shapes=shapes)

    def __len__(self) -> int:
        return len(self.boxes)

    def __repr__(self) -> str:
        counts = f"{len(self.image_ids)} images, {len(self.class_names)} classes"
        return f"<{type(self).__name__}: {len(self)} boxes, {counts}>"

    def _keep_table(self, name: str) -> None:
        entries = tuple(map(str, getattr(self, name)))
        if len(set(entries)) < len(entries):
            repeated = Counter(entries).most_common(1)[0][0]
            raise InputError(f"{name} contains {repeated!r} twice", remedy="List each one once.")
        object.__setattr__(self, name, entries)

    def _keep_codes(self, name: str, table: str) -> None:
        codes, size = np.asarray(getattr(self, name)), len(getattr(self, table))
        if codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= size):
            raise InputError(
                f"{name} has a value that is not an index into the {size} {table}",
                remedy="Give integers that count from 0.",
                kind="unknown-image" if name == "image" else "unknown-class",
            )
        self._keep_column(name, np.int32, (len(self),))

    def _keep_column(
        self, name: str, dtype: type, shape: tuple[int, ...], finite: bool = False
    ) -> None:
        given = getattr(self, name)
        ours = _FROZEN.get(id(given)) is given is not None and not given.flags.writeable
        try:
            column: NDArray[Any] = (np.asarray if ours else np.array)(given, dtype, order="C")
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} is not an array of numbers: {error}") from error
        if shape[0] == -1:
            shape = (column.size // shape[1], *shape[1:])
        if column.shape != shape and (column.size or shape[0]):
            raise InputError(f"{name} has shape {column.shape}", remedy=f"It must be {shape}.")
        if finite and not np.isfinite(column).all():
            row = np.argwhere(~np.isfinite(column))[0][0]
            raise InputError(
                f"{name}[{row}] is {column[row]}",
                remedy="Remove the rows that contain NaN or infinity.",
                kind="not-finite",
            )
        object.__setattr__(self, name, frozen(column if column.size else column.reshape(shape)))


class ImageLabels(NamedTuple):
    """What a federated data set knows of a class in an image. Of any other pair it knows nothing.

    A class is also known to be present wherever it has an object.
    """

    benchmark: str  # the preset that is meant for the files
    checked: Sequence[tuple[str, str]] = ()  # an image, and a class that was looked for in it
    incomplete: Sequence[tuple[str, str]] = ()  # the class is there, and not all of it has boxes
    frequency: Mapping[str, str] = {}  # by class: r, c or f for rare, common or frequent


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroundTruth(_BoxTable):
    """Annotated objects, one row each, in the order of their files.

    Args:
        image_ids: The ids of all images that are scored, including those without a box.
        class_names: The names of all classes.
        image: For each box, an index into `image_ids`.
        label: For each box, an index into `class_names`.
        boxes: The bounding boxes, as an array of shape (N, 4).
        frame: "xyxy" for corners, "voc" for VOC's corners (which count pixels from 1), "xywh" for
            left, top, width and height, or "unit" for "xywh" as fractions of the image.
        image_sizes: The width and height of each image, if they are known.
        difficult: For each box, whether the object is marked as difficult.
        crowd: For each box, whether it covers a crowd of objects.
        area: For each box, the area that makes it small, medium or large. The default is the
            area of the box.

    Examples:
        >>> GroundTruth(image_ids=["a", "b"], class_names=["cat"], image=[0], label=[0],
        ...             boxes=[[10, 10, 50, 50]], difficult=[False])
        <GroundTruth: 1 boxes, 2 images, 1 classes>
    """

    difficult: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    crowd: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    file_names: Sequence[str] | None = None  # per image: its file, "" if unknown
    category_ids: Sequence[int | str] | None = None  # per class: the id that a COCO file gave it
    image_folder: Path | None = None  # where the images are
    year: int | None = None  # of the VOC data set; it picks the default protocol
    _marks: NDArray[np.int8] | None = None
    _labels: ImageLabels | None = None

    _COLUMNS = (*_BoxTable._COLUMNS, "difficult", "crowd", "_marks")

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.file_names, np.ndarray):
            object.__setattr__(self, "file_names", tuple(self.file_names.tolist()))
        for flag in ("difficult", "crowd"):
            if not np.size(getattr(self, flag)):
                object.__setattr__(self, flag, np.zeros(len(self), bool))
            flags = np.asarray(getattr(self, flag))
            if flags.dtype.kind not in "biuf" or not np.isfinite(flags).all():
                raise InputError(
                    f"{flag} contains text, None or NaN", remedy="Give True and False."
                )
            self._keep_column(flag, np.bool_, (len(self),))

        if self._marks is not None and len(self._marks) != len(self):  # a caller took some rows
            message = "Rows were removed after loading, so `ignore` flags and ids of 0 were lost"
            object.__setattr__(self, "warnings", (*self.warnings, Notice("lost-marks", message)))
            object.__setattr__(self, "_marks", None)
        ReadOnly.__post_init__(self)

    def _file_name(self, image: int) -> str | None:
        return (self.file_names[image] or None) if self.file_names else None

    def _file_or_id(self, image: int) -> str:
        return self._file_name(image) or self.image_ids[image]

    def _image_name(self, image: int) -> str:
        return image_name(self.image_ids[image], self._file_name(image))

    def _marked(self, mark: int) -> NDArray[np.bool_]:
        return np.zeros(len(self), bool) if self._marks is None else self._marks & mark != 0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Detections(_BoxTable):
    """Detections, one row each, in the order of their files. That order can break ties.

    Args:
        image_ids: The ids of all images that are scored, including those without a box.
        class_names: The names of all classes.
        image: For each box, an index into `image_ids`.
        label: For each box, an index into `class_names`.
        boxes: The bounding boxes, as an array of shape (N, 4).
        frame: "xyxy" for corners, "voc" for VOC's corners (which count pixels from 1), "xywh" for
            left, top, width and height, or "unit" for "xywh" as fractions of the image.
        image_sizes: The width and height of each image, if they are known.
        score: The confidence score of each box.

    Examples:
        >>> Detections(image_ids=["a"], class_names=["cat"], image=[0], label=[0],
        ...            boxes=[[12, 9, 51, 48]], score=[0.9])
        <Detections: 1 boxes, 1 images, 1 classes>
    """

    score: NDArray[np.float64]
    _line: NDArray[np.int32] | None = None  # within its image, before any class was left out
    # The ground truth that `load_detections` was given, and the pair that is scored with it.
    _loaded_with: "tuple[GroundTruth, GroundTruth, Detections] | None" = field(
        default=None, init=False
    )

    _COLUMNS = (*_BoxTable._COLUMNS, "score", "_line")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep_column("score", np.float64, (len(self),), finite=True)
        if self._line is not None and len(self._line) != len(self):
            object.__setattr__(self, "_line", None)
        ReadOnly.__post_init__(self)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded_with": None}


Side = TypeVar("Side", GroundTruth, Detections)


def image_name(image_id: str, file: str | None) -> str:
    """Name an image for a reader. In COCO JSON, the image with the id 10 need not be 10.jpg."""
    if not file or f"/{file.rpartition('.')[0]}".endswith(f"/{image_id}") or file == image_id:
        return image_id
    return f"{file} (id {image_id})"
