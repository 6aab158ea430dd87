import json
import os
import tarfile
import time

import numpy as np
import pytest
from PIL import Image

from tests.submission.archives import CAR, MAIN, read_tar, read_zip, whole, write_folder
from voc_eval import (
    Detections,
    InputError,
    check_submission,
    load_detections,
    load_ground_truth,
    write_submission,
)
from voc_eval.curves import classify
from voc_eval.loading.class_lists import VOC_CLASSES

INFO = {
    "images": [
        {"id": 139, "file_name": "000139.jpg", "width": 200, "height": 100},
        {"id": 7, "file_name": "000007.jpg", "width": 400, "height": 400},
    ],
    "categories": [{"id": 3, "name": "car"}, {"id": 17, "name": "cat"}],
}
RECORD = {"image_id": 139, "category_id": 3, "bbox": [10, 20, 30, 40.5], "score": 0.25}


@pytest.fixture
def submit(tmp_path):
    def submit(source, suffix=".tar.gz", image_set=("a", "b"), **options):
        if isinstance(source, dict):
            source = write_folder(tmp_path / "source", source)
        return write_submission(source, tmp_path / f"out{suffix}", image_set=image_set, **options)

    return submit


@pytest.fixture
def info(tmp_path):
    return write_folder(tmp_path, {"info.json": json.dumps(INFO)}) / "info.json"


def kinds(submission):
    return [notice.kind for notice in submission.warnings]


def refusal(submit, *args, **options):
    with pytest.raises(InputError) as caught:
        submit(*args, **options)
    return caught.value


def test_every_voc_class_gets_a_file_and_lines_keep_their_order(submit):
    written = submit({"b.txt": "car .5 1 2 30 40\ncar .5 1 2 9 9\n", "a.txt": "car .1 5 6 70 80\n"})
    assert read_tar(written.path) == whole(text="") | {
        CAR: "a 0.1 5.0 6.0 70.0 80.0\nb 0.5 1.0 2.0 30.0 40.0\nb 0.5 1.0 2.0 9.0 9.0\n"
    }
    assert (written.files[CAR], written.images) == (3, 2)
    assert [(n.kind, n.count) for n in written.warnings] == [
        ("class-without-detections", 19),
        ("converted-boxes", 1),
    ]
    assert not check_submission(written.path, image_set=["a", "b"]).refusals


def test_year_competition_and_set_name_the_files(submit):
    written = submit({"a.txt": "car .5 1 2 30 40"}, year=2007, competition="comp3", set_name="val")
    assert set(written.files) == set(whole("results/VOC2007/Main/comp3_det_val_"))


def test_scores_a_bit_apart_stay_apart(submit):
    scores = [0.1, float(np.nextafter(0.1, 1)), 1e-300, -3.5, 1e22]
    text = "".join(f"car {score!r} 1 2 30 40\n" for score in scores)
    options = {"det_columns": "class,score,xmin,ymin,xmax,ymax", "classes": {3: "car"}}
    lines = read_tar(submit({"a.txt": text}, **options).path)[CAR].splitlines()
    assert [float(line.split()[1]) for line in lines] == scores
    assert [r["score"] for r in read_zip(submit({"a.txt": text}, ".zip", **options).path)] == scores


@pytest.mark.parametrize(
    ("rule", "corners", "bbox"),
    [
        ("continuous", "11.0 21.0 40.0 60.5", [9, 19, 31, 41.5]),
        ("corner-difference", "10.0 20.0 40.0 60.5", [10, 20, 30, 40.5]),
    ],
)
def test_frames_are_converted_both_ways(submit, info, rule, corners, bbox):
    written = submit([RECORD], image_set=info, width_height=rule)
    assert read_tar(written.path)[CAR] == f"000139 0.25 {corners}\n"
    voc = {"comp4_det_test_car.txt": "000139 0.25 10 20 40 60.5"}
    written = submit(voc, ".zip", info, width_height=rule)
    assert read_zip(written.path) == [RECORD | {"bbox": bbox}]


@pytest.mark.parametrize("suffix", [".tar.gz", ".zip"])
def test_the_same_input_gives_the_same_bytes(tmp_path, info, monkeypatch, suffix):
    first, second = tmp_path / f"one{suffix}", tmp_path / f"another{suffix}"
    write_submission([RECORD], first, image_set=info)
    monkeypatch.setattr(time, "time", lambda: 2e9)
    os.utime(info, (1e9, 1e9))
    write_submission([RECORD], second, image_set=info)
    assert first.read_bytes() == second.read_bytes()


def test_members_have_no_time_and_no_owner(submit):
    with tarfile.open(submit(whole()).path) as tar:
        assert {(m.mtime, m.uid, m.gid, m.uname, m.gname, m.mode) for m in tar} == {
            (0, 0, 0, "", "", 0o644)
        }


def test_ids_are_spelt_as_the_list_spells_them(submit):
    listed = ["/data/JPEGImages/000139.jpg", "/data/JPEGImages/000007.jpg"]
    written = submit([RECORD], image_set=listed, classes={3: "car"})
    assert read_tar(written.path)[CAR].startswith("000139 0.25 ")
    assert read_zip(submit([RECORD], ".zip", listed).path) == [RECORD]


@pytest.mark.parametrize("key", ["139", 139, 139.0])
def test_ids_of_an_image_info_file_stay_strings_or_numbers(submit, info, key):
    info.write_text(json.dumps(INFO | {"images": [{"id": key, "file_name": "x.jpg"}]}))
    assert read_zip(submit([RECORD], ".zip", info).path) == [RECORD | {"image_id": key}]


def test_bare_category_ids_need_names_for_voc(submit):
    error = refusal(submit, [RECORD], image_set=["139"])
    assert (error.kind, "--classes" in error.remedy) == ("class-list", True)


def test_class_names_need_ids_for_coco(submit):
    assert refusal(submit, whole(), ".zip").kind == "class-list"
    assert refusal(submit, whole(), ".zip", classes=VOC_CLASSES).kind == "category-ids"
    written = submit(whole(), ".zip", classes=VOC_CLASSES, accept="category-ids")
    assert {record["category_id"] for record in read_zip(written.path)} <= {*range(20)}


def coco_results(categories, **fields):
    record = {"image_id": "a", "bbox": [1, 2, 30, 40], "score": 0.5, **fields}
    return [record | {"category_id": category} for category in categories]


def test_positions_among_80_classes_are_refused_for_coco(tmp_path):
    def write(categories):
        return write_submission(coco_results(categories), tmp_path / "a.zip", image_set=["a"])

    assert [refusal(write, range(n, 80 + n)).kind for n in (0, 1)] == ["category-ids"] * 2
    assert [record["category_id"] for record in read_zip(write([1, 13, 90]).path)] == [1, 13, 90]


MASK, POSE = {"size": [50, 40], "counts": [100, 900, 1000]}, [5, 6, 2] * 17


@pytest.mark.parametrize(
    ("fields", "archive", "kept"),
    [
        ({"segmentation": MASK}, "out.zip", {"segmentation"}),
        ({"keypoints": POSE}, "out.zip", {"keypoints"}),
        ({"keypoints": POSE}, "person_keypoints_test-dev2017_a_results.zip", {"keypoints"}),
        ({"keypoints": POSE}, "detections_test-dev2017_a_results.zip", set()),
    ],
)
def test_shapes_are_kept_where_the_name_or_the_results_call_for_them(
    tmp_path, fields, archive, kept
):
    written = write_submission(coco_results([1], **fields), tmp_path / archive, image_set=["a"])
    assert read_zip(written.path)[0].keys() & {"segmentation", "keypoints"} == kept
    assert next(iter(written.files)).startswith("person_keypoints") == ("keypoints" in kept)


def test_the_task_of_results_with_masks_and_keypoints_is_not_guessed(tmp_path):
    results = coco_results([1], segmentation=MASK, keypoints=POSE)
    error = refusal(write_submission, results, tmp_path / "out.zip", image_set=["a"])
    assert "--iou-type segm" in error.remedy


def test_a_keypoint_archive_needs_keypoints(tmp_path):
    archive = tmp_path / "person_keypoints_test-dev2017_a_results.zip"
    assert (
        refusal(write_submission, coco_results([1]), archive, image_set=["a"]).kind == "no-shapes"
    )


def test_yolo_numbers_become_the_benchmarks_ids_and_pixels(submit, info):
    written = submit({"000139.txt": "1 .5 .5 .25 .5 .875"}, ".zip", info, classes=["cat", "car"])
    assert read_zip(written.path) == [RECORD | {"bbox": [75, 25, 50, 50], "score": 0.875}]


def test_normalised_boxes_need_the_size_of_every_image(submit, tmp_path):
    yolo, options = dict.fromkeys(["a.txt", "b.txt"], "0 .5 .5 .25 .5 .875"), {"classes": ["car"]}
    assert refusal(submit, yolo, **options).kind == "unknown-size"
    Image.new("L", (200, 100)).save(tmp_path / "a.png")
    error = refusal(submit, yolo, images=tmp_path, **options)
    assert (error.kind, "'b'" in error.cause) == ("unknown-size", True)
    Image.new("L", (400, 40)).save(tmp_path / "b.png")
    assert read_tar(submit(yolo, images=tmp_path, **options).path) == {
        CAR: "a 0.875 76.0 26.0 125.0 75.0\nb 0.875 151.0 11.0 250.0 30.0\n"
    }


def test_a_misspelt_voc_class_is_refused_until_it_is_settled(submit, tmp_path):
    source = {"a.txt": "car .5 1 2 30 40\ncat .5 1 2 30 40\nairplane .5 1 2 30 40\n"}
    error = refusal(submit, source)
    assert (error.kind, "'airplane'" in error.cause) == ("unknown-class", True)
    assert not (tmp_path / "out.tar.gz").exists()
    renamed = submit(source, rename=["airplane=aeroplane"])
    assert renamed.files[f"{MAIN}comp4_det_test_aeroplane.txt"] == 1
    skipped = submit(source, unknown_classes="skip")
    assert (skipped.skipped, len(skipped.files)) == ({"unknown-class": 1}, 20)


def test_a_models_list_that_holds_the_20_means_voc(submit):
    names = ["__background__", *VOC_CLASSES]
    written = submit({"a.txt": "7 .5 1 2 30 40"}, classes=names)
    assert (set(written.files), written.files[CAR]) == (set(whole()), 1)


def test_other_classes_get_their_own_files(submit):
    source, name = {"a.txt": "hard hat .5 1 2 30 40\n猫 .5 1 2 30 40\n"}, f"{MAIN}comp4_det_test_"
    written = submit(source)
    assert set(read_tar(written.path)) == {f"{name}hard hat.txt", f"{name}猫.txt"}
    assert "not-voc-classes" in kinds(written)
    assert submit(source, classes=["vest", "猫", "hard hat"]).files[f"{name}vest.txt"] == 0


@pytest.mark.parametrize("name", ["tv/monitor", "../up", "a\\b", "what?", "x" * 300])
def test_a_class_that_cannot_name_a_file_is_refused(submit, name):
    source = {"a.txt": f"{name} .5 1 2 30 40"}
    assert refusal(submit, source).kind == "unwritable-class"
    assert submit(source, rename={name: "car"}).files[CAR] == 1


def test_ids_with_spaces_are_doubted_and_those_that_cannot_be_read_back_refused(submit):
    written = submit({"my photo 1.txt": "car .5 1 2 30 40"}, image_set=["my photo 1"])
    assert read_tar(written.path)[CAR].startswith("my photo 1 0.5 ")
    assert "spaced-id" in kinds(written)
    assert refusal(submit, {}, image_set=["my  photo"]).kind == "unwritable-id"


def test_foreign_images_are_refused_or_skipped_and_counted(submit):
    source = {"comp4_det_test_car.txt": "a .5 1 2 30 40\nz .5 1 2 30 40\n"}
    error = refusal(submit, source)
    assert (error.kind, error.line) == ("unknown-image", 2)
    assert "ground truth" not in str(error) and "background" not in str(error)
    written = submit(source, unknown_images="skip")
    assert (written.skipped, written.files[CAR]) == ({"unknown-image": 1}, 1)
    assert "images-without-detections" in kinds(written)


def test_the_inputs_name_the_entry(submit, tmp_path):
    listed = write_folder(tmp_path, {"VOC2007/ImageSets/Main/val.txt": "a\n"})
    listed /= "VOC2007/ImageSets/Main/val.txt"
    written = submit(whole("comp3_det_val_"), image_set=listed)
    assert "results/VOC2007/Main/comp3_det_val_car.txt" in written.files
    assert not written.warnings
    other = {"year": 2012, "competition": "comp4", "set_name": "test"}
    (notice,) = submit(whole("comp3_det_val_"), image_set=listed, **other).warnings
    assert [text.split()[0] for text in notice.examples] == [
        *("--set", "--competition", "--year", "--set")
    ]
    entry = {"year": 2007, "competition": "comp3", "set_name": "val"}
    assert not submit(whole("comp3_det_val_"), image_set=listed, **entry).warnings


def test_loaded_detections_are_taken(submit):
    found = Detections(
        image_ids=["b"], class_names=["car"], image=[0], label=[0], boxes=[[1, 2, 3, 4]], score=[1]
    )
    assert read_tar(submit(found).path)[CAR] == "b 1.0 1.0 2.0 3.0 4.0\n"
    assert refusal(submit, found, rename=["car=bus"]).kind == "bad-option"


@pytest.mark.parametrize(
    "options",
    [
        {"suffix": ".tar"},
        {"suffix": ".zip", "competition": "comp4"},
        {"set_name": "../val"},
        {"set_name": "val_small"},
        {"year": 12},
        {"competition": "comp7"},
        {"unknown_images": "background"},
    ],
)
def test_bad_options_are_refused(submit, options):
    assert refusal(submit, whole(), **options).kind == "bad-option"


def test_an_archive_never_replaces_its_source(submit):
    assert refusal(submit, submit(whole()).path).kind == "bad-option"


def test_an_empty_coco_list_is_refused(submit, info):
    assert refusal(submit, [], ".zip", info).kind == "empty"


def test_classification_results_score_as_their_source(submit, demo):
    listed = demo / "dataset/ImageSets/Main/test.txt"
    written = submit(demo / "classifier", image_set=listed, competition="comp2")
    assert f"{MAIN}comp2_cls_test_star.txt" in written.files
    assert not check_submission(written.path, image_set=listed).refusals
    source, packed = (classify(demo / "dataset", r) for r in (demo / "classifier", written.path))
    assert packed.to_dict()["classes"] == source.to_dict()["classes"]


def test_classification_keeps_the_last_score_and_invents_no_file(submit):
    written = submit({"car.txt": "b .5\na .25\nb .75\n"}, competition="comp1")
    assert read_tar(written.path) == {f"{MAIN}comp1_cls_test_car.txt": "a 0.25\nb 0.75\n"}
    assert kinds(written) == ["repeated-score", "class-without-results"]


def test_the_wrong_task_names_the_right_competition(submit, demo):
    listed = demo / "dataset/ImageSets/Main/test.txt"
    error = refusal(submit, demo / "classifier", image_set=listed, competition="comp4")
    assert "comp1" in error.remedy
    assert "comp4" in refusal(submit, demo / "good", image_set=listed, competition="comp1").remedy


@pytest.mark.parametrize(
    ("lines", "images", "expected"),
    [
        ("b 0,5\n", ["a", "b"], "b 0.5\n"),
        ("a -1,5e-3\r\nb 0,25", ["a", "b"], "a -0.0015\nb 0.25\n"),
        ("my photo 0,5\nb 0,25\n", ["my photo", "b"], "my photo 0.5\nb 0.25\n"),
        ("b 0,5\n", ["b", "b 0"], "b 0 5.0\n"),
    ],
)
def test_a_comma_in_a_score_is_decimal_unless_it_ends_an_id(submit, lines, images, expected):
    written = submit({"car.txt": lines}, image_set=images, competition="comp1")
    assert list(read_tar(written.path).values()) == [expected]


@pytest.mark.parametrize(
    ("name", "box", "suffix", "converted"),
    [
        ("comp4_det_test_car.txt", None, ".tgz", False),
        ("comp4_det_test_car.txt", None, ".zip", True),
        ("a.txt", "xyxy", ".tgz", True),
        ("a.txt", "xyxy", ".zip", True),
        ("a.txt", "xywh", ".tgz", True),
        ("a.txt", "xywh", ".zip", False),
    ],
)
def test_a_change_of_frame_is_announced(submit, name, box, suffix, converted):
    source = {name: f"{'car' if box else 'a'} .5 1 2 30 40"}
    written = submit(source, suffix, classes={3: "car"}, det_box=box)
    assert ("converted-boxes" in kinds(written)) == converted


def test_classification_writes_no_empty_file_and_no_empty_archive(submit):
    options = {"competition": "comp1", "unknown_images": "skip"}
    assert refusal(submit, {"car.txt": "z .5\n", "dog.txt": ""}, **options).kind == "empty"
    written = submit({"cat.txt": "a .5\n"}, **options)
    assert list(written.files) == [f"{MAIN}comp1_cls_test_cat.txt"]


@pytest.mark.parametrize("stem", ["detections_test-dev2017_mine_results", "out"])
def test_the_zip_and_its_json_share_a_name_that_fits(stem, tmp_path):
    written = write_submission([RECORD], tmp_path / f"{stem}.zip", image_set=[139])
    fitting = stem if stem != "out" else "detections_test-dev2017_model_results"
    assert list(written.files) == [f"{fitting}.json"]


def test_loaded_shapes_are_written_as_what_they_are(submit, tmp_path):
    info = tmp_path / "info.json"
    info.write_text(json.dumps(INFO | {"categories": INFO["categories"][:1]}))
    pose = RECORD | {"keypoints": [11, 21, 2, 15, 25, 2]}
    truth = load_ground_truth(INFO | {"annotations": [pose | {"id": 1}]}, iou_type="keypoints")
    poses = load_detections([pose | {"category_id": 17}, pose], truth)
    written = submit(poses, ".zip", info, unknown_classes="skip")
    assert next(iter(written.files)).startswith("person_keypoints_")
    assert [record["category_id"] for record in read_zip(written.path)] == [3]
    with pytest.raises(InputError, match="cannot hold keypoints"):
        submit(poses, image_set=info)
