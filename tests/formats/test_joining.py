"""Which image a name means, and which class a number. Each remedy is followed, and must work."""

import json
import re
import sys
import zipfile

import pytest

from tests.formats.samples import joined, notices, pictures, refusal, write
from voc_eval import InputError, evaluate, load_detections, load_ground_truth, write_submission
from voc_eval.loading.class_numbers import COCO_IDS
from voc_eval.loading.image_index import AMBIGUOUS, UNKNOWN, Index

pytestmark = pytest.mark.usefixtures("scratch")
HASH = "0123456789abcdef" * 2


def tables(truth, found, header="image"):
    """Write gt.csv and det.csv. The n-th image of each has the same box, and no other has."""
    for side, names, score in (("gt", truth, ""), ("det", found, ",0.9")):
        lines = (f"{name},cat,{50 * n},1,{50 * n + 40},40{score}\n" for n, name in enumerate(names))
        write({f"{side}.csv": f"{header},class,x1,y1,x2,y2{score and ',score'}\n{''.join(lines)}"})
    return "gt.csv", "det.csv"


def advised(error):
    """Return the first options that a refusal gives, as keywords."""
    words = re.search(r"[Gg]ive ((?:--[a-z-]+ [\w,-]*\w ?)+)", error.remedy)[1].split()
    options = {
        flag[2:].replace("-", "_"): value
        for flag, value in zip(words[::2], words[1::2], strict=True)
    }
    return {
        key: int(value) if key == "category_offset" else value for key, value in options.items()
    }


@pytest.mark.parametrize(
    ("table", "names", "positions"),
    [
        (["A/1.jpg", "B/2.jpg"], ["x/A/1.jpg", "A/2.jpg", "2"], [0, UNKNOWN, 1]),
        (["B/1.jpg", "B/2.jpg"], ["B/1.jpg", "A/2.jpg"], [0, UNKNOWN]),
        (["A/1.jpg", "B/2.jpg"], ["moved/1.jpg", "moved/2.png"], [0, 1]),
        (["A/1", "B/1"], ["1.jpg", "C:\\d\\B\\1.JPG"], [AMBIGUOUS, 1]),
        (["val/labels/1", "train/labels/1"], ["/d/val/images/1.jpg"], [0]),
        (["fern", "fern.webp"], ["fern.webp.jpg", "fern.jpg"], [1, 0]),
        (["fern.jpg", "fern.webp.jpg"], ["fern.webp", "fern"], [1, 0]),
        (["a"], ["a.jpg", "a.png"], [0, AMBIGUOUS]),
        (["a"], ["left/a.jpg", "right/a.jpg"], [0, AMBIGUOUS]),
        (["v/007", "w/007"], ["w/7"], [1]),
    ],
)
def test_names(table, names, positions):
    assert Index(table).find_all(names).positions == positions


def test_the_work_of_joining_grows_in_step_with_the_names():
    def calls(count):
        table, steps = [f"clip{n}/frame.jpg" for n in range(count)], []
        sys.setprofile(lambda *_: steps.append(None))
        try:
            found = Index(table).find_all([f"/data/{name}" for name in table] + ["x/frame.jpg"])
        finally:
            sys.setprofile(None)
        assert found.positions == [*range(count), AMBIGUOUS]
        return len(steps)

    assert calls(800) < 4.4 * calls(200)


def test_a_file_in_another_folder_is_another_image():
    write({"gt/A/1.txt": "cat 1 1 9 9", "gt/B/2.txt": "cat 1 1 9 9"})
    write({"det/A/1.txt": "cat .9 1 1 9 9", "det/A/2.txt": "cat .9 1 1 9 9", "det/B/2.txt": ""})
    assert "A/2" in refusal().cause
    assert evaluate("gt", "det", **advised(refusal())).map == 0.5


def test_of_two_pictures_for_one_image_neither_is_credited():
    sides = tables(["a"], ["left/a.jpg", "right/a.jpg"])
    assert evaluate(*sides, unknown_images="skip").detections.skipped == {"ambiguous-image": 2}


def test_a_moved_folder_is_matched_with_a_warning():
    sides = tables(["day/1.jpg", "night/2.jpg"], ["/tmp/all/1.jpg", "/tmp/all/2.jpg"])
    assert (evaluate(*sides).map, notices(*sides)["moved-image"].count) == (1, 2)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("video,frame", ["a,1", "a,2", "b,1"]),
        ("path,frame_number", ["d/a.mp4,1", "d/a.mp4,2", "d/b.mp4,1"]),
        ("filename,frame_index", ["a.tif,1", "a.tif,2", "b.tif,1"]),
        ("clip,filename", ["a,1.jpg", "a,2.jpg", "b,1.jpg"]),
    ],
)
def test_an_id_of_two_columns(header, names):
    result = evaluate(*tables(names, names, header))
    assert (result.map, len(result.truth.image_ids)) == (1, 3)
    assert evaluate(*tables(names, names[::-1], header)).map < 0.5


def test_a_frame_beside_a_pictures_name_is_only_a_count():
    tables(["a.jpg,1", "b.jpg,2"], [], "filename,frame")
    assert load_ground_truth("gt.csv").image_ids == ("a", "b")


@pytest.mark.parametrize(
    "export",
    [
        lambda s: f"{s}_jpg.rf.{HASH}.jpg".replace(" ", "-"),
        lambda s: f"0a1b2c3d-{s}.jpg".replace(" ", "%20"),
    ],
)
def test_renamed_pictures(export):
    old = ["a b.jpg", "c.jpg"]
    for sides in ([[export(n[:-4]) for n in old], old], [old, [export(n[:-4]) for n in old]]):
        assert evaluate(*tables(*sides)).map == 1
        assert "resized" in notices("gt.csv", "det.csv")["renamed-image"].message
    assert refusal(*tables([export("a"), "c.jpg"], ["a.jpg", "c.jpg"])).kind == "unknown-image"


def test_augmented_copies_are_refused():
    copies = [f"a_jpg.rf.{digit * 32}.jpg" for digit in "12"]
    assert "augment" in refusal(*tables(copies, ["a.jpg"])).cause


def test_former_names_go_before_ids_that_fit_by_chance():
    images = [
        {"id": n, "file_name": f"x{n}.jpg", "extra": {"name": f"{1 - n}.jpg"}} for n in (0, 1)
    ]
    objects = [{"image_id": 0, "category_id": "cat", "bbox": [1, 1, 8, 8]}]
    write({"det/1.txt": "cat .9 1 1 9 9"})
    assert evaluate({"images": images, "annotations": objects}, "det", "voc2012").map == 1


@pytest.mark.parametrize("first", [0, 2])
def test_numbers_that_are_off_by_one(first):
    sides = tables(*([f"f_{n + start:03}.png" for n in range(5)] for start in (1, first)))
    assert "off by one" in refusal(*sides).cause
    for policy in ("skip", "background"):
        assert refusal(*sides, unknown_images=policy).kind == "off-by-one"
        assert evaluate(*sides, unknown_images=policy, accept="off-by-one").map == 0
    assert "off by one" not in refusal(*tables("1235", "1237")).cause


def test_leaving_everything_out_is_never_advised():
    assert "--unknown-images" not in refusal(*tables("ab", "cd")).remedy
    assert "--unknown-images" not in refusal(*tables("ab", "ab"), image_set=["c", "d"]).remedy
    write({"det/comp4_det_test_cat.txt": "a 1 40\n" * 3})
    assert "--bad-boxes" not in refusal("gt.csv").remedy


def test_an_image_outside_the_set_is_not_unknown_and_never_background():
    sides = tables("abc", "abc")
    error = refusal(*sides, image_set=["a", "b"])
    assert "is annotated" in error.cause
    for options in (advised(error), {"unknown_images": "background"}):
        result = evaluate(*sides, image_set=["a", "b"], **options)
        assert (result.map, result.detections.skipped) == (1, {"unknown-image": 1})
    with pytest.raises(InputError, match="is annotated"):
        load_detections("det.csv", load_ground_truth("gt.csv", image_set=["a"]))


def test_a_picture_of_another_split_is_not_its_namesake():
    write({"gt/train/1.txt": "cat 1 1 9 9", "gt/val/1.txt": "cat 1 1 9 9"})
    tables([], ["data/train/1.jpg"])
    assert (
        "scored (per-image text in gt: split val" in refusal("gt", "det.csv", image_set="val").cause
    )


NAMES = ["person", *(f"class {n}" for n in range(1, 79)), "toothbrush"]


def coco_run(positions, numbered):
    """Write one object of each class as COCO JSON and as YOLO labels. Returns exact results."""
    boxes = {n: [10 * n, 0, 8, 8] for n in positions}
    objects = [{"image_id": 1, "category_id": COCO_IDS[n], "bbox": boxes[n]} for n in positions]
    categories = [{"id": key, "name": name} for key, name in zip(COCO_IDS, NAMES, strict=True)]
    images = [{"id": 1, "file_name": "001.png", "width": 800, "height": 8}]
    write({"gt.json": {"images": images, "categories": categories, "annotations": objects}})
    lines = (joined(n, (10 * n + 4) / 800, 0.5, 0.01, 1) for n in positions)
    write({"labels/001.txt": "".join(lines), "data.yaml": f"val: images\nnames: {NAMES}"})
    pictures("images", {"001": (800, 8)})
    return [
        {"image_id": 1, "category_id": numbered(n), "bbox": boxes[n], "score": 0.5}
        for n in positions
    ]


VALID_ANYHOW = [14, 15, 16, 17, 18, 19]  # as positions from 0 or 1, and as ids


@pytest.mark.parametrize("positions", [range(80), [0, 1, 2, 16, 17], VALID_ANYHOW])
@pytest.mark.parametrize("start", [0, 1])
def test_positions_against_ids_with_gaps(positions, start):
    results = coco_run(positions, lambda n: n + start)
    error = refusal("gt.json", results)
    assert ("80" in str(error), "--classes" in str(error)) == (True, True)
    assert evaluate("gt.json", results, "voc2012", **advised(error)).map == 1


def test_an_ultralytics_run_on_coco_is_scored_against_its_data_yaml():
    result = evaluate("data.yaml", coco_run(range(80), COCO_IDS.__getitem__), "voc2012")
    assert (result.map, "COCO's ids" in result.detections.source) == (1, True)
    error = refusal("data.yaml", coco_run(range(80), COCO_IDS.__getitem__), category_offset=1)
    assert advised(error) == {"class_numbers": "coco-ids"}


@pytest.mark.parametrize("positions", [range(70), VALID_ANYHOW])
@pytest.mark.parametrize("numbered", [COCO_IDS.__getitem__, lambda n: n + 1])
def test_numbers_that_could_be_either_are_refused_with_the_right_flag(positions, numbered):
    results = coco_run(positions, numbered)
    options = advised(refusal("data.yaml", results))
    assert evaluate("data.yaml", results, "voc2012", **options).map == 1


def test_the_advice_for_a_submission_gives_the_right_classes():
    results = coco_run([0, 1, 2, 16, 17], int)
    write({"det/001.txt": "".join(joined(r["category_id"], 0.5, 1, 1, 9, 5) for r in results)})
    for source in (results, "det"):
        with pytest.raises(InputError) as caught:
            write_submission(source, "out.zip", image_set="gt.json")
        write_submission(source, "out.zip", image_set="gt.json", **advised(caught.value))
        with zipfile.ZipFile("out.zip") as archive:
            written = json.loads(archive.read(archive.namelist()[0]))
        assert sorted(record["category_id"] for record in written) == [1, 2, 3, 18, 19]


def test_boxes_without_a_class_are_of_the_only_one_that_has_objects():
    results = coco_run([5], int)
    write({"model.txt": joined(1, *results[0]["bbox"], 0.5), "det/001.txt": "0.5 50 0 58 8\n"})
    assert evaluate("gt.json", "model.txt", "voc2012", det_columns="image,x,y,w,h,score").map == 1
    columns = refusal("gt.json").remedy.split()[-1][:-1]
    assert evaluate("gt.json", "det", "voc2012", det_columns=columns).map == 1
    coco_run([5, 6], int)
    assert refusal("gt.json", det_columns="score,x1,y1,x2,y2").kind == "columns"


@pytest.mark.parametrize(
    "option",
    [
        {"classes": ["cat"]},
        {"rename": {"kitten": "cat"}},
        {"category_offset": 1},
        {"class_numbers": "positions"},
        {"det_columns": "class,x,y,w,h"},
        {"image_size": "9x9"},
    ],
)
def test_an_option_without_effect_is_named(option):
    results = coco_run([0], lambda n: "person")
    found = [record | {"category_name": "person"} for record in results]
    assert "unused-option" not in notices("gt.json", found, bad_boxes="skip", encoding="gbk")
    (example,) = notices("gt.json", found, **option)["unused-option"].examples
    assert example.startswith("--" + next(iter(option)).replace("_", "-"))


def test_the_ground_truth_picks_the_protocol_unless_one_is_named():
    def scored(*sides, **options):
        result = evaluate(*sides, **options)
        assert "default-protocol" not in [notice.kind for notice in result.warnings]
        return result.protocol.name, pytest.approx(result.map)

    loose = {"bbox": [0, 0, 8, 5.8]}  # a hit at five of the ten thresholds
    results = [record | loose for record in coco_run([0], int)]
    assert scored("data.yaml", results) == ("ultralytics", 0.995 / 2)
    assert scored("gt.json", [results[0] | {"category_id": 1}]) == ("coco", 0.5)
    assert scored("data.yaml", results, protocol="voc2012") == ("voc2012", 1)
    assert scored("labels", results, image_size="800x8") == ("voc2012", 1)
    assert scored(*tables("a", "a")) == ("voc2012", 1)
