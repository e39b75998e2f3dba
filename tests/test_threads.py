import _thread
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import fastbin as fb
from fastbin.engine import threads


def ends_with_no_more_threads(before):
    deadline = time.monotonic() + 10
    while _thread._count() > before and time.monotonic() < deadline:
        time.sleep(0.001)
    return _thread._count() <= before


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_results_come_in_order_from_every_thread(n_jobs):
    before, together = _thread._count(), threading.Barrier(n_jobs, timeout=30)

    def square(task):
        if task < n_jobs:
            together.wait()
        return task * task

    assert list(threads.run(square, range(99), n_jobs=n_jobs)) == [k * k for k in range(99)]
    assert ends_with_no_more_threads(before)


def test_the_first_task_to_fail_is_the_one_reported():
    def fail(task):
        time.sleep(0.05 * (task == 3))
        return {0: 0, 1: 1, 2: 2}[task]

    with pytest.raises(KeyError, match="3"):
        list(threads.run(fail, range(20), n_jobs=3))


def test_an_interrupt_ends_the_other_threads_tasks():
    before, caller, together = _thread._count(), threading.get_ident(), threading.Barrier(3)

    def endless(_):
        together.wait(30)
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        while True:
            threads.check_cancelled()

    with pytest.raises(KeyboardInterrupt):
        list(threads.run(endless, range(9), n_jobs=3))
    assert ends_with_no_more_threads(before)


def test_work_waits_for_a_consumer_that_has_left():
    before, begun = _thread._count(), []
    results = threads.run(begun.append, range(1000), n_jobs=2)
    next(results)
    results.close()
    assert len(begun) <= 7 and ends_with_no_more_threads(before)


def test_nothing_is_written_once_a_progress_function_has_raised():
    X, out = np.random.default_rng(0).random((4000, 4000)) < 0.5, np.zeros((4000, 4000))
    with pytest.raises(ZeroDivisionError) as caught:
        fb.cdist(X, out=out, n_jobs=5, progress=lambda *_: 1 / 0)
    assert caught.traceback and not threads._crews
    written = np.count_nonzero(out)
    time.sleep(0.2)
    assert np.count_nonzero(out) == written


def test_work_that_is_left_suspended_ends_before_the_process():
    script = """
import atexit, time
begun = []
atexit.register(print, begun)
from fastbin.engine import threads
def task(number):
    begun.append(number)
    time.sleep(0.3 * (number > 0))
    begun.remove(number)
results = threads.run(task, range(50), n_jobs=4)
next(results)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout.strip()) == (0, b"[]")
