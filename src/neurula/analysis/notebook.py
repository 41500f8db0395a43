"""How results and studies show themselves. They find this by entry point, as imports go one way."""

from neurula.analysis import pages
from neurula.analysis.comparison import compare
from neurula.analysis.findings import Analysis
from neurula.core.errors import InputError
from neurula.experiments.result import Result
from neurula.experiments.study_result import Study


def as_html(shown: Result | Study) -> str | None:
    """Return what can be drawn without playing an episode, or None to fall back on plain text."""
    if isinstance(shown, Result):
        return pages.render("glance", analysis=Analysis(shown))
    try:
        return compare(shown)._repr_html_()
    except InputError:  # No run has finished, or there are too many conditions.
        return None
