"""Compiler options, in one place. Nothing uses fastmath or Numba's own threads."""

import uuid
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.ccallback import CFunc

from fastbin.kernels.cache import DiskCache

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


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
