"""What this process may use: cores and memory."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from numbers import Integral
from pathlib import Path

from fastbin.errors import FastbinError, TooLargeError

_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of all above it, in either version."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                for group in (Path(path), *Path(path).parents):
                    yield Path(f"{_CGROUPS}/{controllers}{group}")


def _limits(controller: str, *layouts: tuple[str, ...]) -> Iterator[list[int]]:
    """The numbers in each group's files. A layout is the files of one cgroup version."""
    for group, names in product(_cgroups(controller), layouts):
        with suppress(OSError, ValueError):  # A file is absent, or says "max".
            yield [int(word) for name in names for word in (group / name).read_text().split()]


@cache
def _quota() -> float:
    """In cores. Cached, since reading it costs more than a small call."""
    found = _limits("cpu", ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min((-(-time // period) for time, period in found if time > 0), default=math.inf)


def check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise FastbinError(f"n_jobs is a number of threads, or -1 for every core, not {n_jobs!r}")


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that affinity and the cgroup quota allow; -2, all but one."""
    check_n_jobs(n_jobs)
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min(cores or 1, _quota())) + 1 + (n_jobs or -1))


def available_memory() -> int:
    """Bytes that can still be allocated, within any cgroup limit."""
    import psutil

    limits = _limits("memory", ("memory.max",), ("memory.limit_in_bytes",))
    taken = resident_memory()
    return max(0, min([psutil.virtual_memory().available, *(most - taken for (most,) in limits)]))


def format_size(n_bytes: float) -> str:
    power = min(5, (len(str(int(n_bytes))) - 1) // 3)
    return f"{n_bytes / 1000**power:,.1f} {('bytes', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def parse_size(size: int | float | str) -> int:
    """A memory bound in bytes, from a number or from text.

    >>> parse_size("2GB"), parse_size("512 MiB")
    (2000000000, 536870912)
    """
    found = re.fullmatch(
        r"\s*(\d+\.?\d*(?:e\+?\d\d?)?)\s*(?:([kmgt])(i?))?b?\s*", str(size).lower()
    )
    if not found:
        raise FastbinError(f"cannot read the memory bound {size!r}; write as in 2GB or 512MiB")
    base, power = 1024 if found[3] else 1000, " kmgt".index(found[2] or " ")
    if (n_bytes := int(float(found[1]) * base**power)) < 10**6:
        raise FastbinError(f"a memory bound of {size} is under 1 MB; write as in 2GB or 512MiB")
    return n_bytes


def require_memory(n_bytes: int, what: str, ways_out: str) -> None:
    """Raise before the work if `what` cannot fit."""
    if n_bytes > 1 << 26 and n_bytes > (free := available_memory()):
        raise TooLargeError(
            f"{what} needs {format_size(n_bytes)}, but {format_size(free)} of memory is free; "
            + ways_out
        )


def resident_memory() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def peak_memory() -> int:
    """The most that this process has had resident, in bytes."""
    with suppress(OSError):  # On Linux, getrusage would count the parent's peak before exec too.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    import psutil

    usage = psutil.Process().memory_info()
    return int(getattr(usage, "peak_wset", usage.rss))
