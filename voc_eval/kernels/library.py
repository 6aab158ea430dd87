"""The kernels' machine code, which `build.py` makes when the package is built.

The library is named after a checksum of itself and of the sources. So it is never used with an
edited kernel, and a damaged one is never opened.
"""

import ctypes
import functools
import sys
import zlib
from pathlib import Path

FOLDER = Path(__file__).parent
PATTERN = "machine-code-*"


def name_for(code: bytes) -> str:
    content = b"\0".join([*(source.read_bytes() for source in sources()), code])
    suffix = "dll" if sys.platform == "win32" else "so"
    return f"machine-code-{zlib.crc32(content):08x}{zlib.adler32(content):08x}.{suffix}"


def current() -> Path | None:
    """Return the library that was built from the sources as they are now."""
    libraries = FOLDER.glob(PATTERN)
    return next((path for path in libraries if path.name == name_for(path.read_bytes())), None)


def address_of(symbol: str) -> int | None:
    """Return where a kernel's machine code is, or None if there is none to trust."""
    try:
        # Modules are imported as they are needed, so one may be newer than the open library.
        if (library := _opened()) is None or _stamps() != _AT_IMPORT:
            return None
        return ctypes.cast(library[symbol], ctypes.c_void_p).value
    except (OSError, AttributeError):
        return None


@functools.cache
def _opened() -> ctypes.CDLL | None:
    return ctypes.CDLL(str(path)) if (path := current()) else None


@functools.cache
def sources() -> list[Path]:
    return sorted([*FOLDER.glob("*.py"), *FOLDER.glob("*/*.py")], key=Path.as_posix)


def _stamps() -> list[int]:
    return [source.stat().st_mtime_ns for source in sources()]


_AT_IMPORT = _stamps()
