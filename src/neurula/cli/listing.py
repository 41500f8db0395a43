"""`neurula list`: the installed plugins and their settings."""

import inspect
import json
from typing import Annotated, Any

from typer import Argument

from neurula.core.errors import unknown


def list_plugins(
    name: Annotated[str | None, Argument(help="Show only this plugin, preset, or `run`.")] = None,
) -> None:
    """Show the tasks, encodings, algorithms and presets, with their settings."""
    from neurula.experiments.plugins import load_all
    from neurula.experiments.settings import RunSettings

    groups = {f"{kind.title()}s": load_all(kind) for kind in ("task", "encoding", "algorithm")}
    groups |= {"Every run": {"run": RunSettings}, "Presets": load_all("preset")}
    known = [key for group in groups.values() for key in group]
    if name is not None and name.lower() not in map(str.lower, known):
        raise unknown("plugin or preset", name, known)

    for title, group in groups.items():
        shown = {key: value for key, value in group.items() if (name or key).lower() == key.lower()}
        if shown:
            print(title.upper())
        for key, plugin in shown.items():
            lines = _preset_lines(plugin) if title == "Presets" else _setting_lines(plugin)
            about = "" if title == "Presets" else (inspect.getdoc(plugin) or "").partition("\n")[0]
            print(f"  {key}: {about}".rstrip(), *(f"    {line}" for line in lines), "", sep="\n")
    print("Tasks and encodings improve on these defaults; config.toml shows what a run used.")
    print("Any Gymnasium id is a task too.")


def _spell(value: Any) -> str:
    return "none" if value is None else json.dumps(value, default=str)


def _setting_lines(plugin: Any) -> list[str]:
    lines = []
    for key, field in plugin.model_fields.items():
        default = "(required)" if field.is_required() else _spell(field.get_default())
        lines.append(f"{f'{plugin.section}.{key} = {default}':42} {field.description or ''}")
    return [line.rstrip() for line in lines]


def _preset_lines(preset: Any) -> list[str]:
    import textwrap

    from neurula.experiments.tables import flatten

    lines = []
    for scope, tables in preset.items():
        pairs = " ".join(f"{key}={_spell(value)}" for key, value in flatten(tables).items())
        text = pairs if scope == "*" else f"with {scope}: {pairs}"
        lines += textwrap.wrap(text, 96, subsequent_indent="  ", break_on_hyphens=False)
    return lines
