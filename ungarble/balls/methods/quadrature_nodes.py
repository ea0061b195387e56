"""Quadrature nodes and weights, cached per precision and shared by all integrands."""

from functools import lru_cache
from typing import Any

from flint import arb, ctx


def _get_rounded_precision() -> int:
    return int(ctx.prec + 63) // 64 * 64


def round_node_count(nodes: float) -> int:
    """Round ``nodes`` up to one of the few even node counts for which rules are cached."""
    step = 2 if nodes <= 16 else 1 << (int(nodes).bit_length() - 3)
    return max(2, int(-(-nodes // step)) * step)


def get_gauss_legendre_rule(count: int) -> tuple[list[Any], list[Any]]:
    """Return the positive nodes and their weights of the rule on (-1, 1), for an even ``count``."""
    return _compute_gauss_legendre_rule(count, _get_rounded_precision())


@lru_cache(maxsize=512)
def _compute_gauss_legendre_rule(count: int, precision: int) -> tuple[list[Any], list[Any]]:
    with ctx.workprec(precision):
        pairs = [arb.legendre_p_root(count, k, weight=True) for k in range(count // 2)]
    return [node for node, _ in pairs], [weight for _, weight in pairs]


def get_double_exponential_node(t: float, infinite: bool) -> tuple[Any, Any]:
    """Return the node and weight at ``t`` of the Takahasi-Mori transformation.

    If ``infinite``, the node is exp(pi/2 sinh t), on (0, infinity). Otherwise it is the distance to
    the nearer endpoint of (0, 1), 1 / (1 + exp(pi sinh |t|)), which retains its relative accuracy
    however small it is.
    """
    return _compute_double_exponential_node(
        t if infinite else abs(t), infinite, _get_rounded_precision()
    )


@lru_cache(maxsize=1 << 16)
def _compute_double_exponential_node(t: float, infinite: bool, precision: int) -> tuple[Any, Any]:
    with ctx.workprec(precision + 10 + int(1.5 * abs(t))):
        sinh, cosh = arb(t).sinh_cosh()
        if infinite:
            node = (arb.pi() / 2 * sinh).exp()
            weight = node * cosh * arb.pi() / 2
        else:
            node = 1 / (1 + (arb.pi() * sinh).exp())
            weight = node * (1 - node) * cosh * arb.pi()
    with ctx.workprec(precision):
        return (+node).mid(), +weight
