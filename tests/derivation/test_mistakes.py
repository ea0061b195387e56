"""Errors in a derivation are reported with the user's file and line."""

import pytest

import ungarble
from ungarble.errors import DerivationError, InputError

PREAMBLE = """\
import sympy
from ungarble import Derivation
paper = Derivation("note.md")
x = paper.symbol("x", "x > 0")
"""


@pytest.mark.parametrize(
    ("lines", "line", "message"),
    [
        ("paper.define('y', sympy.Symbol('k') * x)", 5, "undeclared symbol k"),
        ("paper.formula('(1)', sympy.Symbol('k'))", 5, "undeclared symbol k"),
        ("paper.assume('x < 0')\npaper.formula('(1)', x)", 5, "no point"),
        ("paper.assume('k > x')\npaper.formula('(1)', x)", 5, "undeclared symbol k"),
        ("paper.formula('(1)', x, given=['x < 0'])", 5, "no point"),
        ("paper.formula('(9)', x)", 5, "no equation labelled (9)"),
        ("paper.formula('(1)', x, errata='scan')", 5, "errata"),
        ("paper.formula('(1)', x, erratum='typo')", 5, "erratum must be one of"),
        ("paper.formula('(1)', x)\npaper.formula('(1)', x)", 6, "already used"),
        ("paper.formula('(1)', x, cases={'law': ['a']})", 5, "not a choice"),
        ("paper.formula('(1)', x, each={'i': []})", 5, "nothing would be checked"),
        ("paper.symbol('x')", 5, "declared twice"),
        ("paper.symbol('a + b')", 5, "not a name"),
        ("paper.symbol('k', 'k >')", 5, "k >"),
        ("@paper.quantity('q')\ndef q():\n    return 1 / 0", 7, "ZeroDivisionError"),
        ("@paper.quantity('q')\ndef q():\n    x + 1", 5, "not None"),
        ("@paper.define('q')\ndef q():\n    return q + 1", 5, "in terms of itself"),
        ("@paper.define('q')\ndef q():\n    return sympy.eye(2) * sympy.eye(3)", 7, "mismatch"),
        (
            "q = paper.define('q', x)\n@paper.oracle(q)\ndef o(at):\n    return at[y]",
            8,
            "NameError",
        ),
        ("paper.formula('(1)', x", 5, "SyntaxError"),
        ("import nothing_of_the_kind", 5, "ModuleNotFoundError"),
    ],
)
def test_error_message_includes_file_and_line(tmp_path, lines, line, message):
    (tmp_path / "note.md").write_text(r"$$ y = x \tag{1} $$")
    (tmp_path / "mine.py").write_text(PREAMBLE + lines + "\n")
    with pytest.raises(DerivationError) as raised:
        ungarble.verify(tmp_path / "mine.py", workers=1)
    assert f"mine.py:{line}: " in str(raised.value)
    assert message in str(raised.value)


def test_missing_document_error_reports_call_site(tmp_path):
    (tmp_path / "mine.py").write_text(PREAMBLE)
    with pytest.raises(DerivationError, match=r"mine.py:3: .*note.md"):
        ungarble.verify(tmp_path / "mine.py")


@pytest.mark.parametrize(
    ("name", "message"),
    [("empty.py", "one Derivation"), ("absent.py", "no such file"), ("fisher", "krishnan")],
)
def test_verify_rejects_invalid_source(tmp_path, name, message):
    (tmp_path / "empty.py").touch()
    with pytest.raises(InputError, match=message):
        ungarble.verify(str(tmp_path / name))
