"""Self-contained HTML pages. Templates escape all text, and hold each figure as a picture."""

import base64
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from neurula import analysis
from neurula.analysis import wording
from neurula.core.errors import InputError
from neurula.experiments.files import write_text

if TYPE_CHECKING:
    from neurula.analysis.style import Plot


def render(template: str, *, whole_page: bool = False, **values: Any) -> str:
    """Return a page, or a part of one for a notebook."""
    page = _environment().get_template(f"{template}.html.jinja")
    return page.render(whole_page=whole_page, **values)


def checked_path(out: str | os.PathLike[str]) -> Path:
    """Refuse, before any work, a place that a page cannot go or where it would replace a run."""
    path = Path(out)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"out is {str(out)!r}, but it should be a file name that ends in .html.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    return path


def save(path: Path, template: str, **values: Any) -> None:
    write_text(path, render(template, whole_page=True, **values))


def _picture(figure: "Plot") -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(figure._repr_svg_().encode()).decode()}"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("neurula.analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    phrases = wording.number, wording.large, wording.counted, wording.listed
    environment.filters |= {"picture": _picture, **{phrase.__name__: phrase for phrase in phrases}}
    environment.globals["figures"] = analysis  # Which loads matplotlib only once one is drawn.
    return environment
