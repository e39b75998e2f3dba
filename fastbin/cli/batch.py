"""What `matrix`, `knn` and `within` share: the measure's options, the output, and the job's."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from fastbin.cli.inputs import Reading, input_options, load_inputs
from fastbin.cli.running import Run, run_options
from fastbin.host import format_size, parse_size, resident_memory

if TYPE_CHECKING:
    from fastbin.engine.problem import Problem
    from fastbin.jobs.job import Settings

_STILL_TO_LOAD = 100_000_000  # Bytes: the kernels and the table writer.
_LEAST_MEMORY = 32_000_000


@dataclass
class Batch:
    metric: str | None
    min_shared: int
    output: str | None
    memory: int | None
    scheduler: str | None
    run: Run
    reading: Reading

    @property
    def path(self) -> str | None:
        return None if self.output == "-" else self.output

    @property
    def target(self) -> Any:
        return self.path or sys.stdout.buffer

    def pose(self, input: str, other: str | None, other_first: bool = False) -> "Problem":
        """Load the files. Whatever can be refused without reading them is refused first."""
        from fastbin.engine.problem import pose
        from fastbin.io.atomic import final_path
        from fastbin.jobs.mapped import refuse_inputs
        from fastbin.measures import measure

        metric = None if self.metric is None else measure(self.metric)
        if self.path:
            final_path(self.path)
            refuse_inputs(self.path, input, other, self.reading.get("encoder"))
        elif sys.stdout is None:
            raise click.UsageError("Standard output is closed; name a file with -o.")
        x, y = load_inputs(self.reading, input, other)
        if other_first and y is not None:
            x, y = y, x
        problem = pose(x, y, metric, None, self.min_shared)
        shape = [len(problem.x), len(problem.y)]
        self.run.summary.update(metric=problem.measure.name, shape=shape, output=self.path)
        return problem

    @contextmanager
    def settings(self) -> Iterator["Settings"]:
        from fastbin.jobs.job import Settings

        with ExitStack() as stack:
            stack.enter_context(_logging_to(self.run))
            client = self.scheduler and stack.enter_context(_connect(self.scheduler))
            memory = self._working_memory()
            taken = (self.memory or 0) - (memory or 0)
            settings = Settings(memory, client, self.run.n_jobs, self.run.progress, taken)
            yield settings
        self.run.summary["resumed"] = settings.resumed

    def _working_memory(self) -> int | None:
        """A batch system limits the whole process, so --memory covers Python and the input too."""
        if self.memory is None:
            return None
        taken, least = resident_memory() + _STILL_TO_LOAD, min(self.memory, _LEAST_MEMORY)
        if self.memory < taken + least:
            self.run.note(
                f"--memory is too low to cover the {format_size(taken)} that fastbin and the input "
                f"take; the work gets {format_size(least)} more"
            )
        return max(self.memory - taken, least)


@contextmanager
def _logging_to(run: Run) -> Iterator[None]:
    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            run.note(record.getMessage())

    log, handler = logging.getLogger("fastbin"), Notes()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise click.UsageError("--scheduler needs Dask: pip install 'fastbin[dask]'.") from None
    # Dask logs a traceback for each lost worker, which the job recovers from or reports itself.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    return Client(scheduler, set_as_default=False)


def _not_empty(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """An unset shell variable must not pass for an option that was left out."""
    if value is not None and not value.strip():
        raise click.BadParameter("it is empty.")
    return value


def batch_options(output_help: str) -> Callable[..., Any]:
    """Add these options, the run's and the input's to a command, which gets them as `batch`."""

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_batch(**given: Any) -> None:
            batch = Batch(**{name: given.pop(name) for name in Batch.__annotations__})
            command(batch=batch, **given)

        options = (
            click.option(
                "-m",
                "--metric",
                metavar="NAME[:P=V,...]",
                help="As in dice or tversky:alpha=0.3,beta=0.7. The default follows the columns.",
            ),
            click.option(
                "--min-shared",
                type=click.IntRange(1),
                default=1,
                metavar="N",
                help="A pair with fewer columns known in both rows has no value.",
            ),
            click.option("-o", "--output", metavar="OUT", callback=_not_empty, help=output_help),
            click.option(
                "--memory",
                type=parse_size,
                metavar="SIZE",
                help="A bound on the process, as in 2GB. The default follows what is free.",
            ),
            click.option(
                "--scheduler",
                metavar="ADDRESS",
                callback=_not_empty,
                help="Run on this Dask cluster.",
            ),
            run_options,
            input_options,
        )
        decorated: Any = with_batch
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return add
