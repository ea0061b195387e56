"""Alignment maps spans from excerpts to a complete, possibly modified scan."""

from hypothesis import given
from hypothesis import strategies as st

from ungarble.documents.anchoring.alignment import Alignment, CompactText, remove_whitespace
from ungarble.findings import Span

LINES = [
    r"$$a_1 = \frac{b_1 + c}{d} - 2 k$$",
    r"$$a_2 = \frac{b_2 + c}{d} + 2 k$$",
    r"$$\frac{\partial u}{\partial v} = 0$$",
    r"$$\frac{\partial u}{\partial v} = 0$$",
    r"$$w = \int_0^1 g(z) \, dz + \sigma$$",
]
EXCERPTS = "\n\n".join(LINES)
prose = st.lists(st.sampled_from(["Hence", "we find", "\n", "so that", "17"])).map(" ".join)


def get_body_span(line_index):
    start = sum(len(line) + 2 for line in LINES[:line_index])
    return Span(start + 2, start + len(LINES[line_index]) - 2)


@given(
    fillers=st.lists(prose, min_size=5, max_size=5),
    changed=st.integers(0, 4),
    position=st.integers(0, 40),
    removed=st.integers(0, 2),
    added=st.sampled_from(["", "-", "^2", "7", r"\mu"]),
)
def test_alignment_maps_each_line_including_edits(fillers, changed, position, removed, added):
    bodies = [line[2:-2] for line in LINES]
    position = min(position, len(bodies[changed]))
    bodies[changed] = bodies[changed][:position] + added + bodies[changed][position + removed :]
    scan, starts = "", []
    for filler, body in zip(fillers, bodies, strict=True):
        scan += f"{filler}\n$$"
        starts.append(len(scan))
        scan += f"{body}$$\n"
    alignment = Alignment(EXCERPTS, CompactText(scan))
    for line_index, body in enumerate(bodies):
        span = alignment.map_span(get_body_span(line_index))
        assert remove_whitespace(scan[slice(*span)]) == remove_whitespace(body)
        assert span.start == starts[line_index] + len(body) - len(body.lstrip())


def test_alignment_finds_reordered_line():
    scan = "\n".join([LINES[4].replace("+", "-"), *LINES[:4]])
    assert Alignment(EXCERPTS, CompactText(scan)).map_span(get_body_span(4)).start == 2


def test_alignment_does_not_map_deleted_line_to_similar_line():
    assert Alignment(EXCERPTS, CompactText("\n".join(LINES[1:]))).map_span(get_body_span(0)) is None


def test_alignment_does_not_match_short_line_inside_prose():
    scan = "By (A.1) we have\n1\nC = lim Cov T / n\n"
    span = Alignment("1\nC = lim Cov T / n", CompactText(scan)).map_span(Span(0, 19))
    assert scan[slice(*span)] == "1\nC = lim Cov T / n"
