"""Test that the documentation's examples run and its links resolve.

A page's ``python`` blocks share a namespace and run in a directory with the tutorial's files. In a
``console`` block, each ``ungarble`` and ``pytest`` command is run, and the lines under it must
occur in its output; ``...`` matches any text.
"""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^(`{3,})(\w*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_python_block(code, namespace, page):
    if not code.startswith(">>>"):
        exec(compile(code, f"<{page.name}>", "exec"), namespace)
        return
    example = doctest.DocTestParser().get_doctest(code, namespace, page.name, str(page), 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example, clear_globs=False).failed == 0
    namespace.update(example.globs)


def run_console_block(session):
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, *expected_lines = step.splitlines()
        arguments = shlex.split(command)
        if arguments[0] not in ("ungarble", "pytest"):
            continue
        process = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)
        output = " ".join((process.stdout + process.stderr).split())
        assert process.returncode in (0, 1), output
        for part in (part for line in expected_lines for part in line.split("...")):
            assert " ".join(part.split()) in output


@pytest.mark.slow
@each_page
def test_page_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "tutorial", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for _, language, text in FENCE.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            run_python_block(text, namespace, page)
        elif language == "console":
            run_console_block(text)


@each_page
def test_relative_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_tutorial_includes_full_derivation_source():
    source = (ROOT / "docs" / "tutorial" / "note_derivation.py").read_text(encoding="utf-8")
    assert source in (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    assert len(source.splitlines()) < 40
