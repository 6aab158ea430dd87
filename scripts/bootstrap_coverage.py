"""Count how often `compare` names a winner between two equally good simulated models.

    python scripts/bootstrap_coverage.py [--pairs 1000] [--images 500] [--classes 10]

Each pair gets a test set of its own. A true 95% interval names a winner in 5% of them.
Exit status: 0 if that share is from 3% to 7%, otherwise 1.
"""

import argparse
import sys
import warnings

import numpy as np
from speed.simulation import detect, draw_world

from voc_eval import PRESETS, InputWarning, Result, compare, confidence_intervals


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--images", type=int, default=500)
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--protocol", choices=PRESETS, default="voc2012")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    random, protocol = np.random.default_rng(options.seed), PRESETS[options.protocol]

    maps, ends, winners, marked, unadjusted = [], [], [], [], []
    for pair in range(options.pairs):
        world = draw_world(random, options.images, options.classes)
        a, b = (Result(world.truth, detect(random, world), protocol) for _ in "AB")
        found = compare(a, b, resamples=options.resamples, seed=pair)
        winners.append(found.difference.winner is not None)
        marked.append(any(row.winner for row in found.classes.values()))
        unadjusted.append(any(row.low > 0 or row.high < 0 for row in found.classes.values()))
        maps += [a.map, b.map]
        ends.append(confidence_intervals(a, resamples=options.resamples, seed=pair).map)
    # AP drifts with the size of the test set, so the aim is its mean over test sets of this size.
    mean = np.mean(maps)
    outside = [not interval.low <= mean <= interval.high for interval in ends]

    print(
        f"{options.pairs:,} pairs, {options.images:,} images, {options.classes} classes,"
        f" {options.protocol}, mean mAP {100 * mean:.1f}"
    )
    for label, events in {
        "a winner by mAP": winners,
        "a winner in any class": marked,
        "any class's own interval excludes 0": unadjusted,
        "one model's interval excludes the mean mAP": outside,
    }.items():
        share = np.mean(events)
        print(f"{label:44}{share:7.1%} +/- {np.sqrt(share * (1 - share) / len(events)):.1%}")
    return 0 if 0.03 <= np.mean(winners) <= 0.07 else 1


if __name__ == "__main__":
    sys.exit(main())
