import csv
import io
import re

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from tests import scenes
from voc_eval import evaluate
from voc_eval.report import evaluation as report
from voc_eval.report.latex import result_rows
from voc_eval.report.render import as_markdown, as_text

HOSTILE = [
    "=HYPERLINK(1)",
    " +1",
    "a;@b",
    "<script>*x*</script> | [y](z) `w` &amp;",
    "\x1b[2Jred\u202e",
    "two\nlines",
    r"50% \input{x} a_b & $c^2$ #~",
    "交通信号灯" * 12,
    "a very long name " * 8 + "indeed",
]


@pytest.fixture(scope="module")
def result():
    rows = [(0, label, (1, 1, 9, 9), 0) for label in range(len(HOSTILE))]
    return evaluate(*scenes.build(rows, rows, classes=HOSTILE))


def test_the_terminal_table_fits_80_columns_and_steers_nothing(result):
    text = as_text(report.blocks(result))
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"\x1b[2Jred\u202e" in text
    assert text.count("灯") == 12
    assert "indeed" in text


def test_no_csv_cell_is_a_formula(result):
    text = report.to_csv(result)
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["class"] for row in rows[:2]] == ["'=HYPERLINK(1)", "' +1"]
    assert (rows[-1]["class"], float(rows[-1]["ap"])) == ("", result.map)


def test_markdown_renders_names_as_plain_text(result):
    tokens = MarkdownIt("commonmark").enable("table").parse(as_markdown(report.blocks(result)))
    first_cells = [tokens[k + 2] for k, token in enumerate(tokens) if token.type == "tr_open"]
    assert {child.type for cell in first_cells for child in cell.children} == {"text"}
    assert first_cells[4].children[0].content == HOSTILE[3]


def test_latex_has_one_cell_for_each_class_and_no_command_of_the_users(result):
    comment, *rows = result_rows(result, "my_model").splitlines()
    assert comment.startswith("% voc2012")
    assert [len(re.split(r"(?<!\\)&", row)) for row in rows] == [len(HOSTILE) + 2] * 2
    assert r"50\% \textbackslash{}input\{x\} a\_b \& \$c\textasciicircum{}2\$ \#" in rows[0]
    assert rows[1].startswith(r"my\_model & 100.0 & ")
