"""Rewrite the two tables of docs/discretize.md: python -m bench.discretizers."""

import math
import platform
import re
import timeit
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import CategoricalNB

from fastbin.discretize import MDLP, Chi2, ChiMerge, Discernibility
from fastbin.discretize.counts import count_classes, entropy_terms
from fastbin.discretize.discernibility import merged_cuts

PAGE = Path(__file__).parents[1] / "docs" / "discretize.md"
TRUTHS = [[0.5], [1 / 3, 2 / 3], [0.12, 0.7], [0.2, 0.4, 0.6, 0.8]]


def simulate(n_rows, truth, noise, seed=0, n_columns=4):
    """The first column's interval is the class, but for the share `noise` of the rows."""
    random = np.random.default_rng(seed)
    X, k = random.random((n_rows, n_columns)), len(truth) + 1
    shift = (random.random(n_rows) < noise) * random.integers(1, k, n_rows)
    return X, (np.searchsorted(truth, X[:, 0]) + shift) % k


def misses(cuts, truth):
    """How far each true cut is from the nearest that was found."""
    return abs(np.subtract.outer(cuts, truth)).min(axis=0, initial=np.inf)


def held_out_accuracy(method, X, y):
    right = 0
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = method().fit(X[train], y[train])
        bayes = CategoricalNB().fit(model.transform(X[train]), y[train])
        right += np.count_nonzero(bayes.predict(model.transform(X[test])) == y[test])
    return right / len(y)


def compare_methods():
    truth = TRUTHS[1]
    X, y = simulate(20_000, truth, 0.05)
    tables = {
        "iris": load_iris(return_X_y=True),
        "1,000 rows, no noise": simulate(1000, truth, 0),
        "1,000 rows, 5% noise": simulate(1000, truth, 0.05),
        "1,000 rows, 20% noise": simulate(1000, truth, 0.2),
        "20,000 rows, 5% noise": (X, y),
        "the same, rounded to 0.01": (X.round(2), y),
    }
    yield "Data", "Method", "Intervals per column", "Worst miss", "Held-out accuracy", "Fit, ms"
    for (name, (X, y)), method in product(tables.items(), (Discernibility, ChiMerge, Chi2, MDLP)):
        model = method(n_jobs=1).fit(X, y)
        seconds = min(timeit.Timer(lambda m=model, X=X, y=y: m.fit(X, y)).repeat(5, 1))
        miss = misses(model.cuts_[0], truth).max()
        yield (
            name if method is Discernibility else "",
            method.__name__,
            ", ".join(str(len(cuts) + 1) for cuts in model.cuts_),
            "" if name == "iris" else "no cut" if miss == np.inf else f"{miss:.4f}",
            f"{held_out_accuracy(method, X, y):.1%}",
            f"{1000 * seconds:.1f}",
        )


def compare_defaults():
    sizes = (150, 1000, 8000)
    columns = {
        n: [
            (truth, count_classes(X[:, 0], y.astype(np.int16), len(truth) + 1))
            for truth, noise, seed in product(TRUTHS, (0.05, 0.15), range(10))
            for X, y in [simulate(n, truth, noise, seed, 1)]
        ]
        for n in sizes
    }
    choices = [
        ("smallest first", math.inf, 0.1),
        ("least information first", 0, 0.1),
        ("by size up to 2√n", 2, 0.1),
        ("**by size up to √n / 2**", 0.5, 0.1),
        ("by size up to √n / 2", 0.5, 0.05),
        ("by size up to √n / 2", 0.5, 0.15),
    ]
    yield "Order", "`min_samples`", *(f"{n:,} rows" for n in sizes)
    for name, roots, share in choices:
        cells = []
        for n in sizes:
            found, stray, near = [], [], max(0.01, 5 / n)
            for truth, counts in columns[n]:
                cuts = merged_cuts(counts, entropy_terms(n), math.ceil(share * n), roots * n**0.5)
                found += list(hits := misses(cuts, truth) < near)
                stray.append(len(cuts) - hits.sum())
            cells.append(f"{np.mean(found):.0%} found, {np.mean(stray):.1f} stray")
        yield name, f"{share:.0%}", *cells


def markdown(rows):
    names, *rows = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *rows])


def processor():
    described = Path("/proc/cpuinfo")
    found = described.exists() and re.search(r"model name\s*: (.*)", described.read_text())
    return found[1] if found else platform.processor()


def main():
    warnings.filterwarnings("ignore", ".*but MDLP can")
    blocks = {
        "methods": f"{markdown(compare_methods())}\n\nTimes are for one thread of: {processor()}.",
        "defaults": markdown(compare_defaults()),
    }
    page = PAGE.read_text("utf-8")
    for name, block in blocks.items():
        before, start, rest = page.partition(f"<!-- {name} -->\n")
        page = f"{before}{start}{block}\n{rest[rest.index('<!-- end -->') :]}"
        print(block, end="\n\n")
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
