"""Exact, fast comparison, search and clustering of yes/no data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use: Numba and scikit-learn take most of a second to load.
_HOMES = {
    "BitMatrix": "bits.matrix",
    "pack": "bits.packing",
    "FastbinError": "errors",
}
_SUBMODULES = ("cluster", "discretize", "errors", "plot")

__version__ = "0.1.0"
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix as BitMatrix
    from fastbin.bits.packing import pack as pack
    from fastbin.errors import FastbinError as FastbinError


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"fastbin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastbin' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastbin.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
