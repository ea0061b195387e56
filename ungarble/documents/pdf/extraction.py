"""Read a page's glyphs, rules and graphics with PDFium, in the order of the content stream."""

import ctypes
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ungarble.documents.pdf.fonts import Font
from ungarble.documents.pdf.nodes import AXIS_HEIGHT, Bounds, Kind, Node, Style, Symbol, make_bold
from ungarble.documents.pdf.symbol_tables import TEXT_ENCODING
from ungarble.errors import InputError
from ungarble.findings import Box

MAX_PAGE_CHARACTERS = 50_000
MAX_RULE_THICKNESS = 1.7  # points
# A page that is mostly one image and has fewer glyphs than this is a scan with a stamp.
MIN_GLYPHS_OVER_IMAGE = 60
_PHI_VARIANTS = (r"\varphi", r"\phi")
_RULE = Symbol(Kind.RULE, "", "")
_DELIMITER_KINDS = (Kind.OPEN, Kind.CLOSE, Kind.BAR)


@dataclass(frozen=True)
class PageFrame:
    """Maps a page's content, rotated so that its text is horizontal, to the displayed page."""

    bounds: Bounds  # of the rotated page
    quarter_turns: int  # clockwise, from the rotated page to the displayed one

    def make_box(self, bounds: Bounds) -> Box:
        """Return ``bounds`` measured from the top left corner of the displayed page."""
        page = rotate_bounds(self.bounds, self.quarter_turns)
        left, bottom, right, top = rotate_bounds(bounds, self.quarter_turns)
        edges = left - page.left, page.top - top, right - page.left, page.top - bottom
        return Box(*(round(edge, 2) for edge in edges))


@dataclass
class PageContent:
    """The content of one page, rotated so that most of its text is horizontal."""

    frame: PageFrame
    nodes: list[Node] = field(default_factory=list)
    graphics: list[Bounds] = field(default_factory=list)  # paths and images other than rules
    rotated_text: str = ""  # the text that runs in another direction
    has_text_layer: bool = True


@dataclass(frozen=True, slots=True, eq=False)
class _TextObject:
    order: int
    font: Font
    font_handle: Any
    size: float
    direction: float  # in quarter turns


def rotate_bounds(box: Bounds, quarter_turns: int) -> Bounds:
    """Rotate ``box`` clockwise around the origin."""
    for _ in range(quarter_turns % 4):
        box = Bounds(box.bottom, -box.right, box.top, -box.left)
    return box


def extract_page(page: pdfium.PdfPage) -> PageContent:
    """Return the content of ``page``. Raise InputError above MAX_PAGE_CHARACTERS."""
    text_page = page.get_textpage()
    try:
        character_count = text_page.count_chars()
        if character_count > MAX_PAGE_CHARACTERS:
            raise InputError(
                f"it has {character_count:,} characters, and the limit is {MAX_PAGE_CHARACTERS:,}"
            )
        return _PageReader(page, text_page.raw, character_count).read_content()
    finally:
        text_page.close()


def _get_address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _read_font_program(handle: Any) -> bytes:
    size = ctypes.c_size_t()
    raw.FPDFFont_GetFontData(handle, None, 0, size)
    buffer = (ctypes.c_ubyte * size.value)()
    raw.FPDFFont_GetFontData(handle, buffer, size.value, size)
    return bytes(buffer)


def _get_matrix(handle: Any) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(handle, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)


def _iterate_objects(
    handles: Iterator[Any], transform: pdfium.PdfMatrix
) -> Iterator[tuple[Any, int, pdfium.PdfMatrix]]:
    """Yield each object with its type and the transform of the forms that contain it."""
    for handle in handles:
        object_type = raw.FPDFPageObj_GetType(handle)
        if object_type == raw.FPDF_PAGEOBJ_FORM:
            indices = range(raw.FPDFFormObj_CountObjects(handle))
            children = map(partial(raw.FPDFFormObj_GetObject, handle), indices)
            yield from _iterate_objects(children, _get_matrix(handle).multiply(transform))
        else:
            yield handle, object_type, transform


def _get_object_box(handle: Any, transform: pdfium.PdfMatrix) -> Bounds:
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(handle, *edges)
    return Bounds(*transform.on_rect(*(edge.value for edge in edges)))


def _get_path_box(handle: Any, transform: pdfium.PdfMatrix) -> Bounds:
    """Return the ink of a path. PDFium's bounds overstate a stroked line on every side."""
    if raw.FPDFPath_CountSegments(handle) != 2:
        return _get_object_box(handle, transform)
    matrix = _get_matrix(handle).multiply(transform)
    x, y, stroke_width = ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    points = []
    for index in range(2):
        raw.FPDFPathSegment_GetPoint(raw.FPDFPath_GetPathSegment(handle, index), x, y)
        points.append(matrix.on_point(x.value, y.value))
    raw.FPDFPageObj_GetStrokeWidth(handle, stroke_width)
    margin = stroke_width.value * math.hypot(matrix.a, matrix.b) / 2
    (left, right), (bottom, top) = map(sorted, zip(*points, strict=True))
    if right - left > top - bottom:
        return Bounds(left, bottom - margin, right, top + margin)
    return Bounds(left - margin, bottom, right + margin, top)


def _is_background(handle: Any, box: Bounds) -> bool:
    """Return whether the path with the bounds ``box`` is a filled rectangle."""
    fill_mode, is_stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(handle, fill_mode, is_stroked)
    is_thick = min(box.right - box.left, box.top - box.bottom) > MAX_RULE_THICKNESS
    return is_thick and not is_stroked.value and raw.FPDFPath_CountSegments(handle) in (4, 5)


class _PageReader:
    def __init__(self, page: pdfium.PdfPage, text_page: Any, character_count: int) -> None:
        self._page = page
        self._text_page = text_page
        self._character_count = character_count
        self._fonts: dict[int, Font] = {}
        self._text_objects: dict[int, _TextObject] = {}
        self._shapes: list[tuple[int, Bounds]] = []
        # The text objects of which PDFium may have omitted a glyph, with a getter of their bounds.
        self._incomplete_objects: dict[_TextObject, Callable[[], Bounds]] = {}
        self._image_area = 0.0
        self._read_objects()
        directions = Counter(round(item.direction) % 4 for item in self._text_objects.values())
        self._quarter_turns = directions.most_common(1)[0][0] if directions else 0
        bounds = rotate_bounds(Bounds(*page.get_bbox()), self._quarter_turns)
        frame = PageFrame(bounds, page.get_rotation() // 90 - self._quarter_turns)
        self._content = PageContent(frame)

    def read_content(self) -> PageContent:
        content, bounds = self._content, self._content.frame.bounds
        ordered = list(self._read_glyphs())
        self._restore_omitted_glyphs(ordered)
        is_image = (
            self._image_area > (bounds.right - bounds.left) * (bounds.top - bounds.bottom) / 2
        )
        if (is_image and len(ordered) < MIN_GLYPHS_OVER_IMAGE) or (self._shapes and not ordered):
            content.has_text_layer = False
        _resolve_shared_italic([node for _, node in ordered])
        for order, shape in self._shapes:
            box = rotate_bounds(shape, self._quarter_turns)
            if box.top - box.bottom <= MAX_RULE_THICKNESS:
                ordered.append((order, Node(_RULE, *box, (box.bottom + box.top) / 2, 0, True)))
            else:
                content.graphics.append(box)
        ordered.sort(key=lambda entry: entry[0])
        content.nodes = [node for _, node in ordered]
        return content

    def _read_objects(self) -> None:
        indices = range(raw.FPDFPage_CountObjects(self._page))
        handles = map(partial(raw.FPDFPage_GetObject, self._page.raw), indices)
        objects = _iterate_objects(handles, pdfium.PdfMatrix())
        for order, (handle, object_type, transform) in enumerate(objects):
            if object_type == raw.FPDF_PAGEOBJ_TEXT:
                self._read_text_object(order, handle, transform)
            elif object_type == raw.FPDF_PAGEOBJ_PATH:
                box = _get_path_box(handle, transform)
                if not _is_background(handle, box):
                    self._shapes.append((order, box))
            elif object_type == raw.FPDF_PAGEOBJ_IMAGE:
                box = _get_object_box(handle, transform)
                self._image_area += (box.right - box.left) * (box.top - box.bottom)
                self._shapes.append((order, box))

    def _read_text_object(self, order: int, handle: Any, transform: pdfium.PdfMatrix) -> None:
        # Invisible text is the OCR layer of a scan, which has no formula layout.
        if raw.FPDFTextObj_GetTextRenderMode(handle) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return
        font_handle = raw.FPDFTextObj_GetFont(handle)
        address = _get_address(font_handle)
        if address not in self._fonts:
            name = ctypes.create_string_buffer(256)
            raw.FPDFFont_GetBaseFontName(font_handle, name, len(name))
            read_program = partial(_read_font_program, font_handle)
            self._fonts[address] = Font(name.value.decode("latin-1"), read_program)
        nominal_size = ctypes.c_float()
        raw.FPDFTextObj_GetFontSize(handle, nominal_size)
        matrix = _get_matrix(handle).multiply(transform)
        size = abs(nominal_size.value) * math.hypot(matrix.c, matrix.d)
        if not 0 < size < math.inf:
            return
        direction = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        text_object = _TextObject(order, self._fonts[address], font_handle, size, direction)
        self._text_objects[_get_address(handle)] = text_object
        self._incomplete_objects[text_object] = partial(_get_object_box, handle, transform)

    def _iterate_glyphs(self) -> Iterator[tuple[int, _TextObject, str, Bounds]]:
        """Yield each glyph's character index, text object, text and ink box.

        PDFium lists the characters of a ligature or a surrogate pair separately, with equal boxes.
        """
        text_page = self._text_page
        left, bottom, right, top = (ctypes.c_double() for _ in range(4))
        pending: tuple[int, _TextObject, str, Bounds] | None = None
        for index in range(self._character_count):
            code = raw.FPDFText_GetUnicode(text_page, index)
            if code in (10, 13, 32) and raw.FPDFText_IsGenerated(text_page, index):
                continue
            address = _get_address(raw.FPDFText_GetTextObject(text_page, index))
            if (text_object := self._text_objects.get(address)) is None:
                continue
            raw.FPDFText_GetCharBox(text_page, index, left, right, bottom, top)
            ink = Bounds(left.value, bottom.value, right.value, top.value)
            character = chr(min(code, 0x10FFFF))
            if pending and pending[3] == ink:
                text = (pending[2] + character).encode("utf-16", "surrogatepass")
                pending = pending[0], text_object, text.decode("utf-16", "surrogatepass"), ink
                continue
            if pending:
                yield pending
            pending = index, text_object, character, ink
        if pending:
            yield pending

    def _read_glyphs(self) -> Iterator[tuple[int, Node]]:
        content = self._content
        for index, text_object, text, ink in self._iterate_glyphs():
            font = text_object.font
            is_unmapped = text == "\0" or raw.FPDFText_HasUnicodeMapError(self._text_page, index)
            if text.isspace() and not (is_unmapped and ink.top - ink.bottom > 0.1):
                continue
            if is_unmapped and not font.name:  # a bitmap font
                text, is_unmapped = _decode_bitmap_code(text), False
            symbol = font.decode(text, bool(is_unmapped))
            if not font.is_extension:
                self._incomplete_objects.pop(text_object, None)
            if abs((text_object.direction - self._quarter_turns + 2) % 4 - 2) > 0.02:
                content.rotated_text += symbol.text
            else:
                yield text_object.order, self._make_node(index, text_object, symbol, ink)

    def _restore_omitted_glyphs(self, ordered: list[tuple[int, Node]]) -> None:
        """Account in ``ordered`` for the glyphs that PDFium omits from its text page."""
        last_nodes = dict(ordered)
        for text_object, get_bounds in self._incomplete_objects.items():
            box, size = rotate_bounds(get_bounds(), self._quarter_turns), text_object.size
            order = text_object.order
            # It takes code 32, the largest left parenthesis, for a space.
            if text_object.font.is_extension and box.top - box.bottom > 2.2 * size:
                if order in last_nodes:
                    box = box._replace(left=max(last_nodes[order].right, box.right - size / 2))
                if box.right - box.left > 0.2 * size:
                    symbol, axis = text_object.font.decode(" ", True), (box.bottom + box.top) / 2
                    ordered.append((order, Node(symbol, *box, axis, size, True)))
            # It drops the overprinted copies that simulate a bold font.
            elif order not in last_nodes and (node := last_nodes.get(order - 1)):
                offset = max(abs(box.top - node.top), abs(box.bottom - node.bottom))
                if offset < 0.06 * size and node.left - 0.2 * size < box.left < node.center:
                    node.symbol = make_bold(node.symbol)

    def _make_node(self, index: int, text_object: _TextObject, symbol: Symbol, ink: Bounds) -> Node:
        x, y, outer = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
        raw.FPDFText_GetCharOrigin(self._text_page, index, x, y)
        raw.FPDFText_GetLooseCharBox(self._text_page, index, outer)
        left, baseline, right, size = x.value, y.value, outer.right, text_object.size
        if turns := self._quarter_turns:
            ink = rotate_bounds(ink, turns)
            left, baseline, _, _ = rotate_bounds(Bounds(left, baseline, left, baseline), turns)
            right = rotate_bounds(
                Bounds(outer.left, outer.bottom, outer.right, outer.top), turns
            ).right
        node = Node(symbol, left, ink.bottom, right, ink.top, baseline + AXIS_HEIGHT * size, size)
        kind = symbol.kind
        if kind is Kind.LETTER:
            if not symbol.is_math and ink.right >= right - 0.01 and len(symbol.text) == 1:
                _separate_overhang(node, text_object)
        elif symbol.latex in _PHI_VARIANTS:
            # Fonts disagree on the characters of the two phis. The straight one has an ascender.
            node.symbol = symbol._replace(latex=_PHI_VARIANTS[ink.top > baseline + 0.58 * size])
        elif kind in (Kind.ACCENT, Kind.WIDE_ACCENT):
            node.left, node.right = ink.left, ink.right
        elif (
            kind is Kind.OPERATOR
            or ((kind in _DELIMITER_KINDS or symbol.text == "/") and node.height > 1.15 * size)
            or (text_object.font.is_extension and ink.top < baseline + 0.2 * size)
        ):
            node.axis, node.is_centered = node.middle, True
        return node


def _decode_bitmap_code(text: str) -> str:
    """Return the text of a character code in a bitmap font, which has neither name nor map."""
    return TEXT_ENCODING.get(ord(text[0]), text)


def _separate_overhang(node: Node, text_object: _TextObject) -> None:
    """Shorten ``node`` to its advance width, so that an italic f does not hide a word space."""
    width = ctypes.c_float()
    raw.FPDFFont_GetGlyphWidth(text_object.font_handle, ord(node.symbol.text), node.size, width)
    if 0 < node.width - width.value < 0.2 * node.size:
        node.overhang = node.width - width.value
        node.right -= node.overhang


def _resolve_shared_italic(nodes: list[Node]) -> None:
    """Mark the text italic as prose if the page has a separate math italic."""
    # The tx and px fonts take only their variants of these letters from a math font.
    if any(
        node.symbol.style is Style.MATH
        and node.symbol.kind is Kind.LETTER
        and node.symbol.text not in "gjvwy"
        for node in nodes
    ):
        for node in nodes:
            if node.symbol.style is Style.SHARED_ITALIC:
                node.symbol = node.symbol._replace(style=Style.ITALIC)
