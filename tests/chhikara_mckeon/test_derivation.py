"""Tests of the derived values against reference values, and of the errata's stated causes."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from ungarble.derivations import chhikara_mckeon
from ungarble.derivations.chhikara_mckeon import (
    allocation_plot,
    authors,
    error_rates,
    experiment,
    jacobian_plot,
    jacobians,
    plots,
)
from ungarble.derivations.chhikara_mckeon.boundary import tau
from ungarble.derivations.chhikara_mckeon.mixture import xi
from ungarble.derivations.chhikara_mckeon.model import alpha1, alpha2, delta, n, p, pi1, u
from ungarble.derivations.chhikara_mckeon.variances import var_omega, var_tau

from ungarble.derivation.verify import VerificationSession

POINT = {pi1: "0.69", delta: 2, alpha1: "0.087", alpha2: "0.226", u: "0.5", n: 100, p: 2}
POINT |= {"design": "fixed", "rule": "bayes"}

# From an independent derivation: ξ, τ, σ_τ² for fixed and for iid class sizes, and σ_ω².
REFERENCE = {
    "random": (0.444260364153, 0.774445236034, 8.80752353402, 9.89443678059, 6.51522318341),
    "truncated": (-0.0827563149717, 0.410557237187, 1.95578612327, 2.08317029573, 1.81384976558),
    "exponential": (-0.186947102828, 0.374930271999, 1.52163032523, 1.64277789842, 1.44712977658),
}


def evaluate_float(expr, **overrides):
    return float(chhikara_mckeon.paper.value(expr, POINT | overrides))


def verify_claims(ids, **options):
    """Return the findings of ``ids``; tests/test_papers.py runs the oracles behind them."""
    session = VerificationSession(chhikara_mckeon.paper, **options)
    return [finding for id in sorted(ids) for finding in session.check_claim(id).value]


@pytest.mark.parametrize("model", REFERENCE)
def test_derived_values_match_reference(model):
    actual = [evaluate_float(q, model=model) for q in (xi, tau, var_tau)]
    actual += [
        evaluate_float(var_tau, model=model, design="iid"),
        evaluate_float(var_omega, model=model),
    ]
    assert actual == pytest.approx(REFERENCE[model], rel=1e-11)


def test_derived_jacobian_matches_reference():
    expected = [
        [0, 0, 0, 3.2859021, -1.4762748, 0, 0],
        [0.89991857, 0.10008143, -0.21427267, -0.013907651, 0.89192469, -0.98567204, 0.44283816],
        [0.20012001, 0.79987999, 0.50004099, -4.8300252, 0.10313797, 2.3002300, -1.0334367],
        [0.27851487, -0.27851487, -1.6234159, -3.6158989, -1.4910455, 3.4673388, -1.5577899],
    ]
    actual = np.array(
        chhikara_mckeon.paper.value(authors.star_by_psi, POINT | {"model": "truncated"}).tolist(),
        float,
    )
    np.testing.assert_allclose(actual[np.ix_([0, 1, 3, 5], [1, 3, 5, 7, 8, 9, 10])], expected, 1e-7)


def test_authors_variance_matches_table_and_differs_from_exact_value():
    point = POINT | {pi1: "0.5", delta: 4, alpha1: "0.3", alpha2: 0, "model": "exponential"}
    assert float(chhikara_mckeon.paper.value(authors.authors_var_omega, point)) == pytest.approx(
        0.002, abs=1e-3
    )
    assert float(chhikara_mckeon.paper.value(var_omega, point)) == pytest.approx(2.557, abs=5e-4)


def test_bias_term_accounts_for_table_3_difference():
    printed = error_rates.derive_printed_moments(authors.authors_var_tau, authors.authors_var_omega)
    assert evaluate_float(printed["mean2"], model="random") == pytest.approx(0.416, abs=1e-3)
    assert evaluate_float(error_rates.mean2, model="random") == pytest.approx(0.433, abs=5e-4)


def test_simulation_matches_efron_variance_without_misallocation():
    population = experiment.build_population("random", 0.5, 2, 0, 0)
    for design, expected in (("fixed", 1), ("iid", 2)):
        sums = experiment.draw_samples(population, 400, 2, design, 2000, np.random.default_rng(1))
        actual = experiment.estimate_scaled_variance(
            experiment.fit_rules(sums).compute_boundary_position("bayes"), 400
        )
        assert abs(actual.value - expected) < 4 * actual.standard_error < 0.3


CORRECTIONS = {
    "(A-9) ψ₁": (r"t + \pi_{1}\alpha_{1}m_{1}].", r"t + \pi_{2}\alpha_{2}m_{2}]."),
    "(A-9) χ₁, second line": (r"2 m_{1}(t/", r"2 m_{2}(t/"),
    "(A-4) Vᵢ": (
        r"_{z_0}^{\infty} \frac{z - \mu_{i1}}{\sigma}",
        r"_{-\infty}^{\infty} (\frac{z - \mu_{i1}}{\sigma})^2",
    ),
    "(2.2)": (r"_{-\pi}^{\pi}", r"_{-\infty}^{\infty}"),
    "§2 a₁": (r"Z_{1-\alpha_1}/u", r"Z_{1-\alpha_1/u}"),
    "(A-11) Σ*": (
        r"\delta \delta + \chi \gamma \gamma \sigma^2 + \psi (\delta \gamma + \gamma \delta)",
        r"\delta \delta' + \chi \gamma \gamma' \sigma^2 + \psi (\delta \gamma' + \gamma \delta')",
    ),
    "§A canonical Σ*": (r"\underline{e}_{1}^{*} = I + ", r"\Sigma^{*} = I + \xi "),
    "(3.12) E[R₁]": (r"E[R_1] = R_1^0 +", r"E[R_1] = R_1^0 - b \phi(D_1)/n +"),
    "(3.13) Cov": (r"(D_1D_2/2n) \right\} \\ &= ", "(D_1D_2/2n) "),
    "(B-4) σ⁽¹⁾": ("I + E_{11}", "I - E_{11}/2"),
    "(B-9) ∂ξ/∂M₁": (
        r"2\alpha_2 - \alpha_1^2 + \alpha_2^2) + 2 \Delta t (\alpha_1^{\pi_2} + (1 - "
        r"\alpha_2)^{\pi_1}) / \pi_1^{\pi_2}",
        r"2\alpha_2^* - \alpha_1^{*2} + \alpha_2^{*2}) - 2 \Delta t (\alpha_1^* \pi_2^* + (1 "
        r"- \alpha_2^*) \pi_1^*) / (\pi_1^* \pi_2^*)",
    ),
    "(B-9) ∂ξ/∂M₂": (
        r"2\alpha_1 + \alpha_1^2 - \alpha_2^2) + 2 \Delta t (\alpha_2^{\pi_1} + (1 - "
        r"\alpha_1) \pi_2^{\star}) / \pi_1^{\star \pi_2}",
        r"2\alpha_1^* + \alpha_1^{*2} - \alpha_2^{*2}) - 2 \Delta t (\alpha_2^* \pi_1^* + (1 "
        r"- \alpha_1^*) \pi_2^*) / (\pi_1^* \pi_2^*)",
    ),
}


def write_edited_scan(tmp_path, edits):
    text = chhikara_mckeon.paper.document.read_text(encoding="utf-8")
    for old, new in edits.values():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    (tmp_path / "scan.md").write_text(text, encoding="utf-8")
    return tmp_path / "scan.md"


@pytest.mark.slow
def test_stated_correction_repairs_each_erratum(tmp_path):
    assert all(f.is_fault and f.expected for f in verify_claims(CORRECTIONS, repair="none"))
    after = verify_claims(
        CORRECTIONS, document=write_edited_scan(tmp_path, CORRECTIONS), repair="none"
    )
    assert [(f.id, f.reason) for f in after if not f.mended] == []


@pytest.mark.slow
def test_verify_fails_on_injected_typos(tmp_path):
    typos = {
        "(A-10) χ₂": (r"2 \, m_2 (t/", r"2 \, m_1 (t/"),
        "(A-9) Σ₁*": (r"(\pi_{1} + \chi_{1})", r"(\pi_{2} + \chi_{1})"),
        "(3.13) V[R₂]": ("(D_2^2/2n)", "(D_2/2n)"),
        "(B-9) ∂σ*/∂σ": (
            r"\frac{(1 + \chi + \psi \Delta)}{1 + \xi}",
            r"\frac{(1 + \chi)}{1 + \xi}",
        ),
    }
    assert all(f.verdict == "holds" for f in verify_claims(typos))
    after = verify_claims(typos, document=write_edited_scan(tmp_path, typos), repair="none")
    assert all(f.verdict == "wrong" and f.fails for f in after)


@pytest.mark.slow
def test_oracles_confirm_jacobians_and_corrected_covariance():
    findings = verify_claims({"oracle jacobians", "(B-3) with both slips mended is exact"})
    assert all(f.verdict == "holds" and f.digits >= 30 for f in findings)
    assert jacobians.star_by_rates.key in {f.quantity for f in findings}


@pytest.mark.parametrize(
    "draw",
    [
        allocation_plot.plot_misallocation_models,
        plots.plot_error_rates,
        jacobian_plot.plot_error_by_step_size,
    ],
)
def test_plots_draw_finite_curves(draw):
    figure = Figure()
    draw(figure)
    curves = [line.get_ydata() for axes in figure.axes for line in axes.lines]
    assert curves and all(np.isfinite(curve).all() for curve in curves)
