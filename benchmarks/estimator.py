"""Benchmark of NoisyLabelLDA against scikit-learn's LDA and cleanlab, under label noise.

python benchmarks/estimator.py [--replicates N]
"""

import argparse
import itertools
import time
import warnings

import numpy as np
from cleanlab.classification import CleanLearning
from scipy.special import ndtr
from scipy.stats import gmean
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedShuffleSplit
from threadpoolctl import threadpool_limits
from ungarble.numeric.estimator import NoisyLabelLDA

ROWS, FEATURES = 1000, 5
PRIORS, SEPARATIONS, RATES = (0.5, 0.7, 0.9), (1, 2, 3, 4), (0.05, 0.2, 0.35)


def fit_cleanlab(X, y):
    # n_jobs=1: at this data size, process pool overhead exceeds the gain.
    learner = CleanLearning(
        LinearDiscriminantAnalysis(), seed=0, find_label_issues_kwargs={"n_jobs": 1}
    )
    return learner.fit(X, y).clf


METHODS = {
    "LDA": lambda X, y: LinearDiscriminantAnalysis().fit(X, y),
    "cleanlab": fit_cleanlab,
    "NoisyLabelLDA": lambda X, y: NoisyLabelLDA().fit(X, y),
}


def flip_labels(labels, rate, rng):
    class_count = labels.max() + 1
    wrong_labels = (labels + rng.integers(1, class_count, len(labels))) % class_count
    return np.where(rng.random(len(labels)) < rate, wrong_labels, labels)


def compute_error_rate(coefficients, intercept, prior, separation):
    """Return the exact error rate for unit normal classes at ±``separation``/2 on the first
    axis.
    """
    shift, norm = coefficients[0] * separation / 2, np.linalg.norm(coefficients)
    class_error_rates = ndtr((-intercept - shift) / norm), ndtr((intercept - shift) / norm)
    return prior * class_error_rates[0] + (1 - prior) * class_error_rates[1]


def simulate_normal_classes(prior, separation, rate, replicates, rng):
    """Return each method's mean excess error over the Bayes rate, and its mean CPU time."""
    bayes = compute_error_rate([separation], np.log(prior / (1 - prior)), prior, separation)
    results = np.zeros((replicates, len(METHODS), 2))
    for result in results:
        true_labels = (rng.random(ROWS) < prior).astype(int)
        X = rng.normal(size=(ROWS, FEATURES))
        X[:, 0] += separation * (true_labels - 0.5)
        labels = flip_labels(true_labels, rate, rng)
        for row, fit in zip(result, METHODS.values(), strict=True):
            start = time.process_time()
            model = fit(X, labels)
            row[1] = time.process_time() - start
            row[0] = (
                compute_error_rate(model.coef_[0], model.intercept_[0], prior, separation) - bayes
            )
    return results.mean(axis=0).T


def print_normal_results(replicates):
    rng = np.random.default_rng(0)
    grid = list(itertools.product(PRIORS, SEPARATIONS, RATES))
    results = np.array([simulate_normal_classes(*setting, replicates, rng) for setting in grid])
    excess, seconds = results[:, 0], results[:, 1]
    gain, speedup = excess[:, :2].min(axis=1) / excess[:, 2], seconds[:, 1] / seconds[:, 2]
    _, separation, rate = np.array(grid).T
    subsets = {f"Δ = {value}": separation == value for value in SEPARATIONS}
    subsets |= {f"α = {value}": rate == value for value in RATES}
    subsets |= {"Δ from 2 to 4": separation >= 2, "whole grid": separation > 0}
    print(f"Normal classes: error above the Bayes rate, in points ({replicates} samples each)\n")
    print("| settings | LDA | cleanlab | NoisyLabelLDA | times less error | lost | ", end="")
    print("cleanlab, ms | NoisyLabelLDA, ms | times faster |\n" + "|---" * 9 + "|")
    for name, subset in subsets.items():
        errors = " | ".join(f"{100 * value:.3f}" for value in gmean(excess[subset]))
        times = " | ".join(f"{1000 * value:.1f}" for value in gmean(seconds[subset])[1:])
        loss_summary = f"{(gain[subset] < 1).sum()} of {subset.sum()}"
        print(
            f"| {name} | {errors} | {gmean(gain[subset]):.2f} | {loss_summary} | {times} | ", end=""
        )
        print(f"{gmean(speedup[subset]):.1f} |")


def load_real_datasets():
    for name in ("breast_cancer", "iris", "wine", "digits"):
        yield name.replace("_", " "), *getattr(datasets, f"load_{name}")(return_X_y=True)
    X, digit = datasets.load_digits(return_X_y=True)
    pair = np.isin(digit, (3, 8))
    yield "digits, 3 or 8", X[pair], (digit[pair] == 8).astype(int)
    yield "digits, odd or even", X, digit % 2
    X, progress = datasets.load_diabetes(return_X_y=True)
    yield "diabetes, above the median", X, (progress > np.median(progress)).astype(int)


def print_real_data_results(split_count):
    rng = np.random.default_rng(1)
    print(f"\nReal data: error on clean held-out labels, in percent ({split_count} splits)\n")
    print("| data | flipped | " + " | ".join(METHODS) + " |\n" + "|---" * 5 + "|")
    splitter = StratifiedShuffleSplit(split_count, test_size=0.3, random_state=0)
    for (name, X, y), rate in itertools.product(load_real_datasets(), (0, 0.1, 0.3)):
        errors = []
        for train, test in splitter.split(X, y):
            labels = flip_labels(y[train], rate, rng)
            models = [fit(X[train], labels) for fit in METHODS.values()]
            errors.append([np.mean(model.predict(X[test]) != y[test]) for model in models])
        means = (100 * np.mean(errors, axis=0)).round(1)
        cells = [f"**{value}**" if value == means.min() else str(value) for value in means]
        print(f"| {name} | {rate:.0%} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    replicates = parser.parse_args().replicates
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_normal_results(replicates)
        print_real_data_results(max(replicates // 2, 1))
