"""A study is its runs, each as it would be alone."""

import csv
import json
import os
import signal

import psutil
import pytest
from run_folders import SMALL, contents, outcome

import neurula
from neurula.experiments import schedule, settings

ENCODINGS = {"encoding.name": ["direct", "soce"]}


def study(out=None, **arguments):
    defaults = {"task": "Foraging", "generations": 5, "seed": 3, "settings": SMALL, "workers": 1}
    return neurula.study(out=out, **{**defaults, **arguments})


def outcomes(finished):
    return [outcome(result.out) for result in finished]


def timeless(table):
    return [{**row, "seconds": None, "out": None} for row in table]


def test_each_run_equals_that_seed_alone(tmp_path):
    swept = study(tmp_path / "study", runs=2, sweep={**ENCODINGS, "encoding.neurons": [5, 8]})
    assert len(swept) == 8
    for encoding, neurons, index in [("direct", 8, 0), ("soce", 5, 1)]:
        result = swept[f"encoding.name={encoding}, encoding.neurons={neurons}"][index]
        assert (
            result.out == tmp_path / "study" / f"{encoding}-neurons-{neurons}" / f"seed-{3 + index}"
        )
        own = {**SMALL, "encoding.neurons": neurons}
        arguments = {"generations": 5, "seed": 3 + index, "out": tmp_path / encoding}
        alone = neurula.evolve("Foraging", encoding=encoding, settings=own, **arguments)
        assert outcome(result.out) == outcome(alone.out)
        assert result.config == alone.config


def test_the_table_is_the_same_in_memory_on_disk_and_read_back(tmp_path):
    conditions = {"=1+1": {}, "../two zones": {"tasks": "ForagingTwoZone", "run.generations": 2}}
    done = study(tmp_path / "study", runs=2, conditions=conditions)
    assert [path.name for path in tmp_path.iterdir()] == ["study"]
    assert [(row["condition"], row["seed"], row["generations"]) for row in done.table] == [
        ("=1+1", 3, 5),
        ("=1+1", 4, 5),
        ("../two zones", 3, 2),
        ("../two zones", 4, 2),
    ]
    assert timeless(neurula.Study.read(done.out).table) == timeless(done.table)
    assert timeless(study(runs=2, conditions=conditions).table) == timeless(done.table)
    with (done.out / "runs.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["condition"] == "'=1+1"
    assert [float(row["score"]) for row in rows] == [sum(run.scores.values()) for run in done]
    assert (rows[0]["return.ForagingTwoZone"], rows[3]["run.generations"]) == ("", "2")


def test_a_condition_wins_over_the_shared_arguments():
    conditions = {
        "shared": {},
        "by name": {"encoding.name": "direct"},
        "changed": {"encoding.neurons": 6},
        "object": {"encoding": neurula.Switch(neurons=5)},
    }
    done = study(encoding=neurula.SOCE(neurons=9), conditions=conditions, seed=None)
    used = [(run.config["encoding"]["name"], run.config["encoding"]["neurons"]) for run in done]
    assert (used[0], used[1][0], *used[2:]) == (("soce", 9), "direct", ("soce", 6), ("switch", 5))
    assert len({run.seed for run in done}) == 1


def test_reuse_keeps_finished_runs_and_adds_conditions_runs_and_generations(tmp_path):
    out = tmp_path / "grown"
    first = study(out, sweep={"encoding.name": ["soce"]})
    kept = contents(first["encoding.name=soce"][0].out)
    with pytest.raises(neurula.InputError, match="already holds a study"):
        study(out, sweep=ENCODINGS)

    worked = []
    study(out, sweep=ENCODINGS, runs=2, reuse=True, seed=None, callback=worked.append)
    assert len(worked) == 3 * 5
    assert contents(first["encoding.name=soce"][0].out) == kept

    grown = study(out, sweep=ENCODINGS, runs=2, generations=8, reuse=True)
    assert outcomes(grown) == outcomes(
        study(tmp_path / "b", sweep=ENCODINGS, runs=2, generations=8)
    )
    part = study(out, sweep={"encoding.name": ["direct"]}, generations=8, reuse=True)
    assert (len(part), len(neurula.Study.read(out))) == (1, 4)
    assert len((out / "runs.csv").read_text().splitlines()) == 1 + 4

    before = contents(out)
    with pytest.raises(neurula.InputError, match=r"direct: algorithm\.elites is now 0\.5"):
        study(out, sweep=ENCODINGS, reuse=True, settings={**SMALL, "algorithm.elites": 0.5})
    with pytest.raises(neurula.InputError, match="already at 8"):
        study(out, sweep=ENCODINGS, reuse=True)
    assert contents(out) == before


def test_resume_finishes_a_half_done_study_and_extends_it(tmp_path):
    calls = []

    def interrupt(generation):
        calls.append(generation.number)
        if len(calls) == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        study(tmp_path / "cut", sweep=ENCODINGS, runs=2, callback=interrupt)
    assert raised.value.__notes__ == [f"Continue with: neurula resume {tmp_path / 'cut'}"]
    half = neurula.Study.read(tmp_path / "cut")
    assert (len(half), len(half.unfinished)) == (1, 3)

    whole = study(tmp_path / "whole", sweep=ENCODINGS, runs=2)
    assert outcomes(neurula.resume(tmp_path / "cut")) == outcomes(whole)
    calls.clear()
    with pytest.raises(KeyboardInterrupt):
        neurula.resume(tmp_path / "cut", generations=10, callback=interrupt)
    assert [run.generations for run in neurula.Study.read(tmp_path / "cut")] == [10]
    longer = study(tmp_path / "longer", sweep=ENCODINGS, runs=3, generations=10)
    assert outcomes(neurula.resume(tmp_path / "cut", runs=3)) == outcomes(longer)


def test_workers_change_nothing_even_if_one_is_killed(tmp_path, monkeypatch):
    arguments = {"runs": 4, "generations": 150, "settings": {**SMALL, "run.snapshot_every": 50}}
    alone = study(tmp_path / "alone", **arguments)
    for name in ("_WORTH_STARTING", "_ESTIMATE_AFTER", "_OWN_SECONDS"):
        monkeypatch.setattr(schedule, name, 0)
    monkeypatch.setattr(schedule, "_LONGEST_SECONDS", 0.005)
    sent, send, start = [], schedule.Schedule._send, schedule.Schedule._start_others

    def start_and_wait(self):
        start(self)
        for job in self._starting:
            job.result()

    def send_and_kill(self, entry):
        if len(sent) == 2:
            os.kill(self._others.submit(os.getpid).result(), signal.SIGKILL)
        sent.append(entry.index)
        send(self, entry)
        entry.job.exception()  # However busy the machine, the worker gets its share.

    monkeypatch.setattr(schedule.Schedule, "_start_others", start_and_wait)
    monkeypatch.setattr(schedule.Schedule, "_send", send_and_kill)
    order = []
    with pytest.warns(UserWarning, match="worker process died"):
        shared = study(
            tmp_path / "shared",
            **arguments,
            workers=2,
            report=lambda _, run: order.append(run.seed),
        )
    assert len(sent) > 3
    assert order == [3, 4, 5, 6]
    assert outcomes(shared) == outcomes(alone)


def test_a_small_study_starts_no_process():
    before = set(psutil.Process().children())
    children = []
    study(runs=3, workers=2, report=lambda *_: children.extend(psutil.Process().children()))
    assert set(children) <= before


def test_memory_is_checked_for_the_runs_in_flight(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "_free_memory", lambda: 100_000_000)
    large = {"algorithm.population": 10_000, "encoding.neurons": 10}
    with pytest.raises(neurula.InputError, match=r"algorithm\.population.*fewer workers"):
        study(tmp_path / "study", runs=8, workers=8, settings=large)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"runs": 0}, "runs is 0"),
        ({"runs": 2.5}, "runs is 2.5"),
        ({"runs": 10**9}, "from 1 to 100,000"),
        ({"sweep": {"encoding.name": "soce"}}, "Give a list"),
        ({"sweep": {"encoding.neurons": [8, 8]}}, "comes twice"),
        ({"sweep": {"encoding.neurons": [8, 2]}}, "condition encoding.neurons=2: "),
        ({"sweep": {"run.episodes": range(1, 10**12)}}, "the limit is 1,000"),
        ({"sweep": {"run.seed": [1, 2]}}, "Use runs"),
        ({"conditions": {"a": {}, "b": {"tasks": "Forging"}}}, "condition b: .*'Foraging'"),
        ({"conditions": [{"run.episodes": 2}]}, "Give settings by label"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(neurula.InputError, match=message):
        study(tmp_path / "study", **arguments)
    assert not any(tmp_path.iterdir())


def test_a_folder_that_holds_anything_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(neurula.InputError, match=r"already holds notes\.txt"):
        study(tmp_path, reuse=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_an_edited_plan_cannot_lead_out_of_the_study(tmp_path):
    path = study(tmp_path / "study").out / "study.json"
    plan = json.loads(path.read_text())
    plan["conditions"][0]["folder"] = "../elsewhere"
    path.write_text(json.dumps(plan))
    with pytest.raises(neurula.InputError, match=r"study\.json: '\.\./elsewhere'"):
        neurula.resume(path.parent)


def test_an_edited_plan_cannot_add_runs_that_differ_from_the_finished_ones(tmp_path):
    path = study(tmp_path).out / "study.json"
    plan = json.loads(path.read_text())
    plan["conditions"][0]["settings"]["task"]["poison"] = 7
    path.write_text(json.dumps(plan))
    before = contents(tmp_path)
    with pytest.raises(neurula.InputError, match=r"task\.poison is now 7"):
        neurula.resume(tmp_path, runs=2)
    assert contents(tmp_path) == before


def test_a_study_of_a_task_that_measures_its_settings_grows(tmp_path):
    study(tmp_path, task="CartPole-v1", generations=1)
    assert [run.seed for run in neurula.resume(tmp_path, runs=2, workers=1)] == [3, 4]
