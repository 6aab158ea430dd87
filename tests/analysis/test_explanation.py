import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import reference, scenes
from tests.cli.test_evaluate import run
from tests.effort import rounds, some
from tests.scenes import GENERAL
from voc_eval import (
    InputError,
    Protocol,
    evaluate,
    explain,
    load_detections,
    load_ground_truth,
)
from voc_eval.analysis.explain import search
from voc_eval.analysis.explain.ties import tie_range
from voc_eval.analysis.explain.variants import Variants
from voc_eval.report.explanation import blocks, flags
from voc_eval.report.render import as_text


@pytest.fixture(scope="module")
def inputs(demo):
    truth = load_ground_truth(demo / "dataset")
    return truth, load_detections(demo / "poor", truth)


@pytest.fixture(scope="module")
def result(inputs):
    return evaluate(*inputs, "voc2007")


def words(explanation):
    return " ".join(as_text(blocks(explanation)).split())


@pytest.mark.parametrize("base", ["voc2007", "coco"])
def test_every_figure_is_what_evaluate_gives(inputs, base):
    explanation = explain(evaluate(*inputs, base))
    iou = "0.5:0.95" if base == "coco" else 0.5
    names = GENERAL.keys() - {"lvis", "open-images", "dota"}  # these need other data
    direct = {name: evaluate(*inputs, name, iou=iou).map for name in names}
    assert explanation.evaluators == pytest.approx(direct, abs=1e-14)
    for effect in explanation.rules:
        changed = evaluate(*inputs, base, **{effect.rule: effect.value})
        assert effect.map == pytest.approx(changed.map, abs=1e-14)
    sizes = [abs(effect.change) for effect in explanation.rules]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] > 0.01


@pytest.mark.parametrize("name", some(sorted(GENERAL.keys() - {"lvis", "open-images", "dota"})))
def test_a_run_at_many_thresholds_answers_for_one(inputs, result, name):
    variants = Variants(result)
    variants.map(Protocol.named(name, iou="0.3,0.5,0.75"))
    for iou in (0.5, 0.75, 0.6):
        alone = evaluate(*inputs, name, iou=iou)
        assert variants.map(alone.protocol) == pytest.approx(alone.map, abs=1e-14)


@pytest.mark.parametrize(
    "rules",
    some(
        [
            {"pad": 0},
            {"protocol": "ultralytics-8.3"},
            {"protocol": "coco"},
            {"difficult": "count", "ap": "101-point"},
            {"difficult": "drop", "gt_offset": -1, "ap": "trapezoid"},
        ]
    ),
    ids=flags,
)
def test_planted_rules_are_found_from_per_class_figures(inputs, result, rules):
    wanted = evaluate(*inputs, **{"protocol": "voc2007", **rules}).ap
    matches = explain(result, wanted).matches
    assert len(matches[0]) <= len(rules)
    for match in matches:
        again = evaluate(*inputs, **{"protocol": "voc2007", **match})
        assert again.ap == pytest.approx(wanted, abs=1e-12)


def test_a_search_that_cannot_try_everything_starts_with_the_likeliest(inputs, result, monkeypatch):
    monkeypatch.setattr(search, "_BUDGETS", [1_000_000] * 3)
    rules = {"difficult": "count", "pad": 0}
    found = explain(result, evaluate(*inputs, "voc2007", **rules).ap)
    assert found.search.complete_up_to == 1
    assert found.matches[0] == rules


def test_a_number_is_matched_at_the_digits_given(inputs, result, monkeypatch):
    monkeypatch.setattr(search, "_BUDGETS", [])
    wanted = evaluate(*inputs, "voc2007", difficult="count").map
    for target in (f"{100 * wanted:.3f}", f"{wanted:.5f}", f"{100 * wanted:.3f} %", wanted):
        assert explain(result, target).matches[0] == {"difficult": "count"}
    assert {"difficult": "count"} not in explain(result, f"{wanted + 1e-5:.5f}").matches


def test_several_matches_are_announced(result):
    explanation = explain(result, f"{100 * result.map:.1f}")
    assert explanation.matches[0] == {}
    assert {"protocol": "py-faster-rcnn"} in explanation.matches
    assert f"simplest of {len(explanation.matches)} matches" in words(explanation)


def test_without_a_match_the_nearest_are_shown(result, monkeypatch):
    monkeypatch.setattr(search, "_BUDGETS", [1_000_000] * 3)
    explanation = explain(result, "99.9")
    distances = [each.distance for each in explanation.search.nearest]
    assert (explanation.matches, distances) == ([], sorted(distances))
    assert distances[0] == pytest.approx(0.999 - explanation.search.nearest[0].map)
    assert "Nothing gives mAP 99.9" in words(explanation)


FILES = {
    "plain.json": lambda ap: json.dumps({**ap, "mAP": 0.1}),
    "report.json": lambda ap: json.dumps({"classes": {k: {"ap": v} for k, v in ap.items()}}),
    "long.csv": lambda ap: "AP,Class\n" + "".join(f"{v:.6f},{k}\n" for k, v in ap.items()),
    "bare.csv": lambda ap: "".join(f"{k};{100 * v:.3f}\n" for k, v in ap.items()).replace(".", ","),
    "row.csv": lambda ap: (
        f"Method,{','.join(ap).title()}\nours,{','.join(f'{100 * v:.3f}' for v in ap.values())}"
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_per_class_files_use_only_the_classes_with_results(inputs, result, tmp_path, name):
    figures = {**evaluate(*inputs, "voc2007", pad=0).ap, "zebra": 0.5}
    (tmp_path / name).write_text(FILES[name](figures))
    explanation = explain(result, tmp_path / name)
    assert explanation.matches[0] == {"pad": 0}
    assert [example.lower() for example in explanation.warnings[-1].examples] == ["zebra"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"star": 0.5,', "line 1: the JSON is damaged"),
        ('{"zebra": 0.5}', "no AP for any class"),
        ("class,ap\nstar,0.5\nring,high\n", "line 3: ring is 'high'"),
        ("class,ap\nstar,0.5\nstar,0.6\n", "twice"),
        ("star,ring\n0.5,0.6\n0.7,0.8\n", "2 rows"),
    ],
)
def test_a_bad_target_file_is_refused(result, tmp_path, text, message):
    (tmp_path / "target").write_text(text)
    with pytest.raises(InputError, match=message):
        explain(result, tmp_path / "target")


@pytest.mark.parametrize("target", ["721", "-3", "nan", "missing.json", "x" * 300], ids=len)
def test_a_bad_target_is_refused(result, target):
    with pytest.raises(InputError, match=target[:9]):
        explain(result, target)


_SPOTS = [(1, 1, 9, 9), (21, 1, 29, 9), (41, 1, 49, 9)]
_tied = st.tuples(
    st.just(0),
    st.just(0),
    st.sampled_from([*_SPOTS, (70, 70, 80, 80)]),
    st.sampled_from([0.5, 0.5, 0.9]),
)


@settings(max_examples=rounds(60))
@given(st.lists(_tied, max_size=6), st.booleans(), st.sampled_from(["11-point", "all-point"]))
def test_the_tie_range_is_the_range_over_every_order(found, difficult, rule):
    objects = [(0, 0, box, difficult and box is _SPOTS[2]) for box in _SPOTS]
    figures = []
    for order in set(itertools.permutations(found)):
        labelled, wanted = reference.label(objects, order, 0, 0.5, Protocol())
        figures.append(reference.average_precision([row[1] for row in labelled], wanted, rule))
    ties = tie_range(evaluate(*scenes.build(objects, found), ap=rule))
    assert ties.exact
    assert (ties.low, ties.high) == pytest.approx((min(figures), max(figures)), abs=1e-14)


def test_the_command_prints_options_that_give_the_target(demo, inputs):
    paths = demo / "dataset", demo / "poor"
    wanted = evaluate(*inputs, difficult="count", pad=0).map
    report = json.loads(run("explain", *paths, "--target", wanted, "--json", "-").stdout)
    assert {"schema", "warnings", "evaluators", "rules", "tie_range"} < report.keys()
    assert report["rules"][0].keys() >= {"rule", "value", "map"}
    again = run("evaluate", *paths, *flags(report["matches"][0]).split(), "--json", "-")
    assert json.loads(again.stdout)["map"] == pytest.approx(wanted, abs=1e-12)
    assert max(map(len, run("explain", *paths).stdout.splitlines()[3:])) <= 80


def test_lost_trailing_zeros_do_not_loosen_a_target(result, monkeypatch):
    monkeypatch.setattr(search, "_BUDGETS", [])
    figures = {name: round(ap, 4) for name, ap in result.ap.items()}
    assert explain(result, figures).matches[0] == {}
    assert not explain(result, {**figures, "star": round(figures["star"], 1)}).matches
    assert explain(result, "1").warnings[-1].kind == "coarse-target"


def test_under_coco_the_inclusive_pixel_is_not_put_down_to_arithmetic(inputs):
    rules = explain(evaluate(*inputs, "coco", iou=0.5)).rules
    assert {e.rule for e in rules if abs(e.change) > 1e-6} & {"arithmetic", "width_height"} == {
        "width_height"
    }


def test_empty_inputs_can_be_explained(monkeypatch):
    monkeypatch.setattr(search, "_BUDGETS", [50_000])
    explanation = explain(evaluate(*scenes.build([], [], images=[], classes=[])), "50")
    assert "Nothing gives" in words(explanation)


def test_the_target_is_read_in_the_encoding_given(demo, tmp_path):
    (target := tmp_path / "t.csv").write_bytes("class,ap\nstar,86.58\ncafé,1\n".encode("cp1252"))
    done = run("explain", demo / "dataset", demo / "good", "--target", target, "--encoding=cp1252")
    assert done.returncode == 0, done.stderr
