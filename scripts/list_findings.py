"""Write docs/findings.md from the table in voc_eval/kinds.py."""

from pathlib import Path

from voc_eval.kinds import KINDS, Severity

PAGE = Path(__file__).parents[1] / "docs" / "findings.md"
START = """\
# Errors and warnings

<!-- scripts/list_findings.py writes this page from voc_eval/kinds.py. -->

Every error and warning has a kind: a short name that does not change. It is the `kind` of an
`InputError`, of each entry in `result.warnings`, and of each warning in a JSON report. The message
itself names the file, the line, the cause and what to do.
"""
SECTIONS: dict[Severity, tuple[str, str]] = {
    "usage": ("Wrong usage", "The command exits with 2."),
    "error": ("Errors", "Nothing is scored, and the command exits with 1."),
    "refusal": (
        "Refusals",
        "The files can be read, and show that the result would be wrong. The command exits with 1."
        "\n`--accept KIND` scores them as they are, and says so above the table.",
    ),
    "warning": (
        "Warnings",
        "The result is true, and may surprise you. With `--strict`, the command exits with 3."
        "\n`--accept KIND` silences a warning, for `--strict` too.",
    ),
}


def page() -> str:
    text = START
    for severity, (title, effect) in SECTIONS.items():
        text += f"\n## {title}\n\n{effect}\n\n| Kind | Meaning |\n|---|---|\n"
        for kind, meaning in sorted(KINDS[severity].items()):
            text += f"| `{kind}` | {meaning} |\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
