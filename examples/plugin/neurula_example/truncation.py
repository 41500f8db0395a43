"""A search by truncation selection and mutation, for any encoding."""

import numpy as np

from neurula import Algorithm, InputError
from neurula.core.plugin import setting


class Truncation(Algorithm):
    """The best genome stays, and mutants of the best few replace all the others."""

    name = "truncation"
    replaceable = ("mutate",)  # It uses `vary`, but neither `pick` nor `breed`.

    population: int = setting(64, "Genomes in a generation.", ge=2, le=1_000_000)
    parents: int = setting(8, "How many of the best have children.", ge=1)

    def validate_together(self):
        if self.parents > self.population:
            raise InputError(
                f"algorithm.parents is {self.parents}, but it can be at most "
                f"algorithm.population, which is {self.population}."
            )

    def start(self, toolbox):
        return self._keep_best(toolbox.score(toolbox.sample(self.population)))

    def step(self, state, toolbox):
        parents = state["parents"]
        children = parents[toolbox.rng.integers(len(parents), size=self.population - 1)]
        toolbox.vary(children)
        return self._keep_best(toolbox.score(np.vstack([children, parents[:1]])))

    def _keep_best(self, scored):
        best = np.argsort(-scored.fitness, kind="stable")[: self.parents]
        return {"parents": scored.genomes[best]}, scored
