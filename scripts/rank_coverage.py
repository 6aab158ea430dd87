"""Count how often `rank` names any winner among equally good simulated models.

    python scripts/rank_coverage.py [--trials 1000] [--models 5] [--images 200] [--classes 5]

Each trial gets a test set of its own. A test that allows for the number of pairs names a winner in
5% of them. Exit status: 0 if the share is within three standard errors of that, otherwise 1.
"""

import argparse
import sys
import warnings

import numpy as np
from speed.simulation import detect, draw_world

from voc_eval import PRESETS, InputWarning, rank


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--models", type=int, default=5)
    parser.add_argument("--images", type=int, default=200)
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--protocol", choices=PRESETS, default="voc2012")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    random = np.random.default_rng(options.seed)

    winners, unadjusted = [], []
    for trial in range(options.trials):
        world = draw_world(random, options.images, options.classes)
        models = [detect(random, world) for _ in range(options.models)]
        board = rank(world.truth, models, options.protocol, resamples=options.resamples, seed=trial)
        winners.append(any(pair.winner for pair in board.pairs))
        unadjusted.append(any(pair.low > 0 for pair in board.pairs))

    print(
        f"{options.trials:,} trials of {options.models} models, {options.images:,} images,"
        f" {options.classes} classes, {options.protocol}"
    )
    for label, events in {"any winner": winners, "any pair's own interval": unadjusted}.items():
        share = np.mean(events)
        print(f"{label:26}{share:7.1%} +/- {np.sqrt(share * (1 - share) / len(events)):.1%}")
    return int(abs(np.mean(winners) - 0.05) > 3 * np.sqrt(0.05 * 0.95 / options.trials))


if __name__ == "__main__":
    sys.exit(main())
