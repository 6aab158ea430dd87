"""What two metrics must agree on before their images can be scored together."""

import hashlib
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..dataset import GroundTruth
from ..dataset.boxes import Boxes, Frame, from_layout
from ..findings import InputError
from ..lazy import cached_property
from ..loading.image_index import Index
from ..protocol import Protocol
from ..protocol.rules import ARITHMETICS

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "voc"]
ClassNames = Sequence[str] | Mapping[int, str]


@dataclass(frozen=True, eq=False)
class Settings:
    protocol: Protocol
    box_format: BoxFormat
    classes: dict[int, str] | None  # by label; None names each class after its label
    truth: GroundTruth | None
    accept: tuple[str, ...] = ()  # kinds of finding
    tolerated: tuple[str, ...] = ()  # likewise; a saved metric must give its result again

    @cached_property
    def label_of(self) -> dict[str, int]:
        return {name: label for label, name in (self.classes or {}).items()}

    @cached_property
    def class_order(self) -> list[str]:
        """The class table as files would give it. Its order decides the last bit of the mean.

        Files of corners name their classes, which are then sorted; COCO and YOLO number them.
        """
        as_voc = self.box_format == "xyxy" and not ARITHMETICS[self.protocol.arithmetic].by_sizes
        by_name = as_voc or self.box_format == "voc"
        numbered = all(map(str.isdecimal, self.label_of))
        return sorted(self.label_of) if by_name and not numbered else list(self.label_of)

    @cached_property
    def known_labels(self) -> NDArray[np.int64]:
        return np.array(list(self.classes or ()), np.int64)

    @cached_property
    def images(self) -> Index:
        return Index(() if self.truth is None else self.truth.image_ids)

    def stored(self, boxes: Boxes) -> tuple[Boxes, Frame]:
        """Return given boxes as a data set stores them, and their frame."""
        return (boxes, "voc") if self.box_format == "voc" else from_layout(boxes, self.box_format)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """A small stand-in for the settings, which can be sent to another process and compared."""
        return {
            "protocol": self.protocol.describe(),
            "protocol's rules": self.protocol.to_dict(),
            "box_format": self.box_format,
            "accept": self.accept,  # or one rank alone could refuse
            "class_names": self.classes and list(self.classes.items()),
            "ground truth": None if self.truth is None else _digest(self.truth),
        }

    def require_same(self, other: Mapping[str, Any]) -> None:
        for setting, own in self.identity.items():
            if own != other[setting]:
                raise InputError(
                    f"the metrics differ in their {setting}: {own!r} and {other[setting]!r}",
                    remedy="Only metrics that were built with the same settings can be merged.",
                    kind="different-settings",
                )


def class_table(names: ClassNames | None, truth: GroundTruth | None) -> dict[int, str] | None:
    """Return the class that each label stands for."""
    if names is None and truth is not None:
        ids = truth.category_ids
        if not ids or not all(isinstance(number, int) for number in ids):
            # Its classes are in alphabetical order, which may or may not be the model's.
            raise InputError(
                "the ground truth has no class numbers, so class_names is needed",
                remedy="Give the names in the order of the model's labels.",
                kind="class-list",
            )
        return dict(sorted(zip(map(int, ids), truth.class_names, strict=True)))
    if names is None:
        return None
    remedy = "Give a list of names in the order of the labels, or a dict from label to name."
    if isinstance(names, str | set | frozenset) or not isinstance(names, Sized) or not len(names):
        raise InputError(f"class_names is {names!r}", remedy=remedy)
    try:
        pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
        return dict(sorted((int(label), str(name)) for label, name in pairs))
    except (TypeError, ValueError):
        raise InputError("class_names has a key that is not a valid label", remedy=remedy) from None


def _digest(truth: GroundTruth) -> str:
    tables = (list(truth.image_ids), list(truth.class_names), truth.frame)
    digest = hashlib.sha256(ascii(tables).encode())
    for column in (truth.image, truth.label, truth.boxes, truth.difficult, truth.crowd, truth.area):
        digest.update(b"" if column is None else np.ascontiguousarray(column).tobytes())
    digest.update(b" ".join(truth.shapes.records() if truth.shapes else ()))
    return (
        f"{len(truth)} objects in {len(truth.image_ids)} images, digest {digest.hexdigest()[:16]}"
    )
