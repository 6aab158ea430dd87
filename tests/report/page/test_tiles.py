"""From a tile of the gallery to the label to fix, in Chromium."""

import re
from dataclasses import replace

import pytest
from PIL import Image

import voc_eval
from tests import scenes
from tests.report.page.test_in_browser import is_wider_than_the_screen, texts
from tests.report.page.test_using import LAPTOP, PHONE, is_in_view
from tests.shapes.test_everywhere import ACROSS, scored
from voc_eval import html_report


def grey(folder, *names, size=(400, 400)):
    for name in names:
        Image.new("RGB", size, "grey").save(folder / name)


def masks(folder, *polygons):
    """Return the result of a model that misses these masks."""
    grey(folder, "a.png")
    truth = {
        "images": [{"id": 1, "file_name": "a.png", "width": 400, "height": 400}],
        "categories": [{"id": 1, "name": "rod"}],
        "annotations": [{"image_id": 1, "category_id": 1, "segmentation": [p]} for p in polygons],
    }
    return voc_eval.evaluate(truth, [], iou_type="segm", images=folder)


def test_a_tile_names_the_file_and_the_position(show, tmp_path):
    grey(tmp_path, "13.jpg", "10.jpg")
    objects, found = [(1, 0, (5, 6, 70, 80), False)], [(0, 1, (100, 110, 150, 190.4), 0.9)]
    truth, found = scenes.build(objects, found, ["10", "95"], frame="xyxy")
    truth = replace(truth, file_names=["13.jpg", "10.jpg"], image_folder=tmp_path)
    page = show(html_report(voc_eval.evaluate(truth, found)))
    assert texts(page, "#suspects figcaption p")[1:] == [
        "This object may have no label.",
        "13.jpg (id 10)",
        "Detection: (100, 110) to (150, 190)",
    ]
    assert texts(page, "#misses figcaption p")[1:] == [
        "The model did not detect it.",
        "10.jpg (id 95)",
        "Label: (5, 6) to (70, 80)",
    ]
    assert "13.jpg (id 10)" in page.inner_text("#confusion")


def test_every_kind_is_said_in_words(show, poor):
    page, names = show(html_report(poor)), "|".join(poor.ap)
    said = {
        shelf: {re.sub(rf"\b({names})\b", "X", text) for text in texts(page, f"#{shelf} .what")}
        for shelf in ("false-positives", "misses", "suspects")
    }
    assert said["false-positives"] >= {
        "Wrong class: the label says X.",
        "Right class, but the box is inaccurate.",
        "Background: no label is near it.",
    }
    assert said["misses"] == {
        "The model predicted X.",
        "The model's box is not accurate enough.",
        "The model did not detect it.",
    }
    assert said["suspects"] >= {"The label says X, and may be wrong."}


def test_objects_found_beyond_the_limit_are_not_called_undetected(show, tmp_path):
    grey(tmp_path, "a.png")
    truth, found = scenes.crowded(130)
    page = show(
        html_report(voc_eval.evaluate(replace(truth, image_folder=tmp_path), found, "coco"))
    )
    limit = "the limit of 100 detections per image and class"
    assert set(texts(page, "#misses .what")) == {f"The model found it, but beyond {limit}."}
    assert page.locator("#misses rect.detection").count() == 12
    assert page.text_content(".lead").startswith(f"The largest cost is {limit}: 23.76 points")
    assert "30 objects" in page.text_content("#limit")


def test_missed_masks_are_sorted_by_their_own_area(show, tmp_path):
    thin, square = [0, 0, 4, 0, 300, 296, 296, 300], [310, 0, 390, 0, 390, 80, 310, 80]
    page = show(html_report(masks(tmp_path, thin, square)))
    assert texts(page, "#misses .position")[0] == "Label: (310, 0) to (390, 80)"


def test_a_small_mask_is_far_larger_than_its_outline(show, tmp_path):
    page = show(html_report(masks(tmp_path, [200, 200, 206, 200, 206, 206, 200, 206])), **LAPTOP)
    assert page.locator("#misses path.object").evaluate("p => p.getBoundingClientRect().width") > 20


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_tile_can_be_enlarged_and_seen_without_outlines(show, poor, screen):
    page = show(html_report(poor), **screen)
    tile = page.locator("#suspects figure:visible").first
    tile.locator(".crop").click()
    assert page.inner_text("#enlarged figcaption") == tile.locator("figcaption").inner_text()
    large, small = page.locator("#enlarged .crop"), tile.locator(".crop")
    assert large.bounding_box()["width"] > 1.9 * small.bounding_box()["width"]
    assert is_in_view(page, "#enlarged .position")
    assert not is_wider_than_the_screen(page)
    assert page.is_visible("#enlarged .detection")
    page.uncheck("#outlines")
    assert not page.is_visible("#enlarged .detection")
    page.click("#close")
    page.keyboard.press("Enter")  # the focus is back on the tile
    assert page.is_visible("#enlarged .detection")
    page.keyboard.press("Escape")
    assert not page.is_visible("#enlarged")


@pytest.mark.parametrize(
    ("iou_type", "said", "unsaid"),
    [("segm", "inaccurate mask", r"\bbox"), ("keypoints", "Precision at OKS 0.5", r"\bbox|IoU")],
)
def test_the_page_speaks_of_the_shape_that_was_scored(show, tmp_path, iou_type, said, unsaid):
    grey(tmp_path, "1.png", "2.png", size=(99, 99))
    text = show(html_report(scored(iou_type, ACROSS, images=tmp_path))).inner_text("main")
    assert said in text
    assert not re.findall(unsaid, text)
