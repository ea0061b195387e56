"""Bind the parameters of a user's function to the symbols of an equation."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ungarble.derivation.quantity import to_python_identifier
from ungarble.equations.equation import Arguments, Equation
from ungarble.equations.source import Resolution
from ungarble.errors import InputError
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.testing.operands import has_unnamed_parameters

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def bind_parameters(
    function: Callable[..., Any], equation: Equation, args: Arguments
) -> tuple[Callable[..., Any], Resolution]:
    """Return ``function`` with positional parameters, and the equation resolved down to them."""
    if not callable(function):
        raise InputError(f"function must be callable, not {type(function).__name__}")
    parameters = _list_parameters(function)
    if args is not None:
        resolution = equation.resolve(args)
        _require_parameter_count(function, parameters, len(resolution.parameters))
        return function, resolution
    default = equation.resolve()
    if parameters is None or has_unnamed_parameters(function):
        if len(default.parameters) > 1:
            names = ", ".join(parameter.name for parameter in default.parameters)
            raise InputError(f"the function's parameters have no names: give {names} as args")
        _require_parameter_count(function, parameters, len(default.parameters))
        return function, default
    symbols = {
        parameter.name: symbol
        for parameter in parameters
        if (symbol := _find_symbol(parameter, default)) is not None
    }
    try:
        resolution = equation.resolve(list(symbols.values()))
    except InputError as error:
        raise InputError(f"with args={list(symbols.values())} from the function: {error}") from None
    return lambda *values: function(**dict(zip(symbols, values, strict=True))), resolution


def _list_parameters(function: Callable[..., Any]) -> list[inspect.Parameter] | None:
    """Return the parameters of ``function``, or None if it does not declare them."""
    if isinstance(function, np.ufunc):
        return None
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except TypeError, ValueError:
        return None
    if any(parameter.kind is inspect.Parameter.VAR_POSITIONAL for parameter in parameters):
        return None
    return [parameter for parameter in parameters if parameter.kind not in _VARIADIC]


def _require_parameter_count(
    function: Callable[..., Any], parameters: Sequence[inspect.Parameter] | None, count: int
) -> None:
    if isinstance(function, np.ufunc):
        accepted = range(function.nin, function.nin + 1)  # a further argument would be its output
    elif parameters is None:
        return
    else:
        positional = [p for p in parameters if p.kind is not p.KEYWORD_ONLY]
        accepted = range(sum(p.default is p.empty for p in parameters), len(positional) + 1)
    if count not in accepted:
        raise InputError(f"the function takes {accepted.start} arguments, but {count} are bound")


def _find_symbol(parameter: inspect.Parameter, resolution: Resolution) -> str | None:
    """Return the symbol that ``parameter`` names; None leaves the parameter at its default."""
    key = parameter.name.replace("_", "")
    matches = [
        name for name in resolution.symbols if key in map(_remove_underscores, _spell_symbol(name))
    ]
    nodes = (node for statement in resolution.statements for node in walk_tree(statement.right))
    if not matches and any(n.kind == NodeKind.CONSTANT and n.text == key for n in nodes):
        matches = [key]  # a letter that would otherwise be a constant, such as e
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"the parameter {parameter.name} matches {' and '.join(matches)}: give args"
        )
    if parameter.default is not parameter.empty:
        return None
    names = ", ".join(symbol.name for symbol in resolution.parameters) or "no variable"
    raise InputError(
        f"the parameter {parameter.name} matches no symbol of the equation, which has {names}: "
        "give the symbols in the function's order as args"
    )


def _spell_symbol(name: str) -> list[str]:
    r"""Return the identifiers for ``name``: both hat_x and x_hat for ``\hat{x}``."""
    identifier = to_python_identifier(name.replace(r"\vec", "").replace(r"\var", "\\"))
    accent, _, rest = identifier.partition("_")
    is_accent = accent in ("hat", "bar", "tilde", "dot", "ddot")
    return [identifier, to_python_identifier(name), *[f"{rest}_{accent}"] * is_accent]


def _remove_underscores(identifier: str) -> str:
    return identifier.replace("_", "")
