"""Which class each number in a mask stands for."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from ...findings import Findings, Phrase, Place, Words, shown
from ...io.files import File
from ...io.masks import VOC_PALETTE, ClassMask
from ...loading.class_lists import VOC_CLASSES

VOC_NUMBERS = dict(enumerate(("background", *VOC_CLASSES)))
VOID = 255
MOST_NUMBERS = 1 << 16
_VOC_COLOURS = {VOC_PALETTE[3 * n : 3 * n + 3]: n for n in (*VOC_NUMBERS, VOID)}
_BLOCK = 1 << 18  # pixels at a time, as a position takes eight times the room of a pixel


class MaskClasses:
    """Turns numbers into positions in `names`. Void is the position after the last class."""

    def __init__(self, names: Mapping[int, str], void: int = VOID, listed_in: str = "classes"):
        self.names, self.void, place = names, void, Place(listed_in)
        if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
            cause = f"the class {shown(twice[0])} has two numbers"
            raise place.error("class-list", cause, "Give each number a name of its own.")
        if not names or not all(0 <= number < MOST_NUMBERS for number in names):
            cause = f"a mask needs classes with numbers from 0 to {MOST_NUMBERS - 1:,}"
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
                    f"the pixel at x={x}, y={y} has the value {pixels[at]}, which is none of the "
                    f"{len(self.names)} classes ({min(self.names)} to {max(self.names)})"
                )
                raise Place(file.label).error("mask-value", cause, self._remedy(pixels[at], truth))
            yield block

    def _remedy(self, value: int, truth: bool) -> Words:
        otherwise = Phrase("For other classes, list them with {classes:FILE}, background included.")
        if truth:
            return Phrase("If it marks pixels to leave out, give {void:{}}. {}", value, otherwise)
        if value == self.void:
            return (
                f"Only the ground truth may hold void ({value}): give every pixel a class. "
                "A mask of two classes holds 0 and 1."
            )
        return Phrase(
            "Save class numbers, and resize them only by nearest neighbour. {}", otherwise
        )

    def check_palette(self, mask: ClassMask, file: File, findings: Findings) -> None:
        """PNG optimisers and convert("P") keep the colours of a mask, and renumber them."""
        if self.names != VOC_NUMBERS or not mask.palette or VOC_PALETTE.startswith(mask.palette):
            return
        used = np.unique(mask.pixels).tolist()
        looks = [_VOC_COLOURS.get(mask.palette[3 * n : 3 * n + 3]) for n in used]
        if looks != used and None not in looks and len(set(looks)) == len(used):
            message = (
                "Masks have VOC's colours under other indices, as after a PNG optimiser. The index "
                "counts, so they do not hold the classes that a viewer shows"
            )
            findings.warn("palette-order", message, [file.label])
