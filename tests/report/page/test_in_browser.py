"""The page as a reader uses it, in Chromium."""

import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import voc_eval
from tests import scenes
from tests.analysis import planted
from voc_eval import html_report

NAMES = [
    "<script>",
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "{{ 7 * 7 }} &amp; <!--",
    "猫 قطة 🐈",
    "W" * 300,
]


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def class_order(page):
    return texts(page, "#class-table tbody th")


def heading(page, title):
    return page.locator("#class-table thead").get_by_role("button", name=title)


def cut_off(page):
    return [page.text_content(f"#at-{name}") for name in ("score", "tp", "fp", "fn")]


def is_wider_than_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_sorting(show, poor):
    page = show(html_report(poor))
    best_first = sorted(poor.ap, key=poor.ap.get, reverse=True)
    assert class_order(page) == list(poor.ap) != best_first
    heading(page, "AP").click()
    assert class_order(page) == best_first
    heading(page, "AP").click()
    assert class_order(page) == best_first[::-1]
    heading(page, "Class").click()
    assert class_order(page) == sorted(poor.ap)
    assert texts(page, "#class-table [aria-sort=ascending]") == ["Class"]


def test_values_sort_as_numbers_and_the_undefined_come_last(show):
    names = ["none", "class 10", "class 9"]
    objects = [(0, 1, (1, 1, 9, 9), False)] * 1000 + [(0, 2, (1, 1, 9, 9), False)] * 9
    page = show(html_report(planted.result_of([], objects=objects, classes=names)))
    heading(page, "Objects").click()
    assert class_order(page) == ["class 10", "class 9", "none"]
    for _ in range(2):
        heading(page, "AP").click()
        assert class_order(page)[-1] == "none"
    heading(page, "Class").click()
    assert class_order(page) == ["class 9", "class 10", "none"]


def test_choosing_a_class_shows_its_values(show, poor):
    page = show(html_report(poor))
    overall = page.inner_html("#pr-chart")
    heading(page, "AP").click()  # rows have moved, and must still lead to their own class
    page.locator("#class-table").get_by_role("button", name="ring").click()

    assert set(texts(page, ".chosen")) == {page.input_value("#chooser")} == {"ring"}
    assert page.text_content("#chosen-ap") == f"AP {100 * poor.ap['ring']:.2f}"
    assert page.inner_html("#pr-chart") != overall
    errors = voc_eval.diagnose(poor).classes["ring"].errors.values()
    expected = [
        text for e in errors for text in (str(e.count), str(e.misses), f"{100 * e.cost:.2f}")
    ]
    assert texts(page, "#errors tbody td") == expected
    best = voc_eval.choose_thresholds(poor).classes["ring"]
    values = best.threshold, best.counts.tp, best.counts.fp, best.counts.fn
    assert cut_off(page) == list(map(str, values))
    assert set(texts(page, ".shelf figure:visible b")) == {"ring"}

    page.select_option("#chooser", label="All classes")
    assert page.inner_html("#pr-chart") == overall
    assert page.locator("#false-positives figure:visible").count() == 12


def test_the_keyboard_reaches_classes_and_thresholds(show, poor):
    page = show(html_report(poor))
    heading(page, "Best F1").focus()
    for key in ("Tab", "Home", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.input_value("#chooser") == "diamond"
    best, seen = cut_off(page), set()
    page.focus("#threshold")
    for key in ("Home", "ArrowRight", "End", "ArrowLeft"):
        page.keyboard.press(key)
        score, *shown = cut_off(page)
        counts = voc_eval.counts_at(poor, float(score)).classes["diamond"]
        assert shown == [str(counts.tp), str(counts.fp), str(counts.fn)]
        assert page.text_content("#at-f1") == f"{100 * counts.f1:.2f}"
        seen.add(score)
    assert len(seen) == 4
    page.click("#best")
    assert cut_off(page) == best


def test_a_click_on_a_chart_moves_the_threshold(show, poor):
    page = show(html_report(poor))
    page.locator("#score-chart text", has_text="0.8").click()
    assert float(cut_off(page)[0]) == pytest.approx(0.8, abs=0.02)


def test_faint_lines_are_explained_where_they_are_drawn(show, poor, good):
    for page, lines in (show(html_report(poor)), 6), (show(html_report(poor, good)), 0):
        assert page.locator("#pr-chart .faint").count() == lines
        assert page.is_visible("#faint") == bool(lines)


def test_on_a_phone_a_figure_stays_beside_its_name(show, poor):
    page = show(html_report(poor), viewport={"width": 390, "height": 700})
    names, values = (
        [entry.bounding_box()["y"] for entry in page.locator(f"#notes {tag}").all()]
        for tag in ("dt", "dd")
    )
    assert (len(names), names) == (3, values)


def test_names_stay_text(show, poor, good):
    ids = [f"<b id=x>{image}" for image in poor.truth.image_ids]
    tables = {"class_names": NAMES, "image_ids": ids, "source": NAMES[1]}
    truth = replace(poor.truth, **tables, warnings=(voc_eval.Notice("odd", NAMES[2]),))
    a, b = (voc_eval.evaluate(truth, replace(r.detections, **tables)) for r in (poor, good))
    page = show(html_report(a, b), viewport={"width": 360, "height": 700})

    assert class_order(page) == texts(page, "#comparison tbody th") == NAMES
    assert texts(page, ".heat tbody th")[:-1] == NAMES
    assert NAMES[2] in texts(page, "#warnings li")
    for index, name in enumerate(NAMES, 1):
        page.select_option("#chooser", index=index)
        assert set(texts(page, ".chosen")) == set(texts(page, "figure:visible b")) == {name}
        assert not is_wider_than_the_screen(page)
    assert "<b id=x>0000" in page.text_content("#misses")
    assert page.locator("#x, [onerror]").count() == 0
    assert page.locator("script").count() == 2


def test_the_policy_lets_no_other_script_run(browser, poor, tmp_path):
    html = html_report(poor).html.replace("<main>", "<main><script>ran = true</script>")
    (path := tmp_path / "report.html").write_text(html)
    page = browser.new_page()
    page.goto(path.as_uri())
    assert page.evaluate("typeof ran") == "undefined"
    assert page.is_visible("#pr-chart")


def test_a_second_model_adds_the_comparison(show, poor, good):
    page, found = show(html_report(poor, good, seed=4)), voc_eval.compare(poor, good, seed=4)
    assert page.text_content(".lead") == found.verdict
    low, high = 100 * found.difference.low, 100 * found.difference.high
    assert f"{low:+.2f} to {high:+.2f}" in texts(page, "#comparison tfoot td")
    page.locator("#comparison").get_by_role("button", name="B \N{MINUS SIGN} A").click()
    gains = {name: row.map for name, row in found.classes.items()}
    assert texts(page, "#comparison tbody th") == sorted(gains, key=gains.get, reverse=True)
    assert page.locator("#pr-chart .b").count() == 1


def test_a_box_is_drawn_on_its_object(show, tmp_path):
    image = Image.new("RGB", (900, 200), "black")  # of another shape than its frame on the page
    image.paste("white", (700, 20, 880, 180))
    image.save(tmp_path / "1.png")
    truth, nothing = scenes.build([(0, 0, (701, 21, 880, 180), False)], [], images=["1"])
    page = show(html_report(voc_eval.evaluate(replace(truth, image_folder=tmp_path), nothing)))
    frame = page.locator(".crop")
    frame.scroll_into_view_if_needed()
    box, place = page.locator("rect.object").bounding_box(), frame.bounding_box()
    shot = frame.screenshot(style="svg { display: none } .crop { background: black }")
    rows, columns = np.nonzero(np.asarray(Image.open(io.BytesIO(shot)).convert("L")) > 250)
    # The page shows in the rounded corners, and along an edge that falls between two pixels.
    inner = (abs(rows - place["height"] / 2) < 9) & (columns > 1) & (columns < place["width"] - 2)
    left = box["x"] - place["x"]
    assert columns[inner].min() == pytest.approx(left, abs=3)
    assert columns[inner].max() == pytest.approx(left + box["width"], abs=3)


def _one_box_each(classes, score=0.5):
    objects = [(k % 60, k, (1, 1, 50, 50), False) for k in range(classes)]
    found = [(k % 60, k // 2, (1, 1, 50, 50), score) for k in range(classes)]
    return planted.result_of(found, objects=objects, classes=[f"c{k}" for k in range(classes)])


EXTREMES = {
    "no detections": lambda: planted.result_of([]),
    "no objects": lambda: planted.result_of(planted.perfect(), objects=[]),
    "no classes": lambda: planted.result_of([], objects=[], classes=[]),
    "no errors": lambda: planted.result_of(planted.perfect(), "coco"),
    "one class": lambda: _one_box_each(1),
    "80 classes": lambda: _one_box_each(80, score=-7e5),
    "150 classes": lambda: _one_box_each(150, score=1e308),
}


@pytest.mark.parametrize("case", EXTREMES)
def test_extreme_inputs(show, case):
    result = EXTREMES[case]()
    page = show(html_report(result, result, resamples=100), viewport={"width": 360, "height": 700})
    for index in sorted({0, min(1, len(result.ap)), len(result.ap)}):
        page.select_option("#chooser", index=index)
        assert not {"nan", "NaN", "None", "null"} & {*page.inner_text("main").split()}
        assert not re.search("NaN|undefined", page.inner_html("#classes"))
        assert not is_wider_than_the_screen(page)


def test_the_tables_need_no_script(show, poor):
    page = show(html_report(poor), java_script_enabled=False)
    assert page.inner_text("#map") == f"{100 * poor.map:.2f}"
    assert all(map(page.is_visible, ["#class-table", "#errors", ".heat", "#misses img >> nth=0"]))
    assert not page.is_visible("#curves")


def test_the_chosen_class_comes_into_view(show):
    page = show(html_report(_one_box_each(80)), viewport={"width": 360, "height": 500})
    page.select_option("#chooser", label="c70")
    frame, row = (page.locator(f"#class-card {s}").bounding_box() for s in (".tall", ".current"))
    assert frame["y"] < row["y"] < frame["y"] + frame["height"] - 2 * row["height"]
    page.locator("#class-card .current").dispatch_event("click")
    assert 0 < page.locator("#pr-chart").bounding_box()["y"] < 500


def test_paper_gets_every_class_on_white(show):
    page = show(html_report(_one_box_each(80)), color_scheme="dark")
    table = page.locator("#class-card")

    def state():
        cut = "card => card.offsetHeight < card.querySelector('table').offsetHeight"
        return table.evaluate(cut), table.evaluate("card => getComputedStyle(card).backgroundColor")

    assert state() == (True, "rgb(24, 30, 39)")
    page.emulate_media(media="print")
    assert state() == (False, "rgb(255, 255, 255)")
