"""Playing one network with many sets of its neurons silenced."""

import numpy as np

from neurula.core.arrays import Array
from neurula.core.networks import Networks
from neurula.core.task import Task
from neurula.core.workers import ONE_CORE, Workers

_BYTES_PER_BATCH = 16_000_000


class Lesions:
    """A network's players are its live neurons that can affect an action. No other one matters.

    A coalition is a row of booleans, one per player: true if intact, false if silenced.
    """

    def __init__(self, task: Task, network: Networks, workers: Workers = ONE_CORE) -> None:
        self._task, self._workers, self._network = task, workers, network.pruned()
        weights, first = self._network.weights[0], network.port.first_neuron
        self._rows = np.flatnonzero(weights.any(axis=1))
        self._senses = weights[self._rows, :first].any(axis=1)
        self._acts = self._rows < network.port.outputs
        self._reads = (weights[self._rows][:, first + self._rows] != 0).astype(np.float32)
        self.ids = self._network.ids[0, self._rows]
        self.matrix_size = weights.size

    def __len__(self) -> int:
        return len(self.ids)

    def distinct(self, coalitions: Array) -> tuple[Array, Array]:
        """Return the coalitions that must be played, and for each given one, which it acts like.

        A lesion can cut intact neurons off from the inputs or the outputs, which lesions them too.
        """
        fed = _spread(self._senses, self._reads.T, coalitions)
        heard = _spread(self._acts, self._reads, fed)
        _, first, alike = np.unique(
            np.packbits(heard, axis=1), axis=0, return_index=True, return_inverse=True
        )
        return heard[first], alike.ravel()

    def play(self, coalitions: Array, seeds: Array) -> tuple[Array, int]:
        """Return the scores, (coalitions, seeds), at the task's full limit, and the steps taken."""
        task, intact = self._task, self._network.weights
        scores, steps = np.empty((len(coalitions), len(seeds))), 0
        batch = max(1, _BYTES_PER_BATCH // intact.nbytes)
        for start in range(0, len(coalitions), batch):
            chosen = coalitions[start : start + batch]
            kept = np.zeros((len(chosen), intact.shape[1], 1), np.float32)
            kept[:, self._rows, 0] = chosen
            networks = Networks(intact * kept, self._network.port)
            returns, lengths = task.run(networks, seeds, task.max_episode_steps, self._workers)
            scores[start : start + batch], steps = returns / task.scale, steps + int(lengths.sum())
        return scores, steps


def _spread(origins: Array, links: Array, coalitions: Array) -> Array:
    """Return each coalition's members that `links[from, to]` reach from its own `origins`."""
    reached = coalitions & origins
    while ((grown := reached | (coalitions & (reached @ links > 0))) != reached).any():
        reached = grown
    return reached
