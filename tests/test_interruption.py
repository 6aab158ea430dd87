"""Real processes that are interrupted, starved of memory, or given nowhere to write."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and a shell")
linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full and ulimit -v")
COMMAND = [sys.executable, "-m", "voc_eval"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

# Every detection overlaps every object, which keeps the matcher busy for minutes.
STACKED = """
import sys, numpy as np, voc_eval
def side(count, **more):
    boxes = np.random.default_rng(0).random((count, 4)) + [0, 0, 99, 99]
    zeros = np.zeros(count, int)
    return dict(image_ids=["a"], class_names=["c"], image=zeros, label=zeros, boxes=boxes, **more)
truth = voc_eval.GroundTruth(**side(100_000))
found = voc_eval.Detections(**side(300_000, score=np.ones(300_000)))
print("ready", flush=True)
try:
    voc_eval.evaluate(truth, found)
except KeyboardInterrupt:
    sys.exit(77)
"""


@pytest.fixture
def shell(demo, tmp_path):
    def run(line):
        words = {"RUN": f"'{sys.executable}' -m voc_eval", "GT": f"'{demo}/dataset'"}
        line = line.format(**words, DET=f"'{demo}/good'")
        done = subprocess.run(line, shell=True, cwd=tmp_path, timeout=120, check=False, **PIPES)
        assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr
        return done

    return run


def heed_ctrl_c():
    """Tests that run as a background job would pass on their deafness to it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def stopped(process, number):
    """The wait is a guard against a hang, far beyond what stopping takes."""
    try:
        process.send_signal(number)
        return process.communicate(timeout=20)[1]
    finally:
        process.kill()


@posix
def test_ctrl_c_reaches_a_program_in_the_middle_of_matching():
    process = subprocess.Popen([sys.executable, "-c", STACKED], preexec_fn=heed_ctrl_c, **PIPES)
    assert process.stdout.readline() == "ready\n"
    time.sleep(1)
    stopped(process, signal.SIGINT)
    assert process.returncode == 77


@posix
def test_ctrl_c_ends_the_command_while_it_starts(tmp_path):
    (tmp_path / "click.py").write_text("print('importing', flush=True); input()")
    hanging = os.environ | {"PYTHONPATH": str(tmp_path)}
    process = subprocess.Popen(
        [*COMMAND, "--help"], env=hanging, stdin=subprocess.PIPE, preexec_fn=heed_ctrl_c, **PIPES
    )
    assert process.stdout.readline() == "importing\n"
    assert (stopped(process, signal.SIGINT), process.returncode) == ("", -signal.SIGINT)


@posix
def test_sigterm_leaves_the_old_file_and_no_draft(tmp_path):
    (kept := tmp_path / "kept.txt").write_text("old")
    program = f"""
import time
from voc_eval.output import atomic_file
with atomic_file({str(kept)!r}):
    print("writing", flush=True)
    time.sleep(60)
"""
    process = subprocess.Popen([sys.executable, "-c", program], **PIPES)
    assert process.stdout.readline() == "writing\n" and len(list(tmp_path.iterdir())) == 2
    stopped(process, signal.SIGTERM)
    assert process.returncode == -signal.SIGTERM
    assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "old")


@linux
@pytest.mark.parametrize(("ending", "status"), [(">/dev/full", 1), (">&-", 1), ("| true", 0)])
def test_files_are_written_although_standard_output_fails(ending, status, shell, tmp_path):
    done = shell("{RUN} evaluate {GT} {DET} --json kept.json " + ending)
    assert done.returncode == status == done.stderr.count("cannot write to standard output")
    assert json.loads((tmp_path / "kept.json").read_text())["map"] > 0


@linux
def test_help_with_nowhere_to_go(shell):
    assert shell("{RUN} --help >/dev/full").returncode == 1


@posix
@pytest.mark.parametrize(
    ("before", "outputs", "cause"),
    [
        ("ln -s out out", "--json out", "cannot write the file"),
        ("echo old >out; chmod 444 out", "--json out", "read-only"),
        ("mkdir out", "--json out", "folder"),
        ("true", "--json out --csv ./out", "same place"),
        pytest.param("true", "--json out --csv - >out", "same place", marks=linux),
    ],
)
def test_a_bad_output_is_refused_before_the_inputs_are_read(before, outputs, cause, shell):
    done = shell(before + "; {RUN} evaluate absent absent " + outputs)
    assert done.returncode and cause in done.stderr


@posix
def test_standard_output_may_go_into_an_input_folder(shell, tmp_path):
    files = "mkdir gt det; echo cat 1 1 9 9 >gt/a.txt; echo cat 0.5 1 1 9 9 >det/a.txt"
    assert shell(files + "; {RUN} evaluate gt det --csv - >det/out.txt").returncode == 0
    assert "\ncat,1.0," in (tmp_path / "det/out.txt").read_text()


def test_data_on_standard_output_is_utf_8_on_any_console(tmp_path):
    (tmp_path / "gt.csv").write_bytes("image,class,x1,y1,x2,y2\na,猫,1,1,9,9\n".encode())
    (tmp_path / "det.csv").write_bytes("image,class,score,x1,y1,x2,y2\na,猫,1,1,1,9,9\n".encode())
    printed = subprocess.check_output(
        [*COMMAND, "evaluate", "gt.csv", "det.csv", "--csv", "-"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "\n猫,".encode() in printed


@linux
@pytest.mark.slow
@pytest.mark.parametrize("megabytes", [380, 420, 460, 500])
def test_too_little_memory_is_a_refusal(megabytes, shell, tmp_path):
    rows = (f"a,c,{n},1,1,9,9\n" for n in np.random.default_rng(0).random(500_000).tolist())
    text = "image,class,score,x1,y1,x2,y2\n" + "".join(rows)
    Path(tmp_path, "det.csv").write_text(text, "utf-16")  # which takes the general reader
    Path(tmp_path, "gt.csv").write_text("image,class,x1,y1,x2,y2\na,c,1,1,9,9\n")
    done = shell(f"ulimit -v {megabytes}000; {{RUN}} evaluate gt.csv det.csv")
    assert "mAP 100" in done.stdout or (done.returncode == 1 and "memory" in done.stderr)
