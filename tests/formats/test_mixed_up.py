"""Columns, rows and files that could be taken for something else."""

import shutil
from pathlib import Path

import pytest

from tests.formats.samples import (
    FOUND,
    OBJECTS,
    assert_reads_the_scene,
    centred,
    joined,
    notices,
    per_image,
    pictures,
    read,
    refusal,
    voc_results,
    voc_xml,
    write,
    xywh,
)
from voc_eval import evaluate, load_ground_truth
from voc_eval.loading.inspection import inspect

pytestmark = pytest.mark.usefixtures("scratch")


def table(header, row, rows=FOUND):
    return header + "".join(joined(*row(*cells), by=",") for cells in rows)


@pytest.mark.parametrize(
    "columns",
    [
        "label,x1,y1,x2,y2,pred_class_name,pred_x1,pred_y1,pred_x2,pred_y2",
        "class,xmin,ymin,xmax,ymax,class_pred,x1_pred,y1_pred,x2_pred,y2_pred",
        "true_label,gt_x1,gt_y1,gt_x2,gt_y2,label,x1,y1,x2,y2",
        "gt_label,gt_x1,gt_y1,gt_x2,gt_y2,prediction,det_x1,det_y1,det_x2,det_y2",
    ],
)
def test_each_side_reads_its_own_columns_of_a_joint_table(columns):
    write({"both.csv": f"image,{columns},score\na,cat,1,2,30,40,dog,5,6,70,80,0.5\n"})
    assert read("both.csv", "both.csv") == (
        [("a", "cat", (1, 2, 30, 40))],
        [("a", "dog", (5, 6, 70, 80), 0.5)],
    )


@pytest.mark.parametrize("other", ["label", "prediction"])
def test_class_columns_that_disagree_are_refused(other):
    write(voc_xml(OBJECTS, "gt"))
    header, wrong = f"image,class,{other},x1,y1,x2,y2,score\n", {"img1": "cat", "img3": "dog"}
    write({"det.csv": table(header, lambda i, c, box, s: (i, wrong.get(i, c), c, *box, s))})
    error = refusal(det="det.csv")
    assert (error.kind, error.line) == ("columns", 3)
    assert_reads_the_scene(det="det.csv", det_columns="image,-,class,x1,y1,x2,y2,score")


@pytest.mark.parametrize(("other", "refused"), [("class.1", 1), ("label", 1), ("object", 0)])
def test_class_numbers_that_disagree_are_refused_too(other, refused):
    rows = "".join(f"a,{n // 2},{n % 2},1,2,30,4{n}\n" for n in range(4))
    write({"gt.csv": f"image,class,{other},x1,y1,x2,y2\n{rows}"})
    assert len(inspect("gt.csv", None).refusals) == refused


def test_a_column_of_wider_groups_is_no_rival():
    write(voc_xml(OBJECTS, "gt"))
    header = "image,class,category,x1,y1,x2,y2,score\n"
    write({"det.csv": table(header, lambda i, c, box, s: (i, c, "cat", *box, s))})
    assert_reads_the_scene(det="det.csv")


@pytest.mark.parametrize(
    ("scores", "doubted"),
    [
        (lambda s: (s, 1 - s), True),
        (lambda s: (1, s), True),
        (lambda s: (s, 1), False),
        (lambda s: (s, 100 * s), False),
    ],
)
def test_a_second_score_column_is_refused_if_it_ranks_otherwise(scores, doubted):
    write(voc_xml(OBJECTS, "gt"))
    header = "image,class,x1,y1,x2,y2,score,confidence\n"
    write({"det.csv": table(header, lambda i, c, box, s: (i, c, *box, *scores(s)))})
    if doubted:
        assert "--det-columns" in refusal(det="det.csv").remedy
    else:
        assert_reads_the_scene(det="det.csv")


@pytest.mark.parametrize(
    ("name", "header"), [("found.csv", ""), ("found.txt", "file,x1,y1,x2,y2,class,score\n")]
)
def test_a_table_reads_the_same_alone_in_a_folder_or_an_archive(name, header):
    write(voc_xml(OBJECTS, "gt"))
    write({f"det/{name}": table(header, lambda i, c, box, s: (i, *box, c, s))})
    for det in (f"det/{name}", "det", shutil.make_archive("det", "zip", "det")):
        assert_reads_the_scene(det=det)


def test_one_file_of_difficult_objects_is_no_table():
    write({"gt/a.txt": "cat 1 2 30 40 difficult\n"})
    assert list(load_ground_truth("gt").image_ids) == ["a"]


@pytest.mark.parametrize("names", [("1", "5"), ("cat", "dog")])
def test_results_files_may_be_named_by_number_where_images_are_too(names):
    write({f"gt/{n}.txt": f"{names[0]} 1 2 30 40\n{names[1]} 50 2 80 40\n" for n in range(8)})
    for stem, box in zip(names if "1" in names else "01", ("1 2 30 40", "50 2 80 40"), strict=True):
        write({f"det/{stem}.txt": "".join(f"{n} 0.{n}1 {box}\n" for n in range(8))})
    assert evaluate("gt", "det", classes=list(names)).map == 1


def test_open_images_tables_name_their_classes_even_by_numbers():
    write({"gt.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax\na,1,.1,.2,.1,.2\n"})
    truth = load_ground_truth("gt.csv", classes=["1", "0"])
    assert truth.class_names[truth.label[0]] == "1"


def test_a_class_keeps_its_inch_mark():
    write({"gt/a.txt": 'pipe5" 1 2 30 40\n"big pipe" 1 2 30 40\n'})
    assert list(load_ground_truth("gt").class_names) == ["big pipe", 'pipe5"']


def test_a_class_at_the_end_of_the_line_points_to_the_flag():
    write({"gt/a.txt": "1 2 30 40 cat\n", "det/a.txt": "cat .9 1 2 30 40\n"})
    assert "--gt-columns" in str(refusal())
    assert evaluate("gt", "det", gt_columns="x1,y1,x2,y2,class").map == 1


@pytest.mark.parametrize("copy", ["img1 - Copy", "img1 copy 2", "img1 (copy)", "img1 (1)"])
def test_a_stray_copy_of_an_annotation_is_left_out_unless_it_has_detections(copy):
    write(voc_xml(OBJECTS, "gt"))
    write(voc_results(FOUND, "det"))
    shutil.copy("gt/img1.xml", f"gt/{copy}.xml")
    assert_reads_the_scene()
    result = evaluate("gt", "det")
    assert ("without the accidental copies" in result.truth.source, result.warnings) == (True, ())
    write(voc_results([*FOUND, (copy, *FOUND[0][1:])], "more"))
    assert notices(det="more")["same-name"].examples == (copy,)
    shutil.copy("gt/img2.xml", f"gt/{copy}.xml")  # a picture of its own, if only numbered
    assert (copy in evaluate("gt", "det").truth.image_ids) == ("opy" not in copy)
    assert ("same-name" in notices(det="more")) == ("opy" in copy)


@pytest.mark.parametrize("confidence", [(), (0.83,)])
def test_an_even_count_of_keypoints_is_no_polygon(confidence):
    def line(image, name, box, *score):
        x, y, w, h = centred(image, box)
        steps = ((-0.4, -0.3), (0.3, -0.4), (0.1, 0.4), (-0.2, 0.2))
        points = (v for a, b in steps for v in (x + a * w, y + b * h, *confidence))
        return joined(int(name == "cat"), x, y, w, h, *points, *score)

    write(per_image(OBJECTS, "gt", line))
    write(per_image(FOUND, "det", line))
    pictures("gt")
    assert_reads_the_scene(classes=["dog", "cat"])
    assert "polygon" not in notices(classes=["dog", "cat"])


def test_low_scores_after_named_normalised_boxes_are_not_heights_in_silence():
    def lines(scores):
        return "".join(f"cat .5 .5 .2 .2 {score / 1000}\n" for score in scores)

    write({"gt/a.txt": "cat .5 .5 .2 .2\n", "det/a.txt": lines(range(30, 0, -1))})
    assert evaluate("gt", "det").map == 1
    write({"det/a.txt": lines([3, 1, 2])})
    assert "score-column" in notices()


def test_named_classes_are_not_merged_by_a_constant_id():
    def records(rows, **more):
        return [
            {"image_id": i, "category_id": 1, "category_name": c, "bbox": xywh(box), **more}
            for i, c, box, *_ in rows
        ]

    found = records(FOUND, score=0.5)
    del found[2]["category_name"]
    write({"gt.json": records(OBJECTS), "det.json": found})
    assert list(load_ground_truth("gt.json").class_names) == ["cat", "dog"]
    assert "annotation 3: category_name is missing" in str(refusal("gt.json", "det.json"))


def test_json_of_another_kind_is_not_offered_the_skipping_of_all_its_boxes():
    write(voc_xml(OBJECTS, "gt"))
    write({"det.json": [{"frame_id": 1, "filename": "img1.jpg", "objects": [{"tag": "cat"}]}]})
    assert refusal(det="det.json", bad_boxes="skip").kind == "unknown-format"


def test_darknets_json_may_have_no_detections():
    write(voc_xml(OBJECTS, "gt"))
    write({"det.json": [{"frame_id": 1, "filename": "img1.jpg", "objects": []}]})
    result = evaluate("gt", "det.json")
    assert (result.map, [notice.kind for notice in result.warnings]) == (0, ["no-detections"])


@pytest.mark.parametrize("scores", [(0.9, 0.4), (1, 1)])
def test_detections_as_both_arguments_are_refused(scores):
    rows = (f"a,cat,{score},{n},1,50,50\n" for n, score in enumerate(scores))
    Path("det.csv").write_text("image,class,score,x1,y1,x2,y2\n" + "".join(rows))
    assert refusal("det.csv", "./det.csv").kind == "detections-as-truth"
    result = evaluate("det.csv", "./det.csv", accept="detections-as-truth")
    assert (result.map, result.warnings) == (1, ())
