"""The output formats and the baseline that a project's CI uses."""

import json

import pytest
from typer.testing import CliRunner

from ungarble.cli import app
from ungarble.errors import InputError

TEXT = "$$1 + 1 = 2$$\n\n$$\\int_0^1 x \\, dx = \\frac{1}{3}$$\n"


@pytest.fixture
def run_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a, b.md").write_text(TEXT)
    return lambda *arguments: CliRunner().invoke(app, ["check", "--workers", "1", *arguments])


def test_concise_prints_one_line_for_each_fault(run_check):
    result = run_check("a, b.md", "--output-format", "concise")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        r"a, b.md:3: wrong: the sides differ; repair: \int_0^1 x \, dx = \frac{1}{2}"
    ]


def test_github_escapes_properties(run_check):
    (line,) = run_check("a, b.md", "--output-format", "github").stdout.splitlines()
    assert line.startswith("::error title=ungarble%3A wrong,file=a%2C b.md,line=3::the sides")


def test_sarif_locates_each_result(run_check):
    log = json.loads(run_check("a, b.md", "--output-format", "sarif").stdout)
    (result,) = log["runs"][0]["results"]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2C%20b.md"},
        "region": {"startLine": 3},
    }


def test_baseline_accepts_old_failures_at_any_line_and_no_new_one(run_check, tmp_path):
    options = ("--baseline", "accepted.json", "--output-format", "concise")
    assert run_check("a, b.md", *options, "--update-baseline").exit_code == 0
    (tmp_path / "other.md").write_text("$$2 + 2 = 5$$")
    assert run_check("other.md", *options, "--update-baseline").exit_code == 0

    (tmp_path / "a, b.md").write_text(f"A new paragraph.\n\n{TEXT}")
    assert run_check("a, b.md", "other.md", *options).exit_code == 0

    (tmp_path / "a, b.md").write_text(f"{TEXT}\n{TEXT}")
    result = run_check("a, b.md", *options)
    assert result.exit_code == 1
    assert [line.split(": ")[0] for line in result.stdout.splitlines()] == ["a, b.md:7"]


@pytest.mark.parametrize("content", ["[]", "{", '{"version": 2, "accepted": []}'])
def test_foreign_baseline_is_refused_and_kept(run_check, tmp_path, content):
    (tmp_path / "accepted.json").write_text(content)
    result = run_check("a, b.md", "--baseline", "accepted.json", "--update-baseline")
    assert isinstance(result.exception, InputError)
    assert "is not a baseline of version 1" in str(result.exception)
    assert (tmp_path / "accepted.json").read_text() == content
