"""The error for bad input, and help in wording it."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the value and the fix."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, suggesting the nearest."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    options = sorted(by_lower_case.values())
    listing = f" Choose from: {', '.join(options)}." if 0 < len(options) <= 40 else ""
    return InputError(f"Unknown {kind} {name!r}.{hint}{listing}")
