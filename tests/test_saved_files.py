"""Damaged, edited and foreign files are named and refused, and none chooses code to run."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from run_folders import SMALL

import neurula
from neurula.experiments.champion import Champion
from neurula.experiments.checkpoint import read_checkpoint
from neurula.experiments.tables import merge


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    return neurula.study("Foraging", generations=4, seed=0, settings=SMALL, out=out).out


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study") / "seed-0"


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", ["champion.json", "checkpoint.npz", "log.csv", "config.toml"])
@pytest.mark.parametrize("damage", ["cut", "empty", "foreign"])
def test_a_damaged_file_is_named(run, name, damage):
    whole = (run / name).read_bytes()
    cut = whole[: whole.rindex(b"=") if name == "config.toml" else len(whole) // 2]
    (run / name).write_bytes({"cut": cut, "empty": b"", "foreign": b'{"a": [1]}\n'}[damage])
    with pytest.raises(neurula.InputError, match=name):
        (neurula.load if name == "champion.json" else neurula.resume)(run)


@pytest.mark.parametrize("name", ["seed-0/champion.json", "study.json"])
def test_a_newer_format_asks_for_an_upgrade(run, name):
    replace_in(run.parent / name, '"version": 1', '"version": 2')
    with pytest.raises(neurula.InputError, match=f"{name}: .*Upgrade neurula"):
        neurula.Study.read(run.parent)


def test_an_edited_checkpoint_or_log_is_refused(run):
    lines = (run / "log.csv").read_text().splitlines(keepends=True)
    (run / "log.csv").write_text("".join([*lines[:2], *lines[1:]]))
    with pytest.raises(neurula.InputError, match=r"log\.csv: it has been edited"):
        neurula.resume(run)
    with np.load(run / "checkpoint.npz") as file:
        arrays = dict(file)
    np.savez(run / "checkpoint.npz", **{**arrays, "state.genomes": arrays["state.genomes"][:, :3]})
    with pytest.raises(neurula.InputError, match=r"checkpoint\.npz: it has been edited"):
        neurula.resume(run)


def test_files_saved_again_on_windows_still_resume(run):
    for name in ("config.toml", "log.csv", "champion.json"):
        (run / name).write_text((run / name).read_text(), "utf-8-sig", newline="\r\n")
    assert neurula.Result.read(run).generations == 4
    neurula.resume(run, generations=6)
    assert neurula.Result.read(run).log["generation"].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("task", ["planted:Thing-v0", "planted.py:Thing", "planted:CartPole-v1"])
def test_a_saved_file_never_chooses_code(run, monkeypatch, task):
    monkeypatch.chdir(run)
    monkeypatch.syspath_prepend(run)
    (run / "planted.py").write_text("open('ran', 'w').close()")
    for name in ("config.toml", "champion.json", "../study.json"):
        replace_in(run / name, "neurula/Foraging-v0", task)
    neurula.load(run)
    neurula.Study.read(run.parent)
    for attempt in (
        lambda: neurula.evaluate(run),
        lambda: neurula.resume(run),
        lambda: neurula.resume(run.parent),
        lambda: neurula.evolve(config=run / "config.toml"),
        lambda: neurula.evolve(start=run),
    ):
        with pytest.raises(neurula.InputError):
            attempt()
    assert not (run / "ran").exists()
    assert "planted" not in sys.modules


def test_a_checkpoint_is_never_unpickled(run):
    np.savez(run / "checkpoint.npz", header=np.array([{"format": "neurula-checkpoint"}], object))
    with pytest.raises(neurula.InputError, match="allow_pickle=False"):
        read_checkpoint(run / "checkpoint.npz")


def places(value):
    """Yield every (container, key) in a JSON value, and only the ends of lists."""
    keys = value if isinstance(value, dict) else {0, len(value) - 1} if value else ()
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


ODD = [None, True, -1, 0, 1, 10**6, 10**30, 1e39, 0.5, "", "tanh", [], [[]], [1], [[1]], {}]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_an_edited_champion_is_refused_or_fit_to_run(original, data):
    saved = json.loads((original / "seed-0" / "champion.json").read_text())
    spots = list(places(saved))
    container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    if data.draw(st.booleans()):
        container[key] = data.draw(st.sampled_from(ODD))
    else:
        del container[key]
    path = original / ".edited.json"
    path.write_text(json.dumps(saved))
    try:
        controller, refusal = Champion.read(path).controller(), ""
    except neurula.InputError as error:
        controller, refusal = None, str(error)
    if controller is None:
        assert path.name in refusal
        return
    (_, neurons, sources), port = controller.network.weights.shape, controller.network.port
    assert (sources, controller.network.ids.shape) == (port.first_neuron + neurons, (1, neurons))
    assert neurons >= port.outputs
    interface = controller.interface
    assert controller.policy()(interface.observation_space.sample()) in interface.action_space
    assert isinstance(controller.held_out.score, float)


def test_a_folder_of_format_1_opens_and_resumes(tmp_path):
    """Users keep such folders. If this fails, mend the code rather than make the folder again."""
    run = shutil.copytree(Path(__file__).parent / "data" / "run-format-1", tmp_path / "run")
    old, old_log = neurula.Result.read(run), (run / "log.csv").read_text()
    assert old.generations == 30
    assert old.snapshots[30].genomes.shape == (40, len(old.champion.genome))
    assert {task: score.score for task, score in neurula.evaluate(run).items()} == old.scores
    assert all(old.scores.values())
    replace_in(run / "config.toml", "mutation_spread = 0.0\n", "")  # As if it were added later.
    longer = neurula.resume(run, generations=60)
    assert longer.evaluations == 60 * 40
    # Settings added since then take their classes' defaults, not the best values known today.
    expected = merge(longer.settings.defaults(), old.config, {"run": {"generations": 60}})
    assert longer.config == expected
    assert (run / "log.csv").read_text().startswith(old_log)
    assert list(neurula.Result.read(run).snapshots) == [1, 30, 60]
