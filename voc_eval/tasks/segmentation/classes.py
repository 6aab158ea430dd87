"""Which class each number in a mask stands for."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from ...findings import Findings, Phrase, Place, Words, shown
from ...io.files import File
from ...io.masks import SAVE_NUMBERS, VOC_PALETTE, ClassMask
from ...loading.class_lists import VOC_CLASSES

VOC_NUMBERS = dict(enumerate(("background", *VOC_CLASSES)))
VOID = 255
MOST_NUMBERS = 1 << 16
_VOC_COLOURS = {VOC_PALETTE[3 * n : 3 * n + 3]: n for n in (*VOC_NUMBERS, VOID)}
_BLACK, _WHITE = bytes(3), b"\xff" * 3
_BLOCK = 1 << 18  # pixels at a time, as a position takes eight times the room of a pixel


class MaskClasses:
    """Turns numbers into positions in `names`. Void is the position after the last class."""

    def __init__(self, names: Mapping[int, str], void: int = VOID, listed_in: str = "classes"):
        self.names, self.void, place = names, void, Place(listed_in)
        if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
            cause = f"the class {shown(twice[0])} has two numbers"
            raise place.error("class-list", cause, "Give each number a different name.")
        if not names or not all(0 <= number < MOST_NUMBERS for number in names):
            cause = f"the class numbers of a mask must be from 0 to {MOST_NUMBERS - 1:,}"
            raise place.error("class-list", cause, "Correct the list.")
        self._positions = np.full(MOST_NUMBERS, len(names) + 1, np.intp)
        self._positions[void] = len(names)
        self._positions[list(names)] = range(len(names))

    def positions(
        self, mask: ClassMask, file: File, *, truth: bool = False
    ) -> Iterator[NDArray[np.intp]]:
        """Yield the pixels' classes, block by block. Only the truth may hold void."""
        pixels, last = mask.pixels.ravel(), len(self.names) - (not truth)
        for start in range(0, pixels.size, _BLOCK):
            block = self._positions.take(pixels[start : start + _BLOCK])
            if block.max() > last:
                at = start + int((block > last).argmax())
                y, x = divmod(at, mask.size[0])
                cause = (
                    f"the pixel at x={x}, y={y} has the value {pixels[at]}, which is not one of "
                    f"the {len(self.names)} classes ({min(self.names)} to {max(self.names)})"
                )
                raise Place(file.label).error("mask-value", cause, self._remedy(pixels[at], truth))
            yield block

    def _remedy(self, value: int, truth: bool) -> Words:
        otherwise = Phrase("For other classes, list them with {classes:FILE}, background included.")
        if truth:
            return Phrase("If it marks pixels to ignore, give {void:{}}. {}", value, otherwise)
        if value == self.void:
            return (
                f"Only the ground truth may contain the void value {value}, so give every pixel a "
                "class. A binary mask should contain 0 and 1."
            )
        return Phrase(
            "Save class numbers, and resize masks only with nearest-neighbour sampling. {}",
            otherwise,
        )

    def check_palette(
        self, mask: ClassMask, file: File, findings: Findings, truth: ClassMask | None = None
    ) -> None:
        """PNG optimisers and convert("P") keep the colours of a mask, and renumber them."""
        if not mask.palette or VOC_PALETTE.startswith(mask.palette):
            return
        colours, numbers = _colours(mask.palette), [*self.names, self.void]
        used = np.flatnonzero(np.bincount(mask.pixels.ravel())[: len(colours)]).tolist()
        meanings = {
            "the class numbers as grey values": {bytes([n] * 3): n for n in numbers if n < 256}
        }
        # A ramp of greys with a step for each class, or black and white, is only there to be seen.
        ramp = len(colours) >= len(self.names) and colours == sorted({*colours})
        if ramp or [colours[n] for n in used] == [_BLACK, _WHITE][: len(used)]:
            meanings = {}
        if self.names == VOC_NUMBERS:
            meanings["VOC's colours"] = _VOC_COLOURS
        if truth and truth.palette and truth.palette != mask.palette:
            theirs = reversed([*enumerate(_colours(truth.palette))])
            meanings["the colours of the ground-truth mask"] = {
                c: n for n, c in theirs if n in numbers
            }
        for what, number_of in meanings.items():
            looks = [number_of.get(colours[n]) for n in used]
            if looks != used and None not in looks and len(set(looks)) == len(used):
                index, meant = next((a, b) for a, b in zip(used, looks, strict=True) if a != b)
                cause = (
                    f"its palette has {what} in a different order, which a PNG optimiser can "
                    f"cause: the pixels that look like class {meant} have the value {index}"
                )
                findings.refuse(Place(file.label).error("palette-order", cause, SAVE_NUMBERS))
                return


def _colours(palette: bytes) -> list[bytes]:
    return [palette[n : n + 3] for n in range(0, len(palette), 3)]
