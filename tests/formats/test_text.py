"""VOC results, per-image text and YOLO."""

import re
from pathlib import Path

import pytest

from tests.formats.samples import (
    FOUND,
    NAMES,
    OBJECTS,
    assert_reads_the_scene,
    centred,
    joined,
    per_image,
    pictures,
    read,
    refusal,
    voc_results,
    voc_xml,
    write,
    xywh,
    yolo,
)
from voc_eval import evaluate, load_ground_truth
from voc_eval.loading.load import load_pair

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture(autouse=True)
def truth(scratch):
    write(voc_xml(OBJECTS, "gt") | {"names.txt": "dog\ncat\n"})


@pytest.mark.parametrize(
    "name",
    [
        "det_test_{}.txt",
        "comp4_9f1c-77_det_val_{}.txt",
        "{}.txt",
        "ts07full-{}-st0.txt",
        "comp3_det_val_small_{}.txt",
        "results/VOC2012/Main/comp4_det_test_{}.txt",
        "yolo_det_{}.txt",
    ],
)
def test_the_names_of_results_files(name):
    write(voc_results(FOUND, "det", name))
    assert_reads_the_scene()


def test_a_class_is_not_cut_to_the_end_of_its_name():
    write(voc_results([*FOUND, ("img1", "hot_dog", (1, 2, 3, 4), 0.5)], "det"))
    write({"det/comp4_det_test_train.txt": "", "det/comp1_cls_test_cat.txt": "img1 0.5\n"})
    assert load_pair("gt", "det")[1].class_names == ("cat", "dog", "hot_dog", "train")


def test_two_runs_in_one_folder_are_refused():
    write(voc_results(FOUND, "det") | voc_results(FOUND, "det", "comp3_det_test_{}.txt"))
    assert refusal().kind == "repeated-class"


@pytest.mark.parametrize("writer", [voc_results, per_image])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", ", "),
        lambda text: text.replace(" ", ",").replace("\n", ",\n"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace(".", ",").replace(" ", ";"),
        lambda text: f"Results of run 7, May 2024\n\n{text}",
        lambda text: f"# model 3 at 640 x 640 after 100 epochs\n{text}# end\n",
        lambda text: re.sub(r"(?m)^(\w+)", r'"\1"', text),
    ],
)
def test_separators_titles_and_comments(writer, change):
    write({name: change(text) for name, text in writer(FOUND, "det").items()})
    assert_reads_the_scene()


def test_a_header_or_a_flag_gives_the_order():
    files = per_image(
        FOUND, "det", lambda _, name, b, score: joined(b[1], b[0], b[3], b[2], 7, score, name)
    )
    write(files)
    assert_reads_the_scene(det_columns="ymin,xmin,ymax,xmax,-,score,class")
    write(
        {name: f"# top left bottom right track conf label\n{text}" for name, text in files.items()}
    )
    assert_reads_the_scene()


@pytest.mark.parametrize(
    "line",
    [
        lambda _, name, box, score: joined(name, *box, score),
        lambda _, name, box, score: joined(NAMES.index(name), *box, score),
        lambda image, name, box, score: joined(name, score, *centred(image, box)),
        lambda image, name, box, score: joined(
            *(f"{v:.18e}" for v in (NAMES.index(name), *centred(image, box), score))
        ),
    ],
)
def test_where_the_score_is(line):
    write(per_image(FOUND, "det", line))
    assert_reads_the_scene(classes="names.txt")


@pytest.mark.parametrize("writer", [voc_results, per_image])
@pytest.mark.parametrize(
    "end",
    [
        "0.5 1 2 3",
        "0.5 1 2x 3 4",
        "nan 1 2 3 4",
        "0.5 1 2 inf 4",
        "0.5 1 2_0 30 40",
        "0.5 1 2 3 4 5",
        "0.5",
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_a_damaged_line_is_refused_by_number(writer, end, first):
    files = writer(FOUND, "det")
    name = min(files)
    line = f"{files[name].split()[0]} {end}\n"
    write(files | {name: line + files[name] if first else files[name] + line})
    error = refusal()
    assert (Path(error.file), error.line) == (Path(name), 1 if first else 3)


def test_detections_without_scores_need_a_default():
    write(per_image(OBJECTS, "det"))
    assert refusal().kind == "no-score"
    assert read(default_score=0.5)[1] == [(*row, 0.5) for row in sorted(OBJECTS)]


def test_difficult_as_a_word_or_a_digit():
    write(
        {
            "text/a.txt": "big cat 1 2 30 40 difficult\n"
            "cat 1 2 30 40 1\ncat 5 2 30 40 0\ncat 6 2 30 40"
        }
    )
    truth = load_ground_truth("text")
    assert (truth.class_names, truth.difficult.tolist()) == (
        ("big cat", "cat"),
        [True, True, False, False],
    )


@pytest.mark.parametrize(
    ("numbers", "kind"),
    [
        (".2 .3 .6 .3 .6 .7 .2 .7", "polygon"),
        (".4 .3 .6 .7 .2 .7", "polygon"),
        (".4 .5 .4 .4 .3 .3 2", "keypoints"),
        (".4 .5 .4 .4 .3 .3 2 0 0 0", "keypoints"),
    ],
)
def test_other_yolo_tasks_give_their_boxes(numbers, kind):
    write({"labels/a.txt": f"0 {numbers}", "det/a.txt": f"0 {numbers} .9"})
    write({"plain/a.txt": "0 .4 .5 .4 .4", "boxes/a.txt": "0 .4 .5 .4 .4 .9"})
    truth, detections = load_pair("labels", "det", iou_type="bbox")
    for side in (truth, detections):
        assert side.boxes.tolist() == [pytest.approx([0.2, 0.3, 0.4, 0.4])]
        assert side.warnings == ()
    assert detections.score[0] == 0.9
    # Beside plain boxes they are scored so unasked, which is worth a warning.
    for side in (load_pair("labels", "boxes")[0], load_pair("plain", "det")[1]):
        assert side.boxes.tolist() == [pytest.approx([0.2, 0.3, 0.4, 0.4])]
        assert (side.warnings[0].kind, side.warnings[0].count) == (kind, 1)


def test_polygons_on_both_sides_are_scored_as_masks():
    write({"labels/a.txt": "0 .2 .3 .6 .3 .2 .7", "det/a.txt": "0 .6 .7 .6 .3 .2 .7 .9"})
    error = refusal("labels", "det")
    assert (error.kind, "--iou-type bbox" in error.remedy) == ("unknown-size", True)
    result = evaluate("labels", "det", image_size="100x100")
    assert (result.protocol.iou_type, result.map) == ("segm", 0)  # the two halves of one box
    assert evaluate("labels", "det", iou_type="bbox").map == 1


def test_oriented_yolo_boxes_are_scored_as_such_and_refused_beside_upright_ones():
    row = "0 .5 .1 .9 .3 .7 .7 .3 .5"
    write({"labels/a.txt": row, "det/a.txt": f"{row} .9", "upright/a.txt": "0 .6 .4 .6 .6 .9"})
    result = evaluate("labels", "det", image_size="100x100")
    assert (result.protocol.iou_type, result.map) == ("obb", 1)
    assert refusal("labels", "upright").kind == "rotated-box"
    assert refusal("labels", [], iou_type="bbox").kind == "rotated-box"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.names", "dog\r\r\ncat\r\r\n"),
        ("a.txt", "1: cat\n0: dog"),
        ("a.csv", "dog,0\ncat,1"),
        ("a.yaml", "names:\n- dog\n- cat\n- no\n"),
        ("a.json", {"id2label": {"1": "cat", "0": "dog"}}),
        (
            "a.pbtxt",
            "item {\n id: 0\n name: 'dog'\n}\nitem { name: '/m/1' id: 1 display_name: \"cat\" }",
        ),
    ],
)
def test_lists_of_classes(name, content):
    write(yolo(FOUND, "det", listed=False) | {name: content})
    assert_reads_the_scene(classes=name)


def test_a_gap_in_a_list_of_classes_is_refused():
    write(yolo(FOUND, "det", listed=False) | {"a.txt": "dog\n\ncat\ncow\n"})
    assert refusal(classes="a.txt").line == 2
    assert "--classes" in refusal().remedy


def test_a_side_with_its_own_order_of_classes_keeps_it():
    write(
        yolo(OBJECTS, "labels")
        | per_image(FOUND, "det", lambda _, n, box, s: joined(1 - NAMES.index(n), s, *box))
    )
    pictures("images")
    assert_reads_the_scene("labels", classes=["cat", "dog"])


def test_a_header_in_results_files_gives_their_order():
    for name, text in voc_results(FOUND, "det").items():
        lines = (
            joined(cells[0], *cells[2:], cells[1]) for cells in map(str.split, text.splitlines())
        )
        write({name: "".join(lines)})
    assert "--det-columns" in refusal().remedy
    for file in Path("det").iterdir():
        file.write_text(f"id xmin ymin xmax ymax score\n{file.read_text()}")
    write({"det/mAP.txt": "cat 0.5 0.4\n"})
    assert_reads_the_scene()


def test_one_text_file_for_all_images_needs_its_columns():
    write({"all.txt": "".join(joined(image, name, s, *box) for image, name, box, s in FOUND)})
    assert refusal(det="all.txt").kind == "columns"
    assert_reads_the_scene(det="all.txt", det_columns="image,class,score,xmin,ymin,xmax,ymax")


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("0.67 0 .5 .5 .2 .2", "columns"),
        ("0 .5 .5 .2 .2 .67 1", "bad-line"),
        ("0 180 425 232 261 .67", "units"),
    ],
)
def test_a_yolo_line_of_another_kind_is_refused(line, kind):
    write(yolo(FOUND, "det") | {"det/img3.txt": line})
    error = refusal()
    assert (error.kind, Path(error.file).name) == (kind, "img3.txt")


def test_a_header_without_the_class_still_gives_the_layout():
    write(voc_xml(OBJECTS, "gt"))
    files = per_image(FOUND, "det", lambda _, name, box, score: joined(name, score, *xywh(box)))
    write({path: f"score x y w h\n{text}" for path, text in files.items()})
    assert_reads_the_scene()
