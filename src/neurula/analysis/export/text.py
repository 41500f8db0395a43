"""Users' words and our numbers, in forms that are safe in both C and Python."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

_LONGEST_NAME, _LONGEST_REMARK, _LINE = 32, 60, 100


def remark(words: object) -> str:
    """Return words for a comment or docstring, without any sign that could end or extend one."""
    safe = re.sub(r"[^\w .,:;=+\-/()\[\]<>'%^]", "_", str(words))
    return safe if len(safe) <= _LONGEST_REMARK else safe[: _LONGEST_REMARK - 3] + "..."


def identifiers(names: Iterable[str], fallback: str, taken: Iterable[str] = ()) -> list[str]:
    """Return a different lower-case ASCII identifier for each name, none of them in `taken`."""
    used, found = set(taken), []
    for index, name in enumerate(names):
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower())
        if not words or words[0][0].isdigit():
            words.insert(0, fallback)
        identifier = "_".join(words)[:_LONGEST_NAME].rstrip("_")
        while identifier in used:
            identifier += f"_{index}"
        used.add(identifier)
        found.append(identifier)
    return found


def single(number: float) -> str:
    """Return the shortest decimal that reads back as this float32."""
    return str(np.float32(number))


def each(items: Iterable[object], pattern: str) -> list[str]:
    """Fill in a %-pattern with each item."""
    return [pattern % item for item in items]


def packed(items: Iterable[str], indent: int, comma: str = ",") -> str:
    """Return indented lines of as many items as fit. An item is never split."""
    lines, line = [], ""
    for item in items:
        if line and indent + len(line) + len(item) + len(comma) >= _LINE:
            lines.append(line)
            line = ""
        line += f"{' ' if line else ''}{item}{comma}"
    return "\n".join(" " * indent + line for line in [*lines, line])
