"""The problems in a set of files, grouped by kind."""

from ..loading.inspection import Inspection
from ..output import counted
from .table import WIDTH, paragraph


def to_text(inspection: Inspection, width: int = WIDTH) -> str:
    def indented(text: str) -> str:
        return "  " + paragraph(text, width, "    ")

    blocks = [[paragraph(f"Read {words}", width, "  ") for words in inspection.read]]
    for refusal in inspection.refusals:
        block = [f"error: {refusal.kind} ({refusal.count:,})"]
        for error in refusal.errors:
            block.append(indented(error.statement))
        if more := refusal.count - len(refusal.errors):
            block.append(f"  and {more:,} more")
        remedies = dict.fromkeys(error.remedy for error in refusal.errors if error.remedy)
        blocks.append(block + [indented(f"> {remedy}") for remedy in remedies])
    for notice in inspection.warnings:
        blocks.append([f"warning: {notice.kind} ({notice.count:,})", indented(str(notice))])
    counts = {
        "error": sum(r.count for r in inspection.refusals),
        "warning": len(inspection.warnings),
    }
    totals = [counted(count, word) for word, count in counts.items()]
    blocks.append([", ".join(totals) + "." if any(counts.values()) else "No problems found."])
    return "\n\n".join("\n".join(block) for block in blocks if block)
