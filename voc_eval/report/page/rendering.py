"""Filling the templates. The style sheets and scripts are written into the page."""

import base64
import hashlib
import math
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ... import __version__
from ...findings import Notice
from ...output import jsonable
from ...protocol import PRESETS, rule_in_words
from ...scoring.limits import in_words, limits_of
from .. import comparison, diagnosis, evaluation, explanation
from ..blocks import Block, Bullets, Facts, Table, percent
from ..render import as_html, printable
from .analyses import Analyses
from .gallery import Gallery
from .panels import heat_map, make_panels

_STYLES = ("page.css", "graphics.css")
_SCRIPTS = ("charts.js", "sorting.js", "cutoff.js", "classes.js", "enlarge.js")


def render(analyses: Analyses, gallery: Gallery | None, warnings: Sequence[Notice]) -> str:
    """Return the page. It is ASCII, so no program on its way can mistake its encoding."""
    script = _static(_SCRIPTS)
    page = _environment().get_template("page.html")
    html = page.render(
        **vars(analyses),
        facts=Facts(analyses.facts),
        conclusions=analyses.conclusions,
        gallery=gallery,
        warnings=Bullets([str(notice) for notice in warnings]),
        panels=jsonable(make_panels(analyses)),
        panel_of={name: index for index, name in enumerate(analyses.result.ap, 1)},
        limit=in_words(*limits_of(analyses.result.protocol)),
        heat=heat_map(analyses.diagnosis.confusion),
        style=_static(_STYLES),
        script=script,
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _static(names: Iterable[str]) -> Markup:
    folder = files(__package__) / "static"
    return Markup("\n".join((folder / name).read_text("ascii") for name in names))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "percent": percent,
        "thousands": "{:,}".format,
        "reach": _reach,
        "block": _block,
    }
    environment.tests["finite"] = math.isfinite
    environment.globals |= {
        "version": __version__,
        "nan": math.nan,
        "presets": PRESETS,
        "rule_in_words": rule_in_words,
        # The terminal's tables and sentences, so that both say the same.
        "words": {
            "evaluation": evaluation,
            "diagnosis": diagnosis,
            "explanation": explanation,
            "comparison": comparison,
        },
    }
    return environment


def _block(block: Block) -> Markup:
    """Show one of the terminal's blocks. On the page, a column's title starts with a capital."""
    if isinstance(block, Table):
        block = block._replace(header=[title[:1].upper() + title[1:] for title in block.header])
    return Markup(as_html([block]))


def _as_text(value: Any) -> Any:
    """Escaping does not stop the characters that hide or reorder text."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _reach(values: Iterable[float]) -> float:
    """Return how far an axis must go from 0, either way. Rounding errors do not fill it."""
    return max([1e-4, *(abs(value) for value in values if math.isfinite(value))])
