"""Generate the kernels of ``ungarble.numeric``.

Usage: ``python -m ungarble.export.kernels [PAPER]...``. Each derivation declares ``KERNELS`` in its
``kernels`` module. Requires ruff.
"""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from textwrap import fill

from ungarble.compiler.python.namespace import ROUTINES
from ungarble.compiler.python.printer import NameAllocator, format_tuple, indent_lines
from ungarble.derivation.cases import ChoiceAssignment, iterate_cases
from ungarble.derivation.loader import get_installed_derivations, load_derivation
from ungarble.derivation.model import Model
from ungarble.errors import CompileError
from ungarble.export.fingerprints import collect_sibling_imports, compute_fingerprint
from ungarble.export.formulas import QuantityResolver, generate_statements, get_required_imports
from ungarble.export.kernel_spec import Kernel
from ungarble.files import write_atomically
from ungarble.ir.terms import Term, get_entries


def find_kernel_papers() -> list[str]:
    """Return the names of the installed derivations that declare kernels."""
    return [
        name
        for name, module in get_installed_derivations().items()
        if find_spec(f"{module}.kernels")
    ]


def load_kernels(paper: str) -> Sequence[Kernel]:
    kernels: Sequence[Kernel] = import_module(
        f"{get_installed_derivations()[paper]}.kernels"
    ).KERNELS
    return kernels


def get_output_path(paper: str) -> Path:
    package_file = Path(str(import_module("ungarble.numeric").__file__))
    return package_file.with_name(f"_{paper.replace('-', '_')}_kernels.py")


def get_variable_names(kernel: Kernel) -> dict[str, str]:
    """Map each variable of ``kernel`` to its Python name."""
    return {argument.name: name for name, argument in kernel.arguments.items()}


def generate_module_source(paper: str) -> str:
    """Generate the unformatted source of the kernel module for ``paper``."""
    model = load_derivation(paper).model
    declaration_file = Path(
        str(import_module(f"{get_installed_derivations()[paper]}.kernels").__file__)
    )
    files = {declaration_file}
    body = "\n".join(
        line for k in load_kernels(paper) for line in _generate_kernel_functions(model, k, files)
    )
    routines = sorted(name for name in ROUTINES if f"{name}(" in body)
    sources = collect_sibling_imports(
        file for file in files if file.parent == declaration_file.parent
    )
    header = [
        f'"""Generated from the derivation {paper}: do not edit.',
        "",
        f"To write it again: python -m ungarble.export.kernels {paper}",
        '"""',
        "",
        *get_required_imports(body),
        "",
        "from ungarble.runtime.arguments import Block",
        *([f"from ungarble.runtime.quadrature import {', '.join(routines)}"] if routines else []),
        "",
        f"SOURCES = { {file.name: compute_fingerprint(file) for file in sources} }",
    ]
    return "\n".join([*header, body, ""])


def _generate_kernel_functions(model: Model, kernel: Kernel, files: set[Path]) -> Iterator[str]:
    """Yield the source lines of ``kernel``, adding its quantities' source files to ``files``."""

    def generate_body(case: ChoiceAssignment) -> tuple[str, ...]:
        resolver = QuantityResolver(model, case, get_variable_names(kernel), kernel.stable)
        values = [resolver.lower_source(output) for output in kernel.outputs.values()]
        rule = [
            term for part in kernel.rule or () for term in get_entries(resolver.lower_source(part))
        ]
        labels = resolver.get_labels()
        labels |= {v: n for n, v in zip(kernel.outputs, values, strict=True) if isinstance(v, Term)}
        files.update(Path(quantity.origin.file) for quantity in resolver.used)
        try:
            return tuple(
                generate_statements(
                    values,
                    get_variable_names(kernel),
                    labels,
                    NameAllocator(kernel.arguments),
                    rule,
                )
            )
        except CompileError as error:
            raise CompileError(f"kernel {kernel.name}, {dict(case)}: {error}") from None

    cases = list(iterate_cases(generate_body, {**model.choices, **kernel.cases}, {}))
    parameters = ", ".join(f"{name}: Block" for name in kernel.arguments)
    result = f"tuple[{', '.join('Block' for _ in kernel.outputs)}]"
    summary = fill(
        f'"""Gives {", ".join(kernel.outputs)}."""',
        96,
        initial_indent="    ",
        subsequent_indent="    ",
    )
    choices = [name for name in model.choices if any(name in case for case, _ in cases)]
    if not choices:
        yield from (
            f"def {kernel.name}({parameters}) -> {result}:",
            summary,
            *indent_lines(cases[0][1]),
        )
        return
    keywords = ", ".join(
        f"{name}: {type(next(iter(model.choices[name]))).__name__}" for name in choices
    )
    yield from (f"def {kernel.name}({parameters}, *, {keywords}) -> {result}:", summary)
    functions: dict[tuple[str, ...], str] = {}
    names = NameAllocator()
    for case, lines in cases:
        assigned_choices = [name for name in choices if name in case]
        if lines not in functions:
            functions[lines] = names.allocate_name(
                "_".join(["", kernel.name, *(str(case[n]) for n in assigned_choices)])
            )
        test = " and ".join(f"{name} == {case[name]!r}" for name in assigned_choices)
        yield from indent_lines(
            [f"if {test}:", f"    return {functions[lines]}({', '.join(kernel.arguments)})"]
        )
    yield f'    raise ValueError(f"no such case: {{{format_tuple(choices)}}}")'
    for lines, name in functions.items():
        yield from (f"def {name}({parameters}) -> {result}:", *indent_lines(lines))


def main(paper_names: Sequence[str]) -> None:
    for paper in paper_names or find_kernel_papers():
        file = get_output_path(paper)
        formatted = subprocess.run(
            [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(file)],
            input=generate_module_source(paper).encode(),
            stdout=subprocess.PIPE,
            check=True,
        )
        write_atomically(file, formatted.stdout)
        print(f"wrote {file}")


if __name__ == "__main__":
    main(sys.argv[1:])
