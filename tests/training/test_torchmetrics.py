"""The `torchmetrics.Metric`, beside torchmetrics' own class."""

import io
import pickle
from importlib import import_module

import numpy as np
import pytest

from tests.training.support import batch, figures, needs, without
from voc_eval import InputError, InputWarning, evaluate

torch, torchmetrics = needs("torch"), needs("torchmetrics")
Ours = import_module("voc_eval.training.torchmetrics").MeanAveragePrecision


@pytest.fixture
def theirs():
    needs("torchvision")
    return import_module("torchmetrics.detection.mean_ap").MeanAveragePrecision


def tensors(images, masks=False, scale=1.01):
    preds, target = batch(images)
    for number, entry in enumerate(target):
        entry["iscrowd"] = entry.pop("difficult").astype(int)
        entry["area"] = np.arange(len(entry["labels"])) * 700.0 * (number % 2)
        del entry["image_id"]
    target[0] = {key: column[:0] for key, column in target[0].items()}
    for entry in preds + target:
        if masks:
            entry["masks"] = np.zeros((len(entry["labels"]), 120, 130), bool)
            for mask, (x, y, x2, y2) in zip(
                entry["masks"], entry["boxes"].astype(int), strict=True
            ):
                mask[y:y2, x + 3 : x2] = True
        entry["boxes"] = entry["boxes"] * scale
        entry |= {key: torch.tensor(column) for key, column in entry.items()}
        entry |= {key: entry[key].float() for key in ("boxes", "scores", "area") if key in entry}
    return preds, target


def assert_same(ours, wanted):
    assert list(ours) == list(wanted)
    for key in wanted:
        if not key.endswith("ious"):
            torch.testing.assert_close(ours[key], wanted[key], rtol=0, atol=0, msg=key)
            continue
        assert list(ours[key]) == list(wanted[key])
        for cell, table in wanted[key].items():
            torch.testing.assert_close(ours[key][cell], table)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"class_metrics": True, "extended_summary": True},
        {"box_format": "cxcywh", "iou_thresholds": [0.75, 0.3], "rec_thresholds": [0.0, 0.3, 1.0]},
        {"box_format": "xywh", "max_detection_thresholds": [100, 2, 1], "class_metrics": True},
        {"average": "micro", "class_metrics": True, "extended_summary": True},
        {"iou_type": "segm", "class_metrics": True, "extended_summary": True},
        {"iou_type": ("bbox", "segm")},
    ],
    ids=str,
)
def test_the_same_keys_and_tensors(arguments, theirs):
    metrics = Ours(**arguments), theirs(**arguments)
    for images in (range(1, 9), range(9, 40)):
        data = tensors(images, masks="iou_type" in arguments)
        if arguments.get("iou_type") == "segm":  # they drop the first image, which has no objects
            data = [side[1:] for side in data]
        assert_same(*(metric(*data) for metric in metrics))
    assert_same(*(metric.compute() for metric in metrics))


def test_fractions_of_the_image_and_nothing_at_all(theirs):
    assert_same(*(kind()(*tensors(range(20), scale=1 / 256)) for kind in (Ours, theirs)))
    metric = Ours()
    metric.update([], [])
    assert metric.compute()["map"] == -1


def test_map_is_at_the_largest_limit_where_theirs_is_minus_one(theirs):
    data = tensors(range(1, 30))  # no image has 100 detections, so that limit is as good as 300
    ours, original, usual = (
        kind(max_detection_thresholds=[largest, 2, 1], class_metrics=True)(*data)
        for kind, largest in ((Ours, 300), (theirs, 300), (theirs, 100))
    )
    assert original["map"] == -1 < usual["map"]
    assert_same(ours, original | {key: usual[key] for key in ("map", "map_per_class")})


def test_masks_on_an_image_without_objects_count_where_they_drop_them(theirs):
    data = tensors(range(1, 9), masks=True)
    ours, dropped = (kind(iou_type="segm")(*data) for kind in (Ours, theirs))
    both = theirs(iou_type=("bbox", "segm"))(*data)  # beside boxes, they keep the image
    assert_same(ours, {key: both.get(f"segm_{key}", both["classes"]) for key in dropped})
    assert ours["map"] < dropped["map"]


@pytest.mark.parametrize("protocol", ["voc2007", "coco"])
def test_a_protocol_gives_the_figures_of_the_plain_metric(protocol):
    metric = Ours(protocol=protocol, class_metrics=True)
    for images in (range(12), range(8, 30)):  # the ids make each count once
        metric.update(*batch(images))
    got, wanted = metric.compute(), figures(range(30), protocol, class_metrics=True)
    assert got["map"] == np.float32(wanted["map"]) == np.float32(metric.result().map)
    assert got["map_per_class"][1] == np.float32(wanted["map_per_class/dog"])
    assert got["map_small"] == np.float32(wanted.get("map_small", -1))


def test_collections_clones_moves_and_checkpoints():
    data, alone = tensors(range(20)), {}
    parts = {"a": Ours(), "b": Ours(iou_thresholds=[0.5]), "c": Ours(box_format="xywh")}
    for name, metric in parts.items():
        alone[f"val_{name}_map"] = metric.clone()(*data)["map"]
    collection = torchmetrics.MetricCollection(parts).clone(prefix="val_").to("cpu", torch.float16)
    for rows in (slice(5), slice(5, 20)):
        collection.update(data[0][rows], data[1][rows])
    got = pickle.loads(pickle.dumps(collection)).compute()
    assert {key: got[key] for key in alone} == alone
    assert len(set(map(float, alone.values()))) == 3

    metric, restored = collection["a"], Ours()
    metric.persistent(True)
    torch.save(metric.state_dict(), stream := io.BytesIO())
    restored.load_state_dict(torch.load(io.BytesIO(stream.getvalue()), weights_only=True))
    restored.update([], [])
    assert restored.compute()["map"] == alone["val_a_map"]
    restored.reset()
    assert restored.metric_state == {"batches": []}


def test_it_is_logged_from_a_lightning_module():
    lightning = needs("lightning.pytorch")
    from tests.training.lightning_parts import QUIET

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.metric = Ours()

        def validation_step(self, images):
            self.metric.update(*tensors(images.tolist()))

        def on_validation_epoch_end(self):
            self.log("map", self.metric.compute()["map"])

    (logged,) = lightning.Trainer(**QUIET).validate(
        Module(), torch.utils.data.DataLoader(range(9), 9)
    )
    assert logged["map"] == Ours()(*tensors(range(9)))["map"] > 0


def test_coco_files_and_back(tmp_path):
    metric = Ours(iou_type=("bbox", "segm"))
    metric.update(*tensors(range(1, 9), masks=True))
    metric.tm_to_coco(str(tmp_path / "a"))
    files = [str(tmp_path / f"a_{side}.json") for side in ("target", "preds")]
    wanted = metric.compute()
    for iou_type in metric.iou_type:
        got = evaluate(*files, "coco", iou_type=iou_type).map
        assert got == pytest.approx(wanted[f"{iou_type}_map"].item(), abs=2e-3)
    assert len(metric.coco_to_tm(*files[::-1])[1]) == 7


@pytest.mark.parametrize(
    "arguments",
    [{"box_format": "voc"}, {"iou_type": "obb"}, {"iou_thresholds": [2.0]}, {"size": 1}],
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))[:3]):
        Ours(**arguments)


def test_a_bad_batch_leaves_nothing():
    metric, (preds, target) = Ours(), tensors(range(4))
    with pytest.raises(InputError, match=r"preds\[0\]\['scores'\]"):
        metric.update(without(preds[1:], "scores"), target[1:])
    assert not metric.batches


def test_a_refused_call_keeps_the_earlier_batches():
    metric, (preds, target) = Ours(), tensors(range(9))
    wanted = metric(preds, target)["map"]
    with pytest.raises(InputError):
        metric(without(preds, "scores"), target)
    assert metric.compute()["map"] == wanted > 0


def test_iterators_placeholders_and_difficult_change_no_figure():
    preds, target = tensors(range(9))
    wanted = Ours()(preds, target)
    target = [entry | {"difficult": torch.ones(len(entry["labels"]))} for entry in target]
    target[0]["area"] = torch.zeros(1)
    with pytest.warns(InputWarning, match="difficult objects count"):
        assert_same(Ours()(iter(preds), iter(target)), wanted)
