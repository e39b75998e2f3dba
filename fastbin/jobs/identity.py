"""A digest of everything that a job's result depends on, so that two jobs are never mixed."""

from collections.abc import Iterator
from itertools import starmap
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from fastbin import __version__
from fastbin.bits.rows import chunks
from fastbin.engine.problem import Problem
from fastbin.jobs.mapped import release
from fastbin.jobs.work import Work
from fastbin.kernels.cache import source_stamp
from fastbin.measures.scorer import compile_formula


def code_stamp() -> str:
    """Units name places in the engine's sorted orders, so only the same code may share them."""
    return f"{__version__} {source_stamp(Work.__module__)[:16]}"


def identify(problem: Problem, options: Any) -> str:
    digest = xxhash.xxh3_128()

    def add(*facts: Any) -> None:
        digest.update(ascii(facts).encode())

    def add_array(array: np.ndarray | None) -> None:
        add(None if array is None else (array.shape, str(array.dtype)))
        if array is None or not array.size:
            return
        texts = array.dtype.kind in "OT"
        for part in chunks(len(array), 64 if texts else 2 * array[:1].size):
            if texts:
                add(array[part].tolist())
            else:
                digest.update(np.ascontiguousarray(array[part]).view(np.uint8).data)
                release(array)

    add(code_stamp(), options, problem.measure, problem.min_shared)
    if not problem.measure.coefficient.built_in:
        for fact in _workings(problem.measure.coefficient.function, set()):
            (add_array if isinstance(fact, np.ndarray) else add)(fact)
        add(_sample_values(problem))
    add_array(problem.weights)
    for side in [problem.x] if problem.x is problem.y else [problem.x, problem.y]:
        add(side.n_bits, side.masked, side.groups)
        for array in (*side.rows, side.numbers, side.ids):
            add_array(array)
    return digest.hexdigest()


def _sample_values(problem: Problem) -> list[Any]:
    """A user's function as compiled, on fixed counts, whatever its values come from.

    The counts are ones that these rows could have, since it may look them up in a table.
    """
    random, width = np.random.default_rng(0), problem.x.n_bits
    counts = random.multinomial(width, random.dirichlet([0.5] * 4, 1000)).astype(float)
    if problem.weights is not None:
        counts *= problem.weights.sum() / max(width, 1)
    return [*starmap(compile_formula(problem.measure.coefficient), counts.tolist())]


def _workings(value: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[Any]:
    """A user's function as Numba sees it: its code, and every value that the code refers to."""
    value = getattr(value, "py_func", value)
    if isinstance(value, CodeType):
        yield value.co_code, value.co_names
        parts = [*value.co_consts]
    elif isinstance(value, FunctionType) and id(value) not in seen:
        seen.add(id(value))
        names = _names(value.__code__)
        parts = [value.__code__, value.__defaults__, *map(value.__globals__.get, names)]
        parts += [cell.cell_contents for cell in value.__closure__ or ()]
    elif isinstance(value, ModuleType):  # It may hold the next module of a dotted name.
        parts = [] if (value, names) in seen else [*map(vars(value).get, names)]
        seen.add((value, names))
    elif isinstance(value, tuple):
        parts = [*value]
    else:
        yield getattr(value, "__qualname__", value)
        return
    for part in parts:
        yield from _workings(part, seen, names)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(inner, code.co_names)
