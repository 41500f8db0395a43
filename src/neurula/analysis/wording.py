"""Numbers and lists as a reader would write them."""

import math
from collections.abc import Sequence


def number(value: float, like: float | None = None) -> str:
    """Return up to three significant figures, or as many decimals as those would give `like`."""
    if not math.isfinite(value):
        return "n/a"
    if like is None and value == round(value):
        return f"{value:z,.0f}"
    size = abs(value if like is None else like)
    decimals = min(max(2 - math.floor(math.log10(size)), 0), 6) if 0 < size < math.inf else 0
    return f"{value:z,.{decimals}f}"


def large(value: float) -> str:
    """Return a count as 950, 12.3k or 4.5M."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.3g}{unit}" if value < 1e12 else f"{value:.3g}"
    return f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def aligned(table: Sequence[Sequence[str]]) -> str:
    """Return a table as indented text."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in table)
