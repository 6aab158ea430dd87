"""Limits on input, far above real use, so that a damaged or hostile file is refused quickly.

A large file is looked over before it is parsed: as objects, junk takes many times its size.
"""

import re
from itertools import islice
from typing import AnyStr

from ..findings import InputError, Place

FILE_BYTES = 2 << 30
IMAGE_FILE_BYTES = 256 << 20  # a file that describes one image; LabelMe embeds the image
LINE_CHARACTERS = 1 << 20  # in text and tables; a polygon can take tens of thousands
NESTING = 64  # levels of folders; lxml stops XML at 256, and Python's stack JSON and YAML
# Past a million, lines, containers and tags must hold something: each costs more than its bytes.
FREE_ITEMS = 1_000_000
BYTES_PER_LINE = 3
BYTES_PER_LIST = 6
BYTES_PER_OBJECT = 20  # the shortest COCO record has 47
BYTES_PER_TAG = 5
# Past this size, a file must look like what it is read as.
FREE_BYTES = 4 << 20
LINES_PER_BOX = 4  # a writer that doubles its line ends makes it two
ROWS_PER_BOX = 1000  # in a table, where a row can be an image without objects
TITLE_LINES = 1000  # above the first box
ARCHIVE_MEMBERS = 2_000_000
ARCHIVE_BYTES = 4 << 30  # held in memory, or masks set aside; other images do not count
ARCHIVE_RATIO = 100  # expanded size over packed size; text reaches about 30
ARCHIVE_FREE_BYTES = 32 << 20  # any archive may expand this far
MASK_PIXELS = 200_000_000  # in one mask, which is decoded whole
COORDINATE = 1e15  # beyond it, areas lose every digit or overflow
# The work on the shapes of one set of detections grows with the ground truth, which a host chooses.
FREE_EDGES = 8_000_000  # of polygons: one for each column of pixels that a side crosses
EDGES_PER_IMAGE = 250_000
FREE_PAIRS = 2_000_000  # of a detection and an object whose bounds meet
PAIRS_PER_OBJECT = 500
PAIRS_PER_DETECTION = 2
_NUMBER = re.compile(r"(?<![\w.])\.?\d")
_LIST = re.compile(rb"\s*\[")
_WINDOWS, _WINDOW = 32, 2048  # the sample of a large text: so many runs of so many characters


def screen_lines(text: str, file: str) -> None:
    """Refuse too many lines for their content, or too long a one. Lines end in a line feed."""
    if _too_dense(text, "\n", BYTES_PER_LINE):
        raise _refusal(file, "the file has over a million lines that are almost empty")
    start, most = 0, LINE_CHARACTERS
    while len(text) - start > most:
        if (end := text.rfind("\n", start, start + most + 1)) < 0:
            cause = f"the line is longer than the limit of {most:,} characters"
            raise _refusal(file, cause, text.count("\n", 0, start) + 1)
        start = end + 1


def screen_boxes(text: str, file: str, lines_per_box: int, numbers: int) -> None:
    """Refuse a large text if a sample of its lines has too few with that many numbers."""
    if len(text) <= FREE_BYTES:
        return
    sample = []
    for at in range(0, len(text), len(text) // _WINDOWS + 1):
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at + _WINDOW)
        sample += text[start : len(text) if end < 0 else end].split("\n")
    boxes = sum(len(list(islice(_NUMBER.finditer(line), numbers))) == numbers for line in sample)
    if boxes * lines_per_box < len(sample):
        raise _refusal(file, "the file is large, and most of its lines lack the expected numbers")


def screen_json(data: bytes, file: str) -> None:
    if len(data) <= FREE_ITEMS:
        return
    for mark, least in ((b"[", BYTES_PER_LIST), (b"{", BYTES_PER_OBJECT)):
        if _too_dense(data, mark, least):
            cause = "is nested too deeply, or has over a million nearly empty lists or objects"
            raise _refusal(file, f"the JSON {cause}")
    if len(data) > FREE_BYTES and _LIST.match(data):
        import msgspec  # text and XML are read without it

        class Record(msgspec.Struct, gc=False):
            """Any JSON object. Its fields are skipped."""

        try:
            msgspec.json.decode(data, type=list[Record | None])
        except msgspec.ValidationError as error:
            raise _refusal(
                file, f"the JSON is a large list, but its items are not records ({error})"
            ) from None
        except (msgspec.DecodeError, ValueError, RecursionError):
            pass  # the reader forgives more, and says where the damage is


def screen_xml(data: bytes, file: str) -> None:
    if _too_dense(data, b"<", BYTES_PER_TAG):
        raise _refusal(file, "the XML has over a million tags that are almost empty")


def most_items(size: int, least: int) -> int:
    """How many lines, tags or brackets a file may have, if each needs `least` bytes on average."""
    return max(FREE_ITEMS, size // least)


def _too_dense(data: AnyStr, mark: AnyStr, least: int) -> bool:
    return len(data) > FREE_ITEMS and data.count(mark) > most_items(len(data), least)


def _refusal(file: str, cause: str, line: int | None = None) -> InputError:
    return Place(file, line).error("limit", cause, "Is it the right file?")
