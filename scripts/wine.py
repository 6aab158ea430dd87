"""Build and test voc-eval with Windows' Python under Wine, on x86-64 Linux.

    python scripts/wine.py [PYTEST ARGUMENTS]

It needs Python 3.11 or later with the `test` extra, git, wine and micromamba. It installs a copy of
the checkout with Windows' pip, scores the demo, and runs the tests. Without arguments it also runs
the suites that .ci/run names, if it finds them in ../shared or in VOC_EVAL_SHARED. The Windows
programs are kept in ~/.cache/voc-eval-wine; delete that folder to get newer ones.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("VOC_EVAL_SHARED", ROOT.parent / "shared")).resolve()
CACHE = Path.home() / ".cache" / "voc-eval-wine"
PYTHON, VERSION = CACHE / "python", "3.11"
WINDOWS = {"sys_platform": "win32", "platform_machine": "AMD64", "python_version": VERSION}
WINE = {
    "WINEPREFIX": str(CACHE / "prefix"),
    "WINEDEBUG": "-all",
    # No Mono or Gecko. NumPy 2 crashes on Wine's C runtime, so take the one that comes with Python.
    "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",
    "MPLBACKEND": "agg",  # matplotlib takes it that Windows has a screen
}


def requirements() -> list[str]:
    """Return what building and testing need. pip would read the markers as Linux's."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    project = settings["project"]
    lines = settings["build-system"]["requires"] + project["dependencies"]
    parsed = map(Requirement, lines + project["optional-dependencies"]["test"])
    needed = {
        f"{r.name}{r.specifier}" for r in parsed if not r.marker or r.marker.evaluate(WINDOWS)
    }
    return sorted(needed | {"pip", "colorama", "tzdata"})  # two for Windows only


def set_up() -> None:
    wanted, record = requirements(), CACHE / "requirements.txt"
    if record.exists() and record.read_text().split() == wanted:
        return
    shutil.rmtree(CACHE, ignore_errors=True)
    CACHE.mkdir(parents=True)
    create = ["micromamba", "create", "--yes", "--quiet", "--platform=win-64", "-c", "conda-forge"]
    subprocess.run([*create, "--prefix", PYTHON, f"python={VERSION}"], check=True)
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)  # Wine could take it for Lib
    install = ["-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    target = [
        "--platform=win_amd64",
        "--python-version",
        VERSION,
        "-t",
        PYTHON / "Lib/site-packages",
    ]
    subprocess.run([sys.executable, *install, *target, *wanted], check=True)
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=os.environ | WINE, check=True)
    record.write_text("\n".join(wanted))


def passes(folder: Path, *arguments: str | Path) -> bool:
    """Run Windows' Python. It starts only if its output goes to a pipe."""
    print("wine python", *arguments, flush=True)
    # The settings of this machine's Python and pip name places that Windows does not have.
    kept = {name: text for name, text in os.environ.items() if not re.match("PYTHON|PIP_", name)}
    with subprocess.Popen(
        ["wine", PYTHON / "python.exe", *arguments],
        cwd=folder,
        env=kept | WINE,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        while text := process.stdout.read1():
            os.write(sys.stdout.fileno(), text)
    return process.returncode == 0


def copy_checkout(copy: Path) -> None:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)


def main(arguments: list[str]) -> None:
    if missing := [name for name in ("git", "micromamba", "wine") if not shutil.which(name)]:
        sys.exit(f"Install {' and '.join(missing)} first.")
    set_up()
    steps: dict[str, list[str | Path]] = {"wheel": ["scripts/check_install.py"]}
    if SHARED.is_dir() and not arguments:
        suites = re.search(r'\$shared/check\.py" (.*)', (ROOT / ".ci/run").read_text())[1]
        steps["suites"] = [SHARED / "check.py", *suites.split()]
    steps["tests"] = ["-m", "pytest", "--quiet", "--numprocesses", "2", *arguments]
    with tempfile.TemporaryDirectory() as scratch:
        copy_checkout(copy := Path(scratch))
        install = "-m pip install --no-index --no-build-isolation --no-deps --force-reinstall ."
        if not passes(copy, *install.split()):
            sys.exit("Failed under Wine: the install")
        failed = [name for name, step in steps.items() if not passes(copy, *step)]
    if failed:
        sys.exit(f"Failed under Wine: {', '.join(failed)}")
    print(f"Passed under Wine: {', '.join(steps)}")


if __name__ == "__main__":
    main(sys.argv[1:])
