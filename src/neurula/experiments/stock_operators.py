"""A user's DEAP `select`, `mate` and `mutate`, in place of the operators of `evolve`."""

import contextlib
import dataclasses
import functools
import random
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from deap.base import Toolbox

from neurula.core.algorithm import STOCK_OPERATORS, WORST_FITNESS
from neurula.core.arrays import Array
from neurula.core.errors import InputError, unknown
from neurula.core.randomness import draw_key
from neurula.experiments.individuals import to_genomes, to_individuals
from neurula.experiments.settings import Settings

Operators: TypeAlias = Mapping[str, Callable[..., Any]] | Toolbox


def with_operators(settings: Settings, operators: Operators | None) -> Settings:
    """Return settings that hold the operators, and name them in `run.operators`."""
    given = _gather(operators)
    if not given:
        _refuse_if_missing(settings)
        return settings
    algorithm = settings.algorithm
    for name in given:
        if name not in algorithm.replaceable:
            takes = " and ".join(algorithm.replaceable) or "no stock operator"
            raise InputError(
                f"The algorithm {algorithm.name} has no use for the operator {name!r}: it takes "
                f"{takes}. Leave {name!r} out, or use the algorithm ga."
            )
    record = "; ".join(f"{name}={_spell(operator)}" for name, operator in given.items())
    return dataclasses.replace(settings.with_run(operators=record), operators=given)


def install(toolbox: Toolbox, settings: Settings) -> None:
    """Register the settings' operators in the places of `pick`, `breed` and `vary`."""
    _refuse_if_missing(settings)
    for name, operator in settings.operators.items():
        adapter = {"select": _pick, "mate": _breed, "mutate": _vary}[name]
        toolbox.register(STOCK_OPERATORS[name], adapter, operator, toolbox.rng)


def _refuse_if_missing(settings: Settings) -> None:
    if settings.run.operators and not settings.operators:
        raise InputError(
            f"These settings are of a run with stock operators ({settings.run.operators}), and a "
            "file never chooses code. In Python, pass the same operators= to resume or evolve."
        )


def _gather(operators: Operators | None) -> dict[str, Callable[..., Any]]:
    if isinstance(operators, Toolbox):
        operators = {key: value for key, value in vars(operators).items() if key in STOCK_OPERATORS}
        if not operators:
            raise InputError("The toolbox given as operators has no select, mate or mutate.")
    if not isinstance(operators, Mapping | None):
        raise InputError(
            f"operators is {operators!r}. Give a DEAP toolbox, or a dict such as "
            "{'mate': tools.cxTwoPoint}."
        )
    for name, operator in (operators or {}).items():
        if name not in STOCK_OPERATORS:
            raise unknown("operator", str(name), STOCK_OPERATORS)
        if not callable(operator):
            raise InputError(f"The operator {name!r} is {operator!r}, but it should be a function.")
    return dict(sorted((operators or {}).items()))


def _spell(value: Any) -> str:
    """Return text for an operator or its argument that is the same in every process."""
    if isinstance(value, functools.partial):
        named = [f"{key}={_spell(item)}" for key, item in sorted(value.keywords.items())]
        arguments = ", ".join([*map(_spell, value.args), *named])
        return f"{_spell(value.func)}({arguments})" if arguments else _spell(value.func)
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, int | float | str | np.generic | None):
        return str(value)
    return str(getattr(value, "__name__", type(value).__name__))


@contextlib.contextmanager
def _global_generators_from(rng: np.random.Generator) -> Iterator[None]:
    """Seed the two generators that DEAP draws from, and put the user's states back afterwards."""
    plain, numpy = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
    key = draw_key(rng)
    try:
        random.seed(key)
        np.random.seed(key >> 31)  # noqa: NPY002
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(numpy)  # noqa: NPY002


def _positive(fitness: Array) -> Array:
    """Return fitness in the same order but above 0, without which DEAP's roulettes go wrong."""
    failed = fitness <= WORST_FITNESS
    if failed.all():
        return np.ones(len(fitness))
    lowest = fitness[~failed].min()
    return np.where(failed, 0.0, fitness if lowest > 0 else fitness - lowest + 1e-9)


def _pick(
    select: Any, rng: np.random.Generator, genomes: Array, fitness: Array, count: int
) -> Array:
    individuals: list[Any] = to_individuals(genomes)
    for row, value in enumerate(_positive(fitness).tolist()):
        individuals[row].fitness.values, individuals[row].row = (value,), row
    rows: list[int] = []
    with _global_generators_from(rng):
        while len(rows) < count:  # Some, such as selBest, give no more than there are.
            wanted = min(count - len(rows), len(individuals))
            chosen = [getattr(one, "row", -1) for one in select(individuals[:], wanted) or ()]
            if len(chosen) != wanted or -1 in chosen:
                raise InputError(
                    f"select was asked for {wanted} of its individuals, and returned "
                    f"{len(chosen) - chosen.count(-1)}. It must return a list of that many."
                )
            rows += chosen
    return np.array(rows, np.int64)


def _breed(
    mate: Any, rng: np.random.Generator, genomes: Array, mothers: Array, fathers: Array
) -> Array:
    children, mixed = genomes.take(mothers, axis=0), np.flatnonzero(mothers != fathers)
    parents = to_individuals(children[mixed]), to_individuals(genomes[fathers[mixed]])
    with _global_generators_from(rng):
        born = [_first("mate", mate(*pair), 2) for pair in zip(*parents, strict=True)]
    children[mixed] = to_genomes(born, genomes.shape[1], "A child from mate")
    return children


def _vary(mutate: Any, rng: np.random.Generator, genomes: Array) -> None:
    with _global_generators_from(rng):
        mutants = [_first("mutate", mutate(one), 1) for one in to_individuals(genomes)]
    genomes[:] = to_genomes(mutants, genomes.shape[1], "A mutant from mutate")


def _first(name: str, returned: Any, count: int) -> Any:
    if not isinstance(returned, tuple | list) or len(returned) != count:
        raise InputError(
            f"{name} returned {returned!r:.60}, but DEAP's convention is a tuple of {count} "
            f"individual{'s' * (count > 1)}."
        )
    return returned[0]
