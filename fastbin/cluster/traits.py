"""What sets a cluster apart: the columns on which it differs most from the other clustered rows."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.groups import Group
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.rows import chunks
from fastbin.cluster.space import Space

_LOWER_EDGE = re.compile(r"\[([-+.\de]+), (?:[-+.\de]+|inf)\)")  # Of a level made by a discretiser.


class Trait(NamedTuple):
    """Something that is true of a cluster more often than of the rest."""

    column: Any
    text: str
    """As in "fever", "no fever", "sex = F", "size ≥ large" or "high age"."""
    inside: float
    """The share of the cluster's answers for which it is true, or a numeric column's mean."""
    outside: float
    """The same among the other clusters' rows."""
    score: float
    """From 0 to 1: the gap in shares, or in means over two standard deviations, times the share
    of the cluster that answered."""
    numeric: bool
    line: int
    """The bit or numeric column, as numbered in `BitMatrix.to_numpy()`."""
    raised: bool
    """Whether that column is higher in the cluster, not lower."""

    @property
    def contrast(self) -> str:
        shown = "{:.4g}" if self.numeric else "{:.0%}"
        return " vs ".join(shown.format(v) for v in (self.inside, self.outside) if v == v)

    def __str__(self) -> str:
        return f"{self.text} ({self.contrast})"


def sums_by_cluster(
    bits: BitMatrix, members: list[np.ndarray], n_jobs: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Per cluster, each column's sum and number of answers. A few clusters are held at a time."""
    for part in chunks(len(members), 4 * bits.shape[1]):
        some = members[part]
        labels = np.repeat(np.arange(len(some)), [len(rows) for rows in some])
        rows = bits[np.concatenate(some)]
        space = Space(rows, np.ones(bits.shape[1]), len(some), n_jobs=n_jobs)
        sums, answers = space.sums(space.count(labels, len(some)), len(some), labels)
        yield from zip(np.ascontiguousarray(sums.T), np.ascontiguousarray(answers.T))


def _describe(group: Group, step: int, raised: bool) -> str:
    name, levels = group.name, group.levels
    if group.kind == "numeric":
        return f"{'high' if raised else 'low'} {name}"
    if group.kind == "asymmetric" or not levels:
        return str(name) if raised else f"no {name}"
    if group.kind == "nominal":
        return f"{name} {'=' if raised else '≠'} {levels[step]}"
    rank = min(step + raised, len(levels) - 1)
    above = str(levels[min(step + 1, len(levels) - 1)])
    if group.kind == "ordinal" and (cut := _LOWER_EDGE.fullmatch(above)):
        return f"{name} {'≥' if raised else '<'} {cut[1]}"
    at_end = group.kind == "symmetric" or rank in (0, len(levels) - 1)
    return f"{name} {'=' if at_end else '≥' if raised else '≤'} {levels[rank]}"


class Background:
    """The clustered rows as a whole, against which each cluster is described."""

    def __init__(self, bits: BitMatrix, clustered: np.ndarray, n_jobs: int | None) -> None:
        self.bits = bits
        self.sums, self.answers = next(sums_by_cluster(bits, [clustered], n_jobs))
        self.units, self.owners = np.ones(bits.shape[1]), np.arange(bits.shape[1])
        self.nominal = np.zeros(bits.shape[1], bool)
        if bits.numbers is not None:
            means = self.sums[bits.n_bits :] / np.maximum(self.answers[bits.n_bits :], 1)
            squares = np.nansum((bits.numbers[clustered] - means) ** 2, axis=0)
            spread = np.sqrt(squares / np.maximum(self.answers[bits.n_bits :], 1))
            self.units[bits.n_bits :] = np.where(spread > 1e-12 * abs(means), 2 * spread, np.inf)
        for at, group in enumerate(bits.groups or ()):
            lines = slice(group.start, group.stop)
            self.owners[bits.n_bits + group.start if group.kind == "numeric" else lines] = at
            self.nominal[lines] |= group.kind == "nominal"

    def _group(self, line: int) -> Group:
        if self.bits.groups:
            return self.bits.groups[self.owners[line]]
        name = line if self.bits.columns is None else self.bits.columns[line]
        return Group(name, "asymmetric" if line < self.bits.n_bits else "numeric", line, line + 1)

    def traits(self, sums: np.ndarray, answers: np.ndarray, size: int, top: int) -> list[Trait]:
        """The `top` most telling columns of the cluster that has these sums."""
        with np.errstate(invalid="ignore", divide="ignore"):
            inside, outside = sums / answers, (self.sums - sums) / (self.answers - answers)
        # With nothing to compare with, a cluster is described by what it has.
        usual = np.where(np.arange(len(sums)) < self.bits.n_bits, 0, inside)
        gaps = (inside - (outside if (self.answers > answers).any() else usual)) / self.units
        scores = np.nan_to_num(np.minimum(abs(gaps), 1) * (answers / size))
        # "Not red" says less than "green" does, so it has to be clearly more telling.
        ranks = scores * np.where(gaps > 0, 1, np.where(self.nominal, 0.5, 1 - 1e-9))
        lines = np.flatnonzero(ranks > ranks.max(initial=0) / 8)  # Far behind the best is chance.
        if not self.bits.groups and len(lines) > top:
            lines = lines[ranks[lines] >= np.partition(ranks[lines], -top)[-top]]
        found: dict[int, Trait] = {}
        for line in lines[np.argsort(-ranks[lines], kind="stable")].tolist():
            if len(found) == top:
                break
            if self.owners[line] in found:
                continue
            group, raised = self._group(line), bool(gaps[line] > 0)
            numeric, values = group.kind == "numeric", np.array([inside[line], outside[line]])
            unnamed = self.bits.columns is None and not self.bits.groups
            named = group._replace(name=f"column {line}") if unnamed else group
            text = _describe(named, line - group.start, raised)
            within, without = (values if numeric or raised else 1 - values).tolist()
            found[self.owners[line]] = Trait(
                group.name, text, within, without, float(scores[line]), numeric, line, raised
            )
        return sorted(found.values(), key=lambda trait: -round(trait.score, 9))
