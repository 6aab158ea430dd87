"""`python -m voc_eval.kernels.build`: compile every kernel, and link them into one library.

The build backend runs this in a process of its own. It needs numba and ziglang, whose linker makes
a C compiler unnecessary. The code is for the baseline processor of the platform.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from . import library
from .runtime import Kernel

# Without reference counting, and with every callee inlined, nothing is left that calls Python.
_BARE = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def all_kernels() -> Iterator[Kernel[..., Any]]:
    for source in library.sources():
        name = ".".join([__package__, *source.relative_to(library.FOLDER).with_suffix("").parts])
        for value in vars(import_module(name.removesuffix(".__init__"))).values():
            if isinstance(value, Kernel) and value.function.__module__ == name:
                yield value


def build() -> Path:
    """Return the library, which is made only if it is out of date."""
    if path := library.current():
        return path
    # numba reads its settings when it is imported.
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    with tempfile.TemporaryDirectory() as scratch:
        objects = []
        for kernel in all_kernels():
            objects.append(Path(scratch, f"{kernel.symbol}.o"))
            objects[-1].write_bytes(_object_code(kernel.symbol, _entry(kernel.function)))
        code = _linked(objects, Path(scratch))
    for stale in library.FOLDER.glob(library.PATTERN):
        stale.unlink()
    (path := library.FOLDER / library.name_for(code)).write_bytes(code)
    return path


def _entry(function: Any) -> Any:
    """Compile a C function that rebuilds the kernel's arguments from pointers and calls it."""
    import numba

    from .compiler import jitted

    scalars = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.void}
    scope = {"carray": numba.carray, "kernel": jitted(function, **_BARE), "__name__": __name__}
    c_types: list[Any] = []

    def parameter(c_type: Any) -> str:
        c_types.append(c_type)
        return f"c{len(c_types) - 1}"

    def argument(kind: Any) -> str:
        if hasattr(kind, "__metadata__"):
            dtype, axes = kind.__metadata__
            pointer = parameter(numba.types.CPointer(numba.from_dtype(np.dtype(dtype))))
            shape = ", ".join(parameter(numba.int64) for _ in range(axes))
            return f"carray({pointer}, ({shape},))"
        if hasattr(kind, "_fields"):
            scope[kind.__name__] = kind
            return f"{kind.__name__}({', '.join(map(argument, kind.__annotations__.values()))})"
        return parameter(scalars[kind])

    kinds = dict(function.__annotations__)
    returns = scalars[kinds.pop("return")]
    arguments = ", ".join(map(argument, kinds.values()))
    parameters = ", ".join(f"c{position}" for position in range(len(c_types)))
    # numba compiles only functions with a fixed number of parameters, so the source is generated.
    exec(f"def entry({parameters}): return kernel({arguments})", scope)
    return numba.cfunc(returns(*c_types), error_model="numpy")(scope["entry"])


def _object_code(name: str, compiled: Any) -> bytes:
    """Emit the function without numba's exception handling, which needs numba's runtime."""
    from llvmlite import binding as llvm

    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine("generic", "", opt=3, reloc="pic", codemodel="small")
    module = llvm.parse_assembly(compiled.inspect_llvm(), llvm.create_context())
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name == compiled.native_name:
            symbol.name, symbol.storage_class = name, "dllexport"  # only Windows heeds that
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    # With every callee private, LLVM can prove that none raises, and drops the handlers.
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.is_declaration and not symbol.name.startswith("llvm."):
            raise ValueError(f"{name} can raise or allocate: it needs {symbol.name}")
    return bytes(machine.emit_object(module))


def _linked(objects: list[Path], scratch: Path) -> bytes:
    # LLVM may call memset and memcpy. On Linux the process that opens the library has them.
    flags = ["-nostdlib", "-s"] if sys.platform == "linux" else []
    output = scratch / library.name_for(b"")
    command = [sys.executable, "-m", "ziglang", "cc", "-shared", *flags, *objects, "-o", output]
    caches = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], str(scratch))
    subprocess.run(list(map(str, command)), check=True, env=os.environ | caches)
    return output.read_bytes()


if __name__ == "__main__":
    sys.stdout.write(f"{build().name}\n")
