"""`compare` on made-up runs whose statistics can be worked out by hand."""

import dataclasses
import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import neurula
from neurula import InputError
from neurula.analysis.statistics import (
    holm,
    mean_interval,
    median_curve,
    rank_test,
    rate_interval,
)
from neurula.experiments.champion import Score
from neurula.experiments.log import COLUMNS, Log
from neurula.experiments.tables import merge, nest

SMALL = {"algorithm.population": 8, "run.test_episodes": 4, "run.validation_episodes": 4}


def test_intervals_match_the_tables():
    assert_allclose(mean_interval([1, 2, 3, 4, 5]), [3, 1.0368, 4.9632], atol=1e-4)  # t = 2.776
    assert_allclose(mean_interval([7, math.nan]), [7, math.nan, math.nan])
    # Newcombe (1998), Statistics in Medicine 17, examples for Wilson's method.
    assert_allclose(rate_interval(81, 263)[1:], [0.2553, 0.3662], atol=1e-4)
    assert_allclose(rate_interval(0, 20), [0, 0, 0.1611], atol=1e-4)


samples = st.lists(st.sampled_from([-math.inf, 0, 1, 2, 3.5, 4, 5, 6, 7]), min_size=2, max_size=5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(samples, samples)
def test_the_rank_test_matches_counting_every_split(first, second):
    def wins(chosen):
        ours = [both[index] for index in chosen]
        theirs = [value for index, value in enumerate(both) if index not in chosen]
        return np.mean([(a > b) + (a == b) / 2 for a in ours for b in theirs])

    both = first + second
    seen = wins(range(len(first)))
    splits = np.array(list(map(wins, itertools.combinations(range(len(both)), len(first)))))
    tail = min((splits >= seen - 1e-9).mean(), (splits <= seen + 1e-9).mean())
    assert_allclose(rank_test(first, second), [seen, min(2 * tail, 1)])


def test_a_score_that_is_not_a_number_ranks_last():
    assert rank_test([math.nan, math.nan], [-5, 1]).chance == 0


def test_holm():
    assert_allclose(holm([0.01, 0.04, 0.03, 0.005]), [0.03, 0.06, 0.06, 0.02])
    assert_allclose(holm([0.9, 0.6]), [1, 1])


def test_a_run_that_stopped_early_stays_in_the_median():
    curves = [([1, 2], [0, 9]), ([1, 3], [1, 8]), ([2, 10], [2, 3])]
    band = median_curve(curves, np.array([1, 2, 2.5, 3, 100]))
    assert_allclose(band.median, [math.nan, 2, 2, 8, 8])
    assert (band.low[-1], band.high[-1]) == (5.5, 8.5)


@pytest.fixture(scope="module")
def run():
    """Return a maker of results with a chosen seed, score, length and settings."""
    real = neurula.evolve("Foraging", generations=2, seed=0, settings=SMALL, workers=1)

    def make(seed, score, changes=None, steps=100, target=None, task="Foraging"):
        held_out = Score(score, 0.0, 10, 1.0, target)
        own = dataclasses.replace(real.champion.controllers[0], held_out=held_out, task_name=task)
        champion = dataclasses.replace(real.champion, controllers=(own,), seed=seed, generation=2)
        rows = np.zeros((2, len(COLUMNS)))
        rows[:, COLUMNS.index("steps")] = 10, steps
        rows[1, COLUMNS.index("validation_score")] = score
        config = merge(real.config, nest({"run.seed": seed, "tasks": [task], **(changes or {})}))
        return neurula.Result(champion, Log(COLUMNS, rows), config)

    return make


def test_runs_are_grouped_by_settings_but_not_by_seed_or_measured_scaling(run):
    runs = [
        run(seed, seed + neurons, {"encoding.neurons": neurons, "task.input_scale": [seed]})
        for seed in range(4)
        for neurons in (10, 20)
    ]
    (contest,) = neurula.compare(runs).contests
    assert [group.label for group in contest.groups] == [
        "soce + ga, encoding.neurons=10",
        "soce + ga, encoding.neurons=20",
    ]
    assert [group.score.value for group in contest.groups] == [11.5, 21.5]
    (test,) = contest.differences
    assert (test.better.key, test.chance, test.p) == ("B", 1, pytest.approx(2 / 70))
    assert "significantly ahead of A" in contest.verdict()


def test_settings_that_a_label_leaves_out_are_still_shown(run):
    other = {"encoding.name": "direct", "run.episodes": 77}
    comparison = neurula.compare(run(0, 0.1), run(0, 0.2, other))
    assert [group.label for group in comparison.groups] == ["soce + ga", "direct + ga"]
    assert "77" in str(comparison)
    assert "Single runs cannot show" in str(comparison)
    assert comparison.contests[0].differences == []


def test_unsolved_runs_count_as_slowest_however_soon_they_ended(run):
    slow = [run(seed, 1.0, steps=900 + seed, target=1) for seed in range(5)]
    failing = [run(seed, float(seed < 2), {"run.episodes": 3}, 20, target=1) for seed in range(5)]
    (contest,) = neurula.compare(failing, slow).contests
    assert [group.median("steps_to_solve") for group in contest.groups] == [math.inf, 902]
    assert [group.success.value for group in contest.groups] == [0.4, 1]
    assert (contest.leader.key, contest.differences[0].chance) == ("B", 0.6)
    assert "do not show" in contest.verdict()


def test_different_tasks_are_never_tested_against_each_other(run):
    runs = [run(seed, seed, task=task) for task in ("Left", "Right") for seed in range(3)]
    comparison = neurula.compare(runs)
    assert [contest.title for contest in comparison.contests] == ["Left", "Right"]
    assert comparison.summary()["tests"] == []
    with pytest.raises(InputError, match="mixes tasks"):
        neurula.compare({"all": runs})


def test_repeats_count_once_and_missing_scores_are_noted(run):
    comparison = neurula.compare(run(0, 1.0), run(0, 1.0), run(1, math.nan), run(2, 3.0))
    (group,) = json.loads(json.dumps(comparison.summary(), allow_nan=False))["groups"]
    assert (group["scores"], group["score"]["value"]) == ([1, None, 3], 2)
    assert len(comparison.notes) == 2


def test_the_page_keeps_names_as_text(run, tmp_path):
    name = r"_<script>$\nope{$"
    groups = {name: [run(seed, seed, target=1) for seed in range(3)], "b": run(0, 0, target=1)}
    comparison = neurula.compare(groups, out=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<script" not in page
    assert r"_&lt;script&gt;$\nope{$" in page
    assert page.count('src="data:image/svg') == 2
    assert r"_&lt;script&gt;$\nope{$" in neurula.analysis.plot_curves(comparison)._repr_svg_()


def test_a_study_folder_compares_as_it_did_in_memory(tmp_path):
    conditions = {"small": {"encoding.neurons": 5}, "large": {"encoding.neurons": 9}}
    options = {"runs": 2, "generations": 2, "seed": 0, "settings": SMALL, "workers": 1}
    study = neurula.study("Foraging", conditions=conditions, out=tmp_path / "study", **options)
    assert neurula.compare(tmp_path).summary() == neurula.compare(study).summary()
    assert "large" in study._repr_html_()
    (study["large"][0].out / "champion.json").unlink()
    comparison = neurula.compare(study.out)
    assert {group.label: len(group.runs) for group in comparison.groups} == {"small": 2, "large": 1}
    assert "unfinished" in comparison.notes[0]


def test_bad_input(run, tmp_path):
    for sources, message in [
        ((), "no finished run"),
        ((tmp_path,), "neither a run nor a study"),
        ((tmp_path / "none",), "does not exist"),
        ((3,), "Cannot compare 3"),
    ]:
        with pytest.raises(InputError, match=message):
            neurula.compare(*sources)
    with pytest.raises(InputError, match=r"ends in \.html"):
        neurula.compare(run(0, 0), out=tmp_path / "champion.json")
