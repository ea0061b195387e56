"""Collapse the vertical structures of formulas into single nodes.

The parts of a structure are adjacent in the content stream, so each is found by walking outwards
from an anchor (an operator, a rule, a radical) while the geometry agrees.
"""

from collections.abc import Callable, Sequence

from ungarble.documents.pdf.matrices import collapse_matrices
from ungarble.documents.pdf.nodes import Kind, Node, compute_bounds, make_structure, merge_nodes
from ungarble.documents.pdf.rows import SCRIPT_SIZE_RATIO, find_reference, split_rows
from ungarble.documents.pdf.symbol_tables import FUNCTION_NAMES, OPERATOR_NAMES

ABOVE, BELOW = -1, 1  # directions in the content stream
_MAX_LIMIT_LENGTH = 80
_ANCHOR_KINDS = (Kind.RULE, Kind.WIDE_ACCENT, Kind.BRACE)
_OVER_ARROWS = {"→": r"\overrightarrow", "⟶": r"\overrightarrow", "⟵": r"\overleftarrow"}
_LIMIT_NAMES = FUNCTION_NAMES | OPERATOR_NAMES

# A structure, and the slice of the stream that it replaces.
type Replacement = tuple[Node, int, int]


def collapse_structures(nodes: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    """Return ``nodes`` with each structure as one node, and the rules that belong to none."""
    result = _collapse_limits(_reorder_rules(list(nodes)))
    anchors = [
        node
        for node in result
        if node.symbol.kind in _ANCHOR_KINDS or node.symbol.text in _OVER_ARROWS
    ]
    ranks = {anchor: _rank_anchor(result, result.index(anchor)) for anchor in anchors}
    for anchor in sorted(anchors, key=ranks.__getitem__):
        if anchor in result and (replacement := _build_structure(result, result.index(anchor))):
            structure, start, end = replacement
            result[start:end] = [structure]
    rules = [node for node in result if node.symbol.kind is Kind.RULE]
    return collapse_matrices([node for node in result if node.symbol.kind is not Kind.RULE]), rules


def _rank_anchor(nodes: Sequence[Node], index: int) -> tuple[int, int]:
    """Return a sort key that is lower for an inner structure: it is narrower, or else later."""
    previous, anchor = nodes[index - 1], nodes[index]
    # An overline is as wide as the fraction bar or the radical's bar that it is part of.
    is_fraction = (
        previous.symbol.kind is not Kind.RULE
        and previous.bottom > anchor.axis
        and anchor.left < previous.center < anchor.right
    )
    is_outer = is_fraction or previous.symbol.kind is Kind.RADICAL
    return round(4 * (anchor.width + is_outer)), -index


def _collapse_part(nodes: Sequence[Node]) -> list[Node]:
    """Collapse the part of a structure. A leftover rule stays, and makes the formula unreadable."""
    collapsed, rules = collapse_structures(nodes)
    return collapsed + rules


def _reorder_rules(nodes: list[Node]) -> list[Node]:
    """Move each fraction bar that is drawn apart from its text between its two parts."""
    for rule in [node for node in nodes if node.symbol.kind is Kind.RULE and node.width < 300]:
        index = nodes.index(rule)
        neighbors = nodes[max(index - 1, 0) : index] + nodes[index + 1 : index + 2]
        if any(_is_near(node, rule, 2.5) for node in neighbors):
            continue
        for position in range(1, len(nodes)):
            upper, lower = nodes[position - 1], nodes[position]
            is_between = upper.bottom > rule.axis > lower.top
            if is_between and _is_near(upper, rule, 1) and _is_near(lower, rule, 1):
                nodes.remove(rule)
                nodes.insert(nodes.index(lower), rule)
                break
    return nodes


def _is_near(node: Node, anchor: Node, max_gap: float) -> bool:
    """Return whether ``node`` is in the column of ``anchor``, within ``max_gap`` em of it."""
    gap = max(node.bottom - anchor.top, anchor.bottom - node.top)
    return anchor.left - node.size < node.center < anchor.right and gap < max_gap * (
        node.size or 10
    )


def _is_centered_on(nodes: Sequence[Node], center: float, tolerance: float = 0.2) -> bool:
    bounds = compute_bounds(nodes)
    size = max(node.size for node in nodes)
    return abs((bounds.left + bounds.right) / 2 - center) <= tolerance * size


def _walk(
    nodes: Sequence[Node], index: int, step: int, accept: Callable[[Node], bool]
) -> list[Node]:
    """Return the accepted nodes next to ``index`` in the direction ``step``, nearest first."""
    run = []
    index += step
    while 0 <= index < len(nodes) and accept(nodes[index]):
        run.append(nodes[index])
        index += step
    return run


def _get_distance(node: Node, bottom: float, top: float, side: int) -> float:
    """Return the vertical gap from the extent ``bottom`` to ``top`` to a ``node`` on ``side``."""
    return node.bottom - top if side == ABOVE else bottom - node.top


def _gather_part(nodes: Sequence[Node], index: int, side: int, max_gap: float) -> list[Node]:
    """Return the row on ``side`` of the anchor at ``index``, within its width, in stream order."""
    anchor = nodes[index]

    def is_inside(node: Node) -> bool:
        margin = 0.3 * node.size + 0.1
        return (
            node.symbol.kind is not Kind.RULE
            and anchor.left - margin < node.left
            and node.right < anchor.right + margin
            and anchor.left < node.center < anchor.right
            and _get_distance(node, anchor.middle, anchor.middle, side) > -0.15 * node.size
        )

    run = _walk(nodes, index, side, is_inside)
    part = run[: _count_first_row(run, anchor, side)]
    if not any(
        _get_distance(node, anchor.bottom, anchor.top, side) < max_gap * node.size for node in part
    ):
        return []
    return part[::side]


def _count_first_row(run: Sequence[Node], anchor: Node, side: int) -> int:
    """Return how many nodes of ``run``, from ``anchor`` outwards, precede another matrix row."""
    bottom = top = anchor.middle
    for count, node in enumerate(run):
        is_beyond = _get_distance(node, bottom, top, side) > -0.05 * node.size
        if count and is_beyond and _is_centered_on(run[:count], anchor.center):
            rest = run[count : count + _MAX_LIMIT_LENGTH]
            is_apart = all(
                _get_distance(other, bottom, top, side) > -0.05 * other.size for other in rest
            )
            is_subscript = side == BELOW and any(
                node.size < SCRIPT_SIZE_RATIO * base.size and node.left > base.center
                for base in run[:count]
            )
            if is_apart and not is_subscript:
                return count
        bottom, top = min(bottom, node.bottom), max(top, node.top)
    return len(run)


def _spans_anchor(nodes: Sequence[Node], anchor: Node) -> bool:
    """Return whether ``nodes`` are as wide as ``anchor``, and no row of a table."""
    size = max(node.size for node in nodes)
    right = nodes[0].right
    for node in collapse_matrices(nodes):
        if node.left - right > 1.15 * size:
            return False
        right = max(right, node.right)
    return right - min(node.left for node in nodes) > anchor.width - 0.7 * size


def _build_structure(nodes: Sequence[Node], index: int) -> Replacement | None:
    anchor = nodes[index]
    if anchor.symbol.kind is Kind.RULE:
        return (
            _build_root(nodes, index) or _build_fraction(nodes, index) or _build_line(nodes, index)
        )
    if anchor.symbol.kind is Kind.BRACE:
        return _build_brace(nodes, index)
    command = _OVER_ARROWS.get(anchor.symbol.text, anchor.symbol.latex)
    return _build_decoration(nodes, index, command, BELOW)


def _build_line(nodes: Sequence[Node], index: int) -> Replacement | None:
    """Build an overline or an underline. A rule with content on both sides is neither."""
    above, below = (_gather_part(nodes, index, side, 0.6) for side in (ABOVE, BELOW))
    if above and below and _is_centered_on(above, nodes[index].center, 1):
        return None
    overline = _build_decoration(nodes, index, r"\overline", BELOW)
    return overline or _build_decoration(nodes, index, r"\underline", ABOVE)


def _build_fraction(nodes: Sequence[Node], index: int) -> Replacement | None:
    bar = nodes[index]
    numerator = _gather_part(nodes, index, ABOVE, 1.0)
    denominator = _gather_part(nodes, index, BELOW, 1.0)
    if not numerator or not denominator:
        return None
    if not (_spans_anchor(numerator, bar) or _spans_anchor(denominator, bar)):
        return None
    if not all(_is_centered_on(part, bar.center, 0.35) for part in (numerator, denominator)):
        return None
    members = [*numerator, bar, *denominator]
    parts = [collapse_matrices(numerator), collapse_matrices(denominator)]
    fraction = merge_nodes(make_structure(r"\frac{#}{#}"), members, bar, parts)
    fraction.size = max(find_reference(part).size for part in parts)
    return fraction, index - len(numerator), index + 1 + len(denominator)


def _build_root(nodes: Sequence[Node], index: int) -> Replacement | None:
    bar, sign = nodes[index], nodes[index - 1]
    if index == 0 or sign.symbol.kind is not Kind.RADICAL:
        return None
    if abs(sign.right - bar.left) > 0.3 * sign.size or abs(sign.top - bar.top) > 0.3 * sign.size:
        return None
    radicand = _walk(
        nodes,
        index,
        BELOW,
        lambda node: bar.left < node.center < bar.right and sign.bottom < node.middle < bar.axis,
    )
    if not radicand:
        return None
    part = collapse_matrices(radicand)
    degree = _gather_degree(nodes, index - 1)
    members = [*degree, sign, bar, *radicand]
    symbol = make_structure(r"\sqrt[#]{#}" if degree else r"\sqrt{#}")
    root = merge_nodes(symbol, members, find_reference(part), [degree, part] if degree else [part])
    return root, index - 1 - len(degree), index + 1 + len(radicand)


def _gather_degree(nodes: Sequence[Node], index: int) -> list[Node]:
    """Return the degree of the radical sign at ``index``: small nodes that end above its hook."""
    sign = nodes[index]
    last = nodes[index - 1]
    if index == 0 or not sign.left + 0.15 * sign.size < last.right < sign.right:
        return []
    degree = _walk(
        nodes,
        index,
        ABOVE,
        lambda node: (
            node.size < min(0.8 * sign.size, 1.05 * last.size)
            and sign.bottom + 0.3 * sign.height < node.middle < sign.top + 0.2 * sign.size
            and abs(node.baseline - last.baseline) < 0.5 * last.size
            and sign.left - 2 * sign.size < node.left < sign.right
        ),
    )
    return degree[::-1]


def _build_decoration(
    nodes: Sequence[Node], index: int, command: str, side: int
) -> Replacement | None:
    """Build a line, wide accent, arrow or brace with its content on ``side``."""
    anchor = nodes[index]
    content = _gather_part(nodes, index, side, 0.45)
    if not content or not _spans_anchor(content, anchor):
        return None
    part = collapse_matrices(content)
    if anchor.symbol.kind is Kind.RELATION and (
        find_reference(part).size < SCRIPT_SIZE_RATIO * anchor.size
        or anchor.axis - compute_bounds(part).top > 0.35 * anchor.size
    ):
        return None
    is_word = sum(node.symbol.kind is Kind.LETTER and not node.symbol.is_math for node in part) > 2
    if command == r"\underline" and is_word:
        return None
    node = merge_nodes(make_structure(command + "{#}"), content, find_reference(part), [part])
    node.bottom, node.top = min(node.bottom, anchor.bottom), max(node.top, anchor.top)
    if anchor.symbol.kind is Kind.RULE:
        node.left, node.right = anchor.left, anchor.right
    start = index - len(content) if side == ABOVE else index
    return node, start, start + len(content) + 1


def _build_brace(nodes: Sequence[Node], index: int) -> Replacement | None:
    brace = nodes[index]
    side = ABOVE if brace.symbol.latex == r"\underbrace" else BELOW
    replacement = _build_decoration(nodes, index, brace.symbol.latex, side)
    if replacement is None:
        return None
    node, start, end = replacement
    if label := _gather_limit(nodes, index, brace, -side):
        template = brace.symbol.latex + ("{#}_{#}" if side == ABOVE else "{#}^{#}")
        parts = [*node.parts, _collapse_part(label)]
        node = merge_nodes(make_structure(template), [node, *label], node, parts)
        start, end = (start, end + len(label)) if side == ABOVE else (start - len(label), end)
    return node, start, end


def _gather_limit(nodes: Sequence[Node], index: int, base: Node, side: int) -> list[Node]:
    """Return the script-size nodes centered on ``side`` of ``base``, which ends at ``index``."""
    run = _walk(
        nodes,
        index,
        side,
        lambda node: (
            (node.size < SCRIPT_SIZE_RATIO * base.size or node.is_centered)
            and -0.1 * base.size < _get_distance(node, base.bottom, base.top, side) < 3 * base.size
        ),
    )[:_MAX_LIMIT_LENGTH]
    # The limits of an integral are offset by its slant.
    tolerance = 0.5 if "int" in base.symbol.latex else 0.2
    for length in range(len(run), 0, -1):
        limit = run[:length]
        if _is_centered_on(limit, base.center, tolerance) and _is_connected(limit, base, side):
            return limit[::side]
    return []


def _is_connected(limit: Sequence[Node], base: Node, side: int) -> bool:
    """Return whether ``limit`` is a stack of rows that starts at ``base`` and has no wide gap."""
    bottom, top, max_gap = base.bottom, base.top, 0.55
    for node in sorted(limit, key=lambda node: _get_distance(node, base.bottom, base.top, side)):
        if _get_distance(node, bottom, top, side) > max_gap * base.size:
            return False
        bottom, top, max_gap = min(bottom, node.bottom), max(top, node.top), 0.35
    return any(not node.is_centered for node in limit)


def _find_limit_bases(nodes: Sequence[Node], index: int) -> list[tuple[int, Node]]:
    """Return the start index and node of each base that ends at ``index`` and may have limits."""
    last = nodes[index]
    if last.symbol.kind is not Kind.LETTER:
        return [(index, last)] if last.symbol.kind in (Kind.OPERATOR, Kind.RELATION) else []
    bases = []
    name = ""
    for start in range(index, max(index - 7, -1), -1):
        node = nodes[start]
        if node.symbol.kind is not Kind.LETTER or abs(node.axis - last.axis) > 0.05 * last.size:
            break
        name = node.symbol.text + name
        if name in _LIMIT_NAMES or (name == "E" and node.symbol.is_math):
            word = nodes[start : index + 1]
            bases.append((start, merge_nodes(make_structure("#"), word, last, [word])))
    return bases[::-1]


def _collapse_limits(nodes: list[Node]) -> list[Node]:
    """Attach the limits above and below big operators, operator names and relations."""
    for index in reversed(range(len(nodes))):
        if index >= len(nodes):
            continue
        node = nodes[index]
        if node.symbol.kind is Kind.LETTER and (
            index + 1 == len(nodes) or nodes[index + 1].top > node.bottom + 0.1 * node.size
        ):
            continue
        for start, base in _find_limit_bases(nodes, index):
            lower = _gather_limit(nodes, index, base, BELOW)
            upper = _gather_limit(nodes, start, base, ABOVE)
            if lower or upper:
                structure = _attach_limits(base, lower, upper)
                nodes[start - len(upper) : index + 1 + len(lower)] = [structure]
                break
    return nodes


def _attach_limits(base: Node, lower: list[Node], upper: list[Node]) -> Node:
    template, parts = "#", [base.parts[0] if base.parts else [base]]
    is_relation = base.symbol.kind is Kind.RELATION
    for limit, script, command in ((lower, "_", r"\underset"), (upper, "^", r"\overset")):
        if not limit:
            continue
        rows = split_rows(_collapse_part(limit))
        slots = "#" if len(rows) == 1 else r"\substack{" + r" \\ ".join("#" * len(rows)) + "}"
        if is_relation:
            template, parts = f"{command}{{{slots}}}{{{template}}}", [*rows, *parts]
        else:
            template, parts = f"{template}{script}{{{slots}}}", [*parts, *rows]
    symbol = make_structure(template, Kind.RELATION if is_relation else Kind.OPERATOR)
    return merge_nodes(symbol, [*upper, base, *lower], base, parts)
