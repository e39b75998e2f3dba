"""Running a stage's units on a Dask cluster.

Each slab is scattered once, and a worker fetches it from its peers when its first unit needs it.
Results come back through the client, so workers need no disk in common. Only a few units per
thread are ever known to the scheduler.
"""

import logging
import queue
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from fastbin.engine.problem import Problem
from fastbin.errors import FastbinError
from fastbin.jobs.identity import code_stamp
from fastbin.jobs.runners import Slabs
from fastbin.jobs.work import Result, Slab, Stage, Unit, Work

log = logging.getLogger("fastbin")
_PER_THREAD = 3  # Units sent ahead, so that a worker never waits for the client.
_MOST_LOSSES = 5  # Of one unit. More means that the unit is what kills its workers.


def _perform(stamp: str, work: Work, x: Slab, y: Slab, stage: Any, unit: Any) -> Any:
    if stamp != code_stamp():
        raise FastbinError(
            f"a Dask worker has fastbin {code_stamp()}, but the client has {stamp}; "
            "install the same version on both"
        )
    return work.ready(stage, x, y)(unit)


def survey(client: Any) -> dict[str, dict[str, Any]]:
    """The scheduler's facts about each worker, once there is one."""
    if not hasattr(client, "scatter") or getattr(client, "asynchronous", False):
        raise TypeError(f"client must be a blocking distributed.Client, not {client!r}")
    began, told = time.monotonic(), False
    while True:
        if client.status != "running":
            raise ConnectionError("the connection to the Dask scheduler is closed")
        if workers := client.sync(client.scheduler.identity, n_workers=-1)["workers"]:
            return workers
        if not told and (told := time.monotonic() - began > 2):
            log.warning("waiting for a Dask worker")
        time.sleep(0.2)


class Workers:
    def __init__(self, problem: Problem, work: Work, client: Any) -> None:
        self._slabs, self._work, self._client = Slabs(problem), work, client
        self._sent: dict[int, tuple[Any, Any]] = {}
        self._seats: Counter[str] = Counter()
        self._counted_at = -1.0

    def _send(self, values: list[Any], address: str) -> list[Any]:
        """The values' futures. One is sent again only if every copy died with its worker."""
        self._sent = {
            key: (value, future)
            for key, (value, future) in self._sent.items()
            if key in map(id, values) and future.status == "finished"
        }
        for value in values:
            if id(value) not in self._sent:
                (future,) = self._client.scatter([value], workers=[address], hash=False)
                self._sent[id(value)] = value, future
        return [self._sent[id(value)][1] for value in values]

    def _free_seats(self, busy: dict[Any, tuple[int, str]]) -> Counter[str]:
        if not busy or time.monotonic() - self._counted_at > 1:  # Workers come and go.
            workers = survey(self._client).items()
            self._seats = Counter({at: _PER_THREAD * facts["nthreads"] for at, facts in workers})
            self._counted_at = time.monotonic()
        return self._seats - Counter(address for _, address in busy.values())

    def run(self, stage: Stage, units: Sequence[Unit]) -> Iterator[tuple[int, Result]]:
        """Each unit's number and result, in any order."""
        from distributed import KilledWorker

        inputs, waiting = [self._work, *self._slabs.of(stage)], deque(range(len(units)))
        busy: dict[Any, tuple[int, str]] = {}
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        losses: Counter[int] = Counter()

        def lose(at: int, error: BaseException) -> None:
            losses[at] += 1
            if losses[at] > _MOST_LOSSES:
                raise ConnectionError(
                    f"Dask lost one piece of work {losses[at]} times ({error}); see the workers' "
                    "logs, and if they ran out of memory, set a lower memory bound"
                )
            self._counted_at = -1.0
            waiting.appendleft(at)

        try:
            while waiting or busy:
                free = self._free_seats(busy)
                while waiting and (free := +free):
                    # Left to itself, Dask would keep every unit on the worker that has the slabs.
                    at, address = waiting.popleft(), free.most_common(1)[0][0]
                    try:
                        sent = self._send(inputs, address)
                        future = self._client.submit(
                            _perform, code_stamp(), *sent, stage, units[at],
                            key=f"fastbin-{uuid.uuid4().hex}", workers=[address],
                            allow_other_workers=True,
                        )  # fmt: skip
                    except (OSError, CancelledError) as error:
                        lose(at, error)
                        break
                    busy[future], free[address] = (at, address), free[address] - 1
                    future.add_done_callback(ended.put)
                with suppress(queue.Empty):
                    future = ended.get(timeout=0.5)
                    at, _ = busy.pop(future)
                    try:
                        result = future.result()
                    except (CancelledError, KilledWorker, OSError) as error:
                        lose(at, error)
                    else:
                        yield at, result
        finally:
            for future in busy:
                future.release()

    def close(self) -> None:
        while self._sent:
            self._sent.popitem()[1][1].release()
        del self._slabs
