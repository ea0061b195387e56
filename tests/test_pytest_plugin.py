import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

TUTORIAL = Path(__file__).parent.parent / "docs" / "tutorial"
NOTE = r"""
$$ y = 2x \tag{1} $$

$$ y = 3x \tag{2} $$
"""
DERIVATION_HEADER = """\
from ungarble import Derivation
paper = Derivation("note.md")
x = paper.symbol("x")
"""


@pytest.fixture
def run_claims(pytester):
    def run_pytest(claims, *options):
        pytester.makefile(".md", note=NOTE)
        pytester.makepyfile(my_derivation=DERIVATION_HEADER + claims)
        return pytester.runpytest_subprocess("-p", "no:hypothesispytest", *options)

    return run_pytest


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_plugin_collects_one_named_item_per_claim(pytester, options):
    shutil.copytree(TUTORIAL, pytester.path, dirs_exist_ok=True)
    result = pytester.runpytest_subprocess("--junitxml=out.xml", *options)
    result.assert_outcomes(passed=8, xfailed=3)
    cases = ElementTree.parse(pytester.path / "out.xml").iter("testcase")
    assert {"(1)", "(5)", "Table 1", "quantity mean"} <= {case.get("name") for case in cases}


@pytest.mark.slow
def test_only_holding_claims_pass(run_claims):
    result = run_claims(
        """
paper.formula("(1) holds", 2 * x)
paper.formula("(2) wrong", 2 * x)
paper.formula("(2) known", 2 * x, erratum="scan")
paper.formula("(1) stale", 2 * x, erratum="scan")
paper.formula("(1) later", ...)
paper.notation("(1) notation")
paper.quantity("q")(lambda: x)
""",
        "-v",
    )
    result.stdout.fnmatch_lines(
        [
            "*(1) holds PASSED*",
            "*(2) wrong FAILED*",
            "*(2) known XFAIL*",
            "*(1) stale FAILED*",
            "*(1) later SKIPPED*",
            "*(1) notation SKIPPED*",
            "*quantity q FAILED*",
            "*--> note.md:3",
            "*y = 2x*",
        ]
    )


@pytest.mark.slow
def test_options_select_claims_and_override_scan(run_claims, pytester):
    pytester.makefile(".md", other=NOTE.replace("3x", "2x"))
    claims = 'paper.formula("(1)", 2 * x)\npaper.formula("(2)", 2 * x)'
    run_claims(claims, "-k", "2", "--ungarble-scan", "other.md").assert_outcomes(
        passed=1, deselected=1
    )


@pytest.mark.slow
@pytest.mark.parametrize("claim", ['paper.formula("(7)", x)', 'paper.define("z", lambda: 1 / 0)'])
def test_derivation_error_reports_user_line_without_traceback(run_claims, claim):
    result = run_claims(claim)
    assert result.ret != 0
    result.stdout.fnmatch_lines(["*my_derivation.py:4: *"])
    result.stdout.no_fnmatch_line("*ungarble/derivation/*")


@pytest.mark.slow
def test_import_time_error_omits_internal_traceback(run_claims):
    result = run_claims('paper.symbol("x")')
    result.stdout.fnmatch_lines(["*my_derivation.py:4: x is declared twice*"])
    result.stdout.no_fnmatch_line("*ungarble/derivation/*")


@pytest.mark.slow
def test_plugin_loads_no_dependencies_in_unrelated_projects(pytester):
    pytester.makepyfile(
        key_derivation="raise SystemExit",
        test_light="""
        import sys

        def test_light():
            assert "ungarble.pytest_plugin" in sys.modules
            assert not {"sympy", "flint", "mpmath"} & set(sys.modules)
        """,
    )
    pytester.makefile(".md", notes="$$1 + 1 = 3$$")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.slow
def test_documents_are_collected_when_enabled(pytester):
    text = "$$(a+b)^2 = a^2 + 2ab + b^2$$\n\nAlso\n\n$$1 + 1 = 3$$\n\nLet\n\n$$c = 4a$$"
    pytester.makefile(".md", notes=text, other="$$2 + 2 = 4$$")
    result = pytester.runpytest_subprocess("--ungarble-documents")
    result.assert_outcomes(passed=2, failed=1, skipped=1)
    pytester.makeini("[pytest]\nungarble_documents = other.md")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.slow
def test_plugin_collects_the_same_files_as_check(pytester):
    pytester.makefile(".tex", main=r"\def\two{2}\input{part}", part=r"$$1 + 1 = \two$$")
    pytester.makefile(".qmd", chapter="$$2 + 2 = 4$$")
    pytester.makefile(".md", broken="\0")
    pytester.runpytest_subprocess("--ungarble-documents").assert_outcomes(passed=2, failed=1)
