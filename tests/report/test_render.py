import lxml.html
import pytest
from markdown_it import MarkdownIt

from voc_eval.report.blocks import Bullets, Facts, Fitted, Headline, Notes, Table
from voc_eval.report.render import as_html, as_markdown, as_text

NAME = "<i>*x*</i> | [y](z) &amp; \x1b"
SHOWN = NAME.replace("\x1b", r"\x1b")


def text_of(html):
    return lxml.html.fromstring(f"<div>{html}</div>").text_content()


@pytest.mark.parametrize(
    ("block", "places"),
    [
        (NAME, 1),
        (Headline(NAME, NAME), 2),
        (Facts({"Model": NAME}), 1),
        (Notes([NAME]), 1),
        (Bullets([NAME], NAME), 2),
        (Table([NAME], [[NAME]], [[NAME]]), 3),
    ],
    ids=["paragraph", "headline", "facts", "notes", "bullets", "table"],
)
def test_a_name_stays_text_in_every_block_and_form(block, places):
    markdown = MarkdownIt("commonmark").enable("table").render(as_markdown([block]))
    for text in (as_text([block]), text_of(markdown), text_of(as_html([block]))):
        assert text.count(SHOWN) == places


def test_the_headline_ends_the_text_and_opens_a_document():
    blocks = ["first", Headline("outcome"), "last"]
    assert as_text(blocks) == "first\n\nlast\n\noutcome"
    assert as_markdown(blocks) == "**outcome**\n\nfirst\n\nlast\n"
    assert as_html(blocks) == "<p><b>outcome</b></p><p>first</p><p>last</p>"


def test_only_a_terminal_has_a_width():
    blocks = [Fitted(lambda width: [f"width {width}"])]
    assert (as_text(blocks, 60), as_markdown(blocks)) == ("width 60", "width None\n")
