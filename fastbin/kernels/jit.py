"""Compiler options, in one place. Nothing uses fastmath or Numba's own threads."""

import uuid
from collections.abc import Callable
from functools import wraps
from typing import Any

from numba import njit, typeof
from numba.core.ccallback import CFunc

from fastbin.kernels.cache import DiskCache

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
CHECK_TYPES = False  # The tests set it, to hold the callers of a `prompt_driver` to its contract.


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = njit(nogil=True, **_OPTIONS, **options)(function)
    compiled._cache = DiskCache(function)
    return compiled


def driver(function: Callable[..., Any]) -> Any:
    """A kernel that cannot allocate, and so counts no references.

    Each count is an atomic instruction. Between streamed stores they took half a matrix's time.
    """
    return kernel(function, _nrt=False)


def prompt_driver(function: Callable[..., Any]) -> Any:
    """A driver whose argument types all follow from the dtype of the last.

    They are worked out once per dtype, which for nested tuples takes a call from 9 µs to 1.
    """
    compiled = driver(function)
    entries: dict[Any, Any] = {}

    @wraps(function)
    def enter(*args: Any) -> Any:
        if (known := entries.get(args[-1].dtype)) is None:
            kinds = tuple(map(typeof, args))
            known = entries[args[-1].dtype] = kinds, compiled.compile(kinds)
        assert not CHECK_TYPES or tuple(map(typeof, args)) == known[0]
        return known[1](*args)

    return enter


def _piece(function: Callable[..., Any], forceinline: bool) -> Any:
    # The linker keeps one function per name. Numba tells closures apart only by a counter, which
    # restarts in each process, so kernels from the disk cache could run each other's pieces.
    function.__qualname__ += f"_{uuid.uuid4().hex}"
    return njit(forceinline=forceinline, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a piece of a kernel into its callers. It cannot allocate."""
    return _piece(function, True)


def routine(function: Callable[..., Any]) -> Any:
    """Like `inline`, for a piece that is large enough to be worth a call."""
    return _piece(function, False)


def pointer(function: Callable[..., Any], signature: Any, cached: bool) -> Any:
    """Compile a function that kernels call through its `address`, so that they need not know it."""
    options = {"error_model": "numpy", "_nrt": False}
    compiled = CFunc(function, (signature.args, signature.return_type), {}, options)
    if cached:
        compiled._cache = DiskCache(function)
    compiled.compile()
    return compiled
