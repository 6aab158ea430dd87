"""Puts the kernels' machine code into the wheel, and into the tree for an editable install."""

import os
import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class MachineCode(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        path = os.pathsep.join(filter(None, [self.root, os.environ.get("PYTHONPATH")]))
        built = subprocess.run(
            [sys.executable, "-B", "-m", "voc_eval.kernels.build"],
            env=os.environ | {"PYTHONPATH": path},
            stdout=subprocess.PIPE,
            text=True,
        )
        if built.returncode:
            self.app.display_warning("The kernels were not built, so numba compiles on each run.")
            return
        build_data["artifacts"].append(f"/voc_eval/kernels/{built.stdout.split()[-1]}")
        # The library does not link to Python, so one wheel serves every version of it.
        build_data["pure_python"], build_data["tag"] = False, f"py3-none-{next(platform_tags())}"
