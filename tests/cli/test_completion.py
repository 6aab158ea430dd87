"""Shell completion, through the real command and a real Bash."""

import os
import shutil
import subprocess
import sys
import sysconfig

import click
import pytest

from voc_eval.cli import commands

SCRIPTS = sysconfig.get_path("scripts")
# Every other free-text parameter takes a path, so a new one has to complete or be listed here.
NOT_PATHS = {
    *("--name", "--sigmas", "--iou", "--areas", "--min-score", "--max-dets", "--image-size"),
    *("--max-dets-per-image", "--gt-columns", "--det-columns", "--encoding", "--rename"),
    *("--accept", "--counts", "--positive", "--image", "--set"),
}
PROGRAM = """
import os, sys
from voc_eval.__main__ import main
for line in sys.stdin:
    os.environ.update(COMP_WORDS=line, COMP_CWORD=str(line.count(" ")))
    try:
        main()
    except SystemExit:
        print("END", flush=True)
"""


def completions(*lines):
    """Return what the command answers when Tab is pressed at the end of each line."""
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM],
        input="".join(f"voc-eval {line}\n" for line in lines),
        env=os.environ | {"_VOC_EVAL_COMPLETE": "bash_complete"},
        text=True,
    )
    return dict(zip(lines, map(str.split, printed.split("END")[:-1]), strict=True))


def test_commands_options_and_choices_complete():
    expected = {
        "co": ["plain,compare", "plain,convert"],
        "evaluate a b --fail": ["plain,--fail-under"],
        "evaluate a b --protocol voc200": ["plain,voc2007"],
        "evaluate --help-all --det-format crow": ["plain,crowdhuman"],
        "rank a b --bad-boxes ": ["plain,repair", "plain,skip"],
        "evaluate a b --name ": [],
    }
    assert completions(*expected) == expected


def test_every_path_completes():
    lines, context = [], click.Context(commands)
    for name in commands.list_commands(context):
        before = name
        for parameter in commands.get_command(context, name).params:
            if isinstance(parameter, click.Argument):
                lines.append(f"{before} x")
                before += " given"
            elif parameter.type.name in ("text", "path") and parameter.opts[0] not in NOT_PATHS:
                lines += [f"{name} {flag} x" for flag in parameter.opts]
    assert len(lines) > 100
    assert completions(*lines) == {line: ["file,x"] for line in lines}


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("voc-eval", path=SCRIPTS),
    reason="it needs Bash 4.4 and the installed command",
)
def test_tab_in_bash(tmp_path):
    (tmp_path / "my results").mkdir()
    (tmp_path / "truth.json").touch()
    typed = "voc-eval eval\ttr\tmy\t --proto\tcrow\t--plot ap=tr\t--json=tr\t"
    script = [
        'eval "$(_VOC_EVAL_COMPLETE=bash_source voc-eval)"',
        f"{typed}\x01printf '%s\\n' \x05 > words",  # go to the start of the line, then to its end
        "exit",
    ]
    ours, theirs = os.openpty()
    with subprocess.Popen(
        ["bash", "--norc", "-i"],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
        env=os.environ
        | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}", "INPUTRC": os.devnull, "HISTFILE": ""},
        start_new_session=True,
    ) as bash:
        try:
            os.write(ours, "\n".join([*script, ""]).encode())
            bash.wait(120)
        finally:
            bash.kill()
            os.close(ours)
            os.close(theirs)
    assert (tmp_path / "words").read_text().splitlines() == [
        *("voc-eval", "evaluate", "truth.json", "my results/", "--protocol", "crowdhuman"),
        *("--plot", "ap=truth.json", "--json=truth.json"),
    ]
