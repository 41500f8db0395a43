"""Multi-lesion Shapley value analysis (Boshy and Ruppin 2003, section 4.3.2).

A neuron's contribution is the score gained by restoring it to a fully lesioned network, averaged
over all orders of restoring the neurons.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from neurula.analysis.lesions import Lesions
from neurula.core.arrays import Array
from neurula.core.batch import whole_number
from neurula.core.compiled_task import CompiledTask
from neurula.core.errors import InputError
from neurula.core.networks import Networks
from neurula.core.randomness import Purpose, episode_seeds
from neurula.core.task import Task
from neurula.core.workers import ONE_CORE, Workers
from neurula.experiments.settings import MAX_SEED

MAX_EXACT, MAX_PLAYERS, MAX_SCORES = 14, 400, 50_000_000
PYTHON_STEPS = 250_000  # The default budget for a task that is not compiled.
_COMPILED_WORK = 5 * 10**10  # Likewise for one that is, in multiplications by a weight.
_WORK_PER_STEP = 100  # What a task's own step costs, in the same unit.
_EPISODES, _FEWEST_EXACT_EPISODES, _FEWEST_EPISODES = 200, 5, 2
_ORDERINGS, _FEWEST_ORDERINGS = 1000, 4
_PILOT_COALITIONS = 9


class Contributions(NamedTuple):
    """Shapley values in units of score. They sum to `intact - lesioned`."""

    ids: Array  # The network's neurons, as in `Networks.ids`, outputs first.
    values: Array  # 0 for a neuron that is dead, or that no output depends on.
    errors: Array  # Standard errors, from the choice of episodes and of orderings.
    intact: float
    lesioned: float  # The score with every neuron silent.
    players: int  # Live neurons that can affect an action.
    episodes: int
    orderings: int | None  # How many were sampled, or None if the values are exact.
    coalitions: int  # Distinct lesioned networks that were played.
    steps: int
    failures: int  # Returns that were not finite, and were given the worst finite score.

    @property
    def exact(self) -> bool:
        return self.orderings is None

    def by_id(self, neurons: int) -> Array:
        """Return a value for each of a genome's `neurons`, to set beside `encoding.levels`."""
        return np.bincount(self.ids, self.values, neurons)

    def summary(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("ids", "values", "errors")}
        return {**self._asdict(), **arrays, "exact": self.exact}


def contributions(
    task: Task,
    network: Networks,
    *,
    episodes: int | None = None,
    orderings: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    workers: Workers = ONE_CORE,
) -> Contributions:
    """Return what each neuron of a network (a batch of one) adds to its score on a task.

    Every lesioned network plays the same held-out episodes of run `seed`. Unless they are given,
    `episodes` and `orderings` are chosen to take about `steps` environment steps at most: the
    values are exact if that allows it, up to `MAX_EXACT` players, and sampled otherwise.
    """
    check_effort(episodes, orderings, steps)
    if len(network) != 1:
        raise InputError(f"network is a batch of {len(network)}. Pick one, as in networks[[0]].")
    task.interface.check_fits(network.port)
    lesions = Lesions(task, network, workers)
    if len(lesions) > MAX_PLAYERS:
        raise InputError(
            f"The network has {len(lesions)} neurons in use, and the contribution analysis takes "
            f"at most {MAX_PLAYERS}."
        )
    rng = np.random.default_rng(whole_number("seed", seed, 0, MAX_SEED))
    episodes = 1 if task.deterministic else episodes
    affordable = _affordable_episodes(lesions, steps or default_steps(task, lesions), seed, rng)
    episodes, orderings = _plan(lesions, affordable, episodes, orderings)

    players, seeds = len(lesions), episode_seeds(seed, Purpose.HELD_OUT, episodes)
    needed = (2**players if orderings is None else orderings * (players + 1)) * episodes
    if needed > MAX_SCORES:
        raise InputError(
            f"This analysis needs {needed:,} episodes in all, and the limit is {MAX_SCORES:,}. "
            "Lower episodes or orderings."
        )
    if orderings is None:
        coalitions = _all_coalitions(players)
    else:
        ranks = _ranks(players, orderings, rng)
        coalitions = _chains(ranks)
    played, alike = lesions.distinct(coalitions)
    scores, spent = lesions.play(played, seeds)
    failed = ~np.isfinite(scores)
    scores[failed] = 0 if failed.all() else scores.min(where=~failed, initial=math.inf)

    if orderings is None:
        estimates = _exact(coalitions, alike, scores)
    else:
        estimates = _sampled(ranks, alike, scores)
    ids = network.ids[0][network.ids[0] >= 0]
    values, errors = np.zeros((2, len(ids)))
    playing = np.isin(ids, lesions.ids)
    values[playing], errors[playing] = estimates.mean(axis=(0, 1)), _standard_errors(estimates)
    lesioned, intact = scores[alike[[0, -1]]].mean(axis=1).tolist()
    effort = episodes, orderings, len(played), spent, int(failed.sum())
    return Contributions(ids, values, errors, intact, lesioned, players, *effort)


def check_effort(episodes: int | None, orderings: int | None, steps: int | None) -> None:
    """Raise unless each is None or a count that could work."""
    for name, value, low, high in (
        ("episodes", episodes, _FEWEST_EPISODES, MAX_SCORES),
        ("orderings", orderings, _FEWEST_ORDERINGS, MAX_SCORES),
        ("steps", steps, 1, math.inf),
    ):
        if value is not None:
            whole_number(name, value, low, high)
    if orderings is not None and orderings % 2:
        raise InputError(f"orderings is {orderings}, but they come in pairs. Give an even number.")


def default_steps(task: Task, lesions: Lesions) -> int:
    if isinstance(task, CompiledTask):
        return _COMPILED_WORK // (_WORK_PER_STEP + lesions.matrix_size)
    return PYTHON_STEPS


def _affordable_episodes(
    lesions: Lesions, steps: int, seed: int, rng: np.random.Generator
) -> float:
    """Try a few lesions, since they may make episodes much shorter, or much longer."""
    sizes = np.linspace(0, len(lesions), _PILOT_COALITIONS).round()
    ranks = rng.random((len(sizes), len(lesions))).argsort(axis=1)
    played, _ = lesions.distinct(ranks < sizes[:, None])
    _, spent = lesions.play(played, episode_seeds(seed, Purpose.OTHER, 1))
    return steps * len(played) / max(spent, 1)


def _plan(
    lesions: Lesions, affordable: float, episodes: int | None, orderings: int | None
) -> tuple[int, int | None]:
    """Return the episodes and the orderings to use, with None for all orderings."""
    players = max(len(lesions), 1)
    if orderings is None and players <= MAX_EXACT:
        coalitions = len(lesions.distinct(_all_coalitions(len(lesions)))[0])
        sampling_costs = players * _FEWEST_ORDERINGS * (episodes or _FEWEST_EPISODES)
        fewest = episodes or _FEWEST_EXACT_EPISODES
        if coalitions * fewest <= max(affordable, sampling_costs):
            return episodes or int(np.clip(affordable / coalitions, fewest, _EPISODES)), None
    chains = affordable / players  # Orderings times episodes.
    if episodes is None:
        share = chains / orderings if orderings else math.sqrt(chains / 2)
        episodes = int(np.clip(share, _FEWEST_EPISODES, _EPISODES))
    most = min(_ORDERINGS, MAX_SCORES // (episodes * (players + 1)))
    return episodes, orderings or max(int(min(chains / episodes, most)) // 2 * 2, _FEWEST_ORDERINGS)


def _all_coalitions(players: int) -> Array:
    return (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)


def _ranks(players: int, orderings: int, rng: np.random.Generator) -> Array:
    """Return when each player is restored. Each ordering is paired with its reverse."""
    ranks = rng.random((orderings // 2, players)).argsort(axis=1)
    return np.vstack([ranks, players - 1 - ranks])


def _chains(ranks: Array) -> Array:
    """Return each ordering's coalitions, from the empty one to the full one."""
    orderings, players = ranks.shape
    chains = ranks[:, None, :] < np.arange(players + 1)[:, None]
    return chains.reshape(orderings * (players + 1), players)


def _exact(coalitions: Array, alike: Array, scores: Array) -> Array:
    """Return (1, episodes, players): Shapley's formula, which is linear in the scores."""
    players, sizes = coalitions.shape[1], coalitions.sum(axis=1, keepdims=True)
    # The chance that exactly a given set of this size is restored before a given player.
    chance = np.array([1 / (players * math.comb(players - 1, s)) for s in range(players)] + [0])
    shares = np.zeros((len(scores), players))
    np.add.at(shares, alike, np.where(coalitions, chance[sizes - 1], -chance[sizes]))
    # Any baseline gives the same values; this one gives exact zeros if no lesion matters.
    return np.einsum("ce,cp->ep", scores - scores[alike[0]], shares)[None]


def _sampled(ranks: Array, alike: Array, scores: Array) -> Array:
    """Return (pairs of orderings, episodes, players): what restoring each player gained."""
    chains = alike.reshape(len(ranks), -1)
    gains = scores[np.take_along_axis(chains, ranks + 1, axis=1)]
    gains -= scores[np.take_along_axis(chains, ranks, axis=1)]
    forwards, backwards = np.split(gains, 2)
    return ((forwards + backwards) / 2).transpose(0, 2, 1)


def _standard_errors(estimates: Array) -> Array:
    """Orderings and episodes are crossed random factors, so each adds its own variance."""
    pairs, episodes, players = estimates.shape
    by_pair, by_episode = estimates.mean(axis=1), estimates.mean(axis=0)
    one, other = (
        means.var(axis=0, ddof=1) / len(means) if len(means) > 1 else np.zeros(players)
        for means in (by_pair, by_episode)
    )
    residuals = estimates - by_pair[:, None] - by_episode + by_pair.mean(axis=0)
    freedom = max((pairs - 1) * (episodes - 1), 1)
    counted_twice = (residuals**2).sum(axis=(0, 1)) / (freedom * pairs * episodes)
    return np.sqrt(np.max([one + other - counted_twice, one, other], axis=0))
