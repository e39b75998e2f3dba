"""`fastbin knn` and `fastbin within`."""

from collections.abc import Callable
from typing import Any

import click

from fastbin.cli.batch import Batch, batch_options


def _search_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = batch_options("A .csv or .parquet file. The default is CSV on standard output.")(
        command
    )
    for option in (
        click.option("--max-distance", type=float, metavar="D", help="Only matches this near."),
        click.option("--min-similarity", type=float, metavar="S", help="Only matches this alike."),
        click.option("--queries", metavar="FILE", help="Search for these rows, not INPUT's own."),
        click.argument("input"),
    ):
        command = option(command)
    return command


@click.command()
@click.option("-k", type=click.IntRange(1), metavar="K", help="Neighbours per row.  [default: 10]")
@click.option("--keep-unrelated", is_flag=True, help="Keep matches that have nothing in common.")
@_search_options
def knn(k: int | None, keep_unrelated: bool, **given: Any) -> None:
    """Find the K nearest rows of INPUT to each row, nearest first.

    Under a measure of shared presences, such as Jaccard, matches that share none are left out.
    With -o, running the same command again carries on from where a run was stopped.
    """
    _search(lambda candidates: k or max(1, min(10, candidates)), not keep_unrelated, **given)


@click.command()
@_search_options
def within(**given: Any) -> None:
    """Find every pair within a threshold, sorted by query and match.

    With -o, running the same command again carries on from where a run was stopped.
    """
    if given["min_similarity"] is None and given["max_distance"] is None:
        raise click.UsageError("Give --min-similarity or --max-distance.")
    _search(None, False, **given)


def _search(
    choose_k: Callable[[int], int] | None,
    only_sharing: bool,
    input: str,
    queries: str | None,
    min_similarity: float | None,
    max_distance: float | None,
    batch: Batch,
) -> None:
    if min_similarity is not None and max_distance is not None:
        raise click.UsageError("Give --min-similarity or --max-distance, not both.")
    from fastbin.engine.collect import Reach
    from fastbin.io.results import check_name
    from fastbin.jobs.searches import write_pairs
    from fastbin.search import check_k

    if batch.path:
        check_name(batch.path)
    problem, same = batch.pose(input, queries, other_first=True), queries is None
    reach = Reach.of(problem.measure, max_distance, min_similarity)
    k = check_k(problem, choose_k(len(problem.y) - same), same) if choose_k else None
    only_sharing &= problem.measure.presence_only
    with batch.settings() as settings:
        count = write_pairs(problem, reach, k, same, batch.target, settings, only_sharing)
    batch.run.summary["pairs"] = count
    if batch.path:
        batch.run.note(f"wrote {count:,} pairs under {problem.measure.name} to {batch.path}")
