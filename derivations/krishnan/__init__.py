"""Krishnan (1988): the efficiency of a linear discriminant learnt from error-prone labels."""

from importlib import import_module

from .model import paper

# The report lists declarations in the import order of their modules.
for _section in (
    "asymptotic_error",
    "likelihoods",
    "integrals",
    "appendix",
    "efficiency",
    "partly_labelled",
    "limits",
    "discussion",
    "tables",
    "conclusions",
    "oracles",
):
    import_module(f".{_section}", __name__)

__all__ = ["paper"]
