"""The pytest-benchmark session: each case is checked against its peer, then timed beside it."""

import ctypes
import gc
import importlib
import os
import pkgutil
import sys
import time
import timeit
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from bench import cases
from bench.registry import CASES

for module in pkgutil.iter_modules(cases.__path__):
    importlib.import_module(f"bench.cases.{module.name}")

SECONDS = 0.4  # Spent on repeating each side. The best round counts.


def once(function):
    start = time.perf_counter()
    answer = function()
    return answer, time.perf_counter() - start


def rounds(seconds):
    return max(1 if seconds > 0.3 else 3, min(200, int(SECONDS / seconds)))


def _status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def with_peak(case, function):
    """The function's result and, if the case bounds it, how far it raised resident memory."""
    if not case.max_memory or sys.platform != "linux":
        return function(), None
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    return function(), _status("VmHWM") - before


def chosen():
    words = os.environ.get("FASTBIN_BENCH_WORDS", "").lower().split("|")
    full = os.environ.get("FASTBIN_BENCH_FULL") or any(words)
    named = {f"{case.section}: {case.title}": case for case in CASES if full or case.quick}
    return [
        pytest.param(case, id=name)
        for name, case in named.items()
        if any(word in name.lower() for word in words)
    ]


@pytest.mark.parametrize("case", chosen())
def test_case(benchmark, case):
    benchmark.group = case.section
    match = case.make()
    (answer, seconds), memory = with_peak(
        case, partial(once, partial(benchmark.pedantic, match.ours))
    )
    peers = {}
    for name, peer in match.peers.items():
        if isinstance(peer, float):
            peers[name] = peer
            continue
        theirs, taken = once(peer)
        if match.check and not peers:
            match.check(answer, theirs)
        del theirs
        again = timeit.repeat(peer, number=1, repeat=rounds(taken)) if taken < 2 else []
        peers[name] = min([taken, *again]) * match.peer_scale
    del answer
    time.sleep(0.15)  # A peer's OpenMP or BLAS threads spin for a while after its call.

    if seconds < 15:  # The first round may have been spent compiling.
        seconds, memory = with_peak(case, lambda: once(match.ours)[1])
        again = timeit.repeat(match.ours, number=1, repeat=rounds(seconds)) if seconds < 2 else []
        for taken in (seconds, *again):
            benchmark.stats.update(taken)

    floor = match.floor and min(timeit.repeat(match.floor, number=1, repeat=9))
    benchmark.extra_info.update(
        floor=floor,
        title=case.title,
        peers=peers,
        sampled=match.peer_scale != 1,
        at_least=case.at_least,
        pairs=match.pairs,
        memory=memory,
        max_memory=case.max_memory,
    )
