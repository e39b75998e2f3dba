"""`fastbin measures`."""

import click

from fastbin.cli.terminal import print_table


@click.command()
@click.argument("name", required=False)
def measures(name: str | None) -> None:
    """List the coefficients, or describe the one that NAME means.

    a counts the columns that are 1 in both rows, b and c those that are 1 in only the first or
    only the second, and d those that are 0 in both.
    """
    from fastbin.measures import catalogue, measure

    described = [
        {
            "name": entry.name,
            "gives": "distance" if entry.gap else "both" if entry.has_distance else "similarity",
            "range": "{:g} to {:g}".format(*entry.range),
            "0-0 counts": "yes" if entry.counts_absences else "no",
            "formula": entry.formula,
            "about": entry.summary.partition("\n")[0],
            "parameters": ",".join(f"{key}={value:g}" for key, value in entry.defaults.items()),
            "also called": ", ".join(entry.aliases),
            "SciPy": entry.scipy,
            "R": entry.r,
            "RDKit": entry.rdkit,
        }
        for entry in (catalogue() if name is None else [measure(name).coefficient])
    ]
    if name is None:
        print_table(list(described[0])[:5], [list(facts.values())[:5] for facts in described])
    else:
        print_table(None, [(title, fact) for title, fact in described[0].items() if fact])
