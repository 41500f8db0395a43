"""The best settings known for the double pole."""

from neurula.core.plugin import Hints

HINTS: Hints = {}
