import math
from fractions import Fraction

import pytest
import sympy

import ungarble
from ungarble import Derivation, Estimate, Verdict
from ungarble.errors import DerivationError
from ungarble.tables import Keys, Layout, Variant, record_errata

SQUARES = """Table 1. Reciprocal squares

| $x$ | value |
|---|---|
| 0.5 | 4.000 |
| 1.5 | 0.444 |
| 2.5 | 0.160 |
| 3.5 | 0.082 |
"""


class TableDerivation:
    """A derivation with the symbols x and y, whose document is ``text``."""

    def __init__(self, directory, text):
        self.directory = directory
        (directory / "scan.md").write_text(text, encoding="utf-8")
        self.paper = Derivation(directory / "scan.md")
        self.x, self.y = self.paper.symbol("x", "x > 0"), self.paper.symbol("y", "y > 0")

    def verify_cells(self, other_scan=None):
        document = None
        if other_scan is not None:
            document = self.directory / "other.md"
            document.write_text(other_scan, encoding="utf-8", newline="")
        return list(ungarble.verify(self.paper, document=document, workers=1).findings)

    def get_failing_texts(self, other_scan=None):
        return [cell.printed for cell in self.verify_cells(other_scan) if cell.fails]


@pytest.fixture
def example_factory(tmp_path):
    return lambda text: TableDerivation(tmp_path, text)


@pytest.fixture
def squares_factory(example_factory):
    def declare_table(text=SQUARES, **options):
        example = example_factory(text)
        example.paper.table("Table 1", 1 / example.x**2, rows=example.x, **options)
        return example

    return declare_table


def format_verdicts(cells):
    return "".join(cell.verdict[0] for cell in cells)


def test_table_claim_returns_one_finding_per_cell(squares_factory):
    text = SQUARES.replace("0.444", "0444")
    cells = squares_factory(text).verify_cells()
    assert format_verdicts(cells) == "hwhh"
    cell = cells[1]
    assert (cell.id, cell.kind, cell.line) == (r"Table 1 [x=1.5; \text{value}]", "cell", 6)
    assert (text[slice(*cell.span)], cell.value) == ("0444", "0.444444")
    assert (cell.witness.point, cell.repairs[0].latex) == ({"x": "1.5"}, "0.444")


def test_table_reads_row_and_column_keys(example_factory):
    example = example_factory(
        "Table 1\n\nx 1 2 4\n1/2 0.500 0.250 0.125\n3 3.000 1.500 0.740\n5 5 2.5 1.25"
    )
    example.paper.table("Table 1", example.x / example.y, rows=example.x, columns=example.y)
    assert format_verdicts(example.verify_cells()) == "hhhhhwhhh"


@pytest.mark.parametrize("by_heading", [False, True])
def test_table_accepts_per_column_values_and_repeated_keys(example_factory, by_heading):
    example = example_factory(
        "Table 1\n\n|x|y|Sum|note|$xy$|\n|-|-|-|-|-|\n|1|2|3|a|2|\n||3|4|b|–|\n|2|3|5|c|7|"
    )
    x, y = example.x, example.y
    value = {"sum": x + y, "xy": x * y} if by_heading else [x + y, None, x * y]
    example.paper.table("Table 1", value, rows=(x, y))
    assert format_verdicts(example.verify_cells()) == "hhhhw"


def test_table_accepts_per_row_values_with_fixed_symbols(example_factory):
    example = example_factory(
        "Table 1\n\n|n|$x=1$|$x=\\pi$|$\\infty$|\n|-|-|-|-|\n"
        "|a|0.091|0.031|0.000|\n|b|$1/2$|$\\frac{1}{1+\\pi}$|0|"
    )
    x, y = example.x, example.y
    example.paper.table("Table 1", [y / (x + y), 1 / (1 + x)], columns=x, at={y: 0.1})
    assert format_verdicts(example.verify_cells()) == "hhhhhh"


def test_table_accepts_choice_as_key(example_factory):
    example = example_factory("Table 1\n\n|x|Square|Cube|\n|-|-|-|\n|2|4|8|\n|3|9|28|")
    example.paper.choice("shape", ["square", "cube"])
    power = {"square": 2, "cube": 3}
    example.paper.table(
        "Table 1", lambda shape: example.x ** power[shape], rows=example.x, columns="shape"
    )
    assert format_verdicts(example.verify_cells()) == "hhhw"


def test_cell_function_may_return_number_or_estimate(example_factory):
    example = example_factory("Table 1\n\n|x|a|b|\n|-|-|-|\n|1|2.718|1.02|\n|2|7.389|2.20|")
    columns = [lambda at: math.exp(at[example.x]), lambda at: Estimate(float(at[example.x]), 0.01)]
    example.paper.table("Table 1", columns, rows=example.x)
    assert format_verdicts(example.verify_cells()) == "hhhw"


def test_table_evaluates_integral_to_last_digit(example_factory):
    example = example_factory("Table 1\n\n|x|erf|\n|-|-|\n|0.5|0.5204998778|\n|1|0.8427007930|")
    integral = sympy.Integral(sympy.exp(-(example.y**2)), (example.y, 0, example.x))
    example.paper.table("Table 1", 2 * integral / sympy.sqrt(sympy.pi), rows=example.x)
    assert [cell.cell.judgement for cell in example.verify_cells()] == ["right", "last digit"]


@pytest.mark.parametrize("offset", [0, 10**17])
def test_integral_batch_is_accurate_despite_float64_cancellation(example_factory, offset):
    rows = "".join(f"|{n / 8}|{math.atan(n / 8) + (n == 9) / 100:.4f}|\n" for n in range(1, 25))
    example = example_factory(f"Table 1\n\n|x|atan|\n|-|-|\n{rows}")
    integral = sympy.Integral(1 / (1 + example.y**2), (example.y, 0, example.x))
    large = offset * example.x
    example.paper.table(
        "Table 1", sympy.Abs(integral + large, evaluate=False) - large, rows=example.x
    )
    assert format_verdicts(example.verify_cells()) == "h" * 8 + "w" + "h" * 15


def test_cell_without_real_value_is_undecided(example_factory):
    example = example_factory(SQUARES)
    example.paper.table("Table 1", sympy.sqrt(example.x - 1), rows=example.x)
    assert example.verify_cells()[0].verdict is Verdict.UNDECIDED


def test_cell_matching_variant_still_fails(example_factory):
    example = example_factory(SQUARES)
    variants = [Variant("no power", 1 / example.x), Variant("y = 2", at={example.y: 2})]
    example.paper.table(
        "Table 1", example.x**-example.y, rows=example.x, at={example.y: 3}, variants=variants
    )
    assert {(cell.cell.variant, cell.fails) for cell in example.verify_cells()} == {("y = 2", True)}


def test_shifted_rows_set_placed_by_value(squares_factory):
    swapped = SQUARES.replace("0.444", "@").replace("0.160", "0.444").replace("@", "0.160")
    cells = squares_factory(swapped).verify_cells()
    assert [cell.cell.placed_by_value for cell in cells] == [False, True, True, False]
    assert {cell.damage for cell in cells[1:3]} == {("slipped row",)}
    assert [cell.repairs[0].latex for cell in cells[1:3]] == ["0.444", "0.160"]


@pytest.mark.parametrize("key", ["15", "l.5"])
def test_garbled_key_is_repaired_instead_of_cells(squares_factory, key):
    cells = squares_factory(SQUARES.replace("1.5", key)).verify_cells()
    assert [(c.printed, c.repairs[0].latex) for c in cells if c.is_fault] == [(key, "1.5")]
    assert [cell.printed for cell in cells if cell.cell.placed_by_value] == [key, "0.444"]


def test_totals_row_is_skipped(squares_factory):
    assert format_verdicts(squares_factory(SQUARES + "| Total | 4.686 |").verify_cells()) == "hhhhs"


def test_unparsable_key_makes_cell_unreadable(squares_factory):
    cell = squares_factory(SQUARES.replace("1.5", "??")).verify_cells()[1]
    assert (cell.verdict, cell.reason) == ("unreadable", "its row key '??' is no value of x")


@pytest.mark.slow
@pytest.mark.parametrize("in_file", [False, True])
def test_erratum_applies_only_to_recorded_text(squares_factory, tmp_path, in_file):
    text = SQUARES.replace("0.444", "0444").replace("0.160", "0161")
    errata = tmp_path / "errata.txt" if in_file else {"0444": "scan", "0161": "original"}
    example = squares_factory(text, errata=errata)
    if in_file:
        assert record_errata(example.paper) == [errata]
    assert (
        example.get_failing_texts() == example.get_failing_texts("Another scan.\n\n" + text) == []
    )
    assert example.get_failing_texts(text.replace("0444", "044")) == ["044"]
    assert example.get_failing_texts(text.replace("0.082", "0082")) == ["0082"]
    restored = example.verify_cells(text.replace("0444", "0.444").replace("0161", "0.161"))
    assert [(c.mended, c.expected, c.fails) for c in restored[1:3]] == [
        (True, False, False),
        (False, True, False),
    ]


def test_erratum_on_correct_cell_fails(squares_factory):
    assert squares_factory(errata={"0.444": "scan"}).get_failing_texts() == ["0.444"]


def test_recorded_erratum_fails_after_derivation_changes(
    example_factory, squares_factory, tmp_path
):
    text, errata = SQUARES.replace("0.444", "0444"), tmp_path / "errata.txt"
    record_errata(squares_factory(text, errata=errata).paper)
    example = example_factory(text)
    example.paper.table("Table 1", 1 / example.x**3, rows=example.x, errata=errata)
    assert "0444" in example.get_failing_texts()


def test_table_claim_handles_missing_row_caption_or_table(squares_factory):
    example = squares_factory()
    assert format_verdicts(example.verify_cells(SQUARES.partition("\n")[2])) == "hhhh"
    assert format_verdicts(example.verify_cells(SQUARES.replace("| 1.5 | 0.444 |\n", ""))) == "hhhu"
    assert format_verdicts(example.verify_cells("Nothing.")) == "u"


SKEWED = """2. Products

\ty = l\ty =
\t(i) x\t
1\t1.50\t2.50
\t3.00\t2 5O
2\t\t5.00
3\t4.50\t7.50 10.00
4\t600\t
"""


@pytest.fixture
def skewed_factory(example_factory):
    def declare_table(stray=("3.00 [2 5O]",)):
        example = example_factory(SKEWED)
        rows, columns = [Keys(example.x, [1, 2, 3, 4])], [Keys(example.y, ["1.5", "2.5"])]
        layout = Layout(rows=rows, columns=columns, stray=stray)
        example.paper.table("Table 2", example.x * example.y, layout=layout, errata={"600": "scan"})
        return example

    return declare_table


def test_layout_assigns_cells_by_order(skewed_factory):
    cells = skewed_factory().verify_cells()
    assert " ".join(c.printed for c in cells) == "1.50 2.50 3.00 5.00 4.50 7.50 600 10.00"
    assert [cell.printed for cell in cells if "slipped row" in cell.damage] == ["3.00", "10.00"]
    assert not any(cell.fails or cell.cell.placed_by_value for cell in cells)


def test_column_with_extra_number_is_unreadable(skewed_factory):
    cells = skewed_factory(stray=()).verify_cells()
    assert format_verdicts(cells[1::2]) == "uuuu"
    assert "has 5 numbers where the layout has 4" in cells[1].reason


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("\n", "\r\n", []),
        ("3.00", "3.80", ["3.80"]),
        ("2 5O", "2.5", []),
        ("5.00", "", [None]),
        ("7.50 10.00", "10.00 7.50", ["10.00", "7.50"]),
    ],
)
def test_layout_maps_cells_to_other_scan(skewed_factory, old, new, failing):
    assert skewed_factory().get_failing_texts(SKEWED.replace(old, new)) == failing


def test_layout_accepts_scan_without_stray_excerpts(skewed_factory):
    rows = "".join(f"|{x}|{x * 1.5:.2f}|{x * 2.5:.2f}|\n" for x in range(1, 5))
    cells = skewed_factory().verify_cells(f"Table 2\n\n|x|a|b|\n|-|-|-|\n{rows}")
    assert (format_verdicts(cells), {cell.damage for cell in cells}) == ("h" * 8, {()})


def test_layout_reads_panels_with_omitted_repeated_keys(example_factory):
    example = example_factory("Table 1\n1 1 100 2 400\n2 200 3 1 300\n2 1 200 2 600\n")
    rows = [Keys(example.x, [1, 2, 3]), Keys(example.y, [1, 2])]
    layout = Layout(rows=rows, columns=[["xy"]], panels=[3, 3])
    example.paper.table("Table 1", example.x * example.y, layout=layout, decimals=2)
    recovered = [Fraction(cell.cell.recovered) for cell in example.verify_cells()]
    assert recovered == [1, 2, 2, 4, 3, 6]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x, y: (x, {}), "specify the key symbols"),
        (lambda x, y: (x * y, {"rows": x}), "no key gives y a value"),
        (lambda x, y: ([x, x], {"rows": x}), "has 1 columns? of values"),
        (lambda x, y: ({"mean": x}, {"rows": x}), "no heading 'mean'"),
        (lambda x, y: (x, {"rows": "model"}), "neither a declared symbol nor a choice"),
        (lambda x, y: (x, {"rows": (x, y)}), "no cells to the right"),
        (lambda x, y: (x, {"rows": x, "at": {y: "many"}}), "invalid for y"),
        (lambda x, y: (x, {"rows": x, "errata": {"4.000": "me"}}), "needs one of"),
        (lambda x, y: (x, {"rows": x, "errata": "absent.txt"}), "record_errata writes it"),
        (lambda x, y: ([None], {"rows": x}), "no cells to check"),
    ],
)
def test_invalid_table_claim_reports_call_site(example_factory, arguments, message):
    example = example_factory(SQUARES)
    value, options = arguments(example.x, example.y)
    with pytest.raises(DerivationError, match=rf"test_table_claims.py:\d+: .*{message}"):
        example.paper.table("Table 1", value, **options)
        example.verify_cells()
