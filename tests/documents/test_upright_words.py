"""Words that an equation editor stored letter by letter."""

import pytest

from ungarble.documents.converters.upright_words import join_upright_letters


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\mathrm{V}\mathrm{a}\mathrm{r}(p)", r"\mathrm{Var}(p)"),
        (r"22 \, \mathrm{n} \mathrm{F} ,", r"22 \, \mathrm{nF} ,"),
        (r"\mathrm{m}\mathrm{o}{\mathrm{l}}^{-1}", r"\mathrm{mol}^{-1}"),
    ],
)
def test_word_is_joined(latex, expected):
    assert join_upright_letters(latex) == expected


@pytest.mark.parametrize(
    "latex",
    [r"\mathrm{A}\mathrm{B}\mathrm{C}", r"\mathrm{A}\mathrm{x}", r"2 \, \mathrm{i} \mathrm{e}^{x}"],
)
def test_factors_stay_apart(latex):
    assert join_upright_letters(latex) == latex
