"""The 1+lambda ES, on a toolbox whose fitness the test dictates."""

import numpy as np
from deap.base import Toolbox

from neurula import OnePlusLambda
from neurula.core.algorithm import Population
from neurula.core.encoding import Marks


class Run:
    """A genome is one number, and every new genome gets the next."""

    def __init__(self, fitness, passed=(False,), **settings):
        self.made, self.batches, self.restarts = 0, [], []
        self.algorithm, self.toolbox = OnePlusLambda(**settings), Toolbox()
        self.toolbox.noisy, self.toolbox.stage = False, 0

        def score(genomes):
            self.batches.append(genomes[:, 0].tolist())
            values = np.array([fitness(number) for number in genomes[:, 0]], float)
            marks = Marks(values[:, None], values[:, None], np.tile(passed, (len(values), 1)))
            return Population(genomes, [], marks, np.zeros(len(values)), values)

        def redraw(genomes, keep):
            self.restarts.append(keep.tolist())
            return self.fresh(len(genomes))

        self.toolbox.register("sample", self.fresh)
        self.toolbox.register("vary", lambda genomes: np.copyto(genomes, self.fresh(len(genomes))))
        self.toolbox.register("score", score)
        self.toolbox.register("redraw", redraw)
        self.algorithm.equip(self.toolbox)
        self.state, _ = self.algorithm.start(self.toolbox)

    def fresh(self, count):
        self.made += count
        return np.arange(self.made - count, self.made, dtype=np.float32)[:, None]

    def parent_after(self, generations):
        for _ in range(generations):
            self.state, _ = self.algorithm.step(self.state, self.toolbox)
        return self.state["parent"].item()


def test_a_child_wins_a_tie():
    assert Run(lambda number: 0).parent_after(3) == 15


def test_the_parent_outlives_worse_children_and_gives_way_to_the_best():
    run = Run(lambda number: {2: 1, 16: 2, 18: 3}.get(number, 0))
    assert [run.parent_after(1) for _ in range(4)] == [2, 2, 18, 18]


def test_the_parent_is_scored_again_only_when_its_score_may_have_changed():
    run = Run(lambda number: -number)
    run.parent_after(1)
    run.toolbox.stage = 1
    run.parent_after(2)
    run.toolbox.noisy = True
    run.parent_after(2)
    assert list(map(len, run.batches)) == [5, 5, 6, 5, 6, 6]
    assert run.batches[-1][-1] == 0


def test_a_lucky_parent_does_not_keep_its_score():
    luck = iter([9])
    run = Run(lambda number: next(luck, 0) if number == 0 else 1)
    run.toolbox.noisy = True
    assert run.parent_after(1) == 5


def test_a_registered_pick_chooses_the_parent():
    run = Run(lambda number: number)
    run.toolbox.register("pick", lambda genomes, fitness, count: np.array([1]))
    assert run.parent_after(2) == 11
    assert run.state["fitness"] == 11


def test_restarts_keep_passed_tasks_for_a_while_and_then_nothing():
    run = Run(lambda number: 0, passed=(True, False), patience=3, partial_restarts=2)
    run.parent_after(3)
    assert not run.restarts
    run.parent_after(13)
    assert run.restarts == [[True, False], [True, False], [False, False], [True, False]]


def test_only_a_stalled_and_unsolved_search_restarts():
    gaining = Run(lambda number: number / 1000, patience=3)
    creeping = Run(lambda number: number / 1e6, patience=3)
    solved = Run(lambda number: 0, passed=(True,), patience=3)
    patient = Run(lambda number: 0)
    for run in (gaining, creeping, solved, patient):
        run.parent_after(20)
    assert [len(run.restarts) for run in (gaining, creeping, solved, patient)] == [0, 5, 0, 0]
