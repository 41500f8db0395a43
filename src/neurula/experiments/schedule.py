"""Many runs on a pool, a few seconds of one at a time.

On one machine this process is one of the workers. It begins alone, and starts the others only
when enough work is left to repay their start-up.
"""

import contextlib
import functools
import math
import warnings
from collections.abc import Callable, Sequence
from concurrent import futures
from dataclasses import dataclass
from typing import Any

from neurula.core.compiled_task import CompiledTask
from neurula.core.errors import InputError
from neurula.core.jit import working_clock
from neurula.core.randomness import Purpose, episode_seeds
from neurula.core.workers import Workers
from neurula.experiments.display import describe, share_done
from neurula.experiments.pools import Cluster, Pool, open_workers
from neurula.experiments.result import Result
from neurula.experiments.run import Run, Stretch, advance
from neurula.experiments.search import Callback
from neurula.experiments.settings import Settings

_RUNS_PER_WORKER = 2  # Open at once: one at work, and one ready for the moment that it is done.
_OWN_SECONDS = 0.03  # This process looks after the others between stretches of its own.
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.1, 4.0  # Of a stretch elsewhere.
_WORTH_STARTING = 2.0  # Seconds of work left. A process takes about half of that to start.
_ESTIMATE_AFTER = 0.1  # Seconds of work from which to judge the pace.
_MAX_LOSSES = 3  # After so many, the job itself is probably what kills its workers.

Opener = Callable[[], contextlib.AbstractContextManager[Run]]


def most_open(pool: Pool) -> int:
    """Return how many runs this machine may hold at once."""
    return _RUNS_PER_WORKER * pool.processes - 1


@dataclass(eq=False)
class _Open:
    index: int
    run: Run
    closing: contextlib.ExitStack
    began_at: float  # The share of its budget that was spent before it was opened.
    job: futures.Future[Stretch] | None = None

    @property
    def share(self) -> float:
        """How much is done of what there was to do."""
        done = share_done(self.run.settings, self.run.progress)
        return (done - self.began_at) / (1 - self.began_at) if self.began_at < 1 else 0.0


class Schedule:
    """Call `complete` once.

    `finished(index, result)` is told of each run as it ends, and `show` is often told the share
    that is done, how many runs are left, and the state of the first of them.
    """

    def __init__(
        self,
        openers: Sequence[Opener],
        pool: Pool,
        finished: Callable[[int, Result], None],
        show: Callable[[float, int, str], None],
        callback: Callback | None = None,
    ) -> None:
        self._openers, self._pool, self._callback = openers, pool, callback
        self._finished, self._show = finished, show
        self._open: list[_Open] = []
        self._opened = self._ready = self._losses = 0
        self._is_cluster = isinstance(pool, Cluster)
        self._others = pool if self._is_cluster else None
        self._starting: list[futures.Future[Any]] = []
        self._compiled: set[tuple[str, ...]] = set()
        self._threads = functools.cache(Workers)
        self._stack = contextlib.ExitStack()
        self._began, self._own_stretch = working_clock(), 0.0
        self._last_look = self._began, 0.0  # When the pace was last judged, and the share by then.

    def complete(self) -> None:
        with self._stack:
            self._stack.callback(self._close_all)
            while self._unfinished:
                try:
                    self._turn()
                except futures.BrokenExecutor:
                    if self._losses == _MAX_LOSSES or self._is_cluster:
                        raise
                    self._lose_others()
                runs = (entry.run for entry in self._open)
                state = next((describe(run.settings, run.progress) for run in runs), "")
                self._show(self._share, self._unfinished, state)

    def _turn(self) -> None:
        if self._is_alone():
            self._work(self._open[0], self._pool)
            return
        self._start_others()
        away = [entry for entry in self._open if entry.job]
        others = self._ready = self._ready_others()
        # With runs to spare, each other process gets a second job to go straight on to.
        room = _RUNS_PER_WORKER * others - len(away)
        if self._unfinished <= _RUNS_PER_WORKER * (others + 1):
            room = others - len(away)  # Near the end, a job in a queue is one that nobody works on.
        own = None if self._is_cluster else self._next(excluding=None)
        for _ in range(room):
            entry = self._next(excluding=own, sendable=True)
            if entry is None:
                break
            self._send(entry)
        jobs = [entry.job for entry in self._open if entry.job]
        if own:
            starting = sum(not job.done() for job in self._starting)
            spare = self._pool.threads - starting - len(jobs) * self._threads_each()
            self._work(own, self._threads(max(1, spare)))
        else:
            futures.wait(jobs, timeout=0.2, return_when=futures.FIRST_COMPLETED)
        for entry in [entry for entry in self._open if entry.job and entry.job.done()]:
            assert entry.job is not None
            entry.run.receive(entry.job.result())
            entry.job = None
            self._close_if_finished(entry)

    def _is_alone(self) -> bool:
        """Whether to do one run at a time, here, and let it spread over the whole pool."""
        if not self._open:
            self._open_one()
        if any(entry.job for entry in self._open):
            return False
        if self._callback is not None:  # Elsewhere, its effects would be lost.
            return True
        if all(isinstance(task, CompiledTask) for task in self._open[0].run.settings.tasks):
            return False
        return 2 * self._unfinished <= self._pool.processes  # Threads are no use to Python steps.

    def _next(self, excluding: _Open | None, sendable: bool = False) -> _Open | None:
        """Return the run to work on: the first, or near the end the one that has most to do."""
        others = self._ready
        if others and self._unfinished <= _RUNS_PER_WORKER * (others + 1):
            while self._opened < len(self._openers):
                self._open_one()
            order = sorted(self._open, key=lambda entry: entry.share)
        else:
            order = list(self._open)
        if others:  # This process first takes what the others cannot yet.
            order.sort(key=self._may_send)
        for entry in order:
            if (
                entry.job is None
                and entry is not excluding
                and (not sendable or self._may_send(entry))
            ):
                return entry
        if self._opened < len(self._openers) and len(self._open) <= _RUNS_PER_WORKER * others:
            self._open_one()
            return self._next(excluding, sendable)
        return None

    def _may_send(self, entry: _Open) -> bool:
        """Kernels are compiled here first, and the others then find them on disk."""
        return self._is_cluster or _kernels(entry.run.settings) in self._compiled

    def _work(self, entry: _Open, workers: Workers) -> None:
        began, before = working_clock(), entry.run.progress.generation
        entry.run.work(_OWN_SECONDS, workers, self._callback)
        self._own_stretch = working_clock() - began
        # The first generation breeds nothing, so it leaves kernels to compile.
        if entry.run.progress.generation > max(before, 1) or (entry.run.result and not before):
            self._compiled.add(_kernels(entry.run.settings))
        self._close_if_finished(entry)

    def _send(self, entry: _Open) -> None:
        assert self._others is not None
        settings, progress = entry.run.settings, entry.run.progress
        # Stretches shorten towards the end, so that all the workers finish together.
        seconds = min(max(self._seconds_left / 4, _SHORTEST_SECONDS), _LONGEST_SECONDS)
        seconds = max(min(seconds, settings.run.checkpoint_seconds), 3 * self._own_stretch)
        if progress.generation:
            progress = progress._replace(latest=progress.finalists)
        entry.job = self._others.submit(advance, settings, progress, seconds, self._threads_each())

    def _start_others(self) -> None:
        then, done_then = self._last_look
        if self._others or not self._compiled or working_clock() - then < _ESTIMATE_AFTER:
            return
        # Go by the latest pace, since a quick condition may come before a slow one.
        now, done = self._last_look = working_clock(), self._share
        count = min(self._pool.processes, self._unfinished) - 1
        if count and (now - then) * (1 - done) > _WORTH_STARTING * (done - done_then):
            self._others = self._stack.enter_context(open_workers(count))
            settings = self._open[0].run.settings
            try:
                self._starting = [self._others.submit(_warm_up, settings) for _ in range(count)]
            except InputError as error:
                warnings.warn(f"{error} The runs take turns in this one.", stacklevel=1)

    def _lose_others(self) -> None:
        """A worker was killed. Its runs go on from their last stretch, on new processes."""
        self._losses += 1
        warnings.warn("A worker process died, perhaps for lack of memory.", stacklevel=1)
        if self._others:
            self._others.close(abruptly=True)
        self._others, self._starting = None, []
        for entry in self._open:
            entry.job = None

    def _ready_others(self) -> int:
        if self._is_cluster:
            return self._pool.processes
        return sum(job.done() for job in self._starting)

    def _threads_each(self) -> int:
        return 1 if self._is_cluster else max(1, self._pool.threads // self._unfinished)

    def _open_one(self) -> None:
        with contextlib.ExitStack() as closing:
            run = closing.enter_context(self._openers[self._opened]())
            spent = share_done(run.settings, run.progress)
            self._open.append(_Open(self._opened, run, closing.pop_all(), spent))
        self._opened += 1

    def _close_if_finished(self, entry: _Open) -> None:
        if entry.run.result:
            entry.closing.close()
            self._open.remove(entry)
            self._finished(entry.index, entry.run.result)

    def _close_all(self) -> None:
        with contextlib.ExitStack() as stack:
            for entry in self._open:
                stack.push(entry.closing)

    @property
    def _unfinished(self) -> int:
        return len(self._openers) - self._opened + len(self._open)

    @property
    def _share(self) -> float:
        done = self._opened - len(self._open) + sum(entry.share for entry in self._open)
        return done / len(self._openers)

    @property
    def _seconds_left(self) -> float:
        share = self._share
        return (working_clock() - self._began) * (1 - share) / share if share else math.inf


def _kernels(settings: Settings) -> tuple[str, ...]:
    return settings.encoding.name, settings.algorithm.name, *(task.id for task in settings.tasks)


def _warm_up(settings: Settings) -> None:
    """Receiving the settings imports their plugins, and drawing seeds starts Numba."""
    episode_seeds(settings.run.seed, Purpose.TRAINING, 1)
