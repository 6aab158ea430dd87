"""`MeanAveragePrecision`: collects batches, and scores them as `evaluate` scores files."""

from collections.abc import Sequence
from typing import Any, Literal, NoReturn, get_args

from ..findings import InputError, Notice, warn
from ..formats.options import accepted_kinds
from ..loading.data_sets import is_loaded
from ..loading.load import load_ground_truth
from ..protocol import Protocol
from ..protocol.keywords import RuleKeywords, Unpack, spelled_out
from ..scoring.classes import listed_classes
from ..scoring.evaluation import protocol_for, score, split_options
from ..scoring.result import Result
from . import gather, saved
from .batch import read_batch
from .data_sets import TOLERATED, data_sets, in_own_words
from .logged import flat_metrics
from .repeats import from_ranks
from .settings import BoxFormat, ClassNames, Settings, class_table
from .state import State

OnNan = Literal["raise", "miss"]

_FORKED = Notice(
    "forked-from-rank",
    "This process was forked from a rank and cannot reach the others, so only its own images"
    " count. If you want that, give sync_on_compute=False.",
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
    """The mAP over the batches of a validation loop. It equals that of `evaluate`.

    Args:
        protocol: The name of a preset, or a `Protocol`. By default `truth` chooses it as in
            `evaluate`. Without `truth`, the default is voc2012.
        class_names: A list of names in the order of the labels, or a dict from label to name. By
            default the labels are the category ids of `truth`, or else they are used as names.
        truth: Ground truth to use in every epoch, as a path or from `load_ground_truth`.
            `update` then needs only predictions and image ids.
        box_format: "xyxy", "xywh" or "cxcywh" in pixels, or "voc" for corners as VOC files write
            them, where pixels count from 1 and both corners lie inside the box.
        class_metrics: Whether `compute` adds the metrics of each class.
        prefix: Text to put before every key of `compute`.
        safe_keys: Whether to remove the characters that MLflow refuses from class names in keys.
        on_nan: What to do with a detection that contains NaN or infinity. "raise" raises an error.
            "miss" skips the detection with a warning, so its object counts as missed.
        sync_on_compute: Whether to gather the images of all ranks under torch.distributed.
        accept: Kinds of refusal to continue after, and kinds of warning to silence.
        **rules: Changes to the protocol, such as `iou=0.75` or `iou_type="segm"`.

    Examples:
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
        accept: str | Sequence[str] | None = None,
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
                    " from voc_eval.training.torchmetrics, which takes them and uses 'coco'."
                )
        rules["only_classes"] = listed_classes(rules.get("only_classes"))
        accepted = tuple(sorted(accepted_kinds(accept)))
        if truth is not None and not is_loaded(truth):
            truth = load_ground_truth(truth, accept=accept, **split_options(protocol, rules)[1])
        if truth is not None:
            protocol = protocol_for(truth, None, protocol, rules)[0]
        elif protocol is None and "default-protocol" not in accepted:
            message = (
                "No protocol was named, so this metric uses voc2012. To match torchmetrics and"
                " pycocotools, pass 'coco'. To keep these results, pass 'voc2012'."
            )
            warn([Notice("default-protocol", message)])
        protocol = Protocol.named(protocol or "voc2012", **rules)
        if truth is None and protocol.unverified == "drop" and "no-image-labels" not in accepted:
            cause = f"{protocol.name} needs the classes that were verified in each image"
            remedy = "Give truth=, loaded with its image_labels or from LVIS's own annotations."
            raise InputError(cause, remedy=remedy, kind="no-image-labels")
        classes = class_table(class_names, truth)
        self._settings = Settings(protocol, box_format, classes, truth, accepted)
        self._options: dict[str, Any] = {
            "class_metrics": bool(class_metrics),
            "prefix": str(prefix or ""),
            "safe_keys": bool(safe_keys),
            "on_nan": on_nan,
            "sync_on_compute": bool(sync_on_compute),
        }
        self._state = State()
        self._warned: set[str] = set()

    def __repr__(self) -> str:
        images = len(self._state.named) + len(self._state.unnamed)
        return f"<MeanAveragePrecision: {images} images, {self._settings.protocol.describe()}>"

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            "do not call the metric: the mAP of one batch means little. Use"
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

        A bad batch raises `InputError`, and none of its images is kept.
        """
        nan_is_miss = self._options["on_nan"] == "miss"
        self._state.absorb(
            read_batch(preds, target, self._settings, nan_is_miss), is_next_batch=True
        )

    def compute(self) -> dict[str, float]:
        """Return `map` and the protocol's other metrics as fractions. Undefined ones are NaN.

        Under torch.distributed every rank must call it, and every rank gets the same metrics.
        """
        result = self._score()
        warn(self._new(result.warnings))
        metrics = flat_metrics(result, self._options["class_metrics"], self._options["safe_keys"])
        return {self._options["prefix"] + key: value for key, value in metrics.items()}

    def result(self) -> Result:
        """Return the whole `Result`. It gathers from all ranks as `compute` does."""
        result = self._score()
        warn(self._new(result.warnings))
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
        self._warned = set()

    def _score(self) -> Result:
        """Anything that is refused is refused after the exchange, and so on every rank."""
        state, notices, ranks = self._gathered()
        sides = data_sets(state, self._settings, ranks=ranks)
        result = score(
            *sides, self._settings.protocol, tolerated=TOLERATED + self._settings.tolerated
        )
        notices = result._unaccepted([*notices, *result.warnings])
        result.warnings = in_own_words(notices, self._settings)
        return result

    def _new(self, notices: Sequence[Notice]) -> list[Notice]:
        """Return the kinds of warning that no earlier epoch has raised."""
        new = [notice for notice in notices if notice.kind not in self._warned]
        self._warned.update(notice.kind for notice in new)
        return new

    def _gathered(self) -> tuple[State, Sequence[Notice], int]:
        """Also returns the number of ranks."""
        if not self._options["sync_on_compute"] or gather.world_size() == 1:
            return self._state, (), 1
        if gather.is_inherited():
            return self._state, [_FORKED], 1
        shares = gather.from_all_ranks((self._settings.identity, self._state))
        for identity, _ in shares:
            self._settings.require_same(identity)
        return from_ranks([share for _, share in shares]), (), len(shares)
