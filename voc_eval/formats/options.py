"""The options of reading: one field for each flag of the command line."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..findings import InputError
from ..keywords import Layout
from ..keywords import PathLike as PathLike
from ..keywords import Units as Units
from ..protocol import RULES
from .registry import names_for

CHOICES: dict[str, tuple[str, ...]] = {
    "gt_format": names_for("gt"),
    "det_format": names_for("det"),
    "gt_box": ("xyxy", "xywh", "cxcywh"),
    "det_box": ("xyxy", "xywh", "cxcywh"),
    "gt_units": ("pixels", "normalised"),
    "det_units": ("pixels", "normalised"),
    "class_numbers": ("positions", "coco-ids"),
    "similar_classes": ("keep", "merge"),
    "unknown_images": ("skip", "background"),
    "unknown_classes": ("skip",),
    "bad_boxes": ("repair", "skip"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the files. None leaves a matter to be recognised, or refused if ambiguous.

    Each field is the flag of the same name; docs/reading.md describes them.
    """

    image_set: PathLike | Sequence[str | int] | None = None  # a name, a file, or the ids
    classes: PathLike | Sequence[str] | Mapping[int, str] | None = None  # a file, or the names
    images: PathLike | None = None
    image_size: str | tuple[float, float] | None = None  # "640x480" or (640, 480)
    gt_format: str | None = None
    det_format: str | None = None
    gt_box: Layout | None = None
    det_box: Layout | None = None
    gt_units: Units | None = None
    det_units: Units | None = None
    gt_columns: str | Sequence[str] | None = None
    det_columns: str | Sequence[str] | None = None
    encoding: str | None = None
    category_offset: int | None = None
    class_numbers: Literal["positions", "coco-ids"] | None = None
    rename: Mapping[str, str] | Sequence[str] | None = None  # {"old": "new"} or ["old=new"]
    similar_classes: Literal["keep", "merge"] | None = None
    unknown_images: Literal["skip", "background"] | None = None
    unknown_classes: Literal["skip"] | None = None
    bad_boxes: Literal["repair", "skip"] | None = None
    default_score: float | None = None
    image_labels: PathLike | None = None
    hierarchy: PathLike | None = None
    iou_type: str | None = None  # the protocol's: it says which shapes to keep

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise bad_option(name, getattr(self, name), f"Use one of: {', '.join(choices)}.")
        if self.default_score is not None and not math.isfinite(self.default_score):
            raise bad_option("default_score", self.default_score, "Give a finite number.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                remedy = "Name an encoding that Python knows, such as cp1252 or gbk."
                raise bad_option("encoding", self.encoding, remedy) from None
        RULES["iou_type"].read("iou_type", self.iou_type or "bbox")
        self.size()
        self.new_names()

    def size(self) -> tuple[float, float] | None:
        """Return the width and height that `image_size` gives."""
        if self.image_size is None:
            return None
        given: Any = self.image_size
        try:
            width, height = map(float, re.split("[xX,]", given) if type(given) is str else given)
        except (TypeError, ValueError):
            width = height = 0.0
        if not (0 < width < math.inf and 0 < height < math.inf):
            raise bad_option("image_size", given, "Give width and height, as in 640x480.")
        return width, height

    def new_names(self) -> dict[str, str]:
        """Return the new name of each class that `rename` lists."""
        if isinstance(self.rename, Mapping):
            return {str(old): str(new) for old, new in self.rename.items()}
        names = {}
        for entry in [self.rename] if isinstance(self.rename, str) else self.rename or ():
            old, _, new = entry.partition("=")
            if not old.strip() or not new.strip():
                raise bad_option("rename", entry, "Give OLD=NEW.")
            names[old.strip()] = new.strip()
        return names


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def bad_option(name: str, value: object, remedy: str) -> InputError:
    return InputError(f"{flag_of(name)} cannot be {value!r}", remedy=remedy, kind="bad-option")
