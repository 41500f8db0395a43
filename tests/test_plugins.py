"""Other people's plugins: installed as a package, or passed as objects."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import neurula
from neurula import Algorithm, Encoding, InputError, Networks

EXAMPLE = Path(__file__).parents[1] / "examples" / "plugin"


def python(site, *arguments, status=0):
    """Run Python in a new process that also sees the packages in `site`."""
    paths = os.pathsep.join([str(site), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": paths},
        cwd=site.parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def command(site, *arguments, status=0):
    return python(site, "-m", "neurula", *arguments, status=status)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the example package installed in it, from a copy and with no network."""
    folder = tmp_path_factory.mktemp("plugin")
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    source, site = shutil.copytree(EXAMPLE, folder / "source", ignore=leftovers), folder / "site"
    options = "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"
    python(site, "-m", "pip", "install", *options, "--target", site, source)
    return site


@pytest.fixture(scope="module")
def run(site):
    """The summary of a run that uses all three plugins."""
    plugins = "Hover", "--encoding", "fourier", "--algorithm", "truncation"
    settings = "--set", "encoding.decay=0.5", "--set", "algorithm.parents=6", "--seed", 0
    given = *plugins, *settings, "--generations", 200, "--out", site.parent / "run", "--json"
    return json.loads(command(site, "evolve", *given).stdout)


def test_all_three_work_from_the_command_line(run):
    assert run["solved"]
    config = tomllib.loads(Path(run["out"], "config.toml").read_text())
    assert config["tasks"] == ["Hover"]
    assert (config["encoding"]["name"], config["encoding"]["decay"]) == ("fourier", 0.5)
    assert (config["algorithm"]["name"], config["algorithm"]["parents"]) == ("truncation", 6)


def test_the_examples_own_tests_pass(site):
    done = python(
        site, "-m", "pytest", "-q", "-p", "no:cacheprovider", site.parent / "source/tests"
    )
    assert " passed" in done.stdout


def test_an_edited_kernel_or_helper_changes_the_next_process(site, run):
    edited = shutil.copytree(site, site.with_name("edited"))

    def return_after(file, old, new):
        path = edited / "neurula_example" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        summary = json.loads(command(edited, "evaluate", run["out"], "--json").stdout)
        return summary["returns"]["Hover"]

    doubled = return_after("hover.py", "rewards[lane] = max", "rewards[lane] = 2 * max")
    assert doubled == 2 * run["returns"]["Hover"]
    # With a tenth of the thrust the drone falls, however it is flown.
    assert return_after("physics.py", "* max_thrust /", "* max_thrust / 10 /") < doubled / 10


def test_broken_plugins_cost_a_warning_each_and_the_others_are_listed(site):
    mixed = shutil.copytree(site, site.with_name("mixed"))
    (mixed / "neurula_example" / "truncation.py").write_text("raise SystemExit('no licence')")
    (points,) = mixed.glob("*.dist-info/entry_points.txt")
    extra = "lost = nowhere:Lost\nwrong = json:loads\nalias = neurula_example.fourier:Fourier\n"
    points.write_text(points.read_text().replace("fourier =", extra + "fourier ="))

    listed = command(mixed, "list")
    warned = [line.split("'")[1] for line in listed.stderr.splitlines() if "Warning" in line]
    assert sorted(warned) == ["alias", "lost", "truncation", "wrong"]
    for line in ("encoding.decay = 0.0", "task.max_thrust = 20.0", "algorithm.elites"):
        assert line in listed.stdout
    assert (
        "no licence" in command(mixed, "evolve", "Hover", "--algorithm=truncation", status=2).stderr
    )
    working = "BallThrow", "--encoding=fourier", "--generations=1", "--out=mixed-run"
    assert "Warning" not in command(mixed, "evolve", *working).stderr


class Linear(Encoding):
    """As a stranger might write it: no name, float64, Fortran order, and mutants returned."""

    gain: float = 1.0

    def sample(self, count, ports, rng):
        (port,) = ports
        return rng.uniform(-1, 1, (port.outputs * port.first_neuron, count)).T

    def express(self, genomes, ports):
        (port,) = ports
        weights = self.gain * genomes.reshape(len(genomes), port.outputs, -1)
        return [Networks(np.pad(weights, [(0, 0), (0, 0), (0, port.outputs)]), port)]

    def mutate(self, genomes, ports, rng):
        return genomes + rng.normal(0, 0.2, genomes.shape)


class Climber(Algorithm):
    population: int = 20

    def start(self, toolbox):
        return self.step({"best": toolbox.sample(1)[0]}, toolbox)

    def step(self, state, toolbox):
        genomes = np.asfortranarray(np.tile(state["best"], (self.population, 1)), float)
        toolbox.vary(genomes[1:])
        scored = toolbox.score(genomes)
        return {"best": genomes[scored.fitness.argmax()]}, scored


@pytest.mark.parametrize(
    ("encoding", "algorithm"), [(Linear(gain=2), "ga"), (Linear(), Climber()), ("soce", Climber())]
)
def test_plugins_work_as_objects_and_resume_when_given_again(encoding, algorithm, tmp_path):
    plugins = {"encoding": encoding, "algorithm": algorithm}
    given = {**plugins, "seed": 0, "settings": {"run.stop_when_solved": False}}
    whole = neurula.evolve("BallThrow", generations=30, **given)
    assert whole.log["best_score"][-1] > whole.log["best_score"][0]
    neurula.evolve("BallThrow", generations=10, out=tmp_path, **given)
    with pytest.raises(InputError, match=r"Linear|Climber"):
        neurula.resume(tmp_path, generations=30)
    resumed = neurula.resume(tmp_path, generations=30, **plugins)
    assert np.array_equal(resumed.log["mean_score"][10:], whole.log["mean_score"][10:])


def test_a_plugins_settings_are_validated_like_ours():
    with pytest.raises(InputError, match="Did you mean 'gain'"):
        neurula.evolve("BallThrow", encoding=Linear(), settings={"encoding.gian": 2})
    with pytest.raises(InputError, match=r"algorithm\.population is 'many'"):
        Climber(population="many")


def test_a_subclass_is_never_resumed_as_its_parent(tmp_path):
    class Mine(neurula.Direct):
        pass

    neurula.evolve("BallThrow", encoding=Mine(), generations=1, out=tmp_path)
    with pytest.raises(InputError, match="Mine"):
        neurula.resume(tmp_path, generations=2)


@pytest.mark.parametrize(
    ("start", "error", "message"),
    [
        (lambda box: ({"tried": []}, box.score(box.sample(2))), TypeError, "only NumPy arrays"),
        (lambda box: (None, box.score(box.sample(2))), TypeError, "dict of arrays"),
        (lambda box: box.score(box.sample(2)[:, 1:]), ValueError, "genomes of shape"),
        (lambda box: box.vary(box.sample(2)[0]), ValueError, "For a single genome"),
        (lambda box: box.breed(box.sample(2), [0], [2]), IndexError, "out of bounds"),
    ],
)
def test_an_algorithms_slip_is_an_error_before_any_kernel_sees_it(start, error, message):
    class Careless(Climber):
        def start(self, toolbox):
            return start(toolbox)

    with pytest.raises(error, match=message):
        neurula.evolve("BallThrow", algorithm=Careless(), generations=2)
