"""Summation of a series, which is accelerated only after its terms are shown to decay."""

import math
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any

from flint import arb, ctx, fmpq

from ungarble.balls.arithmetic import (
    MAX_LOG_SIZE,
    ONE,
    ZERO,
    Failure,
    Infinite,
    Status,
    add_error,
    compute_log_size,
    from_log_size,
    is_finite,
    make_unconverged,
)
from ungarble.balls.methods import extrapolation
from ungarble.balls.methods.budget import (
    Body,
    EvaluationContext,
    MethodAborted,
    Sampler,
    Values,
    count_missing_bits,
    require_finite,
)
from ungarble.balls.methods.double_exponential import (
    Endpoint,
    detect_divergent_growth,
    may_hide_divergence,
)
from ungarble.balls.methods.integrand_scan import IntegrandScanner
from ungarble.balls.methods.integration import integrate_path
from ungarble.balls.methods.mpmath_cross_check import require_agreement
from ungarble.balls.methods.oscillatory_integration import (
    MAX_MEAN_LOG_SIZE,
    compute_window_radius,
    map_tail_to_unit_interval,
)

Method = Callable[[int], Any]

NO_CONVERGENCE = make_unconverged("the series did not converge")
_MAX_TERMS = 1 << 15


class Series:
    """The summation of ``body`` over the indices 0, 1, 2..."""

    def __init__(self, body: Body, bits: int, context: EvaluationContext, scale: float) -> None:
        self._body, self._bits, self._context = body, bits, context
        self._sampler = Sampler(body, context)
        self._terms: list[Any] = []
        self._sizes: list[float] = []
        self.scale = self._min_scale = scale
        self._is_analytic = False  # at large indices, according to the enclosures

    def _evaluate_term(self, n: int, log_tolerance: float) -> Any:
        extra_bits = n.bit_length() if n > _MAX_TERMS else 0
        return self._sampler.evaluate_accurately(
            lambda: fmpq(n), self._bits + 8, [log_tolerance], extra_bits
        )[0] + arb(0)

    def _get_first_terms(self, count: int) -> list[Any]:
        if count > _MAX_TERMS:
            raise MethodAborted(NO_CONVERGENCE)
        for n in range(len(self._terms), count):
            term = self._evaluate_term(n, max(self.scale, -4 * self._bits) - self._bits - 16)
            require_finite([term], "a term of the series")
            self._terms.append(term)
            self._sizes.append(compute_log_size(term))
            self.scale = max(self.scale, self._sizes[-1])
        return self._terms[:count]

    def _measure_terms(self, n: int) -> float:
        """Return the log size of the terms near index ``n``, or inf if they are too imprecise."""
        log_tolerance = self.scale - 2 * self._bits - math.log2(n)
        terms = [self._evaluate_term(n + k, log_tolerance) for k in (0, 1, 3, 8)]
        return max(
            compute_log_size(term) if count_missing_bits(term, 4, log_tolerance) <= 0 else math.inf
            for term in terms
        )

    def compute_sum(self) -> Any:
        if (total := self._sum_directly(48)) is not None:
            return total
        last = 9 if self._body.has_loops else 13
        for k in range(6, last + 1):
            if self._measure_terms(1 << k) + k < self.scale - self._bits:
                if (total := self._sum_directly(4 << k)) is not None:
                    return total
                break
        start = self._require_convergence()
        methods: list[Method] = [self._sum_by_gregory, self._sum_by_window, self._sum_by_levin]
        cross_check = self._context.should_cross_check()
        with self._context.suspend_cross_checks():
            method, total = self._try_methods(methods[:: -1 if self._body.has_loops else 1], start)
        if not (cross_check and is_finite(total)):
            return total
        # If no other method succeeds, the same one is rerun from another index, with its integrals
        # cross-checked.
        others: list[Method] = [self._sum_by_levin, method]
        if method == self._sum_by_levin:
            others = [self._sum_by_window]
        _, other = self._try_methods(others, 2 * start + 1)
        return add_error(
            total, from_log_size(require_agreement([total], [other], [self.scale - self._bits])[0])
        )

    def _try_methods(self, methods: list[Method], start: int) -> tuple[Method, Any]:
        for method in methods:
            total = self._context.run_with_partial_budget(method, start)
            if total is not None and type(total) is not Failure:
                return method, total
        raise MethodAborted(NO_CONVERGENCE)

    def _sum_directly(self, max_terms: int) -> Any:
        """Sum the terms directly if they are negligible within ``max_terms`` or soon after
        a peak.
        """
        count = 16
        while count <= max_terms:
            total = sum(self._get_first_terms(count))
            quarter = count // 4
            recent, previous = (max(self._sizes[k * quarter : (k + 1) * quarter]) for k in (3, 2))
            # Where terms cancel, their sum sets the tolerance.
            tolerance = (
                max(compute_log_size(total), self.scale - self._bits, self._min_scale) - self._bits
            )
            remainder = recent + math.log2(count) + 2
            if remainder <= tolerance and (
                recent < previous - 1 or recent < self.scale - 2 * self._bits or recent == -math.inf
            ):
                end = self._find_last_significant_index(
                    count, max(tolerance, self.scale - self._bits)
                )
                if end <= count:
                    if self._may_hide_divergence():
                        return None
                    if self._context.should_cross_check():
                        remainder = require_agreement(
                            [total], [sum(self._get_first_terms(2 * count))], [tolerance]
                        )[0]
                    return add_error(total, from_log_size(remainder))
                if end > _MAX_TERMS // 2:
                    return None
                count, max_terms = 4 * math.ceil(end / 4), max(max_terms, 4 * end)
            else:
                count += 4 * math.ceil(count / 12)
        return None

    def _may_hide_divergence(self) -> bool:
        """Return whether a very far term is too large for convergence, as in 2⁻ⁿ + 10⁻⁸⁰/n."""
        is_cheap = self._body.bounded and not self._body.piecewise and self._context.depth <= 1
        return is_cheap and may_hide_divergence(
            self._sampler, Endpoint(ZERO, 0, 1), is_infinite=True
        )

    def _find_last_significant_index(self, start: int, tolerance: float) -> int:
        """Return the end of the last range after ``start`` with a term above ``tolerance``."""
        scanner = IntegrandScanner(self._body, self._context)
        max_exponent = int(min(self._body.max_feature_exponent - 4, 40))
        cells = [
            (start << k, start << (k + 1)) for k in range(max(2, max_exponent - start.bit_length()))
        ]
        if not self._body.has_size_bounds:
            return start if self._measure_terms(2 * start) <= tolerance else 2 * start + 16
        # Enclosures overestimate, so a cell with a large bound is bisected, up to an iteration
        # limit.
        for _ in range(150):
            if not cells:
                break
            a, b = cells.pop()
            bound = scanner.compute_bounds(fmpq(a + b, 2), fmpq(b - a, 2))[0]
            if bound <= tolerance:
                continue
            middle = (a + b) // 2
            if compute_log_size(self._evaluate_term(middle, tolerance - 8)) > tolerance:
                return b
            if b - a > 1 and (bound < math.inf or self._body.piecewise):
                cells[:0] = [(a, middle), (middle, b)]
        return start

    def _require_convergence(self) -> int:
        """Return the index from which the terms are regular; abort unless they tend to zero."""
        bits = self._bits
        if self._body.has_loops:
            if (
                not self._measure_terms(512)
                < self._measure_terms(128) - 0.4
                < self._measure_terms(32) - 0.8
            ):
                raise MethodAborted(NO_CONVERGENCE)
            return bits
        max_exponent = self._body.max_feature_exponent

        def evaluate_scaled_term(k: int, multiplier: float) -> Any:
            # The low digits of n vary too, since the signs may depend on them.
            n = (int(multiplier * 2**60) << k >> 60) + round(multiplier**2) - 1
            return self._evaluate_term(n, -math.inf) * n

        if infinity := detect_divergent_growth(
            evaluate_scaled_term,
            [1024 + max_exponent, 32 + max_exponent, max_exponent],
            "the series",
        ):
            raise MethodAborted(infinity)
        for log_ratio in (256, 32, 4):
            near, farther = (
                self._measure_terms(1 << (max_exponent + j * log_ratio)) for j in (1, 2)
            )
            if farther < math.inf:
                break
        if not (farther < near - 0.7 or farther < self.scale - 4 * bits):
            if math.inf > farther >= min(near + 8, MAX_LOG_SIZE) or self._has_constant_magnitude(
                max_exponent + log_ratio
            ):
                raise MethodAborted(
                    Failure(Status.DIVERGENT, "the terms of the series do not tend to zero")
                )
            raise MethodAborted(NO_CONVERGENCE)
        return max(bits, self._find_last_irregularity(bits))

    def _has_constant_magnitude(self, k: int) -> bool:
        """Return whether the terms, or their bounds, have equal size at 2**k, 2**2k and 2**3k."""
        indices = [1 << (k * j) for j in (1, 2, 3)]
        log_sizes = term_sizes = [self._measure_terms(n) for n in indices]
        if self._body.bounded and max(term_sizes) - min(term_sizes) > 1e-6:
            log_sizes = [
                IntegrandScanner(self._body, self._context).compute_bounds(n, 8)[0] for n in indices
            ]
        return max(log_sizes) - min(log_sizes) < 1e-6 and min(term_sizes) > log_sizes[0] - 3

    def _find_last_irregularity(self, start: int) -> int:
        """Return the end of the last band after ``start`` with a peak or a change of branch."""
        edges = [fmpq(start << k) for k in range(max(4, self._body.max_feature_exponent - 4))]
        tail_scan = IntegrandScanner(self._body, self._context).scan_tail(
            edges, [self.scale - self._bits], self._bits
        )
        self._is_analytic = tail_scan.analytic
        # Rapidly decaying terms also have large bounds off the axis; an integral handles those.
        if self._body.piecewise or edges[tail_scan.first_regular] <= _MAX_TERMS // 8:
            return int(edges[tail_scan.first_regular])
        return start

    def _sum_by_gregory(self, start: int) -> Any:
        """Sum smooth terms from ``start`` by Gregory's formula (Euler-Maclaurin with
        differences).
        """
        if self._body.has_loops or (self._body.piecewise and not self._is_analytic):
            return None
        order = self._bits * 2 // 3
        head = self._get_first_terms(start + 1)[:-1]
        tolerance = self.scale - self._bits
        offset = fmpq(37, 101)
        with ctx.extraprec(order + 16):
            row = [self._sampler(fmpq(start + k))[0] + arb(0) for k in range(order)]
            correction, interpolated, binomial = ZERO, ZERO, ONE
            for k, coefficient in enumerate(_compute_gregory_coefficients(order)):
                correction += coefficient * row[0]
                interpolated += binomial * row[0]
                if k > 3 and max(map(compute_log_size, row[:2])) < tolerance:
                    break
                binomial *= (offset - k) / (k + 1)
                row = [b - a for a, b in pairwise(row)]
            else:
                return None
            # Between integers the formula must equal the smooth interpolant of the terms.
            if (
                not compute_log_size(self._sampler(start + offset)[0] - interpolated)
                < tolerance + 6
            ):
                return None
        path = [fmpq(start), Infinite()]
        (remainder,), _ = integrate_path(self._body, path, self._bits, self._context, [self.scale])
        return add_error(sum(head) + correction, from_log_size(tolerance + 2)) + remainder

    def _sum_by_window(self, start: int) -> Any:
        """Sum with a smooth window after ``start``, plus the integral of the terms' local mean.

        See ``oscillatory_integration``.
        """
        window_radius = compute_window_radius(self._bits)
        width = math.ceil(2 * window_radius / math.pi)
        while (end := start + 2 * (half := math.ceil(window_radius * width))) <= _MAX_TERMS // 2:
            centre = start + half
            tolerance = self.scale - self._bits
            mean = self._build_local_mean(width, half)
            is_negligible = all(
                compute_log_size(mean(x)[0]) + math.log2(width) < tolerance for x in (centre, end)
            )
            if is_negligible or (not self._body.has_loops and self._is_smooth(mean, width)):
                terms = self._get_first_terms(end)
                windowed_terms = (
                    t * (arb(n - centre) / width).erfc() / 2
                    for n, t in enumerate(terms[start:], start)
                )
                total = add_error(
                    sum(terms[:start]) + sum(windowed_terms), from_log_size(tolerance + 4)
                )
                if is_negligible:
                    return total
                remainder = map_tail_to_unit_interval(
                    Body(partial(self._build_local_mean, width, half)), fmpq(centre)
                )
                return (
                    total
                    + integrate_path(
                        remainder, [ZERO, ONE], self._bits, self._context, [self.scale]
                    )[0][0]
                )
            if self._body.has_loops and end > 400:
                break
            width *= 2
        return None

    def _build_local_mean(self, width: int, half: int) -> Callable[[Any], Values]:
        def evaluate_mean(x: Any) -> Values:
            x = arb(x).mid()
            if compute_log_size(x) > MAX_MEAN_LOG_SIZE:
                return [NO_CONVERGENCE]
            with ctx.extraprec(int(compute_log_size(x))):
                middle = int(x.floor().mid().fmpq())
            total = arb(0)
            log_tolerance = self.scale - self._bits - 8 - 2 * compute_log_size(x)
            for n in range(middle - half, middle + half + 1):
                term = (
                    self._terms[n]
                    if n < len(self._terms)
                    else self._evaluate_term(n, log_tolerance)
                )
                total += term * (-(((x - n) / width) ** 2)).exp()
            return [total / (width * arb.pi().sqrt())]

        return evaluate_mean

    def _is_smooth(self, mean: Callable[[Any], Values], width: int) -> bool:
        """Return whether ``mean`` is constant over ``width`` at a very large index.

        At that index only an oscillation could make it vary.
        """
        large_index = 1 << (self._bits + self._body.max_feature_exponent + 32)
        scale, self.scale = self.scale, -math.inf
        try:
            first_mean, second_mean = (mean(arb(large_index + step))[0] for step in (0, width | 1))
            term_size = self._measure_terms(large_index)
        finally:
            self.scale = scale
        return compute_log_size(first_mean - second_mean) < term_size - self._bits < math.inf

    def _sum_by_levin(self, start: int) -> Any:
        if start > 4 * self._bits:
            return None
        first = 12
        with ctx.workprec(3 * self._bits + 64):
            sums = [arb(0)]
            for n in range(first + extrapolation.count_required_terms(self._bits)):
                sums.append(sums[-1] + self._sampler(fmpq(n))[0])
            require_finite(sums, "a term of the series")
            return extrapolation.extrapolate_limit(sums[first:], first, self._bits)


@cache
def _compute_gregory_coefficients(count: int) -> list[Any]:
    """Return ``count`` Taylor coefficients of 1/log(1 + x) - 1/x: 1/2, -1/12, 1/24..."""
    coefficients = [ONE]
    for n in range(1, count + 1):
        coefficients.append(
            sum(coefficients[n - k] * fmpq((-1) ** (k + 1), k + 1) for k in range(1, n + 1))
        )
    return coefficients[1:]
