"""Write docs/reference/findings.md from the table in voc_eval/kinds.py."""

from pathlib import Path

from voc_eval.kinds import KINDS, Severity

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "findings.md"
START = """\
# Errors and warnings

<!-- `python -m scripts.update_docs` writes this page from voc_eval/kinds.py. -->

Every error and warning has a kind: a short name that does not change. The command prints it in
brackets after the message. It is also the `kind` of an `InputError`, of each entry in
`result.warnings`, and of each warning in a JSON report.

The message names the file, the line, the cause and what to do. Its wording may change, so let your
programs test the kind. See also [Fix input that is refused](../how-to/fix-input.md).
"""
SECTIONS: dict[Severity, tuple[str, str]] = {
    "usage": ("Wrong usage", "The command exits with 2."),
    "error": ("Errors", "Nothing is scored, and the command exits with 1."),
    "refusal": (
        "Refusals",
        "The files can be read, but the result would be wrong. The command exits with 1."
        "\n`--accept KIND` scores the files as they are, and says so above the table.",
    ),
    "warning": (
        "Warnings",
        "The result is correct, but may surprise you. With `--strict`, the command exits with 3."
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
