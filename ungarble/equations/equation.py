"""``Equation``: a checked equation as a SymPy expression or a function."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ungarble.equations.signature import parse_arguments
from ungarble.equations.source import EquationSource, Resolution
from ungarble.errors import UngarbleError
from ungarble.findings import Finding
from ungarble.reader import to_latex
from ungarble.render.terminal import format_diagnostic
from ungarble.theories.statements import Statement
lazy from ungarble.equations.expressions import convert_to_sympy
lazy from ungarble.equations.functions import compile_equation
lazy from ungarble.report.jupyter import render_equation_html

type Arguments = str | Sequence[str | Sequence[str]] | None


class WrongEquationError(UngarbleError):
    """An equation is wrong, or rests on a fault. ``finding`` has the witness and the repairs."""

    def __init__(self, message: str, finding: Finding | None = None) -> None:
        super().__init__(message)
        self.finding = finding


class Equation:
    """An equation of a document, or from ``parse_equation``. Its value is its right side."""

    def __init__(
        self,
        source: EquationSource,
        findings: Mapping[str, Sequence[Finding]],
        *,
        label: str,
        citation: str = "",
    ) -> None:
        self.source = source
        self.label = label
        self.citation = citation
        self._findings = findings

    def __repr__(self) -> str:
        return f"<{self.label}: {self.latex} [{self.finding.verdict}]>"

    def _repr_html_(self) -> str:
        return render_equation_html(self.latex, self.label, self.finding)

    @property
    def latex(self) -> str:
        """The first and last sides as normalized LaTeX, with macros expanded."""
        chain = self.source.chain
        right = chain.statements[-1].right
        relation = r"\approx" if any(s.relation == "approx" for s in chain.statements) else "="
        sides = (right,) if chain.left is right else (chain.left, right)
        return f" {relation} ".join(map(to_latex, sides))

    @property
    def finding(self) -> Finding:
        """The result of checking the equation's formula."""
        faults = (f for s in self.source.chain.statements for f in self._list_faults(s))
        return next(faults, self._findings[self.source.formula_id][0])

    def to_sympy(self, args: Arguments = None) -> Any:
        """Return the right side, with definitions substituted for all names but ``args``."""
        return convert_to_sympy(self.resolve(args))

    def to_function(self, args: Arguments = None, target: str = "numpy") -> Callable[..., Any]:
        """Return the right side as a function for ``target``: "numpy", "jax" or "torch".

        ``args`` are LaTeX names, by default in order of appearance. A list among them is one
        vector argument. A name in ``args`` is not replaced by its definition.
        """
        return compile_equation(self, args, target)

    def resolve(self, args: Arguments = None, sizes: Mapping[str, int] | None = None) -> Resolution:
        """Resolve the right side. Raise WrongEquationError if it is wrong or rests on a fault."""
        own = self.source.chain.statements
        self._require_no_fault(own)
        resolution = self.source.resolve(None if args is None else parse_arguments(args), sizes)
        self._require_no_fault([s for s in resolution.statements if s not in own])
        return resolution

    def _require_no_fault(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            is_own = statement in self.source.chain.statements
            for finding in self._list_faults(statement):
                raise self._build_refusal(finding, is_own=is_own)
            for finding in self._list_premises(statement.formula.id):
                if finding.is_fault:
                    raise self._build_refusal(finding, is_own=False)

    def _list_faults(self, statement: Statement) -> Iterator[Finding]:
        """Yield the faults in the chain of ``statement``."""
        span = statement.formula.chains[statement.chain_index].span
        for finding in self._findings[statement.formula.id]:
            fault = finding.fault or span
            if finding.is_fault and fault.start <= span.end and span.start <= fault.end:
                yield finding

    def _list_premises(self, formula_id: str) -> Iterator[Finding]:
        """Yield the findings that the formula ``formula_id`` rests on, transitively."""
        ids = [formula_id]
        for current in ids:  # grows during iteration
            for finding in self._findings.get(current, ()):
                if current != formula_id:
                    yield finding
                if not finding.is_fault:
                    ids += (premise for premise in finding.premises if premise not in ids)

    def _build_refusal(self, finding: Finding, *, is_own: bool) -> WrongEquationError:
        relation = "is" if is_own else "rests on a formula that is"
        message = f"{self.label} {relation} {finding.verdict}\n{format_diagnostic(finding)}"
        return WrongEquationError(message, finding)
