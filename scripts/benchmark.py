"""Time voc-eval beside the fastest other evaluators, and print the ratios as Markdown.

    python scripts/benchmark.py [ROW ...]

Exit status: 0 measured, 1 the metrics disagree or a run failed, 2 wrong usage.
docs/reference/performance.md gives the method.
"""

import argparse
import tempfile
from pathlib import Path

from speed.measure import Bench, describe_machine
from speed.rows import ROWS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="row", help=f"of {', '.join(ROWS)}; default all")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each contestant")
    parser.add_argument("--keep", type=Path, help="a folder to write workloads to, and reuse")
    options = parser.parse_intermixed_args()
    if unknown := [row for row in options.rows if row not in ROWS]:
        parser.error(f"no row is called {unknown[0]}; there are {', '.join(ROWS)}")
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")

    print(describe_machine(), end="\n\n")
    print("| Row | Work | voc-eval | Beside | Ratio |")
    print("|:--|:--|--:|:--|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.keep or Path(scratch)).absolute(), Path(scratch), options.repeats)
        for row in options.rows or ROWS:
            for line in ROWS[row](bench):
                print(f"| `{row}` | {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
