"""The generational GA of Boshy and Ruppin (2003, section 4), with tournaments and islands added."""

from typing import ClassVar, Literal

import numpy as np
from deap.base import Toolbox

from neurula.algorithms import islands, selection
from neurula.core.algorithm import Algorithm, Population, State
from neurula.core.arrays import Array
from neurula.core.plugin import setting
from neurula.core.randomness import draw_key


class GA(Algorithm):
    """A genetic algorithm with elites, uniform crossover, mutation and optional islands."""

    name: ClassVar[str] = "ga"
    replaceable: ClassVar[tuple[str, ...]] = ("select", "mate", "mutate")

    population: int = setting(100, "Genomes in a generation.", ge=2, le=2**31 - 1)
    elites: float = setting(0.1, "The best share of them, which passes unchanged.", ge=0, lt=1)
    selection: Literal["tournament", "proportional"] = setting(
        "tournament", "How parents are picked."
    )
    tournament_size: int = setting(3, "Genomes in a tournament.", ge=1, le=1000)
    island_size: int | None = setting(
        None, "Split the population into islands of at least this many genomes.", ge=2
    )
    era: int = setting(500, "Generations until the better islands replace the worse.", ge=1)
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
        homes = islands.split(self.population, self.island_size)
        sources, ranking = list(homes), {}
        if len(homes) > 1:
            totals, age = state.get("totals", np.zeros(len(homes))), toolbox.generation - 1
            sources, ranking["totals"] = islands.migrate(homes, fitness, totals, age, self.era)

        parents, varied = np.empty((2, self.population), np.int64), []
        for (start, stop), (first, last) in zip(homes, sources, strict=True):
            elite_count = max(round(self.elites * (stop - start)), self.elites > 0)
            cut = min(start + elite_count, stop - 1)
            # An elite is both parents of its child, which makes that a copy.
            parents[:, start:cut] = (-fitness[first:last]).argsort(kind="stable")[: cut - start]
            picked = toolbox.pick(genomes[first:last], fitness[first:last], 2 * (stop - cut))
            parents[:, cut:stop] = picked.reshape(2, -1)
            if first:
                parents[:, start:stop] += first
            varied.append(slice(cut, stop))
        children = toolbox.breed(genomes, parents[0], parents[1])
        for rows in varied:
            toolbox.vary(children[rows])
        state, population = _score(children, toolbox)  # Elites too: their score was part luck.
        return state | ranking, population


def _score(genomes: Array, toolbox: Toolbox) -> tuple[State, Population]:
    population = toolbox.score(genomes)
    return {"genomes": population.genomes, "fitness": population.fitness}, population
