"""`evaluate`: from files or loaded data to a `Result`."""

from dataclasses import fields, replace
from typing import Any

from ..dataset import Detections, GroundTruth, pair
from ..errors import warn
from ..formats.load import load_pair
from ..formats.options import ReadOptions
from ..protocol import RULES, Protocol, default_protocol
from .result import Result
from .warnings import warnings_about
from .warnings.protocol import unasked_protocol


def evaluate(
    truth: Any, detections: Any, protocol: str | Protocol | None = None, **options: Any
) -> Result:
    """Score detections against ground truth.

    Each side is a path, loaded data, or anything else that `load_ground_truth` and
    `load_detections` take. `protocol` is a preset's name or a `Protocol`; the default is voc2007
    for a VOC2007 to VOC2009 folder, and voc2012 otherwise. Other keywords change one of its rules
    (`iou=0.75`, `difficult="count"`) or say how to read the files (`image_set="val"`).

    Bad input raises `InputError`. Doubtful input gives an `InputWarning`, kept in `.warnings`.

    >>> tables = dict(image_ids=["a"], class_names=["cat"], image=[0, 0], label=[0, 0])
    >>> truth = GroundTruth(**tables, boxes=[[10, 10, 50, 50], [60, 60, 90, 90]])
    >>> found = Detections(**tables, boxes=[[12, 9, 51, 48], [1, 70, 9, 80]], score=[0.9, 0.1])
    >>> evaluate(truth, found, "voc2012").ap
    {'cat': 0.5}
    """
    result = score(*prepare(truth, detections, protocol, **options))
    warn(result.warnings)
    return result


def prepare(
    truth: Any, detections: Any, protocol: str | Protocol | None = None, **options: Any
) -> tuple[GroundTruth, Detections, Protocol]:
    """Read both sides and settle the protocol, from the arguments of `evaluate`."""
    rules = {rule: options.pop(rule) for rule in RULES if rule in options}
    if rules.get("only_classes") is not None:
        from .classes import read_only_classes

        rules["only_classes"] = read_only_classes(rules["only_classes"], options.get("encoding"))
    reading = [field.name for field in fields(ReadOptions)]
    if unknown := sorted(options.keys() - set(reading)):
        known = ", ".join(dict.fromkeys([*RULES, *reading]))
        raise TypeError(f"no rule or option is called {unknown[0]!r}; there are {known}")
    # A mistyped rule fails here, before a long read.
    iou_type = Protocol.named(protocol or Protocol(), **rules).iou_type
    truth, detections = load_pair(truth, detections, **options, iou_type=iou_type)
    if protocol is None:
        notices = dict.fromkeys((*truth.warnings, *unasked_protocol(truth, detections)))
        truth = (
            truth if len(notices) == len(truth.warnings) else replace(truth, warnings=(*notices,))
        )
    return truth, detections, Protocol.named(protocol or default_protocol(truth.year), **rules)


def score(truth: GroundTruth, detections: Detections, protocol: Protocol) -> Result:
    """Evaluate loaded data. Warnings are kept in the result, and not raised."""
    result = Result(*pair(truth, detections), protocol)
    result.warnings = (*truth.warnings, *result.detections.warnings, *warnings_about(result))
    return result
