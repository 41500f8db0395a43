"""Growing brains: the calls that develop them, extract their networks and picture them."""

from typing import NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.networks import Networks
from neurula.encodings.developmental import development, extraction
from neurula.encodings.developmental.brain import NO_TASK
from neurula.encodings.developmental.genome import Layout


class Snapshot(NamedTuple):
    """A brain after one step of development. Each table is a dict of equally long arrays.

    - `neurons`: `kind` ("output" or "hidden"), `task` (-1 if it serves all), `health`, `x`, `y`
      and `bias`. In the last snapshot, a neuron's place in this table is its `Networks.ids`.
    - `dendrites`: `parent`, `health`, `x`, `y`, `weight`, and what the tip snaps to: `neuron` and
      `input`, each (dendrites, tasks), hold a row of that table or -1.
    - `inputs`: `x`, `y`, `task` (-1 if shared), and `index`, the place in the observation.
    """

    phase: str  # "first", "pre" or "while".
    epoch: int  # From 1, or 0 before the first.
    neurons: dict[str, Array]
    dendrites: dict[str, Array]
    inputs: dict[str, Array]


class Culture:
    """The brains of some genomes, as they develop. Methods take the row numbers to work on."""

    def __init__(self, layout: Layout, genomes: Array) -> None:
        genomes = layout.checked(genomes)
        self.layout, self.rules = layout, layout.rules
        self.programs = layout.programs(genomes)
        self.brains = tuple(layout.first_brains(genomes))
        self.everyone = np.arange(len(genomes))
        self.performance = np.zeros((len(genomes), len(layout.ports)), np.float32)

    def reading_performance(self) -> Array:
        """Return the genomes whose development depends on their scores."""
        (*_, soma_reads), (*_, dendrite_reads) = self.programs
        soma = soma_reads >> development.SOMA_PERFORMANCE
        return np.flatnonzero((soma | dendrite_reads >> development.DENDRITE_PERFORMANCE) & 1)

    def grow(self, chosen: Array, phase: str, steps: int) -> None:
        if steps:
            development.develop(
                self.brains,
                self.programs,
                self.layout.program_inputs,
                chosen,
                self.performance,
                self.layout.outputs,
                self.rules[phase],
                steps,
            )

    def networks(self, chosen: Array) -> list[Networks]:
        batches = []
        for view, port in zip(self.layout.views, self.layout.ports, strict=True):
            weights, ids = extraction.extract(self.brains, chosen, view, self.rules["pre"])
            batches.append(Networks(weights, port, ids, scale=self.layout.settings.gain))
        return batches


class WatchedCulture(Culture):
    """One genome's culture, which takes a snapshot after every step."""

    def __init__(self, layout: Layout, genome: Array) -> None:
        super().__init__(layout, np.reshape(genome, (1, -1)))
        self.epoch = 0
        self.snapshots = [self._snapshot("first")]

    def grow(self, chosen: Array, phase: str, steps: int) -> None:
        self.epoch += phase == "while"
        for _ in range(steps):
            super().grow(chosen, phase, 1)
            self.snapshots.append(self._snapshot(phase))

    def _snapshot(self, phase: str) -> Snapshot:
        layout = self.layout
        somas, dendrites, branches, tasks, (size,), points = (part[0] for part in self.brains)
        neurons = {
            "kind": np.where(np.arange(size) < layout.outputs, "output", "hidden"),
            "task": tasks[:size].copy(),
            **dict(zip(development.SOMA_OUTPUTS, somas[:, :size].copy(), strict=True)),
        }

        parents, places = np.nonzero(np.arange(dendrites.shape[2]) < branches[:size, None])
        to_neuron, to_input = np.full((2, len(parents), len(layout.views)), -1)
        input_tasks, indices = np.full((2, len(points)), NO_TASK)
        for task, view in enumerate(layout.views):
            first, last = layout.input_spans[task]
            sources = extraction.snap_all(self.brains, view, self.rules["pre"])[parents, places]
            serves = np.isin(tasks[parents], (task, NO_TASK))
            to_neuron[:, task] = np.where(serves & (sources >= 0), sources, -1)
            rows = first + extraction.FIRST_INPUT - sources
            to_input[:, task] = np.where(serves & (sources < 0), rows, -1)
            input_tasks[first:last] = NO_TASK if layout.settings.shared_inputs else task
            indices[first:last] = np.arange(last - first)

        values = dendrites[parents, :, places].T
        tips = dict(zip(development.DENDRITE_OUTPUTS, values, strict=True))
        return Snapshot(
            phase,
            self.epoch,
            neurons,
            {"parent": parents, **tips, "neuron": to_neuron, "input": to_input},
            {"x": points[:, 0], "y": points[:, 1], "task": input_tasks, "index": indices},
        )
