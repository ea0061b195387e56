"""Verdicts on impulses, numerals, matrix norms and generic functions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ungarble.checker.context.tracker import FormulaContext
from ungarble.checker.formula import check_job
from ungarble.findings import Verdict


def get_verdict(text, *assumed):
    context = FormulaContext(is_standalone=True, assumed=assumed)
    return check_job((text, context, "none")).findings[0].verdict


@pytest.mark.parametrize(
    ("template", "correct", "incorrect"),
    [
        (r"\int_{-\infty}^\infty \delta(3x - 6) x^2 \, dx = @", "4/3", "4"),
        (r"\int_0^1 \delta(x - 2) \cos x \, dx = @", "0", r"\cos 2"),
        (r"\int_{-\infty}^\infty \sin(bt) \delta(t - a) \, dt = @", r"\sin ab", r"\cos ab"),
        (r"\sum_{n=0}^\infty 3^n \delta[n - 2] = @", "9", "3"),
        (r"\sum_{n=0}^\infty 3^n \delta[n + 2] = @", "0", "1/9"),
        (r"5 \cdot 10^4 / 2 = @", "2.5e4", "2.5e3"),
        ("1/800 = @", "1.25e-3", "1.25e-2"),
        (r"\int_0^1 (2e^x + 1) \, dx = @", "2e-1", "2e-3"),
        ("1011_2 + 0.1_4 = @", "45/4", "47/4"),
        (r"\int_0^1 r \, dr \, e^{r} = @", "1", "2"),
        (r"B_4(1) - 2 B_4 = @", "1/30", "1/6"),
        (r"\left\|\begin{pmatrix} 1 & 2 \\ 2 & 1 \end{pmatrix}\right\|_2 = @", "3", r"\sqrt{10}"),
        (r"\left\|\begin{pmatrix} 1 & -5 \\ 2 & 1 \end{pmatrix}\right\|_\infty = @", "6", "5"),
        (r"\left\|\begin{pmatrix} 1 & -5 \\ 2 & 3 \end{pmatrix}\right\|_1 = @", "8", "6"),
        (
            r"(\mathbf{A}\mathbf{B})^{-T} = @",
            r"\mathbf{A}^{-T}\mathbf{B}^{-T}",
            r"\mathbf{B}^{-T}\mathbf{A}^{-T}",
        ),
    ],
)
def test_notation_has_its_standard_value(template, correct, incorrect):
    assert get_verdict(template.replace("@", correct)) is Verdict.HOLDS
    assert get_verdict(template.replace("@", incorrect)) is Verdict.WRONG


@pytest.mark.parametrize(
    "text",
    [
        r"\int_0^\infty \delta(t) e^{-2t} \, dt = 1",
        r"\int_{-\infty}^\infty u(t - 1) e^{-2t} \, dt = e^{-2}/2",
        r"\Delta(x^2 + y^2) = 4",
        r"\frac{d}{dx} \sin x = 1 + O(x^2)",
        r"\int_0^\infty \frac{\sin t}{t + z} \, dt = f(z)",
    ],
)
def test_correct_operator_notation_raises_no_alarm(text):
    assert get_verdict(text) not in (Verdict.WRONG, Verdict.UNREADABLE)


@pytest.mark.slow
@settings(max_examples=12)
@given(arrays(int, st.tuples(st.integers(2, 3), st.integers(2, 4)), elements=st.integers(-9, 9)))
def test_spectral_norm_agrees_with_numpy(matrix):
    matrix[0, 0] = 40  # excludes a multiple of an orthogonal matrix
    rows = r" \\ ".join(" & ".join(map(str, row)) for row in matrix)
    norm = rf"\left\|\begin{{bmatrix}} {rows} \end{{bmatrix}}\right\|_2"
    assert get_verdict(f"{norm} = {np.linalg.norm(matrix, 2):.8f}") is Verdict.HOLDS


@pytest.mark.parametrize("name", ["f", "g", "h"])
@pytest.mark.parametrize(
    "template", [r"\sqrt{@(x)^2} = @(x)", r"\int_0^1 |@'(x)| \, dx = |@(1) - @(0)|"]
)
def test_generic_function_is_neither_positive_nor_monotone(template, name):
    assert get_verdict(template.replace("@", name)) is not Verdict.HOLDS


@pytest.mark.parametrize(
    "text",
    [
        r"\ln(f(x) g(x)) = \ln f(x) + \ln g(x)",
        r"\int_0^1 \frac{f'(x)}{f(x)^2} \, dx = \frac{1}{f(0)} - \frac{1}{f(1)}",
    ],
)
def test_generic_function_is_positive_where_the_formula_requires_it(text):
    assert get_verdict(text) is Verdict.HOLDS


def test_generic_function_is_positive_if_assumed():
    text = r"\int_0^1 |f(x)| \, dx = \int_0^1 f(x) \, dx"
    assert get_verdict(text, r"f(x) \ge 0") is not Verdict.WRONG
