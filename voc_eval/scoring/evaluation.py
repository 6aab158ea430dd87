"""`evaluate`: from files or loaded data to a `Result`."""

from collections.abc import Mapping
from typing import Any

from ..dataset import Detections, GroundTruth
from ..findings import Findings, warn
from ..loading.load import Found, Truth, load_pair
from ..protocol import RULES, Protocol, default_protocol
from ..protocol.keywords import READING, Keywords, Unpack, spelled_out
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
    rules, reading = split_options(protocol, options)
    sides = load_pair(truth, detections, **reading)
    result = score(*sides, protocol_for(sides[0], protocol, rules), named=protocol is not None)
    warn(result.warnings)
    return result


def split_options(
    protocol: str | Protocol | None, options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the rules and the reading options. A mistyped one fails here, before a long read."""
    if unknown := sorted(options.keys() - {*RULES, *READING}):
        known = ", ".join([*RULES, *READING])
        raise TypeError(f"no rule or option is called {unknown[0]!r}; there are {known}")
    rules = {name: value for name, value in options.items() if name in RULES}
    if rules.get("only_classes") is not None:
        from .classes import listed_classes

        rules["only_classes"] = listed_classes(rules["only_classes"], options.get("encoding"))
    reading = {name: value for name, value in options.items() if name in READING}
    return rules, reading | {"iou_type": Protocol.named(protocol or Protocol(), **rules).iou_type}


def protocol_for(
    truth: GroundTruth, named: str | Protocol | None, rules: Mapping[str, Any]
) -> Protocol:
    return Protocol.named(named or default_protocol(truth.year), **rules)


def score(
    truth: GroundTruth, detections: Detections, protocol: Protocol, named: bool = True
) -> Result:
    """Evaluate checked data. Warnings are kept in the result, one of each kind, and not raised."""
    result, findings = Result(truth, detections, protocol), Findings()
    findings.add([*truth.warnings, *result.detections.warnings, *warnings_about(result)])
    findings.add(() if named else unasked_protocol(truth, detections))
    result.warnings = tuple(n for n in findings.notices if protocol.areas or n.kind != "zero-area")
    return result
