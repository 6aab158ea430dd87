"""voc-eval rank, and the gates of every command that has them."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import voc_eval
from voc_eval.cli import commands


@pytest.fixture
def run(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("good", "poor"):
        shutil.copytree(demo / name, name)
    Path("bad.zip").write_text("no archive")

    def run(line, *more):
        command, *words = line.split()
        return CliRunner().invoke(commands, [command, str(demo / "dataset"), *words, *more])

    return run


def test_every_output(run, demo):
    files = "--json r.json --csv r.csv --markdown r.md --plot pr.svg --plot map=map.svg"
    done = run(f"rank poor bad.zip good --bootstrap 100 {files}")
    assert done.exit_code == 0
    assert re.search(r"\n1 +good +82\.60 .* 2\n2 +poor .*\n[^$]*Refused bad: ", done.stdout)
    board = voc_eval.rank(demo / "dataset", ["poor", "bad.zip", "good"], resamples=100)
    report = json.loads(Path("r.json").read_text())
    assert report == board.to_dict()
    assert report["models"][0].keys() >= {"name", "map", "low", "high", "rank"}
    assert list(report["pairs"][0]) == ["a", "b", "difference", "low", "high", "winner"]
    assert report["refused"] == [{"name": "bad", "error": board.refused["bad"]}]
    best, _, bad = csv.DictReader(Path("r.csv").read_text().splitlines())
    assert (float(best["ap:star"]), bad["map"]) == (board.models[0].ap["star"], "")
    assert Path("r.md").read_text().startswith("**good beats poor.**")
    assert "good (mAP 82.6)" in Path("pr.svg").read_text()
    assert ">poor<" in Path("map.svg").read_text()


def test_beats_lists_ranks(run):
    rows = run("rank a=good b=good c=poor d=poor --bootstrap 100").stdout.splitlines()
    cells = [row.split() for row in rows if re.match(r"\d +\w ", row)]
    assert [(row[0], row[5:]) for row in cells] == [("1", ["3"])] * 2 + [("3", [])] * 2


def test_names_and_paths_with_an_equals_sign(run):
    shutil.copytree("good", "lr=0.1")
    report = json.loads(run("rank lr=0.1 wd=0=lr=0.1 Ours=poor x=absent --json -").stdout)
    assert [model["name"] for model in report["models"]] == ["lr=0.1", "wd=0", "Ours"]
    assert report["refused"][0]["name"] == "x"


def test_a_name_stays_text(run):
    run("rank --csv r.csv --markdown r.md", "+cmd|<b>=good", "@a=bad.zip")
    names = [row["name"] for row in csv.DictReader(Path("r.csv").read_text().splitlines())]
    assert names == ["'+cmd|<b>", "'@a"]
    assert "<b>" not in Path("r.md").read_text()


def test_the_name_of_one_model(run):
    done = run("evaluate good --name Ours --json r.json --latex r.tex")
    assert done.stdout.startswith("Model         Ours\n")
    assert json.loads(Path("r.json").read_text())["name"] == "Ours"
    assert "\nOurs & 82.6 & " in Path("r.tex").read_text()


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("rank good poor --strict", 0),
        ("rank good bad.zip --strict", 3),
        ("rank bad.zip absent --latex r.tex --csv r.csv --markdown r.md --plot r.png", 1),
        ("evaluate good --fail-under 82 --strict", 0),
        ("evaluate good --fail-under 83", 3),
        ("evaluate good --strict --rename cow=bull", 3),
        ("evaluate poor --baseline old.json --max-drop 60", 0),
        ("evaluate poor --baseline old.json --max-drop 1", 3),
        ("evaluate poor --baseline old.json --fail-under 1", 3),
        ("compare good poor", 0),
        ("compare good poor --max-drop 1", 3),
        ("compare poor good --max-drop 0 --fail-under 82 --strict", 0),
        ("compare good poor --fail-under 82", 3),
    ],
)
def test_exit_status_with_the_report_written(run, line, status):
    run("evaluate good --json old.json")
    done = run(f"{line} --json r.json")
    assert (done.exit_code, "failed: --" in done.stderr) == (status, status == 3)
    assert isinstance(done.exception, SystemExit | None)
    gates = json.loads(Path("r.json").read_text()).get("gates", {"passed": True})
    assert gates["passed"] == (status != 3)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("rank a=good a=poor", 2, "two models"),
        ("rank a= good", 2, "empty"),
        ("rank good x=bad.zip --json bad.zip", 2, "overwrite"),
        ("rank good --latex-intervals", 2, "needs --latex"),
        ("rank good --iou 7", 2, "iou"),
        ("evaluate good --max-drop 1", 2, "needs --baseline"),
        ("evaluate good --fail-under nan", 2, "0 to 100"),
        ("evaluate poor --baseline old.json --json old.json", 2, "overwrite"),
        ("evaluate good --baseline old.json --protocol coco", 1, "under voc2012"),
        ("evaluate good --baseline absent.json", 1, "absent.json"),
    ],
)
def test_refusals(run, line, status, cause):
    run("evaluate good --json old.json")
    done = run(line)
    assert (done.exit_code, cause in done.stderr) == (status, True)


@pytest.mark.skipif(os.name != "posix", reason="the recipe is for a Unix shell")
def test_the_hosting_recipe_takes_plain_zips_and_submissions(run, demo):
    page = (demo.parents[1] / "docs/how-to/host.md").read_text("utf-8")
    recipe = re.search(r"```sh\n(.*?)```", page, re.S)[1]
    shutil.copytree(demo / "dataset/Annotations", "labels")
    shutil.copy(demo / "dataset/ImageSets/Main/test.txt", ".")
    shutil.make_archive("uploads/flat", "zip", "good")
    shutil.make_archive("uploads/nested", "zip", ".", "good")
    shutil.copy("uploads/flat.zip", "upload")
    shutil.copy("bad.zip", "uploads")
    voc_eval.write_submission("poor", "uploads/formal.tar.gz", image_set="test.txt")
    script = recipe.replace("voc-eval", f"'{sys.executable}' -m voc_eval")
    subprocess.run(["sh", "-ec", script], check=True, capture_output=True)
    score, board = (json.loads(Path(f"{name}.json").read_text()) for name in ("score", "board"))
    ranks = {model["name"]: model["rank"] for model in board["models"]}
    assert ranks == {"flat": 1, "nested": 1, "formal": 3}
    assert (score["map"], board["refused"][0]["name"]) == (board["models"][0]["map"], "bad")
