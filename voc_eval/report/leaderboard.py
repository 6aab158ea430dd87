"""A `Leaderboard` as a terminal table, Markdown, CSV and LaTeX."""

from collections import defaultdict
from itertools import groupby

from ..analysis.compare.leaderboard import Leaderboard
from . import latex
from .heading import labelled, markdown_heading, markdown_warnings
from .table import WIDTH, Table, as_csv, as_markdown, as_text, markdown_text, paragraph, percent

_MOST_CLASS_COLUMNS = 100  # TeX cannot set a much wider table
REMARK = (
    "Low and high bound a 95% interval for that model's mAP. Beats lists the ranks that it is"
    " clearly better than, allowing for the number of pairs. Both models of a pair are scored on"
    " the same resamples, so a difference can be clear although their intervals overlap."
)


def heading(board: Leaderboard) -> dict[str, str]:
    lines = {
        "Protocol": board.protocol.describe(),
        "Ground truth": board.ground_truth,
        "Bootstrap": f"{board.resamples:,} resamples of the images, seed {board.seed}",
    }
    return {label: text for label, text in lines.items() if text}


def model_table(board: Leaderboard) -> Table:
    ranks = {model.name: model.rank or 0 for model in board.models}
    beaten = defaultdict(set)
    for pair in board.pairs:
        beaten[pair.winner].add(pair.a)
    more = [name for name in _summary_columns(board) if name in ("AP50", "AP75")]
    rows = [
        [
            str(model.rank or "-"),
            model.name,
            *map(percent, (model.map, model.low, model.high, *(model.summary[n] for n in more))),
            _as_ranges(ranks, beaten[model.name]),
        ]
        for model in board.models
    ]
    return Table(["rank", "model", "mAP", "low", "high", *more, "beats"], rows, text_columns=2)


def _as_ranges(ranks: dict[str, int], beaten: set[str]) -> str:
    """Write 3, 4, 5 and 7 as "3-5, 7". A shared rank is listed if all who hold it are beaten."""
    unbeaten = {rank for name, rank in ranks.items() if name not in beaten}
    runs = [list(run) for out, run in groupby(ranks.values(), unbeaten.__contains__) if not out]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[0] < run[-1] else str(run[0]) for run in runs)


def _summary_columns(board: Leaderboard) -> list[str]:
    """Return those that papers print: the APs, and for keypoints the recall too."""
    recall = "AR" if board.protocol.iou_type == "keypoints" else None
    names = board.models[0].summary if board.models else ()
    return [name for name in names if name.startswith("AP") or name == recall]


def detail_table(board: Leaderboard) -> Table:
    """Return the protocol's summary of each model, or else each class's AP in each model."""
    if names := list(board.models[0].summary):
        rows = [[model.name, *map(percent, model.summary.values())] for model in board.models]
        return Table(["model", *names], rows)
    rows = [[c, *(percent(model.ap[c]) for model in board.models)] for c in board.models[0].ap]
    return Table(["class", *(model.name for model in board.models)], rows)


def to_text(board: Leaderboard, width: int = WIDTH) -> str:
    blocks = [
        labelled(heading(board), width),
        *([as_text(model_table(board), width), paragraph(REMARK, width)] if board.models else []),
        *(paragraph(f"Refused {n}: {error}", width, "  ") for n, error in board.refused.items()),
        paragraph(board.verdict, width),
    ]
    return "\n\n".join(blocks)


def to_markdown(board: Leaderboard) -> str:
    blocks = [
        f"**{markdown_text(board.verdict)}**\n",
        markdown_heading(heading(board)),
    ]
    if board.models:
        blocks += [as_markdown(model_table(board)), f"{REMARK}\n", as_markdown(detail_table(board))]
    if board.refused:
        causes = Table(["refused", "cause"], list(board.refused.items()), text_columns=2)
        blocks.append(as_markdown(causes))
    blocks += markdown_warnings(board.warnings)
    return "\n".join(blocks)


def to_csv(board: Leaderboard) -> str:
    """One row for each model, best first. The refused come last, with only an `error`."""
    columns, rows = board._records()
    blank = [None] * (len(columns) - 1)
    refused = [[name, *blank, error] for name, error in board.refused.items()]
    return as_csv([*columns, "error"], [*([*row, None] for row in rows), *refused])


def to_latex(board: Leaderboard, intervals: bool = False) -> str:
    """A whole tabular: the summary of COCO and LVIS as columns, or else mAP and the classes."""
    notes = [board.protocol.describe()]
    notes += [f"Refused {name}: {error}" for name, error in board.refused.items()]
    summary, classes = _summary_columns(board), list(board.models[0].ap) if board.models else []
    if not summary and len(classes) > _MOST_CLASS_COLUMNS:
        notes.append(f"The {len(classes):,} classes are too many for columns; the CSV has them.")
    classes = [] if summary or len(classes) > _MOST_CLASS_COLUMNS else classes
    rows = []
    for model in board.models:
        means = [model.summary[name] for name in summary] or [model.map]
        ends = [model.interval, *(model.ap_intervals[name] for name in classes)]
        figures = [*means, *(model.ap[name] for name in classes)]
        rows.append(latex.Row(model.name, figures, ends if intervals else ()))
    titles = latex.summary_heading(summary) or latex.class_heading(classes)
    head, *body = latex.lines(titles, rows)
    begin = rf"\begin{{tabular}}{{l{'c' * len(titles)}}}"
    table = [begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([*map(latex.comment, notes), *table]) + "\n"
