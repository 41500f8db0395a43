"""The scripts in examples/ run as they stand, and do what they say."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import neurula

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def printed(request, tmp_path):
    """The output of the example that the test is named after, run in an empty folder."""
    script = EXAMPLES / f"{request.node.name.removeprefix('test_')}.py"
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def number(pattern, text):
    return float(re.search(pattern.replace("#", r"(-?[\d.]+)"), text)[1])


def test_every_example_has_a_test():
    untested = {path.stem for path in EXAMPLES.glob("*.py") if f"test_{path.stem}" not in globals()}
    assert untested == {"ppo"}  # It needs PyTorch.


def test_deap_script(printed, tmp_path):
    (held_out,) = neurula.evaluate(tmp_path / "forager.json").values()
    assert number("and # on unseen", printed) == round(held_out.score, 3) > 0.1


def test_fitness_function(printed):
    assert number("# degrees off", printed) < 1


def test_nsga2(printed):
    rows = [map(float, line.split()) for line in printed.splitlines()[1:]]
    _, training, unseen = zip(*rows, strict=True)
    assert list(training) == sorted(training)  # On the front, every further neuron pays.
    assert unseen[-1] > 0.1 > unseen[0]


def test_outside_environment(printed):
    assert "docked: True" in printed


def test_plain_gymnasium(printed):
    assert printed.count("# " * 31 + "#") == 2  # The arena's north and south walls.
    assert 2 < number("it eats # of", printed) < 30
