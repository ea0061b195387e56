"""Test that each package imports only what docs/architecture.md allows."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import ungarble

ROOT = Path(__file__).parent.parent
ENGINE_NAMES = {f"ungarble.{name}" for name in ungarble.__all__}


def iter_imports(directory):
    """Yield ``(path, dotted name)`` for each external import under ``directory``."""
    for path in sorted((ROOT / directory).rglob("*.py")):
        depth = len(path.relative_to(ROOT).parts) - 1
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not 0 < node.level <= depth:
                module = node.module if node.level == 0 else f"ungarble.{node.module}"
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


def test_engine_does_not_import_paper_packages():
    papers = ("ungarble.derivations.", "ungarble.numeric.", "derivations.", "numeric.")
    used = [entry for entry in iter_imports("ungarble") if f"{entry[1]}.".startswith(papers)]
    # The root package only re-exports ungarble.numeric lazily, so that it needs no explicit import.
    assert used == [(ROOT / "ungarble" / "__init__.py", "ungarble.numeric")]


def test_derivations_use_only_public_names():
    from ungarble import tables

    public = {"ungarble", *ENGINE_NAMES, *(f"ungarble.tables.{name}" for name in tables.__all__)}
    ungarble_imports = [
        entry for entry in iter_imports("derivations") if entry[1].startswith("ungarble")
    ]
    assert ungarble_imports
    assert [entry for entry in ungarble_imports if entry[1] not in public] == []


def test_numeric_imports_only_numpy_and_scipy():
    for path, name in iter_imports("numeric"):
        allowed = {"numpy", "scipy", *sys.stdlib_module_names}
        if "estimator" in path.relative_to(ROOT).as_posix():
            allowed.add("sklearn")
        assert name.startswith("ungarble.runtime.") or name.partition(".")[0] in allowed, path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("ungarble.pytest_plugin", "sympy numpy mpmath flint"),
        ("ungarble.cli", "sympy numpy mpmath flint"),
        ("ungarble.numeric.misallocation", "sympy mpmath flint sklearn"),
        ("ungarble.numeric.efficiency", "sympy mpmath flint sklearn"),
        ("ungarble.commands.check", "sympy scipy matplotlib"),
    ],
)
def test_import_does_not_load_expensive_dependencies(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert set(loaded.stdout.split()) & set(heavy.split()) == set()


def test_every_public_name_loads():
    assert {"check", "verify"} <= set(dir(ungarble))
    assert all(getattr(ungarble, name) for name in dir(ungarble))


def test_pyproject_lists_every_package():
    shipped = (ROOT / "pyproject.toml").read_text()
    for directory in ("ungarble", "derivations", "numeric"):
        for marker in (ROOT / directory).rglob("__init__.py"):
            parts = marker.parent.relative_to(ROOT).parts
            assert (
                '"{}",'.format(".".join(("ungarble",) * (directory != "ungarble") + parts))
                in shipped
            )
