import subprocess
import sys

import pytest

from tests.training.support import batch, fed, figures, needs
from voc_eval import InputError

lightning = needs("lightning.pytorch")

from tests.training.lightning_parts import QUIET, Replay, loader  # noqa: E402
from voc_eval.training.lightning import MeanAveragePrecisionCallback  # noqa: E402

IMAGES = range(22)
MAP = pytest.approx(figures(IMAGES)["map"], rel=1e-6)  # Lightning logs float32


def trainer_with(*callbacks, **options):
    return lightning.Trainer(callbacks=list(callbacks), **QUIET, **options)


def test_each_epoch_stands_alone_and_the_best_is_kept(tmp_path):
    history = []
    watch = lightning.callbacks.LambdaCallback(
        on_validation_end=lambda trainer, _: history.append(trainer.callback_metrics.get("val_map"))
    )
    best = lightning.callbacks.ModelCheckpoint(tmp_path, monitor="val_map", mode="max")
    callback = MeanAveragePrecisionCallback(fed([], []))
    trainer = trainer_with(callback, watch, best, max_epochs=3, num_sanity_val_steps=2)
    trainer.fit(Replay(blind=[1, 2]), loader([0]), loader(IMAGES))

    assert history[0] is None  # the sanity check
    assert [value.item() for value in history[1:]] == [MAP, 0, 0]
    assert best.best_model_score.item() == MAP
    assert "epoch=0" in best.best_model_path


def test_several_loaders_and_a_test_stage_with_its_own_truth():
    truth = fed(*batch(IMAGES)).result().truth
    callback = MeanAveragePrecisionCallback(
        fed([], [], class_metrics=True), test=fed([], [], truth=truth, prefix="final/")
    )
    trainer = trainer_with(callback, enable_checkpointing=False)
    logged = trainer.validate(Replay(), [loader(IMAGES), loader(range(50, 70))], verbose=False)[0]
    assert logged["val_map/dataloader_idx_0"] == MAP
    cat = figures(range(50, 70), class_metrics=True)["map_per_class/cat"]
    assert logged["val_map_per_class/cat/dataloader_idx_1"] == pytest.approx(cat, rel=1e-6)
    assert trainer.test(Replay(), loader(IMAGES), verbose=False)[0]["final/map"] == MAP


def test_a_step_that_returns_no_predictions_is_refused():
    class LossOnly(Replay):
        def validation_step(self, image_ids, batch_idx):
            return self.weight

    trainer = trainer_with(MeanAveragePrecisionCallback(fed([], [])), enable_checkpointing=False)
    with pytest.raises(InputError, match="contains no predictions"):
        trainer.validate(LossOnly(), loader(IMAGES))


def test_under_the_name_pytorch_lightning():
    code = """if True:
        import pytorch_lightning, voc_eval
        from voc_eval.training.lightning import MeanAveragePrecisionCallback
        callback = MeanAveragePrecisionCallback(voc_eval.MeanAveragePrecision())
        pytorch_lightning.Trainer(callbacks=[callback], logger=False)
        assert isinstance(callback, pytorch_lightning.Callback)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
