"""Running tasks on threads that end with the call, so that forks and nested callers are safe."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from fastbin.host import thread_count

T = TypeVar("T")
R = TypeVar("R")
Progress = bool | Callable[[int, int], None] | None
"""None: a bar for a person, after two seconds. True: always. Or a function of (done, total)."""

_BAR_DELAY = 2.0
_END: Any = object()
_worker = threading.local()


def check_cancelled() -> None:
    """End a long task between its kernel calls if the caller has been interrupted."""
    stop = getattr(_worker, "stop", None)
    if stop is not None and stop.is_set():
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
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, "fastbin", setattr, (_worker, "stop", stop))
    try:
        yield pool
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def in_order(function: Callable[[T], R], tasks: Iterable[T], threads: int) -> Iterator[R]:
    """`run` for tasks that are made as they are needed."""
    waiting: deque[Future[R]] = deque()
    with _pool(threads) as pool:
        for task in tasks:
            waiting.append(pool.submit(function, task))
            if len(waiting) > 3 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def reporting(results: Iterable[R], total: int, progress: Progress) -> Iterator[R]:
    """Pass `total` results on, and show how many have come."""
    with _meter(total, progress) as tick:
        for result in results:
            tick()
            yield result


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
