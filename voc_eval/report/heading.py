"""The lines around a table: what was scored and how, and what is doubtful."""

from collections.abc import Iterable

from ..findings import Notice
from ..scoring.result import Result
from .table import WIDTH, markdown_text, paragraph


def heading(result: Result, name: str | None = None) -> dict[str, str]:
    """Return what was scored and how, as labelled lines."""
    lines = {
        "Model": name,
        "Protocol": result.protocol.describe(),
        "Ground truth": result.truth.source,
        "Detections": result.detections.source,
    }
    return {label: text for label, text in lines.items() if text}


def heading_text(result: Result, width: int = WIDTH) -> str:
    return labelled(heading(result), width)


def labelled(lines: dict[str, str], width: int = WIDTH) -> str:
    return "\n".join(
        f"{label:14}{paragraph(text, width, ' ' * 14)}" for label, text in lines.items()
    )


def markdown_heading(lines: dict[str, str]) -> str:
    return "".join(f"- {label}: {markdown_text(text)}\n" for label, text in lines.items())


def markdown_warnings(notices: Iterable[Notice]) -> list[str]:
    return [f"Warning: {markdown_text(str(notice))}\n" for notice in notices]
