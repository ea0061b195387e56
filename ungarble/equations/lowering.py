"""The step checker's model of a section, with exact values in place of generic instances."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from ungarble.equations.matrices import ExactLinearTheory
from ungarble.errors import CompileError
from ungarble.ir.algebra import add_terms, fold_integer, multiply_terms
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value, make_number, make_variable
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics.matrices import map_entries
from ungarble.theories.binders import BinderTheory
from ungarble.theories.calculus.notation import FunctionNotationTheory
from ungarble.theories.derivatives import DerivativeTheory
from ungarble.theories.functions import FunctionTheory
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Statement
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import INDEX_MARK

MAX_TERM_COUNT = 2000  # of a sum or product over the entries of an array

_OPS = {NodeKind.SUM: Op.SUM, NodeKind.PRODUCT: Op.PRODUCT, NodeKind.INTEGRAL: Op.INTEGRAL}


class MissingSize(CompileError):
    """A sum over the entries of an array runs to the variable ``name``."""

    def __init__(self, name: str) -> None:
        super().__init__(f"the size {name} has no value")
        self.name = name


class ExactModel(SectionModel):
    """A model whose terms are the printed values, so that they can be compiled.

    ``expand_body`` substitutes the definitions in the body and the limits of a binder.
    """

    def __init__(
        self,
        statements: Sequence[Statement],
        families: frozenset[str] | None,
        sizes: Mapping[str, int],
        argument_names: frozenset[str],
    ) -> None:
        self.argument_names = argument_names
        self.sizes = sizes
        self.families = families  # of the special functions that the prose names; None for all
        self.opaque_nodes: dict[str, Node] = {}
        self.array_heads: set[str] = set()  # the indexed families that a sum or product runs over
        self.expand_body: Callable[[Term], Term] | None = None
        theories = (
            _ExactTheory,
            FunctionNotationTheory,
            ExactLinearTheory,
            DerivativeTheory,
            BinderTheory,
            FunctionTheory,
        )
        super().__init__(statements, theories)

    def lower_opaque(self, node: Node) -> Term:
        variable = super().lower_opaque(node)
        self.opaque_nodes.setdefault(variable.name, node)
        return variable


class _ExactTheory(Theory):
    """Lowers sums, products, integrals and special functions to their values."""

    model: ExactModel

    @cached_property
    def _defined_spellings(self) -> set[str]:
        lefts = (s.left for s in self.model.statements if s.position == 1)
        return {
            left.call.spelling
            for left in lefts
            if left.kind == NodeKind.CALL
            and all(child.kind == NodeKind.NAME for child in left.children)
        }

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        # An argument shadows a constant, as the eccentricity e does.
        if node.kind == NodeKind.CONSTANT and node.text in self.model.argument_names:
            return make_variable(node.text)
        if node.kind == NodeKind.POWER and node.children[0].kind == NodeKind.CONSTANT:
            base, exponent = node.children
            if base.text in self.model.argument_names:
                return make_variable(base.text) ** interpreter.lower_scalar(exponent)
        if node.kind == NodeKind.CALL:
            return self._lower_call(interpreter, node)
        if node.kind not in _OPS or not isinstance(node.value, str) or not self.model.expand_body:
            return None
        if len(node.children) != 3:
            return self.model.lower_opaque(node)
        limits = [
            self.model.expand_body(interpreter.lower_scalar(limit)) for limit in node.children[1:]
        ]
        if node.kind == NodeKind.PRODUCT:
            return self._lower_binder(node, interpreter.lower_scalar(node.children[0]), limits)
        body = interpreter.lower_node(node.children[0])
        return map_entries(lambda term: self._lower_binder(node, term, limits), body)

    def _lower_call(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Lower a letter such as the K of K(x), which may denote a special function."""
        functions = self.model.get_theory(FunctionTheory)
        callee, families = functions.split_call(node)[0], self.model.families
        if callee is None:
            return None
        is_special = families is None or node.call.function.partition("_")[0] in families
        if is_special and node.call.spelling not in self._defined_spellings:
            return None
        application = functions.lower_callee(interpreter, callee)
        return functions.apply_function(interpreter, application, node)

    def _lower_binder(self, node: Node, body: Term, limits: Sequence[Term]) -> Term:
        assert self.model.expand_body
        name, op = node.text, _OPS[node.kind]
        body = self.model.expand_body(body)
        dependents = self.unknowns.find_dependent_unknowns(body, name)
        if not dependents:
            if op != Op.INTEGRAL:
                self.unknowns.integers.update(*(limit.free for limit in limits))
            return Term(op, (body, *limits), name)
        for dependent in dependents:
            if op == Op.INTEGRAL or INDEX_MARK not in self.unknowns.get_application(dependent).head:
                raise CompileError(f"{dependent} is a function of {name} that has no definition")
        self.model.array_heads.update(self.unknowns.get_application(d).head for d in dependents)
        terms = [
            self.unknowns.substitute(body, {name: make_number(index)})
            for index in _get_index_range(node, limits)
        ]
        return add_terms(terms) if op == Op.SUM else multiply_terms(*terms)


def _get_index_range(node: Node, limits: Sequence[Term]) -> range:
    if names := sorted(limits[0].free | limits[1].free):
        raise MissingSize(names[0])
    first, last = map(fold_integer, limits)
    if first is None or last is None or last - first >= MAX_TERM_COUNT:
        raise CompileError(f"{to_latex(node)} has more than {MAX_TERM_COUNT} indexed terms")
    return range(first, last + 1)
