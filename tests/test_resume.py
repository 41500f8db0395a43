"""A resumed run is the run that was never stopped."""

import errno
import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from run_folders import SMALL, contents, outcome

import neurula
from neurula.core.plugin import setting
from neurula.experiments.checkpoint import read_checkpoint
from neurula.experiments.plugins import installed


def evolve(out=None, generations=6, settings=(), **arguments):
    settings = {**SMALL, **dict(settings)}
    arguments = {"seed": 1, "task": "Foraging", **arguments}
    return neurula.evolve(generations=generations, out=out, settings=settings, **arguments)


def interrupt_at(number):
    def callback(generation):
        if generation.number == number:
            raise KeyboardInterrupt

    return callback


def test_half_a_run_resumed_in_a_new_process_equals_the_whole(tmp_path):
    shared = {"run.snapshot_every": 5, "run.stop_when_solved": False, "run.test_episodes": 20}
    tasks = {
        "Foraging": {"run.episodes": 1, "run.validation_episodes": 16},
        # It is deterministic, so it has remembered scores, and training that lengthens.
        "DoublePole": {"task.training_steps": 5, "task.max_episode_steps": 400},
    }
    names = []
    for case in itertools.product(tasks, installed("encoding"), installed("algorithm")):
        task, encoding, algorithm = case
        if (encoding, algorithm) == ("developmental", "cma"):  # Its genes are not all real.
            continue
        names.append("-".join(case))
        settings = (
            shared | tasks[task] | ({"algorithm.population": 64} if algorithm == "ga" else {})
        )
        arguments = {"encoding": encoding, "algorithm": algorithm, "settings": settings}
        for part, generations in (("half", 13), ("whole", 26)):
            out = tmp_path / part / names[-1]
            neurula.evolve(task, generations=generations, seed=1, out=out, **arguments)

    script = "import neurula, sys\nfor run in sys.argv[1:]: neurula.resume(run, generations=26)"
    subprocess.run([sys.executable, "-c", script, *names], cwd=tmp_path / "half", check=True)
    for name in names:
        half, whole = tmp_path / "half" / name, tmp_path / "whole" / name
        assert outcome(half) == outcome(whole), name
        assert (half / "config.toml").read_text() == (whole / "config.toml").read_text()


def test_the_number_of_workers_changes_nothing(tmp_path):
    large = {"algorithm.population": 400, "run.episodes": 4}
    for workers in (1, 2):
        evolve(tmp_path / str(workers), settings=large, workers=workers)
    assert outcome(tmp_path / "1") == outcome(tmp_path / "2")


def test_config_toml_reruns_as_it_stands(tmp_path):
    first = evolve(tmp_path / "a", task=["Foraging", "ForagingTwoZone"], seed=None)
    again = neurula.evolve(config=tmp_path / "a" / "config.toml", out=tmp_path / "b")
    assert again.seed == first.seed
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")


def test_an_error_in_the_users_code_keeps_the_run_and_says_how_to_go_on(tmp_path):
    with pytest.raises(ZeroDivisionError) as raised:
        evolve(tmp_path / "a b", callback=lambda generation: 0 / (generation.number - 4))
    assert raised.value.__notes__ == [f"Continue with: neurula resume '{tmp_path / 'a b'}'"]
    assert read_checkpoint(tmp_path / "a b" / "checkpoint.npz").progress.generation == 4
    neurula.resume(tmp_path / "a b")
    assert outcome(tmp_path / "a b") == outcome(evolve(tmp_path / "whole").out)


def test_an_interrupted_extension_sets_the_old_champion_aside(tmp_path):
    evolve(tmp_path)
    champion = (tmp_path / "champion.json").read_text()
    with pytest.raises(KeyboardInterrupt):
        neurula.resume(tmp_path, generations=20, callback=interrupt_at(9))
    with pytest.raises(neurula.InputError, match=r"(?s)neurula resume.*previous-champion\.json"):
        neurula.Result.read(tmp_path)
    assert (tmp_path / "previous-champion.json").read_text() == champion

    assert neurula.resume(tmp_path, generations=9).generations == 9
    assert not (tmp_path / "previous-champion.json").exists()
    assert neurula.Result.read(tmp_path).config["run"]["generations"] == 9


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": {"encoding.mutation_rate": 0.5}}, r"encoding\.mutation_rate is now 0\.5"),
        ({"settings": {"run.seed": 2}}, r"run\.seed is now 2"),
        ({"generations": 3}, "already at 6"),
        ({"task": "ForagingTwoZone"}, "must keep them"),
        ({"runs": 2}, "single run"),
    ],
)
def test_a_change_that_would_alter_the_run_is_refused_by_name(tmp_path, changes, message):
    evolve(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(neurula.InputError, match=message):
        neurula.resume(tmp_path, **changes)
    assert contents(tmp_path) == before


def test_a_setting_from_a_later_release_takes_its_class_default(tmp_path):
    class LaterGA(neurula.GA):
        name = "ga"
        comets: int = setting(1, "A setting that the saved run does not know.")

        def hints(self):
            return {"*": {"algorithm": {"comets": 4}}}

    evolve(tmp_path / "old", 3)
    with pytest.raises(neurula.InputError, match=r"algorithm\.comets is now 2"):
        neurula.resume(tmp_path / "old", algorithm=LaterGA(comets=2))
    result = neurula.resume(tmp_path / "old", algorithm=LaterGA, generations=6)
    assert result.config["algorithm"]["comets"] == 1
    assert outcome(result.out) == outcome(evolve(tmp_path / "whole").out)


@pytest.mark.parametrize("failing_write", range(1, 8))
def test_a_full_disk_leaves_a_folder_that_resumes(tmp_path, monkeypatch, failing_write):
    settings = {"run.checkpoint_seconds": 0, "run.snapshot_every": 2}
    evolve(tmp_path / "full", 3, settings)
    writes, fsync = itertools.count(1), os.fsync

    def fill_up(descriptor):
        if next(writes) >= failing_write:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(neurula.InputError, match=r"Cannot write .*No space left") as raised:
            neurula.resume(tmp_path / "full", generations=6)
    assert "neurula resume" in raised.value.__notes__[0]
    neurula.resume(tmp_path / "full", generations=6)
    assert outcome(tmp_path / "full") == outcome(evolve(tmp_path / "whole", 6, settings).out)


@pytest.mark.parametrize("saved", [False, True])
def test_snapshots_are_the_populations_that_the_callback_saw(tmp_path, saved):
    seen = {}

    def remember(generation):
        seen[generation.number] = [np.copy(generation.population[part]) for part in (0, -1)]

    result = evolve(tmp_path if saved else None, 45, {"run.snapshot_every": 2}, callback=remember)
    snapshots = neurula.Result.read(tmp_path).snapshots if saved else result.snapshots
    assert list(snapshots) == list(result.snapshots) == [1, *range(2, 45, 2)]
    for number, snapshot in snapshots.items():
        np.testing.assert_array_equal(snapshot.genomes, seen[number][0])
        np.testing.assert_array_equal(snapshot.fitness, seen[number][1])


def test_a_run_starts_from_a_champion_and_outlives_it(tmp_path):
    parent = evolve(tmp_path / "parent", encoding="direct", settings={"encoding.neurons": 7})
    settings = {"run.snapshot_every": 9}
    child = evolve(tmp_path / "child", 3, settings, task=None, start=parent.out)
    whole = evolve(tmp_path / "whole", 6, settings, task=None, start=parent.out)
    assert child.config["encoding"] == parent.config["encoding"]
    first, *mutants = child.snapshots[1].genomes
    np.testing.assert_array_equal(first, parent.champion.genome)
    assert (mutants != first).any()

    with pytest.raises(neurula.InputError, match=r"run\.start names a direct champion"):
        evolve(encoding="soce", start=parent.out)
    shutil.rmtree(parent.out)
    neurula.resume(child.out, generations=6)
    rerun = neurula.evolve(config=child.out / "config.toml", out=tmp_path / "rerun")
    assert outcome(child.out) == outcome(rerun.out) == outcome(whole.out)


def test_budgets_stop_a_run_and_a_new_one_replaces_them(tmp_path):
    result = evolve(tmp_path, None, {"run.max_evaluations": 50})
    assert (result.stopped, result.evaluations) == ("max_evaluations", 48)
    result = neurula.resume(tmp_path, settings={"run.max_steps": 150 * 12 * 7 - 1})
    assert (result.stopped, result.generations) == ("max_steps", 7)
    assert neurula.Result.read(tmp_path).stopped == "max_steps"
    result = neurula.resume(tmp_path, settings={"run.max_seconds": result.seconds + 0.01})
    assert result.stopped == "max_seconds"
    assert result.log["seconds"][-2] < result.config["run"]["max_seconds"] <= result.seconds
