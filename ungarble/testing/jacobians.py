"""``assert_jacobian``: a formula's derivatives equal a given Jacobian."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ungarble.comparison.float_derivatives import (
    EPSILON,
    Array,
    DerivativeEstimate,
    estimate_derivatives,
)
from ungarble.errors import InputError
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, get_entries, make_variable
from ungarble.testing.errors import Mismatch, Undecided, format_location
from ungarble.testing.identities import format_mismatch, require_equal
from ungarble.testing.operands import (
    AssertionContext,
    NumericOperand,
    SymbolicOperand,
    get_canonical_name,
    get_required_parameters,
    is_function,
    require_tolerance,
    to_exact,
    to_float_array,
)

_POINT_COUNT = 8
_LABELS = ("the Jacobian given", "finite differences")


def assert_jacobian(
    f: Any,
    jacobian: Any,
    at: Any = None,
    *,
    args: Any = None,
    assume: Any = (),
    rtol: float = 1e-8,
    seed: int = 0,
) -> None:
    """Assert that ``jacobian`` holds the derivatives of ``f``: outputs first, then arguments.

    >>> import numpy as np
    >>> assert_jacobian(lambda v: v @ v, lambda v: 2 * v, np.array([2.0, -3.0]))

    An entry with a relative error of ``rtol`` is a Mismatch. Where float64 differences cannot
    resolve ``rtol``, and no complex step confirms the entry, the assertion is Undecided.

    A NumPy function takes one array, or one number for each parameter. ``at`` is its point, or a
    list of mappings from names to values; without it, points are drawn under ``assume``. For a
    symbolic ``f``, ``args`` are the variables to differentiate by, in order.
    """
    __tracebackhide__ = True
    require_tolerance(rtol)
    context = AssertionContext([f, jacobian], args, assume)
    if not is_function(f):
        return _assert_symbolic_jacobian(context, f, jacobian, at, rtol, seed)
    names = context.args or tuple(map(get_canonical_name, get_required_parameters(f))) or ("x",)
    if at is None or _is_mapping_point(at):
        points = [
            np.array([point[name] for name in names], dtype=float)
            for point in context.generate_points(names, at, _POINT_COUNT, seed)
        ]
        shape: tuple[int, ...] = () if len(names) == 1 else (len(names),)
    else:
        points, shape = [to_float_array(at).ravel()], np.shape(at)
        if np.iscomplexobj(points[0]) or not (points[0].size and np.isfinite(points[0]).all()):
            raise InputError(f"at must be a finite real point, not {at!r}")
    takes_scalars = len(get_required_parameters(f)) > 1 or (
        len(names) > 1 and (at is None or _is_mapping_point(at)) and not get_required_parameters(f)
    )
    if takes_scalars and shape != (len(names),):
        raise InputError(f"at must have one number for each of {', '.join(names)}")

    def adapt_to_vector(function: Callable[..., Any]) -> Callable[[Array], Any]:
        return lambda x: function(*x) if takes_scalars else function(x.reshape(shape).copy()[()])

    claimed = (
        adapt_to_vector(jacobian)
        if is_function(jacobian)
        else _build_jacobian_function(context, jacobian, names)
    )
    undecided_reasons = [
        _JacobianCheck(adapt_to_vector(f), x, shape, names, rtol).check_jacobian(claimed(x))
        for x in points
    ]
    failures = list(filter(None, undecided_reasons))
    # Some sampled points lie where any function overflows or saturates.
    if failures and (at is not None or 2 * len(failures) >= len(undecided_reasons)):
        raise Undecided(failures[0])
    return None


def _is_mapping_point(at: Any) -> bool:
    is_list = isinstance(at, list | tuple) and bool(at)
    return isinstance(at[0] if is_list else at, Mapping)


def _assert_symbolic_jacobian(
    context: AssertionContext, f: Any, jacobian: Any, at: Any, rtol: float, seed: int
) -> None:
    __tracebackhide__ = True
    function = SymbolicOperand(context.lower_value(f))
    names = context.args or function.names
    if not names or (context.args is None and len(names) > 1):
        raise InputError("args must name the variables to differentiate by, in order")
    rows = tuple(
        tuple(Term(Op.DERIVATIVE, (output, make_variable(name)), (name, 1)) for name in names)
        for output in get_entries(function.value)
    )
    if is_function(jacobian) and len(get_required_parameters(jacobian)) == 1 < len(names):
        claimed: Any = NumericOperand(lambda *x: jacobian(np.array(x, dtype=float)), names)
    elif is_function(jacobian) and len(get_required_parameters(jacobian)) > len(names):
        claimed = NumericOperand(
            jacobian, tuple(map(get_canonical_name, get_required_parameters(jacobian)))
        )
    else:
        claimed = context.build_operand(jacobian, names)
    if at is not None and not _is_mapping_point(at):
        if np.size(at) != len(names):
            raise InputError(f"at must have one number for each of {', '.join(names)}")
        at = dict(zip(names, np.ravel(at), strict=True))
    expected = SymbolicOperand(rows[0][0] if len(rows) == len(names) == 1 else TermMatrix(rows))
    labels = (_LABELS[0], "the derivative")
    require_equal(claimed, expected, labels, context, at, rtol / 2, seed)


def _build_jacobian_function(
    context: AssertionContext, jacobian: Any, names: Sequence[str]
) -> Callable[[Array], Any]:
    formula = context.build_operand(jacobian)
    if unknown := [name for name in formula.names if name not in names]:
        raise InputError(f"the Jacobian has {unknown[0]}, which is not among the function's args")

    def evaluate_jacobian(x: Array) -> Array:
        if formula.names and len(names) != x.size:
            raise InputError("args must name each number of the point, for a symbolic Jacobian")
        sample = formula.evaluate_at(dict(zip(names, map(to_exact, x), strict=False)))
        if isinstance(sample, str):
            raise Undecided(f"the Jacobian given has no value at {x.tolist()}: {sample}")
        return sample.values

    return evaluate_jacobian


class _JacobianCheck:
    """The comparison of a Jacobian with finite differences at one point."""

    def __init__(
        self,
        f: Callable[[Array], Any],
        x: Array,
        shape: tuple[int, ...],
        names: Sequence[str],
        rtol: float,
    ) -> None:
        self._f, self._x, self._shape, self._rtol = f, x, shape, rtol
        with np.errstate(all="ignore"):
            self._base_value = to_float_array(f(x))
        self._is_complex = np.iscomplexobj(self._base_value)
        named = len(names) == x.size
        self._point = (
            dict(zip(names, x.tolist(), strict=True))
            if named
            else {names[0]: x.reshape(shape).tolist()}
        )

    def _evaluate_perturbed(self, column: int, value: complex) -> Array | None:
        """Evaluate with argument ``column`` set to ``value``; return None if the function
        raises.
        """
        x = self._x.astype(type(value))
        x[column] = value
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            try:
                result = to_float_array(self._f(x))
            except ArithmeticError, AssertionError, TypeError, ValueError, np.linalg.LinAlgError:
                return None
        return result.ravel() if result.shape == self._base_value.shape else None

    def _split_complex(self, values: Array) -> Array:
        """Return ``values`` as reals, with the imaginary parts appended if the output is
        complex.
        """
        return np.concatenate([values.real, values.imag]) if self._is_complex else values.real

    def _estimate_partials(self, column: int, *, use_large_steps: bool) -> DerivativeEstimate:
        def evaluate_along_axis(value: float) -> Array:
            result = self._evaluate_perturbed(column, float(value))
            if result is None or (not self._is_complex and result.imag.any()):
                result = np.full(self._base_value.size, complex(math.nan, math.nan))
            return self._split_complex(result)

        return estimate_derivatives(
            evaluate_along_axis, float(self._x[column]), use_large_steps=use_large_steps
        )

    def _compute_complex_step(self, column: int) -> Array:
        """Return the complex-step derivative for ``column``, or NaN if it is unavailable.

        It is exact to rounding if the function is analytic and accepts complex arguments.
        """
        x = float(self._x[column])
        step = max((abs(x) or 1) * 1e-40, 1e-290)
        result = None if self._is_complex else self._evaluate_perturbed(column, complex(x, step))
        if result is None or not np.iscomplexobj(result):
            return np.full(self._base_value.size * (1 + self._is_complex), np.nan)
        return np.asarray(result.imag / step)

    def check_jacobian(self, claimed: Any) -> str | None:
        """Return None if ``claimed`` is correct, or the reason that it is undecided.

        Raise ``Mismatch`` if it is incorrect.
        """
        __tracebackhide__ = True
        if not np.isfinite(self._base_value).all():
            return f"the function is not finite{format_location(self._point)}"
        actual = to_float_array(claimed.toarray() if hasattr(claimed, "toarray") else claimed)
        shape = (*self._base_value.shape, *self._shape)
        flat = (self._base_value.size, self._x.size)
        if actual.squeeze().shape not in (np.empty(shape).squeeze().shape, flat):
            raise Mismatch(format_mismatch("the shapes differ", _LABELS, actual.shape, shape))
        self._is_complex = self._is_complex or bool(actual.imag.any())
        columns = self._split_complex(actual.reshape(flat)).T
        undecided_reasons = [
            self._check_column(k, column, actual.shape) for k, column in enumerate(columns)
        ]
        return next(filter(None, undecided_reasons), None)

    def _check_column(self, column: int, actual: Array, shape: tuple[int, ...]) -> str | None:
        __tracebackhide__ = True
        for use_large_steps in (False, True):
            estimate = self._estimate_partials(column, use_large_steps=use_large_steps)
            with np.errstate(all="ignore"):
                magnitude, difference = abs(estimate.value), abs(actual - estimate.value)
                # The error that rounding the argument causes in a derivative that is exactly 0.
                zero_tolerance = 64 * EPSILON * estimate.typical_magnitude
                consistent = (
                    difference <= self._rtol / 2 * magnitude + estimate.error + zero_tolerance
                )
                is_precise = estimate.error <= self._rtol / 4 * magnitude
                zero = (magnitude <= estimate.error + zero_tolerance) & (
                    abs(actual) <= zero_tolerance
                )
                zero &= estimate.error <= self._rtol / 4 * np.maximum(
                    estimate.typical_magnitude, estimate.value_scale
                )
                verified = consistent & (is_precise | zero) & ~estimate.nondifferentiable
                if not verified.all():
                    step = self._compute_complex_step(column)
                    explained = consistent | (
                        abs(estimate.large_step_value - actual) <= 1e-3 * abs(actual)
                    )
                    confirmed = abs(step - actual) <= self._rtol / 2 * abs(step)
                    verified |= confirmed & explained & ~estimate.nondifferentiable
            if verified.all():
                return None
        # An entry that some range of step sizes supports is not reported as a mismatch. Steps too
        # small to change the function, or too large for a bounded one, do not support 0.
        scale = np.minimum(difference, abs(actual))
        near = abs(estimate.quotients - actual) < 0.02 * scale
        conflicting_estimates = (near[2:] & near[1:-1] & near[:-2]).any(axis=0)
        conflicting_estimates |= abs(estimate.large_step_value - actual) < 1e-3 * scale
        mismatched = ~(
            verified | consistent | estimate.nondifferentiable | conflicting_estimates
        ) & np.isfinite(estimate.error)
        mismatched &= ~(difference <= 2 * estimate.error) & ~(
            confirmed & (difference <= 30 * estimate.error)
        )
        row = int(np.argmax(mismatched if mismatched.any() else ~verified))
        part, output = divmod(row, self._base_value.size)
        entry = tuple(map(int, np.unravel_index(output * self._x.size + column, shape)))
        location = (" (its imaginary part)" if part else "") + format_location(self._point, entry)
        values = actual[row], f"{estimate.value[row]} ± {estimate.error[row]:.1g}"
        if mismatched.any():
            relative_error_text = (
                f", by {difference[row] / magnitude[row]:.2g} of its value"
                if magnitude[row]
                else ""
            )
            raise Mismatch(
                format_mismatch(
                    f"the Jacobian is wrong{location}{relative_error_text}", _LABELS, *values
                )
            )
        if estimate.nondifferentiable[row]:
            return f"the function has no derivative{location}: its one-sided derivatives differ"
        heading = f"finite differences did not converge{location}"
        if consistent[row] and np.isfinite(estimate.error[row]):
            heading = f"float64 cannot resolve a relative error of {self._rtol:g}{location}"
            if (
                resolvable_rtol := 8 * estimate.error[row] / magnitude[row] if magnitude[row] else 1
            ) < 0.1:
                heading += (
                    f"; it can resolve rtol={10.0 ** math.ceil(math.log10(resolvable_rtol)):g}"
                )
        return format_mismatch(heading, _LABELS, *values)
