"""The evaluate command, in real processes."""

import csv
import json
import os
import shutil
import subprocess
import sys

import pytest

from voc_eval import evaluate


def run(*words, **options):
    command = [sys.executable, "-m", "voc_eval", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture
def results(demo, tmp_path):
    return shutil.copytree(demo / "good", tmp_path / "results")


def append(file, line):
    file.write_text(file.read_text() + line + "\n")
    return len(file.read_text().splitlines())


def test_the_table_names_the_protocol_the_set_and_every_class(demo):
    done = run("evaluate", demo / "dataset", demo / "good")
    result = evaluate(demo / "dataset", demo / "good")
    assert done.returncode == 0
    assert "voc2012: all-point AP, IoU 0.5, difficult objects are ignored" in done.stdout
    assert "test" in done.stdout.split("class")[0]
    assert done.stdout.endswith(f"mAP {100 * result.map:.2f}\n")
    assert "\x1b" not in done.stdout + done.stderr
    star = result.classes["star"]
    counts = [star.objects, star.detections, star.tp, star.fp]
    wanted = ["star", *map(str, counts), f"{100 * star.recall:.2f}", f"{100 * star.ap:.2f}"]
    assert wanted in [line.split() for line in done.stdout.splitlines()]


def test_every_output_holds_the_same_values(demo, tmp_path):
    files = {form: tmp_path / form for form in ("csv", "markdown", "latex")}
    asked = [word for form, file in files.items() for word in (f"--{form}", file)]
    done = run("evaluate", demo / "dataset", demo / "good", "--iou=0.5,0.75", "--json=-", *asked)
    report = json.loads(done.stdout)
    assert report == evaluate(demo / "dataset", demo / "good", iou=[0.5, 0.75]).to_dict()
    assert report["schema"] == 1
    rows = list(csv.DictReader(files["csv"].read_text().splitlines()))
    assert [float(row["ap"]) for row in rows[:-1]] == [c["ap"] for c in report["classes"].values()]
    assert float(rows[-1]["ap@0.75"]) == report["map_by_iou"][1]
    assert f"**mAP {100 * report['map']:.2f}**" in files["markdown"].read_text()
    assert f"good & {100 * report['map']:.1f} & " in files["latex"].read_text()


def test_every_switch_can_be_set_and_is_reported(demo):
    words = "--protocol mmdet --pad 0 --gt-offset -1 --compare > --max-dets 1,5 --threads 1"
    done = run("evaluate", demo / "dataset", demo / "good", *words.split(), "--json", "-")
    departures = {"pad": 0, "gt_offset": -1, "compare": ">", "max_dets": [1, 5]}
    assert json.loads(done.stdout)["protocol"]["departures"] == departures


def test_a_voc2007_folder_selects_the_11_point_rule(demo, tmp_path):
    shutil.copytree(demo / "dataset", tmp_path / "VOCdevkit" / "VOC2007")
    assert "voc2007: 11-point AP" in run("evaluate", tmp_path / "VOCdevkit", demo / "good").stdout


def test_bad_input_gets_one_message_and_leaves_the_output_alone(demo, results, tmp_path):
    line = append(results / "comp4_det_test_star.txt", "000001 high 1 2 30 40")
    (tmp_path / "report.json").write_text("old")
    done = run("evaluate", demo / "dataset", results, "--json", tmp_path / "report.json")
    assert (done.returncode, done.stdout, (tmp_path / "report.json").read_text()) == (1, "", "old")
    (message,) = (text for text in done.stderr.splitlines() if "Compiling" not in text)
    assert f"comp4_det_test_star.txt, line {line}:" in message
    assert "high" in message


def test_an_inside_out_detection_is_a_false_positive_with_a_warning(demo, results):
    before = evaluate(demo / "dataset", results).classes["star"]
    append(results / "comp4_det_test_star.txt", "000001 0.99 90 20 30 80")
    done = run("evaluate", demo / "dataset", results, "--json", "-")
    report = json.loads(done.stdout)
    assert report["classes"]["star"]["fp"] == before.fp + 1
    assert "comp4_det_test_star.txt" in json.dumps(report["warnings"])
    assert done.stderr.count("warning:") == len(report["warnings"])


@pytest.mark.parametrize(
    "words",
    [
        "--iou 50",
        "--protocol yolo",
        "--json - --csv -",
        "--json x --csv ./x",
        "--csv x.svg --plot x.svg",
    ],
)
def test_wrong_usage_exits_with_2(demo, words):
    done = run("evaluate", demo / "dataset", demo / "good", *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr


def test_names_that_the_output_cannot_encode_do_not_crash(demo, results):
    (results / "comp4_det_test_星.txt").write_text("000001 0.9 1 1 30 30\n")
    ascii_only = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    assert r"\u661f" in run("evaluate", demo / "dataset", results, env=ascii_only).stdout


SLOW_WORK = """
import time
from voc_eval.cli.console import Terminal
print(sum(time.sleep(0.03) or 1 for _ in Terminal().track(range(30), "Reading [red]", 30)))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_the_progress_bar_shows_on_a_terminal_only():
    command = [sys.executable, "-c", SLOW_WORK]
    piped = subprocess.run(command, capture_output=True, check=True)
    assert (piped.stdout, piped.stderr) == (b"30\n", b"")
    screen, terminal = os.openpty()
    shown = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    )
    assert shown.stdout == b"30\n"
    os.set_blocking(screen, False)
    assert b"Reading [red]" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)


def test_an_input_is_never_overwritten(demo, results):
    file = results / "comp4_det_test_star.txt"
    before = file.read_bytes()
    assert run("evaluate", demo / "dataset", file, "--json", file).returncode == 2
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "pattern", ["good/*star.txt", "dataset/Annotations/*.xml", "dataset/ImageSets/Main/test.txt"]
)
def test_nor_is_one_that_is_found_in_a_folder(demo, tmp_path, pattern):
    for name in ("dataset", "good"):
        shutil.copytree(demo / name, tmp_path / name, ignore=shutil.ignore_patterns("*.jpg"))
    command = "evaluate", tmp_path / "dataset", tmp_path / "good"
    before = (file := max(tmp_path.glob(pattern))).read_bytes()
    done = run(*command, "--csv", file)
    assert (done.returncode, file.read_bytes()) == (2, before)
    assert f"would overwrite the input {str(file)!r}" in " ".join(done.stderr.split())
    outputs = "--json", file.with_name("report.json"), "--csv", file.with_name("table.csv")
    assert [run(*command, *outputs).returncode for _ in range(2)] == [0, 0]


def test_help_keeps_the_shared_options_in_sections():
    own, rest = run("evaluate", "--help").stdout.split("\nProtocol:\n")
    rules, reading = rest.split("\nReading the files:\n")
    assert ("--json" in own, "--pad" in rules, "--det-box" in reading) == (True, True, True)


def test_nor_is_a_file_that_an_option_names(demo, tmp_path):
    file = shutil.copy(demo / "dataset/ImageSets/Main/test.txt", tmp_path)
    done = run("evaluate", demo / "dataset", demo / "good", "--image-set", file, "--csv", file)
    assert (done.returncode, "would overwrite" in done.stderr) == (2, True)


@pytest.mark.parametrize("option", ["--image-size", "--rename"])
def test_a_malformed_reading_option_is_wrong_usage(demo, option):
    done = run("evaluate", demo / "dataset", demo / "good", option, "x")
    assert (done.returncode, f"{option} cannot be 'x'" in done.stderr) == (2, True)
