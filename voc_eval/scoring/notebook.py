"""A `Result` as a notebook shows it. The notebook's own style sheet dresses the table."""

import math
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from ..findings import Notice

_COUNTS = ("objects", "detections", "tp", "fp")


def as_html(
    mean_ap: float,
    protocol: str,
    summary: Mapping[str, float],
    classes: Mapping[str, Any],
    warnings: Iterable[Notice],
) -> str:
    rows = [
        [
            name,
            *(f"{getattr(row, count):,}" for count in _COUNTS),
            *_percents([row.recall, row.ap]),
        ]
        for name, row in classes.items()
    ]
    (mean,) = _percents([mean_ap])
    blocks = [
        f"<p><b>mAP {mean}</b> ({_text(protocol)})</p>",
        _table(summary, [_percents(summary.values())]) if summary else "",
        _table(["class", "objects", "detections", "TP", "FP", "recall", "AP"], rows),
        *(f"<p>Warning: {_text(str(notice))}</p>" for notice in warnings),
    ]
    # These classes keep MathJax 2 and 3 from reading a name between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    table = f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
    return f'<div style="max-height: 48em; overflow: auto">{table}</div>'


def _percents(fractions: Iterable[float]) -> list[str]:
    return ["-" if math.isnan(fraction) else f"{100 * fraction:.2f}" for fraction in fractions]


def _text(text: str) -> str:
    return escape(text.encode("utf-8", "backslashreplace").decode())
