import base64
import io
import os
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import voc_eval
from tests import scenes
from voc_eval import Outcome, html_report
from voc_eval.report.page import gallery

SIZE, BOX = (400, 300), (40, 180, 140, 240)  # the box counts from 0, and is not in the middle
# What a camera does to the upright image, for each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def gallery_of(result):
    return gallery.make_gallery(result, voc_eval.diagnose(result))


def scene(zoom=1):
    image = Image.new("RGB", tuple(zoom * side for side in SIZE), "black")
    image.paste("white", tuple(zoom * edge for edge in BOX))
    return image


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def missed(folder, box=BOX, frame="xyxy", images=("a",), **fields):
    """Return the gallery of a model that finds nothing."""
    objects = [(image, 0, box, False) for image in range(len(images))]
    truth, nothing = scenes.build(objects, [], images, frame=frame)
    return gallery_of(voc_eval.evaluate(replace(truth, image_folder=folder, **fields), nothing))


def jpeg_of(tile):
    return base64.b64decode(tile.source.partition(",")[2])


def assert_box_is_on_the_white(found):
    (tile,) = found.misses
    image = Image.open(io.BytesIO(jpeg_of(tile)))
    x, y, width, height = tile.object
    white = image.convert("L").point(lambda level: 255 * (level > 127)).getbbox()
    assert white == pytest.approx((x, y, x + width, y + height), abs=1)
    assert image.size == tile.size


@pytest.mark.parametrize(
    ("frame", "box"),
    [
        ("voc", (41, 181, 140, 240)),
        ("xyxy", BOX),
        ("xywh", (40, 180, 100, 60)),
        ("unit", (0.1, 0.6, 0.25, 0.2)),
    ],
)
def test_boxes_line_up_in_every_frame(tmp_path, frame, box):
    scene().save(tmp_path / "a.png")
    assert_box_is_on_the_white(found := missed(tmp_path, box, frame))
    assert not found.warnings


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("sizes", [None, [SIZE]])
def test_a_photo_is_turned_as_viewers_turn_it(tmp_path, suffix, orientation, sizes):
    scene().transpose(STORED[orientation]).save(
        tmp_path / f"a.{suffix}", exif=oriented(orientation)
    )
    assert_box_is_on_the_white(found := missed(tmp_path, image_sizes=sizes))
    assert not found.warnings


def test_a_photo_that_was_labelled_as_stored_is_not_turned(tmp_path):
    scene().save(tmp_path / "a.jpg", exif=oriented(6))
    assert_box_is_on_the_white(missed(tmp_path, image_sizes=[SIZE]))


def test_a_photo_with_an_ill_typed_tag_is_still_turned(tmp_path):
    exif = oriented(6)
    exif[0x013B] = "someone"  # the artist, which becomes the number of rows per strip
    odd = exif.tobytes().replace(b"\x01\x3b", b"\x01\x16")
    assert odd != exif.tobytes()
    scene().transpose(STORED[6]).save(tmp_path / "a.jpg", exif=odd)
    assert_box_is_on_the_white(missed(tmp_path))


def test_a_large_photo_on_its_side(tmp_path):
    scene(10).transpose(STORED[6]).save(tmp_path / "a.jpg", exif=oriented(6))
    assert_box_is_on_the_white(missed(tmp_path, [10 * edge for edge in BOX]))


def test_an_image_of_another_size_has_its_boxes_scaled_and_is_said(tmp_path):
    scene(2).save(tmp_path / "a.jpg")
    assert_box_is_on_the_white(found := missed(tmp_path, image_sizes=[SIZE]))
    assert [notice.kind for notice in found.warnings] == ["resized-picture"]


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "CMYK", "16 bits"])
def test_images_of_any_mode(tmp_path, mode):
    deep = Image.fromarray(np.asarray(scene().convert("L")).astype(np.uint16) + 30_000)
    (deep if mode == "16 bits" else scene().convert(mode)).save(tmp_path / "a.tif")
    assert_box_is_on_the_white(missed(tmp_path))


@pytest.mark.parametrize("box", [(900, 900, 950, 950), (5, 5, 5, 5), (-1e15, 0, 1e15, 9)])
def test_odd_boxes_still_get_an_image(tmp_path, box):
    scene().save(tmp_path / "a.png")
    (tile,) = missed(tmp_path, box).misses
    assert np.abs(tile.object).max() <= 3 * max(tile.size)
    assert min(tile.object[2:]) > 0


def test_a_photos_metadata_stays_behind(tmp_path):
    exif = oriented(1)
    exif[0x013B] = "private"
    scene().save(tmp_path / "a.jpg", exif=exif, comment="private")
    assert b"private" not in jpeg_of(missed(tmp_path).misses[0])


def test_missing_and_damaged_images_are_said(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("cut.jpg", "fine.jpg"):
        scene().save(tmp_path / name)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:900])
    (tmp_path / "empty.png").touch()
    found = missed(tmp_path, images=["absent", "cut", "empty", "fine"])
    assert [tile.pick.image for tile in found.misses] == [3]
    assert {notice.kind: notice.examples for notice in found.warnings} == {
        "missing-picture": ("absent",),
        "bad-picture": (f".{os.sep}cut.jpg", f".{os.sep}empty.png"),
    }


def test_a_folder_that_has_gone_is_said(tmp_path):
    assert "gone" in str(missed(tmp_path / "gone").warnings[0])


def test_an_annotation_cannot_name_an_image_outside_the_folder(tmp_path):
    scene().save(outside := tmp_path / "outside.png")
    (folder := tmp_path / "images").mkdir()
    assert not missed(folder, images="ab", file_names=["../outside.png", str(outside)]).misses


def test_the_worst_of_all_and_of_each_class_are_chosen(poor):
    found, matches, detections = gallery_of(poor), poor.matches(), poor.detections
    false = matches.outcome == Outcome.FALSE_POSITIVE
    scores = [detections.score[tile.pick.detection] for tile in found.false_positives]
    assert scores[:12] == sorted(detections.score[false], reverse=True)[:12]
    for label in range(len(poor.ap)):
        own = [
            s for s, t in zip(scores, found.false_positives, strict=True) if t.pick.label == label
        ]
        assert own[:6] == sorted(detections.score[false & (detections.label == label)])[:-7:-1]
    areas = np.diff(poor.truth.boxes.reshape(-1, 2, 2), axis=1).prod(axis=2).ravel()
    largest = sorted(areas[matches.counted & ~matches.found], reverse=True)
    assert [areas[tile.pick.object] for tile in found.misses[:12]] == largest[:12]


def test_the_likeliest_suspects_are_shown(poor):
    shown = [
        (poor.truth.image_ids[p.image], p.kind, poor.detections.score[p.detection])
        for p in (tile.pick for tile in gallery_of(poor).suspects[:12])
    ]
    listed = voc_eval.diagnose(poor).suspects(12)
    assert shown == [(row["image"], row["kind"], row["detection_score"]) for row in listed]


def test_in_a_crowd_the_nearest_other_objects_are_drawn(tmp_path):
    scene().save(tmp_path / "a.png")
    crowd = [(0, 0, (x, 148, x + 4, 152), False) for x in range(130, 270, 5)]
    truth, found = scenes.build(crowd, [(0, 1, (190, 140, 210, 160), 0.5)], ["a"], frame="xyxy")
    result = voc_eval.evaluate(replace(truth, image_folder=tmp_path), found)
    (tile,) = gallery_of(result).false_positives
    assert len(tile.bystanders) == 12
    assert max(abs(x - 160) for x, *_ in tile.bystanders) < 65  # of a cut that is enlarged twice


def test_images_stop_at_their_budget_and_every_class_has_its_turn(poor, monkeypatch):
    whole = gallery_of(poor)
    budget = sum(len(tile.source) for tile in whole.false_positives + whole.misses) * 2 // 3
    monkeypatch.setattr(gallery, "MOST_BYTES", budget)
    found = gallery_of(poor)
    assert sum(len(tile.source) for tile in found.false_positives + found.misses) <= budget
    assert len({tile.pick.label for tile in found.false_positives}) == len(poor.ap)
    assert (whole.is_full, found.is_full) == (False, True)
    assert 'id="full"' in html_report(poor).html
