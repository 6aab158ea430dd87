"""From a result to a decision: cut-offs on another set, calibration, and results in Python."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

import voc_eval
from tests.test_defaults import run, write
from voc_eval import Detections, GroundTruth, InputError, Outcome, diagnose, evaluate
from voc_eval.report.plots.figures import figure_of

pytestmark = pytest.mark.filterwarnings("ignore::voc_eval.InputWarning")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def good(demo):
    return evaluate(demo / "dataset", demo / "good")


@pytest.fixture(scope="module")
def poor(demo):
    return evaluate(demo / "dataset", demo / "poor")


def test_stored_cut_offs_give_each_class_its_own(demo, good, poor):
    run("thresholds", demo / "dataset", demo / "good", "--precision", 0.9, "--json", "t.json")
    chosen = voc_eval.choose_thresholds(good, precision=0.9).classes
    assert voc_eval.counts_at(good, "t.json").classes == {n: c.counts for n, c in chosen.items()}
    other = [demo / "dataset", demo / "poor", "--score-threshold", "t.json", "--json", "-"]
    report, found = json.loads(run("diagnose", *other).stdout), poor.detections
    least = np.array([choice.threshold for choice in chosen.values()])[found.label]
    judged = (found.score >= least) & (poor.matches().outcome != Outcome.IGNORED)
    assert np.sum(report["confusion"]["matrix"], axis=0)[:-1].sum() == judged.sum()
    assert repr(chosen["star"].threshold) in run("evaluate", *other[:-2]).stdout
    assert "each class's" in run("show", *other[:-2], "-o", "shown", "--worst", 1).stdout


def test_a_class_without_a_cut_off_keeps_nothing_and_an_unlisted_one_is_refused(good):
    report = voc_eval.choose_thresholds(good).to_dict()
    report["classes"]["star"]["threshold"] = None
    write("t.json", report)
    assert voc_eval.counts_at(good, "t.json").classes["star"].tp == 0
    del report["classes"]["ring"]
    for content, words in (
        (report, "no threshold for 'ring'"),
        (good.to_dict(), "not a JSON report"),
    ):
        write("t.json", content)
        with pytest.raises(InputError, match=words):
            voc_eval.counts_at(good, "t.json")


@pytest.mark.parametrize(
    ("goal", "label"),
    [({"precision": 0.9}, "Precision"), ({"fppi": 0.5}, "False positives"), ({}, "F1")],
)
def test_the_plot_of_thresholds_shows_the_goal(good, goal, label):
    chosen = voc_eval.choose_thresholds(good, **goal)
    (ax,) = figure_of(good, "goal", chosen=chosen).axes
    assert ax.get_ylabel().startswith(label)
    levels = [line.get_ydata()[0] for line in ax.lines if line.get_label() == "goal"]
    assert levels == list(goal.values())


def test_calibration_is_that_of_scikit_learn(poor):
    outcome = poor.matches().outcome
    judged = outcome != Outcome.IGNORED
    hit, score = outcome[judged] == Outcome.TRUE_POSITIVE, poor.detections.score[judged]
    # Its bins include their upper edge, and ours the lower.
    precision, mean = calibration_curve(hit, np.nextafter(score + 1e-12, 2), n_bins=10)
    ours = diagnose(poor).to_dict()["calibration"]
    filled = [one for one in ours["bins"] if one["count"]]
    assert [one["precision"] for one in filled] == pytest.approx(precision)
    assert [one["score"] for one in filled] == pytest.approx(mean)
    weights = [one["count"] for one in filled]
    assert ours["ece"] == pytest.approx(np.average(abs(precision - mean), weights=weights))


def test_scores_on_an_edge_and_scores_that_are_no_probabilities():
    def calibration(score):
        both = {"image_ids": "abc", "class_names": ["cat"], "image": [0, 1, 2], "label": [0] * 3}
        both["boxes"] = [[10, 10, 50, 50]] * 3
        return diagnose(evaluate(GroundTruth(**both), Detections(**both, score=score))).calibration

    assert [one.count for one in calibration([0, 0.3, 1]).bins] == [1, 0, 0, 1, 0, 0, 0, 0, 0, 1]
    assert math.isnan(calibration([0, 30, 90]).ece)


def test_diagnose_draws_its_plots_and_lists_every_image(demo, poor):
    plots = [f"--plot={kind}={kind}.svg" for kind in ("errors", "confusion", "calibration")]
    done = run("diagnose", demo / "dataset", demo / "poor", *plots, "--images-csv", "-")
    rows, found = list(csv.DictReader(done.stdout.splitlines())), diagnose(poor)
    assert sorted(row["image"] for row in rows) == sorted(poor.truth.image_ids)
    assert sum(int(row["true_positives"]) for row in rows) == found.confusion.matrix.trace()
    assert f"{100 * found.errors['location'].cost:.2f}" in Path("errors.svg").read_text()
    assert f">{found.confusion.matrix[0, 0]}<" in Path("confusion.svg").read_text()
    assert f"ECE {100 * found.calibration.ece:.2f}" in Path("calibration.svg").read_text()


def test_rank_takes_results(demo, good, poor):
    from_files = voc_eval.rank(demo / "dataset", [demo / "good", demo / "poor"], resamples=100)
    assert voc_eval.rank([poor, good], resamples=100).to_dict() == from_files.to_dict()
    assert voc_eval.rank({"new": good, "old": poor}, resamples=100).verdict == "new beats old."
    with pytest.raises(InputError, match="different rules"):
        voc_eval.rank([good, evaluate(demo / "dataset", demo / "poor", "voc2007")])
    with pytest.raises(TypeError, match=r"rank\(results\)"):
        voc_eval.rank(demo / "dataset", [good, poor])


@pytest.mark.parametrize("name", ["diagnose", "compare", "explain", "choose_thresholds"])
def test_paths_in_the_place_of_a_result_are_told_what_to_pass(name):
    with pytest.raises(TypeError, match=r"voc_eval\.evaluate"):
        getattr(voc_eval, name)("gt", "det", "other")


def test_lists_of_dicts_are_pointed_to_the_metric():
    with pytest.raises(InputError, match="MeanAveragePrecision"):
        evaluate([{"boxes": [[1, 2, 3, 4]], "labels": [0]}], [{"boxes": [], "scores": []}])


def test_every_result_is_short_in_a_list_and_a_table_when_shown(demo, good, poor):
    masks = demo.with_name("segmentation")
    for result in (
        good,
        voc_eval.confidence_intervals(good, resamples=100),
        voc_eval.compare(poor, good, resamples=100),
        voc_eval.rank([poor, good], resamples=100),
        voc_eval.counts_at(good, 0.5),
        voc_eval.choose_thresholds(good),
        voc_eval.check_gates(good, fail_under=70),
        diagnose(good),
        voc_eval.explain(good),
        voc_eval.curves.RankedList([0.9, 0.1], [1, 0]),
        voc_eval.curves.classify(demo / "dataset", demo / "classifier"),
        voc_eval.segment(masks, masks / "results"),
    ):
        assert len(repr(result)) < 200
        assert "\n-----" in str(result)
        assert "<table" in result._repr_html_()
