"""`MeanAveragePrecision`: collects batches, and scores them as `evaluate` scores files."""

from typing import Any, Literal, NoReturn, get_args

from ..findings import InputError, Notice, warn
from ..loading.data_sets import is_loaded
from ..loading.load import load_ground_truth
from ..protocol import Protocol, default_protocol
from ..protocol.keywords import RuleKeywords, Unpack, spelled_out
from ..scoring.classes import listed_classes
from ..scoring.evaluation import score
from ..scoring.result import Result
from . import gather, saved
from .batch import read_batch
from .data_sets import data_sets, in_own_words
from .logged import flat_metrics
from .settings import BoxFormat, ClassNames, Settings, class_table
from .state import State

OnNan = Literal["raise", "miss"]

MAYBE_PADDED = Notice(
    "ranks-without-ids",
    "Images without an image_id were gathered from several ranks, so those that a distributed"
    " sampler repeats as padding count twice. Give every target an image_id.",
)
_FORKED = Notice(
    "forked-from-rank",
    "This process was forked from a rank and cannot reach the others, so only its own images"
    " count. If that is meant, give sync_on_compute=False.",
)
_TORCHMETRICS_ARGUMENTS = {
    "iou_thresholds": "Give iou instead.",
    "max_detection_thresholds": "Give max_dets instead.",
    "rec_thresholds": "Give ap instead, as in ap='11-point'.",
    "extended_summary": "Call result() instead.",
    "average": "Leave it out: the mean is over classes.",
    "backend": "Leave it out.",
}


class MeanAveragePrecision:
    """mAP over the batches of a validation loop, equal to that of `evaluate` on the same numbers.

    Args:
        protocol: A preset's name or a `Protocol`. The default is that of `evaluate`.
        class_names: A list that labels index, or a dict from label to name. Without it, labels
            are the category ids of `truth`, or else each class is named after its label.
        truth: Ground truth to use in every epoch, as a path or from `load_ground_truth`.
            `update` then needs only predictions and image ids.
        box_format: "xyxy", "xywh" or "cxcywh" in pixels, or "voc" for corners as VOC files write
            them, where pixels count from 1 and both corners lie inside the box.
        class_metrics: Whether `compute` adds each class's metrics.
        prefix: Put before every key of `compute`.
        safe_keys: Whether a class's name loses the characters that MLflow refuses in a key.
        on_nan: What a detection that holds NaN or infinity does: "raise" an error, or be left out
            with a warning, so that its object is a "miss".
        sync_on_compute: Whether to gather the images of all ranks under torch.distributed.
        **rules: Changes to the protocol, such as `iou=0.75` or `iou_type="segm"`.

    Example:
        >>> import voc_eval
        >>> metric = voc_eval.MeanAveragePrecision("voc2012")
        >>> preds = [{"boxes": [[12, 9, 51, 48]], "scores": [0.9], "labels": [0]}]
        >>> metric.update(preds, [{"boxes": [[10, 10, 50, 50]], "labels": [0]}])
        >>> metric.compute()
        {'map': 1.0, 'map_50': 1.0}
    """

    __module__ = "voc_eval"  # pickles name the class by its public path, which never changes

    @spelled_out
    def __init__(
        self,
        protocol: str | Protocol | None = None,
        *,
        class_names: ClassNames | None = None,
        truth: Any = None,
        box_format: BoxFormat = "xyxy",
        class_metrics: bool = False,
        prefix: str = "",
        safe_keys: bool = False,
        on_nan: OnNan = "raise",
        sync_on_compute: bool = True,
        **rules: Unpack[RuleKeywords],
    ) -> None:
        for name, value, kind in (("box_format", box_format, BoxFormat), ("on_nan", on_nan, OnNan)):
            if value not in get_args(kind):
                remedy = f"Use one of: {', '.join(get_args(kind))}."
                raise InputError(f"{name} cannot be {value!r}", remedy=remedy)
        for name, remedy in _TORCHMETRICS_ARGUMENTS.items():
            if name in rules:
                raise TypeError(
                    f"{name} is an argument of torchmetrics. {remedy} Or import the class"
                    " from voc_eval.training.torchmetrics, which takes them all, and is 'coco'."
                )
        rules["only_classes"] = listed_classes(rules.get("only_classes"))
        if truth is not None and not is_loaded(truth):
            iou_type: Any = Protocol.named(protocol or Protocol(), **rules).iou_type
            truth = load_ground_truth(truth, iou_type=iou_type)
        default = default_protocol(None if truth is None else truth.year)
        if protocol is None:
            message = (
                f"No protocol was named, so this metric takes {default}. For the metrics of"
                f" torchmetrics and pycocotools, name 'coco'; to keep these, {default!r}."
            )
            warn([Notice("default-protocol", message)])
        protocol = Protocol.named(protocol or default, **rules)
        self._settings = Settings(protocol, box_format, class_table(class_names, truth), truth)
        self._options: dict[str, Any] = {
            "class_metrics": bool(class_metrics),
            "prefix": str(prefix or ""),
            "safe_keys": bool(safe_keys),
            "on_nan": on_nan,
            "sync_on_compute": bool(sync_on_compute),
        }
        self._state = State()

    def __repr__(self) -> str:
        images = len(self._state.named) + len(self._state.unnamed)
        return f"<MeanAveragePrecision: {images} images, {self._settings.protocol.describe()}>"

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            "the metric is not called, since one batch's mAP means little. Use"
            " metric.update(preds, target) for each batch, and metric.compute() at the end."
        )

    def update(self, preds: Any, target: Any = None) -> None:
        """Add a batch: two lists, each with one dict or one supervision `Detections` per image.

        Predictions may also be Ultralytics' `Results`.

        A prediction has `boxes`, `scores` and `labels`. A target has `boxes` and `labels`, and may
        have `difficult`, `iscrowd`, `area` and `image_id`. With `truth`, only the `image_id` is
        read from a target, which may also be just that id.

        With `iou_type="segm"` both have `masks`, as (N, H, W) booleans or COCO's run lengths, and
        with "keypoints" they have `keypoints`, as (N, K, 3). With "obb" or "probiou", `boxes` are
        (N, 5) for centre, size and radians, or (N, 4, 2) for the corners.

        A bad batch raises `InputError`, and none of it is kept.
        """
        nan_is_miss = self._options["on_nan"] == "miss"
        self._state.absorb(read_batch(preds, target, self._settings, nan_is_miss))

    def compute(self) -> dict[str, float]:
        """Return `map` and the protocol's other metrics as fractions; NaN where undefined.

        Under torch.distributed every rank must call it, and every rank gets the same metrics.
        """
        result = self._score()
        warn(result.warnings)
        metrics = flat_metrics(result, self._options["class_metrics"], self._options["safe_keys"])
        return {self._options["prefix"] + key: value for key, value in metrics.items()}

    def result(self) -> Result:
        """Return the whole `Result`. It gathers from all ranks as `compute` does."""
        result = self._score()
        warn(result.warnings)
        return result

    def reset(self) -> None:
        """Forget every batch. The settings and `truth` stay."""
        self._state = State()

    def merge(self, other: "MeanAveragePrecision") -> "MeanAveragePrecision":
        """Add the images of another metric with the same settings to this one, and return it."""
        if not isinstance(other, MeanAveragePrecision):
            raise TypeError(f"merge takes one MeanAveragePrecision, not {type(other).__name__}")
        self._settings.require_same(other._settings.identity)
        if other is not self:  # images without ids would count twice
            self._state.absorb(other._state)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return saved.save(self._settings, self._state, self._options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._settings, self._state, self._options = saved.restore(state)

    def _score(self) -> Result:
        state, notices = self._gathered()
        result = score(*data_sets(state, self._settings), self._settings.protocol)
        result.warnings = in_own_words([*notices, *result.warnings], self._settings)
        return result

    def _gathered(self) -> tuple[State, list[Notice]]:
        state, notices = self._state, []
        several = self._options["sync_on_compute"] and gather.world_size() > 1
        if several and gather.is_inherited():
            notices.append(_FORKED)
        elif several:
            # Anything that can be refused is refused after the exchange, and so on every rank.
            shares = gather.from_all_ranks((self._settings.identity, state))
            state = State()
            for identity, share in shares:
                self._settings.require_same(identity)
                state.absorb(share)
            if sum(bool(share.unnamed) for _, share in shares) > 1:
                notices.append(MAYBE_PADDED)
        return state, notices
