"""`evaluate`: from files or loaded data to a `Result`."""

from dataclasses import fields, replace
from typing import Any

from ..dataset import Detections, GroundTruth
from ..findings import warn
from ..formats.options import ReadOptions
from ..loading.load import Found, Truth, load_pair
from ..protocol import RULES, Protocol, default_protocol
from ..protocol.keywords import Keywords, Unpack, spelled_out
from .result import Result
from .warnings import warnings_about
from .warnings.protocol import unasked_protocol


@spelled_out
def evaluate(
    truth: Truth,
    detections: Found,
    protocol: str | Protocol | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Score detections against ground truth.

    Args:
        truth: A folder, a file or an archive in any format; parsed COCO JSON, a `pycocotools.COCO`
            or a pandas DataFrame; or what `load_ground_truth` returns.
        detections: The same, or Ultralytics' `Results`.
        protocol: A preset's name, such as "coco", or a `Protocol`. The default is voc2007 for a
            VOC2007 to VOC2009 folder, and voc2012 otherwise.
        **options: The command's flags. Each changes one rule (`iou=0.75`, `iou_type="segm"`,
            `only_classes=["cat"]`) or says how to read the files (`image_set="val"`).

    Returns:
        A `Result`, with `map`, each class's `ap`, and `warnings`, which are also raised as
        `InputWarning`.

    Raises:
        InputError: For bad input. It has the file, the line, the cause and a remedy.

    Example:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> round(result.map, 4), round(result.ap["star"], 4)
        (0.826, 0.8658)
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
        from .classes import listed_classes

        rules["only_classes"] = listed_classes(rules["only_classes"], options.get("encoding"))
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
    result = Result(truth, detections, protocol)
    result.warnings = (*truth.warnings, *result.detections.warnings, *warnings_about(result))
    return result
