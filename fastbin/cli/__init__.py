"""The `fastbin` command: thin shells over the public API, a module per command."""

import io
import os
import sys
from contextlib import redirect_stderr
from importlib import import_module
from typing import Any

import click

from fastbin import __version__
from fastbin.cli.signals import stopping_promptly
from fastbin.errors import DISK_FULL, BusyError, TooLargeError
from fastbin.spelling import as_flags

# name: "module:function" in this package. Only the command that runs is imported.
COMMANDS = {
    "matrix": "matrix:matrix",
    "knn": "search:knn",
    "within": "search:within",
    "cluster": "cluster:cluster",
    "discretize": "discretize:discretize",
    "pack": "pack:pack",
    "info": "info:info",
    "compare": "compare:compare",
    "measures": "measures:measures",
    "warmup": "warmup:warmup",
}

NO_ROOM, BUSY, CLOSED_PIPE = 3, 75, 141  # Exit codes. 75 is EX_TEMPFAIL, and 141 as for SIGPIPE.


class Failure(click.ClickException):
    """An error as the user sees it: one line on standard error."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        from fastbin.cli.terminal import printable

        super().__init__(printable(" ".join(message.splitlines())))
        self.exit_code = exit_code  # type: ignore[misc]


def _discard(stream: Any) -> None:
    """Python would otherwise fail as it flushes the stream on the way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Log:
    """Standard error. A log that is closed or on a full disk is no reason for the work to fail."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream or io.StringIO()

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _discard(self._stream)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, function = COMMANDS[cmd_name].split(":")
        return getattr(import_module(f"fastbin.cli.{module}"), function)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_promptly(), as_flags(), redirect_stderr(_Log(sys.stderr)):
                result = super().invoke(ctx)
                if sys.stdout is not None:
                    sys.stdout.flush()
                return result
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            raise Failure(f"{error.format_message()} See '{command} --help'.", 2) from None
        except BrokenPipeError:
            _discard(sys.stdout)
            sys.exit(CLOSED_PIPE)
        except OSError as error:
            named = error.filename and error.strerror
            message = f"{error.filename}: {error.strerror}" if named else str(error)
            raise Failure(message, NO_ROOM if error.errno in DISK_FULL else 1) from None
        except MemoryError as error:
            raise Failure(f"out of memory. {error}", NO_ROOM) from None
        except (ValueError, TypeError) as error:
            codes: dict[type, int] = {TooLargeError: NO_ROOM, BusyError: BUSY}
            raise Failure(str(error), codes.get(type(error), 1)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastbin")
def main() -> None:
    """Compare, search and cluster yes/no data."""
