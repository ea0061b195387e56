"""The classifier's options, input checks and fitted attributes."""

import warnings
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .mixture import EPSILON, Array, LabelNoise
from .training import TrainedModel, TrainingOptions, train_model

Mask = NDArray[np.bool_]


class NoisyLabelLDA(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Linear discriminant analysis by maximum likelihood, when labels are flipped at random.

    The classes are normal with one covariance, and a row's label is wrong with a probability
    that does not depend on its features. With two classes and one rate this is the estimator
    whose efficiency T. Krishnan derives (Pattern Recognition, 1988, Section 3). With more
    classes, a wrong label is uniform over the other classes.

    Parameters
    ----------
    flip_rate : "auto", "per_class", float or array of shape (n_classes,)
        The probability that a label is wrong: one rate to estimate, one to estimate for each
        true class, or the known rate or rates, in the order of ``classes_``.
    shrinkage : None, "auto" or float in [0, 1]
        How far to shrink the covariance towards its diagonal; "auto" is Ledoit and Wolf's
        choice. None does not shrink, unless there are too many features for the likelihood to
        have a maximum, when it acts as "auto".
    priors : None or array of shape (n_classes,)
        The class proportions at prediction time. None: those estimated in training.
    unlabelled : scalar or None
        The value of ``y`` that marks a row with no label, as None and NaN always do. By
        default there is no such value. It is an ordinary class when ``y`` has only one other.
    assume_normal : "auto" or bool
        True always maximises the normal likelihood. False takes only a direction from the normal
        model, and scores labels by leave-one-out predictions. "auto" tests the normal fit and
        keeps it unless the data reject it.
    store_covariance : bool
        Whether to compute ``covariance_``, which is large for wide data.
    max_iter : int
        The maximum number of accelerated EM steps.
    tol : float
        EM stops when a step moves no row's class probabilities by more than this.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    priors_ : ndarray of shape (n_classes,)
        The proportions of the true classes, which are not those of the labels.
    means_ : ndarray of shape (n_classes, n_features)
    covariance_ : ndarray of shape (n_features, n_features)
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) for two classes, else (n_classes,)
    flip_rates_ : ndarray of shape (n_classes,)
        For each true class, the probability of a wrong label.
    mislabel_proba_ : ndarray of shape (n_samples,)
        For each training row, the probability that its label is wrong; 0 if it has none.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        For each training row, the probability of each true class, given its label too.
    separation_ : float
        The Mahalanobis distance between the two nearest classes.
    shrinkage_ : float
    normal_ : bool
        Whether the fit is the normal model's maximum likelihood.
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(2000) < 0.7
    >>> X = rng.normal(size=(2000, 3)) + 3 * truth[:, None] * [1, 0, 0]
    >>> labels = truth ^ (rng.random(2000) < 0.2)
    >>> model = NoisyLabelLDA().fit(X, labels)
    >>> model.flip_rates_.round(1), model.priors_.round(1), round(model.separation_)
    (array([0.2, 0.2]), array([0.3, 0.7]), 3)
    """

    def __init__(
        self,
        flip_rate: Literal["auto", "per_class"] | ArrayLike = "auto",
        *,
        shrinkage: float | Literal["auto"] | None = None,
        priors: ArrayLike | None = None,
        unlabelled: object = None,
        assume_normal: Literal["auto"] | bool = "auto",
        store_covariance: bool = True,
        max_iter: int = 500,
        tol: float = 1e-5,
    ) -> None:
        self.flip_rate = flip_rate
        self.shrinkage = shrinkage
        self.priors = priors
        self.unlabelled = unlabelled
        self.assume_normal = assume_normal
        self.store_covariance = store_covariance
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to ``X`` of shape (n_samples, n_features) and labels ``y`` of shape (n_samples,)."""
        self._check_options()
        features, label_indicators = self._read_training_data(X, y)
        priors = self._validate_priors()
        options = TrainingOptions(
            shrinkage=self.shrinkage,
            assume_normal=None
            if _equals_string(self.assume_normal, "auto")
            else bool(self.assume_normal),
            max_steps=self.max_iter,
            tolerance=self.tol,
        )
        trained = train_model(features, self._build_noise_model(label_indicators), options)
        self.normal_ = trained.normal
        self.n_iter_, self.converged_ = trained.fit.steps, trained.fit.converged
        if not self.converged_:
            warnings.warn(
                f"EM did not converge in {self.max_iter} steps. The likelihood is flat when the "
                "classes overlap and the labels are uninformative: increase max_iter, or set "
                "flip_rate if you know it.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self._set_decision_rule(trained, priors)
        self._set_moments(trained, features)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return log odds (n_samples,) for two classes, else scores (n_samples, n_classes)."""
        check_is_fitted(self)
        scores = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return np.asarray(scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the log probability of each true class, of shape (n_samples, n_classes)."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return np.asarray(log_softmax(scores, axis=1))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability of each true class, of shape (n_samples, n_classes)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable true class of each row of ``X``, of shape (n_samples,)."""
        scores = self.decision_function(X)
        class_indices = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the rows of ``X`` that have a label in ``y``."""
        predicted = self.predict(X)
        marker = None if self.unlabelled in self.classes_.tolist() else self.unlabelled
        labels, missing = _fill_missing_labels(y, marker, min_classes=1)
        if missing is not None:
            weights = np.ones(len(missing)) if sample_weight is None else sample_weight
            y, sample_weight = labels, np.where(missing, 0.0, weights)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _check_options(self) -> None:
        shrinkage, normal = self.shrinkage, self.assume_normal
        requirements = {
            "shrinkage": (
                shrinkage is None
                or _equals_string(shrinkage, "auto")
                or _is_in_range(shrinkage, 0, 1),
                'None, "auto" or a number from 0 to 1',
            ),
            "assume_normal": (
                _equals_string(normal, "auto") or isinstance(normal, bool | np.bool_),
                '"auto", True or False',
            ),
            "unlabelled": (np.ndim(self.unlabelled) == 0, "one value, or None"),  # type: ignore[arg-type]
            "max_iter": (
                isinstance(self.max_iter, Integral) and self.max_iter > 0,
                "a positive integer",
            ),
            "tol": (_is_in_range(self.tol, 0, np.inf), "a number that is not negative"),
        }
        for name, (is_satisfied, requirement) in requirements.items():
            if not is_satisfied:
                raise ValueError(f"{name} must be {requirement}, not {getattr(self, name)!r}.")

    def _read_training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """Return the features, and the one-hot labels of shape (n_classes, n_samples)."""
        labels, missing = _fill_missing_labels(y, self.unlabelled, min_classes=2)
        features, labels = validate_data(self, X, labels, dtype=np.float64, ensure_min_samples=2)
        if labels.dtype.kind not in "biu":  # integers always pass, and the check is slow
            check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y must have labelled rows of at least two classes; it has 1 class.")
        if missing is None and _may_be_encoded_marker(self.unlabelled, self.classes_):
            raise ValueError(
                f"unlabelled={self.unlabelled!r} does not occur in y, whose labels are 0 to "
                f"{len(self.classes_) - 1}. cross_val_predict renumbers labels for probabilities, "
                "which turns the marker into a class. If every row has a label, pass "
                "unlabelled=None."
            )
        if len(features) <= len(self.classes_):
            raise ValueError("There must be more rows than classes, to estimate a covariance.")
        label_indicators = (codes == np.arange(len(self.classes_))[:, None]).astype(float)
        return features, label_indicators if missing is None else label_indicators * ~missing

    def _build_noise_model(self, label_indicators: Array) -> LabelNoise:
        if _equals_string(self.flip_rate, "auto") or _equals_string(self.flip_rate, "per_class"):
            return LabelNoise(
                label_indicators, None, has_shared_rate=_equals_string(self.flip_rate, "auto")
            )
        class_count = len(label_indicators)
        rates = _to_float_array(self.flip_rate)
        if rates.shape not in ((), (class_count,)) or not ((rates >= 0) & (rates < 1)).all():
            raise ValueError(
                f'flip_rate must be "auto", "per_class", a probability below 1, or one for each '
                f"of the {class_count} classes, not {self.flip_rate!r}."
            )
        if rates.mean() >= (class_count - 1) / class_count:
            raise ValueError(
                f"flip_rate must average less than {class_count - 1}/{class_count}, or "
                f"the labels are no "
                f"better than chance; it is {self.flip_rate!r}."
            )
        return LabelNoise(
            label_indicators, np.resize(rates, class_count), has_shared_rate=rates.ndim == 0
        )

    def _validate_priors(self) -> Array | None:
        if self.priors is None:
            return None
        priors = _to_float_array(self.priors)
        if priors.shape != self.classes_.shape or not (priors > 0).all():
            raise ValueError(
                f"priors must be {len(self.classes_)} positive numbers, not {self.priors!r}."
            )
        if not np.isclose(priors.sum(), 1):
            raise ValueError(f"priors must sum to 1, not to {priors.sum():g}.")
        return priors

    def _set_decision_rule(self, trained: TrainedModel, priors: Array | None) -> None:
        mixture, whitening, membership = trained.mixture, trained.whitening, trained.fit.membership
        model = mixture.estimate_parameters(membership)
        slopes, offsets, _ = mixture.compute_discriminant(model)
        self.priors_ = model.priors if priors is None else priors
        coef = slopes @ whitening.matrix
        intercept = offsets + np.log(self.priors_) - coef @ whitening.centre
        is_binary = len(self.classes_) == 2
        self.coef_ = np.diff(coef, axis=0) if is_binary else coef
        self.intercept_ = np.diff(intercept) if is_binary else intercept
        self.flip_rates_ = model.rates
        self.shrinkage_ = whitening.shrinkage
        self.label_distributions_ = membership.T
        self.mislabel_proba_ = (
            (membership * mixture.noise.other_class_indicators).sum(axis=0).clip(0, 1)
        )
        products = slopes @ model.means.T
        squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
        self.separation_ = float(np.sqrt(abs(squares[np.triu_indices(len(squares), 1)]).min()))

    def _set_moments(self, trained: TrainedModel, features: Array) -> None:
        whitening, membership = trained.whitening, trained.fit.membership
        centred, sizes = features - whitening.centre, membership.sum(axis=1) + EPSILON
        means = membership @ centred / sizes[:, None]
        self.means_ = whitening.centre + means
        if self.store_covariance:
            within = (centred.T @ centred - means.T * sizes @ means) / len(features)
            target = np.diag(whitening.target**2)
            self.covariance_ = (1 - self.shrinkage_) * within + self.shrinkage_ * target


def _fill_missing_labels(y: Any, marker: object, *, min_classes: int) -> tuple[Any, Mask | None]:
    """Return ``y`` with a valid placeholder for each missing label, and the missing mask.

    ``marker`` counts as a class if fewer than ``min_classes`` would remain without it.
    """
    labels = np.asarray(y, dtype=object)
    if labels.ndim == 0 or labels.size != len(labels):
        return y, None
    values = labels.ravel().tolist()
    # NaN and pandas' NA are the values that do not equal themselves.
    present = {v for v in set(values) if v is not None and str(v == v) == "True"}
    classes = present - {marker} if len(present - {marker}) >= min_classes else present
    if not classes or classes == set(values):
        return y, None
    missing = np.array([value not in classes for value in values])
    placeholder = values[missing.argmin()]
    return [
        placeholder if is_missing else v for v, is_missing in zip(values, missing, strict=True)
    ], missing


def _may_be_encoded_marker(marker: object, classes: Any) -> bool:
    """Return whether ``classes`` may be a ``LabelEncoder``'s codes for labels with ``marker``."""
    codes = list(range(len(classes)))
    return marker not in (None, *codes) and len(codes) > 2 and classes.tolist() == codes


def _equals_string(option: object, expected: str) -> bool:
    return isinstance(option, str) and option == expected


def _is_in_range(option: Any, low: float, high: float) -> bool:
    return isinstance(option, Real) and low <= float(option) <= high


def _to_float_array(option: Any) -> Array:
    """Convert ``option`` to a float array, or to NaN if it is not numeric."""
    try:
        return np.array(np.nan if isinstance(option, str) else option, dtype=float)
    except TypeError, ValueError:
        return np.array(np.nan)
