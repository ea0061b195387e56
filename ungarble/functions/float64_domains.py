"""Where each function's ``numpy`` code is accurate. Elsewhere higher precision takes over."""

_DEGREE = "({0} % 1 == 0) & ({0} >= 0) & ({0} <= 1000)"


def _format_range(index: int, lower: float, upper: float) -> str:
    return f"({{{index}}} >= {lower}) & ({{{index}}} <= {upper})"


def _require_all(*conditions: str) -> str:
    return " & ".join(conditions)


def _require_positive(count: int) -> str:
    return _require_all(*(_format_range(index, 1e-100, 1e100) for index in range(count)))


_BETA = _require_all(_format_range(0, 1e-3, 1e4), _format_range(1, 1e-3, 1e4))
_JACOBI = _require_all(_format_range(0, 0, 0.999), _format_range(1, -100, 100))
_SERIES_PARAMETERS = _require_all(_format_range(0, 1e-3, 50), _format_range(1, 1e-3, 50))

# NumPy code of a condition on real arguments. A function that is absent needs none.
REAL_DOMAINS = {
    "binomial": "({0} >= 0) & ({0} <= 1000) & ({1} >= 0) & ({1} <= {0})",
    "pochhammer": "({0} > 0) & ({0} <= 1000) & ({0} + {1} > 0)",
    "beta": _require_all(_format_range(0, 1e-100, 1000), _format_range(1, 1e-100, 1000)),
    "lower_beta": _require_all(_SERIES_PARAMETERS, _format_range(2, 1e-5, 1)),
    "regularized_lower_beta": _require_all(_BETA, _format_range(2, 0, 1)),
    "upper_gamma": _require_all(_format_range(0, 1e-3, 150), _format_range(1, 0, 600)),
    "lower_gamma": _require_all(_format_range(0, 1e-3, 150), "({1} >= {0} / 50)"),
    "polygamma": "({0} % 1 == 0) & ({0} >= 0) & ({0} <= 20) & ({1} > 0)",
    "harmonic": "np.abs({0}) > 0.01",
    "expint": _require_all(_DEGREE, "({1} > 0)"),
    "ci": "{0} > 0",
    "chi": "{0} > 0",
    "hurwitz_zeta": "({0} > 1) & ({0} <= 50) & ({1} > 0)",
    "lambert_w": "{0} > -0.36",
    "spherical_j": _require_all(_format_range(0, 0, 1000), _format_range(1, 1e-3, 1e7)),
    "spherical_y": _require_all(_format_range(0, 0, 1000), _format_range(1, 1e-3, 1e7)),
    **{f"airy_{name}": "np.abs({0}) < 1e5" for name in ("ai", "bi", "ai_prime", "bi_prime")},
    "bessel_i": "np.abs({1}) > 1e-100",
    "struve_h": _require_all(_format_range(0, 0, 20), _format_range(1, 0, 10)),
    "struve_l": _require_all(_format_range(0, 0, 20), _format_range(1, 0, 100)),
    "legendre": _require_all(_DEGREE, "(np.abs({1}) > 1e-3)"),
    "chebyshev_t": _DEGREE,
    "chebyshev_u": _DEGREE,
    "hermite": _DEGREE,
    "generalized_laguerre": _require_all(_DEGREE, _format_range(1, -0.99, 1000)),
    "gegenbauer": _require_all(_DEGREE, _format_range(1, 1e-3, 100), "(np.abs({2}) > 1e-3)"),
    "jacobi_polynomial": _require_all(
        _DEGREE, _format_range(1, -0.9, 10), _format_range(2, -0.9, 10), "(np.abs({3}) > 1e-3)"
    ),
    "ferrers_p": _require_all(
        _DEGREE, "({1} % 1 == 0) & ({1} >= 0) & ({1} <= {0}) & ({0} <= 50) & (np.abs({2}) <= 1)"
    ),
    "hyp0f1": _require_all(_format_range(0, 1e-3, 50), _format_range(1, -1e4, 1e4)),
    "hyp1f1": _require_all(_SERIES_PARAMETERS, _format_range(2, -100, 100)),
    "hyp2f1": _require_all(
        *(_format_range(index, 1e-3, 5) for index in range(3)), _format_range(3, -0.5, 0.85)
    ),
    "tricomi_u": "False",
    "elliptic_f": "{1} < 1",
    "elliptic_e_incomplete": "{1} < 1",
    "carlson_rc": _require_positive(2),
    "carlson_rd": _require_positive(3),
    "carlson_rf": _require_positive(3),
    "carlson_rg": _require_positive(3),
    "carlson_rj": _require_positive(4),
    "agm": _require_positive(2),
    "jacobi_s": _JACOBI,
    "jacobi_c": _JACOBI,
    "jacobi_d": _JACOBI,
}

# Functions without a branch cut whose code is accurate over the complex plane.
COMPLEX_PLANE = frozenset(
    {"exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sinc", "sin_pi", "cos_pi"}
    | {"abs", "sign", "re", "im", "conjugate", "erf", "erfc", "erfi", "normal_cdf"}
)

# Functions whose code is accurate at a complex last argument, if the others are real.
COMPLEX_LAST_ARGUMENT = frozenset(
    {"gamma", "rgamma", "factorial", "log_gamma", "bessel_j", "bessel_y", "bessel_i", "bessel_k"}
    | {"airy_ai", "airy_bi", "airy_ai_prime", "airy_bi_prime"}
)
