"""`Job`: one run of some work, from its checkpoint if there is one."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from fastbin.engine import threads
from fastbin.engine.problem import Problem
from fastbin.errors import DISK_FULL, TooLargeError
from fastbin.host import available_memory, parse_size, thread_count
from fastbin.jobs.cutting import HIT_BYTES, Cut, cut_for
from fastbin.jobs.mapped import Watch
from fastbin.jobs.runners import Threads
from fastbin.jobs.work import PairWork, Stage, Unit, Work

if TYPE_CHECKING:
    from fastbin.jobs.folder import Folder

log = logging.getLogger(__name__)
_STEPS = 1000  # Progress is told in thousandths.
_PLENTY = 8 << 30  # Larger slabs gain nothing, and take too long to prepare again after a kill.


@dataclass
class Settings:
    """How to run. `resumed` is set if the job carried on from a checkpoint.

    `taken` is what the caller took off the user's bound to arrive at `memory`.
    """

    memory: int | str | None = None
    client: Any = None
    n_jobs: int | None = None
    progress: threads.Progress = None
    taken: int = 0
    resumed: bool = False


class Sink(Protocol):
    def add(self, stage: Stage, unit: Unit, result: np.ndarray) -> None: ...

    def flush(self) -> None:
        """Put all that was added into the folder's files."""


def is_path(out: Any) -> bool:
    return isinstance(out, str | os.PathLike)


@contextmanager
def gauge(progress: threads.Progress) -> Iterator[Any]:
    """A function that takes the share of the work that is done."""
    if callable(progress):
        yield lambda share: progress(int(_STEPS * share), _STEPS)
        return
    ticks: Any = threads.reporting(range(1, _STEPS + 1), _STEPS, progress)
    shown = 0

    def show(share: float) -> None:
        nonlocal shown
        while shown < int(_STEPS * share):
            shown = next(ticks)

    with closing(ticks):
        yield show


@contextmanager
def start(
    problem: Problem, work: Work, settings: Settings, out: Any = None, options: Any = ()
) -> Iterator["Job"]:
    """If `out` is a path, the job has a folder, and its result is published at the end.

    `options` is whatever else the result's bytes depend on.
    """
    memory = None if settings.memory is None else parse_size(settings.memory)
    thread_count(settings.n_jobs)
    try:
        with ExitStack() as stack:
            folder, state, watch = None, {}, Watch(*problem[:2])
            if is_path(out):
                from fastbin.jobs.folder import Folder
                from fastbin.jobs.identity import identify

                folder = stack.enter_context(closing(Folder(out)))
                digest = partial(identify, problem, (replace(work, settled=()), options))
                state = folder.resume(identity := digest())
                watch.is_intact = lambda: digest() == identity
            job = Job(problem, work, settings, memory, folder, state, watch.check)
            stack.callback(job.end_work)
            yield job
            watch.check()
            if folder:
                folder.publish()
    except OSError as error:
        if error.errno not in DISK_FULL or not is_path(out):
            raise
        raise TooLargeError(
            f"cannot write {out}: {os.strerror(error.errno)}; make room, then run again to carry on"
        ) from error


class Job:
    """`state` is all that a checkpoint holds. Writers keep their own places in it too."""

    def __init__(
        self,
        problem: Problem,
        work: Work,
        settings: Settings,
        memory: int | None,
        folder: "Folder | None",
        state: dict[str, Any],
        check_inputs: Callable[[], None],
    ) -> None:
        self._check_inputs = check_inputs
        self.folder, self.state, self.progress = folder, state, settings.progress
        self.n_jobs = workers = per_process = thread_count(settings.n_jobs)
        self.memory = room = memory or min(available_memory() // 2, _PLENTY)
        if settings.client is not None:
            from fastbin.jobs.remote import Workers, survey

            cluster = survey(settings.client).values()
            counts = [worker["nthreads"] for worker in cluster]
            workers, per_process = sum(counts), max(counts)
            room = min([room, *(w["memory_limit"] // 2 for w in cluster if w["memory_limit"])])
        self.cut = cut_for(problem, work, room, workers, per_process)
        self._cut_for = {"room": room, "bound": room + settings.taken}
        if folder and state.get("sweeping"):
            # The units that are in were cut for the first run's cores and memory. What a bound
            # leaves differs from run to run, and the default takes only half of what is free.
            first = Cut(*state["cut"])
            if self._cut_for["bound"] >= (0.9 if memory else 0.5) * state["bound"]:
                self.cut, room = first, max(room, state["room"])
            elif first.seats(room) > 0:
                self.cut = first
            elif first != self.cut:
                log.info("the unfinished work was cut for more memory; starting again")
                folder.clear()
                state.clear()
        if folder and folder.discarded:
            log.info("the unfinished work is for another input or other options; starting again")
        if state:
            settings.resumed = True
            log.info("carrying on from the last checkpoint")
        if isinstance(work, PairWork):
            work = replace(work, most_hits=self.cut.result_bytes // HIT_BYTES)
        self._runner: Any = (
            Threads(problem, work, max(1, min(self.n_jobs, self.cut.seats(room))))
            if settings.client is None
            else Workers(problem, work, settings.client, self.cut.result_bytes)
        )

    def checkpoint(self) -> None:
        if self.folder and self.folder.is_due():
            self._check_inputs()
            self.folder.save(self.state)

    def results(self, stage: Stage, units: list[Unit]) -> Any:
        """A context whose value yields each unit's number and result, in any order."""
        return closing(self._runner.run(stage, units))

    def sweep(self, stages: list[Stage], upper: bool, sink: Sink) -> None:
        """Give the sink the result of every unit that is not in the checkpoint."""
        state = self.state
        if not state:
            state.update(sweeping=True, cut=self.cut, stage=0, done=[0, []], splits=[])
            state.update(self._cut_for)
        ends = np.cumsum([0, *(len(stage.x) * len(stage.y) for stage in stages)], dtype=float)
        with gauge(self.progress) as show:
            while state["sweeping"] and (at := state["stage"]) < len(stages):
                for share in self._sweep_stage(stages[at], upper, sink):
                    show((ends[at] + share * (ends[at + 1] - ends[at])) / ends[-1])
                state.update(stage=at + 1, done=[0, []], splits=[])
        sink.flush()
        state["sweeping"] = False
        self.end_work()

    def _sweep_stage(self, stage: Stage, upper: bool, sink: Sink) -> Iterator[float]:
        """Units from splits go on the list's end. `done` is: all before this one, and these."""
        state, units = self.state, self.cut.units(stage, upper)
        whole = sum(unit.area for unit in units)
        units += [Unit(*unit) for unit in state["splits"]]
        first, done = state["done"][0], set(state["done"][1])
        while todo := [at for at in range(first, len(units)) if at not in done]:
            left = sum(units[at].area for at in todo)
            with self.results(stage, [units[at] for at in todo]) as results:
                for number, result in results:
                    if isinstance(result, list):
                        units += result
                        state["splits"] += result
                    else:
                        sink.add(stage, units[todo[number]], result)
                        left -= units[todo[number]].area
                    done.add(todo[number])
                    while first in done:
                        done.remove(first)
                        first += 1
                    if self.folder and self.folder.is_due():
                        sink.flush()
                        self._check_inputs()
                        self.folder.save(state | {"done": [first, sorted(done)]})
                    yield 1 - left / whole

    def end_work(self) -> None:
        """Free the slabs, here and on any workers."""
        if self._runner is not None:
            self._runner, runner = None, self._runner
            runner.close()
