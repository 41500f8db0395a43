"""Settings as nested tables: from TOML files and `section.key=value` pairs, and back."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from neurula.core.errors import InputError, unknown

Tables = dict[str, Any]
SECTIONS = ("task", "encoding", "algorithm", "run")
_MAX_FILE_BYTES = 50_000_000


def read_toml(path: str | os.PathLike[str]) -> Tables:
    """Return a settings file's tables."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_FILE_BYTES + 1)
        if len(text) > _MAX_FILE_BYTES:
            raise InputError(f"it is over {_MAX_FILE_BYTES // 10**6} MB.")
        return check_sections(tomllib.loads(text))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def to_toml(tables: Mapping[str, Any]) -> str:
    """Return tables as TOML, which has no null: a setting without a value is written "none"."""

    def spell(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: spell(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [spell(item) for item in value]
        return "none" if value is None else value

    return tomli_w.dumps(spell(tables))


def parse_value(text: str) -> Any:
    """Return a command-line value as TOML reads it, or as text if TOML cannot."""
    text = text.strip()
    spelled = text.lower() if text.lower() in ("true", "false") else text
    try:
        return tomllib.loads(f"value = {spelled}")["value"]
    except (ValueError, RecursionError):
        try:
            return float(text)  # Such as .5, which TOML does not allow.
        except ValueError:
            return text


def nest(settings: Mapping[str, Any] | None) -> Tables:
    """Return `{"run.episodes": 8}`, `{"run": {"episodes": 8}}` or a mix of both as tables."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings is {settings!r}. Give a dict such as {{'run.episodes': 8}}.")
    tables: Tables = {}
    for path, value in (settings or {}).items():
        for key in reversed(str(path).split(".")):
            value = {key.strip(): value}
        tables = merge(tables, value)
    return check_sections(tables)


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return tables as `{"section.key": value}`."""
    flat = {}
    for key, value in tables.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def merge(*layers: Mapping[str, Any]) -> Tables:
    """Merge tables key by key. Later layers win."""
    merged: Tables = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, Mapping):
                below = merged.get(key)
                value = merge(below if isinstance(below, Mapping) else {}, value)
            merged[key] = value
    return merged


def check_sections(tables: Tables) -> Tables:
    """Return `tables`, if all that they hold is in a known section."""
    for key, value in tables.items():
        if key == "tasks":
            if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
                raise InputError(f'tasks is {value!r}. Give a list of names: ["Foraging"].')
        elif not isinstance(value, Mapping):
            example = f"{key}.name" if key in ("encoding", "algorithm") else "run.episodes"
            raise InputError(
                f"{key} = {value!r} is not a setting within a section. Write SECTION.KEY, such as "
                f"{example}; the sections are {', '.join(SECTIONS)}."
            )
        elif key not in SECTIONS:
            raise unknown("section", key, SECTIONS)
    return tables
