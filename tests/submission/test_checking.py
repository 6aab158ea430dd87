import json

import pytest

from tests.submission.archives import CAR, LINE, MAIN, whole, write_folder, write_tar, write_zip
from voc_eval import InputError, check_submission
from voc_eval.tasks.submission.checking import is_submission

NAME = "detections_test-dev2017_model_results.json"
RECORD = {"image_id": 1, "category_id": 3, "bbox": [10, 20, 30, 40], "score": 0.25}


def errors(inspection):
    return {refusal.kind: refusal.count for refusal in inspection.refusals}


def warnings(inspection):
    return [notice.kind for notice in inspection.warnings]


@pytest.fixture
def voc(tmp_path):
    def check(files, image_set=("a",), **options):
        archive = write_tar(tmp_path / "up.tar.gz", files)
        return check_submission(archive, image_set=image_set, **options)

    return check


@pytest.fixture
def coco(tmp_path):
    info = {"images": [{"id": 1, "file_name": "1.jpg"}], "categories": [{"id": 3, "name": "car"}]}
    write_folder(tmp_path, {"info.json": json.dumps(info)})

    def check(records, name=NAME, **others):
        text = records if isinstance(records, str) else json.dumps(records)
        archive = write_zip(tmp_path / "up.zip", {name: text, **others})
        return check_submission(archive, image_set=tmp_path / "info.json")

    return check


@pytest.mark.parametrize(
    "files",
    [
        whole(),
        whole(f"./{MAIN}comp3_det_test_", "\na \t9e-1  1 2 30.5 40\r\n"),
        whole() | whole(f"{MAIN}comp2_cls_test_", "a -3\n"),
    ],
)
def test_what_the_devkit_reads_passes(voc, files):
    inspection = voc(files)
    assert (errors(inspection), warnings(inspection)) == ({}, [])
    assert "20 results for 20 classes" in inspection.read[0]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (whole("comp4_det_test_"), {"layout": 20}),
        (whole(f"VOCdevkit/{MAIN}comp4_det_test_"), {"layout": 20}),
        (whole("results/VOC2012/main/comp4_det_test_"), {"layout": 20}),
        (whole(f"{MAIN}comp4_1f2e_det_test_"), {"file-name": 20, "no-results": 1}),
        (whole(f"{MAIN}comp1_det_test_"), {"file-name": 20, "no-results": 1}),
        ({"notes.txt": "hello"}, {"no-results": 1}),
        (dict(list(whole().items())[2:]), {"missing-class": 2}),
        (whole() | {f"{MAIN}comp4_det_test_Car.txt": LINE}, {"unknown-class": 1}),
        (whole() | {f"{MAIN}comp4_det_val_car.txt": ""}, {"repeated-class": 1, "several-sets": 1}),
        (whole() | whole("results/VOC2007/Main/comp3_det_test_"), {"several-sets": 1}),
        (whole(text="a 0.9 0.1 0.1 0.5 0.5\n"), {"units": 1}),
        (whole(text="a 0.9 100 100 20 30\n"), {"box-layout": 1}),
        (whole(f"{MAIN}comp1_cls_test_"), {"bad-line": 20}),
    ],
)
def test_faults_of_the_whole(voc, files, expected):
    assert errors(voc(files)) == expected


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("a.jpg 0.9 10 10 50 50", "unknown-image"),
        ("A 0.9 10 10 50 50", "unknown-image"),
        ("a 10 10 50 50", "bad-line"),
        ("a 0.9 10 10 50 50 car", "bad-line"),
        ("a,0.9,10,10,50,50", "bad-line"),
        ("a 0,9 10 10 50 50", "bad-number"),
        ("a nan 10 10 50 50", "bad-number"),
        ("a 0.9 10 10 inf 50", "bad-number"),
        ("a 0.9 1_0 10 50 50", "bad-number"),
        ("id score xmin ymin xmax ymax", "bad-number"),
    ],
)
def test_faults_of_a_line_are_placed(voc, line, kind):
    (refusal,) = voc(whole() | {CAR: f"{LINE}{line}\n{LINE}"}).refusals
    assert (refusal.kind, refusal.count, refusal.errors[0].line) == (kind, 1, 2)
    assert refusal.errors[0].file.endswith(CAR)


def test_every_kind_is_listed_in_one_run(voc):
    files = dict(list(whole(text=f"{LINE}z 1 1 1 9 9\n").items())[1:])
    files |= {CAR: "\ufeff" + LINE, f"{MAIN}bus.txt": LINE, "README": ""}
    inspection = voc(files)
    assert errors(inspection) == {
        "file-name": 1,
        "unknown-image": 1,
        "encoding": 1,
        "missing-class": 1,
    }
    assert warnings(inspection) == ["stray-file"]


def test_a_file_of_nothing_but_faults_is_left_early(voc, coco):
    for inspection in (voc(whole() | {CAR: "x\n" * 5000}), coco([{}] * 5000)):
        assert (list(errors(inspection).values()), warnings(inspection)) == (
            [1000],
            ["partly-read"],
        )


def test_doubts_do_not_fail_the_check(voc):
    inspection = voc(whole(text="a b 1 1 1 9 9\n") | {CAR: ""}, ["a b", "c"])
    assert not inspection.refusals
    assert warnings(inspection) == ["spaced-id", "empty-file", "images-without-detections"]
    assert warnings(voc(whole(f"{MAIN}comp1_cls_test_", "a 1\n"), ["a", "b"])) == ["unscored-image"]


def test_other_classes_are_held_against_their_list(voc):
    files = {f"{MAIN}comp4_det_test_hard_hat.txt": LINE}
    assert (errors(voc(files)), warnings(voc(files))) == ({}, ["not-voc-classes"])
    assert errors(voc(files, classes=["hard_hat", "vest"])) == {"missing-class": 1}


def test_the_wrong_kind_of_archive(tmp_path):
    for path in (
        write_zip(tmp_path / "a.zip", whole()),
        write_tar(tmp_path / "b.tar.gz", whole(), mode="w"),
        write_folder(tmp_path / "c", whole()),
        write_tar(tmp_path / "d.tar.gz", {NAME: json.dumps([RECORD | {"image_id": "a"}])}),
    ):
        assert errors(check_submission(path, image_set=["a"])) == {"archive-type": 1}


def test_a_damaged_archive_is_a_finding_and_a_bad_list_an_error(tmp_path):
    path = write_tar(tmp_path / "up.tar.gz", whole())
    path.write_bytes(path.read_bytes()[:-30])
    assert errors(check_submission(path, image_set=["a"])) == {"bad-archive": 1}
    with pytest.raises(InputError):
        check_submission(path, image_set=tmp_path / "absent.txt")


def test_sound_coco_results_pass(coco):
    assert (errors(coco([RECORD])), warnings(coco([RECORD]))) == ({}, [])
    assert warnings(coco([RECORD], "results.json")) == ["file-name"]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([], {"no-results": 1}),
        ({"annotations": [RECORD]}, {"no-results": 1}),
        ("\ufeff" + json.dumps([RECORD]), {"bad-json": 1}),
        ([RECORD | {"score": float("nan")}], {"bad-json": 1}),
        ([RECORD | {"image_id": n} for n in (1, 2, 2, "1")], {"unknown-image": 2}),
        ([RECORD | {"category_id": 0}], {"unknown-class": 1}),
        ([RECORD | {"score": "0.5"}, RECORD | {"bbox": [1, 2, 3]}], {"bad-number": 2}),
        ([RECORD | {"image_id": [1]}, {"image_id": 1}, 5], {"bad-record": 3}),
        ([RECORD | {"bbox": [0.1, 0.1, 0.5, 0.5]}], {"units": 1}),
    ],
)
def test_faults_of_coco_results(coco, records, expected):
    assert errors(coco(records)) == expected


def test_the_coco_file_stands_alone_at_the_top(coco):
    assert errors(coco([RECORD], f"run/{NAME}")) == {"layout": 1}
    assert errors(coco([RECORD], **{"other.json": "[]"})) == {"layout": 1}


def test_packed_ground_truth_is_not_taken_for_a_submission(tmp_path, demo):
    assert is_submission(write_tar(tmp_path / "a.tgz", whole("")))
    assert is_submission(write_zip(tmp_path / "b.zip", {"x.json": json.dumps([RECORD])}))
    assert not is_submission(write_zip(tmp_path / "c.zip", {"x.json": '{"images": []}'}))
    assert not is_submission(write_zip(tmp_path / "d.zip", {"cls_a_1.txt": "0 .5 .5 .1 .1"}))
    assert not is_submission(demo)


def test_checking_ends_when_the_whole_archive_has_too_many_faults(voc):
    found = voc({CAR: "".join(f"x{n} 0.9 10 10 50 50\n" for n in range(60_000))})
    assert errors(found)["unknown-image"] == 50_000
    assert "partly-read" in warnings(found)


def test_a_repeated_score_does_not_hide_a_missing_one(voc):
    found = voc(whole(f"{MAIN}comp1_cls_test_", "a .5\na .7\n"), image_set=["a", "b"])
    assert warnings(found) == ["repeated-score", "unscored-image"]


def test_names_of_another_year_or_set_than_the_lists_are_doubted(voc, tmp_path):
    listed = "VOC2012/ImageSets/Main/test.txt"
    listed = write_folder(tmp_path, {listed: "a\n"}) / listed
    assert warnings(voc(whole(), image_set=listed)) == []
    (notice,) = voc(whole("results/VOC2007/Main/comp4_det_val_"), image_set=listed).warnings
    assert (notice.kind, notice.count) == ("other-entry", 2)
