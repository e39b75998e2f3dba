"""`fastbin compare`."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from fastbin.cli.inputs import Reading, input_options, load_inputs
from fastbin.cli.terminal import print_table, printable
from fastbin.errors import FastbinError
from fastbin.spelling import option, some

if TYPE_CHECKING:
    from fastbin.bits.groups import Group
    from fastbin.bits.matrix import BitMatrix

_MAIN = ("jaccard", "dice", "cosine", "matching", "rogerstanimoto", "phi")
_LISTED = 30


@click.command()
@click.argument("input")
@click.argument("first", metavar="ROW")
@click.argument("second", metavar="ROW")
@click.option("-m", "--metric", multiple=True, help="Show these coefficients, not the main ones.")
@click.option("--all", "in_full", is_flag=True, help=f"List more than {_LISTED} columns a cell.")
@input_options
def compare(
    input: str, first: str, second: str, metric: tuple[str, ...], in_full: bool, reading: Reading
) -> None:
    """Show why two rows are alike: their 2×2 table, the columns behind it, and coefficients.

    ROW is an id or, where there are none, a row number from 0. @N is always row number N.
    """
    bits, _ = load_inputs(reading, input)
    x, y = (bits[_find(bits, name)] for name in (first, second))
    scores = [_score(name, x, y) for name in metric] if metric else _main_scores(x, y)
    _print_counts(x, y, first, second, None if in_full else _LISTED)
    if others := [group for group in bits.groups or () if group.kind != "asymmetric"]:
        rows = [(str(g.name), g.kind, _value(x, g), _value(y, g)) for g in others]
        print_table(["column", "kind", first, second], rows)
        click.echo()
    print_table(["coefficient", "similarity", "distance"], scores)


def _find(bits: "BitMatrix", name: str) -> int:
    ids = [] if bits.ids is None else list(map(str, bits.ids.tolist()))
    if len(found := [at for at, id in enumerate(ids) if id == name]) == 1:
        return found[0]
    if found:
        raise FastbinError(
            f"{len(found)} rows have the id {name!r}; give {some(f'@{at}' for at in found)}"
        )
    number = name.removeprefix("@")
    if number.isdecimal() and (number != name or not ids) and int(number) < len(bits):
        return int(number)
    by_id = f"an id, such as {some(ids, 3)}, or " if ids else ""
    raise FastbinError(
        f"there is no row {name!r}; give {by_id}a number from @0 to @{len(bits) - 1}"
    )


def _cells(row: "BitMatrix") -> tuple[set[int], set[int]]:
    """One row's set columns, and its missing ones."""
    _, column, missing = row.cells()
    return set(column[~missing].tolist()), set(column[missing].tolist())


def _print_counts(
    x: "BitMatrix", y: "BitMatrix", first: str, second: str, limit: int | None
) -> None:
    columns: Any = range(x.n_bits)
    if x.groups:
        columns = {g.start: g for g in x.groups if g.kind in ("asymmetric", "symmetric")}
    if not columns:
        return
    (left, left_gaps), (right, right_gaps) = _cells(x), _cells(y)
    gaps = {at for at in left_gaps | right_gaps if at in columns}
    left, right = ({at for at in side - gaps if at in columns} for side in (left, right))
    both, only_left, only_right = left & right, left - right, right - left
    a, b, c = len(both), len(only_left), len(only_right)
    d = len(columns) - len(gaps) - a - b - c
    counts = [(f"{first} 1", a, b, a + b), (f"{first} 0", c, d, c + d)]
    print_table(
        ["", f"{second} 1", f"{second} 0", "sum"], [*counts, ("sum", a + c, b + d, a + b + c + d)]
    )

    def named(cell: Iterable[int], count: int) -> str:
        names = []
        for at in islice(cell, limit):
            name = str(at if x.columns is None else x.columns[at])
            symmetric = x.groups and columns[at].kind == "symmetric" and columns[at].levels[1:]
            names.append(f"{name}={symmetric[0]}" if symmetric else name)
        return ", ".join(names) + (
            f" and {count - len(names):,} more" if count > len(names) else ""
        )

    taken = left | right | gaps
    behind = [
        ("a", "both", named(sorted(both), a)),
        ("b", f"only {first}", named(sorted(only_left), b)),
        ("c", f"only {second}", named(sorted(only_right), c)),
        ("d", "neither", named((at for at in columns if at not in taken), d)),
    ]
    click.echo()
    print_table(None, behind + [("", "missing", named(sorted(gaps), len(gaps)))] * bool(gaps))
    click.echo()


def _value(row: "BitMatrix", group: "Group") -> str:
    if row.numbers is not None and group.kind == "numeric":
        return f"{row.numbers[0, group.start]:.12g}".replace("nan", "missing")
    ones, gaps = _cells(row)
    if group.start in gaps:
        return "missing"
    found = [at - group.start for at in ones if group.start <= at < group.stop]
    return str(group.levels[found[0] if group.kind == "nominal" else len(found)])


def _score(name: str, x: "BitMatrix", y: "BitMatrix") -> tuple[Any, ...]:
    from fastbin import cdist, measure, similarity

    chosen = measure(name)
    alike = similarity(x, y, chosen).item() if chosen.has_similarity else None
    return name, alike, cdist(x, y, chosen).item() if chosen.has_distance else None


def _main_scores(x: "BitMatrix", y: "BitMatrix") -> list[tuple[Any, ...]]:
    """Those of the main coefficients that suit the kinds of column."""
    kinds = {group.kind for group in x.groups or ()} - {"asymmetric"}
    scores = []
    for name in ("gower", *_MAIN) if kinds else _MAIN:
        with suppress(FastbinError):
            scores.append(_score(name, x, y))
    others = [group.name for group in x.groups or () if group.kind != "asymmetric"]
    if 0 < len(others) < len(x.groups or ()):
        click.echo(printable(f"for Jaccard and its kin, add {option('ignore', others)}"), err=True)
    return scores
