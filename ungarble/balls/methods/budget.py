"""State shared by the numerical methods: the body, the target accuracy and the budget."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from flint import arb, ctx, fmpq

from ungarble.balls.arithmetic import (
    MAX_LOG_SIZE,
    Failure,
    Infinite,
    Status,
    compute_log_radius,
    compute_log_size,
    count_accurate_bits,
    make_unconverged,
)

Values = Sequence[Any]

BUDGET = 6_000_000  # multiplications per integral, sum or limit: a few seconds
MAX_PRECISION = 40_000
GUARD_BITS = 24


def convert_digits_to_bits(digits: int) -> int:
    return math.ceil(digits * math.log2(10)) + 10


class MethodAborted(Exception):
    """Aborts a numerical method, with ``result`` as its value."""

    def __init__(self, result: Failure | Infinite) -> None:
        self.result = result


class BudgetExhausted(Exception):
    """Aborts a numerical method and all enclosing methods when the budget is exhausted."""


@dataclass(frozen=True)
class Body:
    """One or more functions of one variable, with their static properties."""

    bind: Callable[[], Callable[[Any], Values]]  # binds at the current precision
    bind_boxes: Callable[[], Callable[[Any], Values]] | None = None  # on complex boxes
    count: int = 1
    cost: int = 10  # of one evaluation, in multiplications
    log_range: float = 0  # the maximum absolute log2 of its constants
    bounded: bool = False  # the enclosures are rigorous, not sampled
    has_size_bounds: bool = False  # the enclosures bound magnitudes, besides locating singularities
    degree: int | None = None  # as a polynomial
    trusted: bool = False  # its values have no radii, so cancellation is undetectable
    piecewise: bool = False
    has_loops: bool = False  # contains a sum or a product: may be slow at large arguments
    phases: Callable[[Any], list[Any]] | None = None  # of the parts that may oscillate

    def change_variable(
        self, point: Callable[[Any], Any], weight: Callable[[Any], Any], cost: int = 4
    ) -> Body:
        """Return the body ``weight(t) * f(point(t))``, for a change of variable or a window."""

        def wrap_binding(bind: Callable[[], Callable[[Any], Values]]) -> Any:
            def bind_transformed() -> Callable[[Any], Values]:
                function = bind()

                def evaluate_transformed(t: Any) -> Values:
                    factor = weight(t)
                    return [value * factor for value in function(point(t))]

                return evaluate_transformed

            return bind_transformed

        phases = self.phases
        return replace(
            self,
            bind=wrap_binding(self.bind),
            bind_boxes=self.bind_boxes and wrap_binding(self.bind_boxes),
            cost=self.cost + cost,
            degree=None,
            phases=phases and (lambda t: phases(point(t))),
        )

    def select_column(self, index: int) -> Body:
        """Return a body with only the function at ``index``."""

        def bind_column(bind: Callable[[], Callable[[Any], Values]]) -> Any:
            function = bind()
            return lambda x: function(x)[index : index + 1]

        boxes = self.bind_boxes and partial(bind_column, self.bind_boxes)
        return replace(self, bind=partial(bind_column, self.bind), bind_boxes=boxes, count=1)

    @property
    def max_feature_exponent(self) -> int:
        """The exponent k such that no feature is expected beyond 2**k or within 2**-k of an
        endpoint.
        """
        return (22 if self.phases else 8) + min(int(2 * self.log_range), 400)


class EvaluationContext:
    """The budget and state of one outermost integral, sum or limit, and those nested in it."""

    def __init__(self, bits: int, *, confirm: bool = False, budget: float = BUDGET) -> None:
        self.bits = bits
        self.remaining = self._initial_budget = budget * (3 if confirm else 1) * max(1, bits / 100)
        self.depth = 0
        # Inner integrals are numerous, so only the first few are cross-checked.
        self.confirm, self._inner_confirmations = confirm, 6
        self.rigorous = True
        self.approximate = False
        self.needs_more_precision = False  # the limits or the constants were too imprecise
        self.scale = -math.inf  # the log size of the largest term
        self.evaluations = 0

    @property
    def spent(self) -> float:
        return self._initial_budget - self.remaining

    @property
    def target_bits(self) -> int:
        """The target accuracy in bits. An inner method targets the outer one's working
        precision.
        """
        if self.depth == 0:
            return self.bits
        return int(max(ctx.prec - max(GUARD_BITS - 6 * self.depth, 6), 12))

    def should_cross_check(self) -> bool:
        if self.confirm and self.depth > 1:
            self._inner_confirmations -= 1
            return self._inner_confirmations >= 0
        return self.confirm

    @contextmanager
    def suspend_cross_checks(self) -> Iterator[None]:
        """Disable nested cross-checks, for a method whose final result is cross-checked."""
        confirm, self.confirm = self.confirm, False
        try:
            yield
        finally:
            self.confirm = confirm

    def charge_evaluations(self, body: Body, evaluations: int = 1) -> None:
        self.evaluations += evaluations
        growth = 1.6 if body.bounded else 2.4  # special functions scale worse with precision
        self.remaining -= body.cost * evaluations * (1 + (ctx.prec / 700) ** growth)
        if self.remaining < 0:
            raise BudgetExhausted

    def run_with_partial_budget(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call ``method`` with 30% of the remaining budget; return None if it fails."""
        reserved, needed_precision = self.remaining * 0.7, self.needs_more_precision
        self.remaining -= reserved
        try:
            return method(*arguments)
        except BudgetExhausted, MethodAborted:
            self.needs_more_precision = needed_precision
            return None
        finally:
            self.remaining += reserved

    def run_with_budget(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call ``method``; return an unconverged failure if it exhausts the budget."""
        try:
            return method(*arguments)
        except BudgetExhausted:
            self.needs_more_precision = False
            return make_unconverged(
                "an integral, sum or limit did not converge within the work allowed"
            )


class Sampler:
    """Evaluates ``body``, increasing the precision where cancellation occurs."""

    def __init__(self, body: Body, context: EvaluationContext) -> None:
        self.body, self.effort = body, context
        self._bound: dict[int, Callable[[Any], Values]] = {}

    def get_function(self) -> Callable[[Any], Values]:
        precision = ctx.prec
        if precision not in self._bound:
            self._bound[precision] = self.body.bind()
        return self._bound[precision]

    def __call__(self, x: Any) -> Values:
        self.effort.charge_evaluations(self.body)
        return self.get_function()(x)

    def evaluate_accurately(
        self,
        point: Callable[[], Any],
        bits: float,
        tolerances: Sequence[float],
        extra_bits: float = 0,
    ) -> Values:
        """Evaluate to ``bits`` bits, or to within the log sizes ``tolerances``, if possible.

        ``point`` is called at each precision, with ``extra_bits`` more bits than the body.
        """

        def evaluate_point() -> Values:
            with ctx.extraprec(min(int(extra_bits), MAX_PRECISION)):
                x = point()
            return self(x)

        def compute_deficit(values: Values) -> float:
            return max(
                count_missing_bits(value, bits, tolerance)
                for value, tolerance in zip(values, tolerances, strict=True)
            )

        if self.body.trusted:
            with ctx.extraprec(int(extra_bits) // 32 * 32):
                return evaluate_point()
        return refine_precision(evaluate_point, compute_deficit, self.effort, extra_bits)


def count_missing_bits(value: Any, bits: float, tolerance: float) -> float:
    """Return the bits that ``value`` lacks to reach accuracy ``bits`` or log radius
    ``tolerance``.
    """
    if type(value) is Infinite or (type(value) is Failure and value.status is not Status.IMPRECISE):
        return 0
    return (
        min(bits - count_accurate_bits(value), radius - tolerance)
        if (radius := compute_log_radius(value)) > tolerance
        else 0
    )


def refine_precision(
    evaluate: Callable[[], Values],
    compute_deficit: Callable[[Values], float],
    context: EvaluationContext,
    extra_bits: float = 0,
) -> Values:
    """Call ``evaluate`` at increasing precision until ``compute_deficit`` is not positive."""
    values = evaluate()
    missing_bits = compute_deficit(values)
    precision, stall_count = ctx.prec, 0
    max_precision = min(MAX_PRECISION, 16 * precision + 8 * extra_bits)
    while missing_bits > 0 and precision < max_precision:
        previous_radius = max(map(compute_log_radius, values))
        target_precision = (
            max(2 * precision, precision + extra_bits)
            if missing_bits > precision / 2
            else 1.6 * precision
        )
        precision = min(64 * math.ceil(target_precision / 64), MAX_PRECISION)
        with ctx.workprec(precision):
            values = evaluate()
        missing_bits = compute_deficit(values)
        if (
            missing_bits > 0
            and abs(previous_radius) < MAX_LOG_SIZE
            and max(map(compute_log_radius, values)) > previous_radius - 8
        ):
            # A fully cancelled value may not improve until the precision exceeds the cancellation.
            stall_count += 1 if max(map(count_accurate_bits, values)) < 2 else 3
            if stall_count >= 3:
                context.needs_more_precision = True
                break
    else:
        context.needs_more_precision |= missing_bits == math.inf
    return values


def require_finite(values: Values, description: str) -> None:
    """Raise MethodAborted unless all ``values`` are finite."""
    for value in values:
        if type(value) is Failure and value.status is Status.UNDEFINED:
            raise MethodAborted(value)
        if compute_log_size(value) == math.inf:
            is_unconverged = type(value) is Failure and value.status is Status.UNCONVERGED
            raise MethodAborted(
                value
                if is_unconverged
                else make_unconverged(f"{description} could not be evaluated everywhere")
            )


def get_rational_midpoint(x: Any) -> Any:
    """Return the midpoint of the real ball ``x`` as a fraction."""
    if type(x) is fmpq:
        return x
    if not arb(x).mid().is_zero() and abs(compute_log_size(arb(x).mid())) > MAX_PRECISION:
        raise MethodAborted(make_unconverged("a limit of integration is too large or too small"))
    return arb(x).mid().fmpq()
