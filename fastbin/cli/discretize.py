"""`fastbin discretize`: cut a table's numeric columns, and show, save or draw the result."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastbin.cli import pictures
from fastbin.cli.inputs import DISCRETIZERS, Reading, input_options, load_inputs, make_discretizer
from fastbin.cli.running import Run, run_options
from fastbin.cli.targets import check_targets, save_figure
from fastbin.cli.terminal import format_table
from fastbin.errors import FastbinError

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix

_CUTS_SHOWN = 30


@click.command()
@click.argument("input")
@click.option(
    "--method",
    metavar="METHOD[:NAME=VALUE]",
    help=f"One of {', '.join(DISCRETIZERS)}. The default is mdlp.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="The table with interval numbers (.csv, .tsv, .parquet), as bits (.fastbin), "
    "or only the encoding (.json).",
)
@click.option("--plot", metavar="FILE.png", help="Also draw each column with its cuts.")
@run_options
@input_options
def discretize(
    input: str, method: str | None, output: str | None, plot: str | None, run: Run, reading: Reading
) -> None:
    """Cut numeric columns into intervals, and print the cuts.

    \b
    fastbin discretize iris.csv --label species --method mdlp -o cut.csv --plot cuts.png
    fastbin discretize iris.csv --label species --method chimerge:alpha=0.1
    """
    from fastbin.io.loading import load
    from fastbin.io.results import check_name
    from fastbin.tables.encoding import Encoding

    if "encoder" in reading or (method and "discretizer" in reading):
        raise click.UsageError("Say how to cut with --method alone.")
    suffix = Path(output or "").suffix.lower()
    if output and suffix not in (".fastbin", ".json"):
        check_name(output)
    if plot:
        pictures.check(plot)
    check_targets(input, output, plot)
    cutter = reading.pop("discretizer", None) or make_discretizer(method or "mdlp")
    if "n_jobs" in cutter.get_params():
        cutter.set_params(n_jobs=run.n_jobs)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: run.note(f"warning: {message}")
        bits, _ = load_inputs(reading | {"discretizer": cutter}, input)
    encoding = None if bits.encoding is None else Encoding.from_json(bits.encoding)
    rules = encoding.rules if encoding else []
    cuts = {rule.name: rule.cuts for rule in rules if rule.cuts is not None}
    if encoding is None or not cuts:
        raise FastbinError(f"{input} has no numeric column to cut; declare some with --numeric")
    if suffix == ".fastbin":
        bits.save(str(output))
    elif suffix == ".json":
        from fastbin.io.saving import save_encoding

        save_encoding(encoding.to_json(), str(output))
    elif output:
        _write_table(output, bits, encoding.id, encoding.label, cuts)
    run.summary.update(rows=len(bits), cuts={str(k): v for k, v in cuts.items()}, output=output)
    lines = [(str(name), len(own) + 1, _listed(own)) for name, own in cuts.items()]
    click.echo(
        format_table(["column", "intervals", "cuts"], lines), err=bool(output and run.as_json)
    )
    if plot:
        from fastbin.plot.cuts import draw_cuts

        save_figure(draw_cuts(load(input, **reading), cuts), plot)


def _listed(cuts: tuple[float, ...]) -> str:
    more = ", ... (--json lists all)" * (len(cuts) > _CUTS_SHOWN)
    return (", ".join(repr(cut).removesuffix(".0") for cut in cuts[:_CUTS_SHOWN]) or "none") + more


def _write_table(path: str, bits: "BitMatrix", id: Any, label: Any, cuts: dict[Any, Any]) -> None:
    """A cut column holds its interval from 0, and any other its level. Missing cells are empty."""
    import numpy as np

    from fastbin.bits.levels import group_values
    from fastbin.io.results import Picked, write_table

    columns: list[tuple[Any, Any]] = []
    if bits.ids is not None:
        columns.append((id or "id", Picked(bits.ids, np.arange(len(bits)))))
    for group in bits.groups or ():
        ranks = np.nan_to_num(group_values(bits, group), nan=-1).astype(np.int64)
        levels = None if group.name in cuts else np.array(list(map(str, group.levels)), "T")
        columns.append((group.name, Picked(levels, ranks)))
    if bits.labels is not None:
        columns.append((label, bits.labels))
    write_table(path, [name for name, _ in columns], [[values for _, values in columns]])
