"""Options in error messages, spelt ready to paste: as keywords in Python, as flags in the CLI."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


@contextmanager
def as_flags() -> Iterator[None]:
    token = ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        ON_COMMAND_LINE.reset(token)


def flag(name: str) -> str:
    """An option's name alone."""
    if not ON_COMMAND_LINE.get():
        return name
    return "--discretize" if name == "discretizer" else "--" + name.replace("_", "-")


def option(name: str, value: Any = True) -> str:
    """One option with its value.

    >>> option("ignore", ["sex", "age"])
    "ignore=['sex', 'age']"
    >>> with as_flags():
    ...     option("ignore", ["sex", "age"]), option("one_hot")
    ('--ignore sex,age', '--one-hot')
    """
    if not ON_COMMAND_LINE.get():
        return f"{name}={value!r}"
    if isinstance(value, bool):
        return flag(name) if value else f"--no{flag(name)[1:]}"
    if isinstance(value, Mapping):
        texts = (f"{_escaped(key, '=')}={_escaped(item, ',')}" for key, item in value.items())
        return " ".join(_quoted(name, text) for text in texts)
    if name in ("present", "missing"):
        return _quoted(name, _escaped(value, ",="))
    if isinstance(value, list) and len(value) > 1 and any("," in str(item) for item in value):
        return " ".join(option(name, item) for item in value)
    return _quoted(name, _escaped(value, ""))


def _quoted(name: str, text: str) -> str:
    plain = "".join(filter(str.isascii, text))  # shlex would quote any Chinese name
    is_safe = text and shlex.quote("x" + plain)[0] == "x"
    return f"{flag(name)} {text if is_safe else shlex.quote(text)}"


def _escaped(value: Any, marks: str) -> str:
    """Values joined by commas, with a backslash before each of the `marks` inside one."""
    escapes = {ord(mark): "\\" + mark for mark in marks}
    return ",".join(
        str(v).translate(escapes) for v in (value if isinstance(value, list) else [value])
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(values: Iterable[Any], limit: int = 5) -> str:
    """The first few values, quoted and cut short, for a message."""
    shown = [repr(value) for value in islice(values, limit + 1)]
    cut = [text if len(text) <= 60 else text[:57] + "..." for text in shown[:limit]]
    return ", ".join(cut) + (", ..." if len(shown) > limit else "")
