"""The options that say how to run, shared by every command that computes.

@click.command()
@run_options
def command(run):
    labels = DBSCAN(n_jobs=run.n_jobs, progress=run.progress).fit_predict(bits)
    run.note("found 3 clusters")
    run.summary.update(rows=len(bits), clusters=3, output=output)
"""

import io
import json
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr
from dataclasses import dataclass, field
from datetime import timedelta
from functools import wraps
from typing import Any

import click

from fastbin.cli.terminal import printable

_FIRST_REPORT, _BETWEEN_LINES = 2.0, 10.0  # Seconds.


class Meter:
    """A `progress` function: a bar on a terminal, and elsewhere a plain line now and then."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._done = self._total = 0
        self._due = time.monotonic() + _FIRST_REPORT

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if total != self._total or done < self._done:  # Another stage of the work has begun.
            self.close()
            self._began, self._first = now, done
        self._done, self._total = done, total
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif now >= self._due and self._first < done < total:
            if sys.stderr.isatty():
                from tqdm import tqdm

                shape = "{percentage:3.0f}%|{bar}| {remaining} left"
                self._bar = tqdm(total=total, initial=done, leave=False, bar_format=shape)
            else:
                left = (now - self._began) * (total - done) / (done - self._first)
                line = f"{100 * done // total}% done, {timedelta(seconds=round(left))} left"
                click.echo(line, err=True)
                self._due = now + _BETWEEN_LINES

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@dataclass
class Run:
    n_jobs: int | None
    as_json: bool = False
    progress: Meter = field(default_factory=Meter)
    summary: dict[str, Any] = field(default_factory=dict)
    """What --json prints: to standard output if it names an "output", else to standard error."""

    def note(self, text: str) -> None:
        """A line for the log, which is standard error."""
        self.progress.close()
        click.echo(printable(text), err=True)


def run_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --threads, --quiet and --json to a command, which receives them as `run`."""

    @click.option("-j", "--threads", type=int, metavar="N", help="The default is every core.")
    @click.option("-q", "--quiet", is_flag=True, help="Log nothing but errors.")
    @click.option("--json", "as_json", is_flag=True, help="Print a summary of the run as JSON.")
    @wraps(command)
    def with_run(*args: Any, threads: int | None, quiet: bool, as_json: bool, **given: Any) -> None:
        if threads == 0:
            raise click.BadParameter("give 1 or more.", param_hint="--threads")
        run, began = Run(threads, as_json), time.monotonic()
        with ExitStack() as stack:
            if quiet:
                stack.enter_context(redirect_stderr(io.StringIO()))
            stack.callback(run.progress.close)
            command(*args, run=run, **given)
        if as_json:
            from fastbin.host import peak_memory, thread_count

            summary = {
                "command": click.get_current_context().info_name,
                **run.summary,
                "threads": thread_count(threads),
                "seconds": round(time.monotonic() - began, 3),
                "peak_memory": peak_memory(),
            }
            text = json.dumps(summary, default=lambda value: value.tolist())
            click.echo(text, err=not summary.get("output"))

    return with_run
