"""AP of one class when each image occurs a given number of times.

Most of a ranked list is false positives, and only their number matters. So one running sum over
the list serves every IoU threshold, and each threshold visits just its other detections.
"""

from typing import NamedTuple

from .ap import UNINTERPOLATED, Counts, Rule, average_precision
from .arrays import Flags, Floats, Floats2D, Indices, Longs, Longs2D
from .runtime import kernel


class Marks(NamedTuple):
    """The detections that are not false positives, by threshold and then by rank.

    A run is a stretch of the list with one score and one image. Its copies follow each other whole.
    """

    first: Longs  # threshold t has the marks first[t] .. first[t + 1] - 1
    position: Longs  # in the ranked list
    run_start: Longs
    run_length: Longs
    hit: Flags  # a true positive, and otherwise ignored


class Room(NamedTuple):
    ahead: Longs  # the copies before each position, and before the end
    true: Floats  # these three: one more than any sample has objects
    false: Floats
    envelope: Floats
    sampled: Floats  # one for each recall level


@kernel
def score_samples(
    image: Indices,
    marks: Marks,
    copies: Longs2D,
    objects: Floats,
    rule: Rule,
    room: Room,
    ap: Floats2D,
    detections: Longs,
) -> None:
    """For each row of `copies`, fill a row of `ap` by threshold, and count the detections."""
    counts = Counts(room.true, room.false)
    for sample in range(len(copies)):
        weight, total = copies[sample], 0
        for position in range(len(image)):
            room.ahead[position] = total
            total += weight[image[position]]
        room.ahead[len(image)] = detections[sample] = total
        for t in range(len(marks.first) - 1):
            hits = count_copies(marks, t, room.ahead, rule.kind < UNINTERPOLATED, counts)
            ap[sample, t] = average_precision(
                counts, hits, objects[sample], rule, room.envelope, room.sampled
            )


def count_copies(marks: Marks, t: int, ahead: Longs, peaks_only: bool, counts: Counts) -> int:
    """Record the totals at the true positives, then those of the whole list."""
    points, true, ignored, mark, last = 0, 0, 0, marks.first[t], marks.first[t + 1]
    while mark < last:
        start, length, end = marks.run_start[mark], marks.run_length[mark], mark + 1
        copies = ahead[start + 1] - ahead[start]
        if length == 1 and peaks_only:
            # Precision peaks at the last copy, so one point serves for all. Whether there are any
            # is a matter of chance, and a branch on that would take most of the time.
            hits = copies * marks.hit[mark]
            counts.false[points] = ahead[start] - true - ignored
            true, ignored = true + hits, ignored + copies - hits
            counts.true[points] = true
            points += hits > 0
        else:
            while end < last and marks.run_start[end] == start:
                end += 1
            for copy in range(copies):
                for member in range(mark, end):
                    before = ahead[start] + copy * length + marks.position[member] - start
                    hits = int(marks.hit[member])
                    counts.false[points] = before - true - ignored
                    true, ignored = true + hits, ignored + 1 - hits
                    counts.true[points] = true
                    points += hits
        mark = end
    counts.true[points], counts.false[points] = true, ahead[len(ahead) - 1] - true - ignored
    return points
