"""What a rule is made of: its help, its values in words, and how a given value is read."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..findings import InputError, Option, Phrase, Words

AreaRange = tuple[str, float, float]  # name, then the least and greatest area, both inclusive


# The values of switches that are not offered as choices.
_OF_ONE_BENCHMARK = (
    *("kitti", "raw-trapezoid", "missed-crowd", "both", "crowddet", "by-object", "truth-order"),
)


class Kind(NamedTuple):
    """A kind of value, such as a list of thresholds."""

    parse: Callable[..., Any]  # it raises ValueError, or the like, for a bad value
    words: Callable[[Any], str]
    remedy: str


class Rule(NamedTuple):
    help: str
    kind: Kind
    values: Sequence[Any] = ()  # those that `explain` tries
    metavar: str = ""  # none for a switch, which has no other values
    rare: bool = False  # it only reproduces some evaluator's last digit
    offered: bool = True  # as a flag; one that a single benchmark uses is not

    def read(self, name: str, given: Any, *details: Any) -> Any:
        try:
            return self.kind.parse(given, *details)
        except (TypeError, ValueError, ArithmeticError):
            raise bad_rule(name, given, self.kind.remedy) from None


class Arithmetic(NamedTuple):
    """The details of an evaluator's sums that can move a last digit."""

    words: str
    single: bool = False  # boxes, scores and overlaps are float32
    shift: int = 0  # added to the corners before that rounding
    early_pad: int = 0  # so much of the padding goes to the corners, and not to their differences
    reach: float | None = None  # boxes meet if their unpadded intersection's sides exceed this
    by_sizes: bool = False  # areas are width times height, and a negative one is in no range
    union_epsilon: float = 0.0
    precision_epsilon: float = 0.0
    highest_iou: float = 1.0
    linspace: bool = False  # a range of thresholds is NumPy's, whose ninth is 0.8999999999999999


ARITHMETICS = {
    "plain": Arithmetic("arithmetic is float64"),
    "padilla": Arithmetic("boxes less than a pixel apart do not overlap", reach=-1e-300),
    "chainer": Arithmetic(
        "arithmetic is float32, in ChainerCV's order", single=True, shift=-1, early_pad=1
    ),
    "mmdet": Arithmetic("arithmetic is float32, in MMDetection's order", single=True, shift=-1),
    "ultralytics": Arithmetic(
        "arithmetic is float32, in Ultralytics' order", single=True, shift=-1, union_epsilon=1e-7
    ),
    "coco": Arithmetic(
        "arithmetic is pycocotools', on widths and heights",
        by_sizes=True,
        precision_epsilon=2.0**-52,
        highest_iou=1 - 1e-10,
        linspace=True,
    ),
    "crowddet": Arithmetic("arithmetic is CrowdDet's", union_epsilon=1e-6),
    "paddle": Arithmetic(
        "arithmetic is float32, and boxes that share an edge do not overlap", single=True, reach=0.0
    ),
}


def bad_rule(rule: str, value: object, remedy: Words) -> InputError:
    cause = Phrase("{} cannot be {!r}", Option(rule), value)
    return InputError(cause, remedy=remedy, kind="bad-rule")


def switch(help: str, words: Mapping[Any, str], rare: bool = False) -> Rule:
    every, values = list(words), [value for value in words if value not in _OF_ONE_BENCHMARK]
    remedy = f"Use one of: {', '.join(map(str, values))}."
    kind = Kind(lambda given: every[every.index(given)], words.__getitem__, remedy)
    return Rule(help, kind, values, rare=rare)


def of_one_benchmark(parse: Callable[[Any], Any], words: Callable[[Any], str]) -> Rule:
    return Rule("", Kind(parse, words, "Use the benchmark's own protocol."), offered=False)


def listed(given: Any) -> list[Any]:
    if isinstance(given, str):
        return given.split(",")
    given = given.tolist() if hasattr(given, "tolist") else given
    return list(given) if isinstance(given, Iterable) else [given]


def _thresholds(given: Any, linspace: bool = False) -> tuple[float, ...]:
    """Read 0.5, [0.5, 0.75], "0.5,0.75", "0.5:0.95" or "0.5:0.05:0.95"."""
    if isinstance(given, str) and ":" in given:
        values = _threshold_range(given, linspace)
    else:
        values = [float(value) for value in listed(given)]
    if not values or not all(0 < value <= 1 for value in values):
        raise ValueError
    return tuple(sorted(set(values)))


def _threshold_range(text: str, linspace: bool) -> list[float]:
    first, *middle, last = map(float, text.split(":"))
    (step,) = middle or [0.05]
    steps = round((last - first) / step)
    if not 0 <= steps <= 1000 or not math.isclose(first + steps * step, last):
        raise ValueError
    if linspace:
        return [first + k * ((last - first) / steps) for k in range(steps)] + [last]
    return [round(first + k * step, 12) for k in range(steps + 1)]


def _thresholds_in_words(values: Sequence[float]) -> str:
    steps = {round(high - low, 9) for low, high in pairwise(values)}
    if len(values) > 3 and len(steps) == 1:
        return f"IoU {values[0]:g} to {values[-1]:g} in steps of {steps.pop():g}"
    return "IoU " + ", ".join(f"{threshold:.10g}" for threshold in values)


def _caps(given: Any) -> tuple[int, ...]:
    caps = [] if str(given) == "none" else [int(str(cap)) for cap in listed(given)]
    if not all(0 < cap < 2**31 for cap in caps):
        raise ValueError
    return tuple(sorted(set(caps)))


def _caps_in_words(caps: Sequence[int]) -> str:
    if not caps:
        return "any number of detections per image"
    return f"at most {caps[-1]} detections per image and class"


def _cap(given: Any) -> float:
    if given is None or str(given) in ("none", "inf"):
        return math.inf
    if not (str(given).isdecimal() and 0 < float(given) < 2**31):
        raise ValueError
    return int(given)


def _cap_in_words(cap: float) -> str:
    if cap == math.inf:
        return "no limit on detections per image over all classes"
    return f"at most {cap} detections per image, over all classes"


def _floor(given: Any) -> float:
    floor = -math.inf if given is None or str(given) == "none" else float(given)
    if not floor < math.inf:
        raise ValueError
    return floor


def _floor_in_words(floor: float) -> str:
    return "every score counts" if floor == -math.inf else f"only scores above {floor:g} count"


def _sigmas(given: Any) -> tuple[float, ...]:
    sigmas = tuple(map(float, listed(given)))
    if not all(0 < sigma <= 1 for sigma in sigmas):
        raise ValueError
    return sigmas


def _sigmas_in_words(sigmas: Sequence[float]) -> str:
    return f"sigmas {','.join(f'{sigma:g}' for sigma in sigmas)}" if sigmas else "COCO's sigmas"


def _names(given: Any) -> tuple[str, ...]:
    names = [str(name).strip() for name in listed(given)]
    if not all(names):
        raise ValueError
    return tuple(sorted(set(names)))


def _names_in_words(names: Sequence[str]) -> str:
    if not names:
        return "all classes"
    if len(names) > 5:
        return f"only {len(names):,} classes"
    return f"only the {'classes' if len(names) > 1 else 'class'} {', '.join(names)}"


def _areas(given: Any) -> tuple[AreaRange, ...]:
    """Read {"tiny": (0, 256)}, [("tiny", 0, 256)] or "tiny=0:256,rest=256:1e10"."""
    if isinstance(given, str):
        parts = [] if given == "none" else given.split(",")
        rows = [part.replace("=", ":").split(":") for part in parts]
    elif isinstance(given, Mapping):
        rows = [[name, *ends] for name, ends in given.items()]
    else:
        rows = list(given)
    ranges = {str(name).strip(): (float(low), float(high)) for name, low, high in rows}
    if len(ranges) < len(rows) or not all(low <= high for low, high in ranges.values()):
        raise ValueError
    if ranges:
        ranges = {"all": (0.0, 1e10), **ranges}
    return tuple((name, low, min(high, 1e300)) for name, (low, high) in ranges.items())


def _areas_in_words(ranges: Sequence[AreaRange]) -> str:
    words = ", ".join(f"{name} {low:g} to {high:g}" for name, low, high in ranges)
    return f"area ranges {words}" if ranges else "no area ranges"


THRESHOLDS = Kind(
    _thresholds,
    _thresholds_in_words,
    "Give thresholds above 0 and up to 1, such as 0.5 or 0.5,0.75 or 0.5:0.95.",
)
CAPS = Kind(_caps, _caps_in_words, "Give whole numbers of 1 or more, such as 1,10,100, or none.")
CAP = Kind(_cap, _cap_in_words, "Give a whole number of 1 or more, or none.")
FLOOR = Kind(_floor, _floor_in_words, "Give a number, or none.")
SIGMAS = Kind(
    _sigmas,
    _sigmas_in_words,
    "Give one sigma per keypoint, above 0 and up to 1, such as 0.026,0.025,0.025.",
)
NAMES = Kind(_names, _names_in_words, "Give class names, such as cat,dog.")
AREAS = Kind(
    _areas,
    _areas_in_words,
    "Give named ranges from low to high, such as tiny=0:256,rest=256:1e10, or none.",
)
