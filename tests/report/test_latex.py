import os
import shutil
import subprocess

import pytest

from tests import scenes
from voc_eval import confidence_intervals, evaluate, rank
from voc_eval.report.latex import leaderboard_table, result_rows

NAMES = [
    r"50% \input{x} a_b & $c^2$ #~ <|>",
    "[1] first",
    "*star}",
    "Müller é ą þ «x»",
    "模型 β Жук 🙂",
    "two\nlines\x1b ^^5c",
]


@pytest.fixture
def compiles(tmp_path):
    if not shutil.which("pdflatex") and os.environ.get("VOC_EVAL_TEST_EXTRAS") != "1":
        pytest.skip("there is no pdflatex on the PATH")

    def compiles(body):
        text = f"\\documentclass{{article}}\n\\begin{{document}}\n{body}\\end{{document}}\n"
        (tmp_path / "paper.tex").write_text(text, "utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout.decode(errors="replace")[-1000:]
        return (tmp_path / "paper.pdf").exists()

    return compiles


@pytest.fixture(scope="module")
def scene():
    rows = [(0, label, (1, 1, 9, 9), 0) for label in range(len(NAMES))]
    return scenes.build(rows, rows, classes=NAMES)


def cells(text):
    return [line[:-3].split(" & ") for line in text.splitlines() if line.endswith(r" \\")]


@pytest.mark.parametrize("protocol", ["voc2007", "coco"])
def test_a_table_compiles_whatever_the_names(compiles, scene, protocol):
    letters = "".join(map(chr, [*range(0x20, 0x250), *range(0x2010, 0x2030)]))
    names = [*NAMES, *(letters[first : first + 20] for first in range(0, len(letters), 20))]
    models = dict.fromkeys(names, scene[1]) | {"absent\n\\stop": "absent\n\\stop"}
    board = rank(scene[0], models, protocol, resamples=100)
    assert compiles(leaderboard_table(board) + "\n" + leaderboard_table(board, True))


def test_one_models_rows_compile(compiles, scene):
    result = evaluate(*scene)
    rows = result_rows(result, NAMES[1], confidence_intervals(result, resamples=100))
    assert compiles(f"\\begin{{tabular}}{{{'c' * (2 + len(NAMES))}}}\n{rows}\\end{{tabular}}\n")


def test_intervals_add_a_row_and_change_no_other(demo):
    result = evaluate(demo / "dataset", demo / "good")
    intervals = confidence_intervals(result, resamples=100)
    plain, text = result_rows(result, "a"), result_rows(result, "a", intervals)
    assert (text.startswith(plain), "textbf" in text) == (True, False)
    ends = intervals.classes["triangle"]
    assert cells(text)[2][-1] == rf"{{\scriptsize {100 * ends.low:.1f}--{100 * ends.high:.1f}}}"


def test_the_best_of_each_column_is_bold():
    objects = [(0, label, (1, 1, 9, 9), 0) for label in (0, 1)]
    truth, both = scenes.build(objects, objects)
    models = {"cats": both._take([0]), "dogs": both._take([1])}
    assert cells(leaderboard_table(rank(truth, models, resamples=100))) == [
        ["Method", "mAP", "cat", "dog"],
        ["cats", r"\textbf{50.0}", r"\textbf{100.0}", "0.0"],
        ["dogs", r"\textbf{50.0}", "0.0", r"\textbf{100.0}"],
    ]


def test_coco_has_its_summary_for_columns(demo):
    board = rank(demo / "dataset", [demo / "good", demo / "poor"], "coco", resamples=100)
    heading, _, poor = cells(leaderboard_table(board))
    assert heading[1:] == ["AP", *(rf"AP\textsubscript{{{of}}}" for of in (50, 75, *"SML"))]
    assert poor[3] == f"{100 * board.models[1].summary['AP75']:.1f}"
