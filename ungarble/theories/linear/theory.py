"""Lower names to vectors and matrices, and the operators that only they have."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from ungarble.functions.table import apply
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import TWO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries, make_constant, make_number
from ungarble.reader import Node
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.semantics import matrices
from ungarble.semantics.norms import compute_entrywise_norm
from ungarble.semantics.scope import InterpretationError, ShapeError
from ungarble.theories.functions import FunctionTheory
from ungarble.theories.linear import notation, operators
from ungarble.theories.linear.declarations import read_declarations
from ungarble.theories.linear.inference import SCALAR, ShapeInference, infer_shapes
from ungarble.theories.linear.jacobians import NAMED, JacobianLowering
from ungarble.theories.linear.names import MatrixNames
from ungarble.theories.linear.notation import get_shape_key
from ungarble.theories.linear.usage import NameUsage
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Role, Statement
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import Application

SIZES = "a letter that names a size has that value"
LENGTHS = "a plain letter is the length of the bold one"

_ELEMENTWISE_ON_MATRICES = frozenset({"tanh", "sigmoid", "relu", "sign"})
_MATRIX_OPERATORS = frozenset({"det", "trace", "diag", "adj", "vec"})
_COUNTING_KINDS = (NodeKind.ABS, NodeKind.CALL, NodeKind.NORM)

type _Rule = Callable[[StatementInterpreter, Node], Value | None]


class LinearTheory(Theory):
    """Gives each vector and matrix of a section a small size, and an unknown for each entry."""

    def __init__(self, model: SectionModel) -> None:
        super().__init__(model)
        formulas = dict.fromkeys(statement.formula for statement in model.statements)
        self.usage = NameUsage(model.statements, model.nodes, read_declarations(formulas))
        self.inference: ShapeInference = infer_shapes(self.usage)
        self.names = MatrixNames(self.inference, self.unknowns)
        self._jacobians = JacobianLowering(model, self.inference)
        self._rules: dict[NodeKind, _Rule] = {
            NodeKind.NAME: self._lower_name,
            NodeKind.APPLY: self._lower_application,
            NodeKind.CALL: self._lower_call,
            NodeKind.MULTIPLY: self._lower_product,
            NodeKind.POWER: self._lower_power,
            NodeKind.OPAQUE: self._lower_postfix,
            NodeKind.NORM: self._lower_norm,
            **dict.fromkeys(notation.DERIVATIVE_KINDS, self._jacobians.lower_derivative),
        }

    @cached_property
    def matrix_statements(self) -> set[Statement]:
        """The statements with a vector or a matrix. Others may reuse its letter for a scalar."""
        shapes, statements = self.inference.node_shapes, set()
        for statement in self.model.statements if shapes else ():
            nodes = [*walk_tree(statement.left), *walk_tree(statement.right)]
            if statement in self.inference.failures:
                has_matrix = any(map(self.usage.is_evident_matrix, nodes))
            else:
                has_matrix = any(map(self.is_matrix, nodes))
            if has_matrix:
                statements.add(statement)
        return statements

    def is_matrix(self, node: Node) -> bool:
        """Return whether the printed ``node`` is a vector or a matrix."""
        return not self.inference.is_scalar(self.inference.node_shapes.get(id(node), SCALAR))

    def declare_parameters(self) -> None:
        """Make the entries of f depend on those of x, where the section writes f(x)."""
        for statement, node in self.model.nodes:
            if node.kind != NodeKind.APPLY or statement not in self.matrix_statements:
                continue
            callee, *arguments = node.children
            is_plain = all(
                n.kind == NodeKind.NAME and not notation.has_dots(n) for n in node.children
            )
            if not is_plain or node is not self.usage.called_keys.get(get_shape_key(node), node):
                continue
            if not self.usage.rewrite_product(node) and not self.usage.is_elementwise(node):
                with suppress(InterpretationError):
                    self._declare_call(self.model.get_interpreter(statement), callee, arguments)

    def _declare_call(
        self, interpreter: StatementInterpreter, callee: Node, arguments: list[Node]
    ) -> None:
        terms = [term for node in arguments for term in get_entries(interpreter.lower_node(node))]
        names = set().union(*(term.free for term in get_entries(interpreter.lower_node(callee))))
        for head in sorted({self.unknowns.get_application(name).head for name in names}):
            if not self.unknowns.get_parameters(head) and all(t.op == Op.VARIABLE for t in terms):
                for term in terms:
                    self.unknowns.declare_parameter(head, term)

    def declare_unknowns(self) -> None:
        if self.matrix_statements:
            self._jacobians.choose_layout()
        for statement in self.matrix_statements:
            roles = statement.formula.roles
            if roles & (Role.ASSERTED | Role.DERIVED) and not roles & (Role.GIVEN | Role.SUPPOSED):
                self.model.rewritten_statements.add(statement)

    def is_generic(self, name: str) -> bool:
        return self.unknowns.get_application(name).head in self.names.generic_heads and (
            self.unknowns.get_dependencies(self.unknowns.get_variable(Application(name))) == {name}
        )

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if interpreter.statement not in self.matrix_statements:
            return None
        if node.kind != NodeKind.GROUP and (inner := notation.strip_size_label(node)) is not node:
            return interpreter.lower_node(inner)
        if product := self.usage.rewrite_product(node):
            return interpreter.lower_node(product)
        if operand := self.usage.get_transposed(node):
            value = interpreter.lower_node(operand)
            if isinstance(value, TermMatrix):
                return matrices.transpose_matrix(value)
            return None if node.kind == NodeKind.NAME else interpreter.lower_without_theories(node)
        rule = self._rules.get(node.kind)
        return rule(interpreter, node) if rule else None

    def lower_relation(
        self, interpreter: StatementInterpreter, statement: Statement
    ) -> tuple[Value, Value] | None:
        if statement.relation != "=" or interpreter.statement not in self.matrix_statements:
            return None
        derivative = self._jacobians.find_named_derivative(interpreter.statement)
        if derivative is None or not interpreter.prefers(NAMED):
            return None
        value = self._jacobians.lower_derivative(interpreter, derivative)
        return (value, interpreter.lower_node(statement.right)) if value else None

    def conform_value(self, interpreter: StatementInterpreter, node: Node, value: Value) -> Value:
        shape = self.inference.node_shapes.get(id(node))
        if shape is None or isinstance(value, TermMatrix) or value.op != Op.VARIABLE:
            return value
        if self.inference.is_scalar(shape) or interpreter.statement not in self.matrix_statements:
            return value
        value = self.names.expand_opaque(value, shape)
        self.model.opaque_heads.update(term.name for term in get_entries(value))
        return value

    def _lower_name(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if constant := self.names.build_constant(node):
            return constant
        if notation.has_dots(node):
            return None
        if shape := self.names.find_shape(node):
            if notation.CROSS in node.name.subscript:
                node = node._replace(children=(), value=node.name._replace(subscript=()))
            application = self.model.get_theory(FunctionTheory).lower_callee(interpreter, node)
            return self.names.build_value(get_shape_key(node), application, shape)
        return self._lower_size(interpreter, node) or self._lower_length(interpreter, node)

    def _lower_size(self, interpreter: StatementInterpreter, node: Node) -> Term | None:
        root = self.inference.table.find_root(str(node.name))
        statement = interpreter.statement
        nodes = (part for side in (statement.left, statement.right) for part in walk_tree(side))
        if root != str(node.name) or root in self.names.sizes:
            is_counted = any(n.kind in _COUNTING_KINDS or notation.is_ones(n) for n in nodes)
            is_counted |= str(node.name) in notation.list_normalizer_sizes(statement.right)
            if is_counted and interpreter.prefers(SIZES):
                return make_number(self.names.get_size((root, 1))[0])
        return None

    def _lower_length(self, interpreter: StatementInterpreter, node: Node) -> Term | None:
        vector = self.usage.find_bold_vector(node)
        if vector is None or not interpreter.prefers(LENGTHS):
            return None
        return compute_entrywise_norm(get_entries(interpreter.lower_node(vector)), TWO)

    def _lower_application(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        callee, *nodes = node.children
        if notation.split_postfix(node):
            return self._lower_postfix(interpreter, node)
        if callee.kind != NodeKind.NAME or notation.has_dots(callee):
            return None
        functions = self.model.get_theory(FunctionTheory)
        if self.usage.is_elementwise(node):
            function = functions.lower_callee(interpreter, callee)
            axes = (0,) * (int(str(nodes[1].value)) if node.call.derived else 0)
            return matrices.map_entries(
                lambda term: self.unknowns.get_variable(Application(function.head, (term,), axes)),
                interpreter.lower_node(nodes[0]),
            )
        if (shape := self.names.find_shape(callee)) is None:
            return None
        order = fold_integer(interpreter.lower_scalar(nodes.pop())) if node.call.derived else 0
        if order is None or order not in range(3):
            raise InterpretationError("the order of this derivative is not 1 or 2")
        arguments = [term for part in nodes for term in get_entries(interpreter.lower_node(part))]
        if order and arguments[1:]:  # The prime of q′(q) is a part of its name.
            callee, order = callee._replace(value=callee.name._replace(marks="'" * order)), 0
        head, indices, _ = functions.lower_callee(interpreter, callee)
        application = Application(head, (*indices, *arguments), (len(indices),) * order)
        return self.names.build_value(get_shape_key(callee), application, shape)

    def _lower_call(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        function = node.call.function
        if function in _MATRIX_OPERATORS or len(node.children) != 1 or not node.call.spelling[1:]:
            return None
        value = interpreter.lower_node(node.children[0])
        if isinstance(value, Term):
            return None
        if function == "exp":
            return self._apply_exponential(value)
        if matrices.is_vector(value) or function in _ELEMENTWISE_ON_MATRICES:
            return matrices.map_entries(lambda term: apply(function, term), value)
        return None

    def _apply_exponential(self, value: TermMatrix) -> Value:
        if not matrices.is_vector(value):
            return operators.compute_exponential(self.unknowns.points[0], value)
        if self.usage.declarations.mentions(r"\bLie\b|exponential map|S[EO]\}?\("):
            raise InterpretationError("the exponential map of a vector is not evaluated")
        return matrices.map_entries(lambda term: apply("exp", term), value)

    def _lower_product(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        if any(n.kind == NodeKind.DOTS or notation.is_letter(n, r"\Delta") for n in node.children):
            return None
        values = [interpreter.lower_node(child) for child in node.children]
        if all(isinstance(value, Term) for value in values):
            return None
        if node.children[-1].value == "1" and not node.value:
            raise ShapeError("a 1 after a matrix may be a further block, and not a factor")
        signs = notation.list_product_signs(node, interpreter.statement.formula.text)
        return operators.multiply_factors(values, signs)

    def _lower_power(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        base, exponent = map(interpreter.lower_node, node.children)
        if base is make_constant("e") and isinstance(exponent, TermMatrix):
            return self._apply_exponential(exponent)
        if isinstance(base, TermMatrix) and matrices.is_vector(base) and exponent is TWO:
            return matrices.compute_inner_product(base, base)
        return None

    def _lower_norm(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Lower ‖A‖₂ as the Frobenius norm in a section that differentiates, or that names it."""
        value = interpreter.lower_node(node.children[0])
        is_two_norm = [child.value for child in node.children[1:]] == ["2"]
        if isinstance(value, Term):
            return self.model.lower_opaque(node)
        if is_two_norm and self.usage.has_entrywise_two_norms:
            return compute_entrywise_norm(get_entries(value), TWO)
        return None

    def _lower_postfix(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        postfix = notation.split_postfix(node)
        if postfix is None:
            return None
        value = interpreter.lower_node(postfix[1])
        if postfix[0] == notation.EXPONENTIAL:
            return self._apply_exponential(value) if isinstance(value, TermMatrix) else None
        if postfix[0] != notation.PSEUDOINVERSE:
            return (operators.apply_hat if postfix[0] == notation.HAT else operators.apply_vee)(
                value
            )
        if isinstance(value, Term) or not self.usage.is_pseudoinverted(get_shape_key(postfix[1])):
            return None
        return operators.compute_pseudoinverse(self.unknowns.points[0], value)
