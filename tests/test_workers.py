import contextlib
import json
import mmap
import operator
import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time
import traceback

import gymnasium as gym
import psutil
import pytest
from outside_envs import SMALL, DrawsFromNumpy, Drift, WearsOut

import neurula
from neurula import FunctionTask, GymTask, InputError
from neurula.experiments import pools
from neurula.experiments.pools import open_workers

ON_POSIX = pytest.mark.skipif(os.name != "posix", reason="Uses signals and process groups.")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def worker_processes(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with contextlib.suppress(psutil.Error):
            found += [child] * any("popen_loky" in word for word in child.cmdline())
    return found


def outcome(task, **where):
    result = neurula.evolve(task, generations=6, seed=0, settings=SMALL, **where)
    return result.returns, result.steps, result.champion.genome.tolist()


@pytest.fixture
def eager(monkeypatch):
    """Share even the smallest job, and wait for the other processes to start."""
    ask = pools.Processes.processes_for

    def insist(self, seconds, warm_up):
        if self.processes > 1:
            wait_until(lambda: ask(self, 60, warm_up) > 1 or self._warming[warm_up] is None)
        return ask(self, 60, warm_up)

    monkeypatch.setattr(pools.Processes, "processes_for", insist)


@contextlib.contextmanager
def dask(folder, *arguments):
    """Run a Dask command in an empty folder, where none of this project's tests can be imported."""
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a real scheduler, and its two worker processes."""
    from distributed import Client

    folder = tmp_path_factory.mktemp("cluster")
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask(folder, "scheduler", "--port", "0"))
        workers = [stack.enter_context(dask(folder, "worker", "--no-nanny")) for _ in range(2)]
        file = folder / "scheduler.json"
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers


def test_a_small_job_starts_no_process():
    task = GymTask(Drift, max_episode_steps=2)
    outcome(task, workers=1)  # Compiles.
    with open_workers(2) as pool:
        task.run(task.random_networks(0)[:2], [0], 2, pool)
        assert not worker_processes()


def test_results_keep_their_order_and_this_process_takes_a_share():
    with open_workers(2) as pool:
        answers = pool.in_processes(lambda item: (item, os.getpid()), range(5))
    assert [item for item, _ in answers] == list(range(5))
    assert [process == os.getpid() for _, process in answers] == [True, False] * 2 + [True]
    assert not worker_processes()


def test_one_worker_two_workers_and_a_cluster_agree(cluster, eager, tmp_path):
    def noting(policy, seed):
        (tmp_path / str(os.getpid())).touch()
        return policy([seed % 7])[0]

    tasks = [
        "CartPole-v1",
        GymTask(DrawsFromNumpy, max_episode_steps=9),
        GymTask(WearsOut, max_episode_steps=9),
        FunctionTask(noting, 1, 1),
    ]
    alone = outcome(tasks, workers=1)
    assert outcome(tasks, workers=2) == alone
    assert len(list(tmp_path.iterdir())) == 2
    assert outcome(tasks, cluster=cluster[0]) == alone
    assert all((tmp_path / str(worker.pid)).exists() for worker in cluster[1])


def test_an_environment_registered_in_a_script_with_no_main_guard(cluster, tmp_path):
    (tmp_path / "physics.py").write_text("def push(x, action): return x + float(action[0])")
    script = f"""
        import os, time, gymnasium as gym, numpy as np, neurula, physics

        def note(what):
            open(os.path.join({str(tmp_path)!r}, f"{{os.getpid()}}.{{what}}"), "w").close()

        def has_been_helped(generation):
            time.sleep(0.3)
            return sum(name.endswith(".played") for name in os.listdir()) > 1

        class Point(gym.Env):
            observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

            def reset(self, *, seed=None, options=None):
                super().reset(seed=seed)
                note("played")
                self.x = self.np_random.normal()
                return np.float32([self.x]), {{}}

            def step(self, action):
                self.x = physics.push(self.x, action)
                return np.float32([self.x]), -abs(self.x), False, False, {{}}

            def close(self):
                note("closed")

        gym.register("Point-v0", Point, max_episode_steps=10)
        result = neurula.evolve("Point-v0", seed=0, workers=2, callback=has_been_helped)
        for where in ({{"workers": 1}}, {{"cluster": {cluster[0]!r}}}):
            other = neurula.evolve("Point-v0", seed=0, generations=result.generations, **where)
            assert (other.returns, other.steps) == (result.returns, result.steps)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, timeout=200)
    played, closed = ({one.stem for one in tmp_path.glob(end)} for end in ("*.played", "*.closed"))
    assert len(played) == 4
    assert closed == played


def test_a_module_and_a_study_reach_a_cluster_that_lacks_the_module(cluster):
    gym.register("Drift-v0", "outside_envs:Drift", max_episode_steps=5)
    try:
        here, there = (
            neurula.study("Drift-v0", runs=3, generations=3, seed=0, settings=SMALL, **where)
            for where in ({"workers": 1}, {"cluster": cluster[0]})
        )
    finally:
        del gym.registry["Drift-v0"]
    assert [run.returns for run in here] == [run.returns for run in there]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_the_users_traceback_survives_a_worker(on_cluster, cluster, eager):
    class Stalled(Exception):
        def __init__(self, motor, current):
            super().__init__(f"motor {motor} at {current} A")

    def drive(policy, home=os.getpid()):  # noqa: B008
        if os.getpid() != home:
            raise Stalled(2, 9)
        return 0.0

    with pytest.raises(Exception, match="motor 2 at 9 A") as caught:
        outcome(FunctionTask(drive, 1, 1), workers=2, cluster=cluster[0] if on_cluster else None)
    assert "raise Stalled(2, 9)" in "".join(traceback.format_exception(caught.value))
    assert not worker_processes()


def test_a_task_that_cannot_be_sent_runs_here(eager):
    lock = threading.Lock()
    task = FunctionTask(lambda policy: policy([lock.locked()])[0], 1, 1)
    with pytest.warns(UserWarning, match="Only one process is used.*cannot be sent"):
        assert outcome(task, workers=2) == outcome(task, workers=1)


@ON_POSIX
def test_a_killed_process_costs_time_not_results(eager):
    def crashing(policy, seed, home=os.getpid()):  # noqa: B008
        if os.getpid() != home:
            os.kill(os.getpid(), signal.SIGKILL)
        return policy([seed % 7])[0]

    task = FunctionTask(crashing, 1, 1)
    with pytest.warns(UserWarning, match="worker process died"):
        assert outcome(task, workers=2) == outcome(task, workers=1)


def test_a_compiled_run_says_that_it_does_not_use_the_cluster(cluster):
    with pytest.warns(UserWarning, match="only Python tasks and studies"):
        outcome("Foraging", cluster=cluster[0])


@ON_POSIX
def test_a_killed_dask_worker_costs_time_not_results(cluster, tmp_path):
    """This and the next are the last tests of the cluster, since they kill its workers."""
    address, workers = cluster
    victim = workers[0].pid

    def fatal(policy, seed):
        if os.getpid() == victim and (tmp_path / "under way").exists():
            os.kill(victim, signal.SIGKILL)
        return policy([seed % 7])[0]

    task = FunctionTask(fatal, 1, 1)
    survived = outcome(task, cluster=address, callback=lambda _: (tmp_path / "under way").touch())
    assert workers[0].wait(5) == -signal.SIGKILL
    assert survived == outcome(task, workers=1)


def test_a_cluster_without_workers_is_an_error(cluster, monkeypatch):
    from distributed import Client

    address, workers = cluster
    for worker in workers:
        worker.kill()
    with Client(address, set_as_default=False) as client:
        wait_until(lambda: not client.nthreads())
    monkeypatch.setattr(pools, "_FIRST_WORKER_SECONDS", 0.3)
    with pytest.raises(InputError, match=f"has no workers. Start some: dask worker {address}"):
        outcome("CartPole-v1", cluster=address)


def test_an_unreachable_cluster_is_an_error(monkeypatch):
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a cluster"):
            outcome("CartPole-v1", cluster=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_a_helper_works_even_if_this_process_never_yields_the_gil(tmp_path):
    path = tmp_path / "flag"
    path.write_bytes(b"0")

    def raise_flag():
        with path.open("r+b") as file:
            file.write(b"1")

    def watch_flag():
        deadline = time.monotonic() + 30
        while flag[:] != b"1" and time.monotonic() < deadline:
            pass
        return flag[:]

    interval = sys.getswitchinterval()
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 1) as flag, open_workers(2) as pool:
        pool.in_processes(operator.call, [int, int])  # Starts the helper.
        sys.setswitchinterval(1000)
        try:
            assert pool.in_processes(operator.call, [watch_flag, raise_flag])[0] == b"1"
        finally:
            sys.setswitchinterval(interval)


@pytest.mark.parametrize("where", [{"workers": 0}, {"workers": 2.5}, {"cluster": ""}], ids=str)
def test_bad_workers_are_refused(where):
    with pytest.raises(InputError, match=f"{next(iter(where))} is"):
        outcome("CartPole-v1", **where)


@ON_POSIX
@pytest.mark.parametrize(
    ("ending", "busy"), [("Ctrl-C", False), ("Ctrl-C", True), ("kill -9", True)]
)
def test_no_worker_outlives_its_parent(ending, busy, tmp_path):
    script = """
        import pathlib, signal, time
        from neurula.experiments.pools import open_workers
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        try:
            with open_workers(2) as pool:
                pool.submit(lambda: (pathlib.Path("busy").touch(), time.sleep(600))).result()
        except KeyboardInterrupt:
            pass
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, **options) as parent:
        try:
            wait_until(
                lambda: (tmp_path / "busy").exists() if busy else worker_processes(parent.pid)
            )
            workers = worker_processes(parent.pid)
            if ending == "Ctrl-C":
                os.killpg(parent.pid, signal.SIGINT)  # As a terminal does.
            else:
                parent.kill()
            errors = parent.communicate(timeout=30)[1]
        finally:
            parent.kill()
    assert workers
    wait_until(lambda: not any(map(is_alive, workers)), 10)
    assert b"Traceback" not in errors
