"""The commands `evolve`, `resume`, `evaluate` and `list`, and the order of settings."""

import json
import shlex
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import pytest
from numba.core import event
from run_folders import SMALL, contents, flags, start

import neurula
from neurula import cli
from neurula.cli.options import parse_sweeps
from neurula.experiments.resolve import resolve

QUICK = f"evolve foraging --generations 3 {shlex.join(flags(SMALL))}"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run a command line in an empty folder, and return its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "exit_promptly", threading.Event)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["neurula", *shlex.split(line)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evolve", "No task was named"),
        ("evolve Forging", "Did you mean 'Foraging'?"),
        ("evolve Foraging --encoding sose", "Did you mean 'soce'?"),
        ("evolve Foraging --encoding ''", "Unknown encoding ''"),
        ("evolve Foraging --set encoding.neuron=8", "Did you mean 'neurons'?"),
        ("evolve Foraging --set algoritm.population=8", "Did you mean 'algorithm'?"),
        ("evolve Foraging --set encoding.neurons", "should be SECTION.KEY=VALUE"),
        ("evolve Foraging --set encoding.neurons=many", "encoding.neurons is 'many'"),
        ("evolve Foraging --set encoding.neurons=2", "4 outputs"),
        ("evolve Foraging --set task.poison=9000", "task.poison is 9000"),
        ("evolve Foraging --set task.food=101", "only 100 cells for food"),
        ("evolve Foraging --set encoding.neurons=10000", "encoding.neurons"),
        ("evolve Foraging --set algorithm.population=2e9", "Lower algorithm.population"),
        ("evolve Foraging --generations 0", "run.generations is 0"),
        ("evolve Foraging --workers 0", "workers is 0"),
        ("evolve Foraging --workers 0 --runs 2 --out deep/down", "workers is 0"),
        ("evolve Foraging --config broken.toml", "broken.toml is not valid TOML"),
        ("evolve Foraging --config wrong.toml", "Settings were read from wrong.toml"),
        ("evolve Foraging --config missing.toml", "Cannot read missing.toml"),
        ("evolve Foraging --out broken.toml", "broken.toml is a file"),
        ("evolve Foraging --start nowhere", "run.start must name"),
        ("evolve Foraging --sweep encoding.name=direct,,soce", "has an empty value"),
        ("evolve Foraging --sweep encoding.name=direct,sose", "condition encoding.name=sose"),
        ("resume nowhere", "not a run or a study"),
        ("evaluate .", "has no champion.json"),
        ("list sose", "Did you mean 'soce'?"),
    ],
)
def test_bad_input_gives_one_line_and_status_2_and_leaves_nothing(run, line, message):
    Path("broken.toml").write_text("[run\n")
    Path("wrong.toml").write_text("[run]\nepisodes = -1\n")
    with event.install_recorder("numba:compile") as compiled:
        status, printed, said = run(line)
    assert (status, printed, said.count("\n"), compiled.buffer) == (2, "", 1, [])
    assert message in said
    assert sorted(path.name for path in Path().iterdir()) == ["broken.toml", "wrong.toml"]


def test_evolve_summarises_and_never_overwrites(run):
    status, printed, _ = run(QUICK)
    result = neurula.Result.read("runs/foraging-soce-1")
    assert status == 0
    assert f"score {result.scores['neurula/Foraging-v0']:.3f} +/- " in printed
    assert f"seed {result.seed}, 3 generations" in printed
    before = contents(result.out)
    assert run(f"{QUICK} --out {result.out}")[0] == 2
    assert "Files: runs/foraging-soce-2" in run(QUICK)[1]
    assert contents(result.out) == before


def test_json_lines_of_evolve_resume_and_evaluate_agree(run):
    first = json.loads(run(f"{QUICK} --json --out a")[1])
    keys = "seed generations evaluations steps seconds returns scores solved neurons out"
    assert list(first) == keys.split()
    assert (first["evaluations"], first["steps"], first["solved"]) == (36, 36 * 150, None)
    longer = json.loads(run("resume a --generations 40 --json")[1])
    assert (longer["seed"], longer["generations"]) == (first["seed"], 40)
    assert json.loads(run("evaluate a --json")[1])["returns"] == longer["returns"]


def test_a_study_prints_a_json_line_per_run_in_order_or_a_table(run):
    printed = run(f"{QUICK} --seed 7 --runs 2 --sweep encoding.name=soce,direct --json --out s")[1]
    lines = [json.loads(line) for line in printed.splitlines()]
    outs = ["s/soce/seed-7", "s/soce/seed-8", "s/direct/seed-7", "s/direct/seed-8"]
    assert [line["out"] for line in lines] == outs
    table = run("resume s")[1].splitlines()
    median = sum(line["scores"]["neurula/Foraging-v0"] for line in lines[2:]) / 2
    assert table[2].split()[:3] == ["encoding.name=direct", "2", f"{median:.3f}"]


def test_what_an_environment_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "robot.py").write_text(
        "import gymnasium, os\nprint('importing')\n"
        "def make():\n    os.write(1, b'building')\n    return gymnasium.make('CartPole-v1')"
    )
    words = "evolve", "robot.py:make", "--generations=1", "--runs=2", "--json", *flags(SMALL)
    printed, said = start(*words, cwd=tmp_path).communicate()
    assert [json.loads(line)["generations"] for line in printed.splitlines()] == [1, 1]
    assert "importing" in said
    assert "building" in said


def test_sweep_values_are_read_as_toml_or_as_text():
    assert parse_sweeps(["a=1,2.5,true", "b=x, y,none", "c=[1,2],[3]", 'd="x,y","z"']) == {
        "a": [1, 2.5, True],
        "b": ["x", "y", "none"],
        "c": [[1, 2], [3]],
        "d": ["x,y", "z"],
    }


def test_later_layers_of_settings_win(tmp_path):
    (tmp_path / "file.toml").write_text("[algorithm]\npopulation = 22")
    layers = {
        "preset": {"*": {"algorithm": {"population": 11}}},
        "config": tmp_path / "file.toml",
        "algorithm": neurula.GA(population=33),
        "settings": {"algorithm.population": 44},
    }
    for count in range(1, 5):
        given = dict(list(layers.items())[:count])
        assert resolve("Foraging", **given).algorithm.population == 11 * count


def test_list_shows_plugins_with_their_settings(run):
    printed = run("list")[1]
    assert all(name in printed for name in ("Foraging:", "soce:", "ga:", "boshy-ruppin:"))
    assert "run.snapshot_every = none" in printed
    assert "Foraging:" not in run("list ga")[1]


def test_help_loads_no_heavy_library():
    script = (
        "import sys, neurula.cli\n"
        "neurula.cli.app(['evolve', '--help'], standalone_mode=False)\n"
        "assert not {'numba', 'deap', 'matplotlib', 'scipy'} & set(sys.modules)"
    )
    assert "--sweep" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_the_suggested_commands_work_for_a_task_of_ones_own(run):
    Path("walker.py").write_text(
        "import gymnasium\ndef make():\n    return gymnasium.make('neurula/BallThrow-v0')"
    )
    small = "--set algorithm.population=4 --set task.max_episode_steps=20 --workers 1"
    _, printed, _ = run(f"evolve walker.py:make --generations 1 --seed 0 {small}")
    suggested = [line.split("#")[0].split(maxsplit=1)[1] for line in printed.splitlines()[-3:]]
    assert [run(line)[0] for line in suggested] == [0, 0, 0]
