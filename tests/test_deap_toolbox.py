"""`make_toolbox` in DEAP's own loops."""

import array
import copy
import functools
import multiprocessing
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from deap import algorithms, base, creator, tools
from hypothesis import given, settings
from hypothesis import strategies as st

import neurula
from neurula import InputError
from neurula.core.randomness import Purpose, episode_seeds

ENCODINGS = ["direct", "soce", "switch", "developmental"]


def forage(encoding="soce", **arguments):
    random.seed(0)
    arguments = {"settings": {"run.episodes": 2, "run.test_episodes": 20}, **arguments}
    return neurula.make_toolbox(
        "Foraging", encoding=encoding, preset="boshy-ruppin", workers=1, **arguments
    )


def play(policy, name, seeds):
    """Return the mean return in a plain Gymnasium loop."""
    env, total = gym.make(name), 0.0
    for seed in seeds:
        (observation, _), over = env.reset(seed=int(seed)), False
        policy.reset()
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, over = total + reward, terminated or truncated
    return total / len(seeds)


LOOPS = {
    "simple": lambda *given, **more: algorithms.eaSimple(*given, 0.5, 0.9, 25, **more),
    "plus": lambda *given, **more: algorithms.eaMuPlusLambda(*given, 40, 60, 0.3, 0.7, 25, **more),
    "comma": lambda *given, **more: algorithms.eaMuCommaLambda(
        *given, 40, 60, 0.3, 0.7, 25, **more
    ),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_stock_loops_improve_and_keep_true_records(loop):
    random.seed(0)
    plain = {"task.max_episode_steps": 500, "task.shaping": "linear"}
    toolbox, best = neurula.make_toolbox("DoublePole", settings=plain), tools.HallOfFame(3)
    stats = tools.Statistics(lambda individual: individual.fitness.values[0])
    stats.register("mean", np.mean)
    stats.register("max", np.max)
    _, log = LOOPS[loop](toolbox.population(n=60), toolbox, stats=stats, halloffame=best, verbose=0)
    assert log[-1]["mean"] > 2 * log[0]["mean"]
    assert best[0].fitness.values[0] >= max(log.select("max"))
    assert [toolbox.evaluate(one) for one in best] == [one.fitness.values for one in best]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_random_seed_repeats_a_script(encoding):
    def script(seed):
        toolbox = forage(encoding)
        random.seed(seed)
        population, _ = algorithms.eaSimple(toolbox.population(n=8), toolbox, 0.5, 1, 3, verbose=0)
        return [(list(one), one.fitness.values) for one in population]

    assert script(1) == script(1) != script(2)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_fitness_is_what_the_policy_earns_in_gymnasium(encoding):
    toolbox = forage(encoding, seed=3)
    population = toolbox.population(n=60)
    scores = toolbox.map(toolbox.evaluate, population)
    assert scores == [toolbox.evaluate(one) for one in population]
    assert len(set(scores)) > 1
    best, seeds = population[scores.index(max(scores))], episode_seeds(3, Purpose.TRAINING, 2, 1)
    earned = play(toolbox.policy(best), "neurula/Foraging-v0", seeds)
    assert max(scores)[0] == pytest.approx(earned / 30)


def test_the_pole_is_scored_at_its_full_limit():
    solved = neurula.evolve("DoublePole", encoding="direct", algorithm="cma", seed=0)
    toolbox = neurula.make_toolbox(
        "DoublePole", encoding=solved.settings.encoding, settings={"task.shaping": "linear"}
    )
    assert toolbox.evaluate(solved.champion.genome) == (1.0,)
    falls = toolbox.evaluate([0.0] * 6)[0] * 100_000
    assert falls == pytest.approx(play(toolbox.policy([0.0] * 6), "neurula/DoublePole-v0", [0]))


def test_an_outside_environment():
    toolbox = neurula.make_toolbox("CartPole-v1", settings={"run.test_episodes": 5}, workers=1)
    individual = toolbox.individual()
    earned = play(toolbox.policy(individual), "CartPole-v1", episode_seeds(0, Purpose.HELD_OUT, 5))
    assert toolbox.champion(individual).controller().held_out.mean_return == pytest.approx(earned)
    assert pickle.loads(pickle.dumps(toolbox.evaluate))(individual) == toolbox.evaluate(individual)


def test_several_tasks():
    toolbox = neurula.make_toolbox(["BallThrow", "DoublePole"], encoding="direct")
    individual = toolbox.individual()
    assert toolbox.policy(individual, "doublepole")(np.zeros(6, np.float32)).shape == (1,)
    assert toolbox.policy(individual, "BallThrow")(np.zeros(2, np.float32)).shape == (2,)
    with pytest.raises(InputError, match="several tasks"):
        toolbox.policy(individual)
    with pytest.raises(InputError, match="Unknown task"):
        toolbox.policy(individual, "Foraging")


def test_stock_crossover_keeps_every_gene():
    toolbox = forage()
    parents = toolbox.population(n=2)
    children = tools.cxTwoPoint(*map(toolbox.clone, parents))
    assert children[0] != parents[0]
    assert np.array_equal(np.sort(children, axis=0), np.sort(parents, axis=0))


def test_our_operators_follow_the_encodings_rates():
    toolbox = forage(neurula.Direct(neurons=50, mutation_rate=0.1, crossover_rate=0.3))
    first, second = toolbox.mate([0.0] * toolbox.genes, [1.0] * toolbox.genes)
    (mutant,) = toolbox.mutate([0.0] * toolbox.genes)
    shares = np.mean(first), np.mean(second), np.count_nonzero(mutant) / toolbox.genes
    assert shares == pytest.approx((0.3, 0.7, 0.1), abs=0.03)


def test_clones_and_pickles_are_whole_and_independent():
    individual = forage().individual()
    individual.fitness.values, individual.history = (0.5,), [1]
    for twin in (copy.deepcopy(individual), pickle.loads(pickle.dumps(individual))):
        assert (twin, twin.fitness.values, twin.history) == (individual, (0.5,), [1])
        twin[0] = 9
        twin.history.append(2)
        del twin.fitness.values
        assert (individual[0] != 9, individual.fitness.valid, individual.history) == (1, 1, [1])


@pytest.mark.filterwarnings("ignore:A class named")
@pytest.mark.parametrize("kind", [list, array.array, np.ndarray])
def test_the_users_own_individuals(kind):
    toolbox = forage(neurula.SOCE(mutation_rate=0.5, crossover_rate=0.5))
    creator.create("OwnFitness", base.Fitness, weights=(1.0,))
    creator.create("Own", kind, typecode="d", fitness=creator.OwnFitness)
    ours = toolbox.population(n=2)
    theirs = [creator.Own(list(one)) for one in ours]
    before = list(ours[0])
    for pair in (ours, theirs):
        random.seed(1)
        assert toolbox.mate(*pair)[0] is pair[0]
        assert toolbox.mutate(pair[0])[0] is pair[0]
    assert [list(one) for one in theirs] == [list(one) for one in ours]
    assert list(ours[0]) != before
    assert toolbox.map(toolbox.evaluate, theirs) == toolbox.map(toolbox.evaluate, ours)


def test_map_batches_evaluate_and_honours_any_other():
    batches = []

    class Counting(neurula.Direct):
        def express(self, genomes, ports):
            batches.append(len(genomes))
            return super().express(genomes, ports)

    def plus_one(evaluate):
        return functools.wraps(evaluate)(lambda individual: (evaluate(individual)[0] + 1,))

    toolbox = forage(Counting())
    population = toolbox.population(n=5)
    plain = toolbox.map(toolbox.evaluate, iter(population))
    assert batches == [5]
    assert toolbox.map(toolbox.evaluate, []) == []
    toolbox.decorate("evaluate", plus_one)
    assert toolbox.map(toolbox.evaluate, population) == [(value + 1,) for (value,) in plain]
    toolbox.register("evaluate", lambda individual: (individual[0],))
    assert toolbox.map(toolbox.evaluate, population) == [(one[0],) for one in population]
    assert toolbox.map(pow, [2, 3], [2, 2]) == [4, 9]


def test_a_users_process_pool_gives_the_same_scores_also_after_resample():
    toolbox = forage()
    population = toolbox.population(n=40)
    batched, first = toolbox.map, toolbox.map(toolbox.evaluate, population)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        toolbox.register("map", pool.map)
        assert toolbox.map(toolbox.evaluate, population) == first
        toolbox.resample(population)
    assert [one.fitness.values for one in population] == batched(toolbox.evaluate, population)
    assert batched(toolbox.evaluate, population) != first


def test_nsga2_trades_fitness_against_neurons():
    toolbox = forage(neurula.Switch(neurons=10), objectives=("fitness", "neurons"))
    population = toolbox.population(n=30)
    for one in population:
        assert toolbox.evaluate(one)[1] == sum(switch > 0 for switch in one[:10])
    algorithms.eaMuPlusLambda(population, toolbox, 30, 30, 0.2, 0.8, 30, verbose=0)
    front = tools.sortNondominated(population, 30, first_front_only=True)[0]
    scores, sizes = zip(*sorted({one.fitness.values for one in front}), strict=True)
    assert len(scores) > 1
    assert list(sizes) == sorted(set(sizes))


@pytest.mark.parametrize("encoding", ["soce", "developmental"])
def test_a_saved_individual_is_a_champion_like_any_other(encoding, tmp_path):
    toolbox = forage(encoding, seed=4)
    best, path = max(toolbox.population(n=60), key=toolbox.evaluate), tmp_path / "new" / "best.json"
    held_out = toolbox.save(best, path).controller().held_out
    earned = play(neurula.load(path), "neurula/Foraging-v0", episode_seeds(4, Purpose.HELD_OUT, 20))
    assert held_out.mean_return == pytest.approx(earned)
    assert neurula.evaluate(path) == {"neurula/Foraging-v0": held_out}
    assert neurula.export(path, format="python", out=tmp_path / "best.py").stat().st_size
    seeded = neurula.make_toolbox(start=path).population(n=20)
    assert seeded[0] == best
    assert any(one != best for one in seeded)


def test_saving_never_overwrites_a_run(tmp_path):
    neurula.evolve("Foraging", preset="boshy-ruppin", generations=1, seed=0, out=tmp_path)
    toolbox = forage()
    for out in (tmp_path, tmp_path / "champion.json"):
        with pytest.raises(InputError, match="never overwritten"):
            toolbox.save(toolbox.individual(), out)


@pytest.mark.parametrize("use", ["evaluate", "mutate", "policy", "champion"])
def test_bad_individuals_are_explained(use):
    toolbox = forage()
    good = list(toolbox.individual())
    for bad, message in [
        (good[:-1], f"has {len(good) - 1} genes, but this encoding needs {len(good)}"),
        ([0.5], "has 1 genes"),
        ([*good[:3], float("nan"), *good[4:]], "NaN as gene 3"),
        (["gene", *good[1:]], "sequence of"),
        (None, "sequence of"),
    ]:
        with pytest.raises(InputError, match=message):
            getattr(toolbox, use)(bad)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_genes_but_nan_are_safe(encoding):
    toolbox = forage(encoding)

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=7))
    def check(pattern):
        individual = np.resize(pattern, toolbox.genes).tolist()
        assert -9 < toolbox.evaluate(individual)[0] <= 1
        toolbox.mate(*toolbox.mutate(individual), toolbox.individual())
        assert np.isfinite(individual).all()

    check()


def test_a_nan_score_never_wins_and_warns_once():
    def fitness(policy):
        output = float(policy(np.ones(1, np.float32))[0])
        return output if output < 0 else float("nan")

    task = neurula.FunctionTask(fitness, 1, 1, noisy=False, input_shift=0.0, input_scale=1.0)
    toolbox, best = neurula.make_toolbox(task, encoding="direct", workers=1), tools.HallOfFame(1)
    random.seed(0)
    with pytest.warns(RuntimeWarning, match="NaN") as caught:
        algorithms.eaSimple(toolbox.population(n=20), toolbox, 0.5, 1, 5, None, best, verbose=0)
    assert len(caught) == 1
    assert -1 <= fitness(toolbox.policy(best[0])) < 0


def test_unknown_objectives_are_refused():
    with pytest.raises(InputError, match="objectives is"):
        forage(objectives=["neurons"])
