"""What an analysis finds out about a champion's controller for one task."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from neurula.analysis.contribution import MAX_PLAYERS, Contributions
from neurula.analysis.episode import NoPictures, Recording, record, typical_outcome
from neurula.analysis.wording import counted, listed, number
from neurula.core.arrays import Array
from neurula.core.errors import InputError
from neurula.core.task import Task
from neurula.experiments.champion import Controller

TRACED_STEPS = 300
_SCENES, _MOST_NAMED, _MOST_OF_IT = 4, 4, 0.9
_ROUGH = 0.05  # A standard error, as a share of what all the neurons contribute.


class TaskFindings:
    """The task is built, and episodes are played, only when something needs them."""

    def __init__(
        self,
        controller: Controller,
        seed: int,
        build: Callable[[], Task],
        lesion: Callable[[Task, Controller], Contributions],
        notes: list[str],
    ) -> None:
        self.controller, self.name = controller, controller.task_name
        self.network = controller.network.pruned()  # The outputs, and what they depend on.
        self.neuron_names = controller.neuron_names(self.network)
        self.neurons = int(self.network.sizes[0])
        self.synapses = int(np.count_nonzero(self.network.weights))
        self._seed, self._build, self._lesion, self._notes = seed, build, lesion, notes

    @cached_property
    def task(self) -> Task:
        return self._build()

    @cached_property
    def contributions(self) -> Contributions | None:
        """None if the network is too large to analyse."""
        if self.neurons > MAX_PLAYERS:
            self._notes.append(
                f"{self.name}: contributions are worked out for at most {MAX_PLAYERS} neurons."
            )
            return None
        found = self._lesion(self.task, self.controller)
        if found.failures:
            self._notes.append(
                f"{self.name}: in {counted(found.failures, 'lesioned episode')} the return was not "
                "a finite number, and was counted as the worst one seen."
            )
        return found

    @cached_property
    def recording(self) -> Recording | None:
        """The start of a typical unseen episode, or None if the task has no environment."""
        controller, task = self.controller, self.task
        outcome = typical_outcome(controller, task, self._seed)
        steps = min(outcome.steps, TRACED_STEPS)
        frames = set(np.linspace(0, steps, _SCENES).round().astype(int).tolist())
        try:
            try:
                return record(controller, task, outcome, steps=steps, frames=frames, trail=steps)
            except NoPictures:
                return record(controller, task, outcome, steps=steps)
        except InputError as error:
            self._notes.append(str(error))
            return None

    def ranking(self) -> list[tuple[str, float, float]]:
        """Return the name, contribution and standard error of each neuron in use, largest first."""
        found = self.contributions
        if found is None:
            return []
        in_use = self.network.ids[0][self.network.weights[0].any(axis=1)]
        names = self.controller.neuron_names()
        rows = np.flatnonzero(np.isin(found.ids, in_use))
        neurons = [(names[row], float(found.values[row]), float(found.errors[row])) for row in rows]
        return sorted(neurons, key=lambda neuron: -neuron[1])

    def foremost(self, hidden: int) -> Array:
        """Return the rows of `network` with that many hidden neurons that contribute most."""
        rows = np.arange(self.network.port.outputs, len(self.neuron_names))
        if len(rows) <= hidden or (found := self.contributions) is None:
            return rows[:hidden]
        values = found.values[np.isin(found.ids, self.network.ids)]
        return np.sort(rows[np.argsort(-values[rows], stable=True)[:hidden]])

    def verdict(self) -> str:
        """Return, in a sentence, which neurons the score is owed to."""
        found, ranking = self.contributions, self.ranking()
        if found is None:
            return ""
        gain, silent = found.intact - found.lesioned, number(found.lesioned)
        if gain <= 0:
            return f"The champion does no better than with every neuron silenced ({silent})."
        lead = f"the champion's lead over a silenced network, which scores {silent}."
        if found.errors.max() > _ROUGH * gain:
            lead += " The estimates are rough; a larger budget (--steps) sharpens them."
        if len(ranking) == 1:
            return f"One neuron, {ranking[0][0]}, gives all of {lead}"
        shares = np.cumsum([value for _, value, _ in ranking]) / gain
        needed = int(np.argmax(shares >= _MOST_OF_IT)) + 1
        names = [name for name, _, _ in ranking[:needed]]
        which = listed(names) if needed <= _MOST_NAMED else f"led by {names[0]}"
        if needed == len(ranking):
            return f"{'Both' if needed == 2 else f'All {needed}'} neurons ({which}) share in {lead}"
        share = "all" if shares[needed - 1] > 0.995 else f"{shares[needed - 1]:.0%}"
        verb = "accounts" if needed == 1 else "account"
        return f"{needed} of the {len(ranking)} neurons ({which}) {verb} for {share} of {lead}"

    def contribution_table(self) -> list[list[str]]:
        ranking = self.ranking()
        size = max((abs(value) for _, value, _ in ranking), default=math.nan)
        rows = [[name, number(value, size), number(error, size)] for name, value, error in ranking]
        columns = 3 if any(error for _, _, error in ranking) else 2
        return [row[:columns] for row in (["Neuron", "Contribution", "Standard error"], *rows)]

    def summary(self) -> dict[str, Any] | None:
        found = self.contributions
        return found and {"names": self.controller.neuron_names(), **found.summary()}
