"""The methods of `fastbin cluster`: which options each takes, and how it is fitted."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from fastbin import cluster
from fastbin.cli.running import Run
from fastbin.errors import FastbinError
from fastbin.spelling import option, some

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix

_STARTS = 10  # One start of k-means often merges two clusters and splits a third.


class Method(NamedTuple):
    make: Callable[..., Any]
    needs: tuple[str, ...]
    """Exactly one of these options."""
    takes: tuple[str, ...]


def _gaussian_mixture(k: int, **options: Any) -> Any:
    from fastbin.cli.gaussian import Gaussians

    return Gaussians(k, **{"n_init": _STARTS} | options)


_PAIRS, _ROUNDS = ("metric", "min_shared", "min_answered"), ("n_init", "max_iter", "seed")
METHODS = {
    "dbscan": Method(
        lambda max_distance, **options: cluster.DBSCAN(max_distance, **options),
        ("max_distance",),
        ("min_samples", *_PAIRS),
    ),
    "butina": Method(
        lambda **options: cluster.Butina(**options), ("max_distance",), ("reorder", *_PAIRS)
    ),
    "agnes": Method(
        lambda k=None, max_distance=None, **options: cluster.AGNES(
            n_clusters=k, distance_threshold=max_distance, **options
        ),
        ("k", "max_distance"),
        ("linkage", "tree", *_PAIRS),
    ),
    "kmeans": Method(
        lambda k, n_init=_STARTS, **options: cluster.KMeans(k, n_init=n_init, **options),
        ("k",),
        ("scale", "min_answered", *_ROUNDS),
    ),
    "kmodes": Method(
        lambda k, **options: cluster.KModes(k, **options), ("k",), ("min_answered", *_ROUNDS)
    ),
    "mixture": Method(
        lambda k, **options: cluster.BernoulliMixture(k, **options),
        ("k",),
        ("min_answered", *_ROUNDS),
    ),
    "gmm": Method(_gaussian_mixture, ("k",), _ROUNDS),
    "lvq": Method(
        lambda k=None, **options: cluster.LVQ(k, **options),
        (),
        ("k", "learning_rate", "max_iter", "seed"),
    ),
    "clique": Method(
        lambda intervals=10, **options: cluster.CLIQUE(intervals, **options),
        (),
        ("intervals", "density"),
    ),
}


def _flag(name: str) -> str:
    spelt = {"k": "-k", "max_distance": "--max-distance (--eps)"}
    return spelt.get(name, "--" + name.replace("_", "-"))


def check(method: str, given: dict[str, Any]) -> None:
    """Refuse an option that the method would ignore, or the lack of one that it needs."""
    _, needs, takes = METHODS[method]
    if unused := [name for name in given if name not in needs + takes]:
        known = ", ".join(map(_flag, needs + takes))
        raise click.UsageError(f"{method} has no use for {_flag(unused[0])}; it takes {known}.")
    if needs and sum(name in given for name in needs) != 1:
        either = "either " * (len(needs) > 1)
        raise click.UsageError(f"{method} needs {either}{' or '.join(map(_flag, needs))}.")
    if len(given.get("k", ())) > 1 and method not in ("mixture", "gmm"):
        raise click.UsageError("Only mixture and gmm can choose among a range of -k.")


def _complete_numbers(bits: "BitMatrix") -> Any:
    import numpy as np

    names = bits.columns or range(bits.shape[1])
    if bits.n_bits or bits.numbers is None:
        others = [group.name for group in bits.groups or () if group.kind != "numeric"]
        raise FastbinError(
            f"gmm takes numeric columns only, not {some(others or names)}; "
            "use --ignore, --numeric or --label on them, or --method mixture"
        )
    if np.isnan(bits.numbers).any():
        row, column = np.argwhere(np.isnan(bits.numbers))[0]
        raise FastbinError(
            f"gmm takes no missing values, but row {row} lacks {names[column]!r}; "
            "drop such rows, or use --method kmeans"
        )
    if len({group.weight for group in bits.groups or ()}) > 1:
        raise FastbinError("gmm has no column weights; drop --weights, or use --method kmeans")
    return bits.numbers


def fit(method: str, bits: "BitMatrix", given: dict[str, Any], run: Run) -> Any:
    """The fitted estimator, with `labels_`. Of a range of -k, the lowest BIC wins."""
    make, _, takes = METHODS[method]
    options = {name: value for name, value in given.items() if name not in ("k", "seed", "tree")}
    if "seed" in takes:
        options["random_state"] = given.get("seed", 0)
    if method == "lvq" and bits.labels is None:
        raise FastbinError(f"lvq learns from classes; name their column: {option('label', 'NAME')}")
    rows = _complete_numbers(bits) if method == "gmm" else bits
    scored = []
    for k in given.get("k", [None]):
        model = make(**options) if k is None else make(k=k, **options)
        shared = {"n_jobs": run.n_jobs, "progress": run.progress}
        model.set_params(**{name: shared[name] for name in shared.keys() & model.get_params()})
        model.fit(rows)
        scored.append((model.bic(rows) if hasattr(model, "bic") else 0, model))
        if len(given.get("k", ())) > 1:
            run.note(f"k = {k}: BIC {scored[-1][0]:,.1f}")
    bic, model = min(scored, key=lambda pair: pair[0])
    if hasattr(model, "bic"):
        run.summary["bic"] = bic
    return model
