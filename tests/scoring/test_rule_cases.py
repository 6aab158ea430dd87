"""Every preset against what its original evaluator gave on the cases in fixtures/rules."""

import json
import math
from pathlib import Path

import pytest

from voc_eval import InputError, evaluate, explain

CASES = sorted(path.parent for path in Path(__file__).parents[2].glob("fixtures/rules/*/test.txt"))
AP_RULES = {"11": "11-point", "all": "all-point", "101": None}
ORIGINALS = {
    "devkit2007": {"protocol": "voc2007"},
    "devkit2007-colon-vector": {"protocol": "voc2007", "recall_grid": "two-ended"},
    "devkit2012": {"protocol": "voc2012"},
    "cartucho-no-flag": {"protocol": "cartucho", "difficult": "count"},
    "pycocotools": {"protocol": "coco"},
    "ultralytics-8.4": {"protocol": "ultralytics"},
    "ultralytics-8.3.0": {"protocol": "ultralytics-8.3"},
}


def run(case, **options):
    return evaluate(case / "Annotations", case / "results", image_set=case / "test.txt", **options)


@pytest.mark.parametrize(
    "case", [c for c in CASES if "unknown" not in c.name], ids=lambda c: c.name
)
def test_presets_give_the_figures_of_their_originals(case):
    compared = 0
    for original, by_rule in json.loads((case / "expected.json").read_text())["expected"].items():
        for rule, figures in by_rule.items():
            options = ORIGINALS.get(original, {"protocol": original})
            result = run(case, iou=0.5, ap=AP_RULES[rule], **options)
            got = {name: row.ap for name, row in result.classes.items() if row.objects}
            got["__mean__"] = result.map * (100 if original == "detectron2" else 1)
            if -1 in figures.values() and original == "ssd.pytorch":
                del got["__mean__"]  # it averages its sentinel in
            for name, value in got.items():
                wanted = figures.get(name)
                if isinstance(wanted, float) and wanted != -1:
                    tolerance = 1e-6 if original.startswith(("mmdet", "ultra")) else 1e-12
                    assert value == pytest.approx(wanted, abs=tolerance), (original, rule, name)
                    compared += 1
    assert compared >= 30


def named(prefix):
    (case,) = (case for case in CASES if case.name.startswith(prefix))
    return case


def test_a_detection_on_an_unknown_image_is_refused():
    with pytest.raises(InputError, match="000009"):
        run(named("23"))


@pytest.mark.parametrize(
    ("rules", "dog", "mean"),
    [
        ({"protocol": "voc2012"}, math.nan, 1.0),
        ({"protocol": "voc2012", "no_gt": "zero"}, 0.0, 0.5),
        ({"protocol": "py-faster-rcnn"}, 0.0, 0.5),
        ({"protocol": "py-faster-rcnn", "ap": "all-point"}, math.nan, math.nan),
    ],
)
def test_a_class_without_objects_follows_its_rule_and_is_named(rules, dog, mean):
    result = run(named("20"), **rules)
    assert (result.ap["dog"], result.map) == pytest.approx((dog, mean), nan_ok=True)
    assert ("dog",) in [notice.examples for notice in result.warnings]


@pytest.mark.parametrize(
    ("case", "preset"), [("14", "voc2007"), ("14", "cartucho"), ("21", "ssd.pytorch")]
)
def test_where_the_original_fails_the_defined_value_is_given(case, preset):
    assert min(run(named(case), protocol=preset).ap.values()) == 0


def test_explain_alone_says_when_the_recall_grid_matters():
    def kinds(case, **rules):
        result = run(named(case), protocol="voc2007", **rules)
        assert "recall-grid" not in [notice.kind for notice in result.warnings]
        return [notice.kind for notice in explain(result).warnings]

    assert "recall-grid" in kinds("08", iou="0.5,0.75")
    assert "recall-grid" in kinds("08")
    assert "recall-grid" not in kinds("07")
    assert run(named("07"), protocol="voc2007", recall_grid="exact").map == pytest.approx(4 / 11)
