"""`cma`, against DEAP's own loop and on the double pole."""

import subprocess
import sys
import types

import numpy as np
import pytest
import threadpoolctl
from deap import base, cma

import neurula
from neurula import CMA, InputError

PAPER = {"preset": "boshy-ruppin"}


def drive(algorithm, fitness, genes, generations, noisy=False):
    """Run an algorithm on a function of the genomes. Return each generation's state and genomes."""
    toolbox = base.Toolbox()
    vars(toolbox).update(genes=genes, seeded=False, stage=0, noisy=noisy, generation=1)
    toolbox.rng = np.random.default_rng(0)
    toolbox.score = lambda rows: types.SimpleNamespace(genomes=rows, fitness=fitness(rows))
    algorithm.equip(toolbox)
    steps = [algorithm.start(toolbox)]
    while len(steps) < generations:
        steps.append(algorithm.step(steps[-1][0], toolbox))
    return [state for state, _ in steps], [scored.genomes for _, scored in steps]


def ellipsoid(genomes):
    return -(((genomes - 0.3) * np.geomspace(1, 100, genomes.shape[1])) ** 2).sum(axis=1)


def flat(genomes):
    return np.zeros(len(genomes))


def test_it_follows_one_deap_strategy_that_is_never_rebuilt(monkeypatch):
    class Point(list):
        pass

    monkeypatch.setattr(np.random, "standard_normal", np.random.default_rng(0).standard_normal)
    strategy = cma.Strategy(np.zeros(5), 0.2)
    states, genomes = drive(CMA(sigma=0.2), ellipsoid, 5, 15)
    for state, ours in zip(states, genomes, strict=True):
        points = strategy.generate(Point)
        np.testing.assert_allclose(ours, np.sin(points), atol=1e-9)
        for point, value in zip(points, ellipsoid(np.sin(points)), strict=True):
            point.fitness = value
        strategy.update(points)
        np.testing.assert_allclose(state["C"], strategy.C, atol=1e-9)


def test_it_solves_an_ill_conditioned_bowl_and_then_restarts():
    states, genomes = drive(CMA(min_gain=0, patience=1000), ellipsoid, 6, 400)
    assert max(ellipsoid(rows).max() for rows in genomes) > -1e-9
    assert states[-1]["population"] > states[0]["population"]


@pytest.mark.parametrize(("growth", "sizes"), [(2, [6, 12, 24, 30]), (1, [6])])
def test_restarts_grow_the_population_up_to_a_limit(growth, sizes):
    algorithm = CMA(population=6, patience=2, growth=growth, max_population=30)
    states, genomes = drive(algorithm, flat, 4, 18)
    assert sorted({len(rows) for rows in genomes}) == sizes
    assert [int(state["update_count"]) for state in states] == [1, 2, 0] * 6


@pytest.mark.filterwarnings("error")
def test_flat_fitness_never_gives_nan():
    states, genomes = drive(CMA(growth=1), flat, 3, 3000, noisy=True)
    assert np.abs(genomes).max() <= 1
    assert any(state["update_count"] == 0 for state in states)


def test_the_number_of_blas_threads_does_not_matter():
    def genomes(threads):
        with threadpoolctl.threadpool_limits(threads):
            return np.array(drive(CMA(), ellipsoid, 300, 3)[1])

    assert np.array_equal(genomes(1), genomes(2))


def test_resume_is_exact_across_restarts(tmp_path):
    def keep(history):
        return lambda generation: history.append(generation.population.genomes.tobytes())

    whole, parts = [], []
    given = {"algorithm": CMA(patience=3), "seed": 1, "settings": {"run.test_episodes": 10}}
    given |= PAPER
    neurula.evolve("Foraging", generations=30, callback=keep(whole), **given)
    neurula.evolve("Foraging", generations=7, callback=keep(parts), out=tmp_path, **given)
    for total in (8, 19, 30):
        neurula.resume(tmp_path, generations=total, callback=keep(parts))
    assert parts == whole
    assert len(set(map(len, whole))) > 1


def test_a_growing_population_keeps_to_the_budget():
    algorithm = CMA(population=10, patience=1, min_gain=9)  # 10, 10, 20, 20, 40, ...
    budget = {"run.max_evaluations": 99}
    result = neurula.evolve("Foraging", algorithm=algorithm, settings=budget, **PAPER)
    assert result.evaluations == 60


def test_it_starts_from_a_champion(tmp_path):
    given = {"encoding": "direct", "seed": 0, "generations": 1, **PAPER}
    genome = neurula.evolve("Foraging", out=tmp_path, **given).champion.genome
    made = []
    neurula.evolve(start=tmp_path, algorithm=CMA(sigma=0.01), callback=made.append, **given)
    assert np.array_equal(made[0].population.genomes[0], genome)
    assert 0 < np.abs(made[0].population.genomes - genome).max() < 0.1


@pytest.mark.parametrize("velocities", [True, False])
def test_one_neuron_balances_the_double_pole_in_a_few_hundred_evaluations(velocities):
    given = {"encoding": "direct", "algorithm": "cma", "settings": {"task.velocities": velocities}}
    results = [neurula.evolve("DoublePole", seed=seed, workers=1, **given) for seed in range(50)]
    assert all(result.returns == {"neurula/DoublePole-v0": 100_000} for result in results)
    assert {result.neurons for result in results} == {1}
    assert np.mean([result.evaluations for result in results]) <= 290


def test_the_poles_single_neuron_is_not_forced_on_another_task():
    tasks = ["DoublePole", "BallThrow"]
    assert neurula.evolve(tasks, encoding="direct", algorithm="cma", generations=2).neurons > 2


def test_what_it_cannot_search_is_refused_with_the_reason():
    with pytest.raises(InputError, match=r"real numbers.*developmental"):
        neurula.evolve("BallThrow", encoding="developmental", algorithm="cma")
    with pytest.raises(InputError, match=r"up to 2,000 genes.*2,750"):
        neurula.evolve("Foraging", encoding=neurula.Direct(neurons=50), algorithm="cma", **PAPER)


def test_an_ordinary_run_does_not_import_deaps_slow_modules():
    script = (
        "import sys, neurula; neurula.CMA();"
        "neurula.evolve('Foraging', generations=2, settings={'algorithm.population': 20});"
        "sys.exit('deap.tools' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
