"""Real processes: signals, kills, a second writer, and the cache of compiled kernels."""

import functools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from run_folders import SMALL, flags, outcome, start, wait_for

import neurula
from neurula.experiments.checkpoint import read_checkpoint
from neurula.experiments.interrupts import sigterm_interrupts

pytestmark = pytest.mark.skipif(os.name != "posix", reason="These send POSIX signals.")
EVERY_GENERATION = {**SMALL, "run.checkpoint_seconds": 0, "run.snapshot_every": 7}

STUCK = """
import hashlib, os, gymnasium, pathlib

class Stuck(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))

    def step(self, action):
        if os.path.exists("stick"):
            pathlib.Path("stuck").touch()
            hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # C code that is deaf to signals.
        return self.env.step(action)
"""


def generation(folder):
    path = folder / "checkpoint.npz"
    return read_checkpoint(path).progress.generation if path.exists() else 0


@pytest.fixture
def launch():
    """Start `neurula`, and end it when the test does."""
    started = []

    def launch(*words, **options):
        # A shell's background jobs ignore Ctrl-C, and so would their children.
        heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        started.append(start(*words, preexec_fn=heed_ctrl_c, **options))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()


def test_a_run_survives_kills_signals_and_a_second_writer(tmp_path, launch):
    out, chance = tmp_path / "cut", random.Random(0)
    neurula.evolve("Foraging", generations=2, seed=5, settings=EVERY_GENERATION, out=out)
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        before, process = generation(out), launch("resume", out, "--generations", 10**6)
        wait_for(lambda: generation(out) > before, process)  # noqa: B023
        if number == signal.SIGINT:
            with pytest.raises(neurula.InputError, match="Another process is writing"):
                neurula.resume(out)
        time.sleep(chance.uniform(0, 0.05))  # It spends most of its time saving.
        process.send_signal(number)
        _, said = process.communicate()
        if number != signal.SIGKILL:
            assert process.returncode == 130
            assert said.endswith(f"Interrupted.\nContinue with: neurula resume {out}\n")
            assert "Traceback" not in said

    total = generation(out) + 3
    neurula.resume(out, generations=total)
    settings, whole = {**EVERY_GENERATION, "run.checkpoint_seconds": 5}, tmp_path / "whole"
    neurula.evolve("Foraging", generations=total, seed=5, settings=settings, out=whole)
    assert outcome(out) == outcome(whole)


def test_a_signal_ends_a_run_that_is_stuck_in_c_and_saves_it(tmp_path, launch):
    (tmp_path / "robot.py").write_text(STUCK)
    settings = {**SMALL, "run.stop_when_solved": False, "run.checkpoint_seconds": 1000}
    settings |= {"run.snapshot_every": 1000, "run.generations": 1000}
    words = "evolve", "robot.py:Stuck", "--out=run", "--workers=1", *flags(settings)
    process = launch(*words, cwd=tmp_path)
    wait_for((tmp_path / "run" / "snapshots" / "00000001.npz").exists, process)
    (tmp_path / "stick").touch()
    wait_for((tmp_path / "stuck").exists, process)
    assert generation(tmp_path / "run") == 0
    process.terminate()
    _, said = process.communicate(timeout=60)
    assert process.returncode == 130
    assert said.endswith("Continue with: neurula resume run --task=robot.py:Stuck\n")
    assert generation(tmp_path / "run") >= 1


def test_ctrl_c_while_compiling_leaves_no_traceback(tmp_path, launch):
    cold = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    process = launch("evolve", "Foraging", "--preset=boshy-ruppin", cwd=tmp_path, env=cold)
    assert "Compiling" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    _, said = process.communicate()
    assert process.returncode == 130
    assert said == "Interrupted.\nContinue with: neurula resume runs/foraging-soce-1\n"


def test_a_second_process_compiles_nothing(tmp_path, launch):
    words = "evolve", "Foraging", "--generations=3", "--seed=0", *flags(SMALL)
    launch(*words, cwd=tmp_path).communicate()
    printed, said = launch(*words, cwd=tmp_path).communicate()
    assert "Files: runs/foraging-soce-2" in printed
    assert "Compiling" not in said


def test_an_install_with_nowhere_to_cache_still_loads_and_compiles(tmp_path):
    """Files stand where Numba would make its folders, since root may write to any folder.

    One kernel stands for all: a whole run without a cache takes as long as the rest of this file.
    """
    copy, ignored = tmp_path / "site" / "neurula", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(neurula.__file__).parent, copy, ignore=ignored)
    for folder in [copy, *(path for path in copy.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    script = (
        "from neurula.experiments import evolve, log\n"
        "import numpy as np\n"
        "assert 'site' in log.__file__\n"
        "evolve.resolve('Foraging')\n"
        "print(log.summarise(np.arange(2.0), np.ones((2, 1)), np.ones(2))[0])"
    )
    command = [sys.executable, "-c", script]
    printed = subprocess.check_output(command, cwd=copy.parent, env=environment, text=True)
    assert printed == "1\n"
    assert not list(tmp_path.rglob("*.nbc"))


def test_an_interrupt_that_numba_wraps_is_still_an_interrupt():
    with pytest.raises(KeyboardInterrupt), sigterm_interrupts():
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()
    with pytest.raises(SystemError), sigterm_interrupts():
        raise SystemError
