"""torch, supervision and torchmetrics, each the real package."""

import gc
import weakref

import numpy as np
import pytest

from tests.training.support import CLASSES, assert_same, batch, fed, figures, needs, sample, without
from voc_eval import InputError, MeanAveragePrecision

torch = needs("torch")
IMAGES = range(40)


def tensors(entries, dtype=torch.float32, requires_grad=False):
    def convert(value):
        tensor = torch.tensor(value)
        return (
            tensor.to(dtype).requires_grad_(requires_grad) * 1
            if tensor.is_floating_point()
            else tensor
        )

    return [{key: convert(value) for key, value in entry.items()} for entry in entries]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_tensors_of_any_precision(dtype, requires_grad):
    preds, target = (tensors(side, dtype, requires_grad) for side in batch(IMAGES))
    assert_same(fed(preds, target).compute(), figures(IMAGES))


def test_lists_of_tensors_with_gradients():
    preds, target = batch(IMAGES)
    preds = tensors(preds, torch.bfloat16, requires_grad=True)
    rows = [{key: list(value) for key, value in found.items()} for found in preds]
    assert_same(fed(rows, target).compute(), figures(IMAGES))


def test_a_tensor_on_another_device_is_moved_first():
    class Elsewhere(torch.Tensor):
        """Like a CUDA tensor, it gives NumPy nothing until it is moved."""

        is_cpu = False

        def numpy(self):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    preds, target = (
        [{key: value.as_subclass(Elsewhere) for key, value in one.items()} for one in tensors(side)]
        for side in batch(IMAGES)
    )
    assert_same(fed(preds, target).compute(), figures(IMAGES))


def test_no_tensor_or_its_memory_is_held():
    preds, target = (tensors(side, torch.float64, requires_grad=True) for side in batch(IMAGES))
    metric = fed(preds, target)
    given = [tensor for entry in [*preds, *target] for tensor in entry.values()]
    alive = [weakref.ref(tensor) for tensor in given]
    assert not any(tensor.detach().zero_().any() for tensor in given)
    del preds, target, given
    gc.collect()
    assert not any(reference() is not None for reference in alive)
    assert_same(metric.compute(), figures(IMAGES))


def test_a_tensor_of_ids_beside_loaded_truth():
    preds, target = batch(IMAGES)
    truth = fed(preds, target).result().truth
    assert_same(fed(preds, torch.tensor(IMAGES), truth=truth).compute(), figures(IMAGES))


def test_opens_from_a_checkpoint_that_loads_weights_only(tmp_path):
    torch.save({"metric": fed(*batch(IMAGES))}, tmp_path / "checkpoint.pt")
    with torch.serialization.safe_globals([MeanAveragePrecision, bytes]):
        metric = torch.load(tmp_path / "checkpoint.pt", weights_only=True)["metric"]
    assert_same(metric.compute(), figures(IMAGES))


def scoring_collate(samples):
    preds, target = map(list, zip(*samples, strict=True))
    return tensors(preds), tensors(target), fed(preds, target).compute()


def test_beside_and_inside_data_loader_workers():
    loader = torch.utils.data.DataLoader(
        [sample(image) for image in IMAGES],
        8,
        num_workers=2,
        collate_fn=scoring_collate,
        timeout=120,
    )
    metric = fed([], [])
    for _ in range(2):  # the second epoch's workers start after this process has computed
        metric.reset()
        for preds, target, in_worker in loader:
            metric.update(preds, target)
            metric.compute()
            assert_same(in_worker, fed(preds, target).compute())
        assert_same(metric.compute(), figures(IMAGES))


def test_agrees_with_torchmetrics_under_coco():
    needs("torchvision")
    module = needs("torchmetrics.detection.mean_ap")
    # Its own thresholds are rounded to float32. These are pycocotools'.
    peer = module.MeanAveragePrecision(
        iou_thresholds=np.linspace(0.5, 0.95, 10).tolist(),
        rec_thresholds=np.linspace(0, 1, 101).tolist(),
        class_metrics=True,
    )
    preds, target = batch(range(200))
    for objects in target:
        objects["iscrowd"] = objects.pop("difficult").astype(int)
        objects["area"] = np.prod(objects["boxes"][:, 2:] - objects["boxes"][:, :2], axis=1) * 0.75
    preds, target = tensors(preds), tensors(without(target, "image_id"))
    peer.update(preds, target)
    expected = peer.compute()
    del expected["classes"]
    for group in ("map_per_class", "mar_100_per_class"):
        keys = [f"{group}/{name}" for name in CLASSES]
        expected.update(zip(keys, expected.pop(group), strict=True))
    ours = fed(preds, target, class_metrics=True).compute()
    assert {key: np.float32(value) for key, value in ours.items()} == {
        key: value.item() for key, value in expected.items()
    }


def test_supervision_detections():
    sv = needs("supervision")
    preds, target = batch(IMAGES)
    preds = [
        sv.Detections(one["boxes"], confidence=one["scores"], class_id=one["labels"])
        if len(one["boxes"])
        else sv.Detections.empty()
        for one in preds
    ]
    target = [
        sv.Detections(
            one["boxes"],
            data={"difficult": one["difficult"], "class_name": np.array(CLASSES)[one["labels"]]},
            metadata={"image_id": one["image_id"]},
        )
        for one in target
    ]
    metric = fed(preds[::-1], target[::-1])
    metric.update(preds[0], target[0])
    assert_same(metric.compute(), figures(IMAGES))
    with pytest.raises(InputError, match=r"preds\[0\] contains corners"):
        fed(preds, target, box_format="xywh")
    with pytest.raises(InputError, match=r"preds\[0\]\['scores'\].* is missing"):
        fed(target, target)


def test_supervisions_rotated_boxes_are_not_their_hulls():
    sv, bar = needs("supervision"), np.array([[[0.0, 10], [10, 0], [100, 90], [90, 100]]])
    upright = {"xyxy": np.array([[0.0, 0, 100, 100]]), "class_id": np.array([0])}
    found = sv.Detections(**upright, confidence=np.ones(1), data={"xyxyxyxy": bar})
    for corners, wanted in ((bar, 1), (abs([100, 0] - bar), 0)):
        metric = MeanAveragePrecision("dota")
        metric.update([found], [sv.Detections(**upright, data={"xyxyxyxy": corners})])
        assert metric.compute()["map"] == pytest.approx(wanted)
