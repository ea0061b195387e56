"""Fingerprints of the files that kernels are generated from."""

import ast
import hashlib
from collections.abc import Iterable
from pathlib import Path


def collect_sibling_imports(files: Iterable[Path]) -> list[Path]:
    """Return ``files`` and the modules that they transitively import from the same directory."""
    collected = list(dict.fromkeys(files))
    for file in collected:  # a worklist, extended during iteration
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level == 1:
                modules = [node.module] if node.module else [alias.name for alias in node.names]
                paths = (file.with_name(f"{module}.py") for module in modules)
                collected += [path for path in paths if path.is_file() and path not in collected]
    return sorted(collected)


def compute_fingerprint(file: Path) -> str:
    """Return a digest of the syntax tree of ``file``.

    Formatting, comments, docstrings and claims are excluded, since they cannot affect a kernel.
    """
    digest = hashlib.sha256()
    stack: list[object] = [ast.parse(file.read_bytes())]
    while stack:
        item = stack.pop()
        if isinstance(item, list):
            stack += item
        elif not isinstance(item, ast.AST):
            digest.update(b"" if item is None else f"{item!r} ".encode())
        elif not _is_inert(item):
            digest.update(f"{type(item).__name__} ".encode())
            stack += [value for _, value in ast.iter_fields(item)]
    return digest.hexdigest()[:16]


def _is_inert(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.Constant(""):
            return True
        case ast.Expr(ast.Call(ast.Attribute(attr=method))):
            return method in ("section", "formula", "notation", "figure", "table", "identity")
    return False
