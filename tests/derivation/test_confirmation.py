"""No verdict or repair depends on a quantity that fails its oracle."""

import pytest
from sympy import Derivative, Integral, exp, oo

import ungarble

TEXT = r"""
$$ c = 1/\lambda \tag{1} $$

$$ w = 2/\lambda \tag{2} $$

$$ s = -2/\lambda^2 \tag{3} $$

$$ m_1 = -1/\lambda \tag{4} $$

At a rate of 4 the mean is 0.25.

Table 1

| $\lambda$ | mean |
|---|---|
| 2 | 0.50 |
"""


@pytest.fixture
def example(example_factory):
    example = example_factory(TEXT)
    x, rate = example.x, example.rate
    example.failing = example.paper.quantity("c", evaluate=lambda _: 2 / rate)(
        lambda: Integral(x * rate * exp(-rate * x), (x, 0, oo))
    )
    return example


def test_claims_on_failed_quantity_are_undecided(example):
    paper, failing, rate = example.paper, example.failing, example.rate
    paper.define("w", failing + 0)
    paper.quantity("s")(lambda: Derivative(failing, rate))  # its formula no longer names c
    for number in "1234":
        paper.formula(f"({number})")
    paper.figure("mean", failing, at={rate: 4}, text="0.25")
    paper.table("Table 1", failing, rows=rate)
    findings = example.verify_text(repair="quick")
    independent = findings.pop("(4)")
    assert (independent.verdict, independent.repairs[0].safe) == ("wrong", True)
    assert len(findings) == 5
    for finding in findings.values():
        assert (finding.verdict, finding.repairs, finding.witness) == ("undecided", (), None)
        assert finding.premises == ("quantity c",)


def test_derived_quantity_and_conclusion_are_undecided(example):
    paper, failing, rate = example.paper, example.failing, example.rate
    paper.quantity("s")(lambda: Derivative(failing, rate))
    paper.conclusion("The mean is below 1.")(lambda: (paper.value(failing, {rate: 4}) < 1, ""))
    run = ungarble.verify(paper, workers=1)
    verdicts = {finding.id: finding.verdict for finding in run.findings}
    assert (verdicts["quantity c"], verdicts["quantity s"]) == ("wrong", "undecided")
    assert verdicts["quantity m_1"] == "holds"
    assert run.conclusions[0].stands is None


def test_formula_read_at_import_time_is_a_dependency(example):
    example.paper.formula("(2)", example.failing())
    assert example.verify_text()["(2)"].verdict == "undecided"


def test_repair_is_not_safe_without_oracle(example_factory):
    example = example_factory(r"$$ c = 1/\lambda \tag{1} $$")
    example.paper.formula("(1)", example.paper.quantity("c")(lambda: 2 / example.rate))
    finding = example.verify_text(repair="quick")["(1)"]
    assert (finding.verdict, finding.repairs[0].safe) == ("wrong", False)
    assert "no oracle confirms $c$" in finding.reason
