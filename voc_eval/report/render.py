"""Blocks as terminal text, Markdown or HTML. Users' text is escaped here, and nowhere before."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from .blocks import Block, Bullets, Facts, Fitted, Headline, Notes, Table

WIDTH = 80
_LABEL_WIDTH = 14
_NARROWEST_TEXT = 12


def printable(text: str) -> str:
    """Spell out the characters that would control a terminal or reorder a line."""
    if text.isprintable():
        return text
    return "".join(char if _is_harmless(char) else ascii(char)[1:-1] for char in text)


def _is_harmless(char: str) -> bool:
    joiners = "\u200c\u200d"  # part of ordinary words in Persian and Indic scripts
    return char.isprintable() or char in joiners or unicodedata.category(char) == "Zs"


def _arranged(blocks: Iterable[Block], width: int | None) -> list[Block]:
    """Fit the blocks to a terminal of this width, or with None to a document."""

    def fitted(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if isinstance(block, Fitted):
                yield from fitted(block.make(width))
            else:
                yield block

    blocks = list(fitted(blocks))
    headlines = [block for block in blocks if isinstance(block, Headline)]
    rest = [block for block in blocks if not isinstance(block, Headline)]
    return [*headlines, *rest] if width is None else [*rest, *headlines]


def _bracketed(aside: str) -> str:
    return f" ({aside})" if aside else ""


def as_text(blocks: Iterable[Block], width: int = WIDTH) -> str:
    return "\n\n".join(filter(None, (_text(block, width) for block in _arranged(blocks, width))))


def _text(block: Block, width: int) -> str:
    match block:
        case str(text):
            return wrapped(text, width)
        case Headline(text, aside):
            return wrapped(text + _bracketed(aside), width)
        case Facts():
            return "\n".join(
                label.ljust(_LABEL_WIDTH) + wrapped(text, width, _LABEL_WIDTH)
                for label, text in block.stated().items()
            )
        case Notes(lines):
            return "\n".join(wrapped(line, width) for line in lines)
        case Bullets(items, ""):
            return "\n".join(wrapped(item, width, 2) for item in items)
        case Bullets(items, title):
            return "\n  ".join([printable(title), *(wrapped(item, width, 4) for item in items)])
    assert isinstance(block, Table)
    return _text_table(block, width)


def wrapped(text: str, width: int, indent: int = 0) -> str:
    """Return text that is safe to print, wrapped between words. Later lines are indented."""
    lines = _wrap(printable(text), width - indent, split_words=False)
    return ("\n" + " " * indent).join(lines)


def _text_table(table: Table, width: int) -> str:
    """Align the columns. Words too long for the width wrap; nothing is cut off."""
    parts = [
        [list(map(printable, row)) for row in part]
        for part in ([table.header], table.rows, table.footer)
        if part
    ]
    widths = [max(map(_columns, cells)) for cells in zip(*chain(*parts), strict=True)]
    if table.text_columns:
        widest = max(range(table.text_columns), key=widths.__getitem__)
        room = width - (sum(widths) - widths[widest]) - 2 * (len(widths) - 1)
        widths[widest] = min(widths[widest], max(room, _NARROWEST_TEXT))
    rule = "-" * (sum(widths) + 2 * (len(widths) - 1))
    texts = ("\n".join(_aligned(row, widths, table.text_columns) for row in part) for part in parts)
    return f"\n{rule}\n".join(texts)


def _aligned(row: Sequence[str], widths: Sequence[int], text_columns: int) -> str:
    cells = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
    lines = []
    for line in range(max(map(len, cells))):
        padded = []
        for column, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            text = cell[line] if line < len(cell) else ""
            space = " " * (width - _columns(text))
            padded.append(text + space if column < text_columns else space + text)
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _wrap(text: str, width: int, split_words: bool = True) -> list[str]:
    # textwrap counts characters, and a terminal counts columns.
    lines = [""]
    for word in text.split(" "):
        joined = f"{lines[-1]} {word}" if lines[-1] else word
        if lines[-1] and _columns(joined) > width:
            lines.append(word)
        else:
            lines[-1] = joined
        while split_words and _columns(lines[-1]) > width:
            rest, fits = lines.pop(), 1
            while _columns(rest[: fits + 1]) <= width:
                fits += 1
            lines += [rest[:fits], rest[fits:]]
    return lines


def _columns(text: str) -> int:
    """Return how many terminal columns the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # rich takes longer to import than a data set takes to score

    return cell_len(text)


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n".join(filter(None, map(_markdown, _arranged(blocks, None))))


def _markdown(block: Block) -> str:
    match block:
        case str(text):
            return f"{_markdown_text(text)}\n"
        case Headline(text, aside):
            return f"**{_markdown_text(text)}**{_markdown_text(_bracketed(aside))}\n"
        case Facts():
            return _markdown(Bullets([f"{k}: {text}" for k, text in block.stated().items()]))
        case Notes(lines):
            return as_markdown(lines)
        case Bullets(items, ""):
            return "".join(f"- {_markdown_text(item)}\n" for item in items)
        case Bullets(items, title):
            return as_markdown([title, Bullets(items)])
    assert isinstance(block, Table)
    header, *rows = (map(_markdown_text, row) for row in (block.header, *block.rows, *block.footer))
    sides = [":--"] * block.text_columns + ["--:"] * (len(block.header) - block.text_columns)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, sides, *rows))


def _markdown_text(text: str) -> str:
    # The last three would otherwise start a link.
    return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def as_html(blocks: Iterable[Block]) -> str:
    """Return a part of a page. The style sheet of the notebook or the page gives it its look."""
    return "".join(map(_html, _arranged(blocks, None)))


def _html(block: Block) -> str:
    match block:
        case str(text):
            return _element("p", text)
        case Headline(text, aside):
            return f"<p>{_element('b', text)}{_html_text(_bracketed(aside))}</p>"
        case Facts():
            pairs = (_element("dt", k) + _element("dd", text) for k, text in block.stated().items())
            return f'<dl class="facts">{"".join(pairs)}</dl>'
        case Notes(lines):
            return "".join(_element("p", line, ' class="note"') for line in lines)
        case Bullets(items, ""):
            return f"<ul>{''.join(_element('li', item) for item in items)}</ul>"
        case Bullets(items, title):
            return as_html([title, Bullets(items)])
    assert isinstance(block, Table)
    return _html_table(block)


def _html_table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str, of_all: str, of_words: str) -> str:
        elements = (
            _element(tag, text, of_all + (of_words if column < table.text_columns else ""))
            for column, text in enumerate(cells)
        )
        return f"<tr>{''.join(elements)}</tr>"

    def body(rows: Iterable[Sequence[str]]) -> str:
        return "".join(row(cells, "td", "", ' class="text name"') for cells in rows)

    head = row(table.header, "th", ' scope="col"', ' class="text"')
    foot = f"<tfoot>{body(table.footer)}</tfoot>" if table.footer else ""
    parts = f"<thead>{head}</thead><tbody>{body(table.rows)}</tbody>{foot}"
    return f'<div class="scroll"><table>{parts}</table></div>'


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{_html_text(text)}</{tag}>"


def _html_text(text: str) -> str:
    from html import escape  # it loads a table of all entities

    return escape(printable(text))
