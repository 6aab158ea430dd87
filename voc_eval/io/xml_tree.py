"""XML parsed without entities or network, and looked at without regard to case or namespace."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from ..findings import Place
from . import limits
from .files import File
from .limits import screen_xml
from .text import decode

if TYPE_CHECKING:  # plain annotations are recognised and scanned without lxml
    from lxml import etree

Element: TypeAlias = "etree._Element"
_DECLARATION = re.compile(r"\s*<\?xml[^>]*\?>")
_PATH = re.compile(rb"(?i)(<(?:folder|path|filename)>)([^<\n]*?)(\.[a-z]{3,4})?(?=</)")
_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


class Parser:
    """Parses one file after another. An lxml parser must stay in its thread."""

    def __init__(self, encoding: str | None) -> None:
        from lxml import etree

        self._encoding = encoding
        self._parser = etree.XMLParser(
            resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )

    def parse(self, file: File, limit: int = limits.FILE_BYTES) -> Element:
        from lxml import etree

        data = file.read(limit)
        screen_xml(data, file.label)
        try:
            try:
                root = etree.fromstring(data, self._parser)
            except etree.XMLSyntaxError:
                root = etree.fromstring(self._as_utf8(data, file), self._parser)
        except etree.XMLSyntaxError as error:
            reason = re.sub(
                r", line \d+, column \d+.*|,? (use|try) XML_PARSE_HUGE.*", "", error.msg
            )
            cause = (
                f"the XML is damaged ({reason.strip()})" if data.strip() else "the file is empty"
            )
            remedy = "Correct the file, or export it again."
            raise Place(file.label, error.lineno).error("bad-xml", cause, remedy) from None
        if (b"<!ENTITY" in data or b"&" in data) and (
            entity := next(root.iter(etree.Entity), None)
        ) is not None:
            cause = f"the entity {entity.text} is not expanded, for safety"
            raise Place(file.label, line(entity)).error(
                "bad-xml", cause, "Replace the entity with its text."
            )
        return root

    def _as_utf8(self, data: bytes, file: File) -> bytes:
        """Decode here: editors leave a wrong declaration, or blank lines before it."""
        encoding = self._encoding
        with suppress(LookupError, ValueError):  # libxml2 knows fewer encodings than Python
            if (declared := _ENCODING.match(data)) and not declared[1].lower().startswith(b"utf"):
                "a".encode(name := declared[1].decode())
                encoding = encoding or name
        # Paths carry the stray bytes and ampersands of Windows machines, and are of no use here.
        text = decode(_PATH.sub(rb"\1\3", data), file.label, encoding)
        if declaration := _DECLARATION.match(text):
            text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
        return text.encode()


@lru_cache(maxsize=256)
def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def tag(element: Element) -> str:
    return _local(str(element.tag))


def line(element: Element) -> int | None:
    number: object = element.sourceline
    return number if isinstance(number, int) else None


def children(element: Element) -> dict[str, list[Element]]:
    found: dict[str, list[Element]] = {}
    for child in element:
        found.setdefault(_local(child.tag), []).append(child)
    return found


def attributes(element: Element) -> dict[str, str]:
    return {_local(str(name)): str(value) for name, value in element.items()}


def fields(element: Element) -> dict[str, str]:
    """Return the text of each child, and the attributes."""
    texts = {_local(child.tag): child.text or "" for child in element}
    return attributes(element) | texts if element.attrib else texts
