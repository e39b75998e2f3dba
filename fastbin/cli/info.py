"""`fastbin info`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from fastbin.cli.inputs import Reading, input_options, load_inputs
from fastbin.cli.terminal import print_table

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix


@click.command()
@click.argument("input")
@click.option("--json", "as_json", is_flag=True, help="Print the facts as JSON.")
@input_options
def info(input: str, as_json: bool, reading: Reading) -> None:
    """Describe a file: its rows, kinds of column, density, gaps and duplicates."""
    bits, _ = load_inputs(reading, input)
    facts = describe(bits)
    if as_json:
        import json

        return click.echo(json.dumps(facts, ensure_ascii=False))
    print_table(None, [(name.replace("_", " "), _shown(value)) for name, value in facts.items()])


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{count:,} {kind}" for kind, count in value.items())
    return (
        f"{value:.4g}"
        if isinstance(value, float)
        else value
        if isinstance(value, str)
        else f"{value:,}"
    )


def describe(bits: "BitMatrix") -> dict[str, Any]:
    """Density and empty rows are about the asymmetric columns, and are left out without any."""
    import numpy as np

    groups = bits.groups or ()
    kinds = Counter(group.kind for group in groups) if groups else {"asymmetric": bits.n_bits}
    facts: dict[str, Any] = {
        "rows": len(bits),
        "columns": sum(kinds.values()),
        "kinds": dict(kinds),
    }
    asymmetric = [group.start for group in groups if group.kind == "asymmetric"] if groups else None
    present, unanswered = _count_by_row(bits, asymmetric)
    gaps = unanswered
    if groups:
        gaps = _count_by_row(bits, [g.start for g in groups if g.kind != "numeric"])[1]
    if bits.numbers is not None:
        gaps = gaps + np.isnan(bits.numbers).sum(axis=1)
    if n_answers := len(bits) * kinds.get("asymmetric", 0) - int(unanswered.sum()):
        facts |= {
            "density": int(present.sum()) / n_answers,
            "empty_rows": int(((present == 0) & (unanswered < kinds["asymmetric"])).sum()),
        }
    facts |= {"missing_values": int(gaps.sum()), "rows_with_missing": int((gaps > 0).sum())}
    facts["duplicate_rows"] = len(bits) - _count_distinct(bits)
    if bits.ids is not None:
        facts["repeated_ids"] = len(bits) - len(set(bits.ids.tolist()))
    if bits.labels is not None:
        facts["classes"] = len(set(bits.labels.tolist()) - {None})
    return facts | ({"fingerprint": bits.fingerprint} if bits.fingerprint else {})


def _count_by_row(bits: "BitMatrix", columns: list[int] | None) -> tuple[Any, Any]:
    """How many of these bit columns, or of all, are set in each row, and how many are missing."""
    import numpy as np

    from fastbin.bits.rows import chunks, is_listed, pack_flags

    if is_listed(bits.rows):
        row, column, missing = bits.cells()
        kept = True if columns is None else np.isin(column, columns)
        ones, gaps = (np.bincount(row[kept & f], minlength=len(bits)) for f in (~missing, missing))
        return ones, gaps
    chosen = np.zeros(bits.n_bits, bool)
    chosen[slice(None) if columns is None else columns] = True
    counts, mask = np.zeros((2, len(bits)), np.int64), pack_flags(chosen)
    for count, words in zip(counts, (bits.words, bits.missing)):
        for part in chunks(len(bits), len(mask)) if words is not None else ():
            count[part] = np.bitwise_count(words[part] & mask).sum(axis=1)  # type: ignore[index]
    return counts[0], counts[1]


def _count_distinct(bits: "BitMatrix") -> int:
    import numpy as np

    from fastbin.bits.rows import is_listed

    words, starts, items = bits.rows
    if is_listed(bits.rows):
        keys = [items[start:stop].tobytes() for start, stop in zip(starts, starts[1:])]
    else:
        keys = [row.tobytes() for row in words]
    if bits.numbers is not None:
        numbers = np.where(np.isnan(bits.numbers), np.nan, bits.numbers + 0.0)  # one NaN, one zero
        keys = [key + row.tobytes() for key, row in zip(keys, numbers)]
    return len(set(keys))
