"""`analyze`: reports for each kind of run, and what it makes of bad input."""

import base64
import dataclasses
import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import gymnasium
import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from run_folders import LEARNER
from typer.testing import CliRunner

import neurula
from neurula import InputError, analysis
from neurula.cli import app
from neurula.experiments.log import COLUMNS, Log

SMALL = {"algorithm.population": 10, "run.test_episodes": 20, "run.validation_episodes": 4}


def evolve(task, generations=3, settings=SMALL, **options):
    return neurula.evolve(
        task, generations=generations, seed=0, settings=settings, workers=1, **options
    )


def texts(page):
    """Return the words in each of a page's pictures, which must be well-formed SVG."""
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', page)
    return {
        about: [text.strip() for text in ElementTree.fromstring(base64.b64decode(data)).itertext()]
        for data, about in pictures
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {**LEARNER, "run.validation_episodes": 50, "run.test_episodes": 20}
    out = tmp_path_factory.mktemp("analyze") / "run"
    result = evolve("Foraging", 100, settings, preset="boshy-ruppin", out=out)
    assert result.scores["neurula/Foraging-v0"] > 0, (
        "The tests need a champion that does something."
    )
    return result


@pytest.fixture
def edited(run, tmp_path):
    """Return a maker of bare champion files with some changes."""

    def edit(change):
        saved = json.loads((run.out / "champion.json").read_text())
        change(saved)
        (tmp_path / "best.json").write_text(json.dumps(saved))
        return tmp_path / "best.json"

    return edit


def test_the_command_writes_a_whole_page_and_prints_the_figures(run):
    style = dict.copy(matplotlib.rcParams)
    done = CliRunner().invoke(app, ["analyze", str(run.out), "--json", "--episodes", "20"])
    assert done.exit_code == 0, done.output
    assert dict.copy(matplotlib.rcParams) == style

    line = json.loads(done.stdout)
    (found,) = line["contributions"].values()
    assert found["intact"] == pytest.approx(run.scores["neurula/Foraging-v0"])
    assert sum(found["values"]) == pytest.approx(found["intact"] - found["lesioned"])
    assert found["names"][0] == "forward"
    assert np.count_nonzero(line["levels"]) == run.neurons

    page = (run.out / "report.html").read_text()
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    pictures = texts(page)
    assert {"The learning curve", "Size over time", "Encoding levels"} < pictures.keys()
    for about in ("The network", "Inputs, neurons and return over time"):
        assert {"smell", "forward"} < set(" ".join(pictures[about]).split())
    assert found["names"][np.argmax(found["values"])] in pictures["Contributions of the neurons"]


def test_a_result_its_folder_and_its_bare_champion_agree(run, tmp_path):
    bare = shutil.copy(run.out / "champion.json", tmp_path)
    first, *others = (neurula.analyze(source, episodes=5) for source in (run, run.out, bare))
    assert all(other.summary() == first.summary() for other in others)
    with pytest.raises(InputError, match="no log"):
        analysis.plot_learning(bare)


def test_a_result_shows_itself_without_playing_an_episode(run, monkeypatch):
    monkeypatch.setattr(type(run.settings.tasks[0]), "run", None)
    assert list(texts(run._repr_html_())) == ["The learning curve", "The network"]


def test_importing_the_analysis_loads_no_plotting_library():
    code = "import neurula, sys; neurula.analyze, neurula.compare; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "neurula.analysis.findings" in loaded.stdout.split()
    assert "matplotlib" not in loaded.stdout.split()


def test_a_long_log_is_thinned_to_its_means(run):
    rows = np.tile(np.arange(1.0, 200_001)[:, None], len(COLUMNS))
    rows[5, COLUMNS.index("mean_score")] = -np.inf
    lines = analysis.plot_learning(dataclasses.replace(run, log=Log(COLUMNS, rows))).axes[0].lines
    assert max(len(line.get_xdata()) for line in lines) <= 1000
    for line in lines[:3]:
        assert_allclose(line.get_ydata(), line.get_xdata(), atol=1)
    assert lines[2].get_xdata()[-1] == 200_000


def test_names_stay_text(edited, tmp_path):
    name = r"<b>$\nope{$"

    def rename(saved):
        saved["tasks"][0]["input_names"][0] = saved["tasks"][0]["output_names"][0] = name
        saved["encoding"]["name"] = "<script>os.system"

    found = neurula.analyze(edited(rename), tmp_path / "page.html", episodes=2)
    page = (tmp_path / "page.html").read_text()
    assert name not in page
    assert "<script" not in page
    assert "not installed" in found.notes[0]
    for about in ("The network", "The weight matrix", "Inputs, neurons and return over time"):
        assert name in texts(page)[about]


def test_levels_line_up_with_the_neurons_of_several_tasks():
    found = neurula.analyze(evolve(["Foraging", "ForagingTwoZone"], encoding="switch"))
    for part in found.parts:
        network = part.controller.network
        assert_array_equal(found.levels[network.ids[0]] > 0, network.weights[0].any(axis=1))
    assert found.part("foragingtwozone") is found.parts[1]
    with pytest.raises(InputError, match="several tasks"):
        analysis.plot_network(found)
    with pytest.raises(InputError, match="no growth"):
        analysis.plot_growth(found)


def test_a_developmental_run_shows_the_growth_of_its_own_champion():
    settings = {"run.test_episodes": 2, "run.validation_episodes": 2}
    result = evolve(["Foraging", "ForagingTwoZone"], 5, settings, encoding="developmental")
    found = neurula.analyze(result, steps=20_000)
    page = found._repr_html_()
    assert found.notes == []
    assert len(found.growth[-1].neurons["x"]) >= result.neurons
    assert any(text.startswith("First brain") for text in texts(page)["The growing brain"])
    assert "change_health = " in page
    assert (found.levels, found.distortion) == (None, None)
    assert "all of its tasks" in neurula.analyze(result, task="Foraging", steps=99)._repr_html_()


class Follow(gymnasium.Env):
    """Pays for copying the observation."""

    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.goal = 0, self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.goal.copy(), {}

    def step(self, action):
        self.steps += 1
        return self.goal.copy(), -abs(float(action[0] - self.goal[0])), self.steps == 5, False, {}


def test_a_users_environment_must_be_named_again_and_a_slow_one_gets_fewer_steps(tmp_path):
    result = evolve(Follow, out=tmp_path / "run")
    with pytest.raises(InputError, match="task"):
        neurula.analyze(result.out).summary()
    found = neurula.analyze(result.out, task=Follow, steps=5000, workers=1)
    assert found.part().recording.frames == {}
    assert 1000 < found.part().contributions.steps <= 5000

    rows = np.reshape(result.log.values, (3, -1)).copy()
    rows[-1, COLUMNS.index("seconds")] = result.steps / 50  # At 50 steps a second.
    slow = dataclasses.replace(result, log=Log(result.log.columns, rows))
    assert neurula.analyze(slow, workers=1).part().contributions.steps <= 20 * 50


def test_a_fitness_function_has_contributions_but_no_behaviour():
    task = neurula.FunctionTask(lambda policy: float(policy(np.ones(2))[0]), 2, 1, name="up")
    found = neurula.analyze(evolve(task), workers=1)
    pictures = texts(found._repr_html_())
    assert "Contributions of the neurons" in pictures
    assert "Inputs, neurons and return over time" not in pictures
    assert found.part().contributions.lesioned == 0


def test_a_network_with_no_live_neuron_still_gets_a_report(edited):
    def silence(saved):
        saved["tasks"][0]["weights"] = np.zeros_like(saved["tasks"][0]["weights"]).tolist()

    assert "does no better" in neurula.analyze(edited(silence), episodes=2)._repr_html_()


def test_bad_input(run, edited, tmp_path):
    with pytest.raises(InputError, match=r"best\.json: its genome has \d+ genes"):
        neurula.analyze(edited(lambda saved: saved["genome"].pop()), episodes=2).summary()
    with pytest.raises(InputError, match=r"best\.json: encoding\.neurons is -1"):
        neurula.analyze(edited(lambda saved: saved["encoding"].update(neurons=-1))).summary()
    with pytest.raises(InputError, match="use compare"):
        neurula.analyze([run])
    with pytest.raises(InputError, match="episodes is 0"):
        neurula.analyze(run, episodes=0)
    (tmp_path / "mine.html").write_text("My own page")
    for out in (tmp_path / "mine.html", run.out / "champion.json"):
        with pytest.raises(InputError, match="did not write it"):
            neurula.analyze(run, out)
    with pytest.raises(InputError, match=r"ends in \.html"):
        neurula.analyze(run, run.out / "champion.json", force=True)
    assert (tmp_path / "mine.html").read_text() == "My own page"
