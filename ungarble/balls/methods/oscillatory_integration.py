"""Integration of oscillatory functions, such as sin(x)/x, over infinite ranges.

Truncated by a smooth window w(x) = erfc((x - L)/s)/2, an oscillation of frequency f has an error
near exp(-(f s/2)^2), regardless of its amplitude. The truncated remainder is exactly the
integral from L of the local mean under a Gaussian of width s, and that mean does not oscillate.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from operator import mul
from typing import Any

from flint import arb, ctx, fmpq

from ungarble.balls.arithmetic import (
    ONE,
    ZERO,
    Failure,
    Status,
    add_error,
    compute_log_size,
    from_log_size,
    is_finite,
    make_unconverged,
)
from ungarble.balls.methods.budget import (
    Body,
    EvaluationContext,
    MethodAborted,
    Sampler,
    Values,
    get_rational_midpoint,
    require_finite,
)
from ungarble.balls.methods.integrand_scan import IntegrandScanner
from ungarble.balls.methods.mpmath_cross_check import require_agreement

Integrate = Callable[..., tuple[Values, list[float]]]

_NO_CONVERGENCE = make_unconverged("the integral oscillates, and did not converge")


MAX_MEAN_LOG_SIZE = 1000  # the maximum log size of x at which a local mean is computed


def compute_window_radius(bits: int) -> float:
    """Return the distance, in widths, at which a Gaussian has decayed by ``bits`` + 8 bits."""
    return math.sqrt((bits + 8) * math.log(2))


def map_tail_to_unit_interval(mean: Body, start: Any) -> Body:
    """Return a body on (0, 1] whose integral is that of ``mean`` from ``start`` to infinity."""
    return mean.change_variable(lambda u: start / u, lambda u: start / (u * u))


def _measure_period_area(body: Body, x: Any, context: EvaluationContext) -> tuple[float, float]:
    """Return the sampled and the bounded log size of the area of one period at ``x``."""
    frequencies = IntegrandScanner(body, context).compute_frequencies(x)
    if not frequencies:
        raise MethodAborted(_NO_CONVERGENCE)
    period = (1 / min(frequencies)).mid()
    with ctx.extraprec(int(min(compute_log_size(x) - compute_log_size(period), 8000)) + 32):
        scanner = IntegrandScanner(body, context)
        sampled = max(scanner.sample_sizes(x, period, [k * 0.83 for k in range(8)]))
        bounded = max(scanner.compute_bounds(x, period, 8)) if body.bounded else math.inf
    return sampled + compute_log_size(period), bounded + compute_log_size(period)


def _require_decay(body: Body, start: Any, context: EvaluationContext) -> None:
    """Raise MethodAborted unless ``body`` decays: a window would assign a value to sin x too."""
    for log_ratio in (256, 6):
        x = arb(start) * from_log_size(body.max_feature_exponent + log_ratio)
        frequencies = IntegrandScanner(body, context).compute_frequencies(
            x * from_log_size(log_ratio)
        )
        if frequencies and compute_log_size(max(frequencies)) < 4000:
            break
    else:
        raise MethodAborted(_NO_CONVERGENCE)
    near, farther = (
        _measure_period_area(body, x, context),
        _measure_period_area(body, x * from_log_size(log_ratio), context),
    )
    if farther[0] < max(near[0] - 2, -1e9) or farther[1] < near[1] - 0.01 < math.inf:
        return
    if math.inf > farther[1] > near[1] - 1e-6 or farther[0] > near[0] + 8:
        raise MethodAborted(Failure(Status.DIVERGENT, "the integral oscillates and has no limit"))
    raise MethodAborted(_NO_CONVERGENCE)


def _find_lowest_frequency(frequencies: Sequence[Any]) -> Any:
    """Return the minimum of ``frequencies`` and their beat frequencies."""
    beats = [abs(a - b).mid() for a, b in combinations(frequencies, 2)]
    return min([*frequencies, *(beat for beat in beats if beat > min(frequencies) / 1000)])


def integrate_tail(
    body: Body,
    start: Any,
    bits: int,
    context: EvaluationContext,
    log_norms: Sequence[float],
    integrate: Integrate,
) -> tuple[Values, list[float]]:
    """Return the integrals of ``body`` from ``start`` to infinity, and the log sizes of ∫|f|."""
    _require_decay(body, start, context)
    cross_check = context.should_cross_check()
    with context.suspend_cross_checks():
        values, log_norms = _integrate_with_window(
            body, start, 1, bits, context, log_norms, integrate
        )
        if not (cross_check and all(map(is_finite, values))):
            return values, log_norms
        others, _ = _integrate_with_window(body, start, 1.5, bits, context, log_norms, integrate)
        errors = require_agreement(values, others, [log_norm - bits for log_norm in log_norms])
        values = [
            add_error(v, from_log_size(error)) for v, error in zip(values, errors, strict=True)
        ]
    return values, log_norms


def _integrate_with_window(
    body: Body,
    start: Any,
    width_factor: float,
    bits: int,
    context: EvaluationContext,
    log_norms: Sequence[float],
    integrate: Integrate,
) -> tuple[Values, list[float]]:
    window_radius = compute_window_radius(bits)
    edge = start
    for _ in range(200):
        # The window starts after enough periods of the lowest frequency that it varies slowly.
        frequencies = (
            IntegrandScanner(body, context).compute_frequencies(edge),
            IntegrandScanner(body, context).compute_frequencies(3 * edge),
        )
        if (
            all(frequencies)
            and (min_frequency := min(map(_find_lowest_frequency, frequencies))) * edge
            > 2 * window_radius**2 * width_factor
        ):
            break
        edge *= fmpq(5, 4)
    else:
        raise MethodAborted(_NO_CONVERGENCE)
    with ctx.workprec(20):
        width = get_rational_midpoint(2 * window_radius * width_factor / min_frequency)
        centre = get_rational_midpoint(edge + window_radius * arb(width))
    window = body.change_variable(lambda x: x, lambda x: ((x - centre) / width).erfc() / 2, 30)
    values, log_norms = integrate(body, [start, edge], bits, context, log_norms)
    windowed_values, log_norms = integrate(
        window, [edge, 2 * centre - edge], bits, context, log_norms
    )
    tolerances = [log_norm - bits for log_norm in log_norms]
    mean = _build_local_mean(body, centre, width, bits, tolerances, context)
    remainder: Values = [add_error(ZERO, from_log_size(tolerance + 4)) for tolerance in tolerances]
    if mean is not None:
        remainder, log_norms = integrate(
            map_tail_to_unit_interval(mean, centre), [ZERO, ONE], bits, context, log_norms
        )
    return [
        a + b + c for a, b, c in zip(values, windowed_values, remainder, strict=True)
    ], log_norms


def _build_local_mean(
    body: Body,
    centre: Any,
    width: Any,
    bits: int,
    tolerances: Sequence[float],
    context: EvaluationContext,
) -> Body | None:
    """Return the Gaussian local mean of ``body`` by the trapezoid rule, or None if negligible."""
    window_radius = compute_window_radius(bits)
    sampler = Sampler(body, context)

    def build_mean_function(density: int) -> Callable[[Any], Values]:
        """Return the local mean as a function, with ``density`` nodes per width."""
        half = range(math.ceil(window_radius * density) + 1)
        weights = [(-(arb(k * k) / density**2)).exp() / (density * arb.pi().sqrt()) for k in half]

        def evaluate_mean(x: Any) -> Values:
            x = arb(x).mid()
            if compute_log_size(x) > MAX_MEAN_LOG_SIZE:
                return [_NO_CONVERGENCE] * body.count
            with ctx.extraprec(int(max(0, compute_log_size(x))) // 32 * 32 + 32):
                step = arb(width) / density
                rows = [sampler(x + k * step) for k in range(-half[-1], half[-1] + 1)]
                columns = zip(*rows, strict=True)
                return [
                    sum(map(mul, weights[:0:-1] + weights, column, strict=False))
                    for column in columns
                ]

        return evaluate_mean

    def is_negligible(values: Values, scale: Any) -> bool:
        require_finite(values, "the integrand")
        return all(
            compute_log_size(v * scale) < t + 4 for v, t in zip(values, tolerances, strict=True)
        )

    max_frequency = max(IntegrandScanner(body, context).compute_frequencies(2 * centre))
    density = int(float(max_frequency * width) / (2 * math.pi) + window_radius / math.pi) + 2
    for _ in range(6):
        coarse, finer = (
            build_mean_function(density)(centre),
            build_mean_function(density + density // 4 + 1)(centre),
        )
        if is_negligible([a - b for a, b in zip(coarse, finer, strict=True)], width):
            break
        density += density // 2
    else:
        raise MethodAborted(_NO_CONVERGENCE)
    if is_negligible(coarse, width) and is_negligible(
        build_mean_function(2 * density)(centre * fmpq(11, 8)), width
    ):
        return None
    if (
        not max(IntegrandScanner(body, context).compute_frequencies(1024 * centre))
        < 1.01 * max_frequency
    ):
        raise MethodAborted(_NO_CONVERGENCE)
    return Body(lambda: build_mean_function(density), count=body.count)
