"""DEAP's own operators inside `evolve`."""

import functools
import pickle
import random

import numpy as np
import pytest
from deap import base, tools

import neurula
from neurula import InputError

GAUSSIAN = functools.partial(tools.mutGaussian, mu=0, sigma=0.3, indpb=0.05)
STOCK = {"select": tools.selRoulette, "mate": tools.cxTwoPoint, "mutate": GAUSSIAN}
SMALL = {"algorithm.population": 20, "run.episodes": 1, "run.test_episodes": 10}


def populations(operators, task="Foraging", generations=6, **arguments):
    made = []
    arguments = {"settings": SMALL, "seed": 0, "workers": 1, **arguments}
    arguments["preset"] = "boshy-ruppin" if task == "Foraging" else None
    neurula.evolve(
        task,
        generations=generations,
        operators=operators,
        callback=lambda generation: made.append(generation.population),
        **arguments,
    )
    return made


def history(*given, **arguments):
    return [population.genomes.tobytes() for population in populations(*given, **arguments)]


def numpy_noise(individual):
    individual[0] = np.random.normal()  # noqa: NPY002
    return (individual,)


def global_states():
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


@pytest.mark.parametrize("operators", [STOCK, {"mutate": numpy_noise}])
def test_runs_repeat_and_leave_the_global_generators_alone(operators):
    before, first = global_states(), history(operators)
    assert global_states() == before
    numpy_noise([random.random()])
    assert history(operators) == first
    assert history(operators, seed=1) != first
    assert history(None)[1:] != first[1:]


def test_each_operator_takes_the_place_of_ours():
    def unchanged(*individuals):
        return individuals

    def worst(individuals, count):
        return tools.selWorst(individuals, 1) * count

    def mark(individual):
        individual[-1] = 0.25
        return (individual,)

    def father(first, second):
        return second, first

    first, second = populations({"select": worst, "mutate": mark}, generations=2)
    parent = first.genomes[first.fitness.argmin()]
    assert (second.genomes[2:] == [*parent[:-1], 0.25]).all()  # After the two elites.

    first, second = populations({"mate": father, "mutate": unchanged}, generations=2)
    assert {row.tobytes() for row in second.genomes} <= {row.tobytes() for row in first.genomes}


@pytest.mark.parametrize(
    "select",
    [tools.selRoulette, tools.selStochasticUniversalSampling, tools.selNSGA2, tools.selBest],
)
@pytest.mark.parametrize("offset", [0, -5])
def test_stock_selection_copes_with_flat_and_negative_fitness(select, offset):
    def fitness(policy):
        return offset * (2 - float(policy(np.ones(1, np.float32))[0]))

    task = neurula.FunctionTask(fitness, 1, 1, noisy=False, input_shift=0.0, input_scale=1.0)
    made = populations({"select": select}, task, encoding="direct")
    assert len(np.unique(made[1].genomes[:, 0])) > 5
    assert made[-1].fitness.mean() > made[0].fitness.mean() or offset == 0


def test_a_toolbox_and_a_dict_are_the_same():
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selRoulette)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.05)
    assert history(toolbox) == history(STOCK)


def test_resume_is_exact_and_needs_the_same_operators(tmp_path):
    whole, resumed = history(STOCK), history(STOCK, generations=3, out=tmp_path)
    with pytest.raises(InputError, match=r"stock operators .*mate=cxTwoPoint"):
        neurula.resume(tmp_path, generations=6)
    with pytest.raises(InputError, match="stock operators"):
        neurula.evolve(config=tmp_path / "config.toml")
    wider = functools.partial(tools.mutGaussian, mu=0, sigma=0.4, indpb=0.05)
    with pytest.raises(InputError, match=r"run.operators is now .*sigma=0.4"):
        neurula.resume(tmp_path, generations=6, operators=STOCK | {"mutate": wider})
    neurula.resume(
        tmp_path,
        generations=6,
        operators=STOCK,
        callback=lambda generation: resumed.append(generation.population.genomes.tobytes()),
    )
    assert resumed == whole


@pytest.mark.parametrize(
    ("operators", "algorithm", "message"),
    [
        ({"mutate": GAUSSIAN}, "cma", "cma has no use for the operator 'mutate'"),
        (STOCK, "one-plus-lambda", "no use for the operator 'mate': it takes select and mutate"),
        ({"mutation": GAUSSIAN}, "ga", "Did you mean 'mutate'"),
        ({"mate": "cxTwoPoint"}, "ga", "should be a function"),
        (base.Toolbox(), "ga", "no select, mate or mutate"),
        ([GAUSSIAN], "ga", "Give a DEAP toolbox"),
    ],
)
def test_wrong_operators_are_refused_before_anything_is_written(
    operators, algorithm, message, tmp_path
):
    with pytest.raises(InputError, match=message):
        neurula.evolve("Foraging", algorithm=algorithm, operators=operators, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("operators", "message"),
    [
        ({"mutate": lambda individual: individual}, "tuple of 1 individual"),
        ({"mutate": lambda individual: (individual[1:],)}, "A mutant from mutate has"),
        ({"mutate": lambda individual: ([np.nan] * len(individual),)}, "NaN"),
        ({"mate": tools.cxMessyOnePoint}, "A child from mate has"),
        ({"select": lambda individuals, count: []}, "returned 0"),
    ],
)
def test_a_faulty_operator_is_explained_and_the_generators_are_put_back(operators, message):
    before = global_states()
    with pytest.raises(InputError, match=message):
        history(operators)
    assert global_states() == before
