"""DataFrames and Ultralytics' `Results`, in and out."""

import json

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as rle

import voc_eval
from tests.shapes import scenes
from tests.training.support import needs
from voc_eval import InputError, InputWarning, MeanAveragePrecision, convert, evaluate


@pytest.fixture(scope="module")
def result(demo):
    return evaluate(demo / "dataset", demo / "good", iou=[0.5, 0.75])


def frame(side, **more):
    names = {
        "image": np.take(side.image_ids, side.image),
        "class": np.take(side.class_names, side.label),
    }
    return pd.DataFrame(
        names | dict(zip(["x1", "y1", "x2", "y2"], side.boxes.T, strict=True)) | more
    )


def test_data_frames_are_read_as_tables_are(result):
    truth, found = (
        frame(result.truth, difficult=result.truth.difficult),
        frame(result.detections, score=result.detections.score),
    )
    options = {"iou": [0.5, 0.75], "unknown_images": "background"}
    assert evaluate(truth, found, **options).ap == result.ap
    narrow = found.astype({"score": "float32", "class": "category"}).set_index("image").iloc[::-1]
    assert evaluate(result.truth, narrow).detections.score.tolist() == narrow["score"].tolist()
    found.loc[3, "x2"] = np.nan
    with pytest.raises(InputError, match="the DataFrame, line 5: 'x2' is empty"):
        evaluate(result.truth, found)


def test_findings_as_data_frames(result, demo):
    table = result.to_pandas()
    assert table["ap"].to_dict() == result.ap
    assert table["ap@0.75"].to_dict() == result.ap_by_iou[0.75]
    thresholds = voc_eval.choose_thresholds(result, precision=0.9)
    assert thresholds.to_pandas().loc["star", "threshold"] == thresholds.classes["star"].threshold
    poor = evaluate(demo / "dataset", demo / "poor", iou=[0.5, 0.75])
    table = voc_eval.compare(poor, result, resamples=100).to_pandas()
    assert (
        table["difference"].tolist() == (result.to_pandas()["ap"] - poor.to_pandas()["ap"]).tolist()
    )


@pytest.fixture
def results_of(offline):
    torch, kind = needs("torch"), needs("ultralytics.engine.results").Results

    def make(path, size, **arrays):
        arrays = {
            key: torch.tensor(np.array(rows), dtype=torch.float64) for key, rows in arrays.items()
        }
        return kind(np.zeros((*size, 3), np.uint8), path, {0: "c5", 1: "c1", 2: "c2"}, **arrays)

    return make


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints"])
def test_results_give_the_figure_of_the_same_in_coco_json(iou_type, results_of, tmp_path):
    truth, found = (scenes.poses if iou_type == "keypoints" else scenes.masks)(5)
    results = []
    for image in truth["images"]:
        image["file_name"] = f"p{image['id']}.jpg"
        own, size = (
            [r for r in found if r["image_id"] == image["id"]],
            (image["height"], image["width"]),
        )
        boxes = [
            [
                *r["bbox"][:2],
                *np.add(r["bbox"][:2], r["bbox"][2:]),
                r["score"],
                r["category_id"] % 5,
            ]
            for r in own
        ]
        arrays = {"boxes": np.reshape(boxes, (-1, 6))}
        if iou_type == "segm":
            arrays["masks"] = [rle.decode(record["segmentation"]) for record in own]
        elif iou_type == "keypoints":
            arrays["keypoints"] = np.reshape([record["keypoints"] for record in own], (-1, 17, 3))
        results.append(results_of(f"/data/val/{image['file_name']}", size, **arrays))
    wanted = evaluate(truth, found, "coco", iou_type=iou_type).map
    metric = MeanAveragePrecision("coco", truth=truth, iou_type=iou_type)
    metric.update(results)
    for got in (evaluate(truth, iter(results), "coco", iou_type=iou_type), metric.result()):
        assert 0 < wanted == pytest.approx(got.map)
    convert(iter(results), "coco", tmp_path / "det.json", truth=truth)
    assert evaluate(truth, tmp_path / "det.json", iou_type=iou_type).map == pytest.approx(wanted)


def test_rotated_results_and_masks_of_another_size(results_of, tmp_path):
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/a.txt").write_text("45 10 55 10 55 70 45 70 c1 0\n")
    rotated = results_of("a.png", (99, 99), obb=[[50, 40, 60, 10, np.pi / 2, 0.9, 1]])
    assert evaluate(tmp_path / "gt", rotated, "dota").matches().overlap == pytest.approx([1])
    unasked = evaluate(tmp_path / "gt", rotated)
    assert (unasked.protocol.name, unasked.protocol.iou_type) == ("dota", "obb")
    assert unasked.matches().overlap == pytest.approx([1])
    convert(rotated, "coco", tmp_path / "det.json", truth=tmp_path / "gt")
    assert len(json.loads((tmp_path / "det.json").read_text())[0]["poly"]) == 8
    with pytest.raises(InputError, match="iou_type='obb'"):
        evaluate(tmp_path / "gt", rotated, iou_type="bbox")
    small = results_of("a.png", (99, 99), boxes=[[0, 0, 9, 9, 0.9, 1]], masks=np.ones((1, 32, 32)))
    with pytest.raises(InputError, match="retina_masks=True"):
        evaluate(tmp_path / "gt", [small], iou_type="segm", image_size="99x99")


def test_the_metric_says_which_protocol_it_took_and_can_make_its_keys_safe():
    names = ["First Molar (16)", "First Molar [16]", "../a/b", "猫"]
    with pytest.warns(InputWarning, match="uses voc2012") as caught:
        metric = MeanAveragePrecision(class_names=names, class_metrics=True, safe_keys=True)
        entry = {"boxes": [[1, 1, 9, 9]], "scores": [1], "labels": [1]}
        metric.update([entry], [entry])
        figures = metric.compute()
    assert len(caught) == 1
    keys = {key.removeprefix("map_per_class/") for key in figures} - {"map", "map_50"}
    assert keys == {"First Molar _16_", "First Molar _16__", "_._a_b", "猫"}


def test_results_go_by_name_although_the_model_has_another_class(results_of):
    metric = MeanAveragePrecision("voc2012", class_names=["c1", "c5"])
    found = results_of("a.png", (99, 99), boxes=[[1, 1, 9, 9, 0.9, 1]])
    metric.update([found], [{"boxes": [[1, 1, 9, 9]], "labels": [0]}])
    assert metric.compute()["map"] == 1


def test_a_data_frame_without_column_names(result):
    found = frame(result.detections, score=result.detections.score)
    wanted = evaluate(result.truth, found).ap
    unnamed = pd.DataFrame(found.to_numpy())
    assert evaluate(result.truth, unnamed, det_columns=list(found.columns)).ap == wanted


def test_the_metrics_only_classes_may_be_labels():
    metric = MeanAveragePrecision("coco", class_names={1: "cat", 7: "dog"}, only_classes=[7])
    entry = {"boxes": [[1, 1, 9, 9]] * 2, "scores": [1, 1], "labels": [1, 7]}
    metric.update([entry], [entry])
    assert list(metric.result().ap) == ["dog"]
