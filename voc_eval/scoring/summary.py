"""The figures that COCO and LVIS print, as rows of data."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..protocol import Protocol

_SUFFIXES = {"small": "s", "medium": "m", "large": "l"}


class Row(NamedTuple):
    name: str  # it starts with AP or AR
    area: int = 0
    iou: float | None = None
    cap: int | None = None  # an index into max_dets
    frequency: str | None = None


def summary_rows(protocol: Protocol, has_frequencies: bool) -> Iterator[Row]:
    """Yield them in the originals' order, or their like for other caps and area ranges."""

    def by_iou(kind: str) -> Iterator[Row]:
        return (Row(f"{kind}{percent}", iou=percent / 100) for percent in (50, 75))

    def by_size(kind: str) -> Iterator[Row]:
        for area, (name, _, _) in enumerate(protocol.areas[1:], 1):
            yield Row(kind + _SUFFIXES.get(name, f"_{name}"), area)

    yield from (Row("AP"), *by_iou("AP"), *by_size("AP"))
    if has_frequencies and protocol.unverified == "drop":
        yield from (Row(f"AP{frequency}", frequency=frequency) for frequency in "rcf")
    if protocol.iou_type == "keypoints":
        yield from (Row("AR"), *by_iou("AR"))
    elif protocol.max_dets:
        yield from (Row(f"AR{limit}", cap=cap) for cap, limit in enumerate(protocol.max_dets))
    else:
        limited = protocol.max_dets_per_image < math.inf and not protocol.fixed_ap
        yield Row(f"AR{protocol.max_dets_per_image}" if limited else "AR")
    yield from by_size("AR")
