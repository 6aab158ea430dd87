import doctest
import json
import math
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.segmentation.masks import (
    GREY,
    GREY_ALPHA,
    PALETTE,
    RGB,
    RGBA,
    VAL,
    files,
    plain_iou,
    png,
    scene,
)
from tests.submission.archives import write_folder, write_tar, write_zip
from voc_eval import InputError, InputWarning, segment, write_submission
from voc_eval.loading.class_lists import VOC_CLASSES
from voc_eval.tasks import segmentation

ROOT = Path(__file__).parents[2]
PACKERS = {"": write_folder, ".zip": write_zip, ".tar.gz": write_tar}
GOOD = png([[0, 1, 1], [0, 0, 1]])


def defined(result):
    return {name: iou for name, iou in result.iou.items() if not math.isnan(iou)}


def kinds(result):
    return [notice.kind for notice in result.warnings if notice.kind != "absent-class"]


@pytest.fixture
def score(tmp_path):
    def run(truth, result, **options):
        write_folder(tmp_path, {"gt/a.png": truth, "out/a.png": result})
        return segment(tmp_path / "gt", tmp_path / "out", **options)

    return run


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    return caught.value


def test_the_worked_example():
    case = ROOT / "fixtures/segmentation"
    expected = json.loads((case / "expected.json").read_text())
    with pytest.warns(InputWarning, match="neither the ground truth nor the results.*17 in all"):
        result = segment(case, case / "results")
    assert defined(result) == expected["iou"]
    assert result.miou == pytest.approx(51 / 112, abs=1e-15)
    assert result.to_dict()["confusion"] == expected["pixels_truth_by_result"]
    assert (result.pixel_accuracy, result.void_pixels, result.images) == (10 / 14, 4, 2)


def test_the_docstrings_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert tuple(doctest.testmod(segmentation)) == (0, 3)


@pytest.mark.parametrize("truth_in", PACKERS)
@pytest.mark.parametrize("results_in", PACKERS)
@pytest.mark.parametrize("seed", range(3))
def test_against_the_plain_scorer(tmp_path, truth_in, results_in, seed):
    truth, results = scene(f"{seed}{truth_in}/{results_in}")
    backwards = dict(reversed(results.items()))
    result = segment(
        PACKERS[truth_in](tmp_path / f"gt{truth_in}", files(truth)),
        PACKERS[results_in](tmp_path / f"out{results_in}", files(backwards, VAL, kind=GREY)),
    )
    expected = plain_iou(truth, results)
    assert defined(result) == {name: float(iou) for name, iou in expected.items()}
    assert result.miou == pytest.approx(sum(expected.values()) / len(expected), abs=1e-15)
    assert bool(result.warnings) == (len(expected) < 21)


def test_a_large_mask_is_counted_whole_and_its_faults_are_placed(score):
    truth, result = ([[0] * 600 for _ in range(500)] for _ in range(2))
    truth[499][599] = result[499][599] = result[0][0] = 8
    assert defined(score(png(truth), png(result))) == {"background": 299998 / 299999, "cat": 0.5}
    result[498][7] = 21
    assert "x=7, y=498 has the value 21" in refusal(score, png(truth), png(result)).cause


@pytest.mark.parametrize(
    ("kind", "depth"), [*((k, d) for k in (PALETTE, GREY) for d in (1, 2, 4, 8)), (GREY, 16)]
)
def test_a_class_is_the_stored_number_at_any_depth(score, kind, depth):
    rows = [[n % min(2**depth, 21) for n in range(start, start + 21)] for start in (0, 1)]
    for sides in ((png(rows), png(rows, kind, depth)), (png(rows, kind, depth), png(rows))):
        assert list(defined(score(*sides)).values()) == [1.0] * min(2**depth, 21)


def greys(*values):
    return bytes(value for value in values for _ in range(3))


def test_a_palette_of_greys_in_another_order_is_refused(score):
    error = refusal(score, png([[0, 8, 15]]), png([[0, 1, 2]], palette=greys(0, 8, 15)))
    assert (error.kind, "class 8 have the value 1" in error.cause) == ("palette-order", True)
    error = refusal(score, png([[1, 0, 2]], palette=greys(8, 0, 255)), png([[0, 8, 8]]))
    assert Path(error.file).parent.name == "gt"


@pytest.mark.parametrize("palette", [greys(*range(256)), greys(0, 255), greys(*range(0, 252, 12))])
def test_greys_that_are_only_for_viewing_are_no_fault(score, palette):
    assert score(png([[0, 1]]), png([[0, 1]], palette=palette)).miou == 1


def test_results_with_the_true_colours_in_another_order_are_refused(score):
    red, blue, classes = bytes([250, 9, 9]), bytes([9, 9, 250]), ["road", "car"]
    truth = png([[0, 1]], palette=red + blue)
    error = refusal(score, truth, png([[1, 0]], palette=blue + red), classes=classes)
    assert error.kind == "palette-order"
    assert score(truth, png([[0, 1]], palette=red + blue), classes=classes).miou == 1


def test_a_renumbered_palette_is_refused_or_read_by_index(score):
    black, cat = bytes(3), bytes([64, 0, 0])
    masks = png([[0, 8]]), png([[0, 1]], palette=black + cat)
    assert refusal(score, *masks).kind == "palette-order"
    result = score(*masks, accept="palette-order")
    assert defined(result) == {"background": 1, "aeroplane": 0, "cat": 0}
    assert "palette-order accepted" in result.to_dict()["inputs"]["results"]
    assert kinds(score(png([[0, 8]]), png([[0, 8]], palette=black * 8 + cat))) == []


@pytest.mark.parametrize(
    ("data", "kind", "words"),
    [
        (png([[0] * 3] * 2, RGB), "mask-mode", "is RGB,"),
        (png([[0] * 3] * 2, RGBA), "mask-mode", "is RGBA"),
        (png([[0] * 3] * 2, GREY_ALPHA), "mask-mode", "alpha"),
        (png([[0] * 4] * 2), "mask-size", "4x2 pixels"),
        (png([[0] * 2] * 3), "mask-size", "swapped"),
        (png([[0]], size=(50_000, 50_000)), "mask-size", "has 3x2"),
        (png([[0, 0, 0], [0, 21, 0]]), "mask-value", "x=1, y=1 has the value 21"),
        (png([[0, 0, 0], [0, 255, 0]]), "mask-value", "Only the ground truth"),
        (png([[0, 0, 0], [0, 256, 0]], GREY, 16), "mask-value", "value 256"),
        (png([[0] * 3] * 2, depth=3), "bad-mask", "damaged"),
        (png([[0] * 3], size=(3, 2)), "bad-mask", "damaged"),
        (b"", "bad-mask", "empty"),
        (b"\xff\xd8\xff\xe0", "bad-mask", "not a PNG"),
    ],
)
def test_bad_results_are_refused_by_name(score, data, kind, words):
    error = refusal(score, GOOD, data)
    assert (error.kind, Path(error.file).parts[-2:]) == (kind, ("out", "a.png"))
    assert words in str(error) and error.remedy


def test_a_result_needs_a_class_even_where_the_truth_is_void(score):
    assert refusal(score, png([[0, 255]]), png([[0, 255]])).kind == "mask-value"


def test_an_enormous_mask_is_refused_before_it_is_decoded(score):
    assert refusal(score, png([[0]], size=(50_000, 50_000)), GOOD).kind == "limit"


def test_an_animation_is_refused(score, tmp_path):
    first, second = (Image.new("L", (3, 2), value) for value in (0, 1))
    first.save(tmp_path / "moving.png", save_all=True, append_images=[second])
    assert "animation" in refusal(score, GOOD, (tmp_path / "moving.png").read_bytes()).cause


def test_no_damage_changes_the_figure(score, monkeypatch):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)  # as training code often does
    data = png([[0, 1, 1], [0, 0, 1]], GREY)
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            assert refusal(score, GOOD, damaged).kind == "bad-mask", at


def test_other_classes_and_another_void(score):
    truth, result = png([[7, 7, 300, 0, 255]], GREY, 16), png([[7, 300, 300, 7, 255]], GREY, 16)
    names = {0: "unlabelled", 7: "road", 255: "sky", 300: "car"}
    assert "--void" in refusal(score, truth, result, classes=names).remedy
    assert score(truth, result, classes=names, void=0).iou == {"road": 0.5, "sky": 1, "car": 0.5}
    assert "--void 0" in refusal(score, truth, result, classes={7: "road", 300: "car"}).remedy


def test_doubtful_class_lists(score):
    assert refusal(score, GOOD, GOOD, classes=["a", "a"]).kind == "class-list"
    assert refusal(score, GOOD, GOOD, classes={-1: "a", 0: "b"}).kind == "class-list"
    assert refusal(score, GOOD, GOOD, void=-1).kind == "bad-option"
    assert kinds(score(GOOD, GOOD, classes=VOC_CLASSES)) == ["class-list"]


def test_nothing_but_void_has_no_figure(score):
    report = score(png([[255]]), png([[3]])).to_dict()
    assert (report["miou"], report["pixel_accuracy"], report["void_pixels"]) == (None, None, 1)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", PACKERS)
def test_memory_holds_the_names_of_masks_and_not_the_masks(tmp_path, suffix):
    noise = np.frombuffer(random.Random(0).randbytes(200 * 200), np.uint8) % 21
    data = png(noise.reshape(200, 200).tolist())
    assert len(data) > 20_000

    def peak(images):
        ids = list(map(str, range(images)))
        masks = PACKERS[suffix](tmp_path / f"{images}{suffix}", {f"{n}.png": data for n in ids})
        tracemalloc.start()
        try:
            segment(masks, masks, accept="detections-as-truth")
            write_submission(masks, tmp_path / "up.tgz", image_set=ids, competition="comp6")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # imports
    assert peak(160) - peak(60) < 100 * 3000


def test_a_temporary_folder_without_room_is_named_as_the_cause(tmp_path, monkeypatch):
    archive = write_zip(tmp_path / "a.zip", {"a.png": GOOD + bytes(2 << 20)})
    assert segment(archive, archive, accept="detections-as-truth").miou == 1
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    assert "TMPDIR" in refusal(segment, archive, archive).remedy


def test_masks_that_are_scored_against_themselves_are_refused(tmp_path):
    a, b = (write_folder(tmp_path / name, files({"a": [[0, 1]]})) for name in "ab")
    packed = write_zip(tmp_path / "a.zip", {"a.png": GOOD})
    for masks in (a, packed):
        assert refusal(segment, masks, masks).kind == "detections-as-truth"
    assert segment(a, b).miou == 1


def test_a_foreground_of_255_is_not_taken_for_void_in_silence(tmp_path):
    truth = write_folder(tmp_path / "truth", files({"a": [[0, 255, 255]]}))
    results = write_folder(tmp_path / "results", files({"a": [[0, 1, 1]]}))
    doubts = segment(truth, results, classes=["ground", "road"]).warnings
    assert "only-void" in [notice.kind for notice in doubts]
    assert (
        segment(
            truth,
            truth,
            classes={0: "ground", 255: "road"},
            void=65535,
            accept="detections-as-truth",
        ).miou
        == 1
    )
