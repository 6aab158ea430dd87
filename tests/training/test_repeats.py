"""Images that reach the metric more than once, and other mistakes that spoil its result."""

import warnings

import numpy as np
import pytest

from voc_eval import InputError, MeanAveragePrecision
from voc_eval.training.repeats import from_ranks

pytestmark = pytest.mark.filterwarnings("ignore::voc_eval.InputWarning")


def image(n, error=3.0, **fields):
    box = np.array([10 + n, 20, 60 + n, 90.0])
    found = {"boxes": [box + error * (n % 7)], "scores": [0.9 - n / 100], "labels": [0]}
    return found, {"boxes": [box], "labels": [0], **fields}


def fed(images, **options):
    metric = MeanAveragePrecision("coco", **options)
    for found, target in images:
        metric.update([found], [target])
    return metric


def refused(metric):
    with pytest.raises(InputError) as caught:
        metric.compute()
    return caught.value.kind


def test_ids_that_start_again_in_each_batch_are_refused():
    assert refused(fed(image(n, image_id=n % 8) for n in range(20))) == "conflicting-image"


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_second_epoch_without_reset_is_refused(with_ids):
    epochs = [
        image(n, error, image_id=n if with_ids else None) for error in (9, 1) for n in range(1, 7)
    ]
    assert refused(fed(epochs)) == "missing-reset"
    assert fed(epochs, accept="missing-reset").compute()["map"] > 0


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("checked", [2, 9])
def test_a_sanity_check_without_reset_is_refused(with_ids, checked):
    passes = [(n, 9) for n in range(1, checked + 1)] + [(n, 1) for n in range(1, 40)]
    images = [image(n, error, image_id=n if with_ids else None) for n, error in passes]
    assert refused(fed(images)) == "missing-reset"


def test_a_loader_may_fill_its_last_batch_with_the_first_images():
    images = [image(n, image_id=n) for n in range(1, 40)]
    filled = fed([*images, *(image(n, 3.01, image_id=n) for n in range(1, 9))])
    assert filled.compute()["map"] == pytest.approx(fed(images).compute()["map"])


def test_ranks_that_each_see_all_images_may_differ_in_the_last_digits():
    shares = [fed(image(n, 3 + k * 1e-6, image_id=n) for n in range(9)) for k in range(3)]
    whole = fed([])
    whole._state = from_ranks([share._state for share in shares])
    assert whole.compute()["map"] == shares[0].compute()["map"]


def test_frames_of_a_video_may_share_their_labels():
    assert fed(image(n, error) for n in range(20) for error in (0, 1)).compute()["map_50"] > 0.99


@pytest.mark.parametrize("filler", [0, -1])
def test_padding_is_refused_in_targets_and_harmless_in_predictions(filler):
    found, target = image(1, 0.5)
    rows = {"boxes": [[filler] * 4] * 9, "labels": [0] * 9, "scores": [filler] * 9}
    padded = [{key: [*side[key], *rows[key]] for key in side} for side in (found, target)]
    assert refused(fed([(found, padded[1])])) == "padded-targets"
    assert fed([(padded[0], target)]).compute()["map_50"] > 0.99
    assert refused(fed([(padded[0], target | {"boxes": [[0.1, 0.2, 0.6, 0.9]]})])) == "units"


def test_empty_masks_that_even_out_the_images_are_padding():
    masks = np.zeros((2, 20, 20), bool)
    masks[0, 2:9, 2:9] = True
    found = {"masks": masks[:1], "labels": [0], "scores": [0.5]}
    padded, plain = {"masks": masks, "labels": [0, 0]}, {"masks": masks[:1], "labels": [0]}
    assert refused(fed([(found, padded)] * 2, iou_type="segm")) == "padded-targets"
    assert 0 < fed([(found, padded), (found, plain)], iou_type="segm").compute()["map"] < 1


@pytest.mark.parametrize(("mean", "spread", "size"), [(0.5, 1, 100), (0, 0.1, 1)])
def test_an_untrained_regressor_has_no_unit_yet(mean, spread, size):
    boxes = np.sort(np.random.default_rng(0).normal(mean, spread, (50, 2, 2)), 1).reshape(50, 4)
    found = {"boxes": boxes, "labels": [0] * 50, "scores": np.linspace(0, 1, 50)}
    target = {"boxes": [np.array([10, 20, 60, 90]) / size], "labels": [0]}
    assert fed([(found, target)]).compute()["map"] < 0.1


def test_verified_classes_are_asked_for_before_the_first_epoch():
    with pytest.raises(InputError, match="truth="):
        MeanAveragePrecision("lvis")


def test_a_fixed_camera_may_see_the_same_objects_in_every_frame():
    assert fed(image(1, error) for error in np.linspace(0, 1, 20)).compute()["map_50"] > 0.99


@pytest.mark.parametrize("jitter", [0, 0.5])
@pytest.mark.parametrize(("count", "ranks"), [(10, 4), (9, 4), (12, 4), (3, 2), (3, 4), (7, 3)])
def test_the_images_that_pad_a_distributed_sampler_count_once(count, ranks, jitter):
    """In another batch, a model may give the same image other predictions."""
    padded = [*map(image, range(count)), *(image(n, 3 + jitter) for n in range(-count % ranks))]
    whole = fed([])
    whole._state = from_ranks([fed(padded[rank::ranks])._state for rank in range(ranks)])
    assert whole.compute() == pytest.approx(fed(padded[:count]).compute(), nan_ok=True)


@pytest.mark.parametrize("boxes", [[[1, 2, 30, 40]], [[20, 20, -10, 10, 0.3]]])
def test_a_rotated_box_needs_its_angle_and_a_width(boxes):
    metric = MeanAveragePrecision("dota")
    with pytest.raises(InputError, match="radians"):
        metric.update([{"boxes": []}], [{"boxes": boxes, "labels": [0]}])


def test_each_warning_comes_once_in_a_run():
    metric, heard = fed([]), []
    for _ in range(3):
        metric.update(*map(list, zip(*(image(n, 100) for n in range(1, 7)), strict=True)))
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always")
            metric.compute()
        heard.append(len(raised))
        assert "near-zero" in [notice.kind for notice in metric.result().warnings]
        metric.reset()
    assert heard == [1, 0, 0]
