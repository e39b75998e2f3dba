"""`fastbin knn` and `fastbin within`."""
# mypy: ignore-errors

import sys

import click

from fastbin.cli.inputs import input_options, load_inputs
from fastbin.cli.running import run_options


def _options(command):
    for option in (
        click.argument("input"),
        click.option("--queries"),
        click.option("-m", "--metric"),
        click.option("--min-similarity", type=float),
        click.option("--max-distance", type=float),
        click.option("--min-shared", type=click.IntRange(1), default=1),
        click.option("-o", "--output"),
    ):
        command = option(command)
    return run_options(input_options(command))


def _search(function, input, queries, output, run, reading, **options):
    from fastbin.io.results import write_table

    y, x = load_inputs(reading, input, queries)
    sides = (y, None) if x is None else (x, y)
    pairs = function(*sides, n_jobs=run.n_jobs, progress=run.progress, **options)
    columns = (pairs.to_pairs() if "k" in options else pairs).columns()
    write_table(output or sys.stdout.buffer, list(columns), [list(columns.values())])


@click.command()
@click.option("-k", type=int, default=10)
@_options
def knn(**given):
    """Find each row's nearest rows."""
    from fastbin import search

    _search(search.knn, **given)


@click.command()
@_options
def within(**given):
    """Find every pair within a threshold."""
    from fastbin import search

    _search(search.within, **given)
