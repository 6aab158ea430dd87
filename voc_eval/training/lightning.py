"""A Lightning callback that logs mAP after each validation or test epoch."""

import sys
from collections.abc import Mapping
from copy import deepcopy
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..findings import InputError
from .metric import MeanAveragePrecision

# Lightning ships under two names, and each Trainer takes only its own callbacks.
if TYPE_CHECKING or (
    "lightning.pytorch" in sys.modules
    or ("pytorch_lightning" not in sys.modules and find_spec("lightning"))
):
    from lightning.pytorch import Callback, LightningModule, Trainer
else:
    from pytorch_lightning import Callback, LightningModule, Trainer

__all__ = ["MeanAveragePrecisionCallback"]


class MeanAveragePrecisionCallback(Callback):
    """A Lightning callback that logs `val_map`, `test_map` and related metrics after each epoch.

    `validation_step` and `test_step` must return `{"preds": ..., "target": ...}` with the arguments
    of the metric's `update`, or None to skip a batch.

    Args:
        metric: The metric to use as a template. Each epoch and each data loader starts from an
            empty copy. If it has a `prefix`, that replaces `val_` and `test_`.
        test: A separate template for `Trainer.test`, if that needs other ground truth.
    """

    def __init__(
        self, metric: MeanAveragePrecision, *, test: MeanAveragePrecision | None = None
    ) -> None:
        self._patterns = {"val": metric, "test": test or metric}
        self._running: list[MeanAveragePrecision] = []

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        batches = (
            trainer.num_sanity_val_batches if trainer.sanity_checking else trainer.num_val_batches
        )
        self._start("val", batches)

    def on_test_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start("test", trainer.num_test_batches)

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if outputs is None:
            return
        if not isinstance(outputs, Mapping) or "preds" not in outputs:
            raise InputError(
                "the step's output contains no predictions",
                remedy='Return {"preds": preds, "target": target} from the step.',
                kind="bad-batch",
            )
        self._running[dataloader_idx].update(outputs["preds"], outputs.get("target"))

    on_test_batch_end = on_validation_batch_end

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # The sanity check's batches go through update only so that a bad one fails early.
        if not trainer.sanity_checking:
            self._log("val", pl_module)
        self._running = []

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log("test", pl_module)
        self._running = []

    def _start(self, stage: str, batches_per_loader: Any) -> None:
        loaders = len(batches_per_loader) if isinstance(batches_per_loader, list) else 1
        self._running = [deepcopy(self._patterns[stage]) for _ in range(loaders)]
        for metric in self._running:
            metric.reset()
            metric._warned = self._patterns[stage]._warned

    def _log(self, stage: str, module: LightningModule) -> None:
        for loader, metric in enumerate(self._running):
            suffix = f"/dataloader_idx_{loader}" if len(self._running) > 1 else ""
            prefix = "" if metric._options["prefix"] else f"{stage}_"
            values = {prefix + key + suffix: value for key, value in metric.compute().items()}
            # Lightning warns unless it is asked to reduce. Ranks agree, so max changes nothing.
            agreed = metric._options["sync_on_compute"]
            module.log_dict(values, sync_dist=agreed, reduce_fx="max", add_dataloader_idx=False)
