"""The kernels' machine code, and numba in its place, in real processes."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys

import pytest
from llvmlite.binding import get_process_triple

from voc_eval import evaluate
from voc_eval.kernels import build, library, sorting

USE_A_KERNEL = """
import json, sys
import numpy as np
from voc_eval import progress
from voc_eval.kernels.sorting import number_within_groups

def numbered():
    key, start = np.array([1, 0, 1, 1], np.int32), np.array([0, 4], np.int32)
    number_within_groups(key, start, np.zeros(2, np.int32), place := np.empty(4, np.int32))
    return place.tolist()

said = []
listener = progress.Listener()
listener.announce = said.append
with progress.listening(listener):
    place = numbered()
print(json.dumps({"place": place, "compiled": "numba" in sys.modules, "said": said}))
"""
FORK_WHILE_COMPILING = """
import os, signal, threading, time
thread = threading.Thread(target=numbered)
thread.start()
while "numba" not in sys.modules:
    time.sleep(0.01)
children = []
while thread.is_alive() and len(children) < 3:
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(numbered() != [0, 0, 1, 2])
    children.append(child)
assert children and not any(os.waitpid(child, 0)[1] for child in children)
said = []
"""


@pytest.fixture
def kernels(tmp_path):
    """The kernels' folder in a copy of the package."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(library.FOLDER.parent, tmp_path / "voc_eval", ignore=ignore) / "kernels"


def run(kernels, *arguments, **environment):
    root = kernels.parents[1]
    environment |= {"PYTHONPATH": str(root), "HOME": str(root / "home")}
    command = [sys.executable, "-B", *map(str, arguments)]
    printed = subprocess.check_output(command, env=os.environ | environment, cwd=root, timeout=300)
    assert [path.name for path in root.iterdir()] == ["voc_eval"]  # no cache is left anywhere
    return json.loads(printed)


def use(kernels, script=USE_A_KERNEL, **environment):
    report = run(kernels, "-c", script, **environment)
    assert report["place"] == [0, 0, 1, 2]
    return report


def machine_code(kernels):
    (path,) = kernels.glob(library.PATTERN)
    return path


def test_every_kernel_has_machine_code():
    assert library.current(), "a kernel was edited: run python -m voc_eval.kernels.build"
    kernels = list(build.all_kernels())
    assert sorting.group in kernels
    assert [kernel.symbol for kernel in kernels if not kernel.machine_code] == []


def test_the_first_run_needs_no_numba_wherever_the_package_is(kernels):
    assert use(kernels) == {"place": [0, 0, 1, 2], "compiled": False, "said": []}


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:-1], lambda code: code[:900] + b"\xff" + code[901:]],
)
def test_a_damaged_library_is_not_opened(kernels, monkeypatch, damage):
    monkeypatch.setattr(library, "FOLDER", kernels)
    assert library.current()
    machine_code(kernels).write_bytes(damage(machine_code(kernels).read_bytes()))
    assert not library.current()


@pytest.mark.parametrize("fault", ["damaged", "stale", "for another system"])
def test_without_numba_an_unusable_library_is_one_clear_error(kernels, demo, fault):
    path = kernels / "sorting.py" if fault == "stale" else machine_code(kernels)
    path.write_bytes(path.read_bytes() + b"#")
    if fault == "for another system":
        (kernels / library.name_for(b"other")).write_bytes(b"other")
    program = "import sys; sys.modules['numba'] = None; import voc_eval.cli as c; c.main()"
    command = [sys.executable, "-c", program, "evaluate", demo / "dataset", demo / "good"]
    done = subprocess.run(command, cwd=kernels.parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert str(kernels) in line and "Install voc-eval again" in line


@pytest.mark.slow
def test_a_library_that_the_system_cannot_open_costs_only_time(kernels):
    machine_code(kernels).unlink()
    (kernels / library.name_for(b"for another system")).write_bytes(b"for another system")
    report = use(kernels)
    assert report["compiled"]
    assert "Installing voc-eval again builds it" in report["said"][0]


def test_an_edited_kernel_runs_as_it_is_written(kernels):
    source = kernels / "sorting.py"
    source.write_text(source.read_text().replace("seen[key[item]] += 1", "seen[key[item]] += 10"))
    assert run(kernels, "-c", USE_A_KERNEL)["place"] == [0, 0, 10, 20]


@pytest.mark.slow
def test_an_upgrade_under_a_running_process_brings_in_no_other_code(kernels):
    source = kernels / "sorting.py"
    source.write_text(source.read_text().replace("seen[key[item]] += 1", "seen[key[item]] += 10"))
    upgrade = f"import shutil; shutil.copy({sorting.__file__!r}, {str(source)!r})"
    script = USE_A_KERNEL.replace("said = []", f"said = []; {upgrade}")
    assert run(kernels, "-c", script)["place"] == [0, 0, 10, 20]
    assert not use(kernels)["compiled"]


@pytest.mark.parametrize("disabled", [pytest.param("0", marks=pytest.mark.slow), "1"])
def test_numba_gives_the_same_report(kernels, demo, disabled):
    machine_code(kernels).unlink()
    paths = demo / "dataset", demo / "good"
    command = "-m", "voc_eval", "evaluate", *paths, "--protocol", "coco", "--json", "-"
    report = run(kernels, *command, NUMBA_DISABLE_JIT=disabled)
    assert report == evaluate(*paths, "coco").to_dict()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_compiles_can_run_kernels(kernels):
    machine_code(kernels).unlink()
    assert use(kernels, USE_A_KERNEL.replace("said = []\n", FORK_WHILE_COMPILING))["compiled"]


def test_a_kernel_that_could_raise_is_not_built():
    def raises(size: int) -> int:
        if size < 0:
            raise ValueError("no size")
        return size

    with pytest.raises(ValueError, match="can raise or allocate"):
        build._object_code("raises", build._entry(raises), get_process_triple())


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it builds for Intel's processors")
def test_every_kernel_links_for_windows():
    """A kernel that needs more of the C runtime would stop the install there."""
    code = build.machine_code("x86_64-pc-windows-msvc")
    assert set(re.findall(rb"[\w-]+\.dll", code)) == {b"ucrtbase.dll"}
    assert all(kernel.symbol.encode() + b"\0" in code for kernel in build.all_kernels())


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it builds for Intel's processors")
def test_the_library_for_a_new_mac_opens_on_macos_11(tmp_path):
    triple, kernel = "x86_64-apple-darwin24.0.0", sorting.group
    (path := tmp_path / "group.o").write_bytes(build._compiled(kernel.symbol, triple))
    code = build._linked([path], triple, tmp_path)
    assert kernel.symbol.encode() in code
    # The load command LC_BUILD_VERSION: its size, the platform macOS, and the oldest version.
    assert re.search(rb"\x32\0{3}.\0{3}\x01\0{3}(....)", code, re.S)[1] == b"\0\0\x0b\0"
