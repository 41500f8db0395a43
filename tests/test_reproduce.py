"""`reproduce`: verdicts on made-up data, and every experiment at a tiny size."""

import csv
import json

import numpy as np
import pytest

import neurula
from neurula.core.errors import InputError
from neurula.papers.data import Data, Series
from neurula.papers.experiment import Check, verdict
from neurula.papers.reproduce import EXPERIMENTS

BALL, POLE = "BallThrow", "DoublePole"


def made_up(conditions):
    """Each condition is a list with the measures of each run."""
    return Data({name: dict(enumerate(runs)) for name, runs in conditions.items()})


def judged(name, conditions):
    checks = EXPERIMENTS[name].checks(made_up(conditions))
    return verdict(checks), [bool(check.holds) for check in checks]


@pytest.mark.parametrize(
    ("essential", "other", "expected"),
    [(True, True, "reproduced"), (True, False, "partly"), (False, True, "not")],
)
def test_an_essential_check_decides_the_verdict(essential, other, expected):
    assert verdict([Check("", "", essential, essential=True), Check("", "", other)]) == expected


def test_table_1_is_judged_by_how_many_runs_balance_the_poles():
    def columns(*solved, plateau=0.274):
        good, stuck = ({"score": s, f"{POLE} solved": s == 0.77} for s in (0.77, plateau))
        return {
            name: [good] * count + [stuck] * (20 - count)
            for name, count in zip("ABCD", solved, strict=True)
        }

    assert judged("miller-1", columns(5, 1, 2, 2))[0] == "reproduced"
    assert judged("miller-1", columns(2, 5, 2, 1)) == ("partly", [True, True, True, False])
    assert judged("miller-1", columns(0, 0, 0, 0)) == ("partly", [True, False, False, False])
    assert judged("miller-1", columns(0, 0, 0, 0, plateau=0.5))[0] == "not"


def test_table_2_fails_for_too_few_solved_runs_and_for_too_many():
    def runs(solved):
        good, stuck = {"score": 1.0, "solved": True}, {"score": 0.55, "solved": False}
        return [good] * solved + [stuck] * (20 - solved)

    assert judged("miller-2", {BALL: runs(14), POLE: runs(12)})[0] == "reproduced"
    assert judged("miller-2", {BALL: runs(14), POLE: runs(7)})[1] == [True, True, False, False]
    assert judged("miller-2", {BALL: runs(20), POLE: runs(0)})[0] == "not"


@pytest.mark.parametrize(
    ("soce", "direct", "expected"),
    [(0.35, 0.36, "reproduced"), (0.2, 0.2, "partly"), (0.32, 0.45, "not")],
)
def test_figure_3_needs_soce_to_match_direct(soce, direct, expected):
    means = {"SOCE": soce, "direct": direct}
    runs = {name: [{"score": mean + d} for d in (-0.01, 0, 0.01)] for name, mean in means.items()}
    assert judged("soce-3", runs)[0] == expected


@pytest.mark.parametrize(("last", "expected"), [(0.2, "reproduced"), (0.3, "partly"), (0.5, "not")])
def test_figure_4_needs_genomes_to_shrink(last, expected):
    run = {"score": 0.3, "length": Series(np.array([1, 100]), np.array([0.5, last]))}
    assert judged("soce-4", {"SOCE": [run]})[0] == expected


def test_an_ablations_median_counts_unsolved_runs_as_endless():
    def run(evaluations, solved):
        flags = {"solved": solved, f"{BALL} solved": True, f"{POLE} solved": solved}
        return {"evaluations": evaluations, **flags}

    fast, slow, cut_off = run(1000, True), run(3000, True), run(2000, False)
    data = made_up({"most": [fast, slow, cut_off], "few": [fast, cut_off, cut_off]})
    assert EXPERIMENTS["one-brain"].table(data)[1:] == [
        ["most", "2 of 3", "3 of 3", "2 of 3", "3,000"],
        ["few", "1 of 3", "3 of 3", "1 of 3", "over the budget"],
    ]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("reproduction")


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_writes_its_figure_data_and_verdict(name, out, monkeypatch):
    monkeypatch.setattr("neurula.papers.reproduce.compare", lambda *_, **__: None)  # It is slow.
    (done,) = neurula.reproduce(name, runs=1, generations=2, out=out, workers=1)
    assert (out / name / "figure.png").read_bytes().startswith(b"\x89PNG")
    rows = list(csv.DictReader((out / name / "data.csv").read_text().splitlines()))
    labels = {label for runs in EXPERIMENTS[name].studies for label in runs.conditions}
    assert {(row["condition"], row["seed"]) for row in rows} == {(one, "1000") for one in labels}
    saved = json.loads((out / name / "verdict.json").read_text())
    assert (saved["verdict"], saved["reduced"]) == (done.verdict, True)
    assert (done.verdict is None) == (name == "one-brain")
    assert "REDUCED to 1 run of 2 generations" in (out / name / "verdict.txt").read_text()


def test_shared_runs_are_made_once_and_more_seeds_are_added(tmp_path):
    def checkpoints():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("checkpoint.npz")}

    options = {"generations": 2, "out": tmp_path, "workers": 1}
    neurula.reproduce("soce-4", runs=1, **options)
    first = checkpoints()
    (done,) = neurula.reproduce("soce-3", runs=2, **options)
    assert (len(first), len(checkpoints())) == (1, 4)
    assert first.items() <= checkpoints().items()
    assert (done.out / "comparison.html").exists()
    alone = neurula.evolve("Foraging", preset="boshy-ruppin", generations=2, seed=1001, workers=1)
    assert done.data.final("SOCE", "score")[1] == alone.scores["neurula/Foraging-v0"]


@pytest.mark.parametrize(
    ("names", "options", "words"),
    [
        (["soce-3", "miler-1"], {}, "miler-1.*miller-1"),
        ([], {}, "No experiment was named"),
        ("soce-3", {"runs": 0}, "runs"),
        ("soce-3", {"generations": 2.5}, "generations"),
    ],
)
def test_bad_input_is_refused_before_any_run(names, options, words, tmp_path):
    with pytest.raises(InputError, match=words):
        neurula.reproduce(names, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
