"""HTML rendering of findings and runs for Jupyter."""

from ungarble.findings import Finding, Run
from ungarble.render import messages
from ungarble.report import html, summary
from ungarble.report.blocks import PAGE_WIDTH, Display, Heading, TextRun, typeset_math
from ungarble.report.errata import build_finding_blocks
from ungarble.report.tables import build_tables_section


def render_finding_html(finding: Finding) -> str:
    """Render ``finding`` as an HTML fragment, in the layout of a report."""
    return html.render_fragment(list(build_finding_blocks(finding)))


def render_equation_html(latex: str, label: str, finding: Finding) -> str:
    """Render the equation ``latex`` with its ``label``, above its ``finding``."""
    display = Display(typeset_math(latex, PAGE_WIDTH, display=True), label)
    return html.render_fragment([display, *build_finding_blocks(finding)])


def render_run_html(run: Run) -> str:
    """Render the counts, conclusions, non-passing findings and tables of ``run`` as HTML."""
    reportable = [
        f for f in run.findings if f.cell is None and (f.mended or not messages.is_passing(f))
    ]
    return html.render_fragment(
        [
            *([Heading(2, [TextRun(run.title)])] if run.title else []),
            *summary.build_count_table(run),
            *summary.build_conclusion_blocks(run, with_evidence=True),
            *(
                block
                for finding in messages.deduplicate_explanations(reportable)
                for block in build_finding_blocks(finding)
            ),
            *build_tables_section(run.findings, {}),
        ]
    )
