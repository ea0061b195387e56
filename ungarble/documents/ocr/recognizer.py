"""Readings of formula crops at increasing cost, in batches, through the cache."""

import json
import math
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import batched

from PIL import Image, ImageOps
from rich.console import Console
from rich.progress import track

from ungarble.documents.conversion import UNRECOGNIZED_LAYOUT, Conversion
from ungarble.documents.ocr.cache import compute_key, encode_png, load_entry, store_entry
from ungarble.documents.ocr.page_image import EM
from ungarble.documents.scanned_formula import Reading
lazy from ungarble.documents.ocr.model import decode_images

MODEL_REPOSITORY = "docling-project/CodeFormulaV2"
MIN_PROBABILITY = 0.8  # of a token that counts as certain
_BATCH_TILE_COUNT = 16
_SMALL_TILE, _FULL_TILE = 384, 512  # pixels
# Words and commands keep the spaces that delimit them. The model separates all other tokens.
_PIECE = re.compile(r"<loc_\d+>|\\text[a-z]* *\{[^{}]*\}|\\[a-zA-Z]+(?: (?=[a-zA-Z]))?|\\.|\S")
_LAYOUT = re.compile(r"&|\\(?:[ ,;:!]|q?quad|left|right|[bB]igg?[lr]?|math(?:rm|it)) ?")

type Tokens = Sequence[tuple[str, float]] | None


@dataclass(frozen=True)
class _Request:
    image: Image.Image
    tiling: tuple[int, int, int]  # column count, row count, pixels of a tile's side

    @property
    def key(self) -> str:
        return compute_key((MODEL_REPOSITORY, self.tiling), encode_png(self.image))

    @property
    def max_tokens(self) -> int:
        """A bound on the reading's length, which ends the model's endless repetitions."""
        return min(1200, 60 + 3 * self.image.width * self.image.height // EM**2)


def add_readings(conversion: Conversion, indices: Collection[int]) -> Conversion:
    """Add the next reading to the scanned formula of each origin in ``indices``."""
    scans = {index: scan for index in indices if (scan := conversion.origins[index].scan)}
    requests = [_build_request(scan.png, len(scan.readings)) for scan in scans.values()]
    readings = map(build_reading, _decode_requests(requests))
    return conversion.replace_scans(
        {
            index: replace(scan, readings=(*scan.readings, reading))
            for (index, scan), reading in zip(scans.items(), readings, strict=True)
        }
    )


def _build_request(png: bytes, level: int) -> _Request:
    """Return the input of reading number ``level``, counted from 0.

    Each level has its own margins and tiles, so that a glyph falls on different patches at a
    different scale, and a misreading is unlikely to recur.
    """
    crop = Image.open(BytesIO(png))
    margin = (EM // 4, EM // 2, EM // 8)[level]
    # The model stretches its input to a square, which distorts a small crop too much.
    side_margin = max(margin, (5 * EM - crop.width) // 2)
    image = ImageOps.expand(crop, (side_margin, max(margin, (2 * EM - crop.height) // 2)), 255)
    width, height = image.width / EM, image.height / EM
    row_count = min(4, math.ceil(height / 12))
    if level == 0 and width < 14 and height < 8:
        return _Request(image, (1, 1, _SMALL_TILE))
    column_count = math.ceil(width / (26, 16, 16)[level]) + (level == 2 and width < 16)
    return _Request(image, (min(4, column_count), row_count, _FULL_TILE))


def _decode_requests(requests: Sequence[_Request]) -> list[Tokens]:
    keys = [request.key for request in requests]
    entries = {key: entry for key in keys if (entry := load_entry(key))}
    missing = defaultdict(list)
    for key, request in dict(zip(keys, requests, strict=True)).items():
        if key not in entries:
            missing[request.tiling].append((key, request))
    batches = [
        batch
        for (column_count, row_count, _), group in missing.items()
        for batch in batched(group, _BATCH_TILE_COUNT // (column_count * row_count), strict=False)
    ]
    for batch in track(
        batches,
        f"recognizing {sum(map(len, batches))} formulas",
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        disable=not (batches and sys.stderr.isatty()),
    ):
        images = [request.image for _, request in batch]
        limits = [request.max_tokens for _, request in batch]
        results = decode_images(MODEL_REPOSITORY, images, batch[0][1].tiling, limits)
        for (key, _), tokens in zip(batch, results, strict=True):
            entries[key] = json.dumps(tokens)
            store_entry(key, entries[key])
    return [json.loads(entries[key]) for key in keys]


def build_reading(tokens: Tokens) -> Reading:
    """Return the compact LaTeX of the model's ``tokens``, which are None if it did not finish."""
    text = "".join(token for token, _ in tokens or ())
    probabilities = [probability for token, probability in tokens or () for _ in token]
    pieces = [match for match in _PIECE.finditer(text) if not match[0].startswith("<loc_")]
    if not pieces or any(match[0] in "$%`" for match in pieces):
        return Reading(UNRECOGNIZED_LAYOUT)
    while len(pieces) > 1 and pieces[-1][0] in ("\\ ", "\\\\"):
        pieces.pop()
    is_aligned = r"\begin" not in text and any(match[0] in ("&", "\\\\") for match in pieces)
    latex, uncertain_offsets = r"\begin{aligned}" * is_aligned, set()
    for match in pieces:
        is_layout = _LAYOUT.fullmatch(match[0]) or (match is pieces[-1] and match[0] in ".,;")
        if not is_layout and min(probabilities[match.start() : match.end()]) < MIN_PROBABILITY:
            uncertain_offsets.add(len(latex))
        latex += match[0]
    return Reading(latex + r"\end{aligned}" * is_aligned, frozenset(uncertain_offsets))
