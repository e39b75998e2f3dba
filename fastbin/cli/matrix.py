"""`fastbin matrix`."""

import sys

import click

from fastbin.cli.inputs import Reading, input_options, load_inputs
from fastbin.cli.running import Run, run_options
from fastbin.cli.terminal import print_table


@click.command()
@click.argument("input")
@click.argument("other", required=False)
@click.option("-m", "--metric")
@click.option("--similarity", is_flag=True)
@click.option("--condensed", is_flag=True)
@click.option("--dtype", type=click.Choice(["float32", "float64"]), default="float64")
@click.option("--min-shared", type=click.IntRange(1), default=1)
@click.option("-o", "--output")
@run_options
@input_options
def matrix(
    input,
    other,
    metric,
    similarity,
    condensed,
    dtype,
    min_shared,
    output,
    run: Run,
    reading: Reading,
):  # type: ignore
    """Compare every row of INPUT with every row of OTHER, or of itself."""
    import numpy as np

    from fastbin.engine.problem import pose
    from fastbin.pairwise import fill_matrix

    x, y = load_inputs(reading, input, other)
    problem = pose(x, y, metric, None, min_shared)
    form = "similarity" if similarity else "distance"
    values = fill_matrix(problem, form, condensed, None, dtype, run.n_jobs, run.progress)
    left, right = (np.arange(len(s)) if s.ids is None else s.ids for s in problem[:2])
    if output and output.endswith(".npy"):
        return np.save(output, values)
    if condensed:
        i, j = np.triu_indices(len(x), 1)
        names, columns = ["query", "match", form], [left[i], right[j], values]
    else:
        names, columns = ["id", *right.tolist()], [left, values]
    if not output and values.size <= 900 and not condensed:
        return print_table(["", *names[1:]], [(str(a), *b) for a, b in zip(left, values.tolist())])
    from fastbin.io.results import write_table

    write_table(output or sys.stdout.buffer, names, [columns])
