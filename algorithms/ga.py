"""The generational GA of Boshy and Ruppin (2003, section 4), with tournaments as an option."""

from typing import ClassVar, Literal

import numpy as np
from deap.base import Toolbox

from neurula.algorithms import selection
from neurula.core.algorithm import Algorithm, Population, State
from neurula.core.arrays import Array
from neurula.core.plugin import setting
from neurula.core.randomness import draw_key


class GA(Algorithm):
    """A genetic algorithm with elites, uniform crossover and mutation."""

    name: ClassVar[str] = "ga"

    population: int = setting(100, "Genomes in a generation.", ge=2, le=2**31 - 1)
    elites: float = setting(0.1, "The best share of them, which passes unchanged.", ge=0, lt=1)
    selection: Literal["tournament", "proportional"] = setting(
        "tournament", "How parents are picked."
    )
    tournament_size: int = setting(3, "Genomes in a tournament.", ge=1, le=1000)
    patience: int | None = setting(
        None, "Restart when a span of this many generations does no better than the last.", ge=1
    )

    def equip(self, toolbox: Toolbox) -> None:
        def pick(genomes: Array, fitness: Array, count: int) -> Array:
            key = draw_key(toolbox.rng)
            if self.selection == "tournament":
                return selection.tournament(fitness, count, self.tournament_size, key)
            return selection.proportional(fitness, count, key)

        toolbox.register("pick", pick)

    def start(self, toolbox: Toolbox) -> tuple[State, Population]:
        return _score(toolbox.sample(self.population), toolbox)

    def step(self, state: State, toolbox: Toolbox) -> tuple[State, Population]:
        if self.patience is None:
            return self._breed(state, toolbox)
        # On a noisy task one generation's best is mostly luck, so whole spans are compared.
        is_new = "bests" not in state or state["stage"] != toolbox.stage
        bests = np.empty(0) if is_new else np.append(state["bests"], state["fitness"].max())
        if len(bests) == 2 * self.patience:
            earlier, bests = np.split(bests, 2)
            if bests.mean() <= earlier.mean():
                return self.start(toolbox)
        state, population = self._breed(state, toolbox)
        return state | {"bests": bests, "stage": np.array(toolbox.stage)}, population

    def _breed(self, state: State, toolbox: Toolbox) -> tuple[State, Population]:
        genomes, fitness = state["genomes"], state["fitness"]
        elite_count = min(
            max(round(self.elites * self.population), self.elites > 0), len(genomes) - 1
        )
        elites = (-fitness).argsort(kind="stable")[:elite_count]
        child_count = self.population - elite_count
        parents = toolbox.pick(genomes, fitness, 2 * child_count)
        mothers = np.concatenate((elites, parents[:child_count]))
        fathers = np.concatenate((elites, parents[child_count:]))
        children = toolbox.breed(genomes, mothers, fathers)  # An elite with itself gives a copy.
        toolbox.vary(children[elite_count:])
        return _score(children, toolbox)  # Elites too: on a noisy task, their score was part luck.


def _score(genomes: Array, toolbox: Toolbox) -> tuple[State, Population]:
    population = toolbox.score(genomes)
    return {"genomes": population.genomes, "fitness": population.fitness}, population
