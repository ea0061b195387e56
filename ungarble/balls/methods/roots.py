"""Root finding for a real function on a bracketing interval."""

from typing import Any

from flint import arb, ctx

from ungarble.balls.arithmetic import (
    Infinite,
    from_log_size,
    is_finite,
    make_unconverged,
    narrow_to_real,
)
from ungarble.balls.methods.budget import (
    Body,
    EvaluationContext,
    MethodAborted,
    Sampler,
    require_finite,
)

_NO_ROOT = make_unconverged("no change of sign was found between the limits of a root")


def find_root(body: Body, lower: Any, upper: Any, context: EvaluationContext) -> Any:
    """Return a ball between ``lower`` and ``upper`` across which ``body`` changes sign.

    Uses the Illinois method, safeguarded by bisection.
    """
    sampler = Sampler(body, context)

    def evaluate_residual(x: Any) -> Any:
        residual = narrow_to_real(sampler(x)[0] + arb(0))
        return residual if type(residual) is arb and residual.is_finite() else arb.nan()

    require_finite([x for x in (lower, upper) if type(x) is not Infinite], "a limit of a root")
    (a, f_a), (b, f_b) = _find_bracket(
        evaluate_residual, narrow_to_real(lower), narrow_to_real(upper)
    )
    if f_a == 0 or f_b == 0:
        return a if f_a == 0 else b
    largest = max(f_a.abs_upper(), f_b.abs_upper())
    f_a, f_b = f_a.mid(), f_b.mid()
    checkpoint = abs(b - a)
    for step in range(8 * ctx.prec):
        estimate = (b - f_b * (b - a) / (f_b - f_a)).mid()
        if step % 4 == 3:
            if not abs(b - a) < checkpoint / 4:
                estimate = ((a + b) / 2).mid()
            checkpoint = abs(b - a)
        residual = evaluate_residual(estimate)
        if not residual.is_finite() or abs(residual) > 2**20 * largest:
            break
        if residual == 0:
            return estimate
        if residual.contains(0) or estimate in (a, b):
            return _enclose_root(evaluate_residual, estimate, largest)
        if (residual > 0) == (f_b > 0):
            f_a = (f_a / 2).mid()
        else:
            a, f_a = b, f_b
        b, f_b = estimate, residual.mid()
    raise MethodAborted(_NO_ROOT)


def _find_bracket(function: Any, lower: Any, upper: Any) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Return two (x, value) pairs of opposite signs, for ``function``.

    A limit at which ``function`` is infinite or undefined is approached progressively.
    """
    finite = [arb(x) for x in (lower, upper) if is_finite(x)]
    middle = sum(finite, arb(0)) / max(len(finite), 1)

    def sample_near_limit(end: Any, other: Any, k: int) -> tuple[Any, Any]:
        if type(end) is Infinite:
            x = (middle + end.direction * from_log_size(k)).mid()
            return x, function(x)
        x = arb(end).mid()
        if not (residual := function(x)).is_finite():
            inward = other.direction if type(other) is Infinite else middle - x
            x = (x + inward * from_log_size(-k)).mid()
            residual = function(x)
        return x, residual

    for k in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64):
        left, right = sample_near_limit(lower, upper, k), sample_near_limit(upper, lower, k)
        if left[1] * right[1] <= 0:
            return left, right
    raise MethodAborted(_NO_ROOT)


def _enclose_root(function: Any, estimate: Any, largest: Any) -> Any:
    """Widen a ball around ``estimate`` until its endpoints' signs provably differ.

    A jump discontinuity is rejected.
    """
    for bits in range(-ctx.prec + 4, 0, 8):
        radius = (estimate.abs_upper() if estimate else arb(1)) * from_log_size(bits)
        left, right = function(estimate - radius), function(estimate + radius)
        if left * right < 0:
            if abs(left - right) < largest / 1000:
                return estimate + arb(0, 2 * radius)
            break
    raise MethodAborted(_NO_ROOT)
