"""Infer the general term of a sum or a product that is written with an ellipsis."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from math import factorial
from random import Random
from typing import Any

from ungarble.functions.table import apply
from ungarble.ir.algebra import fold_integer
from ungarble.ir.constants import ONE
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import (
    BINDERS,
    Term,
    iterate_subterms,
    make_constant,
    make_number,
    make_variable,
    substitute_variables,
)
from ungarble.semantics.scope import InterpretationError
lazy from ungarble.balls.evaluate import evaluate_program

_INDEX = "#k"
_K = make_variable(_INDEX)
_INFINITY = make_constant("inf")


def _evaluate_at_sample_point(
    terms: Sequence[Term], integer_names: frozenset[str] = frozenset()
) -> list[Any]:
    """Return a ball for each of ``terms`` at one generic point, or None where it is undefined."""
    names = sorted(frozenset().union(*(term.free for term in terms)))
    point: dict[str, int | Fraction] = {
        name: Random(name).randrange(11, 17)
        if name in integer_names
        else Fraction(Random(name).randrange(30, 90), 97)
        for name in names
    }
    outcomes = evaluate_program(lower_terms(terms, names), point, 20)
    return [outcome.ball if outcome.status == "ok" else None for outcome in outcomes]


def is_singular(term: Term, name: str, point: Term) -> bool:
    """Return whether ``term`` requires a limit at ``name`` = ``point``, as ``x ln x`` does at 0."""
    if any(part is _INFINITY for part in iterate_subterms([point])):
        return True
    ops = {part.op for part in iterate_subterms([term])}
    if ops & BINDERS or ops.isdisjoint((Op.CALL, Op.DIV, Op.POW)):
        return False
    (ball,) = _evaluate_at_sample_point([substitute_variables(term, {name: point})])
    return ball is None or not ball.is_finite()


def _matches_listed_terms(
    general_term: Term, start: Term, listed_terms: Sequence[Term], integer_names: frozenset[str]
) -> bool:
    generated = [
        substitute_variables(general_term, {_INDEX: start + make_number(index)})
        for index in range(len(listed_terms))
    ]
    balls = _evaluate_at_sample_point([*generated, *listed_terms], integer_names)
    pairs = zip(balls[: len(listed_terms)], balls[len(listed_terms) :], strict=True)
    return all(a is not None and b is not None and a.overlaps(b) for a, b in pairs)


def _split_sign(term: Term) -> tuple[int, Term]:
    return (-1, term.args[0]) if term.op == Op.NEG else (1, term)


def _infer_integer_sequence(values: Sequence[int]) -> Term | None:
    """Return a closed form for ``values``, indexed from 0. Two values imply a constant step."""
    first, steps = make_number(values[0]), {b - a for a, b in pairwise(values)}
    if len(steps) == 1:
        return first + make_number(steps.pop()) * _K
    if 0 not in values and len({Fraction(b, a) for a, b in pairwise(values)}) == 1:
        return first * make_number(Fraction(values[1], values[0])) ** _K
    for exponent in (2, 3):
        roots = [round(min(abs(value), 10**12) ** (1 / exponent)) for value in values]
        if [root**exponent for root in roots] == list(values) and _is_evenly_spaced(roots):
            return (make_number(roots[0]) + make_number(roots[1] - roots[0]) * _K) ** make_number(
                exponent
            )
    factorials = {factorial(n): n for n in range(1, 20)}
    if all(value in factorials for value in values) and _is_evenly_spaced(
        ranks := [factorials[n] for n in values]
    ):
        return apply("factorial", make_number(ranks[0]) + make_number(ranks[1] - ranks[0]) * _K)
    return None


def _is_evenly_spaced(values: Sequence[int]) -> bool:
    return len({b - a for a, b in pairwise(values)}) == 1


def _generalise_terms(
    terms: Sequence[Term], slots: list[tuple[Term, Term]], last: Term | None
) -> Term | None:
    """Return a term that generalises ``terms``, which may differ only in integer sequences.

    Each sequence's closed form is appended to ``slots`` with the matching subterm of ``last``.
    """
    first = terms[0]
    if all(term is first for term in terms):
        return first if last is None or last is first else None
    bases = {term.args[0] for term in terms if term.op == Op.POW}
    terms = [term**ONE if term in bases else term for term in terms]
    first = terms[0]
    values = [fold_integer(term) if term.op == Op.NUMBER else None for term in terms]
    if None not in values:
        rule = _infer_integer_sequence([value for value in values if value is not None])
    elif (offsets := _infer_offset_sequence(terms)) and last is not None:
        rule = offsets
    elif len({(term.op, term.data, len(term.args)) for term in (*terms, last or first)}) == 1:
        parts = [
            _generalise_terms(
                [term.args[index] for term in terms], slots, last.args[index] if last else None
            )
            for index in range(len(first.args))
        ]
        arguments = tuple(part for part in parts if part)
        return Term(first.op, arguments, first.data) if len(arguments) == len(parts) else None
    else:
        return None
    if rule and last:
        slots.append((rule, last))
    return rule


def _infer_offset_sequence(terms: Sequence[Term]) -> Term | None:
    """Return a closed form for ``terms`` such as ``n, n+1, n+2``: one term plus integer offsets."""
    bases, offsets = set(), []
    for term in terms:
        offset = fold_integer(term.args[1]) if term.op == Op.ADD and len(term.args) == 2 else None
        bases.add(term if offset is None else term.args[0])
        offsets.append(offset or 0)
    rule = (
        _infer_integer_sequence(offsets) if len(bases) == 1 and _is_evenly_spaced(offsets) else None
    )
    return rule and bases.pop() + rule


def _apply_signs(rule: Term, signs: Sequence[int]) -> Term:
    if len(set(signs)) > 1:
        rule = (-ONE) ** _K * rule
    return rule if signs[0] > 0 else -rule


def _generate_candidates(
    listed_terms: Sequence[Term], last: Term | None
) -> Iterator[tuple[Term, int, Term, Term]]:
    """Yield each candidate general term, its count of skipped terms, and its first and last
    index.
    """
    for name in sorted(last.free, key=lambda name: (name not in "nNmk", name)) if last else ():
        general_term = substitute_variables(last or ONE, {name: _K})
        for skipped in range(min(len(listed_terms), 2) - (len(listed_terms) == 2)):
            for start in (1, 0, 2, 3):
                yield general_term, skipped, make_number(start), make_variable(name)
    signs, magnitudes = zip(*map(_split_sign, listed_terms), strict=True)
    for skipped in range(len(listed_terms) - 1):
        slots: list[tuple[Term, Term]] = []
        rule = _generalise_terms(magnitudes[skipped:], slots, last and _split_sign(last)[1])
        if rule is None or _INDEX not in rule.free or (not last and len(listed_terms) < 3):
            continue
        end = _INFINITY
        if last:
            slot, last_value = slots[0]
            origin, second = (
                substitute_variables(slot, {_INDEX: make_number(index)}) for index in (0, 1)
            )
            end = (last_value - origin) / (second - origin)
        general_term = _apply_signs(rule, signs[skipped:])
        for prefix_length in range(min(skipped, 2) + 1):
            if len(listed_terms) - prefix_length >= (2 if last else 3):
                yield general_term, prefix_length, make_number(prefix_length - skipped), end


def infer_series(
    op: Op, before: Sequence[Term], after: Sequence[Term], is_infinite: bool
) -> tuple[Term, frozenset[str]]:
    """Return the sum or product of the terms around an ellipsis, and its upper limit's variables.

    ``is_infinite`` is true if another ellipsis follows the last term.
    """
    combining_op = Op.ADD if op == Op.SUM else Op.MUL
    for matched_count in range(min(len(after), 3), 0, -1) if after else (0,):
        last = after[matched_count - 1] if after else None
        for general_term, skipped, start, end in (
            _generate_candidates(before, last) if before else ()
        ):
            integer_names = end.free
            if not _matches_listed_terms(general_term, start, before[skipped:], integer_names):
                continue
            if last and not _matches_listed_terms(
                general_term,
                end - make_number(matched_count - 1),
                after[:matched_count],
                integer_names,
            ):
                continue
            if (count := fold_integer(end - start)) is not None and count < len(before) - skipped:
                continue
            if len(before) - skipped < 2 and end.op != Op.VARIABLE:
                continue
            limits = (start, _INFINITY if is_infinite else end)
            parts = (
                *before[:skipped],
                Term(op, (general_term, *limits), _INDEX),
                *after[matched_count:],
            )
            return Term(combining_op, parts) if len(parts) > 1 else parts[0], limits[1].free
    raise InterpretationError("the terms shown do not make the rest evident")
