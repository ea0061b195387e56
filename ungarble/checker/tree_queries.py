"""Structural queries on syntax trees, independent of their values."""

import re
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree

DERIVATIVES = frozenset({NodeKind.DERIVATIVE, NodeKind.GRADIENT, NodeKind.PRIME})
_BINDERS = frozenset(
    {NodeKind.INTEGRAL, NodeKind.SUM, NodeKind.PRODUCT, NodeKind.LIMIT, NodeKind.EVALUATED}
)
_DOTTED = re.compile(r"\\(d+)ot\{(.+)\}")
_ARBITRARY_CONSTANT = re.compile(r"C(?:_\d|'+)?|\\mathrm\{[cC]onst(?:ant)?\}")
_SIGNS = frozenset({NodeKind.PLUS, NodeKind.MINUS})
_ARITHMETIC_KINDS = _SIGNS | {
    NodeKind.ADD,
    NodeKind.MULTIPLY,
    NodeKind.DIVIDE,
    NodeKind.FRACTION,
    NodeKind.GROUP,
    NodeKind.NUMBER,
    NodeKind.NAME,
    NodeKind.CONSTANT,
}


def count_names(side: Node) -> Counter[str]:
    """Count the occurrences of each name in ``side``, including subscripts."""
    counts: Counter[str] = Counter()
    for node in walk_tree(side):
        if node.kind in (NodeKind.NAME, NodeKind.OPAQUE, NodeKind.CONSTANT):
            counts[str(node.value)] += 1
        elif node.kind == NodeKind.CALL and not is_named_function(node):
            counts[node.call.spelling] += 1
    return counts


def collect_names(side: Node, *, stems: bool = False) -> set[str]:
    """Return the names in ``side``; with ``stems``, also without subscripts and accents."""
    names = set(count_names(side))
    if stems:
        names |= {node.name.base for node in walk_tree(side) if node.kind == NodeKind.NAME}
        names |= {split_derivative_name(name)[0] for name in names if "dot" in name}
    return names


def collect_variables(side: Node) -> set[str]:
    """Return the names in ``side`` other than constants and registered functions."""
    kinds = (NodeKind.NAME, NodeKind.OPAQUE)
    return {str(node.value) for node in walk_tree(side) if node.kind in kinds}


def collect_free_letters(side: Node) -> set[str]:
    """Return the base letters of the names in ``side`` that no operator binds."""
    if side.kind == NodeKind.NAME:
        return {side.name.base}
    if side.kind not in _BINDERS:
        return set().union(*map(collect_free_letters, side.children))
    body, *limits = map(collect_free_letters, side.children)
    if side.kind == NodeKind.INTEGRAL and not limits:
        return body | {side.text}
    variable = side.approach[0] if side.kind == NodeKind.LIMIT else side.value
    return (body - {variable}).union(*limits)


def split_derivative_name(name: str) -> tuple[str, int, tuple[str, ...]]:
    """Return the base of ``name``, its count of primes or dots, and the default variables."""
    if dotted := _DOTTED.fullmatch(name):
        return dotted[2], len(dotted[1]), ("t",)
    letter = name.rstrip("'")
    return letter, len(name) - len(letter), ("x", "t")


def find_matrix_operands(side: Node) -> set[str]:
    """Return the names in ``side`` that may be matrices: not entries or exponents."""
    if side.kind in (NodeKind.NAME, NodeKind.MATRIX):
        return {str(side.value)} if side.kind == NodeKind.NAME else set()
    return set().union(
        *map(find_matrix_operands, side.children[: 1 if side.kind == NodeKind.POWER else None])
    )


def is_named_function(node: Node) -> bool:
    """Return whether ``node`` calls a function spelled as a word, such as sin or erf."""
    return (
        node.kind == NodeKind.CALL and len(node.call.spelling) > 1 and node.call.spelling.isalnum()
    )


def find_degree_variables(side: Node) -> set[str]:
    """Return the letters used as a special function's degree or order, such as n in Pₙ(x)."""
    calls = (p for p in walk_tree(side) if p.kind == NodeKind.CALL and not is_named_function(p))
    orders = (
        child for call in calls for child in call.children[:-1] if child.kind == NodeKind.NAME
    )
    return {str(order.value) for order in orders} & {"m", "n", "l", r"\ell"}


def is_compound_name(side: Node) -> bool:
    """Return whether ``side`` is an expression used as a name, such as σ² or PV."""
    if side.kind == NodeKind.POWER:
        return (
            side.children[0].kind == NodeKind.NAME and strip_groups(side.children[1]).value == "2"
        )
    return side.kind == NodeKind.MULTIPLY and all(
        part.kind == NodeKind.NAME and str(part.value).isupper() for part in side.children
    )


def collect_letter_calls(side: Node) -> set[str]:
    """Return the LaTeX of each call in ``side`` of a function spelled as a letter."""
    calls = (part for part in walk_tree(side) if part.kind in (NodeKind.CALL, NodeKind.APPLY))
    return {to_latex(call) for call in calls if not is_named_function(call)}


def is_zero(side: Node) -> bool:
    return side.kind == NodeKind.NUMBER and not side.text.strip("0.")


def is_derivative(node: Node) -> bool:
    return node.kind in DERIVATIVES or (
        node.kind in (NodeKind.CALL, NodeKind.APPLY) and node.call.derived
    )


def has_operator(side: Node) -> bool:
    """Return whether ``side`` has an integral, sum, product, limit, ellipsis or derivative."""
    return any(
        p.kind in _BINDERS or p.kind == NodeKind.DOTS or is_derivative(p) for p in walk_tree(side)
    )


def has_nontrivial_operator(side: Node) -> bool:
    """Return whether an operator in ``side`` acts on more than a single name or call."""
    operators = (p for p in walk_tree(side) if p.kind in _BINDERS or p.kind in DERIVATIVES)
    return any(
        strip_groups(part.children[0]).kind not in (NodeKind.NAME, NodeKind.APPLY)
        for part in operators
    )


def have_same_operator(left: Node, right: Node) -> bool:
    """Return whether ``left`` and ``right`` are both integrals, limits or derivatives."""
    return left.kind == right.kind and left.kind in (
        NodeKind.INTEGRAL,
        NodeKind.LIMIT,
        NodeKind.DERIVATIVE,
    )


def is_antiderivative(side: Node) -> bool:
    return any(part.kind == NodeKind.INTEGRAL and not part.children[1:] for part in walk_tree(side))


def may_have_implicit_dependence(side: Node) -> bool:
    """Return whether ``side`` integrates or differentiates a possibly dependent x or y."""
    for node in walk_tree(side):
        is_indefinite = node.kind == NodeKind.INTEGRAL and not node.children[1:]
        if is_indefinite or node.kind == NodeKind.DERIVATIVE:
            variable = str(node.value if is_indefinite else node.children[1].value)
            if variable in ("x", "t") and not collect_names(node.children[0]).isdisjoint(
                {"x", "y"} - {variable}
            ):
                return True
    return False


def find_arbitrary_constants(side: Node) -> set[str]:
    """Return the arbitrary constants in ``side``, such as C₁."""
    return {name for name in collect_names(side) if _ARBITRARY_CONSTANT.fullmatch(name)}


def has_differential(side: Node) -> bool:
    """Return whether a d or δ precedes another factor in ``side``, as in ``2x dx``."""
    products = (part.children[:-1] for part in walk_tree(side) if part.kind == NodeKind.MULTIPLY)
    letters = {str(f.value) for factors in products for f in factors if f.kind == NodeKind.NAME}
    return not letters.isdisjoint(("d", r"\mathrm{d}", r"\delta", r"\Delta"))


def count_powers(node: Node) -> int:
    """Count the powers in ``node`` whose exponent is not 0 or 1."""
    exponents = (
        strip_groups(part.children[1]) for part in walk_tree(node) if part.kind == NodeKind.POWER
    )
    return sum(exponent.value not in ("0", "1") for exponent in exponents)


def is_factorial_power(side: Node) -> bool:
    """Return whether ``side`` is (x)ₙ or (x)ⁿ, which may be a rising or falling factorial."""
    if side.kind not in (NodeKind.ENTRY, NodeKind.POWER) or side.children[0].value != "(":
        return False
    return all(strip_groups(part).kind == NodeKind.NAME for part in side.children)


def is_arithmetic(side: Node) -> bool:
    """Return whether ``side`` uses only addition, subtraction, multiplication and division."""
    return all(part.kind in _ARITHMETIC_KINDS for part in walk_tree(side))


def is_algebraic(side: Node) -> bool:
    """Return whether ``side`` uses only arithmetic, roots and powers with numeric exponents."""
    return all(
        part.kind in _ARITHMETIC_KINDS
        or part.kind == NodeKind.ROOT
        or (part.kind == NodeKind.POWER and _has_numeric_exponent(part))
        for part in walk_tree(side)
    )


def _has_numeric_exponent(power: Node) -> bool:
    return not collect_names(power.children[1])


def is_collected_polynomial(side: Node) -> bool:
    """Return whether ``side`` is a sum of distinct monomials, with nothing to simplify."""
    monomials = [_get_monomial_key(term) for term in _iter_summands(side)]
    return None not in monomials and len(set(monomials)) == len(monomials)


def are_like_terms(left: Node, right: Node) -> bool:
    """Return whether ``left`` and ``right`` are the same monomial up to a coefficient."""
    return _get_monomial_key(left) is not None and _get_monomial_key(left) == _get_monomial_key(
        right
    )


def _iter_summands(node: Node) -> Iterator[Node]:
    if node.kind == NodeKind.ADD or node.kind in _SIGNS:
        for child in node.children:
            yield from _iter_summands(child)
    else:
        yield node


def _get_monomial_key(term: Node) -> frozenset[tuple[str, str]] | None:
    powers: dict[str, str] = {}
    stack = [term]
    while stack:
        node = stack.pop()
        if not any(inner.kind == NodeKind.NAME for inner in walk_tree(node)):
            continue
        if (
            node.kind in (NodeKind.MULTIPLY, NodeKind.DIVIDE, NodeKind.FRACTION)
            or node.kind in _SIGNS
            or _is_braced(node)
        ):
            stack += node.children
            continue
        base, exponent = node.children if node.kind == NodeKind.POWER else (node, None)
        base = base.children[0] if _is_braced(base) else base
        if (
            base.kind != NodeKind.NAME
            or str(base.value) in powers
            or (exponent and collect_names(exponent))
        ):
            return None
        digits = (
            [p.text for p in walk_tree(exponent) if p.kind == NodeKind.NUMBER]
            if exponent
            else ["1"]
        )
        powers[str(base.value)] = "/".join(digits)
    return frozenset(powers.items())


def _is_braced(node: Node) -> bool:
    return node.kind == NodeKind.GROUP and node.value == "{"


def compute_rounding_tolerance(side: Node) -> Fraction | None:
    """Return the maximum rounding error if ``side`` is one decimal, such as 2.5 × 10⁻³."""
    side = strip_groups(side)
    parts = side.children
    if side.kind in _SIGNS:
        return compute_rounding_tolerance(parts[0])
    if side.kind == NodeKind.NUMBER:
        if "." not in side.text or "(" in side.text:
            return None
        unit = Fraction(1, 10 ** len(side.text.rstrip("…").partition(".")[2]))
        return unit if side.text.endswith("…") else unit / 2  # an ellipsis may mark truncation
    if (
        side.kind in (NodeKind.PERCENT, NodeKind.DEGREES)
        and strip_groups(parts[0]).kind == NodeKind.NUMBER
    ):
        scale = Fraction(1, 100) if side.kind == NodeKind.PERCENT else Fraction(355, 113 * 180)
        return (compute_rounding_tolerance(parts[0]) or Fraction(1, 2)) * scale
    power = get_power_of_ten(side)
    return (
        power * mantissa_tolerance
        if power and (mantissa_tolerance := compute_rounding_tolerance(parts[0]))
        else None
    )


def get_power_of_ten(side: Node) -> Fraction | None:
    """Return the power of ten of a ``side`` in scientific notation, such as 4 × 10⁹."""
    parts = strip_groups(side).children
    if (
        strip_groups(side).kind != NodeKind.MULTIPLY
        or len(parts) != 2
        or parts[1].kind != NodeKind.POWER
    ):
        return None
    base, exponent = map(strip_groups, parts[1].children)
    sign, size = (-1, exponent.children[0]) if exponent.kind == NodeKind.MINUS else (1, exponent)
    is_ten = base.value == "10" and size.kind == NodeKind.NUMBER and size.text.isdigit()
    return Fraction(10) ** (sign * int(size.text)) if is_ten and len(size.text) < 4 else None


def count_min_significant_digits(side: Node) -> int | None:
    """Return the minimum significant digit count among decimals with at least three."""
    decimals = (
        p.text.rstrip("…") for p in walk_tree(side) if p.kind == NodeKind.NUMBER and "." in p.text
    )
    counts = (len(decimal.replace(".", "").lstrip("0")) for decimal in decimals)
    return min((count for count in counts if count >= 3), default=None)
