"""The theory of unknown functions and families: names, calls, and a premise at other arguments."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise

from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.algebra import fold_rational
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import (
    Term,
    Value,
    get_entries,
    make_number,
    make_variable,
    substitute_variables,
)
from ungarble.reader import Node
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Call, OpaqueForm, strip_groups, walk_tree
from ungarble.semantics.lowering import is_ellipsis
from ungarble.semantics.matrices import multiply_values
from ungarble.semantics.name_resolution import split_index_items
from ungarble.semantics.scope import InterpretationError, UnknownShape
from ungarble.theories.measures import find_sibling_nodes
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Equation, Sides, Transform
from ungarble.theories.theory import StatementInterpreter, Theory
from ungarble.theories.unknowns import INDEX_MARK, Application

EVALUATED = "its integrals, sums and special functions are evaluated"

_BOLD = re.compile(r"\\(?:mathbf|boldsymbol|vec)\{")
_CONSTANT_NAME = re.compile(r"[cCkK](?:_.+)?|.+_0|\\mathrm\{[Cc]onst.*")
_LETTER = re.compile(r"\\?[A-Za-z]+")
# p(x) and p(y) are different functions, so no equation about one is instantiated for the other.
_OVERLOADED_HEADS = frozenset({"p", "P", "q", r"\mathrm{p}", r"\mathrm{P}"})
_STANDARD_LETTERS = frozenset({r"\Gamma", r"\zeta"})
# The reader takes Bₙ or Fₙ for a standard sequence, but a text may have its own.
_STANDARD_SEQUENCES = frozenset(
    {"bell", "bernoulli", "catalan_number", "euler_number", "fibonacci", "harmonic", "lucas"}
)
_INCREMENT_SIGNS = frozenset({r"\Delta", "d", r"\mathrm{d}", r"\delta"})
_MAX_DERIVATIVE_ORDER = 4
_MAX_DERIVED_ORDER = 2  # of the derivatives that are taken of a premise


class FunctionTheory(Theory):
    """Lowers names and calls to applications. ``x`` is an alias of ``x(t)``."""

    def __init__(self, model: SectionModel) -> None:
        super().__init__(model)
        self._arities: dict[str, int] = {}

    def declare_unknowns(self) -> None:
        self.model.bound_names |= self._index_names
        self.unknowns.integers |= self._index_names
        for statement, node in self.model.nodes:
            callee, arguments = self.split_call(node)
            # The t_0 of y(t_0) = y_0 is one value of the variable, so y is no alias of that call.
            is_initial = any(str(a.value).endswith("_0") for a in arguments if _is_letter(a))
            if callee and arguments and all(map(_is_letter, arguments)) and not is_initial:
                interpreter = self.model.get_interpreter(statement)
                head = self.lower_callee(interpreter, callee).head
                if not self.unknowns.get_parameters(head) and self._is_call(callee, arguments):
                    self._arities[head] = len(arguments)
                    for argument in arguments:
                        self.unknowns.declare_parameter(head, make_variable(str(argument.value)))

    @cached_property
    def _index_names(self) -> set[str]:
        """The letters that a sum binds, or that a subscript shifts."""
        names = set()
        for _, node in self.model.nodes:
            if node.kind in (NodeKind.SUM, NodeKind.PRODUCT) and isinstance(node.value, str):
                names.add(node.value)
            elif node.kind in (NodeKind.SET_SUM, NodeKind.SET_PRODUCT):
                names.update(node.binder.variables)
            elif node.kind == NodeKind.NAME or _is_iterate(node) or _is_standard_member(node):
                items = map(strip_groups, node.children)
                shifts = (item for item in items if item.kind == NodeKind.ADD)
                names |= {str(p.value) for item in shifts for p in walk_tree(item) if _is_letter(p)}
            elif node.kind in (NodeKind.ADD, NodeKind.MULTIPLY):
                lasts = (last for gap, last in pairwise(node.children) if is_ellipsis(gap))
                members = (p for last in lasts for p in walk_tree(last) if p.kind == NodeKind.NAME)
                names |= {str(i.value) for p in members for i in p.children if _is_letter(i)}
        return names

    @cached_property
    def _families(self) -> set[str]:
        names = (node.name for _, node in self.model.nodes if node.kind == NodeKind.NAME)
        standard = {node.call.spelling for _, node in self.model.nodes if _is_standard_member(node)}
        return standard | {n.base for n in names if not self._index_names.isdisjoint(n.subscript)}

    @cached_property
    def _member_letters(self) -> set[str]:
        """The letters that select one member of a family, although no sum binds them."""
        kinds = (NodeKind.SUM, NodeKind.PRODUCT)
        limits = (p for _, n in self.model.nodes if n.kind in kinds for p in n.children[1:])
        return {*"ijklmn", *(str(p.value) for n in limits for p in walk_tree(n) if _is_letter(p))}

    @cached_property
    def _bare_names(self) -> set[str]:
        calls = (node for _, node in self.model.nodes if node.kind == NodeKind.APPLY)
        callees = {id(node.children[0]) for node in calls}
        names = (node for _, node in self.model.nodes if node.kind == NodeKind.NAME)
        return {str(node.name) for node in names if id(node) not in callees}

    @cached_property
    def _increment_signs(self) -> set[int]:
        """The ids of each Δ, and of each d or δ that its formula uses only as a prefix."""
        products = (node for _, node in self.model.nodes if node.kind == NodeKind.MULTIPLY)
        prefixes = {id(sign) for node in products if not node.value for sign in node.children[:-1]}
        uses: dict[tuple[int, str], set[int]] = defaultdict(set)
        for statement, node in self.model.nodes:
            if node.kind == NodeKind.NAME and str(node.name) in _INCREMENT_SIGNS:
                uses[statement.formula.index, str(node.name)].add(id(node))
        variables = {sign for (_, sign), ids in uses.items() if not ids <= prefixes}
        return {
            node_id
            for (_, sign), ids in uses.items()
            if sign == r"\Delta" or sign not in variables or (len(ids) > 1 and ids <= prefixes)
            for node_id in ids
        }

    def split_call(self, node: Node) -> tuple[Node | None, Sequence[Node]]:
        """Return the name that ``node`` calls and its arguments, if the function is unknown."""
        if node.kind not in (NodeKind.APPLY, NodeKind.CALL):
            return None, ()
        children = node.children[:-1] if node.call.derived else node.children
        if node.kind == NodeKind.APPLY:
            callee = children[0]
            is_unknown = callee.kind == NodeKind.NAME and str(callee.name) not in _OVERLOADED_HEADS
            return (callee, children[1:]) if is_unknown else (None, ())
        spelling = node.call.spelling
        is_letter = spelling.startswith("\\") or (len(spelling) == 1 and spelling.isalpha())
        if not is_letter or spelling in _STANDARD_LETTERS or node.call.function == "beta":
            return None, ()
        return Node(NodeKind.NAME, node.span, (), Name(spelling)), children

    def lower_node(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        match node.kind:
            case NodeKind.NAME:
                if _BOLD.search(node.name.base):
                    raise UnknownShape(str(node.name), node.span)
                return self.unknowns.get_variable(self.lower_callee(interpreter, node))
            case NodeKind.CONSTANT if node.text in self._index_names:
                return make_variable(node.text)
            case NodeKind.MULTIPLY:
                squared = self._lower_squared_call(interpreter, node)
                return squared or self._lower_increments(interpreter, node)
            case NodeKind.OPAQUE if _is_iterate(node):
                return self._lower_iterate(interpreter, node)
            case NodeKind.CALL if _is_standard_member(node) and not interpreter.prefers(EVALUATED):
                index = self._lower_index(interpreter, node.children[0])
                head = f"{node.call.spelling}_{{{INDEX_MARK}}}"
                return self.unknowns.get_variable(Application(head, (index,)))
            case NodeKind.APPLY | NodeKind.CALL:
                return self._lower_call(interpreter, node)
            case _:
                return None

    def lower_callee(self, interpreter: StatementInterpreter, node: Node) -> Application:
        """Return the application that the name ``node`` denotes: its head and its indices."""
        name, indices = node.name, list[Term]()
        subscript, superscript = name.subscript, name.superscript
        items = split_index_items(node)
        is_indexed = not self._index_names.isdisjoint(subscript) or (
            name.base in self._families
            and (
                "".join(subscript).lstrip("-").isdecimal()
                or "".join(subscript) in self._member_letters
            )
        )
        if items and is_indexed:
            indices += [self._lower_index(interpreter, item) for item in items]
            subscript = tuple(",".join(INDEX_MARK * len(items)))
        if len(superscript) == 3 and (index := self._lower_superscript(name)):
            indices.append(index)
            superscript = ("(", INDEX_MARK, ")")
        head = str(Name(name.base, subscript, name.marks, superscript))
        return Application(head.replace(f"_{INDEX_MARK}", f"_{{{INDEX_MARK}}}"), tuple(indices))

    def _lower_superscript(self, name: Name) -> Term | None:
        """Return the index in the superscript of an iterate, such as x⁽ᵗ⁾ or x⁽⁰⁾."""
        text = name.superscript[1]
        if text in self._index_names:
            return make_variable(text)
        return make_number(text) if text.isdecimal() and name.base in self._iterates else None

    @cached_property
    def _iterates(self) -> set[str]:
        return {node.children[-1].name.base for _, node in self.model.nodes if _is_iterate(node)}

    def _lower_iterate(self, interpreter: StatementInterpreter, node: Node) -> Term | None:
        """Lower x⁽ᵗ⁺¹⁾ as x⁽ᵗ⁾ at another index."""
        index, base = node.children
        letter = min(self._index_names, default=None)
        if letter is None or _BOLD.search(base.name.base):
            return None
        member = base._replace(value=base.name._replace(superscript=("(", letter, ")")))
        head, arguments, _ = self.lower_callee(interpreter, member)
        indices = (*arguments[:-1], interpreter.lower_scalar(index))
        return self.unknowns.get_variable(Application(head, indices))

    def _lower_squared_call(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Lower χ²(k) as a call: a factor that is one letter would have no parentheses."""
        power, group = node.children[0], node.children[-1]
        if (
            len(node.children) != 2
            or node.value
            or (power.kind, group.value) != (NodeKind.POWER, "(")
        ):
            return None
        callee, argument = power.children[0], group.children[0]
        if callee.kind != NodeKind.NAME or argument.kind != NodeKind.NAME:
            return None
        call = Call(str(callee.name), str(callee.name))
        applied = Node(NodeKind.APPLY, node.span, (callee, argument), call)
        return interpreter.lower_node(
            power._replace(children=(applied, power.children[1]), value=None)
        )

    def _lower_index(self, interpreter: StatementInterpreter, node: Node) -> Term:
        if _is_letter(node):
            return make_variable(str(node.value))
        return interpreter.lower_scalar(node)

    def _lower_call(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        callee, nodes = self.split_call(node)
        if callee is None:
            if node.kind == NodeKind.APPLY:
                return self.model.lower_opaque(node)
            return None
        if node.kind == NodeKind.CALL and interpreter.prefers(EVALUATED):
            return None
        if not node.call.derived and not self._is_call(callee, nodes):
            return multiply_values([interpreter.lower_node(part) for part in (callee, *nodes)])
        if _BOLD.search(callee.name.base):
            raise UnknownShape(str(callee.name), node.span)
        application = self.lower_callee(interpreter, callee)
        return self.apply_function(interpreter, application, node)

    def apply_function(
        self, interpreter: StatementInterpreter, callee: Application, node: Node
    ) -> Term:
        """Return ``callee``, or its derivative, at the arguments of the call ``node``."""
        nodes = self.split_call(node)[1]
        arguments = (term for part in nodes for term in get_entries(interpreter.lower_node(part)))
        application = callee._replace(arguments=(*callee.arguments, *arguments))
        if self._arities.setdefault(callee.head, len(nodes)) != len(nodes):
            # H(X) is not H(X, Y) with an argument omitted.
            application = application._replace(head=callee.head + "{}" * len(nodes))
        order = (
            fold_rational(interpreter.lower_scalar(node.children[-1])) if node.call.derived else 0
        )
        if order is None or order not in range(_MAX_DERIVATIVE_ORDER + 1):
            raise InterpretationError("the order of this derivative is not a small integer")
        position = len(application.arguments) - 1
        return self.unknowns.get_variable(
            application._replace(derivatives=(position,) * int(order))
        )

    def _is_call(self, callee: Node, arguments: Sequence[Node]) -> bool:
        """Return whether ``callee`` is applied to ``arguments``, unlike the x in x(1 - x)."""
        name = str(callee.name)
        if len(arguments) != 1 or name not in self._bare_names:
            return True
        argument = strip_groups(arguments[0])
        letters = {str(part.value) for part in walk_tree(argument) if _is_letter(part)}
        parameters = {parameter.name for parameter in self.unknowns.get_parameters(name)}
        return name not in letters and (
            argument.kind != NodeKind.ADD or not parameters.isdisjoint(letters)
        )

    def _lower_increments(self, interpreter: StatementInterpreter, node: Node) -> Value | None:
        """Lower a product in which Δt is one name, so that Δ does not cancel in Δx/Δt."""
        for index, (sign, factor) in enumerate(pairwise(node.children)):
            base = factor.children[0] if factor.kind == NodeKind.POWER else factor
            if id(sign) not in self._increment_signs or node.value:
                continue
            if base.kind == NodeKind.NAME:
                merged = base._replace(
                    value=base.name._replace(base=f"{sign.name} {base.name.base}")
                )
                if factor is not base:
                    merged = factor._replace(children=(merged, factor.children[1]), value=None)
                children = (*node.children[:index], merged, *node.children[index + 2 :])
                return interpreter.lower_node(
                    node._replace(children=children) if children[1:] else merged
                )
        return None

    def find_transforms(self, equation: Equation, name: str) -> Iterator[Transform]:
        """Yield each derivative or substitution that gives ``equation`` the unknown ``name``."""
        target = self.unknowns.get_application(name)
        target_arguments = self.unknowns.get_arguments(target)
        for other in sorted(equation.names - {name}):
            source = self.unknowns.get_application(other)
            arguments = self.unknowns.get_arguments(source)
            positions = _subtract_positions(target.derivatives, source.derivatives)
            if (
                source.head != target.head
                or len(arguments) != len(target_arguments)
                or positions is None
            ):
                continue
            if len(positions) > _MAX_DERIVED_ORDER:
                continue
            variables = [arguments[position] for position in positions]
            values = _match_arguments(arguments, target_arguments)
            if values is None or any(variable.op != Op.VARIABLE for variable in variables):
                continue
            names = [variable.name for variable in variables]
            if not all(self._is_differentiable(equation, n) for n in names):
                continue
            if any(_is_below_range(equation, *item) for item in values.items()):
                continue
            if all(self._is_universal(equation, other, n) for n in (*names, *values)):
                assignments = find_sibling_nodes(self.unknowns, values)
                yield partial(self._derive_sides, names, assignments)

    def _derive_sides(
        self, names: Sequence[str], assignments: Sequence[dict[str, Term]], sides: Sides
    ) -> Sides:
        def derive_terms(terms: Sequence[Term]) -> tuple[Term, ...]:
            for name in names:
                terms = [self.unknowns.differentiate(term, name) for term in terms]
            instances = (self.unknowns.substitute(t, v) for v in assignments for t in terms)
            if self.unknowns.integers.isdisjoint(assignments[0]):
                return tuple(instances)
            return tuple(map(self.model.sums.rebuild_sums, instances))

        return derive_terms(sides[0]), derive_terms(sides[1])

    def _is_hidden(self, equation: Equation, name: str) -> bool:
        """Return whether ``name`` is in an opaque unknown that a substitution would not reach."""
        return any(
            name in self.model.opaque_mentions.get(self.unknowns.get_application(other).head, ())
            and name not in self.unknowns.get_dependencies(make_variable(other))
            for other in equation.names
        )

    def may_hide_dependence(self, terms: Sequence[Term]) -> bool:
        """Return whether ``terms`` show no variable, yet may vary, as the m v of p = m v."""
        names = frozenset().union(*map(self.unknowns.get_dependencies, terms))
        is_constant = all(map(_CONSTANT_NAME.fullmatch, names))
        variables = self.model.bound_names
        return not is_constant and not any(
            self.unknowns.has_dependence(term, name) for term in terms for name in variables
        )

    def _is_differentiable(self, equation: Equation, name: str) -> bool:
        """Return whether the unknowns that are no function of ``name`` stay fixed as it varies.

        Along a curve x(t), a change of x changes every other function of t too.
        """
        is_definition = all(term.op == Op.VARIABLE for term in equation.left)
        shows_name = any(name in self.unknowns.get_dependencies(t) for t in equation.right)
        if is_definition and not shows_name and self.may_hide_dependence(equation.right):
            return False
        if is_definition and name not in self.unknowns.curve_parameters:
            return True
        inner = self.unknowns.get_dependencies(make_variable(name)) - {name}
        others = (self.unknowns.get_dependencies(make_variable(n)) for n in equation.names)
        return all(name in names or inner.isdisjoint(names) for names in others)

    def _is_universal(self, equation: Equation, unknown: str, name: str) -> bool:
        """Return whether ``equation`` holds for all values of ``name``, unlike F(m) = 1/2 for m."""
        if self.unknowns.is_structural(name) or self._is_hidden(equation, name):
            return False
        head = self.unknowns.get_application(unknown).head
        is_parameter = make_variable(name) in self.unknowns.get_parameters(head)
        if name in self._index_names:
            return True
        if equation.statement.position != 1 and equation.right == (ZERO,):
            return False  # an expression that is set to zero
        if is_parameter and name in self.model.bound_names and equation.right != (ZERO,):
            return True
        others = (make_variable(other) for other in equation.names - {unknown})
        return (is_parameter or bool(_LETTER.fullmatch(name))) and any(
            name in self.unknowns.get_dependencies(other) for other in others
        )


def _is_below_range(equation: Equation, name: str, value: Term) -> bool:
    """Return whether ``value`` precedes the range "j = 2, …, p" that is stated for ``name``."""
    index, formula = fold_rational(value), equation.statement.formula
    if index is None:
        return False
    pattern = rf"(?<![\w\\]){re.escape(name)}\s*(?:=\s*(\d+)\s*,|(?:\\geq?|≥)\s*(\d+))"
    match = re.search(pattern, formula.text) or re.search(pattern, formula.prose)
    return match is not None and index < int(match[1] or match[2])


def _is_standard_member(node: Node) -> bool:
    is_call = node.kind == NodeKind.CALL and len(node.children) == 1
    return is_call and node.call.function in _STANDARD_SEQUENCES and len(node.call.spelling) == 1


def _is_iterate(node: Node) -> bool:
    """Return whether ``node`` is a name with a shifted index in its superscript: x⁽ᵗ⁺¹⁾."""
    return (
        node.kind == NodeKind.OPAQUE
        and (node.opaque.form, node.opaque.superscript_count) == (OpaqueForm.POSTFIX, 1)
        and [part.kind for part in node.children] == [NodeKind.GROUP, NodeKind.NAME]
    )


def _is_letter(node: Node) -> bool:
    return node.kind == NodeKind.NAME or (
        node.kind == NodeKind.CONSTANT and node.text in ("i", "j")
    )


def _subtract_positions(positions: Sequence[int], removed: Sequence[int]) -> list[int] | None:
    """Return the multiset difference, or None if ``removed`` is not contained in ``positions``."""
    remaining = list(positions)
    for position in removed:
        if position not in remaining:
            return None
        remaining.remove(position)
    return remaining


def _match_arguments(patterns: Sequence[Term], targets: Sequence[Term]) -> dict[str, Term] | None:
    """Return the values that turn each of ``patterns``, a shifted variable, into its target."""
    values: dict[str, Term] = {}
    for pattern, target in zip(patterns, targets, strict=True):
        if pattern is target:
            continue
        if len(pattern.free) != 1:
            return None
        (name,) = pattern.free
        offset = fold_rational(substitute_variables(pattern, {name: ZERO}))
        if offset is None or differentiate_term(pattern, name) is not ONE or name in values:
            return None
        values[name] = target - make_number(offset) if offset else target
    return values
