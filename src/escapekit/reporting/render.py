"""A page as HTML that opens offline."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache

import jinja2

from escapekit.core.spelling import spelled
from escapekit.reporting.page import Listing, Page

_MOST_ROWS = 500


def render_report(
    page: Page, *, verdict: str, notes: Sequence[str], svgs: Mapping[str, str], footer: str
) -> str:
    """The page with its figures inside it, so that it is one file."""
    images = {name: base64.b64encode(svg.encode()).decode() for name, svg in svgs.items()}
    return render(
        "reporting/templates/report.html",
        page=page,
        verdict=verdict,
        notes=notes,
        images=images,
        footer=footer,
    )


def render_summary(summary: Listing, *, verdict: str, notes: Sequence[str]) -> str:
    """The fragment that a notebook shows."""
    return render("reporting/templates/summary.html", summary=summary, verdict=verdict, notes=notes)


def render(template: str, **values: object) -> str:
    """Fill in a template, which is named by its path in the package. All values are escaped."""
    return _environment().get_template(template).render(most_rows=_MOST_ROWS, **values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("escapekit", ""),
        autoescape=True,
        finalize=lambda value: spelled(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
