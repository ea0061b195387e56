"""Code over an mpmath context ``mp`` for each function that has float64 code."""

_SAME_NAME = (
    "exp log expm1 log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh sinc "
    "sign floor re im arg sqrt gamma rgamma factorial binomial beta digamma erf erfc erfi erfinv "
    "ei expint li si ci shi chi zeta hermite gegenbauer legendre hyp0f1 hyp1f1 hyp2f1 agm"
)
_MPMATH_NAMES = {
    **{name: name for name in _SAME_NAME.split()},
    **{f"bessel_{letter}": f"bessel{letter}" for letter in "jyk"},
    **{f"carlson_r{letter}": f"ellipr{letter}" for letter in "cfgdj"},
    "sin_pi": "sinpi",
    "cos_pi": "cospi",
    "abs": "fabs",
    "ceiling": "ceil",
    "conjugate": "conj",
    "complex_log1p": "log1p",
    "expit": "sigmoid",
    "log_gamma": "loggamma",
    "double_factorial": "fac2",
    "polygamma": "psi",
    "pochhammer": "rf",
    "upper_gamma": "gammainc",
    "fresnel_s": "fresnels",
    "fresnel_c": "fresnelc",
    "hurwitz_zeta": "zeta",
    "lambert_w": "lambertw",
    "struve_h": "struveh",
    "struve_l": "struvel",
    "airy_ai": "airyai",
    "airy_bi": "airybi",
    "chebyshev_t": "chebyt",
    "chebyshev_u": "chebyu",
    "generalized_laguerre": "laguerre",
    "jacobi_polynomial": "jacobi",
    "ferrers_p": "legenp",
    "tricomi_u": "hyperu",
    "elliptic_k": "ellipk",
    "elliptic_e": "ellipe",
    "elliptic_f": "ellipf",
    "elliptic_e_incomplete": "ellipe",
}
_SPHERICAL = "mp.sqrt(mp.pi / 2) / mp.sqrt({{1}}) * mp.bessel{}({{0}} + 0.5, {{1}})"
# The inverse of erfc, with extra precision for what 1 - x cancels.
_ERFCINV = "mp.extraprec(min(abs(mp.mag({x})), 2000))(lambda x: mp.erfinv(1 - x))({x})"
_TEMPLATES = {
    **dict.fromkeys(("as_complex", "beside_real_cuts", "beside_imaginary_cuts"), "{0}"),
    "as_real": "mp.nan if {0}.imag else {0}",
    "atan2": "mp.nan if {0}.imag or {1}.imag else mp.atan2({0}, {1})",
    "maximum": "max({0}, {1})",
    "minimum": "min({0}, {1})",
    "root": "-((-{1}) ** (1 / {0})) if {0} % 2 == 1 and not {1}.imag and {1} < 0"
    " else {1} ** (1 / {0})",
    "normal_cdf": "mp.erfc(-{0} / mp.sqrt(2)) / 2",
    "log_normal_cdf": "mp.log1p(-mp.ncdf(-{0})) if {0} > 0 else mp.log(mp.ncdf({0}))",
    "log_of_gamma": "mp.loggamma({0}) if {0} > 0 else mp.log(mp.gamma({0}))",
    "erfcinv": _ERFCINV.format(x="{0}"),
    "normal_quantile": "-mp.sqrt(2) * " + _ERFCINV.format(x="2 * {0}"),
    "lower_gamma": "{1} ** {0} / {0} * mp.hyp1f1({0}, {0} + 1, -{1})",
    "lower_beta": "mp.betainc({0}, {1}, 0, {2})",
    "regularized_lower_beta": "mp.betainc({0}, {1}, 0, {2}, regularized=True)",
    "spherical_j": f"{_SPHERICAL.format('j')} if {{1}} else {{1}} ** {{0}}",
    "spherical_y": _SPHERICAL.format("y"),
    "airy_ai_prime": "mp.airyai({0}, 1)",
    "airy_bi_prime": "mp.airybi({0}, 1)",
    "harmonic": "mp.extraprec(1100)(mp.harmonic)({0})",
    **{f"jacobi_{letter}": f'mp.ellipfun("{letter}n", {{1}}, m={{0}})' for letter in "cd"},
    "jacobi_s": 'mp.ellipfun("sn", {1}, m={0}) if {1} else 0',
    # For a negative integer order mpmath resolves a pole at ever higher precision.
    "bessel_i": "mp.besseli(abs({0}) if mp.isint({0}) else {0}, {1})",
}
# Elsewhere mpmath takes another branch, is inaccurate or is very slow.
_CONDITIONS = {
    "agm": "min({0}, {1}) >= 0",
    "carlson_rc": "{0} >= 0",
    "carlson_rj": "min({0}, {1}, {2}) >= 0 < {3}",
    "ferrers_p": "abs({2}) < 1",
    "gegenbauer": "{1} > 0",
    "generalized_laguerre": "mp.isint({0}) and {0} >= 0",
    "jacobi_polynomial": "mp.isint({0}) and {0} >= 0",
    "polygamma": "mp.isint({0})",
}


def get_mpmath_template(name: str, arity: int) -> str:
    """Return the code of the function ``name``, with {0}, {1}... as arguments; NaN if unknown."""
    if name not in _MPMATH_NAMES:
        return _TEMPLATES.get(name, "mp.nan")
    call = f"mp.{_MPMATH_NAMES[name]}({', '.join(f'{{{index}}}' for index in range(arity))})"
    return f"{call} if {_CONDITIONS[name]} else mp.nan" if name in _CONDITIONS else call
