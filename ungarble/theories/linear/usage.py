"""Decide from fonts, prose and use which names of a section are vectors or matrices."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from ungarble.reader import Node
from ungarble.reader.names import Name
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import OpaqueForm, strip_groups, walk_tree
from ungarble.theories.linear import notation
from ungarble.theories.linear.declarations import Declarations, Structure
from ungarble.theories.linear.notation import get_shape_key, is_bold, is_capital
from ungarble.theories.statements import Role, Statement

_MATRIX_OPERATORS = frozenset({"det", "trace", "vec", "adj"})
_LINEAR_KINDS = (NodeKind.GROUP, NodeKind.ADD, *notation.SIGN_KINDS)
_COUNT_LETTERS = frozenset({"N", "T", r"\Delta"})
_ACTIVATIONS = frozenset({r"\sigma", r"\phi", r"\varphi", r"\mathrm{ReLU}", r"\mathrm{relu}"})
_BASES = (
    (r"\hat{i}", r"\hat{j}", r"\hat{k}"),
    (r"\hat{\imath}", r"\hat{\jmath}", r"\hat{k}"),
    *(
        tuple(pattern.replace("@", letter) for letter in letters)
        for font in ("mathbf", "boldsymbol", "vec")
        for pattern, letters in (
            (rf"\{font}{{@}}", "ijk"),
            (rf"\hat{{\{font}{{@}}}}", "ijk"),
            (rf"\hat{{\{font}{{@}}}}", "xyz"),
            (rf"\{font}{{e}}_@", "xyz"),
            (rf"\{font}{{e}}_@", "123"),
            (rf"\hat{{\{font}{{e}}}}_@", "xyz"),
            (rf"\hat{{\{font}{{e}}}}_@", "123"),
        )
    ),
    (r"\hat{x}", r"\hat{y}", r"\hat{z}"),
)


class NameUsage:
    """The evidence, in one section, of what each name is."""

    def __init__(
        self,
        statements: Sequence[Statement],
        nodes: Sequence[tuple[Statement, Node]],
        declarations: Declarations,
    ) -> None:
        self.declarations = declarations
        self.statements = statements
        scripts = (child for _, n in nodes if n.kind == NodeKind.NAME for child in n.children)
        labels = {id(part) for script in scripts for part in walk_tree(script)}
        self.nodes = [node for _, node in nodes if id(node) not in labels]
        self.names = {get_shape_key(n): n for n in self.nodes if n.kind == NodeKind.NAME}
        self.mentions_matrices = declarations.mentions(r"matri[xc]|linear (?:map|operator|transf)")
        self.kinds: dict[str, Structure] = {}  # VECTOR, or MATRIX if both dimensions are free

    def classify_names(self) -> None:
        """Fill ``kinds`` from the declarations, the fonts and the operators that are applied."""
        operands = [name for node in self.nodes for name in self._list_matrix_operands(node)]
        has_matrices = self.mentions_matrices or any(map(is_capital, operands))
        has_matrices |= any(map(_has_bold_matrix_factor, self.nodes))
        for key, node in self.names.items():
            stated = self.declarations.structures.get(key, Structure.NONE)
            if notation.is_identity(node) or notation.is_ones(node):
                continue
            if Structure.MATRIX in stated or (stated and has_matrices and is_capital(node)):
                is_vector = stated & (Structure.VECTOR | Structure.MATRIX) == Structure.VECTOR
                self.kinds[key] = Structure.VECTOR if is_vector else Structure.MATRIX
            elif Structure.VECTOR in stated and not self._has_bold_form(node):
                self.kinds[key] = Structure.VECTOR
            elif is_bold(node):
                is_matrix = has_matrices and is_capital(node) and r"\vec" not in key
                self.kinds[key] = Structure.MATRIX if is_matrix else Structure.VECTOR
        for node in operands:
            if get_shape_key(node) not in self.scalars and not notation.is_identity(node):
                self.promote_name(node)
        for statement in self.statements:
            if "matri" in statement.formula.prose:
                for node in _list_noncommuting_capitals(statement):
                    if get_shape_key(node) not in self.scalars and not notation.is_identity(node):
                        self.promote_name(node)
        self.kinds |= dict.fromkeys(self.basis, Structure.VECTOR)

    def promote_name(self, node: Node) -> None:
        """Record that the name ``node`` is no scalar."""
        kind = Structure.MATRIX if is_capital(node) else Structure.VECTOR
        if not notation.is_ones(node):
            self.kinds.setdefault(get_shape_key(node), kind)

    def is_evident_matrix(self, node: Node) -> bool:
        """Return whether ``node`` shows that its formula is not about scalars."""
        if node.kind == NodeKind.NAME and not is_bold(node):
            stated = self.declarations.structures.get(get_shape_key(node), Structure.NONE)
            return Structure.MATRIX in stated or bool(self.get_transposed(node))
        return is_bold(node) or node.kind == NodeKind.MATRIX or bool(self.get_transposed(node))

    def is_unrestricted(self, key: str) -> bool:
        """Return whether all that the text says about the name ``key`` is in its instance."""
        node = self.names[key]
        has_accent = node.name.base.startswith((r"\hat", r"\bar", r"\tilde"))
        is_derived = bool(node.name.marks) or has_accent or key in self.defined_keys
        return not is_derived and not self.declarations.has_unmodelled_restriction

    def rewrite_product(self, node: Node) -> Node | None:
        """Return the product that a call such as A(x) or P(I - K)ᵀ is, or None if it is a call."""
        is_scripted = node.kind in (NodeKind.POWER, NodeKind.TRANSPOSE)
        call = node.children[0] if is_scripted else node
        if call.kind == NodeKind.APPLY and not call.call.derived:
            callee, *arguments = call.children
        elif call.kind == NodeKind.OPAQUE and call.opaque[1:6] == (OpaqueForm.CALL, "P", 0, 0, 1):
            callee, arguments = Node(NodeKind.NAME, call.span, (), Name("P")), [*call.children]
        else:
            return None
        key = get_shape_key(callee)
        is_factor = self.kinds.get(key) is Structure.MATRIX or key in self.scalars
        if len(arguments) != 1 or key in self.called_keys or not is_factor:
            return None
        names = list_principal_names(arguments[0])
        if not any(get_shape_key(n) in self.kinds or notation.is_identity(n) for n in names):
            return None
        factor = Node(NodeKind.GROUP, arguments[0].span, (arguments[0],), "(")
        if is_scripted:
            factor = node._replace(children=(factor, *node.children[1:]))
        return Node(NodeKind.MULTIPLY, node.span, (callee, factor), "")

    def is_elementwise(self, node: Node) -> bool:
        """Return whether the call ``node`` applies an activation function to each entry."""
        return (
            node.call.spelling in _ACTIVATIONS
            and len(node.children) == 2 + node.call.derived
            and (not node.call.derived or node.children[-1].value in ("1", "2"))
            and self._mentions_activations
        )

    @cached_property
    def _mentions_activations(self) -> bool:
        return self.declarations.mentions(r"activation|(?:element|component)-?wise|sigmoid")

    def is_pseudoinverted(self, key: str) -> bool:
        """Return whether a superscript + on ``key`` is a pseudoinverse, unlike a filter's P⁺."""
        is_label = not self.defined_keys.isdisjoint((f"{key}^{{+}}", f"{key}^{{-}}"))
        return not is_label and not self._mentions_updates

    @cached_property
    def _mentions_updates(self) -> bool:
        mentions = self.declarations.mentions
        return mentions(r"\^\{?-\}?[^\w\\]|posterior|update") and not mentions("pseudo|penrose")

    @cached_property
    def has_entrywise_two_norms(self) -> bool:
        """Whether ‖A‖₂ may be the Frobenius norm, as it is in a loss that is differentiated."""
        has_derivative = any(node.kind in notation.DERIVATIVE_KINDS for node in self.nodes)
        return has_derivative or self.declarations.mentions("frobenius")

    def find_bold_vector(self, node: Node) -> Node | None:
        """Return the vector whose length the plain name ``node`` may denote."""
        for font in ("mathbf", "boldsymbol", "vec"):
            key = str(node.name._replace(base=rf"\{font}{{{node.name.base}}}"))
            if self.kinds.get(key) is Structure.VECTOR:
                return node._replace(value=node.name._replace(base=rf"\{font}{{{node.name.base}}}"))
        return None

    @cached_property
    def orthogonal_keys(self) -> set[str]:
        """The names Q of which the section assumes that QᵀQ = I."""
        keys = set()
        for statement in self.statements:
            left, roles = statement.left, statement.formula.roles
            is_assumed = not roles & Role.ASSERTED and notation.is_identity(statement.right)
            if is_assumed and left.kind == NodeKind.MULTIPLY and len(left.children) == 2:
                operands = [self.get_transposed(factor) for factor in left.children]
                names = {
                    get_shape_key(o or f) for o, f in zip(operands, left.children, strict=True)
                }
                if len(names) == 1 and operands.count(None) == 1:
                    keys |= names
        return keys

    def _has_bold_form(self, node: Node) -> bool:
        letter = notation.get_letter(node)
        return not is_bold(node) and any(
            is_bold(other) and notation.get_letter(other) == letter for other in self.names.values()
        )

    @cached_property
    def basis(self) -> dict[str, int]:
        """The axis of each name that denotes a Cartesian unit vector."""
        axes: dict[str, int] = {}
        is_geometric = self.declarations.mentions(
            r"unit vector|cartesian|(?:standard|natural) basis"
        )
        for keys in _BASES:
            present = {key: axis for axis, key in enumerate(keys) if key in self.names}
            is_evident = len(present) > 1 and ("j" in keys[1] or keys[0].endswith("_x"))
            if is_evident or (is_geometric and len(present) > 1):
                axes |= present
        return {key: axis for key, axis in axes.items() if key not in self.defined_keys}

    @cached_property
    def defined_keys(self) -> set[str]:
        """The names, calls and superscripted names such as P⁺ that are a left side."""
        sides = (s.left for s in self.statements if s.position == 1 and not s.continues)
        kinds = (NodeKind.NAME, NodeKind.APPLY, NodeKind.OPAQUE)
        return {
            get_shape_key(side)
            for side in sides
            if side.kind in kinds and not (side.kind == NodeKind.NAME and notation.has_dots(side))
        }

    @cached_property
    def listed_keys(self) -> set[str]:
        """The names whose entries the section lists, and so names itself."""
        statements = (s for s in self.statements if notation.is_list_of_names(s.right))
        return {get_shape_key(statement.left) for statement in statements}

    @cached_property
    def called_keys(self) -> dict[str, Node]:
        """The first call of each function that is a left side, or is differentiated."""
        sides = [statement.left for statement in self.statements]
        sides += [n.children[0] for n in self.nodes if n.kind in notation.DERIVATIVE_KINDS]
        calls = (side for side in sides[::-1] if side.kind == NodeKind.APPLY)
        return {get_shape_key(call): call for call in calls}

    @cached_property
    def scalars(self) -> set[str]:
        """The plain names that stand in a denominator, an exponent or a radicand."""
        operands: list[Node] = []
        for node in self.nodes:
            if node.kind in (NodeKind.FRACTION, NodeKind.DIVIDE):
                operands.append(node.children[1])
            elif node.kind == NodeKind.ROOT:
                operands += node.children
            elif node.kind == NodeKind.POWER and not self.get_transposed(node):
                base, exponent = node.children
                if base.kind != NodeKind.CONSTANT:
                    operands.append(exponent)
                if base.kind == NodeKind.NAME and not is_capital(base):
                    operands.append(base)
        names = (n for operand in operands for n in self._list_scalar_names(operand))
        return set(map(get_shape_key, names)) | (_COUNT_LETTERS - self.defined_keys)

    def _list_scalar_names(self, node: Node) -> Iterator[Node]:
        if node.kind == NodeKind.NAME and not is_bold(node):
            yield node
        elif node.kind in _LINEAR_KINDS or (
            node.kind == NodeKind.MULTIPLY
            and node.value != notation.DOT
            and not any(map(self.get_transposed, walk_tree(node)))
        ):
            for child in node.children:
                yield from self._list_scalar_names(child)

    @cached_property
    def _has_prime_transposes(self) -> bool:
        if self.declarations.mentions(r"(?:prime|\$'\$)[^.]*transpos|transpos[^.]*prime"):
            return True
        products = (node.children for node in self.nodes if node[::3] == (NodeKind.MULTIPLY, ""))
        return any(
            first.name.marks == "'"
            and is_capital(first)
            and (self.mentions_matrices or is_bold(first) or first.name.base == "X")
            and first.name._replace(marks="")[:4] == second.name[:4]
            for factors in products
            for names in [[factor for factor in factors if factor.kind == NodeKind.NAME]]
            for index, first in enumerate(names)
            for second in names[index + 1 :]
        )

    @cached_property
    def _has_variable_t(self) -> bool:
        """Whether T occurs outside exponents, as a horizon or a temperature does."""
        powers = (node for node in self.nodes if node.kind == NodeKind.POWER)
        exponents = {id(part) for node in powers for part in walk_tree(node.children[1])}
        return any(notation.is_letter(n, "T") and id(n) not in exponents for n in self.nodes)

    def get_transposed(self, node: Node) -> Node | None:
        """Return the operand if ``node`` is a transpose, in any notation."""
        if node.kind == NodeKind.TRANSPOSE:
            return node.children[0]
        if node.kind == NodeKind.NAME and node.name.marks == "'" and self._has_prime_transposes:
            return node._replace(value=node.name._replace(marks=""))
        if node.kind == NodeKind.PRIME and node.value == 1 and self._has_prime_transposes:
            return node.children[0]
        if node.kind != NodeKind.POWER or node.children[0].kind == NodeKind.CONSTANT:
            return None
        base, exponent = node.children
        if exponent.kind == NodeKind.MINUS and notation.is_letter(exponent.children[0], "T"):
            one = Node(NodeKind.NUMBER, exponent.span, (), "1")
            operand = Node(NodeKind.POWER, node.span, (base, exponent._replace(children=(one,))))
        elif notation.is_letter(exponent, "T"):
            operand = base
        else:
            return None
        parts = list(walk_tree(base))
        names = [part for part in parts if part.kind == NodeKind.NAME]
        if any(part.kind in (NodeKind.MATRIX, NodeKind.TUPLE) for part in parts):
            return operand
        if self._has_variable_t:
            names = [
                n
                for n in names
                if is_bold(n)
                or (self.mentions_matrices and is_capital(n))
                or get_shape_key(n) in self.declarations.structures
            ]
        return operand if names else None

    def _list_matrix_operands(self, node: Node) -> Iterator[Node]:
        """Yield the names to which ``node`` applies an operator that needs a vector or a matrix."""
        if operand := self.get_transposed(node):
            yield from list_principal_names(operand)
        elif node.kind == NodeKind.KRONECKER or (
            node.kind == NodeKind.CALL and node.call.function in _MATRIX_OPERATORS
        ):
            for child in node.children:
                yield from list_principal_names(child)
        elif node[::3] == (NodeKind.MULTIPLY, ""):
            column, row = node.children[-2], self.get_transposed(node.children[-1])
            if row and row.kind == column.kind == NodeKind.NAME and not is_bold(row):
                is_outer_product = not is_capital(row) and len(notation.get_letter(column)) == 1
                yield from [column] * is_outer_product
        elif node.kind == NodeKind.NORM and notation.is_letter(node.children[-1], "F"):
            yield from filter(is_capital, list_principal_names(node.children[0]))
        elif (postfix := notation.split_postfix(node)) and postfix[0] == notation.HAT:
            yield from filter(is_bold, list_principal_names(postfix[1]))


def list_principal_names(node: Node) -> Iterator[Node]:
    """Yield the names that cannot all be scalars if ``node`` is a vector or a matrix."""
    if node.kind == NodeKind.NAME:
        yield node
    elif node.kind in _LINEAR_KINDS:
        for child in node.children:
            yield from list_principal_names(child)
    elif node.kind in (NodeKind.FRACTION, NodeKind.DIVIDE, NodeKind.TRANSPOSE):
        yield from list_principal_names(node.children[0])
    elif node.kind == NodeKind.POWER:
        yield from filter(is_capital, list_principal_names(node.children[0]))
    elif node.kind == NodeKind.MULTIPLY:
        factors = [list(list_principal_names(child)) for child in node.children]
        names = [name for factor in factors for name in factor]
        if any(map(is_bold, names)):
            yield from filter(is_bold, names)
        else:
            yield from (*filter(is_capital, names), *factors[-1])


def _list_noncommuting_capitals(statement: Statement) -> Iterator[Node]:
    """Yield the capitals that are inverted, or that stand next to another."""
    for node in (*walk_tree(statement.left), *walk_tree(statement.right)):
        if node.kind == NodeKind.POWER and notation.is_minus_one(node.children[1]):
            yield from filter(is_capital, list_principal_names(node.children[0]))
        elif node[::3] == (NodeKind.MULTIPLY, ""):
            for pair in pairwise(node.children):
                if all(factor.kind == NodeKind.NAME and is_capital(factor) for factor in pair):
                    yield from pair


def _has_bold_matrix_factor(node: Node) -> bool:
    """Return whether a bold capital is inverted, exponentiated, or juxtaposed with a bold name."""
    if node.kind == NodeKind.POWER:
        base, exponent = map(strip_groups, node.children)
        if base.kind == NodeKind.CONSTANT:
            return is_bold(exponent) and is_capital(exponent)
        return is_bold(base) and notation.is_minus_one(exponent)
    return node[::3] == (NodeKind.MULTIPLY, "") and any(
        is_bold(first) and is_capital(first) and is_bold(second)
        for first, second in pairwise(node.children)
    )
