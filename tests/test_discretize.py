import naive_discretize as naive
import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy
from sklearn.utils.estimator_checks import check_estimator

import fastbin as fb
from fastbin.discretize import MDLP, Chi2, ChiMerge, Discernibility, discernibility_matrix
from fastbin.errors import TooLargeError

METHODS = [Discernibility, ChiMerge, Chi2, MDLP]


@pytest.fixture
def iris(reference):
    frame = pd.read_csv(reference / "iris.data", header=None)
    return frame.iloc[:, :4].to_numpy(), frame[4]


def listed(model):
    return [cuts.tolist() for cuts in model.cuts_]


def sample(seed, n_columns=1, most=70):
    """Few or many ties, some missing values, and classes that follow the first column."""
    rng = np.random.default_rng(seed)
    n, k, spread = rng.integers(8, most), rng.integers(2, 5), rng.choice([6, 25, 1000])
    X = rng.integers(spread, size=(n, n_columns)).astype(float)
    y = np.where(rng.random(n) < rng.random() ** 2, rng.integers(k, size=n), X[:, 0] * k // spread)
    y[:2] = 0, 1
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y


def noisy(n, cuts, seed, noise=0.05):
    rng = np.random.default_rng(seed)
    x, k = rng.random(n), len(cuts) + 1
    wrong = (rng.random(n) < noise) * rng.integers(1, k, n)
    return x[:, None], (np.searchsorted(cuts, x) + wrong) % k


def test_iris(iris):
    assert listed(MDLP().fit(*iris)) == [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    assert listed(ChiMerge(alpha=0.1).fit(*iris)) == [
        [5.45, 5.75, 6.25, 7.05],
        [2.45, 2.95, 3.35],
        [2.45, 4.75, 5.15],
        [0.8, 1.35, 1.75],
    ]


@pytest.mark.filterwarnings("error")
def test_discernibility_on_iris_frames(iris):
    frame = pd.DataFrame(iris[0], columns=list("abcd"))
    model = Discernibility().fit(frame, iris[1].to_frame())
    assert listed(model)[2] == [2.45, 4.75, 5.15]
    assert (model.transform(frame[list("dcba")]) == model.transform(frame)).all()


def test_chi2_drops_the_sepals(iris):
    model = Chi2().fit(*iris)
    assert listed(model)[:2] == [[], []]
    assert 0 < model.inconsistency_ <= 0.05


@pytest.mark.parametrize("seed", range(40))
def test_each_method_follows_its_definition(seed):
    X, y = sample(seed)
    x = X[:, 0]
    for least in (1, 2, 3, 6, 15, 1000):
        assert listed(Discernibility(least).fit(X, y)) == [naive.discernibility(x, y, least)]
    assert listed(MDLP().fit(X, y)) == [naive.mdlp(x, y)]
    assert listed(ChiMerge(0.2).fit(X, y)) == [naive.chimerge(x, y, 0.2)]
    if seed < 8:
        assert listed(ChiMerge(0.5, 3).fit(X, y)) == [naive.chimerge(x, y, 0.5, 3)]


@pytest.mark.parametrize("seed", range(12))
def test_chi2_follows_its_definition(seed):
    X, y = sample(seed, 3, 35)
    delta = [0, 0.05, 0.2][seed % 3]
    assert listed(Chi2(delta).fit(X, y)) == naive.chi2_cuts(X, y, delta)


@pytest.mark.parametrize("seed", range(4))
def test_mdlp_skips_no_better_cut_among_stripes(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(60) % 3, rng.integers(60, 200, 60))
    y = np.where(rng.random(len(y)) < 0.15, rng.integers(3, size=len(y)), y)
    cuts = (MDLP().fit(np.arange(len(y))[:, None], y).cuts_[0] + 0.5).tolist()
    below = np.vstack([[0, 0, 0], np.eye(3)[y].cumsum(axis=0)])

    def information(counts):
        return xlogy(counts.sum(1), counts.sum(1)) - xlogy(counts, counts).sum(1)

    def check(low, high):
        if any(low < cut < high for cut in cuts):
            inner = below[low + 1 : high]
            left_over = information(inner - below[low]) + information(below[high] - inner)
            best = low + 1 + left_over.round(7).argmin()
            assert best in cuts
            check(low, best)
            check(best, high)

    assert len(cuts) > 30
    check(0, len(y))


def test_same_classes_merge_whatever_their_proportions():
    X, y = [[1]] * 10 + [[2]] * 10 + [[3]], list("aaaaaaaaab" + "abbbbbbbbb" + "b")
    with pytest.warns(UserWarning, match="MDLP"):
        assert listed(Discernibility(1).fit(X * 10, y * 10)) == [[2.5]]


@pytest.mark.parametrize("n", [300, 3000, 100_000])
@pytest.mark.parametrize("truth", [[0.5], [1 / 3, 2 / 3], [0.15, 0.7]])
def test_defaults_survive_label_noise(n, truth):
    for seed in range(3):
        (cuts,) = Discernibility().fit(*noisy(n, truth, seed)).cuts_
        assert len(cuts) <= 6
        assert abs(cuts[:, None] - truth).min(axis=0).max() < max(0.002, 10 / n)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n, step", [(4000, 1), (40_000, 1), (4000, 10)])
@pytest.mark.parametrize("truth", [[40], [30, 60], [30, 50, 70]])
def test_defaults_survive_label_noise_on_repeated_values(n, step, truth):
    random, k = np.random.default_rng(n), len(truth) + 1
    ages = random.integers(10, 90, (n, 2)) // step * step
    wrong = (random.random(n) < 0.05) * random.integers(1, k, n)
    y = (np.searchsorted(truth, ages[:, 0], "right") + wrong) % k
    cuts, useless = Discernibility().fit(ages, y).cuts_
    assert set(cuts) >= {cut - step / 2 for cut in truth}
    assert len(cuts) <= 6
    assert not len(useless)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model, counts, cuts",
    [
        (Discernibility(), [(990, 10), (990, 10), (10, 990)], [1.5]),
        (Discernibility(noise=0), [(990, 10), (990, 10), (10, 990)], []),
        (Discernibility(1), [(990, 10), (990, 10), (10, 990)], []),
        (Discernibility(), [(990, 10), (10, 990)], []),
        (Discernibility(), [(900, 100), (500, 500), (100, 900)], []),
        (Discernibility(), [(990, 10), (990, 10), (10, 990), (0, 1000)], [2.5]),
    ],
)
def test_a_rare_class_counts_unless_it_looks_like_noise(model, counts, cuts):
    x, y = np.divmod(np.repeat(np.arange(np.size(counts)), np.ravel(counts)), 2)
    assert listed(model.fit(x[:, None], y)) == [cuts]


def test_default_finds_a_rare_class_and_ignores_a_stray_one():
    X, y = noisy(10_000, [0.04], 0, noise=0)
    y[np.argmax(X)] = 7
    assert Discernibility().fit(X, y).cuts_[0] == pytest.approx([0.04], abs=0.002)


def test_min_samples_as_a_share():
    X, y = noisy(100, [0.5], 0, noise=0.3)
    assert listed(Discernibility(0.07).fit(X, y)) == listed(Discernibility(7).fit(X, y))


@pytest.mark.parametrize("method", METHODS)
def test_missing_stays_missing_and_odd_columns_get_no_cut(method):
    X = np.column_stack([np.arange(40.0), np.ones(40), np.full(40, np.nan)])
    X[3, 0] = np.nan
    model = method().fit(X, [None, "a"] + ["a"] * 18 + ["b"] * 20)
    assert listed(model) == [[19.5], [], []]
    result = model.transform([[19.5, 2, 0], [np.nan, np.nan, np.nan], [-5, 0, 1]])
    np.testing.assert_array_equal(result, [[1, 0, 0], [np.nan] * 3, [0, 0, 0]])
    assert listed(method().fit(X, np.zeros(40))) == [[], [], []]


@pytest.mark.parametrize(
    "low, high",
    [(1, np.nextafter(1, 2)), (1e308, 1.7e308), (-1e308, 1e308), (0, 5e-324), (1e-30, 2e-30)],
)
def test_a_cut_separates_its_neighbours(low, high):
    X, y = [[low]] * 9 + [[high]] * 9, [0] * 9 + [1] * 9
    with np.errstate(all="ignore"):  # scikit-learn sums X to look for infinities.
        assert MDLP().fit_transform(X, y).ravel().tolist() == y


@pytest.mark.parametrize("method", METHODS)
def test_threads_and_row_order_change_nothing(method):
    X, y = noisy(3000, [0.3, 0.6], 1)
    X = np.hstack([X, X.round(3), X[::-1]])
    assert listed(method(n_jobs=1).fit(X, y)) == listed(method(n_jobs=3).fit(X[::-1], y[::-1]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_conventions(method):
    check_estimator(method())


@pytest.mark.parametrize(
    "model, y, message",
    [
        (Discernibility(0), [0, 1], "min_samples"),
        (Discernibility(2.5), [0, 1], "min_samples"),
        (Discernibility(noise=5), [0, 1], "noise"),
        (ChiMerge(alpha=5), [0, 1], "alpha"),
        (ChiMerge(max_intervals=0), [0, 1], "max_intervals"),
        (Chi2(-1), [0, 1], "delta"),
        (MDLP(), None, "KBinsDiscretizer"),
        (MDLP(), [0], "one per row"),
        (MDLP(), [None, None], "no row has a class"),
    ],
)
def test_bad_input(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[1.0], [2.0]], y)


def test_measurements_are_not_classes():
    with pytest.raises(TooLargeError, match="measurements"):
        MDLP().fit(np.ones((2000, 1)), np.arange(2000) / 7)


def test_encoder_makes_ordinal_bits(iris):
    frame = pd.DataFrame(iris[0], columns=list("abcd")).assign(species=iris[1])
    bits = fb.Encoder(label="species", discretizer=MDLP()).fit_transform(frame)
    assert bits.n_bits == 8 and bits.numbers is None
    ranks = MDLP().fit_transform(*iris)
    np.testing.assert_allclose(fb.pdist(bits), fb.pdist(ranks, "cityblock") / 8)


def test_matrix_of_intervals():
    x, y = [1, 2, 2, 3, 3, 3, 4, np.nan], list("aabbbaab")
    expected = [[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]]
    assert discernibility_matrix(x, y).tolist() == expected
    assert discernibility_matrix(x, y, cuts=[1.5]).tolist() == [[0, 1], [1, 0]]


def test_matrix_of_rows():
    frame = pd.DataFrame({"hue": ["red", "blue", "tan", None], "size": [1.5, 1.5, 2.5, 3.5]})
    both, hue, size, none = {"hue", "size"}, {"hue"}, {"size"}, set()
    expected = [
        [none, hue, both, size],
        [hue, *[none] * 3],
        [both, *[none] * 3],
        [size, *[none] * 3],
    ]
    for table in (frame, fb.Encoder(id=False, nominal="hue").fit_transform(frame)):
        assert discernibility_matrix(table, list("abbb")).tolist() == expected
    with pytest.raises(TooLargeError, match="Discernibility"):
        discernibility_matrix(np.zeros((5000, 2)), np.zeros(5000))
