"""The cores, processes or cluster that a job runs on."""

import atexit
import contextlib
import os
import signal
import sys
import threading
import time
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import Any

import psutil

from neurula.core.errors import InputError
from neurula.core.workers import Answer, Item, Workers, release_kept
from neurula.experiments.interrupts import uninterrupted
from neurula.experiments.jobs import pack, run_packed

MAX_WORKERS = 1024
_WORTH_STARTING = 0.3  # Seconds of Python work, after which a job is likely to outlast a start-up.
_WORTH_SENDING = 0.002  # Seconds of work per process. A round trip costs about a quarter of this.
_MAX_LOSSES = 3  # Of processes that die. After that, this one works alone.
_CONNECT_SECONDS, _FIRST_WORKER_SECONDS = 5, 7
_LIBRARY_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_parents_receipts: Any = None  # In a worker: the semaphore that tells its parent of a job's start.


class Pool(Workers):
    """Workers in other processes."""

    @abstractmethod
    def submit(self, work: Callable[..., Answer], *args: Any) -> Future[Answer]:
        """Start `work(*args)` in another process. Both are sent by cloudpickle."""

    @abstractmethod
    def close(self, abruptly: bool) -> None:
        """Drop any unfinished work at once. Unless `abruptly`, workers close what they keep."""


@contextlib.contextmanager
def open_workers(count: int | None = None, cluster: str | None = None) -> Iterator[Pool]:
    """Give `count` workers, by default one per core that this process may use, or a cluster's."""
    if count is not None and (type(count) is not int or not 1 <= count <= MAX_WORKERS):
        raise InputError(
            f"workers is {count!r}, but it should be a whole number from 1 to {MAX_WORKERS}."
        )
    count = count or usable_cores()
    pool = Processes(count) if cluster is None else Cluster(count, cluster)
    failed = True
    try:
        yield pool
        failed = False
    finally:
        with uninterrupted():
            pool.close(abruptly=failed)
        release_kept()


def usable_cores() -> int:
    """Return how many cores this process may use, given its affinity and any container's quota."""
    from loky import cpu_count

    return int(cpu_count())


class Processes(Pool):
    """Processes on this machine, which start when they are first needed."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._executors: dict[int, Any] = {}
        self._receipts: Any = None
        self._unfinished: set[Future[Any]] = set()
        # By warm-up: its jobs, or None if such work cannot be shared.
        self._warming: dict[Callable[[], Any], list[Future[Any]] | None] = {}
        self._first_asked: float | None = None
        self._losses = 0

    @property
    def processes(self) -> int:
        return self.threads

    def submit(self, work: Callable[..., Answer], *args: Any) -> Future[Answer]:
        # Not loky's own future: if one of those is cancelled, its shutdown fails to kill workers.
        answer: Future[Answer] = Future()
        answer.set_running_or_notify_cancel()

        def relay(done: Future[Answer]) -> None:
            if done.exception() is None:
                answer.set_result(done.result())
            else:
                answer.set_exception(done.exception())

        self._submit(self.processes, work, *args).add_done_callback(relay)
        return answer

    def in_processes(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """This process is one of the workers, so there is one fewer to start."""
        count, answers = self.processes, {}
        try:
            others = [index for index in range(len(items)) if index % count]
            first, later = others[: count - 1], others[count - 1 :]
            sent = [self._submit(count - 1, _with_receipt, work, items[index]) for index in first]
            self._await_receipts(sent)
            sent += [self._submit(count - 1, work, items[index]) for index in later]
            answers = {index: work(items[index]) for index in range(0, len(items), count)}
            answers.update(zip(others, (future.result() for future in sent), strict=True))
        except BrokenExecutor:
            warnings.warn("A worker process died, perhaps for lack of memory.", stacklevel=1)
            self.close(abruptly=True)
            self._losses += 1
            self._warming = {} if self._losses < _MAX_LOSSES else dict.fromkeys(self._warming)
        return [answers[i] if i in answers else work(item) for i, item in enumerate(items)]

    def processes_for(self, seconds: float, warm_up: Callable[[], Any]) -> int:
        now = time.monotonic()
        self._first_asked = self._first_asked or now
        worthwhile = min(self.processes, int(seconds / _WORTH_SENDING))
        if worthwhile <= 1 or now - self._first_asked + seconds < _WORTH_STARTING:
            return 1
        try:
            return worthwhile if self._are_warm(warm_up) else 1
        except Exception as error:  # The work itself may well be sound, so it goes on here.
            self._warming[warm_up] = None
            warnings.warn(f"Only one process is used. {error}", stacklevel=2)
            return 1

    def close(self, abruptly: bool) -> None:
        while self._executors:
            self._executors.popitem()[1].shutdown(kill_workers=abruptly or bool(self._unfinished))
        self._receipts = None

    def _await_receipts(self, sent: list[Future[Any]]) -> None:
        """Wait until these jobs have begun, or one has failed.

        Background threads send them. Stepping an environment drops and retakes the GIL so often
        that those threads may never get it, and the helpers would idle until our share was done.
        """
        for _ in sent:
            while not self._receipts.acquire(timeout=0.1):
                for future in filter(Future.done, sent):
                    future.result()

    def _are_warm(self, warm_up: Callable[[], Any]) -> bool:
        if warm_up not in self._warming:
            others = self.processes - 1
            self._warming[warm_up] = [self._submit(others, warm_up) for _ in range(others)]
        futures = self._warming[warm_up]
        if futures is None or not all(future.done() for future in futures):
            return False
        for future in futures:
            future.result()
        return True

    def _submit(self, size: int, work: Callable[..., Answer], *args: Any) -> Future[Answer]:
        future = self._send(size, pack(work, args))
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def _send(self, size: int, job: bytes) -> Future[Any]:
        if size in self._executors:
            return self._executors[size].submit(run_packed, job)

        from loky import ProcessPoolExecutor
        from loky.backend import get_context

        one_thread = {name: os.environ.get(name, "1") for name in _LIBRARY_THREADS}
        with uninterrupted(), _children_deaf_to_ctrl_c():
            self._receipts = self._receipts or get_context().Semaphore(0)
            self._executors[size] = ProcessPoolExecutor(
                size, initializer=_serve, initargs=(os.getpid(), self._receipts), env=one_thread
            )
            return self._executors[size].submit(run_packed, job)


class Cluster(Pool):
    """The workers of a Dask scheduler. It gives a lost worker's jobs to the others."""

    def __init__(self, threads: int, address: str) -> None:
        super().__init__(threads)
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A cluster needs Dask: pip install 'neurula[dask]'") from None
        advice = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        if not isinstance(address, str) or not address.strip():  # Dask would start its own.
            raise InputError(f"cluster is {address!r}. {advice}")
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot reach a cluster at {address}: {error}. {advice}") from None
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            self._client.close()
            raise InputError(
                f"The cluster at {address} has no workers. Start some: dask worker {address}"
            ) from None
        self._executor = self._client.get_executor(pure=False)
        self._was_used = False

    @property
    def processes(self) -> int:
        return max(1, len(self._client.nthreads()))

    def submit(self, work: Callable[..., Answer], *args: Any) -> Future[Answer]:
        self._was_used = True
        return self._executor.submit(run_packed, pack(work, args, with_code=True))

    def in_processes(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        futures = [self.submit(work, item) for item in items]
        try:
            return [future.result() for future in futures]
        except CancelledError:
            raise ConnectionError("The cluster's scheduler has gone.") from None

    def processes_for(self, seconds: float, warm_up: Callable[[], Any]) -> int:
        return self.processes

    def close(self, abruptly: bool) -> None:
        with contextlib.closing(self._client):
            if abruptly:
                return
            if self._was_used:
                self._client.run(release_kept, on_error="ignore")
            else:
                warnings.warn(
                    "No work went to the cluster. It takes only Python tasks and studies; one run "
                    "of a compiled task stays on this machine.",
                    stacklevel=1,
                )


@contextlib.contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal sends Ctrl-C to workers too, even while they start. They inherit this mask."""
    if os.name != "posix":
        yield
        return
    from multiprocessing import resource_tracker as standard_tracker

    from loky.backend import resource_tracker

    for tracker in (standard_tracker, resource_tracker):
        tracker.ensure_running()  # Starting one clears the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _with_receipt(work: Callable[[Item], Answer], item: Item) -> Answer:
    _parents_receipts.release()
    return work(item)


def _serve(parent_id: int, receipts: Any) -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    global _parents_receipts
    _parents_receipts = receipts

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    def leave() -> None:
        release_kept()
        sys.stdout.flush()
        os._exit(0)  # The parent is waiting, and unloading Numba takes a fifth of a second.

    atexit.register(leave)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
