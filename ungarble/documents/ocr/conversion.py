"""Convert page images to Markdown. Each formula keeps its crop, so that it can be read again."""

import warnings
from collections.abc import Iterator
from functools import partial
from io import BytesIO

from PIL import Image, ImageOps, ImageSequence

from ungarble.documents.conversion import UNRECOGNIZED_LAYOUT, Conversion, MarkdownBuilder
from ungarble.documents.ocr.cache import encode_png
from ungarble.documents.ocr.layout import Block, BlockKind, InlineFormula, segment_page
from ungarble.documents.ocr.page_image import EM, PageImage, Rectangle, normalize_page
from ungarble.documents.ocr.recognizer import add_readings
from ungarble.documents.ocr.requirements import find_missing_requirement
from ungarble.documents.ocr.tesseract import recognize_words
from ungarble.documents.pdf.markdown_writer import escape_text
from ungarble.documents.scanned_formula import ScannedFormula
from ungarble.errors import InputError

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")
_CROP_MARGIN = 2  # pixels, for the faint edges of glyphs


def convert_image(data: bytes, name: str) -> Conversion:
    """Convert the image file in ``data``. Each frame of a TIFF file is a page."""
    if advice := find_missing_requirement():
        raise InputError(f"{name}: an image has no text layer. {advice}")
    builder = MarkdownBuilder()
    for number, image in enumerate(_decode_frames(data, name), 1):
        builder.append_text("\n\n" * (number > 1))
        write_page(builder, normalize_page(image), number)
    builder.append_text("\n")
    return read_new_formulas(builder.build_conversion())


def read_new_formulas(conversion: Conversion) -> Conversion:
    """Return ``conversion`` with the first reading of each formula that ``write_page`` wrote."""
    return add_readings(conversion, range(len(conversion.origins)))


def _decode_frames(data: bytes, name: str) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            file = Image.open(BytesIO(data), formats=_FORMATS)
        for frame in ImageSequence.Iterator(file) if file.format == "TIFF" else [file]:
            yield _convert_to_grayscale(ImageOps.exif_transpose(frame))
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        limit = f"{Image.MAX_IMAGE_PIXELS:,} pixels"
        raise InputError(f"{name}: the image is over the limit of {limit}") from None
    except OSError, ValueError, SyntaxError:
        formats = ", ".join(_FORMATS)
        raise InputError(f"{name}: the image is damaged, or is none of {formats}") from None


def _convert_to_grayscale(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        return image.convert("I").point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L")


def write_page(builder: MarkdownBuilder, page: PageImage, number: int) -> None:
    """Append page ``number`` to ``builder``, with a placeholder for each formula."""
    previous = None
    for block in segment_page(page.ink, partial(recognize_words, page.image)):
        if previous:
            builder.append_text("\n\n" if _starts_paragraph(previous, block) else "\n")
        if block.kind is BlockKind.FIGURE:
            builder.append_text("<!-- a figure or a ruled table, which was not read -->")
        elif block.kind is BlockKind.DISPLAY:
            _write_display(builder, page, number, block)
        else:
            builder.append_text("## " * (block.kind is BlockKind.HEADING))
            _write_line(builder, page, number, block)
        previous = block


def _starts_paragraph(previous: Block, block: Block) -> bool:
    if {BlockKind.FIGURE, BlockKind.HEADING} & {previous.kind, block.kind}:
        return True
    if block.kind is BlockKind.DISPLAY:
        return False
    indent = block.bounds.left - block.column.left
    if previous.kind is BlockKind.DISPLAY:
        return indent > 0.7 * EM
    previous_indent = previous.bounds.left - previous.column.left
    return indent > previous_indent + 0.7 * EM or block.bounds.top - previous.bounds.bottom > EM


def _write_display(builder: MarkdownBuilder, page: PageImage, number: int, block: Block) -> None:
    builder.append_text("$$\n")
    _write_formula(builder, page, number, block.bounds, [bounds for _, bounds in block.numbers])
    if len(block.numbers) == 1:
        builder.append_text(rf" \tag{{{block.numbers[0][0]}}}")
    builder.append_text("\n$$")


def _write_line(builder: MarkdownBuilder, page: PageImage, number: int, block: Block) -> None:
    for index, item in enumerate(block.items):
        builder.append_text(" " * (index > 0))
        if isinstance(item, InlineFormula):
            builder.append_text("$")
            _write_formula(builder, page, number, item.bounds, [])
            builder.append_text("$")
        else:
            builder.append_text(escape_text(item.text).replace(">", "&gt;"))


def _write_formula(
    builder: MarkdownBuilder,
    page: PageImage,
    number: int,
    bounds: Rectangle,
    excluded: list[Rectangle],
) -> None:
    """Append the placeholder of the formula in ``bounds``, without the ``excluded`` parts."""
    ink = page.ink[bounds.slices].copy()
    for part in excluded:
        ink[part.shift(-bounds.left, -bounds.top).slices] = False
    left, top, right, bottom = Image.fromarray(ink).getbbox() or (0, 0, 1, 1)
    bounds = Rectangle(left, top, right, bottom).shift(bounds.left, bounds.top)
    area = bounds.expand(_CROP_MARGIN).clip(*page.image.size)
    crop = page.image.crop(area)
    for part in excluded:
        crop.paste(255, part.expand(_CROP_MARGIN).shift(-area.left, -area.top))
    scan = ScannedFormula(png=encode_png(crop))
    builder.append_text(
        UNRECOGNIZED_LAYOUT, page=number, box=page.locate_rectangle(bounds), scan=scan
    )
