"""The pass pipeline that prepares a formula's terms for the float64 targets."""

from collections.abc import Sequence

from ungarble.compiler.passes.integrals import split_at_critical_points, use_geometric_progressions
from ungarble.compiler.passes.stability import stabilise_terms
from ungarble.compiler.passes.strength_reduction import reduce_arithmetic
from ungarble.errors import CompileError
from ungarble.functions import table
from ungarble.functions.float64_domains import COMPLEX_PLANE, REAL_DOMAINS
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, iterate_subterms, make_call, make_constant
from ungarble.ir.traversal import Factors, is_call, transform_terms

# Functions that only the passes introduce.
_INTERNAL_TEMPLATES = {
    "sqrt": "np.sqrt({0})",
    "expit": "special.expit({0})",
    "exp_on_nodes": "compute_exp_on_nodes({0}, {1})",
    "remainder": "np.remainder({0}, {1})",
    "log_normal_cdf": "special.log_ndtr({0})",
    "log_of_gamma": "(special.gammaln({0}) + np.log(special.gammasgn({0})))",
    "complex_log1p": "special.log1p({0} + 0j)",
    # On a branch cut, the sign of a zero part selects the side that gives the principal value.
    "as_complex": "({0} + 0j)",
    "beside_real_cuts": "np.where(np.real({0}) > 0, -(-{0} + 0j), {0} + 0j)",
    "beside_imaginary_cuts": "np.where(np.imag({0}) < 0, -(-{0} + 0j), {0} + 0j)",
    "as_real": "np.where(np.imag({0}) == 0, np.real({0}), np.nan)",
}
# The cast of each argument in complex code.
_CASTS = {
    **dict.fromkeys(("log", "acosh", "arg"), "as_complex"),
    **dict.fromkeys(("asin", "acos", "atanh"), "beside_real_cuts"),
    **dict.fromkeys(("atan", "asinh"), "beside_imaginary_cuts"),
    **dict.fromkeys(("maximum", "minimum", "floor", "ceiling", "atan2", "remainder"), "as_real"),
}


def get_code_template(name: str) -> str:
    """Return the NumPy template of the function ``name``, with {0}, {1}... as arguments."""
    code = _INTERNAL_TEMPLATES.get(name) or table.FUNCTIONS[name].numpy
    if code is None:
        raise CompileError(f"the function {name} has no float64 code: not in NumPy or SciPy")
    return code


def is_complex(terms: Sequence[Term]) -> bool:
    """Return whether a subterm of ``terms`` is complex at real arguments, like (-1)^(1/3)."""
    return any(
        term is make_constant("i") or _is_root_of_negative(term) for term in iterate_subterms(terms)
    )


def _is_root_of_negative(term: Term) -> bool:
    if term.op != Op.POW:
        return False
    base, exponent = map(Factors.from_term, term.args)
    are_numbers = not any((*base[1:], *exponent[1:]))
    return are_numbers and base.coefficient < 0 and exponent.coefficient.denominator > 1


def apply_accuracy_passes(terms: Sequence[Term], *, complex_input: bool = False) -> list[Term]:
    """Check that ``terms`` are compilable, and apply the passes that affect accuracy."""
    for term in iterate_subterms(terms):
        _check_compilable(term)
    real = not (complex_input or is_complex(terms))
    terms = split_at_critical_points(stabilise_terms(terms, real=real))
    return (
        use_geometric_progressions(terms) if real else transform_terms(terms, _use_principal_values)
    )


def prepare_terms(
    terms: Sequence[Term], *, for_speed: bool, complex_input: bool = False
) -> list[Term]:
    """Apply all passes to ``terms``, for the printer."""
    return reduce_arithmetic(
        apply_accuracy_passes(terms, complex_input=complex_input), for_speed=for_speed
    )


def _check_compilable(term: Term) -> None:
    if term.op in (Op.LIMIT, Op.DERIVATIVE):
        raise CompileError(
            f"an unevaluated {term.op} has no float64 code: evaluate it with .doit()"
        )
    if term.op == Op.PRODUCT and make_constant("inf") in iterate_subterms(term.args[1:]):
        raise CompileError("an infinite product has no float64 code: sum its logarithms")
    if term.op == Op.CALL and isinstance(term.data, str):
        get_code_template(term.name)


def _use_principal_values(term: Term) -> Term:
    """Cast the arguments of ``term``: complex for roots and logarithms, real where required."""
    if term.op == Op.POW:
        exponent = Factors.from_term(term.args[1])
        if any(exponent[1:]) or exponent.coefficient.denominator > 1:
            return make_call("as_complex", term.args[0]) ** term.args[1]
    elif term.op in (Op.LT, Op.LE):
        return Term(term.op, tuple(map(_cast_to_real, term.args)))
    elif is_call(term, "log1p"):
        return make_call("complex_log1p", *term.args)
    elif term.op == Op.CALL and isinstance(term.data, str) and term.name not in COMPLEX_PLANE:
        cast = _CASTS.get(term.name, "as_complex")
        return make_call(term.name, *(make_call(cast, arg) for arg in term.args))
    return term


def _cast_to_real(term: Term) -> Term:
    return term if term.op == Op.NUMBER else make_call("as_real", term)


def is_restricted_call(term: Term) -> bool:
    """Return whether ``term`` calls float64 code that is accurate only on part of its domain."""
    if term.op != Op.CALL or term.data not in table.FUNCTIONS or term.name in _CASTS:
        return False
    is_complex_call = is_call(term.args[-1], "as_complex") and term.name not in COMPLEX_PLANE
    return is_complex_call or term.name in REAL_DOMAINS
