"""Tests of patch generation, text edits and reranking of repairs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.errors import InputError
from ungarble.findings import Finding, Repair, Span, Verdict
from ungarble.repair import rerank_repairs
from ungarble.repair.patch import build_patches
from ungarble.repair.text_edits import apply_edits, build_edit, compose_edits, normalise_edits

TEXT = "\ufeffπ:\r\n$a+b$ \x0c and $c+d$"


def build_sign_finding(text, printed, *, safe=True, file="f.md", **fields):
    start = text.index(printed)
    repair = Repair(
        latex=printed.replace("+", "-"), edits=(build_edit(1, 2, "-", "flipped sign"),), safe=safe
    )
    span = Span(start, start + len(printed))
    return Finding(
        id="x",
        verdict=Verdict.WRONG,
        file=file,
        span=span,
        printed=printed,
        repairs=(repair,),
        **fields,
    )


def test_patch_changes_only_repaired_bytes(tmp_path):
    path = tmp_path / "f.md"
    path.write_bytes(TEXT.encode())
    findings = [
        build_sign_finding(TEXT, "a+b", file=str(path), safe=False),
        build_sign_finding(TEXT, "c+d", file=str(path)),
    ]
    (patch,) = build_patches(findings, {str(path): TEXT})
    patch.write_file()
    assert path.read_bytes() == TEXT.replace("c+d", "c-d").encode()
    assert patch.repaired_findings == (findings[1],)
    with pytest.raises(InputError, match="has changed"):
        patch.write_file()


def test_diff_preserves_line_endings_and_marks_missing_newline():
    (patch,) = build_patches([build_sign_finding(TEXT, "a+b")], {"f.md": TEXT})
    assert patch.format_diff() == (
        "--- f.md\n+++ f.md\n@@ -1,2 +1,2 @@\n \ufeffπ:\r\n"
        "-$a+b$ \x0c and $c+d$\n\\ No newline at end of file\n"
        "+$a-b$ \x0c and $c+d$\n\\ No newline at end of file\n"
    )


@pytest.mark.parametrize(
    ("fields", "by_default", "with_authors"),
    [
        ({"cause": "scan"}, 1, 1),
        ({"cause": "original"}, 0, 1),
        ({"cause": "cannot tell"}, 0, 1),
        ({"cause": "scan", "transcribed": True}, 0, 0),
    ],
)
def test_patches_filter_repairs_by_cause(fields, by_default, with_authors):
    findings = [build_sign_finding(TEXT, "a+b", **fields)]
    counts = [
        len(build_patches(findings, {"f.md": TEXT}, include_author_errors=flag))
        for flag in (False, True)
    ]
    assert counts == [by_default, with_authors]


def test_patch_deduplicates_identical_edits():
    (patch,) = build_patches(
        [build_sign_finding(TEXT, "a+b"), build_sign_finding(TEXT, "a+b")], {"f.md": TEXT}
    )
    assert patch.after == TEXT.replace("a+b", "a-b")


def test_normalise_edits_separates_command_from_letter():
    text = r"\pi 2x"
    assert apply_edits(text, normalise_edits(text, [build_edit(3, 5, "", "")])) == r"\pi x"
    assert apply_edits(text, normalise_edits(text, [build_edit(4, 5, r"\mu", "")])) == r"\pi \mu x"


@given(st.data())
def test_composed_edits_equal_sequential_application(data):
    def draw_edits(text):
        offsets = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=4)))
        pairs = zip(offsets[::2], offsets[1::2], strict=False)
        return [
            build_edit(
                a, data.draw(st.sampled_from((a, b))), data.draw(st.text("XY", max_size=3)), ""
            )
            for a, b in pairs
        ]

    text = "abcdefgh"
    first = draw_edits(text)
    second = draw_edits(apply_edits(text, first))
    assert apply_edits(text, compose_edits(text, first, second)) == apply_edits(
        apply_edits(text, first), second
    )


def test_rerank_breaks_tie_by_confirmed_substitution_in_same_file():
    def build_finding(file, *repairs):
        return Finding(id="x", verdict=Verdict.WRONG, file=file, printed="u+v", repairs=repairs)

    def build_homoglyph_repair(**fields):
        return Repair(
            latex=r"\mu+v", edits=(build_edit(0, 1, r"\mu", "look-alike symbol"),), **fields
        )

    tied_repairs = (
        Repair(latex="u-v", edits=(build_edit(1, 2, "-", "flipped sign"),), cost=3.5),
        build_homoglyph_repair(cost=3.5),
    )
    safe_finding = build_finding("a.md", build_homoglyph_repair(cost=3.5, safe=True))
    *_, same_file, other_file = rerank_repairs(
        [
            safe_finding,
            safe_finding,
            build_finding("a.md", *tied_repairs),
            build_finding("b.md", *tied_repairs),
        ]
    )
    assert (same_file.repairs[0].latex, same_file.repairs[0].safe) == (r"\mu+v", True)
    assert other_file.repairs == tied_repairs
