"""comp5 and comp6."""

import io
import json
import tarfile

import numpy as np
import pytest
from PIL import Image

from tests.segmentation.masks import GREY, RGB, files, png, scene
from tests.segmentation.test_scoring import PACKERS, refusal
from tests.submission.archives import whole, write_folder, write_tar, write_zip
from tests.submission.test_checking import errors, warnings
from voc_eval import check_submission, segment, write_submission
from voc_eval.loading.class_lists import VOC_CLASSES
from voc_eval.tasks.submission.checking import is_submission

TEST = "results/VOC2012/Segmentation/comp6_test_cls/"
MASK = png([[0, 20]])
BOTH = {f"{TEST}a.png": MASK, f"{TEST}b.png": MASK}


@pytest.fixture
def listed(tmp_path):
    """The list of a VOC folder with pictures, and no labels."""
    path = "VOC2012/ImageSets/Segmentation/test.txt"
    write_folder(tmp_path, {path: "a\nb\n"})
    (tmp_path / "VOC2012/JPEGImages").mkdir()
    for image in "ab":
        Image.new("RGB", (2, 1)).save(tmp_path / f"VOC2012/JPEGImages/{image}.jpg")
    return tmp_path / path


@pytest.fixture
def check(tmp_path, listed):
    def run(members, image_set=listed, **options):
        archive = write_tar(tmp_path / "up.tgz", members)
        return check_submission(archive, image_set=image_set, **options)

    return run


@pytest.fixture
def submit(tmp_path, listed):
    def run(members, image_set=listed, competition="comp6", **options):
        source, path = write_zip(tmp_path / "in.zip", members), tmp_path / "out.tgz"
        return write_submission(
            source, path, image_set=image_set, competition=competition, **options
        )

    return run


def pictures(path):
    with tarfile.open(path, "r:gz") as tar:
        return {m.name: Image.open(io.BytesIO(tar.extractfile(m).read())) for m in tar}


@pytest.mark.parametrize("suffix", PACKERS)
def test_the_archive_passes_the_check_and_scores_as_its_source(tmp_path, suffix):
    truth, results = scene(suffix)
    gt = write_folder(tmp_path / "gt", files(truth))
    source = PACKERS[suffix](tmp_path / f"in{suffix}", files(results, kind=GREY, depth=16))
    options = {"image_set": list(truth), "images": gt}
    paths = [tmp_path / "1.tgz", tmp_path / "2.tgz"]
    for path in paths:
        written = write_submission(source, path, competition="comp6", **options)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    packed = pictures(path)
    assert list(packed) == list(written.files) == [f"{TEST}{image}.png" for image in truth]
    assert [np.asarray(picture).tolist() for picture in packed.values()] == list(results.values())
    assert segment(gt, path).to_dict()["classes"] == segment(gt, source).to_dict()["classes"]
    found = check_submission(path, **options)
    assert (errors(found), warnings(found), written.warnings) == ({}, [], ())


def test_masks_get_the_voc_palette(submit):
    palette = pictures(submit(BOTH).path)[f"{TEST}a.png"].getpalette()
    colours = {0: [0, 0, 0], 1: [128, 0, 0], 15: [192, 128, 128], 20: [0, 64, 128]}
    for index, colour in (colours | {255: [224, 224, 192]}).items():
        assert palette[3 * index : 3 * index + 3] == colour


def test_numbers_beyond_a_palette_are_kept(submit):
    masks = files({"a": [[0, 300]], "b": [[0, 0]]}, kind=GREY, depth=16)
    packed = pictures(submit(masks, classes={0: "ground", 300: "tree"}).path)
    assert np.asarray(packed[f"{TEST}a.png"]).tolist() == [[0, 300]]


FAULTS = [
    ({f"{TEST}a.png": MASK}, "missing-image"),
    (BOTH | {f"{TEST}c.png": MASK}, "unknown-image"),
    (BOTH | {f"{TEST}b.png": png([[0, 0]], RGB)}, "mask-mode"),
    (BOTH | {f"{TEST}b.png": png([[0, 21]])}, "mask-value"),
    (BOTH | {f"{TEST}b.png": png([[0, 255]])}, "mask-value"),
    (BOTH | {f"{TEST}b.png": png([[0, 0, 0]])}, "mask-size"),
    (BOTH | {f"{TEST}b.png": MASK[:-20]}, "bad-mask"),
]


@pytest.mark.parametrize(("members", "kind"), FAULTS)
def test_what_check_finds_submit_refuses(check, submit, tmp_path, members, kind):
    assert errors(check(members)) == {kind: 1}
    (tmp_path / "out.tgz").write_text("older")
    assert refusal(submit, members).kind == kind
    assert (tmp_path / "out.tgz").read_text() == "older"


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({"a.png": MASK, "b.png": MASK}, {"layout": 2}),
        ({f"x/{path}": MASK for path in BOTH}, {"layout": 2}),
        ({path.replace("comp6", "comp4"): MASK for path in BOTH}, {"layout": 2}),
        ({path.replace("_cls", ""): MASK for path in BOTH}, {"layout": 2}),
        ({f"{TEST}a.png": MASK, f"{TEST}b.PNG": MASK}, {"file-name": 1}),
        ({f"{TEST}a.png": MASK, f"{TEST}b.npy": MASK}, {"file-name": 1, "missing-image": 1}),
        (BOTH | {path.replace("test", "val"): MASK for path in BOTH}, {"several-sets": 1}),
        (BOTH | whole("results/VOC2007/Main/comp4_det_test_"), {"several-sets": 1}),
        (
            {f"{TEST}a.png": png([[0, 0]], RGB), f"{TEST}c.png": MASK},
            {"mask-mode": 1, "missing-image": 1, "unknown-image": 1},
        ),
    ],
)
def test_faults_of_the_layout(check, members, expected):
    assert errors(check(members)) == expected


def test_several_tasks_share_an_archive(check):
    comp5 = {path.replace("comp6", "comp5"): MASK for path in BOTH}
    found = check(BOTH | comp5 | whole() | {"a.png": "a plot"}, classes=VOC_CLASSES)
    assert (errors(found), len(found.read)) == ({}, 3)
    assert warnings(found) == ["stray-file", "images-without-detections"]


def test_doubts(check, tmp_path):
    found = check(BOTH | {f"{TEST}b.png": png([[0, 1]], GREY), f"{TEST}run.json": "{}"})
    assert (errors(found), warnings(found)) == ({}, ["stray-file", "no-palette"])
    assert warnings(check(BOTH, ["a", "b"])) == ["unchecked-size"]
    packed = write_zip(tmp_path / "up.zip", BOTH)
    assert errors(check_submission(packed, image_set=["a", "b"])) == {"archive-type": 1}


def test_other_sources_of_sizes(check, submit, tmp_path):
    images = [
        {"id": n, "file_name": f"{c}.jpg", "width": n, "height": 1} for n, c in [(2, "a"), (3, "b")]
    ]
    write_folder(tmp_path, {"info.json": json.dumps({"images": images})})
    assert errors(check(BOTH, tmp_path / "info.json")) == {"mask-size": 1}
    assert refusal(submit, BOTH, ["a", "b"], image_size="3x1").kind == "mask-size"


def test_the_choices_of_submit(submit):
    assert submit(BOTH | {f"{TEST}c.png": MASK}, unknown_images="skip").skipped == {
        "unknown-image": 1
    }
    assert [n.kind for n in submit(BOTH, competition="comp5").warnings] == ["other-entry"]
    other = {f"{TEST}a.png".replace("comp6", "comp5"): MASK}
    assert [n.kind for n in submit(BOTH | other).warnings] == ["unread-folder"]
    assert not submit(BOTH, competition=None).warnings  # their folder says comp6
    assert refusal(submit, BOTH, category_offset=1).kind == "bad-option"
    assert refusal(submit, BOTH, ["x/a", "y/a"]).kind == "unwritable-id"


def test_true_masks_are_not_taken_for_a_submission(tmp_path):
    assert is_submission(write_zip(tmp_path / "a.zip", {"a.png": MASK}))
    assert is_submission(write_folder(tmp_path / "b", BOTH) / TEST)
    assert not is_submission(write_folder(tmp_path / "c", {"a.png": MASK}))
