"""A scikit-learn classifier for training labels that are partly wrong or missing."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "NoisyLabelLDA needs scikit-learn: install ungarble with its 'sklearn' extra.",
        name="sklearn",
    )

from .classifier import NoisyLabelLDA

__all__ = ["NoisyLabelLDA"]
