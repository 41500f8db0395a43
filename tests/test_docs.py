"""The docs' snippets run as they stand: each page's `sh` and `python` blocks, in order."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import neurula.testing

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def as_script(page):
    """Return one Python program for a page, in which shell blocks are calls of bash."""
    parts = ["import subprocess as _subprocess"]
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        shell = f"_subprocess.run(['bash', '-e', '-o', 'pipefail', '-c', {code!r}], check=True)"
        parts.append(code if language == "python" else shell)
    return "\n".join(parts)


@pytest.mark.skipif(os.name == "nt", reason="the shell blocks are written for bash")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_snippets_run(page, tmp_path):
    (tmp_path / "snippets.py").write_text(as_script(page), encoding="utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "snippets.py"],
        cwd=tmp_path,
        env={**os.environ, "PATH": path, "SDL_VIDEODRIVER": "dummy"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", text)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, f"{file}#{anchor}"


@pytest.mark.parametrize("module", [neurula, neurula.analysis, neurula.testing])
def test_the_api_page_has_every_public_name_and_true_signatures(module):
    def as_printed(parameter):
        default = parameter.default
        is_plain = default is parameter.empty or " at 0x" not in repr(default)
        return parameter.replace(annotation=parameter.empty, default=default if is_plain else ...)

    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.isfunction(thing) or f"`{name}(" in page:
            is_plugin = hasattr(thing, "model_fields")  # pydantic would add every setting.
            found = inspect.signature(thing.__init__ if is_plugin else thing).parameters.values()
            signature = inspect.Signature([as_printed(one) for one in found if one.name != "self"])
            assert f"`{name}{signature}`".replace("Ellipsis", "...") in page
        else:
            assert re.search(f"[`.]{name}`", page), name
