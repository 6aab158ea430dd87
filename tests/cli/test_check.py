"""The check command, and the reading flags."""

import dataclasses
import json

import click
import pytest
from click.testing import CliRunner

from tests.formats.samples import FOUND, OBJECTS, voc_results, voc_xml, write, xml_object
from voc_eval.cli import commands
from voc_eval.cli.options import input_options
from voc_eval.formats.options import CHOICES, ReadOptions


def check(*words):
    return CliRunner().invoke(commands, ["check", *words], catch_exceptions=False)


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(voc_xml(OBJECTS, "gt") | voc_results(FOUND, "det"))


def test_sound_files_pass():
    for sides in (["gt"], ["gt", "det"]):
        run = check(*sides)
        assert (run.exit_code, run.stdout.splitlines()[-1]) == (0, "No problems found.")


def test_every_problem_is_listed_in_one_run():
    objects = xml_object("cat", (9, 2, 3, 4)) + xml_object("cat", (1, "two", 3, 4))
    lines = ["img1 nan 1 2 3 4", "img1 0.5 1 2", *(f"x{n}\x1b[2J 0.5 1 2 3 4" for n in range(30))]
    write({"gt/img1.xml": "<annotation>", "gt/img2.xml": f"<annotation>{objects}</annotation>"})
    write({"det/comp4_det_test_cat.txt": "\n".join([*lines, *["img1 0.5 1 2 3 4"] * 2])})
    write({"det/comp4_det_test_D-og.txt": "img1 0.5 1 2 3 4"})  # on Windows, Dog.txt is dog.txt
    write({"det/comp4_det_test_cow.txt": b"\xff"})
    report = json.loads(check("gt", "det", "--json", "-").stdout)
    assert {error["kind"]: error["count"] for error in report["errors"]} == {
        "bad-xml": 1,
        "bad-number": 1,
        "inside-out": 1,
        "bad-line": 1,
        "encoding": 1,
        "not-finite": 1,
        "similar-classes": 1,
        "unknown-image": 30,
    }
    assert (report["ok"], [w["kind"] for w in report["warnings"]]) == (
        False,
        ["repeated-detection"],
    )
    run = check("gt", "det")
    assert (run.exit_code, run.stdout.splitlines()[-1]) == (1, "37 errors, 1 warning.")
    assert "and 10 more" in run.stdout
    assert "\x1b" not in run.stdout


def test_the_ground_truth_is_checked_even_if_the_detections_cannot_be_opened():
    write({"gt/img1.xml": "<annotation>"})
    report = json.loads(check("gt", "missing", "--json", "-").stdout)
    assert [error["kind"] for error in report["errors"]] == ["bad-xml", "unreadable"]


def test_the_flags_are_the_reading_options():
    flags = input_options(click.Command("any")).params
    fields = {field.name for field in dataclasses.fields(ReadOptions)}
    assert {flag.name for flag in flags} == fields - {"iou_type"}
    choices = {f.name: tuple(f.type.choices) for f in flags if isinstance(f.type, click.Choice)}
    assert choices == CHOICES
