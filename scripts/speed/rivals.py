"""Write rivals of a model: its VOC results, with more noise on the scores of each.

python rivals.py RESULTS_DIR OUT_DIR...
"""

import sys
from pathlib import Path

import numpy as np


def main():
    results, *rivals = map(Path, sys.argv[1:])
    random = np.random.default_rng(0)
    for file in sorted(results.iterdir()):
        rows = [line.split(" ", 2) for line in file.read_text().splitlines(keepends=True)]
        scores = np.array([float(row[1]) for row in rows])
        for number, folder in enumerate(rivals):
            noisy = scores ** np.exp(random.normal(0, 0.05 * number, len(rows)))
            lines = (f"{r[0]} {s:.6f} {r[2]}" for r, s in zip(rows, noisy.tolist(), strict=True))
            folder.mkdir(parents=True, exist_ok=True)
            (folder / file.name).write_text("".join(lines))


if __name__ == "__main__":
    main()
