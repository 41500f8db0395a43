"""The (1 + lambda) evolution strategy of Cartesian genetic programming."""

from typing import ClassVar

import numpy as np
from deap.base import Toolbox

from neurula.core.algorithm import Algorithm, Population, State
from neurula.core.arrays import Array
from neurula.core.plugin import setting


class OnePlusLambda(Algorithm):
    """One parent and its mutants. A child wins a tie, so that the search drifts across plateaus."""

    name: ClassVar[str] = "one-plus-lambda"
    replaceable: ClassVar[tuple[str, ...]] = ("select", "mutate")

    children: int = setting(5, "Mutants per generation.", ge=1, le=1_000_000)
    patience: int | None = setting(
        None, "Restart after this many generations without a gain. None: never.", ge=1
    )
    min_gain: float = setting(0.005, "The rise in fitness that counts as a gain.", ge=0)
    partial_restarts: int = setting(
        8, "Restarts in a row that keep the passed tasks, before one that keeps none.", ge=0
    )

    def batch(self, genes: int) -> int:
        return self.children + 1

    def equip(self, toolbox: Toolbox) -> None:
        toolbox.register("pick", first_best)

    def start(self, toolbox: Toolbox) -> tuple[State, Population]:
        return self._begin(toolbox.sample(self.children), toolbox, partial_restarts=0)

    def step(self, state: State, toolbox: Toolbox) -> tuple[State, Population]:
        children = state["parent"].repeat(self.children, axis=0)
        same_stage = toolbox.stage == state["stage"]
        if same_stage and self._is_stuck(state):
            keep = state["passed"] & (state["partial_restarts"] < self.partial_restarts)
            in_a_row = int(state["partial_restarts"]) + 1 if keep.any() else 0
            return self._begin(toolbox.redraw(children, keep), toolbox, in_a_row)

        toolbox.vary(children)
        family = np.concatenate([children, state["parent"]])  # The parent is last, and loses ties.
        if same_stage and not toolbox.noisy:
            scored = toolbox.score(children)
            fitness = np.concatenate([scored.fitness, state["fitness"]])
        else:
            scored = toolbox.score(family)
            fitness = scored.fitness
        (winner,) = toolbox.pick(family, fitness, 1)
        if winner < len(scored.fitness):
            state = state | _as_parent(scored, winner)
        if not same_stage or fitness[winner] > state["record"] + self.min_gain:
            state = state | _as_record(fitness[winner], toolbox)
        else:
            state = state | {"waited": np.array(state["waited"] + 1)}
        return state, scored

    def _is_stuck(self, state: State) -> bool:
        return bool(
            self.patience and state["waited"] >= self.patience and not state["passed"].all()
        )

    def _begin(
        self, genomes: Array, toolbox: Toolbox, partial_restarts: int
    ) -> tuple[State, Population]:
        scored = toolbox.score(genomes)
        (winner,) = toolbox.pick(genomes, scored.fitness, 1)
        state = _as_parent(scored, winner) | _as_record(scored.fitness[winner], toolbox)
        return state | {"partial_restarts": np.array(partial_restarts)}, scored


def first_best(genomes: Array, fitness: Array, count: int) -> Array:
    """Return the rows of the `count` fittest. Among equals the earlier row comes first."""
    return (-fitness).argsort(kind="stable")[:count]


def _as_parent(scored: Population, row: int) -> State:
    return {
        "parent": scored.genomes[row : row + 1],
        "fitness": scored.fitness[row : row + 1],
        "passed": scored.marks.passed[row],
    }


def _as_record(fitness: float, toolbox: Toolbox) -> State:
    """Return the fitness that the next gain is measured from, and the stage that it holds in."""
    return {"record": np.array(fitness), "stage": np.array(toolbox.stage), "waited": np.array(0)}
