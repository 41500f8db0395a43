"""What tasks, encodings and algorithms share: frozen, validated settings, and hints."""

import typing
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pydantic

from neurula.core.errors import InputError, unknown

Hints = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""Better defaults, as {scope: {section: {key: value}}}. Presets have the same form.

The scope "*" always applies. Any other is plugin names joined by "+", and applies to runs that use
all of them. Later scopes win: `{"*": {"run": {"episodes": 8}}, "soce+ga": {...}}`. The name "alone"
stands for a run with one task.
"""


def setting(default: Any, description: str, **limits: Any) -> Any:
    """Declare a setting, with the line that `neurula list` shows and limits such as `ge=1`."""
    return pydantic.Field(default, description=description, **limits)


class Section(pydantic.BaseModel):
    """A frozen group of settings. A wrong key, type or range raises `InputError`."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True
    )
    section: ClassVar[str]

    def __init__(self, **values: Any) -> None:
        cleaned = {key: self._clean(key, value) for key, value in values.items()}
        try:
            super().__init__(**cleaned)
        except pydantic.ValidationError as error:
            raise self._explain(error.errors(), cleaned) from None
        self.validate_together()

    def validate_together(self) -> None:
        """Raise `InputError` if settings that are each valid contradict one another."""

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other settings."""
        return type(self)(**{**self.given(), **changes})

    def given(self) -> dict[str, Any]:
        """Return the settings that were passed, rather than left to their defaults."""
        return {key: value for key, value in self if key in self.model_fields_set}

    def __getstate__(self) -> dict[str, Any]:
        """Leave cached properties, which may hold kernels or environments, out of pickles."""
        fields = {key: getattr(self, key) for key in type(self).model_fields}
        return {**super().__getstate__(), "__dict__": fields}

    @classmethod
    def _clean(cls, key: str, value: Any) -> Any:
        field = cls.model_fields.get(key)
        if field is None:
            return value
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        kinds = (field.annotation, *typing.get_args(field.annotation))
        if isinstance(value, str) and value.lower() == "none" and type(None) in kinds:
            return None  # TOML has no null.
        if isinstance(value, float) and value.is_integer() and int in kinds:
            return int(value)  # Budgets are often written as 1e6.
        if isinstance(value, list) and tuple in map(typing.get_origin, kinds):
            return tuple(value)
        return value

    @classmethod
    def _explain(cls, problems: list[Any], values: dict[str, Any]) -> InputError:
        if not problems[0]["loc"]:
            return InputError(problems[0]["msg"].removeprefix("Value error, "))
        key = str(problems[0]["loc"][0])
        if problems[0]["type"] == "extra_forbidden":
            return unknown(f"{cls.section} setting", key, cls.model_fields)
        if problems[0]["type"] == "missing":
            return InputError(f"{cls.section}.{key} is required.")
        reason = problems[0]["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        return InputError(f"{cls.section}.{key} is {values[key]!r}, but {reason}.")


class Plugin(Section):
    """A task, encoding or algorithm."""

    name: ClassVar[str]  # By default, that of the class.

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """Never inherit a name: the run folder would name the parent, and be resumed with it."""
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def hints(self) -> Hints:
        """Return the best settings known for runs that use this plugin."""
        return {}
