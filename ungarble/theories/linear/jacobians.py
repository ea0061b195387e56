"""Gradients, Jacobians and Hessians, by vectors, matrices or lists of variables."""

import re
from collections.abc import Sequence

from ungarble.comparison.screening import SolvedPoint
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import strip_groups, walk_tree
from ungarble.semantics import matrices
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.linear import notation
from ungarble.theories.linear.definitions import DefinitionIndex, Expansion
from ungarble.theories.linear.inference import ShapeInference
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter

DENOMINATOR_LAYOUT = "a Jacobian has a row for each variable"
NAMED = "its left side is the derivative that the text calls it"
PARTIAL = "the other names of a differentiated expression are held fixed"

_NAMED_DERIVATIVES = {
    "jacobian": (("J", "F", "G", "H", "A"), NodeKind.GRADIENT),
    "hessian": (("H",), NodeKind.LAPLACIAN),
}
_DERIVATIVE_WORD = re.compile("jacobian|hessian", re.IGNORECASE)
_SPECIAL_POINT = re.compile(
    r"\b(?:at|evaluated|equilibri\w+|steady|origin|respect|w\.r\.t|inverse|transposed?)\b"
)
_NUMERATOR_PROSE = re.compile(
    r"numerator[- ]layout|\(i, ?j\)[^.]*\\partial \S+_i ?(?:/|\}\{) ?\\partial \S+_j"
)


class JacobianLowering:
    """Differentiates what a section defines, in one layout throughout."""

    def __init__(self, model: SectionModel, inference: ShapeInference) -> None:
        self._model = model
        self._inference = inference
        self._usage = inference.usage
        self._index = DefinitionIndex(model)
        self._is_transposed: bool | None = None  # None if the section does not show its layout
        is_denominator = bool(self._usage.declarations.mentions("denominator[- ]layout"))
        is_numerator = bool(_NUMERATOR_PROSE.search(self._usage.declarations.prose))
        self._names_layout = is_denominator or is_numerator
        if is_denominator != is_numerator:  # A text that compares the layouts uses both.
            self._is_transposed = is_denominator

    def choose_layout(self) -> None:
        """Fix the layout in which most Jacobians are right. The first one breaks a tie."""
        nodes = () if self._names_layout else self._model.nodes
        statements = dict.fromkeys(s for s, node in nodes if node.kind in notation.DERIVATIVE_KINDS)
        votes, jacobian_count = [], 0
        for statement in statements:
            is_numerator = self._is_identity(statement, None)
            if DENOMINATOR_LAYOUT in self._model.get_interpreter(statement).offered_variants:
                jacobian_count += bool(statement.position)
                is_denominator = self._is_identity(statement, DENOMINATOR_LAYOUT)
                votes += [is_denominator] * (is_numerator != is_denominator)
        if votes or jacobian_count > 1:
            self._is_transposed = max(votes, key=votes.count, default=False)

    def _is_identity(self, statement: Statement, variant: str | None) -> bool:
        equation = self._model.lower_statement(statement, statement, variant)
        point = SolvedPoint(self._model.unknowns.points[0], {})
        return bool(equation and point.are_equal(equation.left, equation.right))

    def find_named_derivative(self, statement: Statement) -> Node | None:
        """Return the derivative that "its Jacobian is J = …" says the left side is."""
        formula, left = statement.formula, statement.left
        words = {word.lower() for word in _DERIVATIVE_WORD.findall(formula.sentence)}
        label = left.children[0] if left.kind == NodeKind.APPLY else left
        if label.kind == NodeKind.NAME and "".join(label.name.subscript) in self._usage.called_keys:
            words = words or {"hessian" if notation.get_letter(label) == "H" else "jacobian"}
        if len(words) != 1 or label.kind != NodeKind.NAME or statement.position != 1:
            return None
        letters, kind = _NAMED_DERIVATIVES[words.pop()]
        has_literal = any(node.kind == NodeKind.MATRIX for node in walk_tree(statement.right))
        if notation.get_letter(label) not in letters or not has_literal:
            return None
        call = (
            None if _SPECIAL_POINT.search(formula.sentence) else self._find_call(statement, label)
        )
        if call is None or (left is not label and _spell_arguments(left) != _spell_arguments(call)):
            return None
        return Node(kind, left.span, (call,))

    def _find_call(self, statement: Statement, label: Node) -> Node | None:
        """Return the only function defined before ``statement``, or the one that it names."""
        earlier = self._model.statements[: statement.index]
        calls = {
            notation.get_shape_key(s.left): s.left for s in earlier if s.left.kind == NodeKind.APPLY
        }
        text = statement.formula.sentence + "".join(f"${to_latex(n)}$" for n in label.children)
        named = [call for key, call in calls.items() if f"${key}$" in text or f"${key}(" in text]
        candidates = named or [*calls.values()]
        return candidates[0] if len(candidates) == 1 else None

    def lower_derivative(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Return the derivative ``node``, or None if it is by a scalar or by no stated variable."""
        body, nodes = strip_groups(node.children[0]), notation.list_derivative_variables(node)
        call = self._usage.called_keys.get(notation.get_shape_key(body))
        is_by_parameters = not nodes
        if node.kind == NodeKind.LAPLACIAN and not self._usage.declarations.mentions("hessian"):
            return None
        if is_by_parameters and call:
            nodes = call.children[1:]
        values = [interpreter.lower_node(variable) for variable in nodes]
        if is_by_parameters and values and isinstance(values[0], TermMatrix):
            nodes, values = nodes[:1], values[:1]
        is_by_list = node.kind == NodeKind.JACOBIAN or (is_by_parameters and len(values) > 1)
        if not is_by_list and all(isinstance(value, Term) for value in values):
            return None
        point: dict[str, Term] = {}
        expansion = Expansion(self._index, interpreter.statement, is_shallow=False)
        if call and _is_call_of(body, call):
            by_position = {
                str(a.value): f for a, f in zip(body.children, call.children, strict=True)
            }
            if is_by_parameters or all(str(variable.value) in by_position for variable in nodes):
                formals = nodes if is_by_parameters else [by_position[str(v.value)] for v in nodes]
                values = [interpreter.lower_node(formal) for formal in formals]
                point, body = self._match_arguments(interpreter, expansion, call, body), call
        variables = [matrices.map_entries(expansion.find_component, value) for value in values]
        derivative = self._differentiate(interpreter, node, body, variables)
        interpreter.sources |= expansion.sources
        return matrices.map_entries(lambda t: self._model.unknowns.substitute(t, point), derivative)

    def _match_arguments(
        self, interpreter: StatementInterpreter, expansion: Expansion, call: Node, body: Node
    ) -> dict[str, Term]:
        """Return the value in ``body`` of each parameter of ``call``.

        An argument without components, such as the p of f(p), stands for a parameter with them.
        """
        point: dict[str, Term] = {}
        for pair in zip(call.children[1:], body.children[1:], strict=True):
            formals, actuals = (get_entries(interpreter.lower_node(node)) for node in pair)
            components = [expansion.find_component(formal) for formal in formals]
            values = [expansion.find_component(actual) for actual in actuals]
            is_alias = pair[1].kind == NodeKind.NAME and list(actuals) == values
            if len(formals) == len(actuals) and not (is_alias and list(formals) != components):
                pairs = zip((*formals, *components), values * 2, strict=True)
                point |= {k.name: v for k, v in pairs if k.op == Op.VARIABLE and k is not v}
        return point

    def _differentiate(
        self, interpreter: StatementInterpreter, node: Node, body: Node, variables: list[Value]
    ) -> Value:
        if node.kind != NodeKind.DERIVATIVE and variables[1:]:
            variables = [matrices.build_column(t for v in variables for t in get_entries(v))]
        if node.kind == NodeKind.LAPLACIAN:
            variables *= 2
        elif node.kind == NodeKind.DERIVATIVE:
            orders = [order.value for order in node.children[2::2]]
            if orders not in (["1"], ["2"], ["1", "1"]):
                raise InterpretationError("a derivative by a vector has an order above 2")
            variables *= int(str(orders[0]))
        terms = [term for variable in variables for term in get_entries(variable)]
        if any(term.op != Op.VARIABLE for term in terms):
            raise InterpretationError("a derivative is taken only by a matrix of free entries")
        value = self._expand_body(interpreter, body, frozenset(term.name for term in terms))
        if variables[1:]:
            gradient = self._differentiate_once(value, variables[0])
            return self._differentiate_once(gradient, variables[1])
        derivative = self._differentiate_once(value, variables[0])
        if isinstance(derivative, Term) or isinstance(variables[0], Term):
            return derivative
        if isinstance(value, Term):
            shape = self._inference.node_shapes.get(id(node))
            is_flipped = shape and self._inference.table.is_one(shape[0]) != (
                derivative.shape[0] == 1
            )
        elif self._is_transposed is None:
            is_flipped = interpreter.prefers(DENOMINATOR_LAYOUT) and node.value is not True
        else:
            is_flipped = self._is_transposed and node.value is not True
        return matrices.transpose_matrix(derivative) if is_flipped else derivative

    def _expand_body(
        self, interpreter: StatementInterpreter, body: Node, names: frozenset[str]
    ) -> Value:
        def expand_value(*, is_shallow: bool) -> tuple[Value, set[Statement]]:
            expansion = Expansion(self._index, interpreter.statement, is_shallow=is_shallow)
            value = interpreter.lower_node(body)
            return matrices.map_entries(
                lambda t: expansion.expand_term(t, names), value
            ), expansion.sources

        value, sources = expand_value(is_shallow=False)
        if sources:
            shallow = expand_value(is_shallow=True)
            if shallow[0] != value and interpreter.prefers(PARTIAL):
                value, sources = shallow
        dependencies = map(self._model.unknowns.get_dependencies, get_entries(value))
        if all(map(names.isdisjoint, dependencies)):
            raise InterpretationError("nothing shows how it depends on the variables")
        interpreter.sources |= sources
        return value

    def _differentiate_once(self, value: Value, variable: Value) -> Value:
        """Return the gradient of a scalar, or the Jacobian of the stacked columns of a matrix."""
        differentiate = self._model.unknowns.differentiate
        if isinstance(variable, Term):
            return matrices.map_entries(lambda term: differentiate(term, variable.name), value)
        if isinstance(value, Term):
            _require_distinct(get_entries(variable))
            return matrices.map_entries(lambda term: differentiate(value, term.name), variable)
        outputs, inputs = (get_entries(matrices.transpose_matrix(m)) for m in (value, variable))
        _require_distinct(inputs)
        return matrices.build_matrix(
            len(outputs), len(inputs), lambda i, j: differentiate(outputs[i], inputs[j].name)
        )


def _spell_arguments(call: Node) -> list[str]:
    return [to_latex(argument) for argument in call.children[1:]]


def _require_distinct(variables: Sequence[Term]) -> None:
    if len(set(variables)) < len(variables):
        raise InterpretationError("a derivative by a symmetric matrix has several conventions")


def _is_call_of(body: Node, call: Node) -> bool:
    """Return whether ``body`` applies the function of ``call``, whose arguments are names."""
    return (
        body.kind == NodeKind.APPLY
        and not body.call.derived
        and len(body.children) == len(call.children)
        and all(child.kind == NodeKind.NAME for child in call.children)
    )
