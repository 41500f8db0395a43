"""Exported C and Python, compiled and run against the policy that they came from."""

import ast
import ctypes
import runpy
import shutil
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from made_up import controller_for, save_champion
from numpy.testing import assert_array_equal
from plain_networks import ACTION_SPACES, play, random_weights
from run_folders import LEARNER
from typer.testing import CliRunner

import neurula
from neurula import InputError, Networks, Port
from neurula.cli import app
from neurula.core.interface import Interface

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wshadow", "-Wconversion"]
FUSING = ["-O2", "-march=native", "-ffp-contract=fast"]  # The compiler may use FMA where it can.
FLAT = spaces.Box(-9, 9, (3,))


def build(compiler, *arguments):
    if shutil.which(compiler) is None:
        pytest.skip(f"{compiler} is not installed")
    language = ["-std=c99"] if compiler == "cc" else ["-x", "c++"]
    command = [compiler, *language, *STRICT, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def compiled(source):
    library = source.with_suffix(".so")
    build("cc", *FUSING, "-shared", "-fPIC", source, "-o", library)
    return ctypes.CDLL(str(library))


class InC:
    """A compiled controller, with the calls of a policy."""

    def __init__(self, library, prefix, policy):
        port, space = policy.network.port, policy.interface.action_space
        self.signals = np.full(port.first_neuron + len(policy.state), np.nan, np.float32)
        self.neurons = self.signals[port.first_neuron :]
        whole = np.int64 if policy.interface.controls["high"].max() >= 2**31 else np.int32
        self.action = np.zeros(space.shape, space.dtype if space.dtype.kind == "f" else whole)
        self._reset, self._step = (getattr(library, f"{prefix}_{n}") for n in ("reset", "step"))
        self._state, self._action = (
            ctypes.c_void_p(a.ctypes.data) for a in (self.signals, self.action)
        )
        self.reset()

    def reset(self):
        self._reset(self._state)

    def __call__(self, observation):
        if self._step(self._state, np.float32(observation).tobytes(), self._action):
            raise ValueError("The observation is not finite.")
        return self.action.copy()


def both_exports(folder):
    """Return a champion's policy, its C and its Python."""
    policy = neurula.load(folder)
    library = compiled(neurula.export(folder, out=folder / "brain.c", prefix="brain"))
    python = runpy.run_path(str(neurula.export(folder, "python")))["Controller"]()
    return policy, InC(library, "brain", policy), python


def assert_same_steps(policy, in_c, in_python, steps=60):
    rng, seen = np.random.default_rng(0), set()
    for step in range(steps):
        if step == steps // 2:
            for controller in policy, in_c, in_python:
                controller.reset()
        observation = np.float32(rng.normal(size=policy.interface.inputs) * 10.0 ** (step % 4 - 1))
        action = policy(observation)
        assert_array_equal(in_c(observation), action)
        assert_array_equal(np.reshape(in_python(observation.tolist()), np.shape(action)), action)
        assert_array_equal(in_c.neurons, policy.state)
        assert_array_equal([in_python.signals[name] for name in in_python.NEURONS], policy.state)
        seen.add(policy.state.tobytes())
    return len(seen)


def random_controller(acted, neurons=9, kind=(True, "tanh", True), observed=FLAT, **names):
    rng, inputs = np.random.default_rng(neurons), spaces.flatdim(observed)
    interface = Interface(observed, acted, rng.normal(size=inputs), rng.normal(size=inputs))
    port = Port(inputs, interface.outputs, *kind)
    weights = random_weights(rng, 2, port.outputs + neurons, port, dead=0.15)[1:]
    return controller_for(interface, Networks(weights, port), **names)


@pytest.fixture
def folder(tmp_path):
    return save_champion(tmp_path, random_controller(spaces.Discrete(3)))


@pytest.mark.parametrize("activation", ["threshold", "tanh"])
def test_every_kind_of_control_and_network_matches_bit_for_bit(activation, tmp_path):
    controllers = [
        random_controller(space, kind=(n % 2 == 0, activation, n % 4 < 2), name=f"Task{name}")
        for n, (name, space) in enumerate(ACTION_SPACES.items())
    ]
    save_champion(tmp_path, *controllers)
    source = neurula.export(tmp_path, out=tmp_path / "all.c", prefix="my")
    library, classes = compiled(source), runpy.run_path(str(neurula.export(tmp_path, "python")))
    build("c++", "-fsyntax-only", source)
    for name, controller in zip(ACTION_SPACES, controllers, strict=True):
        policy, word = controller.policy(), f"Task{name}".title().replace(" ", "")
        in_c = InC(library, f"my_task{name}".replace(" ", "_"), policy)
        assert assert_same_steps(policy, in_c, classes[f"{word}Controller"]()) > 4


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_large_network_is_compact_and_exact(recurrent, tmp_path):
    controller = random_controller(ACTION_SPACES["bounded"], 120, (True, "tanh", recurrent))
    policy, *exports = both_exports(save_champion(tmp_path, controller))
    assert_same_steps(policy, *exports, steps=4)
    for name in "brain.c", "controller.py":
        text = (tmp_path / name).read_text()
        assert len(text) < 8000 + 28 * np.count_nonzero(policy.network.weights)
        assert max(map(len, text.splitlines())) <= 100


def test_only_neurons_that_matter_are_exported(tmp_path):
    weights = np.zeros((1, 5, 8))
    weights[0, 0, [4, 5]] = 0.5  # The output reads neurons 1 and 2; but 2 is dead, and 3 unread.
    weights[0, [1, 3], 0] = 0.25, 0.777
    network = Networks(weights, Port(3, 1, False))
    save_champion(tmp_path, controller_for(Interface(FLAT, spaces.Discrete(2)), network))
    policy, in_c, in_python = both_exports(tmp_path)
    assert in_python.NEURONS == {"output_0": {"hidden_1": 0.5}, "hidden_1": {"input_0": 0.25}}
    assert "0.777" not in (tmp_path / "brain.c").read_text()
    assert_same_steps(policy, in_c, in_python)


def test_a_network_without_synapses(tmp_path):
    network = Networks(np.zeros((1, 2, 6)), Port(3, 1))
    save_champion(tmp_path, controller_for(Interface(FLAT, spaces.Box(2, 4, ())), network))
    assert_same_steps(*both_exports(tmp_path))


def test_an_observation_that_is_not_finite_changes_nothing(folder):
    policy, *exports = both_exports(folder)
    for controller in exports:
        for bad in np.nan, np.inf, -np.inf:
            with pytest.raises(ValueError, match="finite"):
                controller([1, 1, bad])
    with pytest.raises(ValueError, match="3 finite numbers"):
        exports[1]([1, 2])
    assert_same_steps(policy, *exports)


def test_whole_foraging_episodes(tmp_path):
    given = {"preset": "boshy-ruppin", "settings": LEARNER, "generations": 100, "seed": 0}
    neurula.evolve("Foraging", out=tmp_path, workers=1, **given)
    (policy, *exports), env = both_exports(tmp_path), gymnasium.make("neurula/Foraging-v0")

    def all_agree(observation):
        action = policy(observation)
        assert [list(controller(observation)) for controller in exports] == [list(action)] * 2
        return action

    returns = []
    for seed in range(10):
        for controller in policy, *exports:
            controller.reset()
        returns.append(play(env, all_agree, seed)[0])
    assert max(returns) > 0


def test_the_c_controller_balances_the_poles(tmp_path):
    neurula.evolve("DoublePole", encoding="direct", seed=0, out=tmp_path, workers=1)
    _, in_c, in_python = both_exports(tmp_path)
    assert play(gymnasium.make("neurula/DoublePole-v0"), in_c, 0) == (100_000, 100_000)
    short = gymnasium.make("neurula/DoublePole-v0", max_episode_steps=1000)
    assert play(short, in_python, 0) == (1000, 1000)


@pytest.mark.parametrize("compiler", ["cc", "c++"])
@pytest.mark.parametrize("name", ["robot.h", "robot.c"])
def test_several_source_files_can_share_an_export(name, compiler, folder):
    neurula.export(folder, out=folder / name)
    top = f'#define ROBOT_DECLARATIONS_ONLY\n#include "{name}"\n#include "{name}"\n'
    (folder / "one.c").write_text(top + "void start(robot_state *s) { robot_reset(s); }\n")
    (folder / "two.c").write_text(
        top + "void start(robot_state *s);\n"
        "int main(void) { robot_state s; float in[ROBOT_INPUTS] = {1, 2, 3}; int32_t out[1];\n"
        "start(&s); return robot_step(&s, in, out) ? 9 : 10 + out[0]; }\n"
    )
    inputs = [folder / "one.c", folder / "two.c"]
    if name == "robot.c":
        build("cc", "-c", folder / name, "-o", folder / "robot.o")
        inputs += ["-x", "none", folder / "robot.o"]
    build(compiler, *inputs, "-o", folder / "program")
    assert subprocess.run([folder / "program"]).returncode == 10 + neurula.load(folder)([1, 2, 3])


def test_the_python_file_needs_only_the_standard_library(folder):
    neurula.export(folder, "python")
    script = "import controller; print(controller.Controller()([1, 2, 3]))"
    printed = subprocess.check_output([sys.executable, "-S", "-E", "-c", script], cwd=folder)
    assert int(printed) == neurula.load(folder)([1, 2, 3])


def test_odd_names_stay_text(tmp_path):
    odd = [
        'a */ b /* """ \\',
        "line\nbreak ??/",
        "{{ 7 * 7 }} %s",
        "bias",
        "",
        "9",
        "é 速",
        "x" * 999,
    ]
    observed = spaces.Dict({name: spaces.Box(-1, 1, (1,)) for name in odd})
    names = {"name": odd[0] + odd[1], "inputs": odd, "outputs": ["hidden 9", "hidden 9", *odd[:6]]}
    controller = random_controller(spaces.MultiBinary(8), observed=observed, **names)
    policy, in_c, in_python = both_exports(save_champion(tmp_path, controller))
    build("cc", "-fsyntax-only", "-x", "c", neurula.export(tmp_path, out=tmp_path / "default.c"))
    for flat in np.float32(np.random.default_rng(0).normal(size=(20, 8))):
        action = policy(spaces.unflatten(observed, flat))
        assert list(in_c(flat)) == in_python(flat) == list(action)
    tree = ast.parse((tmp_path / "controller.py").read_text())
    assert "observation['é 速']" in ast.get_docstring(tree.body[-1])


@pytest.mark.parametrize("format", ["c", "python"])
def test_the_header_explains_an_observation_that_is_not_flat(format, tmp_path):
    seen = spaces.Tuple([spaces.Box(0, 1, (2, 3)), spaces.MultiDiscrete([2, 3], start=[0, 4])])
    observed = spaces.Dict(seen=seen, speed=spaces.Box(0, 1, (1,)))
    save_champion(tmp_path, random_controller(spaces.MultiBinary([2, 2]), observed=observed))
    text = " ".join(neurula.export(tmp_path, format).read_text().split())
    assert "[0..5] observation['seen'][0], of shape (2, 3)" in text
    assert "[8..10] observation['seen'][1][1], one-hot: 1 for its value, counted from 4" in text
    assert "[11] observation['speed']" in text
    assert "action, of shape (2, 2)" in text


def test_one_of_several_tasks(tmp_path):
    pair = (random_controller(spaces.Discrete(2), name=name) for name in ("LeftArm", "RightArm"))
    text = neurula.export(save_champion(tmp_path, *pair), task="rightarm").read_text()
    assert "right_arm_step" in text
    assert "left_arm" not in text


def test_only_an_unedited_export_is_replaced_without_force(folder):
    path = neurula.export(folder)
    assert "other_step" in neurula.export(folder, prefix="other").read_text()
    for content in path.read_text() + "/* mine */", "int mine;":
        path.write_text(content)
        with pytest.raises(InputError, match="--force"):
            neurula.export(folder)
        assert path.read_text() == content
    assert "robot_step" in neurula.export(folder, force=True).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "pyton"}, "Did you mean 'python'"),
        ({"format": "c", "out": "brain.py"}, "name of a python file"),
        ({"prefix": "my robot"}, "prefix is 'my robot'"),
        ({"prefix": "2fast"}, "should be a letter"),
        ({"format": "python", "prefix": "mine"}, "for C"),
        ({"task": "Robbot"}, "Did you mean 'Robot'"),
        ({"out": ".", "force": True}, "is a folder"),
        ({"out": "champion.json"}, "exists"),
        ({"out": "champion.json/brain.h"}, "Cannot write"),
    ],
)
def test_bad_input(arguments, message, folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=message):
        neurula.export(folder, **arguments)
    assert [path.name for path in folder.iterdir()] == ["champion.json"]


def test_the_command(folder):
    out = folder / "new" / "pilot.h"
    result = CliRunner().invoke(
        app, ["export", str(folder), "--out", str(out), "--prefix", "pilot"]
    )
    assert (result.exit_code, result.stdout) == (0, f"Wrote {out}\n")
    assert "pilot_step" in out.read_text()
