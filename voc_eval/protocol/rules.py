"""What a rule is made of: its help, its values in words, and how a given value is read."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..findings import InputError

AreaRange = tuple[str, float, float]  # name, then the least and greatest area, both inclusive


class Rule(NamedTuple):
    help: str
    words: Callable[[Any], str]  # for one value
    read: Callable[[str, Any], Any]  # from the rule's name and what was given
    values: Sequence[Any] = ()  # those that `explain` tries
    metavar: str = ""  # none for a switch, which has no other values
    rare: bool = False  # it only reproduces some evaluator's last digit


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
    "paddle": Arithmetic(
        "arithmetic is float32, and boxes that share an edge do not overlap", single=True, reach=0.0
    ),
}


def bad_rule(rule: str, value: object, remedy: str) -> InputError:
    return InputError(f"{rule} cannot be {value!r}", remedy=remedy, kind="bad-rule")


def switch(help: str, words: Mapping[Any, str], rare: bool = False) -> Rule:
    values = list(words)

    def read(rule: str, given: Any) -> Any:
        if given not in values:
            raise bad_rule(rule, given, f"Use one of: {', '.join(map(str, values))}.")
        return values[values.index(given)]

    return Rule(help, words.__getitem__, read, values, rare=rare)


def listed(given: Any) -> list[Any]:
    if isinstance(given, str):
        return given.split(",")
    given = given.tolist() if hasattr(given, "tolist") else given
    return list(given) if isinstance(given, Iterable) else [given]


def read_thresholds(rule: str, given: Any, linspace: bool = False) -> tuple[float, ...]:
    """Read 0.5, [0.5, 0.75], "0.5,0.75", "0.5:0.95" or "0.5:0.05:0.95"."""
    try:
        if isinstance(given, str) and ":" in given:
            values = _threshold_range(given, linspace)
        else:
            values = [float(value) for value in listed(given)]
    except (TypeError, ValueError, ArithmeticError):
        values = []
    if not values or not all(0 < value <= 1 for value in values):
        remedy = "Give thresholds above 0 and up to 1, as in 0.5 or 0.5,0.75 or 0.5:0.95."
        raise bad_rule(rule, given, remedy)
    return tuple(sorted(set(values)))


def _threshold_range(text: str, linspace: bool) -> list[float]:
    first, *middle, last = map(float, text.split(":"))
    (step,) = middle or [0.05]
    steps = round((last - first) / step)
    if not 0 <= steps <= 1000 or not math.isclose(first + steps * step, last):
        raise ValueError(text)
    if linspace:
        return [first + k * ((last - first) / steps) for k in range(steps)] + [last]
    return [round(first + k * step, 12) for k in range(steps + 1)]


def thresholds_in_words(values: Sequence[float]) -> str:
    steps = {round(high - low, 9) for low, high in pairwise(values)}
    if len(values) > 3 and len(steps) == 1:
        return f"IoU {values[0]:g} to {values[-1]:g} in steps of {steps.pop():g}"
    return "IoU " + ", ".join(f"{threshold:.10g}" for threshold in values)


def read_caps(rule: str, given: Any) -> tuple[int, ...]:
    try:
        caps = [] if str(given) == "none" else [int(str(cap)) for cap in listed(given)]
    except ValueError:
        caps = [0]
    if not all(0 < cap < 2**31 for cap in caps):
        raise bad_rule(rule, given, "Give whole numbers from 1, as in 1,10,100, or none.")
    return tuple(sorted(set(caps)))


def caps_in_words(caps: Sequence[int]) -> str:
    if not caps:
        return "any number of detections per image"
    return f"at most {caps[-1]} detections per image and class"


def read_cap(rule: str, given: Any) -> float:
    if given is None or str(given) in ("none", "inf"):
        return math.inf
    if not (str(given).isdecimal() and 0 < float(given) < 2**31):
        raise bad_rule(rule, given, "Give a whole number from 1, or none.")
    return int(given)


def cap_in_words(cap: float) -> str:
    if cap == math.inf:
        return "an image's classes share no limit on detections"
    return f"at most {cap} detections per image, over all classes"


def read_floor(rule: str, given: Any) -> float:
    try:
        floor = -math.inf if given is None or str(given) == "none" else float(given)
    except (TypeError, ValueError):
        floor = math.nan
    if not floor < math.inf:
        raise bad_rule(rule, given, "Give a number, or none.")
    return floor


def floor_in_words(floor: float) -> str:
    return "every score counts" if floor == -math.inf else f"only scores above {floor:g} count"


def read_sigmas(rule: str, given: Any) -> tuple[float, ...]:
    try:
        sigmas = tuple(map(float, listed(given)))
    except (TypeError, ValueError):
        sigmas = (0.0,)
    if not all(0 < sigma <= 1 for sigma in sigmas):
        remedy = "Give one for each keypoint, above 0 and up to 1, as in 0.026,0.025,0.025."
        raise bad_rule(rule, given, remedy)
    return sigmas


def sigmas_in_words(sigmas: Sequence[float]) -> str:
    return f"sigmas {','.join(f'{sigma:g}' for sigma in sigmas)}" if sigmas else "COCO's sigmas"


def read_names(rule: str, given: Any) -> tuple[str, ...]:
    names = [str(name).strip() for name in listed(given)]
    if not all(names):
        raise bad_rule(rule, given, "Give the names of classes, as in cat,dog.")
    return tuple(sorted(set(names)))


def names_in_words(names: Sequence[str]) -> str:
    if len(names) > 5:
        return f"only {len(names):,} classes"
    return f"only the class{'es' * (len(names) > 1)} {', '.join(names)}" if names else "all classes"


def read_areas(rule: str, given: Any) -> tuple[AreaRange, ...]:
    """Read {"tiny": (0, 256)}, [("tiny", 0, 256)] or "tiny=0:256,rest=256:1e10"."""
    remedy = "Give named ranges from low to high, as in tiny=0:256,rest=256:1e10, or none."
    try:
        if isinstance(given, str):
            parts = [] if given == "none" else given.split(",")
            rows = [part.replace("=", ":").split(":") for part in parts]
        elif isinstance(given, Mapping):
            rows = [[name, *ends] for name, ends in given.items()]
        else:
            rows = list(given)
        ranges = {str(name).strip(): (float(low), float(high)) for name, low, high in rows}
    except (TypeError, ValueError):
        raise bad_rule(rule, given, remedy) from None
    if len(ranges) < len(rows) or not all(low <= high for low, high in ranges.values()):
        raise bad_rule(rule, given, remedy)
    if ranges:
        ranges = {"all": (0.0, 1e10), **ranges}
    return tuple((name, low, min(high, 1e300)) for name, (low, high) in ranges.items())


def areas_in_words(ranges: Sequence[AreaRange]) -> str:
    words = ", ".join(f"{name} {low:g} to {high:g}" for name, low, high in ranges)
    return f"area ranges {words}" if ranges else "no area ranges"
