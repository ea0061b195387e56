"""Print a syntax tree as unambiguous LaTeX, using only allowlisted commands."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from ungarble.functions.table import FUNCTIONS
from ungarble.reader import symbol_tables as v
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import Node, OpaqueForm, split_opaque, strip_groups

_RELATIONS = {
    **{name: sign for sign, name in v.RELATIONS.items()},
    "congruent": r"\equiv",
    "define": ":=",
    "defines": "=:",
}
_SIGNS = {name: sign for sign, name in v.SIGNS.items()}
_ALLOWED_COMMANDS = frozenset(
    {*v.LETTERS, *v.FONTS, *v.ACCENTS, *v.RELATIONS, *v.INFIX, r"\{", r"\}", r"\|"}
    | {*v.MULTIPLICATIVE_OPERATORS, *v.PREFIX_OPERATORS, *v.DECORATIONS, *v.SYMBOL_CONSTANTS}
    | {*v.BRACKETS, *v.CLOSERS, *v.ENTRYWISE, r"\sum", r"\prod", r"\int", r"\nabla"}
    | {r"\mathrm", r"\boldsymbol", r"\prime", r"\dagger", r"\infty", r"\partial", r"\frac"}
    | {r"\sqrt", r"\dots"}
) - {r"\coloneqq", r"\eqqcolon", r"\mathscr", r"\congruent", r"\argmax", r"\argmin", r"\#"}
_VECTOR_OPERATORS = {
    NodeKind.GRADIENT: "",
    NodeKind.DIVERGENCE: r" \cdot ",
    NodeKind.CURL: r" \times ",
    NodeKind.LAPLACIAN: "^{2}",
}
_DELIMITERS = {
    NodeKind.ABS: ("|", "|"),
    NodeKind.FLOOR: (r"\lfloor ", r"\rfloor"),
    NodeKind.CEILING: (r"\lceil ", r"\rceil"),
    NodeKind.ENUMERATION: (r"\{", r"\}"),
    NodeKind.INNER: (r"\langle ", r"\rangle"),
    NodeKind.TUPLE: ("(", ")"),
}
_TEMPLATES = {
    NodeKind.FRACTION: r"\frac{{{}}}{{{}}}",
    NodeKind.DIVIDE: r"\frac{{{}}}{{{}}}",
    NodeKind.BINOMIAL: r"\binom{{{}}}{{{}}}",
    NodeKind.CONJUGATE: r"\overline{{{}}}",
    NodeKind.SETMINUS: r"{} \setminus {}",
    NodeKind.UNION: r"{} \cup {}",
    NodeKind.INTERSECTION: r"{} \cap {}",
    NodeKind.DOTS: r"\dots",
    NodeKind.ERROR: "?",
}
_CALL_TEMPLATES = {
    "multinomial": r"\binom{{{0}}}{{{rest}}}",
    "normal_density": r"\mathcal{{N}}\left({0}; {rest}\right)",
    "q_pochhammer": r"\left({0}; {1}\right)_{{{2}}}",
    "theta_of_periods": r"\theta_{{{0}}}\left({1} | {2}\right)",
    "q_binomial": r"\binom{{{0}}}{{{1}}}_{{{2}}}",
}
_SUFFIXES = {
    NodeKind.TRANSPOSE: r"^{\top}",
    NodeKind.ADJOINT: "^{*}",
    NodeKind.PERCENT: r"\%",
    NodeKind.DEGREES: r"^{\circ}",
}
_ATOMIC_KINDS = frozenset(
    {
        NodeKind.NUMBER,
        NodeKind.NAME,
        NodeKind.CONSTANT,
        NodeKind.OPAQUE,
        NodeKind.MATRIX,
        NodeKind.DOTS,
        NodeKind.SET,
        *_DELIMITERS,
    }
)
_LOW_PRECEDENCE_KINDS = frozenset(
    {
        NodeKind.SUM,
        NodeKind.PRODUCT,
        NodeKind.LIMIT,
        NodeKind.DERIVATIVE,
        NodeKind.SET_SUM,
        NodeKind.SET_PRODUCT,
        NodeKind.JACOBIAN,
        *_VECTOR_OPERATORS,
        NodeKind.ITERATED,
        NodeKind.KRONECKER,
        NodeKind.HADAMARD,
    }
)


def to_latex(node: Node) -> str:
    r"""Return ``node`` as LaTeX, with explicit brackets wherever the source was ambiguous.

    >>> from ungarble.reader import read
    >>> print(to_latex(read(r"a/2n + \sin 2x")))
    \frac{a}{2 n} + \sin\left(2 x\right)
    """
    node = strip_groups(node)
    parts = node.children
    if node.kind in _TEMPLATES:
        return _TEMPLATES[node.kind].format(*map(to_latex, parts))
    if node.kind in _DELIMITERS:
        return _add_delimiters(_print_list(parts), *_DELIMITERS[node.kind])
    if node.kind in _SUFFIXES:
        return _print_atom(parts[0]) + _SUFFIXES[node.kind]
    if node.kind in _SIGNS:
        sign = _SIGNS[node.kind]
        return sign + " " * (len(sign) > 1) + _print_term(parts[0])
    if node.kind not in _PRINTERS:
        raise ValueError(f"a node of kind {node.kind} has no LaTeX form of its own")
    return _PRINTERS[node.kind](node)


def _sanitize_command(command: re.Match[str]) -> str:
    if command[0] in _ALLOWED_COMMANDS:
        return command[0]
    return rf"\mathrm{{{command[0][1:]}}}" if command[0][1:].isalpha() else "?"


def sanitize_name(name: str) -> str:
    """Return ``name`` with each disallowed command as a word, and special characters as "?"."""
    sanitized = re.sub(r"\\[a-zA-Z]+|\\.?", _sanitize_command, name.replace("mathscr", "mathcal"))
    sanitized = re.sub(r"[^ -~]|[#$%&~]|\^\^", "?", sanitized)
    return sanitized if sanitized.count("{") == sanitized.count("}") else "?"


def _add_delimiters(text: str, left: str = "(", right: str = ")") -> str:
    return rf"\left{left}{text}\right{right}"


def _print_list(nodes: Iterable[Node]) -> str:
    return ", ".join(map(to_latex, nodes))


def _is_opaque_operation(node: Node) -> bool:
    forms = (OpaqueForm.INFIX, OpaqueForm.PREFIX)
    return node.kind == NodeKind.OPAQUE and node.opaque.form in forms


def _print_term(node: Node) -> str:
    inner = strip_groups(node)
    return (
        _add_delimiters(to_latex(node))
        if inner.kind == NodeKind.ADD or inner.kind in _SIGNS or _is_opaque_operation(inner)
        else to_latex(node)
    )


def _print_atom(node: Node) -> str:
    text, inner = to_latex(node), strip_groups(node)
    has_script = inner.kind in (NodeKind.NAME, NodeKind.OPAQUE) and ("^" in text or "'" in text)
    is_atomic = inner.kind in _ATOMIC_KINDS and not (has_script or _is_opaque_operation(inner))
    return text if is_atomic else _add_delimiters(text)


def _print_addition(node: Node) -> str:
    first, *rest = node.children
    terms = (
        f"{_SIGNS[term.kind]} {_print_term(term.children[0])}"
        if term.kind in _SIGNS
        else f"+ {_print_term(term)}"
        for term in rest
    )
    return " ".join((to_latex(first) if first.kind in _SIGNS else _print_term(first), *terms))


def _print_multiplication(node: Node) -> str:
    last = len(node.children) - 1
    texts = [
        _add_delimiters(to_latex(factor))
        if strip_groups(factor).kind in _LOW_PRECEDENCE_KINDS and index < last
        else _print_term(factor)
        for index, factor in enumerate(node.children)
    ]
    result = texts[0]
    for (previous, _), text in zip(pairwise(node.children), texts[1:], strict=True):
        could_be_called = strip_groups(previous).kind in (
            NodeKind.NAME,
            NodeKind.CONSTANT,
            NodeKind.MULTIPLY,
        ) and text.startswith(r"\left(")
        could_be_joined = text[0] in "0123456789." or (
            result[-1].isdecimal() and text.startswith(r"\frac")
        )
        sign = node.value if node.value == r"\times" else r"\cdot"
        is_spaced = not (node.value or could_be_called or could_be_joined)
        result += f" {text}" if is_spaced else f" {sign} {text}"
    return result


def _print_number(node: Node) -> str:
    digits = re.sub(r"\((\d+)\)", r"\\overline{\1}", node.text)
    return digits.replace("…", r"\dots")


def _print_call_head(head: str, call: Node) -> str:
    if not call.call.derived:
        return head
    order = to_latex(call.children[-1])
    return f"{{{head}}}^{{({order})}}" if "^" in head else f"{head}^{{({order})}}"


def _print_registered_call(node: Node) -> str:
    name, head, is_derivative = node.call
    arguments = list(node.children[:-1] if is_derivative else node.children)
    if name == "hypergeometric":
        upper, lower = arguments[: int(head)], arguments[int(head) : -1]
        argument_text = "; ".join((_print_list(upper), _print_list(lower), to_latex(arguments[-1])))
        return f"{{}}_{len(upper)}F_{len(lower)}{_add_delimiters(argument_text)}"
    if name in _CALL_TEMPLATES:
        first, *rest = map(to_latex, arguments)
        return _CALL_TEMPLATES[name].format(first, *rest, rest=", ".join(rest))
    spellings = FUNCTIONS[name].spellings if name in FUNCTIONS else ()
    spelling = next((s for s in (*(s for s in spellings if s.head == head), *spellings)), None)
    head = spelling.head if spelling else head.replace("_", "")
    if re.fullmatch(r"[a-zA-Z][a-zA-Z0-9]+", head):
        is_command = head in (
            "sin",
            "cos",
            "tan",
            "exp",
            "log",
            "ln",
            "det",
            "sinh",
            "cosh",
            "tanh",
        )
        head = rf"\{head}" if is_command else rf"\operatorname{{{head}}}"
    if spelling and spelling.subscripts:
        head += f"_{{{_print_list(arguments[: spelling.subscripts])}}}"
        del arguments[: spelling.subscripts]
    if spelling and spelling.superscripts:
        superscript = _print_list(arguments[: spelling.superscripts])
        head += f"^{{({superscript})}}" if spelling.bracketed else f"^{{{superscript}}}"
        del arguments[: spelling.superscripts]
    return _print_call_head(head, node) + (
        _add_delimiters(_print_list(arguments)) if arguments else ""
    )


def _print_user_call(node: Node) -> str:
    callee, *arguments = node.children[:-1] if node.call.derived else node.children
    return _print_call_head(to_latex(callee), node) + _add_delimiters(_print_list(arguments))


def _print_sum_or_product(node: Node) -> str:
    body, *limits = node.children
    sign, name = r"\sum" if node.kind == NodeKind.SUM else r"\prod", sanitize_name(node.text)
    scripts = (
        f"_{{{name}={to_latex(limits[0])}}}^{{{to_latex(limits[1])}}}" if limits else f"_{{{name}}}"
    )
    return f"{sign}{scripts} {_print_term(body)}"


def _print_integral(node: Node) -> str:
    body, *limits = node.children
    scripts = "_{{{}}}^{{{}}}".format(*map(to_latex, limits)) if limits else ""
    return rf"\int{scripts} {_print_term(body)} \,\mathrm{{d}}{sanitize_name(node.text)}"


def _print_limit(node: Node) -> str:
    name, side = node.approach
    point = (
        to_latex(node.children[1]) if side == "+-" else f"{_print_atom(node.children[1])}^{side}"
    )
    return rf"\lim_{{{sanitize_name(name)} \to {point}}} {_print_term(node.children[0])}"


def _print_derivative(node: Node) -> str:
    body, *rest = node.children
    signs = []
    for name, order in zip(rest[::2], map(to_latex, rest[1::2]), strict=True):
        power = "" if order == "1" else f"^{{{order}}}"
        denominator = _print_atom(name) if power else to_latex(name)
        signs.append(rf"\frac{{\partial{power}}}{{\partial {denominator}{power}}}")
    return " ".join(signs) + _add_delimiters(to_latex(body))


def _print_iterated_operator(node: Node) -> str:
    body, name, count, factor = node.children
    operator = rf"{_print_term(factor)} \frac{{\partial}}{{\partial {to_latex(name)}}}"
    return f"{_add_delimiters(operator)}^{{{to_latex(count)}}}{_add_delimiters(to_latex(body))}"


def _print_set_builder(node: Node) -> str:
    element, collection = map(to_latex, node.children)
    return _add_delimiters(
        rf"{element} : {sanitize_name(node.text)} \in {collection}", r"\{", r"\}"
    )


def _print_evaluation_bar(node: Node) -> str:
    body, lower, *upper = map(to_latex, node.children)
    superscript = f"^{{{upper[0]}}}" if upper else ""
    return f"{_add_delimiters(body, '[', ']')}_{{{sanitize_name(node.text)}={lower}}}{superscript}"


def _print_environment(environment: str, node: Node) -> str:
    def print_row(row: Node) -> str:
        is_default_case = environment == "cases" and len(row.children) == 1
        return " & ".join(map(to_latex, row.children)) + r" & \text{otherwise}" * is_default_case

    body = r" \\ ".join(map(print_row, node.children))
    return rf"\begin{{{environment}}} {body} \end{{{environment}}}"


def _print_chain(node: Node) -> str:
    signs = [node.link.lead, *node.link.relations]
    return " ".join(
        f"{_RELATIONS[sign]} {to_latex(side)}" if sign else to_latex(side)
        for sign, side in zip(signs, node.children, strict=True)
    )


def _append_subscript(head: str, subscript: Iterable[Node]) -> str:
    return f"{head}_{{{text}}}" if (text := _print_list(subscript)) else head


def format_opaque(node: Node) -> str:
    """Return the canonical spelling of the opaque ``node``, built from its head and children."""
    head, subscript, superscript, arguments, conditions = split_opaque(node)
    scripts = _append_subscript("", subscript)
    scripts += f"^{{{_print_list(superscript)}}}" if superscript else ""
    match node.opaque.form:
        case OpaqueForm.INFIX:
            return f" {sanitize_name(head)} ".join(map(_print_atom, arguments))
        case OpaqueForm.POSTFIX:
            operand = _print_atom(arguments[0])
            is_subscripted = bool(subscript) and "_" in operand and not operand.endswith(")")
            return (f"{{{operand}}}" if is_subscripted else operand) + head + scripts
        case OpaqueForm.BRACKETS if head == "[]":
            return to_latex(arguments[0])
        case OpaqueForm.BRACKETS:
            opener, closer = re.findall(r"\\left\.|\\[a-zA-Z]+|\\?.", head)
            contents = " | ".join(filter(None, map(_print_list, (arguments, conditions))))
            return _add_delimiters(f" {contents} ", opener, closer) + scripts
        case _:
            operand = _add_delimiters(_print_list(arguments)) if arguments else ""
            return f"{sanitize_name(head)}{scripts}{{{operand}}}"


def _print_opaque(node: Node) -> str:
    is_source_text = node.opaque.form in (OpaqueForm.SYMBOL, OpaqueForm.CALL)
    return sanitize_name(node.text) if is_source_text else node.text


def _print_set_reduction(node: Node) -> str:
    body, *conditions = node.children
    sign, variables = node.binder
    is_membership = all(n.kind != NodeKind.CHAIN or "in" in n.link.relations for n in conditions)
    prefix = "" if is_membership else sanitize_name(", ".join(variables)) + ": "
    subscript = f"_{{{prefix}{_print_list(conditions)}}}" if conditions else ""
    return f"{sign}{subscript} {_print_term(body)}"


def _print_region_integral(node: Node) -> str:
    body, *region = node.children
    scripts = "".join(f"{sign}{{{to_latex(n)}}}" for sign, n in zip("_^", region, strict=False))
    differentials = (rf" \,\mathrm{{d}}{sanitize_name(name)}" for name in node.binder.variables)
    return f"{node.binder.sign}{scripts} {_print_term(body)}{''.join(differentials)}"


def _print_jacobian(node: Node) -> str:
    body, variables = to_latex(node.children[0]), _print_list(node.children[1:])
    return rf"\frac{{\partial}}{{\partial {_add_delimiters(variables)}}}{_add_delimiters(body)}"


def _print_vector_operator(node: Node) -> str:
    operator = _append_subscript(r"\nabla", node.children[1:]) + _VECTOR_OPERATORS[node.kind]
    return operator + _add_delimiters(to_latex(node.children[0]))


def _print_root(node: Node) -> str:
    radicand, *index = map(to_latex, node.children)
    index_text = "".join(f"[{text}]" if text.isalnum() else f"[{{{text}}}]" for text in index)
    return rf"\sqrt{index_text}{{{radicand}}}"


def _print_power(node: Node) -> str:
    return f"{_print_atom(node.children[0])}^{{{to_latex(node.children[1])}}}"


_PRINTERS: dict[NodeKind, Callable[[Node], str]] = {
    NodeKind.FORMULA: lambda n: r", \quad ".join(map(to_latex, n.children)),
    NodeKind.CHAIN: _print_chain,
    NodeKind.NUMBER: _print_number,
    **dict.fromkeys((NodeKind.NAME, NodeKind.CONSTANT), lambda n: sanitize_name(str(n.value))),
    NodeKind.OPAQUE: _print_opaque,
    NodeKind.ADD: _print_addition,
    NodeKind.MULTIPLY: _print_multiplication,
    NodeKind.KRONECKER: lambda n: r" \otimes ".join(map(_print_atom, n.children)),
    NodeKind.HADAMARD: lambda n: r" \circ ".join(map(_print_atom, n.children)),
    NodeKind.ITERATED: _print_iterated_operator,
    NodeKind.BUILDER: _print_set_builder,
    NodeKind.POWER: _print_power,
    NodeKind.ROOT: _print_root,
    NodeKind.NORM: lambda n: _append_subscript(
        _add_delimiters(to_latex(n.children[0]), r"\|", r"\|"), n.children[1:]
    ),
    NodeKind.FACTORIAL: lambda n: _print_atom(n.children[0]) + "!" * n.mark_count,
    NodeKind.PRIME: lambda n: _add_delimiters(to_latex(n.children[0])) + "'" * n.mark_count,
    NodeKind.ENTRY: lambda n: _append_subscript(
        _add_delimiters(to_latex(n.children[0])), n.children[1:]
    ),
    NodeKind.CALL: _print_registered_call,
    NodeKind.APPLY: _print_user_call,
    **dict.fromkeys((NodeKind.SUM, NodeKind.PRODUCT), _print_sum_or_product),
    NodeKind.INTEGRAL: _print_integral,
    NodeKind.LIMIT: _print_limit,
    NodeKind.DERIVATIVE: _print_derivative,
    **dict.fromkeys((NodeKind.SET_SUM, NodeKind.SET_PRODUCT), _print_set_reduction),
    NodeKind.REGION_INTEGRAL: _print_region_integral,
    NodeKind.JACOBIAN: _print_jacobian,
    **dict.fromkeys(_VECTOR_OPERATORS, _print_vector_operator),
    NodeKind.ORDER: lambda n: n.text + _add_delimiters(to_latex(n.children[0])),
    NodeKind.AT: lambda n: _append_subscript(
        _add_delimiters(to_latex(n.children[0]), ".", "|"), n.children[1:]
    ),
    NodeKind.EVALUATED: _print_evaluation_bar,
    NodeKind.MATRIX: lambda n: _print_environment("bmatrix", n),
    NodeKind.CASES: lambda n: _print_environment("cases", n),
    NodeKind.LIST: lambda n: _print_list(n.children),
    NodeKind.ALL: lambda n: r" \text{ and } ".join(map(to_latex, n.children)),
    NodeKind.ANY: lambda n: r" \text{ or } ".join(map(to_latex, n.children)),
    NodeKind.PARITY: lambda n: rf"{to_latex(n.children[0])} \text{{ {n.value}}}",
    NodeKind.SET: lambda n: rf"\mathbb{{{n.value}}}",
    NodeKind.SHAPED: lambda n: (
        f"{{{to_latex(n.children[0])}}}^{{" + r" \times ".join(map(to_latex, n.children[1:])) + "}"
    ),
    NodeKind.RESTRICTED: lambda n: (
        f"{_print_atom(n.children[0])}_{{{_RELATIONS[n.text]} {to_latex(n.children[1])}}}"
    ),
    NodeKind.INTERVAL: lambda n: _add_delimiters(_print_list(n.children), *n.text),
}
