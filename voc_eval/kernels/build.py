"""`python -m voc_eval.kernels.build`: compile every kernel, and link them into one library.

The build backend runs this in a process of its own. It needs numba and ziglang, whose linker makes
a C compiler unnecessary. The code is for the baseline processor of the platform.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from . import library
from .runtime import Kernel
from .threads import thread_count

# Without reference counting, and with every callee inlined, nothing is left that calls Python.
_BARE = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# What LLVM may call where the processor has no instruction. Windows must be told where they are.
_C_RUNTIME = """LIBRARY ucrtbase.dll EXPORTS
memcmp memcpy memmove memset
ceil floor nearbyint rint round trunc fmax fmin fmod exp log pow cos sin
"""
_OLDEST_MACOS = "11.0"  # as the wheel's tag says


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
    # numba reads its settings when it is imported, in the processes that compile.
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    from llvmlite.binding import get_process_triple

    code = machine_code(get_process_triple())
    for stale in library.FOLDER.glob(library.PATTERN):
        stale.unlink()
    (path := library.FOLDER / library.name_for(code)).write_bytes(code)
    return path


def machine_code(triple: str) -> bytes:
    """Return the library for the system that LLVM's `triple` names, on this kind of processor."""
    symbols = [kernel.symbol for kernel in all_kernels()]
    # Processes, as numba compiles under one lock.
    pool = ProcessPoolExecutor(thread_count(), multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as scratch, pool:
        objects = [Path(scratch, f"{symbol}.o") for symbol in symbols]
        for path, code in zip(objects, pool.map(_compiled, symbols, repeat(triple)), strict=True):
            path.write_bytes(code)
        return _linked(objects, triple, Path(scratch))


def _compiled(symbol: str, triple: str) -> bytes:
    (kernel,) = (kernel for kernel in all_kernels() if kernel.symbol == symbol)
    return _object_code(symbol, _entry(kernel.function), triple)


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


def _object_code(name: str, compiled: Any, triple: str) -> bytes:
    """Emit the function without numba's exception handling, which needs numba's runtime."""
    from llvmlite import binding as llvm

    if "apple" in triple:  # or the code would ask for the macOS that built it
        triple = f"{triple.split('-')[0]}-apple-macosx{_OLDEST_MACOS}"
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine("generic", "", opt=3, reloc="pic", codemodel="small")
    module = llvm.parse_assembly(compiled.inspect_llvm(), llvm.create_context())
    module.triple, module.data_layout = triple, str(machine.target_data)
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


def _linked(objects: list[Path], triple: str, scratch: Path) -> bytes:
    def zig(*arguments: object) -> None:
        command = [sys.executable, "-m", "ziglang", *map(str, arguments)]
        caches = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], str(scratch))
        subprocess.run(command, check=True, cwd=scratch, env=os.environ | caches)

    output, is_intel = "machine-code.out", triple.startswith("x86_64")
    if "windows" in triple:
        # `zig cc` would first compile MinGW's runtime. Python has already loaded Microsoft's.
        (scratch / "c.def").write_text(_C_RUNTIME)
        zig("lld-link", "-def:c.def", "-out:c.lib", f"-machine:{'x64' if is_intel else 'arm64'}")
        # Code with floats names this symbol and never reads it, so any address will do.
        flags = ["-dll", "-noentry", "-alternatename:_fltused=__ImageBase"]
        zig("lld-link", *flags, *objects, "c.lib", f"-out:{output}")
    elif "apple" in triple:
        target = f"{'x86_64' if is_intel else 'aarch64'}-macos.{_OLDEST_MACOS}"
        zig("cc", "-shared", "-target", target, *objects, "-o", output)
    else:  # The process that opens the library has the C runtime, so any glibc will do.
        zig("ld.lld", "-shared", "-s", "-z", "now", *objects, "-o", output)
    return (scratch / output).read_bytes()


if __name__ == "__main__":
    sys.stdout.write(f"{build().name}\n")
