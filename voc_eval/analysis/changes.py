"""The presets and the changes of one rule that mean something for a given pair of inputs."""

from collections.abc import Mapping
from typing import Any

from ..dataset import ID_ZERO, IGNORE, GroundTruth
from ..protocol import PRESETS, RULES, SUBJECT, Protocol
from ..protocol.presets import SHAPE_ROWS

Rules = Mapping[str, Any]  # keywords of `evaluate`: changes to the base, or to a named "protocol"

_OF_BOXES = ("pad", "gt_offset", "width_height", "flat_dets", "clip_gt")


class Changes:
    def __init__(self, truth: GroundTruth, base: Protocol) -> None:
        self._base = base
        # Rotated boxes have two measures. Otherwise the kind of shape is not in question.
        self._iou_types: tuple[str, ...] = (base.iou_type,)
        if truth.shapes and base.iou_type != "bbox":
            self._iou_types = truth.shapes.iou_types
        self._benchmarks = {base.name, truth._labels.benchmark if truth._labels else ""}
        federated = (truth._labels or base.unverified == "drop") and not base.class_agnostic
        self._benchmarks = self._benchmarks if federated else set()
        applies: dict[Any, Any] = {
            **dict.fromkeys(_OF_BOXES, base.iou_type == "bbox"),
            **dict.fromkeys(("unverified", "no_area", "fixed_ap"), federated),
            "det_area": False,  # it moves only the figures by size
            "class_agnostic": False,
            "id_zero": truth._marked(ID_ZERO).any(),
            ("difficult", "group"): truth.crowd.any(),
            ("difficult", "marked"): truth._marked(IGNORE).any(),
        }
        values = {name: rule.values for name, rule in RULES.items()} | {"iou_type": self._iou_types}
        self._all = [
            (rule, value)
            for rule in values
            for value in values[rule]
            if applies.get((rule, value), applies.get(rule, True))
        ]

    def of(self, protocol: Protocol) -> list[tuple[str, Any]]:
        """Return the changes of one rule."""
        own = {**vars(protocol), "max_dets": protocol.max_dets[-1:]}
        return [(rule, value) for rule, value in self._all if value != own[rule]]

    def presets(self, own_thresholds: bool = False) -> dict[str, Rules]:
        """Return the rules that give each preset for this shape, at the base's IoU thresholds."""
        base, found = self._base, dict[str, Rules]()
        wanted = tuple(round(iou, 12) for iou in base.iou)
        for name, preset in PRESETS.items():
            known = [t for t in self._iou_types if t == preset.iou_type or (name, t) in SHAPE_ROWS]
            known = known or [base.iou_type] * (name == base.name)
            if known and (preset.unverified == "count" or name in self._benchmarks):
                rules: dict[str, Any] = {"protocol": name}
                rules |= {"iou_type": known[0]} if known[0] != preset.iou_type else {}
                rules |= {rule: value for rule in SUBJECT[1:] if (value := getattr(base, rule))}
                if not own_thresholds and tuple(round(iou, 12) for iou in preset.iou) != wanted:
                    rules["iou"] = wanted
                found[name] = rules
        return found


def protocol_of(rules: Rules, base: Protocol) -> Protocol:
    changes = dict(rules)
    return Protocol.named(changes.pop("protocol", base), **changes)
