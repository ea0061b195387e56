"""A pool of individually killable processes, since signals cannot interrupt FLINT calls."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any, Self

lazy import cloudpickle

from ungarble.errors import InputError, InternalError, UngarbleError

ProgressCallback = Callable[[int, int], None]

# Starting a worker changes process-wide state temporarily.
_start_lock = threading.Lock()


def _reset_start_lock() -> None:
    global _start_lock
    _start_lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_start_lock)


@dataclass(frozen=True)
class JobFailure:
    """The result of a job that timed out, whose worker process died, or that raised ``error``."""

    reason: str
    error: UngarbleError | None = None

    def format_error(self, location: str) -> str:
        """Return the message of ``error``. An internal error is prefixed with ``location``."""
        return (
            f"{location}: {self.reason}" if isinstance(self.error, InternalError) else self.reason
        )


def run_jobs[Job, Result](
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    timeout: float,
    progress: ProgressCallback | None = None,
    keep_going: bool = False,
) -> list[Result | JobFailure]:
    """Return ``function(job)`` for each of ``jobs``, in order.

    A job's exception propagates, unless ``keep_going`` is true: then its result is a JobFailure.
    """
    with Pool(function, workers=workers, timeout=timeout) as pool:
        return pool.run_jobs(jobs, progress, keep_going=keep_going)


class Pool[Job, Result]:
    """A pool of lazily started workers that keep their caches between ``run_jobs`` calls."""

    def __init__(
        self, function: Callable[[Job], Result], *, workers: int | None = None, timeout: float
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}")
        if not timeout > 0:
            raise InputError(f"timeout must be positive, not {timeout}")
        self._function = function
        self._size = workers or os.process_cpu_count() or 1
        self._timeout = timeout
        self._workers: dict[int, _Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].kill_process()

    def run_jobs(
        self,
        jobs: Sequence[Job],
        progress: ProgressCallback | None = None,
        *,
        keep_going: bool = False,
        get_weight: Callable[[Job], float] = lambda _: 1,
    ) -> list[Result | JobFailure]:
        """Return the result of each job, whose timeout is multiplied by its weight."""
        # Adjacent jobs share cached results, so each worker starts with a contiguous range.
        size = min(self._size, len(jobs))
        queues = [
            deque(range(len(jobs) * worker_index // size, len(jobs) * (worker_index + 1) // size))
            for worker_index in range(size)
        ]
        results: dict[int, Result | JobFailure] = {}
        running: dict[int, int] = {}
        try:
            while len(results) < len(jobs):
                for worker_index, queue in enumerate(queues):
                    if worker_index not in running and any(queues):
                        running[worker_index] = (
                            queue.popleft() if queue else max(queues, key=len).pop()
                        )
                        job = jobs[running[worker_index]]
                        timeout = self._timeout * get_weight(job)
                        self._get_or_start_worker(worker_index).submit_job(job, timeout)
                for worker_index, result in self._collect_results(list(running)):
                    if isinstance(result, JobFailure) and result.error and not keep_going:
                        raise result.error
                    results[running.pop(worker_index)] = result
                    if progress:
                        progress(len(results), len(jobs))
        except BaseException:
            self.close()
            raise
        return [results[index] for index in range(len(jobs))]

    def _get_or_start_worker(self, worker_index: int) -> _Worker:
        if worker_index in self._workers and not self._workers[worker_index].process.is_alive():
            self._workers.pop(worker_index).kill_process()
        if worker_index not in self._workers:
            self._workers[worker_index] = _Worker(self._function)
        return self._workers[worker_index]

    def _collect_results(
        self, worker_indices: list[int]
    ) -> Iterator[tuple[int, Result | JobFailure]]:
        workers = {worker_index: self._workers[worker_index] for worker_index in worker_indices}
        timeout = min(worker.deadline for worker in workers.values()) - time.monotonic()
        ready = wait([worker.pipe for worker in workers.values()], min(max(timeout, 0), 3600))
        for worker_index, worker in workers.items():
            if worker.pipe in ready:
                try:
                    result, error = worker.pipe.recv()
                except EOFError, ConnectionError:
                    self._workers.pop(worker_index).kill_process()
                    yield (
                        worker_index,
                        JobFailure(f"its worker process {worker.describe_exit_status()}"),
                    )
                    continue
                yield worker_index, result if error is None else JobFailure(str(error), error)
            elif time.monotonic() >= worker.deadline:
                self._workers.pop(worker_index).kill_process()
                yield worker_index, JobFailure(f"it ran out of time after {worker.timeout:g} s")


class _Worker:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.pipe, child_end = multiprocessing.Pipe()
        self.timeout = self.deadline = 0.0
        with _start_lock, _allow_child_processes():
            self.process = (_fork_worker if can_fork() else _spawn_worker)(function, child_end)
        child_end.close()

    def submit_job(self, job: object, timeout: float) -> None:
        self.pipe.send(job)
        self.timeout, self.deadline = timeout, time.monotonic() + timeout

    def kill_process(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()

    def describe_exit_status(self) -> str:
        code = self.process.exitcode or 0
        return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def can_fork() -> bool:
    """Return whether fork, which avoids re-imports, is safe: on Linux with a single thread."""
    return sys.platform == "linux" and threading.active_count() == 1


def _pickle_function(function: Callable[[Any], Any]) -> bytes:
    """Pickle ``function``, serialising unimportable modules such as a notebook's by value."""

    def is_importable(name: str) -> bool:
        return any(finder.find_spec(name, None) for finder in sys.meta_path)

    sources = {
        name: module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and vars(module).get("__name__") == name != "__main__"
    }
    unimportable = {
        package
        for package in {name.partition(".")[0] for name in sources}
        if not is_importable(package)
    }
    with ExitStack() as stack:
        for name, module in sources.items():
            if name.partition(".")[0] in unimportable and vars(module).get("__file__"):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(function))


def _fork_worker(function: Callable[[Any], Any], pipe: Connection) -> BaseProcess:
    context = multiprocessing.get_context("fork")
    process = context.Process(target=_serve_jobs, args=(function, pipe), daemon=True)
    # Python warns about forking with xdist, BLAS or JAX threads, whose locks no worker acquires.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        warnings.filterwarnings("ignore", r"os\.fork\(\) was called", RuntimeWarning)
        process.start()
    return process


def _spawn_worker(function: Callable[[Any], Any], pipe: Connection) -> BaseProcess:
    context = multiprocessing.get_context("spawn")
    arguments = _pickle_function(function), pipe
    process = context.Process(target=_serve_jobs, args=arguments, daemon=True)
    # Without a file or spec for __main__, the worker does not rerun the caller's script. The
    # substitute has the same globals, since other threads may pickle them in the meantime.
    main, substitute = sys.modules["__main__"], ModuleType("__main__")
    vars(substitute).update(vars(main), __spec__=None, __file__=None)
    sys.modules["__main__"] = substitute
    try:
        process.start()
    finally:
        sys.modules["__main__"] = main
    return process


@contextmanager
def _allow_child_processes() -> Iterator[None]:
    """Let a daemonic process, such as a ``multiprocessing.Pool`` worker, start a worker.

    multiprocessing forbids that to prevent orphans, but a worker exits with its parent.
    """
    process = multiprocessing.current_process()
    is_daemon, process.daemon = process.daemon, False
    try:
        yield
    finally:
        process.daemon = is_daemon


def _serve_jobs(function: Callable[[Any], Any] | bytes, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.stdout = sys.stderr  # a job's output must not corrupt the parent's JSON
    run_job = pickle.loads(function) if isinstance(function, bytes) else function
    while True:
        try:
            job = pipe.recv()
        except EOFError, ConnectionError:
            return
        try:
            pipe.send((run_job(job), None))
        except UngarbleError as error:
            pipe.send((None, _make_picklable_error(error)))
        except Exception as error:
            internal_error = InternalError(f"internal error (a bug in ungarble): {error!r}")
            internal_error.add_note(traceback.format_exc())
            pipe.send((None, internal_error))


def _make_picklable_error(error: UngarbleError) -> UngarbleError:
    """Convert ``error`` to its nearest base class in ``ungarble.errors``, which unpickles."""
    error_class = next(
        error_class
        for error_class in type(error).__mro__
        if error_class.__module__ == UngarbleError.__module__
    )
    picklable: UngarbleError = error_class(str(error))
    return picklable


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
