"""Clustering as scikit-learn estimators, with validity scores and cluster profiles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use, so that one method never pays for another's libraries.
_HOMES = {
    "IncompleteRowsWarning": "answers",
}

__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from fastbin.cluster.answers import IncompleteRowsWarning as IncompleteRowsWarning


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastbin.cluster' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastbin.cluster.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
