"""The best settings known for ball throwing."""

from neurula.core.plugin import Hints

HINTS: Hints = {}
