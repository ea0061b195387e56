"""Deterministic PDF and SVG rendering of a derivation's plots, in the report's font."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

FIGURE_SIZE_INCHES = (6.3, 3.0)
MAX_HEIGHT_INCHES = 8.0

# The Okabe-Ito palette, which is distinguishable under common colour vision deficiencies.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_STYLE = {
    "font.family": "STIXGeneral",
    "font.size": 9.5,
    "mathtext.fontset": "stix",
    "axes.prop_cycle": cycler(color=_COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "svg.hashsalt": "ungarble",
}


def render_plot(draw: Callable[[Any], None]) -> tuple[bytes, bytes]:
    """Call ``draw`` on a new figure, and return the figure as PDF and as SVG."""
    pdf, svg = BytesIO(), BytesIO()
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=FIGURE_SIZE_INCHES, layout="constrained")
        draw(figure)
        # The page includes the figure at this width, so its font size matches the body text.
        figure.set_size_inches(
            FIGURE_SIZE_INCHES[0], min(figure.get_figheight(), MAX_HEIGHT_INCHES)
        )
        empty_metadata = {"Creator": None, "Producer": None, "CreationDate": None}
        figure.savefig(pdf, format="pdf", metadata=empty_metadata)
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return pdf.getvalue(), svg.getvalue()
