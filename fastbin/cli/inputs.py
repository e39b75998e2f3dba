"""The options that say how to read an input, shared by every command.

@click.command()
@click.argument("input")
@click.argument("other", required=False)
@input_options
def matrix(input, other, reading):
    x, y = load_inputs(reading, input, other)
"""

import re
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from fastbin.cli.terminal import printable

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix

Reading = dict[str, Any]
"""The input options that were given, as keywords of `fastbin.load`."""

FORMATS = ("table", "baskets", "pairs", "parquet", "xlsx", "npy", "npz", "mtx", "fps", "fastbin")
DISCRETIZERS = ("discernibility", "chimerge", "chi2", "mdlp", "uniform", "quantile")


def _assignments(ctx: Any, parameter: Any, given: tuple[str, ...]) -> dict[str | None, list[str]]:
    """COLUMNS=VALUES options as {columns: values}. Bare values go under None."""
    found: dict[str | None, list[str]] = {}
    for text in given:
        *columns, values = re.split(r"(?<!\\)=", text, maxsplit=1)
        if not columns and parameter.name == "ordinal":
            found[text] = []
        else:
            key = _unescaped(columns[0]) if columns else None
            found.setdefault(key, []).extend(map(_unescaped, re.split(r"(?<!\\),", values)))
    return found


def _unescaped(text: str) -> str:
    return re.sub(r"\\([,=])", r"\1", text)


def _weights(ctx: Any, parameter: Any, given: tuple[str, ...]) -> dict[str, float]:
    weights = {}
    for text in given:
        for pair in text.split(",") if text.count("=") > 1 else [text]:
            columns, _, weight = pair.rpartition("=")
            if not columns:
                raise click.BadParameter(f"write COLUMN=WEIGHT, not {pair!r}.")
            weights[columns] = click.FLOAT(weight, parameter, ctx)
    return weights


def _columns(help: str) -> dict[str, Any]:
    return {"metavar": "COLUMNS", "multiple": True, "help": help}


def _values(metavar: str, help: str, callback: Any = _assignments) -> dict[str, Any]:
    return {"metavar": metavar, "multiple": True, "callback": callback, "help": help}


def _flag(help: str) -> dict[str, Any]:
    return {"is_flag": True, "default": None, "help": help}


_OPTIONS: dict[str, dict[str, Any]] = {
    "--id": {"metavar": "COLUMN", "help": "The column of row ids."},
    "--no-id": _flag("The first column is data, whatever it looks like."),
    "--label": {"metavar": "COLUMN", "help": "A class column, kept out of the distances."},
    "--ignore": _columns("Leave out. COLUMNS are names, positions from 1 or ranges: sex,4,6-9."),
    "--asymmetric": _columns("Yes/no columns where only a shared yes is a match."),
    "--symmetric": _columns("Two-valued columns where both values count alike."),
    "--nominal": _columns("Unordered categories."),
    "--ordinal": _values("COLUMNS[=LOW,...,HIGH]", "Ordered categories."),
    "--numeric": _columns("Measurements."),
    "--present": _values("[COLUMNS=]VALUE", "The value that means yes."),
    "--missing": _values("[COLUMNS=]CODES", "Further codes for a missing value."),
    "--blank": {"type": click.Choice(["absent", "missing"]), "help": "An empty yes/no cell."},
    "--binarize": _flag("Read counts as present when above 0."),
    "--one-hot": _flag("Make a yes/no column of each category."),
    "--fold-case": _flag("Categories that differ only in letter case are the same."),
    "--weights": _values("COLUMNS=WEIGHT", "Column weights; the default is 1.", _weights),
    "--discretize": {
        "metavar": "METHOD[:NAME=VALUE]",
        "help": f"Cut numeric columns into intervals: {', '.join(DISCRETIZERS)}.",
    },
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "--encoder": {"metavar": "FILE", "help": "Reuse the encoding in a .json or .fastbin file."},
    "--format": {
        "type": click.Choice(FORMATS),
        "metavar": "FORMAT",
        "help": f"One of {', '.join(FORMATS)}. The default follows the file's name.",
    },
    "--header/--no-header": {"default": None, "help": "Whether the first row names the columns."},
    "--delimiter": {"metavar": "CHARACTER", "help": "What separates cells: ';', tab, space."},
    "--skip": {"type": click.IntRange(0), "metavar": "N", "help": "Lines to skip at the top."},
    "--footer": {"type": click.IntRange(0), "metavar": "N", "help": "Lines to skip at the end."},
    "--skip-blank-rows": _flag("In a file without ids, blank rows are gaps, not empty answers."),
    "--encoding": {"metavar": "NAME", "help": "The text encoding, if not UTF-8: gbk, utf-16."},
    "--sheet": {"metavar": "NAME", "help": "The sheet of a workbook."},
    "--transpose": _flag("The file's columns are the rows to compare."),
    "--packed": {"type": click.Choice(["little", "big"]), "help": "Bit order of packed .npy rows."},
    "--columns": {"type": click.IntRange(0), "metavar": "N", "help": "Bits in a packed row."},
}


def input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the input options to a command, which receives them as one argument, `reading`."""

    @wraps(command)
    def with_reading(*args: Any, **given: Any) -> Any:
        names = (flag[2:].split("/")[0].replace("-", "_") for flag in _OPTIONS)
        values = {name: given.pop(name) for name in names}
        reading = {name: value for name, value in values.items() if value not in (None, (), {})}
        if reading.pop("no_id", False) and reading.setdefault("id", False) is not False:
            raise click.UsageError("Give --id or --no-id, not both.")
        if "discretize" in reading:
            reading["discretizer"] = make_discretizer(reading.pop("discretize"))
        return command(*args, reading=reading, **given)

    for flag, settings in reversed(_OPTIONS.items()):
        with_reading = click.option(flag, **settings)(with_reading)
    return with_reading


def make_discretizer(text: str) -> Any:
    """The unfitted transformer for "mdlp", "chimerge:alpha=0.1" or "quantile:n_bins=4"."""
    from ast import literal_eval

    method, _, settings = text.partition(":")
    if method.lower() not in DISCRETIZERS:
        raise click.UsageError(f"{method!r} is not one of {', '.join(DISCRETIZERS)}.")
    try:
        pairs = [setting.split("=") for setting in settings.split(",") if setting]
        parameters = {name: literal_eval(value) for name, value in pairs}
    except (ValueError, SyntaxError):
        raise click.UsageError(f"Write {method}:NAME=NUMBER, not {text!r}.") from None
    if method.lower() in ("uniform", "quantile"):
        from sklearn.preprocessing import KBinsDiscretizer

        made = KBinsDiscretizer(encode="ordinal", strategy=method.lower(), subsample=None)
    else:
        from fastbin import discretize

        made = next(
            getattr(discretize, n) for n in dir(discretize) if n.lower() == method.lower()
        )()
    return made.set_params(**parameters)


def load_inputs(
    reading: Reading, path: str, other: str | None = None
) -> tuple["BitMatrix", "BitMatrix | None"]:
    """Load one or two files under one encoding, and show what was guessed on standard error.

    Undiscretised numeric columns are in `.numbers`, named by the last of `.columns`.
    """
    from fastbin.io.loading import load_together

    loaded, summary = load_together([path] if other is None else [path, other], **reading)
    for line in summary:
        click.echo(printable(line), err=True)
    return loaded[0], None if other is None else loaded[1]
