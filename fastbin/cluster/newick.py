"""A linkage matrix as a Newick tree."""

import re
from typing import Any

import numpy as np

from fastbin.errors import FastbinError

_PLAIN = re.compile(r"[A-Za-z0-9.+-]+")  # A bare underscore would be read as a space.


def _name(text: str) -> str:
    text = " ".join(text.splitlines())
    return text if _PLAIN.fullmatch(text) else "'" + text.replace("'", "''") + "'"


def to_newick(tree: Any, ids: Any = None) -> str:
    """The text of a SciPy linkage matrix. A branch is as long as the gap between its two heights.

    >>> to_newick([[0, 2, 0.25, 2], [1, 3, 0.75, 3]], ["Tom", "Jerry", "Mary Ann"])
    "(Jerry:0.75,(Tom:0.25,'Mary Ann':0.25):0.5);"
    """
    merges = np.asarray(tree, np.float64).reshape(-1, 4)
    n = len(merges) + 1
    names = list(map(str, range(n) if ids is None else ids))
    if not (all(names) and _PLAIN.fullmatch("".join(names))):
        names = list(map(_name, names))
    if len(names) != n:
        raise FastbinError(f"the tree has {n} leaves, but there are {len(names)} ids")
    children, heights = merges[:, :2].astype(np.int64), np.append(np.zeros(n), merges[:, 2])
    lengths = (merges[:, 2:3] - heights[children]).tolist()
    pairs, pieces = children.tolist(), []
    waiting: list[int | str] = [";", 2 * n - 2]  # Not recursion: a chain can be n deep.
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node < n:
            pieces.append(names[node])
        else:
            (left, right), (to_left, to_right) = pairs[node - n], lengths[node - n]
            waiting += [f":{to_right:.15g})", right, f":{to_left:.15g},", left, "("]
    return "".join(pieces)
