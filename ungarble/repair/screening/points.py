"""Selection of well-conditioned sample points for floating-point screening."""

from fractions import Fraction

import numpy as np

from ungarble.balls import evaluate
from ungarble.comparison.domain import Domain
from ungarble.comparison.sampling import Sample, SampleStyle
from ungarble.repair.screening.array_operations import Array
from ungarble.semantics.scope import ORIGIN, InterpretationMetadata


def to_column_vector(values: list[evaluate.Exact]) -> Array:
    numbers = [
        complex(*map(float, value)) if isinstance(value, tuple) else float(value)
        for value in values
    ]
    return np.array(numbers).reshape(-1, 1)


def select_screening_points(
    domain: Domain,
    names: frozenset[str],
    metadata: InterpretationMetadata,
    seed: int,
    sample_count: int,
    *,
    prefer_real: bool = False,
) -> list[dict[str, evaluate.Exact]]:
    """Return points of ``domain``, with generic, positive, moderate-magnitude ones first."""
    integer_conditions = [
        rf"{name} \in \mathbb{{N}}"
        for name in sorted(metadata.integers & names)
        if name not in domain.kinds and "#" not in name
    ]
    domain &= Domain.from_conditions(integer_conditions)
    samples = domain.draw_samples(names - {ORIGIN}, seed, sample_count, avoid_extremes=True)

    real_samples = [
        Sample({name: v[0] if isinstance(v, tuple) else v for name, v in point.items()}, style)
        for point, style in samples
        if any(isinstance(value, tuple) for value in point.values())
    ]
    samples = (
        samples
        + [sample for sample in real_samples if domain.contains_point(sample.point)][
            : 5 * prefer_real
        ]
    )

    def compute_penalty(point: dict[str, evaluate.Exact], style: SampleStyle) -> float:
        total = 4.0 * (style is not SampleStyle.GENERIC)
        for value in point.values():
            real_part = float(value[0] if isinstance(value, tuple) else value)
            magnitude = abs(to_column_vector([value]).item())
            typical_magnitude = 4 if isinstance(value, int) or real_part == int(real_part) else 0.8
            total += (
                abs(np.log((magnitude + 1e-3) / typical_magnitude))
                + 2 * (real_part <= 0)
                + 1.5 * prefer_real * isinstance(value, tuple)
            )
        return total + 3 * (len(point) - len(set(point.values())))

    points = [
        dict(sample.point)
        for sample in sorted(
            samples, key=lambda sample: compute_penalty(sample.point, sample.style)
        )
    ]
    for point in points if ORIGIN in names else ():
        end = point.get(metadata.indefinite[0], 1) if metadata.indefinite else 1
        point[ORIGIN] = Fraction(9, 10) * (end[0] if isinstance(end, tuple) else end)
    return points[:12]
