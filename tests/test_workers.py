import multiprocessing
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ungarble import workers
from ungarble.errors import InputError, InternalError


def run_fake_job(job):
    if job == "hang":
        time.sleep(600)
    if job == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if job == "refuse":
        raise InputError("no such thing")
    return 1 / job


@pytest.fixture(params=["fork", "spawn"], autouse=True)
def start_method(request, monkeypatch):
    if request.param == "spawn":
        monkeypatch.setattr(workers, "can_fork", lambda: False)
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def test_results_preserve_job_order():
    progress_calls = []
    jobs = range(1, 30)
    results = workers.run_jobs(
        run_fake_job, jobs, workers=2, timeout=60, progress=lambda *p: progress_calls.append(p)
    )
    assert results == [1 / job for job in jobs]
    assert progress_calls[-1] == (29, 29)


def test_killed_worker_fails_only_its_own_job():
    failure, result = workers.run_jobs(run_fake_job, ["die", 4], workers=1, timeout=60)
    assert (failure.reason, result) == ("its worker process was killed by signal 9", 0.25)


def test_hanging_job_times_out():
    assert "out of time" in workers.run_jobs(run_fake_job, ["hang"], timeout=0.2)[0].reason


def test_job_exceptions_propagate_to_caller():
    with pytest.raises(InputError, match="no such thing"):
        workers.run_jobs(run_fake_job, ["refuse", "hang"], workers=2, timeout=60)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        workers.run_jobs(run_fake_job, [0], timeout=60)


def test_keep_going_returns_exceptions_as_failures():
    failure, result = workers.run_jobs(run_fake_job, [0, 4], workers=1, timeout=60, keep_going=True)
    assert (type(failure.error), result) == (InternalError, 0.25)


def test_jobs_run_in_daemonic_process(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert workers.run_jobs(abs, [-1], timeout=60) == [1]
    assert multiprocessing.current_process().daemon


def test_concurrent_threads_restore_main_module():
    main_module = sys.modules["__main__"]
    with ThreadPoolExecutor(3) as executor:
        results = executor.map(lambda job: workers.run_jobs(abs, [job], timeout=60), [-1, -2, -3])
        assert list(results) == [[1], [2], [3]]
    assert sys.modules["__main__"] is main_module
