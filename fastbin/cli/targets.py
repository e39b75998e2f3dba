"""The files that a command is to write."""

import os
from pathlib import Path
from typing import Any

import click


def check_targets(input: str, *paths: str | None) -> None:
    """Refuse, before the work, a file that cannot be written or would replace another in use."""
    taken = {os.path.realpath(input)}
    for path in filter(None, paths):
        if (real := os.path.realpath(path)) in taken:
            raise click.UsageError(f"{path} is the input or another output; name another file.")
        if os.path.isdir(real) or not os.access(os.path.dirname(real), os.W_OK):
            raise click.UsageError(f"Cannot write {path}; name a file in a folder that exists.")
        taken.add(real)


def save_figure(figure: Any, path: str) -> None:
    from fastbin.io.atomic import replacing

    with replacing(path) as unfinished:
        figure.savefig(unfinished, format=Path(path).suffix[1:].lower(), dpi=120)
