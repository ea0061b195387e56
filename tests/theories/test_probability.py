"""Steps about expectations, densities, events and proportionality."""

import re

import pytest

from ungarble.checker.documents import list_formulas
from ungarble.checker.sections import split_sections
from ungarble.documents import parse
from ungarble.steps.results import check_statements
from ungarble.theories.extraction import extract_statements

CHOICE = re.compile(r"<<(.*?)@(.*?)>>")  # the right form, then the wrong one

STEPS = [
    r"Let $R \sim \mathcal{N}(c, v^2)$. Hence $$\mathbb{E}[R^3] = c^3 + <<3@2>> c v^2$$",
    r"Thus $$\mathrm{Cov}(2U, U - W) = 2\mathrm{Var}(U) <<-@+>> 2\mathrm{Cov}(U, W)$$",
    r"Thus $$g(u) \propto e^{-(u-a)^2} e^{-u^2} \propto e^{-2(u <<-@+>> a/2)^2}$$",
    r"Thus $$\langle \ln (u^3/v) \rangle_{r} = \langle 3 \ln u <<-@+>> \ln v \rangle_{r}$$",
    r"Thus $$\int_{\mathbb{R}^2} w^\top w \, e^{-w^\top w/2} \, dw = <<4@2>>\pi$$",
    r"Thus $$\operatorname{Var}(c - kY) = k<<^2@>>\operatorname{Var}(Y)$$",
    r"Thus $$P(C \setminus D) = P(C) <<-@+>> P(C \cap D)$$",
    (
        r"Let $X_1,\ldots,X_n$ be independent, with $$X_i \sim N(\mu,\sigma^2)$$ Let $$\bar X = "
        r"\frac1n \sum_{i=1}^n X_i$$ Then $$\mathrm{Var}(\bar X) = \frac{\sigma^2}{n<<@^2>>}$$"
    ),
    r"So $$\mathrm{Var}(X) = E[\mathrm{Var}(X|Y)] <<+@->> \mathrm{Var}(E[X|Y])$$",
    r"Let $X \sim \mathrm{Gam}(a,b)$. Then $$\mathrm{Var}(X) = \frac{a}{b^<<2@3>>}$$",
    r"Let $X \sim \mathrm{Bet}(a,b)$. Then $$E[\ln X] = \psi(a) <<-@+>> \psi(a+b)$$",
    r"Let $X \sim N(\mu,\sigma^2)$. Its entropy is $$h(X) = \frac12 \ln(<<2@4>>\pi e \sigma^2)$$",
    r"The mutual information is $$I(X;Y) = H(X) <<-@+>> H(X|Y)$$",
    r"Bayes: $$\log p(\theta|y) = \log p(y|\theta) + \log p(\theta) <<-@+>> \log p(y)$$",
    r"Then $$Y \sim \mathcal{N}(a (m + c), a^2 s^2) = \mathcal{N}(am <<+@->> ac, (as)^2)$$",
    r"Let $X \sim \mathrm{Bin}(n,p)$. Then $$G_X(z) = (1 <<-@+>> p + pz)^n$$",
    r"Let $X \sim \mathrm{Exp}(\lambda)$. Then $$P(X > x) = e^{<<-@>>\lambda x}$$",
    (
        r"Let $X$ and $Y$ be independent. Then $$\mathrm{Var}(X-Y) = \mathrm{Var}(X) <<+@->> "
        r"\mathrm{Var}(Y)$$"
    ),
    r"So $$\mathrm{Var}(X-Y) = \mathrm{Var}(X) + \mathrm{Var}(Y) <<-@+>> 2\mathrm{Cov}(X,Y)$$",
    (
        r"So $$\int_{\mathcal X} p(x) \log\frac{p(x)}{q(x)} dx = "
        r"\int_{\mathcal X} p(x)\log p(x) dx "
        r"<<-@+>> \int_{\mathcal X} p(x) \log q(x) dx$$"
    ),
    (
        r"We have $$p(\lambda|y) = \mathrm{Gam}(\lambda; a, b)$$ so $$p(\lambda|y) \propto "
        r"\lambda^{a<<-@+>>1} \exp[-b\lambda]$$"
    ),
    r"So $$\mathrm{Poiss}(y; \lambda x) = \frac{(\lambda x)^y \exp[<<-@>>\lambda x]}{y!}$$",
    r"So $$P(A|B) = \frac{P(B|A)P(A)}{P(B|A)P(A) <<+@->> P(B|A^c)P(A^c)}$$",
    (
        r"So $$\mathbb{E}_{q(z)}\left[\log \frac{p(x,z)}{q(z)}\right] = \mathbb{E}_{q(z)}[\log "
        r"p(x,z)] <<-@+>> \mathbb{E}_{q(z)}[\log q(z)]$$"
    ),
    (
        r"Let $X \sim \mathrm{Bern}(p)$. Its entropy is $$H(X) = -p\log_2 p <<-@+>> "
        r"(1-p)\log_2(1-p)$$"
    ),
    r"Let $X\sim\chi^2_k$. Then $$\mathrm{Var}(X) = <<2@>>k$$",
    r"Given $$f_T(t) = 2t, \quad 0 < t < 1$$ we get $$E[T^3] = \frac{2}{<<5@4>>}$$",
    (
        r"Let $$q(u) = \mathcal{N}(u; a, 1)$$ and $$p(u) = \mathcal{N}(u; b, 1)$$ Then "
        r"$$\mathrm{KL}[q \| p] = \frac{(a <<-@+>> b)^2}{2}$$"
    ),
    (
        r"Let $$\theta \sim \mathrm{Beta}(a, b), \quad k \mid \theta "
        r"\sim \mathrm{Bin}(5, \theta)$$ "
        r"Then $$E[k \mid \theta] = <<5@6>>\theta$$"
    ),
    r"Let $X \sim N(m, s^2)$ and $Y = aX + b$. Then $$Y \sim N(am + b, a<<^2@>> s^2)$$",
    (
        r"Let $X \sim \chi^2(k)$. Then $$cX \sim \mathrm{Gam}(\frac{k}{2}, "
        r"\frac{1}{<<2@4>>c})$$"
    ),
    (
        r"Let $X \sim \mathrm{Poisson}(a)$ and $Y \sim \mathrm{Poisson}(b)$ be independent. "
        r"Then $$X + Y \sim \mathrm{Poisson}(a <<+@->> b)$$"
    ),
    (
        r"Let $X_i \sim N(\mu,\sigma^2)$ be independent. Then $$\frac1n \sum_{i=1}^n X_i \sim "
        r"N(\mu, \sigma^2/n<<@^2>>)$$"
    ),
    (
        r"Let $$X \sim \mathcal{N}(\mu, \Sigma)$$ Then $$Y = AX + b \sim \mathcal{N}(A\mu "
        r"<<+@->> b, A \Sigma A^\mathrm{T})$$"
    ),
    (
        r"Let $$x \sim \mathcal{N}(\mu, \Sigma)$$ Then $$E[x^\top A x] = \mathrm{tr}(A\Sigma) "
        r"<<+@->> \mu^\top A \mu$$"
    ),
    r"Then $$\mathrm{Cov}(x) = E[x x^\top] <<-@+>> E[x] E[x]^\top$$",
    (
        r"So $$\mathrm{Beta}(x|a,b) = \frac{\Gamma(a+b)}{\Gamma(a)\Gamma(b)} "
        r"x^{a<<-@+>>1}(1-x)^{b-1}$$"
    ),
    (
        r"Let $$P: \; X \sim \mathrm{Bern}(a) \\ Q: \; X \sim \mathrm{Bern}(b)$$ Then "
        r"$$\mathrm{KL}[P\,||\,Q] = a \ln \frac{a}{b} <<+@->> (1-a) \ln \frac{1-a}{1-b}$$"
    ),
    r"For all $a$ and $b$, $$E[aX+b] = aE[X] <<+b@>>$$",
    (
        r"Let $$\mathbf{x} \sim \mathcal{N}(\boldsymbol\mu, \boldsymbol\Sigma)$$ Then "
        r"$$E[\exp(\mathbf{t}^\top \mathbf{x})] = \exp(\mathbf{t}^\top \boldsymbol\mu <<+@->> "
        r"\frac12 \mathbf{t}^\top \boldsymbol\Sigma \mathbf{t})$$"
    ),
    (
        r"So $$\int_{\mathbb{R}^n} \exp(-\frac12 x^\top x + b^\top x) dx = (2\pi)^{n/2} "
        r"\exp(<<@->>\frac12 b^\top b)$$"
    ),
    (
        r"Then $$\mathcal{N}(x; \mu, \Sigma) = \frac{1}{\sqrt{(2\pi)^n |\Sigma|}} "
        r"\exp\left[-\frac12 (x <<-@+>> \mu)^\top \Sigma^{-1} (x-\mu)\right]$$"
    ),
]


def list_verdicts(text):
    formulas = list_formulas(parse(text.replace("$$", "\n$$\n"), "notes.md"))
    return [
        result.verdict
        for section in split_sections(formulas)
        for result in check_statements(extract_statements(section))
    ]


@pytest.mark.parametrize("text", STEPS)
def test_right_form_holds(text):
    verdicts = list_verdicts(CHOICE.sub(r"\1", text))
    assert verdicts[-1] == "holds"
    assert "wrong" not in verdicts


@pytest.mark.parametrize("text", STEPS)
def test_wrong_form_is_wrong(text):
    assert list_verdicts(CHOICE.sub(r"\2", text))[-1] == "wrong"


@pytest.mark.parametrize(
    "text",
    [
        r"Thus $$E[XY] = E[X] E[Y]$$",
        r"Thus $$P(A \cap B) = P(A) P(B)$$",
        r"Here $X$ and $Y$ are not independent. Thus $$\mathrm{Cov}(X, Y) = 0$$",
        r"Let $X$ and $Y$ be independent. Thus $$E[XZ] = E[X] E[Z]$$",
        r"Let $X$ and $Y$ be independent, and $Z = X + Y$. Thus $$\mathrm{Cov}(X, Z) = 0$$",
        r"Thus $$E[XY] = E[X] E[Y].$$ Next, let $X$ and $Y$ be independent.",
        r"Independent $X$, $Y$: $$a = b.$$ If $X$, $Y$ are dependent, then $$E[XY] = E[X]E[Y]$$",
        r"The energy is thus $$E(2R) = 2E(R)$$",
        r"Let $$p(a, b) = a b.$$ Thus $$p(a|b) = a b$$",
        r"Thus $$E[e^X] = e^{E[X]}$$",
        r"Thus $$\mathrm{Var}(X) = E[X^2]$$",
        r"Thus $$p(y|\theta) = p(\theta|y)$$",
        r"Thus $$\int_{\mathbb{R}^2} e^{w^\top w/2} \, dw = 2\pi$$",
        r"Let $X \sim \mathrm{Cauchy}(0, 1)$. Thus $$E[X] = 0$$",
        r"Let $X \sim t_1$. Thus $$E[X^2] = -1$$",
        r"Let $X \sim \mathrm{Exp}(1)$. Thus $$E[e^{2X}] = -1$$",
    ],
)
def test_unsupported_claim_is_undecided(text):
    assert list_verdicts(text)[-1] == "undecided"


@pytest.mark.parametrize(
    ("declaration", "mean"),
    [
        (r"$X \sim \mathrm{Gamma}(k, \theta)$", r"k\theta"),
        (r"$X \sim \mathrm{Gamma}(a, b)$", "a/b"),
        (r"$X \sim \mathrm{Gamma}(a, b)$", "ab"),
        (r"$X \sim \mathrm{Geom}(p)$", "1/p"),
        (r"$X \sim \mathrm{Geom}(p)$", r"\frac{1-p}{p}"),
        (r"$X \sim U(1, n)$", r"\frac{n+1}{2}"),
    ],
)
def test_usual_parametrizations_hold(declaration, mean):
    assert list_verdicts(f"Let {declaration}. Then $$E[X] = {mean}$$")[-1] == "holds"


def test_stated_parametrization_excludes_the_others():
    text = r"Let $X \sim \mathrm{Gamma}(a, b)$ with rate $b$. Then $$E[X] = ab$$"
    assert list_verdicts(text)[-1] != "holds"


def test_finding_names_the_distribution_and_repairs_the_moment(check_text):
    text = "Let\n$$K \\sim \\mathrm{Poisson}(m).$$\nThen\n$$E[K^2] = m^2 - m.$$\n"
    declaration, claim = check_text(text)
    assert claim.verdict == "wrong"
    assert claim.premises == (declaration.id,)
    assert "m^2 + m" in claim.repairs[0].latex
