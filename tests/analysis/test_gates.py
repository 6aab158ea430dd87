import doctest
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests import scenes
from voc_eval import InputError, check_gates, evaluate, load_detections, load_ground_truth
from voc_eval.analysis import gates
from voc_eval.analysis.compare import compare, evaluate_both

FIRST_RELEASE = Path(__file__).with_name("released") / "demo-good.json"


@pytest.fixture(scope="module")
def truth(demo):
    return load_ground_truth(demo / "dataset")


@pytest.fixture(scope="module")
def good(demo, truth):
    return evaluate(truth, load_detections(demo / "good", truth))


@pytest.fixture(scope="module")
def poor(demo, truth):
    return evaluate(truth, demo / "poor")


def test_the_example():
    assert doctest.testmod(gates) == (0, 6)


def test_the_floor_is_exact_and_its_message_shows_enough_digits(good):
    assert check_gates(good, fail_under=100 * good.map)
    (gate,) = check_gates(good, fail_under=82.6).checks
    assert (f"{100 * good.map:.2f}", gate.passed) == ("82.60", False)
    assert float(gate.message.split()[1]) < 82.6


def test_a_fraction_for_a_percentage_is_refused(good):
    with pytest.raises(InputError, match=r"give --fail-under 90\.") as refused:
        check_gates(good, fail_under=0.9)
    assert refused.value.kind == "bad-option"
    assert all(check_gates(good, fail_under=floor) for floor in (0, 1))


@pytest.mark.parametrize("limits", [{"fail_under": np.nan}, {"fail_under": -1}, {"max_drop": 1}])
def test_limits_that_cannot_be_held_to(good, limits):
    with pytest.raises(InputError):
        check_gates(good, **limits)


def test_a_drop_is_in_points(good, poor):
    drop = 100 * (good.map - poor.map)
    assert check_gates(poor, baseline=good, max_drop=drop)
    assert not check_gates(poor, baseline=good, max_drop=drop - 0.001)
    assert not check_gates(poor, baseline=good.to_dict())
    assert check_gates(good, baseline=poor)


def test_an_undefined_map_passes_nothing():
    box = (0, 0, (1, 1, 9, 9))
    truth, found = scenes.build([(*box, False)], [(*box, 0.5), (0, 1, box[2], 0.5)])
    before, now = (evaluate(truth, d, no_gt="natural") for d in (found._take(np.arange(1)), found))
    checks = check_gates(now, fail_under=0, baseline=before, max_drop=100).checks
    assert [gate.passed for gate in checks] == [False, False]
    with pytest.raises(InputError, match="baseline has an undefined mAP"):
        check_gates(before, baseline=now)


def test_a_report_of_the_first_release(good, poor):
    assert (
        "only the counts of its ground truth"
        in check_gates(good, baseline=FIRST_RELEASE, strict=True).checks[0].message
    )
    assert check_gates(good, baseline=FIRST_RELEASE, strict=True)
    assert not check_gates(poor, baseline=FIRST_RELEASE, max_drop=1)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"protocol": "voc2007"}, "under voc2012, and this run under voc2007"),
        ({"pad": 0}, "pad was 1, and is 0"),
        ({"min_score": 0.1}, "min-score"),  # a rule that the first release lacked
        ({"only_classes": "star"}, "only-classes"),
        ({"image_set": ["000001"], "unknown_images": "skip"}, "had 60 images"),
        ({"rename": "star=sun"}, "32 objects of 'star'"),
    ],
)
def test_another_measurement_is_refused(demo, good, old, options, cause):
    other = evaluate(demo / "dataset", demo / "good", **options)
    with pytest.raises(InputError, match=cause):
        check_gates(other, baseline=FIRST_RELEASE if old else good)


@pytest.mark.parametrize("column", ["boxes", "image"])
def test_the_digest_finds_what_counts_do_not(truth, good, column):
    values = getattr(truth, column).copy()
    values[0] += 1
    changed = evaluate(replace(truth, **{column: values}), good.detections)
    with pytest.raises(InputError, match="the same numbers of images and objects, but they differ"):
        check_gates(changed, baseline=good)


def test_the_digest_knows_shapes_and_image_labels(demo):
    def digest(truth, detections, protocol):
        result = evaluate(truth, detections, protocol, accept="no-image-labels")
        return result.to_dict()["inputs"]["ground_truth_digest"]

    folder = demo.with_name("family") / "dota-05-difficult"
    dota = evaluate(folder / "labelTxt", folder / "results", "dota")
    turned = replace(dota.truth, shapes=dota.truth.shapes.take(np.arange(len(dota.truth))[::-1]))
    assert digest(turned, dota.detections, "dota") != digest(dota.truth, dota.detections, "dota")
    folder = demo.with_name("family") / "oi-06-verified-labels"
    both = [load_ground_truth(folder / "boxes.csv", image_labels=folder / "labels.csv")]
    both.append(replace(both[0], _labels=both[0]._labels._replace(checked=())))
    assert len({digest(truth, folder / "predictions.csv", "open-images") for truth in both}) == 2


def test_the_digest_is_stored_so_it_stays(good):
    assert good.to_dict()["inputs"]["ground_truth_digest"] == "1:b534f8418406e98c"


def test_order_and_what_detections_add_are_no_other_ground_truth(demo, truth, good, tmp_path):
    shuffled = truth._take(np.random.default_rng(0).permutation(len(truth)))
    assert check_gates(evaluate(shuffled, good.detections), baseline=good, max_drop=1)
    (tmp_path / "comp4_det_test_cow.txt").write_text("000001 0.5 1 1 9 9\n999 0.5 1 1 9 9\n")
    more = evaluate(demo / "dataset", tmp_path, unknown_images="background")
    assert check_gates(good, baseline=more)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a JSON report"),
        ("[1]", "not a JSON report"),
        ('{"schema": 1, "map": 0.5}', "not a JSON report"),
        ('{"schema": 2}', "format version 2"),
        (FIRST_RELEASE.read_text().replace('"map": 0.', '"map": 8'), "not a JSON report"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_report(good, tmp_path, text, cause):
    (tmp_path / "old.json").write_text(text)
    with pytest.raises(InputError, match=rf"old\.json: .*{cause}"):
        check_gates(good, baseline=tmp_path / "old.json")


def test_a_report_that_powershell_redirected(good, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(good.to_dict()), "utf-16")
    assert check_gates(good, baseline=tmp_path / "old.json")


def test_a_class_that_one_model_made_up_decides_nothing(good):
    found = good.detections
    inventive = replace(found, class_names=[*found.class_names, "unicorn"])
    lower, higher = (evaluate(good.truth, one, no_gt="zero") for one in (inventive, found))
    assert lower.map < higher.map
    with pytest.raises(InputError, match=r"averages over different classes.*'unicorn'"):
        check_gates(higher, baseline=lower)
    compared = compare(lower, higher, resamples=100)
    assert compared.difference.winner is None
    assert compared.warnings[-1].kind == "different-classes"
    a, b = evaluate_both(good.truth, inventive, found, no_gt="zero")
    assert a.map == b.map and "extra-classes" in [notice.kind for notice in a.warnings]
