import warnings

import matplotlib
import pytest
from lxml import etree

from tests import scenes
from tests.effort import some
from voc_eval import evaluate
from voc_eval.curves import RankedList
from voc_eval.report.plots.figures import save

BOX = (1, 1, 9, 9)
KINDS = ["pr", "ap", "f1", "froc"]


def found_once(*names):
    rows = [(0, label, BOX) for label in range(len(names))]
    data = [(*row, False) for row in rows], [(*row, 0.5) for row in rows]
    return evaluate(*scenes.build(*data, classes=names))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("names", [[r"$\oops$"], [r"$\oops$", "_hidden", "<b>&", "猫", "кошка"]])
def test_names_stay_text(tmp_path, kind, names):
    with matplotlib.rc_context({"text.usetex": True}):
        assert save(found_once(*names), kind, str(tmp_path / "plot.svg")) == []
    texts = etree.parse(tmp_path / "plot.svg").xpath("//*[local-name() = 'text']/text()")
    assert all(any(text.startswith(name) for text in texts) for name in names)


def test_a_letter_that_the_usual_font_lacks_is_taken_from_another(tmp_path):
    from voc_eval.report.plots import plot_ap

    ax = matplotlib.figure.Figure().add_subplot()
    plot_ap({"\N{HIRAGANA LETTER NO}": 0.5}, ax)  # in the STIX fonts that come with matplotlib
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        ax.figure.savefig(tmp_path / "plot.png")
    assert len(ax.get_yticklabels()[0].get_fontfamily()) == 2


def test_a_letter_that_no_font_has_is_reported(tmp_path):
    name = "\N{LINEAR B SYLLABLE B008 A}\N{TANGUT COMPONENT-001}\N{ADLAM CAPITAL LETTER ALIF}"
    notices = save(found_once("cat", name), "ap", str(tmp_path / "plot.png"))
    if not notices:
        pytest.skip("this machine has fonts for Linear B, Tangut and Adlam")
    assert [(notice.kind, notice.examples) for notice in notices] == [("missing-font", (name,))]


@pytest.mark.filterwarnings("error::RuntimeWarning", "error:.*(legend|layout|axis|limits)")
@pytest.mark.parametrize("classes", some([["cat", "dog"], ["cat"], []]))
@pytest.mark.parametrize("objects", [0, 1])
def test_nothing_to_draw_still_gives_a_plot(tmp_path, classes, objects):
    truth = [(0, 0, BOX, False)] * (objects if classes else 0)
    result = evaluate(*scenes.build(truth, [], classes=classes))
    for kind in KINDS:
        save(result, kind, str(tmp_path / f"{kind}.svg"))
        assert "voc2012" in (tmp_path / f"{kind}.svg").read_text("utf-8")


@pytest.mark.parametrize(("label", "words"), [(0, "No positives"), (1, "ROC needs")])
def test_one_class_only_is_said_in_the_plot(tmp_path, label, words):
    save(RankedList([2, 1], [label, label]), "roc", str(tmp_path / "plot.svg"))
    assert words in (tmp_path / "plot.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?")]
)
def test_each_format_is_the_same_every_time(tmp_path, suffix, start):
    paths = [tmp_path / f"{n}.{suffix}" for n in range(2)]
    for path in paths:
        save(RankedList([3, 2, 1], [1, 0, 1]), "pr", str(path))
    first, second = (path.read_bytes() for path in paths)
    assert first == second and first.startswith(start) and b"/Type3" not in first
