from sympy import Derivative, Integral, exp, oo

from ungarble import Derivation

paper = Derivation("note.md", title="The speeds of molecules in a gas")
v = paper.symbol("v", "v > 0")
a = paper.symbol("a", "a > 0")
shell = v**2 * exp(-(v**2) / (2 * a**2))  # three normal components, in polar coordinates


@paper.quantity("f", parameters=[v])
def density():
    return shell / Integral(shell, (v, 0, oo))


@paper.quantity(r"\bar{v}")
def mean():
    return Integral(v * density(v), (v, 0, oo))


@paper.quantity("m_2")
def mean_square():
    return Integral(v**2 * density(v), (v, 0, oo))


@paper.quantity("g")
def slope():
    return Derivative(density(v), v)


variance = paper.define("s^2", mean_square - mean**2)

paper.formula("(1)", density)
paper.formula("(2)", mean)
paper.formula("(3)", mean_square, erratum="scan")
paper.formula("(4)", variance, erratum="scan")
paper.formula("(5)", slope)
paper.table("Table 1", [mean, variance], rows=a, errata={"2394": "scan"})
