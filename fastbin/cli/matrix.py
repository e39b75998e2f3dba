"""`fastbin matrix`."""

import sys
from itertools import combinations
from math import prod
from typing import TYPE_CHECKING

import click

from fastbin.cli.batch import Batch, batch_options
from fastbin.cli.terminal import print_table

if TYPE_CHECKING:
    import numpy as np

    from fastbin.engine.problem import Problem

_MOST_COLUMNS, _MOST_CELLS = 30, 1000  # Of a table for a person to read.


@click.command()
@click.argument("input")
@click.argument("other", required=False)
@click.option("--similarity", is_flag=True, help="Similarities instead of distances.")
@click.option("--condensed", is_flag=True, help="Each pair of INPUT once, in SciPy's order.")
@click.option(
    "--dtype", type=click.Choice(["float64", "float32"]), default="float64", show_default=True
)
@batch_options("A .npy or .csv file, or - for CSV on standard output.")
def matrix(
    input: str, other: str | None, similarity: bool, condensed: bool, dtype: str, batch: Batch
) -> None:
    """Compare each row of INPUT with each row of OTHER, or of INPUT.

    Without -o, a small result prints as a table, and a large one goes down a pipe as CSV.
    With -o, running the same command again carries on from where a run was stopped.
    """
    if condensed and other is not None:
        raise click.UsageError("--condensed is for the pairs of one input.")
    from fastbin.jobs import matrices
    from fastbin.pairwise import check_dtype, matrix_shape

    if batch.path:
        matrices.check_matrix_name(batch.path, condensed)
    problem, form = batch.pose(input, other), "similarity" if similarity else "distance"
    shape = matrix_shape(problem, condensed)
    small = prod(shape) <= _MOST_CELLS and (condensed or shape[1] <= _MOST_COLUMNS)
    if not (batch.output or small) and sys.stdout.isatty():
        raise click.UsageError(
            f"{prod(shape):,} values are too many to show; add -o OUT.npy or -o OUT.csv, or -o - "
            "to print them anyway."
        )
    with batch.settings() as settings:
        if batch.output or not small:
            matrices.write_matrix(problem, form, condensed, batch.target, dtype, settings)
        else:
            import numpy as np

            values = np.empty(shape, check_dtype(dtype))
            _show(problem, form, matrices.fill_array(problem, form, values, settings))
    batch.run.summary.update(form=form, values=prod(shape))
    if batch.path:
        what = (
            f"{' × '.join(f'{size:,}' for size in shape)} values of {problem.measure.name} {form}"
        )
        batch.run.note(f"wrote {what} to {batch.path}")


def _show(problem: "Problem", form: str, values: "np.ndarray") -> None:
    left, right = (
        [*map(str, range(len(side)) if side.ids is None else side.ids.tolist())]
        for side in problem[:2]
    )
    if values.ndim == 1:
        pairs = zip(combinations(left, 2), values.tolist())
        print_table(["query", "match", form], [(*pair, value) for pair, value in pairs])
    else:
        print_table(["", *right], [(name, *row) for name, row in zip(left, values.tolist())])
