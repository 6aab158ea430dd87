"""A drop-in replacement for torchmetrics' `MeanAveragePrecision`."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from ..arrays import as_array, as_xywh
from ..dataset import Detections, GroundTruth
from ..findings import InputError, Notice, warn
from ..formats.options import accepted_kinds
from ..output import write_text
from ..protocol import Protocol
from ..scoring.evaluation import score
from ..scoring.result import Result
from . import saved
from .batch import listed, read_batch
from .coco_records import coco_records
from .data_sets import data_sets
from .metric import OnNan
from .repeats import from_ranks
from .settings import BoxFormat, Settings
from .state import State
from .torchmetrics_values import Options, Values, values_as_torchmetrics, values_of_protocol

__all__ = ["MeanAveragePrecision"]

_DIFFICULT = Notice(
    "unread-difficult",
    "As in torchmetrics, difficult objects count like any others. To ignore them, give a "
    "protocol, such as protocol='voc2012'.",
)


class MeanAveragePrecision(Metric):  # type: ignore[misc]
    """A replacement for torchmetrics' `MeanAveragePrecision`, with the same arguments and keys.

    It gives the same values as torchmetrics unless you give `protocol`. Targets may have two more
    keys. With `image_id`, an image that a sampler repeats is counted once. `difficult` marks
    difficult objects, and is used only with a `protocol`.

    Args:
        box_format: "xyxy", "xywh" or "cxcywh". With `protocol`, "voc" is allowed too.
        iou_type: "bbox", "segm", or both. With both, each key starts with its type.
        iou_thresholds: The IoU thresholds. By default 0.5 to 0.95, or those of `protocol`.
        rec_thresholds: The recall levels, in ascending order. By default 101 levels from 0 to 1.
        max_detection_thresholds: Three limits on the detections per image and class. By default 1,
            10 and 100.
        class_metrics: Whether to add each class's AP and recall.
        extended_summary: Whether to add `ious`, `precision`, `recall` and `scores`.
        average: "macro" averages over the classes, and "micro" treats all classes as one.
        backend: Accepted for compatibility and ignored. `map` always uses the largest limit.
        protocol: A preset's name or a `Protocol`, to use instead of torchmetrics' rules.
        on_nan: What to do with a detection that contains NaN: "raise" an error, or skip it with
            "miss".
        accept: The kinds of refusal to override, and the kinds of warning to silence.
        **kwargs: The arguments of `torchmetrics.Metric`, such as `process_group`.

    Examples:
        >>> from voc_eval.training.torchmetrics import MeanAveragePrecision
        >>> metric = MeanAveragePrecision()
        >>> preds = [{"boxes": [[0, 0, 10, 10]], "scores": [0.9], "labels": [0]}]
        >>> metric(preds, [{"boxes": [[0, 0, 10, 14]], "labels": [0]}])["map"]
        tensor(0.5000)
    """

    batches: list[torch.Tensor]
    accept: tuple[str, ...] = ()
    _warned: tuple[str, ...] = ()
    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    plot_lower_bound, plot_upper_bound = 0.0, 1.0
    warn_on_many_detections = True  # callers set it; the limit is per class, and needs no warning

    def __init__(
        self,
        box_format: BoxFormat = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: Literal["macro", "micro"] = "macro",
        backend: Literal["pycocotools", "faster_coco_eval"] = "pycocotools",
        *,
        protocol: str | Protocol | None = None,
        on_nan: OnNan = "raise",
        accept: str | Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_type = (iou_type,) if isinstance(iou_type, str) else tuple(iou_type)
        for name, value, values in (
            (
                "box_format",
                box_format,
                get_args(BoxFormat) if protocol else ("xyxy", "xywh", "cxcywh"),
            ),
            ("average", average, ("macro", "micro")),
            ("backend", backend, ("pycocotools", "faster_coco_eval")),
            ("on_nan", on_nan, ("raise", "miss")),
            *(("iou_type", own, ("bbox", "segm")) for own in self.iou_type if not protocol),
        ):
            if value not in values:
                raise InputError(f"{name} cannot be {value!r}", remedy=f"Use one of {values}.")
        if protocol and (rec_thresholds or extended_summary):
            cause = "rec_thresholds and extended_summary cannot be combined with protocol"
            raise InputError(cause, remedy="Remove them, and call result() for the curves.")
        if len(max_detection_thresholds or "123") != 3 or (np.diff(rec_thresholds or []) < 0).any():
            raise InputError(
                "max_detection_thresholds must have three values, and rec_thresholds must be in "
                "ascending order"
            )
        own = protocol and Protocol.named(
            protocol, iou=iou_thresholds, max_dets=max_detection_thresholds
        )
        self.protocol, self.box_format, self.on_nan = own or None, box_format, on_nan
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        self.average, self.backend = average, backend
        self.accept = tuple(sorted(accepted_kinds(accept)))
        # Their defaults are rounded to float32, which can move a metric.
        self.iou_thresholds = iou_thresholds or torch.linspace(0.5, 0.95, 10).tolist()
        self.rec_thresholds = rec_thresholds or torch.linspace(0, 1, 101).tolist()
        self.max_detection_thresholds = sorted(max_detection_thresholds or [1, 10, 100])
        if own and own.iou_type != "bbox" and self.iou_type == ("bbox",):
            self.iou_type = (own.iou_type,)
        self._settings()
        # As tensors of bytes, the batches are moved, saved and compared like any other state.
        self.add_state("batches", default=[], dist_reduce_fx=None)

    def _settings(self) -> dict[str, Settings]:
        rules = {"iou": self.iou_thresholds, "max_dets": self.max_detection_thresholds}
        protocol = self.protocol or Protocol.named("coco", **rules)
        layout = self.box_format if self.protocol else "xywh"
        return {
            own: Settings(Protocol.named(protocol, iou_type=own), layout, None, None, self.accept)
            for own in self.iou_type
        }

    def update(self, preds: Iterable[Any], target: Iterable[Any]) -> None:
        """Add a batch: two lists, each with one dict per image."""
        states, given = {}, (listed(preds, "preds"), listed(target, "target"))
        for iou_type, settings in self._settings().items():
            sides = [[self._entry(entry, iou_type) for entry in side] for side in given]
            states[iou_type] = read_batch(sides[0], sides[1], settings, self.on_nan == "miss")
        self.batches.append(torch.frombuffer(saved.pack(states), dtype=torch.uint8))

    def forward(self, preds: Iterable[Any], target: Iterable[Any]) -> Any:
        """Add a batch, and return the metrics of that batch alone."""
        before = vars(self) | {"batches": list(self.batches)}
        try:
            return super().forward(preds, target)
        except InputError:  # the base class has set the earlier batches aside
            self.__dict__ = before
            raise

    def _entry(self, given: Any, iou_type: str) -> Any:
        if self.protocol or not isinstance(given, Mapping):
            return given
        entry = dict(given)
        if (difficult := entry.pop("difficult", None)) is not None and as_array(difficult).any():
            self._warn_once([_DIFFICULT])
        if entry.get("labels") is not None and not as_array(entry["labels"]).size:
            entry |= {"area": None, "iscrowd": None}  # data sets put placeholders there
        if (area := entry.get("area")) is not None:  # there, 0 stands for the shape's own
            entry["area"] = np.where((area := as_array(area)) > 0, area, np.nan)
        if iou_type == "segm":
            entry.pop("boxes", None)
        elif entry.get("boxes") is not None:
            entry.pop("masks", None)  # `iou_type` has chosen, so they need no warning
            entry["boxes"] = as_xywh(entry["boxes"], self.box_format)
        return entry

    def _sync_dist(
        self, dist_sync_fn: Callable[..., Any] | None = None, process_group: Any = None
    ) -> None:
        """One exchange whatever a rank holds, so uneven and empty ranks cannot fall out of step."""
        parts = [torch.zeros(0, dtype=torch.uint8), *self.batches]
        own = torch.cat([part.to(self.device) for part in parts])
        gather = dist_sync_fn or gather_all_tensors
        self.batches = list(gather(own, group=process_group or self.process_group))

    def _data_sets(self) -> Iterator[tuple[GroundTruth, Detections, Protocol]]:
        batches = [saved.unpack(as_array(batch).tobytes()) for batch in self.batches]
        ranks = batches if self._is_synced else [list(chain.from_iterable(batches))]
        sets = {}
        for iou_type, settings in self._settings().items():
            shares = [State() for _ in ranks]
            for share, own in zip(shares, ranks, strict=True):
                for batch in own:
                    share.absorb(batch[iou_type], is_next_batch=True)
            state = from_ranks(shares) if shares[1:] else shares[0]
            truth, found = data_sets(state, settings, not self.protocol, len(shares))
            sets[iou_type] = truth, found, settings.protocol
        for truth, found, protocol in sets.values():
            if "segm" in sets and (masks := sets["segm"][0].shapes) and not self.protocol:
                # There, an object without an area is sized by its mask under both types.
                area: Any = masks.area
                area = area if truth.area is None else np.where(truth.area > 0, truth.area, area)
                truth = replace(truth, area=area)
            yield truth, found, protocol

    def compute(self) -> dict[str, Any]:
        """Return torchmetrics' keys, as float32 tensors that are -1 where undefined."""
        options = Options(*(getattr(self, name) for name in Options._fields))
        metrics: Values = {}
        notices: list[Notice] = []
        for truth, found, protocol in self._data_sets():
            prefix = f"{protocol.iou_type}_" if len(self.iou_type) > 1 else ""
            make = values_of_protocol if self.protocol else values_as_torchmetrics
            own, found_out = make(truth, found, protocol, options)
            metrics |= {prefix + key: value for key, value in own.items()}
            notices += found_out
        if self._should_unsync:  # or this is `forward`, and one batch would always get warnings
            self._warn_once(notices)
        return metrics | {
            "classes": torch.tensor([*map(int, truth.class_names)], dtype=torch.int32)
        }

    def _warn_once(self, notices: Iterable[Notice]) -> None:
        new = {n.kind: n for n in notices if n.kind not in (*self._warned, *self.accept)}
        self._warned = (*self._warned, *new)
        warn(new.values())

    def result(self, iou_type: str | None = None) -> Result:
        """Return the full `Result` for one IoU type. Like `compute`, it gathers from all ranks."""
        with self.sync_context(dist_sync_fn=self.dist_sync_fn, should_sync=self.sync_on_compute):
            sets = dict(zip(self.iou_type, self._data_sets(), strict=True))
        truth, found, protocol = sets[iou_type or self.iou_type[0]]
        return score(
            truth,
            found,
            replace(protocol, class_agnostic=protocol.class_agnostic or self.average == "micro"),
        )

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        """Plot one or more results of `compute`, by default the current one."""
        return self._plot(val, ax)

    def tm_to_coco(self, name: str = "tm_map_input") -> None:
        """Write what has been collected to NAME_preds.json and NAME_target.json."""
        sets = dict(zip(self.iou_type, self._data_sets(), strict=True))
        truth, found, _ = sets.get("segm") or sets[self.iou_type[0]]
        ids = {image: position for position, image in enumerate(truth.image_ids)}
        sides = [coco_records(side, ids) for side in (truth, found)]
        if boxed := sets.get("bbox"):
            boxes = coco_records(boxed[0], ids) + coco_records(boxed[1], ids)
            for record, other in zip(sides[0] + sides[1], boxes, strict=True):
                record["bbox"] = other["bbox"]
        images = [{"id": image} for image in ids.values()]
        for record in (record for records in sides for record in records):
            size = record.get("segmentation", {}).get("size", ())
            images[record["image_id"]] |= dict(zip(("height", "width"), size, strict=False))
        classes = [{"id": int(label), "name": label} for label in truth.class_names]
        tables = {"info": {}, "images": images, "annotations": sides[0], "categories": classes}
        write_text(Path(f"{name}_target.json"), json.dumps(tables))
        write_text(Path(f"{name}_preds.json"), json.dumps(sides[1]))

    @staticmethod
    def coco_to_tm(*arguments: Any, **keywords: Any) -> Any:
        """Read two COCO files as `preds` and `target`. This is torchmetrics' own function."""
        from torchmetrics.detection.helpers import CocoBackend

        return CocoBackend.coco_to_tm(*arguments, **keywords)
