import pytest

from ungarble.documents import parse

CELLS = [["x", "y"], ["1", "0.5"], ["2", "-.25"], ["3", "1e-3"]]
TABULAR = r"""\begin{tabular}{c|p{2cm}} \toprule x & y \\ \midrule
1 & 0.5 \\[2pt] 2 & -.25 \\ \cline{1-2} 3 & 1e-3 \\ \bottomrule \end{tabular}"""
HTML = (
    "<table><tr><th>x<th>y<tr><td>1</td><td>0.5</td></tr><tr><td>2<td>-.25<tr><td>3<td>1e-3</table>"
)


def get_cell_texts(table):
    return [[cell.text for cell in row] for row in table.rows]


def format_rows(separator, border=""):
    return "\n".join(border + separator.join(row) + border for row in CELLS)


@pytest.mark.parametrize(
    "markup",
    [
        format_rows(" | ", "|").replace("\n", "\n|:--|--:|\n", 1),
        format_rows(" | ").replace("\n", "\n--- | ---\n", 1),
        format_rows("\t"),
        format_rows("   ").replace("\n", "\n---  ---\n", 1),
        f"```\n{format_rows('  ')}\n```",
        HTML,
        TABULAR,
    ],
)
@pytest.mark.parametrize(
    "template", ["**Table 2.** Halves\n\n{}\n", "Words.\n\n{}\n\nTable 2: Halves"]
)
def test_all_table_styles_parse_to_same_cells(markup, template):
    text = template.replace("{}", markup)
    (table,) = parse(text, "a.md").tables
    assert (get_cell_texts(table), table.label) == (CELLS, "Table 2")
    assert all(text[slice(*cell.span)] == cell.text for row in table.rows for cell in row)


def test_latex_tables_are_numbered_only_with_caption():
    def build_table_float(caption):
        return rf"\begin{{table}}{TABULAR}{caption}\end{{table}}"

    text = (
        build_table_float(r"\caption{A}")
        + build_table_float("")
        + build_table_float(r"\caption{B $x$}\label{t:b}")
    )
    actual = [(t.label, t.key, t.caption) for t in parse(text, "a.tex").tables]
    assert actual == [("Table 1", None, "A"), (None, None, None), ("Table 2", "t:b", "B $x$")]


@pytest.mark.parametrize(
    "markup",
    [
        '<table><tr><td rowspan="2">a</td><td colspan=2>b</td></tr><tr><td>c<td>d</table>',
        r"\begin{tabular}{ccc}\multirow{2}{*}{a}&\multicolumn{2}{c}{b}\\&c&d\end{tabular}",
    ],
)
def test_merged_cell_repeats_at_each_spanned_position(markup):
    assert get_cell_texts(parse(markup, "a.md").tables[0]) == [["a", "b", "b"], ["a", "c", "d"]]


def test_pipes_in_math_do_not_split_cells():
    (table,) = parse("| $|x|$ | a \\| b |\n|-|-|\n| $5 | $6 |").tables
    assert get_cell_texts(table) == [["$|x|$", r"a \| b"], ["$5", "$6"]]


@pytest.mark.parametrize(
    "text", ["Table 1: A\n\n{0}\n\nTable 2: B\n\n{0}", "{0}\n\nTable 1: A\n\n{0}\n\nTable 2: B"]
)
def test_each_caption_is_assigned_to_one_table(text):
    assert [t.label for t in parse(text.format(HTML)).tables] == ["Table 1", "Table 2"]


def test_table_reference_in_prose_is_not_parsed_as_caption():
    assert parse(f"Table 3 shows more.\n\n{HTML}").tables[0].label is None


def test_subheading_does_not_terminate_space_separated_table():
    text = (
        "case  mean\n(i) n = 5\nmodel a  1.5\nmodel b  . 5\n(ii) n = 9\nmodel a  2.5\nmodel b  3.5"
    )
    assert get_cell_texts(parse(text).tables[0])[-2:] == [["model a", "2.5"], ["model b", "3.5"]]
    assert len(parse(text).tables) == 1


def test_lists_and_matrices_are_not_parsed_as_tables():
    text = (
        "1. 10\n2. 20\n3. 30\n\n$$\\begin{array}{cc}\n1 & 2 \\\\\n3 & 4 \\\\\n5 & 6\\end{array}$$"
    )
    assert parse(text).tables == ()
