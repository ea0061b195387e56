"""Syntax recovery: edits that fix parse errors and shape mismatches before evaluation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

from ungarble.findings import Edit, Span
from ungarble.functions.table import SPELLINGS
from ungarble.ir.terms import TermMatrix
from ungarble.reader import Node, list_chains, to_latex
from ungarble.reader import symbol_tables as v
from ungarble.reader.alternatives import Alternative
from ungarble.reader.grammar.parser import ParseState
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.repair.costs import COST_PER_NODE, REPETITION_COST, RULE_COSTS
from ungarble.repair.edits.grouping import propose_regroupings
from ungarble.repair.edits.model import Change, EditTarget
from ungarble.repair.edits.names import is_known_name
from ungarble.repair.edits.operators import propose_operator_edits
from ungarble.repair.edits.symbols import propose_symbol_edits
from ungarble.repair.equations import ParseCache
from ungarble.repair.plausibility import count_anomalies
from ungarble.repair.problem import RepairProblem
from ungarble.repair.text_edits import (
    TOKEN,
    apply_edits,
    build_edit,
    compose_edits,
    normalise_edits,
)
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import InterpretationError, Scope

_PAIRS = {"(": ")", "[": "]", "{": "}", r"\{": r"\}", "|": "|"}
_COMMANDS = sorted(
    {*v.LETTERS, *v.ACCENTS, *v.FONTS, r"\frac", r"\sqrt", r"\sum", r"\prod", r"\int", r"\infty"}
    | {r"\cdot", r"\times", r"\left", r"\right", r"\binom", r"\partial", r"\lim", r"\choose"}
    | {rf"\{word}" for word in v.PLAIN_WORDS if word in SPELLINGS}
)
_DECORATION = re.compile(r"\\(?:stackrel|overset|underset)\s*\{(?:[^{}]|\{[^{}]*\})*\}")
_ONE_LIMIT = re.compile(
    r"\\(?:sum|prod|int)(?:\\limits)?\s*([_^])\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|\\[a-z]+\b|\w)(?!\s*[_^])"
)
_MISSING_OPERAND = re.compile(
    r"(?:^|[(\[{=+-])\s*(?=/|\\cdot\b|\\times\b)|[-+/{]\s*(?=[)\]}=]|\\right|$)"
)
_BEAM_WIDTH = 3
_MAX_ROUNDS = 6

_RecoveryOption = tuple[str, float, tuple[Change, ...]]


class Variant(NamedTuple):
    """An evaluable version of the text, with the edits that produce it from the original."""

    cost: float
    text: str
    edits: list[Edit]
    parse_alternatives: frozenset[Alternative] = frozenset()  # the enabled alternatives


def find_parseable_variants(
    problem: RepairProblem, parse_cache: ParseCache, remaining_attempts: int
) -> list[Variant]:
    """Beam-search error-free variants of ``problem.text`` within ``remaining_attempts`` parses."""
    text, scope = problem.text, problem.cases[0].scope
    variants: dict[str, Variant] = {}
    beam = [Variant(0, text, [])]
    for _ in range(_MAX_ROUNDS):
        next_beam: list[tuple[tuple[int, float], Variant]] = []
        for variant in beam:
            error_span = parse_cache.find_error_span(variant.text)
            if error_span is None:
                return [variant]
            max_options = max(remaining_attempts // 3, 0)
            options = sorted(
                _propose_recovery_options(
                    variant.text, *parse_cache.parse_text(variant.text), error_span, scope
                ),
                key=lambda option: RULE_COSTS[option[0]] + option[1],
            )
            for rule, extra_cost, changes in options[:max_options]:
                remaining_attempts -= 1
                edits = normalise_edits(
                    variant.text, [build_edit(*change, rule) for change in changes]
                )
                if edits is None:
                    continue
                edited_text = apply_edits(variant.text, edits)
                next_variant = Variant(
                    variant.cost + RULE_COSTS[rule] + extra_cost,
                    edited_text,
                    compose_edits(text, variant.edits, edits),
                )
                edited_tree, remaining_error = (
                    parse_cache.parse_text(edited_text)[0],
                    parse_cache.find_error_span(edited_text),
                )
                if remaining_error is None:
                    variants.setdefault(to_latex(edited_tree), next_variant)
                elif (
                    edited_text[slice(*remaining_error)] != variant.text[slice(*error_span)]
                    or len(edited_text) - remaining_error.end
                    < len(variant.text) - error_span.end - 2
                ):
                    next_beam.append(
                        ((_count_errors(edited_tree), next_variant.cost), next_variant)
                    )
        beam = [variant for _, variant in sorted(next_beam, key=lambda item: item[0])[:_BEAM_WIDTH]]
        if variants or not beam:
            break
    anomaly_counts = {
        variant.text: count_anomalies(parse_cache.get_equations(variant.text))
        for variant in variants.values()
    }
    min_anomaly_count = min(anomaly_counts.values(), default=0)
    scored_variants = (
        unscored_variant._replace(
            cost=unscored_variant.cost
            + COST_PER_NODE * (anomaly_counts[unscored_variant.text] - min_anomaly_count)
        )
        for unscored_variant in variants.values()
    )
    return sorted(scored_variants, key=lambda variant: variant.cost)


def _count_errors(tree: Node) -> int:
    return sum(node.kind == NodeKind.ERROR for node in walk_tree(tree))


def _propose_recovery_options(
    text: str, tree: Node, parse_state: ParseState, error_span: Span, scope: Scope
) -> Iterator[_RecoveryOption]:
    if _count_errors(tree):
        yield from _propose_token_fixes(text, error_span)
        yield from _propose_bracket_fixes(text, error_span)
        yield from _propose_script_fixes(text, error_span)
        yield from _propose_operand_insertions(text, error_span)
    else:
        yield from _propose_outer_product_fixes(tree, scope)
        sides = [side for chain in list_chains(tree) for side in chain.sides]
        formula = EditTarget(text, sides, parse_state, scope)
        for option in (*_propose_matrix_fixes(text, tree), *_propose_shape_fixes(formula)):
            if any(error_span.start <= start <= error_span.end for start, _, _ in option[2]):
                yield option


def _propose_token_replacements(
    text: str, span: Span, rule: str, replacement: str
) -> Iterator[_RecoveryOption]:
    """Yield options that replace the token at ``span``, once and at every occurrence."""
    yield rule, 0, ((*span, replacement),)
    occurrences = [token.span() for token in TOKEN.finditer(text) if token[0] == text[slice(*span)]]
    if len(occurrences) > 1:
        yield rule, REPETITION_COST, tuple((*occurrence, replacement) for occurrence in occurrences)


def _propose_token_fixes(text: str, error_span: Span) -> Iterator[_RecoveryOption]:
    token = text[slice(*error_span)]
    if token in ("|", r"\mid", r"\backslash", "\\"):
        yield from _propose_token_replacements(text, error_span, "bar for slash", "/")
    if token in ("|", "!"):
        for replacement in "1l":
            yield from _propose_token_replacements(
                text, error_span, "look-alike symbol", replacement
            )
    if token in (",", ";", ":"):
        yield from _propose_token_replacements(text, error_span, "look-alike symbol", ".")
    if decorations := [match.span() for match in _DECORATION.finditer(text)]:
        yield (
            "stray symbol",
            REPETITION_COST * (len(decorations) > 1),
            tuple((*span, "") for span in decorations),
        )
    if re.fullmatch(r"\\[a-zA-Z]+", token):
        for rank, replacement in enumerate(get_close_matches(token, _COMMANDS, 3, 0.6)):
            for rule, extra_cost, changes in _propose_token_replacements(
                text, error_span, "misspelt command", replacement
            ):
                yield rule, extra_cost + COST_PER_NODE * rank, changes
        for command in _COMMANDS:
            if token.startswith(command) and token != command:
                split_offset = error_span.start + len(command)
                yield "misspelt command", 0, ((split_offset, split_offset, " "),)
    if re.fullmatch(r"[\d.\s]+(\\quad|\\,|\\;|\\ |~)\s*[\d.\s]+", token) and (
        spacing := re.search(r"\\quad|\\[,; ]|~", token)
    ):
        for replacement in (r"\cdot", "+", "-", "/", "."):
            yield (
                "lost operator",
                0,
                (
                    (
                        error_span.start + spacing.start(),
                        error_span.start + spacing.end(),
                        replacement,
                    ),
                ),
            )
    if TOKEN.fullmatch(token) and token not in "()[]{}":
        yield from _propose_token_replacements(text, error_span, "stray symbol", "")
    previous_tokens = list(TOKEN.finditer(text, 0, error_span.start))[-1:]
    for match in previous_tokens:
        yield "stray symbol", COST_PER_NODE, ((*match.span(), ""),)


def _propose_script_fixes(text: str, error_span: Span) -> Iterator[_RecoveryOption]:
    """Yield options that add a missing sum or integral limit, or delete an invalid exponent."""
    if single_limit := _ONE_LIMIT.match(text, error_span.start):
        letters = dict.fromkeys(re.findall(r"(?<![\\a-zA-Z])[a-zA-Z](?![a-zA-Z])", text))
        for limit in (r"\infty", "0", "1", r"\pi", r"-\infty", *letters):
            script_operator = "^" if single_limit[1] == "_" else "_"
            yield (
                "wrong limit",
                0,
                ((single_limit.end(), single_limit.end(), f"{script_operator}{{{limit}}}"),),
            )
    for match in re.compile(r"\^\s*(?:\d|\{\s*\d\s*\})").finditer(text, error_span.start):
        yield "stray exponent", 1, ((*match.span(), ""),)


def _propose_operand_insertions(text: str, error_span: Span) -> Iterator[_RecoveryOption]:
    """Yield options that insert a missing operand or fill empty braces at ``error_span``."""
    symbols = dict.fromkeys(t for t in TOKEN.findall(text) if t.isalpha() or t in v.LETTERS)
    for match in _MISSING_OPERAND.finditer(text):
        if match.start() <= error_span.end and error_span.start <= match.end() + 1:
            for symbol in ("1", "2", *symbols):
                yield "lost factor", 0, ((match.end(), match.end(), symbol),)


def _strip_size_command(token: str) -> str:
    return re.sub(r"^\\(?:left|right|[bB]igg?[lr]?)\s*", "", token)


def _split_bracket_regions(text: str) -> list[list[re.Match[str]]]:
    """Split ``text`` into token runs whose brackets must balance: sides and brace groups.

    A run excludes the content of nested braces. If braces are unbalanced, all tokens form one run.
    """
    tokens = list(TOKEN.finditer(text))
    regions: list[list[re.Match[str]]] = []
    stack: list[list[re.Match[str]]] = [[]]
    for token in tokens:
        if token[0] == "}":
            if len(stack) == 1:
                return [tokens]
            regions.append(stack.pop())
        if token[0] == "=" and len(stack) == 1:
            regions.append(stack.pop())
            stack.append([])
            continue
        stack[-1].append(token)
        if token[0] == "{":
            stack.append([])
    return [*regions, *stack] if len(stack) == 1 else [tokens]


def _propose_bracket_fixes(text: str, error_span: Span) -> Iterator[_RecoveryOption]:
    """Yield options that insert, delete or replace a bracket of each unbalanced type."""
    for tokens in _split_bracket_regions(text):
        texts = [_strip_size_command(token[0]) for token in tokens]
        for opener, closer in _PAIRS.items():
            surplus = texts.count(opener) - texts.count(closer)
            if surplus or (opener == "|" and texts.count("|") % 2):
                yield from _propose_balancing_options(
                    tokens, opener, error_span, needs_closer=surplus >= 0
                )


def _propose_balancing_options(
    tokens: list[re.Match[str]], opener: str, error_span: Span, *, needs_closer: bool
) -> Iterator[_RecoveryOption]:
    """Yield options that balance ``opener``: with a closer if ``needs_closer``, else an opener."""
    texts = [_strip_size_command(token[0]) for token in tokens]
    unmatched, missing = (opener, _PAIRS[opener]) if needs_closer else (_PAIRS[opener], opener)
    left_count, right_count = (
        sum(size in token[0] for token in tokens) for size in (r"\left", r"\right")
    )
    is_sized = left_count != right_count
    latex = (r"\right" if needs_closer else r"\left") * (is_sized and opener != "{") + missing
    for index, (token, unsized) in enumerate(zip(tokens, texts, strict=True)):
        start, end = token.span()
        distance = min(abs(start - error_span.start) / 80, 1.0) // 0.25 * 0.25
        if unsized == unmatched:
            yield "stray bracket", distance, ((start, end, ""),)
        same_side_brackets = _PAIRS.values() if needs_closer else _PAIRS
        if unsized in same_side_brackets and unsized not in (missing, "{", "}") and opener != "{":
            yield "wrong bracket", distance, ((end - len(unsized), end, missing),)
        following = texts[index + 1] if index + 1 < len(texts) else "="
        is_end = following in "+-=)]}^/({!" or following[0] == "\\"
        if needs_closer and unsized not in "+-=([{^_" and unmatched in texts[: index + 1]:
            yield "lost bracket", distance + (not is_end), ((end, end, latex),)
        if (
            (not needs_closer or opener == "|")
            and unsized not in "=)]}^_"
            and unmatched in texts[index:]
        ):
            is_start = index == 0 or texts[index - 1] in "+-=([{^_/}" or texts[index - 1][0] == "\\"
            yield "lost bracket", distance + (not is_start), ((start, start, latex),)


def _propose_shape_fixes(formula: EditTarget) -> Iterator[_RecoveryOption]:
    """Yield bracket, term, exponent and undeclared-name edits that change matrix shapes."""
    for context in (context for side in formula.node_contexts for context in side):
        if context.node.kind == NodeKind.NAME and not is_known_name(formula, context.node.name):
            for candidate_edit in propose_symbol_edits(formula, context):
                yield (
                    candidate_edit.rule,
                    candidate_edit.cost - RULE_COSTS[candidate_edit.rule],
                    candidate_edit.changes,
                )
        for cost, rule, _, changes in propose_regroupings(formula, context):
            yield rule, cost - RULE_COSTS[rule], changes
        for candidate_edit in propose_operator_edits(formula, context, []):
            if candidate_edit.rule.startswith("stray") and candidate_edit.rule != "stray minus":
                yield (
                    candidate_edit.rule,
                    candidate_edit.cost - RULE_COSTS[candidate_edit.rule],
                    candidate_edit.changes,
                )


def _propose_outer_product_fixes(tree: Node, scope: Scope) -> Iterator[_RecoveryOption]:
    """Yield an option that transposes the second of each pair of adjacent column vectors."""

    def is_column_vector(node: Node) -> bool:
        with suppress(InterpretationError):
            value = interpret_node(node, scope) if node.kind == NodeKind.NAME else None
            return isinstance(value, TermMatrix) and value.shape[1] == 1
        return False

    products = (node for node in walk_tree(tree) if node.kind == NodeKind.MULTIPLY)
    ends = [
        b.span.end
        for node in products
        for a, b in pairwise(node.children)
        if is_column_vector(a) and is_column_vector(b)
    ]
    if ends:
        yield (
            "lost mark",
            REPETITION_COST * (len(ends) > 1) - COST_PER_NODE,
            tuple((end, end, "'") for end in ends),
        )


def _propose_matrix_fixes(text: str, tree: Node) -> Iterator[_RecoveryOption]:
    """Yield options that insert, delete or correct a transpose, or swap adjacent factors."""
    mark = re.search(r"\^\s*(?:\\top|\{\s*\\top\s*\}|T\b)", text)
    transpose = mark[0] if mark else "'" if "'" in text or "*" in text else r"^\top"
    star_changes: list[Change] = []
    superscript_changes: list[Change] = []
    for node in walk_tree(tree):
        start, end = node.span
        if node.kind == NodeKind.NAME and (
            star := re.compile(r"\^\s*(?:\{\s*(?:\*|\\star)\s*\}|\*)").search(text, start, end)
        ):
            star_changes.append((*star.span(), "'"))
            yield "wrong mark", 0, (star_changes[-1],)
        elif node.kind in (NodeKind.NAME, NodeKind.GROUP) and node.value != "{" and start < end:
            yield "lost mark", 0, ((end, end, transpose),)
        if node.kind in (NodeKind.TRANSPOSE, NodeKind.PRIME) or (
            node.kind == NodeKind.POWER and str(node.children[1].value) == "T"
        ):
            yield "stray mark", 0, ((node.children[0].span.end, end, ""),)
        if node.kind in (NodeKind.ADJOINT, NodeKind.POWER) and node.children[0].span.end < end:
            superscript_changes.append((node.children[0].span.end, end, "'"))
            yield "wrong mark", node.kind == NodeKind.POWER, (superscript_changes[-1],)
        if node.kind == NodeKind.MULTIPLY:
            for left_factor, right_factor in pairwise(node.children):
                swapped = (
                    (*left_factor.span, text[slice(*right_factor.span)]),
                    (*right_factor.span, text[slice(*left_factor.span)]),
                )
                yield "swapped factors", 0, swapped
    if len(star_changes) > 1:
        yield "wrong mark", REPETITION_COST, tuple(star_changes)
    for spelling in dict.fromkeys(text[start:end] for start, end, _ in superscript_changes):
        matching_changes = tuple(
            change for change in superscript_changes if text[change[0] : change[1]] == spelling
        )
        if len(matching_changes) > 1:
            yield "wrong mark", REPETITION_COST + ("*" not in spelling), matching_changes
