import copy
import io
import itertools
import pickle
from dataclasses import fields, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import voc_eval
from tests.training.support import CLASSES, assert_same, batch, fed, figures, kinds, without
from voc_eval import InputError, InputWarning, MeanAveragePrecision

VERSION_1 = Path(__file__).with_name("metrics-version-1.pickle")


def shards(*image_ids):
    return [fed(*batch(ids), "voc2012") for ids in image_ids]


def test_merging_in_any_order_counts_each_image_once():
    for order in itertools.permutations([range(12), range(8, 30), [], range(29, 40)]):
        merged = reduce(MeanAveragePrecision.merge, shards(*order))
        assert merged.compute() == figures(range(40), "voc2012")
        assert "conflicting-image" not in kinds(merged)


def merged_in_every_order(versions):
    for order in itertools.permutations(range(4)):
        parts = [fed(*sides, "voc2012") for sides in (batch(range(10)), *versions)]
        yield reduce(MeanAveragePrecision.merge, [parts[n] for n in order])


def test_a_repeat_with_other_predictions_warns_and_no_order_is_favoured():
    maps = set()
    for merged in merged_in_every_order([(batch([n])[0], batch([3])[1]) for n in (50, 51, 52)]):
        with pytest.warns(InputWarning, match=r"different predictions.*\(3\)"):
            maps.add(merged.compute()["map"])
        assert len(merged.result().truth.image_ids) == 10
    assert len(maps) == 1


def test_a_repeat_with_other_targets_is_refused_in_any_order():
    versions = [(batch([n])[0], [{**batch([n])[1][0], "image_id": 3}]) for n in (50, 51, 52)]
    for merged in merged_in_every_order(versions):
        with pytest.raises(InputError, match="'3' came with different targets"):
            merged.compute()


def test_a_repeat_within_one_batch():
    assert_same(figures([1, 2, 3, 1]), figures([1, 2, 3]))
    preds, target = batch([1, 2])
    with pytest.raises(InputError, match="'0' came with different targets") as refused:
        fed(preds, [{**one, "image_id": 0} for one in target]).compute()
    assert refused.value.kind == "conflicting-image"


def test_merged_metrics_stay_apart():
    first, second = shards(range(10), range(10, 20))
    first.merge(second)
    assert second.compute() == figures(range(10, 20), "voc2012")
    second.update(*batch(range(20, 30)))
    assert first.compute() == figures(range(20), "voc2012")


def test_images_without_ids_are_appended():
    def unnamed(image_ids):
        preds, target = batch(image_ids)
        return fed(preds, without(target, "image_id"))

    assert_same(unnamed(range(9)).merge(unnamed(range(9, 20))).compute(), figures(range(20)))
    with pytest.raises(InputError, match="others have none"):
        unnamed([1]).merge(fed(*batch([2])))


@pytest.mark.parametrize(
    ("options", "setting"),
    [
        ({"protocol": "voc2007"}, "protocol: 'coco.* and 'voc2007"),
        ({"max_dets": (2, 10, 100)}, "protocol"),
        ({"box_format": "voc"}, "box_format"),
        ({"class_names": CLASSES[::-1]}, "class_names"),
        ({"class_names": None}, "class_names"),
    ],
)
def test_different_settings_are_refused(options, setting):
    metric = fed(*batch(range(9)))
    with pytest.raises(InputError, match=f"differ in their {setting}"):
        metric.merge(fed(*batch([20]), **options))
    assert_same(metric.compute(), figures(range(9)))


def test_loaded_truth_must_be_equal_and_need_not_be_the_same_object():
    truth, preds = fed(*batch(range(9))).result().truth, batch(range(9))[0]
    metric = fed(preds[:4], range(4), truth=truth)
    metric.merge(pickle.loads(pickle.dumps(fed(preds[4:], range(4, 9), truth=truth))))
    assert_same(metric.compute(), figures(range(9)))
    with pytest.raises(InputError, match="differ in their ground truth"):
        metric.merge(fed([], [], truth=replace(truth, difficult=~truth.difficult)))


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_goes_on_alone(clone):
    options = {"class_metrics": True, "prefix": "val_", "iou": "0.3,0.5"}
    metric = fed(*batch(range(10)), **options)
    twin = clone(metric)
    twin.update(*batch(range(5, 20)))
    assert_same(twin.compute(), figures(range(20), **options))
    assert_same(metric.compute(), figures(range(10), **options))


def test_every_field_of_loaded_truth_survives_a_pickle(demo):
    truth = voc_eval.load_ground_truth(demo / "dataset")
    extras = {
        "area": 1 + np.arange(len(truth)),
        "category_ids": list(range(len(truth.class_names))),
    }
    truth = replace(truth, **extras, warnings=(voc_eval.Notice("kind", "text", 2, ("a",)),))
    restored = pickle.loads(pickle.dumps(MeanAveragePrecision(truth=truth))).result().truth
    for field in fields(truth):
        if field.name != "_origin":  # its paths and lists mean nothing elsewhere
            assert_same(getattr(restored, field.name), getattr(truth, field.name))


def test_pickled_truth_still_knows_its_splits(tmp_path):
    for split in ("train", "val"):
        (tmp_path / "labels" / split).mkdir(parents=True)
        (tmp_path / "labels" / split / f"{split}1.txt").write_text("0 .5 .5 .2 .2")
    metric = pickle.loads(pickle.dumps(MeanAveragePrecision("voc2012", truth=tmp_path)))
    found = {"boxes": [[0.4, 0.4, 0.6, 0.6]], "scores": [0.9], "labels": [0], "image_id": "val1"}
    metric.update([found])
    assert metric.compute()["map"] == 1


class PublicNamesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert (module, name) == ("voc_eval", "MeanAveragePrecision")
        return MeanAveragePrecision


def test_a_pickle_names_nothing_but_the_public_class(demo):
    for metric in (fed(*batch(range(9))), fed([], [], truth=demo / "dataset")):
        restored = PublicNamesOnly(io.BytesIO(pickle.dumps(metric))).load()
        assert_same(restored.compute(), metric.compute())


def test_version_1_still_opens():
    """The file is never written again: it stands for what users have stored."""
    with VERSION_1.open("rb") as stream:
        named, unnamed, loaded = PublicNamesOnly(stream).load()

    # One hit, one miss whose detection was NaN, and a difficult object.
    assert named.compute() == {"val_map": 0.5, "val_map_50": 0.5, "val_map_per_class/cat": 0.5}
    assert {"conflicting-image", "skipped-not-finite", "unread-key"} <= set(kinds(named))
    hit = {"boxes": [[1, 1, 9, 9]], "scores": [0.1], "labels": [7], "image_id": "new"}
    named.update([hit], [hit])
    assert named.compute()["val_map"] == 2 / 3

    # A crowd, and a found object whose stated area is small although its box is large.
    assert unnamed.result().protocol == voc_eval.PRESETS["coco"]
    assert unnamed.compute()["mar_small"] == 1
    assert np.isnan(unnamed.compute()["mar_large"])

    # Ground truth of two images, of which one has been seen.
    assert loaded.compute()["map"] == pytest.approx(6 / 11)
    assert "unseen-image" in kinds(loaded)


def test_a_newer_format_is_refused():
    class FromTheFuture:
        def __reduce__(self):
            return MeanAveragePrecision, (), {"version": 4}

    with pytest.raises(InputError, match=r"saved in format 4.*Upgrade voc-eval"):
        pickle.loads(pickle.dumps(FromTheFuture()))


@pytest.mark.parametrize("left_out", [(), ("image_id",)])
def test_merging_with_itself_changes_nothing(left_out):
    preds, target = batch(range(20))
    metric = fed(preds, without(target, *left_out))
    assert len(metric.merge(metric).result().truth.image_ids) == 20
