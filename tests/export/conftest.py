"""Runners that compile and call generated code in each language."""

import ctypes
import math
import subprocess
from runpy import run_path

import numpy as np
import pytest

from ungarble.export.generation import TARGETS

C_FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-O1", "-shared", "-fPIC"]


def run_c(path, calls):
    library_path = path.with_suffix(".so")
    subprocess.run(["gcc", *C_FLAGS, path, "-o", library_path, "-lm"], check=True)
    library = ctypes.CDLL(str(library_path))
    for name, arguments, choices, shape in calls:
        function, result = getattr(library, name), np.empty(shape)
        function.restype = ctypes.c_double
        operands = [
            np.ascontiguousarray(x, float).ctypes if np.ndim(x) else ctypes.c_double(x)
            for x in arguments
        ]
        options = [option.encode() for option in choices.values()]
        value = function(*operands, *options, *([result.ctypes] if shape else []))
        yield result if shape else value


def format_r_value(value):
    entries = ", ".join(repr(float(x)) for x in np.ravel(value, order="F"))
    sizes = ", ".join(map(str, np.shape(value)))
    return f"array(c({entries}), c({sizes}))" if np.ndim(value) > 1 else f"c({entries})"


def run_r(path, calls):
    lines = ["options(warn = 2)", f'source("{path.name}")']
    for name, arguments, choices, _ in calls:
        operands = [*map(format_r_value, arguments), *(f'{k} = "{v}"' for k, v in choices.items())]
        lines += [
            f"value <- tryCatch({name}({', '.join(operands)}), error = function(e) {{",
            '    if (grepl("required|must", conditionMessage(e))) NaN else stop(e) })',
            'cat(sprintf("%.17g", as.numeric(value)), "\\n")',
        ]
    (path.parent / "main.R").write_text("\n".join(lines))
    command = ["Rscript", "--default-packages=NULL", "main.R"]
    output = subprocess.check_output(command, cwd=path.parent, text=True)
    for line, (*_, shape) in zip(output.splitlines(), calls, strict=True):
        values = [float(word.replace("NA", "nan")) for word in line.split()]
        yield np.reshape(values, shape, order="F") if len(values) == math.prod(shape) else np.nan


def run_python(path, calls):
    module = run_path(str(path))
    for name, arguments, choices, _ in calls:
        try:
            yield np.asarray(module[name](*arguments, **choices))
        except ValueError as error:
            assert "required" in str(error) or "must" in str(error)
            yield np.nan


@pytest.fixture(params=["numpy", "c", "r", "jax", pytest.param("torch", marks=pytest.mark.torch)])
def language(request):
    if request.param == "jax":
        pytest.importorskip("jax").config.update("jax_enable_x64", True)
    return request.param


@pytest.fixture
def run_source(tmp_path):
    """Return a function that runs ``calls``: tuples of name, arguments, choices, result shape."""

    def run_source(source, language, calls):
        path = tmp_path / f"generated{TARGETS[language].suffix}"
        path.write_text(source, "utf-8")
        return list({"c": run_c, "r": run_r}.get(language, run_python)(path, calls))

    return run_source
