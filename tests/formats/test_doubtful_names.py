"""Numbers that could be ids, names or scores, and labels that could be either side's."""

import pytest

from tests.formats.samples import refusal, write
from voc_eval import InputError, evaluate
from voc_eval.loading.inspection import inspect

pytestmark = pytest.mark.usefixtures("scratch")

HEADER = "image,class,score,x1,y1,x2,y2\n"


def data_set(files, names):
    """Write gt.json, with one object of each class in each image, and return exact results."""
    found = [
        {"image_id": i, "category_id": c, "bbox": [100 * i, 100 * c, 50, 50], "score": i / 10}
        for i in range(1, len(files) + 1)
        for c in range(1, len(names) + 1)
    ]
    images = [
        {"id": i, "file_name": name, "width": 1000, "height": 1000}
        for i, name in enumerate(files, 1)
    ]
    categories = [{"id": c, "name": name} for c, name in enumerate(names, 1)]
    objects = [{key: value for key, value in r.items() if key != "score"} for r in found]
    write({"gt.json": {"images": images, "categories": categories, "annotations": objects}})
    return found


def table(found, image, name):
    return "".join(
        f"{image(r['image_id'])},{name(r['category_id'])},{r['score']},{x},{y},{x + w},{y + h}\n"
        for r in found
        for x, y, w, h in [r["bbox"]]
    )


def scored(files, gt="gt.json", **options):
    write(files)
    result = evaluate(gt, next(iter(files)).partition("/")[0], protocol="voc2012", **options)
    return result.map, {n.kind: str(n) for n in result.warnings if n.kind != "mixed-frames"}


def test_numbers_that_fit_both_ids_and_file_names_are_doubted_only_when_misread():
    stems = [1, 2, 3, 6, 4, 5]
    found = data_set([f"{stem}.jpg" for stem in stems], ["cat"])
    by_stem = [r | {"image_id": stems[r["image_id"] - 1]} for r in found]
    assert scored({"det.json": found}) == (1, {})
    assert "are file names" in scored({"det.json": by_stem})[1]["ids-or-names"]
    by_id = HEADER + table(found, str, lambda _: "cat")
    assert "are ids" in scored({"det.csv": by_id})[1]["ids-or-names"]
    for key in ("file_name", "image_id"):  # the remedy
        assert scored({"det.json": [r | {key: f"{r['image_id']}.jpg"} for r in by_stem]}) == (1, {})


@pytest.mark.parametrize("named_classes", [False, True])
def test_names_in_results_are_not_merged_by_a_constant_id(named_classes):
    files, names = ["a.jpg", "b.jpg"], ["cat", "dog"]
    found = [
        r | {"image_id": 0, "file_name": files[r["image_id"] - 1]} for r in data_set(files, names)
    ]
    if named_classes:
        found = [
            r | {"category_id": -1, "category_name": names[r["category_id"] - 1]} for r in found
        ]
    assert scored({"det.json": found}) == (1, {})


def test_a_class_list_that_is_partly_out_of_order_is_refused():
    found = data_set([f"p{n}.jpg" for n in range(5)], ["cat", "dog", "cow"])
    assert scored({"det.json": found}, classes={1: "cat", 2: "dog", 3: "cow"}) == (1, {})
    wrong = {1: "cat", 2: "cow", 3: "dog"}
    with pytest.raises(InputError, match=r"cow on dog.*--accept exchanged-classes"):
        scored({"det.json": found}, classes=wrong)
    accepted = scored({"det.json": found}, classes=wrong, accept="exchanged-classes")
    assert accepted == (pytest.approx(1 / 3), {})
    missed = [r | {"bbox": [800, 800, 9, 9]} if r["category_id"] > 1 else r for r in found]
    assert scored({"det.json": missed})[1] == {}


def test_classes_may_be_called_by_numbers():
    files, names = ["a", "b"], ["2", "1"]
    found = data_set(files, names)
    image = dict(enumerate(files, 1)).get
    assert scored({"det.csv": HEADER + table(found, image, lambda c: names[c - 1])}) == (1, {})
    both = table(found, image, lambda c: f"{c - 1},{names[c - 1]}")
    assert scored({"det.csv": HEADER.replace("class", "class,name") + both}) == (1, {})
    results = {
        f"det/{name}.txt": table(found[c::2], image, lambda _: "").replace(",,", ",")
        for c, name in enumerate(names)
    }
    assert scored(results) == (1, {})


def test_numbered_names_against_yolo_labels():
    labels = {"gt/a.txt": "0 .2 .2 .2 .2\n1 .7 .7 .2 .2\n", "gt/classes.txt": "50\n100\n"}
    found = {"det.csv": HEADER + "a,50,.1,10,10,30,30\na,100,.1,60,60,80,80\n"}
    assert scored(found | labels, "gt", image_size="100x100") == (1, {})


def test_the_predicted_label_is_taken_over_the_true_one():
    found = data_set(["a"], ["cat", "dog"])
    rows = table(found, lambda _: "a", lambda c: "cat," + ["cat", "dog"][c - 1])
    assert scored({"det.csv": "images,label,pred_label,scores,x1,y1,x2,y2\n" + rows}) == (1, {})


def test_a_weak_model_has_its_scores_last_if_they_are_sorted():
    lines = [f"0 .5 .5 .2 .2 {score / 1000}\n" for score in range(30, 0, -1)]
    write({"gt/a.txt": "0 .5 .5 .2 .2\n"})
    assert scored({"det/a.txt": "".join(lines)}, "gt") == (1, {})
    write({"det/a.txt": "".join(lines[::2] + lines[1::2])})
    assert refusal().kind == "score-column"


def test_track_ids_do_not_pass_for_scores():
    files = {"det/a.txt": "0 .5 .5 .2 .2 1\n0 .2 .2 .2 .2 2\n", "gt/a.txt": "0 .5 .5 .2 .2\n"}
    with pytest.raises(InputError, match=r"track ids.*--accept track-ids"):
        scored(files, "gt")
    assert scored(files, "gt", accept="track-ids") == (0.5, {})
    assert scored(files, "gt", det_columns="class,cx,cy,w,h,score") == (0.5, {})


@pytest.mark.parametrize("path", ["det", "det/comp1_cls_test_cat.txt"])
def test_classification_results_point_to_their_command(path):
    data_set(["a"], ["cat"])
    write({"det/comp1_cls_test_cat.txt": "a 0.5\n", "det/comp2_cls_test_cat.txt": "a 0.5\n"})
    assert "voc-eval classify" in refusal("gt.json", path).remedy


def test_check_says_when_it_did_not_reach_the_detections():
    write({"det.json": data_set(["a"], ["cat"]), "broken.json": '{"images": ['})
    for det in ("det.json", "absent.json"):
        assert [n.kind for n in inspect("broken.json", det).warnings] == ["unchecked"]
        assert inspect("gt.json", det).warnings == []
    assert inspect("broken.json").warnings == []


@pytest.mark.parametrize(
    ("shape", "repairable"),
    [
        ({"bbox": [1, 1, 5, 5, 30]}, False),
        ({"attributes": {"rotation": 90}}, True),
        ({"bbox": None, "rbox": [125, 125, 35, 35, 0.8]}, True),
        (
            {
                "bbox": None,
                "rbox": [5, 5, 4, 4, 1],
                "poly": [125, 100, 150, 125, 125, 150, 100, 125],
            },
            True,
        ),
    ],
)
def test_repair_is_offered_for_a_rotated_box_only_where_it_works(shape, repairable):
    files = {"det.json": [data_set(["a"], ["cat"])[0] | shape]}
    write(files)
    error = refusal("gt.json", "det.json")
    assert (error.kind, "repair" in error.remedy) == ("rotated-box", repairable)
    if repairable:
        assert scored(files, bad_boxes="repair")[0] == 1


@pytest.mark.parametrize("key", ["image_id", "category_id"])
def test_true_is_not_the_id_1(key):
    (record,) = data_set(["a"], ["cat"])
    write({"det.json": [record, record | {key: True}]})
    assert "annotation 2" in str(refusal("gt.json", "det.json"))
