import json
import math
import multiprocessing
import random
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import voc_eval
from tests import scenes
from tests.effort import rounds
from tests.training.support import CLASSES, assert_same, batch, fed, figures, kinds, split, without
from voc_eval import PRESETS, InputError, InputWarning, MeanAveragePrecision
from voc_eval.protocol import SWITCHES

IMAGES = [1, 2, 3, 9, 10, 11, 20, 100, *range(101, 130)]  # as text they sort in another order

# No data here has the lists and sizes that some presets need.
UNVERIFIED = ["no-image-labels", "no-levels", "unclipped"]


def scores_of(result):
    report = result.to_dict()
    return {key: report.get(key) for key in ("protocol", "map", "summary", "classes")}


def shuffled_into(metric, preds, target, seed=0):
    order = random.Random(seed).sample(range(len(preds)), len(preds))
    for first in range(0, len(order), 7):
        part = order[first : first + 7]
        metric.update([preds[n] for n in part], [target[n] for n in part])
    return metric


def shaped_for(protocol, entries, layout="xyxy"):
    """A protocol for rotated boxes takes upright ones only as four corners."""
    if PRESETS[protocol].iou_type == "bbox":
        return entries

    def corners(boxes):
        if layout == "xywh":
            boxes = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]]

    return [{**entry, "boxes": corners(entry["boxes"])} for entry in entries]


def figures_under(protocol):
    sides = (shaped_for(protocol, side) for side in batch(IMAGES))
    return fed(*sides, protocol, accept=UNVERIFIED).compute()


@pytest.fixture(scope="module")
def voc_files(tmp_path_factory):
    root = tmp_path_factory.mktemp("voc")
    (root / "gt").mkdir()
    (root / "det").mkdir()
    lines = {name: [] for name in CLASSES}
    for found, objects in zip(*batch(IMAGES), strict=True):
        image, parts = objects["image_id"], []
        for box, label, hard in zip(*without([objects], "image_id")[0].values(), strict=True):
            tags = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
            corners = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
            flags = f"<name>{CLASSES[label]}</name><difficult>{hard:d}</difficult>"
            parts.append(f"<object>{flags}<bndbox>{corners}</bndbox></object>")
        (root / "gt" / f"{image}.xml").write_text(f"<annotation>{''.join(parts)}</annotation>")
        for box, score, label in zip(*found.values(), strict=True):
            lines[CLASSES[label]].append(f"{image} {score} {' '.join(map(str, box))}\n")
    for name, text in lines.items():
        (root / "det" / f"comp4_det_test_{name}.txt").write_text("".join(text))
    (root / "test.txt").write_text("\n".join(map(str, IMAGES)))
    return voc_eval.load_ground_truth(root / "gt", image_set=root / "test.txt"), root / "det"


@pytest.fixture(scope="module")
def coco_files(tmp_path_factory):
    root = tmp_path_factory.mktemp("coco")
    preds, target = batch(IMAGES)
    annotations, results = [], []
    for found, objects in zip(preds, target, strict=True):
        for side in (found, objects):
            side["boxes"][:, 2:] -= side["boxes"][:, :2]
            side["boxes"] *= 1.1
            side["labels"] = side["labels"] * 10 + 5
        objects["iscrowd"] = objects.pop("difficult").astype(int)
        objects["area"] = objects["boxes"][:, 2:].prod(axis=1) * 0.6
        names = {"boxes": "bbox", "labels": "category_id", "scores": "score"}
        for side, rows in ((found, results), (objects, annotations)):
            columns = {names.get(k, k): v.tolist() for k, v in side.items() if k != "image_id"}
            for values in zip(*columns.values(), strict=True):
                row = dict(zip(columns, values, strict=True))
                rows.append({**row, "image_id": objects["image_id"], "id": len(rows) + 1})
    classes = {5 + 10 * label: name for label, name in enumerate(CLASSES)}
    truth = {
        "images": [{"id": image} for image in IMAGES],
        "categories": [{"id": label, "name": name} for label, name in classes.items()],
        "annotations": annotations,
    }
    (root / "gt.json").write_text(json.dumps(truth))
    (root / "det.json").write_text(json.dumps(results))
    return root / "gt.json", root / "det.json", classes, preds, target


@pytest.mark.parametrize("protocol", sorted(PRESETS.keys() - {"kitti"}))  # which wants cars
def test_equals_voc_files_under_every_preset(voc_files, protocol):
    expected = scores_of(voc_eval.evaluate(*voc_files, protocol, accept=UNVERIFIED))
    assert 0.1 < expected["map"] < 0.9
    preds, target = (shaped_for(protocol, side) for side in batch(IMAGES))
    metric = MeanAveragePrecision(
        protocol, class_names=CLASSES, box_format="voc", accept=UNVERIFIED
    )
    assert scores_of(shuffled_into(metric, preds, target).result()) == expected
    loaded = MeanAveragePrecision(
        protocol, truth=voc_files[0], class_names=CLASSES, accept=UNVERIFIED
    )
    assert scores_of(shuffled_into(loaded, preds, IMAGES).result()) == expected


@pytest.mark.parametrize("protocol", PRESETS)
def test_equals_coco_files_under_every_preset(coco_files, protocol):
    truth, detections, classes, *sides = coco_files
    preds, target = (shaped_for(protocol, side, "xywh") for side in sides)
    expected = scores_of(voc_eval.evaluate(truth, detections, protocol, accept=UNVERIFIED))
    metric = MeanAveragePrecision(
        protocol, class_names=classes, box_format="xywh", accept=UNVERIFIED
    )
    assert scores_of(shuffled_into(metric, preds, target).result()) == expected
    loaded = MeanAveragePrecision(protocol, truth=truth, box_format="xywh", accept=UNVERIFIED)
    assert scores_of(shuffled_into(loaded, preds, IMAGES).result()) == expected


def test_tied_scores_follow_each_rule_whatever_the_order_of_arrival(voc_files):
    maps = set()
    for ties in SWITCHES["ties"]:
        expected = voc_eval.evaluate(*voc_files, "voc2012", ties=ties).map
        maps.add(expected)
        for seed in range(3):
            metric = MeanAveragePrecision("voc2012", class_names=CLASSES, ties=ties)
            assert shuffled_into(metric, *batch(IMAGES), seed).compute()["map"] == expected
    assert len(maps) >= 4  # the rules do disagree on this data


@pytest.mark.parametrize("ties", SWITCHES["ties"])
def test_images_without_ids_count_in_order_of_arrival(ties):
    preds, target = batch(IMAGES[::-1])
    numbered = [{**objects, "image_id": f"{n:04}"} for n, objects in enumerate(target)]
    expected = fed(preds, numbered, ties=ties).compute()
    assert_same(fed(preds, without(target, "image_id"), ties=ties).compute(), expected)


@settings(max_examples=rounds(60))
@given(scenes.objects, scenes.detections, st.sampled_from(list(PRESETS)), st.integers(0, 9))
def test_equals_evaluate_on_any_scene(objects, detections, protocol, seed):
    objects = [*objects, (2, 1, (1, 1, 9, 9), False)]  # so that the boxes are plainly in pixels
    truth, found = scenes.build(objects, sorted(detections, key=lambda row: row[0]), frame="xyxy")
    metric = MeanAveragePrecision(protocol, class_names=scenes.CLASSES, accept=UNVERIFIED)
    sides = (shaped_for(protocol, side) for side in split(truth, found))
    expected = voc_eval.evaluate(truth, found, protocol, accept=UNVERIFIED)
    assert scores_of(shuffled_into(metric, *sides, seed).result()) == scores_of(expected)


@pytest.mark.parametrize("protocol", ["lvis", "open-images"])
def test_a_protocol_that_needs_verified_classes_is_refused_without_them(protocol):
    with pytest.raises(InputError, match="--accept no-image-labels"):
        figures(IMAGES, protocol)


def test_four_numbers_are_no_rotated_box():
    with pytest.raises(InputError, match=r"has shape \(3, 4\). It must be \(N, 5\)"):
        fed(*batch([1]), "dota")


def test_corners_are_continuous_under_coco_unless_they_are_vocs():
    preds = [{"boxes": [[1, 1, 10, 5]], "scores": [1], "labels": [0]}]
    target = [{"boxes": [[1, 1, 10, 10]], "labels": [0]}]  # IoU 4/9, or 5/10 in whole pixels
    assert fed(preds, target).compute()["map_50"] == 0
    assert fed(preds, target, box_format="voc").compute()["map_50"] == pytest.approx(1)
    assert fed(preds, target, "voc2012").compute()["map_50"] == 1
    assert fed(preds, target, "voc2012", pad=0).compute()["map_50"] == 0


@pytest.mark.parametrize("layout", ["xywh", "cxcywh"])
def test_width_and_height_layouts(layout):
    preds, target = batch(IMAGES)
    for entry in [*preds, *target]:
        corner, size = entry["boxes"][:, :2], entry["boxes"][:, 2:] - entry["boxes"][:, :2]
        entry["boxes"] = np.hstack([corner + size / 2 * (layout == "cxcywh"), size])
    assert_same(fed(preds, target, box_format=layout).compute(), figures(IMAGES))
    expected = figures(IMAGES, "voc2012", pad=0)
    assert fed(preds, target, "voc2012", box_format=layout).compute() == pytest.approx(expected)


def test_no_pixel_is_added_to_normalised_boxes():
    preds, target = batch(IMAGES)
    for entry in [*preds, *target]:
        entry["boxes"] = entry["boxes"] / 256
    assert fed(preds, target, "voc2012").compute() == figures(IMAGES, "voc2012", pad=0)
    assert "unknown-areas" in kinds(fed(preds, target))
    for sides in ((preds, batch(IMAGES)[1]), (batch(IMAGES)[0], target)):
        with pytest.raises(InputError, match=r"between 0 and 1.*Give both sides in pixels"):
            fed(*sides).compute()


def test_difficult_objects_are_honoured_and_a_misspelt_key_is_refused():
    preds, target = batch(IMAGES)
    for objects in target:
        objects["difficults"] = objects.pop("difficult")
    with pytest.raises(InputError, match=r"not read \(difficults\).*--accept unread-key"):
        fed(preds, target, "voc2007").compute()
    metric = fed(preds, target, "voc2007", accept="unread-key")
    assert metric.compute() == figures(IMAGES, "voc2007", difficult="count")
    assert metric.compute() != figures(IMAGES, "voc2007")
    assert "unread-key" not in kinds(metric)


def test_keys_and_values():
    result = fed(*batch(IMAGES)).result()
    names = "map map_50 map_75 map_small map_medium map_large mar_1 mar_10 mar_100"
    names = [*names.split(), "mar_small", "mar_medium", "mar_large"]
    assert figures(IMAGES) == dict(zip(names, result.summary.values(), strict=True))
    assert list(figures(IMAGES, "voc2007", prefix="val/")) == ["val/map", "val/map_50"]
    assert list(figures(IMAGES, "voc2007", iou=0.75, prefix=None)) == ["map", "map_75"]
    custom = figures(IMAGES, max_dets=[3, 300], areas={"tiny": (0, 900)})
    assert list(custom)[3:] == ["map_tiny", "mar_3", "mar_300", "mar_tiny"]

    each = figures(IMAGES, class_metrics=True)
    assert {type(value) for value in each.values()} == {float}
    assert [each[f"map_per_class/{name}"] for name in CLASSES] == list(result.ap.values())
    recalls = [each[f"mar_100_per_class/{name}"] for name in CLASSES]
    assert np.mean(recalls) == pytest.approx(each["mar_100"])


@pytest.mark.parametrize("step", [25, 10**12])
def test_without_names_classes_are_named_after_their_labels(step):
    preds, target = batch(IMAGES)
    for entry in [*preds, *target]:
        entry["labels"] = (entry["labels"] + 2) * step
    each = fed(preds, target, class_names=None, class_metrics=True).compute()
    named = figures(IMAGES, class_metrics=True)
    assert list(each.values()) == list(named.values())
    assert f"map_per_class/{2 * step}" in each


def test_labels_of_one_name_are_one_class_with_a_warning():
    assert "shared-class-name" not in kinds(fed(*batch(IMAGES), class_names=[*CLASSES, "-", "-"]))
    metric = fed(*batch(IMAGES), class_names=["pet", "pet", "bird"])
    assert list(metric.result().ap) == ["pet", "bird"]
    assert "shared-class-name" in kinds(metric)


@pytest.mark.parametrize("protocol", PRESETS)
@pytest.mark.parametrize("class_names", [None, CLASSES])
def test_compute_on_nothing(protocol, class_names):
    metric = MeanAveragePrecision(protocol, class_names=class_names, accept=UNVERIFIED)
    metric.update([], [])
    with pytest.warns(InputWarning) as caught:
        nothing = metric.compute()
    assert any("no object" in str(warning.message) for warning in caught)
    assert list(nothing) == list(figures_under(protocol))
    assert math.isnan(nothing["map"]) or (nothing["map"] == 0 and PRESETS[protocol].no_gt != "skip")


def test_compute_twice_then_go_on_then_reset():
    metric = fed(*batch(IMAGES[:9]))
    assert_same(metric.compute(), figures(IMAGES[:9]))
    assert_same(metric.compute(), figures(IMAGES[:9]))
    metric.update(*batch(IMAGES[9:]))
    assert_same(metric.compute(), figures(IMAGES))
    metric.reset()
    metric.update(*batch(IMAGES[20:]))
    assert_same(metric.compute(), figures(IMAGES[20:]))


def test_loaded_truth_takes_ids_in_any_place_and_warns_of_unseen_images(voc_files):
    truth, (preds, target) = voc_files[0], batch(IMAGES)
    with_ids = [{**found, "image_id": f"{n}.jpg"} for found, n in zip(preds, IMAGES, strict=True)]
    expected = figures(IMAGES, "voc2007")
    for arguments in [(preds, target), (preds, np.array(IMAGES)), (with_ids, None)]:
        metric = fed(*arguments, "voc2007", truth=truth)
        assert metric.compute() == expected
        assert "unseen-image" not in kinds(metric)

    metric.reset()
    metric.update(preds[2:], IMAGES[2:])
    with pytest.warns(InputWarning, match=r"never passed to update.*\(1; 2\)"):
        partial = metric.compute()
    nothing = {"boxes": [], "scores": [], "labels": []}
    assert partial == fed([nothing, nothing, *preds[2:]], target, "voc2007").compute() != expected
    with pytest.raises(InputError, match=r"target\[0\]\['image_id'\] \(image '7'\) does not name"):
        metric.update(preds[:1], [7])


def test_loaded_truth_sets_the_default_protocol_and_matches_integers_to_padded_ids(voc_files):
    truth = replace(voc_files[0], image_ids=[f"{image:06}" for image in IMAGES], year=2007)
    with pytest.raises(InputError, match="class_names is needed"):
        MeanAveragePrecision(truth=truth)
    metric = MeanAveragePrecision(truth=truth, class_names=CLASSES)
    metric.update(batch(IMAGES)[0], IMAGES)
    assert metric.compute() == figures(IMAGES, "voc2007")


def test_imports_no_framework():
    code = """if True:
        import sys, voc_eval
        metric = voc_eval.MeanAveragePrecision()
        image = {"boxes": [[1, 2, 30, 40]], "scores": [1], "labels": [0]}
        metric.update([image], [image])
        assert metric.compute()["map"] == 1
        assert not {"torch", "supervision", "lightning", "transformers"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_keeps_under_80_bytes_per_detection():
    random = np.random.default_rng(0)
    found = {"boxes": np.sort(random.uniform(2, 99, (100, 4))), "scores": random.random(100)}
    preds, target = [{**found, "labels": np.zeros(100, int)}] * 300, batch(range(300))[1]
    figures(IMAGES)  # whatever is loaded on first use is not the metric's
    tracemalloc.start()
    metric = fed(preds, target)
    metric.compute()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 40 < kept / 30_000 < 80


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_works_in_a_forked_child_after_the_parent_has_computed():
    expected = figures(IMAGES)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_same(pool.map_async(figures, [IMAGES] * 2).get(timeout=120), [expected] * 2)


def test_corners_beside_loaded_widths_are_reported_where_a_pixel_is_added(coco_files):
    arguments = batch(IMAGES)[0], IMAGES
    assert kinds(fed(*arguments, "voc2012", truth=coco_files[0])).count("mixed-frames") == 1
    assert "mixed-frames" not in kinds(fed(*arguments, "coco", truth=coco_files[0]))


def test_normalised_boxes_that_overrun_or_fill_the_image():
    found = {"boxes": [[0, 0, 0.5, 0.6], [0, 0, 0.9, 1], [0.1, 0.1, 7, 9]], "labels": [0] * 3}
    preds = [{**found, "scores": [0.9, 0.8, 0.7]}]
    for box in ([0, 0, 1, 1], [0, 0, 0.99, 1]):
        metric = fed(preds, [{"boxes": [box], "labels": [0]}], "voc2012")
        assert metric.compute()["map"] == 0.5
        assert {*kinds(metric)} <= {"normalised-boxes"}


def test_classes_of_loaded_truth_that_no_label_stands_for_are_reported(voc_files):
    preds = [{"boxes": []}] * len(IMAGES)
    with pytest.warns(InputWarning, match=r"not in class_names, and so score 0 \(bird\)"):
        fed(preds, IMAGES, truth=voc_files[0], class_names=CLASSES[:2]).compute()
    assert "class-without-label" not in kinds(fed(preds, IMAGES, truth=voc_files[0]))


@pytest.mark.parametrize("protocol", PRESETS)
def test_labels_from_one_leave_the_background_out(protocol):
    preds, target = (shaped_for(protocol, side) for side in batch(IMAGES))
    for entry in [*preds, *target]:
        entry["labels"] = entry["labels"] + 1
    metric = fed(
        preds, target, protocol, class_names=dict(enumerate(CLASSES, 1)), accept=UNVERIFIED
    )
    assert_same(metric.compute(), figures_under(protocol))


def test_habits_from_torchmetrics_are_told_what_to_do():
    with pytest.raises(TypeError, match=r"metric.update\(preds, target\)"):
        MeanAveragePrecision()(*batch(IMAGES))
    with pytest.raises(TypeError, match=r"max_detection_thresholds .* Give max_dets.*'coco'"):
        MeanAveragePrecision(max_detection_thresholds=[1, 10, 300])


def test_rows_of_zeros_do_not_make_detections_look_normalised():
    box = [10.5, 10, 50, 50]
    found = {"boxes": [box, *[[0] * 4] * 9], "scores": [0.9, *[0] * 9], "labels": [0] * 10}
    assert kinds(fed([found], [{"boxes": [box], "labels": [0]}])) == []
