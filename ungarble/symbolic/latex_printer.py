"""LaTeX printing of SymPy expressions in the style of a paper. Symbol names are LaTeX."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter, translate

# Operation counts. A larger exponent is printed with exp, and a larger divisor with \frac.
MAX_EXPONENT_OPERATIONS = 6
MAX_DIVISOR_OPERATIONS = 4

_TALL_COMMAND = re.compile(r"\\(?:frac|int|iint|sum|prod|binom|begin|lim)(?![A-Za-z])")
_SIZED_PARENTHESIS = re.compile(r"\\left\(|\\right\)")
# A name that has a superscript, or is written as a fraction or a differential.
_COMPOUND_NAME = re.compile(r"\^|\\frac|^d ?[\\A-Za-z]")
_TRAILING_STAR_OR_PRIME = re.compile(r"\^(?:\*|\{\*\})$|'$")


def render_latex(expression: Any) -> str:
    r"""Return ``expression`` as LaTeX, with positive terms first and minimal brackets.

    >>> a, star = sympy.symbols(r"\alpha \pi_1^*")
    >>> print(render_latex(-star**2 * (a - 1)))
    {\pi_1^*}^2 (1 - \alpha)
    """
    expression = sympy.sympify(expression, strict=True)
    names = {symbol.name for symbol in expression.atoms(sympy.Symbol)}
    printer = _PaperPrinter(symbol_names=names)
    return _simplify_delimiters(printer.doprint(expression))


class _PaperPrinter(LatexPrinter):  # type: ignore[misc]
    def __init__(self, symbol_names: set[str]) -> None:
        unit = r"\mathrm{i}" if "i" in symbol_names else "i"
        super().__init__({"mat_delim": "", "mat_str": "pmatrix", "imaginary_unit": unit})
        self._is_e_a_symbol = "e" in symbol_names
        self._is_inline = False

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> str:
        return _format_name(symbol.name)

    _print_Dummy = _print_MatrixSymbol = _print_Symbol

    def _print_AppliedUndef(self, call: Any, exp: str | None = None) -> str:
        arguments = ", ".join(self._print(argument) for argument in call.args)
        text = rf"{_format_name(call.func.__name__)}\left({arguments}\right)"
        return text if exp is None else f"{text}^{{{exp}}}"

    def _print(self, expression: Any, **options: Any) -> str:
        # SymPy dispatches on a class's name, and a user's function may be called "gamma".
        if isinstance(expression, sympy.core.function.AppliedUndef):
            return self._print_AppliedUndef(expression, **options)
        return str(super()._print(expression, **options))

    def parenthesize_super(self, base: str) -> str:
        if _TRAILING_STAR_OR_PRIME.search(base) and "frac" not in base:
            return f"{{{base}}}"
        return rf"\left({base}\right)" if _COMPOUND_NAME.search(base) else base

    def _print_ExpBase(self, power: Any, exp: str | None = None) -> str:
        with self._use_inline_fractions():
            exponent = self._print(power.args[0])
        if (
            self._is_e_a_symbol
            or _TALL_COMMAND.search(exponent)
            or sympy.count_ops(power) > MAX_EXPONENT_OPERATIONS
        ):
            text = rf"\exp\left({self._print(power.args[0])}\right)"
        else:
            text = f"e^{{{exponent}}}"
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"

    def _print_Exp1(self, constant: Any, exp: str | None = None) -> str:
        return r"\exp(1)" if self._is_e_a_symbol else "e"

    def _print_Trace(self, trace: Any) -> str:
        # The trace of a 1×1 quadratic form only converts it to a scalar.
        if trace.arg.shape != (1, 1):
            return str(super()._print_Trace(trace))
        text = self._print(trace.arg)
        return rf"\left({text}\right)" if _is_sum_of_quadratic_forms(trace) else text

    def _print_Transpose(self, transpose: Any) -> str:
        return self._format_matrix_power(transpose.arg, "T")

    def _print_MatPow(self, power: Any) -> str:
        return self._format_matrix_power(power.base, self._print(power.exp))

    _print_Inverse = _print_MatPow

    def _format_matrix_power(self, matrix: Any, exponent: str) -> str:
        text = self._print(matrix)
        if isinstance(matrix, sympy.MatrixSymbol):
            text = self.parenthesize_super(text)
        elif not isinstance(matrix, sympy.MatrixBase | sympy.BlockMatrix):
            text = rf"\left({text}\right)"
        return f"{text}^{{{exponent}}}"

    def _print_Identity(self, identity: Any) -> str:
        return "I"

    def _print_MatrixElement(self, entry: Any) -> str:
        return rf"\left({self._print(entry.parent)}\right)_{{{entry.i + 1},{entry.j + 1}}}"

    def _print_MatMul(self, product: Any) -> str:
        scalar, matrices = product.as_coeff_matrices()
        prefix = {1: "", -1: "-"}.get(scalar)
        if prefix is None:
            prefix = self._format_product([scalar], is_standalone=not scalar.is_Add) + " "
        return prefix + " ".join(map(self._format_matrix_factor, matrices))

    def _format_matrix_factor(self, matrix: Any) -> str:
        if not matrix.is_Add:
            return self._print(matrix)
        if all(
            term.has(sympy.Transpose) and not term.T.has(sympy.Transpose) for term in matrix.args
        ):
            return self._format_matrix_power(matrix.T, "T")
        return rf"\left({self._print(matrix)}\right)"

    def _print_Relational(self, relation: Any) -> str:
        is_reversed = relation.rel_op in (">", ">=") and not relation.rhs.is_number
        return str(super()._print_Relational(relation.reversed if is_reversed else relation))

    def _print_Add(self, total: Any, order: str | None = None) -> str:
        terms = [
            part
            for term in self._as_ordered_terms(total, order)
            for part in (term.arg.args if _is_sum_of_quadratic_forms(term) else [term])
        ]
        terms.sort(key=_get_term_sort_key)
        texts = [
            rf"\left({self._print(term)}\right)"
            if term.is_Add or self._needs_add_brackets(term)
            else self._print(term)
            for term in terms
        ]
        # Terms that differ only in their subscripts are sorted by subscript.
        patterns = [re.sub(r"_\{?\d+\}?", "_", text) for text in texts]
        sort_keys = sorted(
            (text.startswith("-"), patterns.index(pattern), text)
            for pattern, text in zip(patterns, texts, strict=True)
        )
        first, *rest = (text for _, _, text in sort_keys)
        signed = (f"- {text[1:].lstrip()}" if text[0] == "-" else f"+ {text}" for text in rest)
        return " ".join([first, *signed])

    def _print_Mul(self, product: Any) -> str:
        if not product.is_commutative:
            return str(super()._print_Mul(product))
        coefficient, factors = _normalise_factor_signs(product)
        numerator, denominator = _split_fraction(abs(coefficient), factors)
        sign = "-" * bool(coefficient < 0)
        integrals = [
            factor for factor in numerator if isinstance(factor, sympy.Integral | sympy.Sum)
        ]
        if denominator and integrals:
            rest = sympy.Mul(*(f for f in numerator if f not in integrals)) / sympy.Mul(
                *denominator
            )
            return (
                f"{sign}{self._print(rest)} {self._format_product(integrals, is_standalone=False)}"
            )
        if not denominator:
            return sign + self._format_product(numerator, is_standalone=False)
        if self._is_inline and sympy.count_ops(sympy.Mul(*denominator)) <= MAX_DIVISOR_OPERATIONS:
            divisor = self._format_product(denominator, is_standalone=False)
            divisor = rf"\left({divisor}\right)" if len(denominator) > 1 else divisor
            return f"{sign}{self._format_product(numerator, is_standalone=False)}/{divisor}"
        with self._use_inline_fractions():
            top, bottom = (
                self._format_product(side, is_standalone=len(side) == 1)
                for side in (numerator, denominator)
            )
        return rf"{sign}\frac{{{top}}}{{{bottom}}}"

    def _format_product(self, factors: list[Any], *, is_standalone: bool) -> str:
        text = ""
        for index, factor in enumerate(
            sorted(factors, key=lambda f: _get_factor_sort_key(f, factors))
        ):
            factor_text = self._print(factor)
            is_last = index == len(factors) - 1
            is_sum = factor.is_Add or self._needs_mul_brackets(factor, not index, is_last)
            if is_sum and not is_standalone:
                factor_text = rf"\left({factor_text}\right)"
            text += (r" \cdot " if factor_text[0].isdigit() else " ") * bool(text) + factor_text
        return text or "1"

    @contextmanager
    def _use_inline_fractions(self) -> Iterator[None]:
        """Print fractions inline, since stacked ones are illegible in a fraction or an exponent."""
        previous, self._is_inline = self._is_inline, True
        yield
        self._is_inline = previous

    def _print_Rational(self, number: Any) -> str:
        stacked = super()._print_Rational(number)
        return str(number) if self._is_inline else str(stacked).replace("- ", "-")

    def _print_Pow(self, power: Any) -> str:
        base, exponent = power.args
        if exponent.is_Rational and exponent < 0 and base.is_commutative:
            return self._print_Mul(power)
        if exponent.is_Integer and exponent.is_even and _is_negated_sum(base):
            power = sympy.Pow(-base, exponent, evaluate=False)
        return str(super()._print_Pow(power))


def _format_name(name: str) -> str:
    """Return ``name`` as LaTeX; a bare word such as ``rate`` would be parsed as a product."""
    if re.fullmatch(r"[A-Za-z]{2,}", name):
        translated = translate(name)
        return str(translated) if translated != name else rf"\mathrm{{{name}}}"
    return name


def _is_sum_of_quadratic_forms(term: Any) -> bool:
    return isinstance(term, sympy.Trace) and term.arg.is_MatAdd and term.arg.shape == (1, 1)


def _flag_negative_terms(total: Any) -> list[bool]:
    return [term.as_coeff_Mul()[0].is_negative for term in total.args]


def _is_negated_sum(factor: Any) -> bool:
    """Return whether ``factor`` is like ``a - 1`` or ``-a - b``, not ``1 - a`` or ``a + b``."""
    if not factor.is_Add:
        return False
    has_integer_symbol = any(symbol.is_integer for symbol in factor.free_symbols)
    return all(_flag_negative_terms(factor)) or (
        factor.as_coeff_Add()[0] == -1 and not has_integer_symbol
    )


def _get_term_sort_key(term: Any) -> tuple[int, int]:
    """Return the sort key of ``term``: 1 first, then by free symbol count, other numbers last."""
    return 0 if term == 1 else 2 if term.is_Number else 1, len(term.free_symbols)


def _normalise_factor_signs(product: Any) -> tuple[Any, list[Any]]:
    """Return the coefficient and factors of ``product``, preferring ``1 - a`` to ``a - 1``.

    A factor is negated only where that adds no leading minus sign.
    """
    coefficient, factors = sympy.S.One, []
    for factor in sympy.Mul.make_args(product):
        if factor.is_Number:
            coefficient *= factor
        else:
            factors.append(factor)
    powers = [factor.as_base_exp() for factor in factors]
    odd = [
        index
        for index, (base, exponent) in enumerate(powers)
        if exponent.is_Integer and exponent.is_odd and _is_negated_sum(base)
    ]
    for index in odd[:-1] if len(odd) % 2 and coefficient > 0 else odd:
        coefficient, factors[index] = -coefficient, (-powers[index][0]) ** powers[index][1]
    # Absorb a leading minus sign by reversing a difference.
    for index, factor in enumerate(factors):
        is_difference = (
            factor.is_Add and not factor.as_coeff_Add()[0] and any(_flag_negative_terms(factor))
        )
        if coefficient < 0 and is_difference:
            coefficient, factors[index] = -coefficient, -factor
    return coefficient, factors


def _split_fraction(coefficient: Any, factors: list[Any]) -> tuple[list[Any], list[Any]]:
    """Split ``coefficient`` and ``factors`` into numerator and denominator factors."""
    two, pi = sympy.sqrt(2), 1 / sympy.sqrt(sympy.pi)
    # SymPy splits the normal density's constant into √2 / (2 √π).
    if two in factors and pi in factors:
        constant = sympy.Pow(2 * sympy.pi, -sympy.S.Half, evaluate=False)
        coefficient, factors = (
            2 * coefficient,
            [constant, *(f for f in factors if f not in (two, pi))],
        )
    top, bottom = coefficient.as_numer_denom()
    numerator, denominator = [top] * (top != 1), [bottom] * (bottom != 1)
    for factor in factors:
        if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
            inverse = sympy.Pow(factor.base, -factor.exp, evaluate=False)
            denominator += sympy.Mul.make_args(factor.base) if factor.exp == -1 else [inverse]
        else:
            numerator.append(factor)
    return numerator, denominator


def _get_factor_sort_key(factor: Any, factors: list[Any]) -> tuple[Any, ...]:
    """Return the sort key of ``factor``: numbers, lowercase Greek, other symbols, sums, calls."""
    base = factor.base if factor.is_Pow else factor
    if base.is_Add and (1 - base).is_Symbol and 1 - base in factors:  # as in α(1 − α)
        return *_get_factor_sort_key(1 - base, factors), 1
    if base.is_Symbol:
        rank = 2 if re.match(r"\\(?!math|frac)[a-z]", base.name) else 3
    elif base.is_number and not base.is_Add:
        rank = 0 if factor.is_Number else 1
    else:
        rank = 4 if base.is_Add else 5 if base.is_Function else 6
    return rank, base.name if base.is_Symbol else "", factor.sort_key()


def _simplify_delimiters(text: str) -> str:
    """Remove redundant braces from ``text``, and size commands around one-line-high content."""
    segments, starts, position = [""], [], 0
    for bracket in _SIZED_PARENTHESIS.finditer(text):
        segments.append(text[position : bracket.start()])
        position = bracket.end()
        if bracket[0] == r"\left(":
            starts.append(len(segments))
        segments.append(bracket[0])
        if bracket[0] == r"\right)" and starts:
            start = starts.pop()
            inside = "".join(segments[start + 1 : -1])
            if not _TALL_COMMAND.search(inside) and inside.count(r"\left") == inside.count(
                r"\right"
            ):
                segments[start], segments[-1] = "(", ")"
    text = "".join(segments) + text[position:]
    text = re.sub(r" +(\)|\\right\))", r"\1", text)
    return re.sub(r"\^\{(\d)\}(?!\d)", r"^\1", text)
