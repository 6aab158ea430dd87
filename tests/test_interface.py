"""What an editor shows of the public interface: types, parameters and examples that run."""

import dataclasses
import doctest
import inspect
import re
import subprocess
import sys
import typing
from importlib import import_module
from pathlib import Path

import numpy as np
import pycocotools.cocoeval
import pytest

import voc_eval
from tests.training.support import needs
from voc_eval.formats.options import CHOICES, ReadOptions
from voc_eval.protocol import OFFERED
from voc_eval.protocol.keywords import ReadKeywords, RuleKeywords

MODULES = ["voc_eval", "voc_eval.curves", "voc_eval.report.plots", "voc_eval.cocoeval"]
PUBLIC = [
    getattr(module, name) for module in map(import_module, MODULES) for name in module.__all__
]
FUNCTIONS = list(filter(inspect.isfunction, PUBLIC))
BUILT_BY_USERS = "GroundTruth Detections MeanAveragePrecision RankedList COCOeval CocoEvaluator"
CLASSES = [one for one in PUBLIC if getattr(one, "__name__", "-") in BUILT_BY_USERS.split()]


def run_example(documented):
    (test,) = doctest.DocTestFinder(recurse=False).find(
        documented, globs=vars(inspect.getmodule(documented)).copy()
    )
    assert tuple(doctest.DocTestRunner().run(test)) == (0, len(test.examples)) != (0, 0)


@pytest.mark.parametrize("documented", FUNCTIONS + CLASSES, ids=lambda one: one.__name__)
def test_the_example_runs(documented, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    monkeypatch.setattr(pycocotools.cocoeval, "COCOeval", pycocotools.cocoeval.COCOeval)
    run_example(documented)


def test_the_example_of_the_torchmetrics_class():
    needs("torchmetrics")
    run_example(import_module("voc_eval.training.torchmetrics").MeanAveragePrecision)


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_the_parameters_and_the_result_are_described(function):
    text, hints = inspect.getdoc(function), dict(function.__annotations__)
    assert ("Returns:" in text) == (hints.pop("return") is not None)
    arguments = text.partition("Args:")[2].partition("\n\n")[0]
    assert re.findall(r"^    \**(\w+):", arguments, re.M) == list(hints)


def test_the_typed_keywords_are_the_rules_and_the_reading_options():
    reading = {field.name for field in dataclasses.fields(ReadOptions)}
    assert RuleKeywords.__annotations__.keys() == OFFERED.keys()
    assert ReadKeywords.__annotations__.keys() == reading - {"image_set"}
    assert inspect.signature(voc_eval.evaluate).parameters.keys() >= {*OFFERED, *reading}
    parameters = inspect.signature(voc_eval.evaluate).parameters
    choices = {name: rule.values for name, rule in OFFERED.items() if not rule.metavar} | CHOICES
    for name in choices.keys() - {"gt_format", "det_format"}:
        kind = typing.get_args(parameters[name].annotation)[0]
        shown = (False, True) if kind is bool else typing.get_args(kind)
        assert set(shown) == set(choices[name]), name


def test_importing_the_package_and_showing_the_help_load_no_numpy():
    program = """
import sys, voc_eval
from voc_eval.cli import commands
commands(["evaluate", "--help"], standalone_mode=False)
print("numpy" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "--bad-boxes [repair|skip]" in printed
    assert printed.endswith("False\n")


def test_scoring_boxes_imports_nothing_slow(demo):
    program = f"""
import sys, voc_eval
voc_eval.evaluate({str(demo / "dataset")!r}, {str(demo / "good")!r}).to_dict()
print(sys.modules.keys() & {{"numpy.ma", "matplotlib", "PIL", "yaml", "rich"}})
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert loaded == "set()\n" or np.__version__ < "2"


def test_optional_packages_are_imported_only_for_their_objects(demo):
    program = f"""
import sys
from voc_eval import *
result = evaluate({str(demo / "dataset")!r}, {str(demo / "good")!r})
diagnose(result), choose_thresholds(result), MeanAveragePrecision("coco").update([], [])
print(sys.modules.keys() & {{"pandas", "torch", "torchmetrics", "ultralytics", "pycocotools"}})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
