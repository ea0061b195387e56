"""Normalization of a page image: a white background, no skew and one type size."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from ungarble.findings import Box

EM = 40  # pixels of the type size after normalization: 10 points at about 300 dpi
_MAX_PIXELS = 30_000_000  # after normalization
_MIN_PAGE_PIXELS = 800  # a smaller side is that of a cropped formula
_MIN_CONTRAST = 48  # gray levels between paper and ink
_MIN_SKEW_GLYPH_COUNT = 80  # the scripts of one formula would be taken for skew
_SKEW_ANGLES = sorted(np.arange(-30, 31) / 10, key=abs)  # degrees

type Mask = NDArray[np.bool_]


class Rectangle(NamedTuple):
    """Pixel bounds in a normalized page. ``right`` and ``bottom`` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def shift(self, x: int, y: int) -> Rectangle:
        return Rectangle(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def expand(self, margin: int) -> Rectangle:
        left, top, right, bottom = self
        return Rectangle(left - margin, top - margin, right + margin, bottom + margin)

    def clip(self, width: int, height: int) -> Rectangle:
        left, top, right, bottom = self
        return Rectangle(max(left, 0), max(top, 0), min(right, width), min(bottom, height))

    def merge(self, *others: Rectangle) -> Rectangle:
        lefts, tops, rights, bottoms = zip(self, *others, strict=True)
        return Rectangle(min(lefts), min(tops), max(rights), max(bottoms))


@dataclass(frozen=True, eq=False)
class PageImage:
    """A normalized page, and the transformation that produced it."""

    image: Image.Image
    ink: Mask
    angle: float  # degrees counterclockwise, applied after scaling
    scale: float  # pixels per unit of the original page
    original_size: tuple[float, float]  # in those units

    def locate_rectangle(self, rectangle: Rectangle) -> Box:
        """Return the box on the original page that contains ``rectangle``."""
        center = complex(*self.image.size) / 2
        factor = np.exp(1j * np.radians(self.angle)) / self.scale
        corners = np.array([complex(x, y) for x in rectangle[::2] for y in rectangle[1::2]])
        corners = (corners - center) * factor + complex(*self.original_size) / 2
        xs, ys = corners.real, corners.imag
        return Box(*(round(float(edge), 1) for edge in (xs.min(), ys.min(), xs.max(), ys.max())))


def normalize_page(image: Image.Image, pixels_per_unit: float = 1) -> PageImage:
    """Return the grayscale ``image`` as dark ink on white, deskewed, with a type size of EM."""
    size = image.width / pixels_per_unit, image.height / pixels_per_unit
    image = _stretch_contrast(image)
    image = _remove_borders(image)
    labels, _ = ndimage.label(np.asarray(image) < 160, np.ones((3, 3)))
    heights = [rows.stop - rows.start for rows, _ in ndimage.find_objects(labels)]
    heights = [height for height in heights if height > 3]
    # This percentile is that of digits and letters with ascenders, which are 0.7 em high.
    type_size = float(np.percentile(heights, 72)) / 0.7 if heights else EM
    scale = min(EM / type_size, (_MAX_PIXELS / image.width / image.height) ** 0.5)
    scaled_size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(scaled_size, Image.Resampling.BICUBIC)
    angle = _estimate_skew(_find_ink(image)) if len(heights) >= _MIN_SKEW_GLYPH_COUNT else 0.0
    image = image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    return PageImage(image, _find_ink(image), angle, scale * pixels_per_unit, size)


def _stretch_contrast(image: Image.Image) -> Image.Image:
    """Map the paper's gray level and its noise to white, and the ink's to black."""
    pixels = np.asarray(image, np.float32)
    if np.median(pixels) < (pixels.min() + pixels.max()) / 2:
        pixels = 255 - pixels
    paper = float(np.median(pixels))
    white = paper - 3.5 * float(np.median(np.abs(pixels - paper)))
    ink = pixels[pixels < white - _MIN_CONTRAST]
    if not ink.size:
        return Image.new("L", image.size, 255)
    black = float(np.percentile(ink, 5))
    return Image.fromarray(np.clip((pixels - black) * 255 / (white - black), 0, 255).astype("u1"))


def _remove_borders(image: Image.Image) -> Image.Image:
    """Erase the dark bands that a scanner leaves along the edges of a page."""
    pixels = np.array(image)
    height, width = pixels.shape
    if min(height, width) < _MIN_PAGE_PIXELS:
        return image
    labels, _ = ndimage.label(pixels < 200)
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        is_tall = rows.stop - rows.start > height / 2 and (
            columns.start == 0 or columns.stop == width
        )
        is_wide = columns.stop - columns.start > width / 2 and (
            rows.start == 0 or rows.stop == height
        )
        if is_tall or is_wide:
            pixels[ndimage.binary_dilation(labels == label, iterations=2)] = 255
    # The ink is lighter than a band, so the contrast is stretched again.
    return (
        image
        if np.array_equal(pixels, np.asarray(image))
        else _stretch_contrast(Image.fromarray(pixels))
    )


def _find_ink(image: Image.Image) -> Mask:
    """Return the dark pixels of ``image``, without specks that are smaller than a period."""
    labels, _ = ndimage.label(np.asarray(image) < 185, np.ones((3, 3)))
    is_glyph = np.bincount(labels.ravel()) >= EM // 6
    is_glyph[0] = False
    ink: Mask = is_glyph[labels]
    return ink


def _estimate_skew(ink: Mask) -> float:
    """Return the rotation in degrees that concentrates ``ink`` in the fewest rows."""
    ys, xs = np.nonzero(ink[:, ::3])
    if not ys.size:
        return 0.0

    def compute_sharpness(angle: float) -> float:
        rows = np.rint(ys - 3 * xs * np.tan(np.radians(angle))).astype(int)
        return float(np.square(np.bincount(rows - rows.min())).sum())

    return float(max(_SKEW_ANGLES, key=compute_sharpness))
