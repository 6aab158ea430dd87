import numpy as np
import pytest

from voc_eval import PRESETS, InputError, Protocol
from voc_eval.protocol import RULES, default_protocol


@pytest.mark.parametrize(
    ("given", "thresholds"),
    [
        (0.5, (0.5,)),
        ("0.75, 0.5", (0.5, 0.75)),
        (np.array([0.3, 0.3]), (0.3,)),
        ("0.5:0.7", (0.5, 0.55, 0.6, 0.65, 0.7)),
        ("0.1:0.2:0.9", (0.1, 0.3, 0.5, 0.7, 0.9)),
        ("0.5:0.5", (0.5,)),
    ],
)
def test_thresholds_are_read_in_every_spelling(given, thresholds):
    assert Protocol(iou=given).iou == thresholds


def test_a_range_is_pycocotools_own_only_under_its_arithmetic():
    assert Protocol.named("coco", iou="0.5:0.95").iou == tuple(np.linspace(0.5, 0.95, 10))
    assert Protocol.named("detectron2", iou="0.5:0.95").iou[8] == 0.9


@pytest.mark.parametrize(
    "rules",
    [
        *({"iou": bad} for bad in (0, 50, "nan", "", "0.9:0.5", "0.5:0.93", "0.5:0:0.9", [])),
        *({"max_dets": bad} for bad in (0, "ten", 1.5, 2**40)),
        *({"areas": bad} for bad in ("small", "a=9:1", "a=1:2,a=2:3", {"a": 5}, "a=nan:4")),
        {"ap": "12-point"},
        {"pad": 3},
    ],
    ids=str,
)
def test_a_bad_rule_is_refused_with_a_remedy(rules, options_as_keywords):
    with pytest.raises(InputError, match=next(iter(rules))) as refusal:
        Protocol(**rules)
    assert refusal.value.remedy


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="voc2007, voc2012"):
        Protocol.named("voc2020")
    with pytest.raises(TypeError, match="padding"):
        Protocol.named("voc2007", padding=0)


def test_a_departure_from_the_preset_is_stated():
    changed = Protocol.named("voc2007", pad=0, ap="11-point")
    assert changed.departures == {"pad": 0} == changed.to_dict()["departures"]
    assert "changed (pad)" in changed.describe()
    assert "no pixel is added" in changed.describe()
    assert not any(preset.departures for preset in PRESETS.values())


def test_a_protocol_survives_its_own_report():
    for preset in PRESETS.values():
        report = preset.to_dict()
        assert Protocol(name=report["name"], **{rule: report[rule] for rule in RULES}) == preset


def test_names_and_years():
    assert Protocol.named("VOC2010") == PRESETS["voc2012"]
    years = [default_protocol(year) for year in (2007, 2009, 2010, None)]
    assert years == ["voc2007", "voc2007", "voc2012", "voc2012"]
