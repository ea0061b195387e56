"""Render a box of a page as an image."""

import pypdfium2 as pdfium
from PIL.Image import Image

from ungarble.findings import Box

_MAX_SIDE_PIXELS = 4_000


def render_crop(page: pdfium.PdfPage, box: Box, *, dpi: float, margin: float = 2) -> Image | None:
    """Render ``box`` and ``margin`` points around it. Return None if it is off the ``page``."""
    width, height = page.get_size()
    left, top, right, bottom = (
        max(0.0, edge - margin)
        for edge in (box.left, box.top, width - box.right, height - box.bottom)
    )
    sides = width - left - right, height - top - bottom
    scale = min(dpi / 72, _MAX_SIDE_PIXELS / max(1.0, *sides))
    if min(sides) * scale < 3:
        return None
    image: Image = page.render(scale, crop=(left, bottom, right, top), draw_annots=False).to_pil()
    return image
