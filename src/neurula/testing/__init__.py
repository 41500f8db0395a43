"""Conformance checks for plugins. The built-in ones pass the same lists.

    @pytest.mark.parametrize("check", ENCODING_CHECKS)
    def test_conforms(check):
        check(MyEncoding())

Each check takes a plugin object, tests one promise, and raises if it is broken.
"""

from collections.abc import Callable
from typing import Any

from neurula.core.algorithm import Algorithm
from neurula.core.encoding import BaseEncoding
from neurula.core.errors import InputError
from neurula.core.task import Task
from neurula.testing.algorithm_checks import ALGORITHM_CHECKS
from neurula.testing.encoding_checks import ENCODING_CHECKS
from neurula.testing.task_checks import TASK_CHECKS

__all__ = ["ALGORITHM_CHECKS", "ENCODING_CHECKS", "TASK_CHECKS", "check_plugin"]

_CHECKS: dict[str, tuple[Callable[[Any], None], ...]] = {
    "task": TASK_CHECKS,
    "encoding": ENCODING_CHECKS,
    "algorithm": ALGORITHM_CHECKS,
}


def check_plugin(plugin: Any) -> None:
    """Run every check for a task, an encoding or an algorithm, and stop at the first failure."""
    if not isinstance(plugin, Task | BaseEncoding | Algorithm):
        raise InputError(f"{plugin!r} is not a task, encoding or algorithm object, as SOCE() is.")
    for check in _CHECKS[plugin.section]:
        check(plugin)
