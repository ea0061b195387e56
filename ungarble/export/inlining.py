"""Inline the runtime routines that an exported module requires, under private names."""

import ast
import builtins
import inspect
import io
import tokenize
from collections.abc import Iterator
from functools import cache
from typing import Any

from ungarble.runtime import (
    arguments,
    estimates,
    high_precision,
    point,
    quadrature,
    ranges,
    restriction,
)

_RUNTIME_MODULES = (arguments, quadrature, restriction, estimates, high_precision, ranges, point)
_IMPORTS = {
    **{name: ("", name) for name in ("importlib", "itertools", "math", "operator")},
    **{
        name: ("collections.abc", name)
        for name in ("Callable", "Collection", "Iterator", "Mapping", "Sequence")
    },
    **{name: ("functools", name) for name in ("partial", "reduce")},
    **{name: ("typing", name) for name in ("Any", "TypeAlias")},
    "np": ("", "numpy as np"),
    **{name: ("numpy.typing", name) for name in ("ArrayLike", "NDArray")},
    "special": ("scipy", "special"),
}


@cache
def _get_runtime_definitions() -> dict[str, str]:
    """Return the source of each top-level runtime definition, by name."""
    sources = {}
    for module in _RUNTIME_MODULES:
        source = inspect.getsource(module)
        for node in ast.parse(source).body:
            match node:
                case (
                    ast.FunctionDef(name=name)
                    | ast.ClassDef(name=name)
                    | ast.AnnAssign(target=ast.Name(name))
                    | ast.Assign(targets=[ast.Name(name)])
                ):
                    sources[name] = "\n".join(
                        source.splitlines()[node.lineno - 1 : node.end_lineno]
                    )
    return sources


def _iterate_identifiers(source: str) -> Iterator[tokenize.TokenInfo]:
    """Yield the name tokens of ``source``, excluding attribute names."""
    previous = ""
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.NAME and previous != ".":
            yield token
        previous = token.string


def _get_referenced_names(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def _to_private_name(name: str) -> str:
    return f"_{name}" if name in _get_runtime_definitions() and name[0].islower() else name


@cache
def load_runtime_namespace() -> dict[str, Any]:
    """Return the runtime definitions, under the names that generated code uses."""
    return {
        _to_private_name(name): value
        for module in _RUNTIME_MODULES
        for name, value in vars(module).items()
        if not name.startswith("__")
    }


def get_reserved_local_names() -> set[str]:
    """Return the names that a formula's variables must not shadow."""
    return {*_get_runtime_definitions(), *map(_to_private_name, _get_runtime_definitions())}


@cache
def get_reserved_global_names() -> set[str]:
    """Return the names that an exported function must not shadow."""
    used = set().union(*map(_get_referenced_names, _get_runtime_definitions().values())) & set(
        dir(builtins)
    )
    return {
        *map(_to_private_name, _get_runtime_definitions()),
        *_IMPORTS,
        *used,
        "annotations",
        "check_domain",
    }


def privatize_runtime_names(source: str) -> str:
    """Return ``source`` with the runtime routines renamed to their private names."""
    lines = source.split("\n")
    for token in reversed(list(_iterate_identifiers(source))):
        (row, start), (_, end) = token.start, token.end
        lines[row - 1] = (
            lines[row - 1][:start] + _to_private_name(token.string) + lines[row - 1][end:]
        )
    return "\n".join(lines)


@cache
def _get_private_sources() -> dict[str, str]:
    definitions = _get_runtime_definitions().items()
    return {_to_private_name(name): privatize_runtime_names(source) for name, source in definitions}


@cache
def _get_private_references() -> dict[str, set[str]]:
    return {name: _get_referenced_names(source) for name, source in _get_private_sources().items()}


def collect_runtime_dependencies(code: str) -> tuple[list[str], list[str]]:
    """Return the imports and runtime definitions that ``code`` requires, transitively."""
    sources, references = _get_private_sources(), _get_private_references()
    required = _get_referenced_names(code)
    while added := set().union(*(references[n] for n in required & sources.keys())) - required:
        required |= added
    groups: dict[str, list[str]] = {}
    for module, name in (_IMPORTS[name] for name in _IMPORTS if name in required):
        groups.setdefault(f"from {module} import " if module else f"import {name}", []).append(name)
    imports = [
        head + ", ".join(names) if head[-1] == " " else head for head, names in groups.items()
    ]
    imports.insert(imports.index("import numpy as np"), "")
    return imports, [source for name, source in sources.items() if name in required]
