import pytest

from ungarble.reader import list_chains, read
from ungarble.semantics.lowering import interpret_node
from ungarble.semantics.scope import Scope
from ungarble.symbolic.rational_proof import prove_equality


@pytest.mark.parametrize(
    ("equation", "proved"),
    [
        (r"(a+b)^2 = a^2 + 2ab + b^2", True),
        (r"\frac{1}{a} + \frac{1}{b} = \frac{a+b}{ab}", True),
        (r"(\sin x + 1)(\sin x - 1) = \sin^2 x - 1", True),
        (r"(a+b)^2 = a^2 + b^2", False),
        (r"\frac{a}{b-b} = \frac{b}{a-a}", False),
        (r"\sin^2 x + \cos^2 x = 1", False),
        (r"(a+b+c+d+f+g)^{12} = (g+f+d+c+b+a)^{12}", False),
    ],
)
def test_only_rational_identities_within_the_budget_are_proved(equation, proved):
    sides = (interpret_node(side, Scope()) for side in list_chains(read(equation))[0].sides)
    assert prove_equality(*sides) is proved
