import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.documents import map_edit_to_file, parse
from ungarble.errors import InputError
from ungarble.findings import Edit, Span

FORMULA = '\\frac{α}{2} =\n"𝑥" + 1'


def build_notebook(as_lines=True, **options):
    def build_cell(kind, text, **extra_fields):
        return {
            "source": text.splitlines(True) if as_lines else text,
            "cell_type": kind,
            **extra_fields,
        }

    cells = [
        build_cell("code", "'$a=b$'", outputs=[{"source": "$c=d$"}]),
        build_cell("markdown", ""),
        build_cell("markdown", "An unclosed $$ here"),
        build_cell("markdown", f"Then\n$${FORMULA}$$", metadata={"source": ["$e=f$"]}),
        build_cell("code", "%%latex\n$g=h$"),
    ]
    return json.dumps({"metadata": {"cells": [{}]}, "cells": cells}, **options)


def test_formula_line_numbers_refer_to_json_file():
    text = build_notebook(indent=1)
    first, second = parse(text, "n.ipynb").formulas
    assert (first.text, second.text) == (FORMULA, "g=h")
    assert "frac" in text.splitlines()[first.line - 1]


@given(
    st.lists(st.integers(0, len(FORMULA)), min_size=2, max_size=2).map(sorted),
    st.sampled_from(["", "\\beta", '"', "é\n"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, 1]),
)
def test_formula_edit_maps_to_valid_json_edit(span, replacement, as_lines, ascii, indent):
    text = build_notebook(as_lines, ensure_ascii=ascii, indent=indent)
    formula = parse(text, "n.ipynb").formulas[0]
    edit = Edit(span=Span(*span), replacement=replacement, rule="any")
    edit = map_edit_to_file("n.ipynb", text, formula.span, edit)
    edited_notebook = json.loads(text[: edit.span.start] + edit.replacement + text[edit.span.end :])
    expected = FORMULA[: span[0]] + replacement + FORMULA[span[1] :]
    assert "".join(edited_notebook["cells"][3]["source"]) == f"Then\n$${expected}$$"


def test_edit_in_non_notebook_file_is_only_offset():
    edit = Edit(span=Span(1, 2), replacement="\\", rule="any")
    assert map_edit_to_file("a.md", "so $a=b$", Span(4, 7), edit) == Edit(
        span=Span(5, 6), replacement="\\", rule="any"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"cells": [', "n.ipynb:2: not a notebook"),
        ("[]", "no list of cells"),
        ('{"cells": [{"source": ["a", 1]}]}', "cell 1 is not text"),
    ],
)
def test_parse_rejects_malformed_notebook(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, "n.ipynb")
