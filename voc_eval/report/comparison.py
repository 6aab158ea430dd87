"""The reports of several models: a `Comparison` of two, and a `Leaderboard` of many."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby
from typing import TYPE_CHECKING

from ..analysis.bootstrap import FEWEST_IMAGES
from ..analysis.compare import Comparison, Difference
from ..scoring.result import Result
from .benchmarks import paper_columns
from .blocks import Blocks, Bullets, Facts, Fitted, Headline, Table, percent
from .data_files import as_csv, class_csv
from .evaluation import protocol_line

if TYPE_CHECKING:
    from ..analysis.compare.leaderboard import Leaderboard

COMPARISON_REMARK = (
    "Low and high are the ends of a 95% confidence interval for that row alone. With many "
    "classes, some intervals exclude 0 by chance. So a class is marked only if its difference is "
    f"significant after correcting for that, and it has objects in at least {FEWEST_IMAGES} "
    "images."
)
_LEADERBOARD_REMARK = (
    "Low and high are the ends of a 95% confidence interval for the model's mAP. 'Beats' lists "
    "the ranks that the model is clearly better than, after correcting for the number of pairs. "
    "All models are scored on the same resamples, so a difference can be clear even if two "
    "intervals overlap."
)


def comparison_blocks(comparison: Comparison, facts: Mapping[str, str]) -> Blocks:
    def cells(row: Difference) -> list[str]:
        changes = (percent(value, signed=True) for value in (row.map, row.low, row.high))
        return [percent(row.a), percent(row.b), *changes, row.winner or ""]

    yield Headline(comparison.verdict)
    yield Facts(facts)
    yield Table(
        header=["class", "A", "B", "B - A", "low", "high", "better"],
        rows=[[name, *cells(row)] for name, row in comparison.classes.items()],
        footer=[["all", *cells(comparison.difference)]],
    )
    yield COMPARISON_REMARK


def comparison_facts(a: Result, b: Result, comparison: Comparison) -> dict[str, str]:
    return {
        "Protocol": protocol_line(a.protocol, a._chosen_by),
        "Ground truth": a.truth.source,
        "A": a.detections.source,
        "B": b.detections.source,
        "Bootstrap": _resampling(comparison),
    }


def _resampling(found: "Comparison | Leaderboard") -> str:
    return f"{found.resamples:,} resamples of the images, seed {found.seed}"


def comparison_csv(comparison: Comparison) -> str:
    def values(row: Difference) -> dict[str, object]:
        return vars(row) | {"difference": row.map}

    classes = {name: values(row) for name, row in comparison.classes.items()}
    columns = ["a", "b", "difference", "low", "high", "winner"]
    return class_csv(columns, classes, values(comparison.difference))


def leaderboard_blocks(board: "Leaderboard") -> Blocks:
    def details(width: int | None) -> Blocks:
        if width is not None:  # these tables are too wide for a terminal
            for name, cause in board.refused.items():
                yield Bullets([f"Refused {name}: {cause}"])
            return
        if board.models and not board.protocol.has_own_rules:
            yield _detail_table(board)
        if board.refused:
            yield Table(["refused", "cause"], list(board.refused.items()), text_columns=2)

    protocol = protocol_line(board.protocol, board._chosen_by)
    lines = {"Protocol": protocol, "Ground truth": board.ground_truth}
    yield Headline(board.verdict)
    yield Facts(lines | {"Bootstrap": _resampling(board)})
    if board.models:
        yield _model_table(board)
        yield _LEADERBOARD_REMARK
    if board.models and board.protocol.is_kitti:
        columns = paper_columns(board.protocol, (), board.models[0].ap)
        for first in range(0, len(columns), 3):  # a class at a time, to fit a terminal
            own = columns[first : first + 3]
            rows = [[m.name, *(percent(m.summary[c.key]) for c in own)] for m in board.models]
            yield Table(["model", *(column.title for column in own)], rows)
    yield Fitted(details)


def _model_table(board: "Leaderboard") -> Table:
    ranks = {model.name: model.rank or 0 for model in board.models}
    beaten = defaultdict(set)
    for pair in board.pairs:
        beaten[pair.winner].add(pair.a)
    first = board.models[0]
    more: dict[str, str] = {n: n for n in ("AP50", "AP75", "mAP50") if n in first.summary}
    if board.protocol.has_own_rules and not board.protocol.is_kitti:
        more = {
            c.key: c.title
            for c in paper_columns(board.protocol, first.summary, ())
            if c.interval != ""
        }
    rows = [
        [
            str(model.rank or "-"),
            model.name,
            *map(percent, (model.map, model.low, model.high, *(model.summary[n] for n in more))),
            _as_ranges(ranks, beaten[model.name]),
        ]
        for model in board.models
    ]
    return Table(
        ["rank", "model", "mAP", "low", "high", *more.values(), "beats"], rows, text_columns=2
    )


def _as_ranges(ranks: dict[str, int], beaten: set[str]) -> str:
    """Write 3, 4, 5 and 7 as "3-5, 7". A shared rank is listed if all who hold it are beaten."""
    unbeaten = {rank for name, rank in ranks.items() if name not in beaten}
    runs = [list(run) for out, run in groupby(ranks.values(), unbeaten.__contains__) if not out]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[0] < run[-1] else str(run[0]) for run in runs)


def _detail_table(board: "Leaderboard") -> Table:
    """Return the protocol's summary of each model, or else each class's AP in each model."""
    if names := list(board.models[0].summary):
        rows = [[model.name, *map(percent, model.summary.values())] for model in board.models]
        return Table(["model", *names], rows)
    rows = [[c, *(percent(model.ap[c]) for model in board.models)] for c in board.models[0].ap]
    return Table(["class", *(model.name for model in board.models)], rows)


def leaderboard_csv(board: "Leaderboard") -> str:
    """Write a row for each model, best first. Refused models come last, with only an `error`."""
    columns, rows = board._records()
    blank = [None] * (len(columns) - 1)
    refused = [[name, *blank, error] for name, error in board.refused.items()]
    return as_csv([*columns, "error"], [*([*row, None] for row in rows), *refused])
