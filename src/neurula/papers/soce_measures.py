"""What the figures of Boshy and Ruppin (2003) measure in a run."""

import numpy as np

from neurula.analysis.contribution import contributions
from neurula.analysis.distortion import similarity_distortion
from neurula.core.arrays import Array
from neurula.core.objective import INACTIVE_SYNAPSE
from neurula.experiments.resolve import resolve
from neurula.experiments.result import Result
from neurula.experiments.settings import Settings
from neurula.papers.data import Measures, Series, thinned

GENERATIONS, MOTORS = 10_000, 4
_MUTATIONS = 1000  # Of each agent, as in the caption of figure 9.
_LESION_EPISODES, _LESION_STEPS = 100, 10**9  # The budget has room for every coalition.


def _score(run: Result) -> float:
    return run.champion.controller().held_out.score


def _plugins(run: Result) -> Settings:
    return resolve(config=run.config, hinted=False)


def _levels(settings: Settings, genomes: Array) -> Array:
    return np.asarray(settings.encoding.levels(genomes, settings.ports))


def progress(run: Result) -> Measures:
    """The champion's fitness and the population's size, along the run."""
    log = run.log
    length = log["mean_length"] if "mean_length" in log.columns else np.ones(len(log))
    return {
        "score": _score(run),
        "fitness": thinned(log["validation_score"]),
        "length": thinned(length),
        "neurons": thinned(log["mean_neurons"]),
    }


def levels(run: Result) -> Measures:
    """Each neuron's mean level in the last population that was kept."""
    means = _levels(_plugins(run), run.snapshots[max(run.snapshots)].genomes).mean(axis=0)
    return {"score": _score(run), "level": Series(np.arange(1, len(means) + 1), means)}


def anatomy(run: Result) -> Measures:
    viable = _levels(_plugins(run), run.champion.genome[np.newaxis])[0] > 0
    return {
        "score": _score(run),
        "motors": viable[:MOTORS].sum(),
        "internal": viable[MOTORS:].sum(),
    }


def synapses(run: Result) -> Measures:
    """The share of a direct champion's synapses that are active. Each gene is a weight."""
    return {"score": _score(run), "active": (abs(run.champion.genome) >= INACTIVE_SYNAPSE).mean()}


def distortion(run: Result) -> Measures:
    """The similarity distortion factor of each kept population. A shorter run mutates less."""
    settings = _plugins(run)
    mutations = int(np.clip(_MUTATIONS * run.generations / GENERATIONS, 2, _MUTATIONS))
    factors = [
        similarity_distortion(
            settings.encoding, kept.genomes, settings.ports, mutations=mutations, seed=run.seed
        ).factor
        for kept in run.snapshots.values()
    ]
    return {
        "distortion": Series(np.array(list(run.snapshots)), np.array(factors)),
        "fitness": thinned(run.log["validation_score"]),
    }


def correlation(run: Result) -> Measures:
    """Pearson's r of level and contribution, in the fittest agent of each kept population."""
    settings, found = _plugins(run), []
    generations = list(run.snapshots)[1:] or [1]  # The first population has not evolved.
    episodes = int(np.clip(_LESION_EPISODES * run.generations / GENERATIONS, 2, _LESION_EPISODES))
    for generation in generations:
        genomes, fitness = run.snapshots[generation]
        best = genomes[[fitness.argmax()]]
        (network,), (own_levels,) = (
            settings.encoding.express(best, settings.ports),
            _levels(settings, best),
        )
        shares = contributions(
            settings.tasks[0], network, episodes=episodes, steps=_LESION_STEPS, seed=run.seed
        ).by_id(len(own_levels))
        varies = np.ptp(shares) > 0 and np.ptp(own_levels) > 0
        found.append(np.corrcoef(own_levels, shares)[0, 1] if varies else 0.0)
    return {"correlation": Series(np.array(generations), np.array(found))}
