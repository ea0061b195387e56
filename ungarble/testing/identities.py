"""``assert_identity``: two formulas agree throughout a domain."""

from typing import Any

import sympy

from ungarble.checker.formula import check
from ungarble.comparison.external import ExternalComparison, compare_external
from ungarble.comparison.float_derivatives import EPSILON
from ungarble.comparison.measurement import Tolerance
from ungarble.comparison.obligation import Obligation, discharge
from ungarble.errors import InputError
from ungarble.findings import Verdict
from ungarble.ir.terms import Value, make_constant, make_number, substitute_value
from ungarble.render.terminal import format_diagnostic
from ungarble.semantics.matrices import conform_shapes
from ungarble.testing.errors import Mismatch, Undecided, format_location
from ungarble.testing.operands import (
    MAX_ULPS,
    REFERENCE_DIGITS,
    AssertionContext,
    ExactPoint,
    NumericOperand,
    Operand,
    SymbolicOperand,
    format_point,
    is_function,
    require_tolerance,
)


def assert_identity(
    left: Any,
    right: Any = None,
    *,
    assume: Any = (),
    args: Any = None,
    at: Any = None,
    rtol: float = 1e-10,
    seed: int = 0,
) -> None:
    r"""Assert that two formulas are equal wherever ``assume`` and their symbols' assumptions hold.

    >>> import numpy as np
    >>> assert_identity(r"\sin 2x = 2 \sin x \cos x")
    >>> assert_identity(lambda x: np.log1p(x), r"\ln(1+x)", assume="x > -1")

    Symbolic formulas must agree to 50 digits, or 20 with an integral, a series or a limit. A NumPy
    function must agree to ``rtol``, plus the rounding error of its arguments and terms. Its
    parameters are matched to the variables by name, or in the order of ``args``. ``at`` gives the
    points to use, instead of those sampled with ``seed``.
    """
    __tracebackhide__ = True
    require_tolerance(rtol)
    if right is None and isinstance(left, sympy.Equality):
        left, right = left.args
    if right is None:
        if not isinstance(left, str) or at is not None:
            raise InputError("assert_identity needs two formulas, or one equation and no points")
        assumptions = assume if isinstance(assume, list | tuple | set) else [assume]
        finding = check(left, [c if isinstance(c, str) else sympy.latex(c) for c in assumptions])
        if finding.verdict is Verdict.HOLDS and finding.domain_guessed:
            raise Undecided(f"verified only for {finding.domain}: state that in assume")
        if finding.verdict is Verdict.UNREADABLE:
            raise InputError(format_diagnostic(finding))
        if finding.verdict is not Verdict.HOLDS:
            raise (Mismatch if finding.verdict is Verdict.WRONG else Undecided)(
                format_diagnostic(finding)
            )
        return
    context = AssertionContext([left, right], args, assume)
    if is_function(left) and not is_function(right):
        second = context.build_operand(right)
        first = context.build_operand(left, second.names)
    else:
        first = context.build_operand(left)
        second = context.build_operand(right, first.names)
    require_equal(first, second, ("left", "right"), context, at, rtol, seed)


def require_equal(
    left: Operand,
    right: Operand,
    labels: tuple[str, str],
    context: AssertionContext,
    at: Any,
    rtol: float,
    seed: int,
) -> None:
    """Raise unless ``left`` and ``right`` agree. ``labels`` name them in the error message."""
    __tracebackhide__ = True
    names = sorted({*left.names, *right.names})
    if isinstance(left, SymbolicOperand) and isinstance(right, SymbolicOperand):
        for point in [{}] if at is None else context.generate_points(names, at, 0, seed):
            _require_equal_exactly(left.value, right.value, labels, context, point, seed)
        return
    is_reversed = isinstance(right, SymbolicOperand)
    reference, function = (right, left) if is_reversed else (left, right)
    assert isinstance(function, NumericOperand)
    comparison = compare_external(
        reference.value if isinstance(reference, SymbolicOperand) else reference,
        function,
        context.domain,
        tolerance=Tolerance(
            relative=rtol,
            max_digits=REFERENCE_DIGITS,
            term_rounding=MAX_ULPS * EPSILON,
            is_float64=True,
        ),
        seed=seed,
        names=names,
        points=None if at is None else context.generate_points(names, at, 0, seed),
    )
    if comparison.verdict is Verdict.WRONG:
        raise Mismatch(_describe_mismatch(comparison, labels, is_reversed))
    if comparison.verdict is not Verdict.HOLDS:
        location = format_location(format_point(comparison.witness_point))
        raise Undecided(
            f"only {comparison.points} points were conclusive: {comparison.reason}{location}"
        )


def _describe_mismatch(
    comparison: ExternalComparison, labels: tuple[str, str], is_reversed: bool
) -> str:
    values = comparison.values[::-1] if is_reversed else comparison.values
    if comparison.witness and comparison.witness.kind == "shape":
        return format_mismatch(str(comparison.reason), labels, *values)
    location = format_location(format_point(comparison.witness_point), comparison.entry)
    numbers = (z if z.imag else z.real for z in map(complex, values))
    return format_mismatch(f"{comparison.reason}{location}", labels, *numbers)


def _require_equal_exactly(
    left: Value,
    right: Value,
    labels: tuple[str, str],
    context: AssertionContext,
    point: ExactPoint,
    seed: int,
) -> None:
    __tracebackhide__ = True
    fixed = {
        name: make_number(x[0]) + make_number(x[1]) * make_constant("i")
        if isinstance(x, tuple)
        else make_number(x)
        for name, x in point.items()
    }
    sides = conform_shapes(substitute_value(left, fixed), substitute_value(right, fixed))
    comparison = discharge(Obligation(*sides, domain=context.domain), seed=seed)
    if comparison.verdict is Verdict.HOLDS:
        return
    if (witness := comparison.witness) is None:
        raise Undecided(
            f"could not decide{format_location(format_point(point))}: {comparison.reason}"
        )
    entry = witness.entry and tuple(k - 1 for k in witness.entry)
    location = format_location({**format_point(point), **witness.point}, entry)
    raise Mismatch(
        format_mismatch(f"{comparison.reason}{location}", labels, witness.left, witness.right)
    )


def format_mismatch(heading: str, labels: tuple[str, str], *values: Any) -> str:
    width = max(map(len, labels)) + 1
    lines = (
        f"  {label + ':':<{width}} {value}" for label, value in zip(labels, values, strict=True)
    )
    return "\n".join([heading, *lines])
