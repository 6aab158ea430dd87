"""Puts the kernels' machine code into the wheel, and into the tree for an editable install."""

import os
import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

# The library links to no version of glibc, and is built for an old macOS.
_OLD_SYSTEMS = ("manylinux_2_17_", "macosx_11_0_")


class MachineCode(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        (linker,) = (r for r in self.metadata.build.requires_complex if r.name == "ziglang")
        if not linker.marker.evaluate():
            self.app.display_warning("This processor has no linker, so numba compiles on each run.")
            return
        path = os.pathsep.join(filter(None, [self.root, os.environ.get("PYTHONPATH")]))
        built = subprocess.run(
            [sys.executable, "-B", "-m", "voc_eval.kernels.build"],
            env=os.environ | {"PYTHONPATH": path},
            stdout=subprocess.PIPE,
            text=True,
        )
        if built.returncode:
            self.app.abort("The kernels could not be built. The cause is printed above.")
        build_data["artifacts"].append(f"/voc_eval/kernels/{built.stdout.split()[-1]}")
        tags = list(platform_tags())
        platform = next((tag for tag in tags if tag.startswith(_OLD_SYSTEMS)), tags[0])
        # The library does not link to Python, so one wheel serves every version of it.
        build_data["pure_python"], build_data["tag"] = False, f"py3-none-{platform}"
