"""Highlighting of the differences between two formulas."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from ungarble.render.typeset.box_parser import LayoutNode
from ungarble.render.typeset.layout import get_nesting_delta

# Below this similarity nearly every symbol differs, so highlighting is uninformative.
MIN_SIMILARITY = 0.6
# Below this similarity the factors may only be reordered, so terms are compared first.
TERM_DIFF_THRESHOLD = 0.75

_TO_PARENTHESES = str.maketrans("[]{}", "()()")


def mark_difference(first: LayoutNode, second: LayoutNode, ignore_brackets: bool = False) -> bool:
    """Mark the symbols in only one of ``first`` and ``second``; return False if too dissimilar.

    Set ``ignore_brackets`` when the two formulas were typeset with different bracket conventions.
    """
    symbols = [
        [
            symbol
            for symbol in _iter_symbol_keys(formula)
            if not (ignore_brackets and symbol[0][-1] in "()")
        ]
        for formula in (first, second)
    ]
    keys = [[key for key, _ in side] for side in symbols]
    matcher = SequenceMatcher(None, keys[0], keys[1], autojunk=False)
    if matcher.ratio() < TERM_DIFF_THRESHOLD and _mark_differing_terms(first, second):
        return True
    if matcher.ratio() < MIN_SIMILARITY:
        return False
    for opcode, start, end, other_start, other_end in matcher.get_opcodes():
        if opcode != "equal":
            for side, part in zip(
                symbols, (slice(start, end), slice(other_start, other_end)), strict=True
            ):
                for _, node in side[
                    part if opcode == "replace" else _align_to_base_symbol(side, part)
                ]:
                    node.marked = True
    for formula in (first, second):
        _merge_marks(formula)
    return True


def _align_to_base_symbol(symbols: list[tuple[str, LayoutNode]], run: slice) -> slice:
    """Shift ``run`` to start at a base symbol: π₁μ₁ against π₁ inserts μ₁, not ₁μ."""
    start, end = run.start, run.stop
    while (
        start < end < len(symbols)
        and symbols[start][0] == symbols[end][0]
        and symbols[end][0][0] in "_^"
    ):
        start, end = start + 1, end + 1
    return slice(start, end)


def has_extra_symbols(first: LayoutNode, second: LayoutNode) -> bool:
    """Return whether ``second`` has symbols not in ``first``, ignoring brackets and punctuation."""
    symbols = [
        Counter("".join(node.text for node in side.iter_nodes())) for side in (first, second)
    ]
    return any(character not in "()[]{},;.⋅ " for character in symbols[1] - symbols[0])


def _mark_differing_terms(first: LayoutNode, second: LayoutNode) -> bool:
    """Mark the terms in only one formula; return False if none, or if under two are shared."""
    terms = [_index_terms(formula) for formula in (first, second)]
    shared = terms[0].keys() & terms[1].keys()
    if len(shared) < 2 or terms[0].keys() == terms[1].keys():
        return False
    for node in (node for side in terms for key in side.keys() - shared for node in side[key]):
        node.marked = node.kind != "rel"
    return True


def _index_terms(formula: LayoutNode) -> dict[tuple[str, ...], list[LayoutNode]]:
    """Return the top-level terms of ``formula``, keyed by their sorted symbols."""
    terms: list[list[LayoutNode]] = [[]]
    depth = 0
    for node in formula.children:
        if depth == 0 and (node.kind == "rel" or node.text in ("+", "−")):
            terms.append([])
        terms[-1].append(node)
        depth += get_nesting_delta(node)
    terms_by_key: dict[tuple[str, ...], list[LayoutNode]] = defaultdict(list)
    for term in filter(None, terms):
        keys = [key for node in term for key, _ in _iter_symbol_keys(node) if key not in "()"]
        terms_by_key[tuple(sorted(keys[term[0].text in ("+", "=") :]))] += term
    return terms_by_key


def _iter_symbol_keys(
    node: LayoutNode, script_prefix: str = ""
) -> Iterator[tuple[str, LayoutNode]]:
    """Yield the comparison keys of ``node``, ignoring bracket shape, dots and fraction style."""
    if node.text.strip("⋅ "):
        yield script_prefix + node.text.translate(_TO_PARENTHESES), node
    for index, child in enumerate(node.children):
        if node.kind == "fraction" and index == 1:
            yield f"{script_prefix}/", LayoutNode("bar")
        yield from _iter_symbol_keys(
            child, ("", "_", "^")[index] or script_prefix if node.is_scripts else script_prefix
        )


def _merge_marks(node: LayoutNode) -> None:
    """Replace the marks in each fully marked subtree of ``node`` by one mark on its root."""
    symbols = [part for part in node.iter_nodes() if part.text]
    if node.kind in ("row", "array") or not symbols or not all(part.marked for part in symbols):
        for child in node.children:
            _merge_marks(child)
        return
    for part in symbols:
        part.marked = False
    node.marked = True
