"""Self-contained HTML pages. Templates escape all text, and hold each figure as a picture."""

import base64
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from neurula import analysis
from neurula.analysis import wording
from neurula.analysis.destination import PathLike, check_free, write
from neurula.core.errors import InputError

if TYPE_CHECKING:
    from neurula.analysis.style import Plot

_SIGNATURE = b'<meta name="generator" content="neurula">'


def render(template: str, *, whole_page: bool = False, **values: Any) -> str:
    """Return a page, or a part of one for a notebook."""
    page = _environment().get_template(f"{template}.html.jinja")
    return page.render(whole_page=whole_page, **values)


def checked_path(out: PathLike, force: bool = False) -> Path:
    """Refuse, before any work, to write a page over anything but another of our pages."""
    path = Path(out)
    check_free(path, lambda content: _SIGNATURE in content[:1024], force)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"out is {str(out)!r}, but it should be a file name that ends in .html.")
    return path


def save(path: Path, template: str, **values: Any) -> None:
    write(path, render(template, whole_page=True, **values).encode(errors="replace"))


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
