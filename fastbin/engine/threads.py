"""Running tasks on threads that end with the call, so that forks and nested callers are safe."""

import _thread
import atexit
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from fastbin.host import thread_count

T = TypeVar("T")
R = TypeVar("R")
Progress = bool | Callable[[int, int], None] | None
"""None: a bar for a person, after two seconds. True: always. Or a function of (done, total)."""

_BAR_DELAY = 2.0
_END: Any = object()


class _Worker(threading.local):
    stop: Sequence[bool] = ()
    """Not empty once the thread's caller has left."""


_worker = _Worker()


def check_cancelled() -> None:
    """End a long task between its kernel calls if the caller has been interrupted."""
    if _worker.stop:
        raise CancelledError


def run(
    function: Callable[[T], R],
    tasks: Sequence[T],
    *,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Iterator[R]:
    """Yield `function(task)` in task order. Only a few results ever wait to be taken."""
    threads = min(thread_count(n_jobs), len(tasks)) if len(tasks) > 1 else 1
    results = in_order(function, tasks, threads) if threads > 1 else map(function, tasks)
    silent = progress is False or (progress is None and len(tasks) < 2)
    return results if silent else reporting(results, len(tasks), progress)


def stream(
    function: Callable[[T], Iterator[R]],
    tasks: Sequence[T],
    *,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Iterator[R]:
    """Yield all that each `function(task)` yields, in any order. Work waits for the consumer."""
    threads = min(thread_count(n_jobs), len(tasks)) if len(tasks) > 1 else 1
    with _meter(len(tasks), progress) as tick:
        if threads == 1:
            for task in tasks:
                yield from function(task)
                tick()
            return
        with _pool(threads) as pool:
            fresh = map(function, tasks)
            busy = {pool.submit(next, part, _END): part for part in islice(fresh, threads + 1)}
            while busy:
                future = next(iter(wait(busy, return_when=FIRST_COMPLETED).done))
                part, result = busy.pop(future), future.result()
                for going in islice(fresh, 1) if result is _END else [part]:
                    busy[pool.submit(next, going, _END)] = going
                if result is _END:
                    tick()
                else:
                    yield result


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    stop: list[bool] = []
    pool = ThreadPoolExecutor(threads, "fastbin", setattr, (_worker, "stop", stop))
    try:
        yield pool
    finally:
        stop.append(True)
        pool.shutdown(cancel_futures=True)


class _Errand:
    """A task, and then its outcome. `busy` is held until there is one."""

    def __init__(self, function: Callable[[Any], Any], task: Any) -> None:
        self.function, self.task, self.busy = function, task, threading.Lock()
        self.result: Any = None
        self.error: BaseException | None = None
        self.busy.acquire()

    def do(self, kept: type[BaseException]) -> None:
        try:
            self.result = self.function(self.task)
        except kept as error:
            self.error = error
        self.busy.release()

    def outcome(self, others: "SimpleQueue[Any]") -> Any:
        """Does other errands while it waits."""
        with suppress(Empty):
            while self.busy.locked():
                if not (other := others.get_nowait()):
                    others.put(None)
                    break
                other.do(Exception)
        self.busy.acquire()
        if self.error is not None:
            raise self.error
        return self.result


class _Crew:
    """Threads that do errands beside the caller."""

    def __init__(self) -> None:
        self.errands: SimpleQueue[Any] = SimpleQueue()
        self.stop: list[bool] = []
        self.running: list[threading.Lock] = []
        _crews.add(self)

    def hire(self) -> None:
        (running := threading.Lock()).acquire()
        _thread.start_new_thread(self._help, (running,))
        self.running.append(running)

    def _help(self, running: threading.Lock) -> None:
        _worker.stop = self.stop
        while (errand := self.errands.get()) and not self.stop:
            errand.do(BaseException)
            del errand  # It holds a result, which may be large.
        self.errands.put(None)
        running.release()

    def dismiss(self) -> None:
        self.stop.append(True)
        self.errands.put(None)
        while self.running:
            self.running.pop().acquire()
        _crews.discard(self)


# A traceback can keep a crew at work until exit, when the memory that it writes to is freed.
_crews: set[_Crew] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crews.clear)


@atexit.register
def _dismiss_all() -> None:
    for crew in list(_crews):
        crew.dismiss()


def in_order(function: Callable[[T], R], tasks: Iterable[T], threads: int) -> Iterator[R]:
    """`run` for tasks that are made as they are needed. The caller is one of the threads.

    Two tasks start in 45 µs this way. An executor takes 300, and often puts both on one core.
    """
    crew = _Crew()
    waiting: deque[_Errand] = deque()
    try:
        for task in tasks:
            waiting.append(_Errand(function, task))
            crew.errands.put(waiting[-1])
            if len(crew.running) + 1 < min(threads, len(waiting)):
                crew.hire()
            if len(waiting) > 3 * threads:
                yield waiting.popleft().outcome(crew.errands)
        crew.errands.put(None)  # Now, so that nobody has to be woken just to end.
        while waiting:
            yield waiting.popleft().outcome(crew.errands)
    finally:
        crew.dismiss()


def reporting(results: Iterable[R], total: int, progress: Progress) -> Iterator[R]:
    """Pass `total` results on, and show how many have come."""
    with _meter(total, progress) as tick:
        try:
            for result in results:
                tick()
                yield result
        finally:  # If `progress` raises, the work must stop before the caller hears of it.
            if isinstance(results, Generator):
                results.close()


@contextmanager
def _meter(total: int, progress: Progress) -> Iterator[Callable[[], None]]:
    started, done = time.monotonic(), 0
    bar: Any = None

    def tick() -> None:
        nonlocal bar, done
        done += 1
        if callable(progress):
            progress(done, total)
        elif bar is not None:
            bar.update()
        elif progress or (progress is None and done < total and _is_worth_a_bar(started)):
            from tqdm.auto import tqdm

            shape = "{percentage:3.0f}%|{bar}| {remaining} left"
            bar = tqdm(total=total, initial=done, leave=bool(progress), bar_format=shape)

    try:
        yield tick
    finally:
        if bar is not None:
            bar.close()


def _is_worth_a_bar(started: float) -> bool:
    if time.monotonic() - started < _BAR_DELAY:
        return False
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
