"""What the metric keeps: one record of bytes per image, merged the same way in any order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError

FLOAT, INTEGER, FLAG = np.dtype("<f8"), np.dtype("<i8"), np.dtype("?")
SHAPE_KEYS = {"masks": "segm", "keypoints": "keypoints"}  # with the IoU type that scores each
DEGREES = "(degrees)"  # among the unread keys: a predicted angle was too large for radians


class Image(NamedTuple):
    """One image's columns. As bytes they are a copy, cannot change, and compare by content."""

    boxes: bytes  # FLOAT, four to a detection, in the layout that they were given in
    scores: bytes  # FLOAT
    labels: bytes  # INTEGER
    dropped: int = 0  # detections that held NaN or infinity
    object_boxes: bytes = b""  # FLOAT, likewise
    object_labels: bytes = b""  # INTEGER
    difficult: bytes = b""  # FLAG
    crowd: bytes = b""  # FLAG
    area: bytes = b""  # FLOAT; NaN stands for the box's area
    shapes: tuple[bytes, ...] = ()  # one record for each detection, unless boxes are scored
    object_shapes: tuple[bytes, ...] = ()
    boxless: bool = False  # the detections' boxes were made from their shapes

    @property
    def target(self) -> tuple[Any, ...]:
        return self.object_boxes, self.object_labels, self.difficult, self.crowd, self.object_shapes

    def is_like(self, other: "Image") -> bool:
        """In another batch, the same image may give slightly different predictions."""
        ours, theirs = (np.frombuffer(one.boxes + one.scores, FLOAT) for one in (self, other))
        same = self.labels == other.labels and self.target == other.target
        return same and np.allclose(ours, theirs, rtol=1e-3)


def joined(parts: Iterable[bytes], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return one field of many images as a read-only column."""
    return np.frombuffer(b"".join(parts), dtype)


def owners(labels: Sequence[bytes]) -> NDArray[np.int32]:
    """Return, for each row of the joined labels, the position of the image that it came from."""
    rows = [len(part) // INTEGER.itemsize for part in labels]
    return np.repeat(np.arange(len(rows), dtype=np.int32), rows)


@dataclass
class State:
    named: dict[str, Image] = field(default_factory=dict)  # by image id
    unnamed: list[Image] = field(default_factory=list)  # in order of arrival
    conflicts: set[str] = field(default_factory=set)  # ids that came with differing contents
    unread_keys: set[str] = field(default_factory=set)  # keys that look like flags
    clashes: set[str] = field(default_factory=set)  # the conflicts in which the targets differ
    restarted: bool = False  # one process got new images after conflicting ones

    def absorb(self, other: "State", is_next_batch: bool = False) -> None:
        """Take in another state's images: all of them, or none if it is refused."""
        if (self.named or other.named) and (self.unnamed or other.unnamed):
            raise InputError(
                "some images have an image_id and others have none",
                remedy="Give every image an image_id.",
                kind="missing-image-id",
            )
        self.unnamed.extend(other.unnamed)
        self.restarted |= other.restarted
        for name, image in other.named.items():
            # A loader's padding comes last. What comes first is left from a sanity check.
            self.restarted |= is_next_batch and len(self.conflicts) > 1 and name not in self.named
            self.add(name, image)
        self.conflicts |= other.conflicts
        self.clashes |= other.clashes
        self.unread_keys |= other.unread_keys

    def add(self, name: str, image: Image) -> None:
        kept = self.named.setdefault(name, image)
        if kept != image:
            # Chosen by content, since "the first" would depend on the order of ranks and merges.
            self.named[name] = max(kept, image)
            if not kept.is_like(image):
                self.conflicts.add(name)
            if kept.target != image.target:
                self.clashes.add(name)

    def in_order(self) -> dict[str, Image]:
        """Return the images by ascending id. This order is what breaks ties between scores."""
        if self.unnamed:
            digits = len(str(len(self.unnamed)))  # so that the names sort as the numbers do
            return {f"{place:0{digits}}": image for place, image in enumerate(self.unnamed)}
        names = sorted(self.named)
        if all(name.isdecimal() for name in names):
            names.sort(key=int)
        return {name: self.named[name] for name in names}
