"""A ranked list as a table, with the columns `score` and `label`."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..findings import Findings, Notice, Phrase, Place, Words, shown
from ..formats.column_map import ROLES
from ..formats.options import PathLike, ReadOptions
from ..io.delimited import read_table
from ..io.files import File
from ..io.table import Table, simple
from ..io.text import clean, number, truth_value

# Within each role, a name that comes earlier is preferred.
SCORE_NAMES = [*ROLES["score"], "scores", "yscore", "yprob", "yproba", "proba"]
SCORE_NAMES += ["ypred", "prediction"]  # last, since these often hold the predicted label
LABEL_NAMES = ["label", "labels", "ytrue", "truelabel", "truth", "groundtruth", "target", "actual"]
_OTHER_LABEL_NAMES = ["relevant", "positive", "class", "y"]  # a header is not known by these alone
_WEAK = [*_OTHER_LABEL_NAMES, "gt", "true"]  # they may be the label, or something else
_WORDS = dict.fromkeys(["positive", "pos", "p", "+", "tp", "relevant"], 1)
_WORDS |= dict.fromkeys(["negative", "neg", "fp", "irrelevant"], 0)
_MISSING = ("", "null", "nan", "na", "<na>", "n/a", "#n/a")  # as R, pandas, SQL and Excel write it
_UNSAID = (*_MISSING, "none", "unspecified", "difficult")


@dataclass(frozen=True)
class ScoreTable:
    score: NDArray[np.float64]
    label: NDArray[np.bool_]
    warnings: tuple[Notice, ...] = ()


def read_score_table(
    path: PathLike, positive: str | None = None, encoding: str | None = None
) -> ScoreTable:
    """Read the rows in file order. With `positive`, every other label is negative."""
    file, findings = File.at(path), Findings()
    if positive is None and (plain := _plain(file.read())):
        return plain
    encoding = ReadOptions(encoding=encoding).encoding
    table = read_table(file, [*SCORE_NAMES, *LABEL_NAMES], encoding=encoding, findings=findings)
    if not table.rows:
        raise Place(table.file).error("empty", "the table has no rows", "Is it the right file?")
    score_at, label_at = _columns(table, positive)
    _note_rivals(table, score_at, label_at, findings)
    score, label = scores_in(table, score_at), _labels(table, label_at, positive)
    _check_scores(table, score_at, score, label_at, findings)
    return ScoreTable(score, label, findings.notices)


def scores_in(table: Table, column: int) -> NDArray[np.float64]:
    """Return a column of scores. An infinite one can be ranked, and NaN cannot."""
    score = table.numbers(column)
    if (missing := np.isnan(score)).any():
        place = table.place(int(missing.argmax()))
        raise place.error("not-finite", "the score is NaN", "Correct the row, or remove it.")
    return score


def _plain(data: bytes) -> ScoreTable | None:
    """Read a faultless `score,label` file quickly. None leaves it to the full reader."""
    if data[:13].partition(b"\n")[0].rstrip(b"\r") != b"score,label":
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            score, label = np.loadtxt(
                io.BytesIO(data),
                delimiter=",",
                comments=None,
                skiprows=1,
                ndmin=2,
                encoding="ascii",
            ).T
    except (ValueError, UserWarning):
        return None
    if np.isnan(score).any() or not any(((label == 1) | (label == no)).all() for no in (0, -1)):
        return None
    return ScoreTable(score, label == 1)


def _columns(table: Table, positive: str | None) -> tuple[int, int]:
    remedy = "Add a header row that names the two columns: score,label."
    if not table.header:
        columns = [set(table.texts(at)) for at in range(len(table.rows[0]))]
        labels = [
            at
            for at, texts in enumerate(columns)
            if (positive in texts if positive else None not in map(_meaning, texts))
        ]
        if len(columns) == 2 and len(labels) == 1:
            return 1 - labels[0], labels[0]
        cause = (
            "the table has no header, and it is unclear which column is the score and which is "
            "the label"
        )
        raise Place(table.file).error("columns", cause, remedy)
    found = {
        "score": table.find(*SCORE_NAMES),
        "label": table.find(*LABEL_NAMES, *_OTHER_LABEL_NAMES),
    }
    names = list(map(simple, table.header))
    for role, at in found.items():
        if at is None or names.count(names[at]) > 1:
            fault = f"no {role} column" if at is None else f"several {role} columns"
            cause = f"the header {shown(', '.join(table.header))} has {fault}"
            raise Place(table.file).error("columns", cause, remedy)
    score, label = found["score"] or 0, found["label"] or 0
    for other in (at for at, name in enumerate(names) if name in LABEL_NAMES and at != label):
        rows = enumerate(zip(table.texts(label), table.texts(other), strict=True))
        if differ := [n for n, (a, b) in rows if _disagree(a, b)]:
            one, two = (shown(table.header[at]) for at in (label, other))
            cause = f"the columns {one} and {two} could each be the true label, and they differ"
            remedy = "Rename the column of predictions to `predicted`, or remove it."
            raise table.place(differ[0]).error("columns", cause, remedy)
    return score, label


def _note_rivals(table: Table, score: int, label: int, findings: Findings) -> None:
    """Say which column was read where another could be meant: `label` may be the predicted one."""

    def differs(column: int) -> bool:
        return any(map(_disagree, table.texts(label), table.texts(column)))

    rivals = [
        f"{shown(table.header[at])}, not {shown(other)}"
        for at, names in ((score, SCORE_NAMES), (label, LABEL_NAMES))
        for column, other in enumerate(table.header)
        if column != at
        if simple(other) in names or (at == label and simple(other) in _WEAK and differs(column))
    ]
    if rivals:
        message = (
            "Several columns could be the score or the label. Rename them if the wrong one was read"
        )
        findings.warn("several-columns", message, rivals, len(rivals))


def _check_scores(
    table: Table, column: int, score: NDArray[np.float64], label: int, findings: Findings
) -> None:
    """Predicted labels make a curve of one point, whose area says little about the ranking."""
    labels = [value for value in map(number, set(table.texts(label))) if value is not None]
    if not table.header or len(score) < 2 or not np.isin(score, (-1, 0, 1, *labels)).all():
        return
    name = shown(table.header[column])
    for at, other in enumerate(table.header):
        values, bad = table.try_numbers(at)
        if not bad and (values % 1).any() and simple(table.header[column]) != "score":
            cause = (
                f"{name} contains predicted labels, and the scores seem to be in another column, "
                f"such as {shown(other)}"
            )
            remedy = "Rename the column with the scores of the positive class to `score`."
            raise Place(table.file).error("columns", cause, remedy)
    message = (
        f"{name} contains only predicted labels, so the curves have one point. Use confidence "
        "scores if you have them"
    )
    findings.warn("hard-scores", message)


def _meaning(text: str) -> int | None:
    """Return 1 for a positive label, 0 or -1 for a negative one, and None for any other text."""
    word = text.casefold()
    if (value := number(word)) is not None:
        return int(value) if value in (-1, 0, 1) else None
    known = _WORDS.get(word, truth_value(word))
    return None if known is None or word in _UNSAID else int(known)


def _disagree(one: str, other: str) -> bool:
    """1 and yes agree, and so may 1 and spam."""
    meanings = [_meaning(text) for text in (one, other)]
    if None not in meanings:
        return meanings.count(1) == 1
    return meanings == [None, None] and one.casefold() != other.casefold()


def _labels(table: Table, column: int, positive: str | None) -> NDArray[np.bool_]:
    texts = table.texts(column)
    if positive is None:
        meanings = {text: _meaning(text) for text in dict.fromkeys(texts)}
    else:
        meanings = {text: _is(text, positive) for text in dict.fromkeys(texts)}
    for text, meaning in meanings.items():
        if meaning is None:
            remedy: Words = Phrase("Use 1 and 0, or name the positive label with {positive}.")
            if text.casefold() in _UNSAID:
                remedy = "Label the row, or remove it."
            cause = f"the label is {shown(text) if text else 'empty'}"
            raise table.place(texts.index(text)).error("bad-label", cause, remedy)
    if positive is not None and 1 not in meanings.values():
        remedy = f"The labels are {shown(', '.join(meanings))}."
        raise Place(table.file).error("bad-label", f"no label is {shown(positive)}", remedy)
    if {0, -1} <= set(meanings.values()):
        raise table.place(next(n for n, text in enumerate(texts) if meanings[text] == 0)).error(
            "bad-label",
            "the labels contain both 0 and -1",
            Phrase(
                "If 0 means difficult, as in VOC, remove those rows. Otherwise give {positive:{}}.",
                next((text for text in meanings if meanings[text] == 1), 0),
            ),
        )
    return np.array([meanings[text] == 1 for text in texts])


def _is(text: str, positive: str) -> int | None:
    value = number(positive)
    if clean(text).casefold() == clean(positive).casefold() or (
        value is not None and number(text) == value
    ):
        return 1
    return None if text.casefold() in _MISSING else 0
