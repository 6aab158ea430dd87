"""Touch, the keyboard, typed values and links, in Chromium."""

from dataclasses import replace

import numpy as np
import pytest

import voc_eval
from tests.analysis import planted
from tests.analysis.planted import CAT, DOG, EMPTY_PLACE
from tests.report.page.test_in_browser import NAMES, cut_off, heading, texts
from voc_eval import html_report

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1280, "height": 800}}


def many(classes):
    """Each class has three objects, of which one is detected as the next class."""
    boxes = [(100 * n + 1, 1, 100 * n + 50, 50) for n in range(3 * classes)]
    objects = [(0, n // 3, box, False) for n, box in enumerate(boxes)]
    found = [(0, (n + 1) // 3 % classes, box, 0.5) for n, box in enumerate(boxes)]
    return planted.result_of(found, objects=objects, classes=[f"c{k}" for k in range(classes)])


def is_in_view(page, selector):
    """Whether the element's middle is on the screen, with nothing on top of it."""
    return page.locator(selector).evaluate("""element => {
        const { x, y, width, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")


def swipe(page, selector, across, down):
    page.locator(selector).evaluate("element => element.scrollIntoView({ block: 'center' })")
    box, session = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    x, y, before = (
        box["x"] + 0.8 * box["width"],
        box["y"] + box["height"] / 2,
        page.evaluate("scrollY"),
    )
    for step, event in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        at = [{"x": x + across * step / 8, "y": y + down * step / 8}] if step < 9 else []
        session.send("Input.dispatchTouchEvent", {"type": event, "touchPoints": at})
        page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("scrollY") - before


def type_in(page, field, text):
    page.fill(f"#typed [name={field}]", text)
    page.keyboard.press("Enter")
    return page.text_content("#answer")


@pytest.mark.parametrize("chart", ["#pr-chart", "#score-chart", "#threshold"])
def test_a_scroll_that_starts_on_a_chart_or_the_slider_leaves_the_cut_off(show, poor, chart):
    page = show(html_report(poor, gallery=False), **PHONE)
    before = cut_off(page)
    assert swipe(page, chart, -25, -150) > 50
    assert cut_off(page) == before


def test_a_tap_or_a_sideways_drag_moves_the_cut_off(show, poor):
    page = show(html_report(poor, gallery=False), **PHONE)
    page.locator("#score-chart text", has_text="0.8").tap()
    assert float(cut_off(page)[0]) == pytest.approx(0.8, abs=0.02)
    swipe(page, "#score-chart", -180, 5)
    assert float(cut_off(page)[0]) < 0.3


def test_a_tap_or_a_sideways_drag_moves_the_slider(show, poor):
    page = show(html_report(poor, gallery=False), **PHONE)
    page.locator("#track").tap()
    steps = int(page.get_attribute("#threshold", "max"))
    assert int(page.input_value("#threshold")) == pytest.approx(steps / 2, abs=2)
    before = cut_off(page)
    swipe(page, "#threshold", -0.7 * page.locator("#threshold").bounding_box()["width"], 3)
    assert int(page.input_value("#threshold")) == pytest.approx(steps / 10, abs=3)
    assert float(cut_off(page)[0]) < float(before[0])


def test_the_last_class_stays_above_the_footer_when_it_is_chosen(show):
    page = show(html_report(many(80)), **LAPTOP)
    page.locator("#class-card .tall").evaluate("frame => frame.scrollTop = 1e6")
    page.locator("#class-table").get_by_role("button", name="c79").click()
    row, footer = (page.locator(f"#class-table {s}").bounding_box() for s in (".current", "tfoot"))
    assert row["y"] + row["height"] <= footer["y"] + 1


def test_a_matrix_of_twenty_classes_shows_its_last_row(show):
    page = show(html_report(many(20)), **LAPTOP)
    page.click("nav [href='#confusion']")
    assert is_in_view(page, ".heat thead th >> nth=0")
    assert is_in_view(page, ".heat tbody th >> nth=-1")


def test_the_comparison_follows_the_class(show):
    page = show(html_report(many(80), many(80), resamples=100), **LAPTOP)
    page.locator("#comparison").evaluate("card => card.scrollIntoView()")
    page.select_option("#chooser", label="c70")
    assert texts(page, "#comparison .current th") == ["c70"]
    assert is_in_view(page, "#comparison .current th")


def test_an_undefined_interval_is_one_dash(show):
    result = planted.result_of(planted.perfect(), classes=["cat", "dog", "bird", "unseen"])
    page = show(html_report(result, result, resamples=100))
    assert texts(page, "#comparison tbody td.soft")[-2:] == ["+0.00 to +0.00", "-"]


def test_paper_gets_the_cut_off_without_its_controls(show, poor):
    page = show(html_report(poor, gallery=False))
    page.emulate_media(media="print")
    assert page.locator("input:visible, #best:visible").count() == 0
    assert page.is_visible("#at-score")


def test_on_a_phone_a_choice_shows(show):
    page = show(html_report(many(20)), **PHONE)
    page.select_option("#chooser", label="c3")
    assert is_in_view(page, "#curves .chosen")
    page.locator("#class-table").get_by_role("button", name="c18").tap()
    assert is_in_view(page, "#curves .chosen")
    assert is_in_view(page, "#pr-chart")
    page.locator("#errors").evaluate("card => card.scrollIntoView()")
    page.select_option("#chooser", label="c4")
    assert is_in_view(page, "#errors .chosen")  # the reader is left where something changes


@pytest.mark.parametrize("settings", [{}, PHONE], ids=["desktop", "phone"])
def test_a_large_matrix_follows_the_class_with_its_counts_and_headings(show, settings):
    page = show(html_report(many(80)), **settings)
    page.locator("#matrix .scroll").evaluate("frame => frame.scrollIntoView()")
    page.select_option("#chooser", label="c70")
    assert texts(page, ".heat th.crossed") == ["c70", "c70"]
    for part in ("thead th.crossed", "tbody th.crossed", "td.right.crossed"):
        assert is_in_view(page, f".heat {part}")
    cell = page.locator(".heat td.right.crossed")
    assert (cell.inner_text(), cell.evaluate("td => getComputedStyle(td).fontSize")) == (
        "2",
        "10px",
    )
    assert texts(page, "#pairs td") == ["c69", "c70", "1", "33.3", "c70", "c71", "1", "33.3"]
    assert texts(page, "#notes dd")[-1] == "c69 (1 c69 detected as c70)"
    page.select_option("#chooser", label="All classes")
    assert (page.locator(".crossed").count(), page.locator("#pairs tbody tr").count()) == (0, 10)


def test_a_class_without_a_row_in_the_matrix_is_said_to_have_none(show):
    page = show(html_report(many(110)))
    for name, has_row in ("c5", True), ("c90", False):
        page.select_option("#chooser", label=name)
        assert page.is_visible("#among-others") != has_row
        assert texts(page, "#pairs td").count(name) == 2


def test_the_class_table_is_one_stop_for_tab(show):
    page = show(html_report(many(80)))
    heading(page, "Best F1").focus()
    for key in ("Tab", "ArrowDown", "PageDown", "ArrowUp", "Enter", "ArrowDown", "Tab"):
        page.keyboard.press(key)
    assert page.input_value("#chooser") == "c9"
    assert page.evaluate("document.activeElement.id") == "threshold"


@pytest.mark.parametrize(
    ("hits", "false", "shown"), [(269, 30, "89.97"), (2699, 300, "89.997"), (9, 1, "90.00")]
)
def test_a_precision_never_reads_as_a_target_that_it_misses(show, hits, false, shown):
    objects = [(n % 60, CAT, (20 * n, 1, 20 * n + 9, 9), False) for n in range(hits)]
    rows = [(*row[:3], 0.5) for row in objects] + [(0, CAT, EMPTY_PLACE, 0.5)] * false
    page = show(html_report(planted.result_of(rows, objects=objects)))
    assert page.text_content("#at-precision") == shown
    assert ("No threshold reaches" in type_in(page, "precision", "90")) == (shown != "90.00")


def test_typed_values_get_the_librarys_answers_on_a_thinned_curve(show):
    rng = np.random.default_rng(0)
    objects = [(n % 60, CAT, (20 * n, 1, 20 * n + 9, 9), False) for n in range(1500)]
    rows = [(*row[:3], rng.beta(4, 2)) for row in objects[:1400]]
    rows += [(0, CAT, EMPTY_PLACE, score) for score in rng.beta(2, 4, 3000)]
    page = show(html_report(result := planted.result_of(rows, objects=objects)))
    page.select_option("#chooser", label="cat")
    assert int(page.get_attribute("#threshold", "max")) < 1000
    for field in ("precision", "recall"):
        for target in (50, 77.7, 90):
            best = voc_eval.choose_thresholds(result, **{field: target / 100}).classes["cat"]
            assert f"a {field} of {target}% or more" in type_in(page, field, str(target))
            assert cut_off(page)[:2] == [str(best.threshold), f"{best.counts.tp:,}"]
    for score in (0.07, 0.5, 0.83):
        counts = voc_eval.counts_at(result, score).classes["cat"]
        assert "no point" not in type_in(page, "score", str(score))
        assert cut_off(page)[1:3] == [f"{counts.tp:,}", f"{counts.fp:,}"]
    assert "no point for 0.4321" in type_in(page, "score", "0.4321")
    before = cut_off(page)
    for field, text in ("score", "7"), ("recall", "99"), ("precision", "-3"):
        assert "has not changed" in type_in(page, field, text)
        assert cut_off(page) == before
    page.click("#best")
    assert (page.input_value("[name=precision]"), page.text_content("#answer")) == ("", "")


def test_what_stricter_thresholds_cost_is_shown(show):
    rows = [
        (i, c, (b[0], b[1], b[2], b[3] + (b[3] - b[1]) // 3), s) for i, c, b, s in planted.perfect()
    ]
    page = show(html_report(result := planted.result_of(rows, "coco")))
    page.select_option("#chooser", label="cat")
    assert result.ap["cat"] == pytest.approx(0.6)
    assert page.text_content("#chosen-ap") == "AP 60.00, AP50 100.00"
    assert texts(page, "#errors b") == ["0.00"] * 6 + ["40.00"]


def test_a_cost_without_a_count_has_its_reason(show):
    rows = [(i, DOG if c == CAT and i < 20 else c, b, s) for i, c, b, s in planted.perfect()]
    page = show(html_report(planted.result_of(rows)))
    page.select_option("#chooser", label="cat")
    assert texts(page, "#errors td")[:3] == ["0", "20", "33.33"]
    assert "20 of its objects were detected as another class" in page.text_content("#reason")
    page.select_option("#chooser", label="bird")
    assert (page.text_content("#reason"), page.is_visible("#pairs .nothing")) == ("", True)


def test_the_chosen_class_survives_a_reload_and_can_be_linked_to(show, poor):
    names = [*NAMES[1:5], "a+b & c=50%#", "All classes"]
    pair = (replace(side, class_names=names) for side in (poor.truth, poor.detections))
    page = show(html_report(voc_eval.evaluate(*pair), gallery=False))
    plain, links = page.url, {}

    def chosen():
        return page.evaluate("document.getElementById('chooser').selectedIndex")

    for index in range(1, 7):
        page.select_option("#chooser", index=index)
        links[index] = page.url
        page.reload()
        assert chosen() == index
    page.click("nav [href='#evaluators']")
    page.wait_for_url(links[6])
    assert is_in_view(page, "#evaluators h2 >> nth=0")

    for link, index in (links[2], 2), (f"{plain}#class=%zz", 0), (links[5], 5):
        page.goto(link)
        page.locator(f"tr.current[data-panel='{index}']").wait_for()
    page.select_option("#chooser", index=0)
    assert page.url == plain
