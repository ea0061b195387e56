"""The operational rules of ∫ f(t) e^{-st} dt, over t > 0 or over the whole line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, fold_integer, multiply_terms
from ungarble.ir.constants import HALF, ONE, ZERO, I
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, iterate_subterms, make_variable
from ungarble.semantics.scope import InterpretationError
from ungarble.theories.unknowns import Application, UnknownTable

IMPULSE_HEAD = r"\delta"

_MAX_FACTOR_COUNT = 6
_MAX_EXPANDED_POWER = 4
# For each function, the pairs (c, k) for which it is the sum of c·e^{kx}.
_EXPONENTIALS = {
    "exp": ((ONE, ONE),),
    "cos": ((HALF, I), (HALF, -I)),
    "sin": ((-I * HALF, I), (I * HALF, -I)),
    "cosh": ((HALF, ONE), (HALF, -ONE)),
    "sinh": ((HALF, ONE), (-HALF, -ONE)),
}


@dataclass(frozen=True, kw_only=True)
class TransformRules:
    """Reduces the transform of a term in ``variable`` to the transforms of unknown functions."""

    unknowns: UnknownTable
    variable: str
    is_bilateral: bool
    # The transform of an application, by its argument at a position, at a rate.
    get_image: Callable[[Application, int, Term], Term]

    def transform_term(self, term: Term, rate: Term) -> Term:
        """Return the transform of ``term`` at s = ``rate``, or raise InterpretationError."""
        return self._transform_product([term], rate)

    def _varies(self, term: Term) -> bool:
        return self.variable in self.unknowns.get_dependencies(term)

    def _evaluate_at(self, term: Term, point: Term) -> Term:
        return self.unknowns.substitute(term, {self.variable: point})

    def split_linear(self, term: Term) -> tuple[Term, Term]:
        """Return the slope and the offset of ``term``, which must be linear in the variable."""
        slope = self.unknowns.differentiate(term, self.variable)
        if self._varies(slope):
            raise InterpretationError(f"an argument is not linear in ${self.variable}$")
        return slope, self._evaluate_at(term, ZERO)

    def _transform_product(self, factors: Sequence[Term], rate: Term) -> Term:
        varying = [factor for factor in factors if self._varies(factor)]
        constants = [factor for factor in factors if factor not in varying]
        if len(varying) > _MAX_FACTOR_COUNT:
            raise InterpretationError(f"a product has over {_MAX_FACTOR_COUNT} varying factors")
        if ZERO in constants:
            return ZERO
        for rule in (self._expand_factor, self._apply_shift, self._apply_monomial):
            for index, factor in enumerate(varying):
                if result := rule(factor, [*varying[:index], *varying[index + 1 :]], rate):
                    return multiply_terms(*constants, result)
        return multiply_terms(*constants, self._transform_atom(varying, rate))

    def _expand_factor(self, factor: Term, rest: list[Term], rate: Term) -> Term | None:
        arguments = factor.args
        match factor.op:
            case Op.ADD:
                return add_terms(self._transform_product([a, *rest], rate) for a in arguments)
            case Op.MUL:
                return self._transform_product([*arguments, *rest], rate)
            case Op.NEG:
                return self._transform_product([-ONE, *arguments, *rest], rate)
            case Op.DIV if not self._varies(arguments[1]) and not _find_step_argument(factor):
                return self._transform_product([ONE / arguments[1], arguments[0], *rest], rate)
            case Op.POW if (count := fold_integer(arguments[1])) and (
                0 < count <= _MAX_EXPANDED_POWER
            ):
                return self._transform_product([*arguments[:1] * count, *rest], rate)
            case _:
                return None

    def _apply_shift(self, factor: Term, rest: list[Term], rate: Term) -> Term | None:
        """Apply the rule for an exponential, a unit step or an impulse."""
        if factor.op == Op.CALL and factor.name in _EXPONENTIALS:
            slope, offset = self.split_linear(factor.args[0])
            return add_terms(
                self._transform_product([c, _build_exp(k, offset), *rest], rate - k * slope)
                for c, k in _EXPONENTIALS[factor.name]
            )
        if (argument := _find_step_argument(factor)) and not self.is_bilateral:
            delay = self._find_delay(argument)
            shifted = [self._evaluate_at(f, make_variable(self.variable) + delay) for f in rest]
            return self._transform_product([_build_exp(-rate, delay), *shifted], rate)
        if factor.op == Op.VARIABLE:
            head, arguments, derivatives = self.unknowns.get_application(factor.name)
            if head == IMPULSE_HEAD and not derivatives:
                delay = self._find_delay(arguments[0]) if arguments else ZERO
                values = (self._evaluate_at(f, delay) for f in rest)
                return multiply_terms(_build_exp(-rate, delay), *values)
        return None

    def _find_delay(self, argument: Term) -> Term:
        slope, offset = self.split_linear(argument)
        if slope is not ONE or self.unknowns.points[0].evaluate(offset).real > 0:
            raise InterpretationError(f"this is no delay of ${self.variable}$")
        return ZERO if offset is ZERO else -offset

    def _apply_monomial(self, factor: Term, rest: list[Term], rate: Term) -> Term | None:
        if factor is not make_variable(self.variable):
            return None
        name = f"s#{len(rest)}"
        image = self._transform_product(rest, make_variable(name))
        return -self.unknowns.substitute(self.unknowns.differentiate(image, name), {name: rate})

    def _transform_atom(self, factors: Sequence[Term], rate: Term) -> Term:
        match factors:
            case [] if not self.is_bilateral:
                return ONE / rate
            case [factor] if factor.op == Op.VARIABLE:
                return self._transform_unknown(self.unknowns.get_application(factor.name), rate)
            case [factor] if factor.op == Op.POW and not self.is_bilateral:
                base, exponent = factor.args
                if base is make_variable(self.variable) and not self._varies(exponent):
                    return apply("gamma", exponent + ONE) / rate ** (exponent + ONE)
        raise InterpretationError("no rule gives the transform of this product")

    def _transform_unknown(self, application: Application, rate: Term) -> Term:
        arguments = self.unknowns.get_arguments(application)
        positions = [index for index, argument in enumerate(arguments) if self._varies(argument)]
        if len(positions) != 1 or application.head in self.unknowns.structural_heads:
            raise InterpretationError(f"${application.head}$ is no function of one argument")
        (position,) = positions
        slope, offset = self.split_linear(arguments[position])
        if not self.is_bilateral and not self.unknowns.points[0].evaluate(offset).contains(0):
            raise InterpretationError("a shifted function has no unit step")
        rate = rate if slope is ONE else rate / slope
        others = tuple(index for index in application.derivatives if index != position)
        at_zero = (*arguments[:position], ZERO, *arguments[position + 1 :])
        image = self.get_image(Application(application.head, arguments, others), position, rate)
        for order in range(application.derivatives.count(position)):
            image = rate * image
            if not self.is_bilateral:
                derivatives = tuple(sorted((*others, *[position] * order)))
                start = Application(application.head, at_zero, derivatives)
                image -= self.unknowns.get_variable(start)
        if self.is_bilateral:
            image = multiply_terms(_build_exp(rate, offset), image)
        if slope is ONE:
            return image
        return image / (apply("abs", slope) if self.is_bilateral else slope)


def _find_step_argument(term: Term) -> Term | None:
    """Return x if ``term`` is the unit step of x, which is lowered in terms of its sign."""
    signs = (p.args[0] for p in iterate_subterms([term]) if p.op == Op.CALL and p.name == "sign")
    return next((argument for argument in signs if apply("heaviside", argument) is term), None)


def _build_exp(factor: Term, offset: Term) -> Term:
    return ONE if offset is ZERO else apply("exp", factor * offset)
