import csv
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from voc_eval.cli import commands


def run(*arguments):
    return CliRunner().invoke(commands, ["curve", *map(str, arguments)])


@pytest.fixture
def scores(demo):
    return demo.parent / "scores.csv"


def test_the_values_and_the_counts(scores):
    report = json.loads(run(scores, "--top", 5, "--threshold", 0.68, "--json", "-").stdout)
    values = [round(report[key], 6) for key in ("ap_11_point", "ap_all_point", "roc_auc")]
    assert (report["schema"], report["warnings"], values) == (1, [], [0.725108, 0.697619, 0.84])
    assert [report["at_top"][key] for key in ("tp", "fp", "fn", "tn")] == [3, 2, 2, 13]
    assert report["at_threshold"]["precision"] == 4 / 7
    assert "70.89" in run(scores, "--recall-grid", "step").stdout


def test_the_table_runs_to_the_end_or_to_the_top(scores):
    assert run(scores, "--table").stdout.splitlines()[-1].split()[:4] == ["20", "0.03", "5", "15"]
    last = run(scores, "--table", "--top", 3, "--beta", 2).stdout.splitlines()[-1]
    assert " ".join(last.split()) == "3 0.88 2 1 3 14 66.67 40.00 6.67 43.48"


def test_the_two_views_of_ties(tmp_path):
    (tmp_path / "tied.csv").write_text("score,label\n1,1\n1,0\n0,0\n")
    for points, false in (("per-item", ["0", "1", "2"]), ("per-score", ["1", "2"])):
        done = run(tmp_path / "tied.csv", "--points", points, "--csv", "-")
        assert [row["fp"] for row in csv.DictReader(done.stdout.splitlines())] == false
        assert ("share scores" in done.stderr) == (points == "per-item")


def test_bare_counts_show_that_roc_flatters():
    done = run("--counts", "90,1910,10,997990")
    assert done.stdout.split()[-4:-1] == ["4.50", "90.00", "0.191"]
    assert "Use the precision-recall curve instead" in done.stderr
    assert (
        json.loads(run("--counts", "90,10,10,999890", "--json", "-").stdout)["fpr"] == 10 / 999900
    )


def test_a_plot_needs_no_display_and_no_backend(scores, tmp_path):
    environment = {**os.environ, "MPLBACKEND": "of-a-notebook", "DISPLAY": ""}
    plots = ["--plot", tmp_path / "a=b.svg", "--plot", f"f1={tmp_path / 'f1.svg'}"]
    arguments = [sys.executable, "-m", "voc_eval", "curve", scores, *plots]
    subprocess.run(arguments, env=environment, check=True, capture_output=True)
    assert "ROC: AUC 84.00" in (tmp_path / "a=b.svg").read_text("utf-8")
    assert "Score threshold" in (tmp_path / "f1.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--top", 21], 1, "from 0 to 20"),
        (["--plot", "missing/plot.png"], 1, "cannot write"),
        (["--plot", "plot.jpg"], 2, ".png, .svg or .pdf"),
        (["--plot", "bars=plot.png"], 2, "no plot 'bars'"),
        (["--beta", 0], 2, "beta"),
        (["--threshold", "nan"], 2, "NaN"),
        (["--counts", "1,2,3,4"], 2, "either"),
        (["--counts", "1,2,3"], 2, "four whole numbers"),
    ],
)
def test_mistakes_are_explained(scores, arguments, status, words):
    done = run(scores, *arguments)
    assert (done.exit_code, words in done.stderr) == (status, True)
