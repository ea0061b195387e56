import pytest
from sympy import Integral, exp, oo

import ungarble

NOTE = r"""# Waiting times

The mean wait is

$$ m_1 = \frac{1}{\lambda} \tag{1} $$

and the mean of its square

$$ \mathrm{E}[X^2] = \int_0^\infty x^2 \lambda e^{-\lambda x} \, dx = \frac{2}{\lambda^2} \tag{2} $$

The third moment is

$$ m_3 = \frac{6}{\lambda^2} \tag{3} $$

At a rate of 3 the mean is 0.333 hours.
"""


class ExampleDerivation:
    """A derivation of exponential moments, to which each test adds its own claims."""

    note = NOTE

    def __init__(self, directory, text):
        self.directory = directory
        (directory / "note.md").write_text(text, encoding="utf-8")
        self.paper = paper = ungarble.Derivation(directory / "note.md")
        self.x = x = paper.symbol("x", "x > 0")
        self.rate = rate = paper.symbol(r"\lambda", r"\lambda > 0")
        self.moments = {
            order: paper.quantity(f"m_{order}")(self._build_moment_definition(order, x, rate))
            for order in (1, 2, 3)
        }

    @staticmethod
    def _build_moment_definition(order, x, rate):
        return lambda: Integral(x**order * rate * exp(-rate * x), (x, 0, oo))

    def verify_text(self, scan=None, **options):
        """Return the findings for the printed text by id, reading ``scan`` if it is given."""
        if scan is not None:
            (self.directory / "other.md").write_text(scan, encoding="utf-8", newline="")
            options["document"] = self.directory / "other.md"
        options = {"repair": "none", "only": lambda claim: claim.kind != "quantity", **options}
        return {f.id: f for f in ungarble.verify(self.paper, workers=1, **options).findings}

    def verify_claims(self, id_substring, **options):
        """Return the findings of the claims whose id contains ``id_substring``."""
        run = ungarble.verify(
            self.paper, workers=1, only=lambda claim: id_substring in claim.id, **options
        )
        return run.findings


@pytest.fixture
def example_factory(tmp_path):
    return lambda text: ExampleDerivation(tmp_path, text)


@pytest.fixture
def example(example_factory):
    return example_factory(NOTE)
