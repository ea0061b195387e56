"""Tests that each dispatch table handles an enum member, or is known to refuse it.

A new member fails here until each target has a rule for it. The ball interpreter and the NumPy
printer end in ``assert_never``, so mypy checks them.
"""

import numpy as np
import pytest
import sympy

from ungarble.balls.evaluate import evaluate_program
from ungarble.errors import CompileError
from ungarble.functions.derivatives import differentiate_term
from ungarble.ir.constants import CONSTANTS
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import BINDERS, Term, make_constant, make_variable
from ungarble.reader import latex_printer
from ungarble.reader.node_kinds import NodeKind
from ungarble.semantics import lowering
from ungarble.symbolic import to_sympy
from ungarble.symbolic.from_sympy import from_sympy

x = make_variable("x")
LEAVES = {Op.NUMBER, Op.CONSTANT, Op.VARIABLE}
COMPILER_OPS = {Op.SUB, Op.SELECT, Op.TUPLE, Op.PART, Op.TOGETHER}


def test_latex_printer_handles_every_kind():
    handled = {
        *latex_printer._PRINTERS,
        *latex_printer._TEMPLATES,
        *latex_printer._DELIMITERS,
        *latex_printer._SUFFIXES,
        *latex_printer._SIGNS,
    }
    assert set(NodeKind) - handled == {NodeKind.GROUP, NodeKind.ROW, NodeKind.UNKNOWN}


def test_lowering_handles_every_kind_with_a_value():
    sets = {"set", "shaped", "restricted", "interval", "builder", "enumeration"}
    sets |= {"setminus", "union", "intersection"}
    refused = sets | {"error", "row", "list", "unknown"} | set(lowering._REJECTION_REASONS)
    assert set(NodeKind) - set(lowering._LOWERING_RULES) == refused


def test_native_target_handles_every_straight_line_operator():
    pytest.importorskip("llvmlite")
    from ungarble.compiler.native.simd_loop import OPERATIONS

    refused = BINDERS | {Op.BRANCH, Op.TUPLE, Op.PART, Op.TOGETHER, Op.CHOICE}
    assert set(Op) - {*OPERATIONS, *LEAVES, Op.CALL} == refused


def test_sympy_conversion_refuses_other_operators_by_name():
    refused = set(Op) - {*to_sympy._OPERATIONS, *to_sympy._LOOPS, *LEAVES, Op.CALL}
    assert refused == COMPILER_OPS | {Op.CHOICE} | (BINDERS - {Op.INTEGRAL, Op.SUM, Op.PRODUCT})
    for op in refused:
        with pytest.raises(CompileError, match=f"^{op} has no counterpart"):
            to_sympy.to_sympy(Term(op, (x, x), "t"), {"x": 1})


@pytest.mark.parametrize("op", sorted(set(Op) - LEAVES))
def test_differentiation_refuses_only_compiler_operators(op):
    data = {Op.CALL: "atan2", Op.LIMIT: ("t", "+"), Op.DERIVATIVE: ("t", 1)}.get(op)
    args = (x,) * (3 if op in BINDERS else 2)
    term = Term(op, args, data or ("t" if op in BINDERS else None))
    if op in COMPILER_OPS:
        with pytest.raises(CompileError, match=f"{op} has no derivative rule"):
            differentiate_term(term, "x")
    else:
        assert differentiate_term(term, "x").free <= {"x"}


@pytest.mark.parametrize("name", CONSTANTS)
def test_constant_has_same_value_in_every_target(name):

    constant = CONSTANTS[name]
    symbolic = getattr(sympy, constant.sympy)
    assert from_sympy(symbolic) is make_constant(name)
    np.testing.assert_equal(eval(constant.numpy, {"np": np}), constant.value)
    is_boolean = isinstance(constant.value, bool)
    np.testing.assert_allclose(bool(symbolic) if is_boolean else complex(symbolic), constant.value)
    (outcome,) = evaluate_program(lower_terms([make_constant(name)], []), {}, 20)
    if np.isfinite(constant.value):
        assert complex(outcome.to_mpmath()) == pytest.approx(complex(constant.value), rel=1e-15)
