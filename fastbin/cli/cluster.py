"""`fastbin cluster`."""

import re
import sys
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from fastbin.cli import methods, pictures
from fastbin.cli.inputs import Reading, input_options, load_inputs
from fastbin.cli.running import Run, run_options
from fastbin.cli.targets import check_targets
from fastbin.cli.terminal import format_table

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix

_LISTED = 12  # Clusters in the summary.
_COUNT, _SHARE = click.IntRange(1), click.FloatRange(0, 1)


def _counts(ctx: Any, parameter: Any, text: str | None) -> range | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
    if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
        raise click.BadParameter(f"give a number from 1, or a range such as 2-8, not {text!r}.")
    return range(int(found[1]), int(found[2] or found[1]) + 1)


@click.command()
@click.argument("input")
@click.option("--method", required=True, type=click.Choice(list(methods.METHODS), False))
@click.option(
    "-o", "--output", metavar="OUT", help="A .csv or .parquet file; else standard output."
)
@click.option(
    "-k",
    "--clusters",
    "--n-clusters",
    "k",
    metavar="N",
    callback=_counts,
    help="How many clusters. mixture and gmm also take a range, 2-8, and choose by BIC.",
)
@click.option(
    "--max-distance",
    "--eps",
    "--distance-threshold",
    type=click.FloatRange(0),
    help="dbscan, butina: how far a neighbour can be. agnes: where to cut the tree.",
)
@click.option("-m", "--metric", help="dbscan, butina, agnes. The default follows the columns.")
@click.option("--min-samples", type=_COUNT, help="dbscan: rows around a core, itself included.")
@click.option("--reorder", is_flag=True, default=None, help="butina: recount after each cluster.")
@click.option(
    "--linkage",
    type=click.Choice(["average", "single", "complete", "weighted", "ward"]),
    help="agnes. The default is average.",
)
@click.option("--scale/--no-scale", default=None, help="kmeans: divide numbers by their range.")
@click.option("--n-init", type=_COUNT, help="Random starts, of which the best is kept.")
@click.option("--max-iter", type=_COUNT, help="The most rounds in a start.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="For the starts. The default is 0.")
@click.option("--learning-rate", type=float, help="lvq: how far a prototype moves.")
@click.option("--intervals", type=_COUNT, help="clique: grid cells along a column.")
@click.option("--density", type=_SHARE, help="clique: the share of rows that makes a cell dense.")
@click.option("--min-shared", type=_COUNT, help="Columns that a pair needs to have a distance.")
@click.option("--min-answered", type=_SHARE, help="A row that answers less gets -1. Default: 0.5.")
@click.option("--tree", metavar="FILE.nwk", help="agnes: also write the tree, as Newick.")
@click.option("--plot", metavar="FILE.png", help="Also draw the clusters: .png, .svg or .pdf.")
@click.option(
    "--plot-kind",
    "kinds",
    multiple=True,
    type=click.Choice(pictures.KINDS),
    help="A panel of --plot; repeat for more. Default: heatmap, and profiles or dendrogram.",
)
@run_options
@input_options
def cluster(
    input: str,
    method: str,
    output: str | None,
    plot: str | None,
    kinds: tuple[str, ...],
    run: Run,
    reading: Reading,
    **options: Any,
) -> None:
    """Group the rows, and write each one's cluster. -1 is no cluster.

    \b
    fastbin cluster survey.csv --method mixture -k 2-8 -o labels.csv --plot clusters.png
    fastbin cluster molecules.fps --method butina --max-distance 0.3 -o labels.csv
    """
    given = {name: value for name, value in options.items() if value is not None}
    methods.check(method, given)
    if kinds and not plot:
        raise click.UsageError("--plot-kind needs --plot FILE.")
    if "dendrogram" in kinds and method != "agnes":
        raise click.UsageError("Only agnes has a dendrogram.")
    _check_targets(input, output, plot, given.get("tree"))
    bits, _ = load_inputs(reading, input)
    if method == "agnes":  # A threshold alone needs no whole tree, which may not fit.
        drawn = "dendrogram" in kinds or (plot and not kinds and len(bits) <= 2000)
        given["compute_full_tree"] = bool(drawn or "tree" in given)
    with warnings.catch_warnings():
        note_once = cache(run.note)  # Each k of a range would repeat the same warning.
        warnings.showwarning = lambda message, *_, **__: note_once(f"warning: {message}")
        model = methods.fit(method, bits, given, run)
        _write_labels(output, bits, model)
        run.summary.update(method=method, output=output)
        _summarise(bits, model, run)
        if "tree" in given:
            _write_tree(given["tree"], bits, model)
        if plot:
            _plot(plot, kinds, method, bits, model, given, run)


def _check_targets(input: str, output: str | None, plot: str | None, tree: str | None) -> None:
    """Whatever would stop a file being written stops the run before the work."""
    from fastbin.io.results import check_name

    if output:
        check_name(output)
    if plot:
        pictures.check(plot)
    check_targets(input, output, plot, tree)


def _write_labels(output: str | None, bits: "BitMatrix", model: Any) -> None:
    import numpy as np

    from fastbin.io.results import Picked, write_table

    rows = np.arange(len(bits))
    columns = {"id": Picked(bits.ids, rows), "cluster": model.labels_}
    if hasattr(model, "centre_indices_"):
        columns["is_centre"] = np.isin(rows, model.centre_indices_).astype(np.int8)
    write_table(output or sys.stdout.buffer, list(columns), [list(columns.values())])


def _summarise(bits: "BitMatrix", model: Any, run: Run) -> None:
    import numpy as np

    from fastbin.cluster import agreement, profile

    found = profile(bits, model.labels_, top=3, largest=_LISTED, medoids=False, n_jobs=run.n_jobs)
    k, incomplete = found.n_clusters, len(getattr(model, "incomplete_", ()))
    noise, n_rows = found.n_unclustered - incomplete, len(bits)
    run.summary.update(rows=n_rows, clusters=k, noise=noise, incomplete=incomplete)
    left_out = f", {noise:,} noise" * (noise > 0) + f", {incomplete:,} incomplete" * (
        incomplete > 0
    )
    run.note(f"{k:,} cluster{'s' * (k != 1)} in {n_rows:,} row{'s' * (n_rows != 1)}{left_out}")
    rules = [each.description for each in getattr(model, "clusters_", ())]
    lines = [
        (label, size, rules[label] if rules else ", ".join(map(str, traits)))
        for label, size, _, _, traits in found
    ]
    heading = "where" if rules else "most telling (here vs elsewhere)"
    for line in format_table(["cluster", "rows", heading], lines).splitlines() if k else ():
        run.note(line)
    if k > len(found):
        singles = np.count_nonzero(np.bincount(model.labels_ + 1)[1:] == 1)
        run.note(f"and {k - len(found):,} more; clusters of one row: {singles:,}")
    if bits.labels is not None and any(label is not None for label in bits.labels):
        scores = {m: agreement(model.labels_, bits.labels, m) for m in ("rand", "adjusted_rand")}
        run.summary.update(scores)
        run.note("against the classes: Rand {:.3f}, adjusted {:.3f}".format(*scores.values()))


def _write_tree(path: str, bits: "BitMatrix", model: Any) -> None:
    import numpy as np

    from fastbin.cluster import to_newick
    from fastbin.io.atomic import replacing

    ids = np.delete(np.arange(len(bits)) if bits.ids is None else bits.ids, model.incomplete_)
    with replacing(path) as unfinished:
        unfinished.write_text(to_newick(model.linkage_matrix_, ids.tolist()) + "\n", "utf-8")


def _plot(
    path: str,
    kinds: tuple[str, ...],
    method: str,
    bits: "BitMatrix",
    model: Any,
    given: dict[str, Any],
    run: Run,
) -> None:
    second = ["profiles"] * (run.summary["clusters"] > 0)
    if getattr(model, "linkage_matrix_", None) is not None and len(model.linkage_matrix_):
        second = ["dendrogram"]
    elif method == "dbscan" and run.summary["clusters"] < 2 <= len(bits):
        second = ["k-distance"]  # It shows which eps to try next.
    kinds = kinds or ("heatmap", *second)
    pictures.draw(path, kinds, bits, model, given)
