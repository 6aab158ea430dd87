"""Users' names in a plot: never read as mathematics, and in a font that has their letters."""

import functools
import unicodedata
from collections.abc import Iterable
from typing import Any

from matplotlib import font_manager, rcParams

from ..render import printable


def shortened(name: str, length: int) -> str:
    """Cut from the middle, since long names tend to share their beginnings."""
    name = printable(name)
    if wide := sum(unicodedata.east_asian_width(char) in "WF" for char in name):
        length = length * len(name) // (len(name) + wide)  # those take the room of two
    if len(name) <= length:
        return name
    return f"{name[: length // 2]}\N{HORIZONTAL ELLIPSIS}{name[-((length - 1) // 2) :]}"


def literal(names: Iterable[str]) -> dict[str, Any]:
    """Return the text properties that show these names as they are written."""
    families = [*rcParams["font.family"], *_fonts_for(_letters(names))[0]]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def without_font(names: Iterable[str]) -> list[str]:
    """Return the names with a letter that no installed font has."""
    names = list(names)
    missing = _fonts_for(_letters(names))[1]
    return [name for name in names if missing & _letters([name])]


def _letters(names: Iterable[str]) -> frozenset[int]:
    return frozenset(ord(char) for char in printable("".join(names)) if not char.isascii())


@functools.lru_cache(maxsize=16)
def _fonts_for(letters: frozenset[int]) -> tuple[list[str], frozenset[int]]:
    """Return the font families that hold the letters, and the letters that none holds."""
    upright = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal"
        and not font.name.replace(" ", "").lstrip(".").startswith("LastResort")
    ]
    # matplotlib's own font first, then others that look like it, in their regular weight.
    upright.sort(
        key=lambda f: (f.name != "DejaVu Sans", f.weight != 400, "Sans" not in f.name, f.name)
    )
    families: list[str] = []
    for font in upright:
        if not letters:
            break
        try:
            face = font_manager.get_font(font.fname)
        except (OSError, RuntimeError):  # removed since matplotlib listed it
            continue
        if held := {letter for letter in letters if face.get_char_index(letter)}:
            families.append(font.name)
            letters -= held
    return families, letters
