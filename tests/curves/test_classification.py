import shutil

import pytest
from sklearn.metrics import roc_auc_score

from voc_eval import InputError
from voc_eval.curves import classify

LABELS = "1  0\n2  1\n3 -1\n4  1\n5 -1\n6  1\n"
RESULTS = "1 .9\n3 .7\n2 .7\n4 .95\n4 .5\n"
CAT, SCORES = "VOC2007/ImageSets/Main/cat_test.txt", "results/comp1_cls_test_cat.txt"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Start with the example of six images; the returned function adds or replaces a file."""

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())

    monkeypatch.chdir(tmp_path)
    write(CAT, LABELS)
    write(SCORES, RESULTS)
    return write


def kinds(result):
    return [notice.kind for notice in result.warnings]


def test_the_devkit_example(write):
    result = classify("VOC2007", "results")
    cat = result.classes["cat"]
    assert (result.protocol.name, result.map) == ("voc2007", 0.7636363636363637)
    assert cat.ap_all_point == classify("VOC2007", "results", "voc2012").map == 0.7555555555555555
    assert (cat.objects, cat.negatives, cat.ignored, cat.detections) == (3, 2, 1, 4)
    assert cat.roc_auc == pytest.approx(roc_auc_score([1, 0, 1, 0, 1], [0.7, 0.7, 0.5, -9, -9]))
    assert cat.curve.recall[-1] == 1
    assert kinds(result) == ["repeated-score", "unscored-image", "tied-scores"]


@pytest.mark.parametrize("truth", [".", "VOC2007/ImageSets", "VOC2007/ImageSets/Main", CAT, "zip"])
@pytest.mark.parametrize("results", ["results", SCORES])
def test_every_way_to_name_the_files(write, truth, results):
    if truth == "zip":
        truth = shutil.make_archive("voc", "zip", ".", "VOC2007")
    assert classify(truth, results).ap == {"cat": 0.7636363636363637}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1\t9e-1\r\n3   .7\r\n\r\n2 0.7\r\n4 0.5",
        "1 0,9\n3 0,7\n2 0,7\n4 0,5\n",
        "id,score\n1.jpg,.9\n3.jpg,.7\n2.jpg,.7\n4.jpg,.5\n",
        "Score;Image\n0,9;1\n0,7;3\n0,7;2\n0,5;4\n",
    ],
)
def test_results_as_people_save_them(write, text):
    write("cat.csv", text)
    assert classify("VOC2007", "cat.csv").map == 0.7636363636363637


def test_two_files_are_paired_whatever_they_are_called(write):
    write("a.txt", LABELS)
    write("b.txt", RESULTS)
    assert classify("a.txt", "b.txt").ap == {"a": 0.7555555555555555}
    assert classify("a.txt", SCORES).ap == {"cat": 0.7555555555555555}


def test_one_label_file_picks_its_class_from_a_folder(write):
    write(SCORES.replace("cat", "dog"), RESULTS)
    assert list(classify(CAT, "results").ap) == ["cat"]


def test_swapped_arguments_are_named(write):
    with pytest.raises(InputError, match="ground truth first"):
        classify("results", "VOC2007")


def test_the_results_files_choose_the_set(write):
    write(CAT.replace("test", "val"), "1 1\n2 -1\n")
    assert classify("VOC2007", "results").classes["cat"].objects == 3
    write("results/comp1_cls_val_cat.txt", "1 0.2\n2 0.1\n")
    assert classify("VOC2007", "results", image_set="val").classes["cat"].objects == 1
    with pytest.raises(InputError, match=r"labels for test, val\. Choose one with --image-set"):
        classify("VOC2007", "results")


def test_a_list_of_images_narrows_the_labels(write):
    write("some.txt", "4\n3\n")
    result = classify("VOC2007", "results", "voc2012", image_set="some.txt", unknown_images="skip")
    assert result.map == 0.5


@pytest.mark.parametrize("protocol", ["voc2007", "voc2012"])
def test_a_missing_results_file_does_not_raise_the_mean(write, protocol):
    write(CAT.replace("cat", "dog"), "1 -1\n2 1\n")
    write(CAT.replace("cat", "cow"), "1 -1\n2 -1\n")
    result = classify("VOC2007", "results", protocol)
    dog, cow = (result.to_dict()["classes"][name] for name in ("dog", "cow"))
    assert (dog["ap"], dog["roc_auc"], dog["detections"], cow["ap"]) == (0, 0.5, 0, None)
    assert result.map == result.ap["cat"] / 2
    assert "class-without-results" in kinds(result)


def test_one_results_file_is_scored_alone_and_the_other_classes_are_named(write):
    write(CAT.replace("cat", "dog"), "1 -1\n2 1\n")
    result = classify("VOC2007", SCORES)
    assert list(result.ap) == ["cat"]
    assert [n.examples for n in result.warnings if n.kind == "class-without-results"] == [("dog",)]


def test_ap_that_comes_from_the_order_of_the_label_file_is_doubted(write):
    write(SCORES, "1 1\n2 1\n3 1\n4 1\n")
    write(CAT, "1 1\n2 1\n3 -1\n4 -1\n")
    (notice,) = classify("VOC2007", "results").warnings
    assert (notice.kind, notice.examples) == ("tied-scores", ("cat 50.00, not 100.00",))
    write(CAT, "1 -1\n2 -1\n3 1\n4 1\n")
    assert not classify("VOC2007", "results").warnings


def test_an_empty_file_ranks_in_list_order(write):
    write(CAT.replace("cat", "dog"), "1 -1\n2 1\n")
    write(SCORES.replace("cat", "dog"), "")
    assert classify("VOC2007", "results", "voc2012").ap["dog"] == 0.5


def test_a_class_without_positives_has_no_ap(write):
    write(CAT, LABELS.replace("  1", " -1"))
    result = classify("VOC2007", "results")
    assert result.to_dict()["map"] is None and "one-class" in kinds(result)


def test_labels_of_0_and_1_are_doubted(write):
    write(CAT, LABELS.replace("-1", "0"))
    assert "no-negatives" in kinds(classify("VOC2007", "results"))


def test_the_recall_grid_is_mentioned_where_it_matters(write):
    write(CAT, "".join(f"{n} {1 if n in (1, 3, 4, 7, 12) else -1}\n" for n in range(1, 21)))
    write(SCORES, "".join(f"{n} {-n}\n" for n in range(1, 21)))
    result = classify("VOC2007", "results")
    assert round(result.map, 6) == 0.708874
    assert result.warnings[0].examples == ("cat 72.5108 instead of 70.8874",)


def test_unknown_classes_can_be_renamed_or_skipped(write):
    write("results/comp1_cls_test_hound.txt", "1 1\n2 0\n")
    write(CAT.replace("cat", "dog"), "1 -1\n2 1\n")
    assert classify("VOC2007", "results", rename={"hound": "dog"}).ap["dog"] == pytest.approx(0.5)
    assert "skipped-unknown-class" in kinds(classify("VOC2007", "results", unknown_classes="skip"))


def test_annotations_give_the_labels_of_the_label_files(demo):
    from_boxes = classify(demo / "dataset" / "Annotations", demo / "classifier")
    from_files = classify(demo / "dataset", demo / "classifier")
    assert "VOC XML" in from_boxes.inputs["ground_truth"]
    assert from_boxes.to_dict()["classes"] == from_files.to_dict()["classes"]


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (SCORES, "1 .9\n7 .5\n", "line 2: the image '7' is not in the set"),
        (SCORES, "1 .9\n2 nan\n", "line 2: the score is NaN"),
        (SCORES, "1 high\n2 .5\n", "line 1: 'score' is 'high'"),
        (SCORES, "1 .9\n2\n3 .1\n", "line 2: the line has 1 field instead of"),
        (SCORES, "id,score\n1,2,9\n2,3,5\n", "line 2: the row has 3 cells"),
        (SCORES, "1 .9 10 10 50 50\n", "voc-eval evaluate"),
        (SCORES.replace("comp1", "comp2"), RESULTS, "both contain the class 'cat'"),
        (SCORES.replace("cat", "cow"), RESULTS, "no labels for 'cow'"),
        (CAT, "1 1\n2 2\n", "line 2: the label is 2"),
        (CAT, "1 1\n1 -1\n", "line 2: the image '1' is also on line 1"),
        (CAT, "", "no labels"),
    ],
)
def test_bad_files_are_refused_with_their_place(write, path, text, message):
    write(path, text)
    with pytest.raises(InputError, match=message):
        classify("VOC2007", "results")


def test_other_protocols_have_no_such_task(write):
    with pytest.raises(InputError, match="coco has no classification task"):
        classify("VOC2007", "results", "coco")
