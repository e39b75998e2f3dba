"""Learning vector quantisation: labelled prototypes, moved one row at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state

from fastbin.bits.matrix import BitMatrix, as_names
from fastbin.bits.numbers import all_numeric, pack_or_keep
from fastbin.bits.rows import frozen
from fastbin.cluster.answers import keep_answered
from fastbin.cluster.centred import Centred
from fastbin.cluster.labelings import read_labels
from fastbin.cluster.points import line_weights
from fastbin.cluster.space import Space
from fastbin.engine.threads import Progress, reporting
from fastbin.errors import FastbinError
from fastbin.kernels.jit import kernel
from fastbin.spelling import flag, some

_BATCH_CELLS = 1 << 17
_SEEDING_ROWS = 1000


class Codebook(NamedTuple):
    prototypes: np.ndarray
    """A prototype per column, so that the loop over them is the inner one and needs no sum."""
    classes: np.ndarray
    weights: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """Per line, the extremes of the first prototypes and of the rows so far."""


@kernel
def _learn(book: Codebook, rows: np.ndarray, codes: np.ndarray, rate: float, fall: float) -> None:
    prototypes, classes, weights, low, high = book
    distances = np.empty(len(classes))
    for row in range(len(rows)):
        distances[:] = 0
        for line in range(len(weights)):
            value, weight = rows[row, line], weights[line]
            if value == value:
                for at in range(len(distances)):
                    distances[at] += weight * (value - prototypes[line, at]) ** 2
        nearest = 0
        for at in range(1, len(distances)):
            nearest = at if distances[at] < distances[nearest] else nearest
        step = (rate - fall * row) * (1 if classes[nearest] == codes[row] else -1)
        for line in range(len(weights)):
            value, old = rows[row, line], prototypes[line, nearest]
            if value == value:
                low[line], high[line] = min(low[line], value), max(high[line], value)
                # Where classes overlap, pushes outnumber pulls and would grow without end.
                reach, new = high[line] - low[line], old + step * (value - old)
                prototypes[line, nearest] = min(max(new, low[line] - reach), high[line] + reach)


class LVQ(ClassifierMixin, Centred):
    """Kohonen's LVQ1, on numbers, bits or an encoded table, with the distance of `KMeans`.

    For each row x, the nearest prototype p moves by `learning_rate` * (x - p) if it has the row's
    class, and by as much the other way if not. It never leaves the rows' range by more than that
    range. A missing value drops its column for that row, and rows without a class teach nothing.

    Parameters
    ----------
    n_prototypes : int or None
        In all, shared evenly among the classes. The default is one for each.
    init, prototype_labels : the first prototypes, a row each, and their classes
        By default a class's only prototype is its mean, and several are chosen by k-means++.
    learning_rate : float
        It falls evenly to 0 over the `max_iter` passes of `fit`. `partial_fit` keeps it constant.

    Attributes
    ----------
    prototypes_, prototype_labels_, classes_
    labels_ : the cluster of each row of `fit`, which is the number of its nearest prototype

    Examples
    --------
    >>> model = LVQ().fit([[0.0, 0.1], [0.2, 0.0], [1.0, 0.9], [0.9, 1.2]], list("aabb"))
    >>> model.labels_.tolist(), model.predict([[0.8, 0.8]]).tolist()
    ([0, 0, 1, 1], ['b'])
    """

    def __init__(
        self,
        n_prototypes: int | None = None,
        *,
        init: Any = None,
        prototype_labels: Any = None,
        learning_rate: float = 0.1,
        max_iter: int = 20,
        shuffle: bool = True,
        scale: bool | str = "auto",
        w: Any = None,
        min_answered: float = 0.5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.init = init
        self.prototype_labels = prototype_labels
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.scale = scale
        self.w = w
        self.min_answered = min_answered
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    @property
    def prototypes_(self) -> np.ndarray:
        return self._book.prototypes.T.copy()

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` defaults to the `labels` of an encoded table."""
        bits, random = pack_or_keep(X), check_random_state(self.random_state)
        kept, _ = self._rows(bits, 1, None)
        codes, names = self._classes(bits, y, kept.incomplete)
        codes = self._start(kept.rows, codes, names, [], random)
        taught = np.flatnonzero(codes >= 0)
        fall, done = self.learning_rate / (self.max_iter * len(taught)), 0
        for _ in reporting(range(self.max_iter), self.max_iter, self.progress):
            for batch in self._batches(random.permutation(taught) if self.shuffle else taught):
                self._teach(kept.rows, codes, batch, self.learning_rate - fall * done, fall)
                done += len(batch)
        self.labels_, self.incomplete_ = kept.spread(self._nearest(kept.rows)), kept.incomplete
        self.n_iter_ = self.max_iter
        return self

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """One pass over these rows, in order. Without `init`, the first call needs every class."""
        is_first = not hasattr(self, "classes_")
        bits = self._first_rows(X) if is_first else self._new_rows(X)
        kept = keep_answered(bits, self.min_answered, fit=is_first)
        codes, names = self._classes(bits, y, kept.incomplete)
        if is_first:
            listed = [] if classes is None else read_labels(classes, None, False).names
            random = check_random_state(self.random_state)
            codes = self._start(kept.rows, codes, names, listed, random)
        else:
            codes = _renumber(codes, names, self.classes_.tolist())
        for batch in self._batches(np.flatnonzero(codes >= 0)):
            self._teach(kept.rows, codes, batch, self.learning_rate, 0)
        self.__dict__.pop("labels_", None)  # They were for the old prototypes.
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X, y).labels_

    def apply(self, X: Any) -> np.ndarray:
        """The number of each row's nearest prototype, or -1 if the row is incomplete."""
        kept = keep_answered(self._new_rows(X), self.min_answered, fit=False)
        return kept.spread(self._nearest(kept.rows))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row's nearest prototype, over the columns that the row has."""
        nearest = self._nearest(self._new_rows(X))
        return self.prototype_labels_[nearest]

    def _first_rows(self, X: Any) -> BitMatrix:
        """A stream of numbers may begin with rows of only 0 and 1, which `init` then shows."""
        bits, given = pack_or_keep(X), np.asarray(0 if self.init is None else self.init)
        beyond_bits = given.dtype.kind in "iuf" and (abs(given - 0.5) > 0.5).any()
        return all_numeric(bits, "LVQ") if beyond_bits and bits is not X else bits

    def _nearest(self, bits: BitMatrix) -> np.ndarray:
        book = self._book
        space = Space(bits, book.weights, len(book.classes), n_jobs=self.n_jobs)
        return space.nearest(space.squared_distances(book.prototypes))[0]

    def _classes(
        self, bits: BitMatrix, y: Any, left_out: np.ndarray
    ) -> tuple[np.ndarray, list[Any]]:
        self._check(
            ("max_iter",) + ("n_prototypes",) * (self.n_prototypes is not None), ("learning_rate",)
        )
        if not 0 < self.learning_rate <= 1:
            raise FastbinError(
                f"{flag('learning_rate')} is above 0 and at most 1, not {self.learning_rate}"
            )
        if y is None and bits.labels is None:
            raise FastbinError("LVQ learns from classes; give y, or a table encoded with label=")
        codes, names = read_labels(bits.labels if y is None else y, len(bits), False)
        return np.delete(codes, left_out), names

    def _start(
        self, bits: BitMatrix, codes: np.ndarray, names: list[Any], listed: list[Any], random: Any
    ) -> np.ndarray:
        """Place the prototypes. Returns each row's place in `classes_`."""
        sizes = np.bincount(codes[codes >= 0], minlength=len(names))
        if not sizes.any():
            raise FastbinError("no row has both a class and enough answers to learn from")
        if self.prototype_labels is not None:
            owners, classes = read_labels(self.prototype_labels, None, False)
            if owners.min(initial=0) < 0 or self.n_prototypes not in (None, len(owners)):
                raise FastbinError("prototype_labels needs one class for every prototype")
        elif self.init is not None:
            raise FastbinError("init needs prototype_labels, the class of each of its rows")
        else:
            classes = [name for name, size in zip(names, sizes) if size]
            owners = _share_out(self.n_prototypes or len(classes), sizes[sizes > 0])
        _renumber(np.arange(len(listed)), listed, classes)
        codes, layout = _renumber(codes, names, classes), bits[np.arange(0)]
        weights = line_weights(bits, self.w, self.scale)
        if self.init is None:
            prototypes = self._seed(bits, weights, codes, owners, classes, random)
        elif np.isnan(prototypes := self._given("init", len(owners), layout)).any():
            raise FastbinError("init holds a missing value; give every prototype in full")
        self._book = Codebook(prototypes, owners, weights, prototypes.min(1), prototypes.max(1))
        self._layout, self.n_features_in_ = layout, bits.shape[1]
        self.classes_ = np.asarray(as_names(classes, len(classes)))
        if self.classes_.dtype.kind == "T":  # scikit-learn's scores do not know this type.
            self.classes_ = self.classes_.astype(object)
        self.prototype_labels_ = self.classes_[owners]
        return codes

    def _seed(
        self,
        bits: BitMatrix,
        weights: np.ndarray,
        codes: np.ndarray,
        owners: np.ndarray,
        classes: list[Any],
        random: Any,
    ) -> np.ndarray:
        from sklearn.cluster import kmeans_plusplus

        space = Space(bits, weights, len(classes) + 1, n_jobs=self.n_jobs)
        means = space.means_of(np.where(codes < 0, len(classes), codes), len(classes) + 1)
        prototypes = np.ascontiguousarray(means[:, owners])
        for code, wanted in enumerate(np.bincount(owners)):
            members = np.flatnonzero(codes == code)
            if len(members) < wanted:
                raise FastbinError(
                    f"class {classes[code]!r} has {len(members)} rows for {wanted} prototypes; "
                    "ask for fewer, or give them as init"
                )
            if wanted > 1:
                n_drawn = max(min(_SEEDING_ROWS, 2**25 // len(weights)), 2 * wanted)
                points = space.points(random.permutation(members)[:n_drawn], means[:, [code]])
                centred = (points.T - means[:, code]) * np.sqrt(weights)
                chosen = kmeans_plusplus(centred, int(wanted), random_state=random)[1]
                prototypes[:, owners == code] = points[:, chosen]
        return prototypes

    def _batches(self, order: np.ndarray) -> Iterator[np.ndarray]:
        n_lines, k = self._book.prototypes.shape
        step = max(1, _BATCH_CELLS // (n_lines * (1 + k // 512)))
        return (order[first : first + step] for first in range(0, len(order), step))

    def _teach(
        self, bits: BitMatrix, codes: np.ndarray, batch: np.ndarray, rate: float, fall: float
    ) -> None:
        rows = BitMatrix(bits.rows, bits.n_bits, bits.masked)[batch].to_numpy()
        if bits.numbers is not None:
            numbers = bits.numbers.take(batch, axis=0)
            rows = np.hstack([rows, numbers]) if bits.n_bits else numbers
        _learn(self._book, frozen(rows, np.float64), codes[batch], float(rate), float(fall))


def _share_out(n_prototypes: int, sizes: np.ndarray) -> np.ndarray:
    """Each prototype's class: round by round, larger classes first, and at most one per row."""
    if not len(sizes) <= n_prototypes <= sizes.sum():
        raise FastbinError(
            f"{len(sizes):,} classes in {sizes.sum():,} rows take from {len(sizes):,} to "
            f"{sizes.sum():,} prototypes, not {n_prototypes:,}"
        )
    order = np.argsort(-sizes, kind="stable")
    room = np.minimum(sizes[order], n_prototypes)
    rounds = np.concatenate([np.arange(size) for size in room])
    return np.sort(np.repeat(order, room)[np.argsort(rounds, kind="stable")[:n_prototypes]])


def _renumber(codes: np.ndarray, names: list[Any], classes: list[Any]) -> np.ndarray:
    """From places in `names` to places in `classes`. A negative code becomes -1."""
    known = {name: at for at, name in enumerate(classes)}
    places = np.array([*(known.get(name, -1) for name in names), -1])[np.maximum(codes, -1)]
    if (lacking := (codes >= 0) & (places < 0)).any():
        raise FastbinError(
            f"no prototype has the class {some(names[at] for at in np.unique(codes[lacking]))}; "
            "start from rows of every class, or give init and prototype_labels"
        )
    return places
