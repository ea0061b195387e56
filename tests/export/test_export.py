import json
import subprocess
import sys
from runpy import run_path
from textwrap import dedent

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ungarble.commands.export import run_export
from ungarble.commands.report import run_report
from ungarble.compiler.passes import pipeline
from ungarble.errors import CompileError, InputError
from ungarble.export.generation import TARGETS

PREAMBLE = r'''
import mpmath
from sympy import I, Integral, Matrix, exp, oo, polylog, sqrt
from ungarble import Derivation

paper = Derivation("scan.md", title=TITLE, citation="A. Author, Waiting times, 1950")
x = paper.symbol("x", "x > 0")
rate = paper.symbol(r"\lambda", r"\lambda > 0")

@paper.quantity("m_2")
def second_moment():
    """The second moment."""
    return Integral(x**2 * rate * exp(-rate * x), (x, 0, oo))

paper.formula("(3)", second_moment)
'''
UNCONFIRMED = """
@paper.quantity("g")
def guess():
    return 1 / rate

paper.define("h", 2 * guess, key="twice")
"""


@pytest.fixture
def export(tmp_path):
    def export(extra_source="", only=(), title="Moments"):
        (tmp_path / "scan.md").write_text(r"$$m_2 = 2/\lambda^2 \tag{3}$$")
        derivation, output_path = tmp_path / "derivation.py", tmp_path / "moments.py"
        derivation.write_text(
            PREAMBLE.replace("TITLE", ascii(title)) + dedent(extra_source), "utf-8"
        )
        exit_code = run_export(str(derivation), output_path, only)
        assert output_path.exists() == (exit_code == 0)
        return run_path(str(output_path)) if exit_code == 0 else exit_code

    return export


def test_exported_module_runs_without_ungarble(export, tmp_path):
    export("""
        @paper.quantity("w", evaluate=lambda integral: integral)
        def root():
            return Integral(sqrt(x) * exp(-rate * x), (x, 0, oo))
    """)
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['ungarble', 'sympy', 'mpmath', 'flint']))\n"
        "import moments; print([*moments.second_moment([1, 2]).tolist(), float(moments.root(4))])"
    )
    stdout = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert_allclose(json.loads(stdout), [2, 0.5, np.sqrt(np.pi) / 16], rtol=1e-14)


@pytest.mark.slow
def test_exported_function_is_accurate_across_scales(export, monkeypatch):
    monkeypatch.setattr("ungarble.export.accuracy._LOOP_POINT_COUNT", 2)
    module = export(r"""
        from sympy import Abs, Sum, Symbol, cos, erf, factorial, floor, hermite, pi, sin
        T, a, k = paper.symbol("T", "T > 0"), paper.symbol("a"), Symbol("k", integer=True)
        paper.quantity("c")(lambda: Integral(x**2 * rate * exp(-rate * x), (x, 0, T)))
        paper.define("G", Abs(cos(sqrt(a**2 - T**2))))
        paper.define("r", sqrt(a))
        paper.define("s", sqrt(pi) * erf(T) / 2 - T * exp(-T**2))
        paper.define("h", hermite(a / (1 + a**2), 1 / (1 + T)) + floor(a / 3))
        paper.define("o", exp(T) / (exp(T) + T))
        keep = dict(evaluate=lambda expression: expression)
        paper.quantity("S", **keep)(lambda: Sum(a**k / factorial(k), (k, 0, oo)))
        paper.quantity("J", **keep)(lambda: Integral(x - sin(x), (x, 0, T)))
        halves = Integral(1 / (1 + x**2), (x, 0, T)), Integral(1 / (1 + x**2), (x, -T, 0))
        paper.quantity("Z", **keep)(lambda: halves[0] - halves[1] + (T - 1))
    """)
    for actual, expected in [
        (module["c"]([1e-5, 1e-200], 1), [1e-5 / 3 - 1e-10 / 4 + 1e-15 / 10, 1e-200 / 3]),
        (module["G"](2, 1), np.cosh(np.sqrt(3))),
        (module["s"](1e-9), 2e-27 / 3),
        (module["h"](1, 3), float(mpmath.hermite(0.3, 0.5)) + 1),
        (module["Z"](1), 0),
        (module["o"](1000), 1),
        (module["S"](-50), np.exp(-50)),
        (module["J"]([1e-7, 1e-22]), [1e-28 / 24, 1e-88 / 24]),
    ]:
        assert_allclose(actual, expected, rtol=1e-11)
    with pytest.raises(module["DomainError"], match="not real at a = -4"):
        module["r"](-4)


def test_exported_function_refuses_inaccurate_point_without_mpmath(export, monkeypatch):
    module = export('paper.define("d", exp(rate) - 1 - rate)')
    monkeypatch.setitem(sys.modules, "mpmath", None)
    assert_allclose(module["d"](1), np.e - 2)
    with pytest.raises(module["DomainError"], match="install mpmath"):
        module["d"](1e-10)


def test_export_rejects_code_that_disagrees_with_balls(export, monkeypatch, capsys):
    monkeypatch.setitem(pipeline._INTERNAL_TEMPLATES, "sqrt", "np.sqrt({0} + 1e-12)")
    assert export('paper.define("r", sqrt(rate))') == 1
    assert "refused r: its code keeps only" in capsys.readouterr().err


def test_docstrings_include_citation_formula_domain_and_evidence(export):
    module = export()
    assert "A. Author, Waiting times, 1950" in module["__doc__"]
    for part in ("The second moment.", r"\frac{2}{\lambda^2}", "(3)", r"\lambda > 0", "quadrature"):
        assert part in module["second_moment"].__doc__


def test_export_supports_choices_matrices_and_domain_checks(export):
    module = export(r"""
        u = paper.symbol("u", "0 < u < 1")
        a = paper.symbol("a", "0 < a < u")
        n = paper.symbol("n", r"n \in \mathbb{N}")
        z = paper.symbol("z", r"z \in \mathbb{C}")
        paper.choice("model", {"wide": [], "narrow": ["a < 1/2"]})
        paper.define("M", lambda model: Matrix([[second_moment, a**n if model == "wide" else a]]))
        paper.define("s", sqrt(z) * a)
    """)
    matrix = module["M"]
    assert_allclose(matrix([1, 2], 0.5, 2, model="wide"), [[[2, 0.25]], [[0.5, 0.25]]])
    assert module["s"](0.5, -4) == 1j
    for arguments, model, message in [
        (([1, -2], 0.1, 2), "wide", "lambda_ = -2"),
        ((1, 1.5, 2), "wide", "a = 1.5"),
        ((1, 0.7, 2), "narrow", "a = 0.7"),
        ((1, 0.1, 2.5), "wide", "n is an integer"),
        ((1, 0.1, 2), "other", "model must be one of"),
    ]:
        with pytest.raises(module["DomainError"], match=message):
            matrix(*arguments, model=model)


@pytest.mark.parametrize("oracle", ["", "paper.oracle(guess)(lambda at: 2 / at[rate])"])
def test_export_rejects_unconfirmed_quantity_and_dependents(export, oracle, capsys):
    assert export(UNCONFIRMED + oracle) == 1
    stderr = capsys.readouterr().err
    assert "refused guess" in stderr and "refused twice: it is built on guess" in stderr
    assert export(UNCONFIRMED + oracle, only=["twice"]) == 1
    assert export(UNCONFIRMED + oracle, only=["second_moment"])["__all__"] == [
        "DomainError",
        "second_moment",
    ]


def test_exported_formulas_share_dependencies_and_keep_rewrites(export, tmp_path):
    module = export(
        """
        decay = paper.define("d", exp(-rate))
        M = paper.define("M", Matrix([[1 - decay, second_moment * decay]]))
        paper.define("s", lambda: M()[0] + M()[1] / second_moment**3)
        density = paper.define("f", rate * exp(-rate * x))
        paper.quantity("w", evaluate=lambda e: e)(lambda: density * Integral(density, (x, 0, 1)))
    """,
        only=["s", "w"],
    )
    assert_allclose(module["s"](1e-20), 1e-20, rtol=1e-15)
    assert_allclose(module["w"](2, 1), np.exp(-2) * (1 - np.exp(-1)), rtol=1e-14)
    assert "second_moment" not in module
    assert "at[_second_moment_formula]" in (tmp_path / "moments.py").read_text("utf-8")


def test_unconfirmed_case_raises_domain_error(export):
    module = export("""
        paper.choice("law", ["first", "second"])
        guess = paper.quantity("g")(lambda law: 1 / rate if law == "first" else rate)
        paper.oracle(guess, cases={"law": ["first"]})(lambda at: 1 / at[rate])
    """)
    assert module["g"](4, law="first") == 0.25
    with pytest.raises(module["DomainError"], match="no oracle has confirmed"):
        module["g"](4, law="second")


def test_unsupported_quantity_is_omitted_with_warning(export, capsys):
    extra_source = 'paper.define("L", polylog(3, -rate))'
    with pytest.raises(CompileError, match="polylog"):
        export(extra_source, only=["L"])
    assert "L" not in export(extra_source)
    assert "L is left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    "title", ['a """ + 1/0 + """', "ends in \\", '"quoted"', r"\N{x} é", "a\0\rb"]
)
def test_export_escapes_title_in_docstring(export, title):
    module = export(title=title)
    assert module["__doc__"].startswith(title if title.isprintable() else "a")
    assert module["second_moment"](1) == 2


def test_exported_names_avoid_builtin_and_runtime_collisions(export):
    keys = ["np", "any", "require_condition", "class", "two words"]
    module = export(
        "\n".join(
            f"paper.define('q_{i}', {i} * second_moment, key={key!r})"
            for i, key in enumerate(keys, 1)
        )
    )
    names = ["np_", "any_", "require_condition", "class_", "two_words"]
    assert [module[name](1) for name in names] == [2, 4, 6, 8, 10]


def test_export_rejects_invalid_arguments(export, tmp_path):
    with pytest.raises(InputError, match="try second_moment"):
        export(only=["second"])
    derivation = tmp_path / "derivation.py"
    with pytest.raises(InputError, match="the derivation itself"):
        run_export(str(derivation), derivation)
    with pytest.raises(InputError, match="existing directory"):
        run_export(str(derivation), tmp_path / "absent" / "moments.py")


def test_export_overwrites_only_its_own_python_modules(export, tmp_path):
    export()
    assert "g" in export('paper.define("g", 2 * rate)')
    derivation, manual = str(tmp_path / "derivation.py"), tmp_path / "manual.py"
    manual.write_text("x = 1\n")
    with pytest.raises(InputError, match="not written by export"):
        run_export(derivation, manual)
    assert manual.read_text() == "x = 1\n"
    with pytest.raises(InputError, match=r"must end in \.py"):
        run_export(derivation, tmp_path / "moments.f90")


def test_export_rejects_definition_that_inlines_failed_quantity(export, capsys):
    source = """
paper.oracle(guess)(lambda at: 2 / at[rate])
paper.define("w", lambda: 3 * guess(), key="inlined")
"""
    assert export(UNCONFIRMED + source, only=["inlined"]) == 1
    assert "refused inlined: it depends on $g$" in capsys.readouterr().err


ARRAYS = r"""
v = paper.symbol(r"\mathbf{v}", shape=(2,))
A = paper.symbol("A", shape=(2, 2))
gradient = paper.quantity("g")(lambda: (v.T * A * v).jacobian(v).T)
paper.oracle(gradient)(lambda at: (at[A] + at[A].T) * at[v])
paper.choice("law", ["first", "second"])
paper.define("s", lambda law: second_moment * v[0] if law == "first" else rate)
"""


def test_derivation_with_array_symbols_exports_to_each_language(run_source, language, tmp_path):
    (tmp_path / "scan.md").write_text(r"$$m_2 = 2/\lambda^2 \tag{3}$$")
    derivation = tmp_path / "derivation.py"
    derivation.write_text(PREAMBLE.replace("TITLE", "'Forms'") + ARRAYS)
    output_path = tmp_path / f"forms{TARGETS[language].suffix}"
    assert run_export(str(derivation), output_path, language=language) == 0
    calls = [
        ("g", ([1.0, 2.0], [[1.0, 2.0], [3.0, 4.0]]), {}, (2,)),
        ("s", (2.0, [3.0, 5.0]), {"law": "first"}, ()),
    ]
    gradient, scalar = run_source(output_path.read_text("utf-8"), language, calls)
    assert (gradient.tolist(), scalar) == ([12, 21], 1.5)


def test_claims_and_report_use_array_symbols(tmp_path):
    (tmp_path / "scan.md").write_text(
        r"$$m_2 = 2/\lambda^2 \tag{3}$$ and $$g = (A - A^T) \mathbf{v} \tag{4}$$"
    )
    derivation = tmp_path / "forms.py"
    source = PREAMBLE.replace("TITLE", "'Forms'") + ARRAYS + 'paper.formula("(4)", gradient)'
    derivation.write_text(source)
    run_report(str(derivation), tmp_path, pdf=False, workers=1)
    assert (
        r"It should read $g = ( A + A^{T} ) {\mathbf{v}}$" in (tmp_path / "forms.tex").read_text()
    )
