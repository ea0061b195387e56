"""The lowered form that every target executes: straight-line code with nested bodies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ungarble.errors import CompileError
from ungarble.ir.ops import Op
from ungarble.ir.payloads import Payload, PayloadAccessors
from ungarble.ir.terms import BINDERS, Term, make_variable


@dataclass(slots=True, unsafe_hash=True)
class Instruction(PayloadAccessors):
    """One operation, with the ops and data of ``ir.terms``. ``args`` index earlier slots.

    A binder has one body, whose inputs are its variable and then the values in ``captured``; its
    ``args`` are its limits. A branch has no ``args``, and a body for each condition and each value,
    whose inputs are the values in ``captured``.
    """

    op: Op
    args: tuple[int, ...]
    data: Payload = None
    bodies: tuple[Program, ...] = ()
    captured: tuple[int, ...] = ()


@dataclass(frozen=True)
class Program:
    """Straight-line code: ``inputs`` fill the first slots, and each of ``steps`` the next."""

    inputs: tuple[str, ...]
    steps: tuple[Instruction, ...]
    outputs: tuple[int, ...]

    @cached_property
    def has_bodies(self) -> bool:
        """Whether any instruction is a binder or a branch."""
        return any(step.bodies for step in self.steps)

    @cached_property
    def has_loop(self) -> bool:
        """Whether any instruction is a binder, at any depth."""
        return any(
            step.op in BINDERS or any(body.has_loop for body in step.bodies) for step in self.steps
        )


def lower_terms(outputs: Sequence[Term], inputs: Sequence[str]) -> Program:
    """Lower ``outputs`` to a program of ``inputs``.

    Each subterm is computed once, and loop invariants are hoisted.
    """
    missing = frozenset().union(*(term.free for term in outputs)) - set(inputs)
    if missing:
        raise CompileError(f"the expression needs {', '.join(sorted(missing))} as an argument too")
    return _schedule_terms(outputs, [make_variable(name) for name in inputs])


def _schedule_terms(outputs: Sequence[Term], inputs: Sequence[Term]) -> Program:
    slots = {term: slot for slot, term in enumerate(inputs)}
    steps: list[Instruction] = []
    dependencies: dict[Term, tuple[Sequence[Term], Sequence[Term]]] = {}
    stack = list(reversed(outputs))
    while stack:
        term = stack[-1]
        if term in slots:
            stack.pop()
            continue
        if term not in dependencies:
            operands, captured = dependencies[term] = _get_dependencies(term)
            stack += [
                dependency for dependency in (*operands, *captured) if dependency not in slots
            ][::-1]
            continue
        operands, captured = dependencies[term]
        slots[term] = len(inputs) + len(steps)
        args, captured_slots = (
            tuple([slots[t] for t in operands]),
            tuple([slots[t] for t in captured]),
        )
        steps.append(
            Instruction(term.op, args, term.data, _lower_bodies(term, captured), captured_slots)
        )
    names = tuple(t.name if t.op == Op.VARIABLE else f"#{slot}" for slot, t in enumerate(inputs))
    return Program(names, tuple(steps), tuple(slots[term] for term in outputs))


def _get_dependencies(term: Term) -> tuple[Sequence[Term], Sequence[Term]]:
    """Return the operands of ``term`` and the terms that its bodies capture."""
    if term.op in BINDERS:
        return term.args[1:], _find_invariants(term.args[0], term.bound)
    if term.op == Op.BRANCH:
        return (), [make_variable(name) for name in sorted(term.free)]
    return term.args, ()


def _lower_bodies(term: Term, captured: Sequence[Term]) -> tuple[Program, ...]:
    if term.op in BINDERS:
        return (_schedule_terms(term.args[:1], [make_variable(term.bound), *captured]),)
    if term.op == Op.BRANCH:
        return tuple(_schedule_terms([part], captured) for part in term.args)
    return ()


def _find_invariants(body: Term, bound: str) -> list[Term]:
    """Return the maximal subterms of ``body`` independent of ``bound``, except literals."""
    invariants: list[Term] = []
    seen: set[Term] = set()
    stack = [body]
    while stack:
        term = stack.pop()
        if term in seen or term.op in (Op.NUMBER, Op.CONSTANT):
            continue
        seen.add(term)
        if bound in term.free:
            parts: Iterable[Term] = (part for group in _get_dependencies(term) for part in group)
            stack.extend(list(parts)[::-1])
        else:
            invariants.append(term)
    return invariants
