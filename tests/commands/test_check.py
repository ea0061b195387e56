import io
import json
import sys

import pytest

from ungarble import cli, workers
from ungarble.checker import formula
from ungarble.documents import loader
from ungarble.errors import InternalError

TYPO, REPAIRED = r"(a+b)^3 = a^3 + 3a^2b + 3ab + b^3", r"(a+b)^3 = a^3 + 3a^2b + 3ab^2 + b^3"


@pytest.fixture
def run_check(tmp_path, monkeypatch, capfd):
    """Return a function that runs ``ungarble check`` and returns (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, files=None, text=""):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode())
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        monkeypatch.setattr(sys, "argv", ["ungarble", "check", *arguments])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        return exit_info.value.code, *capfd.readouterr()

    return run_command


def parse_findings(result):
    return json.loads(result[1])["findings"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        ("No formula here.", [], 0),
        (r"$\sqrt{a^2} = a$", [], 0),
        (r"$\sqrt{a^2} = a$", ["--assume", "a > -1"], 1),
        (r"$1 = 1$ and $(1 + = 2$", [], 0),
        (r"$1 = 1$ and $(1 + = 2$", ["--strict"], 1),
        (r"$(1 + = 2$", [], 1),
        ("<!-- ungarble: ignore -->\n$$2 + 2 = 5$$", ["--strict"], 0),
    ],
)
def test_check_returns_expected_exit_status(run_check, text, options, status):
    assert run_check("-", *options, text=text)[0] == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["n.md", "--assume", "a >"], "a >"),
        (["n.md", "--assume", "a > 1", "--assume", "a < 0"], "a < 0"),
        (["n.md", "--timeout", "0"], "must be positive"),
        (["n.md", "--diff", "--output-format", "json"], "conflicts with"),
        (["n.md", "--functions", "gone.py"], "no such file"),
        (["n.md", "--functions", "empty.py"], "registers no function"),
        (["n.md", "--functions", "broken.py"], "broken.py:2"),
        (["-", "--fix"], "cannot change standard input"),
        (["gone.md"], "no such file"),
        (["n.ipynb"], "not a notebook"),
    ],
)
def test_invalid_input_exits_with_error_message(run_check, arguments, message):
    files = {"n.md": "$1 = 1$", "n.ipynb": "{", "empty.py": "", "broken.py": "\n1 / 0"}
    status, _, errors = run_check(*arguments, files=files)
    assert status == 2
    assert message in errors


@pytest.mark.slow
def test_json_output_includes_finding_location(run_check):
    text = f"Cubes:\n\n$$\n{TYPO}\n$$"
    (finding,) = parse_findings(run_check("n.md", "--output-format", "json", files={"n.md": text}))
    assert (finding["file"], finding["line"], finding["verdict"]) == ("n.md", 4, "wrong")
    assert text[slice(*finding["span"])] == TYPO
    assert finding["repairs"][0]["latex"] == REPAIRED


def test_output_is_independent_of_worker_count(run_check):
    files = {"a.md": f"$${TYPO}$$ $2 + 2 = 4$", "b.tex": r"$\sqrt{x^2} = x$ \[ 2^5 = 33 \]"}
    one, three = (run_check(".", "-v", "--workers", n, files=files) for n in "13")
    assert one == three
    assert "2 documents" in one[1]


def build_notebook(formula):
    cells = [
        {"cell_type": "code", "source": [f"# ${TYPO}$"], "outputs": []},
        {"cell_type": "markdown", "source": ["Cubes, é 🙂:\n", f"$$\\quad {formula}$$"]},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1).replace("\n", "\r\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    "project",
    [
        lambda formula: {
            "n.md": f"\ufeff# Cubes é\r\n\r\n> $$\r\n> {formula}\r\n> $$  \r\n`{TYPO}`"
        },
        lambda formula: {"n.ipynb": build_notebook(formula)},
        lambda formula: {
            "n.tex": "\\newcommand{\\sq}[1]{#1^2}\n\\input{parts/one}\n",
            "parts/one.tex": f"% é\r\\[ % cubes\r{formula.replace('a^2', chr(92) + 'sq{a}')} \\]\r",
        },
    ],
)
def test_fix_preserves_bytes_outside_edit(run_check, tmp_path, project):
    status, patch, _ = run_check(".", "--diff", files=project(TYPO))
    assert status == 1
    assert "3ab^2" in patch
    assert {name: (tmp_path / name).read_bytes().decode() for name in project(TYPO)} == project(
        TYPO
    )
    assert run_check(".", "--fix")[0] == 0
    expected_files = project(REPAIRED)
    assert {
        name: (tmp_path / name).read_bytes().decode() for name in expected_files
    } == expected_files


@pytest.mark.slow
def test_each_document_uses_its_project_settings(run_check):
    files = {
        "pyproject.toml": '[tool.ungarble]\nassume = ["a < 0"]\nexclude = ["drafts"]',
        "n.md": r"$|a| = -a$, $(1 + = 1$",
        "drafts/old.md": "$1 + 1 = 3$",
        "other/pyproject.toml": '[tool.ungarble]\nassume = ["a > 0"]\nstrict = true',
        "other/n.md": "$|a| = a$",
    }
    result = run_check(".", "--output-format", "json", files=files)
    assert result[0] == 0
    assert [finding["domain"] for finding in parse_findings(result)] == ["a < 0", None, "a > 0"]
    assert run_check("drafts/old.md")[0] == 1
    assert run_check(".", files={"other/more.md": r"$(1 + = 1$"})[0] == 1


@pytest.mark.slow
def test_timeout_is_undecided_and_run_continues(run_check, monkeypatch):
    if not workers.can_fork():
        pytest.skip("a spawned worker would not inherit the monkeypatch")
    original_check_job = formula.check_job

    def check_job_or_hang(job):
        while "x" in job[0]:
            pass
        return original_check_job(job)

    monkeypatch.setattr(formula, "check_job", check_job_or_hang)
    options = "--timeout", "2", "--workers", "1", "--output-format", "json"
    first, second = parse_findings(run_check("-", *options, text="$x < x + 1$ and $1 + 1 = 2$"))
    assert (first["verdict"], second["verdict"]) == ("undecided", "holds")
    assert "ran out of time" in first["reason"]


def test_check_rejects_input_over_limits(run_check, monkeypatch):
    text = f"$${'(' * 500}1{')' * 500} = 1$$ $${'1+' * 20_000}1 = 2$$ $1 = 1$"
    findings = parse_findings(run_check("-", "--output-format", "json", text=text))
    assert [finding["verdict"] for finding in findings] == ["unreadable", "unreadable", "holds"]
    monkeypatch.setattr(loader, "MAX_BYTES", 100)
    status, _, errors = run_check("-", text=text)
    assert status == 2
    assert "larger than the limit" in errors


@pytest.mark.slow
@pytest.mark.parametrize("forked", [True, False])
def test_user_function_is_registered_in_workers(run_check, monkeypatch, forked):
    monkeypatch.setattr(workers, "can_fork", lambda can=workers.can_fork: forked and can())
    files = {
        "n.md": r"$\operatorname{thrice}(x) = 3x$ and $\operatorname{thrice}(2) = 7$",
        "mine.py": "from ungarble.functions.table import Function, Spelling, register\n"
        "register(Function('thrice', 1, (Spelling('thrice'),), mpmath=lambda x: 3 * x))",
    }
    options = "--functions", "mine.py", "--workers", "1", "--output-format", "json"
    findings = parse_findings(run_check("n.md", *options, files=files))
    assert [finding["verdict"] for finding in findings] == ["holds", "wrong"]


def test_internal_error_exits_with_2_and_keeps_other_findings(run_check, monkeypatch):
    if not workers.can_fork():
        pytest.skip("a spawned worker would not inherit the monkeypatch")
    original_check_job = formula.check_job
    monkeypatch.setattr(
        formula, "check_job", lambda job: 1 / 0 if "x" in job[0] else original_check_job(job)
    )
    result = run_check("-", "--output-format", "json", text="$x = x$\n\n$1 + 1 = 2$")
    assert [finding["verdict"] for finding in parse_findings(result)] == ["holds"]
    assert result[0] == 2
    assert "<stdin>:1: internal error" in json.loads(result[1])["errors"][0]
    with pytest.raises(InternalError, match="ZeroDivisionError"):
        formula.check("x = x")


def test_unreadable_file_is_reported_and_others_are_checked(run_check):
    files = {"a.md": "\0", "b.tex": r"\input{missing} $1 + 1 = 2$", "c.html": "$1 + 1 = 3$"}
    result = run_check(".", "--output-format", "json", files=files)
    assert [finding["verdict"] for finding in parse_findings(result)] == ["holds"]
    assert result[0] == 2
    for message in ("a.md: not UTF-8", "b.tex:1: \\input", "not checked unless named: c.html"):
        assert message in result[2]


@pytest.mark.parametrize(("name", "expected_status"), [("a.md", 0), ("a.adoc", 2)])
def test_named_file_without_formulas_is_reported(run_check, name, expected_status):
    status, _, errors = run_check(name, files={name: "stem:[1 + 1 = 3]"})
    assert status == expected_status
    assert f"{name}: no formula found" in errors


def test_fix_does_not_write_converted_file(run_check, tmp_path):
    html = f"<p>$${TYPO}$$</p>"
    status, _, errors = run_check("a.html", "--fix", files={"a.html": html})
    assert (status, (tmp_path / "a.html").read_text()) == (1, html)
    assert "a.html: not patched" in errors
