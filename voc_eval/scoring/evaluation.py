"""`evaluate`: from files or loaded data to a `Result`."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..dataset import Detections, GroundTruth
from ..findings import Findings, warn
from ..kinds import KINDS
from ..loading.load import Found, Truth, load_pair
from ..protocol import OFFERED, Protocol, default_protocol
from ..protocol.keywords import READING, Keywords, Unpack, spelled_out
from ..protocol.presets import SHAPE_ROWS
from .geometry import uses_stated_sizes
from .result import Result
from .warnings import warnings_about

_EVIDENCE = {
    "coco": "the COCO JSON",
    "lvis": "LVIS's lists of verified classes",
    "ultralytics": "the data.yaml",
    "open-images": "Open Images' columns",
    "dota": "DOTA's labels",
    "kitti": "KITTI's labels and classes",
    "visdrone": "VisDrone's annotations",
    "wider-face": "WIDER FACE's files",
    "crowdhuman": "CrowdHuman's annotations",
}


@spelled_out
def evaluate(
    truth: Truth,
    detections: Found,
    protocol: str | Protocol | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Score detections against ground truth.

    Args:
        truth: The ground truth: the path of a folder, a file or an archive in any format. It can
            also be parsed COCO JSON, a `pycocotools.COCO`, a pandas DataFrame, or the result of
            `load_ground_truth`.
        detections: The detections, in any of these forms or as Ultralytics' `Results`.
        protocol: The name of a preset, such as "coco", or a `Protocol`. By default the ground
            truth's own benchmark chooses it. If it has none, the default is voc2012.
        **options: The options of the command. Each changes one rule (`iou=0.75`, `iou_type="segm"`,
            `only_classes=["cat"]`) or says how to read the files (`image_set="val"`).

    Returns:
        A `Result` with `map`, the `ap` of each class, and `warnings`. The warnings are also
        raised as `InputWarning`.

    Raises:
        InputError: If the input is bad, or shows that the result would be wrong. The error has the
            file, the line, the cause and a remedy.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> round(result.map, 4), round(result.ap["star"], 4)
        (0.826, 0.8658)
    """
    rules, reading = split_options(protocol, options)
    sides = load_pair(truth, detections, **reading)
    result = score(*sides, *protocol_for(*sides, protocol, rules), tolerated=())
    warn(result.warnings)
    return result


def split_options(
    protocol: str | Protocol | None, options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the rules and the reading options. A mistyped one fails here, before a long read."""
    if unknown := sorted(options.keys() - {*OFFERED, *READING}):
        known = ", ".join([*OFFERED, *READING])
        raise TypeError(f"no rule or option is called {unknown[0]!r}; there are {known}")
    rules = {name: value for name, value in options.items() if name in OFFERED}
    if rules.get("only_classes") is not None:
        from .classes import listed_classes

        rules["only_classes"] = listed_classes(rules["only_classes"], options.get("encoding"))
    reading = {name: value for name, value in options.items() if name in READING}
    shape = Protocol.named(protocol or Protocol(), **rules).iou_type
    stated = rules.get("iou_type") or isinstance(protocol, Protocol) or shape != "bbox"
    return rules, reading | {"iou_type": shape if stated else None}


def protocol_for(
    truth: GroundTruth,
    detections: Detections | None,
    named: str | Protocol | None,
    rules: Mapping[str, Any],
) -> tuple[Protocol, str]:
    """Let the files choose what the caller has not. Also returns what chose the preset."""
    declared, year = truth._origin.declared, truth.year
    name = declared.benchmark or default_protocol(year)
    chosen_by = _EVIDENCE.get(name, f"the year of VOC{year}" if year else "")
    protocol = Protocol.named(named or name, **rules)
    if not (rules.get("iou_type") or isinstance(named, Protocol)):
        side = detections if detections is not None and len(detections) else truth
        shape = side._origin.declared.only_shape if side.shapes else ""
        if side.shapes and "obb" in side.shapes.iou_types:
            shape = "obb"
        if not truth.shapes or shape not in truth.shapes.iou_types:
            shape = protocol.iou_type if named else "bbox"
        if shape == "obb" and (protocol.name, "probiou") in SHAPE_ROWS:
            shape = "probiou"
        protocol = Protocol.named(named or name, **{**rules, "iou_type": shape})
    if protocol.iou_type == "keypoints" and not protocol.sigmas:
        count = getattr(truth.shapes, "points", np.zeros((0, 17))).shape[1]
        # Ultralytics takes COCO's only for 17 points with their flags.
        even = protocol.arithmetic == "ultralytics" and (count != 17 or declared.pose_width == 2)
        protocol = replace(
            protocol, sigmas=(*declared.sigmas,) or ((1 / count,) * count if even else ())
        )
    return protocol, "" if named else chosen_by


def score(
    truth: GroundTruth,
    detections: Detections,
    protocol: Protocol,
    chosen_by: str = "",
    tolerated: Container[str] = KINDS["refusal"],
) -> Result:
    """Evaluate checked data. Warnings are kept in the result, one of each kind, and not raised."""
    result, findings = Result(truth, detections, protocol), Findings(tolerated=tolerated)
    findings.accepted = {*truth._origin.accepted, *detections._origin.accepted}
    notices = [*truth.warnings, *result.detections.warnings]
    if uses_stated_sizes(detections, protocol):
        findings.add(n._as_error() for n in notices if n.kind == "false-size")
    findings.add([*(n for n in notices if n.kind != "false-size"), *warnings_about(result)])
    result.warnings = tuple(n for n in findings.notices if protocol.areas or n.kind != "zero-area")
    result._chosen_by = chosen_by
    if findings.remarks:
        source = "; ".join([result.detections.source, *findings.remarks])
        result.detections = replace(result.detections, source=source)
    if protocol.has_own_rules and not protocol.only_classes:
        # Rows that these rules leave out still act, so scoring the result's sides needs them.
        object.__setattr__(result.detections, "_loaded_with", (result.truth, truth, detections))
    return result
