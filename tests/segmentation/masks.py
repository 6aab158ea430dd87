"""PNGs written byte by byte, seeded data sets, and a scorer that looks at one pixel at a time."""

import random
import struct
import zlib
from collections import Counter
from fractions import Fraction

from voc_eval.loading.class_lists import VOC_CLASSES

NAMES = ["background", *VOC_CLASSES]
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
VAL = "results/VOC2012/Segmentation/comp5_val_cls/"


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(rows, kind=PALETTE, depth=8, palette=None, size=None):
    """The default palette is nobody's, so that a reader of colours would go wrong."""
    channels = {RGB: 3, GREY_ALPHA: 2, RGBA: 4}.get(kind, 1)
    lines = b""
    for row in rows:
        bits = "".join(f"{value:0{depth}b}" * channels for value in row)
        bits += "0" * (-len(bits) % 8)
        lines += b"\0" + int(bits, 2).to_bytes(len(bits) // 8, "big")
    header = struct.pack(">IIBBBBB", *(size or (len(rows[0]), len(rows))), depth, kind, 0, 0, 0)
    chunks = [chunk(b"IHDR", header)]
    if kind == PALETTE:
        chunks.append(chunk(b"PLTE", palette or random.Random(0).randbytes(3 << depth)))
    chunks += [chunk(b"IDAT", zlib.compress(lines)), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def files(masks, folder="", **how):
    return {f"{folder}{image}.png": png(rows, **how) for image, rows in masks.items()}


def scene(seed, images=6):
    """Return true masks and results of various sizes, with void and with unused classes."""
    rng, truth, results = random.Random(seed), {}, {}
    used = rng.sample(range(21), rng.randint(2, 21))
    for image in (f"2012_{n:06}" for n in range(images)):
        width, height = rng.randint(1, 12), rng.randint(1, 12)
        truth[image] = [rng.choices([*used[1:], 255], k=width) for _ in range(height)]
        results[image] = [
            [value if value != 255 and rng.random() < 0.6 else rng.choice(used) for value in row]
            for row in truth[image]
        ]
    return truth, results


def plain_iou(truth, results):
    both, either = Counter(), Counter()
    for image, rows in truth.items():
        for y, row in enumerate(rows):
            for x, true in enumerate(row):
                if true != 255:
                    found = results[image][y][x]
                    both[true] += true == found
                    either.update({true, found})
    return {NAMES[number]: Fraction(both[number], count) for number, count in either.items()}
