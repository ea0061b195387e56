"""The step checker, through ``check``, on short derivations."""

from fractions import Fraction

import pytest

RESISTORS = r"""Two resistors in parallel obey
$$\frac{1}{R} = \frac{1}{a} + \frac{1}{b}. \tag{1}$$
{prose}
$$R = {result} \tag{2}$$
"""

# Each has a placeholder, a right fragment and a wrong one. The placeholder is in the last display.
STEPS = {
    "substitution": (
        "Let $$s = u + a t, \\qquad w = s^2.$$ Then $$w = u^2 + @ a u t + a^2 t^2.$$",
        "2",
        "3",
    ),
    "elimination": (
        "$$p + q = m$$ $$p - q = n$$ Adding them, $$p = \\frac{m @ n}{2}.$$",
        "+",
        "-",
    ),
    "inversion": ("$$y = A e^{-k t}$$ so that $$t = @\\frac{1}{k} \\ln\\frac{y}{A}.$$", "-", ""),
    "integral evaluated later": (
        "$$W = \\int_0^h F(z) \\, dz$$ with $$F(z) = c z^2,$$ so $$W = \\frac{c h^3}{@}.$$",
        "3",
        "2",
    ),
    "sum of data": (
        "$$m = \\frac{1}{n} \\sum_{i=1}^n u_i$$ so $$\\sum_{i=1}^n (u_i + m) = @ n m.$$",
        "2",
        "3",
    ),
    "special case": (
        "$$P = \\frac{V^2 R}{(R + r)^2}$$ At $r = R$ this is $$P = \\frac{V^2}{@ R}.$$",
        "4",
        "2",
    ),
    "stationary point": (
        "$$A(x) = x (L - 2 x)$$ The area is largest at $$x^* = \\frac{L}{@}.$$",
        "4",
        "2",
    ),
    "inline definition": (
        "With $\\omega = \\sqrt{k/m}$, $$E = k A^2 / 2$$ becomes $$E = m \\omega@ A^2 / 2.$$",
        "^2",
        "",
    ),
    "alias": ("$$x(t) = c t^3, \\qquad y = x / t$$ Hence $$y = c t^@.$$", "2", "3"),
    "unknown notation": (
        "$$z = 2 (a \\oplus b) + c$$ Therefore $$z - c = @ (a \\oplus b).$$",
        "2",
        "4",
    ),
    "calls of different arity": (
        "$$S = G(u) - G(u, v)$$ $$G(u, v) = 2 G(u)$$ Hence $$S = @G(u).$$",
        "-",
        "",
    ),
    "other language": (
        "Aus $$F = m a + b$$ ergibt sich $$a = \\frac{F @ b}{m}.$$",
        "-",
        "+",
    ),
    "earlier section": (
        "# Model\n\n$$g = \\frac{p}{1 - p}$$\n\n# Results\n\nHence $$g + 1 = \\frac{1}{1 @ p}.$$",
        "-",
        "+",
    ),
}


def list_verdicts(findings):
    return [str(finding.verdict) for finding in findings]


def format_resistors(result, prose="It follows that"):
    return RESISTORS.replace("{prose}", prose).replace("{result}", result)


@pytest.mark.parametrize(("text", "right", "wrong"), STEPS.values(), ids=STEPS)
def test_step_holds_and_its_typo_is_repaired(check_text, text, right, wrong):
    findings = check_text(text.replace("@", right))
    assert findings[-1].verdict == "holds"
    assert "wrong" not in list_verdicts(findings)

    *others, faulty = check_text(text.replace("@", wrong))
    assert faulty.verdict == "wrong"
    assert "wrong" not in list_verdicts(others)
    repaired = text.replace("@", wrong).replace(faulty.printed, faulty.repairs[0].latex)
    assert check_text(repaired)[-1].verdict == "holds"


def test_finding_names_a_minimal_set_of_premises(check_text):
    text = "$$a = 2 b \\tag{1}$$\n$$c = d + 1 \\tag{2}$$\n$$b = c^2 \\tag{3}$$\nSo\n$$a = 2 c^2$$"
    *premises, claim = check_text(text)
    assert [finding.rule for finding in premises] == ["premise"] * 3
    assert (claim.rule, claim.reason) == ("follows", "it follows from (1) and (3)")
    assert claim.premises == (premises[0].id, premises[2].id)
    assert claim.digits >= 50


def test_witness_satisfies_the_premises_and_violates_the_claim(check_text):
    witness = check_text(format_resistors(r"\frac{a b}{a - b}"))[-1].witness
    total, a, b = (float(Fraction(witness.point[name])) for name in "Rab")
    assert 1 / total == pytest.approx(1 / a + 1 / b)
    assert float(Fraction(witness.left)) == pytest.approx(total)
    assert float(Fraction(witness.right)) == pytest.approx(a * b / (a - b))


def test_repair_is_unsafe_if_an_edit_of_the_premise_explains_the_conflict(check_text):
    (repair,) = check_text("$$y = a + b$$ Hence $$b = y + a$$")[-1].repairs
    assert not repair.safe


def test_far_miss_is_undecided_if_said_to_follow_and_a_premise_otherwise(check_text):
    result = r"\frac{a^2 + b^2}{a + 3 b}"
    claim = check_text(format_resistors(result))[-1]
    assert (claim.verdict, claim.rule) == ("undecided", "does-not-follow")
    assert claim.reason == "it does not follow from (1) alone"
    assert check_text(format_resistors(result, "A second circuit:"))[-1].rule == "premise"


def test_far_miss_is_wrong_if_it_cites_premises_that_determine_it(check_text):
    claim = check_text(format_resistors(r"\frac{a^2 + b^2}{a + 3 b}", "From (1),"))[-1]
    assert (claim.verdict, claim.rule) == ("wrong", "contradicts-cited")


def test_eqref_selects_a_premise(check_text):
    text = (
        "\\begin{equation}\\label{eq:a} y = 3 x + c \\end{equation}\n"
        "\\begin{equation} y = x^5 \\end{equation}\n"
        "By \\eqref{eq:a}, \\[ x = \\frac{y - c}{3} \\]"
    )
    first, _, claim = check_text(text, "notes.tex")
    assert claim.premises == (first.id,)


def test_theorem_follows_from_its_proof_and_never_supports_it(check_text):
    text = "**Theorem.** Then $$u = 4 w^@.$$\n\n**Proof.** $$u = v^2$$ and $$v = 2 w.$$"
    goal, *steps = check_text(text.replace("@", "2"))
    assert goal.verdict == "holds"
    assert list_verdicts(steps) == ["skipped", "skipped"]
    assert list_verdicts(check_text(text.replace("@", "3"))) == ["wrong", "skipped", "skipped"]


def test_fault_is_located_on_the_earlier_statement_that_two_later_ones_contradict(check_text):
    text = "$$y = a - b c$$\nSo\n$$y - a = b c$$\nand hence\n$$c = \\frac{y - a}{b}$$"
    assert list_verdicts(check_text(text)).count("wrong") == 1
    assert check_text(text)[0].verdict == "wrong"


def test_consequence_of_a_wrong_statement_raises_no_second_alarm(check_text):
    text = "$$y = (a + b)^2$$ $$z = y - a^2$$ So $$z = 3 a b + b^2$$ and so $$z / b = 3 a + b$$"
    *_, faulty, consequence = check_text(text)
    assert (faulty.verdict, consequence.verdict) == ("wrong", "holds")
    assert consequence.premises == (faulty.id,)


def test_verdict_does_not_depend_on_the_distance_between_formulas(check_text):
    filler = "Some prose.\n\n" * 300 + "It follows that"
    assert check_text(format_resistors(r"\frac{a b}{a - b}", filler))[-1].verdict == "wrong"


def test_implicit_premise_is_solved_by_a_certified_root(check_text):
    claim = check_text("Let $$x = \\cos x.$$ Then $$x^2 + \\sin^2 x = 1.$$")[-1]
    assert (claim.verdict, claim.rule) == ("holds", "follows")


@pytest.mark.parametrize(
    "text",
    [
        "**Example 1.** $$h = 2 r + c$$\n\n**Example 2.** Then $$r = \\frac{h + c}{2}$$",
        "Uphill, $$a = -g \\sin\\theta.$$ Downhill, $$a = g \\sin\\theta.$$",
        "$$v^2 = 2 g h$$ The ball moves down, so $$v = -\\sqrt{2 g h}.$$",
        "$$y = \\frac{x}{1 + x}$$ For small $x$ we get $$y = \\frac{x}{1 - x}.$$",
        "$$y = a + b$$ A common mistake is to conclude $$a = y + b.$$",
        "With $b_j = 0$ for $j = 2, \\dots, p$, $$y = \\sum_j b_j$$ $$b_1 + c = d$$ So $$c = -d$$",
        "$$u = a / b$$ Hence $$\\delta u = (\\delta a + u \\, \\delta b) / b$$",
        "$$s = s + 2 d$$ $$d = d / 2$$",
        "At time $t = 1$ it starts. $$\\frac{dy}{dt} = v$$ $$y = h + v t$$ So $$y = h - v.$$",
        "$$H = p v - L$$ $$H = T + V$$ So $$p v = T + V - m r.$$ The momentum is $L = m r$.",
    ],
)
def test_new_case_raises_no_alarm(check_text, text):
    assert "wrong" not in list_verdicts(check_text(text))


@pytest.mark.parametrize(
    "text",
    [
        "$$y = k x$$ $$y = -k x$$ Hence $$y = k x^7.$$",
        "$$y = x^2$$ $$y = x^3$$ Hence $$y = x^7.$$",
    ],
)
def test_degenerate_premises_prove_nothing(check_text, text):
    assert check_text(text)[-1].verdict != "holds"


def test_squared_modulus_is_the_parameter_in_every_convention(check_text):
    text = (
        "An elliptic integral has the modulus $k$. "
        r"$$E(k^2) = \int_0^{\pi/2} \sqrt{1 - k^2 \sin^2 t} \, dt$$"
    )
    assert check_text(text)[-1].verdict == "holds"


def test_false_identity_is_no_premise_of_another(check_text):
    findings = check_text("$$(s+1)^2 = s^2 + s + 1$$\n\n$$(s+2)^2 = s^2 + 2s + 4$$")
    assert list_verdicts(findings) == ["wrong", "wrong"]


@pytest.mark.parametrize(
    "text",
    [
        "$$a = c + u$$ $$b = c - w$$ With $c = 0$, we have $$a = u$$ and $$b = @ w$$",
        "$$d = p - q$$ $$h(x) = p, \\quad h(x, y) = q$$ Hence $$d = h(x) @ h(x, y)$$",
        "$$a = b + c$$ $$d = a - 2 c$$ For small $c$, this gives $$d + a = 2 b + c @ c$$",
        "$$a = b + c \\hspace{0.5cm} d = a - 2 c$$ Hence $$d = b @ c$$",
        "The beta function is given by $$\\mathrm{B}(a, b) = \\frac{\\Gamma(a) \\Gamma(b)}"
        "{\\Gamma(a @ (-b))}$$",
    ],
)
def test_sign_is_checked(check_text, text):
    assert check_text(text.replace("@", "-"))[-1].verdict == "holds"
    assert check_text(text.replace("@", "+"))[-1].verdict == "wrong"


@pytest.mark.parametrize(
    "text",
    [
        "$$y = a + b x$$ Hence $$y^2 = a^2 - 2 a b x + b^2 x^2.$$ Now take $x = 0$.",
        "$$f(x) = x^2 + a$$ Hence $$f(x) = a - x^2.$$ Solve $$0 = 2 x.$$",
        "$$\\frac{dx}{dt} = v$$ It starts at $t = 0$. $$u = a + b t$$ Hence $$2 u = 2 a - 2 b t.$$",
        "With $y(t_0) = y_0$, $$\\frac{dy}{dt} = v$$ $$w = u + v$$ Hence $$2 w = 2 u - 2 v.$$",
        "The plot has $L = 1.0$. $$V = L^2 r$$ $$W = 2 V$$ Hence $$W = 2 L r.$$",
        r"$$\mathbf{v} = \mathbf{p} - \mathbf{q}$$ $$m \mathbf{v} = k (\mathbf{p} - \mathbf{q})$$"
        r" $$\mathbf{u} = \mathbf{w} + \mathbf{v}$$ Hence $$\mathbf{u} = \mathbf{w} - \mathbf{v}$$",
    ],
)
def test_special_value_proves_no_general_claim(check_text, text):
    findings = [finding for finding in check_text(text) if finding.kind == "formula"]
    assert "holds" not in list_verdicts(findings)
