"""Formula layout: size estimates in ems, line breaking, and naming of wide matrix entries."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from ungarble.render.typeset.allowlist import LIMIT_OPERATORS, SPACES
from ungarble.render.typeset.box_parser import LayoutNode, build_row, build_symbol

# For a line break between two factors, after which the next line starts with ×.
_PRODUCT_BREAK_PENALTY = 9.0

SCRIPT_SCALE = 0.74
INDENT = 2.0
MAX_HEIGHT = 32
# A line wider than this multiple of the available width is illegible when scaled to fit.
MAX_OVERFLOW_RATIO = 2.5

_WIDTHS = {"bin": 1.2, "rel": 1.33, "open": 0.39, "close": 0.39, "punct": 0.45, "large": 1.4}


def estimate_width(node: LayoutNode, in_script: bool = False) -> float:
    """Estimate the typeset width of ``node`` in ems. ``in_script`` omits operator spacing."""
    child_widths = [
        estimate_width(child, in_script) for child in node.children if not node.is_scripts
    ]
    match node.kind:
        case "row" | "accent":
            return sum(child_widths)
        case "fenced":
            return sum(child_widths) + 0.25 * min(estimate_height(node), 4)
        case "fraction" | "binomial":
            return max(child_widths) + (0.3 if node.kind == "fraction" else 1.5)
        case "root":
            return sum(child_widths) + 0.9
        case "scripts":
            base, *scripts = node.children
            scale = 1 if in_script else SCRIPT_SCALE  # nested scripts shrink no further
            script_width = scale * max(estimate_width(script, in_script=True) for script in scripts)
            if base.text in LIMIT_OPERATORS:
                return max(estimate_width(base), script_width)
            return estimate_width(base, in_script) + script_width + 0.05
        case "array":
            columns: dict[int, float] = {}
            for cells in node.children:
                for index, cell in enumerate(cells.children):
                    columns[index] = max(columns.get(index, 0), estimate_width(cell))
            return sum(columns.values()) + len(columns) - 1
        case "space":
            return SPACES[node.tex]
        case "ord" | "upright":
            return 0.8 if node.text.isupper() or node.text in "m∞…⋯" else 0.55
        case "bin" | "rel" if in_script:
            return 0.7
    return _WIDTHS.get(node.kind, 0.5 * len(node.text) + 0.2 * (node.kind == "word"))


def estimate_height(node: LayoutNode) -> float:
    """Estimate the typeset height of ``node`` in lines of text."""
    child_heights = [estimate_height(child) for child in node.children]
    if node.kind in ("fraction", "binomial", "array"):
        return sum(child_heights)
    if node.is_scripts:
        return child_heights[0] + (max(child_heights[1:]) - 1) / 2
    return max(child_heights, default=2.0 if node.kind == "large" else 1.0)


def layout_formula(formula: LayoutNode, available_width: float) -> list[list[LayoutNode]] | None:
    """Split ``formula`` into statements, each as lines of about ``available_width`` ems.

    Return None if it cannot fit.
    """
    named_entries: list[LayoutNode] = []
    statements: list[list[LayoutNode]] = []
    for statement in _split_statements(formula, available_width):
        if statements and statement.children[0].kind in ("bin", "rel"):  # a continuation
            statements[-1] += _layout_statement(statement, available_width - INDENT, named_entries)
        else:
            statements.append(_layout_statement(statement, available_width, named_entries))
    for number, entry in enumerate(named_entries, start=1):  # the list may grow: nested matrices
        prefix = [LayoutNode("text", text="where ")] if number == 1 else []
        definition_lines = _layout_statement(
            build_row(*prefix, _build_entry_name(number), build_symbol("="), *entry.children),
            available_width,
            named_entries,
        )
        can_merge = not prefix and len(statements[-1]) == len(definition_lines) == 1
        if (
            can_merge
            and estimate_width(merged := join_formulas(statements[-1][0], definition_lines[0]))
            < available_width
        ):
            statements[-1] = [merged]
        else:
            statements.append(definition_lines)
    fits = all(
        estimate_width(line) < MAX_OVERFLOW_RATIO * max(available_width, 20)
        and estimate_height(line) < MAX_HEIGHT
        for statement in statements
        for line in statement
    )
    return statements if fits else None


def join_formulas(first: LayoutNode, second: LayoutNode) -> LayoutNode:
    """Join ``first`` and ``second`` on one line, separated by a comma."""
    return build_row(
        *first.children, build_symbol(","), LayoutNode("space", r"\qquad"), *second.children
    )


def _layout_statement(
    statement: LayoutNode, available_width: float, named_entries: list[LayoutNode]
) -> list[LayoutNode]:
    # A short left-hand side shares its line with the first fragment of the right-hand side.
    kinds = [node.kind for node in statement.children]
    left_width = (
        estimate_width(build_row(*statement.children[: kinds.index("rel") + 1]))
        if "rel" in kinds
        else 0
    )
    reserved_width = max(
        INDENT + _WIDTHS["rel"], left_width if left_width < available_width / 4 else 0
    )
    return _break_lines(
        list(_split_into_fragments(statement, available_width - reserved_width, named_entries)),
        available_width,
    )


def _split_statements(formula: LayoutNode, available_width: float) -> list[LayoutNode]:
    """Split ``formula`` at explicit line breaks and, if it is too wide, between list items."""
    is_wide = estimate_width(formula) > available_width
    statements = [build_row()]
    for node in formula.children:
        if node.kind == "break" or (is_wide and node.tex == r"\qquad"):
            statements.append(build_row())
        elif node.kind != "space" or statements[-1].children:
            statements[-1].children.append(node)
    return [statement for statement in statements if statement.children]


def _split_into_fragments(
    node: LayoutNode, available_width: float, named_entries: list[LayoutNode]
) -> Iterator[LayoutNode]:
    """Split ``node`` into fragments that each fit ``available_width``.

    Matrix entries that are replaced by names are appended to ``named_entries``.
    """

    def split_bracketed(
        body: LayoutNode, opening: LayoutNode, closing: LayoutNode
    ) -> Iterator[LayoutNode]:
        size = r"\Big" if estimate_height(body) > 1.5 else r"\big"
        yield replace(opening, kind="open", tex=f"{size}l{opening.tex}")
        yield from _split_into_fragments(body, available_width, named_entries)
        yield replace(closing, kind="close", tex=f"{size}r{closing.tex}")

    def wrap_in_square_brackets(body: LayoutNode) -> list[LayoutNode]:
        return list(split_bracketed(body, build_symbol("["), build_symbol("]")))

    if estimate_width(node) <= available_width and node.kind != "row":
        yield node
    elif node.kind == "row":
        for child in node.children:
            fits = child.kind == "row" and estimate_width(child) <= available_width
            yield from (
                [child] if fits else _split_into_fragments(child, available_width, named_entries)
            )
    elif node.kind == "fenced" and [c.kind for c in node.children[1].children] == ["array"]:
        opening, body, closing = node.children
        array = _abbreviate_wide_entries(body.children[0], available_width - 2, named_entries)
        yield replace(node, children=[opening, build_row(array), closing])
    elif node.kind == "array":
        yield _abbreviate_wide_entries(node, available_width, named_entries)
    elif node.kind == "fenced":
        yield from split_bracketed(node.children[1], node.children[0], node.children[2])
    elif node.kind == "fraction":
        numerator, denominator = node.children
        yield from [
            *wrap_in_square_brackets(numerator),
            LayoutNode("bin", r"\mathbin{\big/}", "/"),
            *wrap_in_square_brackets(denominator),
        ]
    elif node.kind == "root":
        radicand, index = node.children
        *start, end = wrap_in_square_brackets(radicand)
        power = build_row(
            LayoutNode("number", "1", "1"),
            build_symbol("/"),
            *index.children or [LayoutNode("number", "2", "2")],
        )
        yield from [*start, LayoutNode("scripts", children=[end, build_row(), power])]
    elif node.is_scripts and node.children[0].text == "e" and node.children[1].is_empty:
        yield from [LayoutNode("word", text="exp"), *wrap_in_square_brackets(node.children[2])]
    elif node.is_scripts and not node.children[0].is_empty:
        *start, end = _split_into_fragments(node.children[0], available_width - 2, named_entries)
        yield from [*start, replace(node, children=[end, *node.children[1:]])]
    else:
        yield node


def _abbreviate_wide_entries(
    array: LayoutNode, available_width: float, named_entries: list[LayoutNode]
) -> LayoutNode:
    """Replace the widest entries of ``array`` by names until it fits ``available_width``."""

    def substitute_names(entries: list[LayoutNode]) -> LayoutNode:
        rows = [
            replace(cells, children=[
                _build_entry_name(entries.index(cell) + 1) if cell in entries else cell
                for cell in cells.children
            ])
            for cells in array.children
        ]  # fmt: skip
        return replace(array, children=rows)

    entries = [cell for cells in array.children for cell in cells.children]
    widths = [estimate_width(entry) for entry in entries]
    wide: list[LayoutNode] = []
    for limit in sorted({int(size) for size in widths if size >= 3}, reverse=True):
        wide = [entry for entry, size in zip(entries, widths, strict=True) if size >= limit]
        if estimate_width(substitute_names(wide)) <= available_width:
            break
    for entry in wide:
        if entry not in named_entries:
            named_entries.append(entry)
    return substitute_names(named_entries)


def _build_entry_name(number: int) -> LayoutNode:
    index = build_row(LayoutNode("number", str(number), str(number)))
    return LayoutNode(
        "scripts", children=[LayoutNode("upright", r"\mathsf{E}", "𝖤"), index, build_row()]
    )


def _break_lines(fragments: list[LayoutNode], available_width: float) -> list[LayoutNode]:
    """Break ``fragments`` into well-filled lines, preferring top-level relations and operators."""
    result: list[LayoutNode] = []
    while fragments:
        break_index = _find_best_break(
            fragments[: int(8 * available_width)], available_width - INDENT * bool(result)
        )
        result.append(build_row(*fragments[:break_index]))
        is_product = (
            1 < break_index < len(fragments)
            and _compute_break_penalty(*fragments[break_index - 1 : break_index + 1])
            == _PRODUCT_BREAK_PENALTY
        )
        fragments = [build_symbol(r"\times")] * is_product + fragments[break_index:]
    return result


def _find_best_break(fragments: list[LayoutNode], available_width: float) -> int:
    """Return how many ``fragments`` go on the next line. A slightly overfull line is scaled."""
    fill_ratios = [end / available_width for end in accumulate(map(estimate_width, fragments))]
    depths = list(accumulate(map(get_nesting_delta, fragments)))
    if fill_ratios[-1] <= 1:
        return len(fragments)

    def compute_break_cost(break_index: int) -> float:
        fill_ratio = fill_ratios[break_index - 1]
        fill_penalty = (
            200 * (fill_ratio - 1)
            if fill_ratio > 1
            else 9 * (1 - fill_ratio) + 30 * (fill_ratio < 0.2)
        )
        if (
            fragments[break_index - 1].kind == "punct" and depths[break_index - 1] > 0
        ):  # between arguments
            fill_penalty += 20
        return fill_penalty + (
            _compute_break_penalty(*fragments[break_index - 1 : break_index + 1])
            + 3 * depths[break_index - 1]
            if fragments[break_index:]
            else 0
        )

    return min(range(1, len(fragments) + 1), key=compute_break_cost)


def get_nesting_delta(node: LayoutNode) -> int:
    """Return 1 if ``node`` is an opening bracket, -1 if a closing bracket, and otherwise 0."""
    kind = node.children[0].kind if node.is_scripts else node.kind
    return {"open": 1, "close": -1}.get(kind, 0)


def _compute_break_penalty(before: LayoutNode, after: LayoutNode) -> float:
    """Return the penalty of a line break between the nodes ``before`` and ``after``."""
    if before.kind in ("punct", "space") and before.tex != r"\," and after.kind != "space":
        return 1
    if before.kind in ("open", "bin", "rel", "word") or after.kind == "punct":
        return 50
    if after.kind in ("rel", "bin"):
        return 0 if after.kind == "rel" else 6 if after.text in "⋅×" else 2
    # Only a break after a closed factor is certainly a product and not a function application.
    closed = get_nesting_delta(before) < 0 or before.kind in ("fenced", "fraction", "root")
    return (
        _PRODUCT_BREAK_PENALTY
        if closed and get_nesting_delta(after) >= 0 and after.kind != "space"
        else 30
    )
