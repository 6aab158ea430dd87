"""The keywords of the public functions. None always means "not given".

A reading option is declared here alone: its flag, its choices and its field of `ReadOptions` are
made from its entry. A rule is declared by `Protocol`, and a test holds its type here to that.
"""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Protocol,
    TypedDict,
    TypeVar,
    get_args,
)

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


class _ShapeKeyword(TypedDict, total=False):
    iou_type: IouType | None


class RuleKeywords(_ShapeKeyword, total=False):
    """Each changes one rule of the protocol; see docs/reference/protocols.md."""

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


class Flag(NamedTuple):
    """How the command line offers a reading option."""

    help: str
    metavar: str = ""  # without one, the help shows the choices
    repeated: bool = False
    needs_truth: bool = False


class _ImageSetKeyword(TypedDict, total=False):
    image_set: Annotated[
        PathLike | Sequence[str | int] | None,
        Flag(
            "The images to score: a file that lists them, or a name such as val. Default: the set "
            "that the detections belong to, otherwise all annotated images.",
            "FILE|NAME",
            needs_truth=True,
        ),
    ]


class ReadKeywords(_ShapeKeyword, total=False):
    """Each says how to read the files; see docs/reference/formats.md."""

    classes: Annotated[
        PathLike | Sequence[str] | Mapping[int, str] | None,
        Flag(
            "The class names for class numbers: a file with one name per line, or a data.yaml.",
            "FILE",
        ),
    ]
    images: Annotated[
        PathLike | None,
        Flag(
            "The folder of images. It is used for their sizes, and by `show` and `report`.", "DIR"
        ),
    ]
    image_size: Annotated[
        str | tuple[float, float] | None,
        Flag("The size of images whose size is not in any file, such as 640x480.", "WxH"),
    ]
    gt_format: Annotated[
        str | None,
        Flag(
            "The format of the ground truth. Default: detected from the files.",
            "NAME",
            needs_truth=True,
        ),
    ]
    det_format: Annotated[
        str | None, Flag("The format of the detections. Default: detected from the files.", "NAME")
    ]
    gt_box: Annotated[
        Layout | None,
        Flag(
            "The layout of the ground truth's bounding boxes: two corners (xyxy), top-left corner "
            "and size (xywh), or centre and size (cxcywh).",
            needs_truth=True,
        ),
    ]
    det_box: Annotated[Layout | None, Flag("The layout of the detections' bounding boxes.")]
    gt_units: Annotated[
        Units | None,
        Flag(
            "Whether the ground truth's bounding boxes are in pixels or normalised to 0..1.",
            needs_truth=True,
        ),
    ]
    det_units: Annotated[
        Units | None,
        Flag("Whether the detections' bounding boxes are in pixels or normalised to 0..1."),
    ]
    gt_columns: Annotated[
        str | Sequence[str] | None,
        Flag(
            "The columns of the ground truth in text or CSV files, such as image,x,y,w,h,class.",
            "LIST",
            needs_truth=True,
        ),
    ]
    det_columns: Annotated[
        str | Sequence[str] | None,
        Flag(
            "The columns of the detections, such as class,cx,cy,w,h,score. Use - to skip a column.",
            "LIST",
        ),
    ]
    encoding: Annotated[
        str | None, Flag("The encoding of text files that are not Unicode, such as cp1252.", "NAME")
    ]
    category_offset: Annotated[
        int | None, Flag("Subtract N from the detections' class numbers.", "N")
    ]
    class_numbers: Annotated[
        Literal["positions", "coco-ids"] | None,
        Flag(
            "What the detections' class numbers mean: positions in the ground truth's class list, "
            "or COCO's category ids if that list has COCO's 80 classes."
        ),
    ]
    rename: Annotated[
        Mapping[str, str] | Sequence[str] | None,
        Flag(
            "Rename a class in both the ground truth and the detections. Can be repeated, and can "
            "merge classes.",
            "OLD=NEW",
            repeated=True,
        ),
    ]
    similar_classes: Annotated[
        Literal["keep", "merge"] | None,
        Flag("Whether to merge classes whose names differ only in case or spacing."),
    ]
    unknown_images: Annotated[
        Literal["skip", "background"] | None,
        Flag(
            "Skip images that have no annotation, or treat them as background images without "
            "objects.",
            needs_truth=True,
        ),
    ]
    unknown_classes: Annotated[
        Literal["skip"] | None,
        Flag("Skip boxes whose class is not in the ground truth.", needs_truth=True),
    ]
    bad_boxes: Annotated[
        Literal["repair", "skip"] | None,
        Flag("Repair or skip bounding boxes that are inverted, rotated or unreadable."),
    ]
    default_score: Annotated[
        float | None, Flag("The confidence score for detections that have none.", "SCORE")
    ]
    accept: Annotated[
        str | Sequence[str] | None,
        Flag(
            "Continue despite this kind of refusal, or silence this kind of warning. Each message "
            "shows its kind in square brackets.",
            "KIND[,KIND]",
            repeated=True,
        ),
    ]
    image_labels: Annotated[
        PathLike | None,
        Flag(
            "Open Images' table of the classes that were verified in each image.",
            "FILE",
            needs_truth=True,
        ),
    ]
    hierarchy: Annotated[
        PathLike | None,
        Flag(
            "Open Images' class hierarchy, which is used to expand boxes and labels.",
            "FILE",
            needs_truth=True,
        ),
    ]


class Keywords(RuleKeywords, _ImageSetKeyword, ReadKeywords, total=False):
    """The keywords of `evaluate`."""


# Each reading option's type and its `Flag`.
READING: Mapping[str, tuple[Any, Flag]] = {
    name: get_args(hint)
    for name, hint in Keywords.__annotations__.items()
    if hasattr(hint, "__metadata__")
}


def spelled_out(function: Function) -> Function:
    """List the `**Unpack[...]` keywords one by one for `help` and for notebooks."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    keywords = [
        inspect.Parameter(
            name,
            rest.KEYWORD_ONLY,
            default=None,
            annotation=READING[name][0] if name in READING else hint,
        )
        for name, hint in rest.annotation.__args__[0].__annotations__.items()
    ]
    function.__signature__ = signature.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
    return function
