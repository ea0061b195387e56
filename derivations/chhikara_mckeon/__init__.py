"""Chhikara and McKeon (1982): linear discriminant analysis with misallocated training samples."""

from importlib import import_module

from .model import paper

__all__ = ["paper"]

# Each module depends on the previous ones, so the appendices are imported early.
for _module in (
    "discriminant",
    "allocation",
    "allocation_claims",
    "allocation_plot",
    "mixture",
    "general_form",
    "mean_claims",
    "covariance_claims",
    "boundary",
    "variances",
    "error_rates",
    "boundary_claims",
    "jacobians",
    "jacobian_claims",
    "jacobian_plot",
    "authors",
    "authors_claims",
    "experiment",
    "conclusions",
    "tables",
    "plots",
):
    import_module(f"{__name__}.{_module}")

# Sort the report's sections into the paper's order.
paper.sections.sort(key=lambda section: section.title)
