"""`neurula.testing`: the built-ins pass every check, and each check catches a broken plugin."""

import functools
import random
from typing import Any

import numpy as np
import pytest

import neurula
from neurula import GA, Direct, InputError, Networks
from neurula.core.compiled_task import Rules
from neurula.core.jit import inline
from neurula.core.simd import LANES
from neurula.envs.ball_throw import BallThrow
from neurula.envs.double_pole import DoublePole
from neurula.experiments.plugins import find, installed
from neurula.testing import ALGORITHM_CHECKS, ENCODING_CHECKS, TASK_CHECKS, check_plugin

CHECKS = {check.__name__: check for check in (*ENCODING_CHECKS, *ALGORITHM_CHECKS, *TASK_CHECKS)}
BUILT_IN = [
    (kind, name)
    for kind in ("task", "encoding", "algorithm")
    for name, point in installed(kind).items()
    if point.module.startswith("neurula.")
]


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_built_ins_conform(kind, name):
    check_plugin(find(kind, name)())


def test_an_outside_environment_conforms():
    check_plugin(neurula.GymTask("CartPole-v1"))


def test_only_plugin_objects_can_be_checked():
    with pytest.raises(InputError, match="not a task, encoding or algorithm object"):
        check_plugin(Direct)


class SetAsSetting(Direct):
    skipped: Any = frozenset({1})


class HintsWithoutSection(Direct):
    def hints(self):
        return {"*": {"population": 10}}


class WrongLength(Direct):
    def sample(self, count, ports, rng):
        return super().sample(count, ports, rng)[:, 1:]


class OneBatchForAll(Direct):
    def express(self, genomes, ports):
        return super().express(genomes, ports)[:1]


class GlobalNoise(Direct):
    def mutate(self, genomes, ports, rng):
        genomes += random.random()


class OwnGenerator(Direct):
    def sample(self, count, ports, rng):
        return super().sample(count, ports, np.random.default_rng())


class Centred(Direct):
    def express(self, genomes, ports):
        return super().express(genomes - genomes.mean(axis=0), ports)


class NarrowDomain(Direct):
    def express(self, genomes, ports):
        return super().express(np.arcsin(genomes), ports)


class MutatesACopy(Direct):
    def mutate(self, genomes, ports, rng):
        super().mutate(genomes.copy(), ports, rng)


class BlendsIntoParents(Direct):
    def cross(self, genomes, mothers, fathers, ports, rng):
        genomes[mothers] = (genomes[mothers] + genomes[fathers]) / 2
        return genomes[mothers]


class GrowsAfterScoring(Direct):
    def develop(self, genomes, ports, trial):
        networks, marks = super().develop(genomes, ports, trial)
        return [Networks(2 * batch.weights, batch.port) for batch in networks], marks


class DescribesTheMean(Direct):
    def describe(self, genomes, ports):
        return {"size": np.abs(genomes).mean()}


class ChangesItsState(GA):
    def step(self, state, toolbox):
        toolbox.vary(state["genomes"])
        return super().step(state, toolbox)


class Unseeded(GA):
    def start(self, toolbox):
        toolbox.rng.random(np.random.default_rng().integers(100_000))
        return super().start(toolbox)


class RemembersOnItself(GA):
    @functools.cached_property
    def steps(self):
        return []

    def step(self, state, toolbox):
        self.steps.append(None)
        return super().step({**state, "genomes": state["genomes"] / len(self.steps)}, toolbox)


class DividesBySpread(GA):
    def step(self, state, toolbox):
        lead = state["fitness"] - state["fitness"].min()
        return super().step({**state, "fitness": lead / lead.max()}, toolbox)


class Minimises(GA):
    def step(self, state, toolbox):
        return super().step({**state, "fitness": -state["fitness"]}, toolbox)


class UnderstatesItsBatch(GA):
    def batch(self, genes):
        return 1


class IgnoresMate(neurula.OnePlusLambda):
    replaceable = ("mate", "mutate")


@inline
def reset_one_row(constants, block, lane, key):
    block.reals[0, lane] = 0


@inline
def observe_first_row(constants, block):
    for lane in range(LANES):
        block.observations[0, lane] = block.reals[0, lane]


@inline
def step_second_row(constants, block):
    for lane in range(LANES):
        block.reals[1, lane] += 1


class TooFewRows(BallThrow):
    rules = Rules(reset_one_row, observe_first_row, step_second_row, reals=1)


class HalfReset(BallThrow):
    rules = Rules(reset_one_row, observe_first_row, step_second_row, reals=2)


class NoScale(BallThrow):
    scale = property(lambda self: 0.0)


class DependsOnItsPlace(DoublePole):
    def run(self, networks, seeds, limit):
        returns, steps = super().run(networks, seeds, limit)
        return returns + np.arange(len(networks))[:, None], steps


class ClaimsDeterminism(DoublePole):
    deterministic = property(lambda self: True)


class OtherEnvironment(DoublePole):
    def make_env(self, render_mode=None):
        return DoublePole(gravity=1.0).make_env()


class IgnoresTheSeed(DoublePole):
    def make_env(self, render_mode=None):
        env = super().make_env()
        reset = env.reset
        env.reset = lambda seed=None, options=None: reset()
        return env


BROKEN = [
    ("settings_can_be_saved", SetAsSetting(), "come back the same"),
    ("hints_are_well_formed", HintsWithoutSection(), "hints for the scope"),
    ("samples_have_one_length", WrongLength(), "sample gave"),
    ("networks_fit_the_tasks", OneBatchForAll(), "one Networks per task"),
    ("randomness_comes_from_the_generator", GlobalNoise(), "not a global one"),
    ("randomness_comes_from_the_generator", OwnGenerator(), "two results"),
    ("a_network_depends_on_its_genome_alone", Centred(), "other genomes"),
    ("any_genes_are_accepted", NarrowDomain(), "genes up to"),
    ("mutation_changes_genomes", MutatesACopy(), "changed nothing"),
    ("crossover_spares_the_parents", BlendsIntoParents(), "leave the parents"),
    ("develop_returns_what_it_scored", GrowsAfterScoring(), "marks of the networks"),
    ("figures_are_per_genome", DescribesTheMean(), "size must be one per genome"),
    ("state_is_plain_and_left_alone", ChangesItsState(), "must not change its state"),
    ("one_seed_gives_one_run", Unseeded(), "two runs"),
    ("resumes_exactly", RemembersOnItself(), "in the state"),
    ("survives_flat_and_failed_scores", DividesBySpread(), "equal or failed scores"),
    ("climbs", Minimises(), "does not climb"),
    ("batch_is_stated", UnderstatesItsBatch(), "at least 100"),
    ("stock_operators_are_used_or_refused", IgnoresMate(), r"never uses \['mate'\]"),
    ("scale_is_usable", NoScale(), "above 0"),
    ("kernels_stay_in_their_arrays", TooFewRows(), "writes past block.reals"),
    ("reset_and_observe_keep_to_their_jobs", HalfReset(), "all the state"),
    ("episodes_are_independent", DependsOnItsPlace(), "nothing but its network"),
    ("determinism_is_true", ClaimsDeterminism(start_noise=0.1), "different returns"),
    ("environment_plays_the_same_episodes", OtherEnvironment(), "different episodes"),
    ("gymnasium_accepts_the_environment", IgnoresTheSeed(), "seed"),
]


@pytest.mark.parametrize(("name", "plugin", "message"), BROKEN, ids=[row[1].name for row in BROKEN])
def test_a_broken_plugin_is_caught(name, plugin, message):
    with pytest.raises((AssertionError, FloatingPointError), match=message):
        CHECKS[f"check_{name}"](plugin)


def test_every_check_is_shown_to_fail():
    assert {f"check_{name}" for name, _, _ in BROKEN} == CHECKS.keys()
