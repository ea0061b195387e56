import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import multivariate_normal
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from ungarble.numeric.estimator import NoisyLabelLDA
from ungarble.numeric.estimator.mixture import LabelNoise, align_classes_with_labels


def generate_sample(rows=2000, features=3, prior=0.7, separation=3.0, rates=(0.2, 0.2), seed=0):
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < prior).astype(int)
    X = rng.normal(size=(rows, features))
    X[:, 0] += separation * (truth - 0.5)
    return X, truth ^ (rng.random(rows) < np.take(rates, truth)), truth


@parametrize_with_checks([NoisyLabelLDA(), NoisyLabelLDA("per_class", shrinkage="auto")])
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize("flip_rate", ["auto", "per_class", 0.15, (0.1, 0.3)])
def test_fit_matches_generic_optimiser(flip_rate):
    X, y, _ = generate_sample(rows=300, features=2, separation=2.5)
    y[:60] = -1

    def unpack_parameters(v):
        rates = {"auto": expit(v[[8, 8]]), "per_class": expit(v[8:])}.get(flip_rate, flip_rate)
        root = np.array([[v[5], 0], [v[6], v[7]]])
        return expit(v[0]), v[1:5].reshape(2, 2), root @ root.T, np.resize(rates, 2)

    def compute_loss(v):
        prior, means, covariance, rates = unpack_parameters(v)
        density = sum(
            proportion
            * multivariate_normal(means[k], covariance).pdf(X)
            * np.select([y == -1, y == k], [1, 1 - rates[k]], rates[k])
            for k, proportion in enumerate([1 - prior, prior])
        )
        return -np.log(density).sum()

    solution = minimize(compute_loss, [0.8, -1.2, 0, 1.2, 0, 1, 0, 1, logit(0.2), logit(0.2)])
    model = NoisyLabelLDA(flip_rate, unlabelled=-1, tol=1e-9).fit(X, y)
    fitted = model.priors_[1], model.means_, model.covariance_, model.flip_rates_
    for actual, expected in zip(fitted, unpack_parameters(solution.x), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine])
def test_zero_flip_rate_matches_standard_lda(load):
    X, y = load(return_X_y=True)
    actual, expected = (
        NoisyLabelLDA(0).fit(X, y),
        LinearDiscriminantAnalysis(solver="lsqr").fit(X, y),
    )
    np.testing.assert_allclose(actual.means_, expected.means_)
    np.testing.assert_allclose(actual.covariance_, expected.covariance_, rtol=1e-7)
    np.testing.assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-5)
    assert not actual.mislabel_proba_.any()


def test_fit_recovers_per_class_rates_and_priors():
    X, y, _ = generate_sample(rows=20_000, rates=(0.35, 0.05))
    model = NoisyLabelLDA("per_class").fit(X, y)
    np.testing.assert_allclose(model.flip_rates_, [0.35, 0.05], atol=0.02)
    np.testing.assert_allclose(model.priors_, [0.3, 0.7], atol=0.01)
    assert model.separation_ == pytest.approx(3, abs=0.1)
    assert model.normal_


def test_mislabelling_probabilities_are_calibrated():
    X, y, truth = generate_sample(rows=20_000, separation=2)
    probabilities = NoisyLabelLDA().fit(X, y).mislabel_proba_
    for low in (0, 0.25, 0.5, 0.75):
        rows = (low <= probabilities) & (probabilities < low + 0.25)
        assert np.mean(y[rows] != truth[rows]) == pytest.approx(
            probabilities[rows].mean(), abs=0.04
        )


@pytest.mark.parametrize(
    ("names", "marker"),
    [
        ((0, 1), -1),
        ((0.0, 1.0), np.nan),
        (("no", "yes"), "?"),
        (("no", "yes"), -1),
        (("no", "yes"), None),
    ],
)
def test_unlabelled_rows_improve_accuracy(names, marker):
    X, y, truth = generate_sample(features=8, rates=(0.1, 0.1))
    labels = [names[label] for label in y[:40]] + [marker] * 1960
    model = NoisyLabelLDA(unlabelled=marker).fit(X, labels)
    labelled_only = NoisyLabelLDA().fit(X[:40], labels[:40])
    true_labels = np.take(names, truth)
    assert model.classes_.tolist() == list(names)
    assert model.score(X, true_labels) > max(labelled_only.score(X, true_labels) + 0.02, 0.93)
    assert model.score(X, labels) == model.score(X[:40], labels[:40])
    assert not model.mislabel_proba_[40:].any()


def test_minus_one_is_class_by_default():
    X, y, _ = generate_sample()
    assert NoisyLabelLDA().fit(X, 2 * y - 1).classes_.tolist() == [-1, 1]
    X, y = datasets.load_iris(return_X_y=True)
    assert NoisyLabelLDA().fit(X, y - 1).classes_.tolist() == [-1, 0, 1]


def test_marker_renumbered_by_cross_val_predict_is_rejected():
    X, y, _ = generate_sample()
    labels = np.where(np.arange(len(y)) % 3, y, -1)
    with pytest.raises(ValueError, match="unlabelled=-1 does not occur"):
        cross_val_predict(NoisyLabelLDA(unlabelled=-1), X, labels, cv=2, method="predict_proba")


@pytest.mark.parametrize("shared", [True, False])
def test_align_classes_with_labels_undoes_permutation(shared):
    labels = np.eye(3)[:, [0, 0, 1, 1, 2, 2, 2]]
    membership = 0.1 + 0.7 * labels
    ordered = align_classes_with_labels(membership[[2, 0, 1]], LabelNoise(labels, None, shared))
    np.testing.assert_array_equal(ordered, membership)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from(["auto", "per_class"]))
def test_flip_rates_sum_to_at_most_one_for_random_labels(seed, flip_rate):
    X, y, _ = generate_sample(rows=150, rates=(0.48, 0.48), seed=seed)
    assert NoisyLabelLDA(flip_rate).fit(X, y).flip_rates_.sum() <= 1 + 1e-9


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.integers(-100, 100), st.sampled_from([None, "auto", 0.3, 1.0]))
def test_fit_is_invariant_to_feature_scale_and_offset(seed, exponent, shrinkage):
    X, y, _ = generate_sample(rows=300, seed=seed)
    transformed = (X + np.array([1000, 0, -5])) * [10.0**exponent, 1e-6, -3]
    model = NoisyLabelLDA(shrinkage=shrinkage, tol=1e-9)
    expected = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        model.fit(transformed, y).predict_proba(transformed), expected, atol=1e-5
    )


@pytest.mark.parametrize("shrinkage", [None, "auto", 0.5])
def test_coefficients_are_consistent_with_fitted_moments(shrinkage):
    X, y, _ = generate_sample()
    X[:, 1] += X[:, 0]
    model = NoisyLabelLDA(shrinkage=shrinkage).fit(X, y)
    mean_difference = model.means_[1] - model.means_[0]
    np.testing.assert_allclose(model.covariance_ @ model.coef_[0], mean_difference, rtol=1e-6)
    assert model.separation_ == pytest.approx(np.sqrt(mean_difference @ model.coef_[0]))


def test_fit_ignores_collinear_and_constant_features():
    X, y, _ = generate_sample()
    padded = np.column_stack([X, X[:, 0] - 2 * X[:, 1], np.full(len(X), 0.1)])
    expected = NoisyLabelLDA().fit(X, y).predict_proba(X)
    actual = NoisyLabelLDA().fit(padded, y).predict_proba(padded)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_feature_equal_to_label_gives_perfect_accuracy():
    X, y, _ = generate_sample(rows=200, separation=0)
    X[:, 2] = y
    assert NoisyLabelLDA().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("shrinkage", [None, "auto", 0.9])
def test_fit_shrinks_wide_data_and_detects_mislabelled_rows(shrinkage):
    X, y, truth = generate_sample(
        rows=600, features=400, prior=0.5, separation=0, rates=(0.15, 0.15)
    )
    X += 0.5 * truth[:, None]
    model = NoisyLabelLDA(shrinkage=shrinkage, store_covariance=False).fit(X[:80], y[:80])
    assert model.shrinkage_ > 0.5
    assert model.score(X[80:], truth[80:]) > 0.98
    assert np.sum((model.mislabel_proba_ > 0.5) != (y != truth)[:80]) <= 2


@pytest.mark.slow
def test_accuracy_matches_lda_on_clean_non_normal_data():
    X, digit = datasets.load_digits(return_X_y=True)
    models = LinearDiscriminantAnalysis(), NoisyLabelLDA(), NoisyLabelLDA(assume_normal=True)
    baseline, guarded, unguarded = (cross_val_score(m, X, digit % 2, cv=3).mean() for m in models)
    assert guarded > baseline - 0.01
    assert guarded > unguarded


def test_normality_test_prevents_fit_to_unrelated_clusters():
    X, progress = datasets.load_diabetes(return_X_y=True)
    truth = progress > np.median(progress)
    labels = truth ^ (np.random.default_rng(0).random((8, len(X))) < 0.3)
    guarded, unguarded = (
        min(NoisyLabelLDA(assume_normal=normal).fit(X, y).score(X, truth) for y in labels)
        for normal in ("auto", True)
    )
    assert guarded > 0.68 > unguarded


def test_estimator_outperforms_lda_on_three_noisy_classes():
    X, truth = datasets.load_iris(return_X_y=True)
    rng = np.random.default_rng(0)
    y = np.where(rng.random(150) < 0.3, (truth + rng.integers(1, 3, 150)) % 3, truth)
    assert LinearDiscriminantAnalysis().fit(X, y).score(X, truth) < 0.92
    assert NoisyLabelLDA().fit(X, y).score(X, truth) > 0.95


def test_priors_change_only_intercept():
    X, y, _ = generate_sample()
    free, fixed = NoisyLabelLDA().fit(X, y), NoisyLabelLDA(priors=[0.5, 0.5]).fit(X, y)
    np.testing.assert_allclose(fixed.coef_, free.coef_)
    np.testing.assert_allclose(free.intercept_ - fixed.intercept_, logit(free.priors_[1]))


def test_fit_warns_only_when_not_converged():
    X, y, _ = generate_sample(separation=1.5)
    with pytest.warns(ConvergenceWarning, match="2 steps"):
        assert not NoisyLabelLDA(max_iter=2).fit(X, y).converged_
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert NoisyLabelLDA().fit(X, y).converged_


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("flip_rate", v) for v in ("0.1", None, -0.1, 0.5, (0.6, 0.5), (0.1,) * 3, np.nan, {})],
        *[("shrinkage", v) for v in (1.5, "none", np.nan)],
        *[("priors", v) for v in ([0.5, 0.6], [1, 0], [1], "equal")],
        ("assume_normal", "yes"),
        ("unlabelled", [1, 2]),
        ("max_iter", 0),
        ("tol", -1),
    ],
)
def test_invalid_option_error_names_option(name, value):
    X, y, _ = generate_sample(rows=50)
    with pytest.raises(ValueError, match=f"^{name} must"):
        NoisyLabelLDA(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0], [1], [2]], [-1, -1, -1], "two classes"),
        ([[0], [1]], [0, 1], "more rows than classes"),
        ([[1], [1], [1]], [0, 1, 1], "constant"),
    ],
)
def test_fit_rejects_degenerate_data(X, y, message):
    with pytest.raises(ValueError, match=message):
        NoisyLabelLDA().fit(X, y)
