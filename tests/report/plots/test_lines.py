import numpy as np
import pytest
from matplotlib.figure import Figure

from voc_eval import class_curves, evaluate
from voc_eval.curves import RankedList
from voc_eval.report.plots import plot_ap, plot_classes, plot_f1, plot_froc, plot_pr, plot_roc
from voc_eval.report.plots.style import thinned


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture
def ranked():
    return RankedList(range(20, 0, -1), [rank in (1, 3, 4, 7, 12) for rank in range(1, 21)])


def drawn(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def area(points):
    return (np.diff(points[:, 0]) * (points[1:, 1] + points[:-1, 1])).sum() / 2


def test_the_pr_plot_shows_what_each_figure_measures(ax, ranked):
    assert plot_pr(ranked.per_item, ax) is ax
    lines = drawn(ax)
    assert area(lines["raw"]) == pytest.approx(ranked.pr_auc)
    assert area(lines["envelope: AP 69.76"]) == pytest.approx(ranked.ap_all_point)
    assert lines["11 points: AP 72.51"][:, 1].mean() == pytest.approx(ranked.ap_11_point)


def test_roc_crosses_a_tie_in_a_straight_line(ax):
    plot_roc(RankedList([1, 1, 0], [1, 0, 0]).per_item, ax)
    assert drawn(ax)["ROC: AUC 75.00"].tolist() == [[0, 0], [0.5, 1], [1, 1]]


def test_the_f1_plot_marks_the_best_threshold(ax, ranked):
    lines = drawn(plot_f1(ranked.per_item, ax))
    assert lines["F1"][:, 1].max() == ranked.at(17).f1
    assert "threshold 17" in lines


def test_froc_ends_at_the_last_detection(ax, demo):
    result = evaluate(demo / "dataset", demo / "good")
    (line,) = plot_froc(class_curves(result)["ring"], ax).lines
    ring = result.classes["ring"]
    assert line.get_xydata()[-1] == pytest.approx([ring.fp / 60, ring.recall])


def test_bars_are_sorted_and_a_class_without_ap_comes_last(ax):
    plot_ap({"none": np.nan, "low": 0.2, "high": 0.6}, ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["high", "low", "none"]
    assert [bar.get_width() for bar in ax.patches] == [0.6, 0.2, 0]
    assert "mAP 40.00" in drawn(ax)


@pytest.mark.slow
def test_very_many_classes_stay_on_one_pair_of_axes(ranked):
    curves = {f"class {n}": ranked.per_item for n in range(1200)}
    tiles = plot_classes(curves, Figure().add_subplot())
    assert {text.get_text() for text in tiles.texts} == {*curves, "AP 69.8"}
    legend = plot_f1(curves, Figure().add_subplot()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["each of 1,200 classes"]
    bars = plot_ap({name: n / 1200 for n, name in enumerate(curves)}, Figure().add_subplot())
    assert bars.texts[0].get_text().startswith("Best\n99.9  class 1199")


def test_without_axes_a_new_figure_is_made(ranked):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    assert plot_roc(ranked.per_score).figure is pyplot.gcf()
    pyplot.close()


def test_a_long_line_is_thinned_without_changing_its_shape():
    x = np.linspace(0, 1, 200_000)
    points = thinned(x, x**2)
    assert len(points) < 10_000
    assert area(points) == pytest.approx(1 / 3, abs=1e-6)
