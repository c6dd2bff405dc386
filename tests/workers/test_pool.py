import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from verifenv import InputError
from verifenv.workers.bundle import pickled
from verifenv.workers.pool import Pool
from verifenv.workers.worker import Job, Lost


def nap(seconds):
    time.sleep(seconds)
    return os.getpid()


def naps(size=1):
    return closing(Pool(Job("nap", lambda: nap, fork=True), size))


@pytest.mark.slow
def test_a_pool_never_has_more_processes_than_its_size_and_reuses_them():
    with naps(2) as pool, ThreadPoolExecutor(8) as threads:
        pids = set(threads.map(pool.call, [0.01] * 40, [60] * 40))
    assert len(pids) == 2
    assert not any(map(psutil.pid_exists, pids))


@pytest.mark.slow
def test_a_run_ends_at_its_first_loss_and_the_next_has_a_new_process():
    with naps() as pool, pool.worker() as worker:
        first, lost = worker.run(pickled([0, 600, 0], "naps"), 0.5)
        assert lost == Lost("hang", "took over 0.5 s", 0.5)
        assert worker.call(0, 60) != first


@pytest.mark.slow
def test_results_that_nobody_took_do_not_reach_the_next_caller():
    with closing(Pool(Job("abs", lambda: abs, fork=True), 1)) as pool, pool.worker() as worker:
        results = worker.run(pickled([-1, -2, -3], "numbers"), 60)
        assert next(results) == 1
        assert worker.call(-9, 60) == 9
        results.close()
        worker.run(pickled([-4], "numbers"), 60)
        assert worker.call(-8, 60) == 8


def test_a_process_that_is_killed_while_idle_costs_nothing():
    with naps() as pool:
        pid = pool.call(0, 60)
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert isinstance(pool.call(0, 60), int)


def test_closing_ends_a_call_that_is_under_way():
    started = threading.Event()
    with ThreadPoolExecutor(1) as threads, naps() as pool:
        pool.call(0, 60)

        def call():
            with pool.worker() as worker:
                results = worker.run(pickled([600], "a nap"), 600)
                started.set()
                return next(results)

        pending = threads.submit(call)
        started.wait()
    assert pending.result().cause == "exit"


def test_a_job_that_cannot_load_names_the_cause():
    pool = Pool(Job("sums", lambda: 1 / 0, fork=True), 1)
    with pytest.raises(InputError, match="for sums cannot go on: ZeroDivisionError"):
        pool.call(0, 60)
