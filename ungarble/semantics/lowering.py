"""Lower a formula's syntax tree to a term or a matrix of terms."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction

from ungarble.functions.table import apply
from ungarble.ir.algebra import negate_term
from ungarble.ir.constants import HALF, ONE, PI, TWO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Abstraction,
    Term,
    TermMatrix,
    Value,
    get_entries,
    make_constant,
    make_number,
    make_variable,
)
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node
from ungarble.semantics import (
    binders,
    calls,
    ellipsis,
    matrices,
    name_resolution,
    norms,
    predicates,
    superscripts,
)
from ungarble.semantics.scope import (
    InterpretationError,
    InterpretationMetadata,
    Scope,
    ShapeError,
    UnknownCount,
    UnknownName,
    UnknownShape,
)

MAX_STEPS = 100_000  # node visits per formula, including unrolled sums

_GOLDEN_RATIO = (ONE + make_number(5) ** HALF) / TWO
_CONSTANTS = {
    "e": make_constant("e"),
    "i": make_constant("i"),
    "j": make_constant("i"),
    "G": make_constant("catalan"),
    r"\mathbf{G}": make_constant("catalan"),
    r"\mathbf{C}": make_constant("euler"),
    r"\pi": PI,
    r"\gamma": make_constant("euler"),
    r"\infty": make_constant("inf"),
    r"\phi": _GOLDEN_RATIO,
    r"\varphi": _GOLDEN_RATIO,
}
# In a product with a matrix these letters are matrices: as scalars they would commute.
_MATRIX_LETTERS = frozenset((*"ABCDHMPQRSUVWXY", r"\Sigma", r"\Lambda"))
_REJECTION_REASONS = {
    NodeKind.DOTS: "the terms shown do not make the rest evident",
    NodeKind.SET_SUM: "a sum over a set is not evaluated",
    NodeKind.SET_PRODUCT: "a product over a set is not evaluated",
    NodeKind.REGION_INTEGRAL: "an integral over a region is not evaluated",
    NodeKind.JACOBIAN: "a derivative by a list or an expression is not evaluated",
    NodeKind.DIVERGENCE: "a divergence is not evaluated",
    NodeKind.CURL: "a curl is not evaluated",
    NodeKind.LAPLACIAN: "∇² is not evaluated",
    NodeKind.ORDER: "an order term has no value",
}
_BRANCH_OFFSET = "#side"
_OPEN_SCOPE = Scope()


def interpret_node(
    node: Node, scope: Scope = _OPEN_SCOPE, metadata: InterpretationMetadata | None = None
) -> Value:
    """Lower ``node`` to the value of a side or the truth value of a chain.

    Raise InterpretationError if it has no value.
    """
    value = Interpreter(scope, metadata).lower_node(node)
    return matrices.map_entries(_apply_branch_limit, value)


def _apply_branch_limit(term: Term) -> Term:
    """Treat the 0 of ``x + i0`` in ``term`` as a limit that selects one side of a branch cut."""
    return (
        Term(Op.LIMIT, (term, make_number(0)), (_BRANCH_OFFSET, "+"))
        if _BRANCH_OFFSET in term.free
        else term
    )


def parse_decimal(digits: str) -> Fraction:
    """Return the exact rational value of a number node's ``digits``."""
    fixed, _, period = digits.rstrip("…)").partition("(")
    value = Fraction(fixed + "0" * fixed.endswith(".") if fixed != "." else 0)
    if period:
        value += Fraction(int(period), (10 ** len(period) - 1) * 10 ** len(fixed.partition(".")[2]))
    return value


class Interpreter:
    """The state of one tree traversal, including the currently bound variables."""

    def __init__(self, scope: Scope, metadata: InterpretationMetadata | None = None) -> None:
        self.scope = scope
        self.metadata = metadata or InterpretationMetadata()
        self.bound: dict[str, Term] = {}
        self.indices = dict(scope.indices)
        self.step_count = 0
        self.matrix_count = 0  # nodes lowered to matrices so far
        self.expansion_stack: list[Abstraction] = []

    def lower_node(self, node: Node) -> Value:
        self.step_count += 1
        try:
            if self.step_count > MAX_STEPS:
                raise InterpretationError(f"written out, it has more than {MAX_STEPS} parts")
            value = _LOWERING_RULES.get(node.kind, _reject_node)(self, node)
        except InterpretationError as error:
            error.span = error.span or node.span
            raise
        self.matrix_count += isinstance(value, TermMatrix)
        return value

    def lower_scalar(self, node: Node) -> Term:
        value = self.lower_node(node)
        if isinstance(value, TermMatrix):
            raise InterpretationError(
                f"{matrices.describe_shape(value)} stands where a number belongs", node.span
            )
        return value

    def lower_count(self, node: Node) -> Term:
        """Lower ``node``, whose integer value is required to expand the enclosing expression."""
        term = self.lower_scalar(node)
        if not self.scope.closed and (unknown := term.free - self.bound.keys()):
            raise UnknownCount(min(unknown))
        return term

    def lower_matrix(self, node: Node) -> TermMatrix:
        """Lower ``node`` to a matrix. A scalar is accepted only if it is known to be 1×1."""
        matrix_count = self.matrix_count
        value = self.lower_node(node)
        if isinstance(value, TermMatrix):
            return value
        free_names = sorted(value.free - self.bound.keys(), key=lambda name: (name.islower(), name))
        if free_names and matrix_count == self.matrix_count and not self.scope.closed:
            non_identity_names = [name for name in free_names if name not in matrices.IDENTITIES]
            raise UnknownShape((non_identity_names or free_names)[0], node.span)
        return matrices.build_column([value])

    @contextmanager
    def bind_variable(self, name: str, index: int | None = None) -> Iterator[None]:
        """Bind ``name`` within the context: to the integer ``index``, or else to a symbolic
        variable.
        """
        outer = self.bound, self.indices
        self.bound = {key: value for key, value in self.bound.items() if key != name}
        self.indices = {key: value for key, value in self.indices.items() if key != name}
        if index is None:
            self.bound[name] = make_variable(name)
        else:
            self.indices[name] = index
        try:
            yield
        finally:
            self.bound, self.indices = outer

    def is_singular(self, term: Term, name: str, point: Term) -> bool:
        return ellipsis.is_singular(term, name, point)

    def record_integer_variables(self, *terms: Term) -> None:
        for term in terms:
            self.metadata.integers |= term.free - self.bound.keys()

    def resolve_variable(self, name: str) -> Term:
        if name in self.bound or name in self.indices:
            return self.bound.get(name) or make_number(self.indices[name])
        if name not in self.scope.values:
            if self.scope.closed:
                raise UnknownName(name)
            return make_variable(name)
        binding = self.scope.values[name]
        value = self.apply_to_parameters(binding) if isinstance(binding, Abstraction) else binding
        if isinstance(value, TermMatrix):
            raise InterpretationError(f"${name}$ is a matrix, where a number belongs")
        return value

    def apply_to_parameters(self, function: Abstraction) -> Value:
        """Apply ``function`` to its own parameters, as for ``f`` in ``df/dx``."""
        if any(function is outer for outer in self.expansion_stack):
            raise InterpretationError("these functions are defined by each other")
        self.expansion_stack.append(function)
        try:
            return function(*map(self.resolve_variable, function.parameters))
        finally:
            self.expansion_stack.pop()

    def get_arbitrary_function(self, name: str, arity: int) -> Abstraction:
        if self.scope.closed or self.scope.arbitrary is None:
            raise UnknownName(name)
        self.metadata.arbitrary.add(name)
        return self.scope.arbitrary(name, arity)

    def apply_function(self, function: Abstraction, arguments: Sequence[Node], name: str) -> Value:
        if len(arguments) != len(function.parameters):
            raise InterpretationError(f"${name}$ takes {len(function.parameters)} arguments")
        return function(*map(self.lower_scalar, arguments))


def _reject_node(interpreter: Interpreter, node: Node) -> Value:
    if node.kind == NodeKind.ERROR:
        raise InterpretationError(node.text)
    raise InterpretationError(_REJECTION_REASONS.get(node.kind, "a set or a list has no value"))


def _lower_constant(interpreter: Interpreter, node: Node) -> Value:
    name = node.text
    if name in interpreter.bound or name in interpreter.indices:
        return interpreter.resolve_variable(name)
    if name in interpreter.scope.values and not isinstance(
        binding := interpreter.scope.values[name], Abstraction
    ):
        return binding
    interpreter.metadata.constants.add(name)
    return _CONSTANTS[name]


def is_ellipsis(node: Node) -> bool:
    return node.kind == NodeKind.DOTS or (
        len(node.children) == 1 and node.children[0].kind == NodeKind.DOTS
    )


def _lower_ellipsis(interpreter: Interpreter, op: Op, parts: Sequence[Node]) -> Term:
    is_infinite = is_ellipsis(parts[-1])
    while parts and is_ellipsis(parts[-1]):
        parts = parts[:-1]
    ellipsis_indices = [index for index, part in enumerate(parts) if is_ellipsis(part)] or [
        len(parts)
    ]
    if len(ellipsis_indices) > 1:
        raise InterpretationError("the terms shown do not make the rest evident")
    rest = list(parts[ellipsis_indices[0] + 1 :])
    if op == Op.PRODUCT and [part.kind for part in rest[:2]] == [NodeKind.NUMBER, NodeKind.NAME]:
        rest[:2] = [Node(NodeKind.MULTIPLY, rest[0].span, tuple(rest[:2]), "")]  # 2·4···2n
    before, after = (
        [interpreter.lower_scalar(part) for part in segment]
        for segment in (parts[: ellipsis_indices[0]], rest)
    )
    term, counts = ellipsis.infer_series(op, before, after, is_infinite)
    interpreter.metadata.integers |= counts
    return term


def _lower_addition(interpreter: Interpreter, node: Node) -> Value:
    if any(map(is_ellipsis, node.children)):
        return _lower_ellipsis(interpreter, Op.SUM, node.children)
    values = [interpreter.lower_node(child) for child in node.children]
    if not interpreter.scope.closed and any(map(matrices.is_vector, values)):
        for term in (value for value in values if isinstance(value, Term)):
            letter = term.args[0] if term.op == Op.NEG else term
            if letter.op == Op.VARIABLE and letter.data not in interpreter.bound:
                raise UnknownShape(letter.name)
    return matrices.add_values(values)


def flatten_factors(node: Node) -> list[Node]:
    return [
        f
        for part in node.children
        for f in (flatten_factors(part) if part.kind == NodeKind.MULTIPLY else [part])
    ]


def _is_free_word(node: Node, value: Value) -> bool:
    is_free = isinstance(value, Term) and value.op == Op.VARIABLE
    return is_free and node.kind == NodeKind.NAME and node.name.base.startswith(r"\mathrm{")


def _lower_multiplication(interpreter: Interpreter, node: Node) -> Value:
    factors = flatten_factors(node)
    if any(factor.kind == NodeKind.DOTS for factor in factors):
        return _lower_ellipsis(interpreter, Op.PRODUCT, factors)
    if [factor.value for factor in factors] in (["i", "0"], ["0", "i"]):
        return interpreter.lower_scalar(factors[factors[0].value == "0"]) * make_variable(
            _BRANCH_OFFSET
        )
    values: list[Value] = []
    pending = list(node.children[::-1])
    while pending:
        factor = pending.pop()
        if (
            (
                pending
                and factor.kind == NodeKind.NAME
                and pending[-1].kind == NodeKind.GROUP
                and pending[-1].value == "("
            )
            and isinstance(
                function := name_resolution.find_binding(interpreter, factor), Abstraction
            )
            and not node.value
        ):
            values.append(
                interpreter.apply_function(function, pending.pop().children, str(factor.value))
            )
            continue
        values.append(interpreter.lower_node(factor))
        if not node.value and _is_free_word(factor, values[-1]):
            interpreter.metadata.arbitrary.add(
                str(factor.value)
            )  # It may be an operator or a unit.
    if not interpreter.scope.closed and any(isinstance(value, TermMatrix) for value in values):
        for value in values:
            if (
                isinstance(value, Term)
                and value.op == Op.VARIABLE
                and value.data in _MATRIX_LETTERS
            ):
                raise UnknownShape(value.name)
    return matrices.multiply_values(values, node.text) if len(values) > 1 else values[0]


def _lower_sign(interpreter: Interpreter, node: Node) -> Value:
    value, sign = (
        interpreter.lower_node(node.children[0]),
        1 if node.kind in (NodeKind.PLUS, NodeKind.PLUSMINUS) else -1,
    )
    if node.kind in (NodeKind.PLUSMINUS, NodeKind.MINUSPLUS):
        interpreter.metadata.signs = True
        sign *= interpreter.scope.sign
    if sign > 0:
        return value
    return -value if isinstance(value, Term) else matrices.map_entries(negate_term, value)


def _lower_division(interpreter: Interpreter, node: Node) -> Value:
    numerator, denominator = map(interpreter.lower_node, node.children)
    if isinstance(denominator, TermMatrix):
        raise ShapeError(f"{matrices.describe_shape(denominator)} cannot divide")
    return matrices.map_entries(lambda term: term / denominator, numerator)


def _lower_root(interpreter: Interpreter, node: Node) -> Term:
    radicand, *index = map(interpreter.lower_scalar, node.children)
    return apply("root", index[0], radicand) if index else radicand**HALF


def _lower_abs(interpreter: Interpreter, node: Node) -> Term:
    value = interpreter.lower_node(node.children[0])
    if isinstance(value, Term):
        return apply("abs", value)
    return (
        norms.compute_entrywise_norm(get_entries(value), TWO)
        if matrices.is_vector(value)
        else matrices.compute_determinant(value)
    )


def _lower_factorial(interpreter: Interpreter, node: Node) -> Term:
    term = interpreter.lower_scalar(node.children[0])
    if node.value == 2:
        interpreter.record_integer_variables(term)
    return apply("factorial" if node.value == 1 else "double_factorial", term)


def _lower_entry(interpreter: Interpreter, node: Node) -> Value:
    base = node.children[0]
    value = interpreter.lower_node(base)
    if isinstance(value, TermMatrix):
        return name_resolution.select_entry(interpreter, value, node)
    indices = name_resolution.split_index_items(node)
    is_pair = len(indices) == 2 and all(index.kind == NodeKind.NAME for index in indices)
    if base.value != "(" or len(node.children) > 2 or is_pair:
        return name_resolution.select_entry(interpreter, interpreter.lower_matrix(base), node)
    count = interpreter.lower_scalar(node.children[1])
    interpreter.record_integer_variables(count)
    return apply("pochhammer", value, count)


def _lower_matrix_literal(interpreter: Interpreter, node: Node) -> Value:
    rows = node.children if node.kind == NodeKind.MATRIX else (node,)
    return matrices.assemble_blocks(
        [[interpreter.lower_node(cell) for cell in row.children] for row in rows]
    )


def _lower_hadamard(interpreter: Interpreter, node: Node) -> Value:
    left, right = map(interpreter.lower_node, node.children)
    if not (isinstance(left, TermMatrix) and isinstance(right, TermMatrix)):
        raise InterpretationError("∘ and ⊙ are read only between vectors or matrices")
    return matrices.compute_hadamard_product(left, right)


def _make_call_rule(name: str) -> Callable[[Interpreter, Node], Value]:
    return lambda interpreter, node: apply(name, *map(interpreter.lower_scalar, node.children))


def _lower_formula(interpreter: Interpreter, node: Node) -> Value:
    if len(node.children) == 1:
        return interpreter.lower_node(node.children[0])
    return predicates.join_conditions(Op.AND, map(interpreter.lower_scalar, node.children))


_LOWERING_RULES: dict[NodeKind, Callable[[Interpreter, Node], Value]] = {
    NodeKind.NUMBER: lambda interpreter, node: make_number(parse_decimal(node.text)),
    NodeKind.NAME: name_resolution.lower_name,
    NodeKind.OPAQUE: name_resolution.lower_opaque,
    NodeKind.CONSTANT: _lower_constant,
    NodeKind.GROUP: lambda interpreter, node: interpreter.lower_node(node.children[0]),
    NodeKind.ADD: _lower_addition,
    NodeKind.MULTIPLY: _lower_multiplication,
    **dict.fromkeys(
        (NodeKind.PLUS, NodeKind.MINUS, NodeKind.PLUSMINUS, NodeKind.MINUSPLUS), _lower_sign
    ),
    **dict.fromkeys((NodeKind.DIVIDE, NodeKind.FRACTION), _lower_division),
    **{
        kind: _make_call_rule(kind.value)
        for kind in (NodeKind.BINOMIAL, NodeKind.FLOOR, NodeKind.CEILING)
    },
    NodeKind.POWER: superscripts.lower_power,
    NodeKind.ROOT: _lower_root,
    NodeKind.ABS: _lower_abs,
    NodeKind.NORM: norms.lower_norm,
    NodeKind.FACTORIAL: _lower_factorial,
    NodeKind.PERCENT: lambda interpreter, node: (
        interpreter.lower_scalar(node.children[0]) / make_number(100)
    ),
    NodeKind.DEGREES: lambda interpreter, node: (
        interpreter.lower_scalar(node.children[0]) * PI / make_number(180)
    ),
    NodeKind.CONJUGATE: lambda interpreter, node: superscripts.conjugate_value(
        interpreter.lower_node(node.children[0])
    ),
    NodeKind.ADJOINT: superscripts.lower_adjoint,
    NodeKind.TRANSPOSE: lambda interpreter, node: matrices.collapse_to_scalar(
        matrices.transpose_matrix(interpreter.lower_matrix(node.children[0]))
    ),
    NodeKind.KRONECKER: lambda interpreter, node: matrices.compute_kronecker_product(
        *map(interpreter.lower_matrix, node.children)
    ),
    NodeKind.HADAMARD: _lower_hadamard,
    NodeKind.ITERATED: binders.lower_iterated_operator,
    NodeKind.INNER: lambda interpreter, node: matrices.compute_inner_product(
        *map(interpreter.lower_matrix, node.children)
    ),
    **dict.fromkeys((NodeKind.MATRIX, NodeKind.TUPLE), _lower_matrix_literal),
    NodeKind.ENTRY: _lower_entry,
    NodeKind.CALL: calls.lower_registered_call,
    NodeKind.APPLY: calls.lower_user_call,
    **dict.fromkeys((NodeKind.SUM, NodeKind.PRODUCT), binders.lower_sum_or_product),
    NodeKind.INTEGRAL: binders.lower_integral,
    NodeKind.LIMIT: binders.lower_limit,
    NodeKind.EVALUATED: binders.lower_evaluation_bar,
    NodeKind.DERIVATIVE: binders.lower_leibniz_derivative,
    NodeKind.AT: binders.lower_derivative_call,
    NodeKind.GRADIENT: binders.lower_gradient,
    NodeKind.PRIME: binders.lower_prime,
    NodeKind.CASES: predicates.lower_cases,
    NodeKind.PARITY: predicates.lower_parity,
    NodeKind.CHAIN: predicates.lower_chain,
    NodeKind.FORMULA: _lower_formula,
    NodeKind.ALL: lambda interpreter, node: predicates.join_conditions(
        Op.AND, map(interpreter.lower_scalar, node.children)
    ),
    NodeKind.ANY: lambda interpreter, node: predicates.join_conditions(
        Op.OR, map(interpreter.lower_scalar, node.children)
    ),
}
