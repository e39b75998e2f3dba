"""KMeans, KModes and BernoulliMixture against their peers and a naive model."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.cluster
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline

import fastbin as fb
from fastbin.cluster import BernoulliMixture, IncompleteRowsWarning, KMeans, KModes, space

ESTIMATORS = [KMeans, KModes, BernoulliMixture]


def planted(n, p, k, seed=0, density=1.0, gaps=0.0):
    random = np.random.default_rng(seed)
    odds, truth = random.beta(0.6, 0.6, (k, p)) * density, random.integers(k, size=n)
    X = (random.random((n, p)) < odds[truth]).astype(float)
    X[random.random((n, p)) < gaps] = np.nan
    return X, truth


def blurred(X, k):
    return 0.7 * np.nan_to_num(X[:k]) + np.random.default_rng(1).uniform(0.01, 0.3, X[:k].shape)


def categories(n=300, seed=0):
    """Level numbers, and the same table encoded as nominal columns."""
    random = np.random.default_rng(seed)
    kinds = random.integers(4, size=(4, 7))
    codes = kinds[random.integers(4, size=n)]
    codes = np.where(random.random((n, 7)) < 0.6, random.integers(4, size=(n, 7)), codes)
    frame = pd.DataFrame(np.array(list("abcd"))[codes], columns=list("tuvwxyz"))
    return codes, fb.Encoder(nominal=list(frame)).fit_transform(frame)


def survey():
    return pd.DataFrame(
        {
            "pet": ["cat", "cat", "dog", "fish", "fish", "fish"],
            "size": ["S", "S", "L", "M", "L", "L"],
            "car": [1, 1, 1, 0, 0, 0],
            "income": [1000.0, 90_000, 50_000, 1500, 91_000, 50_500],
        }
    )


SURVEY = {"nominal": ["pet"], "ordinal": {"size": ["S", "M", "L"]}, "asymmetric": ["car"]}


@pytest.mark.parametrize(
    ("n", "p", "k", "density"),
    [
        (300, 7, 3, 1),
        (6000, 12, 5, 1),
        (3000, 130, 37, 1),
        (500, 65, 61, 0.3),
        (400, 6000, 9, 0.01),
    ],
)
@pytest.mark.parametrize(("max_iter", "tol"), [(2, 0), (300, 0), (300, 1e-2)])
def test_kmeans_equals_scikit_learn(n, p, k, density, max_iter, tol):
    X, _ = planted(n, p, 6, density=density)
    init = X.mean(axis=0) + 0.05 * (blurred(X, k) - 0.15) * density
    options = {"init": init, "n_init": 1, "max_iter": max_iter, "tol": tol}
    ours, theirs = KMeans(k, **options).fit(X), sklearn.cluster.KMeans(k, **options).fit(X)
    assert ours.labels_.tolist() == theirs.labels_.tolist()
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-9)
    assert ours.score(X[:50]) == pytest.approx(theirs.score(X[:50]), rel=1e-9)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(
        ours.transform(X[:50]) ** 2, theirs.transform(X[:50]) ** 2, atol=1e-8
    )


@pytest.mark.parametrize("numeric", [False, True])
def test_kmeans_leaves_missing_values_out_and_takes_weights(numeric):
    X, _ = planted(400, 70, 4, gaps=0.15)
    random = np.random.default_rng(0)
    X += numeric * random.normal(size=X.shape)
    w, times = random.uniform(0, 3, 70), random.uniform(0, 2, 400)
    centres = blurred(X, 4)
    model = KMeans(4, init=centres, tol=0, w=w).fit(X, sample_weight=times)
    for _ in range(model.n_iter_):
        costs = np.nansum(w * (X[:, None] - centres) ** 2, axis=2)
        member = np.eye(4)[costs.argmin(axis=1)] * times[:, None]
        centres = member.T @ np.nan_to_num(X) / (member.T @ ~np.isnan(X))
    assert model.labels_.tolist() == costs.argmin(axis=1).tolist()
    assert model.inertia_ == pytest.approx(times @ costs.min(axis=1))
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-10)


def test_kmeans_on_numbers_is_scikit_learns():
    X = np.random.default_rng(0).normal(size=(2000, 3)) * [1, 10, 100]
    theirs = sklearn.cluster.KMeans(4, random_state=3).fit(X)
    for data in (X, pd.DataFrame(X, columns=list("xyz")), scipy.sparse.csr_array(X)):
        ours = KMeans(4, random_state=3).fit(data)
        assert ours.labels_.tolist() == theirs.labels_.tolist() == ours.predict(data).tolist()
        np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.predict([[0, 1, 0]]) == theirs.predict([[0.0, 1, 0]])
    scaled = KMeans(4, scale=True, random_state=3).fit(X)
    by_hand = sklearn.cluster.KMeans(4, random_state=3).fit(X / np.ptp(X, axis=0))
    assert scaled.labels_.tolist() == by_hand.labels_.tolist()


@pytest.mark.parametrize("max_iter", [2, 300])
def test_kmeans_on_numbers_is_the_same_on_any_threads(max_iter):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    fits = [KMeans(9, max_iter=max_iter, random_state=0, n_jobs=n).fit(X) for n in (1, 2, 5)]
    assert len({(fit.cluster_centers_.tobytes(), fit.inertia_) for fit in fits}) == 1


def test_kmeans_counts_each_column_of_a_table_alike():
    bits = fb.Encoder(**SURVEY).fit_transform(survey())
    model = KMeans(2, n_init=10, random_state=0).fit(bits)
    assert fb.cluster.agreement(model, [0, 0, 0, 1, 1, 1]) > 0.6  # Income does not decide alone.
    each = KMeans(6, init=bits).fit(bits)
    assert each.transform(bits)[0, 3] ** 2 == pytest.approx(1 + 1 / 2 + 1 + (500 / 90_000) ** 2)


@pytest.mark.parametrize("seed", range(4))
def test_kmodes_equals_kmodes(seed):
    from kmodes.kmodes import KModes as Peer

    X = planted(150, 70, 5, seed, density=0.7)[0].astype(int)
    for codes, bits in [(X, fb.pack(X)), categories(150, seed)]:
        times = np.random.default_rng(seed).integers(1, 4, 150).tolist() if seed % 2 else None
        ours = KModes(6, init=bits[:6]).fit(bits, sample_weight=times)
        theirs = Peer(6, init=codes[:6], n_init=1).fit(codes, sample_weight=times)
        assert ours.labels_.tolist() == theirs.labels_.tolist()
        assert (ours.cost_, ours.n_iter_) == (theirs.cost_, theirs.n_iter_)
    levels = ours.cluster_centers_.reshape(6, 7, 4)
    assert (levels.sum(axis=2) == 1).all()
    assert levels.argmax(axis=2).tolist() == theirs.cluster_centroids_.tolist()


def test_kmodes_with_missing_values_and_ordinal_columns():
    X, _ = planted(500, 70, 4, gaps=0.2)
    model = KModes(4, random_state=0).fit(X)
    costs = np.nansum(abs(X[:, None] - model.cluster_centers_), axis=2)
    assert model.labels_.tolist() == costs.argmin(axis=1).tolist()
    assert model.cost_ == costs.min(axis=1).sum()
    for at, mode in enumerate(model.cluster_centers_):
        assert (abs(np.nanmean(X[model.labels_ == at], axis=0) - mode) <= 0.5).all()
        assert costs[model.centre_indices_[at], at] == costs[model.labels_ == at, at].min()
    bits = fb.Encoder(**SURVEY, ignore=["income"]).fit_transform(survey()[:5])
    model = KModes(1).fit(bits)
    assert model.cost_ == pytest.approx(3 * fb.cdist(bits, model.modes_, "hamming").sum())
    assert model.modes_.to_numpy()[0, bits.groups[1].start : bits.groups[1].stop].sum() == 1


def stepmix(X, means, measurement, rounds):
    from stepmix.stepmix import StepMix

    class Started(StepMix):
        def _initialize_parameters(self, X, random_state):
            super()._initialize_parameters(X, random_state)
            self.weights_, self._mm.parameters["pis"] = np.full(3, 1 / 3), means

    options = {"max_iter": rounds, "abs_tol": 0, "verbose": 0, "progress_bar": 0}
    with pytest.warns(ConvergenceWarning):
        return Started(3, measurement=measurement, **options).fit(X)


@pytest.mark.parametrize("kind", ["binary", "binary_nan", "categorical", "narrow"])
def test_mixture_equals_stepmix(kind):
    X, _ = planted(*(6000, 6) if kind == "narrow" else (300, 70), 3, gaps=0.2 * ("nan" in kind))
    bits, means = fb.pack(X), blurred(X, 3)
    if kind == "categorical":
        X, bits = categories()
        means = np.random.default_rng(0).dirichlet(np.ones(4), (3, 7)).reshape(3, 28)
    ours = BernoulliMixture(3, means_init=means, max_iter=8, tol=0).fit(bits)
    theirs = stepmix(X, means, kind.replace("narrow", "binary"), 8)
    np.testing.assert_allclose(ours.means_, theirs._mm.parameters["pis"], atol=1e-8)
    np.testing.assert_allclose(ours.weights_, theirs.weights_, atol=1e-8)
    np.testing.assert_allclose(ours.predict_proba(bits), theirs.predict_proba_class(X), atol=1e-7)
    assert ours.labels_.tolist() == theirs.predict(X).tolist()
    assert ours.bic(bits) == pytest.approx(theirs.bic(X))
    assert ours.aic(bits) == pytest.approx(theirs.aic(X))
    assert ours.lower_bound_ == pytest.approx(theirs.score(X)) == ours.score(bits)


def test_mixture_takes_an_ordinal_column_as_one_variable():
    codes, _ = categories()
    frame = pd.DataFrame(np.array(list("abcd"))[codes], columns=list("tuvwxyz"))
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    nominal = fb.Encoder(nominal=list(frame)).fit_transform(frame)
    ordinal = fb.Encoder(ordinal=dict.fromkeys(frame, list("abcd"))).fit_transform(frame)
    odds = np.random.default_rng(0).dirichlet(np.ones(4), (2, 7))
    options = {"max_iter": 5, "tol": 0, "min_answered": 0}
    one = BernoulliMixture(means_init=odds.reshape(2, -1), **options).fit(nominal)
    above = (1 - odds.cumsum(axis=2)[..., :3]).reshape(2, -1)
    other = BernoulliMixture(means_init=above, **options).fit(ordinal)
    assert one.bic(nominal) == pytest.approx(other.bic(ordinal))


def test_bic_finds_the_number_of_components():
    bits = fb.pack(planted(1500, 25, 3, gaps=0.1)[0])
    fits = [BernoulliMixture(k, n_init=2, tol=1e-4, random_state=0).fit(bits) for k in range(1, 6)]
    assert np.argmin([model.bic(bits) for model in fits]) == 2
    np.testing.assert_allclose(fits[2].predict_proba([[None] * 25])[0], fits[2].weights_)
    with pytest.warns(ConvergenceWarning):
        BernoulliMixture(5, max_iter=2).fit(bits)


@pytest.mark.parametrize("Estimator", ESTIMATORS)
class TestEveryEstimator:
    def test_finds_planted_clusters_and_follows_the_conventions(self, Estimator):
        X, truth = planted(400, 80, 3, gaps=0.1)
        with pytest.raises(NotFittedError):
            Estimator().predict(X)
        model = clone(Estimator(3, n_init=4, random_state=0)).fit(X)
        assert fb.cluster.agreement(model.labels_, truth) == 1
        assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == model.labels_.tolist()
        assert model.predict(X[:0]).shape == (0,)
        with pytest.raises(ValueError, match="79 and 80"):
            model.predict(X[:, 1:])

    def test_threads_and_storage_change_nothing(self, Estimator, monkeypatch):
        bits = fb.pack(planted(12_000, 200, 12, gaps=0.01)[0])

        def fit(n_jobs):
            model = Estimator(16, n_init=2, max_iter=3, random_state=0, n_jobs=n_jobs)
            model.set_params(**{"tol": 0} if hasattr(model, "tol") else {}).fit(bits)
            centres = getattr(model, "cluster_centers_", getattr(model, "means_", None))
            return model.labels_.tobytes(), centres.tobytes(), model.score(bits)

        monkeypatch.setattr(space, "_BLOCK_WORK", 1e5)
        assert len(space.Space(bits, np.ones(200), 16).parts) > 3
        first = fit(1)
        monkeypatch.setattr(space, "_LISTS_KEPT", 0)
        assert fit(3) == first

    def test_listed_rows_give_the_same_as_words(self, Estimator):
        listed = fb.pack(planted(200, 5000, 3, density=0.01, gaps=0.001)[0])
        words = np.hstack([listed.words, listed.missing])
        dense = fb.BitMatrix(fb.bits.rows.as_words(words), 5000, True)
        assert fb.bits.rows.is_listed(listed.rows)
        one, other = (Estimator(3, n_init=1, random_state=0).fit(x) for x in (listed, dense))
        assert one.labels_.tolist() == other.labels_.tolist()

    def test_incomplete_rows_are_set_aside(self, Estimator):
        X, _ = planted(60, 10, 2)
        X[3, :6] = X[7] = X[9, :5] = np.nan
        with pytest.warns(IncompleteRowsWarning, match="2 of 60 rows.*row 3, 7"):
            model = Estimator(2, random_state=0).fit(X)
        assert np.flatnonzero(model.labels_ < 0).tolist() == model.incomplete_.tolist() == [3, 7]
        without = Estimator(2, random_state=0).fit_predict(np.delete(X, [3, 7], axis=0))
        assert np.delete(model.labels_, [3, 7]).tolist() == without.tolist()
        with pytest.warns(IncompleteRowsWarning):
            assert model.predict(X[7]).tolist() == [-1]
        assert Estimator(2, min_answered=0).fit_predict(X).min() == 0

    def test_columns_match_by_name(self, Estimator):
        baskets = [["tea", "milk"], ["tea", "milk"], ["beer"], ["beer", "nuts"], ["beer"]]
        model = Estimator(2, random_state=0).fit(fb.BitMatrix.from_sets(baskets))
        new = fb.BitMatrix.from_sets([["ale", "beer"], ["milk", "tea", "zest"]])
        assert model.predict(new).tolist() == model.labels_[[2, 0]].tolist()
        frame = pd.DataFrame(planted(50, 6, 2)[0], columns=list("abcdef"))
        model = Estimator(2, random_state=0).fit(frame)
        assert model.predict(frame[list("fedcba")]).tolist() == model.labels_.tolist()

    def test_in_a_pipeline(self, Estimator):
        steps = make_pipeline(fb.Encoder(**SURVEY, ignore=["income"]), Estimator(2, random_state=0))
        assert steps.fit_predict(survey()).tolist() == steps.predict(survey()).tolist()

    def test_impossible_requests(self, Estimator):
        X = [[1, 0, 1]] * 4 + [[0, 1, 1]] * 4
        with pytest.raises(fb.FastbinError, match="only 2 distinct rows"):
            Estimator(3).fit(X)
        with pytest.raises(fb.FastbinError, match="only 8"):
            Estimator(9).fit(X)
        with pytest.raises(fb.FastbinError, match="whole number from 1, not 2.5"):
            Estimator(2.5).fit(X)
        with pytest.raises(fb.FastbinError, match="every row answers under 50%"):
            Estimator(1).fit([[None, None, 1]])
        with pytest.raises(fb.FastbinError, match="sample_weight must be"):
            Estimator(2).fit(X, sample_weight=[-1] * 8)
        if Estimator is not KMeans:
            with pytest.raises(fb.FastbinError, match="numeric column 'income'"):
                Estimator(2).fit(fb.Encoder(**SURVEY).fit_transform(survey()))

    def test_progress_runs_to_its_end(self, Estimator):
        seen = []
        Estimator(2, progress=lambda *step: seen.append(step)).fit(planted(50, 9, 2)[0])
        assert len(seen) > 2 and seen[-1][0] == seen[-1][1]


@pytest.mark.parametrize("Estimator", [KMeans, KModes])
def test_equal_starting_centres_leave_no_cluster_empty(Estimator):
    X, _ = planted(100, 20, 4)
    assert len(set(Estimator(4, init=X[[0] * 4]).fit_predict(X))) == 4
    with pytest.raises(fb.FastbinError, match="only 2 distinct rows"):
        Estimator(3, init=X[:3]).fit(X[[0, 1] * 5])


def test_too_few_distinct_numbers():
    for gap in (2.0, np.nan):
        with pytest.raises(fb.FastbinError, match="only 2 distinct rows"):
            KMeans(3).fit([[0.1, gap], [0.7, 3.0]] * 7)


def test_a_missing_nominal_answer_counts_once():
    frame = pd.DataFrame({"a": [None, *"pqrstu"], "b": [1, None, 1, 0, 1, 0, 1]})
    frame["c"] = [1, None, 0, 1, 0, 0, 1]
    bits = fb.Encoder(nominal=["a"], blank="missing").fit_transform(frame)
    with pytest.warns(IncompleteRowsWarning):
        assert KModes(2).fit(bits).incomplete_.tolist() == [1]


def test_seeding_from_a_sample_still_finds_rare_rows(monkeypatch):
    monkeypatch.setattr("fastbin.cluster.lloyd._SEEDING_ROWS", 1)
    X = np.zeros((40_000, 3), bool)
    X[[5, 6], [0, 1]] = True
    assert sorted(np.bincount(KModes(3, n_init=1, random_state=0).fit_predict(X)))[:2] == [1, 1]
    X, truth = planted(4000, 80, 3)
    assert fb.cluster.agreement(KMeans(3, n_init=3, random_state=0).fit(X), truth) == 1


def test_kmeans_keeps_small_centres_beside_a_far_row():
    centres = KMeans(2, random_state=0).fit([[1e18, 1], [1, 2], [3, 4]]).cluster_centers_
    assert sorted(centres.tolist()) == [[2, 3], [1e18, 1]]


def test_kmeans_does_not_count_numeric_rows_of_no_weight():
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        KMeans(3).fit([[0.1, 0.3], [0.2, 0.3], [5, 5]], sample_weight=[1, 1, 0])
