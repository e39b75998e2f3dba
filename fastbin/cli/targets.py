"""The files that a command is to write."""

import os
from pathlib import Path
from typing import Any

import click


def check_targets(input: str, *paths: str | None) -> None:
    """Refuse, before the work, a file that cannot be written or would replace another in use."""
    from fastbin.jobs.mapped import refuse_inputs, same_file

    outputs = [path for path in paths if path is not None]
    for at, path in enumerate(outputs):
        if not path:
            raise click.UsageError("The name of an output is empty.")
        refuse_inputs(path, input)
        if any(same_file(path, other) for other in outputs[:at]):
            raise click.UsageError(f"{path} is also another output; name another file.")
        real = os.path.realpath(path)
        if os.path.isdir(real) or not os.access(os.path.dirname(real), os.W_OK):
            raise click.UsageError(f"Cannot write {path}; name a file in a folder that exists.")


def save_figure(figure: Any, path: str) -> None:
    from fastbin.io.atomic import replacing

    with replacing(path) as unfinished:
        figure.savefig(unfinished, format=Path(path).suffix[1:].lower(), dpi=120)
