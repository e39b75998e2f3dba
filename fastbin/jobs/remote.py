"""Running a stage's units on a Dask cluster.

Each slab is scattered once, and a worker fetches it from its peers when its first unit needs it.
Results come back through the client, so workers need no disk in common. Only two tasks per
thread are ever known to the scheduler.
"""

import logging
import math
import queue
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from fastbin.engine.problem import Problem
from fastbin.errors import FastbinError
from fastbin.jobs.identity import code_stamp
from fastbin.jobs.runners import Slabs
from fastbin.jobs.work import Result, Slab, Stage, Unit, Work

log = logging.getLogger(__name__)
_PER_THREAD = 2  # Tasks sent ahead, so that a worker never waits for the client.
_TASKS_A_SECOND = 50  # In all. Dask spends some 10 ms on each, so units go several at a time.
_MOST_LOSSES = 5  # Of one unit. More means that the unit is what kills its workers.


def _perform(
    stamp: str,
    work: Work,
    x: Slab,
    y: Slab,
    stage: Stage,
    units: np.ndarray,
    share: tuple[float, int],
) -> tuple[list[Result], float]:
    """The results of the first few units, and how much of a share of (seconds, bytes) they took."""
    from distributed import get_worker

    if stamp != code_stamp():
        raise FastbinError(
            f"a Dask worker has fastbin {code_stamp()}, but the client has {stamp}; "
            "install the same version on both"
        )
    compute = work.ready(stage, x, y, get_worker().state.nthreads)
    results, began, n_bytes, load = [], time.perf_counter(), 0, 0.0
    for unit in units.tolist():
        results.append(result := compute(Unit(*unit)))
        n_bytes += getattr(result, "nbytes", 0)
        load = max((time.perf_counter() - began) / share[0], 2 * n_bytes / share[1])
        if load > 1.5:
            break
    return results, load


def _keep(value: Any) -> Any:
    return value


def _submit(client: Any, address: str, function: Any, *arguments: Any) -> Any:
    key = f"fastbin{function.__name__}-{uuid.uuid4().hex}"
    return client.submit(function, *arguments, key=key, workers=[address])


def _scatter(client: Any, value: Any) -> Any:
    """By way of the scheduler, as the client is set to, unless the workers are surely in reach."""
    from distributed import LocalCluster

    direct = isinstance(client.cluster, LocalCluster) or None
    return client.scatter([value], direct=direct, hash=False)[0]


def _fetch(future: Any, seconds: float = 2) -> Any:
    """Dask would go on calling a worker that died just after it finished, for half a minute."""
    try:
        return future.result(seconds)
    except TimeoutError:
        if future.status != "finished":
            raise
        return _fetch(future, 2 * seconds)


def survey(client: Any) -> dict[str, dict[str, Any]]:
    """The scheduler's facts about each worker, once there is one."""
    if not hasattr(client, "scatter") or getattr(client, "asynchronous", False):
        raise TypeError(f"client must be a blocking distributed.Client, not {client!r}")
    began, told = time.monotonic(), False
    while True:
        try:
            if client.status != "running":
                raise ConnectionError(f"the client is {client.status}")
            if workers := client.sync(client.scheduler.identity, n_workers=-1)["workers"]:
                return workers
        except OSError as error:
            raise ConnectionError(f"cannot reach the Dask scheduler: {error}") from error
        if not told and (told := time.monotonic() - began > 2):
            log.warning("waiting for a Dask worker")
        time.sleep(0.2)


class _Shipment:
    """One value, and each worker's own copy of it."""

    def __init__(self, client: Any, value: Any) -> None:
        self._client, self.value = client, value
        self._source: Any = None
        self._copies: dict[str, Any] = {}

    def at(self, address: str) -> Any:
        """A copy has a key of its own, as Dask would drop a mere replica whenever it lay idle."""
        copy = self._copies.get(address)
        if copy is None or copy.status not in ("pending", "finished"):
            if self._source is None or self._source.status != "finished":
                self._source = _scatter(self._client, self.value)
            self._copies[address] = _submit(self._client, address, _keep, self._source)
        return self._copies[address]


class Workers:
    """Units are dealt to named workers. Dask would keep them all where the slabs first landed."""

    def __init__(self, problem: Problem, work: Work, client: Any, result_bytes: int) -> None:
        self._slabs, self._work, self._client = Slabs(problem), work, client
        self._result_bytes = result_bytes
        self._shipments: list[_Shipment] = []
        self._seats: Counter[str] = Counter()
        self._counted_at = -math.inf

    def _count_seats(self) -> None:
        if time.monotonic() - self._counted_at > 1:  # Workers come and go.
            workers = survey(self._client).items()
            self._seats = Counter({at: _PER_THREAD * facts["nthreads"] for at, facts in workers})
            self._counted_at = time.monotonic()

    def _ship(self, stage: Stage) -> None:
        known = {id(shipment.value): shipment for shipment in self._shipments}
        self._shipments = [
            known.setdefault(id(value), _Shipment(self._client, value))
            for value in (self._work, *self._slabs.of(stage))
        ]

    def run(self, stage: Stage, units: Sequence[Unit]) -> Iterator[tuple[int, Result]]:
        """Each unit's number and result, in any order."""
        from distributed import KilledWorker

        self._ship(stage)
        table = np.array(units, np.int64)  # Dask would search a list's every number for keys.
        waiting, losses, per_task = deque(range(len(units))), Counter[int](), 1
        busy: dict[Any, tuple[list[int], str]] = {}
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def lose(numbers: list[int], cause: Any) -> None:
            losses.update(numbers)
            if max(map(losses.__getitem__, numbers)) > _MOST_LOSSES:
                raise ConnectionError(
                    f"Dask keeps losing the same work ({cause}); see the workers' logs, and if "
                    "they ran out of memory, set a lower memory bound"
                )
            self._counted_at = -math.inf
            waiting.extendleft(reversed(numbers))

        def deal() -> None:
            self._count_seats()
            for future, (numbers, address) in list(busy.items()):
                if address not in self._seats:
                    del busy[future]
                    future.release()
                    lose(numbers, f"{address} has gone")
            share = max(1, self._seats.total() / _PER_THREAD / _TASKS_A_SECOND), self._result_bytes
            free = self._seats - Counter(address for _, address in busy.values())
            while waiting and (free := +free):
                # Tasks shrink toward the end, so that the workers finish together, but not so far
                # that one costs more to send than to run.
                count = max(1, per_task // 16, min(per_task, len(waiting) // self._seats.total()))
                numbers = [waiting.popleft() for _ in range(min(count, len(waiting)))]
                ((address, _),) = free.most_common(1)
                try:
                    inputs = [shipment.at(address) for shipment in self._shipments]
                    task = *inputs, stage, table[numbers], share
                    future = _submit(self._client, address, _perform, code_stamp(), *task)
                except (OSError, CancelledError) as error:
                    return lose(numbers, error)
                busy[future], free[address] = (numbers, address), free[address] - 1
                future.add_done_callback(ended.put)

        try:
            while waiting or busy:
                deal()
                try:
                    future = ended.get(timeout=0.5)
                except queue.Empty:
                    continue
                if future in busy:
                    numbers, _ = busy.pop(future)
                    try:
                        results, load = _fetch(future)
                    except (CancelledError, KilledWorker, OSError) as error:
                        lose(numbers, error)
                        continue
                    waiting.extendleft(reversed(numbers[len(results) :]))
                    per_task = int(len(results) / max(load, 0.02))
                    yield from zip(numbers, results)
        finally:
            for future in busy:
                future.release()

    def close(self) -> None:
        self._shipments.clear()
        del self._slabs
