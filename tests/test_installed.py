"""The built wheel, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from voc_eval import evaluate

ROOT = Path(__file__).parents[1]


def build(project, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


@pytest.fixture
def site(tmp_path):
    """A folder with the wheel unpacked in it."""
    built = build(ROOT, tmp_path)
    assert built.returncode == 0, built.stderr
    (path,) = tmp_path.glob("*.whl")
    assert re.search(r"-py3-none-(manylinux_2_17|macosx_11_0|win)_", path.name)
    with zipfile.ZipFile(path) as wheel:
        wheel.extractall(tmp_path / "site")
    return tmp_path / "site"


def test_a_build_without_kernels_fails(tmp_path):
    shutil.copytree(ROOT / "voc_eval", tmp_path / "voc_eval")
    for name in ("LICENSE", "README.md", "hatch_build.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "voc_eval/kernels/broken.py").write_text("raise SystemExit('the cause')")
    built = build(tmp_path, tmp_path)
    assert built.returncode and "the cause" in built.stderr
    assert not list(tmp_path.glob("*.whl"))


def test_the_workflows_check_fails_without_the_library(site):
    check = [sys.executable, ROOT / "scripts/check_install.py"]
    environment = {**os.environ, "PYTHONPATH": str(site), "NUMBA_DISABLE_JIT": "1"}
    subprocess.run(check, env=environment, check=True)
    next(site.rglob("machine-code-*")).unlink()
    checked = subprocess.run(check, env=environment, capture_output=True, text=True)
    assert checked.returncode and "no library" in checked.stderr


def test_the_wheel_is_whole_and_runs_read_only(demo, site, tmp_path):
    def files(folder):
        found = (folder / "voc_eval").rglob("*")
        return {p.relative_to(folder) for p in found if p.is_file() and p.suffix != ".pyc"}

    assert files(site) == files(ROOT)
    assert Path("voc_eval/py.typed") in files(site)
    assert "voc-eval = " in next(site.glob("*.dist-info/entry_points.txt")).read_text()

    for path in [*site.rglob("*"), site]:
        path.chmod(0o555)
    program = "import os, voc_eval.cli as c; assert os.getcwd() in c.__file__; c.main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", program, "evaluate", demo / "dataset", demo / "good", "--json", "-"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
    )
    assert json.loads(printed)["map"] == evaluate(demo / "dataset", demo / "good").map
    assert files(site) == files(ROOT)  # root ignores the permissions, so look for new files too
