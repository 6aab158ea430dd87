"""`ReadOptions`: the reading options that `protocol.keywords` declares, checked."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import make_dataclass
from typing import Any, Literal, get_args, get_origin

from ..findings import InputError, Option, Phrase, Words
from ..kinds import KINDS, is_among
from ..protocol import RULES
from ..protocol.keywords import READING
from ..protocol.keywords import PathLike as PathLike
from ..protocol.keywords import Units as Units
from .registry import names_for

CHOICES: dict[str, tuple[str, ...]] = {"gt_format": names_for("gt"), "det_format": names_for("det")}
CHOICES |= {
    name: get_args(kind)
    for name, (hint, _) in READING.items()
    for kind in get_args(hint)
    if get_origin(kind) is Literal
}
# The rule `iou_type` is among them because it says which shapes to keep.
_Fields: Any = make_dataclass(
    "ReadOptions", [(name, Any, None) for name in (*READING, "iou_type")], frozen=True, kw_only=True
)


class ReadOptions(_Fields):  # type: ignore[misc]
    """How to read the files. What is None is recognised from them, or refused if ambiguous."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise bad_option(name, getattr(self, name), f"Use one of: {', '.join(choices)}.")
        if self.default_score is not None and not math.isfinite(self.default_score):
            raise bad_option("default_score", self.default_score, "Give a finite number.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                remedy = "Give an encoding that Python knows, such as cp1252 or gbk."
                raise bad_option("encoding", self.encoding, remedy) from None
        RULES["iou_type"].read("iou_type", self.iou_type or "bbox")
        self.size()
        self.new_names()
        accepted_kinds(self.accept)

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
            raise bad_option("image_size", given, "Give the width and height, such as 640x480.")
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


def accepted_kinds(given: str | Iterable[str] | None) -> set[str]:
    entries = [given] if isinstance(given, str) else given or ()
    kinds = {kind.strip() for entry in entries for kind in str(entry).split(",")} - {""}
    for kind in sorted(kinds):
        if not is_among(kind, KINDS["refusal"] | KINDS["warning"]):
            remedy = "Give the kind that the message shows in square brackets."
            if kind in KINDS["error"] | KINDS["usage"]:
                remedy = (
                    "This kind of error cannot be accepted. Its message says how to correct the "
                    "input."
                )
            raise bad_option("accept", kind, remedy)
    return kinds


def bad_option(name: str, value: object, remedy: Words) -> InputError:
    cause = Phrase("{} cannot be {!r}", Option(name), value)
    return InputError(cause, remedy=remedy, kind="bad-option")
