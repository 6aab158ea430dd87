"""A protocol's limits on the number of detections. What lies beyond one is never matched."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..findings import Phrase
from ..output import counted
from ..protocol import FIXED_AP_CAP, Protocol


class Limit(NamedTuple):
    most: int
    per: tuple[str, ...]  # "image", "class" or both
    remedy: Phrase | str = ""


def limits_of(protocol: Protocol) -> Iterator[Limit]:
    if protocol.max_dets:
        remedy = Phrase("To score them all, give {max_dets:none}.")
        yield Limit(protocol.max_dets[-1], ("image", "class"), remedy)
    if protocol.fixed_ap:
        yield Limit(FIXED_AP_CAP, ("class",))
    elif protocol.max_dets_per_image < math.inf:
        remedy = Phrase("To score them all, give {max_dets_per_image:none}.")
        yield Limit(int(protocol.max_dets_per_image), ("image",), remedy)
    if protocol.first_dets:
        yield Limit(protocol.first_dets[-1], ("image",))


def in_words(*limits: Limit) -> str:
    each = (f"{counted(most, 'detection')} per {' and '.join(per)}" for most, per, _ in limits)
    return f"the limit of {', or '.join(each)}"
