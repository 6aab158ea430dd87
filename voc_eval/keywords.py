"""The keywords of the public functions, as types for editors. None always means "as it is".

The rules are declared in `protocol`, and the reading options in `formats.options`. A test holds
these lists to them.
"""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypedDict, TypeVar

if sys.version_info >= (3, 11):
    from typing import Unpack as Unpack
else:
    from typing_extensions import Unpack as Unpack

Function = TypeVar("Function", bound=Callable[..., Any])
PathLike = str | os.PathLike[str]
IouType = Literal["bbox", "segm", "keypoints", "obb", "probiou"]
Layout = Literal["xyxy", "xywh", "cxcywh"]
Units = Literal["pixels", "normalised"]


class HasDataset(Protocol):
    """A `pycocotools.coco.COCO`."""

    @property
    def dataset(self) -> Any: ...


# A path; parsed COCO JSON, a pandas DataFrame or Ultralytics' `Results`; or a COCO object.
Readable = PathLike | Iterable[Any] | HasDataset


class ShapeKeyword(TypedDict, total=False):
    iou_type: IouType | None


class RuleKeywords(ShapeKeyword, total=False):
    """Each changes one rule of the protocol; see docs/protocols.md."""

    iou: float | Sequence[float] | str | None
    ap: (
        Literal[
            "11-point", "all-point", "101-point", "trapezoid", "trapezoid-sloped", "uninterpolated"
        ]
        | None
    )
    recall_grid: Literal["step", "two-ended", "exact"] | None
    difficult: Literal["ignore", "count", "drop", "fallback", "crowd", "group", "marked"] | None
    pad: Literal[1, 0, 2] | None
    gt_offset: Literal[0, -1] | None
    compare: Literal[">=", ">"] | None
    match: Literal["any", "free"] | None
    iou_tie: Literal["first", "last", "normal-first"] | None
    ties: (
        Literal["file", "image", "image-id", "quick", "quick-2", "quick-2-rev", "quick-all"] | None
    )
    no_gt: Literal["skip", "natural", "zero"] | None
    arithmetic: (
        Literal["plain", "padilla", "chainer", "mmdet", "ultralytics", "coco", "paddle"] | None
    )
    width_height: Literal["continuous", "corner-difference", "inclusive"] | None
    max_dets: int | Sequence[int] | str | None
    areas: Mapping[str, tuple[float, float]] | Sequence[tuple[str, float, float]] | str | None
    sigmas: Sequence[float] | str | None
    det_area: Literal["box", "mask"] | None
    id_zero: Literal["ordinary", "unmatched"] | None
    min_score: float | str | None
    max_dets_per_image: float | str | None
    fixed_ap: bool | None
    flat_dets: Literal["keep", "drop"] | None
    no_area: Literal["keep", "drop"] | None
    clip_gt: Literal["none", "last-pixel"] | None
    unverified: Literal["count", "drop"] | None
    only_classes: PathLike | Sequence[str | int] | None
    class_agnostic: bool | None


class ReadKeywords(ShapeKeyword, total=False):
    """Each says how to read the files; see docs/reading.md."""

    classes: PathLike | Sequence[str] | Mapping[int, str] | None
    images: PathLike | None
    image_size: str | tuple[float, float] | None
    gt_format: str | None
    det_format: str | None
    gt_box: Layout | None
    det_box: Layout | None
    gt_units: Units | None
    det_units: Units | None
    gt_columns: str | Sequence[str] | None
    det_columns: str | Sequence[str] | None
    encoding: str | None
    category_offset: int | None
    class_numbers: Literal["positions", "coco-ids"] | None
    rename: Mapping[str, str] | Sequence[str] | None
    similar_classes: Literal["keep", "merge"] | None
    unknown_images: Literal["skip", "background"] | None
    unknown_classes: Literal["skip"] | None
    bad_boxes: Literal["repair", "skip"] | None
    default_score: float | None
    image_labels: PathLike | None
    hierarchy: PathLike | None


class Keywords(RuleKeywords, ReadKeywords, total=False):
    image_set: PathLike | Sequence[str | int] | None


def spelled_out(function: Function) -> Function:
    """List the `**Unpack[...]` keywords one by one for `help` and for notebooks."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, rest.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in rest.annotation.__args__[0].__annotations__.items()
    ]
    function.__signature__ = signature.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
    return function
