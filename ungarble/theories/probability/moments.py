"""Compute expectations: by linearity, then by independence, then by a law or as an unknown."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import product

from ungarble.functions.table import apply
from ungarble.ir.algebra import add_terms, fold_rational, multiply_terms
from ungarble.ir.constants import ONE, ZERO
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, get_entries, make_variable, substitute_variables
from ungarble.reader import Node, to_latex
from ungarble.theories.measures import NODE_COUNT, build_measure
from ungarble.theories.model import SectionModel
from ungarble.theories.probability.declarations import Law, LawRegistry
from ungarble.theories.probability.independence import INDEPENDENT, UNCORRELATED, StatedRelation
from ungarble.theories.probability.laws import OUTCOME, GaussianLaw, ScalarLaw
from ungarble.theories.probability.notation import get_base
from ungarble.theories.probability.polynomials import (
    Monomial,
    Polynomial,
    PolynomialExpander,
    get_exponent,
)
from ungarble.theories.probability.variables import RandomVariables
from ungarble.theories.theory import StatementInterpreter
from ungarble.theories.unknowns import INDEX_MARK, Application

ANY_LAW = "its random variables are arbitrary"

_MAX_DEFINITION_DEPTH = 4
_EVEN_MOMENT_RANGE = Fraction(1), Fraction(2)  # above the square of any mean


@dataclass
class ProbabilitySpace:
    """What a section knows about its random variables."""

    model: SectionModel
    moment_heads: set[str] = field(default_factory=set)
    # The monomial that each conditional moment averages, and the heads that it is given.
    conditional_moments: dict[str, tuple[Monomial, frozenset[str]]] = field(default_factory=dict)

    sample_means: dict[tuple[Term, tuple[str, ...], str], Term] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.registry = LawRegistry(self.model)
        self.variables = RandomVariables(self.model, self.registry)
        self._get_relation = cache(lambda cue: StatedRelation(self.model.statements, cue))

    def get_relation(self, cue: re.Pattern[str]) -> StatedRelation:
        return self._get_relation(cue)


class Expectation:
    """The expectation over the unknowns with ``heads``, given ``conditions``, in one statement."""

    def __init__(
        self,
        space: ProbabilitySpace,
        interpreter: StatementInterpreter,
        heads: set[str],
        conditions: Sequence[Node] = (),
        label: str = "",
    ) -> None:
        """``label`` names the law, as the q of E_q does."""
        self._space, self._interpreter, self._label = space, interpreter, label
        self._unknowns = space.model.unknowns
        self._conditions = conditions
        given = (space.variables.list_heads(interpreter, n) for n in conditions if get_base(n))
        self._given = frozenset(head for heads in given for head in heads)
        self._heads = heads - self._given
        self._defined: set[str] = set()
        self._expander = PolynomialExpander(self._has_random_name)
        self.assumes_independence = True
        self.is_generic = False  # some moment had no law to determine it

    def compute_mean(self, term: Term) -> Term:
        """Return the expectation of ``term``."""
        polynomial = self._expander.expand_term(self.expand_definitions(term))
        return add_terms(
            multiply_terms(c, self._average_monomial(m)) for m, c in polynomial.items()
        )

    def compute_covariance(self, first: Term, second: Term) -> Term:
        """Return the covariance of ``first`` and ``second``, by bilinearity."""
        parts = (self._expander.expand_term(self.expand_definitions(t)) for t in (first, second))
        return add_terms(
            multiply_terms(a, b, self._covary_monomials(m, n))
            for (m, a), (n, b) in product(*(part.items() for part in parts))
            if m and n
        )

    def _covary_monomials(self, first: Monomial, second: Monomial) -> Term:
        left, right = (self._find_random_names(*monomial) for monomial in (first, second))
        cues = (INDEPENDENT, UNCORRELATED)[: 1 + (first + second == self._to_terms(*left, *right))]
        pairs = list(product(left, right))
        if any(all(self._are_related(cue, *pair) for pair in pairs) for cue in cues):
            return ZERO
        means = self._average_monomial(first) * self._average_monomial(second)
        covariance = self._average_monomial(first + second) - means
        # A node of a sum's measure stands for as many independent terms as its weight.
        weight = self._find_node_weight(left[0]) if len(pairs) == 1 else None
        is_diagonal = weight and self._get_indices(left[0]) == self._get_indices(right[0])
        if weight and is_diagonal and any(self._is_stated(cue, *pairs[0]) for cue in cues):
            return covariance / weight
        return covariance

    def expand_definitions(self, term: Term) -> Term:
        """Return ``term`` with each random variable that has a definition replaced by it."""
        for _ in range(_MAX_DEFINITION_DEPTH):
            definitions = {n: self._find_definition(n) for n in self._find_random_names(term)}
            if not (values := {name: value for name, value in definitions.items() if value}):
                break
            term = self._unknowns.substitute(term, values)
        return term

    def _find_definition(self, name: str) -> Term | None:
        interpreter, variables = self._interpreter, self._space.variables
        user, variable = interpreter.statement, make_variable(name)
        for statement in reversed(variables.definitions):
            if statement.formula.index > user.formula.index or statement.shares_chain(user):
                continue
            if not name.startswith(statement.left.name.base):
                continue
            equation = self._space.model.lower_statement(statement, statement, None)
            for instance in self._space.model.instantiate(equation, name) if equation else ():
                if variable not in instance.left or not variables.is_random(statement.right):
                    continue
                self._defined.add(name)
                if interpreter.prefers(ANY_LAW):
                    return None
                interpreter.sources |= {statement, *instance.sources}
                self._heads |= variables.collect_heads(interpreter, statement.right) - self._given
                return instance.right[instance.left.index(variable)]
        return None

    def _find_random_names(self, *terms: Term) -> list[str]:
        names = frozenset().union(*map(self._unknowns.get_dependencies, terms))
        return sorted(filter(self._is_random, names))

    def _has_random_name(self, term: Term) -> bool:
        return any(map(self._is_random, self._unknowns.get_dependencies(term)))

    def _is_random(self, name: str) -> bool:
        if moment := self._space.conditional_moments.get(name):
            return not moment[1] <= self._given
        return self._unknowns.get_application(name).head in self._heads

    def _to_terms(self, *names: str) -> Monomial:
        return tuple(map(make_variable, names))

    def _get_indices(self, name: str) -> tuple[Term, ...]:
        return self._unknowns.get_arguments(self._unknowns.get_application(name))

    def _find_node_weight(self, name: str) -> Term | None:
        """Return the weight of the node of a sum's measure at which ``name`` is indexed."""
        for index in self._get_indices(name):
            is_node = index.op == Op.VARIABLE and self._unknowns.is_structural(index.name)
            if is_node and len(limits := self._get_indices(index.name)) == 2:
                total = limits[1] - limits[0] + ONE
                return dict(build_measure(self._unknowns, r"\Sigma", limits, total)).get(index)
        return None

    def _is_stated(self, cue: re.Pattern[str], *names: str) -> bool:
        return (
            self.assumes_independence
            and not self._conditions
            and all(
                n not in self._defined and n not in self._space.conditional_moments for n in names
            )
            and self._space.get_relation(cue).relates(self._interpreter.statement, names)
        )

    def _are_related(self, cue: re.Pattern[str], first: str, second: str) -> bool:
        """Return whether two variables are distinct at all indices, and related by ``cue``."""
        if first == second or not self._is_stated(cue, first, second):
            return False
        if len({self._unknowns.get_application(name).head for name in (first, second)}) == 2:
            return True
        if self._find_node_weight(first) and self._find_node_weight(second):
            return True
        pairs = zip(self._get_indices(first), self._get_indices(second), strict=False)
        return any(fold_rational(i - j) for i, j in pairs)

    def _average_monomial(self, monomial: Monomial) -> Term:
        groups: list[Monomial] = []
        names = self._find_random_names(*monomial)
        # Two factors at one node of a sum may be one term or two, so nothing is known of them.
        if len(names) > 1 and any(map(self._find_node_weight, names)):
            value = self._average_exponential_sum(monomial, names)
            return value or self._average_generically(monomial)
        for factor in (part for atom in monomial for part in self._split_exponential(atom)):
            dependent = [group for group in groups if not self._are_independent(group, factor)]
            groups = [group for group in groups if group not in dependent]
            groups.append((*(term for group in dependent for term in group), factor))
        return multiply_terms(*map(self._average_group, groups))

    def _expand_exponent(self, monomial: Monomial, variables: Monomial) -> Polynomial | None:
        """Return the logarithm of ``monomial``, if it is linear in ``variables``."""
        exponents = [exponent for factor in monomial if (exponent := get_exponent(factor))]
        polynomial = self._expander.expand_term(add_terms(exponents))
        is_linear = all(len(m) < 2 and set(m) <= set(variables) for m in polynomial)
        return polynomial if is_linear and len(exponents) == len(monomial) else None

    def _average_exponential_sum(self, monomial: Monomial, names: list[str]) -> Term | None:
        """Return E[exp(Σ cᵢXᵢ)] for independent terms: the product of their expectations."""
        linear = self._expand_exponent(monomial, self._to_terms(*names))
        if linear is None or len(monomial) > 1 or not self._is_stated(INDEPENDENT, *names):
            return None
        factors = [apply("exp", linear.get((), ZERO))]
        for name, variable in zip(names, self._to_terms(*names), strict=True):
            weight = self._find_node_weight(name) or ONE
            exponential = apply("exp", linear.get((variable,), ZERO) / weight * variable)
            factors.append(self._average_group((exponential,)) ** weight)
        return multiply_terms(*factors)

    def _split_exponential(self, atom: Term) -> list[Term]:
        """Return the factors of ``atom`` if it is the exponential of a sum of independent terms."""
        names = self._find_random_names(atom)
        exponent = get_exponent(atom) if len(names) > 1 else None
        if exponent is None or not self._is_stated(INDEPENDENT, *names):
            return [atom]
        polynomial = self._expander.expand_term(exponent)
        return [apply("exp", multiply_terms(c, *m)) for m, c in polynomial.items()]

    def _are_independent(self, group: Monomial, factor: Term) -> bool:
        pairs = product(self._find_random_names(*group), self._find_random_names(factor))
        return all(self._are_related(INDEPENDENT, *pair) for pair in pairs)

    def _average_group(self, monomial: Monomial) -> Term:
        names = self._find_random_names(*monomial)
        if not names:
            return multiply_terms(*monomial)
        if (inner := self._apply_tower_rule(monomial)) is not None:
            return self._average_monomial(inner)
        law, components = self.find_law(names[0])
        if isinstance(law, ScalarLaw) and len(names) == 1:
            value = self._average_scalar(law, names[0], monomial)
            return value or self._average_generically(monomial)
        if isinstance(law, GaussianLaw):
            if set(monomial) <= set(components):
                return law.compute_moment([components.index(factor) for factor in monomial])
            if linear := self._expand_exponent(monomial, components):
                mgf = law.compute_mgf([linear.get((term,), ZERO) for term in components])
                return mgf * apply("exp", linear.get((), ZERO))
        return self._average_generically(monomial)

    def _apply_tower_rule(self, monomial: Monomial) -> Monomial | None:
        """Return the monomial X·Y for E[X|Y]·Y, which has the same expectation."""
        for position, factor in enumerate(monomial):
            is_variable = factor.op == Op.VARIABLE
            if is_variable and (moment := self._space.conditional_moments.get(factor.name)):
                rest = (*monomial[:position], *monomial[position + 1 :])
                heads = {
                    self._unknowns.get_application(n).head for n in self._find_random_names(*rest)
                }
                if heads <= moment[1] and self._given <= moment[1]:
                    return (*moment[0], *rest)
        return None

    def find_law(self, name: str) -> tuple[Law | None, tuple[Term, ...]]:
        """Return the law of the variable ``name`` given the conditions, and its components."""
        interpreter, registry = self._interpreter, self._space.registry
        spellings = frozenset(map(to_latex, self._conditions))
        match = registry.find_declaration(interpreter, name, spellings)
        is_direct = match is not None
        match = match or registry.find_declaration(interpreter, name, frozenset())
        if match is None or interpreter.prefers(ANY_LAW):
            return None, ()
        declaration, components, indices = match
        if self._label and declaration.label not in ("", self._label):
            return None, ()
        law = registry.lower_law(interpreter, declaration, len(components))
        if isinstance(law, ScalarLaw) and indices:
            law = law.map_terms(lambda term: self._unknowns.substitute(term, indices))
        for node in () if is_direct else self._conditions:
            law = law and self._condition_law(law, components, node)
        return law, components

    def _condition_law(self, law: Law, components: Sequence[Term], node: Node) -> Law | None:
        """Return ``law`` given ``node``: some of its components, or an observation of it."""
        interpreter, registry = self._interpreter, self._space.registry
        observed = get_entries(interpreter.lower_node(node)) if get_base(node) else ()
        if isinstance(law, GaussianLaw):
            for term in observed if set(observed) <= set(components) else ():
                law = law.condition_on(components.index(term), term)
            return law if observed and set(observed) <= set(components) else None
        name = components[0].name
        if len(observed) != 1 or observed[0].op != Op.VARIABLE:
            return None
        match = registry.find_declaration(interpreter, observed[0].name, frozenset([name]))
        likelihood = match and registry.lower_law(interpreter, match[0])
        if not isinstance(likelihood, ScalarLaw):
            return None
        weight = substitute_variables(likelihood.evaluate_density(observed[0]), {name: OUTCOME})
        density = law.density * weight / law.integrate_term(weight)
        return ScalarLaw(density=density, support=law.support, is_discrete=law.is_discrete)

    def _average_scalar(self, law: ScalarLaw, name: str, monomial: Monomial) -> Term | None:
        variable = make_variable(name)
        others = tuple(factor for factor in monomial if factor is not variable)
        if (linear := self._expand_exponent(others, (variable,))) is not None:
            degree, offset = len(monomial) - len(others), linear.get((), ZERO)
            if moment := law.compute_moment(degree, linear.get((variable,), ZERO)):
                return moment if offset is ZERO else moment * apply("exp", offset)
        body = self._space.model.expand_definitions(
            self._interpreter, multiply_terms(*monomial), name
        )
        if body is None:
            return None
        if law.is_discrete:
            self._unknowns.integers.update(law.support[1].free)
        return law.integrate_term(substitute_variables(body, {name: OUTCOME}))

    def _average_generically(self, monomial: Monomial) -> Term:
        """Return an unknown moment, or else the mean over a generic finite sample space."""
        names = self._find_random_names(*monomial)
        self.is_generic = True
        given = ",".join(sorted(map(to_latex, self._conditions)))
        suffix = rf" \mid {given}" if given else ""
        if set(monomial) == set(self._to_terms(*names)) and not any(
            self._find_random_names(*self._get_indices(name)) for name in names
        ):
            return self._get_moment(monomial, suffix)
        label = f"E {self._label}{suffix}".replace(INDEX_MARK, "")
        key = multiply_terms(*monomial), tuple(names), label
        if key not in self._space.sample_means:
            self._space.sample_means[key] = self._average_outcomes(key[0], names, label, suffix)
        return self._space.sample_means[key]

    def _average_outcomes(self, body: Term, names: list[str], label: str, suffix: str) -> Term:
        weights = [weight for _, weight in build_measure(self._unknowns, label, (), ONE)]
        outcomes = (
            {name: self._get_outcome(name, f"{number}{suffix}") for name in names}
            for number in range(1, NODE_COUNT + 1)
        )
        return add_terms(
            weight * self._unknowns.substitute(body, values)
            for weight, values in zip(weights, outcomes, strict=True)
        )

    def _get_template(self, name: str) -> str:
        """Return the spelling of ``name`` with a mark for each index and argument."""
        head, _, derivatives = self._unknowns.get_application(name)
        count = len(self._get_indices(name)) - head.count(INDEX_MARK)
        marks = "".join(f"^{{({position})}}" for position in derivatives)
        return f"{head}{marks}({','.join(INDEX_MARK * count)})" if count else head + marks

    def _get_outcome(self, name: str, label: str) -> Term:
        head = rf"{self._get_template(name)}[\omega_{{{label}}}]"
        self._unknowns.structural_heads.add(head)
        return self._unknowns.get_variable(Application(head, self._get_indices(name)))

    def _get_moment(self, monomial: Monomial, suffix: str) -> Term:
        powers = sorted(Counter(factor.name for factor in monomial).items())
        factors = (self._get_template(n) + (f"^{{{k}}}" if k > 1 else "") for n, k in powers)
        subscript = f"_{{{self._label}}}" if self._label else ""
        head = f"E{subscript}[{' '.join(factors)}{suffix}]"
        self._space.moment_heads.add(head)
        self._space.model.opaque_heads.add(head)
        if all(power % 2 == 0 for _, power in powers):
            self._unknowns.ranges[head] = _EVEN_MOMENT_RANGE
        indices = tuple(index for name, _ in powers for index in self._get_indices(name))
        variable = self._unknowns.get_variable(Application(head, indices))
        if self._given:
            self._space.conditional_moments[variable.name] = monomial, self._given
        return variable
