"""Running contestants in fresh processes. A child's peak memory starts from ours, so no NumPy."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

HERE = Path(__file__).parent
PEERS = ("hotcoco", "ultrafast_pycocotools")
WRITERS = dict.fromkeys(("masks", "lvis", "rotated"), "shapes.py")
WRITERS |= dict.fromkeys(("kitti", "wider-face"), "own_rules.py")
TOLERANCE = 1e-12

Command = Sequence[object]  # the arguments of the Python interpreter


@dataclass(frozen=True)
class Run:
    seconds: float  # of the whole process, unless it timed a part of itself
    megabytes: float
    metrics: list[float]

    @classmethod
    def median(cls, runs: Sequence["Run"]) -> "Run":
        agree({f"run {count}": one for count, one in enumerate(runs, 1)})
        seconds, peak = median(r.seconds for r in runs), median(r.megabytes for r in runs)
        return cls(seconds, peak, runs[0].metrics)


@dataclass(frozen=True)
class Bench:
    workloads: Path  # where they are written when they are first needed
    scratch: Path
    repeats: int

    def workload(self, name: str, forms: bool = False) -> Path:
        folder = self.workloads / name
        script, last = (
            (WRITERS[name], "done") if name in WRITERS else ("workloads.py", "arrays.npz")
        )
        if not (folder / last).exists():
            print(f"Writing {folder}", file=sys.stderr)
            run([HERE / script, name, folder])
        if forms and not (folder / "det-nan.json").exists():
            run([HERE / "forms.py", folder])
        return folder

    def race(self, commands: Mapping[str, Command], most: int = 99) -> dict[str, Run]:
        """Run the commands in turn and return their medians. A first round warms the caches."""
        rounds = [
            {name: run(command) for name, command in commands.items()}
            for _ in range(1 + min(self.repeats, most))
        ]
        return {name: Run.median([one[name] for one in rounds[1:]]) for name in commands}


def run(command: Command, cwd: str | None = None, **environment: str) -> Run:
    arguments = [sys.executable, *map(str, command)]
    # pip compiles what it installs to bytecode, so a checkout may keep its own too.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(arguments, stdout=output, stderr=errors, env=environment, cwd=cwd)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed, messages = output.read(), errors.read()
    if child.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{messages}")
    start = re.search(r"^\{", printed, re.MULTILINE)  # the peers print a table first
    report = json.loads(printed[start.start() :]) if start else {}
    metrics = list(report.get("summary", {}).values())
    metrics = metrics or [model.get("map") for model in report.get("models", [report])]
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    defined = [-1.0 if value is None else value for value in metrics]  # as the peers have it
    return Run(report.get("seconds", seconds), peak, defined)


def agree(runs: Mapping[str, Run], tolerance: float = TOLERANCE) -> None:
    """Stop unless all gave the same metrics: the time of a wrong answer means nothing."""
    (name, first), *others = runs.items()
    for other_name, other in others:
        if len(first.metrics) != len(other.metrics) or not all(
            abs(a - b) <= tolerance for a, b in zip(first.metrics, other.metrics, strict=True)
        ):
            sys.exit(f"The metrics differ.\n{name}: {first.metrics}\n{other_name}: {other.metrics}")


def describe_machine() -> str:
    details = Path("/proc/cpuinfo")
    model = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        versions = [f"{name} {metadata.version(name)}" for name in ("numpy", *PEERS)]
    except metadata.PackageNotFoundError as error:
        sys.exit(f'{error}. Install the peers with: pip install ".[bench]"')
    machine = f"{model[1] if model else platform.machine()}, {cpus} CPUs, {platform.system()}"
    return f"{machine}, Python {platform.python_version()}, {', '.join(versions)}."
