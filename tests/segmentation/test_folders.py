"""Which masks are scored."""

import pytest

from tests.segmentation.masks import VAL, png
from tests.segmentation.test_scoring import PACKERS, kinds, refusal
from tests.submission.archives import write_folder, write_tar
from voc_eval import segment

CAT, DOG = png([[8]]), png([[12]])
DEVKIT = {
    "VOC2012/SegmentationClass/a.png": CAT,
    "VOC2012/SegmentationClass/b.png": CAT,
    "VOC2012/SegmentationObject/a.png": png([[1]]),
    "VOC2012/ImageSets/Segmentation/val.txt": "a\n",
    "VOC2012/ImageSets/Segmentation/train.txt": "b\n",
    "VOC2012/ImageSets/Main/val.txt": "a\nb\nc\n",
}


@pytest.fixture
def devkit(tmp_path):
    return write_folder(tmp_path / "VOCdevkit", DEVKIT | {f"{VAL}a.png": CAT})


@pytest.mark.parametrize("truth", ["", "VOC2012", "VOC2012/SegmentationClass"])
@pytest.mark.parametrize("results", ["results", VAL])
def test_any_level_of_the_devkit_finds_the_set(devkit, truth, results):
    result = segment(devkit / truth, devkit / results)
    assert (result.images, result.miou, kinds(result)) == (1, 1, [])
    assert "image set val" in result.inputs["ground_truth"]


@pytest.mark.parametrize("suffix", PACKERS)
def test_the_year_of_the_results_chooses_the_truth(tmp_path, suffix):
    both = DEVKIT | {"VOC2007/SegmentationClass/a.png": DOG}
    truth = PACKERS[suffix](tmp_path / f"devkit{suffix}", both)
    out = write_folder(tmp_path / "out", {f"{VAL}a.png": CAT, "plain/a.png": CAT})
    result = segment(truth, out)
    assert (result.miou, kinds(result)) == (1, ["unread-folder"])
    assert refusal(segment, truth, out / "plain").kind == "several-sets"


def test_several_results_need_a_choice(devkit, tmp_path):
    folders = {"comp5_val": ("a", CAT), "comp6_val": ("a", DOG), "comp6_train": ("b", CAT)}
    masks = {f"{name}_cls/{image}.png": data for name, (image, data) in folders.items()}
    archive = write_tar(tmp_path / "all.tgz", masks)
    for options in ({}, {"competition": "comp6"}, {"image_set": "val"}):
        assert refusal(segment, devkit, archive, **options).kind == "several-sets"
    assert segment(devkit, archive, competition="comp5").miou == 1
    assert segment(devkit, archive, competition="comp6", image_set="val").miou == 0
    (notice, _) = segment(devkit, archive, image_set="train").warnings
    assert (notice.kind, notice.count) == ("unread-folder", 2)
    assert refusal(segment, devkit, devkit / "results", competition="comp6").kind == "no-masks"


def test_a_missing_result_names_the_sets_that_would_do(devkit, tmp_path):
    out = write_folder(tmp_path / "out", {"a.png": CAT})
    error = refusal(segment, devkit, out)
    assert (error.kind, error.file) == ("missing-image", str(out))
    assert "'b.png'" in error.cause and "train, val" in error.remedy
    assert segment(devkit, out, image_set="val").miou == 1
    assert "train, val" in refusal(segment, devkit, out, image_set="test").remedy
    assert refusal(segment, devkit, out, image_set=["c"]).file.endswith("SegmentationClass")


def test_other_names_are_shown(devkit, tmp_path):
    out = write_folder(tmp_path / "out", {"a_pred.png": CAT})
    assert "'a_pred'" in refusal(segment, devkit, out, image_set="val").remedy


def test_what_is_not_scored_is_named(devkit, tmp_path):
    out = write_folder(tmp_path / "out", {"a.png": CAT, "b.png": DOG, "c.bmp": "", "a.jpg": ""})
    listed = write_folder(tmp_path, {"list.txt": "JPEGImages/a.jpg\r\n"}) / "list.txt"
    result = segment(devkit, out, image_set=listed)
    assert result.miou == 1
    assert [(notice.kind, notice.examples) for notice in result.warnings[:2]] == [
        ("unread-file", (str(out / "c.bmp"),)),
        ("unknown-image", ("b",)),
    ]


def test_folders_that_cannot_be_meant(devkit, tmp_path):
    out = write_folder(tmp_path, {"runs/1/a.png": CAT, "runs/2/a.png": DOG, "arrays/a.npy": ""})
    assert refusal(segment, devkit, out / "runs").kind == "repeated-image"
    assert "a.npy" in refusal(segment, devkit, out / "arrays").cause
    objects = devkit / "VOC2012/SegmentationObject"
    assert refusal(segment, objects, out / "runs/1").kind == "wrong-task"
